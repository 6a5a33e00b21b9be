"""The gamma average of a reversible P(t) from its eigenvalues, with a bound on what rounding does to it."""

import numpy

from ratesym.core.arrays import EPSILON, Vector

_ALLOWED_ERROR = 1e-12
# Both counts of roundings are twice the worst seen off the diagonal, in 1,200 cases of 9 to 40 states.
# A symmetric eigensolver is exact for a matrix that differs by this many of the largest eigenvalue.
_SOLVER_ROUNDINGS = 40.0
# With exact eigenvectors, there are only those of the terms and their sum.
_SUM_ROUNDINGS = 12.0
# Eigenvalues that are nearer than this fraction of the largest cannot be told apart by one step.
_LEAST_GAP = 1e-6
_SMALL_SHAPE = 3.0
_HAS_LONG_DOUBLES = numpy.finfo(numpy.longdouble).eps < 1e-18


def _refined(symmetric: Vector, vectors: Vector) -> tuple[Vector, Vector]:
    """One step of Ogita and Aishima's (2018) iteration, in the matrix's precision."""
    vectors = vectors.astype(symmetric.dtype)
    defect = numpy.eye(len(vectors)) - vectors.T @ vectors
    rotated = vectors.T @ symmetric @ vectors
    eigenvalues = rotated.diagonal() / (1 - defect.diagonal())
    gaps = eigenvalues - eigenvalues[:, None]
    numpy.fill_diagonal(gaps, 1)
    correction = (rotated + eigenvalues * defect) / gaps
    numpy.fill_diagonal(correction, defect.diagonal() / 2)
    return eigenvalues, vectors + vectors @ correction


class Spectral:
    """P = I + Σ (g(λ) - 1)·A, over the eigenvalues λ other than 0 and their projectors A.

    An entry is right to 1e-12 if it is above its `floor` times the time's height. With `refine`, that bound
    is far lower, if the eigenvalues are apart and the processor has long doubles.
    """

    def __init__(self, changes: Vector, balanced: Vector, refine: bool) -> None:
        """`changes` is Q with a diagonal of 0, and `balanced` are its weights of detailed balance."""
        size = len(changes)
        precision = numpy.longdouble if refine else numpy.float64
        roots = numpy.sqrt(balanced.astype(precision))
        unscaling = roots / roots[:, None]
        symmetric = changes / unscaling
        symmetric = (symmetric + symmetric.T) / 2
        numpy.fill_diagonal(symmetric, -(symmetric * unscaling).sum(axis=1))
        eigenvalues, vectors = numpy.linalg.eigh(symmetric.astype(float))
        are_apart = numpy.diff(eigenvalues).min() > _LEAST_GAP * -eigenvalues[0]
        self._is_exact = refine and _HAS_LONG_DOUBLES and are_apart
        if self._is_exact:
            eigenvalues, vectors = _refined(symmetric, vectors)
        self._speeds = numpy.maximum(-eigenvalues[:-1], EPSILON * -eigenvalues[0]).astype(float)
        modes = vectors.T[:-1]
        self.terms = numpy.empty((size, size * size))
        self.terms[0] = numpy.eye(size).ravel()
        self.terms[1:] = ((modes / roots)[:, :, None] * (modes * roots)[:, None, :]).reshape(size - 1, -1)
        if self._is_exact:
            self.floor = abs(self.terms[1:]).sum(axis=0) * (_SUM_ROUNDINGS * EPSILON / _ALLOWED_ERROR)
        else:
            self.floor = unscaling.astype(float).ravel() * (_SOLVER_ROUNDINGS * EPSILON / _ALLOWED_ERROR)

    def weights(self, times: Vector, categories: Vector, shape: float) -> tuple[Vector, Vector]:
        """The weights of the terms at each time, and the heights. Only the first category moves."""
        weight, rate = categories[:, 0]
        speeds = numpy.concatenate([[0.0], self._speeds])
        weights = numpy.multiply.outer(times * (rate / shape), speeds)
        # log and exp take half the time of log1p and expm1, and cost a few roundings of 1 for a small shape.
        if is_small := shape <= _SMALL_SHAPE:
            weights += 1
        (numpy.log if is_small else numpy.log1p)(weights, out=weights)
        weights *= -shape
        (numpy.exp if is_small else numpy.expm1)(weights, out=weights)
        if is_small:
            weights -= 1
        # The slowest mode has the steepest divided difference, which is what magnifies a change in Q.
        heights = -weights[:, 1] if self._is_exact else weights[:, -1] * -(self._speeds[0] / self._speeds[-1])
        heights += (1 + shape) / 4 if is_small else 0.0
        if weight != 1:
            weights *= weight
        weights[:, 0] = 1.0
        return weights, heights * weight
