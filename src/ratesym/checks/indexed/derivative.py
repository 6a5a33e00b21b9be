"""The check of a differentiated rule. Each entry in it is a symbol, whose derivative has a name."""

from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Where, depending_on
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.notation import Indexed, Item, Rule, Table
from ratesym.algebra.simplex import Simplex
from ratesym.checks.derivatives import are_derivatives
from ratesym.checks.indexed.claim import ZERO, Refuted, require
from ratesym.checks.indexed.proofs import Proved, RuleProof
from ratesym.core.names import derivative_name


class _Flattening:
    """A linear operation, such as a sum over an index, is written as a factor."""

    def __init__(self, original: Indexed, variable: sympy.Symbol, moved: set[sympy.Symbol]) -> None:
        self.variable = variable
        self.symbols = {*moved, *depending_on(original.where, moved)}
        self.names = original.depending_on(self.symbols)
        self.slopes: Where = {}

    def _moves(self, node: sympy.Expr) -> bool:
        return node.has(*self.symbols) or any(name.name in self.names for name in node.atoms(notation.Str))

    def flat(self, node: sympy.Expr) -> sympy.Expr:
        if node.is_Pow and node.exp.is_Add:
            number, rest = node.exp.as_coeff_Add()
            if number.is_Integer and number:
                return self.flat(node.base) ** number * self.flat(node.base**rest)
        if not node.has(notation.Notation, sympy.Pow):
            return node
        if not isinstance(node, notation.Notation):
            return node.func(*map(self.flat, node.args))
        first, *others = node.args
        if isinstance(node, notation.Total) or (isinstance(node, notation.At) and not self._moves(others[1])):
            return sympy.Symbol(f"{node.func}{others}") * self.flat(first)
        if isinstance(node, notation.Replaced):
            return sympy.Symbol(f"{node.func}{others[:2]}") * self.flat(first) * self.flat(others[2])
        if isinstance(node, notation.Cases):
            conditions = [case[1:] for case in node.cases]
            return sum(
                sympy.Symbol(f"case {k} of {conditions}") * self.flat(v)
                for k, v in enumerate([*node.args[:-1:3], node.args[-1]])
            )
        symbol = sympy.Symbol(sympy.srepr(node))
        if self._moves(node) and isinstance(node, notation.Entry):
            slope = notation.entry(derivative_name(node.name, self.variable.name), *node.indices)
            self.slopes[symbol] = sympy.Symbol(sympy.srepr(slope))
        elif self._moves(node):
            self.slopes[symbol] = sympy.Symbol(sympy.srepr(notation.Slope(node, self.variable)))
        return symbol


def _paired(old: Item, new: Item) -> list[tuple[sympy.Expr, sympy.Expr]]:
    if isinstance(old, Rule) and isinstance(new, Rule):
        require((old.indices, old.coordinates) == (new.indices, new.coordinates))
        return [(old.body, new.body)]
    if isinstance(old, Table) and isinstance(new, Table):
        return [(old.cells.get(at, ZERO), new.cells.get(at, ZERO)) for at in {*old.cells, *new.cells}]
    raise Refuted


@dataclass(frozen=True, eq=False)
class IsRuleDerivative(RuleProof):
    """Every item is either one of the original's, or the derivative of the one that it is named after."""

    original: Proved
    variable: sympy.Symbol
    simplex: Simplex

    def prove(self, indexed: Indexed) -> None:
        old = self.original.indexed
        sources = {derivative_name(name, self.variable.name): item for name, item in old.items.items()}
        require(indexed.head == derivative_name(old.head, self.variable.name))
        pairs = []
        for name, item in indexed.items.items():
            if item != old.items.get(name):
                require(name in sources)
                pairs += _paired(sources[name], item)
        moved = set(self.simplex.symbols) if self.variable in self.simplex.symbols else {self.variable}
        flattening = _Flattening(old, self.variable, moved)
        before = [flattening.flat(value) for value, _ in pairs]
        slopes = dict(flattening.slopes)
        after = [flattening.flat(value) for _, value in pairs]
        require(
            are_derivatives((after, indexed.where), (before, old.where), self.variable, self.simplex, slopes)
        )
        require(self.original.holds)
