"""Two sequences as the user gave them: checked, encoded, and aligned on the better strand."""

from dataclasses import dataclass
from functools import cached_property

from ratesym.alignment.defaults import scheme_for
from ratesym.alignment.repeats import Masker
from ratesym.alignment.result import PairAlignment
from ratesym.alignment.scheme import LetterCodes, Scheme, as_text
from ratesym.alignment.strands import on_strand, placed_on_strand, strands_of
from ratesym.alignment.traceback import MODES, best_alignment
from ratesym.core.errors import RatesymError, listed, located, shortened
from ratesym.data.inputs import SequenceLike
from ratesym.scoring.reading import ScoresLike

MAX_CELLS = 10**12


@dataclass(frozen=True, eq=False)
class Pair:
    """`first_codes` has the first sequence on each strand that is to be tried."""

    scheme: Scheme
    mode: str
    first: bytes
    second: bytes
    first_codes: dict[str, LetterCodes]
    second_codes: LetterCodes

    @property
    def cells(self) -> int:
        """The work of one comparison."""
        return len(self.first_codes) * len(self.first) * len(self.second)

    @property
    def masked_counts(self) -> list[int]:
        """How many residues of each sequence are masked, on the first strand tried."""
        first_codes = next(iter(self.first_codes.values()))
        return [int(self.scheme.is_masked(codes).sum()) for codes in (first_codes, self.second_codes)]

    @cached_property
    def alignment(self) -> PairAlignment:
        """The best on any strand. The plus strand wins a tie, which real scores may miss by rounding."""
        found = []
        for strand, codes in self.first_codes.items():
            texts = [on_strand(self.first, strand), self.second]
            alignment = best_alignment(self.scheme, self.mode, texts, [codes, self.second_codes])
            found.append(placed_on_strand(alignment, strand, len(self.first)))
        plus, minus = found[0], found[-1]
        return minus if minus.score > plus.score + 1e-12 * abs(plus.score) else plus

    def masked(self) -> Pair:
        """With its repeats masked. A pair that has none is returned as it is."""
        masker = Masker(self.scheme)
        first_codes = {strand: masker.masked(codes) for strand, codes in self.first_codes.items()}
        second_codes = masker.masked(self.second_codes)
        pair = Pair(self.scheme.masking, self.mode, self.first, self.second, first_codes, second_codes)
        return pair if any(pair.masked_counts) else self


def prepared_pair(
    first: SequenceLike,
    second: SequenceLike,
    scores: ScoresLike | None,
    gap_open: float | None,
    gap_extend: float | None,
    mode: str,
    strand: str,
) -> Pair:
    if str(mode).lower() not in MODES:
        raise RatesymError(f"The mode must be one of {listed(MODES)}, not {shortened(repr(mode))}.")
    sides = {}
    for side, sequence in (("first sequence", first), ("second sequence", second)):
        with located(f"The {side}"):
            sides[side] = as_text(sequence)
    scheme = scheme_for(scores, gap_open, gap_extend, mode.lower() != "ungapped", sides)
    texts = []
    for side, sequence in sides.items():
        with located(f"The {side}"):
            texts.append(scheme.cleaned(sequence))
            scheme.encoded(texts[-1])
            if not texts[-1]:
                raise RatesymError("It is empty.")
    scheme.report_stand_ins(b"".join(texts))
    if (cells := len(texts[0]) * len(texts[1])) > MAX_CELLS:
        raise RatesymError(f"The product of the lengths is {cells:.2g}, and the limit is {MAX_CELLS:.0e}.")
    first_codes = {name: scheme.encoded(on_strand(texts[0], name)) for name in strands_of(scheme, strand)}
    return Pair(scheme, mode.lower(), texts[0], texts[1], first_codes, scheme.encoded(texts[1]))


def align(
    first: SequenceLike,
    second: SequenceLike,
    scores: ScoresLike | None = None,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    mode: str = "local",
    strand: str = "both",
) -> PairAlignment:
    """Find the best alignment of two sequences.

    Parameters
    ----------
    first, second : str, Seq or SeqRecord
        Two proteins, or two DNA sequences. Nothing in them is masked.
    scores : str, path or ScoreMatrix, optional
        Its rows belong to the first sequence. By default BLOSUM62, or +2/-3 for DNA.
    gap_open, gap_extend : float, optional
        A gap of k residues costs gap_open + k·gap_extend. By default BLAST's costs for the matrix, or
        else costs scaled by its λ.
    mode : {"local", "global", "semiglobal", "ungapped"}
        "semiglobal" is global with free end gaps, and "ungapped" is local.
    strand : {"both", "plus", "minus"}
        For DNA: try the first sequence as it is given (plus), as its reverse complement (minus), or both.

    Returns
    -------
    PairAlignment
        Its score, rows, spans and strand.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.align("GATTACAGG", "TTCCTGTAATCTT")
    <local alignment: score 18, 100.0% identity, minus strand>
    """
    return prepared_pair(first, second, scores, gap_open, gap_extend, mode, strand).alignment
