"""A square table of text, as people type it and as programs and spreadsheets save it."""

import re
from collections import Counter
from dataclasses import dataclass, replace
from decimal import Decimal

from ratesym.core.errors import RatesymError, notify
from ratesym.data.alphabets import default_states, standard_alphabet
from ratesym.data.labels import is_numbering, label_key, matched_labels
from ratesym.io.brackets import TwoTables, pasted_matrix
from ratesym.io.cells import SPLITTERS, Row, is_label, is_number, trimmed
from ratesym.io.layouts import mirrored, side_by_side, unwrapped, with_diagonal_marked, with_worded_labels
from ratesym.io.numerals import NUMBER, plain_signs
from ratesym.io.remarks import refuse_scale, refuse_unread

MISSING = {"na", "nan", "n/a", "#n/a", "<na>", "null", "none", "inf", "-inf"}
_MOST_LINES_ABOVE = 20
_TITLE_WORDS = re.compile(
    r"(?i)(rates?|matrix|table|model|chain|transitions?|scores|counts|of|the|for|per):?"
)
_COMMON_FACTOR = re.compile(rf"(1(?:\.0*)?[eE][-+]?\d+)\s*\*|Common scale factor is ({NUMBER})")
Lines = list[tuple[int, str]]


@dataclass(frozen=True)
class Table:
    """Cells in the order of `labels`, by row and by column."""

    labels: tuple[str, ...]
    cells: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class _Grid:
    """`lines` are those that the labels and cells came from. `corner` is the header's first cell."""

    rows: list[str]
    columns: list[str]
    cells: list[list[str]]
    lines: set[int]
    corner: str = ""

    def transposed(self) -> _Grid:
        cells = [list(column) for column in zip(*self.cells, strict=True)]
        return replace(self, rows=self.columns, columns=self.rows, cells=cells)


def parse_table(text: str, is_symmetric: bool = False, has_scale: bool = False) -> Table:
    """Find the square table in the text. Bases and amino acids come back in their standard order.

    If it `is_symmetric`, one half is enough. If it `has_scale`, a title that speaks of a factor is refused.
    """
    text = "\n".join(plain_signs(text).splitlines())
    if "|" in text:  # Markdown's bold labels
        text = re.sub(r"(?<=\|) *\*\*([^|*]+)\*\* *(?=\|)", r"\1", text)
    if pasted := pasted_matrix(text):
        lines = _lines(pasted.others)
        factor = pasted.factor
        remarks = pasted.comments
        above = [Row(n, re.findall(r"[^\s,;\"']+", line)) for n, line in lines if n < pasted.rows[0].line]
        grid = _grid([*(row for row in above[-1:] if _is_standard(row.cells)), *pasted.rows], is_symmetric)
        if pasted.is_transposed:
            grid = grid.transposed()
    else:
        numbered = list(enumerate(with_diagonal_marked(text.split("\n")), start=1))
        lines, factor = _without_factor(_lines(numbered))
        grid = _grid_in(lines, is_symmetric)
        remarks = [
            (number, line.partition(" # ")[2]) for number, line in enumerate(text.split("\n"), start=1)
        ]
    if has_scale:
        refuse_scale([(min(grid.lines - {0}), ", ".join([grid.corner, *grid.columns])), *remarks])
    if _rows_are_targets(grid, lines):
        notify("The headings say that rows are 'to', so the table was transposed: rows are 'from'.")
        grid = grid.transposed()
    table = _ordered(grid, factor)
    if others := [(number, line) for number, line in lines if number not in grid.lines]:
        names = set(re.findall(r"[^\W\d]\w*", " ".join(map(" ".join, table.cells))))
        refuse_unread(others, names, has_scale)
    return table


def _rows_are_targets(grid: _Grid, lines: Lines) -> bool:
    """As under the corner "to\\from", or where R prints "from" above a header that begins with "to"."""
    corner = grid.corner.casefold()
    above = [line.strip().casefold() for number, line in lines if number < min(grid.lines - {0})]
    return bool(re.fullmatch(r"to\W+from", corner)) or (corner == "to" and above[-1:] == ["from"])


def _is_standard(labels: list[str]) -> bool:
    return standard_alphabet(labels) is not None


def _lines(numbered: Lines) -> Lines:
    lines = []
    for number, line in numbered:
        # R's prompt, rules, and the sizes that MATLAB, Julia and pandas print.
        if not re.match(r"\s*(#*\s*>\s|sep=|\[?\d+( rows x |\*)\d+ [A-Za-z])|[\s|:-]*---[\s|:-]*$", line):
            lines.append((number, re.sub(r"^\s*#+ |\s+#\s.*", "", line) if "#" in line else line))
    return [(number, line) for number, line in lines if line.strip()]


