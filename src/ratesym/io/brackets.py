"""A matrix as it is written in MATLAB, Mathematica, R, NumPy, sympy, HyPhy or LaTeX."""

import math
import re
from dataclasses import dataclass

from ratesym.core.errors import RatesymError, shortened
from ratesym.io.cells import Row, spaced, trimmed
from ratesym.io.latex import arithmetic, latex_matrix
from ratesym.io.numerals import NUMBER

_DRAWN_BRACKETS = str.maketrans("⎡⎢⎣⎤⎥⎦{}", "[[[]]][]")
_GROUP = re.compile(r"\[([^][]*)\]")
_BETWEEN_ROWS = re.compile(r"[\s,;]*(?:[\"'`]?([\w. -]+)[\"'`]?\s*=\s*)?")
_ASSIGNMENT = re.compile(r"^.*?(?:<-|:=|=)")
_WRAPPER = re.compile(
    r"\b(?:\w+\.)*(?:as\.?)?(?:array|(?:Immutable|Mutable)?(?:Dense)?[Mm]atrix(?:Form)?|mat|tensor|rbind|cbind|t|"
    r"structure|Transpose|transpose|sym)\s*(?=[(\[])"
)
_OPTIONS = re.compile(
    r",\s*(?:dtype\s*=\s*[\w.'\"]+|(?:nrow|ncol|nr|nc|byrow|dim|\.Dim)\s*=\s*(?:c\([^()]*\)|\w+)|\d+L?(?=\s*[,)]))"
    r"|\.reshape\([\d\s,()]*\)|//\s*MatrixForm"
)
_TRANSPOSING = re.compile(r"\b(?:cbind|t|[Tt]ranspose)\s*[(\[]|\.T\b|[])]\s*\.?'|\^\s*\{?(?:T\b|\\top)\}?")
_DIMNAMES = re.compile(r",\s*\.?[dD]imnames\s*=\s*list\(((?:[^()]|\([^()]*\))*)\)")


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
    factor: str | None
    is_transposed: bool


def pasted_matrix(text: str) -> Pasted | None:
    """None if the text has no matrix in brackets."""
    if found := latex_matrix(text):
        before, cells, after = found
        if "&" in text.partition("\\end")[2].partition("\\begin")[2]:
            raise TwoTables()
        return _placed(before, cells, after, text.count("\n") + 1, is_latex=True)
    if not re.search(r"[\[{⎡]|\bc\s*\(", text):
        return None
    names = _DIMNAMES.search(text)
    plain = _in_square_brackets(_DIMNAMES.sub("", text))
    runs = [run for run in _runs(plain) if _is_matrix(plain, run)]
    if len(runs) > 1:
        raise TwoTables()
    if not runs:
        return None
    before, after = plain[: runs[0][0].start()], plain[runs[0][-1].end() :]
    cells = _cells([group[1] for group in runs[0]], before, after)
    if labels := _row_names(plain, runs[0]):
        before = re.sub(r"[\"'`]?[\w. -]+[\"'`]?\s*=\s*$", "", before)
        cells = [[label, *row] for label, row in zip(labels, cells, strict=True)]
    elif names:
        cells = _with_dimnames(cells, names[1])
    return _placed(before, cells, after, text.count("\n") + 1, is_latex=False)


def _in_square_brackets(text: str) -> str:
    """With only the brackets of rows left square, and without comments. Line numbers are kept."""
    text = re.sub(
        r"\(\*[^,]*?\*\)|/\*.*?\*/", lambda found: "\n" * found[0].count("\n"), text, flags=re.DOTALL
    )
    text = re.sub(
        r"(?:(?<!\S)[%#]|(?<=[;,\]])[%#]|//(?!\s*MatrixForm)).*", "", text.translate(_DRAWN_BRACKETS)
    )
    text = re.sub(r"\\\[(\w+)\]", lambda found: f" {found[1].lower()}", text).replace("*^", "e")
    text = re.sub(
        r"Subscript\[\s*(\w+)\s*,([\w\s,]+)\]", lambda x: x[1] + "_" + re.sub(r"\W", "", x[2]), text
    )
    text = re.sub(
        r"\b(?:In|Out)\s*\[\d+\]\S*|\[,?\d+,?\]$|^\s*\[\d+,?\]|\[,\d+\]", "", text, flags=re.MULTILINE
    )
    text = re.sub(r"\b(?!(?:Exp|Log|Sqrt|Tanh|Abs)\[)(\w+)\[(\w+)\]", r"\1_\2", text)
    text = re.sub(r"\b(?:\w+\.)?Rational\((\d+),\s*(\d+)\)", r"(\1/\2)", text)
    text = re.sub(r"\b(?:np|numpy|math|sp|sympy)\.(?=exp|log|sqrt)", "", text)
    text = re.sub(r"(?<=[\w)\s])\.(?=[*/^])", "", text)
    text = re.sub(r"\bE\^\(", "exp(", text) if "[[" in text.replace(" ", "") else text
    pieces: list[str] = []
    closers: list[str] = []
    for piece in re.split(r"(\bc\s*\(|\b(?:Exp|Log|Sqrt|Tanh|Min|Max|Abs)\[|[][()])", text):
        if piece in (")", "]"):
            piece = closers.pop() if closers else piece
        elif (
            re.fullmatch(r"c\s*\(", piece)
            and "]" not in closers
            and not re.search(r"dim\s*=\s*$|Dim\s*=\s*$", "".join(pieces[-1:]))
        ):
            piece = "["
            closers.append("]")
        elif piece.endswith(("(", "[")):
            closers.append("]" if piece == "[" else ")")
            piece = piece if piece == "[" else piece[:-1] + "("
        pieces.append(piece)
    return "".join(pieces)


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
    is_reshaped = re.search(r"(?:matrix|structure)\s*\(\s*(?:data\s*=\s*)?$", text[: run[0].start()])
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
    is_from_r = (
        bool(re.search(r"(?:matrix|structure)\s*\(\s*(?:data\s*=\s*)?$", before)) and ";" not in groups[0]
    )
    if not (is_from_r or ".reshape" in after):
        rows = [row for row in re.split(r"[;\n]", re.sub(r"\.\.\.\s*\n", " ", groups[0])) if row.strip()]
        return [_split(row, len(rows)) for row in rows]
    entries = _split(groups[0], 0)
    size = math.isqrt(len(entries))
    stated = {
        int(number) for number in re.findall(r"[,(=]\s*(\d+)L?\s*(?=[,)])", after.partition(";")[0][:80])
    }
    if size * size != len(entries) or not size or stated - {size}:
        raise RatesymError(f"The matrix is not square: it has {len(entries)} entries.")
    if is_from_r and not re.search(r"byrow\s*=\s*T", after):  # R fills a matrix column by column.
        return [entries[row::size] for row in range(size)]
    return [entries[row * size : (row + 1) * size] for row in range(size)]


