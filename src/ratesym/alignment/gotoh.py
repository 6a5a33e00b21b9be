"""The kernel that fills one pair's table of scores row by row (Gotoh 1982), keeping only the last row."""

from typing import Any

from numpy import inf

# Where an alignment may start or end, and the bits that record how a cell was reached.
ANYWHERE, CORNER, BORDER = range(3)
FROM_ABOVE, FROM_LEFT, ABOVE_CONTINUES, LEFT_CONTINUES = 1, 2, 4, 8


def peak(values: Any) -> int:
    found = 0
    for j in range(len(values)):
        found = j if values[j] > values[found] else found
    return found


def fill(
    first: Any,
    second: Any,
    table: Any,
    gap_open: float,
    gap_extend: float,
    top_open: float,
    start: int,
    end: int,
    goal: float,
    rows: Any,
    trace: Any,
) -> tuple[float, int, int]:
    """The best score of an alignment that ends as asked, and how much of each sequence lies before that end.

    `rows` receives the last row's best scores, and those that end in a gap from above. Such a gap opens
    at the cost `top_open` in the first corner. `trace` is filled unless it is empty. Reaching `goal` ends
    the work.
    """
    values, above = rows[0], rows[1]
    size = len(second)
    floor = 0.0 if start == ANYWHERE else -inf
    opening = gap_open + gap_extend
    for j in range(size + 1):
        values[j] = -gap_open - j * gap_extend if start == CORNER and j else 0.0
        above[j] = -inf
    best, best_i, best_j = (values[size], 0, size) if end == BORDER else (0.0, 0, 0)
    for i in range(len(first)):
        scores = table[first[i]]
        diagonal = values[0]
        values[0] = above[0] = -top_open - (i + 1) * gap_extend if start == CORNER else 0.0
        left = values[0] - opening
        highest = -inf
        for j in range(size):
            match = diagonal + scores[second[j]]
            diagonal = values[j + 1]
            longer = above[j + 1] - gap_extend
            opened = diagonal - opening
            above[j + 1] = down = longer if longer > opened else opened
            match = match if match > floor else floor
            value = match if match > down else down
            values[j + 1] = left if left > value else value
            highest = highest if highest > value else value
            if len(trace):
                # Products, since branches here make a global alignment 1.6 times as slow.
                trace[i, j] = (
                    (FROM_LEFT if left > value else FROM_ABOVE * (down > match))
                    + ABOVE_CONTINUES * (longer > opened)
                    + LEFT_CONTINUES * (left - gap_extend > value - opening)
                )
            # Opening a gap just after another never pays, so this need not wait for the cell's value.
            left = left - gap_extend if left - gap_extend > value - opening else value - opening
        if end == ANYWHERE and highest > best:
            best, best_i, best_j = highest, i + 1, peak(values)
        elif end == BORDER and values[size] > best:
            best, best_i, best_j = values[size], i + 1, size
        if best >= goal:
            return best, best_i, best_j
    if end == BORDER and values[peak(values)] > best:
        return values[peak(values)], len(first), peak(values)
    return (values[size], len(first), size) if end == CORNER else (best, best_i, best_j)
