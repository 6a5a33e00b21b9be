"""A compiled kernel: Fitch parsimony, improved by pruning and regrafting subtrees.

Tips are 0 to n - 1. The tree hangs from tip 0, whose one child is children[0, 0]. A set of states is a mask.
"""

from numpy import empty, empty_like, int32, int64, uint32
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


def improve(
    parents: NDArray[int64],
    children: NDArray[int64],
    down: NDArray[uint32],
    weights: NDArray[int32],
    visits: NDArray[int64],
) -> int:
    """Move each subtree to its best branch until none gains, and return the score. `visits` breaks ties."""
    tips, up, order = (len(parents) + 2) // 2, empty_like(down), empty(len(parents), int64)
    gained = True
    while gained:
        gained = False
        for node in visits:
            if node == 0 or parents[node] == 0:
                continue
            joint = parents[node]
            sibling = children[joint, 0] + children[joint, 1] - node
            replace_child(parents[joint], joint, sibling, parents, children)
            descend(node, tips, children, down, order)
            best, least, before = sibling, 2**40, 0
            for at in range(descend(children[0, 0], tips, children, down, order)):
                branch = order[at]
                above = parents[branch]
                if at == 0:
                    combine(down[0], down[0], up[branch])
                else:
                    combine(up[above], down[children[above, 0] + children[above, 1] - branch], up[branch])
                cost = int(join_cost(up[branch], down[branch], down[node], weights))
                if branch == sibling:
                    before = cost
                if cost < least or (cost == least and visits[branch] < visits[best]):
                    best, least = branch, cost
            gained = gained or least < before
            replace_child(parents[best], best, joint, parents, children)
            children[joint, 0], children[joint, 1], parents[best] = node, best, joint
    descend(children[0, 0], tips, children, down, order)
    score = int(join_cost(down[0], down[0], down[children[0, 0]], weights))
    for node in range(tips, len(parents)):
        left, right = down[children[node, 0]], down[children[node, 1]]
        score += int(join_cost(left, left, right, weights))
    return score
