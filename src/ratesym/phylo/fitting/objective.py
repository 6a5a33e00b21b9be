"""The fit itself: a log-likelihood as a function of coordinates, and its maximum."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import NamedTuple

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.phylo.fitting.coordinates import Kind
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.fitting.optimiser import maximise
from ratesym.phylo.fitting.parameterisation import Parameterisation

# A logarithmic barrier keeps rates above 0 where no bound on one parameter can. It is lowered in steps.
_BARRIERS = (0.1, 3e-3, 1e-4, 1e-6)
# How far below the largest rate a sunken one is tried, in natural logarithms.
_DEPTHS = (5.0, 8.0, 11.0)


class Evaluation(NamedTuple):
    """The whole gradient is the sum of one part in the model's inputs and one in the coordinates."""

    log_likelihood: float
    input_gradient: Vector
    coordinate_gradient: Vector


class Objective(ABC):
    """A log-likelihood. Its first coordinates are the free parameters', and a subclass may append others.

    `changes` is roughly how many substitutions the data hold, which says how sharp the maximum is.
    """

    def __init__(self, parameterisation: Parameterisation, changes: float) -> None:
        self.parameterisation = parameterisation
        self.count = len(parameterisation.free)
        self.start = parameterisation.point
        self.bounds = parameterisation.coordinates.bounds
        self.variances = numpy.full(self.count, 20 / (20 + changes))
        self.barrier = 0.0

    @abstractmethod
    def evaluate(self, point: Vector, model: NumericModel) -> Evaluation:
        """`model` holds the numbers at the point. A RatesymError means that the point is not allowed."""

    def settle(self, point: Vector) -> Parameterisation:
        """Take the point as the result."""
        return self.parameterisation.moved_to(point[: self.count])

    def __call__(self, point: Vector) -> tuple[float, Vector]:
        parametric = self.parameterisation.parametric
        free_values, coordinate_jacobian = self.parameterisation.coordinates.values(point[: self.count])
        values = self.parameterisation.values | free_values
        try:
            model = parametric.at(values)
            input_jacobian = parametric.jacobian(self.parameterisation.free, values)
            value, input_gradient, gradient = self.evaluate(point, model)
        except RatesymError:
            return -math.inf, point
        if self.barrier:
            guarded = model.inputs[parametric.guarded]
            if not guarded.all():
                return -math.inf, point
            value += self.barrier * numpy.log(guarded).sum()
            input_gradient[parametric.guarded] += self.barrier / guarded
        gradient[: self.count] += input_gradient @ input_jacobian @ coordinate_jacobian
        return value, gradient


def fitted(
    start: Parameterisation, objective_at: Callable[[Parameterisation], Objective], tolerance: float
) -> Parameterisation:
    """At the maximum, to within about `tolerance` in the log-likelihood."""
    best = start
    for barrier in _BARRIERS if start.free and start.parametric.guarded.any() else (0.0,):
        objective = objective_at(best)
        objective.barrier = barrier
        least_gain = max(tolerance, barrier / 10)
        point = maximise(objective, objective.start, objective.bounds, objective.variances, least_gain)
        for _ in range(objective.count):
            if (lifted := _lifted(objective, point, least_gain)) is None:
                break
            point = maximise(objective, lifted, objective.bounds, objective.variances, least_gain)
        best = objective.settle(point)
    return best


def _lifted(objective: Objective, point: Vector, least_gain: float) -> Vector | None:
    """A better point, if a rate has sunk so far below the others that its logarithm has no slope to climb.

    That rate may be the one that is fixed at 1, and then all the others come down.
    """
    is_rate = numpy.zeros(len(point), bool)
    is_rate[: objective.count] = objective.parameterisation.coordinates.is_of_kind[Kind.POSITIVE]
    top = point[is_rate].max(initial=0.0)
    moves = [
        (numpy.eye(1, len(point), k)[0], top - point[k])
        for k in numpy.flatnonzero(is_rate & (top - point > _DEPTHS[0]))
    ]
    if top > _DEPTHS[0]:
        moves.append((-1.0 * is_rate, top))
    if not moves:
        return None
    value, gradient = objective(point)
    trials = [
        numpy.clip(point + (depth - shallower) * direction, *objective.bounds)
        for direction, depth in moves
        for shallower in _DEPTHS
        if direction @ gradient > 0 and depth > shallower + 1
    ]
    values = [objective(trial)[0] for trial in trials]
    return trials[numpy.argmax(values)] if trials and max(values) > value + least_gain else None
