"""The small subset of Python that programs are written in, translated to a language with like statements."""

import ast
from collections.abc import Sequence
from typing import ClassVar

from ratesym.codegen.routines import CONSTANTS

_ARITHMETIC = {ast.Add: ("+", 5), ast.Sub: ("-", 5), ast.Mult: ("*", 6), ast.Div: ("/", 6)}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_GENERATED_RESULTS = {"closed_form": "bool", "general": "int", "evaluate": "int"}
_ATOM = 9


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


class Translator:
    """Walks the functions. A backend's subclass supplies its syntax. Each function's name gains `prefix`."""

    words: ClassVar[dict[str, str]] = {}
    first_index = 1
    terminator = ""
    otherwise = "} else {"

    def __init__(self, functions: Sequence[ast.FunctionDef], prefix: str) -> None:
        self.functions = {function.name: function for function in functions}
        self.prefix = prefix
        self.kinds: dict[str, str] = {}
        self.current = ""

    def result_kind(self, name: str) -> str:
        returns = self.functions[name].returns
        return ast.unparse(returns) if returns else _GENERATED_RESULTS[name.removeprefix("inner_")]

    def fills_out(self, name: str) -> bool:
        return name in self.functions and self.functions[name].args.args[-1].arg == "out"

    def kind(self, node: ast.expr) -> str:
        match node:
            case ast.Constant(value):
                return type(value).__name__
            case ast.Name(name):
                return self.kinds.get(name, "float")
            case ast.Compare() | ast.BoolOp() | ast.UnaryOp(ast.Not()):
                return "bool"
            case ast.UnaryOp(_, operand):
                return self.kind(operand)
            case ast.BinOp(left, operator, right) if not isinstance(operator, ast.Div):
                return kind if (kind := self.kind(left)) == self.kind(right) else "float"
            case ast.Call(ast.Name(name)) if name in self.functions:
                return self.result_kind(name)
            case ast.Call(ast.Name("zeros")):
                return "Vector"
        return "float"

    def translated(self) -> str:
        return "\n\n".join("\n".join(self.function(function)) for function in self.functions.values())

    def function(self, node: ast.FunctionDef) -> list[str]:
        self.current = node.name
        arguments = {
            a.arg: ast.unparse(a.annotation) if a.annotation else "Vector" if a.arg == "out" else "float"
            for a in node.args.args
        }
        self.kinds = dict(arguments)
        body = self.block(node.body)
        counters = {loop.target.id for loop in ast.walk(node) if isinstance(loop, ast.For)}  # type: ignore[attr-defined]
        variables = {
            name: kind for name, kind in self.kinds.items() if name not in arguments and name not in counters
        }
        return self.define(self.prefix + node.name, arguments, variables, body)

    def block(self, statements: Sequence[ast.stmt]) -> list[str]:
        return indented([line for statement in statements for line in self.statement(statement)])

    def statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Expr(ast.Constant()):
                return []
            case ast.Expr(ast.Call() as call):
                return self.procedure(call)
            case ast.Assign([target], value):
                if isinstance(target, ast.Name):
                    self.kinds.setdefault(target.id, self.kind(value))
                return self.assignment(self.expression(target), value)
            case ast.Return(value):
                return [self.leave(self.expression(value) if value else "")]
            case ast.If(test, body, []):
                return self.compound("if", self.expression(test), self.block(body))
            case ast.If(test, body, others):
                branches = [*self.block(body), self.otherwise, *self.block(others)]
                return self.compound("if", self.expression(test), branches)
            case ast.While(test, body):
                return self.compound("while", self.expression(test), self.block(body))
            case ast.For(ast.Name(name), ast.Call(_, [count]), body):
                self.kinds[name] = "int"
                return self.loop(self.expression(ast.Name(name)), self.expression(count, 5), self.block(body))
        raise NotImplementedError(ast.unparse(node))

    def expression(self, node: ast.expr, weakest: int = 0) -> str:
        """The node's text, bracketed if it binds more weakly than `weakest`."""
        text, strength = self._expression(node)
        return f"({text})" if strength < weakest else text

    def _expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.Constant(value):
                return self.words.get(repr(value), repr(value)), _ATOM
            case ast.Name(name):
                return repr(CONSTANTS[name]) if name in CONSTANTS else self.words.get(name, name), _ATOM
            case ast.Subscript(array, index):
                if isinstance(index, ast.Constant) and isinstance(index.value, int):
                    return f"{self.expression(array)}[{index.value + self.first_index}]", _ATOM
                shift = f" + {self.first_index}" if self.first_index else ""
                return f"{self.expression(array)}[{self.expression(index)}{shift}]", _ATOM
            case ast.UnaryOp(operator, operand):
                negates = isinstance(operator, ast.Not)
                return f"{'!' if negates else '-'}{self.expression(operand, _ATOM)}", 3 if negates else 6
            case ast.BoolOp(ast.And(), values):
                return " && ".join(self.expression(value, 3) for value in values), 2
            case ast.BinOp(left, ast.BitAnd(), right) if self.kind(left) == "bool":
                return self._expression(ast.BoolOp(ast.And(), [left, right]))
            case ast.BinOp(left, ast.BitAnd() | ast.Mod() as operator, right):
                return self.on_integers(
                    isinstance(operator, ast.Mod), self.expression(left, _ATOM), self.expression(right, _ATOM)
                ), _ATOM
            case ast.BinOp(ast.Constant(int(whole)), ast.Div(), right):
                return self._expression(ast.BinOp(ast.Constant(float(whole)), ast.Div(), right))
            case ast.BinOp(left, operator, right):
                sign, strength = _ARITHMETIC[type(operator)]
                return (
                    f"{self.expression(left, strength)} {sign} {self.expression(right, strength + 1)}",
                    strength,
                )
            case ast.Compare(left, [comparison], [right]):
                return self.compare(
                    f"{self.expression(left, 5)} {_COMPARISONS[type(comparison)]} {self.expression(right, 5)}"
                ), 4
            case ast.Call(ast.Name(name), arguments):
                callee = (
                    self.prefix + name
                    if name in self.functions
                    else self.words.get(name, name).format(self.prefix)
                )
                return f"{callee}({', '.join(map(self.expression, arguments))})", _ATOM
        raise NotImplementedError(ast.unparse(node))

    def define(
        self, name: str, arguments: dict[str, str], variables: dict[str, str], body: list[str]
    ) -> list[str]:
        raise NotImplementedError

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        raise NotImplementedError

    def procedure(self, call: ast.Call) -> list[str]:
        return [self.expression(call) + self.terminator]

    def assignment(self, target: str, value: ast.expr) -> list[str]:
        return [f"{target} = {self.expression(value)}{self.terminator}"]

    def leave(self, value: str) -> str:
        return f"return {value}".strip() + self.terminator

    def compound(self, keyword: str, condition: str, body: list[str]) -> list[str]:
        return [f"{keyword} ({condition}) {{", *body, "}"]

    def compare(self, comparison: str) -> str:
        return comparison

    def on_integers(self, is_remainder: bool, left: str, right: str) -> str:
        return f"({left} {'%' if is_remainder else '&'} {right})"
