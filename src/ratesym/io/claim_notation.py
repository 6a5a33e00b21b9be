"""The notations of papers and programs, as the plain arithmetic that `parse_expression` reads."""

import re
import unicodedata
from collections.abc import Collection, Mapping
from typing import NamedTuple

from ratesym.core.errors import RatesymError, shortened
from ratesym.core.names import unmarked
from ratesym.io.expressions import MAX_LENGTH, MAX_NESTING, plain_powers
from ratesym.io.numerals import NUMBER

NAME = r"[^\W\d]\w*"
_TEX_LAYOUT = re.compile(
    r"\\(?:begin|end)\{(?:align|aligned|equation|eqnarray|gather|split)\*?\}|\\label\{[^{}]*\}"
    r"|\\(?:nonumber|displaystyle)\b|(?<!\\)\\[][()]|\$"
)
_TEX_MATRIX = re.compile(r"(?s)\\begin\{([pb]?matrix)\}((?:(?!\\begin).)*?)\\end\{\1\}")
_DECLARATION = re.compile(r"(?m)^[ \t]*(?:(?:const|double|float|auto|final|var)[ \t]+)+(?=\w+[ \t]*=)")
_MOST_CALLS = 1000


class Macro(NamedTuple):
    """A function that is defined by its text."""

    arguments: tuple[str, ...]
    body: str


def without_markup(text: str) -> str:
    """Without LaTeX's environments, and C's comments and types. Every line keeps its number."""

    def as_lists(matrix: re.Match[str]) -> str:
        rows = [" ".join(row.split()).replace("&", ",") for row in matrix[2].split("\\\\") if row.strip()]
        return "[" + ", ".join(f"[{row}]" for row in rows) + "]" + "\n" * matrix[0].count("\n")

    text = re.sub(r"(?s)/\*(?:(?!/\*).)*?\*/", lambda comment: "\n" * comment[0].count("\n"), text)
    text = _TEX_LAYOUT.sub("", _TEX_MATRIX.sub(as_lists, _DECLARATION.sub("", text)))
    text = re.sub(r"(?m)\\\\[ \t\r]*$", "", text).replace("\\\\", ";")
    text = re.sub(r"\\(?:text|mathrm|operatorname)\{([^{}]*)\}", r"\1", text)
    return re.sub(r"\\[,;:!]|\\q?quad\b|&(?= ?[-+=])|(?<==)&", " ", text)


def plain_names(text: str) -> str:
    """Without LaTeX's marks on names, so that \\pi_{A} is pi_A."""
    text = re.sub(r"\\(?:left|right|[bB]igg?[lr]?)\b", "", without_markup(text))
    text = re.sub(r"\\(?:cdot|times)", "*", text)
    text = unmarked(text)
    for _ in range(min(text.count("frac"), MAX_NESTING)):  # From the inside out.
        text = re.sub(r"(\^|\\sqrt)\{([^{}]*)\}", r"\1(\2)", text)
        text = re.sub(r"\\[dt]?frac *(\{[^{}]*\}|\d) *(\{[^{}]*\}|\d)", _as_quotient, text)
    text = re.sub(r"(?<=\w)\\", " ", text).replace("\\", "")
    return re.sub(r"_\{([\w, ]+)\}", lambda found: "_" + re.sub(r", *", "_", found[1].strip()), text)


def _as_quotient(found: re.Match[str]) -> str:
    return f" (({found[1].strip('{}')})/({found[2].strip('{}')}))"


def _as_fraction(found: re.Match[str]) -> str:
    return "(" + unicodedata.normalize("NFKC", found[0]).replace("\N{FRACTION SLASH}", "/") + ")"


def plain_arithmetic(text: str, functions: Collection[str], names: Collection[str]) -> str:
    """With round brackets and every sign of multiplication, and without the (t) of a name.

    βt is a product, unless it is one of the `names`.
    """
    text = re.sub(r"(?<!\d)[¼-¾⅐-⅞]", _as_fraction, plain_powers(" ".join(text.split())))
    text = text.translate(str.maketrans("[]{}", "()()"))
    text = re.sub(r"\b(?:(?:np|numpy|[mM]ath|sp|sympy)\.|std::)", "", text)
    text = with_calls_written_out(text, {"pow": Macro(("x", "y"), "x^y")})
    text = re.sub(rf"√({NAME}|{NUMBER})", r"√(\1)", text).replace("√", " sqrt")
    text = re.sub(r"log_e\b", "log", text)
    text = re.sub(
        rf"({NAME})\s*(\(t\)|\()",
        lambda found: (
            found[1] + found[2]
            if found[1].lower() in functions
            else found[1]
            if found[2] == "(t)"
            else found[0]
        ),
        text,
    )
    # 1/2a and 1/βt could each mean either of two things, so they are left to be refused.
    text = re.sub(rf"(?<![\w./])((?>{NUMBER}))(?=[^\W\d]|\()", r"\1*", text)
    text = re.sub(
        r"(?<![\w/^])(?<!\*\*)(?<!/ )[αβγκλμνρσω]+t\b",
        lambda found: found[0] if found[0] in names else "*".join(found[0]),
        text,
    )
    return re.sub(r"(?<=[\w)]) +(?=[^\W\d]|\()|(?<=\))(?=[^\W\d]|\()", "*", text.strip())


def with_calls_written_out(text: str, macros: Mapping[str, Macro]) -> str:
    """As text, so that the parser's limits apply to the result."""
    if not macros:
        return text
    call = re.compile(rf"(?<![^\W\d])(?<!_)({'|'.join(map(re.escape, macros))})\(")
    for _ in range(_MOST_CALLS):
        if not (found := call.search(text)) or len(text) > MAX_LENGTH:
            break
        given, end = _arguments(text, found.end())
        macro = macros[found[1]]
        if len(given) != len(macro.arguments):
            raise RatesymError(f"Write {found[1]}({', '.join(macro.arguments)}) in '{shortened(text)}'.")
        values = {name: f"({value})" for name, value in zip(macro.arguments, given, strict=True)}
        body = "".join(values.get(piece, piece) for piece in re.split(f"({NUMBER}|{NAME})", macro.body))
        text = f"{text[: found.start()]}({body}){text[end:]}"
    if found := call.search(text):
        raise RatesymError(f"{found[1]}(…) calls itself, or is above {MAX_LENGTH} characters written out.")
    return text


def _arguments(text: str, start: int) -> tuple[list[str], int]:
    """Those of the call whose bracket opens just before `start`, and where it ends."""
    arguments = [""]
    depth = 0
    for place, character in enumerate(text[start:], start):
        depth += (character in "([{") - (character in ")]}")
        if depth < 0:
            return arguments, place + 1
        if character == "," and not depth:
            arguments.append("")
        else:
            arguments[-1] += character
    return [], len(text)
