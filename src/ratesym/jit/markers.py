"""Decorators that say how a kernel's helper is to be compiled."""

from collections.abc import Callable
from typing import Any, TypeVar

Helper = TypeVar("Helper", bound=Callable[..., Any])


def not_inlined(helper: Helper) -> Helper:
    """Compile the helper once. Copies of a large one in each caller take long to compile."""
    helper.__dict__["is_inlined"] = False
    return helper
