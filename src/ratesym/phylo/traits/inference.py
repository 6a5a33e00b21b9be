"""Fitting a rate matrix to a trait on a tree."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy
import sympy

from ratesym.core.arguments import whole_number
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, shortened, suggestion
from ratesym.core.random import Seed, as_rng
from ratesym.data.alphabets import default_states
from ratesym.data.inputs import PathLike, TreeLike
from ratesym.data.labels import is_numbering
from ratesym.data.tree import Tree
from ratesym.io.newick import as_tree
from ratesym.io.trait_tables import TraitsLike
from ratesym.markov.stationary import is_balanced
from ratesym.models import catalogue
from ratesym.models.files import read_model
from ratesym.models.model import Model
from ratesym.phylo.fitting.coordinates import ParameterValue
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.fitting.starts import starting_parameterisation
from ratesym.phylo.likelihood.model_options import with_given_values
from ratesym.phylo.root_distribution import RootLike, root_distribution
from ratesym.phylo.time_scale import with_scaling_settled
from ratesym.phylo.topology import topology_of
from ratesym.phylo.traits.characters import Character, character_of, columns_by_tip, joint, with_states
from ratesym.phylo.traits.engine import TraitEngine, rate_matrix
from ratesym.phylo.traits.models import NAMES, pair_model, usual_model, usual_name
from ratesym.phylo.traits.results import TraitFit
from ratesym.phylo.traits.search import best_fit
from ratesym.substitution.definition import Definition

OPTIONS = ("column", "root", "states", "starts", "seed")
_MOST_STARTS = 1000
# A rate that brings this many changes on an average branch might as well be infinite.
_RUNAWAY_CHANGES = 30


def fit_trait(
    traits: TraitsLike,
    tree: TreeLike,
    /,
    model: str | PathLike | Model | None = None,
    *,
    column: str | Sequence[str] | None = None,
    root: RootLike = "equal",
    states: Sequence[str] | None = None,
    starts: int = 12,
    seed: Seed = 0,
    **values: ParameterValue,
) -> TraitFit:
    """Fit the rates of change of a discrete trait, on a tree whose branch lengths are kept.

    Parameters
    ----------
    traits : path, DataFrame, Series or dict
        Each species' state. A blank, "?" or "NA" is unknown, and "a/b" is either of two states. Names that
        are only in the table or only in the tree are listed in a notice.
    tree : Tree, path or str
        With branch lengths, in any unit. Its outermost node is the root.
    model : {"ER", "SYM", "ARD", "ordered"}, path or Model, optional
        One rate, one for each pair of states, one for each change, one for each change between neighbouring
        states, or your own matrix. The default is ER for one trait, and ARD for two.
    column : str or pair of str, optional
        The trait, if the table has several. Two give Pagel's test of correlated evolution.
    root : str, dict or sequence of float
        "equal", "stationary", a state, or a probability for each state.
    states : sequence of str, optional
        The states in order, for "ordered" or to add some that no tip has. By default they are sorted.
    starts : int
        How many sets of rates to climb from.
    seed : int or numpy.random.Generator
        For those starts.
    **values
        Parameters to fix.

    Returns
    -------
    TraitFit
        The log-likelihood, the rates for one unit of the tree's time, and the probabilities at the root.

    Examples
    --------
    >>> fit = fit_trait({"a": "red", "b": "red", "c": "blue", "d": "blue"}, "((a:1,b:1):4,(c:1,d:1):4);")
    >>> fit.states, round(fit.log_likelihood, 3), round(fit.parameters["q"], 3)
    (('blue', 'red'), -1.957, 0.113)
    """
    tree = _with_lengths(as_tree(tree))
    names = tree.tip_names
    chosen = _as_model("ER" if model is None else model)
    problem = _Problem(
        tree, root, whole_number(starts, "The number of starts", 1, _MOST_STARTS), as_rng(seed)
    )
    order = _names(states, ",")
    known = order or (() if isinstance(chosen, str) else tuple(map(_visible, chosen.states)))
    columns = columns_by_tip(traits, tree, _names(column))
    characters = [character_of(own, cells, names, known) for own, cells in columns]
    if order and (len(characters) > 1 or not isinstance(chosen, str)):
        raise RatesymError(f"The states can be listed only for one trait under {listed(NAMES)}.")
    if len(characters) == 2 and column is None:
        notify(
            f"The table has two traits, {characters[0].name} and {characters[1].name}, so they were fitted "
            "together. To fit one, name it with --column, or `column` in Python."
        )
    if not isinstance(chosen, str):
        character = characters[0] if len(characters) == 1 else joint(*characters)
        return _own_model_fit(problem, character, chosen, values)
    if order:
        characters = [with_states(characters[0], order, "the list")]
    for character in characters:
        _check_states(character, chosen)
    if len(characters) == 2:
        return _pagel(problem, "ARD" if model is None else chosen, characters[0], characters[1], values)
    return problem.fit(characters[0], usual_model(chosen, characters[0].states), values)


def _names(given: object, separator: str | None = None) -> tuple[str, ...]:
    if given is None:
        return ()
    if isinstance(given, str) and separator:
        given = given.split(separator)
    items = given if hasattr(given, "__iter__") and not isinstance(given, str) else [given]
    names = tuple(str(item).strip() for item in items)
    if separator and (len(set(names)) < len(names) or not all(names)):
        raise RatesymError(f"Each state must be listed once, with commas between, not as {listed(names)}.")
    return names


def _with_lengths(tree: Tree[float]) -> Tree[float]:
    if len(tree.tips) < 2:
        raise RatesymError("A tree needs at least two tips.")
    if None in tree.lengths[1:]:
        node = tree.labels[tree.lengths.index(None, 1)] or "an inner node"
        raise RatesymError(
            f"The branch above {node} has no length. One trait cannot say how long the branches are, so give "
            "a tree with lengths."
        )
    if not any(length and length > 0 for length in tree.lengths[1:]):
        raise RatesymError("Every branch of the tree has a length of 0. Give a tree with lengths.")
    return tree


def _as_model(given: object) -> str | Model:
    """The name of a usual model, which has yet to meet its states, or any other model."""
    if isinstance(given, Model):
        return given
    if not isinstance(given, str | os.PathLike):
        raise RatesymError(f"Expected {listed(NAMES)}, a Model or its file, not {shortened(repr(given))}.")
    if isinstance(given, str) and not os.path.isfile(given):
        if name := usual_name(given):
            return name
        if catalogue.is_named(given):
            return catalogue.model(given)
        raise RatesymError(
            f"{shortened(given)} is neither a file nor one of {listed(NAMES)}.{suggestion(given, NAMES)}"
        )
    return (isinstance(given, str) and usual_name(given)) or read_model(given)


def _check_states(character: Character, name: str) -> None:
    if len(character.states) < 2:
        raise RatesymError(
            f"Every tip that has a state for {character.name} has {character.states[0]}, so there is no "
            "change to fit. To allow for states that were not seen, list them all with --states, or `states` "
            "in Python."
        )
    if name == "ordered" and len(character.states) > 2 and not character.is_ordered:
        notify(
            f"The order of {character.name} was taken to be {listed(character.states)}. Give another with "
            "--states, or `states` in Python."
        )


def _visible(state: str) -> str:
    """A covarion model's hidden half is not in the table."""
    return state.removesuffix("_on").removesuffix("_off")


