"""A generated function, with one operation on each line, as the fewer statements that a person would write.

Every operation keeps its operands and its place in the order of rounding.
"""

import ast
import copy
from collections import Counter
from collections.abc import Sequence

from ratesym.codegen.pasting.listing import (
    Function,
    arguments_of,
    assignment,
    call,
    is_call,
    names_assigned,
    names_read,
    rewritten,
    target_of,
    whole_number,
)

# A value with more variables than this keeps a line of its own.
_MOST_INLINED = 8
_MOST_CONDITIONS = 24
# An array is written as a list unless it has more zeros than this for each other entry.
_MOST_ZEROS = 12


def with_refusals(function: Function, messages: Sequence[str]) -> None:
    """Turn each failed check's number into its message, and use the library's expm1."""

    def rule(node: ast.AST) -> object:
        match node:
            case ast.If(ast.UnaryOp(ast.Not(), test), [ast.Return(ast.Constant(int(number)))], []) if number:
                return ast.Expr(call("require", test, ast.Constant(messages[number - 1])))
            case ast.Call(ast.Name("exp_minus_one"), arguments):
                return call("expm1", *arguments)
            case ast.Call(ast.Name("choose"), [condition, first, second]):
                return ast.IfExp(condition, first, second)
        return node

    rewritten(function, rule)


def tidy(function: Function) -> None:
    _list_arrays(function)
    _inline(function)
    rewritten(function, _with_fewer_signs)
    _join_conditions(function)


def _list_arrays(function: Function) -> None:
    """Gather the entries of each array into one statement, where the last of them was."""
    cells: dict[str, dict[int, ast.Assign]] = {}
    made = {}
    for statement in function.body:
        match statement:
            case ast.Assign([ast.Subscript(ast.Name(name), ast.Constant(int(place)))]):
                cells.setdefault(name, {})[place] = statement
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("zeros"), [length])):
                made[name] = statement, whole_number(length) or 0
    replacements: dict[int, list[ast.stmt]] = {}
    for name, entries in cells.items():
        size = made[name][1] if name in made else len(entries)
        if size > _MOST_ZEROS * len(entries) or max(entries) >= size:
            continue
        values = [entries[k].value if k in entries else ast.Constant(0.0) for k in range(size)]
        replacements |= {id(statement): [] for statement in entries.values()}
        if name in made:
            replacements[id(made[name][0])] = []
        replacements[id([*entries.values()][-1])] = [assignment(name, call("listed", *values))]
    function.body = [new for old in function.body for new in replacements.get(id(old), [old])]
    _add_zero_once(function)


def _add_zero_once(function: Function) -> None:
    """Adding zero turns -0.0 into 0.0. An entry that is listed many times needs it only where it is made."""
    counts = names_assigned(function)
    once = {target_of(node): node for node in function.body if isinstance(node, ast.Assign)}
    last = once.get("out")
    if last is None or not isinstance(last.value, ast.Call):
        return
    done = set(arguments_of(function))
    for place, entry in enumerate(last.value.args):
        match entry:
            case ast.BinOp(ast.Name(name) as value, ast.Add(), ast.Constant(0.0)):
                if name in once and counts[name] == 1 and name not in arguments_of(function):
                    last.value.args[place] = value
                    if name not in done:
                        once[name].value = ast.BinOp(once[name].value, ast.Add(), ast.Constant(0.0))
                    done.add(name)


def _inline(function: Function) -> None:
    """Write each short value that is used once, and each negation, in the place where it is used."""
    uses = Counter(names_read(function))
    counts = names_assigned(function) + Counter(arguments_of(function))
    pending: dict[str, ast.Assign] = {}
    inlined = set()

    def rule(node: ast.AST) -> object:
        if isinstance(node, ast.Name) and node.id in pending and isinstance(node.ctx, ast.Load):
            uses[node.id] -= 1
            return copy.deepcopy(pending[node.id].value) if uses[node.id] else pending.pop(node.id).value
        return node

    for statement in function.body:
        if isinstance(statement, ast.If):
            statement.test = rewritten(statement.test, rule)
        elif isinstance(statement, ast.Assign | ast.Expr) and target_of(statement) != "out":
            statement.value = rewritten(statement.value, rule)
        if changed := {name for name in names_assigned(statement) if counts[name] > 1}:
            for name in [n for n, value in pending.items() if not changed.isdisjoint(names_read(value))]:
                del pending[name]
        if isinstance(statement, ast.Assign) and (variable := target_of(statement)):
            read = list(names_read(statement.value))
            is_movable = not ({"out", "parts", "zeros", "listed", "positions"} & {variable, *read})
            is_short = uses[variable] == 1 and len(read) <= _MOST_INLINED
            is_negation = isinstance(_negated(statement.value), ast.Name)
            if is_movable and counts[variable] == 1 and (is_short or is_negation):
                pending[variable] = statement
                inlined.add(variable)
    gone = {name for name in inlined if not uses[name]}
    function.body = [statement for statement in function.body if target_of(statement) not in gone]


def _negated(node: ast.expr) -> ast.expr | None:
    """The node without its leading minus sign, if it has one."""
    match node:
        case ast.UnaryOp(ast.USub(), operand):
            return operand
        case ast.BinOp(left, ast.Mult() as times, right) if positive := _negated(left):
            return ast.BinOp(positive, times, right)
    return None


def _with_fewer_signs(node: ast.AST) -> object:
    match node:
        case ast.UnaryOp(ast.USub(), operand) if positive := _negated(operand):
            return positive
        case ast.BinOp(left, ast.Add() | ast.Sub() as sign, right) if positive := _negated(right):
            return ast.BinOp(left, ast.Sub() if isinstance(sign, ast.Add) else ast.Add(), positive)
    return node


def _conditions(node: ast.expr) -> list[ast.expr]:
    return list(node.values) if isinstance(node, ast.BoolOp) else [node]


def _join_conditions(function: Function) -> None:
    """One statement for each run of conditions that set `ok`, or that are refused in the same words."""
    body: list[ast.stmt] = []
    for statement in function.body:
        match [*body[-1:], statement]:
            case [
                ast.Assign([ast.Name("ok")], known) as last,
                ast.Assign([ast.Name("ok")], ast.BinOp(ast.Name("ok"), ast.BitAnd(), more)),
            ] if len(_conditions(known)) < _MOST_CONDITIONS:
                is_first = isinstance(known, ast.Constant)
                last.value = more if is_first else ast.BoolOp(ast.And(), [*_conditions(known), more])
            case [ast.Expr(ast.Call(_, [known, said]) as check), ast.Expr(ast.Call(_, [more, message]))] if (
                is_call(check, "require")
                and ast.dump(said) == ast.dump(message)
                and len(_conditions(known)) < _MOST_CONDITIONS
            ):
                check.args[0] = ast.BoolOp(ast.And(), [*_conditions(known), *_conditions(more)])
            case [*_, ast.Assign([ast.Name("ok")], ast.BinOp(known, ast.BitAnd(), more))]:
                body.append(assignment("ok", ast.BoolOp(ast.And(), [known, more])))
            case _:
                body.append(statement)
    function.body = body
