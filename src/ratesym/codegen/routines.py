"""The source text of the runtime, and of whole Python modules that are built on it."""

import ast
import copy
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from ratesym.codegen import runtime
from ratesym.codegen.emitter import FUNCTIONS

CONSTANTS = {"EPSILON": runtime.EPSILON, "ONE": runtime.ONE}


@cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    tree = ast.parse(files("ratesym.codegen").joinpath(f"{module}.py").read_text(encoding="utf-8"))
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def called_names(tree: ast.AST) -> set[str]:
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {function.id for function in calls if isinstance(function, ast.Name)}


def routines(called: Iterable[str], whole_arrays: bool = False) -> list[ast.FunctionDef]:
    """The routines that these calls reach, each after those that it calls."""
    available = _definitions("runtime") | (_definitions("whole_arrays") if whole_arrays else {})
    reached = set(called)
    for name in reversed(available):
        if name in reached:
            reached |= called_names(available[name])
    return [definition for name, definition in available.items() if name in reached]


def python_routines(called: Iterable[str], whole_arrays: bool) -> str:
    """Those routines as source text that needs no imports for its annotations."""
    texts = []
    for definition in map(copy.deepcopy, routines(called, whole_arrays)):
        definition.returns = None
        for argument in definition.args.args:
            argument.annotation = None
        texts.append(ast.unparse(definition))
    return "\n\n\n".join(texts)


def python_module(core: str, whole_arrays: bool) -> str:
    """A module that defines `core` and all that it needs, from NumPy alone."""
    helpers = python_routines(called_names(ast.parse(core)), whole_arrays)
    used = called_names(ast.parse(f"{helpers}\n{core}")) & {*FUNCTIONS, "pow", "zeros"} - {"abs"}
    in_numpy = {"acos": "arccos as acos", "atan": "arctan as atan", "pow": "power as pow"}
    imports = ", ".join(["inf as INFINITY", *(in_numpy.get(name, name) for name in sorted(used))])
    constants = "\n".join(f"{name} = {value!r}" for name, value in CONSTANTS.items())
    return "\n\n\n".join(filter(None, [f"from numpy import {imports}\n\n{constants}", helpers, core])) + "\n"
