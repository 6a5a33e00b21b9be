"""What can be said about signs when the rates of a model are positive."""

from collections.abc import Iterable

import flint
import sympy

from ratesym.algebra.field import Field, Fraction, Polynomial


def positive_symbols(rates: Iterable[sympy.Expr], known: Iterable[sympy.Symbol]) -> frozenset[sympy.Symbol]:
    """The symbols that are positive whenever the rates and the `known` symbols are."""
    distinct = set(rates)
    positive = {*known, *(s for rate in distinct for s in rate.free_symbols if s.is_nonnegative)}
    while True:
        found = set()
        for rate in distinct:
            unknown = [f for f in sympy.Mul.make_args(rate) if not is_plainly_positive(f, positive)]
            if len(unknown) == 1 and (power := unknown[0].as_base_exp())[0].is_Symbol and power[1].is_odd:
                found.add(power[0])
        if not found:
            return frozenset(positive)
        positive |= found


def is_plainly_positive(node: sympy.Expr, positive: set[sympy.Symbol] | frozenset[sympy.Symbol]) -> bool:
    """True if the expression is built from positive parts without subtraction."""
    if node.is_Add or node.is_Mul:
        return all(is_plainly_positive(argument, positive) for argument in node.args)
    if node.is_Pow:
        return node.exp == sympy.S.Half or is_plainly_positive(node.base, positive)
    if node.is_Rational:
        return node.p > 0
    return node in positive or isinstance(node, sympy.exp) or bool(node.is_number and node.is_positive)


class Signs:
    """Signs of polynomials, given positive symbols and other quantities that are known to be positive."""

    def __init__(
        self, field: Field, positive: frozenset[sympy.Symbol], quantities: Iterable[Fraction]
    ) -> None:
        self.field = field
        self._positive = [is_plainly_positive(variable, positive) for variable in field.variables]
        self._known: dict[str, int] = {}
        self._nonzero: set[str] = set()
        for quantity in quantities:
            self._learn(quantity)

    def _learn(self, quantity: Fraction) -> None:
        content, factors = self.field.factor(quantity.numerator * quantity.denominator)
        self._nonzero.update(str(factor) for factor, _ in factors)
        signs = [(factor, self._of_factor(factor)) for factor, exponent in factors if exponent % 2]
        unknown = [factor for factor, sign in signs if not sign]
        if len(unknown) == 1:
            negatives = sum(sign < 0 for _, sign in signs) + (content < 0)
            self._known[str(unknown[0])] = -1 if negatives % 2 else 1

    def _of_factor(self, factor: Polynomial) -> int:
        """1 or -1 if the factor keeps that sign and is never zero, and otherwise 0."""
        if known := self._known.get(str(factor)):
            return known
        strict = False
        for powers, _ in factor.terms():
            free = [power for power, positive in zip(powers, self._positive, strict=True) if not positive]
            if any(power % 2 for power in free):
                return self._of_univariate(factor)
            strict |= not any(free)
        signs = {1 if coefficient > 0 else -1 for coefficient in factor.coeffs()}
        return signs.pop() if strict and len(signs) == 1 else self._of_univariate(factor)

    def _of_univariate(self, factor: Polynomial) -> int:
        used = self.field.used(factor)
        if used and all(variable.is_number for variable in used):
            return int(sympy.sign(self.field.expanded(factor).evalf(50, chop=True)))
        if len(used) != 1 or factor.total_degree() < 2:
            return 0
        coefficients = [c.leading_coefficient() for c in self.field.coefficients(factor, used[0])]
        only_positive = self._positive[self.field.variables.index(used[0])]
        for root, _ in flint.fmpq_poly(coefficients).complex_roots():
            if root.imag.is_zero() and not (only_positive and root.real < 0):
                return 0
        return 1 if coefficients[-1] > 0 else -1

    def of(self, fraction: Fraction) -> int:
        """1 if the fraction is never negative, -1 if it is never positive, and 0 if that is not evident."""
        content, factors = self.field.factor(self.field.multiply(fraction.numerator, fraction.denominator))
        sign = 1 if content > 0 else -1
        for factor, exponent in factors:
            sign *= self._of_factor(factor) if exponent % 2 else 1
        return sign

    def vanishing_part(self, polynomial: Polynomial) -> Polynomial:
        """The product of those factors that could be zero."""
        result = self.field.one
        for factor, _ in self.field.factor(polynomial)[1]:
            if str(factor) not in self._nonzero and not self._of_factor(factor):
                result = self.field.multiply(result, factor)
        return result
