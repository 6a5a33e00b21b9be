"""A trait's fitted rates."""

from dataclasses import dataclass
from functools import cached_property

import numpy

from ratesym.core.arrays import Vector
from ratesym.phylo.likelihood.ratio_test import LikelihoodRatio, chi_squared_tail
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.likelihood.standard_errors import StandardErrors, standard_errors
from ratesym.phylo.traits.engine import TraitEngine, rate_matrix


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TraitFit(TreeFit):
    """A `TreeFit` of one character, with rates for one unit of the tree's branch lengths.

    Attributes
    ----------
    trait : str
        The name of the column, or of both with | between.
    root : dict
        The probability of each state at the root, given the tips.
    independent : TraitFit or None
        For two traits, the fit in which neither affects the other's rates.
    """

    trait: str
    root: dict[str, float]
    independent: TraitFit | None = None

    @property
    def states(self) -> tuple[str, ...]:
        """In the order of the rows of `rates`."""
        return self.parameterisation.definition.states

    @property
    def rates(self) -> Vector:
        """The fitted Q. Rows are "from"."""
        return rate_matrix(self.parameterisation.numeric)

    @property
    def root_prior(self) -> dict[str, float]:
        """The weight of each state at the root, before the tips are seen."""
        return dict(zip(self.states, self.parameterisation.numeric.frequencies.tolist(), strict=True))

    @property
    def time_unit(self) -> str:
        """What a branch length measures, in words."""
        return "that of the tree's branch lengths"

    @property
    def bic(self) -> float:
        """The Bayesian information criterion, with the tips that have a state as the sample size."""
        tips = numpy.count_nonzero(self.patterns.codes)
        return float(numpy.log(tips)) * self.parameter_count - 2 * self.log_likelihood

    @property
    def correlation(self) -> LikelihoodRatio | None:
        """For two traits, Pagel's (1994) test of the `independent` fit against this one."""
        if self.independent is None:
            return None
        statistic = max(2 * (self.log_likelihood - self.independent.log_likelihood), 0.0)
        degrees = self.parameter_count - self.independent.parameter_count
        return LikelihoodRatio(statistic, degrees, chi_squared_tail(statistic, degrees))

    @cached_property
    def _errors(self) -> StandardErrors:
        engine = TraitEngine(self.patterns, self.parameterisation.numeric, self.topology)
        return standard_errors(engine, self.parameterisation, fits_lengths=False)

    def __repr__(self) -> str:
        tips = len(self.patterns.names)
        return f"<{self.name} for {self.trait} on {tips} tips: log-likelihood {self.log_likelihood:.4f}>"
