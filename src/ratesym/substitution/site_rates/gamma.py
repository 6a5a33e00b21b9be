"""+G: a continuous gamma distribution of rates."""

import sympy

from ratesym.substitution.site_rates.base import SiteRates
from ratesym.substitution.site_rates.discrete_gamma import DiscreteGamma


class ContinuousGamma(SiteRates):
    letter = DiscreteGamma.letter
    summary = "gamma rates of shape alpha: continuous in formulas and distances, and four categories on trees"
    arguments = DiscreteGamma.arguments

    @property
    def shape(self) -> sympy.Expr:
        return self.values[0]

    @property
    def suffix(self) -> str:
        return f"+{self.letter}"

    def discrete(self, count: int | None = None) -> SiteRates:
        return DiscreteGamma(self.values, count or 4, self.invariant)
