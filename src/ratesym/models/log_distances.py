"""Distances from the whole table of pairs: the matrix logarithm for GTR, and LogDet."""

from dataclasses import replace
from functools import cache
from itertools import combinations, permutations

import sympy
from sympy.combinatorics import Permutation

from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.special import is_rational
from ratesym.checks.certificate import Certified
from ratesym.checks.distances import IsLogDet, IsMeanLogarithm
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import MatrixFunction, Recipe, Shortcuts
from ratesym.core.alphabets import DNA
from ratesym.core.errors import RatesymError, TooLargeError
from ratesym.formulas.formula import Formula
from ratesym.models import spectral
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition, t, with_diagonal
from ratesym.models.distances import (
    SATURATED,
    Estimator,
    NoClosedDistance,
    by_spectrum,
    distance_inputs,
    distance_title,
    freedom,
    known_symbols,
    proportion_symbols,
    undo_decay,
)

_MOST_STATES = 4


def by_logarithm(analysis: Analysis) -> Estimator:
    """For a reversible model with a free rate for every pair: d = -Σ π_i·(log P)_ii, with P estimated.

    R = P - I is itself a reversible rate matrix, so the engine gives exp(tR) as a sum over R's eigenvalues.
    The logarithm is the same sum with log(1 + λ) in place of each exp(λt).
    """
    definition, generator = analysis.definition, analysis.generator
    size, pairs = generator.size, list(combinations(range(generator.size), 2))
    if (
        size > _MOST_STATES
        or len(generator.classes) > 1
        or not analysis.is_reversible
        or not all(map(is_rational, analysis.plain_stationary[0]))
    ):
        raise NoClosedDistance
    known, law, moving = known_symbols(analysis), analysis.plain_stationary[0], 1 - definition.invariant
    if freedom([definition.rates[i][j] for i, j in pairs], definition, known) < len(pairs):
        raise NoClosedDistance
    cells = proportion_symbols(definition.states, [[pair] for pair in pairs], analysis.presenter().namer)
    share = {pair: symbol for symbol, both in cells.items() for pair in both}
    observed = with_diagonal(
        [[share.get((i, j), 0) / (2 * law[i] * moving) for j in range(size)] for i in range(size)]
    )
    step = Analysis(Definition(definition.name, definition.states, observed, definition.simplex))
    exponential, presenter = spectral.transition(step, [symbol.name for symbol in known])

    def undone(expression: sympy.Expr) -> sympy.Expr:
        decays = expression.atoms(sympy.exp)
        return expression.xreplace(
            {d: undo_decay(1 + d.args[0].subs(t, 1), definition.shape) for d in decays}
        )

    # The eigenvalue 0 contributes the constant term, and its logarithm is 0.
    identity = sympy.Add(*(p * exponential.expr[i, i] for i, p in enumerate(law))) - sympy.Add(
        *(p**2 for p in law)
    )
    value = moving * undone(presenter.collected(identity, {t}))
    where = {symbol: undone(definition_) for symbol, definition_ in presenter.where.items()}
    table = sympy.diag(*law) * (sympy.eye(size) + sympy.Matrix(observed))
    margins = tuple(_determinant(table[:k, :k].tolist()) / sympy.Mul(*law[:k]) for k in range(1, size + 1))
    inputs = distance_inputs(analysis, list(cells), margins, known)

    def plan() -> Recipe:
        function = MatrixFunction(
            tuple(flattened(observed)), sympy.S.One, Shortcuts(), definition.shape, inverse=True
        )
        rows = in_rows(function.symbols, size)
        # The diagonal alone has entries of one sign.
        return Recipe(
            (-moving * sympy.Add(*(p * rows[i][i] for i, p in enumerate(law))),), (), inputs, (function,)
        )

    statement = (
        "at the proportions that P(t) implies, its logarithms are of P(t)'s eigenvalues, and it returns t"
    )
    certificate = IsMeanLogarithm(statement, analysis.plain_distribution, cells)
    formula = Formula.of(
        "d",
        distance_title(definition, cells),
        [value],
        where,
        (),
        certificate=certificate,
        inputs=inputs,
        plan=plan,
    )
    return Estimator(formula, cells, margins)


