"""P(t) of independent parts, as the Kronecker product of their own."""

import itertools
import math
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.function import Argument, Function, require_room
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.jit.compiling import JitFunction

Integers = NDArray[numpy.intp]
# For each part, where its matrix starts among the factors' entries, and its number of states.
Layout = tuple[tuple[int, int], ...]

_SECONDS_PER_ENTRY = 8e-9
_SECONDS_PER_CALL = 2e-5


def _unpacked(values: Vector, plan: Integers, result: Vector) -> tuple[Vector, Integers, Integers, Vector]:
    """A row of factors and of the result for each matrix. Few arguments make a compiled call quicker."""
    parts, states = plan[:2]
    count = len(result) // states**2
    layout = plan[2 : 2 + 2 * parts].reshape(parts, 2)
    return values.reshape(count, -1), layout, plan[2 + 2 * parts :], result.reshape(count, -1)


def _by_broadcasting(values: Vector, plan: Integers, result: Vector) -> None:
    factors, layout, places, out = _unpacked(values, plan, result)
    product = numpy.ones((len(factors), 1, 1))
    for start, size in layout:
        part = factors[:, start : start + size * size].reshape(-1, size, 1, size, 1)
        product = (part * product[:, None, :, None, :]).reshape(len(factors), size * product.shape[1], -1)
    out[:] = product[:, places][:, :, places].reshape(out.shape)


def _by_loops(values: Vector, plan: Integers, result: Vector) -> None:
    """The same, for the compiler. On 64 states it takes 2 µs, and NumPy takes 18."""
    factors, layout, places, out = _unpacked(values, plan, result)
    states = len(places)
    first, width = layout[-1]
    rest = states // width
    inner = numpy.empty(rest * rest)
    row = numpy.empty(states)
    is_ordered = True
    for i in range(states):
        is_ordered = is_ordered and places[i] == i
    for k in range(len(factors)):
        # Each row of the product of all but the last part grows in place.
        for i in range(rest):
            line = inner[i * rest : (i + 1) * rest]
            line[0] = 1.0
            length = 1
            for part in range(len(layout) - 1):
                start, size = layout[part]
                for b in range(size - 1, -1, -1):
                    factor = factors[k, start + i // length % size * size + b]
                    for j in range(length):
                        line[b * length + j] = factor * line[j]
                length *= size
        for i in range(states):
            written = out[k, i * states : (i + 1) * states]
            line = inner[places[i] % rest * rest :]
            target = written if is_ordered else row
            for b in range(width):
                factor = factors[k, first + places[i] // rest * width + b]
                stretch = target[b * rest : (b + 1) * rest]
                for j in range(rest):
                    stretch[j] = factor * line[j]
            if not is_ordered:
                for j in range(states):
                    written[j] = row[numpy.uintp(places[j])]


_KRONECKER = JitFunction(
    _by_broadcasting,
    "void(float64[::1], intp[::1], float64[::1])",
    patience=0.05,
    variant=lambda: _by_loops,
)


class ProductFunction(Function):
    """`factors` computes the parts' matrices, one after another.

    A state's place in the product has the first part as its lowest digit.
    """

    def __init__(
        self, factors: Recipe, layout: Layout, places: tuple[int, ...], compiled: bool | None
    ) -> None:
        super().__init__(factors, "P", compiled)
        self._arguments = factors, layout, places, compiled
        self._plan = numpy.array([len(layout), len(places), *itertools.chain(*layout), *places], numpy.intp)
        self._square = (len(places),) * 2
        self._entries = len(places) ** 2
        self._multiply = _KRONECKER.compiled() if compiled else None

    def __reduce__(self) -> tuple[Any, ...]:
        return ProductFunction, self._arguments

    @property
    def method(self) -> str:
        """How it computes, in words."""
        return f"the product of independent parts, each by {super().method}"

    def __call__(self, /, *positional: Argument, **named: Argument) -> Vector:
        factors = Function.__call__(self, *positional, **named)
        if factors.ndim == 1 and self._multiply:
            matrix = numpy.empty(self._square)
            self._multiply(factors, self._plan, matrix.ravel())
            return matrix
        count = math.prod(factors.shape[:-1])
        require_room(count * self._entries)
        out = numpy.empty(factors.shape[:-1] + self._square)
        if count:
            self._for_work(count)(factors.ravel(), self._plan, out.ravel())
        return out

    def _for_work(self, count: int) -> Any:
        if self._compiled is False:
            return _by_broadcasting
        # Once the factors are compiled, the compiler is loaded and the work has shown itself to be long.
        if self._machine_code or _KRONECKER.repays(
            _SECONDS_PER_CALL + count * self._entries * _SECONDS_PER_ENTRY
        ):
            self._multiply = _KRONECKER.compiled()
        return self._multiply or _by_broadcasting
