"""A closed form of P(t) that has no singular point, where the spectrum allows one.

In P = Π + Σ A·g(λ), the projectors A divide by terms that can vanish. About one eigenvalue μ it is
P = g(μ)·I + (1 - g(μ))·Π + Σ (λ - μ)·A·g[λ, μ], with a divided difference of g. That is smooth if each λ - μ
cancels the denominator of its A.
"""

from dataclasses import dataclass
from functools import lru_cache

import sympy

from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import is_rational
from ratesym.codegen.recipe import Flat, Shortcuts


@dataclass(frozen=True)
class Mode:
    """`weight` times `matrix` is (λ - μ)·A."""

    eigenvalue: sympy.Expr
    weight: sympy.Expr
    matrix: Flat


@dataclass(frozen=True)
class SmoothForm:
    base: sympy.Expr
    limit: Flat
    modes: tuple[Mode, ...]


@lru_cache(maxsize=16)
def smooth_form(rates: Flat, shortcuts: Shortcuts, simplices: tuple[Simplex, ...]) -> SmoothForm | None:
    terms = shortcuts.terms
    # The chance of a change that takes two steps would be what is left of a subtraction.
    if not terms or any(order for _, order, _ in terms) or 0 in rates or not all(map(is_rational, rates)):
        return None
    elimination = {symbol: value for simplex in simplices for symbol, value in simplex.elimination().items()}

    def poles(values: Flat) -> set[sympy.Expr]:
        below = (sympy.denom(sympy.cancel(value.xreplace(elimination))) for value in set(values))
        return {factor for each in below if not each.is_number for factor, _ in sympy.factor_list(each)[1]}

    allowed = poles(rates)
    if not poles((*shortcuts.limit, *(eigenvalue for eigenvalue, _, _ in terms))) <= allowed:
        return None
    denominators = [sympy.lcm_list([sympy.denom(sympy.together(x)) for x in set(m)]) for _, _, m in terms]
    for base, _, _ in terms:
        others = [(term, below) for term, below in zip(terms, denominators, strict=True) if term[0] != base]
        weights = tuple(
            sympy.factor(((x - base) / below).xreplace(elimination)) for (x, _, _), below in others
        )
        if poles(weights) <= allowed:
            modes = (
                Mode(eigenvalue, weight, tuple(sympy.factor(entry * below) for entry in matrix))
                for ((eigenvalue, _, matrix), below), weight in zip(others, weights, strict=True)
            )
            return SmoothForm(base, shortcuts.limit, tuple(modes))
    return None
