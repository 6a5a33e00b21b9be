"""Finding hidden rate classes: Q = D ⊗ B + S ⊗ I, for a diagonal D."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import sympy

from ratesym.algebra.structure.block import Arithmetic, Block
from ratesym.algebra.structure.graphs import components, members, named_coordinate, refined
from ratesym.algebra.structure.kinds import HiddenClasses

_MOST_GROUPINGS = 300


def _groupings(block: Block) -> Iterator[list[int]]:
    """Ways to join the states into groups of one size, by taking some of the rates to be switches."""
    edges = defaultdict(list)
    for i, j in block.edges:
        edges[block.rate(i, j)].append((i, j))
    # A switch occurs once for each visible state.
    repeated = [pairs for pairs in edges.values() if len(pairs) > 1]
    seen: set[tuple[int, ...]] = set()
    pending = [list(range(block.size))]
    while pending and len(seen) < _MOST_GROUPINGS:
        known = [(group[0], state) for group in members(pending.pop()) for state in group[1:]]
        for pairs in repeated:
            grouping = components(block.size, [*known, *pairs])
            groups = members(grouping)
            if tuple(grouping) in seen or len(groups) == 1 or 2 * max(map(len, groups)) > block.size:
                continue
            seen.add(tuple(grouping))
            if len(set(map(len, groups))) == 1:
                yield grouping
            pending.append(grouping)
        pending.sort(key=lambda grouping: -max(grouping))


def _with_grouping(block: Block, arithmetic: Arithmetic, visible: list[int]) -> HiddenClasses | None:
    switches = [
        {j: r for j, r in row.items() if visible[j] == visible[i]} for i, row in enumerate(block.moves)
    ]
    layers = components(block.size, ((i, j) for i, j in block.edges if visible[i] != visible[j]))
    sizes = list(map(len, members(layers)))
    # A class in which nothing visible happens is known only by its switches.
    hidden = refined(switches, [layer if sizes[layer] > 1 else -1 for layer in layers])
    if (
        not len(set(zip(visible, hidden, strict=True)))
        == (max(visible) + 1) * (max(hidden) + 1)
        == block.size
    ):
        return None
    visible, states = named_coordinate(block.labels, visible)
    hidden, classes = named_coordinate(block.labels, hidden)
    state_at = {place: state for state, place in enumerate(zip(visible, hidden, strict=True))}
    switchings = [
        block.among([state_at[a, c] for c in range(len(classes))], classes) for a in range(len(states))
    ]
    within = [block.among([state_at[a, c] for a in range(len(states))], states) for c in range(len(classes))]
    active = next((layer for layer in within if layer.edges), None)
    if active is None or any(other.moves != switchings[0].moves for other in switchings):
        return None
    base = active.with_changes(arithmetic.without_common_factor(active.changes()))
    speeds: list[sympy.Expr] = []
    for layer in within:
        if (speed := arithmetic.multiple(layer.changes(), base.changes())) is None:
            return None
        speeds.append(speed)
    return HiddenClasses(block, base, switchings[0], tuple(speeds), tuple(state_at))


def hidden_classes(block: Block, arithmetic: Arithmetic) -> HiddenClasses | None:
    # A state can change its class or what is visible, but not both.
    if block.has_losses or sympy.isprime(block.size) or 2 * max(map(len, block.neighbours)) > block.size:
        return None
    found = (_with_grouping(block, arithmetic, grouping) for grouping in _groupings(block))
    return min(itertools.islice(filter(None, found), 2), key=lambda s: s.switching.size, default=None)
