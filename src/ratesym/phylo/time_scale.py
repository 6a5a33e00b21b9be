"""Whether a model is scaled or taken as written, on a tree whose branch lengths are given and kept."""

from dataclasses import replace

import numpy
import sympy

from ratesym.core.errors import RatesymError, shortened
from ratesym.models.model import Model
from ratesym.substitution.definition import Definition

_DIGITS = 40
_STEP = sympy.Float("1e-15", _DIGITS)


def with_scaling_settled(definition: Definition, scaled: bool | None) -> Definition:
    """The definition with `scaled` as asked or, by default, unless it has an overall rate of its own.

    Its `speed` applies after any scaling.
    """
    if scaled not in (None, True, False):
        raise RatesymError(f"`scaled` is True, False or None, not {shortened(repr(scaled))}.")
    if definition.substitution_rate and definition.speed * definition.substitution_rate == 1:
        # This is how a model with hidden changes is scaled.
        definition = replace(definition, scaled=True, speed=sympy.S.One)
    if scaled is None:
        scaled = definition.scaled or (definition.speed == 1 and not _has_free_scale(definition))
    return replace(definition, scaled=bool(scaled))


def with_scaling_applied(model: Model, scaled: bool | None) -> Model:
    """The model whose rates are for one unit of branch length."""
    definition = with_scaling_settled(model.definition, scaled)
    if not definition.scaled:
        return Model.defined_by(definition)
    return model.scaled() if definition.speed == 1 else model.scaled().with_rate(definition.speed)


def time_unit(definition: Definition) -> str:
    """What a branch length measures, under a definition whose scaling is settled."""
    if not definition.scaled:
        return "that of the rates as written"
    if definition.speed != 1:
        return "that of the overall rate"
    return f"expected substitutions per {site_name(definition)}"


def site_name(definition: Definition) -> str:
    is_codon = all(len(state) == 3 and set(state) <= set("ACGT") for state in definition.states)
    return "codon" if is_codon else "site"


def _has_free_scale(definition: Definition) -> bool:
    """Whether some change of the parameters multiplies every rate by one factor.

    That is so if, at a point with no special structure, the gradients of the log rates span (1, …, 1).
    """
    rows = definition.general_rates or ()
    rates = list({rate for i, row in enumerate(rows) for j, rate in enumerate(row) if i != j and rate != 0})
    frequencies = set(definition.simplex.symbols)
    if not rates or any(rate.free_symbols <= frequencies for rate in rates):
        return False
    symbols = sorted({symbol for rate in rates for symbol in rate.free_symbols}, key=str)
    draws = numpy.random.default_rng(0).uniform(0.2, 0.8, len(symbols))
    point = {symbol: sympy.Float(draw, _DIGITS) for symbol, draw in zip(symbols, draws, strict=True)}
    gradients = []
    for rate in rates:
        value = rate.xreplace(point).evalf(_DIGITS)
        if value.is_zero or not value.is_finite:
            continue
        gradient = numpy.zeros(len(symbols), complex)
        for symbol in rate.free_symbols - frequencies:
            moved = rate.xreplace(point | {symbol: point[symbol] + _STEP}).evalf(_DIGITS)
            gradient[symbols.index(symbol)] = complex((moved / value - 1) / _STEP)
        gradients.append(gradient)
    if not gradients:
        return False
    direction = numpy.linalg.lstsq(gradients, numpy.ones(len(gradients)), rcond=1e-10)[0]
    return bool(abs(numpy.array(gradients) @ direction - 1).max() < 1e-8)
