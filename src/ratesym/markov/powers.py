"""Whole powers by repeated squaring.

`portable.exponential.matrix_power` is the copy that can be translated and differentiated. This one stays
for its speed: the 1,000th power of 300 states takes 14 ms, and 380 ms in those loops when compiled.
"""

from collections.abc import Callable
from functools import reduce
from typing import TypeVar

import numpy

from ratesym.core.arrays import EPSILON, Vector, stochastic

Factor = TypeVar("Factor")


def power_by_squaring[Factor](
    base: Factor, exponent: int, one: Factor, times: Callable[[Factor, Factor], Factor]
) -> Factor:
    """For any kind of product, exact ones too."""
    result = one
    while exponent:
        if exponent & 1:
            result = times(result, base)
        if exponent := exponent >> 1:
            base = times(base, base)
    return result


def _stochastic_product(first: Vector, second: Vector) -> Vector:
    return stochastic(first @ second)


def stochastic_power(matrix: Vector, exponent: int) -> Vector:
    """One power of a transition matrix. No square is kept, so the matrix may be large."""
    return power_by_squaring(matrix, exponent, numpy.eye(len(matrix)), _stochastic_product)


class Squares:
    """P, P², P⁴, … of a transition matrix, kept for many powers. They stop once squaring changes nothing."""

    def __init__(self, matrix: Vector) -> None:
        # The squares, and whether the last is the limit. Replaced as a whole, since threads share them.
        self._known = [matrix], False

    def _first(self, count: int) -> tuple[list[Vector], bool]:
        """At least this many squares, or all that differ; and whether the last is the limit."""
        squares, is_settled = self._known
        while not is_settled and len(squares) < count:
            squares = [*squares, _stochastic_product(squares[-1], squares[-1])]
            is_settled = bool((abs(squares[-1] - squares[-2]) <= 64 * EPSILON * squares[-1]).all())
            self._known = squares, is_settled
        return squares, is_settled

    def square(self, bit: int) -> Vector:
        """P to the power 2^bit."""
        squares, _ = self._first(bit + 1)
        return squares[min(bit, len(squares) - 1)]

    def limited(self, exponents: Vector) -> Vector:
        """The exponents, with all those that give the limit made equal."""
        squares, is_settled = self._first(int(exponents.max()).bit_length())
        return numpy.minimum(exponents, 2.0 ** (len(squares) - 1)) if is_settled else exponents

    def power(self, exponent: int) -> Vector:
        """For an exponent of at least 1."""
        squares, _ = self._first(exponent.bit_length())
        if exponent.bit_length() > len(squares):
            return squares[-1]
        return reduce(numpy.matmul, [square for bit, square in enumerate(squares) if exponent >> bit & 1])
