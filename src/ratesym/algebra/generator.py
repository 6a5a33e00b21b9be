"""A matrix whose rows sum to zero, held as a common factor times a matrix of polynomials."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import flint
import numpy
import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.field import Fraction, Polynomial, Rows
from ratesym.algebra.linear import Matrix, in_rows
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.terms import SplitField
from ratesym.markov import reachability


class Generator:
    """Q's `entries` off the diagonal as fractions and, when first needed, as Q = scale · matrix.

    Every entry of `matrix` is made homogeneous, of one degree, in the simplex's symbols. Whatever is then
    derived is homogeneous too, so it vanishes on the simplex only if it is the zero polynomial: the
    constraint can be forgotten until a result is presented. `positive` symbols may stand under roots, and
    `extra` are further expressions that the field must hold.
    """

    def __init__(
        self,
        rates: Rows,
        simplex: Simplex,
        positive: Iterable[sympy.Symbol],
        extra: Iterable[sympy.Expr] = (),
    ) -> None:
        self.size = size = len(rates)
        self.written = rates
        self.simplex = simplex
        self.unknown = sympy.Dummy("x")
        self._rates = [
            rate if i != j else sympy.S.Zero for i, row in enumerate(rates) for j, rate in enumerate(row)
        ]
        distinct = list(dict.fromkeys(self._rates))
        extra = list(extra)
        symbols = sorted(symbols_in(distinct) - {*simplex.symbols}, key=str)
        symbols = [self.unknown, *symbols, *simplex.symbols, *(x for x in extra if x.is_Dummy)]
        self.field = field = SplitField(symbols, [*distinct, *extra], positive, alike=simplex.symbols)
        self.frequencies = [field.variable_of[symbol] for symbol in simplex.symbols]
        self._positions = [field.variables.index(variable) for variable in self.frequencies]
        total = flint.fmpq(simplex.total.p, simplex.total.q)
        self.unit = sum((field.fraction(s).numerator for s in simplex.symbols), field.zero) / total
        self.distinct = {rate: self.fraction(rate) for rate in distinct}
        self.entries = in_rows([self.distinct[rate] for rate in self._rates], size)
        self.successors = [[j for j, rate in enumerate(row) if rate] for row in self.entries]

    @cached_property
    def _cleared(self) -> tuple[Fraction, Matrix]:
        field = self.field
        numerators, denominator = field.common_denominator(list(self.distinct.values()))
        numerators = self.homogeneous(numerators)
        common = field.zero
        for numerator in numerators:
            common = field.gcd(common, numerator)
        if common.is_zero():
            common = field.one
        reduced = {
            rate: numerator / common for rate, numerator in zip(self.distinct, numerators, strict=True)
        }
        matrix = in_rows([reduced[rate] for rate in self._rates], self.size)
        for i, row in enumerate(matrix):
            row[i] = -sum(row, field.zero)
        return field.ratio(common, denominator), matrix

    @property
    def scale(self) -> Fraction:
        return self._cleared[0]

    @property
    def matrix(self) -> Matrix:
        return self._cleared[1]

    def homogeneous(self, polynomials: list[Polynomial]) -> list[Polynomial]:
        """The same values on the simplex, as polynomials of one degree in its symbols.

        Where those stand under roots, degrees that differ by less than a whole one stay apart.
        """
        if not self._positions:
            return polynomials
        graded = []
        for polynomial in polynomials:
            by_degree: dict[int, dict[tuple[int, ...], flint.fmpq]] = defaultdict(dict)
            for powers, coefficient in polynomial.terms():
                by_degree[int(sum(powers[i] for i in self._positions))][powers] = coefficient
            graded.append(by_degree)
        field = self.field
        top = max((degree for parts in graded for degree in parts), default=0)
        step = int(self.unit.total_degree())
        return [
            polynomial
            if set(parts) <= {top}
            else sum(
                field.multiply(field.context.from_dict(terms), field.power(self.unit, (top - degree) // step))
                for degree, terms in parts.items()
            )
            for polynomial, parts in zip(polynomials, graded, strict=True)
        ]

    def canonical(self, polynomial: Polynomial) -> Polynomial:
        """The homogeneous polynomial of least degree with the same values on the simplex."""
        (polynomial,) = self.homogeneous([self.field.without_powers_of_roots(polynomial)])
        while self._positions and len(polynomial) >= len(self.unit):
            quotient, remainder = divmod(polynomial, self.unit)
            if not remainder.is_zero():
                break
            polynomial = quotient
        return polynomial

    def reduced(self, fraction: Fraction) -> Fraction:
        """One form for all the fractions that are equal on the simplex."""
        if not self._positions:
            return fraction
        return self.field.ratio(self.canonical(fraction.numerator), self.canonical(fraction.denominator))

    def fraction(self, expression: sympy.Expr) -> Fraction:
        return self.reduced(self.field.fraction(expression))

    def rate(self, source: int, target: int) -> Fraction:
        return self.scale * self.field.ratio(self.matrix[source][target])

    @cached_property
    def possible(self) -> reachability.Possible:
        """Which rates are not identically zero."""
        return numpy.array([list(map(bool, row)) for row in self.entries])

    @cached_property
    def classes(self) -> list[list[int]]:
        """The sets of states that communicate, by first state."""
        return reachability.communicating_classes(self.possible)

    @cached_property
    def reachable(self) -> list[set[int]]:
        """For each state, those that it can lead to, itself included."""
        return reachability.reachable_sets(self.possible)

    @cached_property
    def closed_classes(self) -> list[list[int]]:
        return reachability.closed_classes(self.possible)
