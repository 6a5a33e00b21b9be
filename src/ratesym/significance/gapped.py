"""λ and K with gaps, from the scores of random pairs.

A ungapped Gumbel fit gives a λ several percent too high at the lengths of proteins. This one has the length
correction of E-values in it, and takes pairs long enough for that correction to be small.
"""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import numpy

from ratesym.alignment.batches import Batch, Scorer
from ratesym.alignment.scheme import LetterCodes, Scheme
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.significance.gumbel import bin_edges, fit_bins
from ratesym.significance.length_correction import LengthCorrection
from ratesym.significance.ungapped import ungapped_k

# Over BLAST's tables, the global score's fall for each residue, times a local alignment's residues for each
# point of score. benchmarks/fit_length_constants.py fits it.
FALL_TIMES_LENGTH = 0.52
_TYPICAL_NATS = 9.0
_ALIGNMENTS_PER_LENGTH = 7
_SHORTEST = 250
_LONGEST_PILOT = 4096
_FITTED_FRACTION = 0.7
_QUERIES = 2
_TARGETS = 64
_FIRST_BLOCKS = 32
_POOL = 2**20
_MAX_CELLS = 5e10

Block = tuple[Batch, Batch]


class Estimate(NamedTuple):
    """`covariance` is that of (ln λ, ln K)."""

    lambda_: float
    K: float
    correction: LengthCorrection
    covariance: Vector


class RandomPairs:
    """Blocks of new queries, with targets cut from one long sequence. Only whole blocks are independent."""

    def __init__(self, background: Vector, rng: numpy.random.Generator) -> None:
        counts = numpy.diff(numpy.round(background.cumsum() * 2**16), prepend=0).astype(int)
        self._letters = numpy.repeat(numpy.arange(len(counts), dtype=numpy.uint8), counts)
        self._rng = rng
        self._pool = self._drawn(_POOL)

    def _drawn(self, *shape: int) -> LetterCodes:
        return self._letters.take(self._rng.integers(2**16, size=shape, dtype=numpy.uint16))

    def blocks(self, count: int, length: int, targets: int) -> list[Block]:
        spans = self._rng.integers(_POOL - length, size=(count, targets, 1)) + numpy.array([0, length])
        queries = self._drawn(count, _QUERIES, length)
        return [(Batch.of_rows(rows), Batch(self._pool, s)) for rows, s in zip(queries, spans, strict=True)]


class _Scores:
    """Random pairs' scores in whole units, which are ten times as quick to find as real ones."""

    def __init__(self, scheme: Scheme, mode: str) -> None:
        self._ungapped_lambda = scheme.matrix.lambda_
        self.unit = 1.0
        if not scheme.step or abs(scheme.table).max() > 1000:
            self.unit = min(0.004 / self._ungapped_lambda, scheme.matrix.scores.max() / 100)
            table: Any = numpy.clip(numpy.round(scheme.matrix.table / self.unit), -30_000, 30_000)
            costs = (round(cost / self.unit, 0) for cost in (scheme.gap_open, scheme.gap_extend))
            scheme = Scheme(replace(scheme.matrix, table=table), *costs)
        self.unit *= scheme.step or 1.0
        self._scorer = Scorer(scheme, mode)
        self._found: list[Vector] = []

    def of(self, blocks: list[Block]) -> Vector:
        return numpy.array([self._scorer.scores(*block).ravel() for block in blocks])

    def refit(self, blocks: list[Block], correction: LengthCorrection, size: int) -> tuple[Vector, Vector]:
        """(ln λ, ln K) from these blocks and all before, and how far each block moves the two."""
        self._found.append(self.of(blocks))
        sample = numpy.vstack(self._found)
        nat = 1 / (self._ungapped_lambda * self.unit)
        offsets = bin_edges(0, max(9 * nat, 3), 0.3 * nat, is_whole=True)
        # Real scores come in lumps if they are nearly whole, so there the bins take many positions.
        shifts = (
            numpy.round(numpy.linspace(-0.4, 0.9, 14)[:, None] * nat) if nat > 20 else numpy.zeros((1, 1))
        )
        lowest = numpy.quantile(sample, 1 - _FITTED_FRACTION, method="lower") + 1
        edges = lowest + shifts + offsets - offsets[0]
        below = numpy.array([row.searchsorted(edges) for row in numpy.sort(sample)])
        counts = numpy.diff(below, prepend=0, append=sample.shape[1])
        log_areas = numpy.log(correction.area(size, size, edges * self.unit))
        beyond = (edges - lowest) / nat
        fitted = fit_bins(
            lambda x: x[1] + log_areas - math.exp(x[0]) * beyond,
            counts.sum(axis=0),
            numpy.array([0.0, -log_areas[0, 0]]),
        )
        if fitted is None:
            raise RatesymError("The scores of random pairs vary too little to give λ and K.")
        (log_ratio, log_rate), inverse, gradients = fitted
        nats = math.exp(log_ratio) * lowest / nat
        influences = (
            numpy.array([[1, 0], [nats, 1]]) @ inverse @ numpy.einsum("pgb,kgb->pk", gradients, counts)
        )
        return numpy.array([math.log(self._ungapped_lambda) + log_ratio, log_rate + nats]), influences


