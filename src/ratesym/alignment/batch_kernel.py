"""The kernel that scores queries against many targets at once, with one target in each lane of a vector."""

from typing import Any

from numpy import full, uint8, zeros

from ratesym.jit.markers import not_inlined
from ratesym.jit.vectors import (
    LOOK_UP_SIZE,
    floored,
    lane_count,
    larger,
    load,
    look_up,
    minus,
    plus,
    repeated,
    store,
)

LOCAL, GLOBAL, FREE_ENDS = range(3)


def cell(diagonal: Any, score: Any, left: Any, above: Any, costs: Any) -> Any:
    """A cell's value, and what a gap would bring to the cells to its right and below."""
    first, further, floor = costs
    value = larger(larger(floored(plus(diagonal, score), floor), left), above)
    opened = minus(value, first)
    return value, larger(minus(left, further), opened), larger(minus(above, further), opened)


@not_inlined
def aligned(like: Any, size: int) -> Any:
    """Room that starts on a vector's boundary, so that no load spans two cache lines."""
    room = zeros(size + 64, like.dtype)
    return room[(64 - room.ctypes.data % 64) // like.itemsize :]


def longest_of(spans: Any) -> int:
    longest = 0
    for k in range(len(spans)):
        longest = max(longest, spans[k, 1] - spans[k, 0])
    return longest


def fill_profile(profile: Any, k: int, table: Any, packed: Any, j: int) -> None:
    """The k-th of each letter's four vectors: its scores against residue j of the targets."""
    letters, stride = table.shape
    _, banks, lanes = packed.shape
    for bank in range(banks):
        start = bank * LOOK_UP_SIZE
        for letter in range(letters):
            at = (4 * letter + k) * lanes
            if table.itemsize < 8:
                scores = look_up(table, letter * stride + start, packed, (j * banks + bank) * lanes)
                store(profile, at, plus(scores, load(profile, at)) if bank else scores)
            else:
                for lane in range(lanes):
                    score = table[letter, start + packed[j, bank, lane]]
                    profile[at + lane] = score + profile[at + lane] if bank else score


def scan(
    queries: Any, query_spans: Any, targets: Any, spans: Any, table: Any, settings: Any, mode: int, out: Any
) -> None:
    """Fill out[query, target]. Spans are (start, end); in a global mode all targets have one length.

    Each row of `table` is in banks of LOOK_UP_SIZE, whose last item is 0: for padding, and for the letters
    of other banks. `settings` are the costs of a gap's first and further residues, the value that stands
    for a score of 0, and the lowest value.
    """
    lanes = lane_count(table)
    letters, stride = table.shape
    banks = stride // LOOK_UP_SIZE
    first, further, zero, lowest = settings
    costs = repeated(table, first), repeated(table, further), repeated(table, lowest)
    opening, extension = (first - further, further) if mode == GLOBAL else (0.0, 0.0)
    column = aligned(table, 2 * lanes * longest_of(query_spans))
    profile = aligned(table, 4 * lanes * letters)
    bottom = aligned(table, lanes)
    for group in range(0, len(spans), lanes):
        used = min(lanes, len(spans) - group)
        longest = longest_of(spans[group : group + lanes])
        packed = full(((longest + 3) // 4 * 4, banks, lanes), LOOK_UP_SIZE - 1, uint8)
        for lane in range(used):
            target = targets[spans[group + lane, 0] : spans[group + lane, 1]]
            for j in range(len(target)):
                packed[j, target[j] // (LOOK_UP_SIZE - 1), lane] = target[j] % (LOOK_UP_SIZE - 1)
        for number in range(len(query_spans)):
            query = queries[query_spans[number, 0] : query_spans[number, 1]]
            for i in range(len(query)):
                border = repeated(table, zero - opening - extension * (i + 1))
                store(column, 2 * lanes * i, border)
                store(column, 2 * lanes * i + lanes, minus(border, costs[0]))
            best = on_border = repeated(table, zero)
            for j in range(0, longest, 4):  # Four columns at a time keep the processor's units busy.
                for k in range(4):
                    fill_profile(profile, k, table, packed, j + k)
                # In Gotoh's terms, h is each column's best score so far, and f that with a gap from above.
                corner = repeated(table, zero - opening - extension * j if j else zero)
                h0 = repeated(table, zero - opening - extension * (j + 1))
                h1 = repeated(table, zero - opening - extension * (j + 2))
                h2 = repeated(table, zero - opening - extension * (j + 3))
                h3 = repeated(table, zero - opening - extension * (j + 4))
                f0, f1, f2, f3 = (
                    minus(h0, costs[0]),
                    minus(h1, costs[0]),
                    minus(h2, costs[0]),
                    minus(h3, costs[0]),
                )
                for i in range(len(query)):
                    at = 4 * lanes * query[i]
                    here = 2 * lanes * i
                    new0, gap, f0 = cell(corner, load(profile, at), load(column, here + lanes), f0, costs)
                    new1, gap, f1 = cell(h0, load(profile, at + lanes), gap, f1, costs)
                    new2, gap, f2 = cell(h1, load(profile, at + 2 * lanes), gap, f2, costs)
                    h3, gap, f3 = cell(h2, load(profile, at + 3 * lanes), gap, f3, costs)
                    corner = load(column, here)
                    h0, h1, h2 = new0, new1, new2
                    store(column, here, h3)
                    store(column, here + lanes, gap)
                    best = larger(best, larger(larger(h0, h1), larger(h2, h3)))
                on_border = larger(on_border, larger(larger(h0, h1), larger(h2, h3)))
                if mode == GLOBAL:
                    store(bottom, 0, (h0, h1, h2, h3)[(longest - 1) % 4])
            if mode == FREE_ENDS:  # Padding scores 0, so it carries the last column to the border.
                for i in range(len(query)):
                    on_border = larger(on_border, load(column, 2 * lanes * i))
            if mode != GLOBAL:
                store(bottom, 0, best if mode == LOCAL else on_border)
            for lane in range(used):
                out[number, group + lane] = bottom[lane] - zero
