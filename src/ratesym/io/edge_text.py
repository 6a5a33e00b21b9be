"""A list of edges as people type it: with arrows, or in columns of from, to and rate."""

import re
from collections.abc import Callable, Sequence

from ratesym.core.errors import RatesymError, shortened
from ratesym.io.cells import SPLITTERS, trimmed
from ratesym.io.edges import Edge, EdgeList, edge, edge_columns, edge_list, notify_unread
from ratesym.io.expressions import MAX_LENGTH
from ratesym.io.numerals import plain_signs
from ratesym.io.remarks import refuse_scale, refuse_unread
from ratesym.io.tables import MISSING, Lines, parse_table

_BOTH_WAYS = r"<[-—=]{1,3}>|[↔⟷⇌⇋⇄⇆⇔]"
_FORWARDS = r"[-—=]{1,3}>|[→⟶⇒➔➝]"
_BACKWARDS = r"<-{1,3}|[←⟵]"
# A lone <- is more often R's assignment, so it does not mark a list of edges.
ARROW = re.compile(f"{_BOTH_WAYS}|{_FORWARDS}")
_ANY_ARROW = re.compile(f"({_BOTH_WAYS}|{_FORWARDS}|{_BACKWARDS})")
_STATE = re.compile(r"\"[^\"]+\"|[^:=@,;|{}\[\]\t\"]+")
_BULLET = re.compile(r"^(?:[-*•]|\d+[.)])\s+(?=[\w\"])")
_COMMENT = re.compile(r"^\s*(?:%|//)|(?:^|\s)#|\s//")
_STATES_LINE = re.compile(r"(?i)states\s*[:=]\s*(\S.*)")
_RULE = re.compile(r"[-=_*|:\s]+|sep=.")
_MOST_LINES_ABOVE = 20
_LONGEST_LINE = 2 * MAX_LENGTH
_SAMPLE = 200_000
_Splitter = Callable[[str], list[str]]


def is_edge_list(text: str) -> bool:
    """A table is still a table if it has an arrow in its title, corner or legend."""
    has_arrows = any(mark in text for mark in ">↔⟷⇌⇋⇄⇆⇔→⟶⇒➔➝")
    # Without arrows the first lines decide, which spares a pass over a huge table.
    if not has_arrows and len(text) > _SAMPLE:
        text = text[:_SAMPLE].rpartition("\n")[0]
    lines, _ = _lines(text)
    if _header(lines) or _bare_splitter(lines):
        return True
    others = [line for _, line in lines if not _starts_as_edge(line)]
    return len(others) < len(lines) and not _is_table(others)


def parse_edges(text: str, most_states: int, states: Sequence[str] | None = None) -> EdgeList:
    """`states` take the place of a line such as "states: well, ill, dead"."""
    lines, comments = _lines(text)
    refuse_scale(comments)
    if not _header(lines) and not _bare_splitter(lines):
        lines = [(number, part.strip()) for number, line in lines for part in line.split(";") if part.strip()]
    declared = [(number, found[1]) for number, line in lines if (found := _STATES_LINE.fullmatch(line))]
    if len(declared) > 1:
        raise RatesymError(f"Line {declared[1][0]} lists the states again. List them once.")
    if declared and states is None:
        names = declared[0][1].strip("[]{}, ;\t")
        states = trimmed(re.split(r"[,;\t]" if re.search(r"[,;\t]", names) else r"\s+", names))
    lines = [(number, line) for number, line in lines if not _STATES_LINE.fullmatch(line)]
    if header := _header(lines):
        index, split = header
        titles = lines[:index]
        refuse_scale(lines[index : index + 1])
        edges = _in_columns(lines[index + 1 :], split, _cells(lines[index][1], split))
    elif bare := _bare_splitter(lines):
        titles = []
        edges = _in_columns(lines, bare, ["from", "to", "rate"])
    else:
        titles, edges = _with_arrows(lines)
    result = edge_list(edges, states, most_states)
    _refuse_misread(titles, result)
    return result


