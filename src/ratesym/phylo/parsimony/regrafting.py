"""A kernel: Fitch parsimony, improved by pruning and regrafting subtrees.

A set of states is a bit mask. Each end of a branch has a row of sets, for the subtree that lies behind it.
"""

from typing import NamedTuple, TypeVar

from numpy import int32, uint32
from numpy.typing import NDArray

from ratesym.jit.markers import uncompiled_as
from ratesym.phylo.topology import Indices
from ratesym.phylo.traversal import move_joint, other_branches, other_end, tour

Sets = TypeVar("Sets", uint32, NDArray[uint32])


class Work(NamedTuple):
    """A `Topology`, with its state sets and room for a search."""

    tips: int
    ends: Indices
    links: Indices
    tour_branches: Indices
    tour_ends: Indices
    sets: NDArray[uint32]  # [tip, then end of a branch, then depth of a move; site]
    near_ends: Indices  # [branch]: its end that is nearer to the last tip.
    path: Indices  # [step]: the arguments of `push`.


def fitch[Sets: (uint32, NDArray[uint32])](left: Sets, right: Sets) -> Sets:
    """Fitch's rule, for one site or an array: the shared states if there are any, and otherwise all."""
    shared = uint32(left & right)
    return uint32(shared | uint32(left | right) * uint32(shared == 0))  # type: ignore[return-value]


def _combine_rows(w: Work, left: int, right: int, out: int) -> None:
    w.sets[out] = fitch(w.sets[left], w.sets[right])


@uncompiled_as(_combine_rows)
def combine(w: Work, left: int, right: int, out: int) -> None:
    for site in range(w.sets.shape[1]):
        w.sets[out, site] = fitch(w.sets[left, site], w.sets[right, site])


def _graft_cost_of_rows(w: Work, left: int, right: int, graft: int, weights: NDArray[int32]) -> int:
    return int(weights @ (fitch(w.sets[left], w.sets[right]) & w.sets[graft] == 0))


@uncompiled_as(_graft_cost_of_rows)
def graft_cost(w: Work, left: int, right: int, graft: int, weights: NDArray[int32]) -> int:
    """The changes that a subtree adds on the branch between two others."""
    cost = int32(0)
    for site in range(len(weights)):
        shared = uint32(fitch(w.sets[left, site], w.sets[right, site]) & w.sets[graft, site])
        cost = int32(cost + (int32(0) if shared else weights[site]))
    return int(cost)


def behind(w: Work, branch: int, node: int) -> int:
    """The row of sets for the subtree at one end of a branch."""
    if node < w.tips:
        return node
    return w.tips + 2 * branch + (1 if w.ends[branch, 1] == node else 0)


def beyond(w: Work, branch: int, node: int) -> int:
    """The row of sets for the subtree at the other end of a branch."""
    return behind(w, branch, other_end(w, branch, node))


def fill(w: Work) -> None:
    """Fitch's pass towards the last tip, and then away from it."""
    tour(w)
    for step in range(len(w.ends) - 1, -1, -1):
        branch = w.tour_branches[step]
        node = w.tour_ends[step]
        w.near_ends[branch] = other_end(w, branch, node)
        if node >= w.tips:
            left, right = other_branches(w, node, branch)
            combine(w, beyond(w, left, node), beyond(w, right, node), behind(w, branch, node))
    for step in range(len(w.ends)):
        branch = w.tour_branches[step]
        node = w.tour_ends[step]
        if node >= w.tips:
            left, right = other_branches(w, node, branch)
            above = beyond(w, branch, node)
            combine(w, above, beyond(w, right, node), behind(w, left, node))
            combine(w, above, beyond(w, left, node), behind(w, right, node))


def push(w: Work, top: int, branch: int, start: int, aside: int, depth: int, before: int) -> int:
    """Add a step from a node along one branch, where the subtree at `aside` joins the sets `before`."""
    w.path[top, 0] = branch
    w.path[top, 1] = start
    w.path[top, 2] = aside
    w.path[top, 3] = depth
    w.path[top, 4] = before
    return top + 1


def push_onward(w: Work, top: int, branch: int, start: int, depth: int, before: int) -> int:
    """Add the two steps that follow a branch, unless it ends at a tip."""
    node = other_end(w, branch, start)
    if node < w.tips:
        return top
    left, right = other_branches(w, node, branch)
    top = push(w, top, left, node, right, depth, before)
    return push(w, top, right, node, left, depth, before)


def best_branch(
    w: Work, joint: int, stem: int, radius: int, weights: NDArray[int32], ranks: Indices
) -> tuple[int, int]:
    """The branch on which a subtree costs least, or -1 for where it is, and what moving it there saves.

    Sets that point back along the path would hold the subtree, so they are made anew at each depth.
    """
    subtree = beyond(w, stem, joint)
    left, right = other_branches(w, joint, stem)
    at_present = graft_cost(w, beyond(w, left, joint), beyond(w, right, joint), subtree, weights)
    best = left
    least = at_present
    top = push_onward(w, 0, left, joint, 1, beyond(w, right, joint))
    top = push_onward(w, top, right, joint, 1, beyond(w, left, joint))
    while top:
        top -= 1
        branch = w.path[top, 0]
        start = w.path[top, 1]
        aside = w.path[top, 2]
        depth = w.path[top, 3]
        before = w.path[top, 4]
        near = w.tips + 2 * len(w.ends) + depth
        combine(w, before, beyond(w, aside, start), near)
        cost = graft_cost(w, near, beyond(w, branch, start), subtree, weights)
        if cost < least or (cost == least and ranks[branch] < ranks[best]):
            best = branch
            least = cost
        if depth < radius:
            top = push_onward(w, top, branch, start, depth + 1, near)
    return (-1 if best == left else best), at_present - least


def improve(w: Work, weights: NDArray[int32], order: Indices, radius: int) -> int:
    """Move each subtree to its best branch within the radius until none gains, and return the score.

    `order` is a permutation of the branches. It says which are pruned first, and breaks ties.
    """
    fill(w)
    has_gained = True
    while has_gained:
        has_gained = False
        for stem in order:
            joint = w.near_ends[stem]
            if joint < w.tips:
                continue
            target, saved = best_branch(w, joint, stem, radius, weights, order)
            if target >= 0:
                has_gained = has_gained or saved > 0
                kept, freed = other_branches(w, joint, stem)
                move_joint(w, joint, kept, freed, target)
                fill(w)
    last = w.tips - 1
    score = graft_cost(w, last, last, beyond(w, w.links[last, 0], last), weights)
    for step in range(len(w.ends)):
        node = w.tour_ends[step]
        if node >= w.tips:
            left, right = other_branches(w, node, w.tour_branches[step])
            first = beyond(w, left, node)
            score += graft_cost(w, first, first, beyond(w, right, node), weights)
    return score
