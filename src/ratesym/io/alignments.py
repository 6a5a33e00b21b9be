"""Alignments in FASTA, PHYLIP, NEXUS, Clustal and Stockholm, told apart by their content."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from ratesym.core.errors import RatesymError, located, notify
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import looks_like_dna
from ratesym.io.fasta import fasta_records, named_sequences
from ratesym.io.nexus import filled_from, parse_nexus
from ratesym.io.phylip import HEADER, Records, parse_phylip
from ratesym.io.text import Source, read_text, source_name

MAX_FILE_BYTES = 2 * 10**9
_TITLE_LINES = 20
# For each dot, in a file that marks matches with dots.
_MOST_SPELT_MATCHES = 0.2
_CLUSTAL = re.compile(r"\s*(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b", re.IGNORECASE)


def read_alignment(path: Source) -> Alignment:
    """Read aligned sequences from a FASTA, PHYLIP, NEXUS, Clustal or Stockholm file.

    Parameters
    ----------
    path : str or path
        The file, which may be gzipped. "-" is standard input.

    Returns
    -------
    Alignment
        In upper case, and with any dots that stand for the first sequence's letter filled in.

    Examples
    --------
    >>> read_alignment("examples/primates.phy")
    <Alignment of 5 sequences and 895 sites>
    """
    text = read_text(path, MAX_FILE_BYTES)
    with located(source_name(path)):
        return parse_alignment(text)


def parse_alignment(text: str) -> Alignment:
    lines = text.splitlines()
    starts = list(itertools.islice((k for k, line in enumerate(lines) if line.strip()), _TITLE_LINES))
    for start in starts:
        line = lines[start].strip()
        rest = lines[start:]
        if line.startswith(">"):
            return _with_matches_inferred(_in_upper_case(_fasta(rest)))
        if HEADER.fullmatch(line):
            return _with_matches_of_paml(_in_upper_case(parse_phylip([x for x in rest if x.strip()])))
        if line.upper().startswith("#NEXUS"):
            return _with_matches_inferred(parse_nexus("\n".join(rest)))
        if line.upper().startswith("# STOCKHOLM"):
            return _in_upper_case(_blocks(rest[1:], start + 2))
        if _CLUSTAL.match(line):
            return _with_matches_inferred(_in_upper_case(_blocks(rest[1:], start + 2)))
    raise RatesymError("It is not FASTA, PHYLIP, NEXUS, Clustal or Stockholm." if starts else "It is empty.")


def as_alignment(given: Any) -> Alignment:
    """From an Alignment, a path, a dict or pandas Series of sequences, or Biopython's records."""
    if isinstance(given, Alignment):
        return given
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        return read_alignment(given)
    if hasattr(given, "sequences") and hasattr(given, "coordinates"):  # Its records lack their gaps.
        return Alignment(tuple(record.id for record in given.sequences), tuple(given))
    records = list(named_sequences(given))
    return _with_matches_inferred(Alignment(tuple(name for name, _ in records), tuple(s for _, s in records)))


def _in_upper_case(records: Records) -> Alignment:
    return Alignment(tuple(name for name, _ in records), tuple(sequence.upper() for _, sequence in records))


def _fasta(lines: list[str]) -> Records:
    """Names are the first word of each header or, where those repeat, the whole header."""
    records = list(fasta_records(lines))
    by_word = [(header.split()[0], sequence) for header, sequence in records]
    return by_word if len(dict(by_word)) == len(records) else records


def _blocks(lines: list[str], first_number: int) -> Records:
    """Clustal and Stockholm: blocks of a name and letters. Biopython hangs on a cut-off Clustal file."""
    pieces: dict[str, list[str]] = {}
    in_block: set[str] = set()
    for number, line in enumerate(lines, start=first_number):
        words = line.split()
        if words == ["//"]:
            if "".join(lines[number - first_number + 1 :]).strip():
                notify("The file holds more than one alignment. Only the first was read.")
            break
        if not line.strip(" \t*:."):  # A blank line, or Clustal's marks of conservation.
            in_block.clear()
        elif not line.startswith("#"):
            if len(words) < 2 or words[0] in in_block:
                raise RatesymError(
                    f"Line {number} should hold a name that is new in its block, and then letters."
                )
            in_block.add(words[0])
            pieces.setdefault(words[0], []).extend(
                words[1 : -1 if len(words) > 2 and words[-1].isdigit() else None]
            )
    return [(name, "".join(parts)) for name, parts in pieces.items()]


def _dotted_rows(alignment: Alignment) -> list[str]:
    """The rows whose dots could stand for the first row's letters."""
    first, *others = alignment.sequences
    return [] if "." in first else [row for row in others if "." in row]


def _spelt_matches(first: str, rows: Sequence[str]) -> int:
    """How often the rows have the first's letter. A letter for missing data does not count."""
    unknown = "NX" if looks_like_dna(first) else "X"
    sites = [
        (k, letter) for k, letter in enumerate(first.upper()) if letter.isalnum() and letter not in unknown
    ]
    return sum(row[k] == letter for row in map(str.upper, rows) for k, letter in sites)


def _with_matches(alignment: Alignment) -> Alignment:
    first = alignment.sequences[0]
    return replace(alignment, sequences=tuple(filled_from(first, row, ".") for row in alignment.sequences))


def _with_matches_inferred(alignment: Alignment) -> Alignment:
    """Dots are gaps, unless no row spells out a letter of the first."""
    first, *others = alignment.sequences
    if not _dotted_rows(alignment) or any(_spelt_matches(first, [row]) for row in others):
        return alignment
    notify(
        f"Dots were read as the letters of {alignment.names[0]}, since no other sequence spells one of those "
        "out. If they are gaps, write them as dashes."
    )
    return _with_matches(alignment)


def _with_matches_of_paml(alignment: Alignment) -> Alignment:
    """In PAML's PHYLIP a dot is a match. Rows that spell their matches out cannot be meant that way."""
    if not (rows := _dotted_rows(alignment)):
        return alignment
    spelt = _spelt_matches(alignment.sequences[0], rows)
    inner_dots = sum(row.strip(".").count(".") for row in rows)
    if spelt <= _MOST_SPELT_MATCHES * inner_dots:
        return _with_matches(alignment)
    notify("Dots were read as gaps, since the sequences spell out where they match the first.")
    return alignment
