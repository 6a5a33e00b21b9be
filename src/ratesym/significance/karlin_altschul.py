"""From the score of a local alignment to bits, E-values and p-values."""

import math
import numbers
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

import numpy
lazy import sympy

from ratesym.alignment.blast import tabulated_constants
from ratesym.alignment.defaults import scheme_for
from ratesym.alignment.scheme import Scheme
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, shortened
from ratesym.core.random import Seed, as_rng
from ratesym.scoring.matrix import positive_roots
from ratesym.scoring.reading import ScoresLike
from ratesym.significance.gapped import estimate
from ratesym.significance.gumbel import log_p_of_log_e
from ratesym.significance.length_correction import LengthCorrection
from ratesym.significance.ungapped import closed_form_lambda, ungapped_k

Scores = TypeVar("Scores", float, Vector)

PRECISION = 0.0062
_LEAST_FACTOR = 0.5


@dataclass(frozen=True, eq=False, repr=False)
class KarlinAltschul:
    """The constants that turn a local alignment's score into an E-value.

    Between unrelated sequences of m and n residues, E = K·m·n·exp(-λ·S) alignments are expected to score
    S or more.

    Attributes
    ----------
    lambda_ : float
        λ, in nats for each point of score.
    K : float
        The factor on the search space m·n.
    source : {"exact", "BLAST's table", "estimated"}
        Where the constants came from.
    scheme : Scheme
        The `matrix`, `gap_open` and `gap_extend` that they hold for.
    length_correction : LengthCorrection
        How long chance alignments are, which shortens m and n.
    lambda_error, K_error : float or None
        Standard errors, which only estimates have.
    rounding : float
        Scores are rounded down to a multiple of this. It is 2 for some of BLAST's schemes for DNA.
    """

    lambda_: float
    K: float
    source: str
    scheme: Scheme
    length_correction: LengthCorrection
    lambda_error: float | None = None
    K_error: float | None = None
    rounding: float = 1.0

    @property
    def H(self) -> float:
        """The relative entropy: nats for each residue of a chance alignment."""
        return self.lambda_ / (self.length_correction.mean * self.length_correction.stretch)

    @cached_property
    def exact_lambda(self) -> sympy.Expr | None:
        """λ in sympy if there are no gaps and it has a closed form, and otherwise None."""
        return None if self.scheme.has_gaps else closed_form_lambda(self.scheme.matrix)

    def __repr__(self) -> str:
        if self.lambda_error is None:
            return f"<λ = {self.lambda_:.6g}, K = {self.K:.6g}, H = {self.H:.6g} ({self.source})>"
        return (
            f"<λ = {self.lambda_:.4g} ± {self.lambda_error:.2g}, K = {self.K:.3g} ± {self.K_error:.2g}, "
            f"H = {self.H:.2g} ({self.source})>"
        )

    def bit_score(self, score: Scores) -> Scores:
        """Convert a score to bits: (λ·S - ln K)/ln 2.

        Parameters
        ----------
        score : float or array
            In the matrix's units.

        Returns
        -------
        float or array
            As in blastn, an odd score counts in full here, even where its E-value is that of the even one.

        Examples
        --------
        >>> import ratesym as rs
        >>> round(rs.karlin_altschul("+2/-3", 5, 2).bit_score(75), 1)
        68.9
        """
        return (self.lambda_ * score - math.log(self.K)) / math.log(2)

    def _log_rate(self, score: Any) -> Any:
        """ln E for each place where an alignment can start. Some of BLAST's constants are for even scores."""
        counted = score if self.rounding == 1 else score - numpy.mod(score, self.rounding)
        return math.log(self.K) - self.lambda_ * counted

    def log_expected(self, score: Scores, m: float, n: float | Vector) -> Scores:
        """Compute ln E for many pairs at once, with the length correction and without checks.

        Parameters
        ----------
        score : float or array
            Each pair's score.
        m : float
            The length of the query.
        n : float or array
            The length of each other sequence.

        Returns
        -------
        float or array
            ln E for each pair on its own.
        """
        return numpy.log(self.length_correction.area(m, n, score)) + self._log_rate(score)

    def log_e_value(
        self, score: float, m: float, n: float, sequences: int = 1, corrected: bool = True
    ) -> float:
        """Compute the natural logarithm of `e_value`, which holds where that underflows.

        Parameters
        ----------
        score : float
            The local alignment's score, in the matrix's units.
        m : float
            The length of the query.
        n : float
            The length of the other sequence, or of the whole database.
        sequences : int
            The number of sequences in the database.
        corrected : bool
            Whether to apply the length correction: an alignment cannot start near the end of a sequence.

        Returns
        -------
        float
            ln E.

        Examples
        --------
        >>> import ratesym as rs
        >>> constants = rs.karlin_altschul("BLOSUM62", 11, 1)
        >>> round(constants.log_e_value(5000, 3000, 4000, corrected=False))
        -1322
        """
        for what, value, least in (
            ("score", score, 0),
            ("query's length", m, 1),
            ("count of sequences", sequences, 1),
            ("database's length", n, sequences),
        ):
            if not isinstance(value, numbers.Real) or not least <= float(value) <= 1e30:
                raise RatesymError(
                    f"The {what} must be a number from {least} to 1e30, not {shortened(repr(value))}."
                )
        if not corrected:
            return float(math.log(m) + math.log(n) + self._log_rate(score))
        return float(self.log_expected(score, float(m), n / sequences)) + math.log(sequences)

    def e_value(self, score: float, m: float, n: float, sequences: int = 1, corrected: bool = True) -> float:
        """Compute how many alignments are expected to reach a score by chance.

        Parameters
        ----------
        score : float
            The local alignment's score, in the matrix's units.
        m : float
            The length of the query.
        n : float
            The length of the other sequence, or of the whole database.
        sequences : int
            The number of sequences in the database.
        corrected : bool
            Whether to apply the length correction: an alignment cannot start near the end of a sequence.

        Returns
        -------
        float
            The E-value.

        Examples
        --------
        >>> import ratesym as rs
        >>> constants = rs.karlin_altschul("BLOSUM62", 11, 1)
        >>> round(constants.e_value(40, 300, 400, corrected=False), 3)
        0.113
        """
        return math.exp(self.log_e_value(score, m, n, sequences, corrected))

    def log_p_value(
        self, score: float, m: float, n: float, sequences: int = 1, corrected: bool = True
    ) -> float:
        """Compute the natural logarithm of `p_value`, which holds where that underflows.

        Parameters
        ----------
        score : float
            The local alignment's score, in the matrix's units.
        m : float
            The length of the query.
        n : float
            The length of the other sequence, or of the whole database.
        sequences : int
            The number of sequences in the database.
        corrected : bool
            Whether to apply the length correction: an alignment cannot start near the end of a sequence.

        Returns
        -------
        float
            ln(1 - exp(-E)).
        """
        return log_p_of_log_e(self.log_e_value(score, m, n, sequences, corrected))

    def p_value(self, score: float, m: float, n: float, sequences: int = 1, corrected: bool = True) -> float:
        """Compute the probability that at least one alignment reaches a score by chance.

        Parameters
        ----------
        score : float
            The local alignment's score, in the matrix's units.
        m : float
            The length of the query.
        n : float
            The length of the other sequence, or of the whole database.
        sequences : int
            The number of sequences in the database.
        corrected : bool
            Whether to apply the length correction: an alignment cannot start near the end of a sequence.

        Returns
        -------
        float
            1 - exp(-E).

        Examples
        --------
        >>> import ratesym as rs
        >>> constants = rs.karlin_altschul("BLOSUM62", 11, 1)
        >>> round(constants.p_value(40, 300, 400, corrected=False), 3)
        0.107
        """
        return math.exp(self.log_p_value(score, m, n, sequences, corrected))

    def composition_cost(self, scores: Vector, first: Vector, seconds: Vector) -> Vector:
        """Compute what to add to ln E where two compositions favour chance matches.

        λ is scaled by the ungapped λ under those compositions over the usual one, but never upwards
        (Schäffer et al. 2001).

        Parameters
        ----------
        scores : array
            The query's score against each other sequence.
        first : array
            The query's frequencies, over the matrix's alphabet.
        seconds : array
            A row of frequencies for each other sequence.

        Returns
        -------
        array
            For each score, 0 or more nats.
        """
        values, which = numpy.unique(self.scheme.matrix.scores, return_inverse=True)
        by_value = numpy.zeros((len(first), len(values)))
        numpy.add.at(by_value, (numpy.arange(len(first)), which.reshape(len(first), -1)), first[:, None])
        factors = positive_roots(seconds @ by_value, values) / self.scheme.matrix.lambda_
        return self.lambda_ * scores * (1 - numpy.clip(factors, _LEAST_FACTOR, 1.0))


