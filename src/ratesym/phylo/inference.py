"""The likelihood of a tree, the best fit on a topology, and the best tree."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Literal

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.core.parallel import thread_count
from ratesym.core.random import Seed, as_rng
from ratesym.data.inputs import AlignmentLike, TreeLike
from ratesym.data.site_patterns import Patterns, patterns_of
from ratesym.data.tree import Tree
from ratesym.io.alignments import as_alignment
from ratesym.io.newick import as_tree
from ratesym.models.catalogue import parsed_name
from ratesym.models.model import Model
from ratesym.phylo.distances.joining import MAX_JOINED
from ratesym.phylo.fitting.coordinates import ParameterValue
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.ascertainment import (
    checked_choice,
    corrected,
    may_need_correction,
    needs_correction,
    variable_only,
    without_free_invariant,
)
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.model_options import FrequencyOption, ModelOptions, parameterise
from ratesym.phylo.likelihood.objective import FINE, fit
from ratesym.phylo.likelihood.overall_rate import at_likely_rate
from ratesym.phylo.likelihood.results import TreeFit, result_of
from ratesym.phylo.root_distribution import RootLike
from ratesym.phylo.search.bootstrap import CLIMBS_PER_REPLICATE, with_support
from ratesym.phylo.search.climbing import Search
from ratesym.phylo.search.starts import MAX_SEARCHED, by_joining, by_parsimony, starting_topology
from ratesym.phylo.selection.choice import choose_model
from ratesym.phylo.tips import matched_tree
from ratesym.phylo.topology import Topology, topology_of

OPTIONS = (
    "categories",
    "frequencies",
    "scaled",
    "root",
    "ascertainment",
    "start",
    "patience",
    "bootstrap",
    "seed",
    "threads",
)


@dataclass(frozen=True, eq=False)
class _Problem:
    """`names` has the sequences without data too. `is_open` leaves Lewis's correction to the default rule."""

    names: tuple[str, ...]
    patterns: Patterns
    parameterisation: Parameterisation
    is_open: bool

    def tree(self, given: TreeLike) -> Tree[float]:
        return matched_tree(as_tree(given), self.names, self.patterns.names)

    def corrected_by_default(self, fit_on: Callable[[Patterns, Parameterisation], TreeFit]) -> _Problem:
        """With Lewis's correction, if that is left open and the uncorrected fit calls for it."""
        if not (self.is_open and may_need_correction(self.patterns)):
            return self
        plain = fit_on(self.patterns, self.parameterisation)
        if not needs_correction(self.patterns, plain.parameterisation.numeric, plain.topology):
            return self
        patterns = variable_only(self.patterns)
        return replace(
            self, patterns=patterns, parameterisation=without_free_invariant(self.parameterisation)
        )

    def fitted(self, fit_on: Callable[[Patterns, Parameterisation], TreeFit]) -> TreeFit:
        fit_on = cache(fit_on)  # An uncorrected fit that stands is not repeated.
        problem = self.corrected_by_default(fit_on)
        return fit_on(problem.patterns, problem.parameterisation)


def _problem(
    alignment: AlignmentLike,
    model: str | Model,
    values: Mapping[str, ParameterValue],
    options: ModelOptions,
    ascertainment: bool | None,
) -> _Problem:
    ascertainment = checked_choice(ascertainment)
    if isinstance(model, str):
        name = parsed_name(model)
        model = str(name.without("ASC"))
        ascertainment = checked_choice(ascertainment, model, "ASC" in name.suffixes)
    alignment = as_alignment(alignment)
    if len(alignment.names) < 2:
        raise RatesymError("A tree needs at least two sequences.")
    parameterisation = parameterise(alignment, model, values, options)
    # Leaving out a sequence that has no data could move the root.
    has_root = parameterisation.parametric.root is not None
    patterns = patterns_of(alignment, parameterisation.definition.states, keeps_empty=has_root)
    if ascertainment:
        patterns = corrected(patterns, parameterisation)
    return _Problem(alignment.names, patterns, parameterisation, ascertainment is None)


