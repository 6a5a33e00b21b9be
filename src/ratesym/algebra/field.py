"""Rational functions on flint's multivariate polynomials, under a budget of work."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import flint
import sympy

from ratesym.core.errors import RatesymError, TooLargeError

Polynomial: TypeAlias = flint.fmpq_mpoly
Rows: TypeAlias = Sequence[Sequence[sympy.Expr]]

# flint cannot be interrupted, so work is counted before it starts, in products of two terms.
# Counting, unlike a clock, refuses the same problems on every machine.
WORK_BUDGET = 60_000_000
MAX_TERMS = 30_000
MAX_DEGREE = 300
_CALL_COST = 25
_GCD_COST = 60


def too_large() -> TooLargeError:
    return TooLargeError("The exact result would be too large.")


def _root_and_power(node: sympy.Expr) -> tuple[sympy.Expr, int]:
    """x**(3/2) as the cube of sqrt(x). Any other opaque term is itself."""
    if node.is_Pow and node.exp.is_Rational:
        return sympy.Pow(node.base, sympy.Rational(1, node.exp.q), evaluate=False), node.exp.p
    return node, 1


class Field:
    """Rational functions in the symbols of some expressions. A term such as exp(x) is one more variable.

    Symbols in `definitions` stand for their values. `variables` lists inner terms before outer ones.
    """

    def __init__(
        self, expressions: Iterable[sympy.Expr], definitions: Mapping[sympy.Symbol, sympy.Expr] | None = None
    ) -> None:
        self.definitions = definitions or {}
        self.variables: list[sympy.Expr] = []
        self._allowance = WORK_BUDGET
        seen: set[sympy.Expr] = set()
        for expression in expressions:
            self._collect(expression, seen)
        self.context = flint.fmpq_mpoly_ctx.get(("v", len(self.variables)), "lex")
        self.generators = dict(zip(self.variables, self.context.gens(), strict=True))
        self.zero, self.one = self.context.constant(0), self.context.constant(1)
        self._fractions = {node: Fraction(self, gen, self.one) for node, gen in self.generators.items()}

    def _collect(self, node: sympy.Expr, seen: set[sympy.Expr]) -> None:
        if node.is_Rational or node in seen:
            return
        seen.add(node)
        if node in self.definitions:
            self._collect(self.definitions[node], seen)
        elif node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            for argument in node.args:
                self._collect(argument, seen)
        else:
            root, _ = _root_and_power(node)
            if root.is_Pow and root.exp.is_Rational:
                self._collect(root.base, seen)
            if root not in self.variables:
                self.variables.append(root)

    def holds(self, node: sympy.Expr) -> bool:
        """Whether the expression is a rational function of this field's variables."""
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            return all(map(self.holds, node.args))
        return node.is_Rational or node in self.definitions or _root_and_power(node)[0] in self.generators

    def begin_task(self, share: float = 1.0) -> None:
        """Start counting afresh, with this share of the budget."""
        self._allowance = int(WORK_BUDGET * share)

    def charge(self, work: int) -> None:
        self._allowance -= work
        if self._allowance < 0:
            raise too_large()

    def multiply(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self.charge(len(left) * len(right) * (1 + len(self.variables) // 8) + _CALL_COST)
        product = left * right
        if len(product) > 10 * MAX_TERMS:
            raise too_large()
        return product

    def power(self, base: Polynomial, exponent: int) -> Polynomial:
        if exponent * max(base.total_degree(), 1) > 10 * MAX_DEGREE:
            raise too_large()
        result = self.one
        for _ in range(exponent):
            result = self.multiply(result, base)
        return result

    def gcd(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if left.is_one() or right.is_one():
            return self.one
        self._afford(left, right)
        return left.gcd(right)

    def factor(self, polynomial: Polynomial) -> tuple[flint.fmpq, list[tuple[Polynomial, int]]]:
        self._afford(polynomial, polynomial)
        return polynomial.factor()

    def _afford(self, left: Polynomial, right: Polynomial) -> None:
        degree = int(max(left.total_degree(), right.total_degree()))
        if max(len(left), len(right)) > MAX_TERMS or degree > MAX_DEGREE:
            raise too_large()
        self.charge((_GCD_COST + degree**2 // 4) * (len(left) + len(right)))

    def constant(self, value: int | flint.fmpq) -> Fraction:
        return Fraction(self, self.context.constant(value), self.one)

    def ratio(self, numerator: Polynomial, denominator: Polynomial | None = None) -> Fraction:
        """A fraction in lowest terms."""
        if denominator is None:
            return Fraction(self, numerator, self.one)
        if denominator.is_zero():
            raise RatesymError("An expression divides by zero.")
        common = self.gcd(numerator, denominator) * denominator.leading_coefficient()
        return Fraction(self, numerator / common, denominator / common)

    def fraction(self, node: sympy.Expr) -> Fraction:
        if node not in self._fractions:
            self._fractions[node] = self._convert(node)
        return self._fractions[node]

    def _convert(self, node: sympy.Expr) -> Fraction:
        if node.is_Rational:
            return self.constant(flint.fmpq(node.p, node.q))
        if node in self.definitions:
            return self.fraction(self.definitions[node])
        if node.is_Add or node.is_Mul:
            result, *others = map(self.fraction, node.args)
            for other in others:
                result = result + other if node.is_Add else result * other
            return result
        base, exponent = (node.base, int(node.exp)) if node.exp.is_Integer else _root_and_power(node)
        return self.fraction(base) ** exponent

    def common_denominator(self, fractions: Sequence[Fraction]) -> tuple[list[Polynomial], Polynomial]:
        """The numerators over the least common denominator, and that denominator."""
        denominator = self.one
        for fraction in fractions:
            if not fraction.denominator.is_one() and fraction.denominator != denominator:
                missing = fraction.denominator / self.gcd(denominator, fraction.denominator)
                denominator = self.multiply(denominator, missing)
        if denominator.is_one():
            return [fraction.numerator for fraction in fractions], denominator
        return [self.multiply(f.numerator, denominator / f.denominator) for f in fractions], denominator

    def coefficients(self, polynomial: Polynomial, variable: sympy.Expr) -> list[Polynomial]:
        """The coefficients of the powers of one variable, lowest first."""
        result = []
        while not polynomial.is_zero():
            self.charge(len(polynomial) + _CALL_COST)
            polynomial, coefficient = divmod(polynomial, self.generators[variable])
            result.append(coefficient)
        return result

    def used(self, polynomial: Polynomial) -> list[sympy.Expr]:
        return [node for node, degree in zip(self.variables, polynomial.degrees(), strict=True) if degree > 0]

    def expanded(self, polynomial: Polynomial, names: Sequence[sympy.Expr] | None = None) -> sympy.Expr:
        """The polynomial as a sympy sum of monomials, optionally in other names for the variables."""
        self.charge(2000 * len(polynomial))
        names = names or self.variables
        terms = (
            sympy.Mul(rational(coefficient), *(v ** int(p) for v, p in zip(names, powers, strict=True) if p))
            for powers, coefficient in polynomial.terms()
        )
        return sympy.Add(*terms)


def rational(number: flint.fmpq) -> sympy.Rational:
    return sympy.Rational(int(number.p), int(number.q))


class Fraction:
    """A ratio of polynomials in lowest terms, with a monic denominator."""

    __slots__ = ("denominator", "field", "numerator")

    def __init__(self, field: Field, numerator: Polynomial, denominator: Polynomial) -> None:
        self.field, self.numerator, self.denominator = field, numerator, denominator

    def __bool__(self) -> bool:
        return not self.numerator.is_zero()

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Fraction):
            return NotImplemented
        return self.numerator == other.numerator and self.denominator == other.denominator

    def __hash__(self) -> int:
        return hash((str(self.numerator), str(self.denominator)))

    def __neg__(self) -> Fraction:
        return Fraction(self.field, -self.numerator, self.denominator)

    def __add__(self, other: Fraction) -> Fraction:
        if not self or not other:
            return self or other
        (left, right), denominator = self.field.common_denominator([self, other])
        return self.field.ratio(left + right, denominator)

    def __sub__(self, other: Fraction) -> Fraction:
        return self + -other

    def __mul__(self, other: Fraction | int) -> Fraction:
        field = self.field
        if isinstance(other, int):
            other = field.constant(other)
        if not self or not other:
            return other if self else self
        first = field.gcd(self.numerator, other.denominator)
        second = field.gcd(other.numerator, self.denominator)
        numerator = field.multiply(self.numerator / first, other.numerator / second)
        return Fraction(
            field, numerator, field.multiply(self.denominator / second, other.denominator / first)
        )

    def __truediv__(self, other: Fraction | int) -> Fraction:
        return self * (self.field.constant(other) if isinstance(other, int) else other) ** -1

    def __pow__(self, exponent: int) -> Fraction:
        field = self.field
        if exponent >= 0:
            return Fraction(
                field, field.power(self.numerator, exponent), field.power(self.denominator, exponent)
            )
        if not self:
            raise RatesymError("An expression divides by zero.")
        leading = self.numerator.leading_coefficient()
        return Fraction(field, self.denominator / leading, self.numerator / leading) ** -exponent

    def size(self) -> int:
        return len(self.numerator) + len(self.denominator)
