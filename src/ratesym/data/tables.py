"""Matrices as users hold them: labelled, sparse, or with rounding errors."""

from collections.abc import Iterable
from typing import Any

import numpy
from numpy import float64
from numpy.typing import NDArray

from ratesym.core.errors import RatesymError, notify
from ratesym.data.labels import matched_labels

MAX_DENSE_STATES = 20_000


# How far a sum of single-precision numbers can be from its value, relative to that.
SINGLE_ROUNDING = 1e-6
_SINGLE_NOISE = 2.0**-22
_DOUBLE_NOISE = 1e-13


def unlabelled(matrix: Any, states: Iterable[object] | None) -> tuple[Any, Iterable[object] | None]:
    """A pandas table or a sparse matrix as an array. Labels are the states, unless those are given."""
    if hasattr(matrix, "toarray"):
        if max(matrix.shape) > MAX_DENSE_STATES:
            raise RatesymError(
                f"The matrix has the shape {matrix.shape}. The limit is {MAX_DENSE_STATES:,} states."
            )
        return matrix.toarray(), states
    if not (hasattr(matrix, "columns") and hasattr(matrix, "loc")):
        return matrix, states
    rows, columns = (list(map(str, side)) for side in (matrix.index, matrix.columns))
    is_unnamed = rows == columns == list(map(str, range(len(rows))))
    labels, order = matched_labels(rows, columns)
    return matrix.to_numpy()[:, order], labels if states is None and not is_unnamed else states


def without_negative_noise(table: NDArray[float64]) -> NDArray[float64]:
    """The table with 0 for entries that are negative only by a float's rounding."""
    with numpy.errstate(over="ignore"):
        is_single = (table.astype(numpy.float32) == table).all()
    noise = (_SINGLE_NOISE if is_single else _DOUBLE_NOISE) * numpy.nanmax(abs(table), initial=0.0)
    is_noise = (table < 0) & (table >= -noise)
    if not is_noise.any() or noise == numpy.inf:
        return table
    notify(
        f"Entries that are negative only by rounding, down to {table[is_noise].min():.2g}, were taken as 0."
    )
    return numpy.where(is_noise, 0.0, table)
