"""What `uniformisation` does around its kernels, compiled for a single time. Python takes 50 µs over it."""

import math

import numpy

from ratesym.core.arrays import EPSILON, Vector
from ratesym.markov.series_kernels import TOLERANCE, Integers, extend, first_count, one_sum, weigh

# A little above the fastest rate, so that every state may stay and no power loses an entry.
_MARGIN = 1 + 2**-6
_MOST_SQUARINGS = 12


def uniformise_in_numpy(numbers: Vector, places: Integers, jump: Vector) -> tuple[float, float]:
    """Fill in I + Q/μ, where Q's changes are the `numbers` at those places.

    Returns μ, and the mean rate of leaving if the last of the numbers are frequencies.
    """
    numpy.maximum(numbers[places], 0.0, out=jump)  # A rate of exactly 0 may be rounded below it.
    leaving = jump.sum(axis=1)
    rate = float(leaving.max()) * _MARGIN
    numpy.fill_diagonal(jump, rate - leaving)
    with numpy.errstate(all="ignore"):
        jump /= rate
        return rate, float(numbers[-len(jump) :] @ leaving) if len(numbers) > len(jump) else 0.0


def uniformise(numbers: Vector, places: Integers, jump: Vector) -> tuple[float, float]:
    size = len(jump)
    leaving = numpy.zeros(size)
    for j in range(size):
        for i in range(size):
            jump[i, j] = max(numbers[numpy.uintp(places[i, j])], 0.0)
            leaving[i] += jump[i, j]
    rate = mean = 0.0
    for i in range(size):
        rate = max(rate, leaving[i] * _MARGIN)
        mean += numbers[max(len(numbers) - size + i, 0)] * leaving[i]
    for i in range(size):
        jump[i, i] = rate - leaving[i]
        for j in range(size):
            jump[i, j] *= 1 / rate
    return rate, mean


def at_one_time(
    jump: Vector,
    powers: Vector,
    least: Vector,
    known: int,
    depth: int,
    mean: float,
    reach: float,
    out: Vector,
) -> int:
    """Equal rates, at that mean number of jumps. Returns how many powers are then known, or 0 if it fails."""
    squarings = 0
    while mean > reach and squarings <= _MOST_SQUARINGS:
        mean /= 2
        squarings += 1
    if squarings > _MOST_SQUARINGS:
        return 0
    means = numpy.full(1, mean)
    equal = numpy.ones((2, 1))
    counts = numpy.zeros(1, numpy.intp)
    weights = numpy.empty((1, len(least)))
    wanted = max(known, first_count(mean, depth) - 2)
    while counts[0] == 0:
        if wanted > len(least):
            return 0
        if wanted > known:
            extend(jump, powers, least, known, wanted)
            known = wanted
        weigh(means, equal, 0.0, least[:known], EPSILON / 2 if squarings else TOLERANCE, weights, counts)
        wanted = known + 3 + math.floor(known / 8)
    one_sum(weights[0], counts[0], powers, out)
    if squarings:
        _square(out, len(jump), squarings)
    return known


def _square(out: Vector, size: int, squarings: int) -> None:
    """A matrix's second power is one step of `extend`. Rows are rescaled, so that no drift doubles."""
    pair = numpy.empty((2, size * size))
    unused = numpy.empty(2)
    for _ in range(squarings):
        for k in range(size * size):
            pair[0, k] = out[k]
        extend(out.reshape(size, size), pair, unused, 1, 2)
        for i in range(size):
            row = pair[1, i * size : (i + 1) * size]
            factor = 1 / row.sum()
            for j in range(size):
                out[i * size + j] = row[j] * factor
