"""Symbols that are known to have a fixed sum."""

from dataclasses import dataclass

import sympy

from ratesym.core.errors import RatesymError, listed

# Printed frequencies are rounded: 0.33 three times is the furthest that they usually stray.
SUM_TOLERANCE = 0.0100001


@dataclass(frozen=True)
class Simplex:
    """Non-negative `symbols` that sum to `total`, which is less than 1 once some of them are fixed."""

    symbols: tuple[sympy.Symbol, ...] = ()
    total: sympy.Rational = sympy.S.One

    @property
    def sum_message(self) -> str:
        return f"the frequencies must sum to {float(self.total):g}"

    def elimination(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The last symbol in terms of the others."""
        return {self.symbols[-1]: self.total - sympy.Add(*self.symbols[:-1])} if self.symbols else {}

    def direction(self, symbol: sympy.Symbol) -> dict[sympy.Symbol, sympy.Expr]:
        """How every symbol moves when one grows and all are then rescaled to the same total."""
        if symbol not in self.symbols:
            return {symbol: sympy.S.One}
        return {other: int(other == symbol) - other / self.total for other in self.symbols}


def remaining_simplex(simplex: Simplex, values: dict[sympy.Symbol, sympy.Expr]) -> Simplex:
    """The frequencies that stay free. Those in `values` are rescaled if they miss their sum by rounding."""
    fixed = [symbol for symbol in simplex.symbols if symbol in values]
    free = tuple(symbol for symbol in simplex.symbols if symbol not in values)
    if not fixed:
        return simplex
    if any(values[symbol].is_number and values[symbol] < 0 for symbol in fixed):
        raise RatesymError("Frequencies must not be negative.")
    total = sympy.expand(sympy.Add(*(values[symbol] for symbol in fixed)))
    if not total.is_Rational and free:
        # The other frequencies absorb the change: the last is what remains of the sum.
        last = sympy.solve(total + sympy.Add(*free) - simplex.total, free[-1], simplify=False)
        if len(last) != 1:
            raise RatesymError(f"With these values the frequencies cannot sum to {simplex.total}.")
        values.update({symbol: value.xreplace({free[-1]: last[0]}) for symbol, value in values.items()})
        values[free[-1]] = last[0]
        return Simplex()
    if free and total < simplex.total:
        if len(free) > 1:
            return Simplex(free, simplex.total - total)
        values[free[0]] = simplex.total - total
        return Simplex()
    if total == 0 or (total.is_number and abs(total - simplex.total) > SUM_TOLERANCE):
        raise RatesymError(
            f"The frequencies {listed(fixed, 4)} sum to {float(total):g}, not {float(simplex.total):g}."
        )
    values.update(
        {symbol: values.get(symbol, sympy.S.Zero) * simplex.total / total for symbol in simplex.symbols}
    )
    return Simplex()
