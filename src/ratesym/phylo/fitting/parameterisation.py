"""A model with a value for every parameter, and a record of which values come from the data."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy
import sympy

from ratesym.core.arrays import Vector
from ratesym.phylo.fitting.coordinates import Coordinates, Kind, Values
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.fitting.parametric_model import ParametricModel
from ratesym.substitution.definition import Definition


@dataclass(frozen=True, eq=False)
class Parameterisation:
    """Each parameter is given, counted from the data, or free. Fitting returns a copy with better values."""

    parametric: ParametricModel
    values: Values
    coordinates: Coordinates
    observed: int = 0  # The degrees of freedom of counted frequencies.
    redundant: int = 0  # How many of the free parameters add nothing to the others.
    is_irreversible_when_free: bool = False

    @property
    def definition(self) -> Definition:
        return self.parametric.definition

    @property
    def free(self) -> tuple[sympy.Symbol, ...]:
        return self.coordinates.symbols

    @cached_property
    def numeric(self) -> NumericModel:
        return self.parametric.at(self.values)

    @cached_property
    def is_rooted(self) -> bool:
        return self.is_irreversible_when_free if self.free else not self.numeric.is_reversible

    @property
    def degrees_of_freedom(self) -> int:
        """How many independent numbers came from the data."""
        constraints = 1 if Kind.FREQUENCY in self.coordinates.kinds.values() else 0
        return len(self.free) - constraints - self.redundant + self.observed

    @property
    def point(self) -> Vector:
        """The free parameters' coordinates."""
        return self.coordinates.point(self.values)

    def moved_to(self, point: Vector) -> Parameterisation:
        return self.with_values(self.coordinates.values(point)[0])

    def with_values(self, values: Values) -> Parameterisation:
        return replace(self, values=self.values | values)

    def with_fixed(self, symbol: sympy.Symbol, value: float) -> Parameterisation:
        free = tuple(other for other in self.free if other != symbol)
        coordinates = replace(self.coordinates, symbols=free)
        return replace(self, values=self.values | {symbol.name: value}, coordinates=coordinates)

    @cached_property
    def category_parameters(self) -> tuple[sympy.Symbol, ...]:
        """Any free parameters that are the categories' own weights and then rates, up to scale."""
        if not self.free:
            return ()
        symbols = tuple(self.definition.site_rates.fitting)
        categories = self.numeric.inputs[self.parametric.layout.category_weights.start :]
        if len(symbols) != len(categories) or not set(symbols) <= set(self.free):
            return ()
        trial = self.with_values(dict(zip(map(str, symbols), categories.tolist(), strict=True)))
        return symbols if numpy.allclose(trial.numeric.inputs, self.numeric.inputs) else ()

    def normalised(self) -> Parameterisation:
        """With any `category_parameters` at the weights and rates that they stand for, slowest first."""
        if not self.category_parameters:
            return self
        rates = self.numeric.inputs[self.parametric.layout.category_rates]
        order = rates.argsort()
        values = numpy.append(self.numeric.category_weights[order], rates[order])
        return self.with_values(dict(zip(map(str, self.category_parameters), values.tolist(), strict=True)))
