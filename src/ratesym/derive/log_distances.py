"""Distances from the whole table of pairs: the matrix logarithm for GTR, and LogDet."""

from itertools import combinations, permutations

import sympy
from sympy.combinatorics import Permutation

from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.special import is_rational
from ratesym.checks.distances import IsMeanLogarithm
from ratesym.codegen.recipe import MatrixFunction, Recipe, Shortcuts
from ratesym.core.errors import TooLargeError
from ratesym.derive.distances import (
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
from ratesym.derive.transition import closed_form
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t, with_diagonal

_MOST_STATES = 4


def by_logarithm(analysis: Analysis) -> Estimator:
    """For a reversible model with a free rate for every pair: d = -Σ π_i·(log P)_ii, with P estimated.

    R = P - I is itself a reversible rate matrix, so the engine gives exp(tR) as a sum over R's eigenvalues.
    The logarithm is the same sum with log(1 + λ) in place of each exp(λt).
    """
    definition = analysis.definition
    generator = analysis.generator
    size = generator.size
    pairs = list(combinations(range(generator.size), 2))
    if (
        size > _MOST_STATES
        or len(definition.site_rates.categories) > 1
        or len(generator.classes) > 1
        or not analysis.is_reversible
        or not all(map(is_rational, analysis.plain_stationary[0]))
    ):
        raise NoClosedDistance
    known = known_symbols(analysis)
    pi = analysis.plain_stationary[0]
    moving = 1 - definition.site_rates.invariant
    if freedom([definition.rates[i][j] for i, j in pairs], definition, known) < len(pairs):
        raise NoClosedDistance
    cells = proportion_symbols(definition.states, [[pair] for pair in pairs], analysis.namer())
    proportion = {pair: symbol for symbol, both in cells.items() for pair in both}
    observed = with_diagonal(
        [[proportion.get((i, j), 0) / (2 * pi[i] * moving) for j in range(size)] for i in range(size)]
    )
    step = Analysis(Definition(definition.name, definition.states, observed, definition.simplex))
    exponential, presenter = closed_form(step, [symbol.name for symbol in known])

    def undone(expression: sympy.Expr) -> sympy.Expr:
        decays = expression.atoms(sympy.exp)
        return expression.xreplace(
            {d: undo_decay(1 + d.args[0].subs(t, 1), definition.site_rates.shape) for d in decays}
        )

    # The eigenvalue 0 contributes the constant term, and its logarithm is 0.
    identity = sympy.Add(*(p * exponential.expr[i, i] for i, p in enumerate(pi))) - sympy.Add(
        *(p**2 for p in pi)
    )
    value = moving * undone(presenter.collected(identity, {t}))
    where = {symbol: undone(definition_) for symbol, definition_ in presenter.where.items()}
    table = sympy.diag(*pi) * (sympy.eye(size) + sympy.Matrix(observed))
    margins = tuple(
        leibniz_determinant(table[:k, :k].tolist()) / sympy.Mul(*pi[:k]) for k in range(1, size + 1)
    )
    inputs = distance_inputs(analysis, list(cells), margins, known)

    def plan() -> Recipe:
        function = MatrixFunction(
            tuple(flattened(observed)), sympy.S.One, Shortcuts(), definition.site_rates.shape, inverse=True
        )
        rows = in_rows(function.symbols, size)
        # The diagonal alone has entries of one sign.
        return Recipe(
            (-moving * sympy.Add(*(p * rows[i][i] for i, p in enumerate(pi))),), (), inputs, (function,)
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
    return Estimator(formula, cells, margins, observed=step.definition)


def leibniz_determinant(rows: Rows) -> sympy.Expr:
    """Leibniz's formula, which keeps the entries as they are written."""
    orders = permutations(range(len(rows)))
    return sympy.Add(
        *(
            Permutation(list(o)).signature() * sympy.Mul(*(row[j] for row, j in zip(rows, o, strict=True)))
            for o in orders
        )
    )


def estimator(analysis: Analysis) -> Estimator:
    """The closed-form distance of a model, in expected substitutions per site."""
    for derive in (by_spectrum, by_logarithm):
        try:
            return derive(analysis)
        except NoClosedDistance, TooLargeError:
            continue
    raise NoClosedDistance(
        f"{analysis.definition.name} has no closed-form distance: its eigenvalues cannot be solved for from "
        "the observed differences. `ratesym distance` and ratesym.distances() find it by maximum likelihood."
    )
