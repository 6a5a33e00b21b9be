"""What the letters of sequences mean, and the standard orders of states."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import ClassVar

DNA = tuple("ACGT")
RNA = tuple("ACGU")
PROTEIN = tuple("ARNDCQEGHILKMFPSTWYV")

# IUPAC's codes for pairs of bases.
BASE_PAIRS = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "M": "AC", "K": "GT"}

_WINDOW_COUNT = 100
_WINDOW_LENGTH = 1000


@dataclass(frozen=True, eq=False)
class Alphabet:
    """Some states, and the other letters that sequences of them may hold.

    Attributes
    ----------
    states : tuple of str
        A state's code is its position here.
    ambiguity_codes : mapping
        The states that each code stands for.
    wildcard : str
        The letter for any state, or "".
    unknowns : str
        Other letters that occur in sequences but name no state.
    synonyms : mapping
        Other spellings of states: U for T.
    nearest_states : mapping
        The state that scores most like one of the unknowns: cysteine for selenocysteine.
    complements : mapping
        The state that pairs with each, on the other strand.
    """

    GAPS: ClassVar[str] = "-."
    # What stands for no data in a column of an alignment.
    MISSING: ClassVar[str] = GAPS + "?~"
    # What is dropped from a sequence that is read on its own: gaps, spacing and numbering.
    IGNORED: ClassVar[str] = GAPS + " \t\r\n0123456789"

    states: tuple[str, ...]
    ambiguity_codes: Mapping[str, str] = field(default_factory=dict)
    wildcard: str = ""
    unknowns: str = ""
    synonyms: Mapping[str, str] = field(default_factory=dict)
    nearest_states: Mapping[str, str] = field(default_factory=dict)
    complements: Mapping[str, str] = field(default_factory=dict)

    @staticmethod
    def of(states: tuple[str, ...]) -> Alphabet:
        """DNA, RNA or protein if the states are those in the standard order. Others have no more letters."""
        return _STANDARD.get(states) or Alphabet(states)

    @cached_property
    def ambiguous(self) -> str:
        """The letters that do not name one state."""
        return "".join(dict.fromkeys([*self.ambiguity_codes, *self.wildcard, *self.unknowns]))

    def in_own_spelling(self, text: str) -> str:
        """Upper-case text with its synonyms replaced."""
        for synonym, state in self.synonyms.items():
            text = text.replace(synonym, state)
        return text

    def states_of(self, letter: str) -> str | None:
        """The states that an upper-case letter allows, or None if it says nothing."""
        letter = self.in_own_spelling(letter)
        return letter if letter in self.states else self.ambiguity_codes.get(letter)

    def code_for(self, states: str) -> str | None:
        """The ambiguity code for just these states, if there is one."""
        wanted = set(self.in_own_spelling(states))
        return next((code for code, members in self.ambiguity_codes.items() if set(members) == wanted), None)

    def code_table(self, others: Mapping[str, int], default: int) -> list[int]:
        """A code for each of the 256 bytes: a state's own, that in `others`, or else the default.

        A letter counts in either case, unless the other case has a meaning of its own.
        """
        of_states = {state: code for code, state in enumerate(self.states)}
        of_synonyms = {synonym: of_states[state] for synonym, state in self.synonyms.items()}
        codes = {**of_synonyms, **others, **of_states}
        table = [default] * 256
        for spell in (str.lower, str.upper, str):
            for letter, code in codes.items():
                table[ord(spell(letter))] = code
        return table

    @cached_property
    def _complement_table(self) -> bytes:
        table = bytearray(range(256))
        for letter in (*self.states, *self.synonyms, *self.ambiguity_codes):
            paired = "".join(self.complements[state] for state in self.states_of(letter) or "")
            table[ord(letter)] = ord(self.code_for(paired) or paired)
        return bytes(table)

    def reverse_complement(self, text: bytes) -> bytes:
        """The other strand of upper-case text. Text that has U and no T keeps that spelling."""
        other = text.translate(self._complement_table)[::-1]
        for synonym, state in self.synonyms.items():
            if synonym.encode() in text and state.encode() not in text:
                other = other.replace(state.encode(), synonym.encode())
        return other


_DNA_ALPHABET = Alphabet(
    DNA,
    ambiguity_codes=BASE_PAIRS | {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"},
    wildcard="N",
    unknowns="X",
    synonyms={"U": "T"},
    complements={"A": "T", "C": "G", "G": "C", "T": "A"},
)
_RNA_ALPHABET = replace(
    _DNA_ALPHABET,
    states=RNA,
    ambiguity_codes={code: bases.replace("T", "U") for code, bases in _DNA_ALPHABET.ambiguity_codes.items()},
    synonyms={"T": "U"},
    complements={"A": "U", "C": "G", "G": "C", "U": "A"},
)
_PROTEIN_ALPHABET = Alphabet(
    PROTEIN,
    ambiguity_codes={"B": "DN", "Z": "EQ", "J": "IL"},
    wildcard="X",
    unknowns="OU*",
    nearest_states={"U": "C"},
)
_STANDARD = {alphabet.states: alphabet for alphabet in (_DNA_ALPHABET, _RNA_ALPHABET, _PROTEIN_ALPHABET)}


def default_states(count: int) -> tuple[str, ...]:
    """The states of a matrix that came without labels."""
    return {4: DNA, 20: PROTEIN}.get(count) or tuple(str(number) for number in range(1, count + 1))


def standard_alphabet(labels: Sequence[str]) -> tuple[str, ...] | None:
    """The standard states that the labels spell in some order and case, if there are any."""
    letters = sorted(label.upper() for label in labels)
    return next((states for states in _STANDARD if sorted(states) == letters), None)


def ambiguity_code(states: str, kind: str | None) -> str | None:
    """The one letter for a set of states, if sequences of that kind ("protein", or nucleotides) have one."""
    if len(set(states)) == 1:
        return states[0]
    if kind is None:
        return None
    return Alphabet.of(PROTEIN if kind == "protein" else DNA).code_for(states)


def looks_like_dna(text: str) -> bool:
    """Whether nearly all letters are bases or IUPAC's codes for them, and most of those are bases.

    A third of a protein is letters that are no such code. Long text is sampled evenly.
    """
    starts = range(0, len(text), max(len(text) // _WINDOW_COUNT, _WINDOW_LENGTH))
    sample = "".join(text[start : start + _WINDOW_LENGTH] for start in starts)
    letters = re.sub("[^A-WYZ]", "", sample.upper())  # X is as common in DNA as in protein.
    dna = _DNA_ALPHABET
    bases = sum(map(letters.count, [*dna.states, *dna.synonyms, dna.wildcard]))
    codes = sum(letters.count(code) for code in dna.ambiguity_codes if code != dna.wildcard)
    return bases + codes >= 0.95 * len(letters) and (bases > codes or not letters)
