"""A recipe's values to any number of digits, as mpmath numbers."""

import numbers
from typing import Any

import flint
import mpmath

from ratesym.algebra.linear import in_rows
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError
from ratesym.io.expressions import exact
lazy from ratesym.codegen.precise import evaluate_precisely

MAX_DIGITS = 10_000


def _in_mpmath(value: flint.acb, digits: int) -> mpmath.mpf | mpmath.mpc:
    """Rounded without mpmath's working precision, which belongs to the caller and to every other thread."""
    if not value.is_finite():
        return mpmath.inf
    bits = mpmath.libmp.dps_to_prec(digits + 2)
    real, imaginary = (
        mpmath.libmp.from_man_exp(*map(int, part.man_exp()), bits, "n") for part in (value.real, value.imag)
    )
    return mpmath.mp.make_mpf(real) if value.imag.is_zero() else mpmath.mp.make_mpc((real, imaginary))


def evaluate_to_digits(recipe: Recipe, digits: int, values: dict[str, Any]) -> mpmath.mpf | mpmath.matrix:
    if not isinstance(digits, numbers.Integral) or not 1 <= digits <= MAX_DIGITS:
        raise RatesymError(
            f"The number of digits must be a whole number from 1 to {MAX_DIGITS}, not {digits!r}."
        )
    recipe = recipe.trimmed()
    point = [exact(value) for value in recipe.parameters.complete(values)]
    entries = [_in_mpmath(entry, int(digits)) for entry in evaluate_precisely(recipe, point, int(digits))]
    return mpmath.matrix(in_rows(entries, recipe.shape[-1])) if recipe.shape else entries[0]
