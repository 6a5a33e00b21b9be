"""A matrix as it is written in MATLAB, Mathematica, R, NumPy, sympy, HyPhy or LaTeX."""

import math
import re
from dataclasses import dataclass

from ratesym.core.errors import RatesymError, shortened
from ratesym.io.cells import Row, spaced, trimmed
from ratesym.io.latex import latex_matrix
from ratesym.io.notations import comments, in_common_notation, with_products
from ratesym.io.operators import operators_around

_GROUP = re.compile(r"\[([^][]*)\]")
_BETWEEN_ROWS = re.compile(r"[\s,;]*(?:[\"'`]?([\w. -]+)[\"'`]?\s*=\s*)?")
_DIMNAMES = re.compile(
    r"(?:,\s*\.?[dD]imnames\s*=|\bdimnames\(\w+\)\s*(?:<-|=))\s*list\(((?:[^()]|\([^()]*\))*)\)"
    r"|(?:\b(?:row|col)names\(\w+\)\s*(?:<-|=)\s*){2}(c\([^()]*\))"
)
# The text before a flat list of entries that R, or sympy, cuts into rows.
_R_MATRIX = re.compile(r"(?:matrix|structure)\s*\(\s*(?:data\s*=\s*)?(?:[\w.]+\s*\*\s*)?$")
_SYMPY_MATRIX = re.compile(r"Matrix\(\s*\d+\s*,\s*\d+\s*,\s*$")


class TwoTables(RatesymError):
    def __init__(
        self, message: str = "There are two tables in it, or more. Keep each in a file of its own."
    ) -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Pasted:
    """The `rows` of a matrix that is multiplied by `factor`, and the `others` of the text's lines."""

    rows: list[Row]
    others: list[tuple[int, str]]
    comments: list[tuple[int, str]]
    factor: str | None
    is_transposed: bool


def pasted_matrix(text: str) -> Pasted | None:
    """None if the text has no matrix in brackets."""
    if found := latex_matrix(text):
        before, cells, after = found
        if "&" in text.partition("\\end")[2].partition("\\begin")[2]:
            raise TwoTables()
        return _placed(before, cells, after, text, is_latex=True)
    if not (any(bracket in text for bracket in "[{⎡") or ("(" in text and re.search(r"\bc\s*\(", text))):
        return None
    if "⎢" in text and re.search("─|⎢ +(\\d +)+⎥\\n⎢.*[^\\W\\d]|⎡ +(\\d *)+⎤\\n⎢.*[^\\W\\d]", text):
        raise RatesymError(
            "Fractions and powers are drawn over several lines. Paste print(Q) instead of pprint(Q)."
        )
    names = _DIMNAMES.search(text)
    plain = in_common_notation(_DIMNAMES.sub("", text))
    runs = [run for run in _runs(plain) if _is_matrix(plain, run)]
    if len(runs) > 1:
        raise TwoTables()
    if not runs:
        return None
    before = plain[: runs[0][0].start()]
    after = plain[runs[0][-1].end() :]
    cells = _cells([group[1] for group in runs[0]], before, after)
    if labels := _row_names(plain, runs[0]):
        before = re.sub(r"[\"'`]?[\w. -]+[\"'`]?\s*=\s*$", "", before)
        cells = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    elif names:
        cells = _with_dimnames(cells, names[1] or f"{names[2]}, {names[2]}")
    return _placed(before, cells, after, text, is_latex=False)


def _runs(text: str) -> list[list[re.Match[str]]]:
    """The innermost brackets, in runs with nothing but separators between them."""
    runs: list[list[re.Match[str]]] = []
    for group in _GROUP.finditer(text):
        if (
            runs
            and _BETWEEN_ROWS.fullmatch(text, runs[-1][-1].end(), group.start())
            and _continues(text, runs[-1], group)
        ):
            runs[-1].append(group)
        elif group[1].strip():
            runs.append([group])
    return [[group for group in run if group[1].strip()] for run in runs]


