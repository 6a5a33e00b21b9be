"""A program as a kernel over many rows of values, laid out so that the compiler can vectorise it."""

import ast
import re
from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from types import ModuleType
from typing import Any

from ratesym.codegen.program import Program
from ratesym.codegen.routines import called_names, python_module
from ratesym.jit.compiling import JitFunction
from ratesym.jit.markers import not_inlined

_LANES = 64
_MOST_PATIENCE = 30.0
_ORDINARY_LINES = 400
_SIGNATURE = "intp(Array(float64, 1, 'C', readonly=True), intp, intp, intp, float64[::1])"

# Argument k of a row is values[k * stride + row]. The result is the first row that did not succeed.
_ONE_BY_ONE = """
def batch(values, stride, start, stop, out):
    for row in range(start, stop):
        if evaluate({arguments}out[row * {width} : (row + 1) * {width}]) != 0:
            return row
    return stop
"""

# Inputs and results share one array at fixed offsets, which proves to LLVM that they do not overlap.
_IN_LANES = """
def batch(values, stride, start, stop, out):
    work = empty({work})
    for first in range(start, stop, {lanes}):
        count = min({lanes}, stop - first)
        for k in range({inputs}):
            given = values[k * stride + first :]
            for lane in range(count):
                work[({width} + 1 + k) * {lanes} + lane] = given[lane]
        for lane in range(count):
{closed_form}
            work[{width} * {lanes} + lane] = ok
        for lane in range(count):
            row = first + lane
            result = out[row * {width} : (row + 1) * {width}]
            if work[{width} * {lanes} + lane] != 0.0:
                for k in range({width}):
                    result[k] = work[k * {lanes} + lane]
            elif general({arguments}result) != 0:
                return row
    return stop
"""


def as_module(source: str | ast.Module) -> ModuleType:
    module = ModuleType("ratesym.generated")
    exec(compile(source, "<ratesym>", "exec"), vars(module))
    return module


def _for_compiler(source: str) -> Callable[..., Any]:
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


class BatchKernel(JitFunction):
    """`module` has the program's functions, uncompiled."""

    def __init__(self, interpreted: str, compiled: str, patience: float) -> None:
        self.module = as_module(python_module(interpreted, "whole_arrays"))
        super().__init__(
            self.module.batch, _SIGNATURE, patience=patience, variant=lambda: _for_compiler(compiled)
        )


# One kernel for each source, so that all its callers' work counts towards compiling it.
_shared_kernel = lru_cache(maxsize=256)(BatchKernel)


def _in_lanes(program: Program, width: int, arguments: str) -> str:
    inputs = len(program.arguments)
    loads = [
        f"    {name} = work[{(width + 1 + k) * _LANES} + lane]" for k, name in enumerate(program.arguments)
    ]
    body = "\n".join(f"        {line}" for line in [*loads, *program.closed_form])
    body = re.sub(r"\bout\[(\d+)\]", lambda entry: f"work[{int(entry[1]) * _LANES} + lane]", body)
    loop = _IN_LANES.format(
        closed_form=body,
        lanes=_LANES,
        inputs=inputs,
        work=(width + 1 + inputs) * _LANES,
        width=width,
        arguments=arguments,
    )
    return program.inner + program.definition("general", program.general) + "\n\n" + loop


def _patience(source: str, has_closed_form: bool) -> float:
    """The general method gains less from the compiler, and long programs take long to compile."""
    length = max(1.0, len(source.splitlines()) / _ORDINARY_LINES)
    return min(0.05 * length**2 if has_closed_form else 0.3 * length**4, _MOST_PATIENCE)


def batch_kernel(program: Program, width: int) -> BatchKernel:
    arguments = "".join(f"values[{k} * stride + row], " for k in range(len(program.arguments)))
    one_by_one = program.source + "\n\n" + _ONE_BY_ONE.format(width=width, arguments=arguments)
    compiled = _in_lanes(program, width, arguments) if program.closed_form else one_by_one
    return _shared_kernel(one_by_one, compiled, _patience(compiled, bool(program.closed_form)))
