"""Limited-memory BFGS inside a box, for a function that may be undefined in places.

SciPy's L-BFGS-B cannot back away from such places. Importing it also takes 0.3 s of CPU time, and the whole
command `ratesym tree` on five sequences takes 0.66 s without it.
"""

import math
from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy

from ratesym.core.arrays import Vector

_MEMORY = 20
_MOST_STEPS = 1000


class _Update(NamedTuple):
    s: Vector  # The step.
    y: Vector  # The fall in the gradient.
    curvature: float  # s·y


def _direction(gradient: Vector, history: deque[_Update], variances: Vector) -> Vector:
    """The gradient times an estimate of the inverse Hessian, by the two-loop recursion."""
    direction = gradient
    alphas = []
    for s, y, curvature in reversed(history):
        alphas.append(s @ direction / curvature)
        direction = direction - alphas[-1] * y
    direction = direction * variances
    if history:
        direction *= history[-1].curvature / (history[-1].y ** 2 @ variances)
    for (s, y, curvature), alpha in zip(history, reversed(alphas), strict=True):
        direction = direction + (alpha - y @ direction / curvature) * s
    return direction


def maximise(
    function: Callable[[Vector], tuple[float, Vector]],
    start: Vector,
    bounds: Vector,
    variances: Vector,
    tolerance: float,
) -> Vector:
    """Climb until three steps in a row gain less than the tolerance, and return the point.

    `function` gives a value, which is -inf where it is undefined, and a gradient. `variances` are guesses
    at the diagonal of the inverse Hessian.
    """
    low, high = bounds
    point = numpy.clip(start, low, high)
    value, gradient = function(point)
    history: deque[_Update] = deque(maxlen=_MEMORY)
    idle_steps = 0
    for _ in range(_MOST_STEPS):
        is_free = numpy.where(gradient > 0, point < high, point > low)
        direction = _direction(gradient * is_free, history, variances) * is_free
        direction /= max(1.0, abs(direction).max(initial=0.0))
        while (expected_gain := direction @ gradient) > tolerance * 1e-3:
            trial = numpy.clip(point + direction, low, high)
            trial_value, trial_gradient = function(trial)
            gain = trial_value - value
            if gain > max(1e-4 * min(expected_gain, (trial - point) @ gradient), 0.0):
                break
            if trial_value == -math.inf:
                direction *= 0.5
            else:  # To the top of a parabola.
                direction *= max(0.1, expected_gain / (2 * (expected_gain - gain)))
        else:
            if not history:
                break
            history.clear()
            continue
        s = trial - point
        y = (gradient - trial_gradient) * is_free
        if (curvature := s @ y) > 0:
            history.append(_Update(s, y, curvature))
        point, value, gradient = trial, trial_value, trial_gradient
        idle_steps = idle_steps + 1 if gain < tolerance else 0
        if idle_steps == 3:
            break
    return point
