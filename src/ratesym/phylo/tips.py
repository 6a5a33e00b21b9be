"""Matching the tips of a given tree to the sequences of an alignment."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ratesym.core.errors import RatesymError, listed, notify, suggestion
from ratesym.data.tree import Tree
from ratesym.io.newick import MARK


def _spellings(names: tuple[str, ...]) -> dict[str, int]:
    """Each sequence's position, by its name. Newick writes a space as an underscore, so that serves too."""
    underscored = {name.replace(" ", "_"): k for k, name in enumerate(names)}
    return underscored | {name: k for k, name in enumerate(names)}


def require_distinct(tip_names: Iterable[str]) -> None:
    if repeated := [name or "(no name)" for name, count in Counter(tip_names).items() if count > 1]:
        raise RatesymError(f"Each tip needs a name of its own, but the tree repeats {listed(repeated)}.")


def tip_numbers(tree: Tree[float], names: tuple[str, ...]) -> dict[str, int]:
    """Each tip's position among the sequences, which must be the same as the tips."""
    numbers = _spellings(names)
    found = [numbers.get(name, -1) for name in tree.tip_names]
    if sorted(found) == list(range(len(names))):
        return numbers
    in_tree = set(found)
    extra = [name for name in tree.tip_names if name not in numbers]
    absent = [name for k, name in enumerate(names) if k not in in_tree]
    message = "The tree and the alignment must have the same names, once each."
    if extra:
        message += f" Only in the tree: {listed(extra, 30)}."
    if absent:
        message += f" Only in the alignment: {listed(absent, 30)}."
    if len(extra) == 1:
        message += suggestion(extra[0], absent)
    raise RatesymError(message)


def matched_tree(tree: Tree[float], names: tuple[str, ...], kept: tuple[str, ...]) -> Tree[float]:
    """The tree with any numbered tips named, and without the sequences of `names` that are not `kept`."""
    tree = _with_numbers_named(_without_marks(tree, names), names)
    positions = _spellings(names)
    left_out = set(names) - set(kept)
    labels = {label for label, position in positions.items() if names[position] in left_out}
    dropped = {tip for tip in tree.tips if tree.labels[tip] in labels}
    return tree.without(dropped) if 0 < len(dropped) < len(tree.tips) else tree


def _without_marks(tree: Tree[float], names: tuple[str, ...]) -> Tree[float]:
    """In a#1, only the sequences' names tell PAML's mark from the end of a name."""
    known = _spellings(names)
    marked = [tip for tip in tree.tips if tree.labels[tip] not in known]
    labels = list(tree.labels)
    for tip in marked:
        plain = re.sub(rf"\s*{MARK}$", "", labels[tip])
        if plain in known or plain.isdigit():
            labels[tip] = plain
    return replace(tree, labels=tuple(labels)) if marked else tree


def _with_numbers_named(tree: Tree[float], names: tuple[str, ...]) -> Tree[float]:
    """PAML numbers tips by the alignment's order. That is not assumed if a number names another sequence."""
    by_number = {str(k): name for k, name in enumerate(names, start=1)}
    if sorted(tree.tip_names) != sorted(by_number) or set(names) == by_number.keys():
        return tree
    if any(by_number.get(name, name) != name for name in names):
        return tree
    notify(
        f"The tree's tips are numbered 1 to {len(names)}, so they were matched to the sequences by "
        f"position: 1 is {names[0]}, and {len(names)} is {names[-1]}."
    )
    labels = list(tree.labels)
    for tip in tree.tips:
        labels[tip] = by_number[labels[tip]]
    return replace(tree, labels=tuple(labels))
