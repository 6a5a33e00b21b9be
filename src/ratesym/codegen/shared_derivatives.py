"""The derivatives of P(t) along many directions at once, by the kernel in `markov.frechet`.

The kernel depends only on the number of states. A model's own part is the rates and their slopes, which NumPy
evaluates, so a new model does not wait for the compiler.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy
import sympy
from numpy.typing import NDArray

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.balls import Computed
from ratesym.algebra.special import Bernoulli, as_cases
from ratesym.codegen.batches import as_module
from ratesym.codegen.emitter import NoDoublePrecision
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.program import BranchlessWriter
from ratesym.codegen.recipe import Direction, Flat, Recipe
from ratesym.codegen.routines import python_module
from ratesym.core.arrays import Vector
from ratesym.jit.compiling import JitFunction
from ratesym.jit.vectors import REAL_LANES
from ratesym.markov import frechet
from ratesym.markov.reachability import reachable_sets

# Not a power of two, which would make all runs of values compete for the same lines of the cache.
_CHUNK = 3400
_SECONDS_PER_PRODUCT = 1e-5
_KERNEL = """
from ratesym.markov.frechet import derivatives

def kernel(values, places, categories, work, excess, out):
    derivatives(values, places, {}, categories, work, excess, out)
"""
_SIGNATURE = "void(float64[:, ::1], intp[::1], intp, float64[::1], float64[:, ::1], float64[:, ::1])"
_ON_ARRAYS = {"max": "numpy.maximum", "choose": "numpy.where", "exp_minus_one": "numpy.expm1"}


@cache
def _kernel(size: int) -> JitFunction:
    kernel = as_module(_KERNEL.format(size)).kernel
    return JitFunction(kernel, _SIGNATURE, patience=0.2, first_patience=3.0, allocates=False)


@dataclass(frozen=True)
class Mixture:
    """The entries at `places` of Σ weight·exp(time·rates), for the times and weights in `categories`.

    `stationary` is a stationary distribution of the rates, or is empty if none is known.
    """

    rates: Flat
    size: int
    categories: list[tuple[sympy.Expr, sympy.Expr]]
    stationary: Flat
    places: list[int]


def as_mixture(recipe: Recipe) -> Mixture | None:
    """None unless the recipe is all or part of a small P(t), with or without categories of sites."""
    functions = recipe.trimmed().functions
    if not functions or recipe.unknown is not None or recipe.robust:
        return None
    first = functions[0]
    if not 2 <= first.size <= frechet.MOST_STATES or any(
        f.rates != first.rates or f.shape or f.reward or f.inverse or f.steps or f.directions or f.late
        for f in functions
    ):
        return None
    entries = {symbol: k for function in functions for k, symbol in enumerate(function.symbols)}
    places = [max(entries.get(s, -1) for s in (None, *entry.free_symbols)) for entry in recipe.entries]
    weights = [recipe.entries[0].diff(function.symbols[places[0]]) for function in functions]
    if any(weight.has(*entries) for weight in weights) or sympy.cancel(sympy.Add(*weights)) != 1:
        return None
    for entry, place in zip(recipe.entries, places, strict=True):
        if entry != sympy.Add(*(w * f.symbols[place] for w, f in zip(weights, functions, strict=True))):
            return None
    categories = [
        (f.time / (1 - f.invariant), weight * (1 - f.invariant))
        for weight, f in zip(weights, functions, strict=True)
    ]
    return Mixture(first.rates, first.size, categories, first.shortcuts.limit[: first.size], places)


@lru_cache(maxsize=1024)
def _partial(expression: sympy.Expr, symbol: sympy.Symbol) -> sympy.Expr:
    return as_cases(expression).diff(symbol)


def _slope(expression: sympy.Expr, direction: Direction) -> sympy.Expr:
    """The frequencies' directions share their partial derivatives."""
    present = expression.free_symbols
    return sympy.Add(*(_partial(expression, s) * speed for s, speed in direction.items() if s in present))


