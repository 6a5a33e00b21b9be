"""The text of a table's file, which may be a workbook."""

import io
import warnings
import zipfile

from ratesym.core.errors import RatesymError
from ratesym.io.text import Source, decoded, read_bytes, source_name

# A cell takes several times as many bytes in a workbook's XML as in CSV.
_XML_GROWTH = 10


def read_table_text(source: Source, limit: int) -> str:
    """A workbook's sheets come one below another, with tabs between the cells. `limit` is in bytes."""
    data = read_bytes(source, limit)
    if not data.startswith(b"PK\x03\x04"):
        return decoded(data, source)
    import openpyxl

    try:
        unpacked = sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > _XML_GROWTH * limit:
            raise ValueError(f"it unpacks to more than {_XML_GROWTH * limit // 10**6} MB")
        with warnings.catch_warnings(action="ignore"):  # They are about styles.
            sheets = openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True).worksheets
            for sheet in sheets:
                sheet.reset_dimensions()
            rows = [row for sheet in sheets for row in sheet.iter_rows(values_only=True)]
    except Exception as error:  # The library raises many kinds of error on a damaged file.
        raise RatesymError(
            f"{source_name(source)} cannot be read as an .xlsx workbook ({error}). Save it as .xlsx or CSV."
        ) from None
    cells = [["" if cell is None else " ".join(str(cell).split()) for cell in row] for row in rows]
    return "\n".join("\t".join(row) for row in cells)
