"""A checksum for numba's cache of machine code, since damaged code could crash or give wrong numbers."""

import hashlib
import tempfile
from contextlib import suppress
from pathlib import Path


def publish(path: Path, text: str) -> None:
    """Write a file so that other processes see all of it or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)


class Tally:
    """The time that all processes have spent on a kernel uncompiled.

    The count is the file's length, so there is nothing to parse, and processes can add to it at once.
    """

    _SECONDS_PER_MARK = 0.1

    def __init__(self, path: Path) -> None:
        self._path = path
        self._own_marks = 0
        self._all_marks = 0

    def total_with(self, own_seconds: float) -> float:
        """Record what this process has spent so far, and return the time of all."""
        marks = int(own_seconds / self._SECONDS_PER_MARK)
        if marks > self._own_marks:
            with suppress(OSError):
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("ab") as file:
                    file.write(b"." * (marks - self._own_marks))
                    self._all_marks = file.tell()
            self._own_marks = marks
        return self._all_marks * self._SECONDS_PER_MARK


class Checksum:
    """Of the index and the machine code whose names begin with `stem`."""

    def __init__(self, folder: Path, stem: str) -> None:
        self._folder = folder
        self._stem = stem
        self._record = folder / f"{stem}.sha256"

    def _files(self) -> list[Path]:
        return sorted(self._folder.glob(f"{self._stem}*.nb?"))

    def _current(self) -> str:
        return hashlib.sha256(b"".join(map(Path.read_bytes, self._files()))).hexdigest()

    def matches(self) -> bool:
        return self._record.exists() and self._record.read_bytes() == self._current().encode()

    def discard_files(self) -> None:
        for path in self._files():
            path.unlink(missing_ok=True)

    def record(self) -> None:
        with suppress(OSError):
            publish(self._record, self._current())
