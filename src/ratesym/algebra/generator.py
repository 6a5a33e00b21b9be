"""A matrix whose rows sum to zero, held as a common factor times a matrix of polynomials."""

from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import flint
import sympy
from sympy.utilities.iterables import strongly_connected_components

from ratesym.algebra.field import Field, Fraction, Polynomial, Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.simplex import Simplex


class Generator:
    """Q = scale · matrix, from Q's entries off the diagonal.

    Every entry is made homogeneous, of one degree, in the simplex's symbols. Whatever is then derived is
    homogeneous too, so it vanishes on the simplex only if it is the zero polynomial: the constraint can
    be forgotten until a result is presented. `extra` are further expressions that the field must hold.
    """

    def __init__(self, rates: Rows, simplex: Simplex, extra: Iterable[sympy.Expr] = ()) -> None:
        self.size = size = len(rates)
        self.simplex = simplex
        self.unknown = sympy.Dummy("x")
        entries = [
            rate if i != j else sympy.S.Zero for i, row in enumerate(rates) for j, rate in enumerate(row)
        ]
        distinct = list(dict.fromkeys(entries))
        symbols = sorted({s for entry in distinct for s in entry.free_symbols} - {*simplex.symbols}, key=str)
        self.field = field = Field([self.unknown, *symbols, *simplex.symbols, *distinct, *extra])
        self._positions = [field.variables.index(symbol) for symbol in simplex.symbols]
        total = flint.fmpq(simplex.total.p, simplex.total.q)
        self.unit = sum((field.generators[s] for s in simplex.symbols), field.zero) / total

        numerators, denominator = field.common_denominator([self.fraction(entry) for entry in distinct])
        numerators = self.homogeneous(numerators)
        common = field.zero
        for numerator in numerators:
            common = field.gcd(common, numerator)
        if common.is_zero():
            common = field.one
        self.scale = field.ratio(common, denominator)
        reduced = {entry: numerator / common for entry, numerator in zip(distinct, numerators, strict=True)}
        self.matrix = in_rows([reduced[entry] for entry in entries], size)
        self.successors = [[j for j, rate in enumerate(row) if not rate.is_zero()] for row in self.matrix]
        for i, row in enumerate(self.matrix):
            row[i] = -sum(row, field.zero)

    def homogeneous(self, polynomials: list[Polynomial]) -> list[Polynomial]:
        """The same values on the simplex, as polynomials of one degree in its symbols."""
        if not self._positions:
            return polynomials
        graded = []
        for polynomial in polynomials:
            by_degree: dict[int, dict[tuple[int, ...], flint.fmpq]] = defaultdict(dict)
            for powers, coefficient in polynomial.terms():
                by_degree[int(sum(powers[i] for i in self._positions))][powers] = coefficient
            graded.append(by_degree)
        field, top = self.field, max((degree for parts in graded for degree in parts), default=0)
        return [
            polynomial
            if set(parts) <= {top}
            else sum(
                field.multiply(field.context.from_dict(terms), field.power(self.unit, top - degree))
                for degree, terms in parts.items()
            )
            for polynomial, parts in zip(polynomials, graded, strict=True)
        ]

    def canonical(self, polynomial: Polynomial) -> Polynomial:
        """The homogeneous polynomial of least degree with the same values on the simplex."""
        (polynomial,) = self.homogeneous([polynomial])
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
    def classes(self) -> list[list[int]]:
        """The sets of states that communicate, by first state."""
        edges = flattened([[(i, j) for j in targets] for i, targets in enumerate(self.successors)])
        return sorted(map(sorted, strongly_connected_components((list(range(self.size)), edges))))

    @cached_property
    def reachable(self) -> list[set[int]]:
        """For each state, those that it can lead to, itself included."""
        result = [{i} for i in range(self.size)]
        for reached in result:
            for state in (queue := list(reached)):
                queue += set(self.successors[state]) - reached
                reached.update(self.successors[state])
        return result

    @cached_property
    def closed_classes(self) -> list[list[int]]:
        return [
            states for states in self.classes if {j for i in states for j in self.successors[i]} <= {*states}
        ]
