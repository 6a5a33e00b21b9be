"""The stationary distribution, entry by entry."""

from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.checks.equilibrium import IsStationary
from ratesym.codegen.recipe import Recipe
from ratesym.formulas.formula import Axes, Formula
from ratesym.substitution.analysis import Analysis


def stationary(analysis: Analysis, within: Presenter | None = None) -> Formula:
    analysis.renew_budget()
    definition = analysis.definition
    presenter = analysis.presenter(within=within)
    rows = analysis.presented_stationary(presenter)
    axes: Axes = (definition.states,)
    title = f"{definition.name}: the stationary distribution"
    if len(rows) > 1:
        classes = analysis.generator.closed_classes
        axes = (
            tuple("{" + ",".join(definition.states[i] for i in states) + "}" for states in classes),
            *axes,
        )
        title += " of each closed class"
    return Formula.of(
        "pi",
        title,
        flattened(rows),
        analysis.own(presenter.where),
        axes,
        certificate=IsStationary("πQ = 0 and Σπ = 1, once for each closed class", definition),
        inputs=analysis.parameters,
        plan=lambda: Recipe(
            tuple(flattened(analysis.stable_stationary)), tuple(map(len, axes)), analysis.parameters
        ),
    )
