"""The text of a table's file, which may be a workbook."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

lazy import openpyxl

from ratesym.core.errors import RatesymError, listed, located, notify
from ratesym.io.text import Source, decoded, read_bytes, source_name

# A cell takes several times as many bytes in a workbook's XML as in CSV.
_XML_GROWTH = 10


@contextmanager
def table_text(source: Source, limit: int) -> Iterator[str]:
    """The text, for a block whose errors then name the file. `limit` is in bytes.

    A formula without a value may be harmless, as on the diagonal, so it alone is no error.
    """
    data = read_bytes(source, limit)
    is_workbook = data.startswith(b"PK\x03\x04")
    text, uncalculated = _workbook_text(data, source, limit) if is_workbook else (decoded(data, source), [])
    cause = (
        f"The workbook was saved without the values of its formulas in {listed(uncalculated, 8)}, so they "
        "were read as blank or 0. Open it in a spreadsheet program, recalculate it, and save it."
    )
    with located(source_name(source)):
        try:
            yield text
        except RatesymError as error:
            if uncalculated:
                raise RatesymError(f"{cause} As it stands: {error}") from None
            raise
    if uncalculated:
        notify(cause)


def _workbook_text(data: bytes, source: Source, limit: int) -> tuple[str, list[str]]:
    """The sheets one below another, with tabs between the cells; and the formulas that have no value."""
    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > _XML_GROWTH * limit:
            raise ValueError(f"it unpacks to more than {_XML_GROWTH * limit // 10**6} MB")
        rows = _rows(data, as_values=True)
        formulas = [
            saved
            for saved_row, typed_row in zip(rows, _rows(data, as_values=False), strict=True)
            for saved, typed in zip(saved_row, typed_row, strict=True)
            if typed.data_type == "f"
        ]
    except Exception as error:  # The library raises many kinds of error on a damaged file.
        raise RatesymError(
            f"{source_name(source)} cannot be read as an .xlsx workbook ({error}). Save it as .xlsx or CSV."
        ) from None
    # openpyxl saves no value with a formula, and XlsxWriter saves 0 with every one.
    lacking = (None,) if any(cell.value for cell in formulas) else (None, 0)
    uncalculated = [cell.coordinate for cell in formulas if cell.data_type == "n" and cell.value in lacking]
    cells = [["" if c.value is None else " ".join(str(c.value).split()) for c in row] for row in rows]
    return "\n".join("\t".join(row) for row in cells), uncalculated


def _rows(data: bytes, as_values: bool) -> list[tuple[Any, ...]]:
    with warnings.catch_warnings(action="ignore"):  # They are about styles.
        sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=as_values).worksheets
        for sheet in sheets:
            sheet.reset_dimensions()
        return [row for sheet in sheets for row in sheet.iter_rows()]
