"""A rule with indices as one expression for the entry in a given row and column, and its tables."""

import itertools
from dataclasses import dataclass, field

import sympy

from ratesym.algebra.indexed.notation import At, Delta, Entry, Indexed, Notation, Rule, Table

type Values = dict[sympy.Symbol, sympy.Expr]


class NoLoop(Exception):
    """A rule with sums, paths or roots, whose entries are written out instead."""


@dataclass
class Loop:
    """`body` is in symbols that stand for `lookups` and `deltas`, whose indices are the keys of `indices`.

    An index is an axis and the coordinate of each state on it, or None if it is the state itself.
    A lookup is a table's name, the length of its axes, its cells row by row, and the indices.
    """

    indexed: Indexed
    indices: dict[sympy.Symbol, tuple[int, tuple[int, ...] | None]] = field(default_factory=dict)
    lookups: dict[sympy.Symbol, tuple[str, int, tuple[sympy.Expr, ...], tuple[sympy.Expr, ...]]] = field(
        default_factory=dict
    )
    deltas: dict[sympy.Symbol, tuple[sympy.Expr, ...]] = field(default_factory=dict)
    body: sympy.Expr = sympy.S.Zero

    def __post_init__(self) -> None:
        head = self.indexed.items[self.indexed.head]
        if not isinstance(head, Rule) or len(head.indices) != 2:
            raise NoLoop
        if any(value.has(Notation) for value in self.indexed.where.values()):
            raise NoLoop
        for axis, symbols in enumerate(head.indices):
            for place, symbol in enumerate(symbols):
                values = tuple(coordinates[place] for coordinates in head.coordinates)
                self.indices[symbol] = axis, None if values == tuple(range(len(values))) else values
        self.body = self._plain(head.body, {})
        cells = (cell for _, _, table, _ in self.lookups.values() for cell in table)
        stand_ins = {*self.indices, *self.lookups, *self.deltas}
        if self.body.has(*self.indices) or any(not stand_ins.isdisjoint(c.free_symbols) for c in cells):
            raise NoLoop

    def _plain(self, node: sympy.Expr, values: Values) -> sympy.Expr:
        """`values` are those of the indices and variables of the item that the node is in."""
        if not node.has(Notation):
            return self._at(node, values)
        if isinstance(node, At):
            inner, variable, value = node.args
            return self._plain(inner, values | {variable: self._plain(value, values)})
        if isinstance(node, Entry):
            return self._entry(node, values)
        if isinstance(node, Delta):
            return _stand_in(self.deltas, self._indices(node.args, values))
        if isinstance(node, Notation | sympy.Piecewise):
            raise NoLoop
        return node.func(*(self._plain(part, values) for part in node.args))

    def _at(self, node: sympy.Expr, values: Values) -> sympy.Expr:
        # An abbreviation that holds a variable would need a copy for each of its values.
        if values and any(self.indexed.where[s].has(*values) for s in self.indexed.where):
            raise NoLoop
        return node.xreplace(values)

    def _indices(self, given: tuple[sympy.Expr, ...], values: Values) -> tuple[sympy.Expr, ...]:
        indices = tuple(index.xreplace(values) for index in given)
        if not all(index.is_Integer or index in self.indices for index in indices):
            raise NoLoop
        return indices

    def _entry(self, node: Entry, values: Values) -> sympy.Expr:
        item = self.indexed.items[node.name]
        indices = self._indices(node.indices, values)
        if isinstance(item, Rule) and not item.coordinates and all(len(own) == 1 for own in item.indices):
            own = dict(zip((symbols[0] for symbols in item.indices), indices, strict=True))
            return self._plain(item.body, values | own)
        if not isinstance(item, Table):
            raise NoLoop
        if all(index.is_Integer for index in indices):
            return self._plain(item.cells.get(tuple(map(int, indices)), sympy.S.Zero), values)
        positions = itertools.product(range(len(item.labels)), repeat=item.rank)
        cells = tuple(self._plain(item.cells.get(at, sympy.S.Zero), values) for at in positions)
        return _stand_in(self.lookups, (node.name, len(item.labels), cells, indices))


def _stand_in[T](symbols: dict[sympy.Symbol, T], meaning: T) -> sympy.Symbol:
    symbol = next((symbol for symbol, known in symbols.items() if known == meaning), sympy.Dummy())
    symbols[symbol] = meaning
    return symbol
