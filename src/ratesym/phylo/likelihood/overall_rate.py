"""A start for fitting an overall rate, when branch lengths are in years or any other unit."""

import math
from dataclasses import replace

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.phylo.fitting.coordinates import Kind
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine


def at_likely_rate(engine: Engine, start: Parameterisation) -> Parameterisation:
    """At the best of a range of overall rates, with the bounds widened to match.

    Far from that rate, the tree is saturated and the likelihood has no gradient to follow.
    """
    direction = _faster(start)
    changes = start.numeric.mean_rate * engine.work.lengths.sum()
    if not direction.any() or not 0 < changes < math.inf:
        return start
    # From a tenth of a change in the whole alignment, to several for each site on each branch.
    least = math.log(0.1 / len(engine.patterns.of_site))
    most = math.log(3 * len(engine.work.lengths))
    log_factors = [0.0, *(numpy.arange(least, most) - math.log(changes))]

    def moved(log_factor: float) -> Parameterisation:
        shift = direction * log_factor
        coordinates = replace(start.coordinates, shifts=dict(zip(start.free, shift.tolist(), strict=True)))
        return replace(start.moved_to(start.point + shift), coordinates=coordinates)

    def log_likelihood(candidate: Parameterisation) -> float:
        try:
            engine.set_model(candidate.numeric)
        except RatesymError:
            return -math.inf
        if not candidate.numeric.inputs[start.parametric.guarded].all():
            return -math.inf
        return engine.log_likelihood()

    return max(map(moved, log_factors), key=log_likelihood)


def _faster(start: Parameterisation) -> Vector:
    """The step in the free coordinates that comes nearest to adding 1 to the logarithm of every rate."""
    inputs = start.numeric.inputs
    layout = start.parametric.layout
    jacobian = start.parametric.jacobian(start.free, start.values)
    jacobian[:, start.coordinates.is_of_kind[Kind.FREQUENCY]] = 0.0
    jacobian = jacobian @ start.coordinates.values(start.point)[1]
    gradients = jacobian[layout.speed][None] / inputs[layout.speed]
    if not start.parametric.is_normalised:
        positive = numpy.flatnonzero(inputs[layout.rates])
        gradients = gradients + jacobian[positive] / inputs[positive, None]
    return numpy.linalg.lstsq(gradients, numpy.ones(len(gradients)), rcond=1e-10)[0]
