"""Seeded simulation in continuous time: one site's history, and an alignment along a tree."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.core.random import Seed, as_rng
from ratesym.data.alignment import Alignment
from ratesym.data.inputs import ParameterValue, TreeLike
from ratesym.data.states import state_index
from ratesym.data.tree import Tree, notify_of_negative_lengths
from ratesym.io.newick import as_tree
from ratesym.markov.continuous_time import MAX_JUMPS, SiteEvolver, sample_path
from ratesym.markov.sampling import Sampler, States
from ratesym.models.catalogue import as_model
from ratesym.models.model import Model
from ratesym.phylo.root_distribution import RootLike, has_long_run_rate, root_distribution, scaling_with_root
from ratesym.phylo.time_scale import with_scaling_applied, with_scaling_settled
from ratesym.phylo.tips import require_distinct
from ratesym.substitution.site_rates.base import SiteRates

MAX_LETTERS = 2 * 10**9
_MOST_CATEGORIES = 1000
_MOST_WORDS = 10**8


@dataclass(frozen=True, eq=False)
class History:
    """One site's path through the states.

    Attributes
    ----------
    times : numpy.ndarray
        When each state is entered. The first time is 0.
    states : tuple of str
        The state that is entered at each of those times.
    duration : float
        The time until which the site was watched.
    """

    times: Vector
    states: tuple[str, ...]
    duration: float


def _at_values(model: Model, values: dict[str, ParameterValue]) -> Model:
    model = model.subs(values) if values else model
    if model.parameters:
        raise RatesymError(f"No value was given for {listed(model.parameters)}.")
    return model


def _first_states(model: Model, start: str | None, count: int, rng: numpy.random.Generator) -> States:
    if start is not None:
        return numpy.full(count, state_index(model, start), numpy.int32)
    model.analysis.require_one_class("start at stationarity, so name a state to start in")
    return Sampler(model.stationary().lambdify()()[None]).step(numpy.zeros(count, numpy.int32), rng)


def _in_categories(site_rates: SiteRates, categories: int) -> SiteRates:
    count = whole_number(categories, "The number of categories", 1, _MOST_CATEGORIES)
    if not site_rates.suffix:
        raise RatesymError("Rate categories need a model with +G.")
    discrete = site_rates.discrete(count)
    if discrete.count != count:
        raise RatesymError(
            f"{site_rates.suffix} has {discrete.count} categories, not {count}. Leave out `categories`."
        )
    return discrete


def _draw_site_rates(model: Model, sites: int, categories: int | None, rng: numpy.random.Generator) -> Vector:
    site_rates = model.definition.site_rates
    if categories is not None:
        site_rates = _in_categories(site_rates, categories)
    drawn: Vector = numpy.ones(sites)
    if site_rates.count > 1:
        entries = tuple(value for category in site_rates.categories for value in category)
        recipe = Recipe(entries, (site_rates.count, 2), model.analysis.parameters)
        weights, rates = Function(recipe, "categories", compiled=False)().T
        are_equal = (weights == weights[0]).all()  # Equal chances are quicker to draw.
        drawn = rates[rng.choice(len(rates), sites, p=None if are_equal else weights)]
    if site_rates.shape is not None:
        shape = float(site_rates.shape)
        drawn *= rng.gamma(shape, 1 / shape, sites)
    if invariant := float(site_rates.invariant):
        drawn *= (rng.random(sites) >= invariant) / (1 - invariant)
    return drawn


def simulate_history(
    model: str | Model, t: float, /, start: str | None = None, seed: Seed = None, **values: ParameterValue
) -> History:
    """Simulate every substitution at one site, with its time.

    Waiting times are exponential, and each ends with a step of the jump chain. If rates vary across sites,
    the site's rate is drawn first.

    Parameters
    ----------
    model : str or Model
        The substitution model.
    t : float
        How long to watch the site.
    start : str, optional
        The first state. By default it is drawn from the stationary distribution.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same history.
    **values
        A value for each parameter.

    Returns
    -------
    History
        Its `states` are entered at its `times`, from 0 until `duration`.

    Examples
    --------
    >>> history = simulate_history("K80", 2.0, start="A", seed=1, kappa=2)
    >>> history.states[0], len(history.states) == len(history.times)
    ('A', True)
    """
    model = _at_values(as_model(model), values)
    rng = as_rng(seed)
    if not (isinstance(t, int | float) and 0 <= t < math.inf):
        raise RatesymError(f"The time must be a finite number that is not negative, not {t!r}.")
    exit_rates = abs(model.rates().lambdify()().diagonal()) * _draw_site_rates(model, 1, None, rng)[0]
    if t * exit_rates.min() > MAX_JUMPS:
        raise RatesymError(f"The history would have more than {MAX_JUMPS:,} jumps. Give a shorter time.")
    (first,) = _first_states(model, start, 1, rng)
    times, path = sample_path(model.jump_chain().lambdify()(), exit_rates, first, t, rng)
    return History(times, tuple(numpy.array(model.states, object)[path]), t)


def _words(states: tuple[str, ...]) -> list[str]:
    """How each state is written. A covarion model's hidden half is not."""
    is_covarion = all(state.endswith(("_on", "_off")) for state in states)
    return [state.rpartition("_")[0] if is_covarion else state for state in states]


