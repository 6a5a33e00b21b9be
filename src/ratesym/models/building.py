"""Models from a rule for their rates: a list of edges, a function of two states, or births and deaths."""

import numbers
import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from itertools import islice
from typing import Any, TypeVar

import sympy

from ratesym.algebra.substitution import within_limits
from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, located, shortened
from ratesym.data.inputs import DataFrame
from ratesym.io.edge_text import parse_edges
from ratesym.io.edges import EdgeList, edge_list, edges_in_data
from ratesym.io.expressions import exact
from ratesym.models.model import Model, Value
from ratesym.substitution.validation import MAX_STATES, state_names

State = TypeVar("State", bound=Hashable)
type EdgesLike = (
    str
    | Iterable[tuple[Hashable, Hashable, Value]]
    | Mapping[tuple[Hashable, Hashable], Value]
    | Mapping[Hashable, Mapping[Hashable, Value]]
    | DataFrame
)
type StepRates = Value | Sequence[Value] | Callable[[int], Value]


def from_edges(edges: EdgesLike, states: Iterable[Hashable] | None = None, name: str = "The model") -> Model:
    """Build a model from the changes that can happen, and their rates.

    Parameters
    ----------
    edges : str, list, dict or DataFrame
        Text such as "well -> ill: a", with a new line or a semicolon between edges; triples
        (from, to, rate); a dict by (from, to); a dict of dicts; or a table of from, to and rate.
    states : iterable of str, optional
        All the states, in the order of Q's rows. By default they are in order of appearance, except that
        numbers, bases and amino acids are in their usual order.
    name : str
        What formulas and messages call the model.

    Returns
    -------
    Model
        Its rates are as written, and 0 where there is no edge.

    Examples
    --------
    >>> from_edges("well <-> ill: a, r; ill -> dead: m").rate_matrix
    Matrix([
    [-a,      a, 0],
    [ r, -m - r, m],
    [ 0,      0, 0]])
    """
    labels = None if states is None else _labels(_listed_states(states))
    if isinstance(edges, list | tuple) and edges and all(isinstance(line, str) for line in edges):
        edges = "\n".join(map(str, edges))
    if isinstance(edges, str):
        return edge_model(parse_edges(edges, MAX_STATES, labels), name)
    return edge_model(edge_list(edges_in_data(edges), labels, MAX_STATES), name)


def edge_model(given: EdgeList, name: str) -> Model:
    for source, target, _, place in given.edges:
        if source == target:
            raise RatesymError(
                f"{place}: {source} -> {target} is no change, so it has no rate. Remove it. If these are the "
                "probabilities of a step, read them as a chain."
            )
    return Model(given.cells(), given.states, name)


def from_function[State: Hashable](
    states: int | Iterable[State],
    rate: Callable[[State, State], Value | None] | str | sympy.Expr,
    name: str = "The model",
) -> Model:
    """Build a model from a function that gives the rate from one state to another.

    Parameters
    ----------
    states : int or iterable
        The states, or a count of states that are numbered from 0. A tuple such as ("A", "C") is named AC.
    rate : function, str or sympy expression
        A function is called with each two different states, as they were given. It returns a number, an
        expression, or None for 0. An expression may use i and j for the numbers of the two states, and a name
        such as pi_j or q_ij stands for a parameter of each state or pair.
    name : str
        What formulas and messages call the model.

    Returns
    -------
    Model
        Its rates are as written.

    Examples
    --------
    >>> from_function(3, lambda i, j: "u" if j == i + 1 else 0).rate_matrix
    Matrix([
    [-u,  u, 0],
    [ 0, -u, u],
    [ 0,  0, 0]])
    >>> from_function("xyz", "mu*pi_j").parameters
    (mu, pi_x, pi_y, pi_z)
    """
    given = _listed_states(states)
    labels = _labels(given)
    rule = None if _is_function(rate) else _Rule(rate, given, "The rate")

    def cell(i: int, j: int) -> Any:
        with located(f"The rate from {labels[i]} to {labels[j]}"):
            value = rule.at(i=i, j=j) if rule else rate(given[i], given[j])  # type: ignore[operator]
        return 0 if value is None else value

    span = range(len(given))
    return Model([["*" if i == j else cell(i, j) for j in span] for i in span], labels, name)


