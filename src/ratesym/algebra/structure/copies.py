"""Finding unordered copies of one process, such as the two alleles of a genotype."""

import itertools
import math
import operator
from collections import Counter

import sympy

from ratesym.algebra.structure.block import Arithmetic, Block
from ratesym.algebra.structure.graphs import matching
from ratesym.algebra.structure.kinds import Copies
from ratesym.core.names import natural_order


def _line(block: Block, arithmetic: Arithmetic, start: int, second: int, count: int) -> list[int] | None:
    """The states passed as the copies make the same move one by one, from all in `start`'s state."""
    forward = block.rate(start, second)
    back = block.rate(second, start)
    line = [start, second]
    for done in range(1, count):
        rates = arithmetic.form(forward * (count - done) / count), arithmetic.form(back * (done + 1))
        here = line[-1]
        onward = (
            state
            for state in block.neighbours[here] - {line[-2]} - block.neighbours[line[-2]]
            if (block.rate(here, state), block.rate(state, here)) == rates
        )
        if (state := min(onward, key=lambda state: len(block.neighbours[state]), default=None)) is None:
            return None
        line.append(state)
    return line


def _base(block: Block, arithmetic: Arithmetic, count: int) -> tuple[list[int], Block] | None:
    """The states in which all copies agree, and the process of one copy."""
    # Copies in different states have more moves between them, so the fewest are where all agree.
    pure = [min(range(block.size), key=lambda state: len(block.neighbours[state]))]
    rates = {}
    for start in pure:
        for second in block.neighbours[start]:
            if (line := _line(block, arithmetic, start, second, count)) is None:
                return None
            if line[-1] not in pure:
                pure.append(line[-1])
            rates[start, line[-1]] = block.rate(line[-2], line[-1])
    pure.sort(key=lambda state: natural_order(block.labels[state]))
    table = [[rates.get((a, b), sympy.S.Zero) for b in pure] for a in pure]
    return pure, Block.of(_base_labels([block.labels[state] for state in pure], count), table, arithmetic)


def _base_labels(labels: list[str], count: int) -> list[str]:
    """A for AA or A/A, and otherwise numbers."""
    starts = [
        next((label[:k] for k in range(len(label), 0, -1) if label.count(label[:k]) == count), label)
        for label in labels
    ]
    is_shown = len(set(starts)) == len(labels) and all(map(operator.ne, starts, labels, strict=False))
    return starts if is_shown else [str(state) for state in range(len(labels))]


def _matched(block: Block, arithmetic: Arithmetic, count: int, pure: list[int], base: Block) -> Copies | None:
    """Build the copies' matrix, and pair its states with the block's."""
    contents = list(itertools.combinations_with_replacement(range(base.size), count))
    place = {content: k for k, content in enumerate(contents)}
    built = []
    for content in contents:
        row = {}
        for source, copies in Counter(content).items():
            others = list(content)
            others.remove(source)
            for target, rate in base.moves[source].items():
                row[place[tuple(sorted([*others, target]))]] = arithmetic.form(copies * rate)
        built.append(row)
    if (
        same := matching(block.moves, built, ((state, place[(k,) * count]) for k, state in enumerate(pure)))
    ) is None:
        return None
    return Copies(block, base, tuple(contents[k] for k in same))


def unordered_copies(block: Block, arithmetic: Arithmetic) -> Copies | None:
    if block.has_losses or not all(block.neighbours):
        return None
    for count in range(2, block.size):
        sizes = itertools.count(2)
        size = next(size for size in sizes if math.comb(size + count - 1, count) >= block.size)
        if math.comb(size + count - 1, count) == block.size:
            found = _base(block, arithmetic, count)
            if found and found[1].size == size and (copies := _matched(block, arithmetic, count, *found)):
                return copies
    return None