def _without_subtraction(direction: Direction, parameters: Parameters) -> Direction:
    """A frequency's own speed, 1 - π, as the sum of the others, which keeps its digits as π nears 1."""
    speeds = dict(direction)
    for simplex in parameters.simplices:
        for symbol in simplex.symbols:
            if speeds.get(symbol) == 1 - symbol / simplex.total:
                speeds[symbol] = (sympy.Add(*simplex.symbols) - symbol) / simplex.total
    return speeds


def _forgetful(lines: Sequence[str]) -> list[str]:
    """Each array is dropped after its last use, so that the next one finds its memory in the cache."""
    later: set[str] = set()
    result = []
    for line in reversed(lines):
        names = set(re.findall(r"\bv\d+\b", line))
        result += [*(f"    del {name}" for name in sorted(names - later)), line]
        later |= names
    return result[::-1]


class _Inputs:
    """Writes the function that fills the kernel's runs of values, and says which rows are allowed."""

    def __init__(self, parameters: Parameters, size: int, directions: int) -> None:
        self._sizes = size, directions
        self._writer = BranchlessWriter(Recipe((), (), parameters, watches_rounding=False))
        self._writer.body()
        self.emitter = self._writer.emitter
        self.runs: dict[str, int] = {}

    def _run(self, text: str) -> int:
        if text not in self.runs:
            self.emitter.line(f"out[{len(self.runs)}] = {text}")
            self.runs[text] = len(self.runs)
        return frechet.place_of(self.runs[text], *self._sizes)

    def pair(self, expression: sympy.Expr) -> list[int]:
        """Where its value and its magnitude will be."""
        value = self.emitter.value(expression)
        place = self._run(value.text)
        return [place, place + 1 if value.safe else self._run(self.emitter.magnitude(expression))]

    def require_non_negative(self, expression: sympy.Expr) -> None:
        if (value := self.emitter.value(expression)).sign != 1:
            self._writer.require([f"{value.text} >= 0.0"], None)

    def scalars(self) -> list[int]:
        """The positions of the parameters that go to routines which cannot take arrays."""
        parameters = self._writer.recipe.parameters
        used = symbols_in(node for node in self.emitter.values if isinstance(node, Computed | Bernoulli))
        # Each frequency is divided by the sum of all.
        used.update(*(simplex.symbols for simplex in parameters.simplices if used & {*simplex.symbols}))
        return [k for k, symbol in enumerate(parameters.symbols) if symbol in used]

    def function(self) -> Any:
        body = "\n".join(_forgetful(self.emitter.lines))
        body = re.sub(rf"\b({'|'.join(_ON_ARRAYS)})\(", lambda call: f"{_ON_ARRAYS[call[1]]}(", body)
        arguments = ", ".join([*self._writer.inputs.values(), "out"])
        source = "\n\n".join([*self.emitter.routines, f"def fill({arguments}):\n{body}\n    return ok"])
        return as_module("import numpy\n" + python_module(source, "whole_arrays")).fill


