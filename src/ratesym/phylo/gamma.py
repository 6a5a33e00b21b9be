"""The discrete gamma law of rates across sites.

The incomplete gamma function is summed here because scipy's has no derivative in the shape.
"""

import math
from functools import lru_cache

import mpmath
import numpy

from ratesym.core.arrays import Vector


def _series(shape: float, x: float) -> tuple[float, float]:
    """Σ x^k/((shape + 1)…(shape + k)) over k ≥ 1, and minus its derivative in the shape."""
    term, total, harmonic, slope = 1.0, 0.0, 0.0, 0.0
    while term > 1e-17 * total:
        shape += 1
        term, harmonic = term * x / shape, harmonic + 1 / shape
        total, slope = total + term, slope + term * harmonic
    return total, slope


def _mean_below(shape: float, share: float) -> tuple[float, float]:
    """E[X; X is in the lowest `share`] for X of mean 1, and its derivative in the shape."""
    # ln P(shape, x) is concave in ln x, so Newton's steps rise steadily from a point below the root.
    wanted = math.log(share) + math.lgamma(shape + 1)
    log_x = max(wanted / shape, math.log(shape - 4 * math.sqrt(shape))) if shape > 16 else wanted / shape
    for _ in range(100):
        x = math.exp(log_x)
        rest, slope = _series(shape, x)
        step = (wanted - math.log1p(rest) + x - shape * log_x) * (1 + rest) / shape
        if step < 1e-14 * max(1.0, abs(log_x)):
            break
        log_x += step
    in_first = log_x - mpmath.fp.digamma(shape + 1)
    moved = (slope - (1 + rest) * in_first) / shape
    return share * rest / (1 + rest), -share / (1 + rest) * (in_first + (shape - x) * moved)


@lru_cache(maxsize=16)
def gamma_categories(shape: float, count: int) -> Vector:
    """The mean rate in each of that many equally likely parts (Yang 1994), and its slope in the shape."""
    shape = min(max(shape, 1e-6), 1e7)
    below = [(0.0, 0.0), *(_mean_below(shape, k / count) for k in range(1, count)), (1.0, 0.0)]
    return count * numpy.diff(below, axis=0).T
