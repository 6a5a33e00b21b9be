"""The kernel that shuffles a sequence, in windows or so that it keeps its adjacent pairs."""

from typing import Any

from numpy import arange, int64, uint8, zeros

from ratesym.jit.markers import uncompiled_as


def shuffle(items: Any, rng: Any) -> None:
    for last in range(len(items) - 1, 0, -1):
        other = int(rng.random() * (last + 1))
        items[last], items[other] = items[other], items[last]


def keep_pairs(sequence: Any, rng: Any, out: Any) -> None:
    """A uniform Euler trail through the graph of adjacent pairs (Altschul & Erickson 1985).

    The last exits from the letters must form a tree towards the final letter. Wilson's walk draws one.
    """
    starts = zeros(257, int64)
    exits = zeros(256, int64)
    for letter in sequence[:-1]:
        starts[int64(letter) + 1] += 1
    for code in range(256):
        starts[code + 1] += starts[code]
    ends = starts[:-1].copy()
    successors = zeros(len(sequence), uint8)
    in_tree = zeros(256, uint8)
    for site in range(len(sequence) - 1):
        successors[ends[sequence[site]]] = sequence[site + 1]
        ends[sequence[site]] += 1
    in_tree[sequence[-1]] = 1
    for origin in sequence:
        letter = origin
        while not in_tree[letter]:
            exits[letter] = starts[letter] + int(rng.random() * (ends[letter] - starts[letter]))
            letter = successors[exits[letter]]
        letter = origin
        while not in_tree[letter]:
            in_tree[letter] = 1
            letter = successors[exits[letter]]
    for code in range(256):
        last = ends[code]
        if in_tree[code] and code != sequence[-1]:
            last -= 1
            successors[exits[code]], successors[last] = successors[last], successors[exits[code]]
        shuffle(successors[starts[code] : last], rng)
    for site in range(1, len(sequence)):
        out[site] = successors[starts[out[site - 1]]]
        starts[out[site - 1]] += 1


def _shuffle_rows_together(window: int, rng: Any, out: Any) -> None:
    """With the same random numbers in the same places, so that a seed gives the same rows."""
    count, length = out.shape
    rows = arange(count)
    swaps = [
        (start, last)
        for start in range(0, length, window)
        for last in range(min(start + window, length) - 1, start, -1)
    ]
    for (start, last), chances in zip(swaps, rng.random((count, len(swaps))).T, strict=True):
        others = start + (chances * (last - start + 1)).astype(int64)
        out[:, last], out[rows, others] = out[rows, others], out[:, last].copy()


@uncompiled_as(_shuffle_rows_together)
def shuffle_rows(window: int, rng: Any, out: Any) -> None:
    for row in range(len(out)):
        for start in range(0, out.shape[1], window):
            shuffle(out[row, start : start + window], rng)


def permute(sequence: Any, window: int, rng: Any, out: Any) -> None:
    """Each row of `out` holds the sequence, and is shuffled. A window of 0 asks to keep pairs."""
    if window:
        shuffle_rows(window, rng, out)
    else:
        for row in range(len(out)):
            keep_pairs(sequence, rng, out[row])
