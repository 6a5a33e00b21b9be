"""Counting the words of FASTA text in one pass, in memory that does not grow with the text."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.core.errors import RatesymError, notify, shortened
from ratesym.data.alphabets import DNA, PROTEIN, Alphabet, looks_like_dna
from ratesym.io.text import open_text
from ratesym.jit.compiling import module_kernel

MAX_WORDS = 10**8
_PIECE = 2**18
_SECONDS_PER_BYTE = 1.5e-6
_SIGNATURE = "void(Array(uint8, 1, 'C', readonly=True), int64[::1], int64[::1], int64[::1], int64[::1])"
SKIP, BREAK, HEADER = -1, -2, -3

Counts = NDArray[numpy.int64]


def _pieces(source: Any) -> Iterator[bytes]:
    if isinstance(source, str | os.PathLike):
        with open_text(source) as stream:
            first = stream.read(_PIECE).encode()
            if not (header := re.search(rb"(?:^|\n)[ \t]*(>)", first)):
                raise RatesymError(f"{os.fspath(source)} is not FASTA: no line begins with >.")
            yield first[header.start(1) :]
            yield from iter(lambda: stream.read(_PIECE).encode(), b"")
        return
    sequences = source.values() if isinstance(source, Mapping) else getattr(source, "sequences", source)
    if not isinstance(sequences, Iterable):
        raise RatesymError(f"Expected a FASTA file or a list of sequences, not {shortened(repr(source))}.")
    iterator = iter(sequences)
    while batch := list(itertools.islice(iterator, 1000)):
        yield "".join(f">\n{getattr(sequence, 'seq', sequence)}\n" for sequence in batch).encode()


def letter_codes(alphabet: tuple[str, ...]) -> Counts:
    marks = dict.fromkeys(Alphabet.IGNORED, SKIP) | dict.fromkeys(">;", HEADER)
    return numpy.array(Alphabet.of(alphabet).code_table(marks, BREAK), numpy.int64)


def count_words(
    source: Any, order: int, alphabet: tuple[str, ...] | None
) -> tuple[tuple[str, ...], list[Counts]]:
    """The alphabet, and for each k up to `order` how often each letter ends a word of exactly k + 1.

    A letter ends a shorter word only near the start of a sequence, or after a letter outside the alphabet.
    """
    pieces = _pieces(source)
    first = next(pieces, b"")
    alphabet = alphabet or (DNA if looks_like_dna(re.sub(">.*", "", first.decode("latin-1"))) else PROTEIN)
    size, longest = len(alphabet), order + 1
    if size**longest > MAX_WORDS:
        most = int(numpy.log(MAX_WORDS) / numpy.log(size)) - 1
        raise RatesymError(f"With {size} letters the order can be at most {most}, not {order}.")
    ends = numpy.cumsum([size**length for length in range(1, longest + 1)])
    counts, carried, codes = (
        numpy.zeros(ends[-1], numpy.int64),
        numpy.zeros(6, numpy.int64),
        letter_codes(alphabet),
    )
    shape = numpy.array([size, longest, (size - 1).bit_length(), size**longest])
    kernel = module_kernel("ratesym.markov.walks", "count_words", _SIGNATURE, patience=0.3)
    for piece in itertools.chain([first], pieces):
        kernel.for_work(len(piece) * _SECONDS_PER_BYTE)(
            numpy.frombuffer(piece, numpy.uint8), codes, shape, carried, counts
        )
    if not counts.any():
        raise RatesymError(f"The sequences have no letter of the alphabet {''.join(alphabet)}.")
    if carried[5] > counts.sum():
        notify(f"Most letters are not in the alphabet {''.join(alphabet)}, and were left out.")
    return alphabet, [table.reshape(-1, size) for table in numpy.split(counts, ends[:-1])]
