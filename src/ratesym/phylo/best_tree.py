"""The search for the best tree, from the choice of a model to the bootstrap."""

import math
from dataclasses import replace
from functools import partial
from typing import Literal

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.core.parallel import thread_count
from ratesym.core.random import Seed, as_rng
from ratesym.data.inputs import AlignmentLike, TreeLike
from ratesym.data.site_patterns import Patterns
from ratesym.io.alignments import as_alignment
from ratesym.models.model import Model
from ratesym.phylo.distances.joining import MAX_JOINED
from ratesym.phylo.fitting.coordinates import ParameterValue
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.model_options import FrequencyOption, ModelOptions
from ratesym.phylo.likelihood.objective import FINE
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.problem import problem_of
from ratesym.phylo.search.bootstrap import CLIMBS_PER_REPLICATE, with_support
from ratesym.phylo.search.climbing import Search
from ratesym.phylo.search.starts import MAX_SEARCHED, by_joining, by_parsimony, starting_topology
from ratesym.phylo.selection.choice import choose_model
from ratesym.phylo.topology import Topology


def _after_one_climb(start: Topology, patterns: Patterns, parameterisation: Parameterisation) -> TreeFit:
    search = Search(patterns, parameterisation)
    search.settle(start)
    return search.result()


def _chosen_model(alignment: AlignmentLike, ascertainment: bool | None) -> str:
    choice = choose_model(alignment, ascertainment=ascertainment)
    weight = choice.scores[0].weight
    notify(
        f"No model was given, so {choice.best} was chosen. It has the lowest BIC of "
        f"{len(choice.scores) + len(choice.ruled_out)} models, and a weight of {weight:.2f}."
    )
    return choice.best


def find_tree(
    alignment: AlignmentLike,
    model: str | Model | None = None,
    /,
    *,
    start: Literal["parsimony", "nj"] | TreeLike | None = None,
    patience: int | None = None,
    bootstrap: int = 0,
    seed: Seed = 0,
    threads: int = 1,
    categories: int | None = None,
    frequencies: FrequencyOption = None,
    ascertainment: bool | None = None,
    **values: ParameterValue,
) -> TreeFit:
    """Search for the tree with the highest likelihood. Ctrl-C returns the best so far.

    Parameters
    ----------
    alignment : path, Alignment or dict
        A sequence with no data is left out, with a notice.
    model : str or Model, optional
        Such as "GTR+I+G4" or "LG+R4". It is always scaled, since the lengths set the overall rate. By
        default it is the best by `choose_model`, which a notice names.
    start : {"parsimony", "nj"} or tree, optional
        The tree to climb from. By default a parsimony tree and a neighbour-joining tree are both tried.
    patience : int, optional
        The search ends when that many perturbations in a row gain nothing: by default 20, or a quarter of
        the sequences if that is more.
    bootstrap : int
        The number of replicates. They run through joblib, so `joblib.parallel_config` can send them to a
        Dask cluster.
    seed : int or numpy.random.Generator
        The same seed gives the same tree.
    threads : int
        How many to use. They never change the result.
    categories : int, optional
        The number of gamma rate categories. A bare +G has 4.
    frequencies : {"observed", "estimated"} or sequence of float, optional
        Free ones are observed by default. Asking for any frees a model's own.
    ascertainment : bool, optional
        Whether to apply Lewis's correction for variable sites only. The default is as in `likelihood`.
    **values
        Parameters to fix.

    Returns
    -------
    TreeFit
        With lengths in expected substitutions for each site, or codon, and any support as inner labels.

    Examples
    --------
    >>> find_tree({"a": "ACGT", "b": "ACGA", "c": "ACTA"}, "JC69").tree.tip_names
    ('a', 'b', 'c')
    """
    threads = thread_count(threads)
    rng = as_rng(seed)
    patience = None if patience is None else whole_number(patience, "The patience", 0, 10**6)
    bootstrap = whole_number(bootstrap, "The number of bootstrap replicates", 0, 10**5)
    if model is None:
        if values or categories is not None or frequencies is not None:
            raise RatesymError(
                f"{listed(values) or '`categories` or `frequencies`'} can be given only with a model. "
                'Put one second, as in find_tree(alignment, "HKY85+G4", kappa=2).'
            )
        alignment = as_alignment(alignment)
        model = _chosen_model(alignment, ascertainment)
    options = ModelOptions(categories, frequencies, fits_lengths=True)
    problem = problem_of(alignment, model, values, options, ascertainment)
    patterns = problem.patterns
    count = len(patterns.names)
    if count > MAX_SEARCHED:
        raise RatesymError(f"A search takes at most {MAX_SEARCHED:,} sequences, and there are {count:,}.")
    patience = max(20, count // 4) if patience is None else patience
    search_seed, bootstrap_seed = rng.integers(2**63, size=2).tolist()
    makers = {"parsimony": partial(by_parsimony, patterns, rng), "nj": partial(by_joining, patterns)}
    if start is None:
        starts = list(makers.values()) if count <= MAX_JOINED // 5 else [makers["parsimony"]]
    elif isinstance(start, str) and start.lower() in makers:
        starts = [makers[start.lower()]]
    else:
        starts = [
            partial(starting_topology, problem.tree(start), patterns, problem.parameterisation.is_rooted)
        ]
    first = starts[0]()
    problem = problem.corrected_by_default(partial(_after_one_climb, first))
    climbs = len(starts) + patience + CLIMBS_PER_REPLICATE * bootstrap
    search = Search(problem.patterns, problem.parameterisation, threads, climbs=climbs)
    was_interrupted = False
    try:
        search.settle(first)
        for make in starts[1:]:
            search.restart(make())
        search.perturb(search_seed, patience)
        search.settle(search.best.topology, FINE)
    except KeyboardInterrupt:
        if search.best.log_likelihood == -math.inf:
            raise
        was_interrupted = True
    found = search.result()
    del search  # Replicates need its memory.
    found = replace(found, was_interrupted=was_interrupted)
    if bootstrap and not was_interrupted:
        found = with_support(found, bootstrap, bootstrap_seed, threads)
    if found.was_interrupted:
        replicates = f", with support from {len(found.replicates)} replicates" if found.replicates else ""
        notify(f"Interrupted. This is the best tree so far{replicates}.")
    return found
