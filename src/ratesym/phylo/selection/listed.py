"""Any model at all as a candidate, by way of its symbolic definition."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from ratesym.core.errors import RatesymError, shortened
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import PROTEIN
from ratesym.data.site_patterns import Patterns
from ratesym.io.edge_text import ARROW
from ratesym.models import catalogue
from ratesym.models.model import Model
from ratesym.models.names import CALL, Part
from ratesym.phylo.fitting.coordinates import Kind, ParameterValue
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.model_options import FrequencyOption, ModelOptions, parameterise
from ratesym.phylo.likelihood.objective import fit
from ratesym.phylo.selection.candidates import (
    GAMMA_CATEGORIES,
    UNIFORM,
    VARIATIONS,
    Candidate,
    Engines,
    Estimate,
    Start,
    Variation,
)
from ratesym.substitution.definition import Definition

# These are fitted as logarithms and log-odds, which have no gradient left at the ends of their ranges.
_LEAST_STARTING_INVARIANT = 0.02
_MOST_STARTING_INVARIANT = 0.9
_MOST_STARTING_SHAPE = 10.0
_MOST_STARTING_FACTOR = 50.0


def label_of(text: str) -> str:
    """Without +ASC. A plain name gets the catalogue's spelling, by which a usual model is recognised."""
    name = catalogue.parsed_name(text).without("ASC")
    if not catalogue.is_named(name.base.name) or name != name.without_values() or "FO" in name.suffixes:
        return re.sub(r"(?i)\s*\+\s*ASC(_LEWIS)?(?=\s*(\+|$))", "", text)
    parts = (Part(f"G{GAMMA_CATEGORIES}") if part.name == "G" else part for part in name.parts)
    return catalogue.model(str(replace(name, parts=tuple(parts))), scaled=False).name


@dataclass(frozen=True, eq=False)
class Listed:
    """A model that was asked for, with what `fit_tree` would take beside it. `label` has no +ASC."""

    label: str
    model: str | Model
    frequencies: FrequencyOption = None
    values: Mapping[str, ParameterValue] = field(default_factory=dict)
    asks_for_correction: bool = False

    @classmethod
    def of(cls, given: str | Model) -> Listed:
        if isinstance(given, Model):
            return cls(given.name, given)
        if not isinstance(given, str):
            raise RatesymError(f"Expected a model or its name, not {shortened(repr(given))}.")
        name = catalogue.parsed_name(given)
        return cls(label_of(given), str(name.without("ASC")), asks_for_correction="ASC" in name.suffixes)

    @cached_property
    def definition(self) -> Definition:
        model = catalogue.model(self.model, scaled=False) if isinstance(self.model, str) else self.model
        return model.definition

    def families(self) -> list[Listed]:
        """Itself, and the same with +F if it is a bare table for proteins."""
        definition = self.definition
        is_table = definition.states == PROTEIN and not definition.symbols and self.frequencies is None
        if not (is_table and self.variations() != (UNIFORM,)) or "+F" in self.label.upper():
            return [self]
        if not Model.defined_by(definition).analysis.is_reversible:
            return [self]
        return [self, replace(self, label=f"{self.label}+F", frequencies="observed")]

    def variations(self) -> tuple[Variation, ...]:
        """A model that says how its rates vary is taken as written, as are edges, which take no suffix."""
        if ARROW.search(self.label) and not CALL.fullmatch(self.label):
            return (UNIFORM,)
        site_rates = self.definition.site_rates
        return (UNIFORM,) if site_rates.suffix or site_rates.invariant != 0 else VARIATIONS

    def varied(self, variation: Variation) -> str | Model:
        model = self.model
        if isinstance(model, str):
            return model + variation.suffix
        if variation.has_gamma:
            model = model.with_site_rates(f"G{GAMMA_CATEGORIES}")
        return model.with_invariant() if variation.has_invariant else model

    def parameterisation(self, alignment: Alignment, variation: Variation) -> Parameterisation:
        options = ModelOptions(frequencies=self.frequencies, fits_lengths=True)
        return parameterise(alignment, self.varied(variation), self.values, options)


class ListedCandidate(Candidate):
    def __init__(
        self, listed: Listed, variation: Variation, patterns: Patterns, parameterisation: Parameterisation
    ) -> None:
        super().__init__(listed.label, variation, patterns)
        self.listed = listed
        self._first = parameterisation
        self.degrees_of_freedom = parameterisation.degrees_of_freedom
        self.is_rooted = parameterisation.is_rooted
        site_rates = parameterisation.definition.site_rates
        self._shape = str(site_rates.values[0]) if variation.has_gamma else None
        self._invariant = str(site_rates.invariant) if variation.has_invariant else None

    def contains(self, other: Candidate) -> bool:
        return isinstance(other, ListedCandidate) and super().contains(other)

    def _at(self, start: Start) -> Parameterisation:
        values = {}
        relative = start.relative
        if relative and relative.candidate.family == self.family:
            free = [symbol.name for symbol in self._first.free]
            values = {name: relative.values[name] for name in free if name in relative.values}
            if relative.candidate is not self and not self._first.parametric.guarded.any():
                for symbol, kind in self._first.coordinates.kinds.items():
                    if kind is Kind.POSITIVE and symbol.name in values:
                        usual = self._first.values[symbol.name]
                        low, high = usual / _MOST_STARTING_FACTOR, usual * _MOST_STARTING_FACTOR
                        values[symbol.name] = min(max(values[symbol.name], low), high)
        if self._shape:
            values[self._shape] = min(start.shape, _MOST_STARTING_SHAPE)
        if self._invariant:
            invariant = max(start.invariant, _LEAST_STARTING_INVARIANT)
            values[self._invariant] = min(invariant, _MOST_STARTING_INVARIANT)
        return self._first.with_values(values)

    def model_at(self, start: Start) -> NumericModel:
        return self._at(start).numeric

    def fit(self, engines: Engines, start: Start, tolerance: float) -> Estimate:
        first = self._at(start)
        engine = engines.at(self.patterns, first.numeric, start.topology)
        engine.refuse_impossible_data()
        found = fit(engine, first, tolerance)
        shape = found.values[self._shape] if self._shape else start.shape
        return Estimate(self, engine.log_likelihood(), engine.topology, found.numeric, shape, found.values)
