"""Working out a rule at given indices, in whatever arithmetic a subclass provides."""

import math
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from functools import reduce
from typing import Any, TypeVar

import sympy

from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.notation import Blocks, Indexed, Position, Rule, Table

Value = TypeVar("Value")
Indices = dict[sympy.Symbol, Any]
Bound = frozenset[sympy.Symbol]

_WHOLE: dict[type, Callable[..., int]] = {
    sympy.Add: lambda *terms: sum(terms),
    sympy.Mul: lambda *factors: math.prod(factors),
    notation.Delta: lambda a, b: int(a == b),
    notation.Binomial: math.comb,
    notation.Factorial: math.factorial,
    notation.Remainder: operator.mod,
    notation.Least: min,
    notation.Greatest: max,
    notation.Orders: lambda *values: (
        math.factorial(len(values)) // math.prod(map(math.factorial, Counter(values).values()))
    ),
}


def is_whole(node: sympy.Expr, bound: Bound) -> bool:
    """Whether it is arithmetic on indices alone."""
    if node.is_Atom:
        return bool(node.is_Integer) or node in bound
    return type(node) in _WHOLE and all(is_whole(part, bound) for part in node.args)


def whole(node: sympy.Expr) -> Callable[[Indices], int]:
    if node.is_Symbol:
        return operator.itemgetter(node)
    if node.is_Integer:
        number = int(node)
        return lambda _: number
    function = _WHOLE[type(node)]
    parts = list(map(whole, node.args))
    return lambda indices: function(*[part(indices) for part in parts])


class Reader[Value]:
    """Each rule becomes a function of its indices once, since it may be read at 65,000 places."""

    def __init__(self, indexed: Indexed) -> None:
        self.indexed = indexed
        self._functions: dict[str, Callable[[Indices], Value]] = {}
        self._values: dict[tuple[str, Position], Value] = {}
        self._orders: dict[tuple[str, Position, Position], Value] = {}

    def constant(self, expression: sympy.Expr | int) -> Value:
        """The value of what has no indices or notation."""
        raise NotImplementedError

    def add(self, terms: Sequence[Value]) -> Value:
        raise NotImplementedError

    def multiply(self, factors: Sequence[Value]) -> Value:
        raise NotImplementedError

    def power(self, base: Value, exponent: int) -> Value:
        raise NotImplementedError

    def other(self, node: sympy.Expr, bound: Bound) -> Callable[[Indices], Value]:
        """The function for what is not a sum, a product, a whole power or an entry."""
        raise NotImplementedError

    def value(self, name: str, position: Position) -> Value:
        """An entry as other rules see it."""
        if (name, position) not in self._values:
            self._values[name, position] = self.worked_out(name, position)
        return self._values[name, position]

    def worked_out(self, name: str, position: Position) -> Value:
        match item := self.indexed.items[name]:
            case Table():
                return self.function(item.cells.get(position, sympy.S.Zero), frozenset())({})
            case Blocks():
                states, block = next(pair for pair in item.blocks if position[0] in pair[0])
                if position[1] not in states:
                    return self.constant(0)
                if isinstance(block, str):
                    return self.value(block, tuple(map(states.index, position)))
                return self.function(block, frozenset())({})
        if name not in self._functions:
            self._functions[name] = self.function(item.body, frozenset(sum(item.indices, ())))
        return self._functions[name](indices_at(item, position))

    def function(self, node: sympy.Expr, bound: Bound) -> Callable[[Indices], Value]:
        if is_whole(node, bound):
            number = whole(node)
            return lambda indices: self.constant(number(indices))
        if not node.has(notation.Notation, *bound):
            value = self.constant(node)
            return lambda _: value
        if node.is_Add or node.is_Mul:
            parts = [self.function(part, bound) for part in node.args]
            combine = self.add if node.is_Add else self.multiply
            return lambda indices: combine([part(indices) for part in parts])
        if node.is_Pow and is_whole(node.exp, bound):
            base = self.function(node.base, bound)
            exponent = whole(node.exp)
            return lambda indices: self.power(base(indices), exponent(indices))
        match node:
            case notation.Entry():
                name = node.name
                arguments = list(map(whole, node.indices))
                return lambda indices: self.value(name, tuple([part(indices) for part in arguments]))
            case notation.Total() | notation.Product():
                return self._over_range(node, bound)
            case notation.Cases() if not isinstance(node, notation.AtZero):
                return self._by_cases(node, bound)
            case notation.OverOrders():
                name = node.args[0].name
                sides = [list(map(whole, side)) for side in node.sides]
                return lambda indices: self._over_orders(
                    name, *(tuple([part(indices) for part in side]) for side in sides)
                )
        return self.other(node, bound)

    def _over_range(self, node: sympy.Expr, bound: Bound) -> Callable[[Indices], Value]:
        body, index, *ends = node.args
        term = self.function(body, bound | {index})
        first, last = map(whole, ends)
        combine = self.add if isinstance(node, notation.Total) else self.multiply
        return lambda indices: combine(
            [term({**indices, index: value}) for value in range(first(indices), last(indices) + 1)]
        )

    def _by_cases(self, node: notation.Cases, bound: Bound) -> Callable[[Indices], Value]:
        cases = [(self.function(value, bound), whole(a), whole(b)) for value, a, b in node.cases]
        otherwise = self.function(node.args[-1], bound)
        return lambda indices: next((v for v, a, b in cases if a(indices) < b(indices)), otherwise)(indices)

    def _over_orders(self, name: str, sources: Position, targets: Position) -> Value:
        if not sources:
            return self.constant(1)
        if (key := (name, sources, targets)) not in self._orders:
            terms = []
            for k in map(targets.index, dict.fromkeys(targets)):
                others = self._over_orders(name, sources[1:], targets[:k] + targets[k + 1 :])
                terms.append(self.multiply([self.value(name, (sources[0], targets[k])), others]))
            self._orders[key] = self.add(terms)
        return self._orders[key]


def indices_at(rule: Rule, position: Sequence[Any]) -> Indices:
    """The value of each of the rule's symbols."""
    values = reduce(operator.add, (rule.coordinates[k] if rule.coordinates else (k,) for k in position), ())
    return dict(zip(sum(rule.indices, ()), values, strict=True))
