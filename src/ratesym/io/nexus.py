"""NEXUS: its commands, and the matrix of a DATA or CHARACTERS block. Other blocks are not looked into."""

import re
import string
from collections.abc import Iterator
from dataclasses import dataclass

from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import ambiguity_code

_QUOTED = r"'(?:[^']|'')*'"
_SET = re.compile(r"\{([^{}]*)\}|\(([^()]*)\)")
# While the matrix is read, each set of states is one character from here on.
_FIRST_PLACEHOLDER = 0xF0000
_SEQUENCE_KINDS = ("dna", "rna", "nucleotide", "protein")

Records = list[tuple[str, str]]


def unquoted(word: str) -> str:
    return word[1:-1].replace("''", "'") if word[:1] in ("'", '"') and word[1:] else word


def commands(text: str) -> Iterator[tuple[str, str, str]]:
    """The block, the name and the rest of each command, without comments. Both names are in lower case."""
    block = ""
    pieces: list[str] = []
    depth = 0
    at = 0
    marks = re.compile(rf"(?<![\w']){_QUOTED}|[][;]|\Z")
    while at < len(text):
        found = (re.compile(r"[][]|\Z") if depth else marks).search(text, at)
        assert found
        if not depth:
            pieces.append(text[at : found.start()] + ("" if found[0] in "[];" else found[0]))
        depth = max(depth + (found[0] == "[") - (found[0] == "]"), 0)
        at = found.end()
        if found[0] in (";", ""):
            name, *rest = re.sub(r"(?i)^\s*#nexus", "", "".join(pieces)).split(None, 1) or [""]
            pieces.clear()
            block = "".join(rest).strip().lower() if name.lower() == "begin" else block
            yield block, name.lower(), "".join(rest)


def _options(text: str) -> dict[str, str]:
    pairs = re.findall(rf"""(\w+)(?:\s*=\s*("[^"]*"|{_QUOTED}|\S+))?""", text)
    return {name.lower(): unquoted(value) for name, value in pairs}


@dataclass(frozen=True)
class _Shape:
    """How many rows the matrix has, if that is stated, and how many cells are in each."""

    rows: int | None
    cells: int


def parse_nexus(text: str) -> Alignment:
    options: dict[str, str] = {}
    taxa: list[str] = []
    matrices: list[tuple[str, dict[str, str]]] = []
    for block, name, rest in commands(text):
        is_data = block in ("data", "characters")
        if name in ("dimensions", "format") and (is_data or block == "taxa"):
            options = options | _options(rest)
        elif name == "taxlabels" and not matrices:
            taxa = list(map(unquoted, re.findall(rf"{_QUOTED}|\S+", rest)))
        elif name == "matrix" and is_data:
            matrices.append((rest, options))
        elif name in ("eliminate", "exclude") or (
            name in ("exset", "wtset") and re.match(r"\*.*=\s*\w", rest)
        ):
            notify(f"The command {name.upper()} was not applied: every site is used, with the same weight.")
    if not matrices:
        raise RatesymError("It is NEXUS, but has no DATA or CHARACTERS block with at least one sequence.")
    if len(matrices) > 1:
        notify("The file holds more than one alignment. Only the first was read.")
    return _alignment(*matrices[0], taxa)


def _is_on(options: dict[str, str], name: str) -> bool:
    return options.get(name, "no").lower() not in ("no", "false")


def _alignment(matrix: str, options: dict[str, str], taxa: list[str]) -> Alignment:
    kind = options.get("datatype", "standard").lower()
    if kind not in (*_SEQUENCE_KINDS, "standard", "restriction", "binary"):
        raise RatesymError(
            f"Its datatype is {shortened(kind)}. Give sequences or discrete characters of one kind."
        )
    if not options.get("nchar", "").isdecimal() or not options.get("ntax", "0").isdecimal():
        raise RatesymError("It is not valid NEXUS: DIMENSIONS must give NCHAR and NTAX as whole numbers.")
    sites = int(options["nchar"])
    count = int(options.get("ntax", 0)) or len(taxa) or None
    is_transposed = _is_on(options, "transpose")
    if (is_transposed or "nolabels" in options) and not taxa:
        raise RatesymError(
            "It is not valid NEXUS: the matrix does not name the taxa, and there is no TAXLABELS."
        )
    sets: dict[str, str] = {}
    lines = _lines(matrix, options, sets)
    shape = _Shape(sites, len(taxa)) if is_transposed else _Shape(count, sites)
    if "nolabels" in options or options.get("labels", "").lower() == "no":
        names = [str(k) for k in range(sites)] if is_transposed else taxa
        lines = [[names[k % len(names)], *words] for k, words in enumerate(lines)]
    records = _records(lines, shape, _is_on(options, "interleave"))
    if is_transposed:
        records = list(zip(taxa, map("".join, zip(*(row for _, row in records), strict=True)), strict=True))
    return _spelt_out(records, options, sets)


