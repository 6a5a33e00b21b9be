"""Every use of numba that is not part of its public interface. Check these before raising its upper bound."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from numba.core import compiler_lock, config, runtime
from numba.core.registry import cpu_target


class Processor(NamedTuple):
    platform: str
    model: str
    features: str


def processor() -> Processor:
    """What numba compiles for, which NUMBA_CPU_NAME can change."""
    return Processor(*cpu_target.target_context.codegen().magic_tuple())


def compiler_options(is_entry: bool, allocates: bool) -> dict[str, bool]:
    """Leave out wrappers that nothing calls, and reference counts unless arrays are made."""
    return {"no_cfunc_wrapper": True, "no_cpython_wrapper": not is_entry, "_nrt": allocates}


@contextmanager
def jit_enabled() -> Iterator[None]:
    """NUMBA_DISABLE_JIT is for debugging one's own code. A large job would never finish that way."""
    was_disabled = config.DISABLE_JIT
    config.DISABLE_JIT = False
    try:
        yield
    finally:
        config.DISABLE_JIT = was_disabled


def load_without_compiler(dispatcher: Any, signature: Any) -> None:
    """Take machine code from the cache without first loading numba's compiler, which takes half a second.

    If this stops working, the dispatcher's `compile` reads the cache as usual.
    A kernel that calls array methods such as max or sum loses the gain, since they bring in scipy.linalg.
    """
    with suppress(AttributeError, TypeError), compiler_lock.global_compiler_lock:
        runtime.rtsys.initialize(dispatcher.targetctx)
        if found := dispatcher._cache._load_overload(signature, dispatcher.targetctx):
            dispatcher.add_overload(found)
