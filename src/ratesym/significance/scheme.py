"""A score matrix with gap costs, in the form that the kernels take."""

import math
import numbers
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.codegen.runtime import Vector
from ratesym.core.alphabets import DNA, PROTEIN, looks_like_dna
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.scoring.matrix import ScoreMatrix
from ratesym.scoring.tables import score_matrix

Codes = NDArray[numpy.uint8]

MAX_COST = 1e9
_IGNORED = b" \t\r\n-.0123456789"
_UNKNOWN = 255
_FINEST = 10**4
# For each standard alphabet: the letter for any residue, what U is, and the other letters of sequences.
_AMBIGUOUS = {DNA: ("N", "T", "RYSWKMBDHVX?"), PROTEIN: ("X", "C", "BZJO*?")}


def common_step(values: Vector) -> float | None:
    """The largest number of which all are whole multiples, unless it is a very small part of them."""
    if (values == values.round()).all():
        return float(math.gcd(*map(int, set(values.flat)))) or 1.0
    largest, parts = float(abs(values).max()), 1
    for value in set((values / largest).flat):
        ratio = Fraction(value).limit_denominator(_FINEST)
        parts = math.lcm(parts, ratio.denominator)
        if abs(ratio - value) > 1e-14 or parts > _FINEST:
            return None
    return largest / parts


@dataclass(frozen=True, eq=False)
class Scheme:
    """A gap of k residues costs gap_open + k·gap_extend. An infinite gap_open forbids gaps."""

    matrix: ScoreMatrix
    gap_open: float
    gap_extend: float

    @property
    def has_gaps(self) -> bool:
        return self.gap_open < math.inf

    def __str__(self) -> str:
        if not self.has_gaps:
            return f"{self.matrix.name}, without gaps"
        return (
            f"{self.matrix.name}; a gap of k residues costs {self.gap_open:g} + {self.gap_extend:g}·k, "
            "as in BLAST"
        )

    @cached_property
    def _wildcard(self) -> str:
        return _AMBIGUOUS.get(self.matrix.alphabet, [""])[0]

    @cached_property
    def letters(self) -> str:
        """The matrix's, and a letter for any residue if it has none."""
        own = "".join(self.matrix.letters)
        return own if self._wildcard in own else own + self._wildcard

    @cached_property
    def step(self) -> float | None:
        """Every score is a multiple of this."""
        gaps = [self.gap_open, self.gap_extend] if self.has_gaps else []
        return common_step(numpy.append(self.matrix.table, gaps))

    def in_steps(self, scores: Any) -> Any:
        """Whole numbers where there is a step, so that sums and ties are exact."""
        return numpy.round(scores / self.step) if self.step else scores

    def from_steps(self, steps: Any) -> Any:
        if self.step and abs(1 / self.step - (parts := round(1 / self.step))) < 1e-13 * parts:
            return steps / parts  # Three tenths is not 3 times 0.1.
        return steps * (self.step or 1.0)

    @cached_property
    def table(self) -> Vector:
        """In steps, over `letters`. An added letter has the mean score, rounded down."""
        own, background = self.in_steps(self.matrix.table), self.matrix.background
        shares = numpy.eye(len(self.letters), len(own))
        shares[len(own) :, : len(background)] = background
        table = shares @ own @ shares.T
        return numpy.floor(table + 1e-9) if self.step else table

    @cached_property
    def costs(self) -> tuple[float, float]:
        """To open and to extend a gap, in steps."""
        return float(self.in_steps(self.gap_open)), float(self.in_steps(self.gap_extend))

    @cached_property
    def _translation(self) -> tuple[bytes, dict[str, str]]:
        wildcard, meaning_of_u, others = _AMBIGUOUS.get(self.matrix.alphabet, ("", "", ""))
        stand_ins = dict.fromkeys(others, wildcard) | ({"U": meaning_of_u} if wildcard else {})
        stand_ins = {letter: other for letter, other in stand_ins.items() if letter not in self.letters}
        codes = bytearray([_UNKNOWN] * 256)
        for spell in (str.lower, str.upper, str):
            for letter, meaning in (stand_ins | {letter: letter for letter in self.letters}).items():
                codes[ord(spell(letter))] = self.letters.index(meaning)
        return bytes(codes), stand_ins

    @cached_property
    def _ignored(self) -> bytes:
        return _IGNORED.translate(None, self.letters.encode())

    def cleaned(self, sequence: Any) -> bytes:
        """Without gaps, spaces and numbering, and in upper case unless case tells letters apart."""
        sequence = getattr(sequence, "seq", sequence)
        if not isinstance(sequence, str | bytes) and not hasattr(sequence, "__bytes__"):
            raise RatesymError(f"Expected a sequence as text, not {shortened(repr(sequence))}.")
        text = (sequence.encode() if isinstance(sequence, str) else bytes(sequence)).translate(
            None, self._ignored
        )
        return text.upper() if self.letters == self.letters.upper() else text

    def encoded(self, text: bytes) -> Codes:
        """Positions in `letters`, of cleaned text."""
        translation, stand_ins = self._translation
        codes = text.translate(translation)
        if (site := codes.find(_UNKNOWN)) >= 0:
            raise RatesymError(
                f"{text[site : site + 4].decode(errors='replace')[0]!r}, at residue {site + 1}, is not a "
                f"letter of {self.matrix.name}, which has {listed(self.matrix.letters, 30)}."
            )
        for letter, meaning in stand_ins.items():
            if meaning != "T" and letter.encode() in text:
                notify(f"{self.matrix.name} has no {letter}, so it is scored as {meaning}.")
        return numpy.frombuffer(bytearray(codes), numpy.uint8)

    def composition(self, codes: Codes) -> Vector:
        """Frequencies over the alphabet, in which a letter for several residues counts as the background."""
        background = self.matrix.background
        counts = numpy.bincount(codes, minlength=len(background))[: len(background)]
        return (counts + (len(codes) - counts.sum()) * background) / len(codes)