def karlin_altschul(
    scores: ScoresLike | None = None,
    gap_open: float | None = None,
    gap_extend: float | None = None,
    seed: Seed = 0,
    tabulated: bool = True,
    precision: float = PRECISION,
) -> KarlinAltschul:
    """Find λ, K and H of a score matrix under its background.

    Parameters
    ----------
    scores : str, path or ScoreMatrix, optional
        By default BLOSUM62.
    gap_open, gap_extend : float, optional
        With neither, the constants are the exact ones without gaps. With one, the other is as in `align`.
    seed : int or Generator
        For an estimate.
    tabulated : bool
        Whether to take them from BLAST's table, if it has this very scheme.
    precision : float
        Otherwise random pairs are scored until λ's sampling error is this fraction of it.

    Returns
    -------
    KarlinAltschul
        The constants, with methods for bit scores, E-values and p-values.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.karlin_altschul("BLOSUM62", 11, 1)
    <λ = 0.267, K = 0.041, H = 0.14 (BLAST's table)>
    """
    scheme = scheme_for(scores, gap_open, gap_extend, gapped=(gap_open, gap_extend) != (None, None))
    return statistics_of(scheme, seed, tabulated, precision)


def statistics_of(
    scheme: Scheme, seed: Seed, tabulated: bool = True, precision: float = PRECISION
) -> KarlinAltschul:
    ungapped = LengthCorrection.of(scheme)
    rng = as_rng(seed)
    if not (isinstance(precision, float) and 0 < precision < 1):
        raise RatesymError(f"The precision must be between 0 and 1, not {shortened(repr(precision))}.")
    if not scheme.has_gaps:
        return KarlinAltschul(scheme.matrix.lambda_, ungapped_k(scheme.matrix), "exact", scheme, ungapped)
    if tabulated and (row := tabulated_constants(scheme)):
        lambda_, k, entropy, rounding = row
        correction = ungapped._replace(stretch=lambda_ / entropy / ungapped.mean)
        return KarlinAltschul(lambda_, k, "BLAST's table", scheme, correction, rounding=rounding)
    lambda_, k, correction, covariance = estimate(scheme, rng, precision)
    errors = numpy.sqrt(covariance.diagonal()) * [lambda_, k]
    return KarlinAltschul(lambda_, k, "estimated", scheme, correction, *errors.tolist())
