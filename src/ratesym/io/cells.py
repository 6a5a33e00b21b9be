"""A line of a table, cut into cells."""

import csv
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from ratesym.io.numerals import NUMBER


class Row(NamedTuple):
    line: int
    cells: list[str]


def _delimited(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def spaced(line: str) -> list[str]:
    """Split at spaces, except inside quotes or brackets, around a lone operator and before a %."""
    cells: list[str] = []
    unclosed = 0
    for word in re.findall(r'"[^"]*"|\S+', re.sub(r"(?<=\S) ([+/]) (?=\S)|(?<=\d) (%)", r"\1\2", line)):
        if unclosed > 0:
            cells[-1] += " " + word
        else:
            cells.append(word)
        unclosed += word.count("(") - word.count(")")
    return cells


SPLITTERS: list[Callable[[str], list[str]]] = [
    *(partial(_delimited, delimiter=delimiter) for delimiter in "\t;,|"),
    spaced,
    lambda line: re.split(r"\s{2,}", line.strip()),
]


def trimmed(cells: list[str]) -> list[str]:
    """Without quotes, margins and empty cells at the end."""
    cells = [
        cell[1:-1].strip() if cell[1:] and cell[0] == cell[-1] in "\"'" else cell
        for cell in map(str.strip, cells)
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(rf"[-+]?{NUMBER}\s?%?", cell.replace(",", ".")))


def is_label(cell: str) -> bool:
    """False for what is usually an entry: a fraction, a negative number, or a product."""
    return bool(cell) and (cell.isdigit() or not (is_number(cell) or cell[0] in "-*" or "*" in cell[:-1]))
