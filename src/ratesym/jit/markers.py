"""Decorators that say how a kernel's helper is to be compiled. A helper without one is inlined."""

from collections.abc import Callable
from typing import Any, TypeVar
from weakref import WeakSet

Helper = TypeVar("Helper", bound=Callable[..., Any])

_not_inlined: WeakSet[Callable[..., Any]] = WeakSet()


def not_inlined[Helper: Callable[..., Any]](helper: Helper) -> Helper:
    """Compile the helper once, and not into each caller.

    Inlining makes sizes constants and lets loops be vectorised, but copies of a large helper take long to
    compile.
    """
    _not_inlined.add(helper)
    return helper


def is_inlined(helper: Callable[..., Any]) -> bool:
    return helper not in _not_inlined
