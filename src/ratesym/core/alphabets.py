"""The standard orders of states."""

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
