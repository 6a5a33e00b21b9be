"""The standard orders of states."""

import re
from collections.abc import Sequence

DNA = tuple("ACGT")
RNA = tuple("ACGU")
PROTEIN = tuple("ARNDCQEGHILKMFPSTWYV")

# IUPAC's codes for pairs of bases.
BASE_PAIRS = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "M": "AC", "K": "GT"}
BASE_CODES = BASE_PAIRS | {"B": "CGT", "D": "AGT", "H": "ACT", "V": "ACG", "N": "ACGT"}
RESIDUE_CODES = {"B": "DN", "Z": "EQ", "J": "IL"}

_WINDOWS, _WINDOW = 100, 1000


def default_states(count: int) -> tuple[str, ...]:
    """The states of a matrix that came without labels."""
    return {4: DNA, 20: PROTEIN}.get(count) or tuple(str(number) for number in range(1, count + 1))


def standard_alphabet(labels: Sequence[str]) -> tuple[str, ...] | None:
    """The alphabet that the labels spell in some order and case, if there is one."""
    letters = sorted(label.upper() for label in labels)
    return next((alphabet for alphabet in (DNA, RNA, PROTEIN) if sorted(alphabet) == letters), None)


def ambiguity_code(states: str, kind: str | None) -> str | None:
    """The one letter for a set of states, if sequences of that kind ("protein", or nucleotides) have one."""
    if len(set(states)) == 1:
        return states[0]
    codes = {} if kind is None else RESIDUE_CODES if kind == "protein" else BASE_CODES
    wanted = set(states if kind == "protein" else states.replace("U", "T"))
    return next((code for code, members in codes.items() if set(members) == wanted), None)


def looks_like_dna(text: str) -> bool:
    """Whether nearly all letters are bases or IUPAC's codes for them, and most of those are bases.

    A third of a protein is letters that are no such code. Long text is sampled evenly.
    """
    starts = range(0, len(text), max(len(text) // _WINDOWS, _WINDOW))
    letters = re.sub("[^A-WYZ]", "", "".join(text[start : start + _WINDOW] for start in starts).upper())
    bases, codes = (sum(map(letters.count, kind)) for kind in ("ACGTUN", "RYSWKMBDHV"))
    return bases + codes >= 0.95 * len(letters) and (bases > codes or not letters)