def _without_factor(lines: Lines) -> tuple[Lines, str | None]:
    """MATLAB prints a common factor above the entries, and so does Octave."""
    for k, (_, line) in enumerate(lines[:_MOST_LINES_ABOVE]):
        if found := _COMMON_FACTOR.fullmatch(line.strip()):
            return lines[:k] + lines[k + 1 :], found[1] or found[2]
    return lines, None


def _grid_in(lines: Lines, is_symmetric: bool) -> _Grid:
    """Under the first separator that gives one."""
    if not lines:
        raise RatesymError("There is no table in it.")
    errors = []
    # Where semicolons separate the cells, commas are decimal marks.
    has_semicolons = 2 * sum(";" in line.rstrip("; ") for _, line in lines) > len(lines)
    for split in SPLITTERS[: 2 if has_semicolons else None]:
        rows = [Row(number, cells) for number, line in lines if (cells := trimmed(split(line)))]
        split_rows = sum(len(row.cells) > 1 for row in rows)
        if split_rows > 1:
            try:
                joined = with_worded_labels(unwrapped(side_by_side(rows)))
                grid = _grid(joined, is_symmetric)
            except TwoTables:
                raise
            except RatesymError as error:
                errors.append((2 * split_rows < len(rows), error))
                continue
            grid.lines.update({row.line for row in rows} - {row.line for row in joined})
            return grid
    if errors:
        raise min(errors, key=lambda pair: pair[0])[1]
    raise RatesymError("Expected a square table with at least two rows and columns.")


def _is_corner(cell: str) -> bool:
    return not cell or cell == "Unnamed: 0" or bool(re.fullmatch(r"[^\W\d][^*+()]*|[#/\\]", cell))


def _label(cell: str) -> str:
    """R's [1,] and [,1] are as nameless as its V1."""
    return re.sub(r"^\[,?(\d+),?\]$", r"V\1", cell)


def _body(rows: list[Row]) -> tuple[list[Row], Row | None]:
    """The run of equally wide rows that is the table, and the row above it."""
    rows = [row for row in rows if sum(map(bool, row.cells)) > 1 or any(map(is_number, row.cells[1:]))]
    filled = {k for row in rows for k, cell in enumerate(row.cells) if cell}
    rows = [Row(row.line, trimmed([c for k, c in enumerate(row.cells) if k in filled])) for row in rows]
    widths = Counter(len(row.cells) for row in rows)
    width = max(widths, key=lambda cells: (widths[cells], cells))
    runs: list[list[int]] = []
    for index, row in enumerate(rows):
        if len(row.cells) == width:
            if runs and runs[-1][-1] == index - 1:
                runs[-1].append(index)
            else:
                runs.append([index])
    run = max(runs, key=len)
    if width > 2 and sum(len(other) >= max(width - 1, 2) for other in runs) > 1:
        raise TwoTables()
    start = run[0]
    end = run[-1] + 1
    last_has_blank_diagonal = "" in rows[end - 1].cells[-2:] and end < len(rows)
    if last_has_blank_diagonal and len(rows[end].cells) == width - 1:
        rows[end].cells.append("")
        end += 1
    firsts = {row.cells[0] for row in rows[start:end]}
    for row in rows[max(start - 1, 0) : start] + rows[end:]:
        entries = [cell for cell in row.cells if cell and not is_label(cell)]
        is_header = row.line <= rows[start].line and set(row.cells) <= firsts
        if not is_header and (2 * len(entries) >= len(row.cells) or "*" in entries):
            raise RatesymError(
                f"Line {row.line} has {len(row.cells)} cells, but the other rows have {width}. "
                "Complete it, or remove it if it is not a row of the table."
            )
    return rows[start:end], rows[start - 1] if start else None


def _grid(rows: list[Row], is_symmetric: bool) -> _Grid:
    if not any(sum(map(bool, row.cells)) > 1 for row in rows):
        raise RatesymError("Expected a square table with at least two rows and columns.")
    body, above = _body(mirrored(rows) if is_symmetric else rows)
    if any(re.search(r"\d\s+-?\d", cell) for cell in body[-1].cells[1:]):
        raise RatesymError(f"Line {body[-1].line} has two numbers in one cell. Use one separator throughout.")
    grid = _labelled_alike(body, above) or _by_shape(body, above)
    return replace(grid, cells=_decimal_points(grid.cells))


