"""Every use of numba that is not part of its public interface. Check these before raising its upper bound."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from types import SimpleNamespace
from typing import Any, NamedTuple

from numba.core import codegen, compiler, compiler_lock, config, runtime
from numba.core.registry import cpu_target


class Processor(NamedTuple):
    platform: str
    model: str
    features: str


def processor() -> Processor:
    """What numba compiles for, which NUMBA_CPU_NAME can change."""
    return Processor(*cpu_target.target_context.codegen().magic_tuple())


class _HelperLibrary(codegen.JITCodeLibrary):
    """A helper is only ever linked into its entry, so it needs no optimising or machine code of its own."""

    codegen = SimpleNamespace(set_env=lambda *_: None)

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalize_dynamic_globals()
        self._finalized = True

    def get_pointer_to_function(self, name: str) -> int:
        self._ensure_finalized()
        return 0


class _EntryLibrary(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        """Twice, as numba would have done to each helper. After one round, fitting a branch is slower."""
        super()._optimize_final_module()
        super()._optimize_final_module()


class _Pipeline(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        kind = _HelperLibrary if self.state.flags.no_cpython_wrapper else _EntryLibrary
        self.state.library = kind(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


def compiler_options(is_entry: bool, allocates: bool, is_whole: bool) -> dict[str, Any]:
    """Leave out wrappers that nothing calls, and reference counts unless arrays are made.

    `is_whole` optimises a kernel as one text. numba would optimise a helper again in every caller above it.
    """
    options = {"no_cfunc_wrapper": True, "no_cpython_wrapper": not is_entry, "_nrt": allocates}
    return options | {"pipeline_class": _Pipeline} if is_whole else options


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
