"""Results as aligned text or strict JSON, on standard output or in a file."""

import json
import math
import sys
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import chain
from typing import Any

from ratesym.core.errors import RatesymError
from ratesym.io.writing import write_whole

# An iterator, as the result or as one of a dict's values, is written as it comes.
Result = str | Iterator[str] | dict[str, Any]


def deliver(result: Result, notices: list[str], path: str | None) -> None:
    pieces: Iterable[str]
    if isinstance(result, dict):
        notes = list(dict.fromkeys([*notices, *result.get("notes", [])]))
        pieces = chain(_json_pieces(result | {"notes": notes}), ["\n"])
    elif isinstance(result, str):
        pieces = [result and result.rstrip("\n") + "\n"]
    else:
        pieces = result
    if path and path != "-":
        write_whole(path, (piece.encode(errors="backslashreplace") for piece in pieces))
        return
    try:
        sys.stdout.writelines(pieces)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RatesymError(f"Cannot write the result: {error.strerror}.") from None


def _json_pieces(facts: dict[str, Any]) -> Iterator[str]:
    """Matrices and iterators go an item at a time, since as Python's objects they are many times larger."""
    for position, (key, value) in enumerate(facts.items()):
        yield f"{', ' if position else '{'}{_json(str(key))}: "
        if isinstance(value, Iterator) or getattr(value, "ndim", 0) > 1:
            yield "["
            for row, item in enumerate(value):
                yield (", " if row else "") + _json(_strict(item))
            yield "]"
        else:
            yield _json(_strict(value))
    yield "}"


def _json(value: Any) -> str:
    """JSON in which a Decimal is a number with all its digits, which the library does not write."""
    if isinstance(value, Decimal):
        return str(value)
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_json(str(key))}: {_json(item)}" for key, item in value.items()) + "}"
    try:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)
    except TypeError:
        return "[" + ", ".join(map(_json, value)) + "]"


def _strict(value: Any) -> Any:
    """Plain lists and dicts, with null for a number that JSON cannot hold."""
    if hasattr(value, "dtype") and value.dtype.kind == "f":
        cells = value.astype(object)
        if value.ndim:
            cells[~(abs(value) < math.inf)] = None
            return cells.tolist()
    if hasattr(value, "dtype") and value.dtype.kind == "i":
        return value.tolist()
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def spreadsheet_text(cell: str) -> str:
    """Text that a spreadsheet will not run as a formula."""
    return f"'{cell}" if cell.startswith(("=", "+", "-", "@")) else cell


def columns(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def labelled(row_labels: Sequence[str], column_labels: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    return columns(
        [["", *column_labels], *([label, *row] for label, row in zip(row_labels, cells, strict=True))]
    )
