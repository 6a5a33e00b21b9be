"""The scalar functions g for which g(Q) is derived."""

from dataclasses import dataclass
from typing import Protocol

import sympy

from ratesym.algebra.special import exponential


class Kernel(Protocol):
    """g and its derivatives at an eigenvalue. g(Q) is I when `variable` is 0."""

    @property
    def variable(self) -> sympy.Expr: ...

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr: ...

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """The real and imaginary parts at a complex point."""
        ...


def _rotated(
    real: sympy.Expr, imaginary: sympy.Expr, a: sympy.Expr, b: sympy.Expr, times: int
) -> tuple[sympy.Expr, sympy.Expr]:
    """The parts of a complex number after multiplying it by a + bi, that many times."""
    for _ in range(times):
        real, imaginary = real * a - imaginary * b, imaginary * a + real * b
    return real, imaginary


@dataclass(frozen=True)
class Exponential:
    """g(x) = exp(xt)."""

    variable: sympy.Expr

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr:
        return self.variable**order * exponential(point * self.variable)

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        decay = self.real(order, real)
        angle = imaginary * self.variable
        return decay * sympy.cos(angle), decay * sympy.sin(angle)


@dataclass(frozen=True)
class GammaMixture:
    """g(x) = the mean of exp(rxt) over a gamma distribution of mean 1: its moment generating function."""

    variable: sympy.Expr
    shape: sympy.Expr

    def _moment(self, order: int) -> sympy.Expr:
        return sympy.Mul(*(self.variable * (1 + k / self.shape) for k in range(order)))

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr:
        base = 1 - point * self.variable / self.shape
        return self._moment(order) * base**-self.shape / base**order

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        along = 1 - real * self.variable / self.shape
        across = imaginary * self.variable / self.shape
        norm = along**2 + across**2
        angle = self.shape * sympy.atan(across / along)
        cosine, sine = _rotated(sympy.cos(angle), sympy.sin(angle), along / norm, across / norm, order)
        modulus = self._moment(order) * norm ** (-self.shape / 2)
        return modulus * cosine, modulus * sine


@dataclass(frozen=True)
class Power:
    """g(x) = x^n, for a whole number n."""

    variable: sympy.Expr

    def _falling(self, order: int) -> sympy.Expr:
        return sympy.Mul(*(self.variable - k for k in range(order)))

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr:
        if point == 0:
            return sympy.factorial(order) * sympy.KroneckerDelta(self.variable, order)
        return self._falling(order) * point**self.variable / point**order

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        norm = real**2 + imaginary**2
        angle = self.variable * sympy.atan2(imaginary, real)
        cosine, sine = _rotated(sympy.cos(angle), sympy.sin(angle), real / norm, -imaginary / norm, order)
        modulus = self._falling(order) * norm ** (self.variable / 2)
        return modulus * cosine, modulus * sine
