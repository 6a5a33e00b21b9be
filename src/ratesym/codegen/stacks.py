"""Recipes of one shape stacked along a last axis, and the NumPy function of such a stack."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.function import Function
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Direction, Flat, Recipe
from ratesym.core.arrays import Vector
lazy from ratesym.codegen.shared_derivatives import SharedDerivatives, shared_derivatives

# A recipe, and the directions along which the layers are its derivatives.
type Slopes = tuple[Recipe, Sequence[Direction]]


def _interleaved(layers: Sequence[Flat]) -> Flat:
    return tuple(entry for group in zip(*layers, strict=True) for entry in group)


def stacked_recipe(
    layers: Sequence[Recipe], parameters: Parameters, name: str, slopes: Slopes | None = None
) -> Recipe:
    has_robust = any(layer.robust for layer in layers)
    whole = Recipe(
        _interleaved([layer.entries for layer in layers]),
        (*layers[0].shape, len(layers)),
        parameters,
        tuple(dict.fromkeys(function for layer in layers for function in layer.functions)),
        signed=all(layer.signed for layer in layers),
        robust=_interleaved([layer.robust or layer.entries for layer in layers]) if has_robust else (),
        is_compound=any(layer.is_compound for layer in layers),
    )
    return whole.served_by(partial(StackFunction, whole, tuple(layers), name, slopes))


def jacobian_recipe(recipe: Recipe, directions: Sequence[Direction], name: str) -> Recipe:
    layers = [recipe.differentiated(direction) for direction in directions]
    return stacked_recipe(layers, recipe.parameters, name, (replace(recipe, specialist=None), directions))


class StackFunction(Function):
    """Each layer is as accurate as it would be alone, which one program for all of them could not promise."""

    def __init__(
        self,
        recipe: Recipe,
        layers: Sequence[Recipe],
        name: str,
        slopes: Slopes | None,
        compiled: bool | None,
    ) -> None:
        super().__init__(recipe, name, compiled=False)
        self._arguments = recipe, layers, name, slopes, compiled
        self._layers = layers
        self._slopes = slopes
        self._choice = compiled
        self._functions: dict[int, Function] = {}
        if compiled and self._shared is None:
            for position in range(len(layers)):
                self._function(position)

    def __reduce__(self) -> tuple[Any, ...]:
        return StackFunction, self._arguments

    @cached_property
    def _shared(self) -> SharedDerivatives | None:
        if self._slopes is None:
            return None
        original, directions = self._slopes
        return shared_derivatives(original, self._parameters, directions, self._choice)

    @property
    def method(self) -> str:
        """How it computes, in words."""
        if self._shared:
            return "divided differences that all derivatives share, or where that loses digits each by itself"
        return f"each position of the last axis by itself, the first by {self._function(0).method}"

    def _function(self, position: int) -> Function:
        if position not in self._functions:
            # A fallback is compiled only if it turns out to be needed often.
            compiled = None if self._choice and self._shared else self._choice
            layer = self._layers[position]
            function = layer.specialised(compiled) or Function(layer, self.__name__, compiled)
            self._functions[position] = function
        return self._functions[position]

    def _layer(self, position: int, columns: Sequence[Any]) -> NDArray[Any]:
        """One row of entries for each row of values, or a single row if no value that it needs varies."""
        function = self._function(position)
        values = dict(zip(self.parameters, columns, strict=True))
        result = function(*(values[symbol] for symbol in function.parameters))
        return numpy.reshape(result, (-1, self._width // len(self._layers)))

    def _at_arrays(self, arrays: list[Vector], shape: tuple[int, ...]) -> NDArray[Any]:
        count = math.prod(shape)
        if not count:
            return numpy.empty((0, self._width))
        columns: list[Any] = [
            x.flat[0] if x.size == 1 else numpy.broadcast_to(x, shape).reshape(-1) for x in arrays
        ]
        if self._shared and self._shared.takes(arrays):
            out, is_trusted = self._shared.evaluate(columns, count)
            for position in numpy.flatnonzero(~is_trusted.all(axis=1)).tolist():
                # This also raises the error for any value that is not allowed.
                rows = numpy.flatnonzero(~is_trusted[position])
                out[rows, :, position] = self._layer(position, [x[rows] if x.ndim else x for x in columns])
            return out.reshape(count, self._width)
        out = numpy.empty((count, self._width // len(self._layers), len(self._layers)))
        for position in range(len(self._layers)):
            layer = self._layer(position, columns)
            out = out.astype(numpy.result_type(out, layer), copy=False)  # Eigenvalues may turn out complex.
            out[:, :, position] = layer
        return out.reshape(count, self._width)
