"""Functions of numbers, translated to NumPy functions that take a whole array of each.

A condition becomes an array that says which rows a block applies to. An assignment in the block leaves the
other rows as they were, and a routine that it calls is handed those rows alone, so that no loop ever runs on
values that it was not meant for.
"""

import ast
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import ClassVar

from ratesym.codegen.emitter import FUNCTIONS
from ratesym.codegen.pasting.listing import (
    Function,
    Names,
    arguments_of,
    is_call,
    names_assigned,
    names_read,
    rewritten,
)
from ratesym.codegen.translation import ATOM, WIDTH, Translator, indented

_ON_ROWS = '''def {}on_rows(rows, routine, *arguments):
    """Call the routine for these rows alone. It may fill in its last argument, if that has entries."""
    if np.all(rows):
        return routine(*arguments)
    if not np.any(rows):
        return False
    chosen = [x[..., rows] if np.ndim(x) else x for x in arguments]
    found = routine(*chosen)
    if np.ndim(arguments[-1]) > rows.ndim:
        arguments[-1][..., rows] = chosen[-1]
    if found is not None:
        result = np.zeros(rows.shape, np.result_type(found))
        result[rows] = found
        return result


'''


def _is_in_numpy(function: Function) -> bool:
    """Whether it is written for whole arrays already."""
    return any(isinstance(node, ast.Slice) for node in ast.walk(function))


def _varying(function: Function) -> set[str]:
    """The variables that may differ between rows. The others are counts, which are the same in all."""
    found = {a.arg for a in function.args.args if not a.annotation or ast.unparse(a.annotation) != "int"}
    counts = names_assigned(function)

    def visit(statements: Sequence[ast.stmt], is_in_some_rows: bool) -> None:
        for node in statements:
            match node:
                case ast.Assign([ast.Name(name)], value):
                    is_array = is_call(value, "zeros", "listed")
                    if (
                        is_array
                        or not found.isdisjoint(names_read(value))
                        or (is_in_some_rows and counts[name] > 1)
                    ):
                        found.add(name)
                case (
                    ast.If(test, body, others)
                    | ast.While(test, body, others)
                    | ast.For(_, test, body, others)
                ):
                    visit([*body, *others], is_in_some_rows or not found.isdisjoint(names_read(test)))

    size = -1
    while size < len(found):
        size = len(found)
        visit(function.body, False)
    return found


