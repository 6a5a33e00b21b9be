"""The gamma average of a reversible P(t) from its eigenvalues, with a bound on what rounding does to it."""

import numpy

from ratesym.core.arrays import EPSILON, Vector

# A symmetric eigensolver is exact for a matrix that differs by some roundings of the largest eigenvalue.
# Off the diagonal, the worst of 1,200 random cases of 9 to 40 states had half this many.
_ROUNDINGS = 40.0
_ALLOWED_ERROR = 1e-12


class Spectral:
    """P = I + Σ (g(λ) - 1)·A, over the eigenvalues λ other than 0 and their projectors A.

    An entry is right to 1e-12 if it is above its `floor` times the time's height.
    """

    def __init__(self, rates: Vector, balanced: Vector) -> None:
        size = len(rates)
        roots = numpy.sqrt(balanced)
        unscaling = roots / roots[:, None]
        eigenvalues, vectors = numpy.linalg.eigh(rates / unscaling)
        self._speeds = numpy.maximum(-eigenvalues[:-1], EPSILON * -eigenvalues[0])
        modes = vectors.T[:-1]
        self.terms = numpy.empty((size, size * size))
        self.terms[0] = numpy.eye(size).ravel()
        self.terms[1:] = ((modes / roots)[:, :, None] * (modes * roots)[:, None, :]).reshape(size - 1, -1)
        self.floor = unscaling.ravel() * (_ROUNDINGS * EPSILON / _ALLOWED_ERROR)

    def weights(self, times: Vector, categories: Vector, shape: float) -> tuple[Vector, Vector]:
        """The weights of the terms at each time, and the heights. Only the first category moves."""
        weight, rate = categories[:, 0]
        speeds = numpy.concatenate([[0.0], self._speeds])
        weights = numpy.multiply.outer(times * (rate / shape), speeds)
        numpy.log1p(weights, out=weights)
        weights *= -shape
        numpy.expm1(weights, out=weights)
        if weight != 1:
            weights *= weight
        weights[:, 0] = 1.0
        # The slowest mode has the steepest divided difference, which is what magnifies a change in Q.
        return weights, weights[:, -1] * -(self._speeds[0] / self._speeds[-1])
