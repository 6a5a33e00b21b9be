"""The check of formulas that stand side by side along a last axis, as the derivatives in a Jacobian do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate, Certified


@dataclass(frozen=True)
class Layer:
    """A certified formula, and the new names of any abbreviations that it had in common with another."""

    formula: Certified
    renamed: Mapping[sympy.Symbol, sympy.Symbol]

    def is_shown_as(self, entries: Sequence[sympy.Expr], where: Definitions) -> bool:
        own = self.formula
        return (
            self.renamed.keys() <= own.where.keys()
            and list(entries) == [entry.xreplace(self.renamed) for entry in flattened(own.rows)]
            and all(
                where.get(self.renamed.get(symbol, symbol)) == definition.xreplace(self.renamed)
                for symbol, definition in own.where.items()
            )
        )


@dataclass(frozen=True, eq=False)
class IsStack(Certificate):
    """Column k of the rows is layer k. The `layers` are worked out only when they are checked."""

    layers: Callable[[], Sequence[Layer]]
    only_names: bool

    @property
    def is_definition(self) -> bool:
        return self.only_names

    def verify(self, rows: Rows, where: Definitions) -> bool:
        layers = self.layers()
        columns = list(zip(*rows, strict=True))
        return len(columns) == len(layers) and all(
            layer.is_shown_as(column, where) and layer.formula.holds
            for layer, column in zip(layers, columns, strict=True)
        )
