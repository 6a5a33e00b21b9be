"""For each pair of sequences, how many sites have each pair of states."""

from collections.abc import Iterator

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.data.encoding import Codes
from ratesym.jit.compiling import jit_function
from ratesym.phylo.distances import bit_counts
from ratesym.phylo.topology import Indices

_CELLS_AT_ONCE = 2**20
_MOST_STATES_IN_BITS = 6
_SECONDS_PER_PRODUCT = 4e-11
_SIGNATURE = "void(uint64[:, :, ::1], intp[::1], intp[::1], float64[:, :, ::1])"


def _by_products(left: Codes, right: Codes, size: int) -> Vector:
    table = numpy.zeros((len(left) * size, len(right) * size))
    states = numpy.arange(size, dtype=numpy.int16)[:, None]
    step = max(4 * _CELLS_AT_ONCE // (len(right) * size), 1)
    for start in range(0, left.shape[1], step):
        first, second = (
            (side[:, None, start : start + step] == states).astype(numpy.float32) for side in (left, right)
        )
        table += first.reshape(len(table), -1) @ second.reshape(table.shape[1], -1).T
    return table.reshape(len(left), size, len(right), size).transpose(0, 2, 1, 3)


def _bit_planes(codes: Codes, size: int) -> NDArray[numpy.uint64]:
    planes = numpy.zeros((len(codes), size, -(-codes.shape[1] // 512) * 64), numpy.uint8)
    for state in range(size):
        planes[:, state, : -(-codes.shape[1] // 8)] = numpy.packbits(codes == state, axis=1)
    return planes.view(numpy.uint64)


def pair_tables(codes: Codes, size: int) -> Iterator[tuple[Indices, Indices, Vector]]:
    """Batches of pairs i < j, each with its table: rows are i's states, and columns j's."""
    count, length = codes.shape
    kernel = jit_function(bit_counts.count_pairs, _SIGNATURE, patience=0.5)
    in_bits = size <= _MOST_STATES_IN_BITS and kernel.repays(
        (count * size) ** 2 * length / 2 * _SECONDS_PER_PRODUCT
    )
    planes = _bit_planes(codes, size) if in_bits else None
    side = max(int(_CELLS_AT_ONCE**0.5) // size, 1)
    for top in range(0, count, side):
        for left in range(top, count, side):
            rows = numpy.arange(top, min(top + side, count))
            columns = numpy.arange(left, min(left + side, count))
            at = numpy.nonzero(rows[:, None] < columns)
            first, second = rows[at[0]], columns[at[1]]
            if not len(first):
                continue
            if planes is None:
                yield first, second, _by_products(codes[rows], codes[columns], size)[at]
                continue
            tables = numpy.empty((len(first), size, size))
            kernel.compiled()(planes, first, second, tables)
            yield first, second, tables
