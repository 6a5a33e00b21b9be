"""P(t) of a large model whose sites fall into categories of rates."""

from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector


class AveragedFunction(Function):
    """Computes `recipe` as a weighted sum of P(r·t), so that every time shares the work on one Q.

    `equal` is P(t) under equal rates. `categories` has a row of weights and a row of rates.
    """

    def __init__(self, recipe: Recipe, equal: Function, categories: Recipe) -> None:
        super().__init__(recipe, "P", compiled=False)
        self._parts = equal, categories
        self._equal = equal
        self._categories = Function(categories, "categories", compiled=False)

    def __reduce__(self) -> tuple[Any, ...]:
        return AveragedFunction, (self._recipe, *self._parts)

    def _at_arrays(self, arrays: list[Vector], shape: tuple[int, ...]) -> NDArray[Any]:
        values = dict(zip(self._parameters.symbols, arrays, strict=True))
        table = self._categories(*(values[symbol] for symbol in self._categories.parameters))
        time, *others = (values[symbol] for symbol in self._equal.parameters)
        total = numpy.zeros(shape + self._shape)
        for k in range(table.shape[-1]):
            total += table[..., 0, k, None, None] * self._equal(time * table[..., 1, k], *others)
        return total
