"""The check of formulas that stand side by side along a last axis, as the derivatives in a Jacobian do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate, Certified
from ratesym.checks.derivatives import IsDerivative
from ratesym.checks.indexed.derivative import IsRuleDerivative
from ratesym.checks.indexed.proofs import FollowsRule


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
    """Column k of the rows is layer k. The `layers` are worked out only when they are checked.

    In a Jacobian, layer k is a derivative in the k-th of the `variables`.
    """

    layers: Callable[[], Sequence[Layer]]
    only_names: bool
    variables: tuple[str, ...] = ()

    @property
    def is_definition(self) -> bool:
        return self.only_names

    def is_in_order(self, certificates: Sequence[Certificate]) -> bool:
        """Whether the layers' own certificates are about the right variables."""
        return not self.variables or all(
            _differentiates_in(certificate, variable)
            for certificate, variable in zip(certificates, self.variables, strict=True)
        )

    def verify(self, rows: Rows, where: Definitions) -> bool:
        layers = self.layers()
        columns = list(zip(*rows, strict=True))
        if not self.is_in_order([layer.formula.certificate for layer in layers]):
            return False
        return len(columns) == len(layers) and all(
            layer.is_shown_as(column, where) and layer.formula.holds
            for layer, column in zip(layers, columns, strict=True)
        )


def _differentiates_in(certificate: Certificate, variable: str) -> bool:
    if isinstance(certificate, IsStack):
        return all(_differentiates_in(x.formula.certificate, variable) for x in certificate.layers())
    proof = certificate.rule.proof if isinstance(certificate, FollowsRule) else certificate
    return isinstance(proof, IsDerivative | IsRuleDerivative) and proof.variable.name == variable
