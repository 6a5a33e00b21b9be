"""Routines cut down to the calls that one program makes, so that P(t) alone has no code for derivatives.

An integer argument that is the same in every call becomes a constant. What is then unreachable or unused
goes. No operation on floats is changed or reordered.
"""

import ast
import copy
import operator
from collections.abc import Callable, Mapping
from typing import Any

from ratesym.codegen.pasting.listing import (
    Function,
    arguments_of,
    is_call,
    names_assigned,
    names_read,
    rewritten,
    target_of,
    whole_number,
)
from ratesym.codegen.routines import called_names

_ON_INTEGERS: dict[type, Callable[[int, int], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Mod: operator.mod,
    ast.BitAnd: operator.and_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
}


def _with_values[T: ast.AST](node: T, values: Mapping[str, int]) -> T:
    def rule(node: ast.AST) -> object:
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Load) and node.id in values:
            return ast.Constant(values[node.id])
        return _folded(node)

    return rewritten(node, rule)


def _folded(node: ast.AST) -> object:
    match node:
        case ast.BinOp(left, sign, right) | ast.Compare(left, [sign], [right]):
            first = whole_number(left)
            second = whole_number(right)
            if first is not None and second is not None and type(sign) in _ON_INTEGERS:
                return ast.Constant(_ON_INTEGERS[type(sign)](first, second))
            if (type(sign), first) in ((ast.Add, 0), (ast.Mult, 1)):
                return right
            if (type(sign), second) in ((ast.Add, 0), (ast.Sub, 0), (ast.Mult, 1)):
                return left
        case ast.UnaryOp(ast.Not(), ast.Constant(bool(truth))):
            return ast.Constant(not truth)
        case ast.BoolOp(ast.And(), values):
            if any(isinstance(value, ast.Constant) and not value.value for value in values):
                return ast.Constant(False)
            node.values = [value for value in values if not isinstance(value, ast.Constant)]
            return node if len(node.values) > 1 else (*node.values, ast.Constant(True))[0]
        case ast.If(ast.Constant(truth), body, others):
            return body if truth else others
        case ast.If(_, [], []) | ast.For(body=[]) | ast.Expr(ast.Constant()):
            return []
        case ast.For(ast.Name(name), ast.Call(_, [count]), body) if whole_number(count) in (0, 1):
            return _with_values(ast.Module(body), {name: 0}).body if whole_number(count) else []
    return node


def _is_pure(value: ast.expr) -> bool:
    """A call that is handed an array to fill may matter, even if its result does not."""
    return not isinstance(value, ast.Call) or not any(
        isinstance(argument, ast.Name) and argument.id in ("out", "parts") for argument in value.args
    )


def _needed(statements: list[ast.stmt], needed: set[str]) -> list[ast.stmt]:
    """The statements that bear on those variables or on the result. What they read is added to `needed`."""
    kept: list[ast.stmt] = []
    for node in reversed(statements):
        match node:
            case ast.Assign([ast.Name(name) | ast.Subscript(ast.Name(name))], value):
                if name not in needed and _is_pure(value):
                    continue
            case ast.If(test, body, others) | ast.While(test, body, others) | ast.For(_, test, body, others):
                node = copy.copy(node)
                node.body = _needed(body, needed)
                node.orelse = _needed(others, needed)
                if node.body or node.orelse:
                    needed.update(names_read(test))
                    kept.append(node)
                continue
        needed.update(names_read(node))
        kept.append(node)
    return kept[::-1]


def _drop_unused(function: Function) -> None:
    """Remove what the result does not depend on, and what follows a return."""
    ends = [place for place, node in enumerate(function.body) if isinstance(node, ast.Return)]
    reached = function.body[: ends[0] + 1] if ends else function.body
    needed = {"out"}
    count = 0
    while count < len(needed):
        count = len(needed)
        function.body = _needed(reached, needed)


def simplify(function: Function, values: Mapping[str, int]) -> None:
    """Put in the values, and those of the variables that then turn out to be constant."""
    while True:
        _with_values(function, values)
        _drop_unused(function)
        counts = names_assigned(function)
        values = {
            name: node.value.value
            for node in ast.walk(function)
            if isinstance(node, ast.Assign)
            and (name := target_of(node))
            and counts[name] == 1
            and name not in arguments_of(function)
            and isinstance(node.value, ast.Constant)
            and isinstance(node.value.value, int)
        }
        if not values:
            return


def _calls_to(name: str, functions: list[Function]) -> list[ast.Call]:
    nodes = (node for function in functions for node in ast.walk(function))
    return [node for node in nodes if isinstance(node, ast.Call) and is_call(node, name)]


def _largest(node: ast.expr, limits: Mapping[str, int]) -> int | None:
    """Sizes are sums and products of counts, so they are largest where the counts are."""
    return whole_number(_with_values(copy.deepcopy(node), limits))


def _fix_sizes(function: Function, calls: list[tuple[ast.Call, dict[str, int]]]) -> dict[str, int]:
    """Give each array the largest size that any call needs. Returns the largest value of each count."""
    limits = {}
    for place, name in enumerate(arguments_of(function)):
        found = [_largest(call.args[place], known) for call, known in calls]
        if found and None not in found:
            limits[name] = max(value for value in found if value is not None)
    counts = names_assigned(function)
    for node in function.body:
        match node:
            case ast.Assign([ast.Name(variable)], count) if counts[variable] == 1:
                if (value := _largest(count, limits)) is not None:
                    limits[variable] = value
    for part in ast.walk(function):
        if isinstance(part, ast.Call) and is_call(part, "zeros"):
            if (size := _largest(part.args[0], limits)) is None:
                raise NotImplementedError(f"{ast.unparse(part)} has no fixed size")
            part.args = [ast.Constant(size)]
    return limits


def specialised(functions: list[Function]) -> list[Function]:
    """Each function comes after those that it calls, and the last is the one that is called from outside."""
    kept = [functions[-1]]
    sites: dict[str, list[tuple[ast.Call, dict[str, int]]]] = {}
    for function in reversed(functions):
        calls = sites.get(function.name, [])
        values = {}
        if function is not kept[0]:
            if not calls:
                continue
            kept.append(function)
            assigned = names_assigned(function)
            for place, name in enumerate(arguments_of(function)):
                given = {whole_number(call.args[place]) for call, _ in calls}
                if len(given) == 1 and (value := given.pop()) is not None and name not in assigned:
                    values[name] = value
        simplify(function, values)
        limits = _fix_sizes(function, calls)
        for node in ast.walk(function):
            if isinstance(node, ast.Call) and isinstance(node.func, ast.Name):
                sites.setdefault(node.func.id, []).append((node, limits))
    kept.reverse()
    for place, function in enumerate(kept):
        _drop_unused(function)
        if function is not kept[-1]:
            _drop_unused_arguments(function, kept[place + 1 :])
    called = {name for function in kept for name in called_names(function)}
    return [function for function in kept if function.name in called or function is kept[-1]]


def _drop_unused_arguments(function: Function, callers: list[Function]) -> None:
    read = {*names_read(function), "out"}
    used = [place for place, name in enumerate(arguments_of(function)) if name in read]
    if len(used) < len(function.args.args):
        for call in _calls_to(function.name, callers):
            call.args = [call.args[place] for place in used]
        function.args.args = [function.args.args[place] for place in used]
