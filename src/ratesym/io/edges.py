"""Changes of state with their rates, and the square table that a list of them stands for."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy

from ratesym.core.errors import RatesymError, listed, located, notify, shortened, suggestion
from ratesym.data.alphabets import standard_alphabet
from ratesym.io.expressions import exact

_HEADINGS = (
    re.compile(r"(?i)(from|source|src|origin|start)([ _.]?state)?"),
    re.compile(r"(?i)(to|target|dst|dest|destination|end)([ _.]?state)?"),
    re.compile(r"(?i)(transition[ _.]?)?(rates?|intensity|hazard|prob|probability|weight|value)( ?\(.*\))?"),
)


class Edge(NamedTuple):
    """`place` says where it was given, for messages."""

    source: str
    target: str
    rate: sympy.Expr
    place: str


def edge(source: object, target: object, rate: object, place: str) -> Edge:
    with located(place):
        value = exact(rate)
        if value.is_Rational and value < 0:
            raise RatesymError(f"the value from {source} to {target} is {rate}. It must be 0 or more.")
    return Edge(str(source), str(target), value, place)


def edge_columns(headings: Sequence[str]) -> list[int] | None:
    """The columns of from, to and rate, if the headings name each once."""
    found = [[k for k, text in enumerate(headings) if pattern.fullmatch(text)] for pattern in _HEADINGS]
    return [columns[0] for columns in found] if all(len(columns) == 1 for columns in found) else None


def notify_unread(headings: Sequence[str], columns: Sequence[int]) -> None:
    if others := [text for k, text in enumerate(headings) if text and k not in columns]:
        notify(f"Only the columns for from, to and rate were read, and not {listed(others)}.")


@dataclass(frozen=True)
class EdgeList:
    """Each change of state at most once, and all the states in their order."""

    states: tuple[str, ...]
    edges: tuple[Edge, ...]

    def cells(self) -> list[list[sympy.Expr | str]]:
        """The table, with * on the diagonal wherever no edge leads from a state to itself."""
        given = {(found.source, found.target): found.rate for found in self.edges}
        return [
            [given.get((source, target), "*" if source == target else sympy.S.Zero) for target in self.states]
            for source in self.states
        ]


def edge_list(edges: Sequence[Edge], states: Sequence[str] | None, most_states: int) -> EdgeList:
    """States that are not given are in order of appearance, or in their own order if they have one."""
    if not edges:
        raise RatesymError("There are no edges. Write each as in 'well -> ill: a'.")
    if states is None:
        states = _in_order(list(dict.fromkeys(state for found in edges for state in found[:2])))
    if len(states) > most_states:
        raise RatesymError(f"The edges have {len(states):,} states, and the limit is {most_states:,}.")
    known = set(states)
    places: dict[tuple[str, str], str] = {}
    for source, target, _, place in edges:
        for state in (source, target):
            if state not in known:
                raise RatesymError(
                    f"{place}: {shortened(state)} is not among the states {listed(states)}."
                    f"{suggestion(state, states) or ' Add it to them.'}"
                )
        if (source, target) in places:
            raise RatesymError(
                f"{place}: {source} -> {target} was already given ({places[source, target].lower()}). "
                "Keep one of them, or write their sum."
            )
        places[source, target] = place
    return EdgeList(tuple(states), tuple(edges))


def _in_order(states: list[str]) -> list[str]:
    if all(re.fullmatch(r"-?[0-9]{1,9}", state) for state in states):
        return sorted(states, key=lambda state: (int(state), state))
    alphabet = standard_alphabet(states)
    if alphabet:
        return sorted(states, key=lambda state: alphabet.index(state.upper()))
    spellings: dict[str, str] = {}
    for state in states:
        # Short names, such as the genotypes Aa and aa, differ in case on purpose.
        if len(state) > 2 and (other := spellings.setdefault(state.casefold(), state)) != state:
            notify(f"{other} and {state} differ only in case, and were taken as two states.")
    return states


def edges_in_data(data: Any) -> list[Edge]:
    """From triples, a dict by pair of states, a dict of dicts, or a pandas table of from, to and rate."""
    if hasattr(data, "columns") and hasattr(data, "itertuples"):
        headings = list(map(str, data.columns))
        if not (columns := edge_columns(headings)):
            raise RatesymError(f"The columns are {listed(headings)}. Name them from, to and rate.")
        notify_unread(headings, columns)
        data = [[row[k] for k in columns] for row in data.itertuples(index=False)]
    elif isinstance(data, Mapping):
        data = [triple for key, value in data.items() for triple in _triples(key, value)]
    elif not isinstance(data, Iterable):
        raise RatesymError(
            f"Expected edges as text, a list or a dict, not {shortened(repr(data))}. "
            "For a file, use read_model."
        )
    edges = []
    for number, item in enumerate(data, start=1):
        parts = list(item) if isinstance(item, Iterable) and not isinstance(item, str | Mapping) else []
        if len(parts) != 3:
            raise RatesymError(f"Edge {number} is {shortened(repr(item))}. Write it as (from, to, rate).")
        edges.append(edge(parts[0], parts[1], parts[2], f"Edge {number}"))
    return edges


def _triples(key: object, value: object) -> list[tuple[object, ...]]:
    if isinstance(value, Mapping):
        return [(key, target, rate) for target, rate in value.items()]
    return [(*key, value) if isinstance(key, tuple) else (key, value)]
