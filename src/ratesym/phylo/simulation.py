"""Seeded simulation in continuous time: one site's history, and an alignment along a tree."""

import math
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy

from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector, stochastic
from ratesym.core.errors import RatesymError, listed
from ratesym.core.random import as_rng
from ratesym.data.alignment import Alignment
from ratesym.data.states import state_index
from ratesym.data.tree import notify_of_negative_lengths
from ratesym.io.newick import as_tree
from ratesym.markov.sampling import Sampler, States
from ratesym.models.catalogue import as_model
from ratesym.models.model import Model
from ratesym.phylo.gamma import gamma_categories
from ratesym.phylo.time_scale import with_scaling_applied

MAX_JUMPS = 10**8
MAX_LETTERS = 2 * 10**9
_MOST_EXPECTED_JUMPS = 1e18


@dataclass(frozen=True, eq=False)
class History:
    """The process enters `states[k]` at `times[k]`, starting at 0, and is watched until `duration`."""

    times: Vector
    states: tuple[str, ...]
    duration: float


def _numbers(given: str | Model, values: dict[str, Any]) -> tuple[Model, Vector]:
    """The model at these values, and its rates."""
    model = as_model(given).subs(values) if values else as_model(given)
    if model.parameters:
        raise RatesymError(f"No value was given for {listed(model.parameters)}.")
    return model, model.rates().lambdify()()


def _first_states(model: Model, start: str | None, count: int, rng: numpy.random.Generator) -> States:
    if start is not None:
        return numpy.full(count, state_index(model, start), numpy.int32)
    model.analysis.require_one_class("start at stationarity, so name a state to start in")
    return Sampler(model.stationary().lambdify()()[None]).step(numpy.zeros(count, numpy.int32), rng)


def _site_rates(model: Model, sites: int, categories: int | None, rng: numpy.random.Generator) -> Vector:
    definition, rates = model.definition, numpy.ones(sites)
    if categories is not None and definition.shape is None:
        raise RatesymError("Rate categories need a model with +G.")
    if definition.shape is not None:
        shape = float(definition.shape)
        if categories is None:
            rates = rng.gamma(shape, 1 / shape, sites)
        else:
            rates = rng.choice(
                gamma_categories(shape, whole_number(categories, "The number of categories", 1, 1000))[0],
                sites,
            )
    if share := float(definition.invariant):
        rates *= (rng.random(sites) >= share) / (1 - share)
    return rates


def simulate_history(
    model: str | Model, t: float, /, start: str | None = None, seed: Any = None, **values: Any
) -> History:
    """One site until time t: exponential waits, each ended by a step of the jump chain.

    It starts at stationarity unless `start` is given. With +G or +I, the site's rate is drawn first.
    """
    (model, rates), rng = _numbers(model, values), as_rng(seed)
    if not (isinstance(t, int | float) and 0 <= t < math.inf):
        raise RatesymError(f"The time must be a finite number that is not negative, not {t!r}.")
    leaving = abs(rates.diagonal()) * _site_rates(model, 1, None, rng)[0]
    if leaving.all() and t * leaving.min() > MAX_JUMPS:
        raise RatesymError(f"The history would have more than {MAX_JUMPS:,} jumps.")
    jumps = Sampler(model.jump_chain().lambdify()())
    paths, times, batch = [_first_states(model, start, 1, rng)], [numpy.zeros(1)], 16
    while times[-1][-1] <= t:
        if (batch := 2 * batch) > 2 * MAX_JUMPS:
            raise RatesymError(f"The history has more than {MAX_JUMPS:,} jumps.")
        path = jumps.walk(paths[-1][-1], batch, rng)
        with numpy.errstate(divide="ignore"):
            waits = rng.standard_exponential(batch) / leaving[path[:-1]]
        paths.append(path[1:])
        times.append(times[-1][-1] + waits.cumsum())
    kept = int(numpy.searchsorted(entered := numpy.concatenate(times), t, side="right"))
    return History(
        entered[:kept], tuple(numpy.array(model.states, object)[numpy.concatenate(paths)[:kept]]), t
    )


