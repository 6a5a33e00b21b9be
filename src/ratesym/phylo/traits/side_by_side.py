"""BFGS from many starts at once, so that each step needs one call of a function on arrays."""

from collections.abc import Callable

import numpy

from ratesym.core.arrays import Vector

_MOST_STEPS = 1000
_LONGEST_STEP = 1.0
# A climb this near to a higher one, in every coordinate, is on the same hill.
_SAME_HILL = 0.03
# A climb is given up if this many of its latest gains would not catch up with the best.
_HOPELESS = 300


def maximise_each(
    function: Callable[[Vector], tuple[Vector, Vector]], starts: Vector, variance: float, tolerance: float
) -> tuple[Vector, Vector]:
    """Climb from each row of `starts`, and return the points and their values. Only the best is precise.

    `function` gives a value and a gradient for each row. It must be even in each coordinate. `variance` is a
    guess at the diagonal of the inverse Hessian.
    """
    points = starts.copy()
    values, gradients = function(points)
    final_points = points.copy()
    final_values = values.copy()
    count, size = points.shape
    rows = numpy.arange(count)
    inverses = numpy.tile(variance * numpy.eye(size), (count, 1, 1))
    fractions: Vector = numpy.ones(count)  # Of the full step, which shrinks after each trial that fails.
    recent_gains: Vector = numpy.ones(count)
    is_going = numpy.isfinite(values)
    for _ in range(_MOST_STEPS):
        if not is_going.all():
            rows = rows[is_going]
            state: tuple[Vector, ...] = points, values, gradients, inverses, fractions, recent_gains
            points, values, gradients, inverses, fractions, recent_gains = (x[is_going] for x in state)
            if not len(rows):
                break
        steps = numpy.matvec(inverses, gradients)
        steps *= (fractions / numpy.maximum(abs(steps).max(axis=1) / _LONGEST_STEP, 1.0))[:, None]
        expected = numpy.vecdot(steps, gradients)
        trial_values, trial_gradients = function(points + steps)
        gains = trial_values - values
        is_kept = (gains > 1e-4 * expected) & numpy.isfinite(trial_gradients).all(axis=1)
        falls = numpy.where(is_kept[:, None], gradients - trial_gradients, 0.0)
        _update(inverses, steps, falls, is_kept)
        with numpy.errstate(all="ignore"):  # A step that fails is cut to the top of a parabola.
            cuts = numpy.fmin(numpy.fmax(expected / (2 * (expected - gains)), 0.1), 0.5)
        fractions = numpy.where(is_kept, 1.0, fractions * cuts)
        points[is_kept] += steps[is_kept]
        values = numpy.where(is_kept, trial_values, values)
        gradients = numpy.where(is_kept[:, None], trial_gradients, gradients)
        recent_gains = numpy.where(is_kept, numpy.maximum(gains, recent_gains / 4), recent_gains)
        final_points[rows] = abs(points)
        final_values[rows] = values
        is_near = abs(final_points[rows, None] - final_points).max(axis=2) < _SAME_HILL
        is_going = ~(is_near & (final_values > values[:, None])).any(axis=1)
        is_going &= recent_gains > numpy.maximum(tolerance, (final_values.max() - values) / _HOPELESS)
        is_going &= expected > tolerance * 1e-3
    return final_points, final_values


def _update(inverses: Vector, steps: Vector, falls: Vector, is_kept: Vector) -> None:
    """BFGS's update, in place. Where the function curves upwards, the next step is only made longer."""
    curvatures = numpy.vecdot(steps, falls)
    is_concave = curvatures > 1e-10 * numpy.sqrt(numpy.vecdot(steps, steps) * numpy.vecdot(falls, falls))
    reciprocals = numpy.divide(1.0, curvatures, out=numpy.zeros(len(steps)), where=is_concave)[:, None]
    moved = numpy.matvec(inverses, falls) * reciprocals
    halves = steps * (1 + numpy.vecdot(falls, moved))[:, None] * reciprocals / 2 - moved
    change = steps[:, :, None] * halves[:, None]
    inverses += change + change.mT
    inverses[is_kept & ~is_concave] *= 2.0