class SharedDerivatives:
    """Raises NoDoublePrecision if a rate or a slope has no translation to NumPy."""

    def __init__(
        self, mixture: Mixture, parameters: Parameters, directions: Sequence[Direction], compiled: bool | None
    ) -> None:
        self._mixture = mixture
        self._directions = len(directions)
        self._compiled = compiled
        inputs = _Inputs(parameters, mixture.size, len(directions))
        directions = [_without_subtraction(direction, parameters) for direction in directions]
        self._places = numpy.array(self._lay_out(inputs, directions), numpy.intp)
        self._runs = len(inputs.runs)
        self._fill = inputs.function()
        self._scalars = inputs.scalars()
        size = mixture.size
        changes = numpy.array([rate != 0 for rate in mixture.rates]).reshape(size, size)
        self._impossible = [
            i * size + j
            for i, ends in enumerate(reachable_sets(changes))
            for j in range(size)
            if j not in {i, *ends}
        ]
        if compiled:
            _kernel(size).compiled()

    def _kind(self, inputs: _Inputs, direction: Direction, slopes: Sequence[sympy.Expr]) -> int:
        if all(slope == 0 for slope in slopes):
            return frechet.ONLY_TIME
        stationary = self._mixture.stationary
        is_still = bool(stationary) and symbols_in(stationary).isdisjoint(direction)
        # π helps only if it is right to a few roundings.
        if is_still and all(inputs.emitter.value(frequency).safe for frequency in stationary):
            return frechet.KEEPS_STATIONARY
        return frechet.GENERAL

    def _lay_out(self, inputs: _Inputs, directions: Sequence[Direction]) -> list[int]:
        """The table that `frechet.derivatives` describes."""
        mixture = self._mixture
        step = mixture.size + 1
        zero = sympy.S.Zero
        changes = [rate if k % step else zero for k, rate in enumerate(mixture.rates)]
        slopes = [[_slope(rate, direction) for rate in changes] for direction in directions]
        kinds = [self._kind(inputs, *pair) for pair in zip(directions, slopes, strict=True)]
        if frechet.KEEPS_STATIONARY in kinds:
            changes[::step] = mixture.stationary
        places = [place for rate in changes for place in inputs.pair(rate)]
        for kind, matrix in zip(kinds, slopes, strict=True):
            places += [kind, 0, *(place for slope in matrix[1:] for place in inputs.pair(slope))]
        for time, weight in mixture.categories:
            inputs.require_non_negative(time)
            places += inputs.pair(time) + inputs.pair(weight)
            for direction in directions:
                places += inputs.pair(_slope(time, direction)) + inputs.pair(_slope(weight, direction))
        return places

    def takes(self, arrays: Sequence[Vector]) -> bool:
        return all(arrays[k].size == 1 for k in self._scalars)

    def evaluate(self, columns: Sequence[Any], count: int) -> tuple[Vector, NDArray[numpy.bool]]:
        """Each of `columns` is a number or has `count` of them.

        Returns the results by row, entry and direction, and which can be trusted, by direction and row.
        """
        size = self._mixture.size
        categories = len(self._mixture.categories)
        kernel = _kernel(size)
        vectors = -(-count // REAL_LANES)
        work = vectors * categories * (self._directions + 3) * size**4 * _SECONDS_PER_PRODUCT
        run = kernel.interpreted if self._compiled is False else kernel.for_work(work)
        out = numpy.empty((count, size * size * self._directions))
        is_trusted = numpy.empty((self._directions, count), bool)
        stride = min(vectors * REAL_LANES, _CHUNK)
        values = _aligned(self._runs * stride).reshape(self._runs, stride)
        excess = numpy.empty((self._directions, stride))
        scratch = _aligned(frechet.place_of(self._runs, size, self._directions) * REAL_LANES)
        with numpy.errstate(all="ignore"):
            for start in range(0, count, _CHUNK):
                rows = slice(start, start + _CHUNK)
                length = len(out[rows])
                ok = self._fill(*(x[rows] if x.ndim else x for x in columns), values[:, :length])
                values[:, length : length + -length % REAL_LANES] = 0.0
                run(values, self._places, categories, scratch, excess, out[rows])
                is_trusted[:, rows] = (excess[:, :length] <= 0) & ok
        whole = out.reshape(count, size * size, self._directions)
        # The kernel's subtractions would leave rounding errors where no path leads.
        whole[:, self._impossible] = 0.0
        is_whole = self._mixture.places == list(range(size * size))
        return whole if is_whole else whole.take(self._mixture.places, axis=1), is_trusted


def _aligned(count: int) -> Vector:
    """An array that starts where a vector does, so that no load straddles two lines of the cache."""
    padded = numpy.empty(count + REAL_LANES)
    return padded[-padded.ctypes.data // 8 % REAL_LANES :][:count]


def shared_derivatives(
    recipe: Recipe, parameters: Parameters, directions: Sequence[Direction], compiled: bool | None
) -> SharedDerivatives | None:
    """None if the kernel does not serve this recipe. The result takes `parameters`."""
    mixture = as_mixture(recipe)
    if mixture is None or not {*recipe.trimmed().parameters.symbols} <= {*parameters.symbols}:
        return None
    try:
        return SharedDerivatives(mixture, parameters, directions, compiled)
    except NoDoublePrecision:
        return None
