"""Export to R."""

import ast
from typing import ClassVar

from ratesym.codegen.export import IMPRECISE_WARNING, Export
from ratesym.codegen.translation import ATOM, Translator, as_text, indented

HAS_PLAIN = True
RESERVED = "break else for function if in next repeat while TRUE FALSE NULL Inf NaN NA length status"
RESERVED_PREFIXES = ("NA_",)
# R passes over a number when it looks for a function, so only the exported function could hide one.
CALLED = "both unused"
LIBRARY = """
    exp expm1 log log1p sqrt cos sin acos atan atan2 cosh sinh tanh floor abs max min c t list lengths any
    matrix array aperm numeric seq_len isTRUE bitwAnd stop warning suppressWarnings return
"""


class R(Translator):
    """R copies arrays, so a function hands `out` back: alone, or in a list after its result."""

    words: ClassVar = {
        "True": "TRUE",
        "False": "FALSE",
        "INFINITY": "Inf",
        "zeros": "numeric",
        "_": "unused",
    }

    def _expression(self, node: ast.expr) -> tuple[str, int]:
        match node:
            case ast.Call(ast.Name("pow"), [base, exponent]):
                return f"{self.expression(base, ATOM)}^{self.expression(exponent, ATOM)}", 7
        return super()._expression(node)

    def define(self, name: str, arguments: dict[str, str], body: list[str]) -> list[str]:
        last = ["    out"] if self.result_kind(self.current) == "None" else []
        return [f"{name} <- function({', '.join(arguments)}) {{", *body, *last, "}"]

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        return self.compound("for", f"{counter} in seq_len({count}) - 1", body)

    def procedure(self, call: ast.Call) -> list[str]:
        return [f"{self.expression(call.args[-1])} <- {self.expression(call)}"]

    def assignment(self, target: str, value: ast.expr) -> list[str]:
        if isinstance(value, ast.Call) and self.fills_out(ast.unparse(value.func)):
            filled = self.expression(value.args[-1])
            return [f"both <- {self.expression(value)}", f"{target} <- both[[1]]", f"{filled} <- both[[2]]"]
        return [f"{target} <- {self.expression(value)}"]

    def refusal(self, condition: ast.expr, message: str) -> list[str]:
        test = f"if (!{self.expression(condition, ATOM)})"
        return self.short_or_long(f"{test} stop({message})", [f"{test} {{", f"    stop({message})", "}"])

    def array(self, target: str, texts: list[str], is_whole: bool) -> list[str]:
        return self.between(f"{target} <- c(", target, texts, ")")

    def choice(self, condition: str, first: str, second: str) -> tuple[str, int]:
        return f"(if ({condition}) {first} else {second})", ATOM

    def leave(self, value: str) -> str:
        return (
            f"return(list({value}, out))"
            if value and self.fills_out(self.current)
            else f"return({value or 'out'})"
        )

    def compare(self, comparison: str) -> str:
        return f"isTRUE({comparison})"  # A comparison with NaN is NA in R, not false.

    def on_integers(self, is_remainder: bool, left: str, right: str) -> str:
        return f"({left} %% {right})" if is_remainder else f"bitwAnd({left}, {right})"


def _shaped(values: str, shape: tuple[int, ...]) -> str:
    if len(shape) > 2:
        return f"aperm(array({values}, c{shape[::-1]}))"
    return f"matrix({values}, {shape[0]}, byrow = TRUE)" if len(shape) == 2 else values


def write(export: Export) -> str:
    listing = export.listing()
    functions = [*listing.helpers, listing.main] if listing.has_status else listing.helpers
    r = R(functions, f"{export.name}_", export.columns)
    arguments = ", ".join(export.arguments)
    empty = f"numeric({export.width})"
    body = [f'    if (any(lengths(list({arguments})) != 1)) stop("each argument must be one number")']
    if listing.has_status:
        lines = [f"status <- suppressWarnings({export.call(export.arguments, empty)})"]
        lines += [f'if (status[[1]] < 0) warning("{IMPRECISE_WARNING}")'] if listing.warns else []
        body += indented([*lines, _shaped("status[[2]]", export.shape)])
    else:
        body += indented([f"out <- {empty}"] if listing.loops else [])
        lines = r.body(listing.main)
        if listing.has_cases:  # What is needed in one case may be undefined in another.
            lines = indented(["suppressWarnings({", *lines, "})"])
        body += [*lines, f"    {_shaped('out', export.shape)}"]
    return f"""{export.comment("#", "Each argument is one number.", *listing.notes, method=listing.method)}
{r.translated()}{export.name} <- function({arguments}) {{
{as_text(body)}
}}
"""
