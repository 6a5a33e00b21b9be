"""Maximum-likelihood distances for many pairs at once, under any model."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy
from numpy.polynomial import chebyshev

from ratesym.core.arrays import Vector

_NODES = 24
_LONGEST = 2.0**14
_IMPOSSIBLE = -1e4
# A maximum must beat unrelated sequences by this much per site to be more than rounding.
_LEAST_GAIN = 1e-11


class PairLikelihood:
    """A pair's log-likelihood is its counts times log F(t), where F is the joint law of its two states.

    So log F is tabulated once: at doubling times, to find each pair's best stretch, and on Chebyshev nodes
    within that stretch, where Newton's method then needs only a polynomial.
    """

    def __init__(self, joint: Callable[[Vector], Vector], sites: int) -> None:
        self._joint = joint
        self._grid = numpy.arange(numpy.floor(numpy.log2(0.01 / sites)), numpy.log2(_LONGEST) + 1)
        self._stretches: dict[int, Any] = {}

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
            self._stretches[centre] = chebyshev.chebfit(
                nodes, self._logs(self._grid[centre] + nodes), _NODES - 1
            )
        return self._stretches[centre]

    def fit(self, tables: Vector) -> tuple[Vector, Vector, Vector]:
        """Distances, their variances from the observed information, and the log-likelihoods.

        A saturated pair gets inf. A pair that the model cannot produce gets NaN.
        """
        counts = tables.reshape(len(tables), -1)
        sites, coarse = counts.sum(axis=1), counts @ self._coarse.T
        best, scores = coarse.argmax(axis=1), coarse.max(axis=1)
        distances, variances = numpy.zeros(len(counts)), numpy.zeros(len(counts))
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
        return distances, variances, scores


def _maximise(series: Vector) -> tuple[Vector, Vector, Vector]:
    """For each column of Chebyshev coefficients: the peak in [-1, 1], its curvature, and its height."""
    slope, bend = chebyshev.chebder(series), chebyshev.chebder(series, 2)
    at, lower, upper = numpy.zeros(series.shape[1]), -numpy.ones(series.shape[1]), numpy.ones(series.shape[1])
    active, curvatures = numpy.arange(series.shape[1]), numpy.zeros(series.shape[1])
    for _ in range(60):
        x = at[active]
        rise, curvatures[active] = (chebyshev.chebval(x, c[:, active], tensor=False) for c in (slope, bend))
        lower[active], upper[active] = (
            numpy.where(rise > 0, x, lower[active]),
            numpy.where(rise > 0, upper[active], x),
        )
        with numpy.errstate(all="ignore"):
            newton = x - rise / curvatures[active]
        is_inside = (newton >= lower[active]) & (newton <= upper[active])
        at[active] = numpy.where(is_inside, newton, (lower[active] + upper[active]) / 2)
        if not len(active := active[abs(at[active] - x) > 1e-9]):
            break
    return at, curvatures, numpy.asarray(chebyshev.chebval(at, series, tensor=False), float)
