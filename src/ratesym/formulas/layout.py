"""Lists of equations laid out for a terminal or a page."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from ratesym.formulas.printers import as_latex, as_text, latex_name, latex_word, ordered_terms, text_name

_TEXT_WIDTH = 100
# Letters and signs that take about one line of an article's page.
_PAGE_WIDTH = 70
_MOST_PER_LINE = 4


@dataclass(frozen=True)
class Name:
    """A left-hand side, such as P[A,G](t)."""

    head: str
    index: tuple[str, ...] = ()
    remark: str = ""

    def text(self) -> str:
        name = text_name(self.head)
        name = f"({name})" if self.index and name.startswith("∂") else name
        return (
            name
            + (f"[{','.join(self.index)}]" if self.index else "")
            + f" ({self.remark})" * bool(self.remark)
        )

    def latex(self) -> str:
        return latex_name(self.head, self.index) + rf"\ \text{{({self.remark})}}" * bool(self.remark)


Equation = tuple[Sequence[Name], "sympy.Expr | Name"]


def grouped(head: str, entries: dict[tuple[str, ...], sympy.Expr]) -> list[Equation]:
    """One equation for each distinct entry."""
    groups: dict[sympy.Expr, list[tuple[str, ...]]] = {}
    for index, entry in entries.items():
        groups.setdefault(entry, []).append(index)
    diagonal = [index for index in entries if len(index) == 2 and index[0] == index[1]]
    commonest = max(groups, key=lambda entry: len(groups[entry]))
    equations: list[Equation] = []
    rest: list[Equation] = []
    for entry, indices in groups.items():
        if len(indices) > 2 and indices == diagonal:
            equations.append(([Name(head, ("i", "i"))], entry))
        elif len(indices) > 2 * _MOST_PER_LINE and entry == commonest:
            rest.append(
                (
                    [Name(head, ("i", "j")[: len(indices[0])], "all other" if len(groups) > 1 else "all")],
                    entry,
                )
            )
        else:
            names = [Name(head, index) for index in indices]
            for start in range(0, len(names), _MOST_PER_LINE):
                equations.append((names[start : start + _MOST_PER_LINE], names[0] if start else entry))
    return equations + rest


def wrapped(line: str, indent: int) -> str:
    """Break a long line before a sign, and not inside short brackets."""
    line = re.sub(r"\([^()]{,50}\)", lambda group: group[0].replace(" ", "\N{NO-BREAK SPACE}"), line)
    protected = re.sub(r"(?<=[-+=]) ", "\N{NO-BREAK SPACE}", line)
    lines = textwrap.wrap(
        protected, _TEXT_WIDTH, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")


def text_lines(equations: Sequence[Equation]) -> list[str]:
    lines = []
    for names, value in equations:
        left = "  " + " = ".join(name.text() for name in names)
        lines.append(
            wrapped(
                f"{left} = {value.text() if isinstance(value, Name) else as_text(value)}",
                min(len(left) + 3, 12),
            )
        )
    return lines


def _width(value: "sympy.Expr | Name") -> int:
    return len(re.sub("[_· ]", "", value.text() if isinstance(value, Name) else as_text(value)))


def _broken(value: sympy.Expr) -> list[str]:
    """LaTeX for an expression, in pieces that each fit on a line."""
    if _width(value) <= _PAGE_WIDTH:
        return [as_latex(value)]
    if not value.is_Add:
        *others, longest = sorted(sympy.Mul.make_args(value), key=_width)
        total, exponent = longest.as_base_exp()
        if not total.is_Add or not exponent.is_Rational or len(inner := _broken(total)) == 1:
            return [as_latex(value)]
        front = sympy.Mul(*others)
        before = {1: "", -1: "-"}.get(
            front, rf"\left({as_latex(front)}\right)" if front.is_Add else as_latex(front)
        )
        inner[0] = rf"{before}\bigl({inner[0]}"
        inner[-1] += r"\bigr)" + f"^{{{exponent}}}" * (exponent != 1)
        return inner
    pieces, length = [""], 0
    for number, term in enumerate(ordered_terms(value)):
        negative = term.as_coeff_Mul()[0] < 0
        size = _width(term) + 2
        if number and length + size > _PAGE_WIDTH:
            pieces.append("")
            length = 0
        magnitude = sympy.Mul._from_args(term.args[1:]) if term.is_Mul and term.args[0] == -1 else -term
        first, *others = _broken(magnitude if negative else term)
        if negative and magnitude.is_Add:
            first, others = rf"\left({as_latex(magnitude)}\right)", []
        pieces[-1] += (" - " if negative else " + " if number else "") + first
        pieces += others
        length += size
    return pieces


def latex_lines(equations: Sequence[Equation], packed: bool = False) -> list[str]:
    """Rows for an amsmath alignment. If `packed`, short equations with the same letter share a row."""
    lines: list[str] = []
    room, letter = 0, ""
    for names, value in equations:
        first, *others = [value.latex()] if isinstance(value, Name) else _broken(value)
        left, length = " = ".join(name.latex() for name in names), _width(value) + _width(names[0]) + 6
        if packed and length <= room and names[0].head.split("_")[0] == letter:
            lines[-1] += rf",\qquad {left} = {first}"
        else:
            lines += [f"{left} &= {first}", *(rf"&\quad {{}}{piece}" for piece in others)]
            room = _PAGE_WIDTH + 10
        room, letter = room - length, names[0].head.split("_")[0]
    return lines


def aligned(lines: Sequence[str], environment: str = "aligned") -> str:
    return f"\\begin{{{environment}}}\n" + " \\\\\n".join(lines) + f"\n\\end{{{environment}}}"


def latex_document(body: str) -> str:
    preamble = [
        r"\documentclass{article}",
        r"\usepackage{amsmath}",
        r"\usepackage[margin=18mm]{geometry}",
        r"\allowdisplaybreaks",
        r"\setlength{\parindent}{0pt}",
        r"\pagestyle{empty}",
    ]
    return "\n".join([*preamble, r"\begin{document}", body, r"\end{document}"])


def latex_prose(text: str) -> str:
    """A sentence for text mode. Any word that is not plain is set in math mode, escaped."""
    words = (
        word if re.fullmatch(r"[A-Za-z0-9.,:;()'+=/-]*", word) else f"${latex_word(word)}$"
        for word in text.split(" ")
    )
    return " ".join(words)


def markdown_prose(text: str) -> str:
    return re.sub(r"([\\`*_\[\]<>$|&#~])", r"\\\1", text)
