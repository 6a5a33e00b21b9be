"""The length correction: an alignment needs room, so it cannot start near the end of a sequence."""

import math
from typing import Any, NamedTuple

import numpy

from ratesym.alignment.scheme import Scheme

# Across BLAST's tables, gaps raise the variance by about this power of what they raise the mean.
# benchmarks/fit_length_constants.py fits it.
VARIANCE_POWER = 2.4
_GRID = numpy.linspace(-8, 8, 801)
_BELOW = numpy.array([math.erfc(-z / math.sqrt(2)) / 2 for z in _GRID])
_MEAN_EXCESS = _GRID * _BELOW + numpy.exp(-(_GRID**2) / 2) / math.sqrt(2 * math.pi)


class LengthCorrection(NamedTuple):
    """A chance alignment of score S has a length whose mean and variance are linear in S.

    The slopes are those without gaps up to `onset`, twice the cost of a gap, and then `stretch` times that.
    """

    mean: float
    variance: float
    onset: float
    stretch: float

    @classmethod
    def of(cls, scheme: Scheme, stretch: float = 1.0) -> LengthCorrection:
        aligned = scheme.matrix.target_frequencies
        scores = scheme.matrix.scores
        gain = float((aligned * scores).sum())
        spread = float((aligned * (scores - gain) ** 2).sum())
        return cls(1 / gain, spread / gain**3, 2 * (scheme.gap_open + scheme.gap_extend), stretch)

    def mean_length(self, score: Any) -> Any:
        return self.mean * (score + (self.stretch - 1) * numpy.maximum(score - self.onset, 0.0))

    def least_area(self, m: Any, n: Any, score: Any) -> Any:
        """A quick lower bound on `area`."""
        needed = numpy.maximum(self.mean_length(score), 0.0)
        return numpy.maximum(m - needed, 1.0) * numpy.maximum(n - needed, 1.0)

    def area(self, m: Any, n: Any, score: Any) -> Any:
        """The mean number of places to start, if lengths are normal (Park, Sheetlin & Spouge 2012)."""
        score = numpy.maximum(score, 1e-9)
        beyond = numpy.maximum(score - self.onset, 0.0)
        needed = self.mean_length(score) - 1
        covariance = self.variance * (score + (self.stretch**VARIANCE_POWER - 1) * beyond)
        deviation = numpy.sqrt(covariance)
        product = 1.0
        for length in (m, n):
            z = (length - needed) / deviation
            room = numpy.maximum(z, numpy.interp(z, _GRID, _MEAN_EXCESS)) * deviation
            product = product * numpy.clip(room, 1.0, length)
            covariance = covariance * numpy.interp(z, _GRID, _BELOW)
        return numpy.minimum(product + covariance, m * n)  # The alignment has much the same length in both.
