"""The values of expressions at one arbitrary point, to many digits, with exact zeros where sums cancel."""

import random
from collections.abc import Iterable
from typing import Any

import mpmath
import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.codegen.parameters import Parameters

_DIGITS = 80
_CANCELLED = 1e-55
_SMOOTH = ("exp", "log", "cos", "sin", "acos", "atan", "cosh", "sinh", "tanh")


class Sample:
    """The symbols in `zeros` are 0 there.

    A function that is not smooth, or not known, gets an arbitrary value of its own. So a sum that is 0 here
    is 0 for all values, and not only on one side of a kink.
    """

    def __init__(
        self, parameters: Parameters, where: Definitions, zeros: Iterable[sympy.Symbol] = ()
    ) -> None:
        self._numbers = mpmath.MPContext()
        self._numbers.dps = _DIGITS
        self._random = random.Random(0)
        self._where = where
        self._values: dict[sympy.Basic, Any] = dict.fromkeys(zeros, self._numbers.zero)
        for simplex in parameters.simplices:
            weights = [self._arbitrary() for _ in simplex.symbols]
            scale = self.value(simplex.total) / sum(weights)
            self._values |= {s: weight * scale for s, weight in zip(simplex.symbols, weights, strict=True)}

    def _arbitrary(self) -> Any:
        return self._numbers.mpf(self._random.uniform(0.1, 0.9))

    def value(self, node: sympy.Basic) -> Any:
        if node not in self._values:
            try:
                self._values[node] = self._computed(node)
            except ZeroDivisionError:
                self._values[node] = self._numbers.nan
        return self._values[node]

    def equals(self, node: sympy.Basic, number: Any) -> bool:
        return bool(abs(self.value(node) - number) <= _CANCELLED * abs(number))

    def _computed(self, node: sympy.Basic) -> Any:
        numbers = self._numbers
        if node in self._where:
            return self.value(self._where[node])
        if node.is_Rational:
            return numbers.mpf(node.p) / node.q
        if node == sympy.pi:
            return +numbers.pi
        if node.is_Add:
            terms = list(map(self.value, node.args))
            total = sum(terms)
            return numbers.zero if abs(total) < _CANCELLED * sum(map(abs, terms)) else total
        if node.is_Mul:
            return numbers.fprod(map(self.value, node.args))
        if node.is_Pow:
            return self.value(node.base) ** self.value(node.exp)
        if type(node).__name__ in _SMOOTH and abs(argument := self.value(node.args[0])) < 1e9:
            return getattr(numbers, type(node).__name__)(argument)
        if isinstance(node, sympy.Piecewise):
            first = self.value(node.args[0][0])
            if all(self.equals(case, first) for case, _ in node.args):
                return first
        return self._arbitrary()
