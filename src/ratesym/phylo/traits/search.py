"""The best rates for a trait, from several starts. One character's likelihood often has several peaks."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

import numpy
import sympy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.phylo.fitting.coordinates import Kind
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.objective import FINE, fit
from ratesym.phylo.likelihood.overall_rate import at_likely_rate
from ratesym.phylo.traits.engine import TraitEngine, rate_matrix
from ratesym.phylo.traits.side_by_side import maximise_each

# Rates stay between these multiples of the one rate that suits the data best.
_SLOWEST = 1e-12
_FASTEST = 1e7
_TOLERANCE = 1e-7


def best_fit(
    engine: TraitEngine,
    start: Parameterisation,
    starts: int,
    rng: numpy.random.Generator,
    guesses: Sequence[Vector] = (),
) -> Parameterisation:
    """The engine is left at the result. `guesses` are further values of the free parameters to start from."""
    if not start.free:
        return start
    definition = start.definition
    is_linear = not definition.scaled and definition.speed.is_number and not definition.simplex.symbols
    if is_linear and all(rate.is_number or _is_multiple(rate) for rate in definition.changes):
        best = _LinearRates(engine, start).best(starts, rng, guesses)
    else:
        best = _best_in_turn(engine, start, starts, rng)
    engine.set_model(best.numeric)
    return best


def _is_multiple(rate: sympy.Expr) -> bool:
    factor, rest = rate.as_coeff_Mul()
    return bool(factor > 0 and rest.is_Symbol)


def _best_in_turn(
    engine: TraitEngine, start: Parameterisation, starts: int, rng: numpy.random.Generator
) -> Parameterisation:
    """For rates that are any expressions."""
    start = at_likely_rate(engine, start)
    is_positive = start.coordinates.is_of_kind[Kind.POSITIVE]
    found = []
    for attempt in range(starts):
        shift = rng.normal(size=len(start.free)) + is_positive * rng.uniform(-1.0, 2.0) if attempt else 0.0
        moved = start.moved_to(start.point + shift)
        with suppress(RatesymError):  # A random start may make a rate negative.
            engine.set_model(moved.numeric)
            if attempt and engine.log_likelihood() == -math.inf:
                continue
            best = fit(engine, moved, FINE / 10, fits_lengths=False)
            found.append((engine.log_likelihood(), best))
    return max(found, key=lambda pair: pair[0])[1] if found else start


class _LinearRates:
    """Q = fixed + Σ value·direction, as in ER, SYM, ARD and most matrices, so all starts climb together.

    A value is unit·sinh²(x). Near 0 that is a square, which makes a rate of 0 an ordinary maximum, and far
    from 0 it is an exponential.
    """

    def __init__(self, engine: TraitEngine, start: Parameterisation) -> None:
        self._pruning = engine.pruning
        self._start = start
        definition = start.definition
        self._size = size = len(definition.states)
        places = {symbol: k for k, symbol in enumerate(start.free)}
        directions = numpy.zeros((len(places) + 1, size, size))
        matrix = rate_matrix(start.numeric)
        for i, j in zip(*numpy.nonzero(matrix > 0), strict=True):
            symbol = definition.rates[i][j].as_coeff_Mul()[1]
            rate = matrix[i, j] / (start.values[symbol.name] if symbol in places else 1.0)
            directions[places.get(symbol, -1), i, [i, j]] += -rate, rate
        self._directions = directions[:-1].reshape(len(places), -1)
        self._fixed = directions[-1].ravel()
        # With these values, each parameter brings about one change on the whole tree.
        self._units = 1 / (self._directions.max(axis=1) * self._pruning.lengths.sum())

    def _evaluate(self, values: Vector) -> tuple[Vector, Vector]:
        matrices = (values @ self._directions + self._fixed).reshape(-1, self._size, self._size)
        if (root := self._start.parametric.root) is not None:
            logs, gradients, _ = self._pruning(matrices, numpy.broadcast_to(root, matrices.shape[:2]))
        else:  # With A = Q + c·1·1ᵀ, πA = c·1ᵀ, and so dπ = -π·dQ·A⁻¹.
            scales = matrices.max(axis=(1, 2), keepdims=True)
            inverses = numpy.linalg.pinv(matrices + scales)
            roots = numpy.maximum(inverses.sum(axis=1), 0.0)
            roots /= roots.sum(axis=1, keepdims=True)
            logs, gradients, root_gradients = self._pruning(matrices, roots)
            gradients -= roots[:, :, None] * numpy.matvec(inverses, root_gradients)[:, None]
        return logs, gradients.reshape(len(values), -1) @ self._directions.T

    def _values(self, points: Vector) -> Vector:
        values: Vector = self._units * numpy.minimum(numpy.sinh(points) ** 2 + _SLOWEST, _FASTEST)
        return values

    def _objective(self, points: Vector) -> tuple[Vector, Vector]:
        logs, gradients = self._evaluate(self._values(points))
        slopes = numpy.sinh(2 * points)
        return logs, gradients * self._units * numpy.where(abs(slopes) < 2 * _FASTEST, slopes, 0.0)

    def best(self, starts: int, rng: numpy.random.Generator, guesses: Sequence[Vector]) -> Parameterisation:
        count = len(self._units)
        # From hardly a change on the tree to several on each branch.
        changes = numpy.exp(numpy.arange(-2.0, math.log(5 * len(self._pruning.lengths))))
        logs = self._evaluate(changes[:, None] * self._units)[0]
        # On the plateau of saturation there is no gradient to follow, so the slowest good rate is taken.
        likely = float(changes[(logs >= logs.max() - 0.1).argmax()])
        self._units = self._units * likely
        if count == 1:
            multiples = (changes[logs.argsort()[::-1][: min(starts, 3)]] / likely)[:, None]
        else:
            multiples = numpy.exp(rng.normal(0, 1.5, (starts, count)) + rng.uniform(-1, 1.5, (starts, 1)))
            multiples[0] = 1.0
        # A rate of exactly 0 has no gradient in these coordinates.
        multiples = numpy.vstack(
            [multiples, *(numpy.maximum(guess / self._units, 1e-8) for guess in guesses)]
        )
        variance = 0.5 / (1 + likely)
        points, logs = maximise_each(self._objective, numpy.arcsinh(multiples**0.5), variance, _TOLERANCE)
        values = self._with_zeros(self._values(points[logs.argmax()]), logs.max())
        shifts = dict(zip(self._start.free, numpy.log(self._units).tolist(), strict=True))
        best = self._start.with_values(dict(zip(map(str, self._start.free), values.tolist(), strict=True)))
        return replace(best, coordinates=replace(best.coordinates, shifts=shifts))

    def _with_zeros(self, values: Vector, log_likelihood: float) -> Vector:
        """Rates that were still on their way to 0 are put on the bound, if that loses nothing."""
        lowered = numpy.where(values < 1e-5 * self._units, _SLOWEST * self._units, values)
        is_as_good = (lowered == values).all() or self._evaluate(lowered[None])[0][0] > log_likelihood - 1e-9
        return lowered if is_as_good else values
