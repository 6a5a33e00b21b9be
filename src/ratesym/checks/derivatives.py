"""Checks of derivatives and variances, by differentiating each defining equation anew."""

from collections.abc import Mapping
from dataclasses import dataclass

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, Where
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.algebra.roots import Root
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import as_cases
from ratesym.checks.certificate import Certificate, Certified, agree
from ratesym.checks.facts import Facts
from ratesym.core.names import derivative_name


class _Tangents:
    """First-order changes, carried up an expression from its leaves.

    A function that is only named changes with a model's `parameter`, if that is what is varied.
    """

    def __init__(self, speeds: Where, parameter: str | None) -> None:
        self.speeds = speeds
        self.parameter = parameter
        self._found: dict[sympy.Expr, sympy.Expr] = {}

    def of(self, node: sympy.Expr) -> sympy.Expr:
        if node.is_Atom:
            return self.speeds.get(node, sympy.S.Zero)
        if node not in self._found:
            self._found[node] = self._change(node)
        return self._found[node]

    def _change(self, node: sympy.Expr) -> sympy.Expr:
        if isinstance(node, sympy.Piecewise):
            return sympy.Piecewise(*((self.of(value), condition) for value, condition in node.args))
        if isinstance(node, sympy.RootSum):
            x = _any_root(node)
            moved = _Tangents(
                self.speeds | {x: self._of_root(x, node.poly.all_coeffs()[::-1])}, self.parameter
            )
            return _summation(node) * moved.of(node.fun(x))
        if isinstance(node, Root):
            return self._of_root(node, [*node.args[1:], sympy.S.One])
        parts = node.args
        changes = [self.of(part) for part in node.args]
        if isinstance(node, AppliedUndef):
            varied = sympy.Function(derivative_name(node.name, self.parameter or "t"))(*parts)
            return varied if self.parameter else varied * changes[0]
        if node.is_Add or not any(changes):
            return sympy.Add(*changes)
        if node.is_Mul:
            return sympy.Add(*(sympy.Mul(*parts[:k], c, *parts[k + 1 :]) for k, c in enumerate(changes)))
        if node.is_Pow:
            by_base = node.exp * node * changes[0] / node.base
            return by_base + node * sympy.log(node.base) * changes[1] if changes[1] else by_base
        return sympy.Add(*(node.fdiff(k + 1) * change for k, change in enumerate(changes) if change))

    def _of_root(self, root: sympy.Expr, coefficients: list[sympy.Expr]) -> sympy.Expr:
        """Σ c_k·x^k stays 0."""
        pushed = sum(self.of(c) * root**k for k, c in enumerate(coefficients))
        return -pushed / sum(k * c * root ** (k - 1) for k, c in enumerate(coefficients))


def _any_root(total: sympy.RootSum) -> sympy.Symbol:
    return sympy.Symbol(f"root of {total.poly.all_coeffs()}")


def _summation(total: sympy.RootSum) -> sympy.Symbol:
    """Summing over roots is linear, so it can be written as a factor of the summand."""
    return sympy.Symbol(f"sum over roots of {total.poly.all_coeffs()}")


def _with_summands(expression: sympy.Expr) -> sympy.Expr | None:
    """None unless it is linear in its sums over roots."""
    sums = expression.atoms(sympy.RootSum)
    marks = {total: _summation(total) * total.fun(_any_root(total)) for total in sums}
    written = expression.xreplace(marks)
    factors = {_summation(total) for total in sums}
    return None if any(written.diff(factor).has(*factors) for factor in factors) else written


def are_derivatives(
    claimed: tuple[list[sympy.Expr], Definitions],
    original: tuple[list[sympy.Expr], Definitions],
    variable: sympy.Symbol,
    simplex: Simplex,
    named_slopes: Definitions,
) -> bool:
    """Each side is entries and their abbreviations. `named_slopes` are those of named functions."""
    found, where = claimed
    entries, old = original
    step = sympy.Dummy()
    moved = {variable: variable + step}
    if variable in simplex.symbols:
        total = simplex.total
        moved = {s: moved.get(s, s) * total / (total + step) for s in simplex.symbols}
    speeds = {
        s: _Tangents({step: sympy.S.One}, None).of(x).xreplace({step: sympy.S.Zero}) for s, x in moved.items()
    }
    speeds |= named_slopes
    named = {call for part in [*entries, *old.values()] for call in part.atoms(AppliedUndef)}
    tangents = _Tangents(speeds, None if any(call.has(variable) for call in named) else variable.name)

    expected = []
    stated = []
    for symbol, definition in old.items():
        speeds[symbol] = tangents.of(as_cases(definition))
        if (name := sympy.Symbol(derivative_name(symbol.name, variable.name))) in where:
            # It may be defined as another of the derivatives.
            stated.append(where[name] if where[name] in old else where.get(where[name], where[name]))
            expected.append(speeds[symbol])
            speeds[symbol] = name
    expected += [tangents.of(as_cases(entry)) for entry in entries]
    left, right = (list(map(_with_summands, side)) for side in ([*stated, *found], expected))
    return agree(where, old) and None not in left + right and Facts().equal(left, right)


@dataclass(frozen=True, eq=False)
class IsDerivative(Certificate):
    """The derivative of a certified formula in `variable`. Frequencies keep their sum as one grows."""

    original: Certified
    variable: sympy.Symbol
    simplex: Simplex

    @property
    def is_definition(self) -> bool:
        return self.original.certificate.is_definition

    def verify(self, rows: Rows, where: Definitions) -> bool:
        original = flattened(self.original.rows), self.original.where
        claimed = flattened(rows), where
        return are_derivatives(claimed, original, self.variable, self.simplex, {}) and self.original.holds


@dataclass(frozen=True, eq=False)
class IsVariance(Certificate):
    """gᵀ·C·g, for a certified distance's gradient g and the multinomial covariance C of its proportions."""

    distance: Certified
    gradient: Mapping[sympy.Symbol, sympy.Symbol]
    sites: sympy.Symbol

    def verify(self, rows: Rows, where: Definitions) -> bool:
        slopes = self.gradient.items()
        if not all(
            g in where and IsDerivative("", self.distance, p, Simplex()).verify([[where[g]]], where)
            for p, g in slopes
        ):
            return False
        spread = sum(g * h * (p * int(p == q) - p * q) for p, g in slopes for q, h in slopes)
        return Facts().equal(flattened(rows), [spread / self.sites])
