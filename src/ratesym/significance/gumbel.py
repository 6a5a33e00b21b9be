"""Maximum likelihood for distributions of the form P(S < y) = exp(-rate(y)), from scores counted in bins.

Bins are the right treatment of whole-number scores, which a continuous density fits with a bias.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy

from ratesym.core.arrays import Vector


def fit_bins(
    log_rates: Callable[[Vector], Vector], counts: Vector, start: Vector
) -> tuple[Vector, Vector, Vector] | None:
    """The parameters, their covariance, and the gradient of each bin's log-probability, by Fisher scoring.

    `log_rates` gives [group, edge], and `counts` [group, bin] has one bin more than there are edges.
    """

    def probabilities(parameters: Vector) -> Vector:
        tails = -numpy.expm1(-numpy.exp(numpy.minimum(log_rates(parameters), 700.0)))
        return numpy.maximum(-numpy.diff(tails, prepend=1.0, append=0.0), 1e-300)

    point = start
    totals = counts.sum(axis=1, keepdims=True)
    current = probabilities(start)
    for _ in range(100):
        logs = numpy.log(current)
        gradients = (
            numpy.array(
                [numpy.log(probabilities(point + nudge)) - logs for nudge in numpy.eye(len(point)) * 1e-6]
            )
            / 1e-6
        )
        information = numpy.einsum("igb,jgb,gb->ij", gradients, gradients, totals * current)
        if not numpy.linalg.cond(information) < 1e13:
            return None
        covariance = numpy.linalg.inv(information)
        gradient = (gradients * counts).sum(axis=(1, 2))
        step = covariance @ gradient
        step /= max(1.0, abs(step).max())
        while (gain := step @ gradient) > 1e-5:
            current = probabilities(point + step)
            if (counts * (numpy.log(current) - logs)).sum() > 0:
                break
            step /= 2
        point = point + step
        if gain <= 1e-5:
            return point, covariance, gradients
    return None


def bin_edges(low: float, high: float, least_width: float, is_whole: bool) -> Vector:
    """Above `low`, and up to `high` or a little more."""
    width = max(1, round(least_width)) if is_whole else least_width
    return numpy.arange((math.floor(low) if is_whole else low) + width, high + width, width, dtype=float)


def log_p_of_log_e(log_e: float) -> float:
    """ln(1 - exp(-E)), the chance of at least one when E are expected."""
    return log_e if log_e < -700 else math.log(-math.expm1(-math.exp(min(log_e, 700.0))))


@dataclass(frozen=True, eq=False)
class Gumbel:
    """A Gumbel distribution fitted to scores: P(S ≥ x) = 1 - exp(-exp(-λ·(x - location))).

    Attributes
    ----------
    lambda_ : float
        The decay of the tail, in nats for each point of score.
    location : float
        The most likely score.
    covariance : numpy.ndarray
        The sampling covariance of ln λ and the location.
    """

    lambda_: float
    location: float
    covariance: Vector

    def log_p_value(self, score: float, deviations: float = 0.0) -> float:
        """Compute the natural logarithm of `p_value`, which holds where that underflows.

        Parameters
        ----------
        score : float
            In the matrix's units.
        deviations : float
            Move the result by this many standard errors of the fit. ±1.96 gives a 95% interval.

        Returns
        -------
        float
            ln P(S ≥ score).
        """
        log_e = -self.lambda_ * (score - self.location)
        gradient = numpy.array([log_e, self.lambda_])
        return log_p_of_log_e(log_e + deviations * math.sqrt(gradient @ self.covariance @ gradient))

    def p_value(self, score: float) -> float:
        """Compute the probability that a null score reaches a given one.

        Parameters
        ----------
        score : float
            In the matrix's units.

        Returns
        -------
        float
            P(S ≥ score).

        Examples
        --------
        >>> import ratesym as rs
        >>> test = rs.shuffle_test("MSTAGKVIKCRAAVLWEPHQ", "MSTAGKVIRCKAAILWEPNQ", shuffles=999)
        >>> test.gumbel.p_value(60) < 1e-4
        True
        """
        return math.exp(self.log_p_value(score))


def fit_gumbel(scores: Vector, step: float | None) -> Gumbel | None:
    """`step` is what all scores are multiples of. There is no fit to fewer than three values."""
    if len(numpy.unique(scores)) < 3:
        return None
    values = numpy.round(scores / step) if step else scores
    scale = values.std() * math.sqrt(6) / math.pi
    centre = values.mean() - numpy.euler_gamma * scale
    edges = bin_edges(values.min(), values.max(), scale / 50, bool(step))
    counts = numpy.bincount(numpy.searchsorted(edges, values, "right"), minlength=len(edges) + 1)
    found = fit_bins(
        lambda x: -math.exp(x[0]) * ((edges[None] - centre) / scale - x[1]),
        counts[None].astype(float),
        numpy.zeros(2),
    )
    if found is None:
        return None
    (log_slope, shift), covariance, _ = found
    unit = scale * (step or 1.0)
    return Gumbel(
        math.exp(log_slope) / unit,
        float((centre / scale + shift) * unit),
        covariance * numpy.outer([1, unit], [1, unit]),
    )
