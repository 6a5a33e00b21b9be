"""The standard orders of states."""

import re
from collections.abc import Sequence

DNA = tuple("ACGT")
RNA = tuple("ACGU")
PROTEIN = tuple("ARNDCQEGHILKMFPSTWYV")

# IUPAC's codes for pairs of bases.
BASE_PAIRS = {"R": "AG", "Y": "CT", "S": "CG", "W": "AT", "M": "AC", "K": "GT"}


def default_states(count: int) -> tuple[str, ...]:
    """The states of a matrix that came without labels."""
    return {4: DNA, 20: PROTEIN}.get(count) or tuple(str(number) for number in range(1, count + 1))


def standard_alphabet(labels: Sequence[str]) -> tuple[str, ...] | None:
    """The alphabet that the labels spell in some order and case, if there is one."""
    letters = sorted(label.upper() for label in labels)
    return next((alphabet for alphabet in (DNA, RNA, PROTEIN) if sorted(alphabet) == letters), None)


def looks_like_dna(text: str) -> bool:
    """Whether nine in ten of the first letters are bases. FASTA headers do not count."""
    letters = re.sub(r">[^\r\n]*|[^A-Za-z]", "", text[:100_000]).upper()
    return sum(map(letters.count, "ACGTUN")) >= 0.9 * len(letters)
