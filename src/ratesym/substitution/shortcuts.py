"""What the algebra can do to make P(t) quicker to compute."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import Protocol

import sympy

from ratesym.algebra.field import Fraction
from ratesym.algebra.generator import Generator
from ratesym.algebra.presentation import Factored
from ratesym.algebra.spectrum import Spectrum
from ratesym.codegen.newton import MOST_ROOTS
from ratesym.codegen.recipe import Flat, Shortcuts
from ratesym.core.errors import TooLargeError

# Beyond these sizes the general numeric method is quicker than a closed form, and far quicker to prepare.
MOST_STATES = 8
_MOST_MONOMIALS = 1500
_BUDGET = 0.1


class Algebra(Protocol):
    @cached_property
    def generator(self) -> Generator: ...
    @cached_property
    def spectrum(self) -> Spectrum: ...
    @cached_property
    def factored(self) -> Factored: ...
    def limit(self) -> list[Fraction]: ...


def shortcuts(
    algebra: Algebra, values: dict[sympy.Symbol, sympy.Expr], is_real: Callable[[], bool]
) -> Shortcuts:
    """`values` are those of any names among the rates. `is_real` says if the eigenvalues are."""

    def written(fractions: list[Fraction]) -> Flat:
        distinct = {id(fraction): fraction for fraction in fractions}
        if sum(fraction.size() - 2 for fraction in distinct.values()) > _MOST_MONOMIALS:
            raise TooLargeError
        forms = {
            key: algebra.factored.fraction(fraction).xreplace(values) for key, fraction in distinct.items()
        }
        return tuple(forms[id(fraction)] for fraction in fractions)

    def with_spectrum(found: Shortcuts) -> Shortcuts:
        factors = [factor for factor, exponent in algebra.spectrum.factors[1:] for _ in range(exponent)]
        degrees = [factor.degree for factor in factors]
        if set(degrees) <= {1}:
            terms = [
                (written([-mode.factor.coefficients[0]])[0], order, written(matrix))
                for mode in algebra.spectrum.modes[1:]
                for order, (matrix,) in enumerate(mode.matrices)
            ]
            return replace(found, terms=tuple(terms))
        if max(degrees) <= 3 and sum(degrees) <= MOST_ROOTS and is_real():
            return replace(found, factors=tuple(written(factor.coefficients[:-1]) for factor in factors))
        return found

    found = Shortcuts()
    with suppress(TooLargeError):
        field = algebra.generator.field
        try:
            field.begin_task(_BUDGET)
            found = Shortcuts(written(algebra.limit()))
            if algebra.generator.size <= MOST_STATES:
                found = with_spectrum(found)
        finally:
            field.begin_task()
    return found
