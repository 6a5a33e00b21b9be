"""Routines for x/(eˣ - 1) and its derivatives: a series near 0, and exponentials elsewhere."""

import math
from functools import cache

import flint

_NEGLIGIBLE = 2.0**-60


def _horner(coefficients: list[float], variable: str) -> str:
    """The polynomial with these coefficients, lowest first."""
    text = repr(coefficients[-1])
    for coefficient in reversed(coefficients[:-1]):
        text = f"{coefficient!r} + {variable} * ({text})"
    return text


@cache
def bernoulli_routine(order: int) -> str:
    """The source of bernoulli_<order>(x), the derivative of that order."""
    # Higher derivatives of the exponential form cancel further out. The series converges up to 2π.
    radius = min(1.0 + order, 3.0)
    parity = order % 2
    series: list[float] = []
    while len(series) < 3 or abs(series[-1]) * radius ** (2 * len(series)) > _NEGLIGIBLE:
        power = 2 * len(series) + parity
        series.append(float(flint.fmpq.bernoulli(power + order) / math.factorial(power)))
    near = _horner(series, "square")
    near = f"x * ({near})" if parity else near
    near += {0: " - 0.5 * x", 1: " - 0.5"}.get(order, "")

    # With g = 1/(eˣ - 1), g′ = -g·(1 + g). So each derivative of g is a polynomial in g.
    slopes = [flint.fmpz_poly([0]), flint.fmpz_poly([0, 1])]
    for _ in range(order):
        slopes.append(slopes[-1].derivative() * flint.fmpz_poly([0, -1, -1]))
    last, before = (
        _horner([float(c) for c in p.coeffs()] or [0.0], "g") for p in (slopes[-1], order * slopes[-2])
    )
    reflected = f"{'-' if parity else ''}value" + {0: " - x", 1: " - 1.0"}.get(order, "")
    return f"""def bernoulli_{order}(x: float) -> float:
    size = abs(x)
    if size < {radius}:
        square = x * x
        return {near}
    decay = exp(-size)
    g = decay / (1.0 - decay)
    value = size * ({last}) + ({before})
    if x > 0.0:
        return value
    return {reflected}
"""
