"""A pair's score among those that it gets when the second sequence is made random."""

import math
from dataclasses import dataclass

import numpy

from ratesym.alignment.batches import Batch, Scorer
from ratesym.alignment.blast import tabulated_constants
from ratesym.alignment.pairwise import Pair, prepared_pair
from ratesym.alignment.scheme import Scheme, int_if_whole
from ratesym.chains.sequences import SequenceModel
from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify
from ratesym.core.parallel import in_threads
from ratesym.core.progress import with_progress
from ratesym.core.random import Seed, as_rng
from ratesym.data.inputs import SequenceLike
from ratesym.scoring.reading import ScoresLike
from ratesym.significance.gapped import RandomPairs, gapped_correction
from ratesym.significance.gumbel import Gumbel, fit_gumbel
from ratesym.significance.length_correction import LengthCorrection
from ratesym.significance.null_sequences import null_maker

MAX_SHUFFLES = 10**8
MAX_CELLS = 10**14
_FEWEST_TO_FIT = 50


@dataclass(frozen=True, eq=False, repr=False)
class ShuffleTest:
    """A pair's score, beside the scores that it gets when the second sequence is made random.

    Attributes
    ----------
    score : float
        The pair's own score, with its repeats masked unless masking was turned off.
    null_scores : numpy.ndarray
        The score against each null sequence.
    mean, deviation : float
        The mean and the standard deviation of the null scores.
    z : float or None
        (score - mean)/deviation, or None if the null scores are all the same. They are not normally
        distributed, so no p-value comes from z.
    p_value : float
        (k + 1)/(n + 1), where k of the n null scores reach the pair's own.
    gumbel : Gumbel or None
        The distribution fitted to 50 or more local scores. It gives p-values below 1/n.
    step : float or None
        The number of which all scores are multiples, if there is one.
    """

    score: float
    null_scores: Vector
    mean: float
    deviation: float
    z: float | None
    p_value: float
    gumbel: Gumbel | None
    step: float | None

    @property
    def gumbel_p_value(self) -> float | None:
        """The p-value under the fitted Gumbel distribution, or None if there is no fit."""
        return self.gumbel.p_value(self.score) if self.gumbel else None

    @property
    def gumbel_interval(self) -> tuple[float, float] | None:
        """A 95% confidence interval for `gumbel_p_value`, from the fit's sampling error."""
        if not self.gumbel:
            return None
        low, high = (math.exp(self.gumbel.log_p_value(self.score, side)) for side in (-1.96, 1.96))
        return low, high

    def __repr__(self) -> str:
        z = "undefined" if self.z is None else f"{self.z:.3g}"
        return (
            f"<score {self.score:.12g}, Z {z}, p {self.p_value:.3g} from {len(self.null_scores)} null scores>"
        )


def shuffle_test(
    first: SequenceLike,
    second: SequenceLike,
    scores: ScoresLike | None = None,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    shuffles: int = 10_000,
    seed: Seed = 0,
    threads: int = 1,
    mode: str = "local",
    null: str | SequenceModel = "shuffle",
    window: int = 10,
    strand: str = "both",
    mask: bool = True,
) -> ShuffleTest:
    """Compare a pair's score with those that it gets when the second sequence is made random.

    Parameters
    ----------
    first, second : str, Seq or SeqRecord
        Two proteins, or two DNA sequences.
    scores : str, path or ScoreMatrix, optional
        By default BLOSUM62, or +2/-3 for DNA.
    gap_open, gap_extend : float, optional
        A gap of k residues costs gap_open + k·gap_extend. The defaults are those of `align`.
    shuffles : int
        The number of null sequences.
    seed : int or Generator
        Makes the null sequences repeatable.
    threads : int
        How many to use. They do not change the result.
    mode : {"local", "global", "semiglobal", "ungapped"}
        The kind of alignment, as in `align`.
    null : str or SequenceModel
        What replaces the second sequence. "shuffle": its letters in any order. "window": shuffled within
        each `window` residues. "pairs": shuffled so that each adjacent pair is as frequent. "background":
        letters from the matrix's. "markov": letters from a Markov model fitted to it.
        "reverse": it, backwards.
    window : int
        For null="window".
    strand : {"both", "plus", "minus"}
        For DNA, as in `align`. With both, each null score is the better of two as well.
    mask : bool
        Whether simple repeats are masked, so that they add nothing to the pair's score.

    Returns
    -------
    ShuffleTest
        The score, the null scores, Z, and the empirical and Gumbel p-values.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.shuffle_test("MSTAGKVIKCRAAVLWEPHQ", "MSTAGKVIRCKAAILWEPNQ", shuffles=999).p_value
    0.001
    """
    pair = prepared_pair(first, second, scores, gap_open, gap_extend, mode, strand)
    tested_pair = pair.masked() if mask else pair
    if any(
        count > len(text) / 2
        for count, text in zip(tested_pair.masked_counts, (pair.first, pair.second), strict=True)
    ):
        notify("Most of a sequence is simple repeats, which are masked. mask=False counts them.")
    return shuffle_test_of(tested_pair, shuffles, seed, threads, null, window)


