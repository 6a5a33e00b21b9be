"""Seeded simulation in continuous time: one site's history, and an alignment along a tree."""

import math
from collections import Counter
from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed
from ratesym.core.random import Seed, as_rng
from ratesym.data.alignment import Alignment
from ratesym.data.inputs import ParameterValue, TreeLike
from ratesym.data.states import state_index
from ratesym.data.tree import notify_of_negative_lengths
from ratesym.io.newick import as_tree
from ratesym.markov.continuous_time import MAX_JUMPS, SiteEvolver, sample_path
from ratesym.markov.sampling import Sampler, States
from ratesym.models.catalogue import as_model
from ratesym.models.model import Model
from ratesym.phylo.time_scale import with_scaling_applied
from ratesym.substitution.site_rates.base import SiteRates

MAX_LETTERS = 2 * 10**9
_MOST_CATEGORIES = 1000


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


def _spellings(states: tuple[str, ...]) -> NDArray[numpy.bytes_]:
    """Each state's letters. A covarion model's hidden half is not written."""
    is_covarion = all(state.endswith(("_on", "_off")) for state in states)
    words = [state.rpartition("_")[0] if is_covarion else state for state in states]
    if len(set(map(len, words))) > 1 or not all(word.isascii() and " " not in word for word in words):
        raise RatesymError(
            f"To be written as sequences, states need ASCII names of one length, not {listed(states, 4)}."
        )
    return numpy.array(words, "S")


def _model_along_tree(given: str | Model, start: str | None, scaled: bool | None) -> Model:
    """A model that needs a `start` may have no mean rate, so by default it is then taken as it is."""
    model = as_model(given)
    return model if start is not None and scaled is None else with_scaling_applied(model, scaled)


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
    model = _at_values(_model_along_tree(model, start, scaled), values)
    tree = as_tree(tree)
    rng = as_rng(seed)
    spellings = _spellings(model.states)
    sites = whole_number(sites, "The number of sites", 1, MAX_LETTERS // (len(tree.tips) + 50))
    if None in tree.lengths[1:]:
        raise RatesymError(
            f"The branch above {tree.labels[tree.lengths.index(None, 1)] or 'an inner node'} has no length."
        )
    notify_of_negative_lengths(tree)
    evolver = SiteEvolver(model.rates().lambdify()(), _draw_site_rates(model, sites, categories, rng), rng)
    children_left = Counter(tree.parents)
    sequences = []
    inner = {0: _first_states(model, start, sites, rng)}
    for node, parent in enumerate(tree.parents[1:], start=1):
        states = evolver.evolved(inner[parent], max(tree.lengths[node] or 0.0, 0.0))
        children_left[parent] -= 1
        if not children_left[parent]:
            del inner[parent]
        if children_left[node]:
            inner[node] = states
        else:
            sequences.append(spellings.take(states).tobytes().decode())
    return Alignment(tree.tip_names, tuple(sequences))