def _own_model_fit(
    problem: _Problem, character: Character, model: Model, values: Mapping[str, ParameterValue]
) -> TraitFit:
    definition = with_scaling_settled(model.definition, model.definition.scaled)
    if definition.is_mixture:
        raise RatesymError(f"One trait has no rates across sites. Leave them out of {definition.name}.")
    if definition.scaled and definition.speed == 1:  # The tree's time is not in expected changes.
        taken = {symbol.name for symbol in definition.symbols}
        definition = replace(definition, speed=sympy.Symbol("overall_rate" if "rate" in taken else "rate"))
    if not definition.symbols:
        notify(
            f"{definition.name} has no parameters, so its rates were taken as written. Write a name in place "
            "of each rate that is to be fitted."
        )
    states = definition.states
    is_unlabelled = is_numbering(states) or states == default_states(len(states))
    if is_unlabelled and len(states) == len(character.states) and set(states).isdisjoint(character.states):
        pairs = (f"{own} is {state}" for own, state in zip(states, character.states, strict=True))
        notify(f"The states of {definition.name} were matched to the table's in order: {listed(pairs)}.")
        definition = replace(definition, states=character.states)
    seen_as = definition.states
    if not set(character.states) <= set(seen_as) and set(character.states) & set(map(_visible, seen_as)):
        seen_as = tuple(map(_visible, seen_as))
    character = with_states(character, tuple(dict.fromkeys(seen_as)), definition.name)
    return problem.fit(character, definition, values, seen_as=seen_as)


