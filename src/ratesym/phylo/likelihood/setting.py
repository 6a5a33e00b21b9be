"""Which of a model's parameters are given, observed, redundant or free, and coordinates for the free ones."""

import math
import numbers
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy
import sympy

from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.data.alignment import Alignment
from ratesym.data.encoding import encode, visible_states
from ratesym.models import catalogue
from ratesym.models.model import Model
from ratesym.phylo.distances.estimates import Values, observed_shares
from ratesym.phylo.likelihood.process import SHAPE, SPEED, Numbers, Process, process_of
from ratesym.phylo.time_scale import with_scaling_settled
from ratesym.substitution.definition import Definition

_RAREST = 1e-6
# For each kind of parameter, the bounds of its coordinate and its starting value.
_KINDS = {
    "positive": (math.log(1e-6), math.log(1e6), 1.0),
    "shape": (math.log(0.02), math.log(1000), 0.8),
    "share": (-14.0, 7.0, 0.15),
    "frequency": (-14.0, 14.0, math.nan),
    "any": (-1e6, 1e6, 0.0),
}


@dataclass(frozen=True, eq=False)
class Setting:
    """`values` has every parameter. `observed` is the degrees of freedom of counted frequencies.

    `shifts` widen the bounds of coordinates, where the unit of time puts them far from 0.
    `units` are the steps of parameters that may be negative, where a step of 1 is far too large or small.
    """

    process: Process
    values: Values
    free: tuple[sympy.Symbol, ...]
    observed: int
    name: str
    undetermined: int = 0
    is_irreversible_when_free: bool = False
    shifts: dict[sympy.Symbol, float] = field(default_factory=dict)
    units: dict[sympy.Symbol, float] = field(default_factory=dict)

    @cached_property
    def numbers(self) -> Numbers:
        return self.process.numbers(self.values)

    @cached_property
    def is_rooted(self) -> bool:
        return self.is_irreversible_when_free if self.free else not self.numbers.is_reversible

    @cached_property
    def _kinds(self) -> Any:
        return numpy.array([_kind(self.process, symbol) for symbol in self.free], str)

    @cached_property
    def _units(self) -> Vector:
        return numpy.array([self.units.get(symbol, 1.0) for symbol in self.free])

    @cached_property
    def bounds(self) -> Vector:
        low, high = numpy.array([_KINDS[kind][:2] for kind in self._kinds]).reshape(-1, 2).T
        shifts = numpy.array([self.shifts.get(symbol, 0.0) for symbol in self.free])
        return numpy.array([low + numpy.minimum(shifts, 0), high + numpy.maximum(shifts, 0)])

    @property
    def count(self) -> int:
        """Of parameters that came from the data."""
        return len(self.free) - int("frequency" in self._kinds) + self.observed - self.undetermined

    def coordinates(self) -> Vector:
        """Logarithms, log-odds for the invariant share, and values themselves where they may be negative."""
        values = numpy.array([self.values[symbol.name] for symbol in self.free]) / self._units
        values[self._kinds == "share"] /= 1 - values[self._kinds == "share"]
        return numpy.log(values, out=values, where=self._kinds != "any")

    def values_at(self, point: Vector) -> tuple[Values, Vector]:
        """All the values, and the Jacobian of the free ones in their coordinates."""
        is_share, is_frequency = self._kinds == "share", self._kinds == "frequency"
        values = numpy.exp(point, out=point * self._units, where=self._kinds != "any")
        values[is_share] /= 1 + values[is_share]
        total = float(self.process.definition.simplex.total)
        values[is_frequency] *= total / (values[is_frequency].sum() or 1.0)
        jacobian = numpy.diag(
            numpy.where(self._kinds == "any", self._units, values * (1 - values * is_share))
        )
        jacobian -= numpy.outer(values * is_frequency, values * is_frequency) / total
        return self.values | {
            s.name: value for s, value in zip(self.free, values.tolist(), strict=True)
        }, jacobian


def _kind(process: Process, symbol: sympy.Symbol) -> str:
    definition = process.definition
    if symbol in definition.simplex.symbols:
        return "frequency"
    if symbol in (definition.shape, definition.invariant):
        return "shape" if symbol == definition.shape else "share"
    return "positive" if symbol in definition.never_negative else "any"


@lru_cache(maxsize=8)
def _named(name: str) -> Model:
    return catalogue.model(name, scaled=False)


