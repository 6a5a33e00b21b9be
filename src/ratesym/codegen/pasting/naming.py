"""Names for the variables of a generated function: the printed formula's where they hold the same value, and
otherwise a word for what they are."""

import ast
import itertools
import math
import re
from collections.abc import Sequence

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.pasting.listing import Function, Names, arguments_of, names_read, rename, target_of
from ratesym.codegen.pasting.sampling import Sample

_BY_FUNCTION = {
    "exp": "decay",
    "expm1": "change",
    "log": "logarithm",
    "log1p": "logarithm",
    "sqrt": "root",
    "pow": "power",
    "abs": "size",
    "max": "larger",
    "min": "smaller",
    "lowest_root": "eigenvalue",
    "exp_difference": "divided",
    "zeros": "values",
    "listed": "rates",
}
_BY_OPERATION = {ast.Add: "total", ast.Sub: "difference", ast.Mult: "term", ast.Div: "ratio"}
_LONGEST_LABEL = 12
# The emitter's own names.
_GENERATED = re.compile(r"[a-z]\d+")


def entry_names(letter: str, axes: Sequence[Sequence[str]]) -> list[str]:
    """Such as p_AC, row by row. Labels that would not read well in a name give way to their positions."""
    usable = re.compile(rf"[A-Za-z0-9_]{{1,{_LONGEST_LABEL}}}")
    words = [
        labels if all(map(usable.fullmatch, labels)) else [str(k + 1) for k in range(len(labels))]
        for labels in axes
    ]
    between = "" if all(len(word) == 1 for labels in words for word in labels) else "_"
    return [f"{letter}_{between.join(at)}" if at else letter for at in itertools.product(*words)]


def _stem(value: ast.expr) -> str:
    match value:
        case ast.Call(ast.Name(name)):
            return _BY_FUNCTION.get(name, "value")
        case ast.BinOp(ast.Constant(1.0), ast.Div()):
            return "inverse"
        case ast.BinOp(_, sign):
            return _BY_OPERATION.get(type(sign), "value")
        case ast.UnaryOp(_, operand):
            return _stem(operand)
        case ast.Subscript():
            return "entry"
    return "value"


def _value(node: ast.expr, known: dict[str, float]) -> float:
    """Arithmetic only. Anything else is NaN, which equals nothing."""
    match node:
        case ast.Constant(float(number)):
            return number
        case ast.Name(name) if name in known:
            return known[name]
        case ast.UnaryOp(ast.USub(), operand):
            return -_value(operand, known)
        case ast.BinOp(left, sign, right) if type(sign) in _BY_OPERATION:
            a = _value(left, known)
            b = _value(right, known)
            return {ast.Add: a + b, ast.Sub: a - b, ast.Mult: a * b, ast.Div: a / (b or math.nan)}[type(sign)]
    return math.nan


class Namer:
    """Tells which variable is which abbreviation by their values at one point. Only names depend on that."""

    def __init__(self, parameters: Parameters, where: Definitions) -> None:
        sample = Sample(parameters, where)
        self._inputs = [float(sample.value(symbol)) for symbol in parameters.symbols]
        self._abbreviations: dict[str, sympy.Symbol] = {}
        for symbol in where:
            self._abbreviations.setdefault(_key(complex(sample.value(symbol)).real), symbol)

    def name(self, function: Function, inputs: dict[str, str], entries: Sequence[str], names: Names) -> None:
        """`inputs` has the new name of each argument, and ends with the parameters."""
        new = dict(inputs)
        known = dict(zip(reversed(inputs), reversed(self._inputs), strict=False))
        listed = {}
        for statement in function.body:
            match statement:
                case ast.Assign([ast.Name("out")], ast.Call(_, values)):
                    pairs = reversed(list(zip(values, entries, strict=False)))
                    listed = {value.id: label for value, label in pairs if isinstance(value, ast.Name)}
        in_result = _in_result(function)
        for node in _definitions(function):
            if isinstance(node, ast.For):
                assert isinstance(node.target, ast.Name)
                counter = node.target.id
                new[counter] = "index" if _GENERATED.fullmatch(counter) else names.fresh(counter)
                continue
            old = target_of(node)
            if old is None or old in new or old in ("out", "status"):
                continue
            if not _GENERATED.fullmatch(old):
                new[old] = names.fresh(old)
                continue
            known[old] = _value(node.value, known)
            if old in listed:
                new[old] = names.fresh(listed[old])
            elif math.isfinite(known[old]) and _key(known[old]) in self._abbreviations:
                new[old] = names.fresh(spoken(self._abbreviations[_key(known[old])]))
            else:
                new[old] = names.numbered(_stem(node.value) if old in in_result else "bound")
        rename(function, new)


def _definitions(function: Function) -> list[ast.Assign | ast.For]:
    return [node for node in ast.walk(function) if isinstance(node, ast.Assign | ast.For)]


def _key(value: float) -> str:
    return f"{value:.11e}"


def _in_result(function: Function) -> set[str]:
    """The variables that are needed for more than checks."""
    needed = {"out", *arguments_of(function)}
    for statement in reversed(function.body):
        match statement:
            case ast.Expr(ast.Call(ast.Name("require"))) | ast.If():
                continue
            case ast.Assign([ast.Name(name)]) if name not in needed:
                continue
        needed.update(names_read(statement))
    return needed


def spoken(symbol: sympy.Symbol) -> str:
    """An abbreviation's name without signs: the derivative ∂kappa beta is dbeta_dkappa."""
    *variables, name = re.sub("'", "_prime", symbol.name).split(" ")
    if not all(variable.startswith("∂") for variable in variables):
        return symbol.name
    return "".join([f"d{name}" if variables else name, *(f"_d{variable[1:]}" for variable in variables)])