def _split(row: str, size: int) -> list[str]:
    """At commas or, without those, at spaces."""
    if "," not in re.sub(r"\([^()]*\)", "", row):
        cells = spaced(row)
        return trimmed(
            cells if len(cells) == size else spaced(re.sub(r"(?<=\S)\s+([-*])\s+(?=\S)", r"\1", row))
        )
    cells, depth = list[str](), 0
    for part in row.split(","):
        if depth > 0:
            cells[-1] += "," + part
        else:
            cells.append(part)
        depth += part.count("(") - part.count(")")
    return [_with_products(cell) for cell in trimmed(cells)]


def _with_products(cell: str) -> str:
    """Mathematica's 2 a (b + c), and Julia's 2a."""
    if re.fullmatch(rf"[-+]?{NUMBER}", cell):
        return cell
    cell = re.sub(r"(?<=[\w)])\s+(?=[^\W\d]|\()|(?<=[^\W\d]|\))\s+(?=\d)|(?<=\))(?=[\w(])", "*", cell)
    cell = re.sub(r"\b(exp|log|sqrt|Piecewise)\*\(", r"\1(", cell)
    return re.sub(rf"(?<![\w.])((?>{NUMBER}))(?=[^\W\d]|\()", r"\1*", " ".join(cell.split()))


def _placed(before: str, cells: list[list[str]], after: str, lines: int, is_latex: bool) -> Pasted:
    """Whatever else is on the matrix's first and last lines must be understood."""
    *above, lead = re.sub(r"[(\[,]\s+$|[(\[]\s*\n\s*(?=[(\[])", lambda x: x[0].strip(), before).split("\n")
    opened = sum(map(lead.count, "([")) - sum(map(lead.count, ")]"))
    end = 0
    while opened > 0 and end < len(after):
        opened += (after[end] in "([") - (after[end] in ")]")
        end += 1
    rest, *below = after[end:].split("\n")
    trail = " ".join(after[:end].split()) + rest
    marks = _TRANSPOSING.findall(f"{lead}]{trail}")
    lead = _WRAPPER.sub("", _ASSIGNMENT.sub("", re.sub(r"^\s*(?:>+|#+>?)|data\s*=", "", lead)))
    trail = re.sub(
        r"^\s*\.?'|(?<=\))\.?'",
        "",
        _OPTIONS.sub("", _TRANSPOSING.sub("", trail) if ")'" not in trail else trail),
    )
    lead, trail = re.sub(r"[(\[\s]+$", "", lead).strip(), re.sub(r"^[,\s)\]]+|[;.,$\s]+$", "", trail)
    if lead.endswith(":"):
        above, lead = [*above, lead], ""
    if is_latex:
        lead, trail = arithmetic(lead), arithmetic(trail)
    first = len(above) + 1
    others = [*enumerate(above, start=1), *enumerate(below, start=max(lines - len(below), first) + 1)]
    rows = [Row(first, row) for row in cells]
    return Pasted(rows, others, _factor(lead, trail, is_latex), len(marks) % 2 == 1)


def _factor(lead: str, trail: str, is_latex: bool) -> str | None:
    if not lead and not trail:
        return None
    left = re.sub(r"\.?\*$", "", lead).strip()
    is_known = lead in ("", "-") or left != lead or is_latex or bool(re.fullmatch(r"[\d./()]+", lead))
    if not is_known or (trail and not re.match(r"\.?[*/]", trail)):
        unknown = trail if is_known else lead
        raise RatesymError(f"'{shortened(unknown)}' stands beside the matrix, and cannot be read. Remove it.")
    return f"({'-1' if left == '-' else _with_products(left) or 1}){trail.removeprefix('.')}"
