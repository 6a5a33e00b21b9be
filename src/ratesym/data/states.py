"""Finding states by name."""

import re
from collections.abc import Iterable
from typing import Protocol

from ratesym.core.errors import RatesymError, listed


class HasStates(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def states(self) -> tuple[str, ...]: ...


def state_indices(owner: HasStates, group: str | Iterable[str]) -> list[int]:
    """The states in a list, or in text such as "AG" or "on,off"."""
    states = owner.states
    if isinstance(group, str):
        is_letters = all(len(state) == 1 for state in states)
        group = [group] if group in states else re.findall(r"[^,\s]" if is_letters else r"[^,\s]+", group)
    by_name = {state.casefold(): k for k, state in enumerate(states)} | {
        state: k for k, state in enumerate(states)
    }
    indices = []
    for name in map(str, group if isinstance(group, Iterable) else [group]):
        if (index := by_name.get(name, by_name.get(name.casefold()))) is None:
            raise RatesymError(f"{owner.name} has no state {name}. Its states are {listed(states)}.")
        indices.append(index)
    return indices


def state_index(owner: HasStates, state: object) -> int:
    (index,) = state_indices(owner, [str(state)])
    return index
