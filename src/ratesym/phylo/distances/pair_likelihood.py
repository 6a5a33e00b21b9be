"""Maximum-likelihood distances for many pairs at once, under any model."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy
from numpy.polynomial import chebyshev

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.models.model import Model
from ratesym.phylo.fitting.coordinates import Values

_NODES = 24
_LONGEST = 2.0**14
_IMPOSSIBLE = -1e4
# A maximum must beat unrelated sequences by this much per site to be more than rounding.
_LEAST_GAIN = 1e-11


class JointDistribution:
    """F(t), the distribution of a pair's two states. Without reversibility, their ancestor is midway."""

    def __init__(self, model: Model) -> None:
        self._is_reversible = model.reversibility().holds is True
        if not self._is_reversible and not model.definition.site_rates.is_equal:
            raise RatesymError(
                f"Distances with +G, +R or +I need a reversible model, and {model.name} is not one."
            )
        self._transition = model.lambdify()
        self._stationary = model.stationary().lambdify()

    def at(self, values: Values) -> Callable[[Vector], Vector]:
        """The function from times to their matrices."""
        frequencies = self._stationary(**values)[:, None]

        def joint(times: Vector) -> Vector:
            if self._is_reversible:
                return frequencies * self._transition(times, **values)
            half = self._transition(times / 2, **values)
            return half.transpose(0, 2, 1) @ (frequencies * half)

        return joint


class PairFits(NamedTuple):
    """A saturated pair has an infinite distance, and one that the model cannot produce has NaN."""

    distances: Vector
    variances: Vector  # From the observed information.
    log_likelihoods: Vector


class PairLikelihood:
    """A pair's log-likelihood is its counts times log F(t), where F is the `JointDistribution`.

    So log F is tabulated once: at doubling times, to find each pair's best stretch, and on Chebyshev nodes
    within that stretch, where Newton's method then needs only a polynomial.
    """

    def __init__(self, joint: Callable[[Vector], Vector], sites: int) -> None:
        self._joint = joint
        self._grid = numpy.arange(numpy.floor(numpy.log2(0.01 / sites)), numpy.log2(_LONGEST) + 1)
        self._stretches: dict[int, Vector] = {}

    def _logs(self, exponents: Vector) -> Vector:
        joint = self._joint(2.0**exponents).reshape(len(exponents), -1)
        return numpy.log(joint, out=numpy.full(joint.shape, _IMPOSSIBLE), where=joint > 0)

    @cached_property
    def _coarse(self) -> Vector:
        return self._logs(self._grid)

    def _stretch(self, centre: int) -> Vector:
        """Chebyshev coefficients of log F for log2(t) within 1 of a grid point."""
        if centre not in self._stretches:
            nodes = chebyshev.chebpts1(_NODES)
            series = chebyshev.chebfit(nodes, self._logs(self._grid[centre] + nodes), _NODES - 1)
            self._stretches[centre] = numpy.asarray(series, float)
        return self._stretches[centre]

    def fit(self, tables: Vector) -> PairFits:
        counts = tables.reshape(len(tables), -1)
        sites = counts.sum(axis=1)
        coarse = counts @ self._coarse.T
        best = coarse.argmax(axis=1)
        scores = coarse.max(axis=1)
        distances, variances = numpy.zeros((2, len(counts)))
        differs = sites > numpy.einsum("kii->k", tables)
        for centre in numpy.unique(best[differs]):
            rows = numpy.flatnonzero(differs & (best == centre))
            offsets, curvatures, scores[rows] = _maximise(self._stretch(centre) @ counts[rows].T)
            distances[rows] = 2.0 ** (self._grid[centre] + offsets)
            with numpy.errstate(divide="ignore"):
                variances[rows] = (distances[rows] * numpy.log(2)) ** 2 / -curvatures
        is_saturated = differs & ((scores - coarse[:, -1] < _LEAST_GAIN * sites) | (distances > _LONGEST))
        distances[is_saturated] = variances[is_saturated] = numpy.inf
        is_impossible = counts @ (self._coarse.max(axis=0) == _IMPOSSIBLE) > 0
        distances[is_impossible] = variances[is_impossible] = numpy.nan
        return PairFits(distances, variances, scores)


def _maximise(series: Vector) -> tuple[Vector, Vector, Vector]:
    """For each column of Chebyshev coefficients: the peak in [-1, 1], its curvature, and its height."""
    first_derivative = chebyshev.chebder(series)
    second_derivative = chebyshev.chebder(series, 2)
    count = series.shape[1]
    peaks, curvatures = numpy.zeros((2, count))
    lower = numpy.full(count, -1.0)
    upper = numpy.full(count, 1.0)
    active = numpy.arange(count)
    for _ in range(60):
        x = peaks[active]
        gradients = chebyshev.chebval(x, first_derivative[:, active], tensor=False)
        curvatures[active] = chebyshev.chebval(x, second_derivative[:, active], tensor=False)
        lower[active] = numpy.where(gradients > 0, x, lower[active])
        upper[active] = numpy.where(gradients > 0, upper[active], x)
        with numpy.errstate(all="ignore"):
            newton = x - gradients / curvatures[active]
        is_inside = (newton >= lower[active]) & (newton <= upper[active])
        peaks[active] = numpy.where(is_inside, newton, (lower[active] + upper[active]) / 2)
        active = active[abs(peaks[active] - x) > 1e-9]
        if not len(active):
            break
    return peaks, curvatures, numpy.asarray(chebyshev.chebval(peaks, series, tensor=False), float)
