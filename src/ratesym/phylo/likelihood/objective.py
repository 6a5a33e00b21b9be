"""Fitting parameters and branch lengths together, on one topology."""

import math

import numpy

from ratesym.core.arrays import Vector
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.fitting.objective import Evaluation, Objective, fitted
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH

# Gains in log-likelihood at which fitting stops, during a search and at its end.
ROUGH = 0.01
FINE = 1e-6
_USUAL_GRADIENTS = 20


class TreeObjective(Objective):
    """The log-likelihood, in the coordinates of the free parameters and then of the free `branches`.

    A length is the least length plus the square of its coordinate. That makes every curvature about the
    same, and a length at its bound an ordinary maximum.
    """

    def __init__(self, engine: Engine, parameterisation: Parameterisation, fits_lengths: bool) -> None:
        topology = engine.topology
        sites = len(engine.patterns.of_site)
        super().__init__(
            parameterisation, sites * topology.lengths.sum() * parameterisation.numeric.mean_rate
        )
        self._engine = engine
        self.branches = (
            topology.free_branches(len(engine.patterns.names)) if fits_lengths else numpy.arange(0)
        )
        lengths = topology.lengths[self.branches]
        limits = numpy.full(len(lengths), math.sqrt(MAX_LENGTH))
        self.start = numpy.append(self.start, numpy.sqrt(abs(lengths - engine.work.least_length)))
        self.bounds = numpy.hstack([self.bounds, [-limits, limits]])
        self.variances = numpy.append(self.variances, (1 + 6 * lengths) / (3 * sites))

    def _move_engine(self, point: Vector, model: NumericModel) -> None:
        work = self._engine.work
        work.lengths[self.branches] = work.least_length + point[self.count :] ** 2
        self._engine.set_model(model)

    def evaluate(self, point: Vector, model: NumericModel) -> Evaluation:
        self._move_engine(point, model)
        log_likelihood, model_gradient, length_gradient = self._engine.gradient()
        gradient = numpy.zeros(len(point))
        gradient[self.count :] = 2 * point[self.count :] * length_gradient[self.branches]
        input_gradient = self.parameterisation.parametric.input_gradient(model, model_gradient)
        return Evaluation(log_likelihood, input_gradient, gradient)

    def settle(self, point: Vector) -> Parameterisation:
        parameterisation = super().settle(point)
        self._move_engine(point, parameterisation.numeric)
        return parameterisation


def fit(
    engine: Engine, start: Parameterisation, tolerance: float, fits_lengths: bool = True
) -> Parameterisation:
    """The engine is left at the maximum."""

    def objective_at(parameterisation: Parameterisation) -> TreeObjective:
        if fits_lengths:  # Only this can lift a branch off its bound, where the coordinate's gradient is 0.
            engine.smooth(tolerance * 100, 2)
        return TreeObjective(engine, parameterisation, fits_lengths)

    engine.expect(gradients=_USUAL_GRADIENTS)
    return fitted(start, objective_at, tolerance)
