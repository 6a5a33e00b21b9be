"""All that a kernel's machine code depends on: the helpers that it reaches, and the constants they read."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy

from ratesym.jit import vectors
from ratesym.jit.markers import compiled_form, is_compiled_whole, is_inlined


def _code_objects(function: FunctionType) -> Iterator[CodeType]:
    """The function's code, and that of the functions and comprehensions inside it."""
    pending = [function.__code__]
    for code in pending:
        pending += (constant for constant in code.co_consts if isinstance(constant, CodeType))
        yield code


def _names(function: FunctionType) -> list[str]:
    return sorted({name for code in _code_objects(function) for name in code.co_names})


def globals_read(function: FunctionType) -> dict[str, Any]:
    known = function.__globals__
    return {name: compiled_form(known[name]) for name in _names(function) if name in known}


def is_vector_operation(value: object) -> bool:
    return isinstance(value, FunctionType) and value.__module__ == vectors.__name__


def reached_from(entry: FunctionType) -> list[FunctionType]:
    """The entry, and then the helpers that it calls by name. A library's functions are left to numba."""
    packages = {"ratesym", entry.__module__.partition(".")[0]}
    functions = [entry]
    for function in functions:
        for value in globals_read(function).values():
            is_ours = isinstance(value, FunctionType) and value.__module__.partition(".")[0] in packages
            if is_ours and not is_vector_operation(value) and value not in functions:
                functions.append(value)
    return functions


def field_names(value: object) -> list[object]:
    """Of a named tuple and those inside it. numba's types do not tell two orders of fields apart."""
    if not isinstance(value, tuple):
        return []
    return [getattr(value, "_fields", ()), *map(field_names, value)]


def _described(value: object) -> object:
    """What the compiler sees of a constant, in a form whose repr is the same in every process."""
    if isinstance(value, tuple):
        return [getattr(value, "_fields", ()), *map(_described, value)]
    if isinstance(value, numpy.ndarray):
        return value.dtype.str, value.shape, value.tobytes()
    if value is None or isinstance(value, int | float | str | bytes | numpy.generic):
        return value
    if isinstance(value, frozenset):
        return sorted(map(repr, value))
    return [getattr(value, key, None) for key in ("__module__", "__name__", "_fields", "_field_defaults")]


def _behaviour(function: FunctionType) -> Iterator[object]:
    yield function.__module__, function.__name__, is_inlined(function), _described(function.__defaults__)
    for code in _code_objects(function):
        yield code.co_code, code.co_argcount, code.co_names, _described(code.co_consts)
    for name, value in globals_read(function).items():
        yield name, _described(value)
        if isinstance(value, ModuleType):
            yield [_described(vars(value).get(attribute)) for attribute in _names(function)]


def fingerprint(entry: FunctionType, settings: object) -> str:
    """A name that changes with anything that could change the machine code, so that none is ever stale."""
    behaviour = [list(_behaviour(function)) for function in reached_from(entry)]
    digest = hashlib.sha256(repr((behaviour, settings, is_compiled_whole(entry))).encode())
    for tool in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(tool.read_bytes())
    return digest.hexdigest()[:32]
