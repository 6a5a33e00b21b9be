"""The scalar functions and error estimates that generated programs call.

Their matrix functions are in `markov.portable`, and these keep to the same subset of Python.
"""

from numpy import exp, log, sqrt, zeros

from ratesym.core.arrays import EPSILON, Vector
from ratesym.markov.portable.jets import (
    ONE,
    is_near,
)


def deepest_decay(p: Vector, count: int) -> float:
    """-log of the least positive entry, and at least 1."""
    least = 0.36
    for index in range(count):
        if p[index] > 0.0:
            least = min(least, p[index])
    return -log(least)


def derivative_noise(
    y: Vector, limit: Vector, p: Vector, n: int, parts: int, deflate: int, drift: float
) -> float:
    """A number m such that the last part of p = exp(y) is off by about m·2^-53.

    A derivative can rise and then decay, and the errors of its peak last until the slowest mode has gone.
    `drift` is the same measure for the last part of the limit.
    """
    slopes = zeros(parts)
    peaks = zeros(parts)
    peaks[0] = ONE
    for part in range(parts):
        for row in range(n):
            for column in range(n):
                slope = abs(y[(part * n + row) * n + column]) / max(1.0, -y[row * n + row])
                slopes[part] = max(slopes[part], slope)
        for rest in range(part):
            if (rest & part) == rest:
                peaks[part] = max(peaks[part], slopes[part - rest] * peaks[rest])
    if not (deflate == 1 and is_near(p, limit, n)):
        return peaks[parts - 1]
    remaining = 0.0
    for index in range(n * n):
        # The last digits of the difference are only rounding.
        remaining = max(remaining, abs(p[index] - limit[index]) - 64 * EPSILON * limit[index])
    return peaks[parts - 1] * remaining + drift


def largest_size(a: Vector, i: int, count: int) -> float:
    size = 0.0
    for index in range(count):
        size = max(size, abs(a[i + index]))
    return size


def choose(condition: bool, first: float, second: float) -> float:
    if condition:
        return first
    return second


def exp_minus_one(z: float) -> float:
    """expm1 to a few roundings, in half the time of the library's."""
    if abs(z) < 0.25:
        square = z * z
        even = 1 / 5040 + square * (1 / 362880 + square * (1 / 39916800))
        odd = 1 / 40320 + square * (1 / 3628800 + square * (1 / 479001600))
        even = 1 + square * (1 / 6 + square * (1 / 120 + square * even))
        odd = 1 / 2 + square * (1 / 24 + square * (1 / 720 + square * odd))
        return z * (even + z * odd)
    return exp(z) - 1


def exp_difference(
    order: int, first: float, lower: float, upper: float, a: float, b: float, c: float, d: float
) -> float:
    """The divided difference of exp at z and the first `order` of z + a, z + b, …, which ascend.

    `first` is exp(z). `lower` and `upper` are the differences that leave out the last point and the first.
    Where those would cancel, Taylor's polynomial at z is divided synthetically instead.
    """
    span = max(max(a, b), max(c, d))
    if span > 0.6 * order:
        return (upper - lower) / span
    terms = 12 + 4 * order
    coefficient = 1.0
    one = 0.0
    two = 0.0
    three = 0.0
    four = 0.0
    for k in range(terms):
        four = four * d + three
        three = three * c + two
        two = two * b + one
        one = one * a + coefficient
        coefficient = coefficient * (terms - k)
    if order == 2:
        one = two
    if order == 3:
        one = three
    if order == 4:
        one = four
    return first * one * (1 / coefficient)


def lowest_root(c0: float, c1: float, c2: float) -> float:
    """The lowest root of c0 + c1·x + c2·x² + x³, whose roots are real and not positive.

    This is the trigonometric solution. With r² = 1 + cos 3θ, cos θ = 1/2 + r·w where w²(4rw + 6) = 1.
    A fit gives w to 2e-5, and two of Newton's steps finish sooner than acos and cos would.
    """
    square = c2 * c2 - 3 * c1
    if square <= 0.0:
        return -c2 / 3
    radius = sqrt(square)
    cosine = (c2 * (c2 * c2 - 4.5 * c1) + 13.5 * c0) / (square * radius)
    r = sqrt(1 + max(-1.0, min(1.0, cosine)))
    w = 0.40823917 - 0.05534459 * r + r * r * (0.01773081 - 0.0055666 * r + 0.0009683 * r * r)
    for _ in range(2):
        w = w - (w * w * (4 * r * w + 6) - 1) / (12 * w * (r * w + 1))
    return -(c2 + radius * (1 + 2 * r * w)) * (1 / 3)
