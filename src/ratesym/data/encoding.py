"""Sequences as the numbers of a model's states."""

import re
from functools import cache

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import DNA, PROTEIN, RNA, Alphabet, looks_like_dna

Codes = NDArray[numpy.int16]
UNKNOWN = -1
_FOREIGN = -2
# Fewer residues than this may look like DNA by chance.
_FEWEST_TO_JUDGE = 20


@cache
def _code_table(states: tuple[str, ...]) -> Codes:
    alphabet = Alphabet.of(states)
    unknowns = dict.fromkeys(alphabet.MISSING + alphabet.ambiguous, UNKNOWN)
    return numpy.array(alphabet.code_table(unknowns, _FOREIGN), numpy.int16)


def _letters(alignment: Alignment, states: tuple[str, ...], kind: str) -> Codes:
    # The stand-in for a letter outside ASCII must not be "?", which is a gap.
    text = "".join(s if s.isascii() else re.sub(r"[^ -~]", "\0", s) for s in alignment.sequences).encode()
    codes = _code_table(states)[numpy.frombuffer(text, numpy.uint8)].reshape(len(alignment.names), -1)
    if codes.min() == _FOREIGN:
        row, site = divmod(int(codes.argmin()), codes.shape[1])
        raise RatesymError(
            f"{alignment.names[row]} has {alignment.sequences[row][site]!r} at site {site + 1}, which is not "
            f"{kind}. Is this the right model for the data?"
        )
    return codes


def _is_dna(alignment: Alignment) -> bool:
    return looks_like_dna("".join(alignment.sequences))


def residues(alignment: Alignment, may_look_like_dna: bool = False) -> Codes:
    codes = _letters(alignment, PROTEIN, "an amino acid")
    if not may_look_like_dna and (codes >= 0).sum() > _FEWEST_TO_JUDGE and _is_dna(alignment):
        raise RatesymError("The sequences look like DNA, but the model is for proteins.")
    return codes


def possible_states(alignment: Alignment, states: tuple[str, ...]) -> tuple[Codes, Vector]:
    """A code for each site or codon, and for each code a 1 at the states it allows. Code 0 allows all."""
    codes = encode(alignment, visible_states(states)) + numpy.int16(1)
    return _with_sets(alignment, codes, tuple(visible_states((state,))[0] for state in states))


def visible_states(states: tuple[str, ...]) -> tuple[str, ...]:
    """States such as A_on and A_off are both seen as A."""
    return tuple(dict.fromkeys(state[0] if state[1:2] == "_" else state for state in states))


def _with_sets(alignment: Alignment, codes: Codes, seen: tuple[str, ...]) -> tuple[Codes, Vector]:
    """Give codes of their own to the letters, codons and NEXUS sets that allow only some states."""
    distinct = tuple(dict.fromkeys(seen))
    width = len(seen[0])
    alphabet = Alphabet.of(DNA if width == 3 else distinct)
    allowed = [[True] * len(seen), *([state == other for other in seen] for state in distinct)]
    text = numpy.frombuffer("".join(alignment.sequences).upper().encode(), f"S{width}").reshape(codes.shape)
    words, which = numpy.unique(text[codes == 0], return_inverse=True)
    numbers = numpy.zeros(len(words), numpy.int16)
    for k, word in enumerate(words.tolist()):
        options = [alphabet.states_of(letter) for letter in word.decode()]
        row = [
            all(option is None or letter in option for letter, option in zip(state, options, strict=True))
            for state in seen
        ]
        if any(row) and not all(row):
            numbers[k] = len(allowed)
            allowed.append(row)
    codes[codes == 0] = numbers[which]
    rows = {name: k for k, name in enumerate(alignment.names)}
    of_set: dict[str, int] = {}
    for name, site, letters in alignment.state_sets:
        if width > 1 or name not in rows or set(letters) & set(alphabet.MISSING):
            continue
        if not set(letters) <= set(distinct):
            raise RatesymError(
                f"{name} has {{{letters}}} at site {site + 1}, but the states are {listed(distinct)}."
            )
        if letters not in of_set:
            of_set[letters] = len(allowed)
            allowed.append([state in letters for state in seen])
        codes[rows[name], site] = of_set[letters]
    return codes, numpy.array(allowed, float)


def state_sets(alignment: Alignment) -> NDArray[numpy.uint32]:
    """A mask of the states that each letter allows, for DNA or protein as the letters suggest."""
    is_dna = _is_dna(alignment)
    known = bases(alignment) if is_dna else residues(alignment, may_look_like_dna=True)
    return as_masks(*_with_sets(alignment, known + numpy.int16(1), DNA if is_dna else PROTEIN))


def as_masks(codes: Codes, allowed: Vector) -> NDArray[numpy.uint32]:
    """Alphabets of more than 32 states share the bits."""
    bits = numpy.uint32(1) << numpy.arange(allowed.shape[1], dtype=numpy.uint32) % 32
    return numpy.bitwise_or.reduce(bits * (allowed > 0), axis=1)[codes]


def bases(alignment: Alignment, states: tuple[str, ...] = DNA) -> Codes:
    return _letters(alignment, states, "a base")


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
    return _letters(alignment, states, f"one of {listed(states)}")


def _codons(alignment: Alignment, states: tuple[str, ...]) -> Codes:
    letters = bases(alignment)
    if letters.shape[1] % 3:
        raise RatesymError(
            f"A codon model needs whole codons, but the alignment has {letters.shape[1]} sites."
        )
    triples = letters.reshape(len(letters), -1, 3)
    table = numpy.full((4, 4, 4), UNKNOWN, numpy.int16)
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
