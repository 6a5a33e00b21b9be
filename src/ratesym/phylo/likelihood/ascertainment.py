"""When Lewis's (2001) correction applies, for an alignment from which constant columns were removed."""

import math
from dataclasses import replace

from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.topology import Topology
lazy from ratesym.phylo.fitting.parameterisation import Parameterisation

_LEAST_CHANCE = 0.001
# In a whole alignment with missing data, any constant column may have a gap. A model's misfit must not make
# those seem too few, so they count as too few only below this share of the number expected.
_MOST_SHARE = 0.5


def checked_choice(ascertainment: bool | None, model: str = "", has_suffix: bool = False) -> bool | None:
    """Whether to correct, from the keyword and any +ASC on a model. None leaves it to the default rule."""
    if ascertainment not in (None, True, False):
        raise RatesymError(f"`ascertainment` is True, False or None, not {shortened(repr(ascertainment))}.")
    if has_suffix and ascertainment is False:
        raise RatesymError(f"{model}+ASC asks for what ascertainment=False turns off. Drop one.")
    return has_suffix or ascertainment


def corrected(patterns: Patterns, parameterisation: Parameterisation) -> Patterns:
    """The patterns under +ASC, which the user asked for."""
    if parameterisation.definition.site_rates.invariant != 0:
        raise RatesymError(
            f"{parameterisation.definition.name}+ASC: +ASC says that constant columns were removed, so "
            "nothing is left to estimate +I from. Drop one of the two."
        )
    refuse_constant_columns(patterns)
    return variable_only(patterns)


def refuse_constant_columns(patterns: Patterns) -> None:
    if len(sites := patterns.sites(patterns.is_plainly_constant)):
        raise RatesymError(
            f"+ASC is for alignments of variable sites only, but {len(sites)} of the {len(patterns.of_site)} "
            f"columns are constant: {listed(sites, 8)}. Drop +ASC, or remove those columns."
        )


def variable_only(patterns: Patterns) -> Patterns:
    """A column such as AANAA loses its data. Its corrected likelihood has no bound as a tree shrinks."""
    if not len(sites := patterns.sites(patterns.is_constant)):
        return replace(patterns, is_variable_only=True)
    codes = patterns.codes * ~patterns.is_constant
    if not codes.any():
        raise RatesymError("+ASC is for variable sites, but no column is certain to vary. Drop +ASC.")
    notify(
        f"+ASC leaves out {len(sites)} of the {len(patterns.of_site)} columns, which may be constant given "
        f"their gaps and ambiguity codes: {listed(sites, 8)}."
    )
    return replace(patterns, codes=codes, is_variable_only=True)


def may_need_correction(patterns: Patterns) -> bool:
    """Two sequences are exempt, since their variable sites alone say next to nothing about a length."""
    if len(patterns.names) < 3 or patterns.is_plainly_constant.any():
        return False
    return bool(patterns.weights @ patterns.is_constant < _MOST_SHARE * patterns.weights @ patterns.has_data)


def needs_correction(patterns: Patterns, model: NumericModel, topology: Topology) -> bool:
    """Whether an uncorrected fit makes it implausible that so few columns may be constant. If so, say so."""
    engine = Engine(replace(patterns, is_variable_only=True), model, topology)
    sites = len(patterns.sites(patterns.has_data))
    variable = engine.variable_chance()
    if sites * math.log(variable) >= math.log(_LEAST_CHANCE):
        return False
    finding = f"None of the {sites} columns is constant"
    if doubtful := len(patterns.sites(patterns.is_constant)):
        from scipy.special import bdtr

        finding = (
            f"None of the {sites} columns is plainly constant, and {doubtful} may be so given their gaps and "
            "ambiguity codes"
        )
        is_ordinary = doubtful >= _MOST_SHARE * sites * (1 - variable)
        if is_ordinary or bdtr(doubtful, sites, 1 - variable) >= _LEAST_CHANCE:
            notify(f"{finding}. Those were taken as constant. If these are variable sites only, add +ASC.")
            return False
    notify(
        f"{finding}, which has a chance below {_LEAST_CHANCE} under the "
        "uncorrected fit. So the data were taken to be variable sites only, and Lewis's correction (+ASC) "
        "was applied. --no-asc, or ascertainment=False in Python, turns it off."
    )
    return True


def without_free_invariant(parameterisation: Parameterisation) -> Parameterisation:
    """Under the correction, invariant sites would only rescale the branches."""
    invariant = parameterisation.definition.site_rates.invariant
    if invariant not in parameterisation.free:
        return parameterisation
    notify(f"Variable sites say nothing about {invariant}, so it was fixed at 0.")
    return parameterisation.with_fixed(invariant, 0.0)
