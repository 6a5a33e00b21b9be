"""The vectors of `lanes` as NumPy arrays, so that a kernel can do a small job without being compiled."""

from typing import Any

import numpy

# Floats are always this many to a vector, so that sums are rounded alike on every processor.
REAL_LANES = 8

larger = numpy.maximum
total = numpy.sum


def load(array: Any, position: int) -> Any:
    return array.reshape(-1)[position : position + REAL_LANES].copy()


def store(array: Any, position: int, vector: Any) -> None:
    array.reshape(-1)[position : position + REAL_LANES] = vector


def repeated(like: Any, value: float) -> Any:
    return numpy.full(REAL_LANES, value, like.dtype)


def spread(array: Any, position: int) -> Any:
    return array.item(position)


def any_below(vector: Any, bounds: Any) -> bool:
    return bool((vector < bounds).any())


def binary_parts(vector: Any) -> tuple[Any, Any]:
    exponents = numpy.frexp(vector * 0.5**0.5)[1]
    return numpy.ldexp(vector, -exponents), exponents
