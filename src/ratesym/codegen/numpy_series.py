"""The series run by NumPy on whole arrays, for rows that are too few to repay compiling it."""

import math
from collections.abc import Sequence
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.blocks import COPIED_CHUNK, flat
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.program import Program
from ratesym.core.arrays import EPSILON, Vector
from ratesym.markov.side_by_side import stacked_exponentials

_NAMES = {name: getattr(numpy, name) for name in (*FUNCTIONS, "pow")} | {
    "EPSILON": EPSILON,
    "INFINITY": math.inf,
    "choose": numpy.where,
    "exp_minus_one": numpy.expm1,
    "max": numpy.maximum,
    "min": numpy.minimum,
}


def _exponentials(matrix: dict[int, Any], size: int) -> None:
    rates = numpy.zeros((max(map(numpy.size, matrix.values())), size * size))
    for k in range(size * size):
        rates[:, k] = matrix.get(k, 0.0)
    matrix.update(enumerate(stacked_exponentials(rates.reshape(-1, size, size)).reshape(-1, size * size).T))


class StackedSeries:
    """`body` is the program's series. It may call none of the program's own routines."""

    def __init__(self, program: Program, body: Sequence[str]) -> None:
        namespace: dict[str, Any] = _NAMES | {"exponentials": _exponentials}
        source = program.definition("series", ["    matrix = {0: 0.0}", *body, "    return ok"])
        exec(compile(source, "<ratesym>", "exec"), namespace)
        self._series = namespace["series"]

    def fill(self, arrays: Sequence[Vector], shape: tuple[int, ...], out: Vector) -> NDArray[numpy.intp]:
        """Fill in a row for each set of values in the broadcast arrays. Returns the rows that are left."""
        columns = [flat(array, shape) for array in arrays]
        done = numpy.empty(len(out), bool)
        chunk = COPIED_CHUNK * 4 // out.shape[1] + 1
        for start in range(0, len(out), chunk):
            rows = slice(start, start + chunk)
            done[rows] = self._series(*(column[rows] for column in columns), out[rows].T)
        return numpy.flatnonzero(~done)
