"""A program as a compiled kernel that takes a block of rows at a time, with one row in each lane.

A row goes to the closed form, then to the series, and last to the general method, as far as the program has
them and the row needs them. If there is a series, few rows are left, and those are the caller's to redo.
"""

import re
from collections.abc import Callable, Sequence
from functools import lru_cache
from textwrap import indent
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.batches import SIGNATURE, for_compiler, patience_for
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.lanes import LANES, Loops, Slots, matrix_calls, matrix_routine
from ratesym.codegen.program import Program
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.series import series_body
from ratesym.core.arrays import Vector
from ratesym.jit.compiling import JitFunction
from ratesym.jit.markers import not_inlined
from ratesym.jit.vectors import REAL_LANES
from ratesym.markov.side_by_side import SCRATCH_MATRICES

# Rows in one call, so that Ctrl-C is heard; and where arguments are copied, so that they take little memory.
_CHUNK = 2**17
_COPIED_CHUNK = 3000
_LIBRARY_CALLS = {*FUNCTIONS, "pow"} - {"abs", "exp", "floor", "log1p", "sqrt"}

_IMPORTS = """
from numpy import uint64
from ratesym.jit.vectors import item_at, store, transposed
from ratesym.markov.side_by_side import exponentials, gamma_generators
"""

# With a stride of 1 there is one row, which is `values`. With 0, `values` holds the bits of each argument's
# address and of its step in bytes. The result is `stop` less the number of rows left, which begin with NaN.
_KERNEL = """
def batch(values, stride, start, stop, out):
    room = empty({room})
    work = room[(64 - int64(room.ctypes.data) % 64) // 8 :]
    done = stop
    waiting = 0
{setup}
    for first in range(start, stop, {lanes}):
        count = min({lanes}, stop - first)
{first_method}
        for lane in range(count):
            if work[{ok} + lane] == 0.0:
{on_failure}
{second_method}
    return done
"""

_READ = """
for k in range({inputs}):
    if stride == 1:
        work[k * {lanes}] = values[k]
    else:
        address = float64(values[2 * k]).view(int64)
        step = float64(values[2 * k + 1]).view(int64)
        for lane in range(count):
            work[k * {lanes} + lane] = item_at(address + ({row}) * step)
"""

_WRITE_SQUARES = """
whole = count - count % 8
for lane in range(0, whole, 8):
    for corner in range(0, {width}, 8):
        column = min(corner, {width} - 8)
        square = transposed(work, {out} + column * {lanes} + lane, {lanes})
        for k in range(8):
            store(out, ({later_row}) * {width} + column, square[k])
"""

_WRITE = """
for lane in range({whole}, count):
    for k in range({width}):
        out[uint64(({row}) * {width} + k)] = work[{out} + k * {lanes} + lane]
"""

_LEAVE = """
out[({row}) * {width}] = INFINITY - INFINITY
done -= 1
"""

# The closed form has changed the arguments in their slots, so they are read again.
_GENERAL = """
row = first + lane
for k in range({inputs}):
    if stride == 1:
        work[k * {lanes}] = values[k]
    else:
        step = float64(values[2 * k + 1]).view(int64)
        work[k * {lanes}] = item_at(float64(values[2 * k]).view(int64) + row * step)
if general({arguments}out[row * {width} : (row + 1) * {width}]) != 0:
{leave}
"""

_WAIT = """
work[{queue} + waiting] = first + lane
waiting += 1
"""

# Rows wait until they fill a block, or until there are no more.
_SECOND_METHOD = """
while waiting >= {lanes} or (waiting > 0 and first + {lanes} >= stop):
    count = min(waiting, {lanes})
    waiting -= count
{method}
    for lane in range(count):
        if work[{ok} + lane] == 0.0:
{leave}
"""


def _nested(text: str, depth: int) -> str:
    return indent(text.strip("\n"), "    " * depth)


