"""Small operations on NumPy arrays."""

from numpy import float64
from numpy.typing import NDArray


def stochastic(weights: NDArray[float64]) -> NDArray[float64]:
    """Each row divided by its sum. After a squaring, this stops a drift from doubling."""
    return weights / weights.sum(axis=1, keepdims=True)
