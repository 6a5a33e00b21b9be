"""The likelihood of a tree, the best fit on a topology, and the best tree."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

from ratesym.chains.sampling import generator
from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.core.parallel import thread_count
from ratesym.io.alignments import as_alignment
from ratesym.io.newick import as_tree
from ratesym.trees.bootstrap import with_support
from ratesym.trees.engine import Engine
from ratesym.trees.fitting import FINE, fit
from ratesym.trees.results import TreeFit, result_of
from ratesym.trees.search import Search
from ratesym.trees.setting import Setting, setting_for
from ratesym.trees.sites import Patterns, patterns_of
from ratesym.trees.starts import MAX_JOINED, by_joining, by_parsimony, starting_topology
from ratesym.trees.topology import topology_of

MAX_SEARCHED = 10_000
OPTIONS = ("categories", "frequencies", "start", "patience", "bootstrap", "seed", "threads")


def _prepared(
    alignment: Any, model: Any, values: dict[str, Any], categories: int | None, frequencies: Any
) -> tuple[Patterns, Setting]:
    alignment = as_alignment(alignment)
    if len(alignment.names) < 2:
        raise RatesymError("A tree needs at least two sequences.")
    setting = setting_for(alignment, model, values, categories, frequencies)
    return patterns_of(alignment, setting.process.definition.states), setting


def likelihood(
    alignment: Any,
    tree: Any,
    model: Any,
    /,
    *,
    categories: int | None = None,
    frequencies: Any = None,
    **values: Any,
) -> TreeFit:
    """The likelihood of a tree with its branch lengths as given. Parameters without `values` are fitted.

    `model` is a name such as "GTR+I+G4", or a Model; it is scaled to a mean rate of 1. +G has 4 `categories`.
    Free `frequencies` are "observed", or may be "estimated" or given. Asking for any frees a model's own.
    """
    (patterns, setting), tree = _prepared(alignment, model, values, categories, frequencies), as_tree(tree)
    engine = Engine.at(patterns, setting, topology_of(tree, patterns.names, setting.is_rooted))
    if setting.free and engine.pattern_logs().min() > -math.inf:
        notify(f"No value was given for {listed(setting.free)}, so the best was found.")
        setting = fit(engine, setting, FINE, fits_lengths=False)
    return result_of(engine, setting, False, tree)


def likelihood_function(
    alignment: Any, tree: Any, model: Any, /, *, categories: int | None = None
) -> Callable[..., float]:
    """The log-likelihood as a function of all the model's parameters, for loops. It is for one thread."""
    patterns, setting = _prepared(alignment, model, {}, categories, None)
    engine = Engine.at(patterns, setting, topology_of(as_tree(tree), patterns.names, setting.is_rooted))

    def log_likelihood(**values: Any) -> float:
        numbers = setting.process.numbers(values)
        if not (setting.is_rooted or numbers.is_reversible):
            raise RatesymError(
                "At these values the model is not reversible. Use `likelihood`, which roots the tree."
            )
        engine.set_numbers(numbers)
        return float(engine.pattern_logs() @ patterns.weights)

    return log_likelihood


def fit_tree(
    alignment: Any,
    tree: Any,
    model: Any,
    /,
    *,
    categories: int | None = None,
    frequencies: Any = None,
    **values: Any,
) -> TreeFit:
    """Fit the branch lengths and the free parameters on a topology. The rest is as in `likelihood`."""
    patterns, setting = _prepared(alignment, model, values, categories, frequencies)
    engine = Engine.at(patterns, setting, starting_topology(as_tree(tree), patterns, setting.is_rooted))
    engine.refuse_impossible_data()
    engine.smooth(1.0, 5)
    for _ in range(2):
        setting = fit(engine, setting, FINE)
    return result_of(engine, setting, True)


def find_tree(
    alignment: Any,
    model: Any,
    /,
    *,
    start: Any = None,
    patience: int | None = None,
    bootstrap: int = 0,
    seed: Any = 0,
    threads: int = 1,
    categories: int | None = None,
    frequencies: Any = None,
    **values: Any,
) -> TreeFit:
    """Search for the tree with the highest likelihood. Ctrl-C returns the best so far.

    `start` is "parsimony", "nj" or a tree; by default both of the first are tried. The search ends when
    `patience` perturbations in a row gain nothing: by default 20, or a quarter of the sequences if more.
    `bootstrap` replicates run through joblib, so joblib.parallel_config can send them to a Dask cluster.
    The rest is as in `likelihood`.
    """
    patterns, setting = _prepared(alignment, model, values, categories, frequencies)
    count, threads, chooser = len(patterns.names), thread_count(threads), generator(seed)
    if count > MAX_SEARCHED:
        raise RatesymError(f"A search takes at most {MAX_SEARCHED:,} sequences, and there are {count:,}.")
    patience = max(20, count // 4) if patience is None else whole_number(patience, "The patience", 0, 10**6)
    bootstrap = whole_number(bootstrap, "The number of bootstrap replicates", 0, 10**5)
    seeds = chooser.integers(2**63, size=2).tolist()
    makers = {"parsimony": partial(by_parsimony, patterns, chooser), "nj": partial(by_joining, patterns)}
    if start is None:
        starts = list(makers.values())[: 1 + (count <= MAX_JOINED // 5)]
    elif isinstance(start, str) and start.lower() in makers:
        starts = [makers[start.lower()]]
    else:
        starts = [partial(starting_topology, as_tree(start), patterns, setting.is_rooted)]
    search, was_interrupted = Search(patterns, setting, threads), False
    try:
        search.settle(starts[0]())
        for make in starts[1:]:
            search.restart(make())
        search.perturb(seeds[0], patience)
        search.settle(search.best.topology, FINE)
    except KeyboardInterrupt:
        if search.best.value == -math.inf:
            raise
        was_interrupted = True
    found = result_of(search.engine_at(search.best.topology), search.best.setting, True)
    del search  # Replicates need its memory.
    found = replace(found, was_interrupted=was_interrupted)
    if bootstrap and not was_interrupted:
        found = with_support(found, bootstrap, seeds[1], threads)
    if found.was_interrupted:
        replicates = f", with support from {len(found.replicates)} replicates" * bool(found.replicates)
        notify(f"Interrupted. This is the best tree so far{replicates}.")
    return found
