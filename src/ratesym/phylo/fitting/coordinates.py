"""The coordinates in which free parameters are fitted, and their bounds."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property

import numpy
import sympy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.data.inputs import FrequenciesLike
from ratesym.substitution.definition import Definition

Values = dict[str, float]
# What a user may give for a parameter, or for all the frequencies at once.
type ParameterValue = float | str | sympy.Expr | FrequenciesLike


class Kind(Enum):
    """A parameter's kind decides its coordinate."""

    POSITIVE = auto()  # Its logarithm.
    SITE_RATES = auto()  # Its logarithm, within the range that the distribution of rates gives.
    PROPORTION = auto()  # Its log-odds.
    FREQUENCY = auto()  # The logarithm of a weight. The weights are rescaled to the frequencies' sum.
    SIGNED = auto()  # The value itself, in its unit.


_BOUNDS = {
    Kind.POSITIVE: (math.log(1e-6), math.log(1e6)),
    Kind.PROPORTION: (-14.0, 7.0),
    Kind.FREQUENCY: (-14.0, 14.0),
    Kind.SIGNED: (-1e6, 1e6),
}


@dataclass(frozen=True, eq=False)
class Coordinates:
    """One coordinate for each of the free `symbols`.

    `shifts` widen the bounds, where the unit of time puts a coordinate far from 0. `units` are the steps of
    signed parameters, where a step of 1 is far too large or small.
    """

    definition: Definition
    symbols: tuple[sympy.Symbol, ...]
    shifts: Mapping[sympy.Symbol, float] = field(default_factory=dict)
    units: Mapping[sympy.Symbol, float] = field(default_factory=dict)

    @cached_property
    def kinds(self) -> dict[sympy.Symbol, Kind]:
        return {symbol: self._kind(symbol) for symbol in self.symbols}

    def _kind(self, symbol: sympy.Symbol) -> Kind:
        site_rates = self.definition.site_rates
        if symbol in self.definition.simplex.symbols:
            return Kind.FREQUENCY
        if symbol in site_rates.fitting:
            return Kind.SITE_RATES
        if symbol == site_rates.invariant:
            return Kind.PROPORTION
        return Kind.POSITIVE if symbol in self.definition.never_negative else Kind.SIGNED

    @cached_property
    def is_of_kind(self) -> dict[Kind, NDArray[numpy.bool_]]:
        return {kind: numpy.array([own is kind for own in self.kinds.values()], bool) for kind in Kind}

    @cached_property
    def _units(self) -> Vector:
        return numpy.array([self.units.get(symbol, 1.0) for symbol in self.symbols])

    @cached_property
    def _frequency_sum(self) -> float:
        return float(self.definition.simplex.total)

    @cached_property
    def bounds(self) -> Vector:
        """A row of lower bounds, and one of upper bounds."""
        bounds = numpy.zeros((2, len(self.symbols)))
        for k, (symbol, kind) in enumerate(self.kinds.items()):
            if kind is Kind.SITE_RATES:
                allowed = self.definition.site_rates.fitting[symbol]
                low, high = math.log(allowed.low), math.log(allowed.high)
            else:
                low, high = _BOUNDS[kind]
            shift = self.shifts.get(symbol, 0.0)
            bounds[:, k] = low + min(shift, 0), high + max(shift, 0)
        return bounds

    def point(self, values: Values) -> Vector:
        point = numpy.array([values[symbol.name] for symbol in self.symbols]) / self._units
        is_proportion = self.is_of_kind[Kind.PROPORTION]
        point[is_proportion] /= 1 - point[is_proportion]
        return numpy.log(point, out=point, where=~self.is_of_kind[Kind.SIGNED])

    def values(self, point: Vector) -> tuple[Values, Vector]:
        """The free parameters' values, and their Jacobian in the coordinates."""
        is_signed = self.is_of_kind[Kind.SIGNED]
        is_proportion = self.is_of_kind[Kind.PROPORTION]
        is_frequency = self.is_of_kind[Kind.FREQUENCY]
        values = numpy.exp(point, out=point * self._units, where=~is_signed)
        values[is_proportion] /= 1 + values[is_proportion]
        jacobian = numpy.zeros((len(point), len(point)))
        if is_frequency.any():
            values[is_frequency] *= self._frequency_sum / values[is_frequency].sum()
            frequencies = numpy.where(is_frequency, values, 0.0)
            jacobian -= numpy.outer(frequencies, frequencies) / self._frequency_sum
        derivatives = numpy.where(is_proportion, values * (1 - values), values)
        jacobian += numpy.diag(numpy.where(is_signed, self._units, derivatives))
        return dict(zip((symbol.name for symbol in self.symbols), values.tolist(), strict=True)), jacobian
