"""Reading text from a path or standard input, and writing files whole or not at all."""

import gzip
import os
import shutil
import sys
import uuid
import zlib
from pathlib import Path

from ratesym.core.errors import RatesymError

Source = str | os.PathLike[str]


def source_name(source: Source) -> str:
    return "standard input" if source == "-" else os.fspath(source)


def read_text(source: Source, limit: int) -> str:
    """The text of a file, which may be gzipped; "-" is standard input. `limit` is in bytes."""
    if not isinstance(source, str | os.PathLike):
        raise RatesymError(f"Expected the path of a file, not a {type(source).__name__}.")
    name = source_name(source)
    try:
        with open(sys.stdin.fileno() if source == "-" else source, "rb", closefd=source != "-") as file:
            stream = gzip.open(file) if file.peek(2).startswith(b"\x1f\x8b") else file  # noqa: SIM115
            data = stream.read(limit + 1)
        if len(data) > limit:
            raise RatesymError(f"{name} is larger than the limit of {limit // 10**6} MB.")
        return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RatesymError(f"{name} is not UTF-8 text. Save it as plain text or CSV in UTF-8.") from None
    except (OSError, EOFError, zlib.error) as error:
        raise RatesymError(f"Cannot read {name}: {getattr(error, 'strerror', None) or error}.") from None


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
