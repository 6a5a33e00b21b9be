"""The likelihood-ratio test of nested models."""

import math
from dataclasses import replace
from functools import lru_cache
from typing import NamedTuple

import mpmath
import sympy

from ratesym.core.errors import RatesymError
from ratesym.models.model import Model
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.substitution.definition import Definition
from ratesym.substitution.site_rates.base import SiteRates


class LikelihoodRatio(NamedTuple):
    """The result of a likelihood-ratio test.

    Attributes
    ----------
    statistic : float
        Twice the gain in log-likelihood.
    degrees_of_freedom : int
        How many more parameters the general model has.
    p_value : float
        The chance of so large a statistic under the simple model.
    """

    statistic: float
    degrees_of_freedom: int
    p_value: float


def likelihood_ratio(simple: TreeFit, general: TreeFit) -> LikelihoodRatio:
    """Test a model against one that contains it, on the same data and topology.

    Equal rates lie on a bound of +G, and no invariant sites on a bound of +I. For each such bound, χ² is
    mixed equally with that of one degree fewer. χ² does not hold for adding FreeRate categories, so that
    test is refused.

    Parameters
    ----------
    simple : TreeFit
        The fit of the null model.
    general : TreeFit
        The fit of a model that has the first as a special case.

    Returns
    -------
    LikelihoodRatio
        The statistic, its degrees of freedom and the p-value.

    Examples
    --------
    >>> import ratesym as rs
    >>> data = "examples/primates.phy", "examples/primates.nwk"
    >>> test = rs.likelihood_ratio(rs.fit_tree(*data, "JC69"), rs.fit_tree(*data, "K80"))
    >>> test.degrees_of_freedom, test.p_value < 0.001
    (1, True)
    """
    if not (isinstance(simple, TreeFit) and isinstance(general, TreeFit)):
        raise RatesymError("Expected two fits, such as ratesym.fit_tree returns.")
    names = simple.patterns.names
    if names != general.patterns.names or simple.sites != general.sites:
        raise RatesymError("The two fits are not of the same sequences and sites.")
    if simple.sites == 1 and _tip_states(simple) != _tip_states(general):
        raise RatesymError("The two fits are not of the same trait, with the same states.")
    if simple.parameterisation.parametric.root != general.parameterisation.parametric.root:
        raise RatesymError(
            f"{simple.name} and {general.name} start differently. Fit both with the same root."
        )
    if simple.ascertainment != general.ascertainment:
        raise RatesymError(
            f"Only one of {simple.name} and {general.name} is corrected by +ASC, so neither contains the "
            "other. Fit both with the same `ascertainment`."
        )
    if not simple.topology.unrooted_splits(len(names)) <= general.topology.unrooted_splits(len(names)):
        raise RatesymError("The two fits have different topologies, so neither contains the other.")
    degrees = general.parameter_count - simple.parameter_count
    if degrees <= 0 or not _contains(general, simple):
        raise RatesymError(
            f"{simple.name} is not a special case of {general.name} with fewer parameters. Compare their AIC."
        )
    bounds = _bounds_met(simple, general)
    statistic = max(2 * (general.log_likelihood - simple.log_likelihood), 0.0)
    tails = [math.comb(bounds, k) * chi_squared_tail(statistic, degrees - k) for k in range(bounds + 1)]
    return LikelihoodRatio(statistic, degrees, sum(tails) / (1 << bounds))


def _tip_states(fit: TreeFit) -> list[list[float]]:
    """Of the first site."""
    return list(fit.patterns.allowed[fit.patterns.codes[:, 0]].tolist())


def chi_squared_tail(statistic: float, degrees: int) -> float:
    if degrees <= 0:
        return float(statistic == 0)
    return float(mpmath.gammainc(degrees / 2, statistic / 2, regularized=True))


def _bounds_met(simple: TreeFit, general: TreeFit) -> int:
    """On how many bounds of the general model's rates across sites the simple model lies."""
    inner = simple.parameterisation.definition.site_rates
    outer = general.parameterisation.definition.site_rates
    bounds = 1 if inner.invariant == 0 and outer.invariant != 0 else 0
    if inner.suffix == outer.suffix:
        return bounds
    if not inner.suffix and len(outer.values) == 1:
        return bounds + 1
    # With more parameters, some have no effect under the simple model.
    raise RatesymError(
        f"{simple.name} and {general.name} have different rate categories, and χ² does not hold between "
        "those. Compare their AIC or BIC."
    )


def _contains(general: TreeFit, simple: TreeFit) -> bool:
    inner = simple.parameterisation.definition
    outer = general.parameterisation.definition
    if inner.states != outer.states:
        return False
    if inner.site_rates.suffix and not outer.site_rates.suffix:
        return False
    if inner.site_rates.invariant != 0 and outer.site_rates.invariant == 0:
        return False
    has_same_rate = math.isclose(general.mean_rate, simple.mean_rate)
    if not (general.fits_lengths or _has_free_rate(general) or has_same_rate):
        return False
    return inner.rates == outer.rates or _is_special_case(_matrix(simple), _matrix(general))


@lru_cache(maxsize=1024)
def _is_special_case(inner: Definition, outer: Definition) -> bool:
    """One proof serves the same two matrices under any rates across sites."""
    return Model.defined_by(inner).special_case_of(Model.defined_by(outer)).holds is True


def _matrix(fit: TreeFit) -> Definition:
    """The model's rates as written, and nothing else."""
    definition = fit.parameterisation.definition
    return replace(definition, name="", site_rates=SiteRates(), scaled=False, speed=sympy.S.One)


def _has_free_rate(fit: TreeFit) -> bool:
    definition = fit.parameterisation.definition
    rates = [definition.speed] if definition.scaled else [definition.speed, *definition.changes]
    return any(rate.free_symbols & set(fit.parameterisation.free) for rate in rates)
