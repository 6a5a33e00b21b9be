"""The expected ratio of transitions to transversions."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.field import Rows
from ratesym.checks.equilibrium import (
    IsTransitionRatio,
)
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError
from ratesym.data.alphabets import DNA, RNA
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis


def ts_tv_ratio(analysis: Analysis) -> Formula:
    analysis.renew_budget()
    definition = analysis.definition
    generator = analysis.generator
    presenter = analysis.presenter()
    if definition.states not in (DNA, RNA):
        raise RatesymError(
            f"Transitions and transversions are changes of bases, and {definition.name} is not on ACGT."
        )
    distribution = analysis.distribution(presenter, "find the ratio of transitions to transversions")
    # In the order ACGT, a transition is a step of two.
    kinds = [
        [(i, j) for i in range(4) for j in generator.successors[i] if (j - i) % 2 == odd] for odd in (0, 1)
    ]
    if not any(distribution.entries[i] != 0 for i, _ in kinds[1]):
        raise RatesymError(f"{definition.name} makes no transversions.")

    def ratio(pi: Sequence[sympy.Expr], rates: Rows) -> sympy.Expr:
        above, below = (sympy.Add(*(pi[i] * rates[i][j] for i, j in kind)) for kind in kinds)
        return above / below

    shown = ratio(distribution.entries, definition.rates)
    reduced = None
    if not (analysis.prefers_names or analysis.has_long_stationary):
        flows = (
            sum((analysis.weights[0][i] * generator.matrix[i][j] for i, j in kind), generator.field.zero)
            for kind in kinds
        )
        reduced = generator.field.ratio(*flows)
        shown = presenter.fraction(reduced) if reduced.size() < 40 else shown

    def plan() -> Recipe:
        value = (
            analysis.stable(reduced)
            if reduced is not None and definition.is_rational
            else ratio(analysis.stable_stationary[0], analysis.stable_rates)
        )
        return Recipe((value,), (), analysis.parameters)

    return Formula.of(
        presenter.namer.fresh("R"),
        f"{definition.name}: the expected ratio of transitions to transversions",
        [shown],
        presenter.where,
        (),
        certificate=IsTransitionRatio(
            "R times the stationary flow of transversions is that of transitions", distribution
        ),
        inputs=analysis.parameters,
        plan=plan,
    )
