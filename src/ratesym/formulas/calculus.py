"""Differentiating a displayed formula while keeping its abbreviations."""

from dataclasses import dataclass

import sympy

from ratesym.algebra.certificates import Certificate, Definitions
from ratesym.algebra.field import Rows
from ratesym.algebra.identities import are_equal
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.presentation import Where, needed
from ratesym.codegen.recipe import Direction, derivative, derivatives
from ratesym.formulas.printers import derivative_name


def _slope(definition: sympy.Expr, speeds: Direction) -> sympy.Expr:
    if not isinstance(definition, sympy.Piecewise):
        return derivative(definition, speeds)
    cases = [(derivative(value, speeds), condition) for value, condition in definition.args]
    # The last case holds at one point only, so it says nothing about the slope across that point.
    crosses = any(not condition.free_symbols.isdisjoint(speeds) for _, condition in cases)
    return sympy.Piecewise(*(case for case in cases if not (crosses and case[1] == sympy.true)))


def differentiated(rows: Rows, where: Definitions, name: str, direction: Direction) -> tuple[Rows, Where]:
    """The chain rule, with a new abbreviation for the derivative of each old one."""
    speeds, extended = dict(direction), dict(where)
    for symbol, definition in where.items():
        slope = _slope(definition, speeds)
        if not slope.as_coeff_Mul()[1].is_Atom:
            extended.setdefault(named := sympy.Symbol(derivative_name(symbol.name, name)), slope)
            slope = named
        if slope != 0:
            speeds[symbol] = slope
    entries = derivatives(tuple(flattened(rows)), speeds)
    return in_rows(entries, len(rows[0])), needed(entries, extended)


@dataclass(frozen=True)
class Certified:
    """A formula as displayed, with its certificate."""

    rows: Rows
    where: Definitions
    certificate: Certificate

    def holds(self) -> bool:
        return self.certificate.verify(self.rows, self.where)


def _same(rows: Rows, where: Definitions, expected: Rows, expected_where: Definitions) -> bool:
    expected_where = needed(flattened(expected), expected_where)
    return where.keys() >= expected_where.keys() and are_equal(
        [flattened(rows), [where[symbol] for symbol in expected_where]],
        [flattened(expected), list(expected_where.values())],
        {},
    )


@dataclass(frozen=True)
class IsPart:
    statement: str
    whole: Certified
    indices: tuple[int, ...]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        entries = flattened(self.whole.rows)
        return (
            _same(rows, where, [[entries[k] for k in self.indices]], self.whole.where) and self.whole.holds()
        )


@dataclass(frozen=True)
class IsDerivative:
    statement: str
    original: Certified
    name: str
    direction: Direction

    def verify(self, rows: Rows, where: Definitions) -> bool:
        expected = differentiated(self.original.rows, self.original.where, self.name, self.direction)
        return _same(rows, where, *expected) and self.original.holds()
