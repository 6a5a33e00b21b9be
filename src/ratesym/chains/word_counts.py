"""Counting the words of FASTA text in one pass, in memory that does not grow with the text."""

import itertools
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ratesym.core.errors import RatesymError, notify, shortened
from ratesym.data.alphabets import DNA, PROTEIN, Alphabet, looks_like_dna
from ratesym.data.inputs import SequenceLike, SequencesLike
from ratesym.io.text import open_text
from ratesym.jit.compiling import jit_function

MAX_WORDS = 10**8
_PIECE = 2**18
_SECONDS_PER_BYTE = 1.5e-6
_SIGNATURE = (
    "(Array(uint8, 1, 'C', readonly=True), int64[::1], int64, int64, int64, UniTuple(int64, 6), int64[::1])"
)
SKIP, BREAK, HEADER = -1, -2, -3

_LINE_FEED, _CARRIAGE_RETURN = b"\n\r"

Counts = NDArray[numpy.int64]
type Sequences = SequencesLike | Iterable[SequenceLike]


class _Reading(NamedTuple):
    """What is carried from one piece of text to the next."""

    in_header: int = 0
    length: int = 0  # Of the current word.
    offset: int = 0  # Where the counts of words of that length begin.
    word: int = 0  # Its letters as a number.
    recent: int = 0  # The same as bit fields, from which the oldest letter comes without a division.
    breaks: int = 0  # How many letters were outside the alphabet.


def _count(
    text: NDArray[numpy.uint8],
    codes: Counts,
    size: int,
    longest: int,
    bits: int,
    reading: tuple[int, ...],
    counts: Counts,
) -> tuple[int, ...]:
    """Count, at each letter, the longest word that ends there, and return the fields of the next `_Reading`.

    Words are numbered by length, then in base `size`. A letter's code fits in `bits`.
    """
    in_header, length, offset, word, recent, breaks = reading
    words = size**longest
    oldest = bits * (longest - 1)
    mask = (1 << bits) - 1
    for byte in text:
        code = codes[byte]
        if in_header:
            in_header = int(byte != _LINE_FEED and byte != _CARRIAGE_RETURN)
        elif code >= 0:
            if length < longest:
                offset = offset * size + size if length else 0
                length += 1
            word = word * size + code - ((recent >> oldest) & mask) * words
            recent = ((recent & ((1 << oldest) - 1)) << bits) | code
            counts[offset + word] += 1
        elif code != SKIP:
            in_header = int(code == HEADER)
            length = word = recent = 0
            breaks += int(code == BREAK)
    return in_header, length, offset, word, recent, breaks


def sequence_text(sequence: object) -> str:
    letters = getattr(sequence, "seq", sequence)
    return letters.decode("latin-1") if isinstance(letters, bytes) else str(letters)


def _pieces(source: Sequences) -> Iterator[bytes]:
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
        yield "".join(f">\n{sequence_text(sequence)}\n" for sequence in batch).encode()


def letter_codes(alphabet: tuple[str, ...]) -> Counts:
    marks = dict.fromkeys(Alphabet.IGNORED, SKIP) | dict.fromkeys(">;", HEADER)
    return numpy.array(Alphabet.of(alphabet).code_table(marks, BREAK), numpy.int64)


def count_words(
    source: Sequences, order: int, alphabet: tuple[str, ...] | None
) -> tuple[tuple[str, ...], list[Counts]]:
    """The alphabet, and for each k up to `order` how often each letter ends a word of exactly k + 1.

    A letter ends a shorter word only near the start of a sequence, or after a letter outside the alphabet.
    """
    pieces = _pieces(source)
    first = next(pieces, b"")
    alphabet = alphabet or (DNA if looks_like_dna(re.sub(">.*", "", first.decode("latin-1"))) else PROTEIN)
    size = len(alphabet)
    longest = order + 1
    if size**longest > MAX_WORDS:
        most = int(numpy.log(MAX_WORDS) / numpy.log(size)) - 1
        raise RatesymError(f"With {size} letters the order can be at most {most}, not {order}.")
    ends = numpy.cumsum([size**length for length in range(1, longest + 1)])
    counts = numpy.zeros(ends[-1], numpy.int64)
    codes = letter_codes(alphabet)
    bits = (size - 1).bit_length()
    reading = _Reading()
    kernel = jit_function(_count, _SIGNATURE, patience=0.3)
    for piece in itertools.chain([first], pieces):
        count = kernel.for_work(len(piece) * _SECONDS_PER_BYTE)
        text = numpy.frombuffer(piece, numpy.uint8)
        reading = _Reading(*count(text, codes, size, longest, bits, tuple(reading), counts))
    if not counts.any():
        raise RatesymError(f"The sequences have no letter of the alphabet {''.join(alphabet)}.")
    if reading.breaks > counts.sum():
        notify(f"Most letters are not in the alphabet {''.join(alphabet)}, and were left out.")
    return alphabet, [table.reshape(-1, size) for table in numpy.split(counts, ends[:-1])]
