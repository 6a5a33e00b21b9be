"""P(t), in closed form or by name."""

from collections.abc import Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import Where, needed
from ratesym.algebra.kernels import Exponential, GammaMixture, Kernel
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.checks.certificate import Certificate, Certified, Names
from ratesym.checks.transition import IsMeanOverCategories, SolvesEquation
from ratesym.core.errors import TooLargeError
from ratesym.core.names import joined
from ratesym.derive.categories import averaged, named_categories
from ratesym.derive.evolution import Evolution
from ratesym.derive.numerics import transition_recipe
from ratesym.derive.spectral import Solution, from_spectrum, solved
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import as_text
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t

_MEAN = "it is the weighted mean of P(r·t) over the categories, where "


def _title(definition: Definition) -> str:
    return f"{definition.name}: P(t)" + (
        ", averaged over rates across sites" if definition.is_mixture else " = exp(tQ)"
    )


def closed_form(
    analysis: Analysis,
    taken: Sequence[str] = (),
    within: Presenter | None = None,
    time: sympy.Symbol = t,
    record: list[Solution] | None = None,
) -> tuple[Formula, Presenter]:
    """P(t) entry by entry, and the presenter that has its abbreviations, none of them `taken`.

    The algebra behind it becomes the last item of `record`.
    """
    definition = analysis.definition
    resting = definition.site_rates.invariant
    shape = definition.site_rates.shape
    kernel: Kernel = Exponential(time) if shape is None else GammaMixture(time, shape)

    def derive(working: Analysis, presenter: Presenter) -> Formula:
        solution = solved(working, presenter)
        if record is not None:
            record.append(solution)
        form = solution.form
        entries = form.entries(kernel)
        if resting != 0:
            step = len(definition.states) + 1
            entries = [
                resting * int(k % step == 0) + (1 - resting) * entry for k, entry in enumerate(entries)
            ]
        certificate = SolvesEquation(_equation(definition), solution.scaling, time, tuple(form.lemmas))
        return _transition_formula(analysis, entries, presenter.where, certificate, time)

    formula, presenter = from_spectrum(analysis, derive, taken, within)
    if len(definition.site_rates.categories) == 1:
        return formula, presenter
    return _over_categories(analysis, formula, presenter), presenter


def in_time(analysis: Analysis, record: list[Solution] | None = None) -> Evolution:
    definition = analysis.definition
    statement = _equation(definition)
    if len(definition.site_rates.categories) > 1:
        statement = _MEAN + statement
    return Evolution(
        f"P(t) of {definition.name}",
        _title(definition),
        statement,
        "Its values are still available, from model.lambdify() or `ratesym eval`.",
        t,
        analysis.parameters.preceded_by(t),
        lambda: transition_recipe(analysis),
        lambda part, within: closed_form(part, within=within, record=record)[0],
    )


def _over_categories(analysis: Analysis, equal: Formula, presenter: Presenter) -> Formula:
    """`equal` is P(t) of one category. The presenter's functions of t become their means."""
    categories = named_categories(analysis.definition.site_rates, presenter)
    names = needed(flattened(categories), presenter.where)
    entries, where = averaged(list(equal.expr), presenter.where, categories)
    presenter.where.clear()
    presenter.where.update(where)
    statement = _MEAN + equal.certificate.statement
    certificate = IsMeanOverCategories(
        statement, analysis.definition, equal.certified(), t, categories, names
    )
    return _transition_formula(analysis, entries, where, certificate)


def _equation(definition: Definition) -> str:
    subject = "P"
    rate = "Q"
    where = ""
    resting = definition.site_rates.invariant
    if resting != 0:
        subject = "X"
        rate = f"Q/({as_text(1 - resting)})"
        where = f", where P = {as_text(resting)}·I + ({as_text(1 - resting)})·X"
    moved = (
        subject
        if definition.site_rates.shape is None
        else f"({subject} + t·{subject}′/{as_text(definition.site_rates.shape)})"
    )
    return f"{subject}(0) = I and {subject}′ = {rate}·{moved}{where}"


def scaled_transition(definition: Definition) -> Certified:
    """P(t) with t in substitutions per site, as a premise."""
    return closed_form(Analysis(replace(definition, scaled=True, speed=sympy.S.One)))[0].certified()


def unevaluated(letter: str, states: tuple[str, ...]) -> list[sympy.Expr]:
    """A matrix of functions of time that are named but not spelt out."""
    return [sympy.Function(f"{letter}_{joined((a, b))}")(t) for a in states for b in states]


def unevaluated_transition(analysis: Analysis) -> Formula:
    """P(t) by name alone. It evaluates, differentiates and exports like the closed form."""
    entries = unevaluated("P", analysis.definition.states)
    return _transition_formula(analysis, entries, {}, Names("P(t) stands for the transition matrix", t))


def _transition_formula(
    analysis: Analysis,
    entries: list[sympy.Expr],
    where: Where,
    certificate: Certificate,
    time: sympy.Symbol = t,
) -> Formula:
    return Formula.of(
        "P",
        _title(analysis.definition),
        entries,
        analysis.own(where),
        (analysis.definition.states,) * 2,
        certificate=certificate,
        inputs=analysis.parameters.preceded_by(time),
        plan=lambda: transition_recipe(analysis),
    )


def transition_or_name(analysis: Analysis, taken: Sequence[str] = ()) -> tuple[Formula, Presenter]:
    """P(t) in closed form if there is one, and otherwise by name; and the presenter to go on with."""
    try:
        return closed_form(analysis, taken)
    except TooLargeError:
        analysis.renew_budget()
        return unevaluated_transition(analysis), analysis.presenter(taken)


def premises(formula: Formula) -> str:
    """What a statement about a formula made from P(t) and π ends with."""
    return (
        "with π certified and P(t) only named"
        if formula.certificate.is_definition
        else "with π and P(t) certified"
    )
