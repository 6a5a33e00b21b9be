"""Results as aligned text or strict JSON, on standard output or in a file."""

import json
import math
import os
import sys
from collections.abc import Sequence
from decimal import Decimal
from typing import Any

from ratesym.core.errors import RatesymError
from ratesym.io.writing import write_whole
from ratesym.plots.figures import picture_format

Result = str | dict[str, Any]


def check_targets(output: str | None, plot: str | None) -> None:
    """Refuse before the work, which may be long, what would fail after it."""
    if plot:
        picture_format(plot)
    for path in filter(None, (output, plot)):
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(path) or "."):
            reason = "It is a folder" if os.path.isdir(path) else "There is no such folder"
            raise RatesymError(f"Cannot write {path}: {reason}.")


def deliver(result: Result, notices: list[str], path: str | None) -> None:
    if isinstance(result, dict):
        notes = list(dict.fromkeys([*notices, *result.get("notes", [])]))
        result = _json(_strict(result) | {"notes": notes})
    text = result and result.rstrip("\n") + "\n"
    if path and path != "-":
        write_whole(path, text)
        return
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise RatesymError(f"Cannot write the result: {error.strerror}.") from None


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
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def labelled(row_labels: Sequence[str], column_labels: Sequence[str], cells: Sequence[Sequence[str]]) -> str:
    return columns(
        [["", *column_labels], *([label, *row] for label, row in zip(row_labels, cells, strict=True))]
    )
