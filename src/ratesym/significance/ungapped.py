"""Karlin and Altschul's constants for alignments without gaps."""

import math
from fractions import Fraction
from typing import Any

import numpy
lazy import sympy

from ratesym.alignment.scheme import common_step
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.scoring.matrix import ScoreMatrix

_FINEST_STEP_NATS = 2e-5
_MAX_DEGREE = 12


def _score_distribution(matrix: ScoreMatrix) -> tuple[Vector, Vector]:
    """The scores that a random pair can have, and their probabilities."""
    probabilities = numpy.outer(matrix.background, matrix.background)
    return matrix.scores[probabilities > 0], probabilities[probabilities > 0]


def ungapped_k(matrix: ScoreMatrix) -> float:
    """K = δλ·exp(-2σ)/(H·(1 - exp(-δλ))), for scores that are multiples of δ.

    σ = Σ E[min(1, exp(λ·S_k))]/k, over sums S_k of k scores, converges slowly when H is small. Its Fourier
    transform is one periodic integral, on which the trapezoid rule converges geometrically.
    """
    scores, probabilities = _score_distribution(matrix)
    nats = scores * matrix.lambda_
    entropy = matrix.relative_entropy * math.log(2)
    step = (common_step(scores) or 0.0) * matrix.lambda_
    if step < _FINEST_STEP_NATS:
        if nats.max() < 100 * _FINEST_STEP_NATS:
            raise RatesymError(
                f"The expected score, {matrix.expected_score:.2g}, is too near 0 for K to be found."
            )
        step = max(2e-4 * min(1.0, nats.max()), _FINEST_STEP_NATS)
    size = 2 ** math.ceil(math.log2(max(64 / step, 64)))
    # A score between two points of the lattice is shared between them, in the way that keeps λ.
    below, beyond = numpy.divmod(nats / step + 1e-9, 1.0)
    above = numpy.expm1(beyond * step) / math.expm1(step)
    tilted = numpy.zeros(size)
    for points, weights in ((below, 1 - above), (below + 1, above)):
        numpy.add.at(
            tilted, points.astype(int) % size, probabilities * weights * numpy.exp(points * step / 2)
        )
    decay = math.exp(-step / 2)
    half_angles = numpy.pi * numpy.arange(size) / size
    poisson = -math.expm1(-step) / (math.expm1(-step / 2) ** 2 + 4 * decay * numpy.sin(half_angles) ** 2)
    sigma = -float((numpy.log(abs(1 - numpy.fft.fft(tilted))) * poisson).mean())
    return step * math.exp(-2 * sigma) / (entropy * -math.expm1(-step))


def closed_form_lambda(matrix: ScoreMatrix) -> Any:
    """λ in sympy, where exp(δλ) is a root of a factor of degree 3 or less. Otherwise None."""
    frequencies = [Fraction(frequency).limit_denominator(1000) for frequency in matrix.background]
    step = common_step(matrix.scores)
    if not step or abs(numpy.array(frequencies, float) - matrix.background).max() > 1e-15:
        return None
    powers = numpy.round(matrix.scores / step).astype(int)
    if powers.max() - powers.min() > _MAX_DEGREE:
        return None
    x = sympy.Dummy()
    lowest = int(powers.min())
    total = sum(
        frequencies[i] * frequencies[j] * x ** int(power - lowest)
        for (i, j), power in numpy.ndenumerate(powers)
    )
    wanted = math.exp(matrix.lambda_ * step)
    for factor, _ in sympy.Poly(total - x**-lowest, x).factor_list()[1]:
        for root in sympy.roots(factor, trig=factor.discriminant() > 0) if factor.degree() <= 3 else ():
            if abs(complex(root) - wanted) < 1e-10 * wanted:
                return sympy.log(root) / sympy.Rational(f"{step:.15g}")
    return None
