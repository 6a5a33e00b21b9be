"""Masking tandem repeats and runs of low complexity, which unrelated sequences often share."""

import numpy

from ratesym.alignment import repeat_kernel
from ratesym.alignment.scheme import LetterCodes, Scheme
from ratesym.core.arrays import Vector
from ratesym.data.alphabets import PROTEIN
from ratesym.jit.compiling import jit_function
from ratesym.jit.vectors import REAL_LANES
from ratesym.scoring.reading import score_matrix

# The published parameters (Frith 2011): chances at each residue, and the fall from one period to the next.
_ENTERING = 0.005
_LEAVING = 0.05
_DECAY = 0.9
_LONGEST_PROTEIN_PERIOD = 50
_LONGEST_PERIOD = 100
# Outside proteins, a repeat copies a letter this often and otherwise draws one. In DNA that is +1/-1.
_COPYING = 2 / 3
# Masking from both ends finds more than from one, so the cut is above the published 0.5. At 0.5 it would
# lose homologues that blastp finds; see benchmarks/repeats.py.
_THRESHOLD = 0.7
# Long sequences go by windows, with margins beyond which residues hardly change a posterior.
_WINDOW = 8192
_MARGIN = 500
_SECONDS_PER_RESIDUE = 1e-4
_SIGNATURE = "void(uint8[::1], float64[:, ::1], float64[::1], float64, float64[::1])"


class Masker:
    """Turns a scheme's codes into those of `scheme.masking`. The repeats do not depend on its scores."""

    def __init__(self, scheme: Scheme) -> None:
        self._letter_count = len(scheme.letters)
        if scheme.matrix.alphabet == PROTEIN:
            blosum62 = score_matrix("BLOSUM62")
            odds = numpy.exp(blosum62.lambda_ * blosum62.scores)
            longest = _LONGEST_PROTEIN_PERIOD
        else:
            odds = numpy.diag(_COPYING / numpy.maximum(scheme.matrix.background, 1e-3)) + 1 - _COPYING
            longest = _LONGEST_PERIOD
        # A code for several residues is no evidence of a repeat.
        self._odds = numpy.pad(odds, (0, self._letter_count - len(odds)), constant_values=odds.min())
        weights = _DECAY ** numpy.arange(longest)[::-1]
        self._entries = numpy.pad(_ENTERING * weights / weights.sum(), (-longest % REAL_LANES, 0))
        # A pass spares a repeat's first copy, which alone can make a false hit, so a second pass goes
        # backwards. It skips long periods: there one copy is a domain, such as calmodulin's, worth finding.
        self._short_entries = self._entries[-(longest // 3 // REAL_LANES * REAL_LANES) :]
        self.kernel = jit_function(repeat_kernel.posteriors, _SIGNATURE, patience=0.3)

    def probabilities(self, codes: LetterCodes, short_only: bool = False) -> Vector:
        """Each residue's chance of repeating what came before it."""
        entries = self._short_entries if short_only else self._entries
        profile = numpy.zeros((self._letter_count, len(entries) + len(codes)))
        profile[:, len(entries) :] = self._odds.take(codes, axis=1)
        out = numpy.empty(len(codes))
        posteriors = self.kernel.for_work(len(codes) * _SECONDS_PER_RESIDUE)
        posteriors(codes.copy(), profile, entries, _LEAVING, out)
        return out

    def masked(self, codes: LetterCodes, start: int = 0, end: int | None = None) -> LetterCodes:
        """codes[start:end], with the residues masked that are likely to be in a repeat."""
        end = len(codes) if end is None else end
        result = codes[start:end].copy()
        for left in range(start, end, _WINDOW):
            right = min(left + _WINDOW, end)
            before = min(left, _MARGIN)
            window = codes[left - before : right + _MARGIN]
            backwards = self.probabilities(window[::-1], short_only=True)[::-1]
            posterior = numpy.maximum(self.probabilities(window), backwards)
            is_repeat = posterior[before : before + right - left] > _THRESHOLD
            result[left - start : right - start][is_repeat] += self._letter_count
        return result
