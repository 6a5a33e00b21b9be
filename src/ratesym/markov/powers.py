"""Whole powers, for any kind of product."""

from collections.abc import Callable
from typing import TypeVar

Factor = TypeVar("Factor")


def power_by_squaring(
    base: Factor, exponent: int, one: Factor, times: Callable[[Factor, Factor], Factor]
) -> Factor:
    result = one
    while exponent:
        if exponent & 1:
            result = times(result, base)
        if exponent := exponent >> 1:
            base = times(base, base)
    return result
