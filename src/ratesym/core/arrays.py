"""Small things done to matrices in several packages."""

from collections.abc import Iterable
from typing import Any

from numpy import float64
from numpy.typing import NDArray


def stochastic(weights: NDArray[float64]) -> NDArray[float64]:
    """Each row divided by its sum. After a squaring, this stops a drift from doubling."""
    return weights / weights.sum(axis=1, keepdims=True)


def unlabelled(matrix: Any, states: Iterable[object] | None) -> tuple[Any, Iterable[object] | None]:
    """A pandas table as an array, with its labels as the states unless those are given."""
    if hasattr(matrix, "columns") and hasattr(matrix, "loc"):
        if set(matrix.index) == set(matrix.columns):
            matrix = matrix.loc[:, list(matrix.index)]
        if states is None and all(isinstance(label, str) for label in matrix.columns):
            states = list(matrix.columns)
        matrix = matrix.to_numpy()
    return matrix, states
