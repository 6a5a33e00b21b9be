"""An alignment as its distinct columns, each with a weight."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy

from ratesym.codegen.runtime import Vector
from ratesym.core.alignment import Alignment
from ratesym.phylo.encoding import possible_states


@dataclass(frozen=True, eq=False)
class Patterns:
    """`allowed[codes[sequence, pattern]]` is 1 at each possible state. `of_site` is a site's pattern."""

    names: tuple[str, ...]
    codes: Any
    allowed: Vector
    weights: Vector
    of_site: Any

    @property
    def least_length(self) -> float:
        """For a fitted branch. It is IQ-TREE's, so that it reads our trees unchanged."""
        return min(1e-6, 0.1 / len(self.of_site))

    def impossible_site(self, logs: Vector) -> int | None:
        """The first, counting from 1, whose pattern has a log-likelihood of minus infinity."""
        return int(logs[self.of_site].argmin()) + 1 if logs.min() == -numpy.inf else None

    def resampled(self, chooser: numpy.random.Generator) -> "Patterns":
        """As many sites, drawn with replacement."""
        counts = chooser.multinomial(len(self.of_site), self.weights / self.weights.sum())
        kept = counts[counts > 0]
        return Patterns(
            self.names,
            self.codes[:, counts > 0],
            self.allowed,
            kept.astype(float),
            numpy.arange(len(kept)).repeat(kept),
        )


@lru_cache(maxsize=1)
def patterns_of(alignment: Alignment, states: tuple[str, ...]) -> Patterns:
    codes, allowed = possible_states(alignment, states)
    columns = numpy.ascontiguousarray(codes.T)
    _, first, of_site, weights = numpy.unique(
        columns.view(f"V{columns[0].nbytes}").ravel(),
        return_index=True,
        return_inverse=True,
        return_counts=True,
    )
    return Patterns(alignment.names, codes[:, first], allowed, weights.astype(float), of_site)
