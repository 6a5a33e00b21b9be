"""The usual rate matrices for a trait, and Pagel's for a pair of traits."""

import itertools
import re
from collections.abc import Callable
from functools import lru_cache

import sympy

from ratesym.core.errors import RatesymError
from ratesym.substitution.definition import Definition, with_diagonal

MAX_RATES = 400

# For a change from i to j, the states that its rate is named after, or None if there is no such change.
_RULES: dict[str, Callable[[int, int], tuple[int, ...] | None]] = {
    "ER": lambda i, j: (),
    "SYM": lambda i, j: (min(i, j), max(i, j)),
    "ARD": lambda i, j: (i, j),
    "ordered": lambda i, j: (i, j) if abs(i - j) == 1 else None,
}
NAMES = tuple(_RULES)


def usual_name(text: str) -> str | None:
    return next((name for name in NAMES if name.casefold() == text.strip().casefold()), None)


def _subscripts(states: tuple[str, ...]) -> list[str]:
    """The states as parts of a parameter's name, or their numbers from 1 if they will not do."""
    words = [re.sub(r"[\s_-]", "", state) for state in states]
    are_usable = len(set(words)) == len(words) and all(word.isascii() and word.isalnum() for word in words)
    return words if are_usable else [str(k + 1) for k in range(len(states))]


def _rate(name: str, letter: str, words: list[str], i: int, j: int, *condition: str) -> sympy.Expr:
    ends = _RULES[name](i, j) if i != j else None
    if ends is None:
        return sympy.S.Zero
    return sympy.Symbol("_".join([letter, *(words[k] for k in ends), *condition]))


def _definition(name: str, states: tuple[str, ...], rates: list[list[sympy.Expr]]) -> Definition:
    if (count := len({rate for row in rates for rate in row if rate != 0})) > MAX_RATES:
        raise RatesymError(
            f"{name} has {count:,} rates for these {len(states)} states, and the limit is {MAX_RATES}. "
            "Use ER, ordered, or a matrix of your own."
        )
    return Definition(name, states, with_diagonal(rates))


@lru_cache(maxsize=16)
def usual_model(name: str, states: tuple[str, ...]) -> Definition:
    words = _subscripts(states)
    places = range(len(states))
    return _definition(name, states, [[_rate(name, "q", words, i, j) for j in places] for i in places])


@lru_cache(maxsize=16)
def pair_model(name: str, first: tuple[str, ...], second: tuple[str, ...], is_dependent: bool) -> Definition:
    """The two traits never change at once. If dependent, each has other rates for each state of the other."""
    xs = _subscripts(first)
    ys = _subscripts(second)
    pairs = list(itertools.product(range(len(first)), range(len(second))))

    def rate(source: tuple[int, int], target: tuple[int, int]) -> sympy.Expr:
        (x, y), (new_x, new_y) = source, target
        if y == new_y:
            return _rate(name, "x", xs, x, new_x, *(("if", ys[y]) if is_dependent else ()))
        if x == new_x:
            return _rate(name, "y", ys, y, new_y, *(("if", xs[x]) if is_dependent else ()))
        return sympy.S.Zero

    return _definition(
        f"{name}, {'dependent' if is_dependent else 'independent'}",
        tuple(f"{first[x]}|{second[y]}" for x, y in pairs),
        [[rate(source, target) for target in pairs] for source in pairs],
    )
