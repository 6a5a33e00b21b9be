"""A printed formula rewritten with expm1 and log1p, so that it keeps its digits where its times are short.

A sum that is 0 at time 0 equals the sum of its terms' changes since then. The change in exp(x) is expm1(x),
that in a constant is 0, and the rules of sums and products give the rest.
"""

from collections.abc import Iterable

import sympy
from sympy.codegen.cfunctions import expm1, log1p

from ratesym.algebra.abbreviations import Definitions, Where, depending_on, symbols_in
from ratesym.codegen.parameters import NOT_NEGATIVE, Parameters
from ratesym.codegen.pasting.naming import spoken
from ratesym.codegen.pasting.sampling import Sample

_ZERO = sympy.S.Zero


class NoChangeRule(Exception):
    """An expression whose change can only be found by subtracting."""


def small_variables(parameters: Parameters) -> list[sympy.Symbol]:
    """Times, and proportions of sites that differ: those of `Parameters.preceded_by`, after `subs`."""
    times = [need.value for need in parameters.requirements if need.message.endswith(NOT_NEGATIVE)]
    others = symbols_in(need.value for need in parameters.requirements if need.value not in times)
    found = {*times, *(symbols_in(times) - others)}
    return [symbol for symbol in parameters.symbols if symbol in found]


class ShortTimes:
    """`where` gathers the rewritten abbreviations, and new ones. A definition uses only those before it."""

    def __init__(self, parameters: Parameters, printed: Definitions) -> None:
        self.small = small_variables(parameters)
        self.where: Where = {}
        self._printed = printed
        self._sample = Sample(parameters, printed, self.small)
        self._moving = {*self.small, *depending_on(printed, self.small)}
        self._changes: dict[sympy.Expr, sympy.Expr] = {}
        self._starts: dict[sympy.Expr, sympy.Expr] = {}
        for symbol, definition in printed.items():
            self.where[symbol] = self.steady(definition)

    def moves(self, node: sympy.Basic) -> bool:
        return not self._moving.isdisjoint(node.free_symbols)

    def _vanishes(self, node: sympy.Expr) -> bool:
        return self._sample.equals(node, 0)

    def steady(self, node: sympy.Expr) -> sympy.Expr:
        """The same value."""
        if not node.args or not isinstance(node, sympy.Expr) or not self.moves(node):
            return node
        try:
            if node.is_Add and self._vanishes(node):
                return self._sum_of_changes(node.args)
            if isinstance(node, sympy.log) and self._sample.equals(node.args[0], 1):
                return log1p(self.change(node.args[0]), evaluate=False)
        except NoChangeRule:
            pass
        if isinstance(node, sympy.Piecewise):
            return sympy.Piecewise(*((self.steady(case), test) for case, test in node.args), evaluate=False)
        parts = list(map(self.steady, node.args))
        return node if parts == list(node.args) else node.func(*parts)

    def _sum_of_changes(self, terms: Iterable[sympy.Expr]) -> sympy.Expr:
        return sympy.Add(*map(self.change, terms))

    def _named(self, name: str, value: sympy.Expr) -> sympy.Expr:
        if value.is_Atom:
            return value
        symbol = sympy.Dummy(name)
        self.where[symbol] = value
        return symbol

    def start(self, node: sympy.Expr) -> sympy.Expr:
        """Its value at time 0."""
        if not self.moves(node):
            return node
        for number in (0, 1):
            if self._sample.equals(node, number):
                return sympy.Integer(number)
        if node not in self._starts:
            if node in self._printed:
                self._starts[node] = self._named(f"{spoken(node)}_at_0", self.start(self._printed[node]))
            elif isinstance(node, sympy.Piecewise):
                raise NoChangeRule
            else:
                self._starts[node] = node.func(*map(self.start, node.args))
        return self._starts[node]

    def change(self, node: sympy.Expr) -> sympy.Expr:
        """Its value less that at time 0."""
        if not self.moves(node):
            return _ZERO
        if self._vanishes(node):
            return self.steady(node)
        if node not in self._changes:
            self._changes[node] = self._change(node)
        return self._changes[node]

    def _change(self, node: sympy.Expr) -> sympy.Expr:
        if node in self._printed:
            return self._named(f"{spoken(node)}_change", self.change(self._printed[node]))
        if node.is_Add:
            return self._sum_of_changes(node.args)
        if node.is_Mul:
            constant = sympy.Mul(*(factor for factor in node.args if not self.moves(factor)))
            *others, last = (factor for factor in node.args if self.moves(factor))
            rest = sympy.Mul(*others)
            return constant * (self.change(rest) * self.steady(last) + self.start(rest) * self.change(last))
        if isinstance(node, sympy.Piecewise) and not any(self.moves(test) for _, test in node.args):
            return sympy.Piecewise(*((self.change(case), test) for case, test in node.args), evaluate=False)
        if node.is_Pow and not self.moves(node.exp):
            return self._change_of_power(node)
        if isinstance(node, sympy.exp):
            return self.start(node) * expm1(self.change(node.args[0]), evaluate=False)
        if isinstance(node, sympy.log):
            return log1p(self.change(node.args[0]) / self.start(node.args[0]), evaluate=False)
        if isinstance(node, sympy.cos | sympy.cosh) and self._vanishes(node.args[0]):
            half = self.steady(node.args[0]) / 2
            return -2 * sympy.sin(half) ** 2 if isinstance(node, sympy.cos) else 2 * sympy.sinh(half) ** 2
        raise NoChangeRule

    def _change_of_power(self, node: sympy.Pow) -> sympy.Expr:
        start = self.start(node.base)
        step = self.change(node.base)
        if start == 0:
            raise NoChangeRule
        if not node.exp.is_Integer:
            return start**node.exp * expm1(node.exp * log1p(step / start, evaluate=False), evaluate=False)
        base = self.steady(node.base)
        count = abs(int(node.exp))
        rise = step * sympy.Add(*(base**k * start ** (count - 1 - k) for k in range(count)))
        return rise if node.exp > 0 else -rise / (base * start) ** count
