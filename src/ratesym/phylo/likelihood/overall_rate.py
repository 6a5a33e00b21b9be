"""A start for fitting an overall rate, when branch lengths are in years or any other unit."""

import math
from dataclasses import replace

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.process import SPEED
from ratesym.phylo.likelihood.setting import Setting


def at_likely_rate(engine: Engine, setting: Setting) -> Setting:
    """The setting at the best of a range of overall rates, with its bounds widened to match.

    Far from that rate, the tree is saturated and the likelihood has no slope to follow.
    """
    direction = _faster(setting)
    changes = setting.numbers.mean_rate * engine.work.lengths.sum()
    if not direction.any() or not 0 < changes < math.inf:
        return setting
    # From a tenth of a change in the whole alignment, to several for each site on each branch.
    least = math.log(0.1 / len(engine.patterns.of_site))
    most = math.log(3 * len(engine.work.lengths))
    log_factors = [0.0, *(numpy.arange(least, most) - math.log(changes))]

    def moved(log_factor: float) -> Setting:
        shift = direction * log_factor
        values = setting.values_at(setting.coordinates() + shift)[0]
        return replace(setting, values=values, shifts=dict(zip(setting.free, shift.tolist(), strict=True)))

    def log_likelihood(candidate: Setting) -> float:
        try:
            engine.set_numbers(candidate.numbers)
        except RatesymError:
            return -math.inf
        if not candidate.numbers.inputs[setting.process.guarded].all():
            return -math.inf
        return engine.log_likelihood()

    return max(map(moved, log_factors), key=log_likelihood)


def _faster(setting: Setting) -> Vector:
    """The step in the free coordinates that comes nearest to adding 1 to the logarithm of every rate."""
    inputs = setting.numbers.inputs
    jacobian = setting.process.jacobian(setting.free, setting.values)
    jacobian[:, [symbol in setting.process.definition.simplex.symbols for symbol in setting.free]] = 0.0
    jacobian = jacobian @ setting.values_at(setting.coordinates())[1]
    gradients = jacobian[SPEED][None] / inputs[SPEED]
    if not setting.process.is_normalised:
        positive = numpy.flatnonzero(inputs[:SPEED])
        gradients = gradients + jacobian[positive] / inputs[positive, None]
    return numpy.linalg.lstsq(gradients, numpy.ones(len(gradients)), rcond=1e-10)[0]
