"""Pruning a subtree and regrafting it elsewhere. At a distance of one, that is an interchange (NNI)."""

from typing import Any

from ratesym.jit.markers import not_inlined
from ratesym.phylo.likelihood.kernels.branches import linear_step, optimise
from ratesym.phylo.likelihood.kernels.pruning import across, combine, other_branches, other_end, tour
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH, Work

LEAST_GAIN = 0.02
ROUGH = 0.3


def relink(w: Work, node: int, old: int, new: int) -> None:
    for k in range(3):
        w.links[node, k] = new if w.links[node, k] == old else w.links[node, k]
    w.facing[node] = new if w.facing[node] == old else w.facing[node]


@not_inlined
def regraft(w: Work, joint: int, stem: int, target: int) -> int:
    """Move a joint, with what hangs from its `stem`, to the middle of a branch. Returns the one it left."""
    kept, freed = other_branches(w, joint, stem)
    left, right = other_end(w, kept, joint), other_end(w, freed, joint)
    w.ends[kept, 0], w.ends[kept, 1] = left, right
    w.lengths[kept] = min(w.lengths[kept] + w.lengths[freed], MAX_LENGTH)
    relink(w, right, freed, kept)
    far = w.ends[target, 1]
    w.ends[target, 1], w.ends[freed, 0], w.ends[freed, 1] = joint, joint, far
    w.lengths[target] = w.lengths[freed] = max(w.lengths[target] / 2, w.least_length)
    relink(w, far, target, freed)
    relink(w, joint, kept, target)
    w.facing[joint] = -1
    return kept


def save(w: Work) -> None:
    for node in range(len(w.links)):
        for k in range(3):
            w.saved_nodes[node, k] = w.links[node, k]
        w.saved_nodes[node, 3], w.written[node] = w.facing[node], 0
    for branch in range(len(w.lengths)):
        w.saved_ends[branch, 0], w.saved_ends[branch, 1] = w.ends[branch, 0], w.ends[branch, 1]
        w.saved_lengths[branch] = w.lengths[branch]


def restore(w: Work) -> None:
    for node in range(len(w.links)):
        for k in range(3):
            w.links[node, k] = w.saved_nodes[node, k]
        w.facing[node] = -1 if w.written[node] else w.saved_nodes[node, 3]
    for branch in range(len(w.lengths)):
        w.ends[branch, 0], w.ends[branch, 1] = w.saved_ends[branch, 0], w.saved_ends[branch, 1]
        w.lengths[branch] = w.saved_lengths[branch]


@not_inlined
def mark_near(w: Work, branch: int) -> None:
    for side in range(2):
        node = w.ends[branch, side]
        for k in range(3 if node >= w.tips else 0):
            w.pending[node] = w.pending[other_end(w, w.links[node, k], node)] = 1


def scout(w: Work, joint: int, stem: int, radius: int, floor: float) -> Any:
    """The two best branches for a subtree and their rough scores, without moving it.

    All nodes face the stem. A path is given up where scores fall below `floor`.
    """
    subtree, (left, right), scratch, top = (
        other_end(w, stem, joint),
        other_branches(w, joint, stem),
        len(w.links),
        -1,
    )
    best, second = (-1e300, -1), (-1e300, -1)
    for way in (left, right):
        node = other_end(w, way, joint)
        if node >= w.tips:
            for target in other_branches(w, node, way):
                top += 1
                w.path[top, 0], w.path[top, 1], w.path[top, 2], w.path[top, 3] = node, way, target, 1
    while top >= 0:
        node, way, target, depth = w.path[top, 0], w.path[top, 1], w.path[top, 2], w.path[top, 3]
        top, aside = top - 1, w.links[node, 0] + w.links[node, 1] + w.links[node, 2] - way - target
        source, length = scratch + depth - 1, w.lengths[way]
        if depth == 1:
            source, length = other_end(w, left + right - way, joint), w.lengths[left] + w.lengths[right]
        combine(w, source, length, other_end(w, aside, node), w.lengths[aside], scratch + depth)
        far, half = other_end(w, target, node), w.lengths[target] / 2
        combine(w, scratch + depth, half, far, half, scratch)
        score = across(w, scratch, subtree, w.lengths[stem])
        if score > floor and subtree != w.root:
            score += linear_step(w, w.lengths[stem], 10 * ROUGH)[1]
        if score > best[0]:
            best, second = (score, target), best
        elif score > second[0]:
            second = (score, target)
        if far >= w.tips and depth < radius and score > floor:
            for onward in other_branches(w, far, target):
                top += 1
                w.path[top, 0], w.path[top, 1], w.path[top, 2], w.path[top, 3] = (
                    far,
                    target,
                    onward,
                    depth + 1,
                )
    return best, second


def try_move(w: Work, joint: int, stem: int, target: int, to_beat: float, margin: float) -> bool:
    """Keep the move if it wins once the branches around it are fitted. A hopeless one is dropped early."""
    save(w)
    left_behind = regraft(w, joint, stem, target)
    value = to_beat
    for sweep in range(2):
        for branch in other_branches(w, joint, stem):
            optimise(w, branch, ROUGH)
        value = optimise(w, stem, ROUGH)
        if value < to_beat - margin / 2:
            break
        value = optimise(w, left_behind, ROUGH / (1 + 9 * sweep))
        if value < to_beat - margin / 10:
            break
    if value < to_beat:
        restore(w)
        return False
    mark_near(w, left_behind)
    for k in range(3):
        mark_near(w, w.links[joint, k])
    return True


def climb(w: Work, radius: int, drop: float, margin: float, most: int) -> float:
    """Try the subtrees at up to `most` pending nodes, and return how many moves were kept."""
    tour(w)
    moves = 0
    for at in range(len(w.lengths)):
        joint = w.queue[2, at]
        if joint < w.tips or not w.pending[joint]:
            continue
        w.pending[joint], most = 0, most - 1
        for k in range(3):
            stem = w.links[joint, k]
            current = optimise(w, stem, ROUGH / 10)
            for score, target in scout(w, joint, stem, radius, current - drop):
                if score > current - margin and try_move(
                    w, joint, stem, target, current + LEAST_GAIN, margin
                ):
                    moves += 1
                    break
        if not most:
            break
    return moves


def shake(w: Work, joint: int, choice: int, steps: int) -> None:
    """Move a subtree at a joint some steps away, whatever it costs. The digits of `choice` pick the way."""
    stem = w.links[joint, choice % 3]
    node, target, choice = joint, stem, choice // 3
    for step in range(steps + 1):
        first, second = other_branches(w, node, target)
        target, choice = first if choice & 1 else second, choice >> 1
        node = other_end(w, target, node)
        if node < w.tips:
            if not step:
                return
            break
    mark_near(w, regraft(w, joint, stem, target))
    mark_near(w, stem)
