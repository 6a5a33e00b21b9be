"""The likelihood of a tree, the best fit on a topology, and the best tree."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial
from typing import Any

from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, listed, notify, shortened
from ratesym.core.parallel import thread_count
from ratesym.core.random import as_rng
from ratesym.data.site_patterns import Patterns, patterns_of
from ratesym.data.tree import Tree
from ratesym.io.alignments import as_alignment
from ratesym.io.newick import as_tree
from ratesym.models.catalogue import split_ascertainment
from ratesym.phylo.likelihood.ascertainment import (
    corrected,
    may_need_correction,
    needs_correction,
    without_free_invariant,
)
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.fitting import FINE, fit
from ratesym.phylo.likelihood.overall_rate import at_likely_rate
from ratesym.phylo.likelihood.results import TreeFit, result_of
from ratesym.phylo.likelihood.setting import Setting, setting_for
from ratesym.phylo.likelihood.tips import matched_tree
from ratesym.phylo.likelihood.topology import Topology, topology_of
from ratesym.phylo.search.bootstrap import with_support
from ratesym.phylo.search.climbing import Search
from ratesym.phylo.search.starts import MAX_JOINED, by_joining, by_parsimony, starting_topology

MAX_SEARCHED = 10_000
OPTIONS = (
    "categories",
    "frequencies",
    "scaled",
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
    setting: Setting
    is_open: bool

    def tree(self, given: Any) -> Tree[float]:
        return matched_tree(as_tree(given), self.names, self.patterns.names)

    def corrected_by_default(self, fit_on: Callable[[Patterns, Setting], TreeFit]) -> "_Problem":
        """With Lewis's correction, if that is left open and the uncorrected fit calls for it."""
        if not (self.is_open and may_need_correction(self.patterns)):
            return self
        plain = fit_on(self.patterns, self.setting)
        if not needs_correction(self.patterns, plain.setting, plain.topology):
            return self
        patterns = replace(self.patterns, is_variable_only=True)
        return replace(self, patterns=patterns, setting=without_free_invariant(self.setting))

    def fitted(self, fit_on: Callable[[Patterns, Setting], TreeFit]) -> TreeFit:
        fit_on = cache(fit_on)  # An uncorrected fit that stands is not repeated.
        problem = self.corrected_by_default(fit_on)
        return fit_on(problem.patterns, problem.setting)


def _problem(
    alignment: Any,
    model: Any,
    values: dict[str, Any],
    categories: int | None,
    frequencies: Any,
    ascertainment: bool | None,
    scaled: bool | None = None,
    fits_lengths: bool = False,
) -> _Problem:
    if ascertainment not in (None, True, False):
        raise RatesymError(f"`ascertainment` is True, False or None, not {shortened(repr(ascertainment))}.")
    if isinstance(model, str):
        model, has_suffix = split_ascertainment(model)
        if has_suffix and ascertainment is False:
            raise RatesymError(f"{model}+ASC asks for what ascertainment=False turns off. Drop one.")
        ascertainment = has_suffix or ascertainment
    alignment = as_alignment(alignment)
    if len(alignment.names) < 2:
        raise RatesymError("A tree needs at least two sequences.")
    setting = setting_for(alignment, model, values, categories, frequencies, scaled, fits_lengths)
    patterns = patterns_of(alignment, setting.process.definition.states)
    if ascertainment:
        patterns = corrected(patterns, setting)
    return _Problem(alignment.names, patterns, setting, ascertainment is None)


def _with_parameters_fitted(
    tree: Tree[float], topology: Topology, patterns: Patterns, setting: Setting
) -> TreeFit:
    engine = Engine.at(patterns, setting, topology)
    if setting.free and engine.log_likelihood() > -math.inf:
        setting = fit(engine, at_likely_rate(engine, setting), FINE, fits_lengths=False)
    return result_of(engine, setting, False, tree)


def _with_lengths_fitted(start: Topology, patterns: Patterns, setting: Setting) -> TreeFit:
    engine = Engine.at(patterns, setting, start)
    engine.refuse_impossible_data()
    engine.smooth(1.0, 5)
    for _ in range(2):
        setting = fit(engine, setting, FINE)
    return result_of(engine, setting, True)


def _after_one_climb(start: Topology, patterns: Patterns, setting: Setting) -> TreeFit:
    search = Search(patterns, setting)
    search.settle(start)
    return search.result()


def likelihood(
    alignment: Any,
    tree: Any,
    model: Any,
    /,
    *,
    scaled: bool | None = None,
    categories: int | None = None,
    frequencies: Any = None,
    ascertainment: bool | None = None,
    **values: Any,
) -> TreeFit:
    """Compute the likelihood of a tree with its branch lengths as given, fitting any free parameters.

    Parameters
    ----------
    alignment : path, Alignment or dict
        A sequence with no data is left out, with a notice.
    tree : Tree, path or str
        Its tips are the sequences' names, or their positions from 1.
    model : str or Model
        Such as "GTR+I+G4". A rate from `Model.with_rate` is honoured, or fitted if it is a name.
    scaled : bool, optional
        True makes branch lengths expected substitutions per site, and False takes the rates as written.
        By default the model is scaled, unless it is your own and its parameters can multiply all its rates
        by one factor.
    categories : int, optional
        For +G; 4 by default.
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

    Examples
    --------
    >>> round(likelihood({"a": "ACGT", "b": "ACGA"}, "(a:0.1,b:0.2);", "JC69").log_likelihood, 4)
    -8.8932
    """
    problem = _problem(alignment, model, values, categories, frequencies, ascertainment, scaled)
    tree = problem.tree(tree)
    topology = topology_of(tree, problem.patterns.names, problem.setting.is_rooted)
    fit_on = partial(_with_parameters_fitted, tree, topology)
    if not problem.setting.free:
        return fit_on(problem.patterns, problem.setting)
    found = problem.fitted(fit_on)
    if found.log_likelihood > -math.inf:
        notify(f"No value was given for {listed(problem.setting.free)}, so the best was found.")
    return found


