"""Rows go to the closed form, then to the series, and last to the general method, as far as they need to.

Each stage is compiled once the rows that reach it repay that. Until then, the interpreter does those rows.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.batches import BatchKernel, batch_kernel
from ratesym.codegen.blocks import COPIED_CHUNK, BlockKernel, block_kernel, flat
from ratesym.codegen.program import Program
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.series import series_body
from ratesym.core.arrays import Vector

type Batch = Callable[..., int]
type Recovery = Callable[[Vector], Sequence[complex]]

# Rough costs of the interpreter, which only decide when to compile.
_SECONDS_PER_LINE = 2e-7
_SECONDS_PER_GENERAL_ROW = 1e-4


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

    @cached_property
    def one_by_one(self) -> BatchKernel:
        return batch_kernel(self._program, self._width)

    @cached_property
    def _closed_form(self) -> BlockKernel | None:
        body = self._program.closed_form
        return block_kernel(self._program, body, self._width) if body else None

    @cached_property
    def _series(self) -> BlockKernel | None:
        body = series_body(self._recipe)
        return block_kernel(self._program, body, self._width) if body else None

    @cached_property
    def _general_seconds(self) -> float:
        if self._recipe.unknown is not None:
            return _SECONDS_PER_LINE * 60 * self._program.inner.count("\n")
        calls = sum(function.size * (1 + 5 * function.is_mixture) for function in self._recipe.functions)
        return _SECONDS_PER_LINE * len(self._program.general) + _SECONDS_PER_GENERAL_ROW * calls

    def _kernels(self) -> Iterator[tuple[BlockKernel | BatchKernel, float]]:
        """Each with the time that the interpreter takes for one of its rows."""
        if self._closed_form:
            yield self._closed_form, _SECONDS_PER_LINE * len(self._program.closed_form)
        if self._series:
            yield self._series, self._general_seconds
        yield self.one_by_one, self._general_seconds

    def _compile(self, kernel: BlockKernel | BatchKernel) -> Batch:
        if (batch := kernel.compiled()) not in self._machine_code:
            self._machine_code.append(batch)
        return batch

    def compile_first(self) -> None:
        self._compile(next(self._kernels())[0])

    def results(self, arrays: list[Vector], shape: tuple[int, ...], recover: Recovery) -> NDArray[Any]:
        """A row for each set of values. `recover` redoes one that the program fails, or raises its error."""
        with numpy.errstate(all="ignore"):
            return self._from(self._kernels(), arrays, shape, recover)

    def _from(
        self,
        kernels: Iterator[tuple[BlockKernel | BatchKernel, float]],
        arrays: list[Vector],
        shape: tuple[int, ...],
        recover: Recovery,
    ) -> NDArray[Any]:
        count = math.prod(shape)
        if self._compiled is False or not count:
            return self._in_turn(self.one_by_one.interpreted, arrays, shape, recover)
        kernel, seconds = next(kernels)
        if not kernel.repays(count * seconds):
            return self._in_turn(self.one_by_one.interpreted, arrays, shape, recover)
        if kernel.machine_code is None:  # Input that is wrong throughout should not wait for the compiler.
            first = [array.flat[:1] for array in arrays]
            self._in_turn(self.one_by_one.interpreted, first, (1,), recover)
        batch = self._compile(kernel)
        if isinstance(kernel, BatchKernel):
            return self._in_turn(batch, arrays, shape, recover)
        out = numpy.empty((count, self._width))
        left = kernel.fill(arrays, shape, out)
        if len(left) == count:
            del out
            return self._from(kernels, arrays, shape, recover)
        if not len(left):
            return out
        rest = [array.reshape(-1) if array.size == 1 else flat(array, shape)[left] for array in arrays]
        return _corrected(out, left, self._from(kernels, rest, left.shape, recover))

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


def _corrected(out: Vector, rows: Any, corrections: NDArray[Any]) -> NDArray[Any]:
    result = out.astype(corrections.dtype, copy=False)  # Eigenvalues may turn out complex.
    result[rows] = corrections
    return result