def _continues(text: str, run: list[re.Match[str]], group: re.Match[str]) -> bool:
    """`name =` between two brackets names a row only inside rbind."""
    return "=" not in text[run[-1].end() : group.start()] or "bind" in text[: run[0].start()]


def _is_matrix(text: str, run: list[re.Match[str]]) -> bool:
    if len(run) > 1:
        return all(re.search(r"\S[\s,]+\S", group[1]) for group in run)
    is_reshaped = _R_MATRIX.search(text, 0, run[0].start()) or _SYMPY_MATRIX.search(text, 0, run[0].start())
    return bool(re.search(r"\S\s*[;\n]\s*\S", run[0][1]) or is_reshaped or ".reshape" in text[run[0].end() :])


def _row_names(text: str, run: list[re.Match[str]]) -> list[str]:
    starts = [text.rfind("(", 0, run[0].start()) + 1, *(group.end() for group in run[:-1])]
    gaps = [
        _BETWEEN_ROWS.fullmatch(text, start, group.start()) for start, group in zip(starts, run, strict=True)
    ]
    names = [gap[1].strip() for gap in gaps if gap and gap[1]]
    return names if len(names) == len(run) > 1 else []


def _with_dimnames(cells: list[list[str]], dimnames: str) -> list[list[str]]:
    sides = [trimmed(side.split(",")) for side in re.findall(r"\bc\(([^()]*)\)", dimnames)]
    if len(sides) != 2 or len(sides[0]) != len(cells):
        raise RatesymError(f"Cannot read the dimnames {shortened(dimnames)}. List the names of both sides.")
    return [["", *sides[1]], *([label, *row] for label, row in zip(sides[0], cells, strict=True))]


def _cells(groups: list[str], before: str, after: str) -> list[list[str]]:
    if len(groups) > 1:
        return [_split(group, len(groups)) for group in groups]
    is_from_r = bool(_R_MATRIX.search(before)) and ";" not in groups[0]
    if not (is_from_r or _SYMPY_MATRIX.search(before) or ".reshape" in after):
        rows = [row for row in re.split(r"[;\n]", groups[0]) if row.strip()]
        return [_split(row, len(rows)) for row in rows]
    entries = _split(groups[0], 0)
    size = math.isqrt(len(entries))
    stated = {
        int(number) for number in re.findall(r"[,(=]\s*(\d+)L?\s*(?=[,)])", after.partition(";")[0][:80])
    }
    if size * size != len(entries) or not size or stated - {size}:
        raise RatesymError(f"The matrix is not square: it has {len(entries)} entries.")
    if is_from_r and not re.search(
        r"byrow\s*=\s*T|,\s*T(?:RUE)?\s*\)", after
    ):  # R fills a matrix column by column.
        return [entries[row::size] for row in range(size)]
    return [entries[row * size : (row + 1) * size] for row in range(size)]


def _split(row: str, size: int) -> list[str]:
    """At commas or, without those, at spaces."""
    if "," not in re.sub(r"\([^()]*\)", "", row):
        words = spaced(row)
        return trimmed(
            words if len(words) == size else spaced(re.sub(r"(?<=\S)\s+([-*])\s+(?=\S)", r"\1", row))
        )
    cells: list[str] = []
    depth = 0
    for part in row.split(","):
        if depth > 0:
            cells[-1] += "," + part
        else:
            cells.append(part)
        depth += part.count("(") - part.count(")")
    return [with_products(cell) for cell in trimmed(cells)]


def _placed(before: str, cells: list[list[str]], after: str, text: str, is_latex: bool) -> Pasted:
    factor, is_transposed, above, below = operators_around(before, after, is_latex)
    first = len(above) + 1
    next_line = max(text.count("\n") + 1 - len(below), first) + 1
    others = [*enumerate(above, start=1), *enumerate(below, start=next_line)]
    return Pasted([Row(first, row) for row in cells], others, comments(text), factor, is_transposed)
