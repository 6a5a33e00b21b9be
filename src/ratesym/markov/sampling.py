"""Seeded draws from the rows of a table of probabilities."""

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.jit.compiling import jit_function

States = NDArray[numpy.int32]

MAX_DRAWS = 10**9
_CHUNK = 2**15
_SECONDS_PER_STEP = 6e-7
_SIGNATURE = "void(float64[:, ::1], int32[:, :, ::1], float64[::1], int32, int32[::1])"


def _walk(cuts: Vector, targets: States, draws: Vector, state: int, out: States) -> None:
    """Walker's alias method: a draw picks a column, and its remainder one of that column's two targets."""
    width = cuts.shape[1]
    for step in range(len(draws)):
        scaled = draws[step] * width
        column = int(scaled)
        state = targets[state, column, int(scaled - column >= cuts[state, column])]
        out[step] = state


class Sampler:
    """Alias tables for every row at once. `successors`, if given, is the state that each outcome leads to."""

    def __init__(self, table: Vector, successors: States | None = None) -> None:
        rows = numpy.arange(len(table))
        width = table.shape[1]
        low = table * (width / table.sum(axis=1, keepdims=True))
        high = numpy.where(table > 0, low, -numpy.inf)
        self._cuts: Vector = numpy.ones(table.shape)
        self._targets = numpy.empty((*table.shape, 2), numpy.int32)
        self._targets[:] = numpy.arange(width)[:, None]
        for _ in range(width - 1):  # The poorest column is filled from the richest.
            poor = low.argmin(axis=1)
            kept = numpy.clip(low[rows, poor], 0.0, 1.0)
            low[rows, poor] = numpy.inf
            high[rows, poor] = -numpy.inf
            rich = high.argmax(axis=1)
            self._cuts[rows, poor] = kept
            self._targets[rows, poor, 1] = rich
            high[rows, rich] = low[rows, rich] = low[rows, rich] - (1.0 - kept)
        if successors is not None:
            self._targets = numpy.ascontiguousarray(
                successors[rows[:, None, None], self._targets], numpy.int32
            )

    def step(self, rows: States, rng: numpy.random.Generator) -> States:
        """One draw from each of these rows."""
        remainders, columns = numpy.modf(rng.random(len(rows)) * self._cuts.shape[1])
        cells = rows.astype(numpy.intp) * self._cuts.shape[1] + columns.astype(numpy.intp)
        return self._targets.ravel()[2 * cells + (remainders >= self._cuts.ravel()[cells])]

    def walk(self, start: int, steps: int, rng: numpy.random.Generator) -> States:
        """The start, and then each state that is drawn from the row of the one before."""
        path = numpy.empty(steps + 1, numpy.int32)
        path[0] = start
        kernel = jit_function(_walk, _SIGNATURE, patience=0.3).for_work(steps * _SECONDS_PER_STEP)
        for done in range(0, steps, _CHUNK):
            part = path[done + 1 : done + 1 + _CHUNK]
            kernel(self._cuts, self._targets, rng.random(len(part)), path[done], part)
        return path