def can_be_sequences(states: tuple[str, ...]) -> bool:
    words = _words(states)
    return len(set(map(len, words))) == 1 and all(word.isascii() and " " not in word for word in words)


def _spellings(states: tuple[str, ...]) -> NDArray[numpy.bytes_]:
    if not can_be_sequences(states):
        raise RatesymError(
            f"To be written as sequences, states need ASCII names of one length, not {listed(states, 4)}. "
            "`simulate_trait` takes any words."
        )
    return numpy.array(_words(states), "S")


def scaling_along_tree(model: Model, start: str | None, root: RootLike | None, scaled: bool | None) -> bool:
    """A model that needs a `start` may have no mean rate, so by default it is then taken as it is."""
    definition = model.definition
    if start is not None and scaled is None:
        return definition.scaled
    scaled = scaling_with_root(definition, root_distribution(definition, root), scaled)
    return with_scaling_settled(definition, scaled).scaled


def _root_states(
    model: Model, start: str | None, root: RootLike | None, count: int, rng: numpy.random.Generator
) -> States:
    if start is not None and root is not None:
        raise RatesymError("`start` and `root` both say how the sites begin. Give one of them.")
    if (weights := root_distribution(model.definition, root)) is not None:
        return Sampler(numpy.array([weights])).step(numpy.zeros(count, numpy.int32), rng)
    states = _first_states(model, start, count, rng)
    if start is None and not has_long_run_rate(model.definition):
        notify(
            f"At stationarity {model.name} is in {model.states[states[0]]} for good, so nothing changes. Say "
            "how it starts with --root, or `root` in Python."
        )
    return states


