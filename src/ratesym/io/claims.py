"""A formula as someone wrote it down: equations, a table or a list, with abbreviations and comments."""

import re
from dataclasses import dataclass, field

from ratesym.core.errors import RatesymError, notify, shortened
from ratesym.io.brackets import pasted_matrix
from ratesym.io.claim_notation import without_markup
from ratesym.io.numerals import plain_signs

_LONGEST_REMARK = 1000
_COMMENT = re.compile(r"(?:#|//|(?<!\S)%).*")
_EQUALS = re.compile(r":=|<-(?=\s)|(?<![<>!=])=(?!=)")
_LEFT_SIDE = r"\\?[^\W\d][\w{}']*(?:\[[^\]]*\]|\([^()]*\))*\s*:?=(?!=)"
_BETWEEN_EQUATIONS = re.compile(rf"(?:[;,]|\b(?i:and|where|with|let)\b:?)\s*(?={_LEFT_SIDE})")
_CONDITION = re.compile(
    r",?\s*(?:(?:\(\s*|\b(?:for|if|when)\s+)+([ij])\s*(!=|≠|==?)\s*([ij])\s*\)?|([ij])\s*(!=|≠)\s*([ij])"
    r"|\(all other\)|\botherwise\b)"
)
_PROSE = re.compile(r"[^=*/+^\t]*\b[^\W\d_]{2,} [^\W\d_]{2,}\b[^=*/+^\t]*|[^=]*:")
# ratesym's own titles, and the sentences with which it ends a formula.
_TITLE = re.compile(r"[^=]*: (?:P\(t\)|the |[A-Za-z]+, ).*|\S+\[\w+\] is .* and so on\.")


@dataclass(frozen=True)
class Statement:
    """Left sides that all equal `value`. `scope` is "diagonal", "off" or "rest" if the line says so."""

    place: str
    targets: tuple[str, ...]
    value: str
    scope: str = ""


@dataclass
class Written:
    """The equations of a text, and its other lines, which are blank where an equation stood."""

    statements: list[Statement] = field(default_factory=list)
    rest: str = ""


def parse_claim(text: str) -> Written:
    written = Written()
    text = re.sub(" {9,}", " " * 8, text)  # Long runs would make the patterns here slow.
    lines = _without_drawings(without_markup(text).splitlines())
    rest = [""] * len(lines)
    for number, line in _whole_lines(lines):
        scope = ""
        if condition := _CONDITION.search(line):
            relation = condition[2] or condition[5]
            scope = "rest" if not relation else "diagonal" if relation[0] == "=" else "off"
            line = line.replace(condition[0], " ", 1)
        for part in _BETWEEN_EQUATIONS.split(line):
            *targets, value = (side.strip() for side in _EQUALS.split(part))
            if targets and value:
                value = re.sub(r"(?:[\s,;.]|\band$|\bwhere$)+$", "", value)
                written.statements.append(Statement(f"Line {number}", tuple(targets), value, scope))
            elif targets:  # "P =" above a table
                continue
            elif _is_prose(value):
                if not re.fullmatch(r"(?i)where:", value):
                    notify(f"Line {number}, '{shortened(value)}', was read as a remark.")
            elif value.lower() not in ("", "where", "with", "and"):
                rest[number - 1] = re.sub(r"[,;]\s*$", "", part) if part != line else part
    written.rest = "\n".join(rest)
    return written


def _is_prose(line: str) -> bool:
    has_cells = re.search(r"\b\d|\S {2,}\S|,\S", line)
    return len(line) <= _LONGEST_REMARK and not has_cells and bool(_PROSE.fullmatch(line))


def printed_body(text: str) -> str | None:
    """What stands under ratesym's own title, without its spaces. None if the text has no such title."""
    title, _, body = text.strip().partition("\n")
    return "".join(body.split()) if _TITLE.fullmatch(title.strip()) else None


def _without_drawings(lines: list[str]) -> list[str]:
    """With each row of a matrix that ratesym drew turned into equations."""
    lines = list(lines)
    for k, line in enumerate(lines):
        top = re.fullmatch(r"\s*(\w+)(?:\([tn]\))? = (?:(\S+) · )?(.*)", line)
        if not top:
            continue
        if (row := re.fullmatch(r"\[ (.*) \]", top[3])) and k and "=" not in lines[k - 1]:
            labels = _columns(lines[k - 1])
            if len(labels) == len(_columns(row[1])) > 1:
                lines[k - 1 : k + 1] = "", _as_equations(top, labels, row[1])
        for below in range(k + 1, len(lines)):
            row = re.fullmatch(r"\s*(\S.*?) +\[ (.*) \]", lines[below])
            if not row or len(_columns(row[2])) != len(_columns(top[3])) or "=" in lines[below]:
                break
            lines[below] = _as_equations(top, [f"{row[1]},{label}" for label in _columns(top[3])], row[2])
            lines[k] = ""
    return lines


def _columns(line: str) -> list[str]:
    return re.split(r" {2,}", line.strip())


def _as_equations(top: re.Match[str], labels: list[str], row: str) -> str:
    cells = zip(labels, _columns(row), strict=True)
    return "; ".join(f"{top[1]}[{label}] = {top[2] or 1}*({cell})" for label, cell in cells if cell != "*")


