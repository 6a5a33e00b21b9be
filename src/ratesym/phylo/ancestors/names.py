"""A name of its own for every inner node."""

import random
from collections import Counter, defaultdict
from dataclasses import replace

from ratesym.core.errors import listed, notify
from ratesym.data.tree import Tree
from ratesym.phylo.rooting import is_support
from ratesym.phylo.tips import tip_numbers


def inner_nodes(tree: Tree[float]) -> list[int]:
    return sorted(set(tree.parents[1:]))


def _own_names(tree: Tree[float]) -> dict[int, str]:
    """Numbers are supports, unless the root has one too and no inner node's label is missing or repeated."""
    labels = {node: tree.labels[node] for node in inner_nodes(tree)}
    uses = Counter(tree.labels)
    names = {node: label for node, label in labels.items() if label and uses[label] == 1}
    if len(names) == len(labels) and is_support(names[0]):
        return names
    return {node: name for node, name in names.items() if not is_support(name)}


def with_unique_names(tree: Tree[float]) -> Tree[float]:
    """An inner node without a name of its own gets Node and its place among them, counting from 1."""
    own = _own_names(tree)
    taken = set(tree.labels)
    labels = list(tree.labels)
    for place, node in enumerate(inner_nodes(tree), 1):
        if node not in own:
            labels[node] = f"Node{place}"
            while labels[node] in taken:
                labels[node] += "_"
    return replace(tree, labels=tuple(labels))


def with_names_from(given: Tree[float], tree: Tree[float], sequences: tuple[str, ...]) -> Tree[float]:
    """Fitting lengths rewrites a tree. A node gets back its name if it parts the tips as it did before."""
    if not (names := _own_names(given)):
        return tree
    places = {key: node for node, key in reversed(_partitions(tree, sequences).items())}
    keys = _partitions(given, sequences)
    labels = list(tree.labels)
    lost = []
    for node, name in names.items():
        if (place := places.pop(keys[node], None)) is None:
            lost.append(name)
        else:
            labels[place] = name
    if lost:
        notify(
            f"The fitted tree has no node for {listed(lost)}, since fitting lengths removes nodes with only "
            "two branches, such as a root. Root it with --outgroup, or keep the lengths as given."
        )
    return replace(tree, labels=tuple(labels))


def _partitions(tree: Tree[float], sequences: tuple[str, ...]) -> dict[int, frozenset[int]]:
    """For each inner node, the sets of tips beyond its branches. A set is a sum of long random numbers."""
    rng = random.Random(0)
    marks = [rng.getrandbits(128) for _ in sequences]
    numbers = tip_numbers(tree, sequences)
    below = defaultdict(int, {tip: marks[numbers[tree.labels[tip]]] for tip in tree.tips})
    sides = defaultdict(set)
    for node in range(len(tree.parents) - 1, 0, -1):
        below[tree.parents[node]] += below[node]
        sides[tree.parents[node]].add(below[node])
    return {node: frozenset({*sides[node], below[0] - below[node]} - {0}) for node in sorted(sides)}
