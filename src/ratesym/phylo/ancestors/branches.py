"""P(t) for every branch and rate category at once, and the expected changes that go with it.

Both come from one uniformisation series, whose terms are non-negative. `Model.expected_counts` derives the
same integral for one set of changes and one pair of ends. Here it is run backwards, so that all changes of
all sites cost as much as one.
"""

import math
from collections.abc import Iterator

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import EPSILON, Vector
from ratesym.markov.uniformisation import uniformised

# The most jumps expected in the step that a series covers. Longer branches are halved, and then squared.
_REACH = 2.0
_CELLS_AT_ONCE = 2**17
# A smaller chance is taken as 0, so that dividing by one cannot overflow.
_LEAST_CHANCE = 1e-280


class Branches:
    """`times[branch, category]` is a length times a rate. `diameter` is the most jumps between two states."""

    def __init__(self, matrix: Vector, times: Vector, diameter: int) -> None:
        fastest, self._jump = uniformised(matrix)
        self._size = len(matrix)
        self._diameter = diameter
        jumps = fastest * times
        self._halvings = numpy.maximum(numpy.frexp(jumps / _REACH)[1], 0) * (jumps > 0)
        self._jumps = numpy.ldexp(jumps, -self._halvings)
        powers = [numpy.eye(self._size)]
        for _ in range(self._terms(_REACH) - 1):
            powers.append(powers[-1] @ self._jump)
        self._powers = numpy.array(powers).reshape(len(powers), -1)

    def _terms(self, jumps: float) -> int:
        """Enough for the last digit of a chance that begins only at the power `diameter`."""
        count = 1
        term = 1.0
        while term > EPSILON:
            term *= jumps / count
            count += 1
        return self._diameter + count

    def _poisson_weights(self, jumps: Vector) -> Vector:
        ratios = jumps[..., None] / numpy.arange(1, self._terms(float(jumps.max())))
        return numpy.concatenate([numpy.exp(-jumps)[..., None], ratios], axis=-1).cumprod(axis=-1)

    def _short_transitions(self, poisson: Vector) -> Vector:
        terms = poisson.shape[-1]
        flat = poisson.reshape(-1, terms) @ self._powers[:terms]
        return flat.reshape(*poisson.shape[:-1], self._size, self._size)

    def _groups(self) -> Iterator[NDArray[numpy.intp]]:
        """Branches of like length, which need about as many terms."""
        order = self._jumps.max(axis=1).argsort()
        cells = len(order) * self._jumps.shape[1] * max(self._size**2, len(self._powers))
        yield from numpy.array_split(order, min(math.ceil(cells / _CELLS_AT_ONCE), len(order)))

    def transitions(self) -> Vector:
        """[branch, category, from, to]"""
        result = numpy.empty((*self._jumps.shape, self._size, self._size))
        for group in self._groups():
            matrices = self._short_transitions(self._poisson_weights(self._jumps[group]))
            halvings = self._halvings[group]
            for done in range(halvings.max()):
                is_long = halvings > done
                matrices[is_long] = _squared(matrices[is_long])
            matrices[matrices < _LEAST_CHANCE] = 0.0
            result[group] = matrices
        return result

    def expected_changes(self, weights: Vector) -> Vector:
        """[branch, from, to]. `weights` is the expected number of sites with each pair of ends, over P.

        The changes from i to j are Q[i, j] times that entry of ∫P(s)ᵀ·weights·P(t - s)ᵀ ds.
        """
        size = self._size
        back = self._jump.T.copy()
        result = numpy.empty((len(weights), size, size))
        for group in self._groups():
            poisson = self._poisson_weights(self._jumps[group])
            short = self._for_short_steps(weights[group], poisson, self._halvings[group])
            short = short.reshape(*short.shape[:2], size * size)
            # Horner's rule twice: for the jumps after the one that is counted, and for those before it.
            after = numpy.zeros((len(group), size, size))
            total = numpy.zeros_like(after)
            for count in range(poisson.shape[-1] - 1, 0, -1):
                after = (after.reshape(-1, size) @ back).reshape(after.shape)
                after += (poisson[:, None, :, count] @ short).reshape(after.shape)
                total = back @ total + after
            result[group] = total * self._jump
        result[:, range(size), range(size)] = 0.0  # Those jumps change nothing.
        return result

    def _for_short_steps(self, weights: Vector, poisson: Vector, halvings: NDArray[numpy.intc]) -> Vector:
        """A change lies in the first half or in the second. Powers of P commute, so any order will do."""
        if halvings.any():
            matrices = self._short_transitions(poisson)
            for done in range(halvings.max()):
                is_long = halvings > done
                half = matrices[is_long]
                weights[is_long] = half.mT @ weights[is_long] + weights[is_long] @ half.mT
                matrices[is_long] = _squared(half)
        return weights


def _squared(matrices: Vector) -> Vector:
    """Rows are made to sum to 1, or their rounding error would double each time."""
    squares: Vector = matrices @ matrices
    squares /= squares.sum(axis=-1, keepdims=True)
    return squares
