"""Stationary distributions, from rates or from transition probabilities. The diagonal is never read."""

from collections.abc import Sequence

import numpy

from ratesym.core.arrays import Vector
from ratesym.markov.elimination import Elimination

_BALANCED = 1e-12


def stationary_distribution(matrix: Vector, closed: Sequence[int] | None = None) -> Vector:
    """The stationary distribution that is confined to one closed class, by default that of all states.

    Entries should be of the order of 1 at most. Small probabilities keep all their digits.
    """
    if closed is None or len(closed) == len(matrix):
        return Elimination(matrix[:-1, :-1], matrix[:-1, -1]).stationary(matrix[-1, :-1])
    distribution = numpy.zeros(len(matrix))
    distribution[list(closed)] = stationary_distribution(matrix[numpy.ix_(closed, closed)])
    return distribution


def is_balanced(distribution: Vector, matrix: Vector) -> bool:
    """Whether the flows there and back agree between every two states, to 12 digits."""
    flows = distribution[:, None] * matrix
    return bool((abs(flows - flows.T) <= _BALANCED * abs(flows)).all())


def stationary_of_rates(rates: Vector, closed: Sequence[int]) -> Vector:
    """`stationary_distribution` for rates of any size, with a short cut that suits most substitution models.

    If the model is reversible and all states change to the first, one row and one column settle the answer.
    """
    if rates[1:, 0].all():
        weights = numpy.append(1.0, rates[0, 1:] / rates[1:, 0])
        if is_balanced(weights, rates):
            return weights / weights.sum()
    return stationary_distribution(rates / rates.max(), closed)
