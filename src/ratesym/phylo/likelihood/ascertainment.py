"""When Lewis's (2001) correction applies, for an alignment from which constant columns were removed."""

import math
from dataclasses import replace

import numpy

from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.topology import Topology

_LEAST_CHANCE = 0.001


def corrected(patterns: Patterns, parameterisation: Parameterisation) -> Patterns:
    """The patterns under +ASC, which the user asked for."""
    if parameterisation.definition.site_rates.invariant != 0:
        raise RatesymError(
            f"{parameterisation.definition.name}+ASC: +ASC says that constant columns were removed, so "
            "nothing is left to estimate +I from. Drop one of the two."
        )
    sites = numpy.flatnonzero(patterns.is_constant[patterns.of_site]) + 1
    if len(sites):
        raise RatesymError(
            f"+ASC is for alignments of variable sites only, but {len(sites)} of the {len(patterns.of_site)} "
            f"columns are constant, or may be so given their gaps and ambiguity codes: {listed(sites, 8)}. "
            "Drop +ASC, or remove those columns."
        )
    return replace(patterns, is_variable_only=True)


def may_need_correction(patterns: Patterns) -> bool:
    """Two sequences are exempt, since their variable sites alone say next to nothing about a length."""
    return len(patterns.names) > 2 and not patterns.is_constant.any()


def needs_correction(patterns: Patterns, parameterisation: Parameterisation, topology: Topology) -> bool:
    """Whether an uncorrected fit makes it implausible that no column is constant. If so, say so."""
    engine = Engine(replace(patterns, is_variable_only=True), parameterisation.numeric, topology)
    sites = patterns.weights[patterns.has_data].sum()
    if sites * math.log(engine.variable_chance()) >= math.log(_LEAST_CHANCE):
        return False
    notify(
        f"None of the {sites:.0f} columns is constant, which has a chance below {_LEAST_CHANCE} under the "
        "uncorrected fit. So they were taken to be variable sites only, and Lewis's correction (+ASC) was "
        "applied. --no-asc, or ascertainment=False in Python, turns it off."
    )
    return True


def without_free_invariant(parameterisation: Parameterisation) -> Parameterisation:
    """Under the correction, invariant sites would only rescale the branches."""
    invariant = parameterisation.definition.site_rates.invariant
    if invariant not in parameterisation.free:
        return parameterisation
    notify(f"Variable sites say nothing about {invariant}, so it was fixed at 0.")
    return parameterisation.with_fixed(invariant, 0.0)
