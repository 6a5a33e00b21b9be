"""From the cells of a table to the states that each tip of a tree may have."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy

from ratesym.core.errors import RatesymError, listed, notify, suggestion
from ratesym.core.names import natural_order
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.io.cells import is_number
from ratesym.io.trait_tables import Column, TraitsLike, trait_table
from ratesym.phylo.tips import require_distinct

MAX_STATES = 64
# "none" is not here, since it is often a state.
_MISSING = {"", "?", "-", ".", "na", "nan", "n/a", "#n/a", "<na>", "null", "unknown", "missing"}
# A plus that ends a word, as in Rh+/Rh-, belongs to it.
_SEPARATOR = re.compile(r"\s*[/&|,;]\s*|(?<=\w)\s*\+\s*(?=\w)|\s+or\s+")
_MOST_LISTED = 30


class Character(NamedTuple):
    """Each tip has the set of states that it may be in, which is empty if nothing is known."""

    name: str
    states: tuple[str, ...]
    tips: list[frozenset[str]]
    is_ordered: bool = False  # Whether the order of the states means something.

    def patterns(self, names: tuple[str, ...], seen_as: Sequence[str] | None = None) -> Patterns:
        """`seen_as` says how each of a model's states is written in the table."""
        seen_as = seen_as or self.states
        codes = {entry: code for code, entry in enumerate(dict.fromkeys([frozenset(), *self.tips]))}
        allowed = numpy.array([[not entry or state in entry for state in seen_as] for entry in codes], float)
        column = numpy.array([[codes[entry]] for entry in self.tips], numpy.int16)
        letters = numpy.equal.outer(list(dict.fromkeys(seen_as)), seen_as).astype(float)
        return Patterns(names, column, allowed, numpy.ones(1), numpy.zeros(1, numpy.intp), letters)


def _spelling(name: str) -> str:
    """Newick writes a space as an underscore."""
    return name.replace(" ", "_")


def columns_by_tip(
    traits: TraitsLike, tree: Tree[float], chosen: Sequence[str]
) -> list[tuple[Column, list[list[str]]]]:
    """The chosen columns, each with the cells of every tip. A tip may have no row, or several."""
    names = tree.tip_names
    tips = {_spelling(name): k for k, name in enumerate(names)}
    require_distinct(map(_spelling, names))
    table = trait_table(traits, lambda cell: bool(cell) and _spelling(cell) in tips)
    rows: list[list[int]] = [[] for _ in names]
    unmatched = []
    for row, name in enumerate(table.species):
        if _spelling(name) in tips:
            rows[tips[_spelling(name)]].append(row)
        elif name or any(column.cells[row] for column in table.columns):
            unmatched.append(name or "(no name)")
    absent = [name for name, own in zip(names, rows, strict=True) if not own]
    _report_unmatched(list(dict.fromkeys(unmatched)), absent, len(names))
    return [
        (column, [[column.cells[row] for row in own] for own in rows])
        for column in _chosen(table.columns, chosen)
    ]


def _report_unmatched(extra: list[str], absent: list[str], tips: int) -> None:
    if len(absent) == tips:
        raise RatesymError(
            f"No name in the table is a tip of the tree. The table has {listed(extra, 3)}, and the tree has "
            f"{listed(absent, 3)}. Give each row the name of its tip."
        )
    if extra:
        hint = suggestion(extra[0], absent) if len(extra) == 1 else ""
        notify(f"Only in the table, and so left out: {listed(extra, _MOST_LISTED)}.{hint}")
    if absent:
        notify(f"Only in the tree, and so taken as unknown: {listed(absent, _MOST_LISTED)}.")


def _chosen(columns: list[Column], chosen: Sequence[str]) -> list[Column]:
    names = [column.name for column in columns]
    if not chosen:
        if len(columns) > 2:
            raise RatesymError(
                f"The table has several traits: {listed(names)}. Choose one with --column, or `column` in "
                "Python, or two for Pagel's test."
            )
        return columns
    if len(chosen) == 1 and chosen[0] not in names:
        chosen = [name.strip() for name in chosen[0].split(",")]
    if len(chosen) > 2 or len(set(chosen)) < len(chosen):
        raise RatesymError(
            f"Choose one column, or two different ones for Pagel's test, not {listed(chosen)}."
        )
    found = []
    for name in chosen:
        matches = [column for column in columns if column.name == name]
        matches = matches or [column for column in columns if column.name.casefold() == name.casefold()]
        if len(matches) > 1:
            raise RatesymError(f"The table has {len(matches)} columns called {name}. Rename all but one.")
        if not matches:
            raise RatesymError(
                f"The table has no trait {name}. Its traits are {listed(names)}.{suggestion(name, names)}"
            )
        found += matches
    return found


