"""Running a kernel either as it is or through numba, whichever the work justifies.

A kernel is an ordinary function. It may call helpers by name, from any of our modules, and use `vectors`.
"""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import platformdirs

from ratesym.jit.cache import Tally
from ratesym.jit.call_graph import fingerprint

_lock = threading.Lock()
# Compiling takes this many times as long as loading what was compiled before, or more.
_FIRST_TIME_PATIENCE = 10
# A process that spends less than this uncompiled would gain nothing from cached code.
_SECONDS_TO_LOAD = 0.3


class JitFunction:
    """A kernel that is compiled once interpreting it has cost `patience` seconds.

    Loading numba takes a third of a second even when the machine code is cached, so small jobs never do.

    Parameters
    ----------
    interpreted
        The kernel.
    signature
        In numba's notation. Without one, pass example arguments to `compiled`.
    patience
        In seconds, if the machine code is cached.
    first_patience
        The same if it is not, which should be about the time to compile. Earlier processes' work counts too.
        By default it is ten times `patience`.
    allocates
        False if neither the kernel nor a helper makes an array. That saves counting references to arrays.
    variant
        Makes the function to compile, where that is not the one to interpret.
    """

    def __init__(
        self,
        interpreted: Callable[..., Any],
        signature: str | None = None,
        *,
        patience: float = 0.0,
        first_patience: float | None = None,
        allocates: bool = True,
        variant: Callable[[], Callable[..., Any]] | None = None,
    ) -> None:
        self.interpreted = interpreted
        self.machine_code: Callable[..., Any] | None = None
        self._signature = signature
        self._patience = patience
        self._first_patience = _FIRST_TIME_PATIENCE * patience if first_patience is None else first_patience
        self._allocates = allocates
        self._variant = variant
        self._spent = 0.0

    def repays(self, seconds: float, ahead: float = 0.0) -> bool:
        """Count work that would take this long uncompiled, and say whether compiling has become worth it.

        `ahead` is work that is sure to follow, and will be counted when it comes.
        """
        self._spent += seconds
        if self.machine_code is not None or self._spent + ahead <= self._patience:
            return self.machine_code is not None
        if self._spent + ahead > self._first_patience or os.path.exists(self._anchor):
            return True
        return self._tally.total_with(self._spent - _SECONDS_TO_LOAD) > self._first_patience

    def for_work(self, seconds: float) -> Callable[..., Any]:
        """The better function for work that would take this long uncompiled."""
        return self.compiled() if self.repays(seconds) else self.interpreted

    def load_if_cached(self) -> None:
        """For a job that loads numba anyway, so that patience would save nothing."""
        if self.machine_code is None and os.path.exists(self._anchor):
            self.compiled()

    def compiled(self, *examples: Any) -> Callable[..., Any]:
        """The compiler gets a thread of its own, since its callbacks and finalisers would swallow Ctrl-C."""
        if self.machine_code is not None:
            return self.machine_code
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(self._compile_once, self._signature or examples).result()
        finally:
            pool.shutdown(wait=False)

    @cached_property
    def _entry(self) -> Any:
        return self._variant() if self._variant else self.interpreted

    @cached_property
    def _anchor(self) -> Path:
        """A file that exists once this kernel has been compiled for the cache."""
        name = fingerprint(self._entry, (self._signature, self._allocates))
        return platformdirs.user_cache_path("ratesym") / f"ratesym_kernel_{name}.py"

    @cached_property
    def _tally(self) -> Tally:
        return Tally(self._anchor.with_suffix(".tally"))

    def _compile_once(self, signature: str | tuple[Any, ...]) -> Callable[..., Any]:
        with _lock:
            from ratesym.jit.dispatchers import compiled_entry
            from ratesym.jit.numba_internals import jit_enabled

            if self.machine_code is None:
                request = (self._entry, signature, self._allocates, self._anchor)
                with jit_enabled():
                    try:
                        self.machine_code = compiled_entry(*request, is_cached=True)
                    except Exception:  # A cache that is read-only or corrupt must only cost time.
                        self.machine_code = compiled_entry(*request, is_cached=False)
            return self.machine_code


@cache
def jit_function(
    kernel: Callable[..., Any],
    signature: str | None = None,
    *,
    patience: float = 0.0,
    first_patience: float | None = None,
    allocates: bool = True,
) -> JitFunction:
    """One JitFunction for each kernel and signature, so that all callers' work counts towards compiling."""
    return JitFunction(
        kernel, signature, patience=patience, first_patience=first_patience, allocates=allocates
    )
