"""The eigenvalues of a rate matrix or a chain."""

import sympy

from ratesym.algebra.abbreviations import resolved
from ratesym.algebra.closed_form import ClosedForm
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.special import is_rational
from ratesym.algebra.steady import computable
from ratesym.checks.transition import AreEigenvalues
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import TooLargeError
from ratesym.derive.spectral import from_spectrum
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis


def eigenvalues(analysis: Analysis, shift: int = 0) -> Formula:
    """Those of Q or, with a shift of 1, of the chain I + Q."""
    matrix = "P" if shift else "Q"
    definition = analysis.definition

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
