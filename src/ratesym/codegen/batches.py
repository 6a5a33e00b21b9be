"""A program as a kernel that takes rows of values one by one, with or without a compiler."""

import ast
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

from ratesym.codegen.program import Program
from ratesym.codegen.routines import called_names, python_module
from ratesym.jit.compiling import JitFunction
from ratesym.jit.markers import not_inlined

_MOST_PATIENCE = 30.0
_ORDINARY_LINES = 400
SIGNATURE = "intp(Array(float64, 1, 'C', readonly=True), intp, intp, intp, float64[::1])"

# Argument k of a row is values[k * stride + row]. The result is the first row that did not succeed.
_ONE_BY_ONE = """
def batch(values, stride, start, stop, out):
    for row in range(start, stop):
        if {function}({arguments}out[row * {width} : (row + 1) * {width}]) != 0:
            return row
    return stop
"""


def as_module(source: str | ast.Module) -> ModuleType:
    module = ModuleType("ratesym.generated")
    exec(compile(source, "<ratesym>", "exec"), vars(module))
    return module


def for_compiler(source: str) -> Callable[..., Any]:
    """The routines that make arrays are the large ones. Inlining one pays only where it has one caller."""
    tree = ast.parse(python_module(source, "vector_units"))
    module = as_module(tree)
    functions = [node for node in tree.body if isinstance(node, ast.FunctionDef)]
    calls = {function.name: called_names(function) for function in functions}
    totals: Counter[str] = sum(calls.values(), Counter())
    for name, called in calls.items():
        if "zeros" in called and totals[name] > 1:
            not_inlined(getattr(module, name))
    return module.batch


def patience_for(lines: int, in_lanes: bool) -> float:
    """The general method gains less from the compiler, and long programs take long to compile."""
    length = max(1.0, lines / _ORDINARY_LINES)
    return min(0.05 * length**2 if in_lanes else 0.3 * length**4, _MOST_PATIENCE)


class BatchKernel(JitFunction):
    """`module` has the program's functions, uncompiled."""

    def __init__(self, interpreted: str, compiled: str) -> None:
        self.module = as_module(python_module(interpreted, "whole_arrays"))
        patience = patience_for(compiled.count("\n"), in_lanes=False)
        super().__init__(
            self.module.batch, SIGNATURE, patience=patience, variant=lambda: for_compiler(compiled)
        )


# One kernel for each source, so that all its callers' work counts towards compiling it.
_shared_kernel = lru_cache(maxsize=256)(BatchKernel)


def batch_kernel(program: Program, width: int) -> BatchKernel:
    """Compiled, it has only the general method, since `blocks` compiles the closed form."""
    arguments = "".join(f"values[{k} * stride + row], " for k in range(len(program.arguments)))
    sources = {
        "evaluate": program.source,
        "general": program.inner + program.definition("general", program.general),
    }
    return _shared_kernel(
        *(
            source + "\n\n" + _ONE_BY_ONE.format(function=name, width=width, arguments=arguments)
            for name, source in sources.items()
        )
    )
