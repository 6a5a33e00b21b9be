"""Roots of a polynomial that has no useful solution in radicals, as sympy objects."""

from collections.abc import Sequence
from functools import lru_cache

import flint
import sympy
from sympy.printing.printer import Printer

from ratesym.algebra.balls import Ball, exact_midpoint, number, roots
from ratesym.algebra.field import rational
from ratesym.algebra.root_code import RootCode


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

    def _numpycode(self, printer: Printer) -> str:
        return RootCode(printer).root(int(self.args[0]), [*self.args[1:], sympy.S.One][::-1])

    _pythoncode = _mpmathcode = _lambdacode = _numpycode


class RootSum(sympy.RootSum):
    """sympy's sum over roots, without its attempt to factor the polynomial at every substitution."""

    def __new__(cls, polynomial: sympy.Expr, summand: sympy.Lambda, unknown: sympy.Symbol) -> RootSum:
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

    def _eval_nseries(self, x: sympy.Symbol, n: int, logx: sympy.Expr | None, cdir: int = 0) -> sympy.Expr:
        """By Taylor's formula, which holds where the roots are distinct."""
        terms = [self.diff(x, k).xreplace({x: sympy.S.Zero}) * x**k / sympy.factorial(k) for k in range(n)]
        total = sympy.Add(*terms).replace(lambda node: isinstance(node, RootSum), RootSum._without_roots)
        return total + sympy.Order(x**n, x)

    def _eval_as_leading_term(self, x: sympy.Symbol, logx: sympy.Expr | None, cdir: int) -> sympy.Expr:
        for order in range(1, self.poly.degree() + 2):
            if (terms := self._eval_nseries(x, order, logx).removeO()) != 0:
                return terms
        raise sympy.PoleError(f"No leading term was found for {self}.")

    def _without_roots(self) -> sympy.Expr:
        """Σ h(x)/f′(x) is the coefficient of x^(d-1) in h modulo f (Euler). Any other sum stays as it is."""
        (x,) = self.fun.variables
        coefficients = self.poly.all_coeffs()
        constant, summand = self.fun.expr.as_independent(x, as_Add=False)
        above, below = sympy.fraction(summand)
        slope = self.poly.as_expr(x).diff(x)
        if coefficients[0] != 1 or not above.is_polynomial(x) or sympy.expand(below - slope) != 0:
            return self
        names = [sympy.Dummy() for _ in coefficients[1:]]
        rest = sympy.rem(above, monic(names[::-1], x), x)
        weight = sympy.Poly(rest, x).nth(len(names) - 1)
        return constant * weight.xreplace(dict(zip(names, coefficients[1:], strict=True)))

    def _numpycode(self, printer: Printer) -> str:
        return RootCode(printer).total(self.poly.all_coeffs(), self.fun)

    _pythoncode = _mpmathcode = _lambdacode = _numpycode
