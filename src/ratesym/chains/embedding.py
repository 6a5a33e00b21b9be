"""From a transition matrix back to a rate matrix, where there is one."""

import itertools
import math
import warnings

import numpy
import scipy.linalg

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify

_NOISE = 1e-11
_DISTINCT = 1e-6
_MOST_BRANCHES = 10_000


def _as_rates(logarithm: Vector, transitions: Vector) -> Vector | None:
    rates = logarithm.real.copy()
    numpy.fill_diagonal(rates, 0.0)
    noise = _NOISE * abs(logarithm).max()
    if not (rates.min() >= -noise and abs(logarithm.imag).max() <= noise):
        return None
    rates = numpy.maximum(rates, 0.0)
    numpy.fill_diagonal(rates, -rates.sum(axis=1))
    return rates if abs(scipy.linalg.expm(rates) - transitions).max() < 1e-9 else None


def embedded_rates(transitions: Vector, states: tuple[str, ...]) -> Vector:
    """Q with exp(Q) = P. The principal logarithm is tried first, and then every other that could be valid."""
    none = "No rate matrix has this as its P(t): "
    sign, log_determinant = numpy.linalg.slogdet(transitions)
    if sign <= 0 or numpy.linalg.cond(transitions) > 1e15:
        raise RatesymError(
            f"{none}the determinant of exp(Q) is positive, and this one is not, to double precision."
        )
    possible = (transitions > 0).astype(float)
    if len(missing := numpy.argwhere((possible == 0) & (possible @ possible + numpy.eye(len(states)) > 0))):
        source, target = (states[k] for k in missing[0])
        raise RatesymError(
            f"{none}{source} can lead to {target}, so in continuous time that entry would not be 0."
        )
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # The result is checked below.
        principal = scipy.linalg.logm(transitions)
    if (rates := _as_rates(principal, transitions)) is not None:
        return rates

    # By Gershgorin's theorem, no eigenvalue of Q is further than -trace Q = -log det P from the real axis.
    turns = int((math.pi - log_determinant) / (2 * math.pi))
    values, vectors = numpy.linalg.eig(transitions)
    pairs = numpy.flatnonzero(values.imag > 0)
    gaps = abs(values[:, None] - values) + numpy.eye(len(values))
    if turns and (gaps.min() < _DISTINCT or (2 * turns + 1) ** len(pairs) > _MOST_BRANCHES):
        raise RatesymError(
            "The principal logarithm is not a rate matrix, and there are too many other logarithms to "
            "rule them out."
        )
    duals = numpy.linalg.inv(vectors) if turns else vectors
    for windings in itertools.product(range(-turns, turns + 1), repeat=len(pairs) if turns else 0):
        shifts = (
            -4 * math.pi * k * numpy.outer(vectors[:, at], duals[at]).imag
            for k, at in zip(windings, pairs, strict=False)
        )
        if (rates := _as_rates(principal + sum(shifts), transitions)) is not None:
            notify("The principal logarithm is not a rate matrix, but this other one is. There may be more.")
            return rates
    if abs(principal.imag).max() > _NOISE:
        raise RatesymError(f"{none}it has a negative eigenvalue, and so no real logarithm.")
    i, j = numpy.unravel_index(
        (principal.real + numpy.diag(numpy.full(len(states), numpy.inf))).argmin(), principal.shape
    )
    raise RatesymError(
        f"{none}its logarithm has the rate {principal.real[i, j]:.3g} from {states[i]} to {states[j]}."
    )
