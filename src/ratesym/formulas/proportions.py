"""The names that textbooks give to the proportions of sites that differ."""

from collections.abc import Collection, Sequence
from itertools import combinations

import sympy

from ratesym.core.names import joined
from ratesym.data.alphabets import DNA, RNA

Pairs = frozenset[tuple[int, int]]
_OF_BASES = {
    "p_ts P Ps S": [(0, 2), (1, 3)],
    "p_tv Q V": [(0, 1), (0, 3), (1, 2), (2, 3)],
    "P1 S1": [(0, 2)],
    "P2 S2": [(1, 3)],
    "p_AC_GT V1 Q1": [(0, 1), (2, 3)],
    "p_AT_CG V2 Q2": [(0, 3), (1, 2)],
}
_MOST_STATES_BY_PAIR = 8


def proportion_names(states: Sequence[str]) -> dict[str, Pairs]:
    """The pairs of states that each name pools."""
    pairs = list(combinations(range(len(states)), 2))
    names = {"p": frozenset(pairs)}
    if tuple(states) in (DNA, RNA):
        names |= {name: frozenset(pooled) for words, pooled in _OF_BASES.items() for name in words.split()}
    if len(states) <= _MOST_STATES_BY_PAIR:
        names |= {
            f"p_{joined((states[i], states[j])).replace(',', '_')}": frozenset([(i, j)]) for i, j in pairs
        }
    return names


def as_sums(pooled: Pairs, proportions: dict[sympy.Symbol, Pairs]) -> sympy.Expr | None:
    """The sum of these proportions that pools the same pairs, if there is one."""
    parts = {symbol: pairs for symbol, pairs in proportions.items() if pairs <= pooled}
    return sympy.Add(*parts) if sum(map(len, parts.values())) == len(pooled) else None


def synonyms_among(symbols: Collection[sympy.Symbol]) -> dict[str, sympy.Expr]:
    """The textbooks' names, for a formula in ratesym's proportions for DNA."""
    names = proportion_names(DNA)
    ours = {
        symbol: names[symbol.name] for symbol in symbols if symbol.name in names and symbol.name[0] == "p"
    }
    return {name: total for name, pooled in names.items() if (total := as_sums(pooled, ours)) is not None}
