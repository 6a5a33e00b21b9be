"""PAML's .dat format: a lower triangle of exchangeabilities, then frequencies, then notes."""

import re
from dataclasses import dataclass

import sympy

from ratesym.core.errors import RatesymError
from ratesym.io.expressions import parse_expression
from ratesym.io.numerals import NUMBER

STATES = 20
_PAIRS = STATES * (STATES - 1) // 2


@dataclass(frozen=True)
class Exchangeabilities:
    """A symmetric matrix with a zero diagonal, and frequencies as the file gives them."""

    matrix: tuple[tuple[sympy.Expr, ...], ...]
    frequencies: tuple[sympy.Expr, ...]


def _numeric_lines(text: str) -> list[list[str]]:
    """The first run of lines of numbers. A title may come before it, and notes after."""
    lines: list[list[str]] = []
    for line in text.splitlines():
        words = re.sub(r"(#|//|/\*).*", "", line).replace(";", " ").replace(", ", " ").split()
        if words and all(re.fullmatch(rf"-?{NUMBER}", word) for word in words):
            lines.append(words)
        elif words and lines and sum(map(len, lines)) != _PAIRS:
            break
    return lines


def is_paml(text: str) -> bool:
    lengths = [len(line) for line in _numeric_lines(text)]
    return lengths[:4] == [1, 2, 3, 4] or (sum(lengths) == _PAIRS + STATES and lengths.count(15) != 14)


def parse_paml(text: str) -> Exchangeabilities:
    lines = _numeric_lines(text)
    words = [word for line in lines for word in line]
    if [len(line) for line in lines[:4]] == [1, 2, 3, 4]:
        for row, line in enumerate(lines[: STATES - 1], start=1):
            if len(line) != row and len(words) != _PAIRS + STATES:
                raise RatesymError(f"Row {row} of the lower triangle has {len(line)} numbers, not {row}.")
    if len(words) < _PAIRS + STATES:
        raise RatesymError(
            f"A PAML file has {_PAIRS} exchangeabilities and {STATES} frequencies, "
            f"but this has only {len(words)} numbers."
        )
    numbers = [parse_expression(word) for word in words[: _PAIRS + STATES]]

    def exchangeability(i: int, j: int) -> sympy.Expr:
        row = max(i, j)
        column = min(i, j)
        return numbers[row * (row - 1) // 2 + column] if i != j else sympy.S.Zero

    matrix = tuple(tuple(exchangeability(i, j) for j in range(STATES)) for i in range(STATES))
    return Exchangeabilities(matrix, tuple(numbers[_PAIRS:]))