def _determinant(rows: Rows) -> sympy.Expr:
    """Leibniz's formula, which keeps the entries as they are written."""
    orders = permutations(range(len(rows)))
    return sympy.Add(
        *(
            Permutation(list(o)).signature() * sympy.Mul(*(row[j] for row, j in zip(rows, o, strict=True)))
            for o in orders
        )
    )


def _equal_rates_transition() -> Certified:
    return spectral.scaled_transition(Definition("JC69", DNA, with_diagonal(sympy.ones(len(DNA)).tolist())))


@cache
def logdet() -> Estimator:
    """The paralinear distance of Lake 1994 and Lockhart et al. 1994, for DNA.

    For any Markov process along a path, det F = det P·Π r_i, and log det P = t·trace Q by Jacobi's formula.
    """
    size = len(DNA)
    table = sympy.Matrix(size, size, lambda i, j: sympy.Symbol(f"F_{DNA[i]}{DNA[j]}"))
    first, second = ([sympy.Add(*row) for row in side.tolist()] for side in (table, table.T))
    rows, columns = (
        {sympy.Symbol(f"{x}_{base}"): total for base, total in zip(DNA, totals, strict=True)}
        for x, totals in (("r", first), ("c", second))
    )
    determinant = sympy.Symbol("D")
    where = {**rows, **columns, determinant: table.det(method="berkowitz").expand()}
    value = -sympy.log(determinant / sympy.sqrt(sympy.Mul(*rows, *columns))) / size

    def relative(side: sympy.Matrix, totals: list[sympy.Expr]) -> sympy.Expr:
        """det P, as 1 + a polynomial in the chances of change, which keeps the digits of a small distance."""
        changes = {(i, j): sympy.Dummy() for i in range(size) for j in range(size)}
        moved = sympy.eye(size) + sympy.Matrix(with_diagonal(in_rows(list(changes.values()), size)))
        return (
            _determinant(moved.tolist())
            .expand()
            .xreplace({x: side[at] / totals[at[0]] for at, x in changes.items()})
        )

    ratios = relative(table, first), relative(table.T, second)
    requirements = (
        Requirement(total, "a base is absent from one of the sequences", strict=True)
        for total in (*first, *second)
    )
    inputs = (
        Parameters(())
        .preceded_by(*table)
        .requiring(*requirements, Requirement(ratios[0], SATURATED, strict=True))
    )
    formula = Formula.of(
        "d",
        "LogDet: the distance, from the proportions F of sites with each pair of bases",
        [value],
        where,
        (),
        certificate=IsLogDet(
            "exp(-8d) = (det F)²/Π r_i·c_i at every table, and at the table that JC69 implies it returns t",
            table.tolist(),
            _equal_rates_transition,
            t,
        ),
        inputs=inputs,
        plan=lambda: Recipe((-(sympy.log(ratios[0]) + sympy.log(ratios[1])) / (2 * size),), (), inputs),
    )
    plain = replace(formula, plan=lambda: Recipe((formula.explicit(),), (), inputs))
    return Estimator(
        formula, {table[i, j]: [(i, j)] for i in range(size) for j in range(size)}, ratios[:1], plain
    )


def is_logdet(name: object, has_values: bool = False) -> bool:
    """Whether this stands for LogDet, where a model's name could stand."""
    if (found := isinstance(name, str) and name.lower() in ("logdet", "paralinear")) and has_values:
        raise RatesymError("LogDet has no parameters.")
    return found


def logdet_distance() -> Formula:
    """The LogDet (paralinear) distance for DNA, in the sixteen proportions F_AA to F_TT.

    It is additive along a tree even where base composition drifts. With equal frequencies it estimates t.
    """
    return logdet().distance


def logdet_variance() -> Formula:
    """The delta-method variance of `logdet_distance` over n sites."""
    return logdet().variance()


def estimator(analysis: Analysis) -> Estimator:
    """The closed-form distance of a model, in expected substitutions per site."""
    for derive in (by_spectrum, by_logarithm):
        try:
            return derive(analysis)
        except (NoClosedDistance, TooLargeError):
            continue
    raise NoClosedDistance(
        f"{analysis.definition.name} has no closed-form distance: its eigenvalues cannot be solved for from "
        "the observed differences. `ratesym distance` and ratesym.distances() find it by maximum likelihood."
    )
