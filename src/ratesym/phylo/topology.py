"""The one array form of a `Tree`, which the kernels of parsimony and likelihood work on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify
from ratesym.data.tree import Tree, notify_of_negative_lengths
from ratesym.phylo.tips import tip_numbers

Indices = NDArray[numpy.int64]

_LENGTH_IF_MISSING = 0.1


class Step(NamedTuple):
    node: int
    parent: int
    branch: int


class Topology(NamedTuple):
    """An unrooted binary tree, as the two `ends` and the length of each branch.

    Nodes are the sequences in order, any root as one more tip, and then the inner nodes. An inner branch of
    length exactly 0 stands for a multifurcation.
    """

    ends: Indices
    lengths: Vector

    @classmethod
    def uniform(cls, ends: Indices, length: float = 1.0) -> Topology:
        """With one length for all branches."""
        return cls(ends, numpy.full(len(ends), length))

    @property
    def tips(self) -> int:
        return (len(self.lengths) + 3) // 2

    def links(self) -> Indices:
        """The three branches of each node. A tip has its one branch three times."""
        by_node = numpy.argsort(self.ends.ravel(), kind="stable") // 2
        return numpy.append(by_node[: self.tips].repeat(3), by_node[self.tips :]).reshape(-1, 3)

    def walk(self, start: int) -> Iterator[Step]:
        """Every other node, in preorder."""
        neighbours = defaultdict(list)
        for branch, (first, second) in enumerate(self.ends.tolist()):
            neighbours[first].append(Step(second, first, branch))
            neighbours[second].append(Step(first, second, branch))
        stack = sorted(neighbours[start], reverse=True)
        while stack:
            step = stack.pop()
            yield step
            onward = [following for following in neighbours[step.node] if following.node != step.parent]
            stack += sorted(onward, reverse=True)

    def splits(self) -> dict[int, int]:
        """For each inner branch, a mask of the tips on the side away from tip 0."""
        below = defaultdict(int, {tip: 1 << tip for tip in range(self.tips)})
        splits = {}
        for node, parent, branch in reversed(list(self.walk(0))):
            below[parent] |= below[node]
            if min(node, parent) >= self.tips:
                splits[branch] = below[node]
        return splits

    def unrooted_splits(self, sequences: int) -> set[int]:
        """Without the root, multifurcations' stand-ins, and what parts a single sequence from the rest."""
        masks = {split % (1 << sequences) for branch, split in self.splits().items() if self.lengths[branch]}
        return {mask for mask in masks if 1 < mask.bit_count() < sequences - 1}

    def free_branches(self, sequences: int) -> Indices:
        """Those whose length can be fitted, which the root's stem and multifurcations' stand-ins cannot."""
        is_stem = (self.ends == sequences).any(axis=1) & (self.tips > sequences)
        return numpy.flatnonzero((self.lengths > 0) & ~is_stem)

    def rooted(self) -> Topology:
        """With a root in the middle of the longest branch."""
        root = self.tips
        joint = 2 * self.tips - 1
        longest = self.lengths.argmax()
        ends = self.ends + (self.ends >= root)
        far = ends[longest, 1]
        ends[longest, 1] = joint
        lengths = self.lengths.copy()
        lengths[longest] /= 2
        ends = numpy.vstack([ends, [joint, far], [joint, root]])
        return Topology(ends, numpy.append(lengths, [lengths[longest], 0.01]))

    def tree_nodes(self, sequences: int) -> list[Step]:
        """The nodes of `tree` after its first. Each parent is given by its place in that tree.

        The first node is the root if there is one, and otherwise the neighbour of the first sequence.
        """
        if self.tips == 2:
            return [Step(0, 0, 0), Step(1, 0, 0)]
        top = next(self.walk(sequences if self.tips > sequences else 0)).node
        places = {top: 0}
        steps = []
        for node, parent, branch in self.walk(top):
            places[node] = places[parent]
            if node < sequences or (node >= self.tips and self.lengths[branch]):
                steps.append(Step(node, places[parent], branch))
                places[node] = len(steps)
        return steps

    def tree(self, names: tuple[str, ...], branch_labels: Mapping[int, str] | None = None) -> Tree[float]:
        lengths = (self.lengths / 2 if self.tips == 2 else self.lengths).tolist()
        labels = branch_labels or {}
        rows = [
            (parent, names[node] if node < len(names) else labels.get(branch, ""), lengths[branch])
            for node, parent, branch in self.tree_nodes(len(names))
        ]
        return Tree(*zip((-1, "", None), *rows, strict=True))


def topology_of(
    tree: Tree[float],
    names: tuple[str, ...],
    is_rooted: bool,
    least: float | None = None,
    root_matters: bool = True,
) -> Topology:
    """With `least`, lengths are only a start: each is at least that, and a missing one is made up."""
    numbers = tip_numbers(tree, names)
    if least is None and None in tree.lengths[1:]:
        raise RatesymError(
            "Some branches of the tree have no length. Give them one, or have the lengths fitted."
        )
    notify_of_negative_lengths(tree)
    root = len(names)
    first_inner = root + 1 if is_rooted else root
    ends: list[tuple[int, int]] = []
    lengths: list[float] = []
    # For each node of the tree, its children's numbers and the lengths above them.
    below: defaultdict[int, list[tuple[int, float]]] = defaultdict(list)

    def joined(parts: list[tuple[int, float]], most: int) -> list[tuple[int, float]]:
        """Pairs are from far apart, so that a run of like sequences cannot make other states underflow."""
        while len(parts) > most:
            half = len(parts) // 2
            merged = []
            for pair in zip(parts[:half], parts[half:], strict=False):
                joint = first_inner + len(ends) // 2
                merged.append((joint, 0.0))
                ends.extend((joint, node) for node, _ in pair)
                lengths.extend(length for _, length in pair)
            parts = merged + parts[2 * half :]
        return parts

    top = 0
    while tree.parents.count(top) == 1:  # A stem counts only where the root is not at stationarity.
        top += 1
    root_stem = sum(max(length or 0.0, 0.0) for length in tree.lengths[1 : top + 1]) if least is None else 0.0
    for node in range(len(tree.parents) - 1, top, -1):
        number, stem = joined(below.pop(node), 1)[0] if node in below else (numbers[tree.labels[node]], 0.0)
        written = tree.lengths[node]
        length = _LENGTH_IF_MISSING if written is None else max(written, least or 0.0)
        below[tree.parents[node]].append((number, stem + length))
    if is_rooted and root_matters and len(below[top]) > 2:
        notify(
            "The model is not reversible, or does not start at stationarity, so the root matters. It is "
            "taken to be the tree's outermost node."
        )
    last_two = [*joined(below[top], 1), (root, root_stem)] if is_rooted else joined(below[top], 2)
    (first, first_length), (second, second_length) = last_two
    ends.append((first, second))
    lengths.append(first_length + second_length)
    return Topology(numpy.array(ends), numpy.array(lengths))
