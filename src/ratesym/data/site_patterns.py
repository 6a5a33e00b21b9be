"""An alignment as its distinct columns, each with a weight."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.data.alignment import Alignment
from ratesym.data.empty_sequences import names_with_data
from ratesym.data.encoding import Codes, possible_states, visible_states


@dataclass(frozen=True, eq=False)
class Patterns:
    """`allowed[codes[sequence, pattern]]` is 1 at each possible state. `of_site` is a site's pattern.

    Each row of `letters` is 1 at the states that are seen as one letter, or codon. `is_variable_only` says
    that constant columns could not have been sampled, so that Lewis's correction applies.
    """

    names: tuple[str, ...]
    codes: Codes
    allowed: Vector
    weights: Vector
    of_site: NDArray[numpy.intp]
    letters: Vector
    is_variable_only: bool = False

    @cached_property
    def has_data(self) -> NDArray[numpy.bool_]:
        """For each pattern."""
        return numpy.asarray(self.codes.any(axis=0))

    @cached_property
    def is_constant(self) -> NDArray[numpy.bool_]:
        """For each pattern, whether it has data and one state would fit every sequence."""
        is_allowed = self.allowed > 0
        shared = is_allowed[self.codes[0]]
        for row in self.codes[1:]:
            shared &= is_allowed.take(row, axis=0)
        return numpy.asarray(shared.any(axis=1) & self.has_data)

    @property
    def is_plainly_constant(self) -> NDArray[numpy.bool_]:
        """For each pattern, whether it is constant without the help of a gap or an ambiguity code."""
        return numpy.asarray((self.codes == self.codes[0]).all(axis=0) & self.has_data)

    def sites(self, is_chosen: NDArray[numpy.bool_]) -> NDArray[numpy.intp]:
        """Those of the chosen patterns, counting from 1."""
        return numpy.flatnonzero(is_chosen[self.of_site]) + 1

    @property
    def least_length(self) -> float:
        """For a fitted branch. It is IQ-TREE's, so that it reads our trees unchanged."""
        return min(1e-6, 0.1 / len(self.of_site))

    def impossible_site(self, logs: Vector) -> int | None:
        """The first, counting from 1, whose pattern has a log-likelihood of minus infinity."""
        return int(logs[self.of_site].argmin()) + 1 if logs.min() == -numpy.inf else None

    def resampled(self, rng: numpy.random.Generator) -> Patterns:
        """As many sites, drawn with replacement."""
        counts = rng.multinomial(len(self.of_site), self.weights / self.weights.sum())
        kept = counts[counts > 0]
        return replace(
            self,
            codes=self.codes[:, counts > 0],
            weights=kept.astype(float),
            of_site=numpy.arange(len(kept)).repeat(kept),
        )


def patterns_of(alignment: Alignment, states: tuple[str, ...], keeps_empty: bool = False) -> Patterns:
    """Of the sequences that have data, unless it `keeps_empty` ones."""
    patterns = _all_patterns(alignment, states)
    has_data = numpy.asarray(patterns.codes.any(axis=1))
    if has_data.all() or (keeps_empty and has_data.any()):
        return patterns
    return replace(patterns, names=names_with_data(patterns.names, has_data), codes=patterns.codes[has_data])


@lru_cache(maxsize=1)
def _all_patterns(alignment: Alignment, states: tuple[str, ...]) -> Patterns:
    codes, allowed = possible_states(alignment, states)
    columns = numpy.ascontiguousarray(codes.T)
    _, first, of_site, weights = numpy.unique(
        columns.view(f"V{columns[0].nbytes}").ravel(),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    seen = [visible_states((state,))[0] for state in states]
    letters = numpy.equal.outer(visible_states(states), seen).astype(float)
    return Patterns(alignment.names, codes[:, first], allowed, weights.astype(float), of_site, letters)
