"""+R4: categories whose weights and rates are all free (Yang 1995; Soubrier et al. 2012)."""

import math

import sympy

from ratesym.substitution.site_rates.base import Argument, Category, Range, SiteRates


class FreeRate(SiteRates):
    """The weights are rescaled to sum to 1, and the rates to a mean of 1, as in IQ-TREE."""

    letter = "R"
    summary = "FreeRate: that many categories, with weight_1, weight_2, … and rate_1, rate_2, …"

    @classmethod
    def arguments(cls, count: int) -> list[Argument]:
        weights = [
            Argument(
                (f"weight_{k + 1}", f"site_weight_{k + 1}"), "a category's weight", Range(1.0, 1e-4, 1e4)
            )
            for k in range(count)
        ]
        # Equal rates would be a saddle, so a fit starts from the quantiles of an exponential distribution.
        starts = [-math.log1p(-(k + 0.5) / count) for k in range(count)]
        rates = [
            Argument((f"rate_{k + 1}", f"site_rate_{k + 1}"), "a category's rate", Range(start, 1e-5, 1e4))
            for k, start in enumerate(starts)
        ]
        return weights + rates

    @property
    def categories(self) -> tuple[Category, ...]:
        pairs = list(zip(self.values[: self.count], self.values[self.count :], strict=True))
        total = sympy.Add(*(weight for weight, _ in pairs))
        flow = sympy.Add(*(weight * rate for weight, rate in pairs))
        return tuple(Category(weight / total, rate * total / flow) for weight, rate in pairs)
