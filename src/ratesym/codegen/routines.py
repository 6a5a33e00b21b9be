"""The source text of the routines that programs call, and of whole Python modules that are built on them."""

import ast
import copy
from collections import Counter
from collections.abc import Iterable
from functools import cache
from importlib.resources import files

from ratesym.codegen.emitter import FUNCTIONS
from ratesym.core.arrays import EPSILON
from ratesym.markov.portable.exponential import REACH
from ratesym.markov.portable.jets import ONE

CONSTANTS = {"EPSILON": EPSILON, "ONE": ONE, "REACH": REACH}
# A routine may call those of earlier modules.
_MODULES = (
    "markov/portable/jets",
    "markov/portable/exponential",
    "markov/portable/mixtures",
    "codegen/runtime",
)


@cache
def _definitions(module: str) -> dict[str, ast.FunctionDef]:
    tree = ast.parse(files("ratesym").joinpath(f"{module}.py").read_text(encoding="utf-8"))
    return {node.name: node for node in tree.body if isinstance(node, ast.FunctionDef)}


def called_names(tree: ast.AST) -> Counter[str]:
    """How many calls there are to each name."""
    calls = (node.func for node in ast.walk(tree) if isinstance(node, ast.Call))
    return Counter(function.id for function in calls if isinstance(function, ast.Name))


def routines(called: Iterable[str], variant: str = "") -> list[ast.FunctionDef]:
    """The routines that these calls reach, each after those that it calls.

    `variant` names a module of this package whose functions replace the usual routines or the library's.
    """
    replacements = _definitions(f"codegen/{variant}") if variant else {}
    available = dict(replacements)
    for module in _MODULES:
        available |= _definitions(module)
    available |= replacements
    reached = set(called)
    for name in reversed(available):
        if name in reached:
            reached.update(called_names(available[name]))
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
    used = set(called_names(tree)) & {*FUNCTIONS, "pow", "zeros", "empty", "float64", "int64"} - {
        "abs",
        *defined,
    }
    in_numpy = {"acos": "arccos as acos", "atan": "arctan as atan", "pow": "power as pow"}
    imports = ", ".join(["inf as INFINITY", *(in_numpy.get(name, name) for name in sorted(used))])
    constants = "\n".join(f"{name} = {value!r}" for name, value in CONSTANTS.items())
    return "\n\n\n".join(filter(None, [f"from numpy import {imports}\n\n{constants}", helpers, core])) + "\n"
