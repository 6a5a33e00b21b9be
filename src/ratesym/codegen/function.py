"""The NumPy function that `lambdify` returns."""

import inspect
import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy
import sympy
from numpy.typing import NDArray

from ratesym.codegen.emitter import NoDoublePrecision
from ratesym.codegen.precise import evaluate_precisely
from ratesym.codegen.program import GENERAL_METHOD, Program, generate
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.routines import python_module
from ratesym.codegen.runtime import Vector
from ratesym.codegen.sweep import Sweep
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.core.jit import Kernel, shared_kernel

MAX_RESULT_BYTES = 16 * 10**9
_CHUNK = 3000
_SCALARS = frozenset({float, int, numpy.float64})
# Above this many states, BLAS beats the generated loops.
_SMALL = 8
# Rough costs of the interpreter, which only decide when to compile.
_SECONDS_PER_LINE = 1.5e-7
_SECONDS_PER_GENERAL_ENTRY = 2e-5

_BATCH = """

def batch(values, start, stop, out):
    for row in range(start, stop):
        if evaluate({arguments}out[row]) != 0:
            return row
    return stop
"""


class Function:
    """A formula as a function of keyword or positional arguments, which broadcast as in NumPy.

    `method` says how it computes, and `source` is the generated program.
    """

    def __init__(self, recipe: Recipe, name: str, compiled: bool | None = None) -> None:
        self._recipe, self._compiled = recipe.trimmed(), compiled
        self._parameters = self._recipe.parameters
        self.__name__ = name
        self._shape, self._width = recipe.shape, len(recipe.entries)
        self._plans: dict[tuple[str, ...], list[str] | None] = {}
        self._last_sweep: tuple[list[float], Sweep] | None = None
        try:
            self._program: Program | None = generate(self._recipe)
        except NoDoublePrecision:
            self._program = None
        self.method = self._program.method if self._program else "mpmath, one value at a time"
        functions = self._recipe.functions
        self._sweeps = (
            self.method == GENERAL_METHOD
            and self._recipe.entries == functions[0].symbols
            and functions[0].is_plain
            and functions[0].size > _SMALL
        )
        if compiled and self._program:
            self._kernel.compiled()

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._recipe, self.__name__, self._compiled)

    def __repr__(self) -> str:
        return f"<ratesym function {self.__name__}{self.__signature__}: {self.method}>"

    @cached_property
    def __signature__(self) -> inspect.Signature:
        parameters, kind = self._parameters, inspect.Parameter
        listing, optional = [], False
        for symbol in parameters.symbols:
            optional |= symbol in parameters.simplex.symbols
            default = None if optional else kind.empty
            listing.append(kind(parameters.keywords[symbol], kind.POSITIONAL_OR_KEYWORD, default=default))
        extras = [
            *parameters.vector_names[:1],
            *(parameters.keywords[symbol] for symbol in parameters.ignored),
        ]
        return inspect.Signature(
            [*listing, *(kind(name, kind.KEYWORD_ONLY, default=None) for name in extras)]
        )

    @property
    def source(self) -> str | None:
        return self._program.source if self._program else None

    @cached_property
    def _kernel(self) -> Kernel:
        assert self._program
        arguments = "".join(f"values[{k}, row], " for k in range(len(self._parameters.symbols)))
        core = self._program.source + "\n" + _BATCH.format(arguments=arguments)
        signature = "intp(float64[:, ::1], intp, intp, float64[:, ::1])"
        # Long programs take long to compile.
        patience = 0.05 * max(1.0, core.count("\n") / 500) ** 3
        return shared_kernel(
            python_module(core, False), "batch", signature, patience, python_module(core, True)
        )

    @cached_property
    def _seconds_per_row(self) -> float:
        assert self._program
        seconds = _SECONDS_PER_LINE * self._program.source.count("\n")
        if GENERAL_METHOD in self.method.split("; "):
            seconds += sum(
                _SECONDS_PER_GENERAL_ENTRY * 20 * f.size / 4 * (1 + 5 * f.is_mixture)
                for f in self._recipe.functions
            )
        return seconds

    def __call__(self, /, *positional: Any, **named: Any) -> NDArray[Any]:
        if (scalars := self._scalars(positional, named)) is not None:
            return self._at_scalars(scalars)
        arrays = self._arrays(self._parameters.complete(named, positional))
        try:
            shape = numpy.broadcast_shapes(*{array.shape for array in arrays})
        except ValueError:
            shapes = [
                f"{s.name} {a.shape}" for s, a in zip(self._parameters.symbols, arrays, strict=True) if a.ndim
            ]
            raise RatesymError(f"The shapes of the arguments do not broadcast: {listed(shapes)}.") from None
        count = math.prod(shape)
        if 8 * count * self._width > MAX_RESULT_BYTES:
            raise RatesymError(
                f"The result would take over {MAX_RESULT_BYTES // 10**9} GB. Evaluate it in parts."
            )
        if self._sweeps and count and all(array.size == 1 for array in arrays[1:]):
            sweep, times = self._sweep([array.item() for array in arrays[1:]]), arrays[0].reshape(-1)
            if sweep and times.min() >= 0 and times.max() < 1e300 * sweep.step:
                return sweep(times).reshape(shape + self._shape)
        return self._at_arrays(arrays, shape).reshape(shape + self._shape)[()]

    def _scalars(self, positional: Sequence[Any], named: dict[str, Any]) -> list[float] | None:
        """The values in order, if all are plain numbers. Loops call this, so it avoids the general binding."""
        if positional:
            keywords = list(self._parameters.keywords.values())[
                : min(len(positional), len(self._parameters.symbols))
            ]
            if len(keywords) < len(positional) or not named.keys().isdisjoint(keywords):
                return None
            named = dict(zip(keywords, positional, strict=True)) | named
        if (key := tuple(named)) not in self._plans:
            self._plans[key] = self._plan(key)
        if (plan := self._plans[key]) is None:
            return None
        values = [named[name] for name in plan]
        if len(values) < len(self._parameters.symbols):
            at = plan.index(self._parameters.vector_names[0])
            vector = values[at]
            if type(vector) is numpy.ndarray and vector.ndim == 1:
                vector = vector.tolist()
            if type(vector) not in (list, tuple) or len(vector) != len(self._parameters.simplex.symbols):
                return None
            values[at : at + 1] = vector
        return values if _SCALARS.issuperset(map(type, values)) else None

    def _plan(self, given: tuple[str, ...]) -> list[str] | None:
        parameters = self._parameters
        plan = [parameters.keywords[symbol] for symbol in parameters.symbols]
        if (
            len(parameters.simplex.symbols) > 1
            and parameters.vector_names
            and parameters.vector_names[0] in given
        ):
            at = parameters.symbols.index(parameters.simplex.symbols[0])
            plan[at : at + len(parameters.simplex.symbols)] = parameters.vector_names[:1]
        return plan if set(plan) == set(given) else None

    def _arrays(self, values: list[Any]) -> list[Vector]:
        arrays = []
        for symbol, value in zip(self._parameters.symbols, values, strict=True):
            try:
                array = numpy.asarray(value)
                arrays.append(
                    array.astype(
                        float, copy=False, casting="unsafe" if array.dtype == object else "same_kind"
                    )
                )
            except (TypeError, ValueError, OverflowError):
                raise RatesymError(
                    f"{symbol.name} must be a real number or an array of them, not {shortened(repr(value))}."
                ) from None
        return arrays

    def _at_scalars(self, values: list[float]) -> NDArray[Any]:
        if self._sweeps and (sweep := self._sweep(values[1:])) and 0 <= values[0] < 1e300 * sweep.step:
            return sweep.at(values[0])
        if self._program and (batch := self._kernel.machine_code) and self._compiled is not False:
            out = numpy.empty((1, self._width))
            if batch(numpy.array(values, float).reshape(-1, 1), 0, 1, out):
                return out.reshape(self._shape)[()]
        return self._at_arrays(self._arrays(values), ()).reshape(self._shape)[()]

    def _at_arrays(self, arrays: list[Vector], shape: tuple[int, ...]) -> NDArray[Any]:
        count = math.prod(shape)
        if not self._program:
            rows = (
                zip(*(numpy.broadcast_to(array, shape).flat for array in arrays), strict=True)
                if arrays
                else [()]
            )
            return numpy.array([self._precisely(row) for row in rows]).reshape(count, self._width)
        work = count * self._seconds_per_row
        batch = self._kernel.interpreted.batch if self._compiled is False else self._kernel.for_work(work)
        out = numpy.empty((count, self._width))
        # Arguments are copied a chunk at a time, so that broadcasting costs no memory.
        chunk = numpy.empty((len(arrays), min(count, _CHUNK)))
        varying, redone = [], {}
        for line, array in zip(chunk, arrays, strict=True):
            if array.size == 1:
                line[:] = array.item()
            else:
                whole = numpy.broadcast_to(array, shape)
                varying.append(
                    (line, whole.reshape(-1) if whole.ndim == 1 or whole.flags.c_contiguous else whole.flat)
                )
        with numpy.errstate(all="ignore"):
            for start in range(0, count, _CHUNK):
                part = out[start : start + _CHUNK]
                for line, flat in varying:
                    line[: len(part)] = flat[start : start + _CHUNK]
                row = -1
                while (row := batch(chunk, row + 1, len(part), part)) < len(part):
                    redone[start + row] = self._recover(chunk[:, row])
        if redone:
            corrections = numpy.array(list(redone.values()))
            out = out.astype(corrections.dtype, copy=False)  # Eigenvalues may turn out complex.
            out[list(redone)] = corrections
        return out

    def _recover(self, values: Vector) -> list[float | complex]:
        """Raise the error that stopped the program, or redo a row that lost digits."""
        assert self._program
        if (status := self._kernel.interpreted.evaluate(*values, numpy.empty(self._width))) > 0:
            raise self._parameters.violation(*self._program.checks[status - 1], list(values))
        return self._precisely(list(values))

    def _precisely(self, values: Sequence[float]) -> list[float | complex]:
        exact = [sympy.Rational(value) if math.isfinite(value) else sympy.Float(value) for value in values]
        return [complex(z) if z.imag else float(z.real) for z in evaluate_precisely(self._recipe, exact, 17)]

    @cached_property
    def _rates(self) -> "Function":
        """The rate matrix per unit of the first argument, which is the time."""
        (function,), time = self._recipe.functions, self._parameters.symbols[0]
        entries = tuple(function.time / time * rate for rate in function.rates)
        return Function(Recipe(entries, self._shape, self._parameters, signed=True), "Q", compiled=False)

    def _sweep(self, others: list[float]) -> Sweep | None:
        """A sweep at these values of the other arguments, kept for the next call."""
        last = self._last_sweep
        if last is None or last[0] != others:
            keywords = [self._parameters.keywords[symbol] for symbol in self._parameters.symbols[1:]]
            rates = self._rates(**dict(zip(keywords, others, strict=True)))
            if not 1e-300 < abs(rates).max() < 1e300:
                return None
            last = self._last_sweep = others, Sweep(rates)
        return last[1]
