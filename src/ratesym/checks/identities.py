"""Expressions with radicals, exponentials and abbreviations as polynomials, to compare them exactly."""

from collections.abc import Collection, Iterable
from functools import reduce

import sympy

from ratesym.algebra.abbreviations import Definitions, Where, needed, symbols_in, without
from ratesym.algebra.field import Field, Fraction, Polynomial, Rows
from ratesym.algebra.linear import Matrix, flattened, in_rows
from ratesym.checks.rewriting import Rewriting, coprime_basis

# Whatever was small enough to derive should be checked, though that can take more work.
_BUDGET = 8.0


class Identities(Field):
    """A field that holds the given expressions.

    Each term that is not rational is a variable, tied to the others only by the equation that defines a
    radical or a third of an angle. So an identity that passes is true, wherever no denominator is zero.
    """

    def __init__(
        self,
        expressions: Iterable[sympy.Expr],
        definitions: Definitions,
        positive: Collection[sympy.Symbol] = (),
        integers: Collection[sympy.Symbol] = (),
    ) -> None:
        distinct = list(dict.fromkeys(expressions))
        definitions = needed(distinct, definitions)
        angles: Where = {}
        for symbol, definition in definitions.items():
            if (inlined := definition.xreplace(angles)).has(sympy.acos):
                angles[symbol] = inlined
        forms = {expression: _without_sines(expression.xreplace(angles)) for expression in distinct}
        definitions = without(definitions, angles)
        cosines = [angle.args[0] for form in forms.values() for angle in form.atoms(sympy.acos)]
        everything = [*definitions.values(), *cosines, *forms.values()]

        self.rewriting = Rewriting(positive, definitions, integers)
        rewritten = list(map(self.rewriting, everything))
        if set(basis := coprime_basis(self.rewriting.numbers)) != self.rewriting.numbers - {1}:
            self.rewriting = Rewriting(positive, definitions, integers, basis)
            rewritten = list(map(self.rewriting, everything))
        terms = self.rewriting.terms
        self._definitions = {symbol: self.rewriting(value) for symbol, value in definitions.items()}
        self._forms = {expression: self.rewriting(form) for expression, form in forms.items()}
        # A variable stands for this power of its symbol.
        self.steps = {
            base: reduce(sympy.Rational.gcd, found, sympy.S(int(terms.get(base, ("",))[0] != "exp")))
            for base, found in self.rewriting.exponents.items()
        }
        radicands = [argument for kind, argument in terms.values() if kind == "radicand"]
        symbols = sorted(symbols_in([*rewritten, *radicands, *self.steps]) - {*terms, *definitions}, key=str)
        super().__init__([*symbols, *terms], sparse=bool(self.steps))
        self.begin_task(_BUDGET)
        for base, step in self.steps.items():
            if not (1 / step).is_Integer:
                del self._fractions[base]
            else:
                self._fractions[base] **= int(1 / step)
        self._relations = [(v, relation) for v in reversed(terms) if (relation := self._relation(v))]

    def _convert(self, node: sympy.Expr) -> Fraction:
        if node.is_Pow and node.base in self.steps:
            return self.ratio(self.generators[node.base]) ** int(node.exp / self.steps[node.base])
        return super()._convert(node)

    def term(self, node: sympy.Expr) -> Fraction:
        return self.fraction(self._definitions[node])

    def of(self, expression: sympy.Expr) -> Fraction:
        """One of the given expressions."""
        return self.fraction(self._forms[expression])

    def meaning(self, variable: sympy.Symbol) -> sympy.Expr:
        return self.rewriting.meaning(variable) ** self.steps.get(variable, 1)

    def _relation(self, variable: sympy.Symbol) -> list[Polynomial]:
        """The coefficients of the polynomial that the variable is a root of, if it is algebraic."""
        kind, argument = self.rewriting.terms[variable]
        if kind == "radicand":
            value = self.fraction(argument)
            return [-value.numerator, *[self.zero] * (self.steps[variable].q - 1), value.denominator]
        if argument == sympy.I:
            return [self.one, self.zero, self.one]
        if (
            kind == "whole"
            and isinstance(argument, sympy.cos)
            and isinstance(3 * argument.args[0], sympy.acos)
        ):
            value = self.fraction(self.rewriting((3 * argument.args[0]).args[0]))
            return [-value.numerator, -3 * value.denominator, self.zero, 4 * value.denominator]
        return []

    def assume_root(self, variable: sympy.Symbol, polynomial: sympy.Expr) -> None:
        """From now on the variable is any root of the polynomial, which is one of the given expressions."""
        self._relations.insert(0, (variable, self.coefficients(self.of(polynomial).numerator, variable)))

    def remainder(self, polynomial: Polynomial) -> Polynomial:
        """What the equations of the algebraic terms leave of the polynomial, times their denominators."""
        for variable, (*lower, leading) in self._relations:
            parts = self.coefficients(polynomial, variable)
            while len(parts) > len(lower):
                top = parts.pop()
                parts = [self.multiply(part, leading) for part in parts]
                for index, coefficient in enumerate(lower, start=len(parts) - len(lower)):
                    parts[index] -= self.multiply(top, coefficient)
            polynomial = sum(
                (part * self.generators[variable] ** k for k, part in enumerate(parts)), self.zero
            )
        return polynomial

    def matrix(self, rows: Rows) -> tuple[Matrix, Polynomial]:
        numerators, denominator = self.common_denominator(list(map(self.of, flattened(rows))))
        return in_rows(numerators, len(rows[0])), denominator

    def equal(self, left: tuple[Matrix, Polynomial], right: tuple[Matrix, Polynomial]) -> bool:
        common = self.gcd(left[1], right[1])
        to_right = right[1] / common
        to_left = left[1] / common
        differences = (
            self.multiply(a, to_right) - self.multiply(b, to_left)
            for a, b in zip(flattened(left[0]), flattened(right[0]), strict=True)
        )
        return all(self.remainder(difference).is_zero() for difference in differences) and not any(
            self.remainder(denominator).is_zero() for denominator in (left[1], right[1])
        )


def _without_sines(expression: sympy.Expr) -> sympy.Expr:
    """Functions of a third of an arccosine, in terms of its cosine alone. Its sine is not negative."""
    if not expression.has(sympy.acos):
        return expression
    thirds = [angle / 3 for angle in expression.atoms(sympy.acos)]
    sines = {sympy.sin(third): sympy.sqrt(1 - sympy.cos(third) ** 2) for third in thirds}
    shifted = [
        f for f in expression.atoms(sympy.sin, sympy.cos) if f.args[0].as_independent(sympy.acos)[1] in thirds
    ]
    return expression.xreplace({f: sympy.expand_trig(f, deep=False).xreplace(sines) for f in shifted} | sines)