def setting_for(
    alignment: Alignment,
    model: Any,
    given: dict[str, Any],
    categories: int | None,
    frequencies: Any,
    scaled: bool | None = None,
    fits_lengths: bool = False,
) -> Setting:
    if isinstance(model, str):
        model, written, is_estimated = catalogue.split_estimation(model)
        model, categories = _named(model), written if categories is None else categories
        frequencies = "estimated" if is_estimated and frequencies is None else frequencies
        scaled = True if scaled is None else scaled
    model = catalogue.as_model(model)
    has_own = not model.definition.simplex.symbols
    if has_own and (frequencies is not None or ("pi" in given and "pi" not in map(str, model.parameters))):
        model = model.with_frequencies()
    if not isinstance(frequencies, str | None):
        given, frequencies = given | {"frequencies": frequencies}, None
    elif frequencies not in (None, "observed", "estimated"):
        raise RatesymError(
            f'The frequencies must be "observed", "estimated" or numbers, not {shortened(repr(frequencies))}.'
        )
    if categories is not None and model.definition.shape is None:
        raise RatesymError("Rate categories need a model with +G.")
    count = whole_number(4 if categories is None else categories, "The number of categories", 1, 64)
    count = 1 if model.definition.shape is None else count
    definition = with_scaling_settled(model.definition, scaled)
    if fits_lengths:
        definition = _without_overall_rate(definition, given)
    process, values = _with_values(definition, count, given)
    simplex, free = (
        process.definition.simplex,
        [s for s in process.definition.symbols if s.name not in values],
    )
    observed = 0
    if simplex.symbols and simplex.symbols[0] in free:
        counted = _observed(process.definition, alignment)
        shares = numpy.ones(len(simplex.symbols)) if counted is None else counted
        if counted is not None and frequencies != "estimated":
            free, observed = [s for s in free if s not in simplex.symbols], len(shares) - 1
        values |= dict(
            zip(
                map(str, simplex.symbols),
                (shares / shares.sum() * float(simplex.total)).tolist(),
                strict=True,
            )
        )
    name = model.name.replace("+G", f"+G{count}")
    setting = _started(Setting(process, values, tuple(free), observed, name))
    return _identifiable(_in_units(setting)) if free else setting


def _without_overall_rate(definition: Definition, given: dict[str, Any]) -> Definition:
    """Fitted branch lengths take its place."""
    rate_names = {symbol.name for rate in definition.changes for symbol in rate.free_symbols}
    rate_names -= {symbol.name for symbol in definition.simplex.symbols}
    is_rate_set = not definition.scaled and rate_names <= given.keys()
    if definition.speed.is_number and (definition.speed != 1 or is_rate_set):
        notify(
            f"Branch lengths are fitted in expected substitutions, so {definition.name} was scaled, and "
            "only the ratios of its rates count."
        )
    return replace(definition, scaled=True, speed=sympy.S.One)


def _with_values(definition: Definition, categories: int, given: dict[str, Any]) -> tuple[Process, Values]:
    """Plain numbers are kept apart from the model, which spares the algebra of `subs`."""
    process = process_of(definition, categories)
    values, simplex = process.parameters.assign(given), process.definition.simplex.symbols
    plain = {
        s: float(v)
        for s, v in values.items()
        if isinstance(v, numbers.Real) or (getattr(v, "is_number", False) and v.is_real)
    }
    if not plain.keys() >= {*simplex}:
        plain = {symbol: value for symbol, value in plain.items() if symbol not in simplex}
    if others := {symbol: value for symbol, value in values.items() if symbol not in plain}:
        substituted = Model.defined_by(replace(definition, scaled=False)).subs(others).definition
        process = process_of(replace(substituted, scaled=definition.scaled), categories)
    return process, {symbol.name: value for symbol, value in plain.items()}


def _observed(model: Definition, alignment: Alignment) -> Vector | None:
    """None if the frequencies are not those of states or bases."""
    labels = {symbol.name.partition("_")[2].casefold() for symbol in model.simplex.symbols}
    if not labels <= {state.casefold() for state in model.states} | {*"acgt"}:
        return None
    visible = visible_states(model.states)
    found = observed_shares(model.simplex, visible, alignment, encode(alignment, visible))
    return numpy.maximum(list(found.values()), _RAREST)


