"""A chain in double precision, for any size. Nothing is subtracted, so small results keep their digits."""

import math
from collections.abc import Hashable, Iterable
from functools import cached_property

import numpy
from numpy.typing import NDArray

from ratesym.chains.probabilities import is_by_columns
from ratesym.chains.structure import Structure
from ratesym.checks.cycles import Cycles
from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector, stochastic
from ratesym.core.errors import RatesymError
from ratesym.core.random import Seed, as_rng
from ratesym.data.inputs import MatrixLike
from ratesym.data.states import state_index
from ratesym.data.tables import MAX_DENSE_STATES, unlabelled, without_negative_noise
from ratesym.formulas.proof import Proof, Step
from ratesym.markov.elimination import Elimination
from ratesym.markov.powers import stochastic_power
from ratesym.markov.sampling import MAX_DRAWS, Sampler, States
from ratesym.markov.stationary import stationary_distribution
from ratesym.models.model import Model
from ratesym.substitution.validation import state_names
lazy from ratesym.chains.embedding import embedded_rates

_BALANCED = 1e-10


class FloatChain(Structure):
    """A discrete-time Markov chain in double precision, whose results are NumPy arrays.

    Parameters
    ----------
    matrix : array, DataFrame or sparse matrix
        Transition probabilities. Percentages, rounded entries and columns that sum to 1 are accepted,
        with a notice.
    states : iterable of str, optional
        The states' names, if the matrix has no labels.
    name : str, optional
        What results and messages call the chain.

    Attributes
    ----------
    name : str
        The chain's name.
    states : tuple of str
        The states, in the order of all results.
    matrix : numpy.ndarray
        Entry [i, j] is the probability of a step from state i to state j.

    Examples
    --------
    >>> FloatChain([[0.9, 0.1], [0.3, 0.7]]).stationary()
    array([[0.75, 0.25]])
    """

    def __init__(
        self, matrix: MatrixLike, states: Iterable[Hashable] | None = None, name: str = "The chain"
    ) -> None:
        matrix, states = unlabelled(matrix, states)
        try:
            table = numpy.asarray(matrix, float)
        except TypeError, ValueError:
            raise RatesymError("A FloatChain needs a square matrix of numbers.") from None
        if table.ndim != 2 or not 2 <= len(table) == table.shape[1] <= MAX_DENSE_STATES:
            raise RatesymError(
                f"Expected a square matrix of 2 to {MAX_DENSE_STATES} states, not the shape {table.shape}."
            )
        self.name = name
        self.states = state_names(states, len(table))
        table = without_negative_noise(table)
        self.matrix = stochastic(table.T if is_by_columns(table, self.states) else table)
        self.matrix.flags.writeable = False
        self.possible = self.matrix > 0

    def power(self, steps: int) -> Vector:
        """Compute the transition probabilities after a number of steps.

        Parameters
        ----------
        steps : int
            The number of steps.

        Returns
        -------
        numpy.ndarray
            Entry [i, j] is the probability of being in state j, after starting in state i.
        """
        count = whole_number(steps, "The number of steps", 0, 10**30)
        return stochastic_power(self.matrix, count)

    def stationary(self) -> Vector:
        """Compute the stationary distributions.

        Returns
        -------
        numpy.ndarray
            One row for each closed class. Every stationary distribution is a mixture of them.
        """
        return numpy.array([stationary_distribution(self.matrix, group) for group in self.closed_indices])

    def _totals(self, moving: NDArray[numpy.bool_], gains: Vector) -> Vector:
        """Mean totals of the gains while the chain stays among the marked states; 0 for the others."""
        totals = numpy.zeros(gains.shape)
        rows = self.matrix[moving]
        totals[moving] = Elimination(rows[:, moving], rows[:, ~moving].sum(axis=1)).rewards(gains[moving])
        return totals

    def absorption(self) -> Vector:
        """Compute the probability of ending in each closed class.

        Returns
        -------
        numpy.ndarray
            A row for each starting state, and a column for each of `closed_classes`.
        """
        members = numpy.zeros((len(self.states), len(self.closed_indices)))
        for column, group in enumerate(self.closed_indices):
            members[group, column] = 1.0
        return members + self._totals(members.sum(axis=1) == 0, self.matrix @ members)

    def absorption_steps(self) -> Vector:
        """Compute the mean number of steps until a closed class is entered.

        Returns
        -------
        numpy.ndarray
            An entry for each starting state.
        """
        return self.hitting_times([state for group in self.closed_classes for state in group])

    def hitting_times(self, targets: str | Iterable[str]) -> Vector:
        """Compute the mean number of steps to reach any of some states.

        Parameters
        ----------
        targets : str or iterable of str
            The states to reach.

        Returns
        -------
        numpy.ndarray
            An entry for each starting state: 0 for a target, and infinity if the targets may never be
            reached.
        """
        indices, is_sure = self._sure_to_hit(targets)
        moving = is_sure.copy()
        moving[indices] = False
        return numpy.where(is_sure, self._totals(moving, numpy.ones((len(moving), 1)))[:, 0], numpy.inf)

    def limit(self) -> Vector | None:
        """Compute the limit of Pⁿ.

        Returns
        -------
        numpy.ndarray or None
            None if a closed class is periodic, so that there is no limit.
        """
        return self.absorption() @ self.stationary() if self.period == 1 else None

    def reversibility(self) -> Proof:
        """Test detailed balance, to ten digits. An exact `Chain` gives an exact proof.

        Returns
        -------
        Proof
            Its `holds` is the answer, and its text gives the reason.
        """
        one_way = numpy.argwhere(self.possible & ~self.possible.T)
        if len(one_way):
            source, target = (self.states[k] for k in one_way[0])
            holds = False
            reason = f"{source} steps to {target}, but {target} never steps to {source}."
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
        """Find a continuous-time model whose P(t) is this matrix.

        Parameters
        ----------
        t : float, optional
            The time that one step stands for.

        Returns
        -------
        Model
            With numeric rates.

        Raises
        ------
        RatesymError
            If there is no such model. The message gives the reason.
        """
        if not (isinstance(t, int | float) and 0 < t < math.inf):
            raise RatesymError(f"The time must be a positive number, not {t!r}.")
        rates = (embedded_rates(self.matrix, self.states) / t).astype(object)
        numpy.fill_diagonal(rates, "*")
        return Model(rates, self.states, self.name)

    @cached_property
    def _sampler(self) -> Sampler:
        return Sampler(self.matrix)

    def sample(self, steps: int, start: str | None = None, seed: Seed = None) -> States:
        """Simulate a path of the chain.

        Parameters
        ----------
        steps : int
            The number of steps.
        start : str, optional
            The first state. By default it is drawn from the stationary distribution.
        seed : int or numpy.random.Generator, optional
            The same seed gives the same path.

        Returns
        -------
        numpy.ndarray
            The steps + 1 states that are visited, as positions in `states`.
        """
        steps = whole_number(steps, "The number of steps", 0, MAX_DRAWS)
        rng = as_rng(seed)
        if start is None and len(self.closed_indices) > 1:
            raise RatesymError("The chain has several closed classes, so name a state to start in.")
        first = (
            rng.choice(len(self.states), p=self.stationary()[0])
            if start is None
            else state_index(self, start)
        )
        return self._sampler.walk(int(first), steps, rng)
