"""Ways to sort states and edges into groups, which several of the searches need."""

import re
from collections.abc import Hashable, Iterable, Iterator, Sequence

import sympy

from ratesym.core.names import natural_order

_LONGEST_SLICE = 8


def numbered(keys: Iterable[Hashable]) -> list[int]:
    """Equal keys get equal numbers, counted from 0 in order of appearance."""
    numbers: dict[Hashable, int] = {}
    return [numbers.setdefault(key, len(numbers)) for key in keys]


def components(count: int, pairs: Iterable[tuple[int, int]]) -> list[int]:
    """The number of each item's component, where each pair is joined."""
    parents = list(range(count))

    def root(item: int) -> int:
        while parents[item] != item:
            parents[item] = parents[parents[item]]
            item = parents[item]
        return item

    for first, second in pairs:
        parents[root(first)] = root(second)
    return numbered(map(root, range(count)))


def members(numbers: Sequence[int]) -> list[list[int]]:
    """The items that have each number."""
    groups: list[list[int]] = [[] for _ in range(max(numbers) + 1)]
    for item, number in enumerate(numbers):
        groups[number].append(item)
    return groups


def refined(moves: Sequence[dict[int, sympy.Expr]], seeds: Sequence[Hashable]) -> list[int]:
    """Colours that tell states apart by their seeds, and by the rates to and from each colour."""
    numbers: dict[sympy.Expr, int] = {}
    edges = [
        (i, j, numbers.setdefault(rate, len(numbers)))
        for i, row in enumerate(moves)
        for j, rate in row.items()
    ]
    colours = numbered(seeds)
    while True:
        seen: list[list[tuple[int, int, int]]] = [[] for _ in moves]
        for i, j, rate in edges:
            seen[i].append((0, rate, colours[j]))
            seen[j].append((1, rate, colours[i]))
        finer = numbered((colour, *sorted(view)) for colour, view in zip(colours, seen, strict=True))
        if max(finer) == max(colours):
            return colours
        colours = finer


def matching(
    first: Sequence[dict[int, sympy.Expr]],
    second: Sequence[dict[int, sympy.Expr]],
    known: Iterable[tuple[int, int]] = (),
) -> list[int] | None:
    """For each state of the first process, the same state of the second, if the search finds them alike."""
    size = len(first)
    both = [*first, *({size + j: rate for j, rate in row.items()} for row in second)]
    pairs = [(a, size + b) for a, b in known]
    while True:
        seeds = {state: k for k, pair in enumerate(pairs) for state in pair}
        colours = refined(both, [seeds.get(state, -1) for state in range(len(both))])
        if sorted(colours[:size]) != sorted(colours[size:]):
            return None
        # Once every state has its own colour, equal colours mean equal rates to each other colour.
        if len(largest := max(members(colours), key=len)) == 2:
            return [colours.index(colour, size) - size for colour in colours[:size]]
        pairs.append((largest[0], largest[len(largest) // 2]))


def _slices(labels: Sequence[str]) -> Iterator[list[str]]:
    """The same stretch of every label, in words and then in letters, from the left."""
    words, runs = (
        [re.findall(pattern, label) for label in labels] for pattern in (r"[^\W_]+", r"[^\W\d_]+|\d+")
    )
    for pieces in (words, runs, labels):
        longest = min(max(map(len, pieces)), _LONGEST_SLICE)
        spans = [slice(start, start + length) for length in range(1, longest) for start in range(longest)]
        for span in [*spans, *(slice(start, None) for start in range(-longest, longest) if start)]:
            yield ["".join(piece[span]) for piece in pieces]


def named_coordinate(labels: Sequence[str], coordinate: Sequence[int]) -> tuple[list[int], list[str]]:
    """The coordinate numbered anew, and a name for each value: any part of the labels that shows it."""
    wanted = numbered(coordinate)
    for pieces in _slices(labels):
        if all(pieces) and numbered(pieces) == wanted:
            names = sorted(set(pieces), key=natural_order)
            return list(map(names.index, pieces)), names
    return wanted, [str(value) for value in range(max(wanted) + 1)]
