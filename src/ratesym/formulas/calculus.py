"""Differentiating a displayed formula while keeping its abbreviations."""

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, Where, needed
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.codegen.recipe import Direction, derivative, derivatives
from ratesym.core.errors import RatesymError
from ratesym.core.names import derivative_name


def _slope(definition: sympy.Expr, speeds: Direction) -> sympy.Expr:
    if not isinstance(definition, sympy.Piecewise) or len(definition.args) != 3:
        return derivative(definition, speeds)
    cases = [(derivative(value, speeds), condition) for value, condition in definition.args]
    (_, above), (_, below), _ = cases
    # After x > 0 and x < 0, the last case holds at one point only, and says nothing of the slope across it.
    is_point = isinstance(above, sympy.StrictGreaterThan) and below == (above.lhs < above.rhs)
    return sympy.Piecewise(*(cases[:2] if is_point and not above.free_symbols.isdisjoint(speeds) else cases))


def differentiated(rows: Rows, where: Definitions, name: str, direction: Direction) -> tuple[Rows, Where]:
    """The chain rule, with a new abbreviation for the derivative of each old one."""
    speeds = dict(direction)
    extended = dict(where)
    # A function of time that is only named depends on the model's parameters too, which sympy cannot know.
    calls = {call for part in (*flattened(rows), *where.values()) for call in part.atoms(AppliedUndef)}
    if any(len(call.args) > 1 for call in calls):
        raise RatesymError("A result that is found by solving an equation cannot be differentiated here.")
    in_time = any(call.has(*direction) for call in calls)
    marks = {call: sympy.Dummy() for call in calls}
    unmarked = Where()
    for call, mark in marks.items():
        named = sympy.Function(derivative_name(call.name, "t" if in_time else name))(*call.args)
        unmarked[mark] = call
        speeds[mark] = sympy.Dummy()
        unmarked[speeds[mark]] = named * derivative(call.args[0], direction) if in_time else named
    names: dict[sympy.Expr, sympy.Symbol] = {}
    for symbol, definition in where.items():
        slope = _slope(definition.xreplace(marks), speeds).xreplace(unmarked)
        if not slope.as_coeff_Mul()[1].is_Atom:
            named = sympy.Symbol(derivative_name(symbol.name, name))
            if named not in extended:
                # A slope that is already written out is only referred to.
                extended[named] = names.get(slope, slope)
                names.setdefault(slope, named)
            slope = named
        if slope != 0:
            speeds[symbol] = slope
    marked = tuple(entry.xreplace(marks) for entry in flattened(rows))
    entries = [entry.xreplace(unmarked) for entry in derivatives(marked, speeds)]
    return in_rows(entries, len(rows[0])), needed(entries, extended)
