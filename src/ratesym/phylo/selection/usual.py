"""The models that are tried unasked, for each kind of data."""

from importlib.resources import files

import numpy

from ratesym.core.arrays import Vector
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import DNA, PROTEIN, Alphabet, looks_like_dna
from ratesym.data.encoding import encode, state_counts
from ratesym.phylo.selection.tabulated import Table

DIGITS = tuple("0123456789")
# Each rate code's names in the catalogue, with counted and with equal frequencies. A code comes before those
# that it contains.
RATE_CODES = {
    "012345": ("GTR", "SYM"),
    "012314": ("TVM", "TVMe"),
    "012230": ("TIM", "TIMe"),
    "010232": ("TIM2", "TIM2e"),
    "012032": ("TIM3", "TIM3e"),
    "010020": ("TN93", "TNe"),
    "012210": ("K81u", "K81"),
    "010212": ("TPM2u", "TPM2"),
    "012012": ("TPM3u", "TPM3"),
    "010010": ("HKY85", "K80"),
    "000000": ("F81", "JC69"),
}
PROTEIN_TABLES = (
    *("LG", "WAG", "JTT", "JTT-DCMut", "Dayhoff", "DCMut", "VT", "PMB", "Blosum62"),
    *("Q.pfam", "Q.bird", "Q.insect", "Q.mammal", "Q.plant", "Q.yeast"),
    *("mtREV", "mtMAM", "mtART", "mtZOA", "mtMet", "mtVer", "mtInv", "cpREV"),
    *("rtREV", "HIVb", "HIVw", "FLU", "FLAVI"),
)
_RAREST = 1e-6


def usual_states(alignment: Alignment) -> tuple[str, ...] | None:
    """DNA, protein, or the digits up to the highest that occurs. None if the letters are of no such kind."""
    text = "".join(alignment.sequences)
    letters = set(text.upper()).union(*(states for _, _, states in alignment.state_sets))
    letters -= set(Alphabet.MISSING)
    if letters and letters <= set(DIGITS):
        return DIGITS[: max(int(max(letters)), 1) + 1]
    if len(letters & set(DIGITS)) > 1:
        return None
    return DNA if looks_like_dna(text) else PROTEIN


def character_models(count: int) -> list[str]:
    """For digits. Beyond two states, a digit means something else in each column, so none has a frequency."""
    return ["Mk2+FO", "Mk2"] if count == 2 else [f"Mk{count}", f"OrderedMk{count}"]


def usual_tables(alignment: Alignment, states: tuple[str, ...]) -> list[Table]:
    """For DNA or protein."""
    counts = state_counts(encode(alignment, states), len(states))
    counted = numpy.maximum(counts / max(int(counts.sum()), 1), _RAREST)
    counted /= counted.sum()
    tables = []
    if states == DNA:
        ones = 1 - numpy.eye(len(DNA))
        equal = numpy.full(len(DNA), 1 / len(DNA))
        for code, (with_counted, with_equal) in RATE_CODES.items():
            tables.append(Table(with_counted, ones, counted, True, code))
            tables.append(Table(with_equal, ones, equal, False, code))
        return tables
    for name in PROTEIN_TABLES:
        exchangeabilities, frequencies = _protein_table(name)
        tables.append(Table(name, exchangeabilities, frequencies, False))
        tables.append(Table(f"{name}+F", exchangeabilities, counted, True))
    return tables


def _protein_table(name: str) -> tuple[Vector, Vector]:
    """The catalogue's file, as floats."""
    text = files("ratesym.models").joinpath("data", f"{name}.dat").read_text(encoding="utf-8")
    numbers = numpy.array(text.split(), float)
    size = len(PROTEIN)
    lower = numpy.zeros((size, size))
    lower[numpy.tril_indices(size, -1)] = numbers[:-size]
    return lower + lower.T, numbers[-size:] / numbers[-size:].sum()