def _lines(text: str) -> tuple[Lines, Lines]:
    """The lines without their comments, and the comments."""
    lines = []
    comments = []
    for number, line in enumerate(plain_signs(text).splitlines(), start=1):
        content, *comment = _COMMENT.split(line, maxsplit=1)
        comments += [(number, remark) for remark in comment]
        if content.strip(",; \t") and not _RULE.fullmatch(content):
            lines.append((number, content.rstrip().lstrip(" ")))
    return lines, comments


def _cells(line: str, split: _Splitter) -> list[str]:
    return trimmed(split(line))


def _header(lines: Lines) -> tuple[int, _Splitter] | None:
    """The position of a line such as "from,to,rate", and how it is split."""
    for index, (_, line) in enumerate(lines[:_MOST_LINES_ABOVE]):
        for split in SPLITTERS if len(line) < _LONGEST_LINE else ():
            if edge_columns(_cells(line, split)):
                return index, split
    return None


def _bare_splitter(lines: Lines) -> _Splitter | None:
    """For columns without a header. Two names start each line, and no table of rates or chances has that."""

    def is_edge(cells: list[str]) -> bool:
        return (
            len(cells) == 3
            and all(re.fullmatch(r"(?!pi_|π)[^\W\d][\w ]*", cell) for cell in cells[:2])
            and not any(cell.lower() in MISSING for cell in cells)
            and bool(re.match(r"[\w(.]", cells[2]))
        )

    for split in SPLITTERS if len(lines) > 1 else ():
        if all(is_edge(_cells(line, split)) for _, line in lines):
            return split
    return None


def _starts_as_edge(line: str) -> bool:
    source, *rest = ARROW.split(line, maxsplit=1)
    return bool(rest and _STATE.fullmatch(source.rpartition(";")[2].strip())) and not _is_heading(line)


def _is_heading(line: str) -> bool:
    return bool(re.match(rf"(?i)\W*(from|source|rows?)\s*(?:{_FORWARDS})\s*(to|target|col)", line))


def _is_table(lines: list[str]) -> bool:
    try:
        cells = parse_table("\n".join(lines)).cells
    except RatesymError:
        return False
    # Two titles of two words each are square too, but every row of a real table has more than words.
    return all(any(not cell.strip(":").isalpha() or cell.lower() in MISSING for cell in row) for row in cells)


def _in_columns(lines: Lines, split: _Splitter, headings: list[str]) -> list[Edge]:
    columns = edge_columns(headings)
    assert columns
    notify_unread(headings, columns)
    rows = [(number, line, _cells(line, split)) for number, line in lines]
    # R and pandas print row numbers that have no heading.
    is_numbered = all(len(cells) == len(headings) + 1 and cells[0].isdigit() for _, _, cells in rows)
    if is_numbered and len({cells[0] for _, _, cells in rows}) == len(rows) and split in SPLITTERS[-2:]:
        rows = [(number, line, cells[1:]) for number, line, cells in rows]
    edges = []
    for number, line, cells in rows:
        if not max(columns) < len(cells) <= len(headings) or not all(cells[k] for k in columns):
            raise RatesymError(
                f"Line {number}, '{shortened(line)}', does not fit the columns {', '.join(headings)}. "
                "Give one value for each."
            )
        source, target, rate = (cells[k] for k in columns)
        edges.append(edge(source, target, _with_decimal_point(rate, number), f"Line {number}"))
    return edges


def _with_arrows(lines: Lines) -> tuple[Lines, list[Edge]]:
    """The titles, and the edges. Below the first edge, only a line that ends in a colon is a title."""
    titles = []
    edges: list[Edge] = []
    for number, line in lines:
        if _ANY_ARROW.search(line) and not _is_heading(line):
            edges += _edges_on(_BULLET.sub("", line), number)
        elif not edges or line.endswith(":"):
            titles.append((number, line))
        else:
            raise _not_an_edge(line, number, "has no arrow")
    return titles, edges


