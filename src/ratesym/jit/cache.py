"""numba's cache of machine code, with a checksum, since damaged code could crash or give wrong numbers."""

import hashlib
import logging
import sys
import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any


def publish(path: Path, text: str) -> None:
    """Other processes see all of the file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile("w", encoding="utf-8", dir=path.parent, delete=False) as draft:
        draft.write(text)
    Path(draft.name).replace(path)


def compiled_entry(function: Any, signature: Any, options: dict[str, Any], source: Path | None) -> Any:
    """Cached under the name of its source file, if it has one."""
    import numba
    from numba.core.registry import cpu_target

    # Machines that share a folder get files of their own, so that no index is written by two at once.
    host = repr((numba.__version__, cpu_target.target_context.codegen().magic_tuple(), sys.version))
    function.__qualname__ += "_" + hashlib.sha256(host.encode()).hexdigest()[:12]
    entry = numba.njit(cache=source is not None, nogil=True, **options)(function)
    if source:
        folder, stem = Path(entry.stats.cache_path), f"{source.stem}.{function.__qualname__}"
        seal = folder / f"{stem}.sha256"

        def checksum() -> bytes:
            return (
                hashlib.sha256(b"".join(map(Path.read_bytes, sorted(folder.glob(f"{stem}*.nb?")))))
                .hexdigest()
                .encode()
            )

        if seal.exists() and seal.read_bytes() == checksum():
            _load_early(entry, signature)
        else:
            for damaged in folder.glob(f"{stem}*.nb?"):
                damaged.unlink(missing_ok=True)
    if not entry.signatures:
        logging.getLogger("ratesym").info(
            "Compiling for this kind of work. It takes up to half a minute, once."
        )
        entry.compile(signature)
        if source:
            with suppress(OSError):
                publish(seal, checksum().decode())
    entry.disable_compile()
    return entry


def _load_early(entry: Any, signature: Any) -> None:
    """Take machine code from the cache without first loading numba's compiler, which takes half a second.

    numba has no public way to do so. If this private one changes, `compile` reads the cache as usual.
    A kernel that calls array methods such as max or sum loses the gain, since they bring in scipy.linalg.
    """
    from numba.core import compiler_lock, runtime

    with suppress(AttributeError, TypeError), compiler_lock.global_compiler_lock:
        runtime.rtsys.initialize(entry.targetctx)
        if found := entry._cache._load_overload(signature, entry.targetctx):
            entry.add_overload(found)
