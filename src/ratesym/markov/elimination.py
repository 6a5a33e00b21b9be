"""Gaussian elimination without subtraction (Grassmann, Taksar and Heyman), a block of states at a time.

A pivot is the chance of leaving a state. It is summed from the other entries, never taken from 1, so a
tiny probability keeps all its digits.
"""

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError

_BLOCK = 40


def _visits(inside: Vector, leaving: Vector) -> Vector:
    """The mean number of visits to each state of a block before it is left: the inverse of I - inside."""
    size = len(inside)
    work = numpy.hstack([inside, leaving[:, None], numpy.eye(size)])
    for k, row in enumerate(work):
        row[k] = 0.0
        row /= row[k : size + 1].sum()
        column = work[:, k, None].copy()
        work[:, k] = 0.0
        work += column * row
    return work[:, size + 1 :]


class Elimination:
    """Solves systems in I - steps, where each row of `steps` misses 1 by its entry of `exits`."""

    def __init__(self, steps: Vector, exits: Vector) -> None:
        # A block's visits overflow if its states differ enough in rarity. Single states' cannot so easily.
        for block, most_visits in ((_BLOCK, 1e150), (1, 1e300)):
            with numpy.errstate(all="ignore"):
                self._stages = self._eliminate(steps, exits, block)
            if all(visits.max() < most_visits for visits, _, _ in self._stages):
                return
        raise RatesymError("Some probabilities here are below 1e-300. Use an exact chain.")

    @staticmethod
    def _eliminate(steps: Vector, exits: Vector, block: int) -> list[tuple[Vector, Vector, Vector]]:
        """In Crout's order: each block is brought up to date by one product, when its turn comes."""
        size = len(steps)
        stages = []
        work = numpy.empty((size, size + 1))
        work[:, :size] = steps
        work[:, size] = exits
        for start in range(0, size, block):
            end = min(start + block, size)
            work[start:end, start:] += work[start:end, :start] @ work[:start, start:]
            work[end:, start:end] += work[end:, :start] @ work[:start, start:end]
            visits = _visits(work[start:end, start:end], work[start:end, end:].sum(axis=1))
            work[start:end, end:] = visits @ work[start:end, end:]
            stages.append((visits, work[start:end, end:size], work[end:, start:end]))
        return stages

    def rewards(self, gains: Vector) -> Vector:
        """From each state, the mean total of each column of gains until an exit is taken."""
        totals = gains.astype(float)
        start = 0
        for visits, _, entering in self._stages:
            block = slice(start, start + len(visits))
            start = block.stop
            totals[block] = visits @ totals[block]
            totals[start:] += entering @ totals[block]
        for visits, onward, _ in reversed(self._stages):
            end = start
            start -= len(visits)
            totals[start:end] += onward @ totals[end:]
        return totals

    def stationary(self, returning: Vector) -> Vector:
        """The stationary distribution with one more state, which takes the exits and has this row."""
        arrivals = returning.copy()
        start = 0
        for visits, onward, _ in self._stages:
            block = slice(start, start + len(visits))
            start = block.stop
            arrivals[start:] += arrivals[block] @ onward
        weights = numpy.zeros(len(arrivals) + 1)
        weights[-1] = 1.0
        for visits, _, entering in reversed(self._stages):
            end = start
            start -= len(visits)
            weights[start:end] = (weights[-1] * arrivals[start:end] + weights[end:-1] @ entering) @ visits
            weights /= weights.sum()
        return weights
