"""Decorators that say how a kernel's helper is to be compiled. A helper without one is inlined."""

from collections.abc import Callable
from functools import wraps
from types import FunctionType
from typing import Any
from weakref import WeakSet

_not_inlined: WeakSet[Callable[..., Any]] = WeakSet()
_whole: WeakSet[Callable[..., Any]] = WeakSet()


def not_inlined[Helper: Callable[..., Any]](helper: Helper) -> Helper:
    """Compile the helper once, and not into each caller.

    Inlining makes sizes constants and lets loops be vectorised, but copies of a large helper take long to
    compile.
    """
    _not_inlined.add(helper)
    return helper


def is_inlined(helper: Callable[..., Any]) -> bool:
    return helper not in _not_inlined


def compiled_whole[Kernel: Callable[..., Any]](kernel: Kernel) -> Kernel:
    """Optimise a kernel and its helpers as one text. That compiles faster if there are many layers."""
    _whole.add(kernel)
    return kernel


def is_compiled_whole(kernel: Callable[..., Any]) -> bool:
    return kernel in _whole


def uncompiled_as[**P, R](on_arrays: Callable[..., Any]) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Give a helper's loops a stand-in that works on whole arrays, for as long as the kernel is uncompiled.

    The stand-in returns NotImplemented to leave a case to the loops. Put this above `not_inlined`.
    """

    def decorate(helper: Callable[P, R]) -> Callable[P, R]:
        @wraps(helper)
        def either(*arguments: P.args, **keywords: P.kwargs) -> R:
            result: R = on_arrays(*arguments, **keywords)
            return helper(*arguments, **keywords) if result is NotImplemented else result

        vars(either)["compiled_form"] = helper
        return either

    return decorate


def compiled_form(value: Any) -> Any:
    """What the compiler is given for a value that a kernel names."""
    return vars(value).get("compiled_form", value) if isinstance(value, FunctionType) else value
