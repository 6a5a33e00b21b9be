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
from ratesym.codegen.emitter import NoDoublePrecision
from ratesym.codegen.parameters import plain_reader
from ratesym.codegen.precise import evaluate_as_doubles
from ratesym.codegen.program import Program, generate
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.stages import Stages
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, shortened
lazy from ratesym.data.inputs import ParameterValue

type Argument = ArrayLike | ParameterValue | None
"""A number or an array of them; for `pi`, frequencies by name too. None is a value left out."""

MAX_RESULT_BYTES = 16 * 10**9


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
        self._machine_code: list[Callable[..., int]] = []
        if compiled and self._program:
            self._stages.compile_first()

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
    def _stages(self) -> Stages:
        assert self._program
        return Stages(self._recipe, self._program, self._compiled, self._machine_code)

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
            for batch in self._machine_code:
                if batch(numpy.frombuffer(self._pack(*values)), 1, 0, 1, out.ravel()):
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
        return self._stages.results(arrays, shape, self._recover)

    def _recover(self, values: Vector) -> list[float | complex]:
        """Raise the error that stopped the program, or redo a row that lost digits."""
        assert self._program
        status = self._stages.one_by_one.module.evaluate(*values, numpy.empty(self._width))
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
