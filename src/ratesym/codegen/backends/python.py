"""Export to Python, with NumPy."""

import keyword
import textwrap

from ratesym.codegen.export import IMPRECISE_WARNING, Export
from ratesym.codegen.routines import python_module

RESERVED = " ".join(keyword.kwlist) + " out status np warnings index values ValueError"


def write(export: Export) -> str:
    arguments = ", ".join(export.arguments)
    core = textwrap.indent(
        python_module(export.program.source, "whole_arrays").replace("\n\n\n", "\n\n"), "    "
    )
    return f"""{export.comment("#", "Arguments broadcast as in NumPy.")}
import warnings

import numpy as np


def {export.name}_helpers():
{core}
    return evaluate


{export.name}_evaluate = {export.name}_helpers()


def {export.name}({arguments}):
    values = np.broadcast_arrays(*[np.asarray(x, dtype=np.float64) for x in [{arguments}]], 0.0)
    out = np.empty((*values[-1].shape, {export.width}))
    with np.errstate(all="ignore"):
        for index in np.ndindex(values[-1].shape):
            status = {export.call(["*[x[index] for x in values[:-1]]"], "out[index]")}
            if status > 0:
                raise ValueError([{export.messages}][status - 1])
            if status < 0:
                warnings.warn("{IMPRECISE_WARNING}", stacklevel=2)
    return out.reshape(values[-1].shape + {export.shape})[()]
"""