def global_fall(scheme: Scheme, pairs: RandomPairs, size: int) -> float:
    """How much the global score of random pairs falls for each residue, between half this length and all."""
    scores = _Scores(scheme, "global")
    short, long = (scores.of(pairs.blocks(6 if size <= 1024 else 1, n, 32)).mean() for n in (size // 2, size))
    return float((short - long) * scores.unit / (size // 2))


def gapped_correction(scheme: Scheme, pairs: RandomPairs) -> LengthCorrection:
    """Local scores grow linearly unless global scores fall with length (Arratia & Waterman 1994).

    The slower that fall, the longer chance alignments are.
    """
    ungapped = LengthCorrection.of(scheme)
    size = 128
    fall = 0.0
    while scheme.gap_extend and size <= _LONGEST_PILOT:
        fall = global_fall(scheme, pairs, size)
        if fall > 0:
            correction = ungapped._replace(stretch=max(1.0, FALL_TIMES_LENGTH / fall / ungapped.mean))
            score = _TYPICAL_NATS / scheme.matrix.lambda_
            # Dear gaps make short global alignments fall as if there were none.
            if (
                7 * correction.mean_length(max(score, 1.2 * correction.onset)) <= size
                or correction.onset > 4 * score
            ):
                return correction
        elif size >= 1024:  # Short pairs overstate the fall, so longer ones would only confirm this.
            break
        size *= 2
    growth = "almost linearly" if fall > 0 else "linearly"
    raise RatesymError(
        f"With gaps that cost {scheme.gap_open:g} + {scheme.gap_extend:g}·k under {scheme.matrix.name}, the "
        f"local scores of unrelated sequences grow {growth} with their length, "
        "so there is no λ or K. Make gaps dearer."
    )


def estimate(scheme: Scheme, rng: numpy.random.Generator, precision: float) -> Estimate:
    """Sample until λ's standard error is `precision` of it, or the limit on work is reached."""
    matrix = scheme.matrix
    pairs = RandomPairs(scheme.matrix.background, rng)
    correction = gapped_correction(scheme, pairs)
    score = _TYPICAL_NATS / matrix.lambda_
    size = round(max(_ALIGNMENTS_PER_LENGTH * correction.mean_length(1.4 * score), _SHORTEST))
    gapped = _Scores(scheme, "local")
    ungapped = Scheme(matrix, math.inf, 0.0)
    # Where gaps change little, the same pairs without gaps show most of the sample's error.
    control = (
        _Scores(ungapped, "local")
        if correction.mean_length(score) < 25 and correction.onset > 0.8 * score
        else None
    )
    known = numpy.log([matrix.lambda_, ungapped_k(matrix)])
    done = 0
    wanted = _FIRST_BLOCKS
    most = max(math.ceil(_MAX_CELLS / (_QUERIES * _TARGETS * size**2)), 10)
    while True:
        blocks = pairs.blocks(min(wanted, most) - done, size, _TARGETS)
        done += len(blocks)
        logs, influences = gapped.refit(blocks, correction, size)
        if control:
            found, its_influences = control.refit(blocks, LengthCorrection.of(ungapped), size)
            logs = logs + known - found
            influences = influences - its_influences
        covariance = done * numpy.cov(influences)
        excess = covariance[0, 0] / precision**2
        if excess <= 1 or done >= most:
            # What gaps add to the length correction is itself known only to a fifth or so.
            doubt = 0.2 * 2 * correction.mean * (correction.stretch - 1) / (matrix.lambda_ * size)
            covariance += doubt**2 * numpy.outer([1, _TYPICAL_NATS], [1, _TYPICAL_NATS])
            return Estimate(math.exp(logs[0]), math.exp(logs[1]), correction, covariance)
        wanted = math.ceil(done * min(excess, 3) * 1.03)
