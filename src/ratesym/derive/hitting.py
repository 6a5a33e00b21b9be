"""Where a process ends, and how soon it reaches given states. A chain's steps are the time of P - I."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.field import Fraction
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.stationary import absorption
from ratesym.checks.certificate import Certificate
from ratesym.checks.chains import AreAbsorptionChances, AreHittingTimes
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError
from ratesym.data.states import state_indices
from ratesym.formulas.formula import Axes, Formula
from ratesym.markov.reachability import sure_to_reach
from ratesym.substitution.analysis import Analysis


@dataclass(frozen=True)
class FirstSteps:
    """The results that follow from the equations of the first step. `inputs` are their parameters."""

    analysis: Analysis
    inputs: Parameters
    is_discrete: bool = False

    def formula(
        self,
        name: str,
        title: str,
        values: Sequence[Fraction | None],
        axes: Axes,
        certificate: Certificate,
        scaled: tuple[Presenter, sympy.Expr] | None = None,
    ) -> Formula:
        """None stands for infinity. Times are `scaled`: divided by a factor, in a presenter's names."""
        analysis = self.analysis
        presenter, factor = scaled or (analysis.presenter(["n"]), sympy.S.One)

        def plan() -> Recipe:
            scale = analysis.stable_scale if scaled else 1
            entries = tuple(sympy.oo if value is None else analysis.stable(value) / scale for value in values)
            return Recipe(entries, tuple(map(len, axes)), self.inputs)

        return Formula.of(
            name,
            f"{analysis.definition.name}: {title}",
            [sympy.oo if value is None else presenter.brief(value) / factor for value in values],
            presenter.where,
            axes,
            certificate=certificate,
            inputs=self.inputs,
            plan=plan,
        )

    def absorption(self) -> Formula:
        definition = self.analysis.definition
        definition.site_rates.require_equal("Absorption probabilities")
        self.analysis.renew_budget()
        generator = self.analysis.generator
        chances, _ = absorption(generator)
        equation = "X = PX" if self.is_discrete else "QX = 0"
        certificate = AreAbsorptionChances(f"{equation}, with X known on the closed classes", definition)
        classes = (",".join(definition.states[i] for i in group) for group in generator.closed_classes)
        axes = definition.states, tuple(f"{{{members}}}" for members in classes)
        return self.formula(
            "B", "the chance of ending in each closed class", flattened(chances), axes, certificate
        )

    def absorption_times(self) -> Formula:
        states = self.analysis.definition.states
        return self.hitting_times([states[i] for i in flattened(self.analysis.generator.closed_classes)])

    def hitting_times(self, targets: str | Iterable[str]) -> Formula:
        analysis = self.analysis
        definition = analysis.definition
        definition.site_rates.require_equal("Hitting times")
        if not (indices := state_indices(definition, targets)):
            raise RatesymError("Name at least one state to reach.")
        analysis.renew_budget()
        is_sure = sure_to_reach(analysis.generator.possible, indices)
        moving = [i for i, sure in enumerate(is_sure) if sure and i not in indices]
        _, times = absorption(analysis.generator, moving)
        presenter = analysis.presenter(["n"])
        scaling = analysis.scaling(presenter)
        equation, measure = ("h = 1 + Ph", "number of steps") if self.is_discrete else ("Qh = -1", "time")
        statement = f"{equation}, with h = 0 at the targets, and ∞ just where they may be missed"
        return self.formula(
            "h",
            f"the mean {measure} to reach {' or '.join(definition.states[i] for i in indices)}",
            [time if sure else None for time, sure in zip(times, is_sure, strict=True)],
            (definition.states,),
            AreHittingTimes(statement, scaling, frozenset(indices)),
            (presenter, scaling.factor),
        )