def _lines(matrix: str, options: dict[str, str], sets: dict[str, str]) -> list[list[str]]:
    """The words of each line, with one character for each cell. `sets` gains the placeholders in use."""
    symbols = options.get("symbols", "").split()
    short = {}
    if len(symbols) > 1 and min(map(len, symbols)) > 1 and len(set("".join(symbols))) < len("".join(symbols)):
        short = dict(zip(symbols, string.digits + string.ascii_uppercase, strict=False))
        notify(f"The states {listed(short)} were renamed {listed(short.values())}.")
        short |= {
            mark * len(symbols[0]): mark for mark in (options.get("missing", "?"), options.get("gap", "-"))
        }
    lines = []
    for line in matrix.splitlines():
        # A name may hold brackets, but a line that continues a row may also begin with a set.
        name = re.match(rf"\s*(?:{_QUOTED}|[^\s({{]\S*(?=\s+\S))?", line)
        assert name
        rest = _SET.sub(lambda found: _placeholder(found[1] or found[2] or "", sets), line[name.end() :])
        if words := [*filter(None, [name[0].strip()]), *(short.get(word, word) for word in rest.split())]:
            lines.append(words)
    return lines


def _placeholder(members: str, sets: dict[str, str]) -> str:
    spans = re.sub(r"(\w)\s*~\s*(\w)", lambda x: "".join(map(chr, range(ord(x[1]), ord(x[2]) + 1))), members)
    return sets.setdefault(re.sub(r"[\s,/&]", "", spans), chr(_FIRST_PLACEHOLDER + len(sets)))


def _records(lines: list[list[str]], shape: _Shape, is_interleaved: bool) -> Records:
    """Files do not always say truly how they are laid out."""
    layouts = [_interleaved, _sequential] if is_interleaved else [_sequential, _interleaved]
    readings = [layout(lines, shape) for layout in layouts]
    for records in readings:
        if (
            records
            and len(records) == (shape.rows or len(records))
            and {len(s) for _, s in records} == {shape.cells}
        ):
            return records
    odd = [f"{name} has {len(row)}" for name, row in _interleaved(lines, shape) if len(row) != shape.cells]
    found = listed(odd, 3) if odd else f"it has {len(readings[0])} rows"
    raise RatesymError(
        f"It is not valid NEXUS: the matrix should have {shape.rows or 'its'} rows of {shape.cells} cells, "
        f"but {shortened(found, 120)}."
    )


def _sequential(lines: list[list[str]], shape: _Shape) -> Records:
    rows: list[tuple[str, list[str]]] = []
    filled = shape.cells
    for word in (word for words in lines for word in words):
        if filled >= shape.cells:
            rows.append((unquoted(word), []))
            filled = 0
        else:
            rows[-1][1].append(word)
            filled += len(word)
    return [(name, "".join(pieces)) for name, pieces in rows]


def _interleaved(lines: list[list[str]], shape: _Shape) -> Records:
    """Later blocks may have the names in another order, or leave them out."""
    count = shape.rows or len({words[0] for words in lines})
    rows = [(unquoted(name), rest) for name, *rest in lines[:count]]
    by_name = dict(rows)
    for k, (first, *rest) in enumerate(lines[count:]):
        if unquoted(first) in by_name:
            by_name[unquoted(first)] += rest
        else:
            rows[k % count][1].extend([first, *rest])
    return [(name, "".join(pieces)) for name, pieces in rows]


def _spelt_out(records: Records, options: dict[str, str], sets: dict[str, str]) -> Alignment:
    """With the usual marks for gaps and missing data, matches filled in, and each set of states recorded."""
    symbols = options.get("symbols", "").replace(" ", "")
    keeps_case = "respectcase" in options and len(set(symbols.upper())) < len(set(symbols))
    fold = str if keeps_case else str.upper
    marks = {fold(options[name]): mark for name, mark in (("gap", "-"), ("missing", "?")) if name in options}
    for letter, first, second, plain in re.findall(
        rf"(\S)\s*=\s*(?:{_SET.pattern}|(\S))", options.get("equate", "")
    ):
        marks[fold(letter)] = fold(plain) or _placeholder(first or second, sets)
    names = [name for name, _ in records]
    # A row that continued on a line of several words may still have a set in its first.
    rows = [_SET.sub(lambda found: _placeholder(found[1] or found[2] or "", sets), row) for _, row in records]
    rows = list(map(fold, rows))
    if match := fold(options.get("matchchar", "")):
        rows = [rows[0], *(filled_from(rows[0], row, match) for row in rows[1:])]
    table = {ord(old): new for old, new in marks.items() if len(old) == 1}
    rows = [row.translate(table) for row in rows]
    kind = options.get("datatype", "").lower()
    members = {placeholder: fold(letters) for letters, placeholder in sets.items()}
    letters = {
        x: ambiguity_code(states, kind if kind in _SEQUENCE_KINDS else None) for x, states in members.items()
    }
    unspelt = "".join(x for x, letter in letters.items() if not letter)
    state_sets = [
        (name, found.start(), members[found[0]])
        for name, row in zip(names, rows, strict=True)
        for found in (re.finditer(f"[{unspelt}]", row) if unspelt else ())
    ]
    spelling = {ord(x): letter or "?" for x, letter in letters.items()}
    return Alignment(tuple(names), tuple(row.translate(spelling) for row in rows), tuple(state_sets))


def filled_from(first: str, row: str, mark: str) -> str:
    """The row with the first's letter wherever it has the mark of a match."""
    return "".join(a if b == mark else b for a, b in zip(first, row, strict=True))