def _labelled_alike(body: list[Row], above: Row | None) -> _Grid | None:
    """A table whose header shares labels with its first column. Those may be anything, such as - or 0.5."""
    width = len(body[0].cells)
    candidates = [
        (row, body[k + 1 :]) for k, row in enumerate(body[:_MOST_LINES_ABOVE]) if _is_corner(row.cells[0])
    ]
    if above and len(above.cells) == width - 1:
        candidates.insert(0, (above, body))
    for header, rows in candidates:
        columns = list(map(_label, header.cells[1 - width :]))
        labels = [_label(row.cells[0]) for row in rows]
        shared = set(map(label_key, columns)) & set(map(label_key, labels))
        are_names = all(map(is_label, columns)) and all(map(is_label, labels[: len(columns)]))
        is_whole = len(shared) == len(columns) == len(labels) and not _blank_diagonal(body)
        if len(rows) < 2 or not (is_whole or (are_names and 2 * len(shared) >= len(columns) > 1)):
            continue
        if any(row.cells == header.cells for row in rows):
            raise TwoTables()
        matched_labels(labels, columns)
        corner = header.cells[0] if len(header.cells) == width else ""
        lines = {row.line for row in [header, *rows]}
        return _Grid(labels, columns, [row.cells[1:] for row in rows], lines, corner)
    return None


def _by_shape(body: list[Row], above: Row | None) -> _Grid:
    """A table with labels on one side or on none, or with other labels on each."""
    width = len(body[0].cells)
    candidates = [above, *body] if above else body

    def row_above(count: int) -> Row:
        row = candidates[-count - 1] if len(candidates) > count else Row(0, [])
        return Row(row.line, list(map(_label, row.cells)))

    size = width - 1
    row_labels = [_label(row.cells[0]) for row in body[-size:]]
    line, header = row_above(size)
    could_be_labelled = size > 1 and len(row_labels) == size and all(map(is_label, row_labels))
    has_header = len(header) == size or (len(header) == width and _is_corner(header[0]))
    if (
        could_be_labelled
        and has_header
        and all(map(is_label, header[-size:]))
        and not _is_title(header[-size:])
    ):
        column_labels = header[-size:]
    elif could_be_labelled and (len(body) == size or _is_title(header)):
        line = 0
        column_labels = row_labels
    elif (len(body) >= width and body[-width].cells[0]) or _blank_diagonal(body):
        line, header = row_above(width)
        if len({row.cells[0] for row in body[-width:] if row.cells[0].isalpha()} & {*header}) > 1:
            raise _not_square(body)  # The first column holds labels after all.
        size = width
        header = [cell for cell in header if cell]
        if len(header) != size or not all(map(is_label, header)) or _is_title(header):
            line = 0
            header = list(default_states(size))
        row_labels = column_labels = header
    else:
        raise _not_square(body)
    for row in body[:-size]:
        if not all(is_label(cell) for cell in row.cells if cell):
            raise _not_square(body)
    lines = {line, *(row.line for row in body[-size:])}
    matched_labels(row_labels, column_labels)
    return _Grid(row_labels, column_labels, [row.cells[-size:] for row in body[-size:]], lines)


def _is_title(words: list[str]) -> bool:
    """A title may have as many words as there are states."""
    return any(_TITLE_WORDS.fullmatch(word) for word in words) or "=" in words


def _blank_diagonal(body: list[Row]) -> bool:
    size = len(body[0].cells)
    return len(body) >= size and not any(row.cells[i] for i, row in enumerate(body[-size:]))


def _not_square(body: list[Row]) -> RatesymError:
    width = len(body[0].cells)
    if len(body) in (2 * width, 2 * width - 2) and width > 2:
        return TwoTables()
    return RatesymError(
        f"The table on lines {body[0].line} to {body[-1].line} is not square: with any labels, "
        f"it has {len(body)} rows of {width} cells."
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


def _scaled(cell: str, factor: str | None) -> str:
    """The cell without a per cent sign, and times the factor. A plain number stays one."""
    if cell.endswith("%") and is_number(cell):
        cell = str(Decimal(cell[:-1]).scaleb(-2))
    if factor is None or not re.search(r"\w", cell) or cell.lower() in MISSING:
        return cell
    if is_number(cell) and is_number(factor.strip("()")):
        return str(Decimal(cell) * Decimal(factor.strip("()")))
    return f"{factor}*({cell})"


def _ordered(grid: _Grid, factor: str | None) -> Table:
    states, columns = matched_labels(grid.rows, grid.columns)
    if is_numbering(states) and states[0] in ("V1", "X1"):
        states = [state[1:] for state in states]
    order = list(range(len(states)))
    if alphabet := standard_alphabet(states):
        upper = [state.upper() for state in states]
        states = list(alphabet)
        order = [upper.index(letter) for letter in alphabet]
    cells = grid.cells
    if factor or any(cell.endswith("%") for row in cells for cell in row):
        cells = [[_scaled(cell, factor) for cell in row] for row in cells]
    return Table(tuple(states), tuple(tuple(cells[i][columns[j]] for j in order) for i in order))
