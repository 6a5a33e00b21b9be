"""A table with a row for each species, as text, a workbook, a dict or one of pandas' tables."""

import csv
import io
import numbers
import os
import re
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

from ratesym.core.errors import RatesymError, shortened
from ratesym.data.inputs import DataFrame, PathLike, Series
from ratesym.io.cells import Row, spaced, trimmed
from ratesym.io.spreadsheets import table_text

type TraitsLike = PathLike | DataFrame | Series | Mapping[str, object]
"""States by species: a table's file, a pandas `DataFrame` or `Series`, or a dict."""

MAX_FILE_BYTES = 10**8
_MOST_LINES_ABOVE = 20
_NAME_HEADING = re.compile(r"(?i)(species|taxon|taxa|tips?|names?|labels?|id|samples?|cells?|otu)([\W_].*)?")


class Column(NamedTuple):
    """`order` has the categories of a pandas column that has them in order."""

    name: str
    cells: list[str]
    order: tuple[str, ...] = ()


class TraitTable(NamedTuple):
    species: list[str]
    columns: list[Column]


def trait_table(given: Any, is_tip: Callable[[str], bool]) -> TraitTable:
    """The species are the column, or index, with the most names of tips."""
    if isinstance(given, str | os.PathLike):
        with table_text(given, MAX_FILE_BYTES) as text:
            return _with_species(_columns_in(text, is_tip), is_tip)
    if hasattr(given, "columns") and hasattr(given, "iloc"):
        columns = [_column(name, given.iloc[:, k]) for k, name in enumerate(given.columns)]
        index = Column("", list(map(_text, given.index)))
        is_unnamed = index.cells == list(map(str, range(len(index.cells))))
        return _with_species([*columns, index] if is_unnamed else [index, *columns], is_tip)
    if not hasattr(given, "items"):
        raise RatesymError(
            f"Expected the path of a table, a pandas table or a dict of states, not {shortened(repr(given))}."
        )
    states = given.values() if isinstance(given, Mapping) else given
    column = _column(getattr(given, "name", None) or "trait", states)
    return _with_species([Column("", [_text(name) for name, _ in given.items()]), column], is_tip)


def _column(name: object, values: Any) -> Column:
    dtype: Any = getattr(values, "dtype", None)
    order = tuple(map(_text, dtype.categories)) if getattr(dtype, "ordered", False) else ()
    return Column(str(name), list(map(_text, values)), order)


def _text(value: object) -> str:
    """A collection is a choice of states. pandas makes floats of whole numbers in a column with gaps."""
    if value is None:
        return ""
    if isinstance(value, Iterable) and not isinstance(value, str | bytes):
        return "/".join(sorted(map(_text, value)))
    if isinstance(value, numbers.Real) and not isinstance(value, numbers.Integral):
        return str(value).removesuffix(".0")
    return value.decode(errors="replace") if isinstance(value, bytes) else " ".join(str(value).split())


def _split(text: str, delimiter: str | None) -> list[Row]:
    if delimiter is None:
        rows = [Row(number, spaced(line)) for number, line in enumerate(text.split("\n"), start=1)]
    else:  # A quoted cell, such as a remark, may run over several lines.
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [Row(reader.line_num, cells) for cells in reader]
        except csv.Error:
            return []
    rows = [Row(row.line, trimmed([" ".join(cell.split()) for cell in row.cells])) for row in rows]
    return [row for row in rows if row.cells]


def _columns_in(text: str, is_tip: Callable[[str], bool]) -> list[Column]:
    """Under the separator that sets the most names of tips apart."""
    # Comments, Excel's hint at the separator, and Markdown's rule.
    unread = re.compile(r"\s*#\s.*|sep=.|[\s|:-]*---[\s|:-]*")
    text = "\n".join("" if unread.fullmatch(line) else line for line in text.splitlines())
    delimiters = [*(delimiter for delimiter in "\t,;|" if delimiter in text), None]

    def merit(rows: list[Row]) -> int:
        return sum(len(row.cells) > 1 and any(map(is_tip, row.cells)) for row in rows)

    splits = [_split(text, delimiter) for delimiter in delimiters]
    rows = max(splits, key=merit)
    if not merit(rows):
        rows = max(splits, key=lambda rows: sum(len(row.cells) > 1 for row in rows))
    if not any(len(row.cells) > 1 for row in rows):
        raise RatesymError("Expected a row for each species, with its name and then its state.")
    header, body = _header_and_body(rows, is_tip)
    widths = sorted(len(row.cells) for row in body)
    usual = widths[len(widths) // 2]
    starts_with_species = any(is_tip(row.cells[0]) for row in body)
    is_over_species = bool(header) and starts_with_species and _NAME_HEADING.fullmatch(header[0])
    if header and header[0] and usual == len(header) + 1 and not is_over_species:
        header = ["", *header]  # R's write.table puts nothing above the names of rows.
    if usual <= len(header) < widths[-1]:
        wide = next(row for row in body if len(row.cells) > len(header))
        raise RatesymError(
            f"Line {wide.line} has {len(wide.cells)} cells, but the header has {len(header)}. Put quotes "
            "around a name or a state that has the separator in it."
        )
    width = max(widths[-1], len(header))
    names = [*header, *(str(k + 1) for k in range(len(header), width))]
    padded = [row.cells + [""] * (width - len(row.cells)) for row in body]
    return [Column(name, list(cells)) for name, cells in zip(names, zip(*padded, strict=True), strict=True)]


def _header_and_body(rows: list[Row], is_tip: Callable[[str], bool]) -> tuple[list[str], list[Row]]:
    """Lines of one cell above the header are a title. A row that shares a state with others is no header."""
    first = next((k for k, row in enumerate(rows) if any(map(is_tip, row.cells))), 1)
    above = [k for k, row in enumerate(rows[: min(first, _MOST_LINES_ABOVE)]) if len(row.cells) > 1]
    if not above:  # R's header over one column with named rows has one cell.
        return (["", *rows[0].cells], rows[1:]) if first == 1 and rows[1:] else ([], rows[first:] or rows)
    top = above[0]
    header = rows[top].cells
    body = rows[top + 1 :]
    is_data = all(any(row.cells[k : k + 1] == [cell] for row in body) for k, cell in enumerate(header) if k)
    if not body or (is_data and header[0] and not _NAME_HEADING.fullmatch(header[0])):
        return [], rows[top:]
    return header, body


def _with_species(columns: list[Column], is_tip: Callable[[str], bool]) -> TraitTable:
    """Columns that are blank, or only number the rows, are no traits."""
    species = max(columns, key=lambda column: sum(map(is_tip, set(column.cells))))
    count = len(species.cells)
    numberings = [list(map(str, range(first, first + count))) for first in (0, 1)]
    traits = [
        column
        for column in columns
        if column is not species
        and (column.name or any(column.cells))
        and not (column.name in ("", "X", "Unnamed: 0") and column.cells in numberings)
    ]
    if not traits or not count:
        raise RatesymError("Expected a row for each species, with its name and then its state.")
    return TraitTable(species.cells, traits)
