"""Finding paths, cycles and graphs with no way back."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy

from ratesym.algebra.structure.block import Arithmetic, Block
from ratesym.algebra.structure.kinds import Group, OneWay, Path, Stages, Walk
from ratesym.core.names import natural_order
from ratesym.markov.reachability import communicating_classes, reachable_sets

Permutation = tuple[int, ...]


def _walked(neighbours: Sequence[set[int]], start: int) -> list[int]:
    """The states along a path or a ring."""
    order = [start]
    seen = {start}
    while onward := neighbours[order[-1]] - seen:
        order.append(min(onward))
        seen.add(order[-1])
    return order


def order_along(block: Block) -> tuple[int, ...] | None:
    """The states from one end to the other, if they lie on a path."""
    ends = [state for state, neighbours in enumerate(block.neighbours) if len(neighbours) == 1]
    if len(ends) != 2 or max(map(len, block.neighbours)) > 2:
        return None
    order = tuple(_walked(block.neighbours, min(ends, key=lambda end: natural_order(block.labels[end]))))
    return order if len(order) == block.size else None


def path(block: Block) -> Path | None:
    if (order := order_along(block)) is None:
        return None
    for found in (Path(block, order), Path(block, order[::-1])):
        up = found.ups[0]
        down = found.downs[0]
        first, *inner, last = found.losses
        if set(found.ups) != {up} or set(found.downs) != {down} or up == 0 or any(inner):
            continue
        if down == 0 and not block.has_losses:
            return Stages(block, found.order)
        # With one losing end, the angles are multiples of π only if the rates are equal.
        if down != 0 and ((first, last) in ((0, 0), (down, up)) or (first, last, up) == (down, 0, down)):
            return Walk(block, found.order)
    found = Path(block, order)
    return None if 0 in (*found.ups, *found.downs) else found


def _symmetries(block: Block) -> list[Permutation]:
    """Each rate that occurs once in every row and column, or that makes one ring of all the states."""
    targets: defaultdict[object, list[set[int]]] = defaultdict(lambda: [set() for _ in block.labels])
    for i, j in block.edges:
        targets[block.rate(i, j)][i].add(j)
    first = min(range(block.size), key=lambda state: natural_order(block.labels[state]))
    found = []
    for rows in targets.values():
        if set(map(len, rows)) == {1} and len(set.union(*rows)) == block.size:
            found.append(tuple(map(min, rows)))
        elif set(map(len, rows)) == {2} and len(ring := _walked(rows, first)) == block.size:
            following = dict(zip(ring, [*ring[1:], first], strict=True))
            found.append(tuple(following[state] for state in range(block.size)))
    return found


def _orbit(permutation: Permutation, state: int) -> list[int]:
    orbit = [state]
    while permutation[orbit[-1]] != state:
        orbit.append(permutation[orbit[-1]])
    return orbit


def group(block: Block) -> Group | None:
    if block.has_losses or len({frozenset(row.values()) for row in block.moves}) > 1:
        return None
    origin = min(range(block.size), key=lambda state: natural_order(block.labels[state]))
    # An element of the group is known by where it takes the origin.
    elements = {origin: tuple(range(block.size))}
    generators = _symmetries(block)
    pending = [elements[origin]]
    for element in pending:
        for generator in generators:
            if (image := generator[element[origin]]) not in elements:
                elements[image] = tuple(generator[state] for state in element)
                pending.append(elements[image])
    places: dict[int, tuple[int, ...]] = {origin: ()}
    orders = []
    for element in sorted(pending[1:], key=lambda element: -len(_orbit(element, origin))):
        order = len(_orbit(element, origin))
        wider = {
            s: (*place, k) for state, place in places.items() for k, s in enumerate(_orbit(element, state))
        }
        if len(wider) == order * len(places) and max(place[-1] for place in wider.values()) < order:
            places = wider
            orders.append(order)
    if len(places) < block.size:
        return None

    def steps(source: int) -> dict[tuple[int, ...], object]:
        return {
            tuple(
                (b - a) % order for a, b, order in zip(places[source], places[j], orders, strict=True)
            ): rate
            for j, rate in block.moves[source].items()
        }

    first = steps(origin)
    if any(steps(state) != first for state in places):
        return None
    return Group(block, tuple(orders), first, tuple(places[state] for state in range(block.size)))


def _possible(block: Block) -> numpy.ndarray:
    possible = numpy.zeros((block.size, block.size), bool)
    for edge in block.edges:
        possible[edge] = True
    return possible


def one_way(block: Block, arithmetic: Arithmetic) -> OneWay | None:
    """The classes are listed with the last ones first, so that the eigenvalues start from 0."""
    possible = _possible(block)
    if len(classes := communicating_classes(possible)) == 1:
        return None
    reach = reachable_sets(possible)
    classes.sort(key=lambda states: len(reach[states[0]]) - len(states))
    parts = []
    for states in classes:
        leaving = (
            itertools.chain(
                [block.losses[i]], (rate for j, rate in block.moves[i].items() if j not in states)
            )
            for i in states
        )
        parts.append(replace(block.among(states), losses=tuple(map(arithmetic.total, leaving))))
    return OneWay(block, tuple(map(tuple, classes)), tuple(parts))
