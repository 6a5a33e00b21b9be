"""Trees as the lists of branches that the kernels work on."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify, suggestion
from ratesym.data.tree import Tree, notify_of_negative_lengths
from ratesym.phylo.likelihood.tips import tip_spellings


class Topology(NamedTuple):
    """An unrooted binary tree. Nodes are the sequences in order, any root as one more tip, then the rest.

    An inner branch of length exactly 0 stands for a multifurcation.
    """

    ends: Any
    lengths: Vector

    @property
    def tips(self) -> int:
        return (len(self.lengths) + 3) // 2

    def walk(self, start: int) -> Iterator[tuple[int, int, int]]:
        """Each other node in preorder, with its parent and the branch between them."""
        neighbours = defaultdict(list)
        for branch, (a, b) in enumerate(self.ends.tolist()):
            neighbours[a].append((b, a, branch))
            neighbours[b].append((a, b, branch))
        stack = sorted(neighbours[start], reverse=True)
        while stack:
            node, parent, _ = step = stack.pop()
            yield step
            stack += sorted((onward for onward in neighbours[node] if onward[0] != parent), reverse=True)

    def splits(self) -> dict[int, int]:
        """For each inner branch, a mask of the tips on the side away from tip 0."""
        below, found = defaultdict(int, {tip: 1 << tip for tip in range(self.tips)}), {}
        for node, parent, branch in reversed(list(self.walk(0))):
            below[parent] |= below[node]
            if min(node, parent) >= self.tips:
                found[branch] = below[node]
        return found

    def unrooted_splits(self, sequences: int) -> set[int]:
        """Without the root, multifurcations' stand-ins, and what parts a single sequence from the rest."""
        masks = {split % (1 << sequences) for branch, split in self.splits().items() if self.lengths[branch]}
        return {mask for mask in masks if 1 < mask.bit_count() < sequences - 1}

    def free_branches(self, sequences: int) -> Any:
        """Those whose length can be fitted, which the root's stem and multifurcations' stand-ins cannot."""
        is_stem = (self.ends == sequences).any(axis=1) & (self.tips > sequences)
        return numpy.flatnonzero((self.lengths > 0) & ~is_stem)

    def shown(self, sequences: int) -> list[tuple[int, int, int]]:
        """In preorder, each node below the top, the place of its parent, and its branch.

        The top, at place 0, is the root if there is one, and else beside the first sequence.
        """
        if self.tips == 2:
            return [(0, 0, 0), (1, 0, 0)]
        top = next(self.walk(sequences if self.tips > sequences else 0))[0]
        places, rows = {top: 0}, []
        for node, parent, branch in self.walk(top):
            places[node] = places[parent]
            if node < sequences or (node >= self.tips and self.lengths[branch]):
                rows.append((node, places[parent], branch))
                places[node] = len(rows)
        return rows

    def tree(self, names: tuple[str, ...], labels: Mapping[int, str] | None = None) -> Tree[float]:
        """`labels` go by branch."""
        lengths = (self.lengths / (2 if self.tips == 2 else 1)).tolist()
        rows = [
            (parent, names[node] if node < len(names) else (labels or {}).get(branch, ""), lengths[branch])
            for node, parent, branch in self.shown(len(names))
        ]
        return Tree(*zip((-1, "", None), *rows, strict=True))


def _tip_numbers(tree: Tree[float], names: tuple[str, ...]) -> dict[str, int]:
    numbers = tip_spellings(names)
    found = [numbers.get(name, -1) for name in tree.tip_names]
    if sorted(found) != list(range(len(names))):
        in_tree = set(found)
        extra = [name for name, k in zip(tree.tip_names, found, strict=True) if k < 0]
        absent = [name for k, name in enumerate(names) if k not in in_tree]
        parts = [
            f" Only in the {where}: {listed(some, 30)}."
            for where, some in (("tree", extra), ("alignment", absent))
            if some
        ]
        hint = suggestion(extra[0], absent) if len(extra) == 1 else ""
        raise RatesymError(
            f"The tree and the alignment must have the same names, once each.{''.join(parts)}{hint}"
        )
    return numbers


def topology_of(
    tree: Tree[float], names: tuple[str, ...], is_rooted: bool, least: float | None = None
) -> Topology:
    """With `least`, lengths are only a start: each is at least that, and a missing one is made up."""
    numbers, given = _tip_numbers(tree, names), tree.lengths[1:]
    if least is None and None in given:
        raise RatesymError(
            "Some branches of the tree have no length. Give them one, or have the lengths fitted."
        )
    notify_of_negative_lengths(tree)
    ends, lengths, below = (
        list[tuple[int, int]](),
        list[float](),
        defaultdict[int, list[tuple[int, float]]](list),
    )

    def joined(parts: list[tuple[int, float]], most: int) -> list[tuple[int, float]]:
        """Pairs are from far apart, so that a run of like sequences cannot make other states underflow."""
        while len(parts) > most:
            half, merged = len(parts) // 2, []
            for pair in zip(parts[:half], parts[half:], strict=False):
                merged.append((len(names) + is_rooted + len(ends) // 2, 0.0))
                ends.extend((merged[-1][0], node) for node, _ in pair)
                lengths.extend(length for _, length in pair)
            parts = merged + parts[2 * half :]
        return parts

    top = 0
    while tree.parents.count(top) == 1:  # A stem below the root changes nothing.
        top += 1
    for node in range(len(tree.parents) - 1, top, -1):
        ((number, stem),) = (
            joined(below.pop(node), 1) if node in below else [(numbers[tree.labels[node]], 0.0)]
        )
        length = 0.1 if (written := tree.lengths[node]) is None else max(written, least or 0.0)
        below[tree.parents[node]].append((number, stem + length))
    if is_rooted and len(below[top]) > 2:
        notify(
            "The model is not reversible, so the root matters. It is taken to be the tree's outermost node."
        )
    (a, first), (b, second) = (
        [*joined(below[top], 1), (len(names), 0.0)] if is_rooted else joined(below[top], 2)
    )
    return Topology(numpy.array([*ends, (a, b)]), numpy.array([*lengths, first + second]))
