"""exp(tQ) for one large Q at many times, as a few big matrix products."""

import math

import numpy

from ratesym.core.arrays import EPSILON, Vector, stochastic

_ROWS_AT_ONCE = 256
_LONGEST_REACH = 4.0
_TIMES_PER_STEP = 500


class Sweep:
    """Uniformisation with t = (m + s)·step: P(t) = P(step)^m · Σ weight_k(s)·B^k, all of it non-negative.

    The powers of B are shared by all times, and P(step)^m by all those with the same whole part m.
    """

    def __init__(self, rates: Vector, reach: float = _LONGEST_REACH) -> None:
        """`reach`, a power of two, bounds the number of jumps expected in one step."""
        self._rates, self._size = rates, len(rates)
        size = len(rates)
        fastest = -float(rates.diagonal().min())
        # A power of two, so that times divide by it exactly.
        self.step = math.ldexp(reach, -math.frexp(fastest)[1])
        self._rate = fastest * self.step
        jump = numpy.maximum(rates * self.step + self._rate * numpy.eye(size), 0.0)
        terms, total = [numpy.eye(size)], numpy.eye(size)
        while (terms[-1] > EPSILON * total).any():
            terms.append(terms[-1] @ jump / len(terms))
            total += terms[-1]
        self._terms = numpy.array(terms)
        self._orders = numpy.arange(len(terms), dtype=float)
        self._squares = [stochastic(total)]
        self._settled = False

    def suited_to(self, times: Vector) -> "Sweep":
        """Where times lie densely, shorter steps and so shorter series repay the extra steps."""
        steps = max(float(times.max()) / self.step, 1.0)
        halvings = min(int(math.log2(max(len(times) / _TIMES_PER_STEP / steps, 1))), 5)
        return Sweep(self._rates, _LONGEST_REACH / 2**halvings) if halvings else self

    def _extend(self, whole_steps: float) -> None:
        """Square until that many steps can be made, or until nothing changes any more."""
        squares = list(self._squares)  # Another thread may be reading the list.
        while not self._settled and whole_steps >= 2.0 ** len(squares):
            squares.append(stochastic(squares[-1] @ squares[-1]))
            settled = bool((abs(squares[-1] - squares[-2]) <= 64 * EPSILON * squares[-1]).all())
            self._squares, self._settled = list(squares), settled

    def _power(self, whole_steps: int) -> Vector:
        factors = [square for bit, square in enumerate(self._squares) if whole_steps >> bit & 1]
        result = factors[0]
        for factor in factors[1:]:
            result = result @ factor
        return result

    def at(self, time: float) -> Vector:
        fraction, whole = math.modf(time / self.step)
        weights = fraction**self._orders * math.exp(-self._rate * fraction)
        result = (weights @ self._terms.reshape(len(weights), -1)).reshape(self._size, self._size)
        if not whole:
            return result
        self._extend(whole)
        return self._power(min(int(whole), 2 ** len(self._squares) - 1)) @ result

    def __call__(self, times: Vector) -> Vector:
        """One flattened matrix for each time."""
        fractions, wholes = numpy.modf(times / self.step)
        self._extend(float(wholes.max()))
        if self._settled:
            wholes = numpy.minimum(wholes, 2.0 ** (len(self._squares) - 1))
        out = numpy.empty((len(times), self._size**2))
        order = numpy.argsort(wholes, kind="stable")
        for group in numpy.split(order, numpy.flatnonzero(numpy.diff(wholes[order])) + 1):
            if len(group) < 4:
                out[group] = [self.at(time).ravel() for time in times[group]]
                continue
            whole = int(wholes[group[0]])
            terms = (self._terms.reshape(-1, self._size) @ self._power(whole)) if whole else self._terms
            for start in range(0, len(group), _ROWS_AT_ONCE):
                rows = group[start : start + _ROWS_AT_ONCE]
                weights = numpy.empty((len(self._terms), len(rows)))
                weights[0], weights[1:] = numpy.exp(-self._rate * fractions[rows]), fractions[rows]
                numpy.multiply.accumulate(weights, out=weights)
                if rows[-1] - rows[0] == len(rows) - 1:
                    numpy.matmul(weights.T, terms.reshape(len(weights), -1), out=out[rows[0] : rows[-1] + 1])
                else:
                    out[rows] = weights.T @ terms.reshape(len(weights), -1)
        return out
