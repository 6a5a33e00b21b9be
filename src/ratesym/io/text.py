"""Reading text from a path or standard input, and writing files whole or not at all."""

import gzip
import os
import shutil
import sys
import uuid
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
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


def write_whole(path: Source, content: str | bytes) -> None:
    """Write a file so that a failure leaves what was there before."""
    data = content.encode() if isinstance(content, str) else content
    target = Path(os.path.realpath(path))
    draft = target.parent / f".{uuid.uuid4().hex}.part"
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # A pipe or device cannot be replaced.
            Path(path).write_bytes(data)
            return
        try:
            draft.write_bytes(data)
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)
    except OSError as error:
        raise RatesymError(f"Cannot write {os.fspath(path)}: {error.strerror}.") from None
