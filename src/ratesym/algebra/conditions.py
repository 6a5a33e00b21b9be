"""Polynomial equations among parameters: writing them out, and seeing when positive rates rule them out."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.field import Field, Fraction, Polynomial
from ratesym.algebra.linear import independent
from ratesym.algebra.presentation import Factored
from ratesym.algebra.signs import Signs
from ratesym.core.errors import TooLargeError

_MOST_TO_ELIMINATE = 40


def as_equation(presenter: Factored, polynomial: Polynomial) -> sympy.Eq:
    """polynomial = 0, with the negative terms moved to the right."""
    positive = presenter.field.context.from_dict({m: c for m, c in polynomial.terms() if c > 0})
    sides = presenter.polynomial(positive), presenter.polynomial(positive - polynomial)
    return sympy.Eq(*(sides[::-1] if sides[0].is_number else sides), evaluate=False)


def distinct_conditions(signs: Signs, differences: Sequence[Polynomial]) -> list[Polynomial]:
    """What must vanish for all the differences to. A constant among the results means that they cannot."""
    parts = (signs.vanishing_part(difference) for difference in differences if not difference.is_zero())
    distinct = sorted({str(part): part for part in parts}.values(), key=len)
    if not 2 < len(distinct) <= _MOST_TO_ELIMINATE:
        return distinct
    monomials = {powers for part in distinct for powers in part.monoms()}
    return [distinct[k] for k in independent([[part[powers] for powers in monomials] for part in distinct])]


def substituted(field: Field, polynomial: Polynomial, variable: sympy.Expr, value: Fraction) -> Fraction:
    result = field.constant(0)
    for coefficient in reversed(field.coefficients(polynomial, variable)):
        result = result * value + field.ratio(coefficient)
    return result


def are_contradictory(signs: Signs, conditions: Sequence[Polynomial], rates: Sequence[Fraction]) -> bool:
    """True if solving for one parameter at a time ends in an impossibility or a rate that is not positive.

    False proves nothing: the conditions may be beyond this test.
    """
    field, pending = signs.field, list(conditions)
    try:
        while not any(condition.is_constant() for condition in pending):
            if len(pending) > _MOST_TO_ELIMINATE or not (solution := _solve_one(signs, pending)):
                return False
            rates = [
                substituted(field, rate.numerator, *solution)
                * substituted(field, rate.denominator, *solution)
                for rate in rates
            ]
            if any(not rate or signs.of(rate) < 0 for rate in rates):
                return True
            pending = distinct_conditions(
                signs, [substituted(field, c, *solution).numerator for c in pending]
            )
    except TooLargeError:
        return False
    return True


def _solve_one(signs: Signs, conditions: Sequence[Polynomial]) -> tuple[sympy.Expr, Fraction] | None:
    for condition in conditions:
        for variable in signs.field.used(condition):
            parts = signs.field.coefficients(condition, variable)
            if variable.is_Symbol and len(parts) == 2 and signs.vanishing_part(parts[1]).is_constant():
                return variable, signs.field.ratio(-parts[0], parts[1])
    return None
