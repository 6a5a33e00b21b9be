"""Deciding exactly that expressions with radicals, exponentials and abbreviations are zero."""

import math
from collections.abc import Iterable, Mapping

import sympy

from ratesym.algebra.field import Field, Polynomial, Rows
from ratesym.algebra.linear import Matrix, flattened, in_rows, product
from ratesym.algebra.presentation import Where, needed


class Identities:
    """Tests identities among the given expressions.

    Each term that is not rational is a variable, tied to the others only by the equation that defines a
    radical or a third of an angle. So an identity that passes is true, wherever no denominator is zero.
    """

    def __init__(
        self, expressions: Iterable[sympy.Expr], definitions: Mapping[sympy.Symbol, sympy.Expr]
    ) -> None:
        distinct = list(dict.fromkeys(expressions))
        definitions = needed(distinct, definitions)
        surds, roots = _coprime_roots([*distinct, *definitions.values()])
        definitions = roots | {
            symbol: definition.xreplace(surds) for symbol, definition in definitions.items()
        }
        self._inlined: dict[sympy.Symbol, sympy.Expr] = {}
        for symbol, definition in definitions.items():
            if (inlined := definition.xreplace(self._inlined)).has(sympy.acos):
                self._inlined[symbol] = inlined
        self._forms = {
            expression: _without_sines(expression.xreplace(surds).xreplace(self._inlined))
            for expression in distinct
        }
        cosines = [angle.args[0] for form in self._forms.values() for angle in form.atoms(sympy.acos)]
        self.field = Field([*cosines, *self._forms.values()], definitions)
        # Whatever was small enough to derive should be checked, though that can take more work.
        self.field.begin_task(8.0)
        self._relations = [
            (variable, relation)
            for variable in reversed(self.field.variables)
            if (relation := self._relation(variable))
        ]

    def _relation(self, variable: sympy.Expr) -> list[Polynomial]:
        """The coefficients of the polynomial that the variable is a root of, if it is algebraic."""
        field = self.field
        if variable.is_Pow and variable.exp.is_Rational:
            value = field.fraction(variable.base)
            return [-value.numerator, *[field.zero] * (variable.exp.q - 1), value.denominator]
        if variable == sympy.I:
            return [field.one, field.zero, field.one]
        if isinstance(variable, sympy.cos) and isinstance(angle := 3 * variable.args[0], sympy.acos):
            value = field.fraction(angle.args[0])
            return [-value.numerator, -3 * value.denominator, field.zero, 4 * value.denominator]
        return []

    def _is_zero(self, polynomial: Polynomial) -> bool:
        field = self.field
        for variable, (*lower, leading) in self._relations:
            parts = field.coefficients(polynomial, variable)
            while len(parts) > len(lower):
                top = parts.pop()
                parts = [field.multiply(part, leading) for part in parts]
                for index, coefficient in enumerate(lower, start=len(parts) - len(lower)):
                    parts[index] -= field.multiply(top, coefficient)
            polynomial = sum(
                (part * field.generators[variable] ** k for k, part in enumerate(parts)), field.zero
            )
        return polynomial.is_zero()

    def matrix(self, rows: Rows) -> tuple[Matrix, Polynomial]:
        fractions = [self.field.fraction(self._forms[entry]) for entry in flattened(rows)]
        numerators, denominator = self.field.common_denominator(fractions)
        return in_rows(numerators, len(rows[0])), denominator

    def equal(self, left: tuple[Matrix, Polynomial], right: tuple[Matrix, Polynomial]) -> bool:
        field = self.field
        common = field.gcd(left[1], right[1])
        to_right, to_left = right[1] / common, left[1] / common
        differences = (
            field.multiply(a, to_right) - field.multiply(b, to_left)
            for a, b in zip(flattened(left[0]), flattened(right[0]), strict=True)
        )
        return (
            all(map(self._is_zero, differences))
            and not self._is_zero(left[1])
            and not self._is_zero(right[1])
        )


def _coprime_roots(expressions: Iterable[sympy.Expr]) -> tuple[Where, Where]:
    """Square roots of integers as products of those of coprime ones, so that √6 is seen to be √2·√3."""
    powers = {power for expression in expressions for power in expression.atoms(sympy.Pow)}
    surds = [power for power in powers if power.base.is_Integer and power.exp == sympy.S.Half]
    coprime, pending = list[int](), [int(surd.base) for surd in surds]
    while pending:
        if (number := pending.pop()) == 1:
            continue
        if other := next((known for known in coprime if math.gcd(known, number) > 1), 0):
            coprime.remove(other)
            pending += [shared := math.gcd(other, number), other // shared, number // shared]
        else:
            coprime.append(number)
    if set(coprime) == {surd.base for surd in surds}:
        return {}, {}
    names = {number: sympy.Dummy() for number in coprime}
    products = {s: sympy.Mul(*(x ** sympy.multiplicity(k, s.base) for k, x in names.items())) for s in surds}
    return products, {name: sympy.sqrt(number) for number, name in names.items()}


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


def are_equal(left: Rows, right: Rows, definitions: Mapping[sympy.Symbol, sympy.Expr]) -> bool:
    pairs = [(a, b) for a, b in dict.fromkeys(zip(flattened(left), flattened(right), strict=True)) if a != b]
    identities = Identities(flattened(pairs), definitions)
    return all(identities.equal(identities.matrix([[a]]), identities.matrix([[b]])) for a, b in pairs)


def is_product(result: Rows, left: Rows, right: Rows, definitions: Mapping[sympy.Symbol, sympy.Expr]) -> bool:
    """Whether result = left · right, as matrices."""
    identities = Identities(flattened([*result, *left, *right]), definitions)
    (first, first_denominator), (second, second_denominator) = (
        identities.matrix(left),
        identities.matrix(right),
    )
    found = product(identities.field, first, second), first_denominator * second_denominator
    return identities.equal(identities.matrix(result), found)
