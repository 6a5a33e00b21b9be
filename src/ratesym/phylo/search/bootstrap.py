"""Felsenstein's bootstrap, through joblib."""

from collections import Counter
from dataclasses import replace

import numpy

from ratesym.core.progress import with_progress
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.likelihood.setting import Setting
from ratesym.phylo.likelihood.topology import Topology
from ratesym.phylo.search.climbing import Search
from ratesym.phylo.search.starts import by_parsimony

_PATIENCE = 2


def _replicate(patterns: Patterns, setting: Setting, seed: list[int]) -> Topology:
    """From a new start, so that the tree being judged has no advantage."""
    rng = numpy.random.default_rng(seed)
    sample = patterns.resampled(rng)
    search = Search(sample, setting, is_quiet=True)
    search.settle(by_parsimony(sample, rng))
    search.perturb(int(rng.integers(2**63)), _PATIENCE)
    return search.best.topology


def with_support(fit: TreeFit, replicates: int, seed: int, threads: int) -> TreeFit:
    """Label each inner branch with the percentage of replicates that have it. Ctrl-C keeps those done."""
    from joblib import Parallel, delayed

    jobs = (delayed(_replicate)(fit.patterns, fit.setting, [seed, k]) for k in range(replicates))
    found, names = [], fit.patterns.names
    try:
        results = Parallel(n_jobs=threads if threads > 1 else None, prefer="threads", return_as="generator")(
            jobs
        )
        for _, topology in zip(
            with_progress(range(replicates), "bootstrap replicates"), results, strict=True
        ):
            found.append(topology)
    except KeyboardInterrupt:
        fit = replace(fit, was_interrupted=True)
    # A branch of the least length is no evidence: identical sequences would get full support for any split.
    least = 2 * fit.patterns.least_length
    counts = Counter(
        split for tree in found for branch, split in tree.splits().items() if tree.lengths[branch] > least
    )
    labels = {
        branch: f"{100 * counts[split] / len(found):.0f}"
        for branch, split in fit.topology.splits().items()
        if found
    }
    return replace(
        fit, tree=fit.topology.tree(names, labels), replicates=tuple(tree.tree(names) for tree in found)
    )
