"""Running one piece of Python source either as it is or through numba, whichever the work justifies."""

import ast
import hashlib
import os
import re
import sys
import threading
import types
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import cached_property, lru_cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import platformdirs

from ratesym.jit.cache import compiled_entry, publish

_lock = threading.Lock()
# Compiling takes this many times as long as loading what was compiled before, or more.
_FIRST_TIME_PATIENCE = 10


@contextmanager
def _jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging one's own code. Kernels that use vectors cannot run that way."""
    from numba import config

    was_disabled = config.DISABLE_JIT
    config.DISABLE_JIT = False
    try:
        yield
    finally:
        config.DISABLE_JIT = was_disabled


class Kernel:
    """A function in some source text, compiled once interpreting it has cost `patience` seconds.

    Loading numba takes a third of a second even when the machine code is cached, so small jobs never do.
    Without a `signature`, it takes the types of its first arguments, and must not allocate arrays.
    Helpers are inlined, unless they allocate or are marked `not_inlined`.
    """

    def __init__(
        self, source: str, entry: str, signature: str | None, patience: float, interpreted: str = ""
    ) -> None:
        self._source, self._interpreted_source = source, interpreted or source
        self._entry, self._signature, self._patience = entry, signature, patience
        self.machine_code: Callable[..., Any] | None = None
        self._spent = 0.0

    @cached_property
    def interpreted(self) -> types.ModuleType:
        module = types.ModuleType("ratesym_interpreted")
        exec(compile(self._interpreted_source, "<ratesym>", "exec"), module.__dict__)
        return module

    def repays(self, seconds: float) -> bool:
        """Count work that would take this long uncompiled, and say whether compiling has become worth it."""
        self._spent += seconds
        if self.machine_code is not None or self._spent <= self._patience:
            return self.machine_code is not None
        return self._spent > _FIRST_TIME_PATIENCE * self._patience or os.path.exists(self._path)

    @cached_property
    def _path(self) -> Path:
        """The name covers every function that can be called and how it is compiled, so none is ever stale."""
        tools = [
            Path(__file__).with_name(f"{name}.py").read_text("utf-8")
            for name in ("compiling", "vectors", "plain_vectors")
        ]
        digest = hashlib.sha256(
            repr((self._source, self._entry, self._signature, tools)).encode()
        ).hexdigest()
        return platformdirs.user_cache_path("ratesym") / f"ratesym_kernel_{digest[:32]}.py"

    def for_work(self, seconds: float) -> Callable[..., Any]:
        return self.compiled() if self.repays(seconds) else getattr(self.interpreted, self._entry)

    def compiled(self, *arguments: Any) -> Callable[..., Any]:
        """The compiler gets a thread of its own, since its callbacks and finalisers would swallow Ctrl-C."""
        if self.machine_code is not None:
            return self.machine_code
        pool = ThreadPoolExecutor(1)
        try:
            return pool.submit(self._compile_once, arguments).result()
        finally:
            pool.shutdown(wait=False)

    def _compile_once(self, arguments: tuple[Any, ...]) -> Callable[..., Any]:
        with _lock, _jit_enabled():
            if self.machine_code is None:
                try:
                    self.machine_code = self._compile(arguments, cache=True)
                except Exception:  # A cache that is read-only or corrupt must only cost time.
                    self.machine_code = self._compile(arguments, cache=False)
            return self.machine_code

    def _compile(self, arguments: tuple[Any, ...], cache: bool) -> Callable[..., Any]:
        import numba

        signature = self._signature or tuple(map(numba.typeof, arguments))
        path, name = self._path, self._path.stem
        if cache and not path.exists():
            publish(path, self._source)
        module = sys.modules[name] = types.ModuleType(name)
        tree = ast.parse(self._source)
        exec(compile(tree, str(path), "exec"), module.__dict__)
        options = {"error_model": "numpy", "fastmath": {"contract"}, "no_cfunc_wrapper": True}
        options["_nrt"] = self._signature is not None  # Counting references to many arrays is slow.
        for helper in (node for node in tree.body if isinstance(node, ast.FunctionDef)):
            if helper.name != self._entry:
                # Inlining makes sizes constants and lets loops be vectorised, but copies of a large helper
                # take long to compile.
                is_small = "zeros(" not in ast.unparse(helper) and not helper.decorator_list
                inline = is_small or self._source.count(f" {helper.name}(") <= 2
                compiler = numba.njit(no_cpython_wrapper=True, forceinline=inline, **options)
                setattr(module, helper.name, compiler(getattr(module, helper.name)))
        return compiled_entry(getattr(module, self._entry), signature, options, path if cache else None)


@lru_cache(maxsize=256)
def shared_kernel(
    source: str, entry: str, signature: str | None, patience: float, interpreted: str = ""
) -> Kernel:
    """One Kernel for each source, so that all its callers' work counts towards compiling it."""
    return Kernel(source, entry, signature, patience, interpreted)


@lru_cache
def module_kernel(
    modules: str | tuple[str, ...], entry: str, signature: str | None, patience: float = 0.0
) -> Kernel:
    """A function of one of our modules, or of several joined, all of whose functions numba can compile."""
    names = (modules,) if isinstance(modules, str) else modules
    source = "\n".join(
        files(name.rpartition(".")[0]).joinpath(f"{name.rpartition('.')[2]}.py").read_text("utf-8")
        for name in names
    )
    source = re.sub(rf"^from ({'|'.join(names)}) import (\([^)]*\)|.*)", "", source, flags=re.MULTILINE)
    return shared_kernel(
        source, entry, signature, patience, source.replace("jit.vectors", "jit.plain_vectors")
    )
