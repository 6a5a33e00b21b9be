"""A labelled table of scores: NCBI's format, a spreadsheet's, or an object in memory."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy

from ratesym.core.alphabets import default_states
from ratesym.core.errors import RatesymError, listed, shortened


def table_of(given: Any) -> tuple[list[str], Any]:
    """From Biopython's Array, a pandas table, a dict by pairs of letters, or an array in the usual order."""
    with suppress(TypeError, ValueError, KeyError):
        if hasattr(given, "columns"):
            given = given.loc[:, list(given.index)] if set(given.index) == set(given.columns) else given
            labels = list(given.columns) if all(isinstance(label, str) for label in given.columns) else None
        elif isinstance(given, Mapping):  # One half serves for a symmetric table.
            labels = list(dict.fromkeys(letter for pair in given for letter in pair))
            pairs = {tuple(pair)[::-1]: score for pair, score in given.items()} | {
                tuple(p): s for p, s in given.items()
            }
            given = [[pairs[a, b] for b in labels] for a in labels]
        else:
            labels = getattr(given, "alphabet", None)
        table = numpy.array(given, float)
        if table.ndim == 2 and len(table) == table.shape[1] > 1 and numpy.isfinite(table).all():
            return list(map(str, labels or default_states(len(table)))), table
    raise RatesymError(
        f"Expected a name, a file or a square table of finite scores, not {shortened(repr(given))}."
    )


def parse_scores(text: str) -> tuple[list[str], Any]:
    lines = [line.replace("−", "-") for line in text.splitlines() if not line.lstrip().startswith("#")]
    rows = [
        words for line in lines if (words := re.findall(r'[^\s;"]+' if ";" in line else r'[^\s,"]+', line))
    ]
    size = len(rows[-1]) - 1 if rows else 0
    if (
        size < 2
        or len(rows) <= size
        or len(rows[-size - 1]) < size
        or any(len(row) != size + 1 for row in rows[-size:])
    ):
        raise RatesymError(
            "Expected a line of letters, then for each a line with that letter and its scores."
        )
    header, labels = rows[-size - 1][-size:], [row[0] for row in rows[-size:]]
    if "# Background: " not in text and len({label.upper() for label in labels}) == size:
        header, labels = (
            [label.upper() if len(label) == 1 else label for label in side] for side in (header, labels)
        )
    if sorted(header) != sorted(labels) or len(set(labels)) < size:
        raise RatesymError(
            f"The rows ({listed(labels)}) and the columns ({listed(header)}) must be the same distinct "
            "letters."
        )
    with suppress(ValueError):
        table = numpy.array([[cell.replace(",", ".") for cell in row[1:]] for row in rows[-size:]], float)
        if numpy.isfinite(table).all():
            return labels, table[:, [header.index(label) for label in labels]]
    raise RatesymError("Every score must be a finite number.")
