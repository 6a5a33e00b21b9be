"""The definitions under a formula's "where". Each may use those before it."""

from collections.abc import Iterable, Mapping
from functools import lru_cache

import sympy

Where = dict[sympy.Symbol, sympy.Expr]
Definitions = Mapping[sympy.Symbol, sympy.Expr]


# One part may stand in very many places.
@lru_cache(maxsize=50_000)
def cost(expression: sympy.Expr) -> int:
    """How many symbols and numbers it takes to write."""
    return sum(map(cost, expression.args)) if expression.args else int(expression != -1)


def written_out(expression: sympy.Basic, where: Definitions) -> sympy.Basic:
    """The expression without abbreviations."""
    return expression.xreplace(resolved(where))


def resolved(where: Definitions) -> Where:
    """Each abbreviation's definition, without the others."""
    values: Where = {}
    for symbol, definition in where.items():
        values[symbol] = definition.xreplace(values)
    return values


def symbols_in(expressions: Iterable[sympy.Basic]) -> set[sympy.Symbol]:
    return {symbol for expression in set(expressions) for symbol in expression.free_symbols}


def needed(expressions: Iterable[sympy.Basic], where: Definitions) -> Where:
    """The abbreviations that the expressions use, directly or through others."""
    used = symbols_in(expressions)
    for symbol in reversed(list(where)):
        if symbol in used:
            used |= where[symbol].free_symbols
    return {symbol: definition for symbol, definition in where.items() if symbol in used}


def depending_on(where: Definitions, symbols: Iterable[sympy.Symbol]) -> Where:
    """The abbreviations that involve any of the symbols, directly or through others."""
    found: Where = {}
    moving = set(symbols)
    for symbol, definition in where.items():
        if not definition.free_symbols.isdisjoint(moving):
            found[symbol] = definition
            moving.add(symbol)
    return found


def without(where: Definitions, symbols: Iterable[sympy.Symbol]) -> Where:
    """The other abbreviations. In an identity, those left out are then free variables."""
    left_out = set(symbols)
    return {symbol: definition for symbol, definition in where.items() if symbol not in left_out}
