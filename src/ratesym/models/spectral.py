"""P(t) and the eigenvalues of a model."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import Where, needed, resolved
from ratesym.algebra.closed_form import ClosedForm
from ratesym.algebra.kernels import Exponential, GammaMixture, Kernel
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.special import is_rational
from ratesym.algebra.steady import computable
from ratesym.checks.certificate import Certificate, Certified, Names
from ratesym.checks.transition import AreEigenvalues, SolvesEquation, Specialises
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import TooLargeError
from ratesym.formulas.formula import Formula
from ratesym.formulas.printers import as_text, joined
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition, t
from ratesym.models.naming import with_named_exchangeabilities, with_named_rates

Naming = Callable[[Analysis, Presenter], Definition]


def _by_exchangeabilities(analysis: Analysis, presenter: Presenter) -> Definition:
    definition, law = analysis.definition, analysis.plain_stationary[0]
    if tuple(law) != definition.simplex.symbols and not all(share.is_Rational for share in law):
        law = analysis.name_stationary(presenter, always=True)
        presenter.opaque.update(law)
    return with_named_exchangeabilities(
        definition, analysis.generator, presenter, law, analysis.stationary[0]
    )


def _by_rates(analysis: Analysis, presenter: Presenter) -> Definition:
    return with_named_rates(analysis.definition, analysis.generator, presenter)


def _namings(analysis: Analysis) -> Iterator[Naming | None]:
    """The ways to try, best first. None is the rates as they are."""
    names_first = analysis.prefers_names
    if not (names_first or analysis.definition.is_rational):
        with suppress(TooLargeError):  # Irrational eigenvalues would repeat each function many times.
            names_first = max(factor.degree for factor, _ in analysis.spectrum.factors) > 1
    if not names_first:
        yield None
    if analysis.can_be_named:
        generator = analysis.generator
        if (
            len(generator.classes) == 1
            and generator.size > 2
            and analysis.is_reversible
            and not analysis.has_long_stationary
        ):
            yield _by_exchangeabilities
        yield _by_rates
    if names_first:
        yield None


def from_spectrum(
    analysis: Analysis, derive: Callable[[Analysis, Presenter], Formula], taken: Sequence[str] = ()
) -> tuple[Formula, Presenter]:
    """A formula, and the presenter with its abbreviations. Long rates are named and solved for as symbols.

    `derive` gets the analysis whose algebra it is to use.
    """
    failure = None
    for naming in _namings(analysis):
        presenter = analysis.presenter(taken)
        try:
            if naming is None:
                formula = derive(analysis, presenter)
            else:
                general = Analysis(naming(analysis, presenter))
                names = needed(flattened(general.definition.rates), presenter.where)
                formula = derive(general, general.presenter(within=presenter))
                statement, certificate = formula.certificate.statement, formula.certificate
                special = Specialises(statement, analysis.definition, general.definition, names, certificate)
                formula = replace(formula, certificate=special)
        except TooLargeError as error:
            failure = failure or error
            analysis.generator.field.begin_task()
            continue
        # Names and functions may be related in ways that the algebra did not see.
        if (naming is None and analysis.definition.is_rational) or formula.is_defined():
            return formula, presenter
    raise failure or TooLargeError(
        "Two eigenvalues are equal, by an identity that the algebra does not know."
    )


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


def eigenvalues(analysis: Analysis, shift: int = 0) -> Formula:
    """Those of Q or, with a shift of 1, of the chain I + Q."""
    matrix, definition = "P" if shift else "Q", analysis.definition

    def stable(value: sympy.Expr) -> sympy.Expr:
        calls = (part for part in value.atoms(sympy.Function, sympy.Pow) if not is_rational(part))
        return (
            computable(value)
            if any(call.has(*definition.symbols) for call in calls) and not definition.is_rational
            else value
        )

    def derive(working: Analysis, presenter: Presenter) -> Formula:
        scaling = working.scaling(presenter)
        form = ClosedForm(working.spectrum, presenter, working.signs, working.scale(scaling), shift)
        # The entries are the eigenvalues themselves, so those need no names here.
        named = {s: d for s, d in presenter.where.items() if s in form.eigenvalues()}
        entries = [named.get(entry, entry) for entry in form.eigenvalues()]

        def plan() -> Recipe:
            where = {symbol: stable(value) for symbol, value in presenter.where.items()}
            if scaling.normaliser in where:
                where[scaling.normaliser] = 1 / analysis.stable_mean
            values = resolved(where)
            fast, robust = (
                tuple(stable(entry).xreplace(values) for entry in listing)
                for listing in (entries, form.eigenvalues(unsolved=True))
            )
            return Recipe(fast, (len(entries),), analysis.parameters, robust=robust)

        return Formula.of(
            "lambda",
            f"{definition.name}: the eigenvalues of {matrix}",
            entries,
            presenter.where,
            (tuple(str(k) for k in range(len(entries))),),
            certificate=AreEigenvalues(
                f"Π(x - λ) is the characteristic polynomial of {matrix}", scaling, shift
            ),
            inputs=analysis.parameters,
            plan=plan,
        )

    try:
        return from_spectrum(analysis, derive)[0]
    except TooLargeError as error:
        raise TooLargeError(f"{error} For their values, pass the matrix's to numpy.linalg.eigvals.") from None
