"""exp(tQ) for one large Q at many times, as a few big matrix products.

`portable.exponential` is the same method for one Q and one time, in loops that can be translated and
differentiated. This copy stays for its speed: over 1,000 times at 61 states it takes 19 µs a matrix, and
those loops take 3 ms when compiled. At 20 states the figures are 3 µs and 100 µs.
"""

import math

import numpy

from ratesym.core.arrays import EPSILON, Vector, stochastic
from ratesym.markov.powers import Squares

_ROWS_AT_ONCE = 256
_LONGEST_REACH = 4.0
_TIMES_PER_STEP = 500
_MOST_HALVINGS = 5
# Fewer times than this do not repay multiplying every term of the series by a power.
_SMALLEST_GROUP = 4


def uniformised(rates: Vector) -> tuple[float, Vector]:
    """The fastest rate of leaving, μ, and the transition matrix I + Q/μ of steps that come at that rate."""
    fastest = -float(rates.diagonal().min()) or 1.0
    return fastest, numpy.maximum(numpy.eye(len(rates)) + rates / fastest, 0.0)


class TransitionSeries:
    """Uniformisation with t = (m + s)·step: P(t) = P(step)^m · Σ weight_k(s)·B^k, all of it non-negative.

    The powers of B are shared by all times, and P(step)^m by all those with the same whole part m.
    """

    def __init__(self, rates: Vector, reach: float = _LONGEST_REACH) -> None:
        """`reach`, a power of two, bounds the number of jumps expected in one step."""
        self._rates = rates
        self._size = len(rates)
        fastest, jump = uniformised(rates)
        # A power of two, so that times divide by it exactly.
        self.step = math.ldexp(reach, -math.frexp(fastest)[1])
        self._mean_jumps = fastest * self.step
        jump *= self._mean_jumps
        terms = [numpy.eye(self._size)]
        total = numpy.eye(self._size)
        while (terms[-1] > EPSILON * total).any():
            terms.append(terms[-1] @ jump / len(terms))
            total += terms[-1]
        self._terms = numpy.array(terms)
        self._orders = numpy.arange(len(terms), dtype=float)
        self._squares = Squares(stochastic(total))

    def suited_to(self, times: Vector) -> "TransitionSeries":
        """Where times lie densely, shorter steps and so shorter series repay the extra steps."""
        steps = max(float(times.max()) / self.step, 1.0)
        halvings = min(int(math.log2(max(len(times) / _TIMES_PER_STEP / steps, 1))), _MOST_HALVINGS)
        return TransitionSeries(self._rates, _LONGEST_REACH / 2**halvings) if halvings else self

    def at(self, time: float) -> Vector:
        fraction, whole = math.modf(time / self.step)
        weights = fraction**self._orders * math.exp(-self._mean_jumps * fraction)
        result = (weights @ self._terms.reshape(len(weights), -1)).reshape(self._size, self._size)
        return self._squares.power(int(whole)) @ result if whole else result

    def __call__(self, times: Vector) -> Vector:
        """One flattened matrix for each time."""
        fractions, wholes = numpy.modf(times / self.step)
        wholes = self._squares.limited(wholes)
        out = numpy.empty((len(times), self._size**2))
        order = numpy.argsort(wholes, kind="stable")
        for group in numpy.split(order, numpy.flatnonzero(numpy.diff(wholes[order])) + 1):
            if len(group) < _SMALLEST_GROUP:
                out[group] = [self.at(time).ravel() for time in times[group]]
                continue
            terms = self._terms
            if whole := int(wholes[group[0]]):
                terms = terms.reshape(-1, self._size) @ self._squares.power(whole)
            for start in range(0, len(group), _ROWS_AT_ONCE):
                rows = group[start : start + _ROWS_AT_ONCE]
                weights = numpy.empty((len(self._terms), len(rows)))
                weights[0] = numpy.exp(-self._mean_jumps * fractions[rows])
                weights[1:] = fractions[rows]
                numpy.multiply.accumulate(weights, out=weights)
                if rows[-1] - rows[0] == len(rows) - 1:
                    numpy.matmul(weights.T, terms.reshape(len(weights), -1), out=out[rows[0] : rows[-1] + 1])
                else:
                    out[rows] = weights.T @ terms.reshape(len(weights), -1)
        return out
