"""exp(τQ) in Newton's form over closed-form real eigenvalues, which stays finite where they meet.

With λ_0 ≤ λ_1 ≤ … ≤ 0, exp(τQ) = Σ_k τ^k·exp[τλ_0, …, τλ_k]·(Q - λ_0)…(Q - λ_(k-1)), where the square
brackets are divided differences. The last product is a multiple of P(∞), which the derivation supplies.
"""

from collections.abc import Sequence
from itertools import pairwise

from ratesym.algebra.linear import flattened, in_rows
from ratesym.codegen.emitter import Emitter
from ratesym.codegen.recipe import Flat, MatrixFunction

MOST_ROOTS = 4
_COEFFICIENT_GROWTH = 8.0
_GROWTH = 600.0

Sparse = list[list[str | None]]


def newton_form(emitter: Emitter, function: MatrixFunction) -> tuple[list[str], list[str]]:
    """The entries, and the conditions under which they can be trusted."""
    size = function.size
    time = emitter.value(function.time).text
    factors = function.shortcuts.factors
    limit = function.shortcuts.limit
    conditions = emitter.within([*flattened(factors), *limit], _COEFFICIENT_GROWTH, signed=False)
    roots = flattened([_roots(emitter, factor) for factor in factors])
    conditions.append(f"{emitter.chain('+', roots)} <= 0.0")  # Sorting would hide a NaN.
    if len(factors) > 1:
        roots = _sorted(emitter, roots)
    nodes = [emitter.let(f"{time} * {root}") for root in roots]
    differences = _divided_differences(emitter, [*nodes, "0.0"])

    rates: Sparse = in_rows(
        [emitter.value(rate).text if rate != 0 else None for rate in function.rates], size
    )
    term: Sparse = [["1.0" if i == j else None for j in range(size)] for i in range(size)]
    bound = term
    terms = []
    bounds = []
    for k, (root, node) in enumerate(zip(roots, nodes, strict=True)):
        weight = emitter.chain("*", [differences[k], *[time] * k])
        terms.append((weight, flattened(term)))
        # An error in a root is magnified by its exponent, and to second order where roots meet.
        bounds.append((emitter.let(f"{weight} * (1.0 + {node} * {node})"), flattened(bound)))
        if k + 1 < len(roots):
            term = _times_shifted(emitter, term, rates, f"{{}} - {root}")
            bound = _times_shifted(emitter, bound, rates, f"-{{}} - {root}")
    settled = emitter.chain("*", [differences[-1], *(f"(-{node})" for node in nodes)])
    terms.append((settled, [emitter.value(entry).text if entry != 0 else None for entry in limit]))

    entries = [_dot(emitter, [(weight, matrix[k]) for weight, matrix in terms]) for k in range(size * size)]
    for k, entry in enumerate(entries):
        if error := _dot(emitter, [(weight, matrix[k]) for weight, matrix in bounds]):
            conditions.append(f"{error} - {_GROWTH} * {entry} <= 0.0")
    return [entry or "0.0" for entry in entries], conditions


def _roots(emitter: Emitter, factor: Flat) -> list[str]:
    """Ascending roots. The lowest is free of cancellation, and dividing it out keeps the others so."""
    let = emitter.let
    coefficients = [emitter.value(c).text for c in factor]
    roots = []
    if len(coefficients) == 3:
        roots.append(let(f"lowest_root({', '.join(coefficients)})"))
        reciprocal = let(f"-1.0 / {roots[0]}")
        product = let(f"{coefficients[0]} * {reciprocal}")
        coefficients = [product, let(f"({coefficients[1]} - {product}) * {reciprocal}")]
    if len(coefficients) == 1:
        return [let(f"-{coefficients[0]}")]
    product, total = coefficients
    # Rounding can make a double root complex. Keeping the sum then changes the product by only a rounding.
    lower = let(f"-0.5 * ({total} + sqrt(max({total} * {total} - 4.0 * {product}, 0.0)))")
    return [*roots, lower, let(f"{product} / {lower}")]


def _sorted(emitter: Emitter, values: Sequence[str]) -> list[str]:
    result = list(values)
    for end in range(1, len(result)):
        for k in reversed(range(end)):
            pair = f"({result[k]}, {result[k + 1]})"
            result[k : k + 2] = emitter.let(f"min{pair}"), emitter.let(f"max{pair}")
    return result


def _divided_differences(emitter: Emitter, nodes: list[str]) -> list[str]:
    """exp[z_0], exp[z_0, z_1], … for ascending nodes that end with 0."""
    exponentials = [*(emitter.let(f"exp({node})") for node in nodes[:-1]), "1.0"]
    columns = [exponentials]
    for order in range(1, len(nodes)):
        column = []
        for start, (lower, upper) in enumerate(pairwise(columns[-1])):
            offsets = [
                emitter.let(f"{node} - {nodes[start]}") for node in nodes[start + 1 : start + order + 1]
            ]
            arguments = [
                str(order),
                exponentials[start],
                lower,
                upper,
                *offsets,
                *["0.0"] * (MOST_ROOTS - order),
            ]
            column.append(emitter.let(f"exp_difference({', '.join(arguments)})"))
        columns.append(column)
    return [column[0] for column in columns]


def _dot(emitter: Emitter, pairs: list[tuple[str | None, str | None]]) -> str | None:
    products = [b if a == "1.0" else a if b == "1.0" else f"{a} * {b}" for a, b in pairs if a and b]
    return emitter.chain("+", products) if products else None


def _times_shifted(emitter: Emitter, left: Sparse, rates: Sparse, diagonal: str) -> Sparse:
    """left times the rate matrix, with each diagonal entry put through the `diagonal` template."""
    span = range(len(rates))
    right = [
        [emitter.let(diagonal.format(row[i] or "0.0")) if i == j else row[j] for j in span]
        for i, row in enumerate(rates)
    ]

    def entry(i: int, j: int) -> str | None:
        # A value and its bound share the terms that avoid the diagonal.
        shared = _dot(emitter, [(left[i][k], right[k][j]) for k in span if k not in (i, j)])
        return _dot(emitter, [("1.0", shared), *((left[i][k], right[k][j]) for k in sorted({i, j}))])

    return [[entry(i, j) for j in span] for i in span]
