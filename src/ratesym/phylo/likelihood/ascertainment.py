"""When Lewis's (2001) correction applies, for an alignment from which constant columns were removed."""

import math
from dataclasses import replace

import numpy

from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.setting import Setting
from ratesym.phylo.likelihood.topology import Topology

_LEAST_CHANCE = 0.001


def corrected(patterns: Patterns, setting: Setting) -> Patterns:
    """The patterns under +ASC, which the user asked for."""
    if setting.process.definition.invariant != 0:
        raise RatesymError(
            f"{setting.name}+ASC: +ASC says that constant columns were removed, so nothing is left to "
            "estimate +I from. Drop one of the two."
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


def needs_correction(patterns: Patterns, setting: Setting, topology: Topology) -> bool:
    """Whether an uncorrected fit makes it implausible that no column is constant. If so, say so."""
    engine = Engine.at(replace(patterns, is_variable_only=True), setting, topology)
    sites = patterns.weights[patterns.has_data].sum()
    if sites * math.log(engine.variable_chance()) >= math.log(_LEAST_CHANCE):
        return False
    notify(
        f"None of the {sites:.0f} columns is constant, which has a chance below {_LEAST_CHANCE} under the "
        "uncorrected fit. So they were taken to be variable sites only, and Lewis's correction (+ASC) was "
        "applied. --no-asc, or ascertainment=False in Python, turns it off."
    )
    return True


def without_free_invariant(setting: Setting) -> Setting:
    """Under the correction, invariant sites would only rescale the branches."""
    share = setting.process.definition.invariant
    if share not in setting.free:
        return setting
    notify(f"Variable sites say nothing about {share}, so it was fixed at 0.")
    free = tuple(symbol for symbol in setting.free if symbol != share)
    return replace(setting, free=free, values=setting.values | {share.name: 0.0})
