"""A program as a kernel over many rows of values, laid out so that the compiler can vectorise it."""

import re

from ratesym.codegen.program import Program
from ratesym.codegen.routines import python_module
from ratesym.jit.compiling import Kernel, shared_kernel

_LANES = 64
_MOST_PATIENCE = 30.0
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


def batch_kernel(program: Program, width: int) -> Kernel:
    inputs = len(program.arguments)
    fields = {"width": width, "arguments": "".join(f"values[{k} * stride + row], " for k in range(inputs))}
    plain = compiled = program.source + "\n\n" + _ONE_BY_ONE.format(**fields)
    if program.closed_form:
        loads = [
            f"    {name} = work[{(width + 1 + k) * _LANES} + lane]"
            for k, name in enumerate(program.arguments)
        ]
        body = "\n".join(f"        {line}" for line in [*loads, *program.closed_form])
        body = re.sub(r"\bout\[(\d+)\]", lambda entry: f"work[{int(entry[1]) * _LANES} + lane]", body)
        loop = _IN_LANES.format(
            closed_form=body, lanes=_LANES, inputs=inputs, work=(width + 1 + inputs) * _LANES, **fields
        )
        compiled = program.inner + program.definition("general", program.general) + "\n\n" + loop
    # The general method gains less from the compiler, and long programs take long to compile.
    patience = (0.05 if program.closed_form else 0.3) * max(1.0, compiled.count("\n") / 400) ** (
        2 if program.closed_form else 4
    )
    patience = min(patience, _MOST_PATIENCE)
    return shared_kernel(
        python_module(compiled, "vector_units"),
        "batch",
        _SIGNATURE,
        patience,
        python_module(plain, "whole_arrays"),
    )
