"""Roots of a polynomial that has no useful solution in radicals, as sympy objects."""

from collections.abc import Sequence
from functools import lru_cache

import flint
import sympy

from ratesym.algebra.balls import Ball, exact_midpoint, number, roots
from ratesym.algebra.field import rational


def monic(coefficients: Sequence[sympy.Expr], unknown: sympy.Expr) -> sympy.Expr:
    """The polynomial with these lower coefficients, constant first."""
    return unknown ** len(coefficients) + sympy.Add(*(c * unknown**k for k, c in enumerate(coefficients)))


@lru_cache(maxsize=16)
def _exact_roots(coefficients: tuple[flint.fmpq, ...], bits: int) -> list[flint.acb]:
    """A formula asks for each root in turn, at the current precision of `bits`."""
    return roots(coefficients)


class Root(sympy.Function):
    """Root(k, c0, c1, …): root number k, from 1 and by falling real part, of c0 + c1·x + … + x^d."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        x = sympy.Dummy()
        return -(self ** (argindex - 2)) / monic(self.args[1:], x).diff(x).xreplace({x: self})

    def from_balls(self, arguments: Sequence[Ball]) -> Ball:
        coefficients = tuple(arguments[1:])
        is_exact = all(isinstance(c, flint.fmpq) for c in coefficients)
        found = _exact_roots(coefficients, flint.ctx.prec) if is_exact else roots(coefficients)
        return found[int(self.args[0]) - 1]

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        if not self.is_number:
            return None
        exact = self.xreplace({value: sympy.Rational(value) for value in self.atoms(sympy.Float)})
        value = number(exact, prec)
        real, imaginary = (rational(exact_midpoint(part)) for part in (value.real, value.imag))
        return (real + imaginary * sympy.I)._evalf(prec)


class RootSum(sympy.RootSum):
    """sympy's sum over roots, without its attempt to factor the polynomial at every substitution."""

    def __new__(cls, polynomial: sympy.Expr, summand: sympy.Lambda, unknown: sympy.Symbol) -> "RootSum":
        return cls._new(sympy.PurePoly(polynomial, unknown), summand, auto=False)

    @classmethod
    def new(cls, poly: sympy.PurePoly, func: sympy.Lambda, auto: bool = False) -> sympy.Expr:
        return cls._new(poly, func, auto) if func.expr != 0 else sympy.S.Zero

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        """The roots move too when the polynomial does, which sympy's own rule leaves out."""
        (x,) = self.fun.variables
        summand = self.fun.expr
        polynomial = self.poly.as_expr(x)
        slope = summand.diff(symbol) - summand.diff(x) * polynomial.diff(symbol) / polynomial.diff(x)
        return self.new(self.poly, sympy.Lambda(x, slope))
