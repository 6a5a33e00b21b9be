"""The one tree on which all candidates are compared."""

import numpy

from ratesym.core.progress import Progress
from ratesym.phylo.search.perturbation import shake_region
from ratesym.phylo.search.starts import by_parsimony
from ratesym.phylo.selection.candidates import Engines, Estimate

# Gains in log-likelihood at which fitting stops while the tree is still changing, and that count as progress.
ROUGH = 0.1
_GAIN = 0.03
_MOST_CLIMBS = 2
_PERTURBATIONS = 4
# With more tips than this, one climb is most of the work, and a better tree hardly changes the ranking.
_MOST_TIPS_TO_RETRY = 100


def climbed(estimate: Estimate, engines: Engines) -> Estimate:
    """After every subtree has been tried elsewhere. That moves any root too."""
    candidate = estimate.candidate
    for _ in range(_MOST_CLIMBS if estimate.topology.tips <= _MOST_TIPS_TO_RETRY else 1):
        engine = engines.at(candidate.patterns, estimate.model, estimate.topology)
        engine.set_pending(True)
        if not engine.climb():
            break
        estimate = candidate.fit(engines, estimate.start._replace(topology=engine.topology), ROUGH)
    return estimate


def searched(estimate: Estimate, engines: Engines, rng: numpy.random.Generator) -> Estimate:
    """A short search: a climb from this tree and, unless it is large, from another and from perturbations."""
    patterns = estimate.candidate.patterns
    progress = Progress()
    best = climbed(estimate, engines)
    if not 4 < best.topology.tips <= _MOST_TIPS_TO_RETRY:
        return best
    for attempt in range(1 + _PERTURBATIONS):
        progress.report("Finding a tree; the best log-likelihood so far is %.3f.", best.log_likelihood)
        if attempt:
            engine = engines.at(patterns, best.model, best.topology)
            shake_region(engine, rng)
        else:
            other = by_parsimony(patterns, rng)
            engine = engines.at(patterns, best.model, other.rooted() if best.candidate.is_rooted else other)
            engine.smooth(1.0, 3)
            engine.set_pending(True)
        engine.climb()
        log_likelihood = engine.smooth(_GAIN, 3)
        if log_likelihood > best.log_likelihood + _GAIN:
            best = best._replace(log_likelihood=log_likelihood, topology=engine.topology)
    return best
