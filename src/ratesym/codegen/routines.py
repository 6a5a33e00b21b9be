"""The source text of the runtime, and of whole Python modules that are built on it."""

import ast
import copy
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from ratesym.codegen import runtime
from ratesym.codegen.emitter import FUNCTIONS
from ratesym.core.arrays import EPSILON

CONSTANTS = {"EPSILON": EPSILON, "ONE": runtime.ONE, "REACH": runtime.REACH}


@cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    tree = ast.parse(files("ratesym.codegen").joinpath(f"{module}.py").read_text(encoding="utf-8"))
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def called_names(tree: ast.AST) -> set[str]:
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return {function.id for function in calls if isinstance(function, ast.Name)}


def routines(called: Iterable[str], variant: str = "") -> list[ast.FunctionDef]:
    """The routines that these calls reach, each after those that it calls.

    `variant` names a module whose functions replace the runtime's or the library's.
    """
    replacements = _definitions(variant) if variant else {}
    available = replacements | _definitions("runtime") | replacements
    reached = set(called)
    for name in reversed(available):
        if name in reached:
            reached |= called_names(available[name])
    return [definition for name, definition in available.items() if name in reached]


def python_routines(called: Iterable[str], variant: str) -> str:
    """Those routines as source text that needs no imports for its annotations."""
    texts = []
    for definition in map(copy.deepcopy, routines(called, variant)):
        definition.returns = None
        for argument in definition.args.args:
            argument.annotation = None
        texts.append(ast.unparse(definition))
    return "\n\n\n".join(texts)


def python_module(core: str, variant: str) -> str:
    """A module that defines `core` and all that it needs, from NumPy alone."""
    helpers = python_routines(called_names(ast.parse(core)), variant)
    tree = ast.parse(f"{helpers}\n{core}")
    defined = {node.name for node in tree.body if isinstance(node, ast.FunctionDef)}
    used = called_names(tree) & {*FUNCTIONS, "pow", "zeros", "empty", "float64", "int64"} - {"abs", *defined}
    in_numpy = {"acos": "arccos as acos", "atan": "arctan as atan", "pow": "power as pow"}
    imports = ", ".join(["inf as INFINITY", *(in_numpy.get(name, name) for name in sorted(used))])
    constants = "\n".join(f"{name} = {value!r}" for name, value in CONSTANTS.items())
    return "\n\n\n".join(filter(None, [f"from numpy import {imports}\n\n{constants}", helpers, core])) + "\n"
