"""+G4: equally likely parts of a gamma distribution, each at its mean rate (Yang 1994)."""

import inspect
from collections.abc import Callable
from itertools import pairwise
from typing import cast

import flint
import sympy

from ratesym.algebra.balls import UNDEFINED, Ball, Computed, Routine, precision, too_extreme
from ratesym.substitution.site_rates.base import Argument, Category, Range, SiteRates
from ratesym.substitution.site_rates.incomplete_gamma import (
    SHAPE_BOUNDS,
    gamma_digamma,
    gamma_log_quantile,
    gamma_partial_mean,
    gamma_partial_slope,
    gamma_series,
    log_factorial,
    stirling_tail,
)

# The series has about as many terms as the root of the shape.
_LARGEST_PRECISE_SHAPE = 10**7


class DiscreteGamma(SiteRates):
    letter = "G"
    summary = "that many equally likely categories of gamma rates, each at its mean"

    @classmethod
    def arguments(cls, count: int) -> list[Argument]:
        return [Argument(("alpha", "gamma_shape"), "the gamma shape", Range(0.8, *SHAPE_BOUNDS))]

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