def birth_death(
    states: int | Iterable[Hashable], birth: StepRates, death: StepRates, name: str = "Birth-death"
) -> Model:
    """Build a model whose states lie in a row, and change only to a neighbour.

    Parameters
    ----------
    states : int or iterable
        A count of states that are numbered from 0, whole numbers such as range(5, 21), or names.
    birth, death : number, expression, list or function
        The rates of a step up and of a step down. An expression may use i for the number of the state that
        is left, and a name such as b_i stands for a parameter of each state. A function is called with that
        number. A list has a rate for each pair of neighbours.
    name : str
        What formulas and messages call the model.

    Returns
    -------
    Model
        Its rates are as written. The last state has no birth, and the first has no death.

    Examples
    --------
    >>> birth_death(3, "b", "i*d").rate_matrix
    Matrix([
    [-b,      b,    0],
    [ d, -b - d,    b],
    [ 0,    2*d, -2*d]])
    """
    given = _listed_states(states)
    size = len(given)
    cells: list[list[Any]] = [["*" if i == j else 0 for j in range(size)] for i in range(size)]
    for i, rate in enumerate(_step_rates(birth, given, range(size - 1), "birth")):
        cells[i][i + 1] = rate
    for i, rate in enumerate(_step_rates(death, given, range(1, size), "death")):
        cells[i + 1][i] = rate
    return Model(cells, _labels(given), name)


def _step_rates(rates: Any, states: list[Any], sources: range, kind: str) -> list[Any]:
    if _is_function(rates):
        state_numbers = _numbers(states)
        return [rates(state_numbers[i]) for i in sources]
    if isinstance(rates, Iterable) and not isinstance(rates, str | Mapping | set):
        values = list(islice(rates, MAX_STATES + 1))
        if len(values) != len(sources):
            raise RatesymError(
                f"{len(states)} states need {len(sources)} {kind} rates, one for each pair of neighbours, "
                f"and the list has {len(values)}."
            )
        return values
    rule = _Rule(rates, states, f"The {kind} rate")
    return [rule.at(i=i) for i in sources]


class _Rule:
    """An expression in the numbers of states, whose names may end in an index, as b_i and q_ij do."""

    def __init__(self, expression: object, states: list[Any], role: str) -> None:
        with located(role):
            self.expression = exact(expression)
        self.symbols = self.expression.free_symbols
        self.numbers = _numbers(states)
        self.labels = _labels(states)
        self.separator = _separator(self.labels)

    def at(self, **positions: int) -> sympy.Expr:
        values = {}
        for symbol in self.symbols:
            indexed = re.fullmatch(r"(.+)_([ij]{1,2})", symbol.name)
            if symbol.name in positions:
                values[symbol] = sympy.Integer(self.numbers[positions[symbol.name]])
            elif indexed and set(indexed[2]) <= positions.keys():
                subscript = self.separator.join(self.labels[positions[index]] for index in indexed[2])
                values[symbol] = sympy.Symbol(f"{indexed[1]}_{subscript}", **symbol.assumptions0)
        return within_limits(self.expression, values)


def _is_function(value: object) -> bool:
    return callable(value) and not isinstance(value, sympy.Basic)


def _listed_states(states: object) -> list[Any]:
    if not isinstance(states, Iterable):
        return list(range(whole_number(states, "The number of states", 2, MAX_STATES)))
    given = list(islice(states, MAX_STATES + 1))
    if not 2 <= len(given) <= MAX_STATES:
        raise RatesymError(f"A model needs from 2 to {MAX_STATES} states, not {shortened(repr(states))}.")
    return given


def _numbers(states: list[Any]) -> list[int]:
    """The states themselves if they are whole numbers, and otherwise their positions."""
    are_numbers = all(isinstance(state, numbers.Integral) for state in states)
    return [int(state) for state in states] if are_numbers else list(range(len(states)))


def _labels(states: list[Any]) -> tuple[str, ...]:
    if all(isinstance(state, tuple) for state in states):
        return joined_labels([tuple(map(str, state)) for state in states])
    return state_names(states, len(states))


def _separator(labels: Iterable[str]) -> str:
    return "" if all(len(label) == 1 for label in labels) else "_"


def joined_labels(states: Sequence[Sequence[str]]) -> tuple[str, ...]:
    """One name for each tuple of names: AC for single letters, and otherwise open_closed."""
    usual = _separator(part for state in states for part in state)
    names = [usual.join(state) for state in states]
    if len(set(names)) < len(names):  # The parts have underscores of their own.
        names = ["|".join(state) for state in states]
    return state_names(names, len(names))
