"""Standard errors of parameters and branch lengths, from the observed information."""

import math
from typing import NamedTuple

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.progress import with_progress
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.objective import TreeObjective

_STEP = 1e-5


class StandardErrors(NamedTuple):
    """What lies on a bound, or is not determined by the data, has none: None, or NaN for a branch."""

    parameters: dict[str, float | None]
    branches: Vector


def standard_errors(engine: Engine, parameterisation: Parameterisation, fits_lengths: bool) -> StandardErrors:
    objective = TreeObjective(engine, parameterisation, fits_lengths)
    count = objective.count
    point = objective.start
    low, high = objective.bounds
    is_inside = (low + 1 < point) & (point < high - 1)
    is_inside[count:] &= point[count:] ** 2 > engine.work.least_length
    information = numpy.zeros((len(point), len(point)))
    for k in with_progress(numpy.flatnonzero(is_inside).tolist(), "rows of the information matrix"):
        step = numpy.zeros(len(point))
        step[k] = _STEP
        value_above, gradient_above = objective(point + step)
        value_below, gradient_below = objective(point - step)
        is_inside[k] = min(value_above, value_below) > -math.inf
        information[k] = (gradient_below - gradient_above) / (2 * _STEP)
    is_inside &= information.diagonal() > 1e-3
    scales = numpy.sqrt(information.diagonal()[is_inside])
    curvatures, axes = numpy.linalg.eigh(information[is_inside][:, is_inside] / numpy.outer(scales, scales))
    # How far each parameter and length moves along each axis.
    loadings = numpy.zeros((len(point), len(axes)))
    loadings[is_inside] = axes / scales[:, None]
    loadings[:count] = _value_jacobian(parameterisation) @ loadings[:count]
    loadings[count:] *= 2 * point[count:, None]
    is_flat = curvatures < 1e-6
    is_known = is_inside & (abs(loadings[:, is_flat]).sum(axis=1) <= 1e-3 * abs(loadings).sum(axis=1))
    variances = loadings[:, ~is_flat] ** 2 @ (1 / curvatures[~is_flat])
    errors = numpy.where(is_known, numpy.sqrt(variances), numpy.nan)
    branches = numpy.full(len(engine.work.lengths), numpy.nan)
    branches[objective.branches] = errors[count:]
    parameters = {
        symbol.name: None if math.isnan(error) else error
        for symbol, error in zip(parameterisation.free, errors[:count].tolist(), strict=True)
    }
    return StandardErrors(parameters, branches)


def _value_jacobian(parameterisation: Parameterisation) -> Vector:
    """Of the reported values in the coordinates. Categories' weights and rates are reported normalised."""
    jacobian = parameterisation.coordinates.values(parameterisation.point)[1]
    if symbols := parameterisation.category_parameters:
        inputs = parameterisation.parametric.jacobian(parameterisation.free, parameterisation.values)
        rows = [parameterisation.free.index(symbol) for symbol in symbols]
        jacobian[rows] = inputs[parameterisation.parametric.layout.category_weights.start :] @ jacobian
    return jacobian
