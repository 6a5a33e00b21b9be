"""P(t) of a model with many states: its rates are evaluated once, and all times share the work on that Q."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ratesym.codegen.floats import on_floats
from ratesym.codegen.function import Argument, Function, require_room
from ratesym.codegen.program import GENERAL_METHOD
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.markov import uniformisation
from ratesym.markov.reachability import diameter
from ratesym.markov.uniformisation import EQUAL_RATES, Kernels, TransitionSeries

_LARGEST = 1e290


@dataclass(frozen=True)
class Ingredients:
    """What P(t) is computed from. Both recipes take all the parameters but t.

    `rates` has the overall rate, then the distinct rates, which `places` puts into Q, and last π if the model
    `is_scaled` or `is_reversible`. `site_rates` has the gamma shape or 0, the weights of the categories, and
    their rates; it is None if rates are equal.
    """

    rates: Recipe
    places: tuple[int, ...]
    is_scaled: bool
    is_reversible: bool
    site_rates: Recipe | None


class _Prepared(NamedTuple):
    """`scale` turns a time into that of the series, which is None where Q is too extreme for it."""

    key: list[float]
    series: TransitionSeries | None
    scale: float


class LargeFunction(Function):
    """`recipe` is the general method, which serves where a series would be too long."""

    def __init__(self, recipe: Recipe, ingredients: Ingredients, compiled: bool | None) -> None:
        super().__init__(recipe, "P", compiled=False)
        self._ingredients = ingredients
        self._choice = compiled
        self._kernels = uniformisation.compiled_kernels() if compiled else None
        self._places = numpy.array(ingredients.places).reshape(self._shape)
        # The first place is on the diagonal, and so is that of the rate 0.
        is_change = self._places != ingredients.places[0]
        self._depth = diameter(is_change)
        self._sparseness = is_change.size / max(int(is_change.sum()), 1)
        self._time = self._parameters.keywords[self._parameters.symbols[0]]
        self._last: _Prepared | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return LargeFunction, (self._recipe, self._ingredients, self._choice)

    @property
    def method(self) -> str:
        """How it computes, in words."""
        has_spectrum = self._ingredients.is_reversible
        return GENERAL_METHOD + (", or eigenvalues where they lose no digits" if has_spectrum else "")

    def _evaluator(self, recipe: Recipe) -> tuple[Any, list[int]]:
        """A function of floats, and the places of its arguments among ours."""
        symbols = recipe.trimmed().parameters.symbols
        return on_floats(recipe, "Q"), list(map(self._parameters.symbols.index, symbols))

    @cached_property
    def _rates(self) -> tuple[Any, list[int]]:
        return self._evaluator(self._ingredients.rates)

    @cached_property
    def _site_rates(self) -> tuple[Any, list[int]] | None:
        recipe = self._ingredients.site_rates
        return None if recipe is None else self._evaluator(recipe)

    def _prepared(self, values: Sequence[float]) -> _Prepared:
        """The last one is kept, since many calls differ only in their times or their rates across sites."""
        evaluate, places = self._rates
        key = [values[place] for place in places]
        if (last := self._last) is not None and last.key == key:
            return last
        numbers = evaluate(*key)
        jump = numpy.empty(self._shape)
        rate, mean = (self._kernels or uniformisation.INTERPRETED).uniformise(numbers, self._places, jump)
        if not self._ingredients.is_scaled:
            mean = 1.0
        series = None
        if 1 / _LARGEST < rate < _LARGEST and mean > 0:
            balanced = numbers[-len(jump) :] if self._ingredients.is_reversible else None
            series = TransitionSeries(jump, rate, self._depth, balanced)
        last = self._last = _Prepared(key, series, numbers.item(0) / (mean or 1.0))
        return last

    def _at_one_time(self, values: Sequence[float]) -> Vector:
        out = numpy.empty(self._shape)
        time = values[0]
        if self._kernels and not self._site_rates and time >= 0:
            _, series, scale = self._prepared(values)
            if series and series.at_one_time(time * scale, self._sparseness, self._kernels, out.ravel()):
                return out
        self._at_times(numpy.array([time], float), (time, time), values, out.reshape(1, -1))
        return out

    def _at_times(
        self, times: Vector, bounds: tuple[float, float], values: Sequence[float], out: Vector
    ) -> None:
        """`bounds` are the least and the greatest of the times."""
        _, series, scale = self._prepared(values)
        left: Sequence[int] = range(len(times))
        categories = EQUAL_RATES
        shape = 0.0
        if self._site_rates:
            evaluate, places = self._site_rates
            numbers = evaluate(*[values[place] for place in places])
            shape = float(numbers[0])
            categories = numbers[1:].reshape(2, -1)
        if series and bounds[0] >= 0 and 0 <= bounds[1] * scale * series.rate < _LARGEST:
            run = self._kernels or self._for_work(len(times))
            left = series.fill(times * scale, bounds[1] * scale, categories, shape, run, out)
        if left:
            # This also raises the error for any value that is not allowed.
            arrays = self._arrays([times[left], *values[1:]])
            out[left] = super()._at_arrays(arrays, (len(left),))

    def _for_work(self, times: int) -> Kernels:
        if self._choice is None and uniformisation.repays_compiling(self._shape[0], times):
            self._kernels = uniformisation.compiled_kernels()
        return self._kernels or uniformisation.INTERPRETED

    def __call__(self, /, *positional: Argument, **named: Argument) -> Vector:
        if positional:
            named = self._parameters.by_keyword(positional, named)
        times = named.get(self._time)
        is_array = type(times) is numpy.ndarray and times.dtype == float and times.size > 0
        if (values := self._plain(named | {self._time: 0.0} if is_array else named)) is None:
            return super().__call__(**named)
        if not isinstance(times, numpy.ndarray) or not is_array:
            return self._at_one_time(values)
        require_room(times.size * self._width)
        out = numpy.empty((times.size, self._width))
        self._at_times(times.ravel(), (times.min(), times.max()), values, out)
        return out.reshape(times.shape + self._shape)

    def _at_arrays(self, arrays: list[Vector], shape: tuple[int, ...]) -> NDArray[Any]:
        """One Q for each set of the other values."""
        out = numpy.empty((math.prod(shape), self._width))
        if not len(out):
            return out
        times = numpy.broadcast_to(arrays[0], shape).ravel()
        common = numpy.broadcast_shapes(*(array.shape for array in arrays[1:]))
        sets = numpy.column_stack(
            [numpy.broadcast_to(a, common).ravel() for a in (numpy.zeros(()), *arrays[1:])]
        )
        if len(sets) == 1:
            self._at_times(times, (times.min(), times.max()), sets[0].tolist(), out)
            return out
        owners = numpy.broadcast_to(numpy.arange(len(sets)).reshape(common), shape).ravel()
        part = numpy.empty((len(out) // len(sets), self._width))
        for values, rows in zip(
            sets, numpy.argsort(owners, kind="stable").reshape(len(sets), -1), strict=True
        ):
            self._at_times(times[rows], (times[rows].min(), times[rows].max()), values.tolist(), part)
            out[rows] = part
        return out
