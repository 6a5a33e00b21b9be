"""Array types, and what all numeric code needs of them."""

from numpy import float64
from numpy.typing import NDArray

Vector = NDArray[float64]
# A term below this fraction of a sum cannot change it.
EPSILON = 2.0**-54


def stochastic(weights: Vector) -> Vector:
    """Each row divided by its sum. After a squaring, this stops a drift from doubling."""
    return weights / weights.sum(axis=1, keepdims=True)
