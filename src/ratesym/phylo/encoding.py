"""Sequences as the numbers of a model's states."""

import re
from functools import cache

import numpy
from numpy.typing import NDArray

from ratesym.core.alignment import Alignment
from ratesym.core.alphabets import DNA, PROTEIN, RNA
from ratesym.core.errors import RatesymError, listed, notify

Codes = NDArray[numpy.int16]
UNKNOWN = -1
_FOREIGN = -2
_GAPS = "-?.~"


@cache
def _code_table(states: tuple[str, ...], vague: str) -> Codes:
    table = numpy.full(256, _FOREIGN, numpy.int16)
    synonyms = {"U": "T", "T": "U"} if states in (DNA, RNA) else {}
    meanings = dict.fromkeys(_GAPS + vague, UNKNOWN) | {state: k for k, state in enumerate(states)}
    meanings |= {old: meanings[new] for old, new in synonyms.items() if new in states}
    for spell in (str.lower, str.upper, str):
        for letter, code in meanings.items():
            table[ord(spell(letter))] = code
    return table


def _letters(alignment: Alignment, states: tuple[str, ...], vague: str, kind: str) -> Codes:
    # The stand-in for a letter outside ASCII must not be "?", which is a gap.
    text = "".join(s if s.isascii() else re.sub(r"[^ -~]", "\0", s) for s in alignment.sequences).encode()
    codes = _code_table(states, vague)[numpy.frombuffer(text, numpy.uint8)].reshape(len(alignment.names), -1)
    if codes.min() == _FOREIGN:
        row, site = divmod(int(codes.argmin()), codes.shape[1])
        raise RatesymError(
            f"{alignment.names[row]} has {alignment.sequences[row][site]!r} at site {site + 1}, which is not "
            f"{kind}. Is this the right model for the data?"
        )
    return codes


def _looks_like_dna(codes: Codes) -> bool:
    counts = state_counts(codes, len(PROTEIN))
    return bool(
        counts.sum() > 20 and sum(counts[PROTEIN.index(base)] for base in "ACGTN") > 0.95 * counts.sum()
    )


def residues(alignment: Alignment, may_look_like_dna: bool = False) -> Codes:
    codes = _letters(alignment, PROTEIN, "BJOUXZ*", "an amino acid")
    if not may_look_like_dna and _looks_like_dna(codes):
        raise RatesymError("The sequences look like DNA, but the model is for proteins.")
    return codes


def state_sets(alignment: Alignment) -> NDArray[numpy.uint32]:
    """A mask of the states that each letter allows, for DNA or protein as the letters suggest."""
    from Bio.Data.IUPACData import ambiguous_dna_values

    is_dna = set("".join(alignment.sequences).upper()) <= {*ambiguous_dna_values, "U", *_GAPS}
    _ = (
        bases(alignment) if is_dna else residues(alignment, may_look_like_dna=True)
    )  # Refuses foreign letters.
    states, vague = (
        (DNA, ambiguous_dna_values | {"U": "T"}) if is_dna else (PROTEIN, {"B": "ND", "Z": "QE", "J": "IL"})
    )
    masks = numpy.full(256, 2 ** len(states) - 1, numpy.uint32)
    for letter, members in ({state: state for state in states} | vague).items():
        masks[[ord(letter), ord(letter.lower())]] = sum(1 << states.index(member) for member in members)
    return masks[numpy.frombuffer("".join(alignment.sequences).encode(), numpy.uint8)].reshape(
        len(alignment.names), -1
    )


def bases(alignment: Alignment, states: tuple[str, ...] = DNA) -> Codes:
    return _letters(alignment, states, "RYSWKMBDHVNX", "a base")


def encode(alignment: Alignment, states: tuple[str, ...]) -> Codes:
    """One number for each site, or codon. Gaps and ambiguous letters are UNKNOWN."""
    if states in (DNA, RNA):
        return bases(alignment, states)
    if states == PROTEIN:
        return residues(alignment)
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
