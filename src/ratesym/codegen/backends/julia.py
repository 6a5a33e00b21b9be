"""Export to Julia."""

from typing import ClassVar

from ratesym.codegen.export import IMPRECISE_WARNING, Export
from ratesym.codegen.translation import Translator

RESERVED = """
    baremodule begin break catch const continue do else elseif end export false finally for function global if
    import let local macro module quote return struct true try using while where isa
    Float64 Real out status zeros throw ArgumentError permutedims reshape
"""


class Julia(Translator):
    otherwise = "else"
    # Julia throws where the other languages give NaN, which the program's checks expect.
    guarded: ClassVar = {
        "sqrt": "(x) = x >= 0 ? sqrt(x) : NaN",
        "log": "(x) = x >= 0 ? log(x) : NaN",
        "log1p": "(x) = x >= -1 ? log1p(x) : NaN",
        "acos": "(x) = abs(x) <= 1 ? acos(x) : NaN",
        "cos": "(x) = isfinite(x) ? cos(x) : NaN",
        "sin": "(x) = isfinite(x) ? sin(x) : NaN",
        "pow": "(x, y) = x >= 0 || isinteger(y) ? x^y : NaN",
    }
    words: ClassVar = {"True": "true", "False": "false", "INFINITY": "Inf"} | {
        name: "{}" + name for name in guarded
    }

    def translated(self) -> str:
        text = super().translated()
        guards = [
            f"{self.prefix}{name}{rest}"
            for name, rest in self.guarded.items()
            if f"{self.prefix}{name}(" in text
        ]
        return "\n\n".join([*guards, text])

    def define(
        self, name: str, arguments: dict[str, str], variables: dict[str, str], body: list[str]
    ) -> list[str]:
        return [f"function {name}({', '.join(arguments)})", *body, "end"]

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        return self.compound("for", f"{counter} in 0:{count} - 1", body)

    def compound(self, keyword: str, condition: str, body: list[str]) -> list[str]:
        return [f"{keyword} {condition}", *body, "end"]


def write(export: Export) -> str:
    if len(export.shape) == 3:
        shaped = f"permutedims(reshape(out, {export.shape[::-1]}), (3, 2, 1))"
    elif len(export.shape) == 2:
        shaped = f"permutedims(reshape(out, {export.shape[::-1]}))"
    else:
        shaped = "out" if export.shape else "out[1]"
    return f"""{export.comment("#")}
{export.helpers(Julia)}

function {export.name}({", ".join(f"{argument}::Real" for argument in export.arguments)})
    out = zeros({export.width})
    status = {export.call([f"Float64({argument})" for argument in export.arguments], "out")}
    status > 0 && throw(ArgumentError([{export.messages}][status]))
    status < 0 && @warn "{IMPRECISE_WARNING}"
    return {shaped}
end
"""
