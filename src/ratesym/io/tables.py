"""A square table of text, as people type it and as R, NumPy, pandas and spreadsheets save it."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from ratesym.core.alphabets import default_states, standard_alphabet
from ratesym.core.errors import RatesymError, listed
from ratesym.io.numerals import NUMBER, plain_signs

MISSING = {"na", "nan", "n/a", "#n/a", "null", "none", "inf", "-inf"}


@dataclass(frozen=True)
class Table:
    """Cells in the order of `labels`, by row and by column."""

    labels: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]


class _Row(NamedTuple):
    line: int
    cells: list[str]


def parse_table(text: str) -> Table:
    """Find the square table in the text. Bases and amino acids come back in their standard order."""
    lines = _lines(text)
    if not lines:
        raise RatesymError("There is no table in it.")
    errors = []
    # Where semicolons separate the cells, commas are decimal marks.
    has_semicolons = 2 * sum(";" in line.rstrip("; ") for _, line in lines) > len(lines)
    for split in _SPLITTERS[: 2 if has_semicolons else None]:
        rows = [_Row(number, cells) for number, line in lines if (cells := _trimmed(split(line)))]
        split_rows = sum(len(row.cells) > 1 for row in rows)
        if split_rows > 1:
            try:
                return _table(_unwrapped(rows))
            except RatesymError as error:
                errors.append((2 * split_rows < len(rows), error))
    if errors:
        raise min(errors, key=lambda pair: pair[0])[1]
    raise RatesymError("Expected a square table with at least two rows and columns.")


def _lines(text: str) -> list[tuple[int, str]]:
    text = plain_signs(text)
    if re.search(r"\[\s*\[", text):  # Nested lists, as NumPy and sympy print them.
        text = "\n".join(" ".join(row.split()) for row in re.findall(r"\[([^][]*)\]", text))
    lines = []
    for number, line in enumerate(text.splitlines(), start=1):
        if not re.match(r"\s*(#*\s*>\s|sep=)|[\s|:-]*---[\s|:-]*$", line):  # R's prompt, and rules.
            lines.append((number, re.sub(r"^\s*#+ |\s+#\s.*", "", line)))
    return [(number, line) for number, line in lines if line.strip()]


def _delimited(line: str, delimiter: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    except csv.Error:
        return [line]


def _spaced(line: str) -> list[str]:
    """Split at spaces, except inside quotes or brackets and around a lone operator."""
    cells: list[str] = []
    unclosed = 0
    for word in re.findall(r'"[^"]*"|\S+', re.sub(r"(?<=\S) ([+/]) (?=\S)", r"\1", line)):
        if unclosed > 0:
            cells[-1] += " " + word
        else:
            cells.append(word)
        unclosed += word.count("(") - word.count(")")
    return cells


_SPLITTERS: list[Callable[[str], list[str]]] = [
    *(partial(_delimited, delimiter=delimiter) for delimiter in "\t;,|"),
    _spaced,
    lambda line: re.split(r"\s{2,}", line.strip()),
]


def _trimmed(cells: list[str]) -> list[str]:
    cells = [
        cell[1:-1].strip() if cell[1:] and cell[0] == cell[-1] in "\"'" else cell
        for cell in map(str.strip, cells)
    ]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _unwrapped(rows: list[_Row]) -> list[_Row]:
    """Join the blocks of columns in which R and pandas print a wide matrix."""
    firsts = [row.cells[0] for row in rows]
    for size in range(2, len(rows) // 2):
        if firsts[-size:] != firsts[-2 * size - 1 : -size - 1]:
            continue
        header: list[str] = []
        joined = [_Row(row.line, row.cells[:1]) for row in rows[-size:]]
        end = len(rows)
        while end > size and firsts[end - size : end] == firsts[-size:]:
            header[:0] = [cell for cell in rows[end - size - 1].cells if cell != "\\"]
            for whole, part in zip(joined, rows[end - size : end], strict=True):
                whole.cells[1:1] = part.cells[1:]
            end -= size + 1
        if len(header) == size:
            return [_Row(rows[end].line, header), *joined]
    return rows


def _is_number(cell: str) -> bool:
    return bool(re.fullmatch(rf"[-+]?{NUMBER}%?", cell.replace(",", ".")))


def _is_label(cell: str) -> bool:
    """False for what can only be an entry: a fraction, a negative number, or a product."""
    return bool(cell) and (cell.isdigit() or not (_is_number(cell) or cell[0] in "-*" or "*" in cell[:-1]))


def _is_corner(cell: str) -> bool:
    return not cell or cell == "Unnamed: 0" or bool(re.fullmatch(r"[^\W\d][^*+()]*|[#/\\]", cell))


def _label(cell: str) -> str:
    return re.sub(r"^\[,?(\d+),?\]$", r"\1", cell)


def _body(rows: list[_Row]) -> tuple[list[_Row], _Row | None]:
    """The run of equally wide rows that is the table, and the row above it."""
    filled = {k for row in rows if sum(map(bool, row.cells)) > 1 for k, cell in enumerate(row.cells) if cell}
    rows = [_Row(row.line, _trimmed([c for k, c in enumerate(row.cells) if k in filled])) for row in rows]
    rows = [row for row in rows if row.cells]
    widths = Counter(len(row.cells) for row in rows if len(row.cells) > 1)
    width = max(widths, key=lambda cells: (widths[cells], cells))
    runs: list[list[int]] = []
    for index, row in enumerate(rows):
        if len(row.cells) == width:
            if runs and runs[-1][-1] == index - 1:
                runs[-1].append(index)
            else:
                runs.append([index])
    run = max(runs, key=len)
    start, end = run[0], run[-1] + 1
    last_has_blank_diagonal = "" in rows[end - 1].cells[-2:] and end < len(rows)
    if last_has_blank_diagonal and len(rows[end].cells) == width - 1:
        rows[end].cells.append("")
        end += 1
    for row in rows[max(start - 1, 0) : start] + rows[end:]:
        entries = [cell for cell in row.cells if cell and not _is_label(cell)]
        if 2 * len(entries) >= len(row.cells) > 1 or (len(row.cells) > 1 and "*" in entries):
            raise RatesymError(
                f"Line {row.line} has {len(row.cells)} cells, but the other rows have {width}."
            )
    return rows[start:end], rows[start - 1] if start else None


def _table(rows: list[_Row]) -> Table:
    if not any(sum(map(bool, row.cells)) > 1 for row in rows):
        raise RatesymError("Expected a square table with at least two rows and columns.")
    body, above = _body(rows)
    width = len(body[0].cells)
    if any(re.search(r"\d\s+-?\d", cell) for cell in body[-1].cells[1:]):
        raise RatesymError(f"Line {body[-1].line} has two numbers in one cell. Use one separator throughout.")
    candidates = [above, *body] if above else body

    def row_above(count: int) -> list[str]:
        return [_label(cell) for cell in candidates[-count - 1].cells] if len(candidates) > count else []

    size = width - 1
    row_labels = [_label(row.cells[0]) for row in body[-size:]]
    header = row_above(size)
    could_be_labelled = size > 1 and len(row_labels) == size and all(map(_is_label, row_labels))
    has_header = len(header) == size or (len(header) == width and _is_corner(header[0]))
    if could_be_labelled and has_header and all(map(_is_label, header[-size:])):
        column_labels = header[-size:]
    elif could_be_labelled and len(body) == size:
        column_labels = row_labels
    elif (len(body) >= width and body[-width].cells[0]) or _blank_diagonal(body):
        if len({row.cells[0] for row in body[-width:] if row.cells[0].isalpha()} & {*row_above(width)}) > 1:
            raise _not_square(body)  # The first column holds labels after all.
        size, header = width, [cell for cell in row_above(width) if cell]
        named = len(header) == size and all(map(_is_label, header))
        row_labels = column_labels = header if named else list(default_states(size))
    else:
        raise _not_square(body)
    for row in body[:-size]:
        if not all(_is_label(cell) for cell in row.cells if cell):
            raise _not_square(body)
    return _ordered(row_labels, column_labels, _decimal_points([row.cells[-size:] for row in body[-size:]]))


def _blank_diagonal(body: list[_Row]) -> bool:
    size = len(body[0].cells)
    return len(body) >= size and not any(row.cells[i] for i, row in enumerate(body[-size:]))


def _not_square(body: list[_Row]) -> RatesymError:
    return RatesymError(
        f"The table on lines {body[0].line} to {body[-1].line} is not square: with any labels, "
        f"it has {len(body)} rows of {len(body[0].cells)} cells."
    )


def _decimal_points(cells: list[list[str]]) -> list[list[str]]:
    text = " ".join(" ".join(row) for row in cells)
    if "," not in text:
        return cells
    commas = re.findall(r"(?<![\d.])[\d.]+(?:,\d+)+", text)
    if commas and ("." in text or all(re.fullmatch(r"[1-9]\d{0,2}(,\d{3})+", n) for n in commas)):
        raise RatesymError(
            f"The comma in {commas[0]} could mark decimals or thousands. "
            "Write decimals with a point, and thousands with no mark."
        )
    return [[re.sub(r"(?<=\d),(?=\d)", ".", cell) for cell in row] for row in cells]


def _ordered(rows: list[str], columns: list[str], cells: list[list[str]]) -> Table:
    # R and pandas number a side that has no names, and a title may have as many words as there are states.
    if sorted(rows) != sorted(columns):
        if _is_numbering(rows):
            rows = columns
        elif _is_numbering(columns) or {*map(str.casefold, rows)}.isdisjoint(map(str.casefold, columns)):
            columns = rows
    if _is_numbering(rows) and rows[0] in ("V1", "X1"):
        rows = columns = [label[1:] for label in rows]
    if sorted(rows) != sorted(columns) or standard_alphabet(rows):
        spelling = {label.casefold(): label.upper() if standard_alphabet(rows) else label for label in rows}
        rows, columns = ([spelling.get(name.casefold(), name) for name in side] for side in (rows, columns))
    for side in (rows, columns):
        if repeated := [label for label, count in Counter(side).items() if count > 1]:
            raise RatesymError(f"The label {repeated[0]} appears twice. Each state needs a name of its own.")
    if sorted(rows) != sorted(columns):
        raise RatesymError(
            f"The rows are labelled {listed(rows)}, but the columns {listed(columns)}. Use the same names."
        )
    labels = standard_alphabet(rows) or tuple(rows)
    row_order, column_order = ([side.index(label) for label in labels] for side in (rows, columns))
    return Table(labels, tuple(tuple(cells[i][j] for j in column_order) for i in row_order))


def _is_numbering(labels: list[str]) -> bool:
    digits = [label.lstrip("VX") for label in labels]
    return any(digits == [str(first + i) for i in range(len(labels))] for first in (0, 1))