def _started(setting: Setting) -> Setting:
    """With values at which every rate that could be negative is above 0."""
    process, first_error = setting.process, None
    for positive, other in ((1.0, 0.0), (1.0, 1.0), (0.5, 0.25), (0.1, 0.1), (0.1, 0.01), (2.0, 2.0)):
        starts = {kind: bounds[2] for kind, bounds in _KINDS.items()} | {"positive": positive, "any": other}
        values = {s.name: starts[_kind(process, s)] for s in setting.free} | setting.values
        try:
            if not setting.free or process.numbers(values).inputs[process.guarded].min(initial=1.0) > 0:
                return replace(
                    setting, values={symbol: values[symbol] for symbol in sorted(values, key=_order(process))}
                )
        except RatesymError as error:
            first_error = first_error or error
    raise first_error or RatesymError(
        f"Cannot find values of {listed(setting.free)} to start from. Give them values."
    )


def _order(process: Process) -> Any:
    places = {symbol.name: k for k, symbol in enumerate(process.definition.symbols)}
    return lambda name: places.get(name, len(places))


def _nudged(setting: Setting) -> Values:
    """Allowed values near the start, with no special structure."""
    start = setting.coordinates()
    nudge = numpy.random.default_rng(0).uniform(0.05, 0.2, len(start))
    for _ in range(40):
        values = setting.values_at(start + nudge)[0]
        with suppress(RatesymError):
            setting.process.numbers(values)
            return values
        nudge /= 2
    return setting.values


def _in_units(setting: Setting) -> Setting:
    """With a step of each parameter that changes some rate about e-fold, be it an energy in joules."""
    process = setting.process
    for is_nudged in (False, True):  # At the start itself, a parameter may have no effect.
        unsigned = tuple(s for s in setting.free if _kind(process, s) == "any" and s not in setting.units)
        if not unsigned:
            break
        values = _nudged(setting) if is_nudged else setting.values
        rates = process.numbers(values).inputs[:SHAPE, None]
        slopes = abs(process.jacobian(unsigned, values)[:SHAPE]) / numpy.where(rates > 0, rates, numpy.inf)
        found = {
            symbol: 1.0 if 0.1 <= slope <= 10 else 1 / slope
            for symbol, slope in zip(unsigned, slopes.max(axis=0).tolist(), strict=True)
            if slope
        }
        setting = replace(setting, units=setting.units | found)
    return setting


def _identifiable(setting: Setting) -> Setting:
    """Fix the parameter that only sets the scale, count others that add nothing, and settle on a root.

    All is decided at a point with no special structure.
    """
    process, values = setting.process, _nudged(setting)
    at = process.numbers(values)
    jacobian = process.jacobian(setting.free, values)
    rates = numpy.append(at.inputs[:SPEED], [0, 0, 0])
    scale = [rates]
    if not process.definition.scaled:  # Then the scale is seen, and the speed is one more way to change it.
        jacobian += numpy.outer(rates, jacobian[SPEED] / at.inputs[SPEED])
        jacobian[SPEED] = 0.0
        scale = []
    basis: list[Vector] = []
    fixed: set[int] = set()
    undetermined = 0
    for k in sorted(range(len(setting.free)), key=lambda k: _kind(process, setting.free[k]) == "positive"):
        column = jacobian[:, k]
        if _kind(process, setting.free[k]) == "frequency":
            continue
        if column.any() and _are_independent([*basis, column, *scale]):
            basis.append(column)
        elif column.any() and not fixed and _are_independent([*basis, column]):
            fixed.add(k)
        else:  # Fixing b in a + b would put a bound on the sum.
            undetermined += 1
    free = tuple(symbol for k, symbol in enumerate(setting.free) if k not in fixed)
    start = setting.values
    if not process.definition.is_rational or not process.jacobian(free, start).any(axis=0).all():
        # Where all such parameters are 0, a product of two has a saddle, and a minimum has a kink.
        start = start | {
            symbol.name: values[symbol.name] for symbol in free if _kind(process, symbol) == "any"
        }
    return replace(
        setting,
        values=start,
        free=free,
        undetermined=undetermined,
        is_irreversible_when_free=not at.is_reversible,
    )


def _are_independent(columns: list[Vector]) -> bool:
    return bool(
        numpy.linalg.matrix_rank([column / abs(column).max() for column in columns], 1e-10) == len(columns)
    )
