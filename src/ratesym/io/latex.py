"""A matrix or table in LaTeX, as rows of plain arithmetic."""

import re
from typing import NoReturn

from ratesym.core.errors import RatesymError, shortened
from ratesym.core.names import GREEK
from ratesym.io.numerals import NUMBER

_ENVIRONMENT = re.compile(
    r"\\begin\{(?P<kind>[pbBvV]?(?:small)?matrix|array|tabular|blockarray)\*?\}(?:\[\w+\])?"
    r"(?P<body>.*?)(?:\\end\{(?P=kind)\*?\}|(?P<unclosed>\Z))",
    re.DOTALL,
)
_BORDERED = re.compile(r"\\k?bordermatrix\s*\{(?P<body>.*)\}", re.DOTALL)
_COLUMN_FORMAT = re.compile(r"\s*\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}")
_DECORATION = re.compile(
    r"\\(?:hline|(?:top|mid|bottom)rule|displaystyle|q?quad|centering|bf|it|rm)\b|\\[,;:! ]|~"
    r"|\\(?:cline|[hv]?phantom|label)\{[^{}]*\}|\\begin\{block\}\{[^{}]*\}|\\end\{block\}"
    r"|\\(?:left|right|[bB]igg?[lr]?)\b\.?"
)
_SURROUNDINGS = re.compile(r"\\(?:begin|end)\{\w+\*?\}(?:\[[\w!]+\])?|\\[][()]|[$&]")
_PROSE = re.compile(r"(?<![\\A-Za-z{])[A-Za-z]{3,}|\\caption|\\text\{|:")
_DIAGONAL = re.compile(r"-?\\(?:c?dot|[cld]dots|ast|star|bullet|times|diamond)|-?\\(?:sum|Sigma)|-+")
_TOKEN = re.compile(r"\\[A-Za-z]+|\\.|[^\W\d_]+|\d+\.?\d*(?:e[-+]?\d+)?|\.\d+|\S")
_FUNCTIONS = {"exp", "log", "ln", "sinh", "cosh", "tanh", "min", "max"}
_FONTS = {"mathrm", "mathit", "mathbf", "mathsf", "text", "textrm", "textbf", "textit", "operatorname", "bm"}
_OPERATORS = {"\\cdot": "*", "\\times": "*", "\\ast": "*", "\\div": "/", "\\%": "%", "[": "(", "]": ")"}
_MOST_NESTING = 40


def latex_matrix(text: str) -> tuple[str, list[list[str]], str] | None:
    """What stands before the first matrix, its rows, and what follows it; None if the text has none."""
    if "\\" not in text:
        return None
    text = _DECORATION.sub(" ", re.sub(r"(?<!\\)%.*", "", text).replace("\\\\", "\\cr "))
    if not (found := _ENVIRONMENT.search(text) or _BORDERED.search(text)):
        return None
    body = found["body"]
    kind = found.groupdict().get("kind")
    if found.groupdict().get("unclosed") is not None:
        raise RatesymError(f"\\begin{{{kind}}} has no \\end{{{kind}}}.")
    if kind in ("array", "tabular", "blockarray") and (columns := _COLUMN_FORMAT.match(body)):
        body = body[columns.end() :]
    # GTR has a rate called e.
    has_e = bool(re.search(r"(?<![A-Za-z\\{])e(?![A-Za-z]|\s*\^|[-+]?\d)", body))
    rows = [row.split("&") for row in re.split(r"\\cr\b(?:\s*\[[-\d.]+\s*[a-z]{2}\])?", body) if row.strip()]
    cells = [[_cell(cell, kind == "tabular", has_e) for cell in row] for row in rows]
    before, after = (_SURROUNDINGS.sub(" ", part) for part in (text[: found.start()], text[found.end() :]))
    return _with_own_line(before.rstrip(" \n([")), cells, _without_prose(after.lstrip(" )]"))


def _with_own_line(before: str) -> str:
    """A caption or a sentence is no factor of the matrix."""
    last = before.rpartition("\n")[2].rpartition("=")[2]
    return before + "\n" if _PROSE.search(last) else before


def _without_prose(after: str) -> str:
    return "\n" + after if _PROSE.search(after.partition("\n")[0]) else after


