"""A recipe to any number of digits, through mpmath."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, TypeAlias

import flint
import mpmath
import numpy
import sympy

from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.codegen.recipe import MatrixFunction, Recipe
from ratesym.codegen.routines import python_routines
from ratesym.core.errors import RatesymError, shortened

MAX_DIGITS = 10_000
_GUARD_DIGITS = 20
_ATTEMPTS = 7

Number: TypeAlias = mpmath.mpf | mpmath.mpc


def evaluate_precisely(recipe: Recipe, values: Sequence[sympy.Expr], digits: int) -> list[Number]:
    """The entries at exact values, at rising precision until two results agree."""
    for symbol, value in zip(recipe.parameters.symbols, values, strict=True):
        if not (value.is_number and value.is_real):
            raise RatesymError(f"{symbol.name} must be a finite real number, not {shortened(value)}.")
    point = _checked_point(recipe, values)
    older: list[Number] = []
    for attempt in range(_ATTEMPTS):
        extra = _GUARD_DIGITS * 2**attempt
        with mpmath.workdps(digits + extra):
            newer = _Evaluator(point).entries(recipe) if recipe.unknown is None else [_root(recipe, point)]
            if any(mpmath.isnan(entry) for entry in newer):
                raise recipe.parameters.violation("the result is undefined", set(point), values)
            tolerance = mpmath.mpf(10) ** -(digits + 2)
            settled = [a == b or abs(a - b) <= tolerance * abs(b) for a, b in zip(older, newer, strict=False)]
        if older and (all(settled) or attempt == _ATTEMPTS - 1 or (recipe.functions and attempt == 4)):
            break
        older = newer
    # What never settles is the rounding noise left by an exact cancellation.
    with mpmath.workdps(digits + 2):
        return [+entry if agreed else mpmath.mpf(0) for entry, agreed in zip(newer, settled, strict=True)]


def _root(recipe: Recipe, point: dict[sympy.Symbol, sympy.Expr]) -> Number:
    def residual(guess: Number) -> Number:
        evaluator = _Evaluator(point)
        evaluator.known[recipe.unknown] = guess
        return evaluator.entries(recipe)[0]

    upper = mpmath.mpf(1)
    if not residual(mpmath.mpf(0)):
        return mpmath.mpf(0)
    while residual(upper) < 0:
        upper *= 2
    while residual(upper / 2) > 0:
        upper /= 2
    # Relative to the bracket, so that the solver's absolute tolerance suits a root of any size.
    span = residual(upper) - residual(upper / 2)
    return upper * mpmath.findroot(
        lambda x: residual(upper * x) / span, (0.5, 1), solver="pegasus", maxsteps=200, verify=False
    )


def _checked_point(recipe: Recipe, values: Sequence[sympy.Expr]) -> dict[sympy.Symbol, sympy.Expr]:
    parameters, simplex = recipe.parameters, recipe.parameters.simplex
    point = dict(zip(parameters.symbols, values, strict=True))
    if frequencies := [point[symbol] for symbol in simplex.symbols]:
        if min(frequencies) < 0:
            raise parameters.violation("frequencies must be non-negative numbers", {*simplex.symbols}, values)
        if not (total := sum(frequencies)) or abs(total - simplex.total) > SUM_TOLERANCE:
            raise parameters.violation(parameters.sum_message(), {*simplex.symbols}, values)
        point.update({symbol: point[symbol] * simplex.total / total for symbol in simplex.symbols})
    for requirement in parameters.requirements:
        value = requirement.value.xreplace(point)
        if not (value.is_positive if requirement.strict else value.is_nonnegative):
            raise parameters.violation(requirement.message, requirement.value.free_symbols, values)
    return point


class _Evaluator:
    def __init__(self, point: dict[sympy.Symbol, sympy.Expr]) -> None:
        self.known: dict[sympy.Expr, Number] = {}
        self.known.update({symbol: self.number(value) for symbol, value in point.items()})

    def entries(self, recipe: Recipe) -> list[Number]:
        for function in recipe.functions:
            self.known.update(zip(function.symbols, self.matrix_function(function), strict=True))
        return [self.number(entry) for entry in recipe.robust or recipe.entries]

    def number(self, node: sympy.Expr) -> Number:
        if node not in self.known:
            try:
                self.known[node] = self._compute(node)
            except (ZeroDivisionError, ValueError):
                self.known[node] = mpmath.nan
        return self.known[node]

    def _compute(self, node: sympy.Expr) -> Number:
        if node.is_Rational:
            return mpmath.mpf(node.p) / node.q
        if not node.args:
            return node._to_mpmath(mpmath.mp.prec)
        arguments = [self.number(argument) for argument in node.args]
        if node.is_Add or node.is_Mul:
            return mpmath.fsum(arguments) if node.is_Add else mpmath.fprod(arguments)
        if node.is_Pow:
            return mpmath.power(*arguments)
        floats = (sympy.Expr._from_mpmath(argument, mpmath.mp.prec) for argument in arguments)
        return node.func(*floats).evalf(mpmath.mp.dps)._to_mpmath(mpmath.mp.prec)

    def matrix_function(self, function: MatrixFunction) -> list[Number]:
        routine, arrays, numbers = function.call()
        inputs = [numpy.array([self.number(entry) for entry in array], dtype=object) for array in arrays]
        out = _zeros(len(inputs[0]))
        _runtime(mpmath.mp.prec)[routine](*inputs, *numbers, out)
        return [mpmath.mpf(entry) for entry in out[-len(function.rates) :]]


def _zeros(count: int) -> Any:
    return numpy.full(count, mpmath.mpf(0), dtype=object)


def _multiply(a: Any, i: int, b: Any, j: int, n: int, k: int, out: Any) -> None:
    """flint multiplies matrices of big floats a hundred times as fast as mpmath."""
    with flint.ctx.workprec(mpmath.mp.prec):
        product = flint.arb_mat(n, n, list(a[i : i + n * n])) * flint.arb_mat(n, n, list(b[j : j + n * n]))
    out[k : k + n * n] += [mpmath.mpf(entry.mid()) for entry in product.entries()]


@cache
def _runtime(precision: int) -> dict[str, Callable[..., None]]:
    epsilon = mpmath.ldexp(1, -precision)
    namespace: dict[str, Any] = {
        "zeros": _zeros,
        "exp": mpmath.exp,
        "floor": mpmath.floor,
        "ONE": mpmath.mpf(1),
        "EPSILON": epsilon,
    }
    exec(
        python_routines(["mixed_exponential", "inverse_exponential", "matrix_power"], "whole_arrays"),
        namespace,
    )
    namespace["multiply"] = _multiply
    return namespace
