"""From the model, values and options that a user gives to a `Parameterisation` for trees."""

import numbers
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Literal

import numpy
import sympy

from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.data.alignment import Alignment
from ratesym.data.encoding import encode, visible_states
from ratesym.data.inputs import FrequenciesLike
from ratesym.models import catalogue
from ratesym.models.model import Model
from ratesym.models.named_values import values_in
from ratesym.models.names import ModelName
from ratesym.phylo.fitting.coordinates import ParameterValue, Values
from ratesym.phylo.fitting.frequencies import counted_frequencies, frequency_labels, is_by_position
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.fitting.parametric_model import ParametricModel, parametric_model_of
from ratesym.phylo.fitting.starts import starting_parameterisation
from ratesym.phylo.root_distribution import Root, RootLike, root_distribution, scaling_with_root
from ratesym.phylo.time_scale import with_scaling_settled
from ratesym.substitution.definition import Definition
from ratesym.substitution.site_rates.catalogue import MAX_CATEGORIES

type FrequencyOption = Literal["observed", "estimated"] | FrequenciesLike | None

_RAREST = 1e-6


@dataclass(frozen=True)
class ModelOptions:
    """The keywords of `likelihood`, and whether branch lengths take the place of an overall rate."""

    categories: int | None = None
    frequencies: FrequencyOption = None
    scaled: bool | None = None
    fits_lengths: bool = False
    root: RootLike | None = None


def parameterise(
    alignment: Alignment, model: str | Model, given: Mapping[str, ParameterValue], options: ModelOptions
) -> Parameterisation:
    frequencies = options.frequencies
    scaled = options.scaled
    if isinstance(model, str):
        name = catalogue.parsed_name(model)
        model = _named(str(name.without_values()))
        if frequencies is None and asks_for_estimated_frequencies(name, model):
            frequencies = "estimated"
        if scaled is None:
            scaled = True
        given = with_named_values(name, model, given)
    model = catalogue.as_model(model)
    asks_for_frequencies = frequencies is not None or (
        "pi" in given and all(symbol.name != "pi" for symbol in model.parameters)
    )
    if asks_for_frequencies and not model.definition.simplex.symbols:
        model = model.with_frequencies()
    if not isinstance(frequencies, str | None):
        given = {**given, "frequencies": frequencies}
        frequencies = None
    elif frequencies not in (None, "observed", "estimated"):
        raise RatesymError(
            f'The frequencies must be "observed", "estimated" or numbers, not {shortened(repr(frequencies))}.'
        )
    root = root_distribution(model.definition, options.root)
    scaled = scaling_with_root(model.definition, root, scaled)
    definition = with_scaling_settled(_in_categories(model.definition, options.categories), scaled)
    if options.fits_lengths:
        definition = _without_overall_rate(definition, given)
    parametric, values = with_given_values(definition, given, root)
    free = tuple(symbol for symbol in parametric.definition.symbols if symbol.name not in values)
    simplex = parametric.definition.simplex
    observed = 0
    if simplex.symbols and simplex.symbols[0] in free:
        counted = _observed(parametric.definition, alignment)
        if counted is not None and frequencies != "estimated":
            free = tuple(symbol for symbol in free if symbol not in simplex.symbols)
            observed = len(counted) - (3 if is_by_position(simplex, definition.states) else 1)
        elif is_by_position(simplex, definition.states):
            raise RatesymError("The frequencies of +F3X4 are counted or given, and cannot be estimated.")
        weights = numpy.ones(len(simplex.symbols)) if counted is None else counted
        weights *= float(simplex.total) / weights.sum()
        values |= dict(zip(map(str, simplex.symbols), weights.tolist(), strict=True))
    return replace(starting_parameterisation(parametric, values, free), observed=observed)


def asks_for_estimated_frequencies(name: ModelName, model: Model) -> bool:
    """UNREST+FO has no frequencies apart from its rates."""
    return "FO" in name.suffixes and bool(model.definition.simplex.symbols)


def with_named_values(
    name: ModelName, model: Model, given: Mapping[str, ParameterValue]
) -> dict[str, ParameterValue]:
    """The given values and those in the braces of the model's name."""
    values = values_in(name, model.definition)
    if twice := values.keys() & given.keys():
        raise RatesymError(
            f"{listed(sorted(twice))}: there is a value in the model's name, and another besides."
        )
    return {**values, **given}


@lru_cache(maxsize=8)
def _named(name: str) -> Model:
    """A named model is scaled by number later, which spares the algebra."""
    return catalogue.model(name, scaled=False)


def _in_categories(definition: Definition, count: int | None) -> Definition:
    suffix = definition.site_rates.suffix
    if count is not None:
        count = whole_number(count, "The number of categories", 1, MAX_CATEGORIES)
        if not suffix:
            raise RatesymError(f"Rate categories need a model with +G, and {definition.name} has none.")
    site_rates = definition.site_rates.discrete(count)
    if count not in (None, site_rates.count):
        raise RatesymError(
            f"The parameters of {definition.name} are for {site_rates.count} categories, not {count}. "
            f"Write the number in the model's name, in place of that in {suffix}."
        )
    before, found, after = definition.name.rpartition(suffix or " ")
    name = before + site_rates.suffix + after if suffix and found else definition.name
    return replace(definition, name=name, site_rates=site_rates)


def _without_overall_rate(definition: Definition, given: Mapping[str, ParameterValue]) -> Definition:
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


def _is_plain_number(value: object) -> bool:
    if isinstance(value, sympy.Expr):
        return bool(value.is_number and value.is_real)
    return isinstance(value, numbers.Real)


def with_given_values(
    definition: Definition, given: Mapping[str, ParameterValue], root: Root = None
) -> tuple[ParametricModel, Values]:
    """Plain numbers are kept apart from the model, which spares the algebra of `subs`."""
    parametric = parametric_model_of(definition, root)
    values = parametric.parameters.assign(given)
    plain = {symbol: float(value) for symbol, value in values.items() if _is_plain_number(value)}
    frequencies = set(definition.simplex.symbols)
    if not frequencies <= plain.keys():
        plain = {symbol: value for symbol, value in plain.items() if symbol not in frequencies}
    if others := {symbol: value for symbol, value in values.items() if symbol not in plain}:
        substituted = Model.defined_by(replace(definition, scaled=False)).subs(others).definition
        parametric = parametric_model_of(replace(substituted, scaled=definition.scaled), root)
    return parametric, {symbol.name: value for symbol, value in plain.items()}


def _observed(definition: Definition, alignment: Alignment) -> Vector | None:
    """None if the frequencies are not those of states or bases."""
    known = {state.casefold() for state in definition.states} | set("acgt")
    is_known = known.issuperset(frequency_labels(definition.simplex))
    if not (is_known or is_by_position(definition.simplex, definition.states)):
        return None
    visible = visible_states(definition.states)
    found = counted_frequencies(definition.simplex, visible, alignment, encode(alignment, visible))
    return numpy.maximum(list(found.values()), _RAREST)
