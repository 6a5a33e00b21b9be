"""Matching the labels of a table's rows with those of its columns."""

import re
from collections import Counter
from collections.abc import Sequence

from ratesym.core.errors import RatesymError, listed


def label_key(label: str) -> str:
    """The same for a name and for what R makes of it: X1 for 1, X.1 for -1, and a.b for "a b"."""
    name = re.sub(r"^[VX](?=\d)", "", re.sub(r"^X\.(?=\d)", "-", label))
    return re.sub(r"(?<=\w)\W+(?=\w)", ".", name).casefold()


def is_numbering(labels: Sequence[str]) -> bool:
    """Whether these are what R or pandas calls a side that has no names."""
    digits = [label.lstrip("VX") for label in labels]
    return any(digits == [str(first + k) for k in range(len(labels))] for first in (0, 1))


def matched_labels(rows: Sequence[str], columns: Sequence[str]) -> tuple[list[str], list[int]]:
    """The states in the rows' order, and the column of each. Only a side without names goes by position."""
    for side in (rows, columns):
        if repeated := [label for label, count in Counter(side).items() if count > 1]:
            raise RatesymError(f"The label {repeated[0]} appears twice. Each state needs a name of its own.")
    for spell in (str, str.casefold, label_key):
        places = {spell(label): k for k, label in enumerate(columns)}
        if len(places) == len(columns) and sorted(map(spell, rows)) == sorted(places):
            return list(rows), [places[spell(label)] for label in rows]
    row_keys, column_keys = set(map(label_key, rows)), set(map(label_key, columns))
    if len(rows) == len(columns):
        in_order = list(range(len(rows)))
        is_apart = row_keys.isdisjoint(column_keys)
        # R's V1, V2, … are never names, whatever the other side is called.
        if is_numbering(rows) and (is_apart or rows[0] == "V1"):
            return list(columns), in_order
        if is_numbering(columns) and (is_apart or columns[0] == "V1"):
            return list(rows), in_order
    missing = [
        f"no {side} {listed(names)}"
        for side, labels, others in (("column", rows, column_keys), ("row", columns, row_keys))
        if (names := [label for label in labels if label_key(label) not in others])
    ]
    raise RatesymError(
        f"The rows are labelled {listed(rows)}, but the columns {listed(columns)}: there is "
        f"{' and '.join(missing) or 'no way to pair them'}. Give each state a row and a column."
    )