class _Evolver:
    """Uniformisation: every site gets a Poisson number of steps of one chain, some of which change nothing.

    So short branches touch few sites, and any law of rates across sites costs the same.
    """

    def __init__(self, rates: Vector, site_rates: Vector, rng: numpy.random.Generator) -> None:
        fastest = -rates.diagonal().min() or 1.0
        self._speeds, self._rng = site_rates * fastest, rng
        self._edges = self._speeds.cumsum()
        self._power = numpy.maximum(numpy.eye(len(rates)) + rates / fastest, 0.0)
        self._samplers: list[Sampler] = []

    def _sampler(self, bit: int) -> Sampler:
        """For 2^bit steps at once."""
        while len(self._samplers) <= bit:
            self._samplers.append(Sampler(self._power))
            self._power = stochastic(self._power @ self._power)
        return self._samplers[bit]

    def evolved(self, states: States, length: float) -> States:
        rng, expected = self._rng, self._edges[-1] * length
        if expected < len(states) / 2:
            points = numpy.sort(rng.random(rng.poisson(expected))) * self._edges[-1]
            sites, steps = numpy.unique(
                numpy.searchsorted(self._edges[:-1], points, side="right"), return_counts=True
            )
        else:
            sites, steps = (
                numpy.arange(len(states)),
                rng.poisson(numpy.minimum(self._speeds * length, _MOST_EXPECTED_JUMPS)),
            )
        result = states.copy()
        for bit in range(int(steps.max(initial=0)).bit_length()):
            moved = sites[steps >> bit & 1 == 1]
            result[moved] = self._sampler(bit).step(result[moved], rng)
        return result


def _spellings(states: tuple[str, ...]) -> Any:
    """Each state's letters. A covarion model's hidden half is not written."""
    is_covarion = all(state.endswith(("_on", "_off")) for state in states)
    words = [state.rpartition("_")[0] if is_covarion else state for state in states]
    if len(set(map(len, words))) > 1 or not all(word.isascii() and " " not in word for word in words):
        raise RatesymError(
            f"To be written as sequences, states need ASCII names of one length, not {listed(states, 4)}."
        )
    return numpy.array(words, "S")


def model_along_tree(given: str | Model, start: str | None, scaled: bool | None) -> Model:
    """A model that needs a `start` may have no mean rate, so by default it is then taken as it is."""
    model = as_model(given)
    return model if start is not None and scaled is None else with_scaling_applied(model, scaled)


def simulate_alignment(
    model: str | Model,
    tree: Any,
    sites: int,
    /,
    seed: Any = None,
    categories: int | None = None,
    start: str | None = None,
    *,
    scaled: bool | None = None,
    **values: Any,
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
        For +G. By default the gamma law is continuous.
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
    model, rates = _numbers(model_along_tree(model, start, scaled), values)
    tree, rng, spellings = as_tree(tree), as_rng(seed), _spellings(model.states)
    sites = whole_number(sites, "The number of sites", 1, MAX_LETTERS // (len(tree.tips) + 50))
    if None in tree.lengths[1:]:
        raise RatesymError(
            f"The branch above {tree.labels[tree.lengths.index(None, 1)] or 'an inner node'} has no length."
        )
    notify_of_negative_lengths(tree)
    evolver = _Evolver(rates, _site_rates(model, sites, categories, rng), rng)
    waiting, sequences = Counter(tree.parents), []
    inner = {0: _first_states(model, start, sites, rng)}
    for node, parent in enumerate(tree.parents[1:], start=1):
        states = evolver.evolved(inner[parent], max(tree.lengths[node], 0.0))
        waiting[parent] -= 1
        if not waiting[parent]:
            del inner[parent]
        if waiting[node]:
            inner[node] = states
        else:
            sequences.append(spellings.take(states).tobytes().decode())
    return Alignment(tree.tip_names, tuple(sequences))
