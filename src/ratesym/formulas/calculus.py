"""Differentiating a displayed formula while keeping its abbreviations."""

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, Where, depending_on, needed
from ratesym.algebra.field import Rows
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.notation import Blocks, Indexed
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


def differentiated_rules(indexed: Indexed, variable: sympy.Symbol, direction: Direction) -> Indexed:
    """A new rule or table for the derivative of each old one. What has no simple rule is left as a Slope."""
    moving = {*direction, *depending_on(indexed.where, direction)}
    names = indexed.depending_on(moving)
    speeds = dict(direction)
    originals = Where()
    # What stands inside a sum or the like is differentiated in the same pass, as a row of its own.
    rows: dict[sympy.Expr, sympy.Expr] = {}
    outer: dict[sympy.Symbol, sympy.Expr] = {}

    def moves(node: sympy.Expr) -> bool:
        return node.has(*moving) or any(name.name in names for name in node.atoms(notation.Str))

    def linear_in(node: sympy.Expr) -> list[int]:
        """The arguments that it is linear in, if nothing else in it moves."""
        match node:
            case notation.Total():
                return [0]
            case notation.At() if not moves(node.args[2]):
                return [0]
            case notation.Replaced():
                return [0, 3]
            case notation.Cases():
                return list(range(0, len(node.args), 3))
        return []

    def marked(node: sympy.Expr) -> sympy.Expr:
        if not node.has(notation.Notation):
            return node
        if not isinstance(node, notation.Notation):
            return node.func(*map(marked, node.args))
        originals[mark := sympy.Dummy()] = node
        if moves(node):
            rows.update({node.args[k]: marked(node.args[k]) for k in linear_in(node)})
            speeds[mark] = sympy.Dummy()
            outer[speeds[mark]] = node
        return mark

    items = {name: item for name, item in indexed.items.items() if not isinstance(item, Blocks)}
    items = {name: item for name, item in items.items() if name in names or name == indexed.head}
    for item in items.values():
        rows.update({expression: marked(expression) for expression in set(item.expressions)})
    (found,), where = differentiated([list(rows.values())], indexed.where, variable.name, speeds)
    slopes = dict(zip(rows, found, strict=True))

    def slope(expression: sympy.Expr) -> sympy.Expr:
        result = slopes[expression]
        inner = {mark: of_notation(outer[mark]) for mark in result.free_symbols & outer.keys()}
        return sympy.powsimp(result, combine="exp").xreplace(originals | inner)

    def of_notation(node: sympy.Expr) -> sympy.Expr:
        if isinstance(node, notation.Entry):
            return notation.entry(derivative_name(node.name, variable.name), *node.indices)
        places = linear_in(node)
        if isinstance(node, notation.Cases):
            return node.func(*(slope(part) if k in places else part for k, part in enumerate(node.args)))
        terms = [
            node.func(*node.args[:k], change, *node.args[k + 1 :])
            for k in places
            if (change := slope(node.args[k])) != 0
        ]
        return sympy.Add(*terms) if places else notation.Slope(node, variable)

    new = {derivative_name(name, variable.name): item.with_expressions(slope) for name, item in items.items()}
    head = derivative_name(indexed.head, variable.name)
    return Indexed(head, new | dict(indexed.items), indexed.where | where).trimmed()