@dataclass(frozen=True, eq=False, repr=False)
class _LikelihoodFunction:
    patterns: Patterns
    setting: Setting
    topology: Topology

    @cached_property
    def _engine(self) -> Engine:
        return Engine.at(self.patterns, self.setting, self.topology)

    def __call__(self, /, **values: Any) -> float:
        numbers = self.setting.process.numbers(values)
        if not (self.setting.is_rooted or numbers.is_reversible):
            raise RatesymError(
                "At these values the model is not reversible. Use `likelihood`, which roots the tree."
            )
        self._engine.set_numbers(numbers)
        return self._engine.log_likelihood()

    def __reduce__(self) -> tuple[Any, ...]:
        """An engine's arrays are views of each other, so each copy builds its own."""
        return _LikelihoodFunction, (self.patterns, self.setting, self.topology)


def likelihood_function(
    alignment: Any,
    tree: Any,
    model: Any,
    /,
    *,
    scaled: bool | None = None,
    categories: int | None = None,
    ascertainment: bool | None = None,
) -> Callable[..., float]:
    """Make the log-likelihood a function of all the model's parameters, for your own loops.

    Parameters
    ----------
    alignment, tree, model, scaled, categories
        As in `likelihood`.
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
    problem = _problem(alignment, model, {}, categories, None, ascertainment, scaled)
    topology = topology_of(problem.tree(tree), problem.patterns.names, problem.setting.is_rooted)
    return _LikelihoodFunction(problem.patterns, problem.setting, topology)


def fit_tree(
    alignment: Any,
    tree: Any,
    model: Any,
    /,
    *,
    categories: int | None = None,
    frequencies: Any = None,
    ascertainment: bool | None = None,
    **values: Any,
) -> TreeFit:
    """Fit the branch lengths and the free parameters on a topology.

    Parameters
    ----------
    alignment, tree, model, categories, frequencies, ascertainment, **values
        As in `likelihood`. The tree needs no lengths, and the model is always scaled.

    Returns
    -------
    TreeFit
        With lengths in expected substitutions for each site, or codon.

    Examples
    --------
    >>> round(sum(fit_tree({"a": "ACGT", "b": "ACGA"}, "(a,b);", "JC69").tree.lengths[1:]), 3)
    0.304
    """
    problem = _problem(alignment, model, values, categories, frequencies, ascertainment, fits_lengths=True)
    start = starting_topology(problem.tree(tree), problem.patterns, problem.setting.is_rooted)
    return problem.fitted(partial(_with_lengths_fitted, start))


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
    ascertainment: bool | None = None,
    **values: Any,
) -> TreeFit:
    """Search for the tree with the highest likelihood. Ctrl-C returns the best so far.

    Parameters
    ----------
    alignment, model, categories, frequencies, ascertainment, **values
        As in `likelihood`. The model is always scaled.
    start : {"parsimony", "nj"} or tree, optional
        By default both of the first are tried.
    patience : int, optional
        The search ends when that many perturbations in a row gain nothing: by default 20, or a quarter of
        the sequences if that is more.
    bootstrap : int
        Replicates. They run through joblib, so joblib.parallel_config can send them to a Dask cluster.
    seed : int or numpy.random.Generator
        The same seed gives the same tree.
    threads : int
        They never change the result.

    Returns
    -------
    TreeFit
        With lengths in expected substitutions for each site, or codon, and any support as inner labels.

    Examples
    --------
    >>> find_tree({"a": "ACGT", "b": "ACGA", "c": "ACTA"}, "JC69").tree.tip_names
    ('a', 'b', 'c')
    """
    problem = _problem(alignment, model, values, categories, frequencies, ascertainment, fits_lengths=True)
    patterns = problem.patterns
    count = len(patterns.names)
    threads = thread_count(threads)
    rng = as_rng(seed)
    if count > MAX_SEARCHED:
        raise RatesymError(f"A search takes at most {MAX_SEARCHED:,} sequences, and there are {count:,}.")
    patience = max(20, count // 4) if patience is None else whole_number(patience, "The patience", 0, 10**6)
    bootstrap = whole_number(bootstrap, "The number of bootstrap replicates", 0, 10**5)
    seeds = rng.integers(2**63, size=2).tolist()
    makers = {"parsimony": partial(by_parsimony, patterns, rng), "nj": partial(by_joining, patterns)}
    if start is None:
        starts = list(makers.values())[: 1 + (count <= MAX_JOINED // 5)]
    elif isinstance(start, str) and start.lower() in makers:
        starts = [makers[start.lower()]]
    else:
        starts = [partial(starting_topology, problem.tree(start), patterns, problem.setting.is_rooted)]
    first = starts[0]()
    problem = problem.corrected_by_default(partial(_after_one_climb, first))
    search = Search(problem.patterns, problem.setting, threads)
    was_interrupted = False
    try:
        search.settle(first)
        for make in starts[1:]:
            search.restart(make())
        search.perturb(seeds[0], patience)
        search.settle(search.best.topology, FINE)
    except KeyboardInterrupt:
        if search.best.value == -math.inf:
            raise
        was_interrupted = True
    found = search.result()
    del search  # Replicates need its memory.
    found = replace(found, was_interrupted=was_interrupted)
    if bootstrap and not was_interrupted:
        found = with_support(found, bootstrap, seeds[1], threads)
    if found.was_interrupted:
        replicates = f", with support from {len(found.replicates)} replicates" if found.replicates else ""
        notify(f"Interrupted. This is the best tree so far{replicates}.")
    return found
