"""Limited-memory BFGS inside a box, for a function that may be undefined in places.

SciPy's cannot back away from such places, and importing it would add a quarter to a small tree search.
"""

import math
from collections import deque
from collections.abc import Callable

import numpy

from ratesym.core.arrays import Vector

_MEMORY = 20
_MOST_STEPS = 1000


def ascend(
    function: Callable[[Vector], tuple[float, Vector]],
    point: Vector,
    bounds: Vector,
    spreads: Vector,
    tolerance: float,
) -> Vector:
    """`function` gives a value, which is -inf where undefined, and a gradient.

    `spreads` guess each coordinate's variance. It ends when three steps in a row gain under the tolerance.
    """
    (value, gradient), history, idle = function(point), deque[tuple[Vector, Vector, float]](maxlen=_MEMORY), 0
    for _ in range(_MOST_STEPS):
        is_free = numpy.where(gradient > 0, point < bounds[1], point > bounds[0])
        direction, shares = gradient * is_free, []
        for moved, turned, product in reversed(history):
            shares.append(moved @ direction / product)
            direction = direction - shares[-1] * turned
        direction = (
            direction * spreads * (history[-1][2] / (history[-1][1] ** 2 @ spreads) if history else 1.0)
        )
        for (moved, turned, product), share in zip(history, reversed(shares), strict=True):
            direction = direction + (share - turned @ direction / product) * moved
        direction = direction * is_free / max(1.0, abs(direction * is_free).max(initial=0.0))
        while (hoped := direction @ gradient) > tolerance * 1e-3:
            trial = numpy.clip(point + direction, *bounds)
            found, slope = function(trial)
            if found > value + 1e-4 * min(hoped, (trial - point) @ gradient) and found > value:
                break
            direction *= 0.5 if found == -math.inf else max(0.1, hoped / (2 * (hoped + value - found)))
        else:
            if not history:
                break
            history.clear()
            continue
        moved, turned = trial - point, (gradient - slope) * is_free
        if (product := moved @ turned) > 0:
            history.append((moved, turned, product))
        idle = idle + 1 if found - value < tolerance else 0
        point, value, gradient = trial, found, slope
        if idle == 3:
            break
    return point
