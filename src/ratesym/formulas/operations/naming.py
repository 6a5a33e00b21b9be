"""The abbreviations of several formulas as one list, in which no two things share a name."""

from collections.abc import Iterable, Mapping

import sympy

from ratesym.algebra.abbreviations import Definitions, Where
from ratesym.algebra.shortening import Shortener
from ratesym.algebra.substitution import within_limits
from ratesym.codegen.parameters import Parameters
from ratesym.core.names import Namer, spelled


def all_symbols(inputs: Parameters) -> list[sympy.Symbol]:
    return [*inputs.symbols, *inputs.ignored]


def same_names(symbols: Iterable[sympy.Symbol], inputs: Parameters) -> Where:
    """For each symbol that is spelt like a parameter without being it, that parameter."""
    known = {spelled(symbol.name): symbol for symbol in all_symbols(inputs)}
    found = {symbol: known.get(spelled(symbol.name), symbol) for symbol in symbols}
    return {symbol: twin for symbol, twin in found.items() if symbol not in known.values() and twin != symbol}


class Abbreviations:
    """`where` grows as formulas are added. No name in it is that of one of the `inputs`."""

    def __init__(self, inputs: Parameters) -> None:
        self.inputs = inputs
        self.where = Where()
        self._namer = Namer(symbol.name for symbol in all_symbols(inputs))
        self._by_value: dict[sympy.Expr, sympy.Symbol] = {}

    def add(self, where: Definitions, values: Mapping[sympy.Symbol, sympy.Expr]) -> Where:
        """Take in a formula's abbreviations at these values. Returns what to put for each, and the values."""
        changes = dict(values)
        for symbol, definition in where.items():
            value = within_limits(definition, changes)
            # In a sum over roots, a coefficient is kept whole.
            if value.is_Atom and not any(self._is_coefficient(symbol, other) for other in where.values()):
                changes[symbol] = value
            elif value in self._by_value and not value.is_Atom:
                changes[symbol] = self._by_value[value]
            else:
                changes[symbol] = self._by_value[value] = self._name_for(symbol)
                self.where[changes[symbol]] = value
        return changes

    @staticmethod
    def _is_coefficient(symbol: sympy.Symbol, definition: sympy.Expr) -> bool:
        return any(symbol in total.poly.all_coeffs() for total in definition.atoms(sympy.RootSum))

    def _name_for(self, symbol: sympy.Symbol) -> sympy.Symbol:
        """What was a derivative need not be one of whatever now has its name."""
        if symbol.name.startswith("∂"):
            return sympy.Symbol(self._namer.fresh(*(f"D_{k}" for k in range(1, len(self.where) + 99))))
        name = self._namer.fresh(symbol.name)
        return symbol if name == symbol.name else sympy.Symbol(name)

    @property
    def shortener(self) -> Shortener:
        return Shortener(self.where, self.inputs.simplex, self.inputs.positive)
