"""The kernels' sums of products as single NumPy operations, which stand in for their loops until compiled.

Only linear algebra belongs here. Rescaling and squaring are left to the loops, by returning NotImplemented.
"""

from typing import Any

import numpy

from ratesym.core.arrays import Vector
from ratesym.jit.vectors import REAL_LANES
from ratesym.phylo.likelihood.kernels.work import MOST_JUMPS, TINY, Gradients, Work, layout


def clear(out: Vector) -> None:
    out[:] = 0


def copy(source: Vector, out: Vector) -> None:
    out[:] = source


def add_product(left: Vector, right: Vector, n: int, out: Vector) -> None:
    out += (left.reshape(n, n) @ right.reshape(n, n)).ravel()


def add_multiples(factors: Vector, count: int, source: Vector, out: Vector) -> None:
    out[:count] += factors[:count, None] * source


def _poisson_weights(jumps: Vector, terms: int) -> Vector:
    ratios = numpy.empty((len(jumps), terms))
    ratios[:, 0] = numpy.exp(-jumps)
    ratios[:, 1:] = jumps[:, None] / numpy.arange(1.0, terms)
    return ratios.cumprod(axis=1)


def sum_series(jumps: float, powers: Vector, diameter: int, weights: Vector, out: Vector) -> int:
    weights[:] = _poisson_weights(numpy.array([jumps]), len(powers))[0]
    out[:] = weights @ powers
    return len(powers)


def fill_transitions(w: Work, length: float, transposed: int, out: Vector) -> Any:
    jumps = w.category_rates * length
    if max(jumps.tolist()) > MOST_JUMPS:
        return NotImplemented
    return numpy.matmul(_poisson_weights(jumps, len(w.poisson_weights)), w.powers[transposed], out=out)


def _partials(w: Work, slot: int) -> Vector:
    """A view by block, category, state and pattern."""
    start, block_size, _ = layout(w, slot)
    blocks = len(w.weights) // REAL_LANES
    return w.partials[start : start + blocks * block_size].reshape(blocks, -1, w.states, REAL_LANES)


def _is_scaled(w: Work, first: int, second: int) -> bool:
    return bool(numpy.count_nonzero(w.is_scaled[first]) or numpy.count_nonzero(w.is_scaled[second]))


def combine(w: Work, n: int, left: int, right: int, out: int) -> Any:
    if _is_scaled(w, left, right):
        return NotImplemented
    first, second = w.transitions.reshape(2, -1, n, n)
    product = numpy.multiply(first @ _partials(w, left), second @ _partials(w, right), out=_partials(w, out))
    w.is_scaled[out] = 0
    return NotImplemented if product.min() < TINY and product.max(axis=2).min() < TINY else None


def fill_likelihoods(w: Work, n: int, near: int, far: int) -> Any:
    if _is_scaled(w, near, far):
        return NotImplemented
    x = _partials(w, near)
    y = w.transitions[0].reshape(-1, n, n) @ _partials(w, far)
    changes = w.weighted_changes[w.holds_root[far]].reshape(n, n)
    shape = len(y), -1, REAL_LANES
    likelihoods = (w.category_weights[:, None] * w.frequencies).ravel() @ (x * y).reshape(shape)
    derivatives = (w.category_weights * w.category_rates).repeat(n) @ (changes @ x * y).reshape(shape)
    w.likelihoods[:] = w.invariant_likelihoods + likelihoods.ravel()
    w.length_derivatives[:] = derivatives.ravel()
    w.pattern_scalings[:] = 0
    return None


def sum_pairs(w: Work, gradients: Gradients, n: int, near: int, far: int) -> Any:
    """Only the total of the lanes matters, so it goes into the first."""
    if _is_scaled(w, near, far):
        return NotImplemented
    weights = (w.weights / (w.likelihoods + 1e-300)).reshape(-1, 1, 1, REAL_LANES)
    pairs = (weights * _partials(w, near) @ _partials(w, far).mT).sum(axis=0)
    gradients.pairs.reshape(-1, n, n, REAL_LANES)[..., 0] += pairs
    return None


def weigh_pairs(w: Work, gradients: Gradients, branch: int, k: int, is_at_root: bool) -> None:
    n = w.states
    transition = w.transitions[0, k]
    pairs = w.frequencies[:, None] * gradients.pairs.reshape(-1, n, n, REAL_LANES)[k].sum(axis=2)
    gradients.transition[:] = w.category_weights[k] * pairs.ravel()
    gradients.times[branch, k] += gradients.transition @ (gradients.matrix - transition)
    if is_at_root:
        gradients.root[k] += (pairs * transition.reshape(n, n)).sum(axis=1)
