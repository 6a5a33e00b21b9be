"""Vectors as values in kernels. Here they are NumPy arrays, so that a small job needs no compiler.

A compiled kernel calls the function of the same name in `intrinsics` instead. Positions count items from the
start of a C-contiguous array of any shape, and are not checked. Sums of whole numbers saturate.
"""

import ctypes
from typing import Any

import numpy

# Floats are always this many to a vector, so that sums are rounded alike on every processor.
REAL_LANES = 8
LOOK_UP_SIZE = 32


def lane_count(like: Any) -> int:
    """The items in a vector of this array's type. Compiled, whole numbers fill the processor's registers."""
    return REAL_LANES


def load(array: Any, position: int) -> Any:
    return array.reshape(-1)[position : position + REAL_LANES].copy()


def store(array: Any, position: int, vector: Any) -> None:
    array.reshape(-1)[position : position + REAL_LANES] = vector


def span(row: Any) -> int:
    """The step of a loop that treats a row's floats alike: a vector's worth if compiled, and else all."""
    return len(row)


def load_span(row: Any, position: int) -> Any:
    return row[position:].copy()


def store_span(row: Any, position: int, vector: Any) -> None:
    row[position:] = vector


def repeated_span(like: Any, value: float) -> Any:
    return value


def item_at(address: int) -> float:
    """The double at an address. The caller keeps its array alive."""
    return ctypes.c_double.from_address(address).value


def items_at(address: int, step: int) -> Any:
    """A vector of the doubles that lie `step` bytes apart, from an address on."""
    return numpy.array([item_at(address + k * step) for k in range(REAL_LANES)])


def prefetch(address: int) -> None:
    """Start to bring an address into the cache. It need not be a valid one."""


def transposed(array: Any, position: int, stride: int) -> Any:
    """The columns of a square of floats, whose rows begin `stride` apart."""
    return tuple(numpy.transpose([load(array, position + k * stride) for k in range(REAL_LANES)]))


def repeated(like: Any, value: float) -> Any:
    """One value in every lane, in the type of an array."""
    return numpy.full(REAL_LANES, value, like.dtype)


def spread(array: Any, position: int) -> Any:
    """One item of an array in every lane."""
    return array.item(position)


def look_up(table: Any, row: int, keys: Any, position: int) -> Any:
    """For each key from `position` on, that item of the `LOOK_UP_SIZE` which begin at `row`."""
    return table.reshape(-1)[row : row + LOOK_UP_SIZE][load(keys, position)]


def _saturated(exact: Any, like: Any) -> Any:
    if like.dtype.kind == "f":
        return exact.astype(like.dtype)
    limits = numpy.iinfo(like.dtype)
    return exact.clip(limits.min, limits.max).astype(like.dtype)


def plus(first: Any, second: Any) -> Any:
    return _saturated(first.astype(float) + second, first)


def minus(first: Any, second: Any) -> Any:
    return _saturated(first.astype(float) - second, first)


def larger(first: Any, second: Any) -> Any:
    return numpy.maximum(first, second)


def floored(vector: Any, floor: Any) -> Any:
    """`larger`, for a floor that whole numbers already have, since it is where they saturate."""
    return numpy.maximum(vector, floor)


def total(vector: Any) -> Any:
    return numpy.add.reduce(vector, axis=None)


def any_below(vector: Any, bounds: Any) -> bool:
    return bool((vector < bounds).any())


def binary_parts(vector: Any) -> tuple[Any, Any]:
    """Positive floats as m·2^e, with m from √½ to √2."""
    exponents = numpy.frexp(vector * 0.5**0.5)[1]
    return numpy.ldexp(vector, -exponents), exponents
