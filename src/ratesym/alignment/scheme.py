"""A score matrix with gap costs, in the form that the kernels take."""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any, SupportsBytes

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.data.alphabets import Alphabet
from ratesym.data.inputs import SequenceLike
from ratesym.scoring.matrix import ScoreMatrix, with_mean_letter

LetterCodes = NDArray[numpy.uint8]

_UNKNOWN = 255
_FINEST = 10**4


def common_step(values: Vector) -> float | None:
    """The largest number of which all are whole multiples, unless it is a very small part of them."""
    if (values == values.round()).all():
        return float(math.gcd(*map(int, set(values.flat)))) or 1.0
    largest = float(abs(values).max())
    parts = 1
    for value in set((values / largest).flat):
        ratio = Fraction(value).limit_denominator(_FINEST)
        parts = math.lcm(parts, ratio.denominator)
        if abs(ratio - value) > 1e-14 or parts > _FINEST:
            return None
    return largest / parts


def int_if_whole(score: float) -> float:
    return int(score) if float(score).is_integer() else float(score)


def as_text(sequence: SequenceLike) -> str:
    """From text, bytes, or Biopython's Seq or record."""
    letters = getattr(sequence, "seq", sequence)
    if isinstance(letters, str):
        return letters
    if not isinstance(letters, SupportsBytes):
        raise RatesymError(f"Expected a sequence as text, not {shortened(repr(letters))}.")
    return bytes(letters).decode(errors="replace")


@dataclass(frozen=True, eq=False)
class Scheme:
    """A score matrix with gap costs.

    Attributes
    ----------
    matrix : ScoreMatrix
        The scores of pairs of letters.
    gap_open, gap_extend : float
        A gap of k residues costs gap_open + k·gap_extend. An infinite gap_open forbids gaps.
    """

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
    def alphabet(self) -> Alphabet:
        return Alphabet.of(self.matrix.alphabet)

    @cached_property
    def letters(self) -> str:
        """The matrix's, and a letter for any residue if it has none."""
        own = "".join(self.matrix.letters)
        return own if self.alphabet.wildcard in own else own + self.alphabet.wildcard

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
        table = self.in_steps(self.matrix.table)
        if len(table) == len(self.letters):
            return table
        return with_mean_letter(table, self.matrix.background, is_whole=bool(self.step))

    @cached_property
    def masking(self) -> Scheme:
        """The same scheme, for codes of which some are masked."""
        return _MaskingScheme(self.matrix, self.gap_open, self.gap_extend)

    def is_masked(self, codes: LetterCodes) -> NDArray[numpy.bool_]:
        return codes >= len(self.letters)

    @cached_property
    def costs(self) -> tuple[float, float]:
        """To open and to extend a gap, in steps."""
        return float(self.in_steps(self.gap_open)), float(self.in_steps(self.gap_extend))

    @cached_property
    def _stand_ins(self) -> dict[str, str]:
        """What each letter of the alphabet that the matrix lacks is scored as."""
        alphabet = self.alphabet
        if not alphabet.wildcard:
            return {}
        stand_ins = {**dict.fromkeys(alphabet.ambiguous + "?", alphabet.wildcard), **alphabet.nearest_states}
        return {letter: other for letter, other in stand_ins.items() if letter not in self.letters}

    @cached_property
    def _code_table(self) -> bytes:
        own = {letter: code for code, letter in enumerate(self.letters)}
        borrowed = {letter: own[other] for letter, other in self._stand_ins.items()}
        return bytes(self.alphabet.code_table(borrowed | own, _UNKNOWN))

    @cached_property
    def _ignored(self) -> bytes:
        return Alphabet.IGNORED.encode().translate(None, self.letters.encode())

    def cleaned(self, sequence: str) -> bytes:
        """Without gaps, spaces and numbering, and in upper case unless case tells letters apart."""
        text = sequence.encode(errors="replace").translate(None, self._ignored)
        return text.upper() if self.letters == self.letters.upper() else text

    @cached_property
    def _known(self) -> bytes:
        return bytes(byte for byte, code in enumerate(self._code_table) if code != _UNKNOWN)

    def strays(self, text: bytes) -> str:
        """The characters of cleaned text that cannot be scored."""
        return text.translate(None, self._known).decode(errors="replace")

    def encoded(self, text: bytes) -> LetterCodes:
        """Positions in `letters`, of cleaned text."""
        codes = text.translate(self._code_table)
        if (site := codes.find(_UNKNOWN)) >= 0:
            raise RatesymError(
                f"{self.strays(text)[0]!r}, at residue {site + 1}, is not a letter of {self.matrix.name}, "
                f"which has {listed(self.matrix.letters, 30)}. Remove or replace it."
            )
        return numpy.frombuffer(bytearray(codes), numpy.uint8)

    def report_stand_ins(self, text: bytes) -> None:
        """Say which letters of cleaned text are scored as others."""
        found: dict[str, list[str]] = {}
        for letter, meaning in self._stand_ins.items():
            if letter.encode() in text:
                found.setdefault(meaning, []).append(letter)
        for meaning, letters in found.items():
            subject = "it is" if len(letters) == 1 else "they are"
            notify(f"{self.matrix.name} has no {listed(letters)}, so {subject} scored as {meaning}.")

    def composition(self, codes: LetterCodes) -> Vector:
        """Frequencies over the alphabet, without masked residues. A code for several is the background."""
        background = self.matrix.background
        counts = numpy.bincount(codes, minlength=len(self.letters))[: len(self.letters)]
        if not counts.any():
            return background
        return (counts[: len(background)] + counts[len(background) :].sum() * background) / counts.sum()


class _MaskingScheme(Scheme):
    """A masked residue's code is its own plus the number of letters.

    It can lose points but not gain them (Frith 2011, "gentle masking"). So an alignment of homologues runs
    through their repeat, and no score is higher than without masking.
    """

    @cached_property
    def table(self) -> Vector:
        unmasked = Scheme(self.matrix, self.gap_open, self.gap_extend).table
        capped = numpy.minimum(unmasked, 0.0)
        return numpy.block([[unmasked, capped], [capped, capped]])
