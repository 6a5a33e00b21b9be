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
        cosine, sine = _rotated(sympy.cos(angle), sympy.sin(angle), along / norm, across / norm, order)
        modulus = self._moment(order) * norm ** (-self.shape / 2)
        return modulus * cosine, modulus * sine

    def equation(self, value: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        slope = value.diff(self.variable)
        return slope, value + self.variable * slope / self.shape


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
        norm, angle = real**2 + imaginary**2, self.variable * sympy.atan2(imaginary, real)
        cosine, sine = _rotated(sympy.cos(angle), sympy.sin(angle), real / norm, -imaginary / norm, order)
        modulus = self._falling(order) * norm ** (self.variable / 2)
        return modulus * cosine, modulus * sine

    def equation(self, value: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """X(n + 1) and X(n), the first in terms of the functions of n that the second holds."""
        n = self.variable
        later = {n: n + 1}
        for atom in value.atoms(sympy.Pow, sympy.cos, sympy.sin, sympy.KroneckerDelta):
            if atom.is_Pow and atom.exp.has(n):
                later[atom] = atom * atom.base ** atom.exp.diff(n)
            elif isinstance(atom, sympy.KroneckerDelta):
                step = sum(atom.args) - n
                later[atom] = sympy.KroneckerDelta(n, step - 1) if step else sympy.S.Zero
            elif not atom.is_Pow and atom.has(n):
                angle = atom.args[0]
                turned = _rotated(
                    sympy.cos(angle), sympy.sin(angle), sympy.cos(angle / n), sympy.sin(angle / n), 1
                )
                later[atom] = turned[isinstance(atom, sympy.sin)]
        return value.xreplace(later), value
