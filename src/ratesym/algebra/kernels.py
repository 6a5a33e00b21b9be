"""The scalar functions g for which g(Q) is derived, each with the equation that characterises g(Q)."""

from dataclasses import dataclass
from typing import Protocol

import sympy


class Kernel(Protocol):
    """g and its derivatives at an eigenvalue. g(Q) is I when `variable` is 0, and solves `equation`."""

    @property
    def variable(self) -> sympy.Expr: ...

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr: ...

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """The real and imaginary parts at a complex point."""
        ...

    def equation(self, value: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """The linear maps A and B in A(X) = Q·B(X), applied to one entry."""
        ...


def _exp(argument: sympy.Expr) -> sympy.Expr:
    # Evaluating costs a millisecond of assumption queries and changes nothing.
    return sympy.exp(argument, evaluate=False) if argument != 0 else sympy.S.One


@dataclass(frozen=True)
class Exponential:
    """g(x) = exp(xt)."""

    variable: sympy.Expr

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr:
        return self.variable**order * _exp(point * self.variable)

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        decay, angle = self.real(order, real), imaginary * self.variable
        return decay * sympy.cos(angle), decay * sympy.sin(angle)

    def equation(self, value: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        return value.diff(self.variable), value


@dataclass(frozen=True)
class GammaMixture:
    """g(x) = the mean of exp(rxt) over a gamma law of mean 1: its moment generating function."""

    variable: sympy.Expr
    shape: sympy.Expr

    def _moment(self, order: int) -> sympy.Expr:
        return sympy.Mul(*(self.variable * (1 + k / self.shape) for k in range(order)))

    def real(self, order: int, point: sympy.Expr) -> sympy.Expr:
        base = 1 - point * self.variable / self.shape
        return self._moment(order) * base**-self.shape / base**order

    def pair(self, order: int, real: sympy.Expr, imaginary: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        along, across = 1 - real * self.variable / self.shape, imaginary * self.variable / self.shape
        norm, angle = along**2 + across**2, self.shape * sympy.atan(across / along)
        cosine, sine = sympy.cos(angle), sympy.sin(angle)
        for _ in range(order):
            cosine, sine = (cosine * along - sine * across) / norm, (sine * along + cosine * across) / norm
        modulus = self._moment(order) * norm ** (-self.shape / 2)
        return modulus * cosine, modulus * sine

    def equation(self, value: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        slope = value.diff(self.variable)
        return slope, value + self.variable * slope / self.shape
