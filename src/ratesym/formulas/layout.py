"""Lists of equations laid out for a terminal or a page."""

import re
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import sympy

from ratesym.algebra.indexed.notation import Sentence
from ratesym.formulas.printers import as_latex, as_text, latex_name, latex_word, ordered_terms, text_name

TEXT_WIDTH = 100
# Letters and signs that take about one line of an article's page.
PAGE_WIDTH = 70
_MOST_PER_LINE = 4
_PLAIN_WORD = r"[A-Za-z0-9.,:;()'+=/-]*"


@dataclass(frozen=True)
class Name:
    """A left-hand side, such as P[A,G]. Its `index` has labels; with symbols for indices, it is `left`."""

    head: str
    index: tuple[str, ...] = ()
    remark: str = ""
    variables: tuple[sympy.Symbol, ...] = ()
    left: sympy.Expr | None = None

    def text(self) -> str:
        name = text_name(self.head) if self.left is None else as_text(self.left)
        if self.index:
            if name.startswith("∂"):
                name = f"({name})"
            name += f"[{','.join(self.index)}]"
        if self.variables:
            name += f"({', '.join(map(as_text, self.variables))})"
        return f"{name} ({self.remark})" if self.remark else name

    def latex(self) -> str:
        name = latex_name(self.head, self.index) if self.left is None else as_latex(self.left)
        if self.variables:
            name += f"({', '.join(map(as_latex, self.variables))})"
        return rf"{name}\ \text{{({self.remark})}}" if self.remark else name


Equation = tuple[Sequence[Name], "sympy.Expr | Name"]


class Drawn(Protocol):
    """What lays itself out, among equations."""

    def text(self) -> list[str]: ...
    def latex(self) -> list[str]: ...


Lines = Sequence[Equation | Drawn]


def grouped(
    head: str, entries: dict[tuple[str, ...], sympy.Expr], variables: tuple[sympy.Symbol, ...] = ()
) -> list[Equation]:
    """One equation for each distinct entry."""
    groups: dict[sympy.Expr, list[tuple[str, ...]]] = {}
    for index, entry in entries.items():
        groups.setdefault(entry, []).append(index)
    diagonal = [index for index in entries if len(index) == 2 and index[0] == index[1]]
    commonest = max(groups, key=lambda entry: len(groups[entry]))
    labels = {label for index in entries for label in index}
    i, j = next(
        (pair for pair in map(tuple, ("ij", "ab", "mn", "xy")) if labels.isdisjoint(pair)), ("i'", "j'")
    )
    equations: list[Equation] = []
    rest: list[Equation] = []
    for entry, indices in groups.items():
        if len(indices) > 2 and indices == diagonal:
            equations.append(([Name(head, (i, i), "", variables)], entry))
        elif len(indices) > 2 * _MOST_PER_LINE and entry == commonest:
            any_index = (i, j)[: len(indices[0])]
            remark = "all other" if len(groups) > 1 else "all"
            rest.append(([Name(head, any_index, remark, variables)], entry))
        else:
            names = [Name(head, index, "", variables) for index in indices]
            for start in range(0, len(names), _MOST_PER_LINE):
                equations.append(
                    (
                        names[start : start + _MOST_PER_LINE],
                        names[0] if start and not entry.is_Atom else entry,
                    )
                )
    return equations + rest


def wrapped(line: str, indent: int) -> str:
    """Break a long line before a sign, and not inside short brackets."""
    line = re.sub(r"\([^()]{,50}\)", lambda group: group[0].replace(" ", "\N{NO-BREAK SPACE}"), line)
    protected = re.sub(r"(?<=[-+=]) ", "\N{NO-BREAK SPACE}", line)
    lines = textwrap.wrap(
        protected, TEXT_WIDTH, subsequent_indent=" " * indent, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines).replace("\N{NO-BREAK SPACE}", " ")


def text_lines(equations: Lines) -> list[str]:
    lines = []
    for equation in equations:
        if not isinstance(equation, tuple):
            lines += [*equation.text(), *([""] if equation is not equations[-1] else [])]
            continue
        names, value = equation
        left = "  " + " = ".join(name.text() for name in names)
        lines.append(wrapped(f"{left} = {_text(value)}", indent=min(len(left) + 3, 12)))
    return lines


def text_sentence(sentence: Sentence) -> str:
    return wrapped("  " + "".join(map(_text, sentence)), 4)


