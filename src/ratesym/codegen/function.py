"""The NumPy function that `lambdify` returns."""

import inspect
import math
import struct
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any

import numpy
import sympy
from numpy.typing import ArrayLike, NDArray

from ratesym.algebra.special import Continued
from ratesym.codegen.batches import BatchKernel, batch_kernel
from ratesym.codegen.emitter import NoDoublePrecision
from ratesym.codegen.parameters import plain_reader
from ratesym.codegen.precise import evaluate_as_doubles
from ratesym.codegen.program import Program, generate
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, shortened
lazy from ratesym.data.inputs import ParameterValue

type Argument = ArrayLike | ParameterValue | None
"""A number or an array of them; for `pi`, frequencies by name too. None is a value left out."""

MAX_RESULT_BYTES = 16 * 10**9
_CHUNK = 3000
# Rough costs of the interpreter, which only decide when to compile.
_SECONDS_PER_LINE = 2e-7
_SECONDS_PER_GENERAL_ROW = 1e-4


def require_room(entries: int) -> None:
    if 8 * entries > MAX_RESULT_BYTES:
        raise RatesymError(
            f"The result would take over {MAX_RESULT_BYTES // 10**9} GB. Evaluate it in parts."
        )


class Function:
    """A formula as a picklable NumPy function, which `lambdify` returns.

    Parameters
    ----------
    recipe : Recipe
        How the formula is computed.
    name : str
        The function's name.
    compiled : bool, optional
        Whether to compile it. By default that happens once it has done enough work to repay that.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.model("K80").lambdify()(t=[0.1, 0.2, 0.3], kappa=2).shape
    (3, 4, 4)
    """

    def __init__(self, recipe: Recipe, name: str, compiled: bool | None = None) -> None:
        self._recipe = recipe.trimmed()
        self._compiled = compiled
        self._parameters = self._recipe.parameters
        self.__name__ = name
        self._shape = recipe.shape
        self._width = len(recipe.entries)
        self._readers: dict[tuple[str, ...], Callable[[dict[str, Any]], Any]] = {}
        self._pack = struct.Struct(f"{len(self._parameters.symbols)}d").pack
        self._machine_code: Callable[..., int] | None = None
        if compiled and self._program:
            self._machine_code = self._kernel.compiled()

    def __reduce__(self) -> tuple[Any, ...]:
        return Function, (self._recipe, self.__name__, self._compiled)

    def __repr__(self) -> str:
        return f"<ratesym function {self.__name__}{self.__signature__}: {self.method}>"

    @cached_property
    def __signature__(self) -> inspect.Signature:
        parameters = self._parameters
        kind = inspect.Parameter
        listing = []
        optional = False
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

    @cached_property
    def _program(self) -> Program | None:
        try:
            return generate(self._recipe)
        except NoDoublePrecision:
            return None

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The symbols that need values, in the order of the arguments."""
        return self._parameters.symbols

    @property
    def method(self) -> str:
        """How it computes, in words."""
        return self._program.method if self._program else "ball arithmetic, one value at a time"

    @property
    def source(self) -> str | None:
        """The generated program, if there is one."""
        return self._program.source if self._program else None

    @cached_property
    def _kernel(self) -> BatchKernel:
        assert self._program
        return batch_kernel(self._program, self._width)

    @cached_property
    def _seconds_per_row(self) -> float:
        assert self._program
        if self._recipe.unknown is not None:
            return _SECONDS_PER_LINE * 60 * self._program.inner.count("\n")
        if self._program.closed_form:
            return _SECONDS_PER_LINE * len(self._program.closed_form)
        calls = sum(function.size * (1 + 5 * function.is_mixture) for function in self._recipe.functions)
        return _SECONDS_PER_LINE * len(self._program.general) + _SECONDS_PER_GENERAL_ROW * calls

    def __call__(self, /, *positional: Argument, **named: Argument) -> Vector:
        """Evaluate the formula, to within 1e-12.

        Parameters
        ----------
        *positional : array_like
            Values in the order of `parameters`.
        **named : array_like
            Values by name. `pi` gives all the frequencies, on its last axis.

        Returns
        -------
        numpy.ndarray
            The arguments' broadcast shape, followed by the formula's.
        """
        # Loops call this with plain numbers, and every microsecond here is a tenth of a call to expm.
        if positional:
            named = self._parameters.by_keyword(positional, named)
        if (values := self._plain(named)) is None:
            return self._broadcast(self._arrays(self._parameters.complete(named)))
        if self._machine_code:
            out = numpy.empty(self._shape)
            if self._machine_code(numpy.frombuffer(self._pack(*values)), 1, 0, 1, out.ravel()):
                return out if self._shape else out[()]
        return self._broadcast(self._arrays(values))

    def _plain(self, named: dict[str, Any]) -> Sequence[float] | None:
        """The values in order, if they are a complete set of plain numbers."""
        try:
            return self._readers[tuple(named)](named)
        except KeyError:
            return self._readers.setdefault(tuple(named), plain_reader(self._parameters, tuple(named)))(named)

    def _broadcast(self, arrays: list[Vector]) -> NDArray[Any]:
        try:
            shape = numpy.broadcast_shapes(*{array.shape for array in arrays})
        except ValueError:
            shapes = [
                f"{s.name} {a.shape}" for s, a in zip(self._parameters.symbols, arrays, strict=True) if a.ndim
            ]
            raise RatesymError(f"The shapes of the arguments do not broadcast: {listed(shapes)}.") from None
        count = math.prod(shape)
        require_room(count * self._width)
        return self._at_arrays(arrays, shape).reshape(shape + self._shape)[()]

    def _arrays(self, values: Sequence[Any]) -> list[Vector]:
        arrays = []
        for symbol, value in zip(self._parameters.symbols, values, strict=True):
            try:
                array = numpy.asarray(value)
                arrays.append(
                    array.astype(
                        float, copy=False, casting="unsafe" if array.dtype == object else "same_kind"
                    )
                )
            except TypeError, ValueError, OverflowError:
                raise RatesymError(
                    f"{symbol.name} must be a real number or an array of them, not {shortened(repr(value))}."
                ) from None
        return arrays

    def _at_arrays(self, arrays: list[Vector], shape: tuple[int, ...]) -> NDArray[Any]:
        count = math.prod(shape)
        if not self._program:
            rows = (
                zip(*(numpy.broadcast_to(array, shape).flat for array in arrays), strict=True)
                if arrays
                else [()]
            )
            return numpy.array([evaluate_as_doubles(self._recipe, row, False) for row in rows]).reshape(
                count, self._width
            )
        work = count * self._seconds_per_row
        batch = self._kernel.interpreted if self._compiled is False else self._kernel.for_work(work)
        if batch is self._kernel.machine_code:
            self._machine_code = batch
        out = numpy.empty((count, self._width))
        # Arguments are copied a chunk at a time, so that broadcasting costs no memory.
        chunk = numpy.empty((len(arrays), min(count, _CHUNK)))
        varying = []
        redone = {}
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
                while (row := batch(chunk.ravel(), chunk.shape[1], row + 1, len(part), part.ravel())) < len(
                    part
                ):
                    redone[start + row] = self._recover(chunk[:, row])
        if redone:
            corrections = numpy.array(list(redone.values()))
            out = out.astype(corrections.dtype, copy=False)  # Eigenvalues may turn out complex.
            out[list(redone)] = corrections
        return out

    def _recover(self, values: Vector) -> list[float | complex]:
        """Raise the error that stopped the program, or redo a row that lost digits."""
        assert self._program
        status = self._kernel.module.evaluate(*values, numpy.empty(self._width))
        if status > 0 and not (numpy.isfinite(values).all() and self._doubts_failures):
            message, involved = self._program.checks[status - 1]
            raise self._parameters.violation(message, involved, list(values))
        return evaluate_as_doubles(self._recipe, list(values), is_checked=status <= 0)

    @cached_property
    def _doubts_failures(self) -> bool:
        """Whether what is undefined in doubles may be a removable singularity, or an overflow on the way."""
        recipe = self._recipe
        parts = {*recipe.entries, *(x for f in recipe.functions for x in (f.time, *f.rates))}
        return any(part.has(Continued) for part in parts)
