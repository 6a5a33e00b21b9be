"""Export to Julia."""

import ast
from typing import ClassVar

from ratesym.codegen.export import IMPRECISE_WARNING, Export
from ratesym.codegen.translation import ATOM, Translator, as_text, indented

HAS_PLAIN = True
RESERVED = """
    baremodule begin break catch const continue do else elseif end export false finally for function global if
    import let local macro module quote return struct true try using while where isa
    Float64 Real out status zeros throw ArgumentError permutedims reshape
"""
CALLED = "exp expm1 log log1p sqrt cos sin acos atan cosh sinh tanh floor abs max min in Inf NaN ccall"
LIBRARY = "isfinite isinteger Base Core Main eval include"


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
    words: ClassVar = {"True": "true", "False": "false", "INFINITY": "Inf", "atan2": "atan"} | {
        name: "{}" + name for name in guarded
    }

    def guards(self, text: str) -> str:
        """The definitions of those that the text calls."""
        used = [
            self.prefix + name + rest
            for name, rest in self.guarded.items()
            if f"{self.prefix}{name}(" in text
        ]
        return "\n".join([*used, "\n"]) if used else ""

    def define(self, name: str, arguments: dict[str, str], body: list[str]) -> list[str]:
        return [f"function {name}({', '.join(arguments)})", *body, "end"]

    def loop(self, counter: str, count: str, body: list[str]) -> list[str]:
        return self.compound("for", f"{counter} in 0:{count} - 1", body)

    def compound(self, keyword: str, condition: str, body: list[str]) -> list[str]:
        return [f"{keyword} {condition}", *body, "end"]

    def refusal(self, condition: ast.expr, message: str) -> list[str]:
        test = f"{self.expression(condition, ATOM)} ||"
        error = f"throw(ArgumentError({message}))"
        return self.short_or_long(f"{test} {error}", [test, f"    {error}"])

    def array(self, target: str, texts: list[str], is_whole: bool) -> list[str]:
        fills = target == "out" and self.current in self.functions
        return self.between(f"{target} {'.=' if fills else '='} [", target, texts, "]")


def _shaped(shape: tuple[int, ...]) -> str:
    if len(shape) < 2:
        return "out" if shape else "out[1]"
    order = f", {tuple(range(len(shape), 0, -1))}" if len(shape) > 2 else ""
    return f"permutedims(reshape(out, {shape[::-1]}){order})"


def write(export: Export) -> str:
    listing = export.listing()
    functions = [*listing.helpers, listing.main] if listing.has_status else listing.helpers
    julia = Julia(functions, f"{export.name}_", export.columns)
    doubles = [f"Float64({argument})" for argument in export.arguments]
    lines = [f"out = zeros({export.width})"] if listing.has_status or listing.loops else []
    if listing.has_status:
        lines.append(f"{'status = ' if listing.warns else ''}{export.call(doubles, 'out')}")
        body = indented([*lines, *([f'status < 0 && @warn "{IMPRECISE_WARNING}"'] if listing.warns else [])])
    else:
        lines += [f"{', '.join(export.arguments)} = {', '.join(doubles)}"] if doubles else []
        body = [*indented(lines), *julia.body(listing.main)]
    text = f"""{julia.translated()}function {export.name}({", ".join(f"{x}::Real" for x in export.arguments)})
{as_text(body)}
    return {_shaped(export.shape)}
end
"""
    return f"{export.comment('#', *listing.notes, method=listing.method)}\n{julia.guards(text)}{text}"
