"""The eigenvalues of a rate matrix or a chain, one by one."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.abbreviations import Where, needed, resolved
from ratesym.algebra.closed_form import ClosedForm
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.special import is_rational
from ratesym.algebra.steady import computable
from ratesym.checks.transition import AreEigenvalues
from ratesym.codegen.recipe import Flat, Recipe
from ratesym.derive.spectral import from_spectrum
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis


def to_compute(
    analysis: Analysis, entries: Sequence[sympy.Expr], where: Where, normaliser: sympy.Expr
) -> Flat:
    """The entries without abbreviations, and with each function of the rates in its stable form."""
    definition = analysis.definition

    def stable(value: sympy.Expr) -> sympy.Expr:
        calls = (part for part in value.atoms(sympy.Function, sympy.Pow) if not is_rational(part))
        has_functions = not definition.is_rational and any(call.has(*definition.symbols) for call in calls)
        return computable(value) if has_functions else value

    definitions = {symbol: stable(value) for symbol, value in needed(entries, analysis.own(where)).items()}
    if normaliser in definitions:
        definitions[normaliser] = 1 / analysis.stable_mean
    values = resolved(definitions)
    return tuple(stable(entry).xreplace(values) for entry in entries)


def eigenvalues(analysis: Analysis, shift: int = 0, within: Presenter | None = None) -> Formula:
    """Those of Q or, with a shift of 1, of the chain I + Q."""
    matrix = "P" if shift else "Q"
    definition = analysis.definition

    def derive(working: Analysis, presenter: Presenter) -> Formula:
        scaling = working.scaling(presenter)
        form = ClosedForm(working.spectrum, presenter, working.signs, working.scale(scaling), shift)
        where = analysis.own(presenter.where)
        # The entries are the eigenvalues themselves, so those need no names here.
        entries = [where.get(entry, entry) for entry in form.eigenvalues()]

        def plan() -> Recipe:
            fast, robust = (
                to_compute(analysis, listing, where, scaling.normaliser)
                for listing in (entries, form.eigenvalues(unsolved=True))
            )
            return Recipe(fast, (len(entries),), analysis.parameters, robust=robust)

        return Formula.of(
            "lambda",
            f"{definition.name}: the eigenvalues of {matrix}",
            entries,
            where,
            (tuple(str(k) for k in range(len(entries))),),
            certificate=AreEigenvalues(
                f"Π(x - λ) is the characteristic polynomial of {matrix}", scaling, shift
            ),
            inputs=analysis.parameters,
            plan=plan,
        )

    return from_spectrum(analysis, derive, within=within)[0]
