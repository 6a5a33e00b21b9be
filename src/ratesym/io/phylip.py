"""PHYLIP in its dialects: strict or relaxed names, sequential or interleaved, and PAML's.

The file does not say which it is. Each reading is tried, and exactly one set of sequences must fit.
"""

import re
from collections.abc import Callable

from ratesym.core.errors import RatesymError, notify

HEADER = re.compile(r"\s*(\d{1,9})[ \t]+(\d{1,9})((?:[ \t]+[A-Za-z]{1,4})*)\s*")
_LETTERS = re.compile(r"[A-Za-z0-9?*.~-]*")
_MOST_LETTERS = 2 * 10**9

Records = list[tuple[str, str]]
Splitter = Callable[[str], tuple[str, str]]


def _first_word(line: str) -> tuple[str, str]:
    name, *rest = line.split(None, 1)
    return name, "".join(rest)


def _two_spaces(line: str) -> tuple[str, str]:
    name, *rest = re.split(r"\t|  ", line.strip(), maxsplit=1)
    return name, "".join(rest)


def _ten_columns(line: str) -> tuple[str, str]:
    return line[:10].strip(), line[10:]


def _letters(text: str) -> str:
    return "".join(text.split())


def _sequential(lines: list[str], count: int, length: int, split: Splitter) -> tuple[Records, int] | None:
    """The records, and the number of lines that they take."""
    records = []
    at = 0
    for _ in range(count):
        if at == len(lines):
            return None
        name, rest = split(lines[at])
        pieces = [_letters(rest)]
        at = at + 1
        filled = len(pieces[0])
        while filled < length and at < len(lines):
            pieces.append(_letters(lines[at]))
            filled = filled + len(pieces[-1])
            at = at + 1
        if filled != length:
            return None
        records.append((name, "".join(pieces)))
    return records, at


def _interleaved(lines: list[str], count: int, length: int, split: Splitter) -> tuple[Records, int] | None:
    names, firsts = zip(*map(split, lines[:count]), strict=True)
    blocks = [list(map(_letters, firsts))]
    at = count
    filled = len(blocks[0][0])
    while filled < length and at + count <= len(lines):
        if lines[at].strip() == str(filled + 1) and at + count < len(lines):  # PAML numbers its blocks.
            at += 1
        block = lines[at : at + count]
        if all(
            line.startswith(name) and split(line)[0] == name for line, name in zip(block, names, strict=True)
        ):
            block = [split(line)[1] for line in block]
        blocks.append(list(map(_letters, block)))
        filled = filled + len(blocks[-1][0])
        at = at + count
    if filled != length or any(len(set(map(len, block))) > 1 for block in blocks):
        return None
    return list(zip(names, map("".join, zip(*blocks, strict=True)), strict=True)), at


def _without_genes(lines: list[str]) -> list[str]:
    """PAML's option G gives the genes' lengths, or else the gene of each site."""
    if not (genes := re.fullmatch(r"\s*G\s+\d+(.*)", "".join(lines[:1]))):
        return lines
    notify("The division of the sites into genes is not used: all follow one model.")
    at = 1
    while not genes[1].strip() and at < len(lines) and _letters(lines[at]).isdigit():
        at += 1
    return lines[at:]


def _without_positions(lines: list[str]) -> list[str]:
    """Without the numbers of sites that stand after rows of letters, or before their continuations."""
    rows = [re.sub(r"(?<=[A-Za-z?*.~-])\s+\d+\s*$", "", line) if len(line) > 12 else line for line in lines]
    numbered = [re.fullmatch(r"\s*(\d+)\s+([A-Za-z?*.~\s-]+)", row) for row in rows]
    numbers = [found[1] for found in numbered if found]
    if len(set(numbers)) == len(numbers):  # Then they are names.
        return rows
    return [found[2] if found else row for row, found in zip(rows, numbered, strict=True)]


def _readings(body: list[str], count: int, length: int, options: str) -> list[tuple[Records, int, Splitter]]:
    """Each distinct set of sequences that fits, with the lines that it takes and how its names end."""
    layouts = (
        [_interleaved] if "I" in options else [_sequential] if "S" in options else [_sequential, _interleaved]
    )
    readings: dict[tuple[str, ...], tuple[Records, int, Splitter]] = {}
    for layout in layouts if 0 < count <= len(body) and length else []:
        for split in (_first_word, _two_spaces, _ten_columns):
            records, used = layout(body, count, length, split) or ([], 0)
            if records and all(name and _LETTERS.fullmatch(sequence) for name, sequence in records):
                readings.setdefault(tuple(sequence for _, sequence in records), (records, used, split))
    return list(readings.values())


def _repeated(patterns: Records, lines: list[str]) -> Records:
    """PAML's option P lists each distinct column once, and then how many sites have it."""
    length = len(patterns[0][1])
    counts = " ".join(lines).split()[:length]
    if len(counts) < length or not all(count.isdecimal() and len(count) < 10 for count in counts):
        raise RatesymError(f"The option P promises a whole count for each of the {length} site patterns.")
    if sum(map(int, counts)) * len(patterns) > _MOST_LETTERS:
        raise RatesymError(f"The counts of its site patterns come to more than {_MOST_LETTERS:,} letters.")
    return [(name, "".join(map(str.__mul__, row, map(int, counts), strict=False))) for name, row in patterns]


def parse_phylip(lines: list[str]) -> Records:
    """`lines` begin with the header, and none is blank. PAML's notes may follow the sequences."""
    header = HEADER.fullmatch(lines[0])
    body = lines[1:]
    assert header
    count = int(header[1])
    length = int(header[2])
    options = header[3].upper()
    if "G" in options:
        body = _without_genes(body)
    readings = _readings(body, count, length, options)
    if all(_mixes_digits(records) for records, _, _ in readings):
        unnumbered = _without_positions(body)
        if found := _readings(unnumbered, count, length, options):
            body = unnumbered
            readings = found
    # A reading that takes names for sequence leaves lines over, or mixes digits into letters.
    ranked = sorted(readings, key=lambda reading: (_mixes_digits(reading[0]), -reading[1]))
    if not ranked:
        raise RatesymError(
            f"The header promises {count} sequences of {length} sites, but what follows does not fit that."
        )
    records, used, best = ranked[0]
    if len(ranked) > 1 and (_mixes_digits(ranked[1][0]), ranked[1][1]) == (_mixes_digits(records), used):
        raise RatesymError(
            "It can be read as PHYLIP in two ways. Put I (interleaved) or S (sequential) after the "
            "header's numbers."
        )
    if "P" in options:
        return _repeated(records, body[used:])
    if body[used:] and HEADER.fullmatch(body[used]):
        notify("The file holds more than one alignment. Only the first was read.")
    elif (extra := _sequential(body[used:], 1, length, best)) and _LETTERS.fullmatch(extra[0][0][1]):
        raise RatesymError(
            f"The header promises {count} sequences, but there is at least one more: {extra[0][0][0]}."
        )
    return records


def _mixes_digits(records: Records) -> bool:
    return any(re.search(r"\d", sequence) and re.search("[A-Za-z]", sequence) for _, sequence in records)
