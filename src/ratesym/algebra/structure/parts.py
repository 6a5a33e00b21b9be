"""Finding independent parts."""

import itertools
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.structure.block import ZERO, Arithmetic, Block
from ratesym.algebra.structure.graphs import components, matching, named_coordinate
from ratesym.algebra.structure.kinds import Parts
from ratesym.algebra.structure.shapes import order_along

# A common factor with more symbols and numbers than this becomes a part's speed.
_LONG_FACTOR = 6

Edge = tuple[int, int]


def _in_one_part(block: Block) -> Iterator[tuple[Edge, Edge]]:
    """Opposite sides of a chordless square with equal rates, and adjacent edges that span no such square."""
    around = [sum(1 << j for j in states) for states in block.neighbours]

    def are_alike(a: int, b: int, c: int, d: int) -> bool:
        return block.rate(a, b) == block.rate(c, d) and block.rate(b, a) == block.rate(d, c)

    for state, neighbours in enumerate(block.neighbours):
        for a, b in itertools.combinations(neighbours, 2):
            corners = around[a] & around[b] & ~around[state] & ~(1 << state)
            corner = corners.bit_length() - 1
            is_square = corners.bit_count() == 1 and b not in block.neighbours[a]
            if is_square and are_alike(state, a, b, corner) and are_alike(state, b, a, corner):
                yield (state, a), (b, corner)
                yield (state, b), (a, corner)
            else:
                yield (state, a), (state, b)


def _parts_along(block: Block, axes: Sequence[Sequence[int]], names: Sequence[Sequence[str]]) -> list[Block]:
    """The parts, if the matrix is their Kronecker sum in these coordinates. Otherwise none."""
    state_at = {place: state for state, place in enumerate(zip(*axes, strict=True))}
    if not len(state_at) == math.prod(map(len, names)) == block.size:
        return []

    def moved(place: tuple[int, ...], axis: int, value: int) -> int:
        return state_at[(*place[:axis], value, *place[axis + 1 :])]

    origin = next(iter(state_at))
    parts = [
        block.among([moved(origin, axis, value) for value in range(len(labels))], labels)
        for axis, labels in enumerate(names)
    ]
    for place, state in state_at.items():
        expected = {
            moved(place, axis, value): rate
            for axis, part in enumerate(parts)
            for value, rate in part.moves[place[axis]].items()
        }
        if expected != block.moves[state]:
            return []
    return parts


def _axes(block: Block) -> list[list[int]]:
    """For each part that splits off, each state's place in it; and then the same for what remains."""
    edges = [(i, j) for i, states in enumerate(block.neighbours) for j in states if i < j]
    number = {edge: k for k, edge in enumerate(edges)} | {edge[::-1]: k for k, edge in enumerate(edges)}
    kinds = components(len(edges), ((number[a], number[b]) for a, b in _in_one_part(block)))

    def joined_by(wanted: set[int]) -> list[int]:
        return components(block.size, (e for e, kind in zip(edges, kinds, strict=True) if kind in wanted))

    everything = set(kinds)
    axes = []
    split = set()
    for kind in sorted(everything):
        pair = [joined_by(everything - {kind}), joined_by({kind})]
        if min(map(max, pair)) > 0 and _parts_along(block, pair, [[""] * (max(axis) + 1) for axis in pair]):
            axes.append(pair[0])
            split.add(kind)
    return [*axes, joined_by(split)] if axes and split != everything else axes


def _place_in_labels(labels: Sequence[str], axis: Sequence[int], names: Sequence[str]) -> int:
    """Roughly where the labels show this part, so that parts are listed as the labels have them."""
    shown = (
        k
        for k in range(max(map(len, labels)))
        if all(label.startswith(names[value], k) for label, value in zip(labels, axis, strict=True))
    )
    return next(shown, sum(label.find(names[value]) for label, value in zip(labels, axis, strict=True)))


def _aligned(axes: Sequence[list[int]], parts: Sequence[Block], arithmetic: Arithmetic) -> list[list[int]]:
    """Where no labels say which state is which, a part that is like an earlier one is numbered as that is."""
    shapes = [part.with_changes(arithmetic.without_common_factor(part.changes())) for part in parts]
    aligned = []
    for k, (axis, shape) in enumerate(zip(axes, shapes, strict=True)):
        is_numbered = shape.labels == tuple(map(str, range(shape.size)))
        order = order_along(shape) if is_numbered else None
        if order and not any(
            matching(shape.moves, other.moves) for other in shapes[:k] if other.labels == shape.labels
        ):
            # Places on a path may be counts, so they are not numbered in any other order.
            aligned.append(list(map(order.index, axis)))
            shapes[k] = shape.among(order, shape.labels)
            continue
        earlier = [other for other in shapes[:k] if is_numbered and other.labels == shape.labels]
        found = (matching(shape.moves, other.moves) for other in earlier if other.moves != shape.moves)
        same = (
            None
            if any(other.moves == shape.moves for other in earlier[:1])
            else next(filter(None, found), None)
        )
        aligned.append([same[value] for value in axis] if same else axis)
    return aligned


def _with_shared_bases(parts: Sequence[Block], arithmetic: Arithmetic) -> list[tuple[Block, sympy.Expr]]:
    """Each part as a block times a speed. Parts that are multiples of each other get the same block."""
    groups: list[list[Block]] = []
    for part in parts:
        for group in groups:
            first = group[0]
            if first.labels == part.labels and arithmetic.multiple(part.changes(), first.changes()):
                group.append(part)
                break
        else:
            groups.append([part])
    found = {}
    for first, *others in groups:
        base = first
        bare = first.with_changes(arithmetic.without_common_factor(first.changes()))
        is_long = cost(arithmetic.multiple(first.changes(), bare.changes())) > _LONG_FACTOR
        if is_long or any(other.moves != first.moves for other in others):
            base = bare
        for part in (first, *others):
            found[part] = base, arithmetic.multiple(part.changes(), base.changes())
    return [found[part] for part in parts]


def independent_parts(block: Block, arithmetic: Arithmetic) -> Parts | None:
    if block.has_losses:
        if len(set(block.losses)) > 1:
            return None
        lossless = replace(block, losses=(ZERO,) * block.size)
        return Parts(block, (lossless,), (sympy.S.One,), tuple((state,) for state in range(block.size)))
    # A state of a product has at most half of the states as neighbours.
    if not block.edges or 2 * max(map(len, block.neighbours)) > block.size:
        return None
    named = [named_coordinate(block.labels, axis) for axis in _axes(block)]
    named.sort(key=lambda pair: _place_in_labels(block.labels, *pair))
    if len(named) < 2:
        return None
    axes = [axis for axis, _ in named]
    names = [labels for _, labels in named]
    parts = _parts_along(block, axes, names)
    if not parts or not all(part.edges for part in parts):
        return None
    axes = _aligned(axes, parts, arithmetic)
    parts = _parts_along(block, axes, names)
    bases, speeds = zip(*_with_shared_bases(parts, arithmetic), strict=True)
    return Parts(block, bases, speeds, tuple(zip(*axes, strict=True)))
