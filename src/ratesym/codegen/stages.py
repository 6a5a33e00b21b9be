"""Rows go to the closed form, then to the series, and last to the general method, as far as they need to.

Each stage is compiled once the rows that reach it repay that.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

import numpy
from numpy.typing import NDArray

from ratesym.codegen.batches import BatchKernel, batch_kernel
from ratesym.codegen.blocks import COPIED_CHUNK, BlockKernel, block_kernel, flat
from ratesym.codegen.numpy_series import StackedSeries
from ratesym.codegen.program import Program
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.series import series_body
from ratesym.core.arrays import Vector

type Batch = Callable[..., int]
type Recovery = Callable[[Vector], Sequence[complex]]

# Rough costs of the interpreter, which only decide when to compile.
_SECONDS_PER_LINE = 2e-7
_SECONDS_PER_GENERAL_ROW = 1e-4
_SECONDS_PER_STACK = 3e-4
_SECONDS_PER_STACKED_ENTRY = 2e-7
# Behind a compiled closed form, even one interpreted row in a thousand would take most of the time.
_HASTE = 50
_HASTE_FROM_STACKS = 10
# Rows that show how a large call will fare.
_SAMPLE = 64
_LARGE_CALL = 10_000


class _Stage(NamedTuple):
    """Until `kernel` is compiled, its rows go to `stand_in`, or without one to the interpreter."""

    kernel: BlockKernel | BatchKernel
    seconds_per_row: float
    stand_in: BlockKernel | StackedSeries | None = None


class Stages:
    """`machine_code` is the caller's list of the stages that are compiled so far, which this extends."""

    def __init__(
        self, recipe: Recipe, program: Program, compiled: bool | None, machine_code: list[Batch]
    ) -> None:
        self._recipe = recipe
        self._program = program
        self._compiled = compiled
        self._machine_code = machine_code
        self._width = len(recipe.entries)
        # Whether a stage has ever left most of its rows. Until then, no call pays for a sample.
        self._leaves_rows = False

    @cached_property
    def one_by_one(self) -> BatchKernel:
        return batch_kernel(self._program, self._width)

    @cached_property
    def _general(self) -> _Stage:
        if self._recipe.unknown is not None:
            return _Stage(self.one_by_one, _SECONDS_PER_LINE * 60 * self._program.inner.count("\n"))
        calls = sum(function.size * (1 + 5 * function.is_mixture) for function in self._recipe.functions)
        seconds = _SECONDS_PER_LINE * len(self._program.general) + _SECONDS_PER_GENERAL_ROW * calls
        return _Stage(self.one_by_one, seconds)

    @cached_property
    def _closed_form(self) -> _Stage:
        body = self._program.closed_form
        return _Stage(block_kernel(self._program, body, self._width), _SECONDS_PER_LINE * len(body))

    @cached_property
    def _after_closed_form(self) -> list[_Stage]:
        program = self._program
        functions = self._recipe.functions
        seconds = self._general.seconds_per_row * (_HASTE if program.closed_form else 1)
        if not (body := series_body(self._recipe)):
            return [_Stage(self.one_by_one, seconds)]
        kernel = block_kernel(program, body, self._width)
        if program.inner or any(function.shape is not None for function in functions):
            return [_Stage(kernel, seconds), self._general]
        seconds = _SECONDS_PER_STACKED_ENTRY * sum(len(function.rates) for function in functions)
        seconds *= _HASTE_FROM_STACKS if program.closed_form else 1
        return [_Stage(kernel, seconds, StackedSeries(program, body)), self._general]

    def _in_order(self) -> Iterator[_Stage]:
        if self._program.closed_form:
            yield self._closed_form
        yield from self._after_closed_form

    def _compile(self, kernel: BlockKernel | BatchKernel) -> Batch:
        if (batch := kernel.compiled()) not in self._machine_code:
            self._machine_code.append(batch)
        return batch

    def compile_first(self) -> None:
        self._compile(next(self._in_order()).kernel)

    def results(self, arrays: list[Vector], shape: tuple[int, ...], recover: Recovery) -> NDArray[Any]:
        """A row for each set of values. `recover` redoes one that the program fails, or raises its error."""
        with numpy.errstate(all="ignore"):
            if self._compiled is False or not math.prod(shape):
                return self._in_turn(self.one_by_one.interpreted, arrays, shape, recover)
            return self._from(self._in_order(), arrays, shape, recover)

    def _from(
        self, stages: Iterator[_Stage], arrays: list[Vector], shape: tuple[int, ...], recover: Recovery
    ) -> NDArray[Any]:
        count = math.prod(shape)
        kernel, seconds, method = next(stages)
        # One matrix in a loop, which the compiled closed form has left.
        is_stray = count == 1 and bool(self._machine_code)
        overhead = _SECONDS_PER_STACK * (_HASTE if is_stray else 1) if method else 0.0
        if kernel.repays(count * seconds + overhead):
            if kernel.machine_code is None:  # Input that is wrong throughout does not wait for the compiler.
                self._in_turn(self.one_by_one.interpreted, [a.flat[:1] for a in arrays], (1,), recover)
            batch = self._compile(kernel)
            if isinstance(kernel, BatchKernel):
                return self._in_turn(batch, arrays, shape, recover)
            method = kernel
        if method is None:
            return self._in_turn(self.one_by_one.interpreted, arrays, shape, recover)
        if count > _LARGE_CALL and self._leaves_rows and self._is_futile(method, arrays, shape):
            return self._from(stages, arrays, shape, recover)
        out = numpy.empty((count, self._width))
        left = method.fill(arrays, shape, out)
        self._leaves_rows |= 2 * len(left) > count
        if len(left) == count:
            del out
            return self._from(stages, arrays, shape, recover)
        if not len(left):
            return out
        return _corrected(out, left, self._from(stages, _picked(arrays, shape, left), left.shape, recover))

    def _is_futile(self, method: object, arrays: list[Vector], shape: tuple[int, ...]) -> bool:
        """Whether this is a closed form that would leave so many rows to the series that it saves no time."""
        if not self._program.closed_form or method is not (kernel := self._closed_form.kernel):
            return False
        assert isinstance(kernel, BlockKernel)
        rows = numpy.arange(_SAMPLE) * (math.prod(shape) // _SAMPLE)
        left = kernel.fill(_picked(arrays, shape, rows), rows.shape, numpy.empty((_SAMPLE, self._width)))
        return 2 * len(left) > _SAMPLE and len(self._after_closed_form) > 1

    def _in_turn(
        self, batch: Batch, arrays: list[Vector], shape: tuple[int, ...], recover: Recovery
    ) -> NDArray[Any]:
        count = math.prod(shape)
        out = numpy.empty((count, self._width))
        # Arguments are copied a chunk at a time, so that broadcasting costs no memory.
        chunk = numpy.empty((len(arrays), min(count, COPIED_CHUNK)))
        varying = []
        redone = {}
        for line, array in zip(chunk, arrays, strict=True):
            if array.size == 1:
                line[:] = array.item()
            else:
                varying.append((line, flat(array, shape)))
        for start in range(0, count, COPIED_CHUNK):
            part = out[start : start + COPIED_CHUNK]
            for line, column in varying:
                line[: len(part)] = column[start : start + COPIED_CHUNK]
            row = -1
            while (row := batch(chunk.ravel(), chunk.shape[1], row + 1, len(part), part.ravel())) < len(part):
                redone[start + row] = recover(chunk[:, row])
        return _corrected(out, list(redone), numpy.array(list(redone.values()))) if redone else out


def _picked(arrays: list[Vector], shape: tuple[int, ...], rows: NDArray[numpy.intp]) -> list[Vector]:
    return [array.reshape(-1) if array.size == 1 else flat(array, shape)[rows] for array in arrays]


def _corrected(out: Vector, rows: Any, corrections: NDArray[Any]) -> NDArray[Any]:
    result = out.astype(corrections.dtype, copy=False)  # Eigenvalues may turn out complex.
    result[rows] = corrections
    return result
