"""A distribution over a model's states that a user gives, to start from or to put at a root."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.checks.certificate import facts_about
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.core.names import natural_order
from ratesym.data.inputs import ParameterValue
from ratesym.data.states import state_index
from ratesym.substitution.definition import Definition, t
from ratesym.substitution.validation import check_distinct_names, checked_value

type StartLike = str | Iterable[ParameterValue] | Mapping[str, ParameterValue]
"""A state, "equal", or a probability for each state: in order, by name, or as text such as "A=0.3,C=0.7"."""

_FORMS = 'Give a state, "equal", or a probability for each state, as in "0.3,0.7" or "A=p,C=1-p"'


@dataclass(frozen=True)
class Start:
    """`entries` sum to exactly 1. `symbols` are those of theirs that the model does not have."""

    entries: tuple[sympy.Expr, ...]
    symbols: tuple[sympy.Symbol, ...]

    def added_to(self, parameters: Parameters) -> Parameters:
        requirements = (
            Requirement(entry, "a starting probability is negative")
            for entry in dict.fromkeys(self.entries)
            if not entry.is_number
        )
        return parameters.followed_by(*self.symbols).requiring(*requirements)


def _from_text(definition: Definition, text: str) -> list[Any] | Mapping[str, Any]:
    if text not in definition.states and text.strip().casefold() in ("equal", "uniform"):
        return [sympy.Rational(1, len(definition.states))] * len(definition.states)
    if text in definition.states or not re.search("[,=]", text):
        return {text.strip(): 1}
    # A comma inside brackets belongs to a function.
    cells = re.split(r",(?![^()]*\))", text)
    if "=" not in text:
        return cells
    pairs = [cell.rpartition("=") for cell in cells]
    if not all(state for state, _, _ in pairs) or len({state.strip() for state, _, _ in pairs}) < len(pairs):
        raise RatesymError(f"{shortened(text)} does not give each state one probability. {_FORMS}.")
    return {state.strip(): value for state, _, value in pairs}


def _listed(definition: Definition, given: Any) -> list[Any]:
    size = len(definition.states)
    if isinstance(given, str):
        given = _from_text(definition, given)
    if isinstance(given, Mapping) or hasattr(given, "to_dict"):
        by_index = {state_index(definition, state): value for state, value in dict(given).items()}
        if len(by_index) < len(dict(given)):
            raise RatesymError("A state is given two probabilities.")
        return [by_index.get(state, 0) for state in range(size)]
    if not isinstance(given, Iterable | sympy.MatrixBase) or isinstance(given, set):
        raise RatesymError(f"{shortened(repr(given))} is not a distribution. {_FORMS}.")
    if len(values := list(given)) != size:
        raise RatesymError(
            f"Expected {size} probabilities, for {listed(definition.states)}, not {len(values)}."
        )
    return values


def start_from(definition: Definition, given: StartLike) -> Start:
    """Symbols that need not sum to 1 are weights, and are divided by their sum."""
    own = {symbol.name: symbol for symbol in definition.symbols}
    entries = [checked_value(value, t.name) for value in _listed(definition, given)]
    entries = [entry.xreplace({s: own.get(s.name, s) for s in entry.free_symbols}) for entry in entries]
    check_distinct_names({*definition.symbols, *symbols_in(entries)})
    if negative := [entry for entry in entries if entry.is_negative]:
        raise RatesymError(f"{shortened(negative[0])} is not a probability.")
    total = sympy.Add(*entries)
    if total.is_number and abs(total - 1) > SUM_TOLERANCE:
        raise RatesymError(f"The starting probabilities sum to {shortened(total.evalf(6))}, not 1.")
    if not facts_about(definition).equal([total], [sympy.S.One]):
        entries = [entry / total for entry in entries]
    new = sorted(symbols_in(entries) - {*definition.symbols}, key=lambda symbol: natural_order(symbol.name))
    return Start(tuple(entries), tuple(new))