def _cell(text: str, is_prose: bool, has_e: bool) -> str:
    bare = " ".join(re.sub(r"\$|\\[()]", "", text).split())
    if _DIAGONAL.fullmatch(bare.strip("{} ").replace(" ", "")):
        return "*"
    if is_prose and not re.search(r"\$|\\\(", text):
        return re.sub(r"\\[A-Za-z]+|[{}\\]", "", bare).replace("--", "-").strip()
    return arithmetic(bare, has_e)


def arithmetic(text: str, has_e: bool = False) -> str:
    """LaTeX's mathematics in the notation of `parse_expression`. Letters side by side are factors."""
    return _Translator(text, has_e).sequence(None)


class _Translator:
    def __init__(self, text: str, has_e: bool) -> None:
        self.text = text
        self.has_e = has_e
        self.tokens = _TOKEN.findall(text)[::-1]
        self.depth = 0

    def fail(self, reason: str) -> NoReturn:
        raise RatesymError(f"Cannot read '{shortened(self.text)}': {reason}.")

    def sequence(self, closing: str | None) -> str:
        result = ""
        while self.tokens and self.tokens[-1] != closing:
            item = self.item()
            is_call = re.search(rf"\b({'|'.join(_FUNCTIONS)})$", result)
            if is_call and not item.startswith("("):
                item = f"({item})"
            elif not is_call and re.search(r"[\w)]$", result) and re.match(r"[\w(.]", item):
                result += " " if result[-1].isdigit() and item[0].isdigit() else "*"
            result += item
        if closing and not self.tokens:
            self.fail("a brace is not closed")
        if closing:
            self.tokens.pop()
        return result

    def item(self) -> str:
        self.depth += 1
        if self.depth > _MOST_NESTING:
            self.fail(f"it is nested more than {_MOST_NESTING} deep")
        item = self.atom()
        while self.tokens and self.tokens[-1] in ("_", "^"):
            if self.tokens.pop() == "_" or (
                self.tokens[-2:] == ["(", "{"] and self.tokens[-5:-3] == ["}", ")"]
            ):
                item += "_" + self.subscript()
            elif item == "e" and not self.has_e:
                item = f"exp({self.argument()})"
            else:
                item += f"^({self.argument()})"
        self.depth -= 1
        return item

    def first_character(self) -> str:
        """An argument without braces is one character long."""
        if not self.tokens:
            self.fail("it ends too soon")
        token = self.tokens.pop()
        if len(token) > 1 and token[0] != "\\":
            self.tokens += _TOKEN.findall(token[1:])[::-1]
            return token[0]
        return token

    def argument(self) -> str:
        self.tokens.append(self.first_character())
        return self.sequence("}") if self.tokens[-1] == "{" and self.tokens.pop() else self.atom()

    def subscript(self) -> str:
        """A name's subscript, or a word in another font, is not a product."""
        words = [self.first_character()]
        depth = 0
        while (depth := depth + (words[-1] == "{") - (words[-1] == "}")) or words[-1][1:] in _FONTS:
            if not self.tokens:
                self.fail("a brace is not closed")
            words.append(self.tokens.pop())
        kept = (word.lstrip("\\") for word in words if word[1:] not in {*_FONTS, "to", "rightarrow"})
        return re.sub(r"\W", "", "".join(kept))

    def atom(self) -> str:
        token = self.tokens[-1]
        if token.isalpha() and token not in GREEK and token not in _FUNCTIONS:
            return self.first_character()
        token = self.tokens.pop()
        command = token[1:] if token.startswith("\\") else None
        if token == "{":
            inner = self.sequence("}")
            return (
                inner
                if re.fullmatch(rf"\w+|{NUMBER}|\(.*\)", inner) and inner.count("(") < 2
                else f"({inner})"
            )
        if command is None or token in _OPERATORS:
            return _OPERATORS.get(token, token)
        if command in ("frac", "dfrac", "tfrac"):
            return f"(({self.argument()})/({self.argument()}))"
        if command == "sqrt":
            return f"sqrt({self.argument()})"
        if command in _FONTS:
            return self.subscript()
        if command.removeprefix("var") in GREEK or command in _FUNCTIONS:
            return command
        self.fail(f"{token} is not known")
