"""A chain in double precision, for any size. Nothing is subtracted, so small results keep their digits."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy

from ratesym.chains.embedding import embedded_rates
from ratesym.chains.probabilities import is_by_columns
from ratesym.chains.structure import Structure
from ratesym.checks.cycles import Cycles
from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector, stochastic
from ratesym.core.errors import RatesymError
from ratesym.core.random import as_rng
from ratesym.data.states import state_index
from ratesym.data.tables import MAX_DENSE_STATES, unlabelled, without_negative_noise
from ratesym.formulas.proof import Proof, Step
from ratesym.markov.elimination import Elimination, stationary_law
from ratesym.markov.powers import power_by_squaring
from ratesym.markov.sampling import MAX_DRAWS, Sampler, States
from ratesym.models.model import Model
from ratesym.substitution.validation import state_names

_BALANCED = 1e-10


class FloatChain(Structure):
    """Transition probabilities as floats. Results are NumPy arrays in the order of `states`."""

    def __init__(self, matrix: Any, states: Iterable[object] | None = None, name: str = "The chain") -> None:
        matrix, states = unlabelled(matrix, states)
        try:
            table = numpy.asarray(matrix, float)
        except (TypeError, ValueError):
            raise RatesymError("A FloatChain needs a square matrix of numbers.") from None
        if table.ndim != 2 or not 2 <= len(table) == table.shape[1] <= MAX_DENSE_STATES:
            raise RatesymError(
                f"Expected a square matrix of 2 to {MAX_DENSE_STATES} states, not the shape {table.shape}."
            )
        self.name, self.states = name, state_names(states, len(table))
        table = without_negative_noise(table)
        self.matrix = stochastic(table.T if is_by_columns(table, self.states) else table)
        self.matrix.flags.writeable = False
        self.possible = self.matrix > 0

    def power(self, steps: int) -> Vector:
        """The chances of being in each state after that many steps."""
        count = whole_number(steps, "The number of steps", 0, 10**30)
        return power_by_squaring(
            self.matrix, count, numpy.eye(len(self.states)), lambda a, b: stochastic(a @ b)
        )

    def _class_law(self, group: list[int]) -> Vector:
        inside = self.matrix if len(group) == len(self.states) else self.matrix[numpy.ix_(group, group)]
        return stationary_law(inside)

    def stationary(self) -> Vector:
        """One row for each closed class. Every stationary distribution is a mixture of them."""
        laws = numpy.zeros((len(self.closed_indices), len(self.states)))
        for law, group in zip(laws, self.closed_indices, strict=True):
            law[group] = self._class_law(group)
        return laws

    def _totals(self, moving: Any, gains: Vector) -> Vector:
        """Mean totals of the gains while the chain stays among the marked states; 0 for the others."""
        totals, rows = numpy.zeros(gains.shape), self.matrix[moving]
        totals[moving] = Elimination(rows[:, moving], rows[:, ~moving].sum(axis=1)).rewards(gains[moving])
        return totals

    def absorption(self) -> Vector:
        """From each state, the chance of ending in each closed class."""
        members = numpy.zeros((len(self.states), len(self.closed_indices)))
        for column, group in enumerate(self.closed_indices):
            members[group, column] = 1.0
        return members + self._totals(~members.any(axis=1), self.matrix @ members)

    def absorption_steps(self) -> Vector:
        """From each state, the mean number of steps until a closed class is entered."""
        return self.hitting_times([state for group in self.closed_classes for state in group])

    def hitting_times(self, targets: str | Iterable[str]) -> Vector:
        """The mean number of steps to reach any target: 0 from a target, and inf if it may never happen."""
        indices, is_sure = self.sure_to_hit(targets)
        moving = is_sure.copy()
        moving[indices] = False
        return numpy.where(is_sure, self._totals(moving, numpy.ones((len(moving), 1)))[:, 0], numpy.inf)

    def limit(self) -> Vector | None:
        """The limit of Pⁿ, or None if a closed class is periodic, so that there is none."""
        return self.absorption() @ self.stationary() if self.period == 1 else None

    def reversibility(self) -> Proof:
        """Detailed balance to ten digits. An exact chain gives an exact proof."""
        one_way = numpy.argwhere(self.possible & ~self.possible.T)
        if len(one_way):
            source, target = (self.states[k] for k in one_way[0])
            holds, reason = False, f"{source} steps to {target}, but {target} never steps to {source}."
        else:
            flows = self.stationary().sum(axis=0)[:, None] * self.matrix
            gaps = abs(flows - flows.T) / numpy.maximum(flows + flows.T, 1e-290)
            i, j = numpy.unravel_index(gaps.argmax(), gaps.shape)
            holds = bool(gaps[i, j] <= _BALANCED)
            reason = (
                "At stationarity the flows there and back agree, for every two states, to ten digits."
                if holds
                else f"The stationary flow from {self.states[i]} to {self.states[j]} is {flows[i, j]:.6g}, "
                f"but the flow back is {flows[j, i]:.6g}."
            )
        verdict = f"{self.name} is {'' if holds else 'not '}reversible."
        return Proof(verdict, holds, [], (Step(reason),), Cycles(self.matrix, _BALANCED))

    def rate_matrix(self, t: float = 1.0) -> Model:
        """A model whose P(t) is this matrix. Raises RatesymError, with the reason, if there is none."""
        if not (isinstance(t, int | float) and 0 < t < math.inf):
            raise RatesymError(f"The time must be a positive number, not {t!r}.")
        rates = (embedded_rates(self.matrix, self.states) / t).astype(object)
        numpy.fill_diagonal(rates, "*")
        return Model(rates, self.states, self.name)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.matrix)

    def sample(self, steps: int, start: str | None = None, seed: Any = None) -> States:
        """A path of steps + 1 states, as positions in `states`. By default it starts at stationarity."""
        steps, rng = whole_number(steps, "The number of steps", 0, MAX_DRAWS), as_rng(seed)
        if start is None and len(self.closed_indices) > 1:
            raise RatesymError("The chain has several closed classes, so name a state to start in.")
        first = (
            rng.choice(len(self.states), p=self.stationary()[0])
            if start is None
            else state_index(self, start)
        )
        return self._sampler.walk(int(first), steps, rng)
