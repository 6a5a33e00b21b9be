"""Reading text from a path or standard input."""

import gzip
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, cast

from ratesym.core.errors import RatesymError

Source = str | os.PathLike[str]


def source_name(source: Source) -> str:
    return "standard input" if source == "-" else os.fspath(source)


@contextmanager
def open_bytes(source: Source) -> Iterator[BinaryIO]:
    """A file, which may be gzipped; "-" is standard input."""
    if not isinstance(source, str | os.PathLike):
        raise RatesymError(f"Expected the path of a file, not a {type(source).__name__}.")
    try:
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as file:
            yield (
                cast(BinaryIO, gzip.GzipFile(fileobj=file)) if file.peek(2).startswith(b"\x1f\x8b") else file
            )
    except (OSError, EOFError, zlib.error) as error:
        reason = getattr(error, "strerror", None) or error
        raise RatesymError(f"Cannot read {source_name(source)}: {reason}.") from None


def read_text(source: Source, limit: int) -> str:
    """`limit` is in bytes."""
    with open_bytes(source) as stream:
        data = stream.read(limit + 1)
    if len(data) > limit:
        raise RatesymError(f"{source_name(source)} is larger than the limit of {limit // 10**6} MB.")
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RatesymError(
            f"{source_name(source)} is not UTF-8 text. Save it as plain text or CSV in UTF-8."
        ) from None
