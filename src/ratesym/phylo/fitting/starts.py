"""Where a fit starts, in what steps it moves, and which parameters are worth fitting at all."""

from contextlib import suppress
from dataclasses import replace

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed
from ratesym.phylo.fitting.coordinates import Coordinates, Kind, Values
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.fitting.parametric_model import ParametricModel, Symbols

# Values for the positive and for the signed parameters, to be tried in this order.
_STARTS = ((1.0, 0.0), (1.0, 1.0), (0.5, 0.25), (0.1, 0.1), (0.1, 0.01), (2.0, 2.0))
_PROPORTION_START = 0.15


def starting_parameterisation(parametric: ParametricModel, known: Values, free: Symbols) -> Parameterisation:
    """Ready for fitting. `known` has the parameters that are not free, and a start for any frequencies."""
    coordinates = Coordinates(parametric.definition, free)
    start = Parameterisation(parametric, _starting_values(parametric, coordinates, known), coordinates)
    return _identifiable(_in_units(start)) if free else start


def _starting_values(parametric: ParametricModel, coordinates: Coordinates, known: Values) -> Values:
    """In the model's order, and such that every rate that could be negative is above 0."""
    ranges = parametric.definition.site_rates.fitting
    order = [symbol.name for symbol in parametric.definition.symbols]
    first_error = None
    for positive, signed in _STARTS:
        by_kind = {Kind.POSITIVE: positive, Kind.SIGNED: signed, Kind.PROPORTION: _PROPORTION_START}
        values = known | {
            symbol.name: ranges[symbol].start if kind is Kind.SITE_RATES else by_kind[kind]
            for symbol, kind in coordinates.kinds.items()
            if symbol.name not in known
        }
        try:
            if not coordinates.symbols or (parametric.at(values).inputs[parametric.guarded] > 0).all():
                return {name: values[name] for name in order} | values
        except RatesymError as error:
            first_error = first_error or error
    raise first_error or RatesymError(
        f"Cannot find values of {listed(coordinates.symbols)} to start from. Give them values."
    )


def _nudged(start: Parameterisation) -> Parameterisation:
    """At allowed values near the start, with no special structure."""
    nudge = numpy.random.default_rng(0).uniform(0.05, 0.2, len(start.free))
    for _ in range(40):
        nudged = start.moved_to(start.point + nudge)
        with suppress(RatesymError):
            start.parametric.at(nudged.values)
            return nudged
        nudge /= 2
    return start


def _in_units(start: Parameterisation) -> Parameterisation:
    """With a step of each signed parameter that changes some rate about e-fold, be it an energy in joules."""
    parametric = start.parametric
    rates_and_speed = slice(parametric.layout.speed + 1)
    units = dict(start.coordinates.units)
    for is_nudged in (False, True):  # At the start itself, a parameter may have no effect.
        kinds = start.coordinates.kinds
        pending = tuple(symbol for symbol in kinds if kinds[symbol] is Kind.SIGNED and symbol not in units)
        if not pending:
            break
        at = _nudged(start) if is_nudged else start
        rates = at.numeric.inputs[rates_and_speed, None]
        jacobian = parametric.jacobian(pending, at.values)[rates_and_speed]
        effects = (abs(jacobian) / numpy.where(rates > 0, rates, numpy.inf)).max(axis=0)
        for symbol, effect in zip(pending, effects.tolist(), strict=True):
            if effect:
                units[symbol] = 1.0 if 0.1 <= effect <= 10 else 1 / effect
        start = replace(start, coordinates=replace(start.coordinates, units=dict(units)))
    return start


def _identifiable(start: Parameterisation) -> Parameterisation:
    """Fix the parameter that only sets the scale, count others that add nothing, and settle on a root.

    All is decided at a point with no special structure.
    """
    parametric = start.parametric
    layout = parametric.layout
    kinds = start.coordinates.kinds
    generic = _nudged(start)
    inputs = generic.numeric.inputs
    jacobian = parametric.jacobian(start.free, generic.values)
    scaling = numpy.zeros(len(inputs))
    scaling[layout.rates] = inputs[layout.rates]
    if parametric.definition.scaled:
        unseen = [scaling]
    else:  # Then the scale is seen, and the speed is one more way to change it.
        unseen = []
        jacobian += numpy.outer(scaling, jacobian[layout.speed] / inputs[layout.speed])
        jacobian[layout.speed] = 0.0
    columns = dict(zip(start.free, jacobian.T, strict=True))
    basis: list[Vector] = []
    fixed = None
    redundant = 0
    for symbol in sorted(start.free, key=lambda symbol: kinds[symbol] is Kind.POSITIVE):
        column = columns[symbol]
        if kinds[symbol] is Kind.FREQUENCY:
            continue
        if column.any() and _are_independent([*basis, column, *unseen]):
            basis.append(column)
        elif column.any() and fixed is None and _are_independent([*basis, column]):
            fixed = symbol
        else:  # Fixing b in a + b would put a bound on the sum.
            redundant += 1
    if fixed is not None:
        start = start.with_fixed(fixed, start.values[fixed.name])
    signed = [symbol.name for symbol in start.free if kinds[symbol] is Kind.SIGNED]
    if signed and not (
        parametric.definition.is_rational and parametric.jacobian(start.free, start.values).any(axis=0).all()
    ):
        # Where all such parameters are 0, a product of two has a saddle, and a minimum has a kink.
        start = start.with_values({name: generic.values[name] for name in signed})
    return replace(start, redundant=redundant, is_irreversible_when_free=not generic.numeric.is_reversible)


def _are_independent(columns: list[Vector]) -> bool:
    rank = numpy.linalg.matrix_rank([column / abs(column).max() for column in columns], 1e-10)
    return bool(rank == len(columns))
