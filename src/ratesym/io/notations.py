"""Other programs' ways of writing arithmetic and rows, brought to one: rows in [], and all else in ()."""

import re

from ratesym.io.numerals import NUMBER

_ROW_BRACKETS = str.maketrans("⎡⎢⎣⎤⎥⎦{}", "[[[]]][]")
_MATHEMATICA_CALL = r"\b(?:Exp|Log|Sqrt|Tanh|Min|Max|Abs)\["
_BLOCK_COMMENT = re.compile(r"\(\*[^,]*?\*\)|/\*.*?\*/", re.DOTALL)
# After a whole matrix, // is Mathematica's or Python's operator.
_LINE_COMMENT = re.compile(r"(?m)(?:(?<![^\s;,\]])[%#]|(?:^|(?<=;))[ \t]*//|//(?=.*\n\s*[\[{]))(.*)")
_SPELLINGS = [
    (r"\*\^", "e"),
    (r"\bPower\[(\w+),\s*([\w.-]+)\]", r"\1^(\2)"),
    (r"(?m)\b(?:In|Out)\s*\[\d+\]\S*|\[,?\d+,?\]$|^\s*\[\d+,?\]|\[,\d+\]", ""),
    (rf"(?!{_MATHEMATICA_CALL})\b(\w+)\[(\w+)\]", r"\1_\2"),
    (r"\b(?:\w+\.)?Rational\((\d+),\s*(\d+)\)", r"(\1/\2)"),
    (r"\b(?:np|numpy)\.(?:float|int)\d+\(([^()]*)\)", r"\1"),
    (r"\b(?:np|numpy|math|sp|sympy)\.(?=exp|log|sqrt)", ""),
    (r"(?<=[\w)\s])\.(?=[*/^])", ""),
]


def comments(text: str) -> list[tuple[int, str]]:
    """Each comment that ends a line, with the line's number."""
    return [(text.count("\n", 0, found.start()) + 1, found[1]) for found in _LINE_COMMENT.finditer(text)]


def in_common_notation(text: str) -> str:
    """Without comments. A line that is continued with dots is joined to the next."""
    is_mathematica = bool(re.search(r"\{\s*\{[^{}]*\}\s*,", text))
    text = _BLOCK_COMMENT.sub(lambda found: "\n" * found[0].count("\n"), text)
    text = re.sub(r"\.\.\.[ \t]*\n", " ", _LINE_COMMENT.sub("", text)).translate(_ROW_BRACKETS)
    text = re.sub(r"\\\[(\w+)\]", lambda found: f" {found[1].lower()}", text)
    text = re.sub(r"Subscript\[\s*(\w+)\s*,([\w\s,]+)\]", _subscripted, text)
    for pattern, replacement in _SPELLINGS:
        text = re.sub(pattern, replacement, text)
    if is_mathematica:
        text = re.sub(r"\bE\^(-?[\w.]+)", r"exp(\1)", re.sub(r"\bE\^\(", "exp(", text))
    return _with_square_rows(text)


def _subscripted(found: re.Match[str]) -> str:
    return found[1] + "_" + re.sub(r"\W", "", found[2])


def _with_square_rows(text: str) -> str:
    """R's c(…) becomes […], and Mathematica's Exp[…] becomes Exp(…)."""
    pieces: list[str] = []
    closers: list[str] = []
    for piece in re.split(rf"(\bc\s*\(|{_MATHEMATICA_CALL}|[][()])", text):
        is_vector = re.fullmatch(r"c\s*\(", piece) and "]" not in closers
        if piece in (")", "]"):
            piece = closers.pop() if closers else piece
        elif piece == "[" or (is_vector and not re.search(r"[dD]im\s*=\s*$", "".join(pieces[-1:]))):
            piece = "["
            closers.append("]")
        elif piece.endswith(("(", "[")):
            piece = piece[:-1] + "("
            closers.append(")")
        pieces.append(piece)
    return "".join(pieces)


def with_products(cell: str) -> str:
    """Mathematica's 2 a (b + c), and Julia's 2a, with their signs of multiplication."""
    if re.fullmatch(rf"[-+]?{NUMBER}", cell):
        return cell
    cell = re.sub(r"(?<=[\w)])\s+(?=[^\W\d]|\()|(?<=[^\W\d]|\))\s+(?=\d)|(?<=\))(?=[\w(])", "*", cell)
    cell = re.sub(r"\b(exp|log|sqrt|Piecewise)\*\(", r"\1(", cell)
    return re.sub(rf"(?<![\w.])((?>{NUMBER}))(?=[^\W\d]|\()", r"\1*", " ".join(cell.split()))
