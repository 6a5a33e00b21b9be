"""Tables that are not laid out as a plain grid: in blocks, as a triangle, or with labels of several words."""

from ratesym.io.cells import Row, is_number

_MOST_LINES_AROUND = 8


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