def _entry(cell: str, known: Sequence[str], has_plus: bool) -> list[str]:
    """The states that a cell allows, or none if it is missing."""
    cell = re.sub(r"^'(?=[-=+@])", "", cell)  # What keeps a spreadsheet from running it.
    if cell in known or (cell == "-" and has_plus):
        return [cell]
    if cell.casefold() in _MISSING:
        return []
    if bracketed := re.fullmatch(r"[{(\[]([^{}()\[\]]+)[})\]]", cell):  # As in NEXUS: {0 1}, or (01).
        cell = bracketed[1].strip()
        if not _SEPARATOR.search(cell) and cell not in known:
            cell = "/".join(cell if cell.isdigit() else cell.split())
    if re.fullmatch(r"\d+\.0+", cell):
        return [cell.partition(".")[0]]
    parts = _SEPARATOR.split(cell)
    if not all(parts):
        return [cell]
    return [] if "?" in parts else parts


def _one_spelling(words: Iterable[str], known: Sequence[str]) -> dict[str, str]:
    """Day and day are one state. A and a, or Aa and AA, are not, unless the known states say so."""
    folded = Counter(state.casefold() for state in known)
    usual = {state.casefold(): state for state in known if folded[state.casefold()] == 1}
    spellings = {}
    for word, _ in Counter(words).most_common():
        is_plain = len(word) > 2 and word in (word.lower(), word.upper(), word.capitalize())
        if word not in known and (is_plain or known):
            spellings[word] = usual.setdefault(word.casefold(), word)
    return {word: state for word, state in spellings.items() if word != state}


def character_of(
    column: Column, cells: list[list[str]], names: tuple[str, ...], known: Sequence[str] = ()
) -> Character:
    """`known` are states that a cell may spell out, though they look missing or polymorphic."""
    known = known or column.order
    distinct = dict.fromkeys(cell for own in cells for cell in own)
    entries = {cell: _entry(cell, known, "+" in distinct) for cell in distinct}
    if spellings := _one_spelling((word for own in cells for cell in own for word in entries[cell]), known):
        notify(
            f"In {column.name}, {listed(f'{word} was read as {state}' for word, state in spellings.items())}."
        )
    sets = {cell: frozenset(spellings.get(word, word) for word in entry) for cell, entry in entries.items()}
    tips = [frozenset().union(*(sets[cell] for cell in own)) for own in cells]
    found = frozenset().union(*sets.values())
    are_numbers = all(map(is_number, found)) and not any("%" in state or "," in state for state in found)
    if not found:
        raise RatesymError(f"No tip has a state for {column.name}.")
    known_tips = sum(map(bool, tips))
    has_fractions = are_numbers and any("." in state for state in found)
    if has_fractions and not known and len(found) > max(2, known_tips / 2):
        raise RatesymError(
            f"{column.name} seems to hold measurements, such as {listed(sorted(found)[:3])}. Group them into "
            "a few states, or choose another column."
        )
    if len(found) > MAX_STATES:
        raise RatesymError(
            f"{column.name} has {len(found)} different values, such as {listed(sorted(found)[:3])}. "
            f"A trait has a few discrete states, and at most {MAX_STATES}. Group the values, or choose "
            "another column."
        )
    if missing := [name for name, own, entry in zip(names, cells, tips, strict=True) if own and not entry]:
        marks = listed(repr(cell) if cell else "a blank" for cell, entry in sets.items() if not entry)
        notify(f"In {column.name}, {marks} was taken as unknown, for {listed(missing)}.")
    if several := [cell for cell, entry in sets.items() if len(entry) > 1]:
        notify(f"In {column.name}, each of these was taken to allow any of its states: {listed(several)}.")
    differing = [
        name for name, own in zip(names, cells, strict=True) if len({sets[c] for c in own if sets[c]}) > 1
    ]
    if differing:
        notify(
            f"In {column.name}, rows of one species differ, so any of them is allowed: {listed(differing)}."
        )
    if column.order:
        return Character(column.name, tuple(dict.fromkeys([*column.order, *sorted(found)])), tips, True)
    states = sorted(found, key=float) if are_numbers else sorted(found, key=natural_order)
    return Character(column.name, tuple(states), tips, are_numbers)


def with_states(character: Character, states: Sequence[str], owner: str) -> Character:
    """With these states in this order. They must include all that are seen."""
    seen = frozenset().union(*character.tips)
    if strangers := sorted(seen - set(states)):
        raise RatesymError(
            f"{character.name} has {listed(strangers)}, but the states of {owner} are {listed(states)}. "
            f"Use the same names in both.{suggestion(strangers[0], states)}"
        )
    return character._replace(states=tuple(states), is_ordered=True)


def joint(first: Character, second: Character) -> Character:
    """The pairs of states, with the second trait's changing fastest."""
    tips = [
        frozenset(f"{x}|{y}" for x in xs or first.states for y in ys or second.states if xs or ys)
        for xs, ys in zip(first.tips, second.tips, strict=True)
    ]
    states = tuple(f"{x}|{y}" for x in first.states for y in second.states)
    return Character(f"{first.name}|{second.name}", states, tips)