def _source(program: Program, series: Sequence[str], width: int) -> str:
    calls = matrix_calls(series)
    slots = Slots(program.arguments, width, max((size for _, size in calls), default=0))
    scratch = slots.reserve(SCRATCH_MATRICES * slots.states**2 * REAL_LANES)
    queue = slots.reserve(2 * LANES)
    slow = _LIBRARY_CALLS | set(re.findall(r"^def (?!bernoulli)(\w+)", program.inner, re.MULTILINE))
    sizes = {
        "inputs": len(program.arguments),
        "width": width,
        "lanes": LANES,
        "ok": slots.ok,
        "out": slots.out,
    }
    setup: list[str] = []

    def method(body: Sequence[str], row: str, label: str) -> str:
        loops = Loops(body, slots, slow, label)
        setup.extend(loops.setup)
        has_squares = width >= REAL_LANES
        write = _WRITE_SQUARES + _WRITE if has_squares else _WRITE
        rows = {
            "row": row,
            "later_row": row.replace("lane", "lane + k"),
            "whole": "whole" if has_squares else 0,
        }
        return "\n".join([_READ.format(**sizes, **rows), *loops.lines, write.format(**sizes, **rows)])

    routines = [matrix_routine(name, size, slots, scratch) for name, size in calls]
    first_method = method(program.closed_form or series, "first + lane", "a")
    on_failure = _LEAVE.format(row="first + lane", **sizes)
    second_method = ""
    if not series:
        routines.append(program.definition("general", program.general))
        arguments = "".join(f"work[{k * LANES}], " for k in range(len(program.arguments)))
        on_failure = _GENERAL.format(arguments=arguments, leave=_nested(on_failure, 1), **sizes)
    elif program.closed_form:
        row = f"int64(work[{queue} + waiting + lane])"
        on_failure = _WAIT.format(queue=queue)
        second_method = _SECOND_METHOD.format(
            method=_nested(method(series, row, "b"), 1),
            leave=_nested(_LEAVE.format(row=row, **sizes), 3),
            **sizes,
        )
    kernel = _KERNEL.format(
        room=slots.end + REAL_LANES,
        setup=_nested("\n".join(setup), 1),
        first_method=_nested(first_method, 2),
        on_failure=_nested(on_failure, 4),
        second_method=_nested(second_method, 2),
        **sizes,
    )
    return "\n".join([_IMPORTS, program.inner, *routines, kernel])


def _entry(source: str) -> Callable[..., Any]:
    entry = for_compiler(source)
    for name, routine in entry.__globals__.items():
        if re.fullmatch(r"\w+_of_\d+", name):
            not_inlined(routine)
    return entry


class BlockKernel(JitFunction):
    """It is only ever run compiled."""

    def __init__(self, source: str, patience: float) -> None:
        super().__init__(lambda: None, SIGNATURE, patience=patience, variant=lambda: _entry(source))

    def fill(self, arrays: Sequence[Vector], shape: tuple[int, ...], out: Vector) -> NDArray[numpy.intp]:
        """Fill in a row for each set of values in the broadcast arrays. Returns the rows that are left."""
        batch = self.compiled()
        columns = [_flat(array, shape) for array in arrays]
        chunk = _CHUNK if all(isinstance(column, numpy.ndarray) for column in columns) else _COPIED_CHUNK
        left = [numpy.empty(0, numpy.intp)]
        for start in range(0, len(out), chunk):
            part = out[start : start + chunk]
            pieces = [column[start : start + chunk] for column in columns]
            places = numpy.array([(piece.ctypes.data, piece.strides[0]) for piece in pieces], numpy.int64)
            if batch(places.reshape(-1).view(float), 0, 0, len(part), part.reshape(-1)) < len(part):
                left.append(start + numpy.flatnonzero(numpy.isnan(part[:, 0])))
        return numpy.concatenate(left)


def _flat(array: Vector, shape: tuple[int, ...]) -> Any:
    """The broadcast array along one axis: a view if there is one, and else an iterator whose slices copy."""
    whole = array if array.shape == shape else numpy.broadcast_to(array, shape)
    is_even = whole.ndim == 1 or whole.flags.c_contiguous or array.size == 1
    return whole.reshape(-1) if is_even else whole.flat


# One kernel for each source, so that all its callers' work counts towards compiling it.
_shared_kernel = lru_cache(maxsize=256)(BlockKernel)


def block_kernel(program: Program, recipe: Recipe) -> BlockKernel | None:
    """None if the program has only its general method."""
    series = series_body(recipe)
    if not (program.closed_form or series):
        return None
    source = _source(program, series, len(recipe.entries))
    lines = len(program.closed_form) + len(series or program.general)
    return _shared_kernel(source, patience_for(lines, in_lanes=True))
