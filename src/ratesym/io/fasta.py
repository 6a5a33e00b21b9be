"""FASTA records, one at a time."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from ratesym.core.errors import RatesymError, shortened
from ratesym.io.text import open_text, source_name

_GCG_HEADER = re.compile(r"[^>].* Check: *\d+ *\.\.")


def fasta_records(lines: Iterable[str]) -> Iterator[tuple[str, str]]:
    """Each whole header, with its sequence. What stands before the first header is skipped.

    GCG's format serves too: its header is a line that ends in a checksum and two dots.
    """
    header = ""
    pieces: list[str] = []
    count = 0
    for line in map(str.strip, lines):
        if not count and _GCG_HEADER.fullmatch(line):
            header = line
            count = 1
        elif line.startswith(">"):
            if count:
                yield header, "".join(pieces)
            header = line[1:].strip()
            pieces = []
            count = count + 1
            if not header:
                raise RatesymError(f"Sequence number {count} has no name.")
        elif count and not line.startswith((";", "#")):
            pieces += line.split()
    if count:
        yield header, "".join(pieces)


def named_sequences(source: Any) -> Iterator[tuple[str, str]]:
    """From a FASTA file, which is streamed, or from a dict, a Series, an Alignment or Biopython's records."""
    if isinstance(source, str) or hasattr(source, "__fspath__"):
        header = None
        with open_text(source) as lines:
            for header, sequence in fasta_records(lines):
                yield header.split()[0], sequence
        if header is None:
            raise RatesymError(f"{source_name(source)} is not FASTA: no line begins with >.")
        return
    try:
        if hasattr(source, "names"):
            source = dict(zip(source.names, source.sequences, strict=True))
        pairs = source.items() if hasattr(source, "items") else ((record.id, record) for record in source)
        for name, sequence in pairs:
            if isinstance(sequence, float | None):
                raise RatesymError(f"{shortened(name)} has no sequence.")
            yield str(name), str(getattr(sequence, "seq", sequence))
    except TypeError, AttributeError:
        raise RatesymError(
            f"Expected a path, a dict of sequences or a list of records, not {shortened(repr(source))}."
        ) from None