def _edges_on(line: str, number: int) -> list[Edge]:
    if len(line) > _LONGEST_LINE:
        raise _not_an_edge(line, number, f"has more than {_LONGEST_LINE:,} characters")
    left, arrow, right, *more = _ANY_ARROW.split(line.rstrip(", "))
    if more:
        raise _not_an_edge(line, number, "has more than one arrow")
    source = left.strip()
    target, rates = _target_and_rates(right.strip())
    if not (_STATE.fullmatch(source) and _STATE.fullmatch(target)):
        raise _not_an_edge(line, number, "does not have a state on each side of its arrow")
    if not rates:
        raise _not_an_edge(line, number, "has no rate")
    source, target = (state.strip('"') for state in (source, target))
    place = f"Line {number}"
    if re.fullmatch(_BOTH_WAYS, arrow):
        if re.fullmatch(r"\d+,\d+", rates):
            raise RatesymError(
                f"{place}: {rates} could be one rate or two. "
                "Write a decimal point, or a space after the comma."
            )
        # The commas inside min(a, b) do not separate rates.
        cuts = [
            k for k, c in enumerate(rates) if c == "," and rates.count("(", 0, k) == rates.count(")", 0, k)
        ]
        forward, back = (rates[: cuts[0]], rates[cuts[0] + 1 :]) if cuts else (rates, rates)
        return [edge(source, target, forward, place), edge(target, source, back, place)]
    if re.fullmatch(_BACKWARDS, arrow):
        source, target = target, source
    return [edge(source, target, _with_decimal_point(rates, number), place)]


def _target_and_rates(text: str) -> tuple[str, str]:
    for pattern in (
        r'("[^"]+"|[^:=@]+?)\s*[:=@]\s*(?:rate\s*=\s*)?(.*)',
        r"(.+?)\s+(?:at rate|with rate|with probability|at|rate)\s+(.+)",
        r"([^\[]+?)\s*\[(.*)\]",
        r"([^(,\t]+?)\s+(\(.*\))",
        r'("[^"]+"|[^\s,]+|[^\t,]+(?=\t))\s*[,\t]\s*(.+)',
        # After a mere space, a word might be the end of the state's name. A number or a product is not.
        r'("[^"]+"|\S+)\s+(\d*\.\d.*|.*[*/].*|\d+e-?\d+)',
    ):
        if found := re.fullmatch(pattern, text):
            return found[1].strip(), found[2].strip()
    return text, ""


def _with_decimal_point(rate: str, number: int) -> str:
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", rate):
        raise RatesymError(
            f"Line {number}: the comma in {rate} could mark decimals or thousands. "
            "Write decimals with a point, and thousands with no mark."
        )
    return rate.replace(",", ".") if re.fullmatch(r"\d+,\d+([eE][-+]?\d+)?\s*%?", rate) else rate


def _refuse_misread(titles: Lines, result: EdgeList) -> None:
    """A title is skipped, so it must not be a mistyped edge, or give a value or a factor."""
    for number, line in titles:
        ends = re.match(r"(\w+)(?:\s*[-—>~]+\s*|\s+to\s+|\s+)(\w+)\s*[:=]\s*\S", line)
        if ends and not set(ends.groups()).isdisjoint(result.states):
            raise _not_an_edge(line, number, "has no arrow")
    names = {symbol.name for found in result.edges for symbol in found.rate.free_symbols}
    refuse_unread(titles, names, has_scale=True)


def _not_an_edge(line: str, number: int, fault: str) -> RatesymError:
    return RatesymError(
        f"Line {number}, '{shortened(line)}', {fault}. Write one edge to a line, as in 'well -> ill: a', "
        "and start a comment with #."
    )
