"""A recipe to any number of digits, in ball arithmetic at rising precision."""

import math
from collections.abc import Callable, Sequence
from functools import cache, lru_cache
from typing import Any

import flint
import numpy
import sympy

from ratesym.algebra.balls import (
    MAX_BITS,
    UNDEFINED,
    Ball,
    Balls,
    log2,
    number,
    settled,
    sign,
    sign_of,
    too_extreme,
)
from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.codegen.recipe import MatrixFunction, Recipe
from ratesym.codegen.routines import python_routines
from ratesym.core.errors import RatesymError, shortened

# From this precision on, a closed form repays its preparation, and more squarings repay a shorter series.
_MANY_BITS = 2000
_MOST_BITS_FOR_A_SERIES = 2**17 + 2**14
_MOST_SQUARINGS = 20_000
_BELOW_ANY_DOUBLE = 1100

Point = dict[sympy.Symbol, sympy.Expr]


def evaluate_precisely(recipe: Recipe, values: Sequence[sympy.Expr], digits: int) -> list[flint.acb]:
    """The entries at exact values, each right to that many digits."""
    return _entries(
        recipe, _checked_point(recipe, values, True), values, math.ceil((digits + 2) * math.log2(10))
    )


def evaluate_as_doubles(recipe: Recipe, given: Sequence[float], is_checked: bool) -> list[float | complex]:
    """The entries, correctly rounded. Values that a program checked may miss a requirement by a rounding."""
    values = [sympy.Rational(value) if math.isfinite(value) else sympy.Float(value) for value in given]
    entries = _entries(recipe, _checked_point(recipe, values, not is_checked), values, 56, _BELOW_ANY_DOUBLE)
    if any(entry.is_finite() and log2(abs(entry)) > 1024 for entry in entries):
        raise recipe.parameters.violation("the result overflows", set(recipe.parameters.symbols), values)
    return [float(entry.real) if entry.imag.is_zero() else complex(entry) for entry in entries]


def _entries(
    recipe: Recipe, point: Point, values: Sequence[sympy.Expr], bits: int, negligible: int | None = None
) -> list[flint.acb]:
    entries = recipe.robust or recipe.entries
    finite = [entry for entry in dict.fromkeys(entries) if entry != sympy.oo]

    def compute() -> tuple[list[Ball], int]:
        if recipe.unknown is not None:
            return [_root(recipe, point)], 0
        evaluator = _Evaluator(recipe, point, wanted_bits=bits)
        return list(map(evaluator.value, finite)), evaluator.span + evaluator.decay // 4

    found = dict(zip(finite, settled(compute, bits, negligible), strict=True))
    if not all(value.is_finite() for value in found.values()):
        raise recipe.parameters.violation("the result is undefined", set(point), values)
    return [found.get(entry, flint.acb(flint.arb.pos_inf())) for entry in entries]


def _root(recipe: Recipe, point: Point) -> Ball:
    """By doubling and halving to a bracket, and then by the Illinois method."""

    def residual(guess: flint.arb) -> flint.arb:
        evaluator = _Evaluator(recipe, point, {recipe.unknown: flint.acb(guess)})
        return flint.acb(evaluator.value(recipe.entries[0])).real

    if residual(flint.arb(0)).is_zero():
        return flint.fmpq(0)
    upper = flint.arb(1)
    while residual(upper) < 0:
        upper *= 2
    while residual(upper / 2) > 0:
        upper /= 2
    older = upper / 2
    newer = upper
    before = residual(older)
    now = residual(newer)
    steepness = (now - before) / older
    while not now.contains(0) and abs(newer - older) > 0:
        guess = (newer - now * (newer - older) / (now - before)).mid()
        if not guess.is_finite() or guess == newer:
            break
        value = residual(guess)
        older, before = (newer, now) if value * now < 0 else (older, before / 2)
        newer = guess
        now = value
    # The slope at the root may be far below the bracket's, so the error is taken generously.
    return flint.acb(newer + flint.arb(0, (2**20 * now / steepness).abs_upper()))


