"""What follows from which steps of a chain are possible, whatever their probabilities."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError
from ratesym.data.states import state_index, state_indices

MAX_PATH_STATES = 5_000_000


class Structure:
    """The part that exact and floating chains share. `matrix[i, j]` is the chance of a step from i to j."""

    name: str
    states: tuple[str, ...]
    matrix: Any
    possible: NDArray[numpy.bool_]

    def __repr__(self) -> str:
        return f"<{self.name}: {type(self).__name__} of {len(self.states)} states>"

    @cached_property
    def class_indices(self) -> list[list[int]]:
        if self.possible.all():
            return [list(range(len(self.states)))]
        groups: dict[int, list[int]] = {}
        for state, label in enumerate(connected_components(csr_array(self.possible), connection="strong")[1]):
            groups.setdefault(label, []).append(state)
        return list(groups.values())

    @cached_property
    def closed_indices(self) -> list[list[int]]:
        return [c for c in self.class_indices if not numpy.delete(self.possible[c].any(axis=0), c).any()]

    def _named(self, groups: Iterable[list[int]]) -> list[tuple[str, ...]]:
        return [tuple(self.states[k] for k in group) for group in groups]

    @property
    def classes(self) -> list[tuple[str, ...]]:
        """The sets of states that communicate, in the order of their first states."""
        return self._named(self.class_indices)

    @property
    def closed_classes(self) -> list[tuple[str, ...]]:
        return self._named(self.closed_indices)

    @property
    def transient_states(self) -> tuple[str, ...]:
        recurrent = {k for group in self.closed_indices for k in group}
        return tuple(state for k, state in enumerate(self.states) if k not in recurrent)

    @cached_property
    def periods(self) -> list[int]:
        """The period of each closed class."""
        periods = []
        for group in self.closed_indices:
            inside = self.possible[numpy.ix_(group, group)]
            if inside.diagonal().any():
                periods.append(1)
                continue
            # Every cycle's length is a sum of the amounts by which its steps miss a breadth-first tree.
            depths = shortest_path(csr_array(inside), unweighted=True, indices=0).astype(int)
            sources, targets = numpy.nonzero(inside)
            periods.append(int(numpy.gcd.reduce(depths[sources] + 1 - depths[targets])))
        return periods

    @property
    def period(self) -> int:
        """The period with which Pⁿ cycles in the long run. It has a limit exactly when this is 1."""
        return math.lcm(*self.periods)

    def leads_to(self, targets: list[int], avoiding: list[int]) -> NDArray[numpy.bool_]:
        """Which states have a path to the targets that takes no step from an avoided state."""
        reached, steps = numpy.zeros(len(self.states), bool), self.possible.copy()
        steps[avoiding], frontier = False, numpy.array(targets, int)
        while len(frontier):
            reached[frontier] = True
            frontier = numpy.flatnonzero(steps[:, frontier].any(axis=1) & ~reached)
        return reached

    def sure_to_hit(self, targets: str | Iterable[str]) -> tuple[list[int], NDArray[numpy.bool_]]:
        """The targets' positions, and which states reach them with probability 1."""
        if not (indices := state_indices(self, targets)):
            raise RatesymError("Name at least one state to reach.")
        lost = numpy.flatnonzero(~self.leads_to(indices, []))
        return indices, ~self.leads_to(list(lost), indices)

    def path_probability(self, path: str | Iterable[str]) -> Any:
        """The chance of following the path, given its first state."""
        if not (indices := state_indices(self, path)):
            raise RatesymError("A path needs at least one state.")
        return math.prod(self.matrix[step] for step in pairwise(indices))

    def paths(self, start: str, end: str, steps: int) -> dict[tuple[str, ...], Any]:
        """Every possible path with that many steps, and its probability."""
        steps = whole_number(steps, "The number of steps", 0, 10_000)
        first, last, graph = (
            state_index(self, start),
            state_index(self, end),
            csr_array(self.possible, dtype=float),
        )
        ways = [numpy.arange(len(self.states)) == last]
        counts = ways[0].astype(float)
        for _ in range(steps):
            counts = numpy.minimum(graph @ counts, MAX_PATH_STATES)
            ways.append(counts > 0)
        if counts[first] * (steps + 1) >= MAX_PATH_STATES:
            raise RatesymError(
                f"There are too many paths to list. Their total probability is in power({steps})."
            )
        found: list[tuple[tuple[int, ...], Any]] = (
            [((first,), self.matrix[0, 0] ** 0)] if ways[steps][first] else []
        )
        for left in reversed(range(steps)):
            onward = {
                i: numpy.flatnonzero(self.possible[i] & ways[left]).tolist()
                for i in {p[-1] for p, _ in found}
            }
            found = [
                ((*path, j), chance * self.matrix[path[-1], j])
                for path, chance in found
                for j in onward[path[-1]]
            ]
        return {tuple(self.states[k] for k in path): chance for path, chance in found}
