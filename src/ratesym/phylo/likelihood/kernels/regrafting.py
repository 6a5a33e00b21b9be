"""Pruning a subtree and regrafting it elsewhere. At a distance of one, that is an interchange (NNI).

A subtree hangs by its `stem` from an inner node, its `joint`.
"""

from ratesym.jit.markers import not_inlined
from ratesym.phylo.likelihood.kernels.branches import linear_step, optimise
from ratesym.phylo.likelihood.kernels.pruning import across, combine
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH, MAX_RADIUS, Moves, Work
from ratesym.phylo.traversal import move_joint, other_branches, other_end, tour

# In units of log-likelihood: how far a subtree's rough score may fall before a path is given up, how near
# it must come to be tried properly, what a move must gain, and how closely its branches are fitted.
DROP = 20.0
MARGIN = 6.0
LEAST_GAIN = 0.02
ROUGH = 0.3
# Scores this close are a tie, which the first wins. Rounding, which compiling changes, must not choose.
TIE = 1e-8


@not_inlined
def regraft(w: Work, joint: int, stem: int, target: int) -> int:
    """Move a subtree to the middle of a branch, and return the branch that it left."""
    kept, freed = other_branches(w, joint, stem)
    right = other_end(w, freed, joint)
    if w.facing[right] == freed:
        w.facing[right] = kept
    far = w.ends[target, 1]
    if w.facing[far] == target:
        w.facing[far] = freed
    w.facing[joint] = -1
    move_joint(w, joint, kept, freed, target)
    w.lengths[kept] = min(w.lengths[kept] + w.lengths[freed], MAX_LENGTH)
    w.lengths[target] = w.lengths[freed] = max(w.lengths[target] / 2, w.least_length)
    return kept


def save(w: Work, moves: Moves) -> None:
    for node in range(len(w.links)):
        for k in range(3):
            moves.saved_links[node, k] = w.links[node, k]
        moves.saved_facing[node] = w.facing[node]
        w.is_recomputed[node] = 0
    for branch in range(len(w.lengths)):
        for side in range(2):
            moves.saved_ends[branch, side] = w.ends[branch, side]
        moves.saved_lengths[branch] = w.lengths[branch]


def restore(w: Work, moves: Moves) -> None:
    for node in range(len(w.links)):
        for k in range(3):
            w.links[node, k] = moves.saved_links[node, k]
        w.facing[node] = -1 if w.is_recomputed[node] else moves.saved_facing[node]
    for branch in range(len(w.lengths)):
        for side in range(2):
            w.ends[branch, side] = moves.saved_ends[branch, side]
        w.lengths[branch] = moves.saved_lengths[branch]


@not_inlined
def mark_near(w: Work, moves: Moves, branch: int) -> None:
    for side in range(2):
        node = w.ends[branch, side]
        if node >= w.tips:
            moves.is_pending[node] = 1
            for k in range(3):
                moves.is_pending[other_end(w, w.links[node, k], node)] = 1


def push_onward(w: Work, moves: Moves, top: int, node: int, way: int, depth: int) -> int:
    """Add to the path the two branches that lead on from a node, which was reached by the branch `way`."""
    if node >= w.tips:
        for target in other_branches(w, node, way):
            moves.path[top, 0] = node
            moves.path[top, 1] = way
            moves.path[top, 2] = depth
            moves.path[top, 3] = target
            top += 1
    return top


def scout(
    w: Work, moves: Moves, joint: int, stem: int, floor: float
) -> tuple[tuple[float, int], tuple[float, int]]:
    """The two best branches for a subtree, each after its rough score, without moving it.

    All nodes face the stem. A path is given up where scores fall below `floor`.
    """
    subtree = other_end(w, stem, joint)
    left, right = other_branches(w, joint, stem)
    scratch = len(w.links)
    best = second = (-1e300, -1)
    top = 0
    for way in (left, right):
        top = push_onward(w, moves, top, other_end(w, way, joint), way, 1)
    while top:
        top -= 1
        node = moves.path[top, 0]
        way = moves.path[top, 1]
        depth = moves.path[top, 2]
        target = moves.path[top, 3]
        aside = w.links[node, 0] + w.links[node, 1] + w.links[node, 2] - way - target
        if depth == 1:
            source = other_end(w, left + right - way, joint)
            length = w.lengths[left] + w.lengths[right]
        else:
            source = scratch + depth - 1
            length = w.lengths[way]
        combine(w, source, length, other_end(w, aside, node), w.lengths[aside], scratch + depth)
        far = other_end(w, target, node)
        half = w.lengths[target] / 2
        combine(w, scratch + depth, half, far, half, scratch)
        score = across(w, scratch, subtree, w.lengths[stem])
        if score > floor and subtree != w.root:
            score += linear_step(w, w.lengths[stem], 10 * ROUGH)[1]
        if score > best[0] + TIE:
            second = best
            best = (score, target)
        elif score > second[0] + TIE:
            second = (score, target)
        if depth < MAX_RADIUS and score > floor:
            top = push_onward(w, moves, top, far, target, depth + 1)
    return best, second


def try_move(w: Work, moves: Moves, joint: int, stem: int, target: int, to_beat: float) -> bool:
    """Keep the move if it wins once the branches around it are fitted. A hopeless one is dropped early."""
    save(w, moves)
    left_behind = regraft(w, joint, stem, target)
    log_likelihood = to_beat
    for tolerance in (ROUGH, ROUGH / 10):
        for branch in other_branches(w, joint, stem):
            optimise(w, branch, ROUGH)
        log_likelihood = optimise(w, stem, ROUGH)
        if log_likelihood < to_beat - MARGIN / 2:
            break
        log_likelihood = optimise(w, left_behind, tolerance)
        if log_likelihood < to_beat - MARGIN / 10:
            break
    if log_likelihood < to_beat:
        restore(w, moves)
        return False
    mark_near(w, moves, left_behind)
    for k in range(3):
        mark_near(w, moves, w.links[joint, k])
    return True


def climb(w: Work, moves: Moves, most_joints: int) -> float:
    """Try the subtrees at some of the pending joints, and return how many moves were kept."""
    tour(w)
    kept = 0
    for step in range(len(w.lengths)):
        joint = w.tour_ends[step]
        if joint < w.tips or not moves.is_pending[joint]:
            continue
        moves.is_pending[joint] = 0
        for k in range(3):
            stem = w.links[joint, k]
            current = optimise(w, stem, ROUGH / 10)
            for score, target in scout(w, moves, joint, stem, current - DROP):
                if score > current - MARGIN and try_move(w, moves, joint, stem, target, current + LEAST_GAIN):
                    kept += 1
                    break
        most_joints -= 1
        if not most_joints:
            break
    return kept


def shake(w: Work, moves: Moves, joint: int, choice: int, steps: int) -> None:
    """Move a subtree at a joint some steps away, whatever it costs. The digits of `choice` pick the way."""
    stem = w.links[joint, choice % 3]
    choice //= 3
    node = joint
    target = stem
    for step in range(steps + 1):
        first, second = other_branches(w, node, target)
        target = first if choice & 1 else second
        choice >>= 1
        node = other_end(w, target, node)
        if node < w.tips:
            if not step:
                return
            break
    mark_near(w, moves, regraft(w, joint, stem, target))
    mark_near(w, moves, stem)
