"""Q, its scale, and the jump process."""

from collections.abc import Callable
from functools import partial

import sympy

from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate
from ratesym.checks.equilibrium import (
    AreHoldingTimes,
    AreRates,
    IsJumpChain,
    Normalises,
    Scaling,
)
from ratesym.codegen.recipe import Recipe
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis


def scale(analysis: Analysis) -> Formula:
    analysis.renew_budget()
    definition = analysis.definition
    presenter = analysis.presenter()
    normaliser = analysis.presented_normaliser(presenter)
    return Formula.of(
        presenter.namer.fresh("beta", "nu", "B"),
        f"{definition.name}: the factor that scales Q to one substitution per unit time",
        [normaliser],
        presenter.where,
        (),
        certificate=Normalises("-β·Σ π_i·q_ii = 1, with π stationary", analysis.behind_normaliser(presenter)),
        inputs=analysis.parameters,
        plan=lambda: Recipe((1 / analysis.stable_mean,), (), analysis.parameters),
    )


# From a row of rates, its state and the scale, to a row of the result.
Row = Callable[[list[sympy.Expr], int, sympy.Expr], list[sympy.Expr]]


def _row_by_row(
    analysis: Analysis,
    name: str,
    title: str,
    is_square: bool,
    row_of: Row,
    certify: Callable[[Scaling], Certificate],
) -> Formula:
    """A formula whose row i follows from row i of the rates and from the scale."""
    analysis.renew_budget()
    definition = analysis.definition
    presenter = analysis.presenter()
    scaling = analysis.scaling(presenter)
    span = range(len(definition.states))
    shown = [[presenter.rate(i, j) for j in span] for i in span]
    for i, row in enumerate(shown):
        if is_square and row[i].has(sympy.Add):
            row[i] = -presenter.leaving_rate(i)

    def table(rates: list[list[sympy.Expr]], factor: sympy.Expr) -> list[sympy.Expr]:
        return flattened([row_of(row, i, factor) for i, row in enumerate(rates)])

    axes = (definition.states,) * (2 if is_square else 1)
    return Formula.of(
        name,
        f"{definition.name}: {title}",
        table(shown, analysis.scale(scaling)),
        presenter.where,
        axes,
        certificate=certify(scaling),
        inputs=analysis.parameters,
        plan=lambda: Recipe(
            tuple(table(analysis.stable_rates, analysis.stable_scale)),
            tuple(map(len, axes)),
            analysis.parameters,
        ),
    )


def rates(analysis: Analysis) -> Formula:
    def row_of(row: list[sympy.Expr], _: int, factor: sympy.Expr) -> list[sympy.Expr]:
        return [factor * rate for rate in row]

    certify = partial(AreRates, "it equals the model's definition")
    return _row_by_row(analysis, "Q", "the rate matrix", True, row_of, certify)


def holding_times(analysis: Analysis) -> Formula:
    def row_of(row: list[sympy.Expr], i: int, factor: sympy.Expr) -> list[sympy.Expr]:
        return [1 / factor / -row[i] if analysis.generator.successors[i] else sympy.oo]

    certify = partial(AreHoldingTimes, "-τ_i·q_ii = 1")
    return _row_by_row(
        analysis, "tau", "the mean time spent in a state before a jump", False, row_of, certify
    )


def jump_chain(analysis: Analysis) -> Formula:
    def row_of(row: list[sympy.Expr], i: int, _: sympy.Expr) -> list[sympy.Expr]:
        if not analysis.generator.successors[i]:
            return [sympy.Integer(int(i == j)) for j in range(len(row))]
        return [rate / -row[i] if i != j else sympy.S.Zero for j, rate in enumerate(row)]

    certificate = IsJumpChain("-J_ij·q_ii = q_ij", analysis.definition)
    return _row_by_row(analysis, "J", "where each jump goes", True, row_of, lambda _: certificate)
