"""Series in a small positive step, by arithmetic on truncated Laurent series.

A coefficient may hold the logarithm of the step. Nothing is divided by until it is shown not to be zero.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.core.errors import RatesymError, TooLargeError, shortened

STEP = sympy.Dummy("step", positive=True)
LOG_STEP = sympy.Dummy("log_step")

_MOST_PRODUCTS = 20_000
_LONGEST_COEFFICIENT = 200_000
_LARGEST_POWER = 64


class TooFewTerms(Exception):
    """Every term that was kept has cancelled."""


class NoSeries(RatesymError):
    """The expression has no expansion in whole powers and logarithms that could be shown."""


@dataclass(frozen=True)
class Series:
    """The coefficient of each power of the step that has one, below the power `order`."""

    terms: Mapping[int, sympy.Expr]
    order: int

    @property
    def lowest(self) -> int:
        return min(self.terms, default=self.order)


class Expander:
    """Expands expressions in STEP, keeping terms below `order` at first. Each division may lose some.

    `is_zero` must be right either way, or raise. `is_negative` need only be right where it says so.
    """

    def __init__(
        self,
        order: int,
        known: Mapping[sympy.Symbol, Series],
        is_zero: Callable[[sympy.Expr], bool],
        is_negative: Callable[[sympy.Expr], bool],
    ) -> None:
        self.order = order
        self.is_zero = is_zero
        self.is_negative = is_negative
        self._moving = {STEP, *known}
        self._found: dict[sympy.Expr, Series] = {**known, STEP: Series({1: sympy.S.One}, order + 1)}
        self._products = 0

    def of(self, node: sympy.Expr) -> Series:
        if node not in self._found:
            self._found[node] = self._expanded(node)
        return self._found[node]

    def _expanded(self, node: sympy.Expr) -> Series:
        if node.free_symbols.isdisjoint(self._moving):
            return self._constant(node)
        if node.is_Add:
            return self._sum(list(map(self.of, node.args)))
        if node.is_Mul:
            result, *others = map(self.of, node.args)
            for other in others:
                result = self._product(result, other)
            return result
        if isinstance(node, sympy.exp):
            return self._exponential(self.of(node.args[0]))
        if isinstance(node, sympy.log):
            return self._logarithm(self.of(node.args[0]))
        if node.is_Pow and node.exp.is_Rational:
            return self._power(self.of(node.base), node.exp)
        if node.is_Pow:
            return self._exponential(self._product(self.of(node.exp), self._logarithm(self.of(node.base))))
        return self._smooth(node)

    def _constant(self, value: sympy.Expr) -> Series:
        return Series({0: value} if value != 0 else {}, self.order)

    def _sum(self, parts: list[Series]) -> Series:
        order = min(part.order for part in parts)
        powers = sorted({power for part in parts for power in part.terms if power < order})
        totals = {power: sympy.Add(*(part.terms.get(power, 0) for part in parts)) for power in powers}
        if any(cost(total) > _LONGEST_COEFFICIENT for total in totals.values()):
            raise TooLargeError("Its coefficients would be too long.")
        return Series({power: total for power, total in totals.items() if total != 0}, order)

    def _product(self, left: Series, right: Series) -> Series:
        order = min(left.order + right.lowest, right.order + left.lowest)
        rows = [
            Series({i + j: a * b for j, b in right.terms.items() if i + j < order}, order)
            for i, a in left.terms.items()
        ]
        self._products += sum(len(row.terms) for row in rows)
        if self._products > _MOST_PRODUCTS:
            raise TooLargeError("It would take too much algebra.")
        return self._sum([Series({}, order), *rows])

    def stripped(self, series: Series, below: int) -> Series:
        """Without any first terms below that power that are zero in disguise."""
        terms = dict(series.terms)
        while terms and min(terms) < below and self.is_zero(terms[min(terms)]):
            del terms[min(terms)]
        return Series(terms, series.order)

    def _leading(self, series: Series) -> tuple[int, sympy.Expr, Series]:
        """v, c and h, such that the series is c·step^v·(1 + h)."""
        series = self.stripped(series, series.order)
        if not series.terms:
            raise TooFewTerms
        power = series.lowest
        first = series.terms[power]
        rest = {k - power: term / first for k, term in series.terms.items() if k > power}
        return power, first, Series(rest, series.order - power)

    def _composed(self, coefficient: Callable[[int], sympy.Expr], small: Series) -> Series:
        """The sum of coefficient(k)·small^k."""
        power = Series({0: sympy.S.One}, small.order)
        parts: list[Series] = []
        while power.lowest < small.order:
            weight = coefficient(len(parts))
            parts.append(Series({k: weight * term for k, term in power.terms.items()}, small.order))
            power = self._product(power, small)
            power = self._sum([power, Series({}, small.order)])
        return self._sum(parts)

    def _power(self, base: Series, exponent: sympy.Rational) -> Series:
        if exponent.is_Integer and 0 < exponent <= _LARGEST_POWER:
            result = base
            for _ in range(exponent - 1):
                result = self._product(result, base)
            return result
        power, first, rest = self._leading(base)
        if not (power * exponent).is_Integer:
            raise NoSeries("It has a fractional power of the step.")
        binomial = self._composed(lambda k: sympy.binomial(exponent, k), rest)
        shift = int(power * exponent)
        return self._product(Series({shift: first**exponent}, shift + binomial.order), binomial)

    def _logarithm(self, argument: Series) -> Series:
        power, first, rest = self._leading(argument)
        constant = sympy.log(_without_logarithm(first)) + power * LOG_STEP
        return self._composed(lambda k: sympy.Rational((-1) ** (k + 1), k) if k else constant, rest)

    def _centred(self, argument: Series) -> tuple[sympy.Expr, Series]:
        """The value at 0, and the rest."""
        argument = self.stripped(argument, 0)
        if argument.terms and argument.lowest < 0:
            raise NoSeries("The argument of a function grows without bound.")
        if argument.order < 1:
            raise TooFewTerms
        rest = {power: term for power, term in argument.terms.items() if power}
        return _without_logarithm(argument.terms.get(0, sympy.S.Zero)), Series(rest, argument.order)

    def _exponential(self, argument: Series) -> Series:
        argument = self.stripped(argument, 0)
        if argument.terms and argument.lowest < 0 and self.is_negative(argument.terms[argument.lowest]):
            return Series({}, self.order)  # It falls faster than any power.
        centre, rest = self._centred(argument)
        return self._composed(lambda k: sympy.exp(centre) / sympy.factorial(k), rest)

    def _smooth(self, node: sympy.Expr) -> Series:
        """By Taylor's formula, for a function that has no kink."""
        if isinstance(node, SMOOTH):
            centre, rest = self._centred(self.of(node.args[0]))
            x = sympy.Dummy()
            function = node.func(x)
        elif isinstance(node, sympy.RootSum) and node.free_symbols & self._moving == {STEP}:
            centre = sympy.S.Zero
            rest = Series({1: sympy.S.One}, self.order)
            x = STEP
            function = node
            if node.poly.as_expr().has(STEP):
                raise NoSeries("The roots of a polynomial move with the variable.")
        else:
            raise NoSeries(f"It has {shortened(type(node).__name__)}, which cannot be expanded.")
        return self._composed(lambda k: function.diff(x, k).xreplace({x: centre}) / sympy.factorial(k), rest)


SMOOTH = tuple(
    getattr(sympy, name)
    for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh", "atan", "acos", "asin", "erf")
)


def _without_logarithm(value: sympy.Expr) -> sympy.Expr:
    if value.has(LOG_STEP):
        raise NoSeries("The argument of a function grows like a logarithm.")
    return value
