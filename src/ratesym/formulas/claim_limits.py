"""The limits on a claim's abbreviations: no circles, no great depth, and no huge powers."""

import graphlib
from collections.abc import Iterable, Sequence
from functools import cache

import flint
import sympy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.balls import Balls, precision
from ratesym.core.errors import RatesymError, TooLargeError

MAX_DEPTH = 60
MAX_BITS = 10**6


def in_order(values: Where) -> Where:
    """Each definition after those that it uses."""
    uses = {symbol: sorted(value.free_symbols & values.keys(), key=str) for symbol, value in values.items()}
    try:
        order = list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        circle = " uses ".join(symbol.name for symbol in reversed(error.args[1]))
        raise RatesymError(f"The definitions go in a circle: {circle}.") from None
    depths: dict[sympy.Symbol, int] = {}
    for symbol in order:
        depths[symbol] = 1 + max((depths[used] for used in uses[symbol]), default=0)
        if depths[symbol] > MAX_DEPTH:
            raise RatesymError(f"The definition of {symbol.name} rests on others more than {MAX_DEPTH} deep.")
    return {symbol: values[symbol] for symbol in order}


def refuse_huge_powers(entries: Iterable[sympy.Expr], where: Where, symbols: Sequence[sympy.Symbol]) -> None:
    """The parser limits each power, but abbreviations can pile them up, and sympy would multiply them out."""
    balls = Balls(dict.fromkeys(symbols, sympy.Rational(3, 11)) | where)

    @cache
    def measure(node: sympy.Basic) -> tuple[float, bool]:
        """About how many bits it could take, and whether it holds a logarithm."""
        if node in where:
            return measure(where[node])
        if not node.args:
            return max(abs(node.p), node.q).bit_length() if node.is_Rational else 1, False
        sizes, logarithms = zip(*map(measure, node.args), strict=True)
        bits = sum(sizes) if node.is_Mul else max(sizes)
        if bits <= MAX_BITS and (node.is_Pow or (isinstance(node, sympy.exp) and any(logarithms))):
            exponent = abs(flint.acb(balls.value(node.exp)))
            bits = max(bits, sizes[0] * float(exponent.mid())) if exponent.is_finite() else bits
        if bits > MAX_BITS:
            raise TooLargeError("Written out, the claim has a power that is too high to compute with.")
        return bits, any(logarithms) or isinstance(node, sympy.log)

    with precision(64):
        for part in (*where.values(), *entries):
            measure(part)
