"""Alignments in FASTA, PHYLIP, NEXUS, Clustal and Stockholm, told apart by their content."""

import io
import re
from typing import Any

from ratesym.core.alignment import Alignment
from ratesym.core.errors import RatesymError, located, notify, shortened
from ratesym.io.fasta import fasta_records, named_sequences
from ratesym.io.phylip import HEADER, Records, parse_phylip
from ratesym.io.text import Source, read_text, source_name

MAX_FILE_BYTES = 2 * 10**9
_TITLE_LINES = 20
_CLUSTAL = re.compile(r"\s*(CLUSTAL|MUSCLE|PROBCONS|MSAPROBS|Kalign|Biopython)\b", re.IGNORECASE)


def read_alignment(path: Source) -> Alignment:
    """Sequences come back in upper case, with dots that stand for the first sequence's letter filled in."""
    text = read_text(path, MAX_FILE_BYTES)
    with located(source_name(path)):
        return parse_alignment(text)


def parse_alignment(text: str) -> Alignment:
    records = _records(text.splitlines())
    return Alignment(
        tuple(name for name, _ in records), _without_match_marks([s.upper() for _, s in records])
    )


def as_alignment(given: Any) -> Alignment:
    """From an Alignment, a path, a dict or pandas Series of sequences, or Biopython's records."""
    if isinstance(given, Alignment):
        return given
    if isinstance(given, str) or hasattr(given, "__fspath__"):
        return read_alignment(given)
    if hasattr(given, "sequences") and hasattr(given, "coordinates"):  # Its records lack their gaps.
        return Alignment(tuple(record.id for record in given.sequences), tuple(given))
    records = list(named_sequences(given))
    return Alignment(tuple(name for name, _ in records), tuple(sequence for _, sequence in records))


def _records(lines: list[str]) -> Records:
    starts = [k for k, line in enumerate(lines) if line.strip()][:_TITLE_LINES]
    for start in starts:
        line, rest = lines[start].strip(), lines[start:]
        if line.startswith(">"):
            return _fasta(rest)
        if HEADER.fullmatch(line):
            return parse_phylip([line for line in rest if line.strip()])
        if line.upper().startswith("#NEXUS"):
            return _nexus(rest)
        if line.upper().startswith("# STOCKHOLM") or _CLUSTAL.match(line):
            return _blocks(rest[1:], start + 2)
    raise RatesymError("It is not FASTA, PHYLIP, NEXUS, Clustal or Stockholm." if starts else "It is empty.")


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


def _nexus(lines: list[str]) -> Records:
    from Bio.Nexus.Nexus import Nexus

    def uncertain(found: re.Match[str]) -> str:
        """Biopython knows a set of bases only in round brackets, and no other set."""
        letters = re.sub(r"[, ]", "", found[1].upper())
        return f"({letters})" if len(letters) > 1 and set(letters) <= set("ACGT") else "?"

    try:
        nexus = Nexus(io.StringIO(re.sub(r"\{([A-Za-z0-9, ]+)\}", uncertain, "\n".join(lines)) + "\n"))
        missing = str.maketrans({nexus.gap: "-", nexus.missing: "?"})
        # Biopython renames a repeated name, where we refuse it.
        names = zip(nexus.unaltered_taxlabels or nexus.taxlabels, nexus.taxlabels, strict=True)
        return [(name, str(nexus.matrix[key]).translate(missing)) for name, key in names]
    except Exception as error:  # Its parser raises many kinds of error on malformed text.
        raise RatesymError(
            f"It is not valid NEXUS: {shortened(error, 200) or 'no matrix was found'}."
        ) from None


def _without_match_marks(sequences: list[str]) -> tuple[str, ...]:
    """A dot is a gap in some files. It marks a match if the first sequence has none, and dots are common."""
    first, others = sequences[0] if sequences else "", sequences[1:]
    dots = sum(sequence.count(".") for sequence in others)
    if not dots or "." in first or any(len(sequence) != len(first) for sequence in others):
        return tuple(sequences)
    if dots < sum(
        a == b and a.isalnum() for sequence in others for a, b in zip(first, sequence, strict=True)
    ):
        return tuple(sequences)
    return (first, *("".join(a if b == "." else b for a, b in zip(first, s, strict=True)) for s in others))
