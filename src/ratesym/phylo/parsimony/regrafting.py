"""A compiled kernel: Fitch parsimony, improved by pruning and regrafting subtrees.

Tips are 0 to n - 1. The tree hangs from tip 0, whose one child is children[0, 0]. A set of states is a mask.
"""

from numpy import empty, int32, int64, uint32
from numpy.typing import NDArray


def combine(left: NDArray[uint32], right: NDArray[uint32], out: NDArray[uint32]) -> None:
    for k in range(len(out)):
        shared = left[k] & right[k]
        out[k] = shared if shared else left[k] | right[k]


def join_cost(
    above: NDArray[uint32], below: NDArray[uint32], graft: NDArray[uint32], weights: NDArray[int32]
) -> int32:
    total = int32(0)
    for k in range(len(weights)):
        shared = uint32(above[k] & below[k])
        edge = shared if shared else uint32(above[k] | below[k])
        total = int32(total + (int32(0) if uint32(edge & graft[k]) else weights[k]))
    return total


def descend(
    top: int, tips: int, children: NDArray[int64], down: NDArray[uint32], order: NDArray[int64]
) -> int:
    """List the nodes under `top`, parents first, and fill in their sets. Returns how many there are."""
    order[0], count, at = top, 1, 0
    while at < count:
        if order[at] >= tips:
            order[count], order[count + 1] = children[order[at], 0], children[order[at], 1]
            count += 2
        at += 1
    for at in range(count - 1, -1, -1):
        if order[at] >= tips:
            combine(down[children[order[at], 0]], down[children[order[at], 1]], down[order[at]])
    return count


def replace_child(parent: int, old: int, new: int, parents: NDArray[int64], children: NDArray[int64]) -> None:
    children[parent, 0 if children[parent, 0] == old else 1] = new
    parents[new] = parent


def fill(
    parents: NDArray[int64], children: NDArray[int64], sets: NDArray[uint32], order: NDArray[int64]
) -> None:
    """sets[node] is for what lies below a node, and sets[nodes + node] for the rest of the tree."""
    nodes = len(parents)
    combine(sets[0], sets[0], sets[nodes + children[0, 0]])
    for node in order[1 : descend(children[0, 0], (nodes + 2) // 2, children, sets, order)]:
        above = parents[node]
        combine(sets[nodes + above], sets[children[above, 0] + children[above, 1] - node], sets[nodes + node])


def best_branch(
    node: int,
    radius: int,
    parents: NDArray[int64],
    children: NDArray[int64],
    sets: NDArray[uint32],
    weights: NDArray[int32],
    visits: NDArray[int64],
    path: NDArray[int64],
) -> tuple[int, int]:
    """The node above which a subtree costs least, and what moving it there saves.

    A step of the path is a branch, whether it is climbed, its depth, and the two sets that meet before it.
    Sets that point back along the path do not hold the subtree, so they stay valid.
    """
    nodes, joint = len(parents), parents[node]
    sibling = children[joint, 0] + children[joint, 1] - node
    before = int(join_cost(sets[nodes + joint], sets[sibling], sets[node], weights))
    best, least = sibling, before
    top = onward(sibling, 0, 1, nodes + joint, parents, children, path, 0)
    top = onward(joint, 1, 1, sibling, parents, children, path, top)
    while top:
        top -= 1
        branch, is_climbed, depth, near = path[top, 0], path[top, 1], path[top, 2], 2 * nodes + path[top, 2]
        combine(sets[path[top, 3]], sets[path[top, 4]], sets[near])
        cost = int(join_cost(sets[near], sets[branch + nodes * is_climbed], sets[node], weights))
        if cost < least or (cost == least and visits[branch] < visits[best]):
            best, least = branch, cost
        if depth < radius:
            top = onward(branch, is_climbed, depth + 1, near, parents, children, path, top)
    return best, before - least


def onward(
    branch: int,
    is_climbed: int,
    depth: int,
    near: int,
    parents: NDArray[int64],
    children: NDArray[int64],
    path: NDArray[int64],
    top: int,
) -> int:
    """Add the two steps that follow a branch, if it does not end at a tip."""
    fork = parents[branch] if is_climbed else branch
    if fork < (len(parents) + 2) // 2:
        return top
    left, right = children[fork, 0], children[fork, 1]
    if is_climbed:
        left, right = left + right - branch, fork
    path[top, 0], path[top, 1], path[top, 4] = left, 0, right + len(parents) * is_climbed
    path[top + 1, 0], path[top + 1, 1], path[top + 1, 4] = right, is_climbed, left
    path[top, 2], path[top, 3], path[top + 1, 2], path[top + 1, 3] = depth, near, depth, near
    return top + 2


def improve(
    parents: NDArray[int64],
    children: NDArray[int64],
    down: NDArray[uint32],
    weights: NDArray[int32],
    visits: NDArray[int64],
    radius: int,
) -> int:
    """Move each subtree to its best branch within the radius until none gains, and return the score.

    `down` has room for three sets for each node, and begins with the tips'. `visits` breaks ties.
    """
    tips, order, path = (
        (len(parents) + 2) // 2,
        empty(len(parents), int64),
        empty((len(parents) + 4, 5), int64),
    )
    fill(parents, children, down, order)
    gained = True
    while gained:
        gained = False
        for node in visits:
            if node == 0 or parents[node] == 0:
                continue
            joint = parents[node]
            sibling = children[joint, 0] + children[joint, 1] - node
            best, saved = best_branch(node, radius, parents, children, down, weights, visits, path)
            if best != sibling:
                gained = gained or saved > 0
                replace_child(parents[joint], joint, sibling, parents, children)
                replace_child(parents[best], best, joint, parents, children)
                children[joint, 0], children[joint, 1], parents[best] = node, best, joint
                fill(parents, children, down, order)
    score = int(join_cost(down[0], down[0], down[children[0, 0]], weights))
    for node in range(tips, len(parents)):
        left, right = down[children[node, 0]], down[children[node, 1]]
        score += int(join_cost(left, left, right, weights))
    return score
