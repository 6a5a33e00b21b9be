"""P(t), in closed form or by name."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.closed_form import ClosedForm
from ratesym.algebra.kernels import Exponential, GammaMixture, Kernel
from ratesym.algebra.presentation import Presenter
from ratesym.checks.certificate import Certificate, Certified, Names
from ratesym.checks.transition import SolvesEquation
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import TooLargeError
from ratesym.derive.spectral import from_spectrum
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import as_text, joined
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t


def transition_recipe(analysis: Analysis) -> Recipe:
    function, size = analysis.matrix_function(t), len(analysis.definition.states)
    return Recipe(function.symbols, (size, size), analysis.parameters.preceded_by(t), (function,))


def _title(definition: Definition) -> str:
    return f"{definition.name}: P(t)" + (
        ", averaged over rates across sites" if definition.is_mixture else " = exp(tQ)"
    )


def transition(analysis: Analysis, taken: Sequence[str] = ()) -> tuple[Formula, Presenter]:
    """P(t) in closed form, and the presenter that has its abbreviations, none of them `taken`."""
    definition, resting = analysis.definition, analysis.definition.invariant
    kernel: Kernel = Exponential(t) if definition.shape is None else GammaMixture(t, definition.shape)

    def derive(working: Analysis, presenter: Presenter) -> Formula:
        spectrum, scaling = working.spectrum, working.scaling(presenter)
        working.name_stationary(presenter)
        form = ClosedForm(spectrum, presenter, working.signs, working.scale(scaling) / (1 - resting))
        entries = form.entries(kernel)
        if resting != 0:
            step = len(definition.states) + 1
            entries = [
                resting * int(k % step == 0) + (1 - resting) * entry for k, entry in enumerate(entries)
            ]
        certificate = SolvesEquation(_equation(definition), scaling, t, tuple(form.lemmas))
        return _transition_formula(analysis, entries, presenter.where, certificate)

    try:
        return from_spectrum(analysis, derive, taken)
    except TooLargeError as error:
        raise TooLargeError(
            f"P(t) of {definition.name} has no closed form of a useful size. {error} "
            "Its values are still available, from model.lambdify() or `ratesym eval`."
        ) from None


def _equation(definition: Definition) -> str:
    subject, rate, where, resting = "P", "Q", "", definition.invariant
    if resting != 0:
        subject, rate = "X", f"Q/({as_text(1 - resting)})"
        where = f", where P = {as_text(resting)}·I + ({as_text(1 - resting)})·X"
    moved = subject if definition.shape is None else f"({subject} + t·{subject}′/{as_text(definition.shape)})"
    return f"{subject}(0) = I and {subject}′ = {rate}·{moved}{where}"


def scaled_transition(definition: Definition) -> Certified:
    """P(t) with t in substitutions per site, as a premise."""
    return transition(Analysis(replace(definition, scaled=True, speed=sympy.S.One)))[0].certified()


def unevaluated(letter: str, states: tuple[str, ...]) -> list[sympy.Expr]:
    """A matrix of functions of time that are named but not spelt out."""
    return [sympy.Function(f"{letter}_{joined((a, b))}")(t) for a in states for b in states]


def unevaluated_transition(analysis: Analysis) -> Formula:
    """P(t) by name alone. It evaluates, differentiates and exports like the closed form."""
    entries = unevaluated("P", analysis.definition.states)
    return _transition_formula(analysis, entries, {}, Names("P(t) stands for the transition matrix", t))


def _transition_formula(
    analysis: Analysis, entries: list[sympy.Expr], where: Where, certificate: Certificate
) -> Formula:
    return Formula.of(
        "P",
        _title(analysis.definition),
        entries,
        where,
        (analysis.definition.states,) * 2,
        certificate=certificate,
        inputs=analysis.parameters.preceded_by(t),
        plan=lambda: transition_recipe(analysis),
    )


def transition_or_name(analysis: Analysis, taken: Sequence[str] = ()) -> tuple[Formula, Presenter]:
    """P(t) in closed form if there is one, and otherwise by name; and the presenter to go on with."""
    try:
        return transition(analysis, taken)
    except TooLargeError:
        return unevaluated_transition(analysis), analysis.presenter(taken)


def premises(formula: Formula) -> str:
    """What a statement about a formula made from P(t) and π ends with."""
    return (
        "with π certified and P(t) only named"
        if formula.certificate.is_definition
        else "with π and P(t) certified"
    )
