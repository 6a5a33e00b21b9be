"""P(t) by uniformisation, which adds only non-negative terms and so holds for any rate matrix."""

from math import exp
from typing import Any

from ratesym.jit.markers import not_inlined
from ratesym.jit.plain_vectors import REAL_LANES
from ratesym.jit.vectors import load, repeated, spread, store
from ratesym.phylo.likelihood.kernels.work import MOST_JUMPS, Work


def add_multiple(factor: float, source: Any, out: Any) -> None:
    scale = repeated(out, factor)
    for at in range(0, len(out), REAL_LANES):
        store(out, at, load(out, at) + scale * load(source, at))


@not_inlined
def add_product(a: Any, b: Any, n: int, out: Any) -> None:
    for i in range(n):
        for k in range(n):
            factor, row, target = a[i * n + k], b[k * n : k * n + n], out[i * n : i * n + n]
            for j in range(n):
                target[j] += factor * row[j]


def clear(out: Any) -> None:
    for at in range(len(out)):
        out[at] = 0


def copy(source: Any, out: Any) -> None:
    for at in range(len(source)):
        out[at] = source[at]


@not_inlined
def sum_series(jumps: float, powers: Any, diameter: int, terms: Any, out: Any) -> int:
    """Σ Poisson(m; jumps)·R^m. Its weights are left in `terms`, and their number is returned."""
    count, terms[0] = 1, exp(-jumps)
    while count < len(powers) and (
        count <= jumps or terms[count - 1] > 1e-17 * terms[min(diameter, count - 1)]
    ):
        terms[count] = terms[count - 1] * jumps / count
        count += 1
    size = len(out)
    for at in range(0, size, 2 * REAL_LANES):
        first = second = repeated(out, 0.0)
        for m in range(count):
            first = first + spread(terms, m) * load(powers, m * size + at)
            second = second + spread(terms, m) * load(powers, m * size + at + REAL_LANES)
        store(out, at, first)
        store(out, at + REAL_LANES, second)
    return count


@not_inlined
def square(n: int, spare: Any, matrix: Any) -> None:
    """The sum of the entries is kept, or its rounding error would double each time."""
    copy(matrix, spare)
    clear(matrix)
    add_product(spare, spare, n, matrix)
    before = after = 0.0
    for at in range(len(matrix)):
        before, after = before + spare[at], after + matrix[at]
    for at in range(len(matrix)):
        matrix[at] *= before / after


def halvings(jumps: float) -> int:
    count = 0
    while jumps > MOST_JUMPS and count < 60:  # By then any P(t) has reached its limit.
        jumps, count = jumps / 2, count + 1
    return count


@not_inlined
def fill_transitions(w: Work, length: float, transposed: int, out: Any) -> None:
    """P for each category. What comes from the root's side of a branch crosses it by the transpose."""
    for k in range(len(w.rates)):
        count = halvings(w.rates[k] * length)
        jumps = w.rates[k] * length / (1 << count)
        sum_series(min(jumps, MOST_JUMPS), w.powers[transposed], w.diameter, w.terms, out[k])
        for _ in range(count):
            square(w.states, w.spare[0], out[k])
