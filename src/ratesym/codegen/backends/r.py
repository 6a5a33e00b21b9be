"""Export to R."""

import ast
from typing import ClassVar

from ratesym.codegen.export import IMPRECISE_WARNING, Export
from ratesym.codegen.translation import Translator

RESERVED = "break else for function if in next repeat while TRUE FALSE NULL Inf NaN NA length status"
RESERVED_PREFIXES = ("NA_",)


class R(Translator):
    """R copies arrays, so a function hands `out` back: alone, or in a list after its result."""

    words: ClassVar = {
        "True": "TRUE",
        "False": "FALSE",
        "INFINITY": "Inf",
        "zeros": "numeric",
        "pow": "`^`",
        "_": "unused",
    }

    def define(
        self, name: str, arguments: dict[str, str], variables: dict[str, str], body: list[str]
    ) -> list[str]:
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


def write(export: Export) -> str:
    shaped = (
        f"matrix(status[[2]], {export.shape[0]}, byrow = TRUE)" if len(export.shape) == 2 else "status[[2]]"
    )
    if len(export.shape) == 3:
        shaped = f"aperm(array(status[[2]], c{export.shape[::-1]}))"
    return f"""{export.comment("#", "Each argument is one number.")}
{export.helpers(R)}

{export.name} <- function({", ".join(export.arguments)}) {{
    if (any(lengths(list({", ".join(export.arguments)})) != 1)) stop("each argument must be one number")
    status <- suppressWarnings({export.call(export.arguments, f"numeric({export.width})")})
    if (status[[1]] > 0) stop(c({export.messages})[status[[1]]])
    if (status[[1]] < 0) warning("{IMPRECISE_WARNING}")
    {shaped}
}}
"""
