"""The small subset of Python that programs are written in, translated to a language with like statements."""

import ast
import math
import re
from collections.abc import Sequence
from typing import ClassVar

from ratesym.codegen.pasting.listing import is_call, whole_number
from ratesym.codegen.routines import CONSTANTS
from ratesym.core.names import spelled

_ARITHMETIC = {ast.Add: ("+", 5), ast.Sub: ("-", 5), ast.Mult: ("*", 6), ast.Div: ("/", 6)}
_COMPARISONS = {ast.Lt: "<", ast.LtE: "<=", ast.Gt: ">", ast.GtE: ">=", ast.Eq: "==", ast.NotEq: "!="}
_IN_ASCII = str.maketrans({"·": "*", "↔": "<->", "→": "->", "−": "-", "∞": "inf"})
ATOM = 9
WIDTH = 100


def harmless(text: str) -> str:
    """Only characters that cannot end or escape a comment or a string in any of the languages."""
    # Documentation tools give @ a meaning, so the matrix product is named.
    text = text.replace(" @ ", " times ").replace("⁻¹", "^-1")
    text = re.sub(r"[^A-Za-z0-9 .,:;()\[\]=+*/^_<>-]", "_", spelled(text).translate(_IN_ASCII))
    # Python would take "coding: x" in a first comment for the file's encoding.
    return re.sub(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=coding)(?=[:=])", " ", text)


def _arguments(function: ast.FunctionDef) -> dict[str, str]:
    """The kind of each."""
    return {
        a.arg: ast.unparse(a.annotation) if a.annotation else "Vector" if a.arg == "out" else "float"
        for a in function.args.args
    }


def indented(lines: Sequence[str]) -> list[str]:
    return [f"    {line}" for line in lines]


def wrapped(line: str) -> list[str]:
    """Broken after commas and operators, where every language reads on. Python needs brackets around it."""
    if len(line) <= WIDTH or '"' in line:
        return [line]
    margin = " " * (len(line) - len(line.lstrip()) + 4)
    lines: list[str] = []
    for piece in _pieces(line, WIDTH - len(margin), ("&;", ",", "-+", "*/")):
        if lines and len(lines[-1]) + len(piece) < WIDTH:
            lines[-1] += f" {piece}"
        else:
            lines.append(margin + piece if lines else piece)
    return lines


def _pieces(text: str, room: int, marks: tuple[str, ...]) -> list[str]:
    """Split after the first marks, and after later ones only what is still too long."""
    if len(text) <= room or not marks:
        return [text]
    parts: list[str] = []
    for part in re.split(f"(?<=[{marks[0]}]) ", text):
        # An index stays whole.
        if parts and parts[-1][-1] != "," and parts[-1].count("[") > parts[-1].count("]"):
            parts[-1] += f" {part}"
        else:
            parts.append(part)
    return [piece for part in parts for piece in _pieces(part, room, marks[1:])]


def as_text(lines: Sequence[str]) -> str:
    return "\n".join(piece for line in lines for piece in wrapped(line))


