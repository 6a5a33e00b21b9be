"""Writing files whole or not at all."""

import os
import shutil
import stat
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from ratesym.core.errors import RatesymError
from ratesym.io.text import Source

_WRITE_BITS = stat.S_IWUSR | stat.S_IWGRP | stat.S_IWOTH
_MOST_LINKS = 40


def check_writable(path: Source) -> None:
    """Refuse now what `write_whole` would refuse later. Nothing is changed."""
    with _reported(path):
        if (descriptor := _descriptor(path)) is not None:
            os.write(descriptor, b"")
        elif _is_replaceable(path):
            with _draft_beside(path) as draft:
                draft.touch()


def write_whole(path: Source, pieces: Iterable[bytes]) -> None:
    """Write a file so that a failure leaves what was there before. A stream is added to."""
    with _reported(path):
        descriptor = _descriptor(path)
        if descriptor is not None or not _is_replaceable(path):
            # Opening /dev/stdout by name would empty a file that it was redirected to.
            with open(path if descriptor is None else descriptor, "wb", closefd=descriptor is None) as stream:
                stream.writelines(pieces)
            return
        with _draft_beside(path) as draft:
            with draft.open("wb") as file:
                file.writelines(pieces)
            if os.path.exists(path):
                shutil.copymode(path, draft)
            draft.replace(os.path.realpath(path))


@contextmanager
def _reported(path: Source) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:  # The reader has all it wants.
        raise
    except OSError as error:
        reason = "There is no such folder" if isinstance(error, FileNotFoundError) else error.strerror
        raise RatesymError(f"Cannot write {os.fspath(path)}: {reason}.") from None


@contextmanager
def _draft_beside(path: Source) -> Iterator[Path]:
    draft = Path(os.path.realpath(path)).parent / f".{uuid.uuid4().hex}.part"
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _descriptor(path: Source) -> int | None:
    """The open file descriptor that a path such as /dev/stdout or /dev/fd/3 stands for."""
    link = Path(path)
    for _ in range(_MOST_LINKS):
        if link.name.isdecimal() and os.path.realpath(link.parent) == os.path.realpath("/dev/fd"):
            return int(link.name)
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None


def _is_replaceable(path: Source) -> bool:
    """A pipe or device is not. A folder or a read-only file is refused."""
    name = os.fspath(path)
    if os.path.isdir(name) or name.endswith(os.sep):
        raise RatesymError(f"Cannot write {name}: It is a folder. Name a file in it.")
    try:
        mode = os.stat(name).st_mode
    except FileNotFoundError:
        return True
    # Renaming would get past the file's own permissions, and root is granted access whatever they are.
    if not (mode & _WRITE_BITS and os.access(name, os.W_OK)):
        raise RatesymError(f"Cannot write {name}: It is read-only. Choose another name, or make it writable.")
    return stat.S_ISREG(mode)
