"""Which models compete on an alignment."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, cached_property

from ratesym.core.errors import RatesymError, listed, located, notify
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import DNA, PROTEIN, RNA
from ratesym.data.encoding import visible_states
from ratesym.data.site_patterns import Patterns, patterns_of
from ratesym.phylo.likelihood.ascertainment import (
    refuse_constant_columns,
    variable_only,
    without_free_invariant,
)
from ratesym.phylo.selection.candidates import VARIATIONS, Candidate, Estimate
from ratesym.phylo.selection.tabulated import TabulatedCandidate
from ratesym.phylo.selection.usual import DIGITS, character_models, usual_states, usual_tables
lazy from ratesym.phylo.selection.listed import Listed, ListedCandidate


def _letters(states: tuple[str, ...]) -> frozenset[str]:
    """What a model sees in the data. Likelihoods can be compared only where that is the same."""
    letters = frozenset(state.upper() for state in visible_states(states))
    return frozenset(DNA) if letters == set(RNA) else letters


class Field:
    """The listed models and, unless `only` says otherwise, the usual ones for the data."""

    def __init__(self, alignment: Alignment, models: Sequence[Listed], only: bool) -> None:
        self.alignment = alignment
        self.listed = [family for model in models for family in model.families()]
        self._patterns_of = cache(lambda states: patterns_of(alignment, states))
        if only and not models:
            raise RatesymError("--only, or only=True in Python, needs some models to compare.")
        for model in models[1:]:
            if _letters(model.definition.states) != _letters(models[0].definition.states):
                raise RatesymError(
                    f"{models[0].label} and {model.label} have different states, so their likelihoods cannot "
                    "be compared. Compare each only with models of the same states."
                )
        for model in models:
            with located(model.label):
                self._patterns_of(model.definition.states)
        self.states = None if only else self._usual_states()

    def _usual_states(self) -> tuple[str, ...] | None:
        states = usual_states(self.alignment)
        if not self.listed:
            if states is None:
                raise RatesymError(
                    "The sequences are not DNA, protein, or characters coded 0 to 9, so there are no usual "
                    "models for them. Give a model of your own."
                )
            return states
        own = self.listed[0].definition.states
        if _letters(own) == set(digits := DIGITS[: len(_letters(own))]):
            return digits  # The data may lack the highest.
        if states is not None and _letters(own) == set(states):
            return states
        notify(
            f"The usual models do not have the states of {self.listed[0].label} ({listed(own, 5)}), so only "
            "the models that you listed were compared."
        )
        return None

    @cached_property
    def patterns(self) -> Patterns:
        """As the first candidate sees them."""
        return self._patterns_of(self.states or self.listed[0].definition.states)

    def candidates(self, is_corrected: bool) -> list[Candidate]:
        """Each comes after those that contain it. Under Lewis's correction, +I only stretches the tree."""

        @cache
        def patterns_for(states: tuple[str, ...]) -> Patterns:
            patterns = self._patterns_of(states)
            if is_corrected:
                refuse_constant_columns(patterns)
            return variable_only(patterns) if is_corrected else patterns

        allowed = [variation for variation in VARIATIONS if not (is_corrected and variation.has_invariant)]
        found: list[Candidate] = []
        models = self.listed
        if self.states in (DNA, PROTEIN):
            tables = usual_tables(self.alignment, self.states)
            patterns = patterns_for(self.states)
            found = [TabulatedCandidate(table, kind, patterns) for table in tables for kind in allowed]
        elif self.states:
            models = [*map(Listed.of, character_models(len(self.states))), *models]
        taken = {candidate.family + candidate.variation.suffix for candidate in found}
        for model in models:
            for variation in model.variations():
                if variation not in allowed or model.label + variation.suffix in taken:
                    continue
                taken.add(model.label + variation.suffix)
                with located(model.label):
                    parameterisation = model.parameterisation(self.alignment, variation)
                if is_corrected:
                    parameterisation = without_free_invariant(parameterisation)
                patterns = patterns_for(parameterisation.definition.states)
                found.append(ListedCandidate(model, variation, patterns, parameterisation))
        return found

    def asked_for(self, candidates: Sequence[Candidate]) -> set[Candidate]:
        """The listed models, with each of their variations."""
        names = {model.label + kind.suffix for model in self.listed for kind in model.variations()}
        return {other for other in candidates if other.family + other.variation.suffix in names}

    def worth_showing(self, estimates: Sequence[Estimate], asked_for: set[Candidate]) -> set[Candidate]:
        """Each listed model as it was written, and its best variation. The estimates are in order of BIC."""
        labels = {model.label for model in self.listed}
        own = [estimate.candidate for estimate in estimates if estimate.candidate in asked_for]
        best = {candidate.family: candidate for candidate in reversed(own)}
        return {*best.values(), *(other for other in own if other.family + other.variation.suffix in labels)}


def distinctly_named(models: Sequence[Listed], usual_names: Sequence[str]) -> list[Listed]:
    """Two `Model` objects may share a name and still differ, so each later one gets a number."""
    taken = set(usual_names)
    found = []
    for model in models:
        label = model.label
        number = 1
        while not isinstance(model.model, str) and label in taken:
            number += 1
            label = f"{model.label} ({number})"
        taken.add(label)
        found.append(replace(model, label=label))
    return found
