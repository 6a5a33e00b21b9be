"""Results that follow from the spectrum, found with names for the rates where those are long."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import sympy

from ratesym.algebra.abbreviations import needed
from ratesym.algebra.closed_form import ClosedForm
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Presenter
from ratesym.checks.equilibrium import Scaling
from ratesym.checks.transition import Specialises
from ratesym.core.errors import TooLargeError
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition
from ratesym.substitution.naming import with_named_exchangeabilities, with_named_rates

Naming = Callable[[Analysis, Presenter], Definition]


@dataclass(frozen=True)
class Solution:
    """The algebra behind a closed form, which a worked derivation shows. `pi` is the first closed class's."""

    analysis: Analysis
    presenter: Presenter
    scaling: Scaling
    pi: list[sympy.Expr]
    form: ClosedForm


def solved(working: Analysis, presenter: Presenter, shift: int = 0) -> Solution:
    """The spectrum of Q at the sites that vary or, with a shift of 1, of the chain I + Q."""
    spectrum = working.spectrum
    scaling = working.scaling(presenter)
    pi = working.name_stationary(presenter)
    scale = working.scale(scaling) / (1 - working.definition.site_rates.invariant)
    return Solution(
        working, presenter, scaling, pi, ClosedForm(spectrum, presenter, working.signs, scale, shift)
    )


def _by_exchangeabilities(analysis: Analysis, presenter: Presenter) -> Definition:
    definition = analysis.definition
    pi = analysis.plain_stationary[0]
    if tuple(pi) != definition.simplex.symbols and not all(frequency.is_Rational for frequency in pi):
        pi = analysis.name_stationary(presenter, always=True)
        presenter.opaque.update(pi)
    return with_named_exchangeabilities(definition, analysis.generator, presenter, pi, analysis.stationary[0])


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
    analysis: Analysis,
    derive: Callable[[Analysis, Presenter], Formula],
    taken: Sequence[str] = (),
    within: Presenter | None = None,
) -> tuple[Formula, Presenter]:
    """A formula, and the presenter with its abbreviations. Long rates are named and solved for as symbols.

    `derive` gets the analysis whose algebra it is to use.
    """
    failure = None
    analysis.renew_budget()
    for naming in _namings(analysis):
        analysis.renew_budget()
        presenter = analysis.presenter(taken, within)
        try:
            if naming is None:
                formula = derive(analysis, presenter)
            else:
                general = Analysis(naming(analysis, presenter))
                names = needed(flattened(general.definition.rates), presenter.where)
                formula = derive(general, general.presenter(within=presenter))
                statement = formula.certificate.statement
                certificate = formula.certificate
                special = Specialises(statement, analysis.definition, general.definition, names, certificate)
                formula = replace(formula, certificate=special)
        except TooLargeError as error:
            failure = failure or error
            analysis.renew_budget()
            continue
        # Names and functions may be related in ways that the algebra did not see.
        if (naming is None and analysis.definition.is_rational) or formula.is_defined():
            return formula, presenter
    raise failure or TooLargeError(
        "Two eigenvalues are equal, by an identity that the algebra does not know."
    )