def _with_parameters_fitted(
    tree: Tree[float], topology: Topology, patterns: Patterns, parameterisation: Parameterisation
) -> TreeFit:
    engine = Engine(patterns, parameterisation.numeric, topology)
    if parameterisation.free and engine.log_likelihood() > -math.inf:
        parameterisation = fit(engine, at_likely_rate(engine, parameterisation), FINE, fits_lengths=False)
    return result_of(engine, parameterisation, tree)


def _with_lengths_fitted(start: Topology, patterns: Patterns, parameterisation: Parameterisation) -> TreeFit:
    engine = Engine(patterns, parameterisation.numeric, start)
    engine.refuse_impossible_data()
    engine.smooth(1.0, 5)
    for _ in range(2):
        parameterisation = fit(engine, parameterisation, FINE)
    return result_of(engine, parameterisation)


def _after_one_climb(start: Topology, patterns: Patterns, parameterisation: Parameterisation) -> TreeFit:
    search = Search(patterns, parameterisation)
    search.settle(start)
    return search.result()


def likelihood(
    alignment: AlignmentLike,
    tree: TreeLike,
    model: str | Model,
    /,
    *,
    scaled: bool | None = None,
    root: RootLike | None = None,
    categories: int | None = None,
    frequencies: FrequencyOption = None,
    ascertainment: bool | None = None,
    **values: ParameterValue,
) -> TreeFit:
    """Compute the likelihood of a tree with its branch lengths as given, fitting any free parameters.

    Parameters
    ----------
    alignment : path, Alignment or dict
        A sequence with no data is left out, with a notice.
    tree : Tree, path or str
        Its tips are the sequences' names, or their positions from 1.
    model : str or Model
        Such as "GTR+I+G4" or "LG+R4". A rate from `Model.with_rate` is honoured, or fitted if it is a name.
    scaled : bool, optional
        True makes branch lengths expected substitutions per site, and False takes the rates as written.
        By default the model is scaled, unless it is your own and its parameters can multiply all its rates
        by one factor.
    root : str, dict or sequence of float, optional
        The states at the tree's root: "stationary" (the default), "equal", one state, or a probability for
        each. A model that ends in an absorbing state needs this, and its rates are then taken as written.
    categories : int, optional
        The number of gamma rate categories. A bare +G has 4.
    frequencies : {"observed", "estimated"} or sequence of float, optional
        Free ones are observed by default. Asking for any frees a model's own.
    ascertainment : bool, optional
        Whether to apply Lewis's correction for variable sites only, as +ASC in a name does. By default it
        is applied, with a notice, if anything is fitted, no column is constant, and the uncorrected fit
        gives that a chance below 0.001.
    **values
        Parameters to fix.

    Returns
    -------
    TreeFit
        The log-likelihood, in all and for each site, with the values of the parameters.

    Examples
    --------
    >>> round(likelihood({"a": "ACGT", "b": "ACGA"}, "(a:0.1,b:0.2);", "JC69").log_likelihood, 4)
    -8.8932
    """
    options = ModelOptions(categories, frequencies, scaled, root=root)
    problem = _problem(alignment, model, values, options, ascertainment)
    tree = problem.tree(tree)
    topology = topology_of(tree, problem.patterns.names, problem.parameterisation.is_rooted)
    fit_on = partial(_with_parameters_fitted, tree, topology)
    if not problem.parameterisation.free:
        return fit_on(problem.patterns, problem.parameterisation)
    found = problem.fitted(fit_on)
    if found.log_likelihood > -math.inf:
        notify(f"No value was given for {listed(problem.parameterisation.free)}, so the best was found.")
    return found


