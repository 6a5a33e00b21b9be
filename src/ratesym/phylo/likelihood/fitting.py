"""Fitting parameters and branch lengths together, on one topology."""

import math
from dataclasses import replace

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.core.progress import with_progress
from ratesym.phylo.likelihood.ascent import ascend
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH
from ratesym.phylo.likelihood.setting import Setting

# Gains in log-likelihood at which fitting stops, during a search and at its end.
ROUGH, FINE = 0.01, 1e-6


class Objective:
    """The log-likelihood, in the coordinates of the free parameters and then of the free branches.

    A length is the least length plus the square of its coordinate. That makes every curvature about the
    same, and a length at its bound an ordinary maximum.
    """

    def __init__(self, engine: Engine, setting: Setting, fits_lengths: bool) -> None:
        w = engine.work
        self._engine, self._setting, self._count = engine, setting, len(setting.free)
        self.branches = engine.topology.free_branches(len(engine.patterns.names))[
            : None if fits_lengths else 0
        ]
        self._places, self._derivatives = setting.process.derivatives(setting.free)
        self.start = numpy.append(
            setting.coordinates(), numpy.sqrt(abs(w.lengths[self.branches] - w.least_length))
        )
        self.bounds = numpy.hstack(
            [setting.bounds, numpy.outer([-1, 1], [math.sqrt(MAX_LENGTH)] * len(self.branches))]
        )
        self.barrier = 0.0

    def move(self, point: Vector) -> tuple[dict[str, float], Vector]:
        (values, jacobian), w = self._setting.values_at(point[: self._count]), self._engine.work
        self._engine.set_numbers(self._setting.process.numbers(values))
        w.lengths[self.branches] = w.least_length + point[self._count :] ** 2
        return values, jacobian

    def __call__(self, point: Vector) -> tuple[float, Vector]:
        process = self._setting.process
        try:
            values, jacobian = self.move(point)
            slopes = self._derivatives(**values)
        except RatesymError:
            return -math.inf, point
        value, in_inputs, in_lengths = self._engine.gradient(process)
        if self.barrier:  # This keeps rates above 0 where no bound on one parameter can.
            guarded = self._engine.numbers.inputs[process.guarded]
            if not guarded.all():
                return -math.inf, point
            value += self.barrier * numpy.log(guarded).sum()
            in_inputs[process.guarded] += self.barrier / guarded
        rows, columns = self._places
        in_values = numpy.bincount(columns, in_inputs[rows] * slopes, self._count)[: self._count]
        return value, numpy.append(in_values @ jacobian, 2 * point[self._count :] * in_lengths[self.branches])


def fit(engine: Engine, setting: Setting, tolerance: float, fits_lengths: bool = True) -> Setting:
    """The engine is left at the maximum."""
    sites = len(engine.patterns.of_site)
    for barrier in (0.1, 3e-3, 1e-4, 1e-6) if setting.free and setting.process.guarded.any() else (0.0,):
        if fits_lengths:  # Only this can lift a branch off its bound, where the coordinate's slope is 0.
            engine.smooth(tolerance * 100, 2)
        objective = Objective(engine, setting, fits_lengths)
        changes = sites * engine.work.lengths.sum() * setting.numbers.mean_rate
        lengths = engine.work.lengths[objective.branches]
        spreads = numpy.append([20 / (20 + changes)] * len(setting.free), (1 + 6 * lengths) / (3 * sites))
        objective.barrier = barrier
        point = ascend(objective, objective.start, objective.bounds, spreads, max(tolerance, barrier / 10))
        setting = replace(setting, values=objective.move(point)[0])
    return setting


def standard_errors(
    engine: Engine, setting: Setting, fits_lengths: bool
) -> tuple[dict[str, float | None], Vector]:
    """Of the free parameters and of each branch, from the observed information.

    What lies on a bound, or is not determined by the data, has none: None, or NaN for a branch.
    """
    objective, count = Objective(engine, setting, fits_lengths), len(setting.free)
    point, step = objective.start, 1e-5
    is_inside = (objective.bounds[0] + 1 < point) & (point < objective.bounds[1] - 1)
    is_inside[count:] &= point[count:] ** 2 > engine.work.least_length
    information = numpy.zeros((len(point),) * 2)
    for k in with_progress(numpy.flatnonzero(is_inside).tolist(), "rows of the information matrix"):
        (up, above), (down, below) = (
            objective(point + sign * step * (numpy.arange(len(point)) == k)) for sign in (1, -1)
        )
        is_inside[k], information[k] = min(up, down) > -math.inf, (below - above) / (2 * step)
    jacobian = objective.move(point)[1]
    is_inside &= information.diagonal() > 1e-3
    scales = numpy.sqrt(information.diagonal()[is_inside])
    curvatures, axes = numpy.linalg.eigh(information[is_inside][:, is_inside] / numpy.outer(scales, scales))
    in_axes = numpy.zeros((len(point), len(axes)))
    in_axes[is_inside] = axes / scales[:, None]
    in_axes[:count], in_axes[count:] = jacobian @ in_axes[:count], 2 * point[count:, None] * in_axes[count:]
    is_flat = curvatures < 1e-6
    is_known = is_inside & (abs(in_axes[:, is_flat]).sum(axis=1) <= 1e-3 * abs(in_axes).sum(axis=1))
    errors = numpy.where(
        is_known, numpy.sqrt(in_axes[:, ~is_flat] ** 2 @ (1 / curvatures[~is_flat])), numpy.nan
    )
    of_branches = numpy.full(len(engine.work.lengths), numpy.nan)
    of_branches[objective.branches] = errors[count:]
    return {
        s.name: None if math.isnan(e) else e for s, e in zip(setting.free, errors.tolist(), strict=False)
    }, of_branches
