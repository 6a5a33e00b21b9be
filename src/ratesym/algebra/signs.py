"""What can be said about signs when the rates of a model are positive."""

from collections.abc import Iterable
from itertools import product

import flint
import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.balls import sign_of
from ratesym.algebra.field import MAX_SPARSE_DEGREE, Field, Fraction, Polynomial
from ratesym.algebra.special import Bernoulli, Continued


def radicand_symbols(rates: Iterable[sympy.Expr]) -> frozenset[sympy.Symbol]:
    """The symbols that are factors under a root, logarithm or minimum, and so are taken to be positive."""
    arguments = []
    for rate in rates:
        arguments += [power.base for power in rate.atoms(sympy.Pow) if not power.exp.is_Integer]
        arguments += [logarithm.args[0] for logarithm in rate.atoms(sympy.log)]
        arguments += [x for f in sympy.Mul.make_args(rate) if isinstance(f, sympy.Min) for x in f.args]
    found = set()
    for coefficient, rest in (argument.as_coeff_Mul() for argument in arguments):
        for base, exponent in (factor.as_base_exp() for factor in sympy.Mul.make_args(rest)):
            if coefficient > 0 and base.is_Symbol and not exponent.is_even and not base.is_nonpositive:
                found.add(base)
    return frozenset(found)


def positive_symbols(rates: Iterable[sympy.Expr], known: Iterable[sympy.Symbol]) -> frozenset[sympy.Symbol]:
    """The symbols that are positive whenever the rates and the `known` symbols are."""
    distinct = set(rates)
    positive = {*known, *(s for rate in distinct for s in rate.free_symbols if s.is_nonnegative)}
    while True:
        found = set()
        for rate in distinct:
            factors = [f.args[0] if isinstance(f, Continued) else f for f in sympy.Mul.make_args(rate)]
            unknown = [
                f
                for part in factors
                for f in sympy.Mul.make_args(part)
                if not is_plainly_positive(f, positive)
            ]
            if len(unknown) == 1 and (power := unknown[0].as_base_exp())[0].is_Symbol and power[1].is_odd:
                found.add(power[0])
        if not found:
            return frozenset(positive)
        positive |= found


def is_plainly_positive(node: sympy.Expr, positive: set[sympy.Symbol] | frozenset[sympy.Symbol]) -> bool:
    """True if the expression is built from positive parts without subtraction."""
    if node.is_Add or node.is_Mul or isinstance(node, Continued | sympy.Min | sympy.Max):
        return all(is_plainly_positive(argument, positive) for argument in node.args)
    if node.is_Pow:
        return not node.exp.is_Integer or is_plainly_positive(node.base, positive)
    if node.is_Rational:
        return node.p > 0
    if isinstance(node, sympy.Piecewise):
        return all(is_plainly_positive(value, positive) for value, _ in node.args)
    if isinstance(node, Bernoulli):
        return bool(node.args[0] == 0)
    return (
        node in positive
        or isinstance(node, sympy.exp | sympy.cosh)
        or (node.is_number and sign_of(node) == 1)
    )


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
        (content, above), (scale, below) = map(self.field.factor, (quantity.numerator, quantity.denominator))
        if removable := self._vanishing_together(above, below):
            self._nonzero.update(str(factor) for factor, _ in above + below if str(factor) not in removable)
            return
        self._nonzero.update(str(factor) for factor, _ in above + below)
        signs = [(factor, self._of_factor(factor)) for factor, exponent in above + below if exponent % 2]
        unknown = [factor for factor, sign in signs if not sign]
        if len(unknown) == 1:
            negatives = sum(sign < 0 for _, sign in signs) + (content / scale < 0)
            self._known[str(unknown[0])] = -1 if negatives % 2 else 1

    def _vanishing_together(
        self, above: list[tuple[Polynomial, int]], below: list[tuple[Polynomial, int]]
    ) -> set[str]:
        """Factors that may be 0 while the quantity stays positive, as in x/(1 - exp(-x))."""
        found: set[str] = set()
        for pair in product(*([f for f, _ in side if not self._of_factor(f)] for side in (below, above))):
            first, second = (self.field.used(factor) for factor in pair)
            if not all(v.is_Symbol for v in first + second) and symbols_in(first) & symbols_in(second):
                found.update(map(str, pair))
        return found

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
            return sign_of(self.field.expanded(factor)) or 0
        if (
            len(used) != 1
            or factor.total_degree() < 2
            or (self.field.sparse and factor.total_degree() > MAX_SPARSE_DEGREE)
        ):
            return 0
        coefficients = [c.leading_coefficient() for c in self.field.coefficients(factor, used[0])]
        only_positive = self._positive[self.field.variables.index(used[0])]
        for root, _ in flint.fmpq_poly(coefficients).complex_roots():
            if root.imag.is_zero() and not (only_positive and root.real < 0):
                return 0
        return 1 if coefficients[-1] > 0 else -1

    def of(self, fraction: Fraction) -> int:
        """1 if the fraction is never negative, -1 if it is never positive, and 0 if that is not evident."""
        sign = 1
        for content, factors in map(self.field.factor, (fraction.numerator, fraction.denominator)):
            sign *= 1 if content > 0 else -1
            for factor, exponent in factors:
                sign *= self._of_factor(factor) if exponent % 2 else 1
        return sign

    def never_vanishes(self, polynomial: Polynomial) -> bool:
        return self.vanishing_part(polynomial).is_constant()

    def vanishing_part(self, polynomial: Polynomial) -> Polynomial:
        """The product of those factors that could be zero."""
        result = self.field.one
        for factor, _ in self.field.factor(polynomial)[1]:
            if str(factor) not in self._nonzero and not self._of_factor(factor):
                result = self.field.multiply(result, factor)
        return result
