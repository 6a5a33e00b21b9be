"""Rational functions on flint's multivariate polynomials, under a budget of work."""

import math
from collections.abc import Sequence

import flint
import sympy

from ratesym.core.errors import RatesymError, TooLargeError

type Polynomial = flint.fmpq_mpoly
type Rows = Sequence[Sequence[sympy.Expr]]

# flint cannot be interrupted, so work is counted before it starts, in products of two terms.
# Counting, unlike a clock, refuses the same problems on every machine.
WORK_BUDGET = 60_000_000
MAX_TERMS = 30_000
MAX_DEGREE = 300
MAX_SPARSE_DEGREE = 40
_CALL_COST = 25
_GCD_COST = 60
_FEW_VARIABLES = 80


class NotInField(Exception):
    """An expression that is no rational function of a field's variables."""


def too_large() -> TooLargeError:
    return TooLargeError("The exact result would be too large.")


class Field:
    """Rational functions in some variables. A subclass says what other terms, such as exp(x), stand for.

    In a `sparse` field, degrees may be huge, as when exp(0.001) and exp(7) are powers of one variable.
    There, what is too costly to factor or to cancel is left whole.
    """

    def __init__(self, variables: Sequence[sympy.Expr], sparse: bool = False) -> None:
        self.variables = list(variables)
        self.sparse = sparse
        self._allowance = WORK_BUDGET
        self.context = flint.fmpq_mpoly_ctx.get(("v", len(self.variables)), "lex")
        self.generators = dict(zip(self.variables, self.context.gens(), strict=True))
        self.zero, self.one = self.context.constant(0), self.context.constant(1)
        self._fractions = {node: Fraction(self, gen, self.one) for node, gen in self.generators.items()}

    def term(self, node: sympy.Expr) -> Fraction:
        """The value of what is neither a variable, nor made from its arguments by arithmetic."""
        raise NotInField(node)

    def product(self, numerator: Polynomial, denominator: Polynomial) -> Fraction:
        """The fraction that a multiplication gave, whose parts have no common factor."""
        return Fraction(self, numerator, denominator)

    def begin_task(self, fraction: float = 1.0) -> None:
        """Start counting afresh, with this fraction of the budget."""
        self._allowance = int(WORK_BUDGET * fraction)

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
        if self.sparse and len(base) == 1 and abs(base.leading_coefficient()) == 1:
            return base**exponent
        if exponent * (1 if self.sparse else max(base.total_degree(), 1)) > 10 * MAX_DEGREE:
            raise too_large()
        result = self.one
        for _ in range(exponent):
            result = self.multiply(result, base)
        return result

    def gcd(self, left: Polynomial, right: Polynomial) -> Polynomial:
        if left.is_one() or right.is_one():
            return self.one
        if self.sparse and max(left.total_degree(), right.total_degree()) > MAX_SPARSE_DEGREE:
            return self._sparse_gcd(left, right)
        self._afford(left, right)
        return left.gcd(right)

    def _sparse_gcd(self, left: Polynomial, right: Polynomial) -> Polynomial:
        self.charge(_GCD_COST * (len(left) + len(right)))
        if left.is_zero() or right.is_zero():
            return _monic(left + right)
        monomial = left.term_content().gcd(right.term_content())
        left, right = (_monic(part / part.term_content()) for part in (left, right))
        if left == right:
            return monomial * left
        is_affordable = max(left.total_degree(), right.total_degree()) <= MAX_SPARSE_DEGREE
        return monomial * self.gcd(left, right) if is_affordable else monomial

    def factor(self, polynomial: Polynomial) -> tuple[flint.fmpq, list[tuple[Polynomial, int]]]:
        if polynomial.total_degree() == 1:  # flint is slow to see this where there are many variables.
            return _as_one_factor(polynomial)
        if self.sparse and polynomial.total_degree() > MAX_SPARSE_DEGREE:
            monomial = polynomial.term_content()
            powers = zip(self.context.gens(), map(int, monomial.degrees()), strict=True)
            rest = polynomial / monomial
            is_affordable = rest.total_degree() <= MAX_SPARSE_DEGREE
            content, factors = self.factor(rest) if is_affordable else _as_one_factor(rest)
            return content, [*((variable, power) for variable, power in powers if power), *factors]
        self._afford(polynomial, polynomial)
        if len(self.variables) > _FEW_VARIABLES:
            self.charge(len(polynomial) * len(self.used(polynomial)) ** 2 // 4)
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
        if node.is_Add or node.is_Mul:
            result, *others = map(self.fraction, node.args)
            for other in others:
                result = result + other if node.is_Add else result * other
            return result
        if node.is_Pow and node.exp.is_Integer:
            return self.fraction(node.base) ** int(node.exp)
        return self.term(node)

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
        if polynomial.degrees()[self.variables.index(variable)] > 10 * MAX_DEGREE:
            raise too_large()
        result = []
        while not polynomial.is_zero():
            self.charge(len(polynomial) + _CALL_COST)
            polynomial, coefficient = divmod(polynomial, self.generators[variable])
            result.append(coefficient)
        return result

    def used(self, polynomial: Polynomial) -> list[sympy.Expr]:
        return [node for node, degree in zip(self.variables, polynomial.degrees(), strict=True) if degree > 0]

    def expanded(self, polynomial: Polynomial) -> sympy.Expr:
        """The polynomial as a sympy sum of monomials."""
        self.charge(2000 * len(polynomial))
        names = self.variables
        terms = (
            sympy.Mul(rational(coefficient), *(v ** int(p) for v, p in zip(names, powers, strict=True) if p))
            for powers, coefficient in polynomial.terms()
        )
        return sympy.Add(*terms)


def _monic(polynomial: Polynomial) -> Polynomial:
    return polynomial if polynomial.is_zero() else polynomial / polynomial.leading_coefficient()


def _as_one_factor(polynomial: Polynomial) -> tuple[flint.fmpq, list[tuple[Polynomial, int]]]:
    """As flint writes a factor: with coprime whole coefficients, the first of them positive."""
    coefficients = polynomial.coeffs()
    content = flint.fmpq(
        math.gcd(*(int(c.p) for c in coefficients)), math.lcm(*(int(c.q) for c in coefficients))
    )
    content *= 1 if coefficients[0] > 0 else -1
    return content, [(polynomial / content, 1)]


def rational(number: flint.fmpq) -> sympy.Rational:
    return sympy.Rational(int(number.p), int(number.q))


class Fraction:
    """A ratio of polynomials in lowest terms, with a monic denominator."""

    __slots__ = ("denominator", "field", "numerator")

    def __init__(self, field: Field, numerator: Polynomial, denominator: Polynomial) -> None:
        self.field = field
        self.numerator = numerator
        self.denominator = denominator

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
        if self.denominator.is_one() and other.denominator.is_one():
            return Fraction(self.field, self.numerator + other.numerator, self.denominator)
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
        if self.denominator.is_one() and other.denominator.is_one():
            return field.product(field.multiply(self.numerator, other.numerator), field.one)
        first = field.gcd(self.numerator, other.denominator)
        second = field.gcd(other.numerator, self.denominator)
        numerator = field.multiply(self.numerator / first, other.numerator / second)
        return field.product(numerator, field.multiply(self.denominator / second, other.denominator / first))

    def __truediv__(self, other: Fraction | int) -> Fraction:
        return self * (self.field.constant(other) if isinstance(other, int) else other) ** -1

    def __pow__(self, exponent: int) -> Fraction:
        field = self.field
        if exponent >= 0:
            return field.product(
                field.power(self.numerator, exponent), field.power(self.denominator, exponent)
            )
        if not self:
            raise RatesymError("An expression divides by zero.")
        leading = self.numerator.leading_coefficient()
        return Fraction(field, self.denominator / leading, self.numerator / leading) ** -exponent

    def size(self) -> int:
        return len(self.numerator) + len(self.denominator)