class Translator:
    """Walks the functions. A backend's subclass supplies its syntax. Each function's name gains `prefix`.

    `words` has the language's own names for constants and library functions. A matrix with `columns` is
    listed row by row.
    """

    words: ClassVar[dict[str, str]] = {}
    first_index = 1
    terminator = ""
    otherwise = "} else {"

    def __init__(self, functions: Sequence[ast.FunctionDef], prefix: str, columns: int = 0) -> None:
        self.functions = {function.name: function for function in functions}
        self.prefix = prefix
        self.kinds: dict[str, str] = {}
        self.columns = columns
        self.current = ""
        self.depth = 0

    def result_kind(self, name: str) -> str:
        returns = self.functions[name].returns
        return ast.unparse(returns) if returns else "bool" if name.endswith("closed_form") else "int"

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
            case ast.Call(ast.Name("zeros" | "listed" | "positions")):
                return "Vector"
        return "float"

    def translated(self) -> str:
        """Every function, each followed by a blank line."""
        return "".join(as_text(self.function(function)) + "\n\n" for function in self.functions.values())

    def function(self, node: ast.FunctionDef) -> list[str]:
        return self.define(self.prefix + node.name, _arguments(node), self.body(node))

    def body(self, node: ast.FunctionDef) -> list[str]:
        self.current = node.name
        self.kinds = _arguments(node)
        return self.block(node.body)

    def block(self, statements: Sequence[ast.stmt]) -> list[str]:
        self.depth += 1
        lines = [line for statement in statements for line in self.statement(statement)]
        self.depth -= 1
        return indented(lines)

    def in_rows(self, target: str, texts: list[str]) -> list[list[str]]:
        """An array's entries, with a row of a matrix in each list, or else all in one."""
        side = math.isqrt(len(texts))
        width = side if side > 1 and side * side == len(texts) else len(texts)
        width = self.columns if self.columns and target == "out" and len(texts) % self.columns == 0 else width
        return [texts[start : start + width] for start in range(0, len(texts), width)]

    def short_or_long(self, line: str, lines: list[str]) -> list[str]:
        return [line] if len(line) + 4 * self.depth <= WIDTH else lines

    def between(self, opening: str, target: str, texts: list[str], closing: str) -> list[str]:
        """A list of entries, on one line if it is one row that fits."""
        rows = [", ".join(row) for row in self.in_rows(target, texts)]
        if len(rows) == 1 and len(opening + rows[0] + closing) < WIDTH - 4:
            return [opening + rows[0] + closing]
        return [opening.rstrip(), *indented([*(f"{row}," for row in rows[:-1]), rows[-1]]), closing]

    def statement(self, node: ast.stmt) -> list[str]:
        match node:
            case ast.Expr(ast.Constant()):
                return []
            case ast.Expr(ast.Call(ast.Name("require"), [condition, ast.Constant(str(message))])):
                return self.refusal(condition, f'"{harmless(message)}"')
            case ast.Expr(ast.Call() as call):
                return self.procedure(call)
            case ast.Assign([ast.Name(name)], ast.Call(ast.Name("listed" | "positions"), values) as value):
                self.kinds[name] = "Vector"
                return self.array(name, list(map(self.expression, values)), is_call(value, "positions"))
            case ast.Assign([target], value):
                lines = self.assignment(self.expression(target), value)
                if isinstance(target, ast.Name):
                    self.kinds.setdefault(target.id, self.kind(value))
                return lines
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
                return self.words.get(repr(value), repr(value)), ATOM
            case ast.Name(name):
                return self.variable(name), ATOM
            case ast.IfExp(test, first, second):
                return self.choice(*(self.expression(part, 1) for part in (test, first, second)))
            case ast.Subscript(array, index):
                if (place := whole_number(index)) is not None:
                    return f"{self.expression(array)}[{place + self.first_index}]", ATOM
                shift = f" + {self.first_index}" if self.first_index else ""
                return f"{self.expression(array)}[{self.expression(index)}{shift}]", ATOM
            case ast.UnaryOp(ast.USub(), ast.BinOp(left, ast.Mult() | ast.Div() as operator, right)) if (
                self.kind(left) != "int"
            ):
                return self._expression(ast.BinOp(ast.UnaryOp(ast.USub(), left), operator, right))
            case ast.UnaryOp(operator, operand):
                negates = isinstance(operator, ast.Not)
                return f"{'!' if negates else '-'}{self.expression(operand, ATOM)}", 3 if negates else 6
            case ast.BoolOp(ast.And(), values):
                return " && ".join(self.expression(value, 3) for value in values), 2
            case ast.BinOp(left, ast.BitAnd(), right) if self.kind(left) == "bool":
                return self._expression(ast.BoolOp(ast.And(), [left, right]))
            case ast.BinOp(left, ast.BitAnd() | ast.Mod() as operator, right):
                return self.on_integers(
                    isinstance(operator, ast.Mod), self.expression(left, ATOM), self.expression(right, ATOM)
                ), ATOM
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
                return f"{callee}({', '.join(map(self.expression, arguments))})", ATOM
        raise NotImplementedError(ast.unparse(node))

    def variable(self, name: str) -> str:
        if name in CONSTANTS:
            return repr(CONSTANTS[name])
        return self.words.get(name, name) if name in ("INFINITY", "_") else name

    def define(self, name: str, arguments: dict[str, str], body: list[str]) -> list[str]:
        raise NotImplementedError

    def refusal(self, condition: ast.expr, message: str) -> list[str]:
        """Go on only if the condition holds. The message is a string literal."""
        raise NotImplementedError

    def array(self, target: str, texts: list[str], is_whole: bool) -> list[str]:
        """Make an array of these entries, or put them in `out`."""
        raise NotImplementedError

    def choice(self, condition: str, first: str, second: str) -> tuple[str, int]:
        return f"{condition} ? {first} : {second}", 0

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
