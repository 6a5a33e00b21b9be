"""Which states lead to which, given only the steps that are possible.

SciPy's csgraph could do this, but every model needs its classes, and no command should wait for that import.
A set of states is held as the bits of an integer, so a search takes a few operations for each state.
"""

from collections.abc import Iterable, Iterator

import numpy
from numpy.typing import NDArray

# possible[i, j] says whether one step can lead from i to j.
Possible = NDArray[numpy.bool_]


def _rows_as_bits(possible: Possible) -> list[int]:
    packed = numpy.packbits(possible, axis=1, bitorder="little")
    return [int.from_bytes(row.tobytes(), "little") for row in packed]


def _lowest(states: int) -> int:
    return (states & -states).bit_length() - 1


def _depth_first(successors: list[int], starts: Iterable[int]) -> Iterator[list[int]]:
    """For each start not yet visited, the new states that it leads to, each after all of its successors."""
    unvisited = (1 << len(successors)) - 1
    for start in starts:
        if not unvisited >> start & 1:
            continue
        unvisited ^= 1 << start
        stack = [start]
        finished = []
        while stack:
            if onward := successors[stack[-1]] & unvisited:
                stack.append(_lowest(onward))
                unvisited ^= 1 << stack[-1]
            else:
                finished.append(stack.pop())
        yield finished


def _breadth_first(successors: list[int], starts: Iterable[int]) -> dict[int, int | None]:
    """Each state that the starts lead to, nearest first, and the one before it on a shortest path."""
    previous: dict[int, int | None] = dict.fromkeys(map(int, starts))
    queue = list(previous)
    unvisited = ~sum(1 << start for start in queue)
    for state in queue:
        while onward := successors[state] & unvisited:
            queue.append(_lowest(onward))
            unvisited ^= 1 << queue[-1]
            previous[queue[-1]] = state
    return previous


def communicating_classes(possible: Possible) -> list[list[int]]:
    """The sets of states that lead to each other, in the order of their first states (Kosaraju's method)."""
    states = range(len(possible))
    if possible.all():
        return [list(states)]
    finished = [state for group in _depth_first(_rows_as_bits(possible), states) for state in group]
    return sorted(map(sorted, _depth_first(_rows_as_bits(possible.T), reversed(finished))))


def closed_classes(possible: Possible) -> list[list[int]]:
    """The communicating classes that no step leaves."""
    classes = communicating_classes(possible)
    if len(classes) == 1:
        return classes
    successors = _rows_as_bits(possible)

    def is_closed(group: list[int]) -> bool:
        outside = ~sum(1 << state for state in group)
        return not any(successors[state] & outside for state in group)

    return list(filter(is_closed, classes))


def reachable_sets(possible: Possible) -> list[set[int]]:
    """For each state, those that it leads to, itself included."""
    successors = _rows_as_bits(possible)
    return [set(_breadth_first(successors, [state])) for state in range(len(possible))]


def leads_to(possible: Possible, targets: Iterable[int]) -> NDArray[numpy.bool_]:
    """For each state, whether it is a target or has a path to one."""
    has_path = numpy.zeros(len(possible), bool)
    has_path[list(_breadth_first(_rows_as_bits(possible.T), targets))] = True
    return has_path


def sure_to_reach(possible: Possible, targets: list[int]) -> NDArray[numpy.bool_]:
    """For each state, whether it reaches a target with probability 1."""
    lost = numpy.flatnonzero(~leads_to(possible, targets))
    stopping_at_targets = possible.copy()
    stopping_at_targets[targets] = False
    return ~leads_to(stopping_at_targets, lost.tolist())


def shortest_path(possible: Possible, source: int, target: int) -> list[int] | None:
    """The states of a shortest path, with both ends, or None if there is no path."""
    previous = _breadth_first(_rows_as_bits(possible), [source])
    if target not in previous:
        return None
    path = [target]
    while (state := previous[path[-1]]) is not None:
        path.append(state)
    return path[::-1]


def period(possible: Possible) -> int:
    """The greatest common divisor of the lengths of all cycles, for states that form one class."""
    if possible.diagonal().any():
        return 1
    depths = numpy.zeros(len(possible), int)
    for state, before in _breadth_first(_rows_as_bits(possible), [0]).items():
        if before is not None:
            depths[state] = depths[before] + 1
    # Every cycle's length is a sum of the amounts by which its steps miss a breadth-first tree.
    sources, targets = numpy.nonzero(possible)
    return int(numpy.gcd.reduce(depths[sources] + 1 - depths[targets]))


def diameter(possible: Possible) -> int:
    """The most steps that any state needs to reach another that it leads to, and at least 1."""
    step_or_stay = possible + numpy.eye(len(possible))
    reached = step_or_stay > 0
    steps = 1
    while ((further := reached @ step_or_stay > 0) != reached).any():
        reached = further
        steps += 1
    return steps
