"""A model's quick P(t), called with other names for its parameters or with another time."""

from collections.abc import Callable, Mapping, Sequence
from operator import itemgetter
from typing import Any

import sympy

from ratesym.codegen.function import Argument, Function
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError


class ForwardingFunction(Function):
    """`recipe` is the `original` at the `values`. As a general method, it serves to word the errors."""

    def __init__(
        self,
        recipe: Recipe,
        original: Recipe,
        values: Mapping[sympy.Symbol, sympy.Expr],
        compiled: bool | None,
    ) -> None:
        super().__init__(recipe, "P", compiled=False)
        self._arguments = recipe, original, values, compiled
        self._quick: Function = original.specialised(compiled)
        self._sources = [self._source(values.get(s, s), compiled) for s in self._quick.parameters]

    def _source(self, value: sympy.Expr, compiled: bool | None) -> Callable[[Sequence[Any]], Any]:
        """What gives one of the original's arguments, from ours."""
        symbols = self.parameters
        if value.is_Symbol:
            return itemgetter(symbols.index(value))
        if value.is_number:
            number = float(value)
            return lambda _: number
        function = Function(Recipe((value,), (), Parameters(symbols)), "t", compiled)
        places = list(map(symbols.index, function.parameters))
        return lambda given: function(*(given[place] for place in places))

    def __reduce__(self) -> tuple[Any, ...]:
        return ForwardingFunction, self._arguments

    @property
    def method(self) -> str:
        """How it computes, in words."""
        return self._quick.method

    def __call__(self, /, *positional: Argument, **named: Argument) -> Vector:
        if positional:
            named = self._parameters.by_keyword(positional, named)
        given = self._plain(named) or self._parameters.complete(named)
        try:
            return self._quick(*[source(given) for source in self._sources])
        except RatesymError:
            return super().__call__(**named)