def _pagel(
    problem: _Problem, name: str, first: Character, second: Character, values: Mapping[str, ParameterValue]
) -> TraitFit:
    if values:
        raise RatesymError("Pagel's test fits every rate. To fix some, write your own matrix for the pairs.")
    pair = joint(first, second)
    general = pair_model(name, first.states, second.states, is_dependent=True)
    independent = problem.fit(pair, pair_model(name, first.states, second.states, is_dependent=False), {})
    # A start at the independent fit keeps the dependent one from being worse.
    guess = numpy.array([independent.rates[general.changes[symbol]] for symbol in general.symbols])
    return replace(problem.fit(pair, general, {}, guesses=[guess]), independent=independent)


@dataclass(frozen=True, eq=False)
class _Problem:
    tree: Tree[float]
    root: RootLike
    starts: int
    rng: numpy.random.Generator

    def _start(self, definition: Definition, given: Mapping[str, ParameterValue]) -> Parameterisation:
        parametric, values = with_given_values(definition, given, root_distribution(definition, self.root))
        free = tuple(symbol for symbol in parametric.definition.symbols if symbol.name not in values)
        simplex = parametric.definition.simplex
        equal = {symbol.name: float(simplex.total) / len(simplex.symbols) for symbol in simplex.symbols}
        return starting_parameterisation(parametric, equal | values, free)

    def fit(
        self,
        character: Character,
        definition: Definition,
        given: Mapping[str, ParameterValue],
        seen_as: Sequence[str] | None = None,
        guesses: Sequence[Vector] = (),
    ) -> TraitFit:
        start = self._start(definition, given)
        patterns = character.patterns(self.tree.tip_names, seen_as)
        # A root with three children is worth a notice only if moving it would change the likelihood.
        topology = topology_of(self.tree, patterns.names, True, root_matters=_root_matters(start))
        engine = TraitEngine(patterns, start.numeric, topology)
        best = best_fit(engine, start, self.starts, self.rng, guesses)
        if engine.log_likelihood() == -math.inf:
            raise _impossible(engine, character, definition)
        if best.free:
            _notify_of_runaway_rates(engine, definition)
        return TraitFit(
            tree=self.tree,
            log_likelihood=engine.log_likelihood(),
            site_log_likelihoods=engine.pattern_log_likelihoods(),
            parameterisation=replace(best, is_irreversible_when_free=True),
            patterns=patterns,
            topology=topology,
            fits_lengths=False,
            trait=character.name,
            root=dict(zip(definition.states, engine.root_probabilities().tolist(), strict=True)),
        )


def _root_matters(start: Parameterisation) -> bool:
    if start.parametric.root is None:
        return start.is_rooted
    rates = start.definition.rates
    is_symmetric = rates == tuple(zip(*rates, strict=True))
    return not (is_symmetric and is_balanced(start.numeric.frequencies, start.numeric.matrix))


def _notify_of_runaway_rates(engine: TraitEngine, definition: Definition) -> None:
    lengths = engine.pruning.lengths
    places = numpy.argwhere(rate_matrix(engine.model) * lengths[lengths > 0].mean() > _RUNAWAY_CHANGES)
    if changes := [f"{definition.states[i]} → {definition.states[j]}" for i, j in places]:
        notify(
            f"Under {definition.name}, these changes are so fast that the tree sets no upper limit on their "
            f"rates: {listed(changes, 6)}. Only ratios of such rates mean anything. Try fewer parameters."
        )


def _impossible(engine: TraitEngine, character: Character, definition: Definition) -> RatesymError:
    tips = [tip for tip in engine.pruning.conflicting_tips(rate_matrix(engine.model)) if character.tips[tip]]
    if not tips:
        return RatesymError(
            f"Under {definition.name}, no state that the root may have leads to the states of all the tips. "
            "Allow the root other states, or the model other changes."
        )
    clade = listed(f"{engine.patterns.names[tip]} ({'/'.join(sorted(character.tips[tip]))})" for tip in tips)
    return RatesymError(
        f"Under {definition.name}, no ancestor can lead to all of {clade}. Lengthen any branches of length 0 "
        "between them, or allow the model other changes."
    )
