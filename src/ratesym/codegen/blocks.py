"""The methods without branches as compiled kernels, which take a block of rows at a time, one in each lane.

The closed form and the series have a kernel each, so that neither is compiled before some rows need it.
"""

import math
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from textwrap import indent
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.batches import SIGNATURE, for_compiler, patience_for
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.lanes import LANES, Loops, Slots
from ratesym.codegen.program import Program
from ratesym.core.arrays import Vector
from ratesym.jit.compiling import JitFunction
from ratesym.jit.vectors import REAL_LANES

# Rows in one call, so that Ctrl-C is heard; and where arguments are copied, so that they take little memory.
_CHUNK = 2**17
COPIED_CHUNK = 3000
_CACHE_LINE = 64
_LIBRARY_CALLS = {*FUNCTIONS, "pow"} - {"abs", "exp", "floor", "log1p", "sqrt"}

_IMPORTS = """
from numpy import uint64
from ratesym.jit.vectors import any_below, item_at, items_at, load, prefetch, repeated, store, transposed
from ratesym.markov.side_by_side import exponentials, gamma_generators
"""

# With a stride of 1 there is one row, which is `values`. With 0, `values` holds the bits of each argument's
# address and of its step in bytes. The result is `stop` less the number of rows left, which begin with NaN.
_KERNEL = """
def batch(values, stride, start, stop, out):
    room = empty({room})
    work = room[(64 - int64(room.ctypes.data) % 64) // 8 :]
    done = stop
{setup}
    for first in range(start, stop, {lanes}):
        count = min({lanes}, stop - first)
        whole = count - count % {side}
        for k in range({inputs}):
            if stride == 1:
                work[k * {lanes}] = values[k]
            else:
                address = float64(values[2 * k]).view(int64)
                step = float64(values[2 * k + 1]).view(int64)
                for lane in range(0, whole, {side}):
                    store(work, k * {lanes} + lane, items_at(address + (first + lane) * step, step))
                for lane in range(whole, count):
                    work[k * {lanes} + lane] = item_at(address + (first + lane) * step)
{loops}
{squares}
        for lane in range({written}, count):
            for k in range({width}):
                out[uint64((first + lane) * {width} + k)] = work[uint64({out} + k * {lanes} + lane)]
        for group in range(0, count, {side}):
            if any_below(load(work, {ok} + group), repeated(work, 1.0)) or group >= whole:
                for lane in range(group, min(group + {side}, count)):
                    if work[{ok} + lane] == 0.0:
                        out[(first + lane) * {width}] = INFINITY - INFINITY
                        done -= 1
    return done
"""

_PREFETCH = """
if stride == 0:
    for ahead in range({start}, {stop}, {line}):
        prefetch(int64(out.ctypes.data) + first * {row} + ahead)
"""

_WRITE_SQUARES = """
        for lane in range(0, whole, {side}):
            for corner in range(0, {width}, {side}):
                column = min(corner, {width} - {side})
                square = transposed(work, {out} + column * {lanes} + lane, {lanes})
                for k in range({side}):
                    store(out, (first + lane + k) * {width} + column, square[k])
"""


def _with_prefetching(steps: Sequence[str], width: int) -> Iterator[str]:
    """The next block's results are fetched a share at a time, so that the arithmetic hides the wait."""
    size = 8 * width * LANES
    share = _CACHE_LINE * math.ceil(size / _CACHE_LINE / len(steps))
    for k, step in enumerate(steps):
        yield _PREFETCH.format(
            start=size + k * share, stop=size + (k + 1) * share, line=_CACHE_LINE, row=8 * width
        )
        yield step


def _source(program: Program, body: Sequence[str], width: int) -> str:
    slots = Slots(program.arguments, width, body)
    slow = _LIBRARY_CALLS | set(re.findall(r"^def (?!bernoulli)(\w+)", program.inner, re.MULTILINE))
    loops = Loops(body, slots, slow)
    sizes = {"width": width, "lanes": LANES, "out": slots.out, "side": REAL_LANES}
    kernel = _KERNEL.format(
        room=slots.end + REAL_LANES,
        inputs=len(program.arguments),
        ok=slots.ok,
        written="whole" if width >= REAL_LANES else 0,
        setup=indent("\n".join(loops.setup), " " * 4),
        loops=indent("\n".join(_with_prefetching(loops.steps, width)), " " * 8),
        squares=_WRITE_SQUARES.format(**sizes) if width >= REAL_LANES else "",
        **sizes,
    )
    return "\n".join([_IMPORTS, program.inner, kernel])


class BlockKernel(JitFunction):
    """It is only ever run compiled."""

    def __init__(self, program: Program, body: tuple[str, ...], width: int) -> None:
        super().__init__(
            lambda: None,
            SIGNATURE,
            patience=patience_for(len(body), in_lanes=True),
            variant=lambda: for_compiler(_source(program, body, width)),
        )

    def fill(self, arrays: Sequence[Vector], shape: tuple[int, ...], out: Vector) -> NDArray[numpy.intp]:
        """Fill in a row for each set of values in the broadcast arrays. Returns the rows that are left."""
        batch = self.compiled()
        columns = [flat(array, shape) for array in arrays]
        chunk = _CHUNK if all(isinstance(column, numpy.ndarray) for column in columns) else COPIED_CHUNK
        left = [numpy.empty(0, numpy.intp)]
        for start in range(0, len(out), chunk):
            part = out[start : start + chunk]
            pieces = [column[start : start + chunk] for column in columns]
            places = numpy.array([(piece.ctypes.data, piece.strides[0]) for piece in pieces], numpy.int64)
            if batch(places.reshape(-1).view(float), 0, 0, len(part), part.reshape(-1)) < len(part):
                left.append(start + numpy.flatnonzero(numpy.isnan(part[:, 0])))
        return numpy.concatenate(left)


def flat(array: Vector, shape: tuple[int, ...]) -> Any:
    """The broadcast array along one axis: a view if there is one, and else an iterator whose slices copy."""
    whole = array if array.shape == shape else numpy.broadcast_to(array, shape)
    is_even = whole.ndim == 1 or whole.flags.c_contiguous or array.size == 1
    return whole.reshape(-1) if is_even else whole.flat


# One kernel for each body, so that all its callers' work counts towards compiling it.
_shared_kernel = lru_cache(maxsize=256)(BlockKernel)


def block_kernel(program: Program, body: tuple[str, ...], width: int) -> BlockKernel:
    """`body` is the program's closed form, or its series."""
    return _shared_kernel(Program(program.arguments, (), (), (), "", program.inner), body, width)
