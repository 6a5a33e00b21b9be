"""One entry of P by its Taylor series, with error bounds, to compare with the entry as it is written out."""

import flint
import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.balls import Balls, precision
from ratesym.checks.equilibrium import Scaling

_BITS = 1024
# Each term is at most this fraction of the one before.
_DECAY = sympy.Rational(1, 16)
_SPARE_TERMS = 40


def _size(ball: flint.acb) -> sympy.Integer:
    return sympy.Integer(int(abs(ball).upper().ceil().unique_fmpz()))


def is_entry(
    value: sympy.Expr,
    position: tuple[int, ...],
    scaling: Scaling,
    variable: sympy.Symbol,
    is_discrete: bool,
    point: Definitions,
) -> bool:
    """Whether the value is that entry at the point, at a short time or after a few steps."""
    model = scaling.model
    rates = model.site_rates
    count = len(model.rates) + _SPARE_TERMS
    with precision(_BITS):
        balls = Balls(point)

        def ball(expression: sympy.Expr) -> flint.acb:
            return flint.acb(balls.value(expression))

        matrix = flint.acb_mat([list(map(ball, row)) for row in model.rates]) * ball(scaling.factor)
        if is_discrete:
            time = sympy.Integer(len(model.rates) + 2)
            weights = [ball(sympy.binomial(time, k)) for k in range(time + 1)]
        else:
            spread = ball(1 / rates.shape) if rates.shape is not None else flint.acb(0)
            varying = ball(1 - rates.invariant)
            categories = [(ball(weight), ball(rate) / varying) for weight, rate in rates.categories]
            fastest = sum(abs(entry) for entry in matrix.entries()) * sum(abs(rate) for _, rate in categories)
            if not (bound := fastest * (1 + abs(spread))).is_finite():
                return False
            time = _DECAY / (_size(flint.acb(bound)) + 1)
            weights = [flint.acb(1)]
            moment = varying
            for k in range(1, count):
                moment *= (1 + (k - 1) * spread) * ball(time) / k
                weights.append(moment * sum(weight * rate**k for weight, rate in categories))
        row = flint.acb_mat([[int(state == position[0]) for state in range(len(model.rates))]])
        expected = flint.acb(0)
        for weight in weights:
            expected += weight * row[0, position[1]]
            row *= matrix
        found = flint.acb(Balls({**point, variable: time}).value(value))
        tail = 0 if is_discrete else ball(2 * _DECAY**count).real * (1 + abs(varying))
        return bool(found.is_finite() and found.overlaps(expected + flint.arb(0, tail)))
