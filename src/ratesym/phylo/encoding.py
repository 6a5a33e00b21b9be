"""Sequences as the numbers of a model's states."""

import numpy
from numpy.typing import NDArray

from ratesym.core.alignment import Alignment
from ratesym.core.alphabets import DNA, PROTEIN, RNA
from ratesym.core.errors import RatesymError, listed, notify

Codes = NDArray[numpy.int16]
UNKNOWN = -1
_FOREIGN = -2
_GAPS = "-?.~"


def _letters(alignment: Alignment, states: tuple[str, ...], vague: str, kind: str) -> Codes:
    table = numpy.full(256, _FOREIGN, numpy.int16)
    synonyms = {"U": "T", "T": "U"} if states in (DNA, RNA) else {}
    meanings = dict.fromkeys(_GAPS + vague, UNKNOWN) | {state: k for k, state in enumerate(states)}
    meanings |= {old: meanings[new] for old, new in synonyms.items() if new in states}
    for spell in (str.lower, str.upper, str):
        for letter, code in meanings.items():
            table[ord(spell(letter))] = code
    codes = numpy.empty((len(alignment.names), len(alignment.sequences[0])), numpy.int16)
    for row, name, sequence in zip(codes, alignment.names, alignment.sequences, strict=True):
        # The replacement for a letter outside ASCII must not be "?", which is a gap.
        plain = sequence if sequence.isascii() else "".join(c if c.isascii() else "\0" for c in sequence)
        row[:] = table[numpy.frombuffer(plain.encode("ascii"), numpy.uint8)]
        if row.min() == _FOREIGN:
            site = int(row.argmin())
            raise RatesymError(
                f"{name} has {sequence[site]!r} at site {site + 1}, which is not {kind}. Is this the "
                "right model for the data?"
            )
    return codes


def bases(alignment: Alignment, states: tuple[str, ...] = DNA) -> Codes:
    return _letters(alignment, states, "RYSWKMBDHVNX", "a base")


def encode(alignment: Alignment, states: tuple[str, ...]) -> Codes:
    """One number for each site, or codon. Gaps and ambiguous letters are UNKNOWN."""
    if states in (DNA, RNA):
        return bases(alignment, states)
    if states == PROTEIN:
        codes = _letters(alignment, states, "BJOUXZ*", "an amino acid")
        counts = numpy.bincount(codes[codes >= 0], minlength=len(states))
        if counts.sum() > 20 and sum(counts[states.index(base)] for base in "ACGTN") > 0.95 * counts.sum():
            raise RatesymError("The sequences look like DNA, but the model is for proteins.")
        return codes
    if all(len(state) == 3 and set(state) <= set(DNA) for state in states):
        return _codons(alignment, states)
    if not all(len(state) == 1 and state.isascii() for state in states):
        raise RatesymError(
            "To be used on sequences, a model's states must be single letters or codons, not "
            f"{listed(states, 4)}."
        )
    return _letters(alignment, states, "", f"one of {listed(states)}")


def _codons(alignment: Alignment, states: tuple[str, ...]) -> Codes:
    letters = bases(alignment)
    if letters.shape[1] % 3:
        raise RatesymError(
            f"A codon model needs whole codons, but the alignment has {letters.shape[1]} sites."
        )
    triples, table = letters.reshape(len(letters), -1, 3), numpy.full((4, 4, 4), UNKNOWN, numpy.int16)
    for code, codon in enumerate(states):
        table[tuple(map(DNA.index, codon))] = code
    is_read = triples.min(axis=2) >= 0
    codes = numpy.where(is_read, table[triples[..., 0], triples[..., 1], triples[..., 2]], UNKNOWN)
    if stops := int((is_read & (codes == UNKNOWN))[:, :-1].sum()):
        notify(
            f"{stops} stop codons inside the sequences were left out. Check the genetic code and the "
            "reading frame."
        )
    return codes


def state_counts(codes: Codes, size: int) -> NDArray[numpy.int64]:
    return sum(
        (numpy.bincount(row + 1, minlength=size + 1)[1:] for row in codes), numpy.zeros(size, numpy.int64)
    )
