"""The likelihood of a tree, and the best fit on a topology."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial

from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.inputs import AlignmentLike, TreeLike
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.models.model import Model
from ratesym.phylo.fitting.coordinates import ParameterValue
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.model_options import FrequencyOption, ModelOptions
from ratesym.phylo.likelihood.objective import FINE, fit
from ratesym.phylo.likelihood.overall_rate import at_likely_rate
from ratesym.phylo.likelihood.results import TreeFit, result_of
from ratesym.phylo.problem import problem_of
from ratesym.phylo.root_distribution import RootLike
from ratesym.phylo.search.starts import starting_topology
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
    problem = problem_of(alignment, model, values, options, ascertainment)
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
    problem = problem_of(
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
    problem = problem_of(alignment, model, values, options, ascertainment)
    given = problem.tree(tree)
    start = starting_topology(given, problem.patterns, problem.parameterisation.is_rooted)
    return replace(problem.fitted(partial(_with_lengths_fitted, start)), starting_tree=given)
