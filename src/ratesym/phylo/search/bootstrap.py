"""Felsenstein's bootstrap, through joblib."""

from collections import Counter
from dataclasses import replace

import numpy
lazy from joblib import Parallel, delayed

from ratesym.core.progress import with_progress
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.search.climbing import Search
from ratesym.phylo.search.starts import by_parsimony
from ratesym.phylo.topology import Topology

_PATIENCE = 2
CLIMBS_PER_REPLICATE = _PATIENCE + 2


def _replicate(patterns: Patterns, parameterisation: Parameterisation, seed: list[int]) -> Topology:
    """From a new start, so that the tree being judged has no advantage."""
    rng = numpy.random.default_rng(seed)
    sample = patterns.resampled(rng)
    search = Search(sample, parameterisation, is_quiet=True)
    search.settle(by_parsimony(sample, rng))
    search.perturb(int(rng.integers(2**63)), _PATIENCE)
    return search.best.topology


def with_support(fit: TreeFit, replicates: int, seed: int, threads: int) -> TreeFit:
    """Label each inner branch with the percentage of replicates that have it. Ctrl-C keeps those done."""
    jobs = (delayed(_replicate)(fit.patterns, fit.parameterisation, [seed, k]) for k in range(replicates))
    parallel = Parallel(n_jobs=threads if threads > 1 else None, prefer="threads", return_as="generator")
    found: list[Topology] = []
    try:
        steps = with_progress(range(replicates), "bootstrap replicates")
        for _, topology in zip(steps, parallel(jobs), strict=True):
            found.append(topology)
    except KeyboardInterrupt:
        fit = replace(fit, was_interrupted=True)
    if not found:
        return fit
    # A branch of the least length is no evidence: identical sequences would get full support for any split.
    least = 2 * fit.patterns.least_length
    counts = Counter(
        split for tree in found for branch, split in tree.splits().items() if tree.lengths[branch] > least
    )
    splits = fit.topology.splits()
    labels = {branch: f"{100 * counts[split] / len(found):.0f}" for branch, split in splits.items()}
    names = fit.patterns.names
    trees = tuple(topology.tree(names) for topology in found)
    return replace(fit, tree=fit.topology.tree(names, labels), replicates=trees)
