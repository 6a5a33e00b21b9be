"""Writing files whole or not at all."""

import os
import shutil
import uuid
from pathlib import Path

from ratesym.core.errors import RatesymError
from ratesym.io.text import Source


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
