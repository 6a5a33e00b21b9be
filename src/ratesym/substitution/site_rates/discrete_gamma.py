"""+G4: equally likely parts of a gamma distribution, each at its mean rate (Yang 1994).

The incomplete gamma function is summed here, since exported code has no SciPy, and SciPy's has no
derivative in the shape. The routines keep to the subset of Python that is translated.
"""

import inspect
from collections.abc import Callable
from itertools import pairwise
from math import exp, log, log1p, sqrt
from typing import cast

import flint
import sympy

from ratesym.algebra.balls import UNDEFINED, Ball, Computed, Routine, precision, too_extreme
from ratesym.substitution.site_rates.base import Argument, Category, Range, SiteRates

# The series has about as many terms as the root of the shape.
_LARGEST_PRECISE_SHAPE = 10**7


class DiscreteGamma(SiteRates):
    letter = "G"
    summary = "that many equally likely categories of gamma rates, each at its mean"

    @classmethod
    def arguments(cls, count: int) -> list[Argument]:
        return [Argument(("alpha", "gamma_shape"), "the gamma shape", Range(0.8, 0.02, 1000.0))]

    @property
    def categories(self) -> tuple[Category, ...]:
        weight = sympy.Rational(1, self.count)
        below = [gamma_mean_below(k * weight, self.values[0]) for k in range(self.count + 1)]
        return tuple(Category(weight, self.count * (upper - lower)) for lower, upper in pairwise(below))


class gamma_mean_below(Computed):
    """gamma_mean_below(p, α) is E[X; X is below its p-quantile], for a gamma variable X of mean 1.

    A third argument is the order of a derivative in α.
    """

    @classmethod
    def eval(cls, chance: sympy.Rational, shape: sympy.Expr, order: int = 0) -> sympy.Expr | None:
        return chance if chance in (0, 1) else None

    @property
    def order(self) -> int:
        return int(self.args[2]) if len(self.args) > 2 else 0

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        return gamma_mean_below(*self.args[:2], self.order + 1)

    def routine(self) -> Routine | None:
        if self.order > 1:
            return None
        shape = self.args[1]
        shared: list[Callable[..., float]] = [gamma_series, stirling_tail, log_factorial, gamma_log_quantile]
        own: list[Callable[..., float]] = (
            [gamma_digamma, gamma_partial_slope] if self.order else [gamma_partial_mean]
        )
        growth = 1 + 2 / shape + (shape if self.order else shape / 10**4)
        sources = tuple(map(inspect.getsource, shared + own))
        return Routine(own[-1].__name__, self.args[:2], sources, is_positive=not self.order, growth=growth)

    def from_balls(self, arguments: list[Ball]) -> Ball:
        chance, shape = (flint.acb(argument).real for argument in arguments[:2])
        if not shape > 0:
            return UNDEFINED
        # A central difference at a higher precision has an error far below the last bit.
        bits = flint.ctx.prec
        order = self.order
        with precision((order + 1) * bits + 64):
            step = shape.mid() * flint.arb((1, -bits))
            values = [
                _precise_mean(chance.mid(), shape.mid() + step * (k - order / 2)) for k in range(order + 1)
            ]
            for _ in range(order):
                values = [(upper - lower) / step for lower, upper in pairwise(values)]
        return flint.acb(values[0] * flint.arb(1, (1 + 2 / shape + shape).upper() * flint.arb((1, 4 - bits))))


def _precise_mean(chance: flint.arb, shape: flint.arb) -> flint.arb:
    """The steps of `gamma_log_quantile`, continued on balls."""
    if shape > _LARGEST_PRECISE_SHAPE:
        raise too_extreme()
    wanted = chance.log() + (shape + 1).lgamma()
    log_x = flint.arb(gamma_log_quantile(float(chance), max(float(shape), 1e-300)))
    tolerance = flint.arb((1, -flint.ctx.prec))
    step = flint.arb(1)
    while not step.contains(0):
        x = log_x.exp()
        rest = cast(flint.arb, gamma_series(cast(float, shape), cast(float, x), 0, cast(float, tolerance)))
        step = (wanted - rest.log1p() + x - shape * log_x) * (1 + rest) / shape
        log_x = (log_x + step).mid()
    return chance * rest / (1 + rest) * flint.arb(1, (2 * (1 + x) * step).abs_upper())


def gamma_series(shape: float, x: float, order: int, tolerance: float) -> float:
    """Σ x^k/((shape + 1)…(shape + k)) over k ≥ 1, or for order 1 minus its derivative in the shape."""
    term = 1.0
    total = 0.0
    harmonic = 0.0
    slope = 0.0
    while term > tolerance * total:
        shape = shape + 1.0
        term = term * x / shape
        harmonic = harmonic + 1.0 / shape
        total = total + term
        slope = slope + term * harmonic
    if order == 1:
        return slope
    return total


def stirling_tail(z: float) -> float:
    w = 1.0 / (z * z)
    return (1 / 12 - w * (1 / 360 - w * (1 / 1260 - w * (1 / 1680 - w / 1188)))) / z


def log_factorial(z: float) -> float:
    """log Γ(z + 1), by Stirling's series for (16 + z)!/16!, which keeps its digits near z = 0."""
    total = 16.5 * log1p(z / 16.0) + z * log(16.0 + z) - z + (stirling_tail(16.0 + z) - stirling_tail(16.0))
    for k in range(16):
        total = total - log1p(z / (k + 1.0))
    return total


def gamma_digamma(z: float) -> float:
    """ψ(z + 1), by its asymptotic series."""
    harmonic = 0.0
    while z < 16.0:
        z = z + 1.0
        harmonic = harmonic + 1.0 / z
    w = 1.0 / (z * z)
    return (
        log(z) + 0.5 / z - w * (1 / 12 - w * (1 / 120 - w * (1 / 252 - w * (1 / 240 - w / 132)))) - harmonic
    )


def gamma_log_quantile(chance: float, shape: float) -> float:
    """log P(shape, x) is concave in log x, so Newton's steps rise steadily from a point below the root."""
    shape = min(shape, 1e7)
    wanted = log(chance) + log_factorial(shape)
    log_x = wanted / shape
    if shape > 16.0:
        log_x = max(log_x, log(shape - 4.0 * sqrt(shape)))
    step = 1.0
    count = 0
    while step > 1e-9 and count < 100:
        x = exp(log_x)
        rest = gamma_series(shape, x, 0, 1e-17)
        step = (wanted - log1p(rest) + x - shape * log_x) * (1.0 + rest) / shape
        log_x = log_x + step
        count = count + 1
    return log_x


def gamma_partial_mean(chance: float, shape: float) -> float:
    rest = gamma_series(min(shape, 1e7), exp(gamma_log_quantile(chance, shape)), 0, 1e-17)
    return chance * rest / (1.0 + rest)


def gamma_partial_slope(chance: float, shape: float) -> float:
    shape = min(shape, 1e7)
    log_x = gamma_log_quantile(chance, shape)
    x = exp(log_x)
    rest = gamma_series(shape, x, 0, 1e-17)
    through_first_term = (log_x - gamma_digamma(shape)) * (x * (1.0 + rest) / shape - rest)
    through_series = (1.0 - x / shape) * gamma_series(shape, x, 1, 1e-17)
    return -chance / (1.0 + rest) * (through_first_term + through_series)