def latex_sentence(sentence: Sentence) -> list[str]:
    """Rows for an amsmath alignment. Any word that is not plain is escaped."""
    rows = [""]
    length = 0
    for part in sentence:
        for word in re.findall(r"\S+ ?| ", part) if isinstance(part, str) else [part]:
            if (
                length + len(_text(word)) > PAGE_WIDTH + 10
                and isinstance(word, str)
                and word[0] not in ",.:;)"
            ):
                rows.append("")
                length = 0
            if isinstance(word, str):
                rows[-1] += (
                    rf"\text{{{word}}}" if re.fullmatch(_PLAIN_WORD + " ?", word) else latex_word(word)
                )
            else:
                rows[-1] += as_latex(word)
            length += len(_text(word))
    # One run of text for neighbouring words.
    return [
        "& " + re.sub(rf"\\text{{({_PLAIN_WORD} ?)}}((?:\\text{{{_PLAIN_WORD} ?}})+)", _one_text, row)
        for row in rows
    ]


def _one_text(run: re.Match[str]) -> str:
    return run[0].replace(r"}\text{", "")


def _text(value: sympy.Expr | Name | str) -> str:
    if isinstance(value, str):
        return value
    return value.text() if isinstance(value, Name) else as_text(value)


def width(value: sympy.Expr | Name) -> int:
    return len(re.sub("[_· ]", "", _text(value)))


def _broken(value: sympy.Expr) -> list[str]:
    """LaTeX for an expression, in pieces that each fit on a line."""
    if width(value) <= PAGE_WIDTH:
        return [as_latex(value)]
    return _broken_sum(value) if value.is_Add else _broken_product(value)


def _broken_product(product: sympy.Expr) -> list[str]:
    """Break inside the longest factor, if that is a sum or a power of one."""
    *others, longest = sorted(sympy.Mul.make_args(product), key=width)
    total, exponent = longest.as_base_exp()
    if not total.is_Add or not exponent.is_Rational or len(pieces := _broken(total)) == 1:
        return [as_latex(product)]
    front = sympy.Mul(*others)
    if front == 1:
        before = ""
    elif front == -1:
        before = "-"
    elif front.is_Add:
        before = rf"\left({as_latex(front)}\right)"
    else:
        before = as_latex(front)
    if width(front) > PAGE_WIDTH // 4:
        pieces[:1] = [before, rf"\times \bigl({pieces[0]}"]
    else:
        pieces[0] = rf"{before}\bigl({pieces[0]}"
    pieces[-1] += r"\bigr)"
    if exponent != 1:
        pieces[-1] += f"^{{{exponent}}}"
    return pieces


def _broken_sum(total: sympy.Expr) -> list[str]:
    """Break between terms, and inside any that is too long by itself."""
    pieces = [""]
    length = 0
    for number, term in enumerate(ordered_terms(total)):
        size = width(term) + 2
        if number and length + size > PAGE_WIDTH:
            pieces.append("")
            length = 0
        if term.as_coeff_Mul()[0] < 0:
            sign = " - "
            magnitude = sympy.Mul._from_args(term.args[1:]) if term.is_Mul and term.args[0] == -1 else -term
            parts = [rf"\left({as_latex(magnitude)}\right)"] if magnitude.is_Add else _broken(magnitude)
        else:
            sign = " + " if number else ""
            parts = _broken(term)
        pieces[-1] += sign + parts[0]
        pieces += parts[1:]
        length += size
    return pieces


def latex_lines(equations: Lines, packed: bool = False) -> list[str]:
    """Rows for an amsmath alignment. If `packed`, short equations with the same letter share a row."""
    lines: list[str] = []
    room = 0
    previous_letter = ""
    for equation in equations:
        if not isinstance(equation, tuple):
            lines += equation.latex()
            room = 0
            continue
        names, value = equation
        first, *others = [value.latex()] if isinstance(value, Name) else _broken(value)
        left = " = ".join(name.latex() for name in names)
        length = width(value) + width(names[0]) + 9
        letter = names[0].head.split("_")[0]
        if len(names) == 1 and names[0].left is not None and width(names[0]) > PAGE_WIDTH // 2:
            # The two sides would not fit beside each other.
            start, *rest = _broken(names[0].left)
            lines += [f"& {start}", *(rf"&\quad {{}}{piece}" for piece in (*rest, f"= {first}", *others))]
            room = 0
        elif packed and length <= room and letter == previous_letter and len(names) == 1:
            lines[-1] += rf",\qquad {left} = {first}"
        else:
            lines += [f"{left} &= {first}", *(rf"&\quad {{}}{piece}" for piece in others)]
            room = PAGE_WIDTH + 10 if len(names) == 1 else 0
        room -= length
        previous_letter = letter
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
    words = (word if re.fullmatch(_PLAIN_WORD, word) else f"${latex_word(word)}$" for word in text.split(" "))
    return " ".join(words)