class NumPy(Translator):
    words: ClassVar = {name: f"np.{name}" for name in FUNCTIONS} | {
        "acos": "np.arccos",
        "atan": "np.arctan",
        "atan2": "np.arctan2",
        "pow": "np.power",
        "max": "np.maximum",
        "min": "np.minimum",
        "INFINITY": "np.inf",
    }
    first_index = 0
    otherwise = "else:"

    def translated(self) -> str:
        text = "".join(f"{part}\n\n\n" for part in super().translated().split("\n\n")[:-1])
        return (_ON_ROWS.format(self.prefix) if f"{self.prefix}on_rows(" in text else "") + text

    def function(self, node: Function) -> list[str]:
        if not _is_in_numpy(node):
            return super().function(node)

        def with_values(part: ast.AST) -> object:
            return ast.Name(self.variable(part.id)) if isinstance(part, ast.Name) else part

        lines = ast.unparse(rewritten(ast.Module(node.body), with_values)).splitlines()
        return self.define(self.prefix + node.name, dict.fromkeys(arguments_of(node), ""), indented(lines))

    def body(self, node: Function) -> list[str]:
        self.varying = _varying(node)
        self.names = Names({*names_read(node), *names_assigned(node), *arguments_of(node)}, ())
        # The rows that the present block applies to, and those that have not yet returned.
        self.rows = ""
        self.live = ""
        arguments = node.args.args
        arrays = [a.arg for a in arguments if a.annotation and ast.unparse(a.annotation) == "Vector"]
        # Something that has a value for each row.
        self.like = f"{(arrays or ['out'])[0]}[0]"
        if node.name not in self.functions:
            self.like = arguments[0].arg if len(arguments) > 1 else "0.0"
        returns = [part for part in ast.walk(node) if isinstance(part, ast.Return)]
        if all(part is node.body[-1] for part in returns):
            return super().body(node)
        self.live = self.names.fresh("unfinished")
        self.result = self.names.fresh("result")
        self.has_returned = False
        start = [f"{self.live} = True", *([f"{self.result} = False"] if returns[0].value else [])]
        return [*indented(start), *super().body(node)]

    def _varies(self, node: ast.expr) -> bool:
        return not self.varying.isdisjoint(names_read(node))

    @property
    def _active(self) -> str:
        return " & ".join(filter(None, [self.rows, self.live if self.live and self.has_returned else ""]))

    def _within(self, condition: ast.expr) -> str:
        return (
            f"{self._active} & {self.expression(condition, ATOM)}"
            if self._active
            else self.expression(condition)
        )

    @contextmanager
    def _only(self, rows: str) -> Iterator[None]:
        outer = self.rows
        self.rows = rows
        yield
        self.rows = outer

    def _flat(self, statements: Sequence[ast.stmt], rows: str) -> list[str]:
        with self._only(rows):
            return [line for statement in statements for line in self.statement(statement)]

    def statement(self, node: ast.stmt) -> list[str]:
        if self.live and isinstance(node, ast.While | ast.For):
            # A return late in a loop bears on what is early in its next round.
            self.has_returned |= any(isinstance(part, ast.Return) for part in ast.walk(node))
        match node:
            case ast.If(test, body, others) if self._varies(test):
                rows = self.names.numbered("rows")
                lines = self._set(rows, self._within(test))
                if others:
                    rest = self.names.numbered("rows")
                    lines += self._set(rest, self._within(ast.UnaryOp(ast.Not(), ast.Name(rows))))
                    return [*lines, *self._flat(body, rows), *self._flat(others, rest)]
                return [*lines, *self._flat(body, rows)]
            case ast.While(test, body) if self._varies(test):
                rows = self.names.numbered("rows")
                head = f"while np.any({rows} := {self._within(test)}):"
                return [head, *indented(self._flat(body, rows))]
            case ast.For(ast.Name(name) as counter, ast.Call(_, [count]), body) if self._varies(count):
                rows = self.names.numbered("rows")
                self.kinds[name] = "int"
                start = self._set(rows, self._within(ast.Compare(counter, [ast.Lt()], [count])))
                most = f"int(np.max({self.expression(count)}))"
                return self.loop(name, most, indented([*start, *self._flat(body, rows)]))
            case ast.For() if at_once := self._all_at_once(node):
                return at_once
            case ast.Return(value) if self.live:
                return self._return(value)
        return super().statement(node)

    def _all_at_once(self, loop: ast.For) -> list[str] | None:
        """A loop over a matrix's entries that only sets each of them, as one assignment."""
        match loop:
            case ast.For(
                ast.Name(row),
                ast.Call(_, [ast.Constant(rows)]),
                [
                    ast.For(
                        ast.Name(column),
                        ast.Call(_, [ast.Constant(columns)]),
                        [*deltas, ast.Assign([cell], value)],
                    )
                ],
            ) if "out" in names_read(cell) and "out" not in names_read(value) and not self._active:
                lines = [f"{row}, {column} = np.indices(({rows!r}, {columns!r}))"]
                for delta in deltas:
                    if not isinstance(delta, ast.Assign) or self._varies(delta.value):
                        return None
                    # It depends on the entry alone, so it needs an axis for each of the arguments'.
                    text = f"np.expand_dims({self.expression(delta.value)}, tuple(range(2, out.ndim + 1)))"
                    lines += self._set(self.expression(delta.targets[0]), text)
                return [*lines, *self._set(self.expression(cell), self.expression(value))]
        return None

    def _return(self, value: ast.expr | None) -> list[str]:
        text = self.expression(value) if value else ""
        chosen = f"np.where({self._active or True}, {text}, {self.result})" if text else ""
        if not self.rows and self.depth == 1:
            return [self.leave(chosen)]
        lines = self._set(self.result, chosen) if text else []
        self.has_returned = True
        return [*lines, f"{self.live} = {self.live} & np.logical_not({self.rows or True})"]

    def _set(self, target: str, text: str) -> list[str]:
        line = f"{target} = {text}"
        # Blocks that are written flat may be indented further than `depth` says.
        return [line] if len(line) + 4 * (self.depth + 2) <= WIDTH else [f"{target} = ({text})"]

    def assignment(self, target: str, value: ast.expr) -> list[str]:
        if isinstance(value, ast.Call) and is_call(value, "zeros"):
            return [f"{target} = np.zeros(({self.expression(value.args[0])}, *{self.like}.shape))"]
        text = self.expression(value)
        if not target.isidentifier():
            return self._set(target, f"np.where({self._active}, {text}, {target})" if self._active else text)
        if self.rows and target in self.kinds and target in self.varying:
            return self._set(target, f"np.where({self.rows}, {text}, {target})")
        # An entry is a view, which would change with its array.
        return self._set(target, f"{text}.copy()" if isinstance(value, ast.Subscript) else text)

    def _expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.UnaryOp(ast.Not(), operand):
                return f"np.logical_not({self.expression(operand)})", ATOM
            case ast.BinOp(left, ast.BitAnd(), right) if self.kind(left) == "bool":
                return self._expression(ast.BoolOp(ast.And(), [left, right]))
            case ast.BoolOp(ast.And(), [first, *others]):
                if self._varies(first):
                    return " & ".join(self.expression(part, ATOM) for part in (first, *others)), 2
                # What follows a condition on counts may be meaningless where that fails.
                rest = ast.BoolOp(ast.And(), others) if len(others) > 1 else others[0]
                return f"{self.expression(first, 2)} and {self.expression(rest, 2)}", 1
            case ast.Call(ast.Name(name), arguments) if name in self.functions and self._active:
                if self.fills_out(name) or not _is_in_numpy(self.functions[name]):
                    texts = [self._active, self.prefix + name, *map(self.expression, arguments)]
                    return f"{self.prefix}on_rows({', '.join(texts)})", ATOM
        return super()._expression(node)

    def define(self, name: str, arguments: dict[str, str], body: list[str]) -> list[str]:
        return [f"def {name}({', '.join(arguments)}):", *body]

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        return [f"for {counter} in range({count}):", *body]

    def compound(self, keyword: str, condition: str, body: list[str]) -> list[str]:
        return [f"{keyword} {condition}:", *body]

    def refusal(self, condition: ast.expr, message: str) -> list[str]:
        test = f"not np.all({self.expression(condition)})"
        if self._active:
            test = f"np.any({self._within(ast.UnaryOp(ast.Not(), condition))})"
        return [f"if {test}:", f"    raise ValueError({message})"]

    def array(self, target: str, texts: list[str], is_whole: bool) -> list[str]:
        if is_whole:
            return self.between(f"{target} = np.array([", target, texts, "])")
        place = "out[:]" if target == "out" and self.current in self.functions else target
        return self.between(f"{place} = np.array(np.broadcast_arrays({self.like}, ", target, texts, ")[1:])")

    def choice(self, condition: str, first: str, second: str) -> tuple[str, int]:
        return f"np.where({condition}, {first}, {second})", ATOM