def scheme_for(scores: Any, gap_open: Any, gap_extend: Any, gapped: bool = True, *sequences: Any) -> Scheme:
    """What is None gets BLAST's default: BLOSUM62 with 11 and 1, or for DNA +2/-3 with 5 and 2."""
    is_dna = bool(sequences) and all(looks_like_dna(str(getattr(s, "seq", s))) for s in sequences)
    if scores is None:
        scores = "+2/-3" if is_dna else "BLOSUM62"
    matrix = score_matrix(scores)
    if not all(len(letter) == 1 and letter.isascii() for letter in matrix.letters):
        raise RatesymError(
            f"Alignment needs single letters, and {matrix.name} has {listed(matrix.letters, 4)}."
        )
    if abs(matrix.table).max() > MAX_COST:
        raise RatesymError(f"{matrix.name} has a score beyond the limit of ±{MAX_COST:g}.")
    if is_dna and matrix.alphabet == PROTEIN and min(map(len, sequences)) >= 30:
        notify(f"The sequences look like DNA, and {matrix.name} is for proteins.")
    if not gapped:
        return Scheme(matrix, math.inf, 0.0)
    usual_open, usual_extend = (5, 2) if matrix.alphabet == DNA else (11, 1)
    costs = usual_open if gap_open is None else gap_open, usual_extend if gap_extend is None else gap_extend
    for what, cost in zip(("open", "extend"), costs, strict=True):
        if not isinstance(cost, numbers.Real) or not 0 <= float(cost) <= MAX_COST:
            raise RatesymError(
                f"The cost to {what} a gap must be from 0 to {MAX_COST:g}, not {shortened(repr(cost))}. "
                "A gap of k residues costs open + k·extend."
            )
    return Scheme(matrix, float(costs[0]), float(costs[1]))
