"""The discrete gamma law of rates across sites.

The incomplete gamma function is summed here because scipy's has no derivative in the shape.
"""

import math
from functools import lru_cache

import mpmath
import numpy

from ratesym.codegen.runtime import Vector


def _mean_below(shape: float, share: float) -> tuple[float, float]:
    """E[X; X is in the lowest `share`] for X of mean 1, and its derivative in the shape."""
    later = shape + numpy.arange(1, 60 + 16 * math.sqrt(shape))
    # ln P(shape, x) is concave in ln x, so Newton's steps rise steadily from a point below the root.
    log_x = (math.log(share) + math.lgamma(shape + 1)) / shape
    log_x = max(log_x, math.log(max(shape - 4 * math.sqrt(shape), 1e-300))) if shape > 16 else log_x
    for _ in range(100):
        x = math.exp(log_x)
        terms = (x / later).cumprod()
        series = 1 + terms.sum()
        step = (math.log(share / series) + x + math.lgamma(shape + 1) - shape * log_x) * series / shape
        if step < 1e-14 * max(1.0, abs(log_x)):
            break
        log_x += step
    in_first = log_x - mpmath.fp.digamma(shape + 1)
    moved = (terms @ (1 / later).cumsum() - series * in_first) / shape
    return share * terms.sum() / series, -share / series * (in_first + (shape - x) * moved)


@lru_cache(maxsize=16)
def gamma_categories(shape: float, count: int) -> Vector:
    """The mean rate in each of that many equally likely parts (Yang 1994), and its slope in the shape."""
    shape = min(max(shape, 1e-6), 1e8)
    below = [(0.0, 0.0), *(_mean_below(shape, k / count) for k in range(1, count)), (1.0, 0.0)]
    return count * numpy.diff(below, axis=0).T
