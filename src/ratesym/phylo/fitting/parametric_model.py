"""From a symbolic model's parameters to the numbers that a likelihood needs, and from their gradient back."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

import numpy
import sympy
from numpy.typing import NDArray

from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.steady import computable
from ratesym.codegen.floats import on_floats
from ratesym.codegen.function import Function
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.markov import reachability
from ratesym.markov.stationary import stationary_of_rates
from ratesym.phylo.fitting.coordinates import ParameterValue
from ratesym.phylo.fitting.numeric_model import ModelGradient, NumericModel
from ratesym.phylo.root_distribution import Root
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition

Symbols = tuple[sympy.Symbol, ...]


class Layout(NamedTuple):
    """Where each part lies among the inputs."""

    rates: slice
    speed: int
    invariant: int
    category_weights: slice
    category_rates: slice


@dataclass(frozen=True)
class ParametricModel:
    """A model whose rates across sites are discrete, as a function of the inputs that `layout` lists.

    sympy derives those and their derivatives. π and the scale are then found numerically, so that a model
    too large for a closed form serves as well as any. With a `root`, a model that is not scaled needs no π,
    and its mean rate is that at the root.
    """

    definition: Definition
    root: Root = None

    @property
    def is_normalised(self) -> bool:
        """Whether the rates among the inputs count only in proportion to each other."""
        return self.definition.scaled or bool(self.definition.substitution_rate)

    @cached_property
    def layout(self) -> Layout:
        speed = len(self.definition.changes)
        first_weight = speed + 2
        first_rate = first_weight + len(self.definition.site_rates.categories)
        return Layout(
            slice(speed), speed, speed + 1, slice(first_weight, first_rate), slice(first_rate, None)
        )

    @cached_property
    def _inputs(self) -> tuple[sympy.Expr, ...]:
        definition = self.definition
        scale = computable(definition.substitution_rate or sympy.S.One)
        categories = definition.site_rates.categories
        return (
            *(self._rates[i][j] / scale for i, j in definition.changes.values()),
            computable(definition.speed) * (1 if definition.scaled else scale),
            computable(definition.site_rates.invariant),
            *(computable(category.weight) for category in categories),
            *(computable(category.rate) for category in categories),
        )

    @cached_property
    def _rates(self) -> list[list[sympy.Expr]]:
        return Analysis(self.definition).stable_rates

    @cached_property
    def _places(self) -> NDArray[numpy.int64]:
        """For each entry of Q, its input; and -1 on the diagonal and where the rate is 0."""
        places = {rate: k for k, rate in enumerate(self.definition.changes)}
        table = numpy.array([[places.get(rate, -1) for rate in row] for row in self.definition.rates])
        numpy.fill_diagonal(table, -1)
        return table

    @cached_property
    def guarded(self) -> NDArray[numpy.bool_]:
        """Marks the rates and the speed, where some values of the parameters would make them negative."""
        guarded = numpy.zeros(len(self._inputs), bool)
        for k in range(self.layout.speed + 1):
            guarded[k] = not is_plainly_positive(self._inputs[k], self.definition.never_negative)
        return guarded

    @cached_property
    def parameters(self) -> Parameters:
        return self.definition.parameters(self._rates)

    def _function(self, entries: tuple[sympy.Expr, ...], signed: bool = False) -> Function:
        """A fit probes where a rational rate falls to 0, and there its last digits do not matter."""
        watched = not self.definition.is_rational
        recipe = Recipe(entries, (len(entries),), self.parameters, signed=signed, watches_rounding=watched)
        return Function(recipe, "rates", compiled=False)

    @cached_property
    def _input_function(self) -> Function:
        """For the inputs before the categories, and then the values that the categories depend on."""
        site_values = map(computable, self.definition.site_rates.values)
        return self._function((*self._inputs[: self.layout.category_weights.start], *site_values))

    @cached_property
    def _categories(self) -> Callable[..., Vector]:
        """Their weights and then their rates. Gamma rates are slow to find, and their shape often stays."""
        site_rates = self.definition.site_rates
        symbols = sympy.symbols(f"value:{len(site_rates.values)}", positive=True, seq=True)
        weights, rates = zip(*replace(site_rates, values=tuple(symbols)).categories, strict=True)
        entries = tuple(map(computable, weights + rates))
        if not symbols:
            constants = numpy.array(entries, float)
            return lambda: constants
        recipe = Recipe(entries, (len(entries),), Parameters(tuple(symbols)), watches_rounding=False)
        return lru_cache(maxsize=16)(on_floats(recipe, "categories"))

    @cached_property
    def _jacobian_functions(self) -> Callable[[Symbols], Callable[[Mapping[str, ParameterValue]], Vector]]:
        return cache(self._jacobian_function)

    def _jacobian_function(self, symbols: Symbols) -> Callable[[Mapping[str, ParameterValue]], Vector]:
        derivatives = {
            i * len(symbols) + j: entry.diff(symbol)
            for i, entry in enumerate(self._inputs)
            for j, symbol in enumerate(symbols)
            if symbol in entry.free_symbols
        }
        places = numpy.array(list(derivatives))
        function = self._function(tuple(derivatives.values()), signed=True) if derivatives else None

        def jacobian(values: Mapping[str, ParameterValue]) -> Vector:
            matrix = numpy.zeros((len(self._inputs), len(symbols)))
            if function is not None:
                matrix.put(places, function(**values))
            return matrix

        return jacobian

    def jacobian(self, symbols: Symbols, values: Mapping[str, ParameterValue]) -> Vector:
        """Of the inputs in these parameters."""
        return self._jacobian_functions(symbols)(values)

    def at(self, values: Mapping[str, ParameterValue]) -> NumericModel:
        found = self._input_function(**values)
        first_weight = self.layout.category_weights.start
        inputs = numpy.concatenate([found[:first_weight], self._categories(*found[first_weight:].tolist())])
        rates = numpy.where(self._places < 0, 0.0, inputs[self._places])
        closed, diameter = _structure(len(rates), (rates > 0).tobytes())
        leaving = rates.sum(axis=1)
        if self.root is None or self.definition.scaled:
            stationary = self._stationary(rates, closed)
            frequencies = stationary if self.root is None else numpy.array(self.root)
            divisor = float(stationary @ leaving)
        else:
            stationary = None
            frequencies = numpy.array(self.root)
            divisor = float(frequencies @ leaving or leaving.mean())
        if self.definition.substitution_rate:
            divisor = 1.0
        mean_rate = float(inputs[self.layout.speed]) * (1.0 if self.is_normalised else divisor)
        if not mean_rate > 0:
            raise RatesymError(f"The overall rate of {self.definition.name} is 0. Give it a positive value.")
        invariant = float(inputs[self.layout.invariant])
        return NumericModel(
            inputs=inputs,
            matrix=(rates - numpy.diag(leaving)) / divisor,
            divisor=divisor,
            frequencies=frequencies,
            diameter=diameter,
            mean_rate=mean_rate,
            invariant=invariant,
            category_weights=inputs[self.layout.category_weights],
            category_rates=inputs[self.layout.category_rates] * (mean_rate / (1 - invariant)),
            has_given_root=self.root is not None,
            stationary=stationary,
        )

    def _stationary(self, rates: Vector, closed: list[int]) -> Vector:
        if len(closed) < 2:
            reason = "ends in one state" if closed else "has more than one stationary distribution"
            repair = (
                "so it cannot start at stationarity. On a tree with given lengths, say how it starts with "
                "--root, or `root` in Python."
                if self.root is None
                else "so it has no mean rate to be scaled by. Take its rates as written."
            )
            raise RatesymError(f"{self.definition.name} {reason}, {repair}")
        return stationary_of_rates(rates, closed)

    def input_gradient(self, model: NumericModel, gradient: ModelGradient) -> Vector:
        """Carry a gradient back through `at`, to the inputs."""
        matrix_gradient = gradient.matrix
        frequency_gradient = gradient.frequencies * (self.root is None)
        if model.stationary is not None and self.definition.scaled and not self.definition.substitution_rate:
            divisor_gradient = -(matrix_gradient * model.matrix).sum()
            frequency_gradient = frequency_gradient - divisor_gradient * model.matrix.diagonal()
            matrix_gradient = matrix_gradient - numpy.diag(divisor_gradient * model.stationary)
        if model.stationary is not None:  # πQ = 0 and Σπ = 1 give dπ = -π·dQ·(Q - 1π)⁻¹.
            solved = numpy.linalg.solve(model.matrix - model.stationary, frequency_gradient)
            matrix_gradient = matrix_gradient - numpy.outer(model.stationary, solved)
        rate_gradient = (matrix_gradient - matrix_gradient.diagonal()[:, None]) / model.divisor
        summed = numpy.bincount(self._places.ravel() + 1, rate_gradient.ravel(), len(model.inputs) + 1)
        result = summed[1:].astype(float)
        layout = self.layout
        log_speed_gradient = gradient.category_rates @ model.category_rates
        result[layout.speed] = log_speed_gradient / model.inputs[layout.speed]
        result[layout.invariant] = gradient.invariant + log_speed_gradient / (1 - model.invariant)
        result[layout.category_weights] = gradient.category_weights
        result[layout.category_rates] = gradient.category_rates * (model.mean_rate / (1 - model.invariant))
        return result

    def __reduce__(self) -> tuple[Callable[[Definition, Root], ParametricModel], tuple[Definition, Root]]:
        return parametric_model_of, (self.definition, self.root)


@lru_cache(maxsize=8)
def parametric_model_of(definition: Definition, root: Root = None) -> ParametricModel:
    return ParametricModel(definition, root)


@lru_cache(maxsize=8)
def _structure(size: int, is_possible: bytes) -> tuple[list[int], int]:
    """The closed class, or no states if there are several, and the diameter of the graph of changes."""
    possible = numpy.frombuffer(is_possible, bool).reshape(size, size)
    closed = reachability.closed_classes(possible)
    return closed[0] if len(closed) == 1 else [], reachability.diameter(possible)