@dataclass(frozen=True, eq=False, repr=False)
class _LikelihoodFunction:
    patterns: Patterns
    parameterisation: Parameterisation
    topology: Topology

    @cached_property
    def _engine(self) -> Engine:
        return Engine(self.patterns, self.parameterisation.numeric, self.topology)

    def __call__(self, /, **values: ParameterValue) -> float:
        model = self.parameterisation.parametric.at(values)
        if not (self.parameterisation.is_rooted or model.is_reversible):
            raise RatesymError(
                "At these values the model is not reversible. Use `likelihood`, which roots the tree."
            )
        self._engine.set_model(model)
        return self._engine.log_likelihood()

    def __reduce__(self) -> tuple[type[_LikelihoodFunction], tuple[Patterns, Parameterisation, Topology]]:
        """An engine's arrays are views of each other, so each copy builds its own."""
        return _LikelihoodFunction, (self.patterns, self.parameterisation, self.topology)


def likelihood_function(
    alignment: AlignmentLike,
    tree: TreeLike,
    model: str | Model,
    /,
    *,
    scaled: bool | None = None,
    root: RootLike | None = None,
    categories: int | None = None,
    ascertainment: bool | None = None,
) -> Callable[..., float]:
    """Make the log-likelihood a function of all the model's parameters, for your own loops.

    Parameters
    ----------
    alignment : path, Alignment or dict
        A sequence with no data is left out, with a notice.
    tree : Tree, path or str
        It needs branch lengths, which are kept.
    model : str or Model
        Such as "GTR+I+G4" or "LG+R4".
    scaled : bool, optional
        Whether branch lengths are expected substitutions per site. The default is as in `likelihood`.
    root : str, dict or sequence of float, optional
        The states at the tree's root, as in `likelihood`.
    categories : int, optional
        The number of gamma rate categories. A bare +G has 4.
    ascertainment : bool, optional
        Whether to apply Lewis's correction, as +ASC in a name does. It is never applied unasked.

    Returns
    -------
    callable
        It takes the parameters by name. It is for one thread, and can be pickled for other processes.

    Examples
    --------
    >>> function = likelihood_function({"a": "ACGT", "b": "ACGA"}, "(a:0.1,b:0.2);", "K80")
    >>> round(function(kappa=1), 4)
    -8.8932
    """
    problem = _problem(
        alignment, model, {}, ModelOptions(categories, scaled=scaled, root=root), ascertainment
    )
    topology = topology_of(problem.tree(tree), problem.patterns.names, problem.parameterisation.is_rooted)
    return _LikelihoodFunction(problem.patterns, problem.parameterisation, topology)


def fit_tree(
    alignment: AlignmentLike,
    tree: TreeLike,
    model: str | Model,
    /,
    *,
    categories: int | None = None,
    frequencies: FrequencyOption = None,
    ascertainment: bool | None = None,
    **values: ParameterValue,
) -> TreeFit:
    """Fit the branch lengths and the free parameters on a topology.

    Parameters
    ----------
    alignment : path, Alignment or dict
        A sequence with no data is left out, with a notice.
    tree : Tree, TreeFit, Parsimony, path or str
        The topology. It needs no branch lengths.
    model : str or Model
        Such as "GTR+I+G4" or "LG+R4". It is always scaled, since the lengths set the overall rate.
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
        With lengths in expected substitutions for each site, or codon.

    Examples
    --------
    >>> round(sum(fit_tree({"a": "ACGT", "b": "ACGA"}, "(a,b);", "JC69").tree.lengths[1:]), 3)
    0.304
    """
    options = ModelOptions(categories, frequencies, fits_lengths=True)
    problem = _problem(alignment, model, values, options, ascertainment)
    given = problem.tree(tree)
    start = starting_topology(given, problem.patterns, problem.parameterisation.is_rooted)
    return replace(problem.fitted(partial(_with_lengths_fitted, start)), starting_tree=given)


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
                f"{listed(values) or '`categories` or `frequencies`'} can be given only with a model. Put one "
                'second, as in find_tree(alignment, "HKY85+G4", kappa=2).'
            )
        alignment = as_alignment(alignment)
        model = _chosen_model(alignment, ascertainment)
    options = ModelOptions(categories, frequencies, fits_lengths=True)
    problem = _problem(alignment, model, values, options, ascertainment)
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
