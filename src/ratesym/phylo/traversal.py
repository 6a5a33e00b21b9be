"""Walking and rearranging a `Topology` inside a compiled kernel, for parsimony and likelihood alike."""

from typing import Protocol

from ratesym.jit.markers import not_inlined
from ratesym.phylo.topology import Indices


class Linked(Protocol):
    """A kernel's work space. It holds a `Topology`'s `tips`, `ends` and `links`, and room for `tour`."""

    @property
    def tips(self) -> int: ...
    @property
    def ends(self) -> Indices: ...
    @property
    def links(self) -> Indices: ...
    @property
    def tour_branches(self) -> Indices: ...
    @property
    def tour_ends(self) -> Indices: ...


def other_end(tree: Linked, branch: int, node: int) -> int:
    return tree.ends[branch, 0] + tree.ends[branch, 1] - node


def other_branches(tree: Linked, node: int, branch: int) -> tuple[int, int]:
    """The two other branches of an inner node."""
    if tree.links[node, 0] == branch:
        return tree.links[node, 1], tree.links[node, 2]
    if tree.links[node, 1] == branch:
        return tree.links[node, 0], tree.links[node, 2]
    return tree.links[node, 0], tree.links[node, 1]


@not_inlined
def tour(tree: Linked) -> None:
    """List the branches depth first from the last tip in `tour_branches`, and their far ends in `tour_ends`.

    Branches that wait for their turn are stacked at the back of the same arrays.
    """
    top = len(tree.ends) - 1
    tree.tour_branches[top] = tree.links[tree.tips - 1, 0]
    tree.tour_ends[top] = other_end(tree, tree.tour_branches[top], tree.tips - 1)
    for step in range(len(tree.ends)):
        branch = tree.tour_branches[top]
        far = tree.tour_ends[top]
        top += 1
        tree.tour_branches[step] = branch
        tree.tour_ends[step] = far
        if far >= tree.tips:
            for onward in other_branches(tree, far, branch):
                top -= 1
                tree.tour_branches[top] = onward
                tree.tour_ends[top] = other_end(tree, onward, far)


def relink(tree: Linked, node: int, old: int, new: int) -> None:
    for k in range(3):
        if tree.links[node, k] == old:
            tree.links[node, k] = new


def move_joint(tree: Linked, joint: int, kept: int, freed: int, target: int) -> None:
    """Take an inner node from between two of its branches, and put it in the middle of the `target` branch.

    The branch `kept` closes the gap. The branch `freed` becomes the half of `target` at its second end.
    """
    left = other_end(tree, kept, joint)
    right = other_end(tree, freed, joint)
    tree.ends[kept, 0] = left
    tree.ends[kept, 1] = right
    relink(tree, right, freed, kept)
    far = tree.ends[target, 1]
    tree.ends[target, 1] = joint
    tree.ends[freed, 0] = joint
    tree.ends[freed, 1] = far
    relink(tree, far, target, freed)
    relink(tree, joint, kept, target)
