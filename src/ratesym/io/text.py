"""Reading bytes and text from a path or standard input."""

import gzip
import io
import os
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO, TextIO, cast

lazy from bs4.dammit import UnicodeDammit

from ratesym.core.errors import RatesymError

Source = str | os.PathLike[str]
_SAMPLE_BYTES = 2**20


def source_name(source: Source) -> str:
    return "standard input" if source == "-" else os.fsencode(source).decode(errors="replace")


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


def _encoding(data: bytes) -> str:
    """UTF-8, UTF-16 or Windows-1252."""
    if data.isascii():  # Importing the library would add a tenth to a short command.
        return "utf-8"
    return UnicodeDammit(data, user_encodings=["utf-8", "windows-1252"]).original_encoding or "utf-8"


def read_bytes(source: Source, limit: int) -> bytes:
    with open_bytes(source) as stream:
        data = b"".join(_at_most(stream, limit + 1))
    if len(data) > limit:
        raise RatesymError(f"{source_name(source)} is larger than the limit of {limit // 10**6} MB.")
    return data


def _at_most(stream: BinaryIO, count: int) -> Iterator[bytes]:
    """In pieces, since one read would reserve memory for the whole limit."""
    while count > 0 and (piece := stream.read(min(count, _SAMPLE_BYTES))):
        count -= len(piece)
        yield piece


def decoded(data: bytes, source: Source) -> str:
    text = data.decode(_encoding(data), "replace").removeprefix("\ufeff")
    if "\0" in text or "\ufffd" in text:
        raise RatesymError(f"{source_name(source)} is not plain text. Save it as text or CSV, in UTF-8.")
    return text


def read_text(source: Source, limit: int) -> str:
    """`limit` is in bytes."""
    return decoded(read_bytes(source, limit), source)


@contextmanager
def open_text(source: Source) -> Iterator[TextIO]:
    """A file of any size, as a stream in the encoding of its first lines."""
    with open_bytes(source) as stream:
        buffered = io.BufferedReader(cast(io.RawIOBase, stream), _SAMPLE_BYTES)
        sample = buffered.peek()
        if len(sample) == _SAMPLE_BYTES:  # Cut it between two characters.
            end = sample.rfind(b"\n")
            sample = sample[: end + end % 2] or sample
        with io.TextIOWrapper(buffered, _encoding(sample), "backslashreplace") as text:
            if sample.startswith((b"\xef\xbb\xbf", b"\xff\xfe", b"\xfe\xff")):
                text.read(1)
            yield text
