"""What follows from which steps of a chain are possible, whatever their probabilities."""

import math
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy
import sympy
from numpy.typing import NDArray
lazy from scipy.sparse import csr_array

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError
from ratesym.data.states import state_index, state_indices
from ratesym.markov import reachability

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
    def closed_indices(self) -> list[list[int]]:
        """The closed classes, as positions in `states`."""
        return reachability.closed_classes(self.possible)

    def _named(self, groups: Iterable[list[int]]) -> list[tuple[str, ...]]:
        return [tuple(self.states[k] for k in group) for group in groups]

    @property
    def classes(self) -> list[tuple[str, ...]]:
        """The sets of states that communicate, in the order of their first states."""
        return self._named(reachability.communicating_classes(self.possible))

    @property
    def closed_classes(self) -> list[tuple[str, ...]]:
        """The classes that the chain never leaves."""
        return self._named(self.closed_indices)

    @property
    def transient_states(self) -> tuple[str, ...]:
        """The states that are in no closed class."""
        recurrent = {k for group in self.closed_indices for k in group}
        return tuple(state for k, state in enumerate(self.states) if k not in recurrent)

    @cached_property
    def periods(self) -> list[int]:
        """The period of each closed class."""
        return [reachability.period(self.possible[numpy.ix_(group, group)]) for group in self.closed_indices]

    @property
    def period(self) -> int:
        """The period with which Pⁿ cycles in the long run. It has a limit exactly when this is 1."""
        return math.lcm(*self.periods)

    def _sure_to_hit(self, targets: str | Iterable[str]) -> tuple[list[int], NDArray[numpy.bool_]]:
        """The targets' positions, and which states reach them with probability 1."""
        if not (indices := state_indices(self, targets)):
            raise RatesymError("Name at least one state to reach.")
        return indices, reachability.sure_to_reach(self.possible, indices)

    def path_probability(self, path: str | Iterable[str]) -> float | sympy.Expr:
        """Compute the probability of following a path, given its first state.

        Parameters
        ----------
        path : str or iterable of str
            The states in order, as a list or separated by commas.

        Returns
        -------
        float or sympy.Expr
            A float for a `FloatChain`, and exact for a `Chain`.
        """
        if not (indices := state_indices(self, path)):
            raise RatesymError("A path needs at least one state.")
        return math.prod(self.matrix[step] for step in pairwise(indices))

    def paths(self, start: str, end: str, steps: int) -> dict[tuple[str, ...], float | sympy.Expr]:
        """List every possible path of a given length between two states.

        Parameters
        ----------
        start, end : str
            The first and the last state.
        steps : int
            The number of steps.

        Returns
        -------
        dict
            Each path's probability, by its tuple of states.
        """
        steps = whole_number(steps, "The number of steps", 0, 10_000)
        first = state_index(self, start)
        last = state_index(self, end)
        graph = csr_array(self.possible, dtype=float)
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