def shuffle_test_of(
    pair: Pair, shuffles: int, seed: Seed, threads: int, null: str | SequenceModel, window: int
) -> ShuffleTest:
    scheme = pair.scheme
    count = whole_number(shuffles, "The number of shuffles", 1, MAX_SHUFFLES)
    count = 1 if null == "reverse" else count
    if count * pair.cells > MAX_CELLS:
        raise RatesymError(
            f"Shuffles times both lengths is past the limit of {MAX_CELLS:.0e}. Ask for fewer."
        )
    # A shuffle breaks the second sequence's repeats up, so all its letters count again.
    make = null_maker(scheme, scheme.encoded(pair.second), null, window)
    scorer = Scorer(scheme, pair.mode)
    strands = Batch.of(list(pair.first_codes.values()))
    # Each part has its own stream of random numbers, so threads cannot change the result.
    size = 64 * min(max(2 * 10**6 // (len(pair.first) * len(pair.second)), 1), 16)
    root = as_rng(seed).integers(2**63)
    starts = range(0, count, size)

    def part(start: int) -> Vector:
        rows = make(min(size, count - start), numpy.random.default_rng([int(root), start]))
        return scorer.scores(strands, Batch.of_rows(rows)).max(axis=0)

    own = scorer.scores(strands, Batch.of_rows(pair.second_codes)).max()
    parts = zip(with_progress(starts, "batches of shuffles"), in_threads(part, starts, threads), strict=True)
    steps = numpy.concatenate([found for _, found in parts])
    # Real scores that are equal may be rounded apart.
    rounding = 0.0 if scheme.step else 1e-12 * max(abs(steps).max(), abs(scheme.table).max())
    score = int_if_whole(scheme.from_steps(own))
    nulls = scheme.from_steps(steps)
    deviation = float(nulls.std(ddof=1)) if numpy.ptp(steps) > rounding else 0.0
    if not deviation:
        reason = (
            "there is only one null sequence" if count == 1 else f"every null sequence scores {nulls[0]:.12g}"
        )
        notify(f"Z is undefined: {reason}, so σ = 0.")
    can_fit = (
        deviation and count >= _FEWEST_TO_FIT and pair.mode in ("local", "ungapped") and _is_local(scheme)
    )
    return ShuffleTest(
        score,
        nulls,
        float(nulls.mean()),
        deviation,
        float((score - nulls.mean()) / deviation) if deviation else None,
        (int((steps >= own - rounding).sum()) + 1) / (count + 1),
        fit_gumbel(nulls, scheme.step) if can_fit else None,
        scheme.step,
    )


def _is_local(scheme: Scheme) -> bool:
    """Whether chance alignments stay short, without which scores do not follow a Gumbel distribution."""
    try:
        LengthCorrection.of(scheme)  # It raises if the matrix has no λ.
        if scheme.has_gaps and not tabulated_constants(scheme):
            gapped_correction(scheme, RandomPairs(scheme.matrix.background, as_rng(0)))
    except RatesymError as error:
        notify(f"No Gumbel distribution is fitted. {error}")
        return False
    return True
