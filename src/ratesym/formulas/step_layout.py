"""The lines and sentences of a worked derivation, as text and as LaTeX."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

import sympy

from ratesym.algebra.indexed.notation import Sentence
from ratesym.checks import worked
from ratesym.formulas import layout
from ratesym.formulas.grids import Grid
from ratesym.formulas.layout import Name
from ratesym.formulas.printers import as_latex, as_text, latex_name, ordered_terms, text_name

_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
_RAISED = {"⁻¹": "-1", "ⁿ": "n", "ᵀ": r"\top"}


@dataclass(frozen=True)
class _Written:
    """An equation that is no sympy expression. A line may break before any of its `pieces`."""

    left: tuple[str, str]
    pieces: Sequence[tuple[str, str]]

    def text(self) -> list[str]:
        return [layout.wrapped(f"  {self.left[0]} = {''.join(text for text, _ in self.pieces)}", 6)]

    def latex(self) -> list[str]:
        rows = [f"{self.left[1]} &= "]
        length = 0
        for text, latex in self.pieces:
            if length and length + len(text) > layout.PAGE_WIDTH:
                rows.append(r"&\quad {}")
                length = 0
            rows[-1] += latex
            length += len(text)
        return rows


def _product(names: Sequence[str], is_kronecker: bool) -> tuple[str, str]:
    if is_kronecker:
        return " ⊗ ".join(map(text_name, names)), r" \otimes ".join(map(latex_name, names))
    powers = [(name, len(list(run))) for name, run in groupby(names or [worked.IDENTITY])]
    return (
        "·".join(text_name(name) + (str(k).translate(_SUPERSCRIPTS) if k > 1 else "") for name, k in powers),
        " ".join(latex_name(name) + (f"^{{{k}}}" if k > 1 else "") for name, k in powers),
    )


def _sum(terms: Sequence[worked.Term], is_kronecker: bool = False) -> list[tuple[str, str]]:
    pieces: list[tuple[str, str]] = []
    for factor, names in terms:
        is_negative = not factor.is_Add and factor.could_extract_minus_sign()
        size = -factor if is_negative else factor
        text, latex = _product(names, is_kronecker)
        if size.is_Add or (size.is_Pow and size.exp == -1):
            text = f"({as_text(size)})·{text}"
            latex = rf"\left({as_latex(size)}\right) {latex}"
        elif size != 1:
            text = f"{as_text(size)}·{text}"
            latex = rf"{as_latex(size)}\,{latex}"
        sign = "-" if is_negative else ""
        if pieces:
            sign = f" {sign or '+'} "
        pieces.append((sign + text, sign + latex))
    return pieces or [("0", "0")]


def _equation(left: Sequence[worked.Term], right: Sequence[worked.Term]) -> _Written:
    return _Written(_in_one_piece(_sum(left)), _sum(right))


def _by_falling_powers(polynomial: sympy.Expr, x: sympy.Symbol) -> list[tuple[str, str]]:
    pieces: list[tuple[str, str]] = []
    terms = ordered_terms(polynomial)
    for term in sorted(terms, key=lambda term: -term.as_coeff_exponent(x)[1]):
        is_negative = term.as_coeff_Mul()[0] < 0
        size = -term if is_negative else term
        sign = (" - " if is_negative else " + ") if pieces else ""
        text, latex = (
            _bracketed(as_text(size), as_latex(size)) if size.is_Add else (as_text(size), as_latex(size))
        )
        pieces.append((sign + text, sign + latex))
    return pieces


def _bracketed(text: str, latex: str) -> tuple[str, str]:
    return f"({text})", rf"\left({latex}\right)"


def _in_one_piece(pieces: Sequence[tuple[str, str]]) -> tuple[str, str]:
    return "".join(text for text, _ in pieces), "".join(latex for _, latex in pieces)


def _factors(polynomial: sympy.Expr, x: sympy.Symbol) -> list[tuple[str, str]]:
    """The simplest first."""
    pieces: list[tuple[str, str]] = []
    for factor in sorted(
        sympy.Mul.make_args(polynomial), key=lambda f: (f.has(sympy.Add), len(str(f)), str(f))
    ):
        base, exponent = factor.as_base_exp()
        text, latex = _in_one_piece(_by_falling_powers(base, x))
        if base.is_Add:
            text, latex = _bracketed(text, latex)
        if exponent != 1:
            text += str(exponent).translate(_SUPERSCRIPTS)
            latex += f"^{{{exponent}}}"
        pieces.append((f"·{text}" if pieces else text, f"{latex} "))
    return pieces


def drawn(line: worked.Line, taken: Sequence[sympy.Symbol]) -> layout.Lines:
    """Call it where the formats of names and numbers have been chosen."""
    one = sympy.S.One
    match line:
        case worked.Let():
            name = Name(line.name.name) if line.name.is_Symbol else Name(line.name.name, left=line.name)
            return [([name], line.value)]
        case worked.Table() if line.is_shown:
            return [Grid(line.name, line.rows, line.down, line.across, taken=taken)]
        case worked.Equal() if line.is_shown:
            return [([Name(str(side), left=side) for side in line.sides[:-1]], line.sides[-1])]
        case worked.Characteristic():
            ((text, latex),) = _sum([(line.x, ())])
            left = f"det({text} - {text_name(line.matrix)})", rf"\det({latex} - {latex_name(line.matrix)})"
            return [_Written(left, _factors(line.polynomial, line.x))]
        case worked.Roots():
            left = _in_one_piece(_by_falling_powers(line.polynomial, line.x))
            factors = sympy.Mul(*(line.x - root for root in line.roots))
            return [_Written(left, _factors(factors, line.x))]
        case worked.Multiple():
            return [_equation([(one, (line.name,))], [(line.factor, (line.matrix,))])]
        case worked.MatrixEquation():
            return [_equation(line.left, line.right)]
        case worked.KroneckerEquation():
            return [_Written(_product([line.matrix], False), _sum(line.terms, True))]
        case worked.Diagonalises():
            vectors, diagonal, inverse = line.names
            return [
                _equation([(line.factor, (line.matrix, vectors))], [(one, (vectors, diagonal))]),
                _equation([(one, (inverse, vectors))], [(one, ())]),
            ]
        case worked.Exponentiates():
            vectors, _, inverse = line.names
            return [_equation([(one, (line.result,))], [(one, (vectors, line.functions, inverse))])]
    return []


def sentence_text(sentence: Sentence) -> str:
    return "".join(part if isinstance(part, str) else as_text(part) for part in sentence)


def sentence_latex(sentence: Sentence) -> str:
    """For text mode."""

    def words(text: str) -> str:
        runs = re.split(f"({'|'.join(_RAISED)})", text)
        return "".join(
            f"$^{{{_RAISED[run]}}}$" if run in _RAISED else layout.latex_prose(run) for run in runs
        )

    latex = "".join(words(part) if isinstance(part, str) else f"${as_latex(part)}$" for part in sentence)
    # Two dollar signs together would open a display.
    return re.sub(r"(?<!\\)\$\$", "{}", latex)
