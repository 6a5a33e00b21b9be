"""A tree with its likelihood, and comparisons between such fits."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import mpmath
import sympy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.models.model import Model
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.fitting import standard_errors
from ratesym.phylo.likelihood.setting import Setting
from ratesym.phylo.likelihood.topology import Topology
from ratesym.phylo.time_scale import time_unit, with_scaling_applied


@dataclass(frozen=True, eq=False, repr=False)
class TreeFit:
    """A tree with its likelihood. Branch lengths are in `time_unit`, and inner labels are any support."""

    tree: Tree[float]
    log_likelihood: float
    site_log_likelihoods: Vector
    setting: Setting
    patterns: Patterns
    topology: Topology
    fits_lengths: bool
    replicates: tuple[Tree[float], ...] = ()
    was_interrupted: bool = False

    @property
    def name(self) -> str:
        """The model's, with +ASC if Lewis's correction was applied."""
        return f"{self.setting.name}+ASC" if self.ascertainment else self.setting.name

    @property
    def ascertainment(self) -> bool:
        """Whether the likelihood is conditional on every site being variable."""
        return self.patterns.is_variable_only

    @property
    def time_unit(self) -> str:
        """What a branch length measures, in words."""
        return time_unit(self.setting.process.definition)

    @property
    def mean_rate(self) -> float:
        """Expected substitutions for each site, or codon, in one unit of branch length."""
        return self.setting.numbers.mean_rate

    @property
    def parameters(self) -> dict[str, float]:
        """All of them: fitted, observed or fixed."""
        return dict(self.setting.values)

    @property
    def model(self) -> Model:
        """With those values, scaled as it was used."""
        definition = self.setting.process.definition
        return with_scaling_applied(
            Model.defined_by(replace(definition, scaled=False)).subs(self.setting.values), definition.scaled
        )

    @property
    def sites(self) -> int:
        return len(self.site_log_likelihoods)

    @property
    def parameter_count(self) -> int:
        """How many numbers came from the data: branch lengths, fitted parameters and observed frequencies."""
        return self.setting.count + self.fits_lengths * len(
            self.topology.free_branches(len(self.patterns.names))
        )

    @property
    def aic(self) -> float:
        return 2 * self.parameter_count - 2 * self.log_likelihood

    @property
    def bic(self) -> float:
        return math.log(self.sites) * self.parameter_count - 2 * self.log_likelihood

    @cached_property
    def _errors(self) -> tuple[dict[str, float | None], Vector]:
        engine = Engine.at(self.patterns, self.setting, self.topology)
        return standard_errors(engine, self.setting, self.fits_lengths)

    @property
    def standard_errors(self) -> dict[str, float | None]:
        """Of the fitted parameters, given the topology. One on a bound, or undetermined, has None."""
        return self._errors[0] if self.setting.free else {}

    @property
    def length_errors(self) -> tuple[float | None, ...]:
        """The standard error of each of `tree.lengths`, where it has one."""
        if not self.fits_lengths:
            return (None,) * len(self.tree.parents)
        halves = 2 if self.topology.tips == 2 else 1
        shown = [branch for _, _, branch in self.topology.shown(len(self.patterns.names))]
        return None, *(
            None if math.isnan(error) else error / halves for error in self._errors[1][shown].tolist()
        )

    def newick(self) -> str:
        return self.tree.newick()

    def __repr__(self) -> str:
        return (
            f"<{self.name} on {len(self.patterns.names)} sequences: log-likelihood {self.log_likelihood:.4f}>"
        )


def result_of(
    engine: Engine, setting: Setting, fits_lengths: bool, tree: Tree[float] | None = None
) -> TreeFit:
    patterns, topology, logs = engine.patterns, engine.topology, engine.pattern_logs()
    value = float(logs @ patterns.weights)
    if site := patterns.impossible_site(logs):
        notify(
            f"Site {site} is impossible under this tree and model, so the log-likelihood is minus infinity."
        )
    tree = tree or topology.tree(patterns.names)
    return TreeFit(tree, value, logs[patterns.of_site], setting, patterns, topology, fits_lengths)


class LikelihoodRatio(NamedTuple):
    statistic: float
    degrees_of_freedom: int
    p_value: float


def likelihood_ratio(simple: TreeFit, general: TreeFit) -> LikelihoodRatio:
    """The χ² test of a model against one that contains it, on the same data and topology.

    No gamma and no invariant sites are bounds of the larger model, so each halves the chance of one degree.
    """
    if not (isinstance(simple, TreeFit) and isinstance(general, TreeFit)):
        raise RatesymError("Expected two fits, such as ratesym.fit_tree returns.")
    names = simple.patterns.names
    if names != general.patterns.names or simple.sites != general.sites:
        raise RatesymError("The two fits are not of the same sequences and sites.")
    if simple.ascertainment != general.ascertainment:
        raise RatesymError(
            f"Only one of {simple.name} and {general.name} is corrected by +ASC, so neither contains the "
            "other. Fit both with the same `ascertainment`."
        )
    if not simple.topology.unrooted_splits(len(names)) <= general.topology.unrooted_splits(len(names)):
        raise RatesymError("The two fits have different topologies, so neither contains the other.")
    if (degrees := general.parameter_count - simple.parameter_count) <= 0 or not _contains(general, simple):
        raise RatesymError(
            f"{simple.name} is not a special case of {general.name} with fewer parameters. Compare their AIC."
        )
    inner, outer = simple.setting.process.definition, general.setting.process.definition
    bounds = (inner.shape is None and outer.shape is not None) + (
        inner.invariant == 0 and outer.invariant != 0
    )
    statistic = max(2 * (general.log_likelihood - simple.log_likelihood), 0.0)
    tails = [
        math.comb(bounds, k)
        * (
            mpmath.gammainc((degrees - k) / 2, statistic / 2, regularized=True)
            if degrees > k
            else statistic == 0
        )
        for k in range(bounds + 1)
    ]
    return LikelihoodRatio(statistic, degrees, float(sum(tails) / 2**bounds))


def _contains(general: TreeFit, simple: TreeFit) -> bool:
    inner, outer = simple.setting.process.definition, general.setting.process.definition
    if (
        inner.states != outer.states
        or (inner.shape is not None and outer.shape is None)
        or (inner.invariant != 0 and outer.invariant == 0)
    ):
        return False
    if not (general.fits_lengths or _has_free_rate(general) or _has_same_rate(general, simple)):
        return False
    first, second = (
        Model.defined_by(
            replace(definition, shape=None, invariant=sympy.S.Zero, scaled=False, speed=sympy.S.One)
        )
        for definition in (inner, outer)
    )
    return inner.rates == outer.rates or first.special_case_of(second).holds is True


def _has_free_rate(fit: TreeFit) -> bool:
    definition = fit.setting.process.definition
    rates = [definition.speed] if definition.scaled else [definition.speed, *definition.changes]
    return any(rate.free_symbols & set(fit.setting.free) for rate in rates)


def _has_same_rate(general: TreeFit, simple: TreeFit) -> bool:
    return math.isclose(general.mean_rate, simple.mean_rate)
