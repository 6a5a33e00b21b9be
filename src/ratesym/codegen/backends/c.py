"""Export to C99."""

import ast
from typing import ClassVar

from ratesym.codegen.export import Export
from ratesym.codegen.translation import Translator, indented

OTHER_NAMES = ("c99",)
RESERVED = """
    auto break case char const continue default do double else enum extern float for goto if inline int long
    register restrict return short signed sizeof static struct switch typedef union unsigned void volatile
    while asm bool typeof linux unix NAN INFINITY HUGE_VAL NULL errno out index
"""
RESERVED_PREFIXES = ("M_", "FP_")


class C(Translator):
    words: ClassVar = {"True": "1", "False": "0", "abs": "fabs", "max": "fmax", "min": "fmin", "_": "repeat"}
    first_index = 0
    terminator = ";"
    _types: ClassVar = {
        "float": "double ",
        "int": "int ",
        "bool": "int ",
        "Vector": "double *",
        "None": "void ",
    }

    def define(
        self, name: str, arguments: dict[str, str], variables: dict[str, str], body: list[str]
    ) -> list[str]:
        listing = ", ".join(self._types[kind] + argument for argument, kind in arguments.items())
        declarations = []
        for kind in ("int", "bool", "float"):
            names = [variable for variable, its_kind in variables.items() if its_kind == kind]
            declarations += [
                f"{self._types[kind]}{', '.join(names[k : k + 16])};" for k in range(0, len(names), 16)
            ]
        return [
            f"static {self._types[self.result_kind(self.current)]}{name}({listing})",
            "{",
            *indented(declarations),
            *body,
            "}",
        ]

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        return self.compound("for", f"int {counter} = 0; {counter} < {count}; {counter}++", body)

    def assignment(self, target: str, value: ast.expr) -> list[str]:
        if isinstance(value, ast.Call) and self.kind(value) == "Vector":
            return [
                f"double {target}[{self.expression(value.args[0])}];",
                f"memset({target}, 0, sizeof {target});",
            ]
        return super().assignment(target, value)


def write(export: Export) -> str:
    listing = ", ".join([*(f"double {argument}" for argument in export.arguments), "double *out"])
    usage = f"Writes {export.width} values to out, row by row: all NaN if the input is not valid."
    return f"""{export.comment("//", usage)}
#include <math.h>
#include <string.h>

{export.helpers(C)}

void {export.name}({listing})
{{
    if ({export.call(export.arguments, "out")} > 0) {{
        for (int index = 0; index < {export.width}; index++) {{
            out[index] = NAN;
        }}
    }}
}}
"""
