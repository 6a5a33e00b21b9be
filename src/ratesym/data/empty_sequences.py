"""Sequences with no data, which have no place or length in a tree."""

from itertools import compress

import numpy
from numpy.typing import NDArray

from ratesym.core.errors import RatesymError, listed, notify


def names_with_data(names: tuple[str, ...], has_data: NDArray[numpy.bool_]) -> tuple[str, ...]:
    """The names that stay in a tree. The others are named in a notice."""
    if has_data.all():
        return names
    kept = tuple(compress(names, has_data))
    empty = listed(compress(names, ~has_data), 30)
    if len(kept) < 2:
        raise RatesymError(
            f"A tree needs at least two sequences with data. These hold only gaps or unknowns: {empty}."
        )
    notify(f"Left out of the tree, for holding only gaps or unknowns: {empty}.")
    return kept
