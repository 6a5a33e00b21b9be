"""Roots of a polynomial that has no useful solution in radicals, as sympy objects."""

from collections.abc import Sequence

import mpmath
import sympy


def monic(coefficients: Sequence[sympy.Expr], unknown: sympy.Expr) -> sympy.Expr:
    """The polynomial with these lower coefficients, constant first."""
    return unknown ** len(coefficients) + sympy.Add(*(c * unknown**k for k, c in enumerate(coefficients)))


def numeric_roots(coefficients: Sequence[mpmath.mpf]) -> list[mpmath.mpc]:
    """The roots of a monic polynomial by falling real part, to the working precision even if repeated."""
    degree, noise = len(coefficients), mpmath.mp.eps
    with mpmath.workprec(mpmath.mp.prec * (degree + 1)):
        companion = mpmath.matrix(degree)
        for k, coefficient in enumerate(coefficients):
            companion[k, degree - 1] = -coefficient
            if k:
                companion[k, k - 1] = 1
        roots = mpmath.eig(companion, right=False)
    rounded = [+root.real if abs(root.imag) <= noise * abs(root) else +root for root in roots]
    return sorted(rounded, key=lambda root: (-float(root.real), -root.imag))


class Root(sympy.Function):
    """Root(k, c0, c1, …): root number k, from 1 and by falling real part, of c0 + c1·x + … + x^d."""

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        x = sympy.Dummy()
        return -(self ** (argindex - 2)) / monic(self.args[1:], x).diff(x).xreplace({x: self})

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        index, *coefficients = self.args
        if not all(coefficient.is_number for coefficient in coefficients):
            return None
        with mpmath.workprec(prec):
            roots = numeric_roots([c._to_mpmath(prec * len(self.args)) for c in coefficients])
        return sympy.Expr._from_mpmath(roots[int(index) - 1], prec)


class RootSum(sympy.RootSum):
    """sympy's sum over roots, without its attempt to factor the polynomial at every substitution."""

    def __new__(cls, polynomial: sympy.Expr, summand: sympy.Lambda, unknown: sympy.Symbol) -> "RootSum":
        return cls._new(sympy.PurePoly(polynomial, unknown), summand, auto=False)

    @classmethod
    def new(cls, poly: sympy.PurePoly, func: sympy.Lambda, auto: bool = False) -> sympy.Expr:
        return cls._new(poly, func, auto) if func.expr != 0 else sympy.S.Zero

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        """The roots move too when the polynomial does, which sympy's own rule leaves out."""
        (x,), summand = self.fun.variables, self.fun.expr
        polynomial = self.poly.as_expr(x)
        slope = summand.diff(symbol) - summand.diff(x) * polynomial.diff(symbol) / polynomial.diff(x)
        return self.new(self.poly, sympy.Lambda(x, slope))
