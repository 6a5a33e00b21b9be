"""Handing a kernel and its helpers to numba. Importing this module imports numba."""

import hashlib
import logging
import sys
import threading
from importlib import import_module
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from ratesym.jit.cache import Checksum, publish
from ratesym.jit.call_graph import field_names, globals_read, is_vector_operation, reached_from
from ratesym.jit.markers import is_compiled_whole, is_inlined
from ratesym.jit.numba_internals import compiler_options, load_without_compiler, processor

_ARITHMETIC = {"error_model": "numpy", "fastmath": {"contract"}}
_announced = threading.Event()


def announce(is_cached: bool) -> None:
    """Once in a process, so the wait that it names covers all the kernels of a job."""
    if not _announced.is_set():
        _announced.set()
        later = "Later runs reuse it." if is_cached else "The cache folder cannot keep it for later runs."
        message = "Compiling code for this kind of work, which takes from a second to half a minute. %s"
        logging.getLogger("ratesym").info(message, later)


def _copy(function: FunctionType, suffix: str) -> FunctionType:
    """A copy with globals of its own, so that the original still calls uncompiled helpers.

    numba names symbols and cache files after the function, so the suffix keeps those of two kernels apart.
    """
    namespace = {"__name__": __name__} | globals_read(function)
    copy = FunctionType(function.__code__, namespace, argdefs=function.__defaults__)
    copy.__qualname__ = f"{function.__name__}_{suffix}"
    return copy


def _linked(entry: FunctionType, suffix: str, allocates: bool, is_whole: bool) -> FunctionType:
    """A copy of the entry that calls compiled helpers and vector instructions."""
    copies = {function: _copy(function, suffix) for function in reached_from(entry)}
    options = _ARITHMETIC | compiler_options(is_entry=False, allocates=allocates, is_whole=is_whole)
    helpers = {
        function: numba.njit(copy, forceinline=is_inlined(function), **options)
        for function, copy in copies.items()
    }
    for copy in copies.values():
        for name, value in copy.__globals__.items():
            if is_vector_operation(value):
                copy.__globals__[name] = getattr(import_module("ratesym.jit.intrinsics"), value.__name__)
            elif isinstance(value, FunctionType):
                copy.__globals__[name] = helpers.get(value, value)
    return copies[entry]


def compiled_entry(
    entry: FunctionType, signature: str | tuple[Any, ...], allocates: bool, anchor: Path, is_cached: bool
) -> Any:
    """Machine code for a signature, or for the types of a tuple of arguments.

    numba keeps machine code beside a function's source file. `anchor` stands in for that file.
    """
    # Machines that share a folder get files of their own, so that no index is written by two at once.
    variant = (anchor.name, numba.__version__, processor(), sys.version, field_names(signature))
    is_whole = is_compiled_whole(entry)
    function = _linked(entry, hashlib.sha256(repr(variant).encode()).hexdigest()[:16], allocates, is_whole)
    if not isinstance(signature, str):
        signature = tuple(map(numba.typeof, signature))
    if is_cached:
        if not anchor.exists():
            publish(anchor, f"# The machine code of {entry.__module__}.{entry.__name__} is in __pycache__.\n")
        function.__code__ = function.__code__.replace(co_filename=str(anchor), co_firstlineno=1)
    options = _ARITHMETIC | compiler_options(is_entry=True, allocates=allocates, is_whole=is_whole)
    dispatcher = numba.njit(function, cache=is_cached, nogil=True, **options)
    if is_cached:
        checksum = Checksum(Path(dispatcher.stats.cache_path), f"{anchor.stem}.{function.__qualname__}")
        if checksum.matches():
            load_without_compiler(dispatcher, signature)
        else:
            checksum.discard_files()
    if not dispatcher.signatures:
        announce(is_cached)
        dispatcher.compile(signature)
        if is_cached:
            checksum.record()
    dispatcher.disable_compile()
    return dispatcher
