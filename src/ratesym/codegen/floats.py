"""A scalar program run on Python's own floats, which is several times quicker than on NumPy's."""

import math
from collections.abc import Callable
from contextlib import suppress

import numpy

from ratesym.codegen.batches import as_module
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.routines import python_module
from ratesym.core.arrays import Vector


def on_floats(recipe: Recipe, name: str) -> Callable[..., Vector]:
    """A function of one float for each parameter, for a recipe that has no matrix functions."""
    function = Function(recipe, name, compiled=False)
    if function.source is None:
        return function
    module = as_module(python_module(function.source, "whole_arrays"))
    vars(module).update({word: getattr(math, word) for word in (*FUNCTIONS, "pow") if word != "abs"})

    def evaluate(*values: float) -> Vector:
        out = numpy.empty(len(recipe.entries))
        # Python's floats raise where NumPy's give inf or nan. `function` settles that, and failed checks.
        with suppress(ArithmeticError, ValueError), numpy.errstate(all="ignore"):
            if module.evaluate(*values, out) == 0:
                return out
        return function(*values)

    return evaluate
