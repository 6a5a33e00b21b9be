"""Symbols that are known to have a fixed sum."""

from dataclasses import dataclass

import sympy

# Printed frequencies are rounded: 0.33 three times is the furthest that they usually stray.
SUM_TOLERANCE = 0.0100001


@dataclass(frozen=True)
class Simplex:
    """Non-negative `symbols` that sum to `total`, which is less than 1 once some of them are fixed."""

    symbols: tuple[sympy.Symbol, ...] = ()
    total: sympy.Rational = sympy.S.One

    def elimination(self) -> dict[sympy.Symbol, sympy.Expr]:
        """The last symbol in terms of the others."""
        return {self.symbols[-1]: self.total - sympy.Add(*self.symbols[:-1])} if self.symbols else {}

    def direction(self, symbol: sympy.Symbol) -> dict[sympy.Symbol, sympy.Expr]:
        """How every symbol moves when one grows and all are then rescaled to the same total."""
        if symbol not in self.symbols:
            return {symbol: sympy.S.One}
        return {other: int(other == symbol) - other / self.total for other in self.symbols}
