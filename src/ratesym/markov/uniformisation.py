"""exp(tQ), or its mean over rates across sites, for one large Q at many times.

`portable.exponential` is the same method for one Q and one time, in loops that can be translated and
differentiated. This copy stays for its speed: over 100 times at 61 states it takes 4 µs a matrix, and
those loops take 3 ms when compiled.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy

from ratesym.core.arrays import EPSILON, Vector
from ratesym.jit.compiling import JitFunction
from ratesym.markov import one_time
from ratesym.markov import series_kernels as kernels
from ratesym.markov.series_kernels import TOLERANCE, Integers, first_count
from ratesym.markov.spectral import Spectral

_MOST_TERMS = 320
_MOST_BYTES_OF_TERMS = 64 * 10**6
# Beyond this many terms for gamma rates, eigenvalues are tried first.
_TERMS_BEFORE_SPECTRUM = 36
# The most jumps expected in a series: as a rule, and for few times of a large Q, which repay squaring.
_REACH = 24.0
_REACH_OF_FEW = 6.0
_FEW = 8
_SMALL = 32
_TIMES_AT_ONCE = 2048
EQUAL_RATES = numpy.ones((2, 1))
_NONE = numpy.empty(0)

_VECTOR = "float64[::1]"
_MATRIX = "float64[:, ::1]"
_INTEGERS = "intp[::1]"
_EXTEND = JitFunction(
    kernels.extend_in_numpy,
    f"void({_MATRIX}, {_MATRIX}, {_VECTOR}, intp, intp)",
    patience=0.05,
    variant=lambda: kernels.extend,
)
_WEIGH = JitFunction(
    kernels.weigh, f"intp({_VECTOR}, {_MATRIX}, float64, {_VECTOR}, float64, {_MATRIX}, {_INTEGERS})"
)
_COMBINE = JitFunction(
    kernels.combine_in_numpy,
    f"void({_MATRIX}, {_INTEGERS}, {_MATRIX}, {_VECTOR}, {_VECTOR}, {_INTEGERS}, {_MATRIX})",
    variant=lambda: kernels.combine,
)
_UNIFORMISE = JitFunction(
    one_time.uniformise_in_numpy,
    f"UniTuple(float64, 2)({_VECTOR}, intp[:, ::1], {_MATRIX})",
    variant=lambda: one_time.uniformise,
)
_AT_ONE_TIME = JitFunction(
    one_time.at_one_time, f"intp({_MATRIX}, {_MATRIX}, {_VECTOR}, intp, intp, float64, float64, {_VECTOR})"
)


class Kernels(NamedTuple):
    uniformise: Callable[..., Any]
    extend: Callable[..., Any]
    weigh: Callable[..., Any]
    combine: Callable[..., Any]
    at_one_time: Callable[..., Any] | None = None


INTERPRETED = Kernels(_UNIFORMISE.interpreted, _EXTEND.interpreted, _WEIGH.interpreted, _COMBINE.interpreted)


def compiled_kernels() -> Kernels:
    return Kernels(*(kernel.compiled() for kernel in (_UNIFORMISE, _EXTEND, _WEIGH, _COMBINE, _AT_ONE_TIME)))


def repays_compiling(size: int, times: int) -> bool:
    """Counts the work of one call, at rough costs of the interpreter."""
    return _EXTEND.repays(2e-4 + 2e-9 * size**3 + times * (4e-5 + 2e-9 * size**2))


@cache
def _flat_identity(size: int) -> Vector:
    return numpy.eye(size).ravel()


def uniformised(rates: Vector) -> tuple[float, Vector]:
    """The fastest rate of leaving, μ, and the transition matrix I + Q/μ of steps that come at that rate."""
    fastest = -float(rates.diagonal().min()) or 1.0
    return fastest, numpy.maximum(numpy.eye(len(rates)) + rates / fastest, 0.0)


class TransitionSeries:
    """P(t) = Σ w_k(t)·B^k, where steps by B come at a constant rate and w_k is the chance of k of them.

    Every term is non-negative, so no digit is lost. The powers of B are shared by all times.
    """

    def __init__(self, jump: Vector, rate: float, depth: int, balanced: Vector | None = None) -> None:
        """`jump` is B, and `rate` that of its steps. `balanced` are weights of detailed balance.

        `depth` is the most steps that any state needs to reach another.
        """
        size = len(jump)
        self.rate = rate
        self._jump = jump
        self._depth = depth
        self._balanced = balanced
        self._spectral: tuple[Spectral, bool] | None = None
        self._most = min(_MOST_TERMS, _MOST_BYTES_OF_TERMS // (8 * size * size))
        # Only the pages that are filled take memory. Threads that fill the same ones write the same values.
        self._all_powers = numpy.empty((self._most, size * size))
        self._all_powers[0] = _flat_identity(size)
        self._least = numpy.zeros(self._most)
        self._known = 1

    def _powers(self, count: int, run: Kernels) -> tuple[Vector, Vector]:
        """At least this many, as far as the limit allows, with their least entries."""
        if (known := self._known) < (count := min(count, self._most)):
            run.extend(self._jump, self._all_powers, self._least, known, count)
            known = self._known = count
        return self._all_powers[:known], self._least[:known]

    def at_one_time(self, time: float, sparseness: float, run: Kernels, out: Vector) -> bool:
        """Equal rates, if there is a kernel for it and it succeeds. `sparseness` is 1 for a full matrix."""
        if run.at_one_time is None:
            return False
        # A sparse Q has cheap terms, and those that are known already cost nothing.
        reach = _REACH if self._known > 1 else min(sparseness, _REACH_OF_FEW)
        arguments = self._jump, self._all_powers, self._least, self._known, self._depth
        if known := run.at_one_time(*arguments, time * self.rate, reach, out):
            self._known = known
        return known > 0

    def _by_spectrum(
        self, means: Vector, rows: Integers, categories: Vector, shape: float, run: Kernels, out: Vector
    ) -> Integers:
        """Returns the rows that would lose digits. The eigenvectors are refined if any does at first."""
        if self._balanced is None or not self._balanced.min() > 0:
            return rows
        while len(rows):
            spectral, is_refined = self._spectral or (self._spectrum(refine=False), False)
            weights, heights = spectral.weights(means[rows] / self.rate, categories, shape)
            counts = numpy.full(len(rows), weights.shape[1])
            run.combine(weights, counts, spectral.terms, spectral.floor, heights, rows, out)
            rows = rows[counts == 0]
            if is_refined or not len(rows):
                self._spectral = spectral, is_refined
                break
            self._spectral = self._spectrum(refine=True), True
        return rows

    def _spectrum(self, refine: bool) -> Spectral:
        assert self._balanced is not None
        changes = self._jump * self.rate
        numpy.fill_diagonal(changes, 0.0)
        return Spectral(changes, self._balanced, refine)

    def _by_series(
        self,
        means: Vector,
        rows: Integers,
        categories: Vector,
        shape: float,
        limits: tuple[int, int, float],
        run: Kernels,
        out: Vector,
    ) -> Integers:
        """`limits` are the terms to try first, the most to try and the tolerance. Gives the places left."""
        count, most, tolerance = limits
        left = numpy.arange(len(means))
        while True:
            powers, least = self._powers(count, run)
            length = min(len(least), most)
            weights = numpy.zeros((len(means), length))
            counts = numpy.empty(len(means), numpy.intp)
            missing = run.weigh(means, categories, shape, least[:length], tolerance, weights, counts)
            run.combine(weights, counts, powers, _NONE, _NONE, rows, out)
            if not missing:
                return left[:0]
            unfinished = counts == 0
            left, means, rows = left[unfinished], means[unfinished], rows[unfinished]
            if length >= min(most, self._most):
                return left
            count = length + max(4, length // 2)

    def _limits(self, mean: float, tolerance: float) -> tuple[int, int, float]:
        return first_count(mean, self._depth), self._most, tolerance

    def _by_squaring(self, means: Vector, reach: float, run: Kernels) -> Vector | None:
        """Equal rates, at any times."""
        size = len(self._jump)
        halvings = numpy.maximum(numpy.frexp(means / reach)[1], 0)
        short = numpy.ldexp(means, -halvings)
        out = numpy.empty((len(means), size * size))
        limits = self._limits(short.max(), EPSILON / 2)
        if len(self._by_series(short, numpy.arange(len(means)), EQUAL_RATES, 0.0, limits, run, out)):
            return None
        matrices = out.reshape(-1, size, size)
        # The squarings that all the times need, if they are few, are done without choosing among them.
        shared = min(int(halvings.min()), 7)
        for _ in range(shared):
            matrices = matrices @ matrices
            matrices /= matrices.sum(axis=2, keepdims=True)
        active = numpy.flatnonzero(halvings > shared)
        for done in range(shared + 1, halvings.max() + 1):
            old = matrices[active]
            new = old @ old
            new /= new.sum(axis=2, keepdims=True)
            matrices[active] = new
            is_moving = halvings[active] > done
            if done % 8 == 0:  # At the limit, squaring changes nothing.
                is_moving &= (abs(new - old) > 64 * EPSILON * new).any(axis=(1, 2))
            if not len(active := active[is_moving]):
                break
        return matrices.reshape(out.shape)

    def _with_gamma(
        self, means: Vector, categories: Vector, shape: float, run: Kernels, out: Vector
    ) -> Integers:
        """A gamma's long tail makes the series slow, where eigenvalues lose no digits."""
        rows = numpy.arange(len(means))
        if self._balanced is not None:
            limits = _TERMS_BEFORE_SPECTRUM, _TERMS_BEFORE_SPECTRUM, TOLERANCE
            # Each chance is at least this fraction of the one before, in the end.
            fastest = means * categories[1].max()
            short = numpy.flatnonzero(fastest < 0.4 * (shape + fastest))
            is_left = numpy.ones(len(means), bool)
            is_left[short] = False
            if len(short):
                is_left[short[self._by_series(means[short], short, categories, shape, limits, run, out)]] = (
                    True
                )
            rows = self._by_spectrum(means, rows[is_left], categories, shape, run, out)
        if not len(rows):
            return rows
        limits = 2 * _TERMS_BEFORE_SPECTRUM, self._most, TOLERANCE
        return rows[self._by_series(means[rows], rows, categories, shape, limits, run, out)]

    def _in_categories(
        self, means: Vector, longest: float, categories: Vector, run: Kernels, out: Vector
    ) -> Integers:
        rows = numpy.arange(len(means))
        is_costly = len(means) * categories.shape[1] < _FEW and len(self._jump) > _SMALL
        reach = _REACH_OF_FEW if is_costly else _REACH
        fastest = 1.0 if categories is EQUAL_RATES else float(categories[1].max())
        if longest * fastest <= reach:
            return self._by_series(
                means, rows, categories, 0.0, self._limits(longest * fastest, TOLERANCE), run, out
            )
        out[:] = 0.0
        for weight, rate in categories.T:
            if (part := self._by_squaring(means * rate, reach, run)) is None:
                return rows
            out += weight * part
        out[means == 0] = _flat_identity(len(self._jump))
        return rows[:0]

    def fill(
        self, times: Vector, longest: float, categories: Vector, shape: float, run: Kernels, out: Vector
    ) -> list[int]:
        """Put one flat matrix for each time into `out`. Returns the places that need another method.

        `categories` has a row of weights and a row of rates. `shape` is that of a gamma on top, or 0.
        """
        left: list[int] = []
        for start in range(0, len(times), _TIMES_AT_ONCE):
            means = times[start : start + _TIMES_AT_ONCE] * self.rate
            part = out[start : start + _TIMES_AT_ONCE]
            if shape:
                places = self._with_gamma(means, categories, shape, run, part)
            else:
                places = self._in_categories(means, longest * self.rate, categories, run, part)
            left += [start + place for place in places.tolist()]
        return left
