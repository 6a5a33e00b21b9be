"""Polynomials in one unknown whose coefficients are rational functions, lowest power first."""

from collections.abc import Iterable
from itertools import zip_longest

from ratesym.algebra.field import Field, Fraction


class Univariate:
    def __init__(self, field: Field, coefficients: Iterable[Fraction]) -> None:
        self.field = field
        self.coefficients = list(coefficients)
        while self.coefficients and not self.coefficients[-1]:
            self.coefficients.pop()

    @property
    def degree(self) -> int:
        return len(self.coefficients) - 1

    def constant(self, value: Fraction | int) -> Univariate:
        return Univariate(self.field, [self.field.constant(value) if isinstance(value, int) else value])

    def unknown(self) -> Univariate:
        return Univariate(self.field, [self.field.constant(0), self.field.constant(1)])

    def __add__(self, other: Univariate) -> Univariate:
        pairs = zip_longest(self.coefficients, other.coefficients, fillvalue=self.field.constant(0))
        return Univariate(self.field, (left + right for left, right in pairs))

    def __sub__(self, other: Univariate) -> Univariate:
        return self + Univariate(self.field, (-coefficient for coefficient in other.coefficients))

    def __mul__(self, other: Univariate) -> Univariate:
        result = [self.field.constant(0)] * (self.degree + other.degree + 1)
        for i, left in enumerate(self.coefficients):
            for j, right in enumerate(other.coefficients):
                result[i + j] += left * right
        return Univariate(self.field, result)

    def __pow__(self, exponent: int) -> Univariate:
        return self if exponent == 1 else self * self ** (exponent - 1)

    def __divmod__(self, divisor: Univariate) -> tuple[Univariate, Univariate]:
        remainder = list(self.coefficients)
        quotient = []
        while len(remainder) > divisor.degree:
            quotient.append(remainder.pop() / divisor.coefficients[-1])
            for i, coefficient in enumerate(divisor.coefficients[:-1], start=len(remainder) - divisor.degree):
                remainder[i] -= quotient[-1] * coefficient
        return Univariate(self.field, reversed(quotient)), Univariate(self.field, remainder)

    def __mod__(self, divisor: Univariate) -> Univariate:
        return divmod(self, divisor)[1]

    def derivative(self) -> Univariate:
        return Univariate(self.field, [c * power for power, c in enumerate(self.coefficients)][1:])

    def at(self, point: Univariate, modulus: Univariate) -> Univariate:
        value = self.constant(0)
        for coefficient in reversed(self.coefficients):
            value = (value * point + self.constant(coefficient)) % modulus
        return value

    def gcd(self, other: Univariate) -> Univariate:
        """The monic greatest common divisor."""
        if other.degree >= 0:
            return other.gcd(self % other)
        return self * self.constant(self.coefficients[-1] ** -1)

    def inverse(self, modulus: Univariate) -> Univariate:
        """The inverse modulo a coprime polynomial, by Euclid's algorithm."""
        older = modulus
        newer = self % modulus
        older_factor = self.constant(0)
        newer_factor = self.constant(1)
        while newer.degree > 0:
            quotient, remainder = divmod(older, newer)
            older = newer
            newer = remainder
            older_factor, newer_factor = newer_factor, older_factor - quotient * newer_factor
        return newer_factor * self.constant(newer.coefficients[0] ** -1)