def _tip_states(
    model: Model,
    tree: Tree[float],
    sites: int,
    categories: int | None,
    start: str | None,
    root: RootLike | None,
    rng: numpy.random.Generator,
) -> Iterator[States]:
    """In the order of the tree's tips."""
    sites = whole_number(sites, "The number of sites", 1, MAX_LETTERS // (len(tree.tips) + 50))
    if None in tree.lengths[1:]:
        raise RatesymError(
            f"The branch above {tree.labels[tree.lengths.index(None, 1)] or 'an inner node'} has no length."
        )
    notify_of_negative_lengths(tree)
    evolver = SiteEvolver(model.rates().lambdify()(), _draw_site_rates(model, sites, categories, rng), rng)
    children_left = Counter(tree.parents)
    inner = {0: _root_states(model, start, root, sites, rng)}
    for node, parent in enumerate(tree.parents[1:], start=1):
        states = evolver.evolved(inner[parent], max(tree.lengths[node] or 0.0, 0.0))
        children_left[parent] -= 1
        if not children_left[parent]:
            del inner[parent]
        if children_left[node]:
            inner[node] = states
        else:
            yield states


def simulate_alignment(
    model: str | Model,
    tree: TreeLike,
    sites: int,
    /,
    seed: Seed = None,
    categories: int | None = None,
    start: str | None = None,
    *,
    scaled: bool | None = None,
    root: RootLike | None = None,
    **values: ParameterValue,
) -> Alignment:
    """Simulate an alignment, by evolving sites from the root of a tree to its tips.

    Parameters
    ----------
    model : str or Model
        The substitution model.
    tree : Tree, path or str
        With branch lengths.
    sites : int
        How many sites, or codons.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same alignment.
    categories : int, optional
        The number of categories of gamma rates. By default +G is continuous, and +G4 has four.
    start : str, optional
        The root's state at every site. By default it is drawn at stationarity.
    scaled : bool, optional
        True makes branch lengths expected substitutions per site, and False takes the rates as written.
        By default the model is scaled, unless its parameters can multiply all its rates by one factor, or
        `start` is given. A rate from `Model.with_rate` applies either way.
    root : str, dict or sequence of float, optional
        How the root's states are drawn: "stationary" (the default), "equal", one state, or a probability for
        each. The model is scaled just as `likelihood` would scale it.
    **values
        A value for each parameter.

    Returns
    -------
    Alignment
        In the order of the tree's tips.

    Examples
    --------
    >>> simulate_alignment("K80", "(a:0.1,b:0.2);", 50, seed=1, kappa=2)
    <Alignment of 2 sequences and 50 sites>
    """
    model = as_model(model)
    if start is None or scaled is not None:
        if scaled := scaling_along_tree(model, start, root, scaled):
            _require_long_run_rate(model)
        model = with_scaling_applied(model, scaled)
    model = _at_values(model, values)
    tree = as_tree(tree)
    spellings = _spellings(model.states)
    tips = _tip_states(model, tree, sites, categories, start, root, as_rng(seed))
    return Alignment(tree.tip_names, tuple(spellings.take(states).tobytes().decode() for states in tips))


def _require_long_run_rate(model: Model) -> None:
    if not has_long_run_rate(model.definition):
        raise RatesymError(
            f"{model.name} ends in one state, or has more than one stationary distribution, so it has no "
            "mean rate. Say how it starts with --root, or `root` in Python, and take its rates as written."
        )


def simulate_traits(
    model: Model, tree: TreeLike, count: int, root: RootLike | None, seed: Seed
) -> dict[str, list[str]]:
    """Each tip's state for each of several independent traits."""
    model = _at_values(model, {})
    tree = as_tree(tree)
    require_distinct(tree.tip_names)
    count = whole_number(count, "The number of traits", 1, _MOST_WORDS // len(tree.tips))
    words = numpy.array(_words(model.states), object)
    tips = _tip_states(model, tree, count, None, None, root, as_rng(seed))
    return {name: words[states].tolist() for name, states in zip(tree.tip_names, tips, strict=True)}


def simulate_trait(
    model: str | Model,
    tree: TreeLike,
    /,
    *,
    root: RootLike = "equal",
    seed: Seed = None,
    **values: ParameterValue,
) -> dict[str, str]:
    """Simulate one discrete trait, by evolving it from the root of a tree to its tips.

    Parameters
    ----------
    model : str or Model
        Its rates are for one unit of the tree's branch lengths, as in `fit_trait`.
    tree : Tree, path or str
        With branch lengths.
    root : str, dict or sequence of float
        "equal", "stationary", a state, or a probability for each state.
    seed : int or numpy.random.Generator, optional
        The same seed gives the same states.
    **values
        A value for each parameter.

    Returns
    -------
    dict
        Each tip's state, which `fit_trait` can take.

    Examples
    --------
    >>> import ratesym as rs
    >>> dollo = rs.from_edges("present -> absent: loss")
    >>> simulate_trait(dollo, "(a:0,b:100);", root="present", seed=1, loss=1)
    {'a': 'present', 'b': 'absent'}
    """
    tips = simulate_traits(_at_values(as_model(model), values), tree, 1, root, seed)
    return {name: state for name, (state,) in tips.items()}
