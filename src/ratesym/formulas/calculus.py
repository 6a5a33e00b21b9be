"""Differentiating a displayed formula while keeping its abbreviations."""

import sympy

from ratesym.algebra.certificates import Definitions
from ratesym.algebra.field import Rows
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