def _whole_lines(lines: list[str]) -> list[tuple[int, str]]:
    """Without comments and titles. A line that goes on from the last is joined to it."""
    whole: list[tuple[int, list[str]]] = []
    is_equation = False
    depth = 0
    for number, typed in enumerate(lines, start=1):
        line = _COMMENT.sub("", plain_signs(typed)).rstrip()
        if not line.strip() or _TITLE.fullmatch(line.strip()):
            continue
        pieces = whole[-1][1] if whole else [""]
        goes_on = pieces[-1].endswith(tuple("-+*/^\\")) or re.match(r"\s*[-+*/]\s|\s+[-+*/]|\s*=", line)
        if is_equation and (depth > 0 or goes_on):
            pieces[-1:] = pieces[-1].removesuffix("\\"), line
            depth += _opened(line)
        else:
            whole.append((number, [line]))
            is_equation = bool(_EQUALS.search(line))
            depth = _opened(line)
    return [(number, "\n".join(pieces)) for number, pieces in whole]


def _opened(text: str) -> int:
    return sum(map(text.count, "([{")) - sum(map(text.count, ")]}"))


def items(text: str) -> list[str]:
    """The cells of one line, or of a list in brackets."""
    text = text.strip()
    while (inner := re.fullmatch(r"(?s)(?:c|Matrix)?[\[({](.*)[\])}]", text)) and _is_balanced(inner[1]):
        text = inner[1].strip()
    for separator in (r"[,;\t|]", r"\s{2,}|\n", r"(?<![-+*/^\s])\s(?![+*/^]|-\s)"):
        cells = [""]
        depth = 0
        for piece in re.split(f"({separator})", text):
            depth += _opened(piece)
            if not depth and re.fullmatch(separator, piece):
                cells.append("")
            else:
                cells[-1] += piece
        if len(cells) > 1:
            break
    return [cell.strip().strip("\"'") for cell in cells]


def bracketed_rows(text: str, size: int) -> list[list[str]]:
    """A matrix in brackets that has no labels. `parse_table` would take its bare names for labels."""
    # Here a cell may hold brackets of its own, as in P[A,C].
    if re.match(r"\s*(?:Matrix\()?\[\s*\[", text) and re.search(r"\]\s*,\s*\[", text):
        return [items(row) for row in items(text) if row]
    pasted = pasted_matrix(text)
    if not pasted or pasted.factor or pasted.is_transposed or any(line.strip() for _, line in pasted.others):
        return []
    rows = [list(row.cells) for row in pasted.rows]
    return rows if [len(row) for row in rows] == [size] * size else []


def _is_balanced(text: str) -> bool:
    depth = 0
    for bracket in re.findall(r"[][(){}]", text):
        depth += 1 if bracket in "([{" else -1
        if depth < 0:
            return False
    return depth == 0


def parse_plain_table(text: str, labels: tuple[str, ...]) -> dict[tuple[str, str], str] | list[list[str]]:
    """Two tables whose shape `parse_table` cannot guess: one that is mostly blank, and one of bare names."""
    lines = [line for line in text.splitlines() if line.strip()]
    rows = list(map(items, lines))
    size = len(labels)
    if any("|" in line or "[" in line for line in lines):
        return []
    if len(rows) == size and all(len(row) == size for row in rows) and not set(rows[0]) <= {"", *labels}:
        return rows
    header, *body = rows
    has_labels = sorted(header[-size:]) == sorted(labels) and all(row[0] in labels for row in body)
    has_blanks = any("" in row or len(row) == 1 for row in body)
    fits = all(len(row) <= size + 1 for row in body) and len({row[0] for row in body}) == len(body)
    if (
        has_labels
        and has_blanks
        and fits
        and re.search(r"[,;\t]", lines[0])
        and not header[0].startswith("to")
    ):
        return {(row[0], to): cell for row in body for to, cell in zip(header[-size:], row[1:], strict=False)}
    return []


def parse_vector(text: str, labels: tuple[str, ...]) -> dict[str, str] | list[str]:
    """A row or a column, by label if it has labels."""
    lines = [line.strip() for line in text.splitlines() if not re.fullmatch(r"[\s|:-]*", line)]
    pairs = [
        re.fullmatch(r'\|?\s*"?([^\s:,;|"]+)"?(?:\s*[:,;|]\s*|\s+)(?![-+*/] )(.*?)\s*\|?', x) for x in lines
    ]
    labelled = [(pair[1], pair[2]) for pair in pairs if pair and pair[1] in labels]
    rows = [items(line.strip("|")) for line in lines]
    if len(rows) == 2 and set(labels) <= set(rows[0]):
        size = len(labels)
        if len(rows[1]) not in (size, size + 1):
            raise RatesymError(f"There are {size} labels, but {len(rows[1])} entries under them.")
        return dict(zip(rows[0][-size:], rows[1][-size:], strict=True))
    has_heading = len(labelled) == len(labels) == len(lines) - 1 and bool(pairs[-1])
    if 1 < len(labelled) == len(dict(labelled)) and (len(labelled) == len(lines) or has_heading):
        return dict(labelled)
    return lines if len(lines) > 1 and not lines[0].endswith(",") else items(" ".join(lines))