def _checked_point(recipe: Recipe, values: Sequence[sympy.Expr], with_requirements: bool) -> Point:
    parameters = recipe.parameters
    point = dict(zip(parameters.symbols, values, strict=True))
    for symbol, value in point.items():
        if not value.is_number or sign_of(value) is None:
            raise RatesymError(f"{symbol.name} must be a finite real number, not {shortened(value)}.")
    for simplex in parameters.simplices:
        frequencies = [point[symbol] for symbol in simplex.symbols]
        if -1 in map(sign_of, frequencies):
            raise parameters.violation("frequencies must be non-negative numbers", {*simplex.symbols}, values)
        total = sympy.Add(*frequencies)
        if not sign_of(total) or abs(float(number(total - simplex.total).real)) > SUM_TOLERANCE:
            raise parameters.violation(simplex.sum_message, {*simplex.symbols}, values)
        point.update({symbol: point[symbol] * simplex.total / total for symbol in simplex.symbols})
    if with_requirements:

        def compute() -> tuple[list[Ball], int]:
            balls = Balls(point)
            return [balls.value(requirement.value) for requirement in parameters.requirements], balls.span

        for requirement, value in zip(parameters.requirements, settled(compute, 8), strict=True):
            if sign(value) not in ((1,) if requirement.strict else (0, 1)):
                raise parameters.violation(requirement.message, requirement.value.free_symbols, values)
    return point


class _Evaluator(Balls):
    """Values in a recipe. `decay` is the binary places by which its matrix functions may have decayed."""

    def __init__(
        self,
        recipe: Recipe,
        point: Point,
        known: dict[sympy.Symbol, Ball] | None = None,
        wanted_bits: int = _MOST_BITS_FOR_A_SERIES,
    ) -> None:
        super().__init__(point)
        self.wanted_bits = wanted_bits
        self.known.update(known or {})
        self.decay = 0
        for function in recipe.functions:
            self.known.update(zip(function.symbols, self._matrix(function), strict=True))

    def _matrix(self, function: MatrixFunction) -> list[Ball]:
        routine, arrays, numbers = _call(function)
        inputs = [
            numpy.array([flint.acb(self.value(x)).real for x in array], dtype=object) for array in arrays
        ]
        if not all(entry.is_finite() for entry in inputs[0]):
            return [UNDEFINED] * len(function.rates)
        largest = max(entry.abs_upper() for entry in inputs[0][: len(function.rates)])
        if log2(largest) > _MOST_SQUARINGS:
            raise too_extreme()
        if function.steps is not None:
            self.decay += self.span * int(self.value(function.steps).floor())
        else:
            self.decay += 3 * int(largest.ceil().upper().unique_fmpz() or 0) if log2(largest) < 60 else 2**62
        if self.decay > MAX_BITS and flint.ctx.prec > 4 * self.wanted_bits + _MOST_BITS_FOR_A_SERIES:
            raise too_extreme()  # No precision could follow this decay, and the last attempts are slow.
        if flint.ctx.prec > _MANY_BITS and function.shortcuts.terms is not None and not function.reward:
            # A decay far below the working precision is no reason to look further.
            span = self.span
            entries = list(map(self.value, _closed_form(function)))
            self.span = span
            if all(flint.acb(entry).is_finite() for entry in entries):
                return entries
        if flint.ctx.prec > _MOST_BITS_FOR_A_SERIES:
            raise too_extreme()
        out = _zeros(len(inputs[0]))
        _runtime(flint.ctx.prec)[routine](*inputs, *numbers, out)
        return [flint.acb(entry) for entry in out[-len(function.rates) :]]


_call = lru_cache(maxsize=64)(MatrixFunction.call)


@lru_cache(maxsize=64)
def _closed_form(function: MatrixFunction) -> list[sympy.Expr]:
    return [function.closed_form(index) for index in range(len(function.rates))]


def _zeros(count: int) -> Any:
    return numpy.full(count, flint.arb(0), dtype=object)


def _multiply(a: Any, i: int, b: Any, j: int, n: int, k: int, out: Any) -> None:
    product = flint.arb_mat(n, n, list(a[i : i + n * n])) * flint.arb_mat(n, n, list(b[j : j + n * n]))
    out[k : k + n * n] += product.entries()


@cache
def _source() -> Any:
    text = python_routines(["mixed_exponential", "inverse_exponential", "matrix_power"], "whole_arrays")
    return compile(text, "<ratesym>", "exec")


def _runtime(bits: int) -> dict[str, Callable[..., None]]:
    namespace: dict[str, Any] = {
        "zeros": _zeros,
        "exp": lambda x: flint.arb(x).exp(),
        "floor": flint.arb.floor,
        "ONE": flint.arb(1),
        "EPSILON": flint.arb((1, -bits)),
        "REACH": flint.arb((1, -math.isqrt(bits) // 2 if bits > _MANY_BITS else 0)),
    }
    exec(_source(), namespace)
    namespace["multiply"] = _multiply
    return namespace
