"""Tables that are not laid out as a plain grid: in blocks, as a triangle, or with labels of several words."""

import re

from ratesym.io.cells import Row, is_number

_MOST_LINES_AROUND = 8


def with_diagonal_marked(lines: list[str]) -> list[str]:
    """Put a star where R's `as.table` leaves the diagonal blank. Only the spacing shows where that is."""
    firsts = {word for line in lines for word in line.split(maxsplit=1)[:1]}
    marked = list(lines)
    for start, line in enumerate(lines):
        words = line.split()
        if "\t" in line or not words or not firsts.issuperset(words[1:]):
            continue
        # A word at the margin is the corner.
        header = [word for word in re.finditer(r"\S+", line) if word.start() > 0]
        if not header or len({word[0] for word in header}) < len(header):
            continue
        block = []
        for below in lines[start + 1 :]:
            if not (row := _under_header(below, header)):
                break
            block.append(row)
        if {row[0] for row in block} >= {word[0] for word in header}:
            marked[start + 1 : start + 1 + len(block)] = map(" ".join, block)
    return marked


def _under_header(line: str, header: list[re.Match[str]]) -> list[str] | None:
    """The row's cells, if there is one beneath each label but its own."""
    if not line.strip():
        return None
    label, *cells = re.finditer(r"\S+", line)
    others = [word for word in header if word[0] != label[0]]
    if len(cells) != len(others):
        return None
    by_label = {}
    for word, cell in zip(others, cells, strict=True):
        if cell.end() <= word.start() or word.end() <= cell.start():
            return None
        by_label[word[0]] = cell[0]
    return [label[0], *(by_label.get(word[0], "*") for word in header)]


def unwrapped(rows: list[Row]) -> list[Row]:
    """Join the blocks of columns in which R and pandas print a wide matrix."""
    firsts = [row.cells[0] for row in rows]
    for size in range(2, len(rows) // 2):
        if firsts[-size:] != firsts[-2 * size - 1 : -size - 1]:
            continue
        header: list[str] = []
        joined = [Row(row.line, row.cells[:1]) for row in rows[-size:]]
        end = len(rows)
        while end > size and firsts[end - size : end] == firsts[-size:]:
            header[:0] = [cell for cell in rows[end - size - 1].cells if cell != "\\"]
            for whole, part in zip(joined, rows[end - size : end], strict=True):
                whole.cells[1:1] = part.cells[1:]
            end -= size + 1
        if len(header) == size:
            return [*rows[:end], Row(rows[end].line, header), *joined]
    return rows


def side_by_side(rows: list[Row]) -> list[Row]:
    """Join the blocks that MATLAB heads "Columns 1 through 7"."""
    heads = [
        k for k, row in enumerate(rows) if row.cells[0] in ("Columns", "Column") and is_number(row.cells[-1])
    ]
    blocks = [rows[start + 1 : end] for start, end in zip(heads, [*heads[1:], len(rows)], strict=False)]
    if len(blocks) < 2 or len(set(map(len, blocks))) > 1:
        return rows
    joined = [
        Row(parts[0].line, [c for part in parts for c in part.cells]) for parts in zip(*blocks, strict=True)
    ]
    return rows[: heads[0]] + joined


def with_worded_labels(rows: list[Row]) -> list[Row]:
    """Keep labels such as "State 1" whole, where the header has the same words as the rows begin with."""
    for start, header in enumerate(rows[:_MOST_LINES_AROUND]):
        most = len(rows) - start - 1
        for size in range(most, max(most - _MOST_LINES_AROUND, 1), -1):
            body = rows[start + 1 : start + 1 + size]
            words = [word for row in body for word in row.cells[:-size]]
            if len(words) > size and words == header.cells and all(len(row.cells) > size for row in body):
                labels = [" ".join(row.cells[:-size]) for row in body]
                joined = [Row(row.line, [x, *row.cells[-size:]]) for x, row in zip(labels, body, strict=True)]
                return [*rows[:start], Row(header.line, labels), *joined, *rows[start + 1 + size :]]
    return rows


def mirrored(rows: list[Row]) -> list[Row]:
    """Fill in the other half of a triangle of numbers, with or without its diagonal."""
    filled = [[cell for cell in row.cells if cell] for row in rows]
    for start, step in ((k, step) for k in range(min(len(rows), _MOST_LINES_AROUND)) for step in (1, -1)):
        end = start + 1
        while (
            end < len(rows)
            and len(filled[end]) == len(filled[end - 1]) + step
            and all(map(is_number, filled[end][1:]))
        ):
            end += 1
        lines = filled[start:end]
        is_labelled = not any(is_number(line[0]) for line in lines)
        numbers = [line[is_labelled:] for line in lines]
        shortest = min(map(len, numbers))
        if len(lines) < 2 or shortest > 1 or not all(is_number(cell) for line in numbers for cell in line):
            continue
        square = [[""] * len(lines) for _ in lines]
        for i, line in enumerate(numbers):
            for j, cell in enumerate(line, start=0 if step > 0 else len(lines) - len(line)):
                square[i][j] = square[j][i] = cell
        whole = [
            Row(row.line, [*line[:is_labelled], *(cell or "*" for cell in cells)])
            for row, line, cells in zip(rows[start:end], lines, square, strict=True)
        ]
        return rows[:start] + whole + rows[end:]
    return rows
