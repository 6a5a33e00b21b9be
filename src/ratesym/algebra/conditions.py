"""Polynomial equations among parameters: writing them out, and seeing when positive rates rule them out."""

from collections.abc import Sequence

import sympy

from ratesym.algebra.field import Field, Fraction, Polynomial
from ratesym.algebra.linear import independent
from ratesym.algebra.presentation import Factored
from ratesym.algebra.signs import Signs
from ratesym.core.errors import TooLargeError

_MOST_TO_ELIMINATE = 40

# A symbol, and the equation that was solved for it.
Step = tuple[sympy.Symbol, Polynomial]


def _equation(left: sympy.Expr, right: sympy.Expr) -> sympy.Eq:
    return sympy.Eq(*((right, left) if left.is_number else (left, right)), evaluate=False)


def as_equation(presenter: Factored, polynomial: Polynomial) -> sympy.Eq:
    """polynomial = 0, with the negative terms moved to the right."""
    positive = presenter.field.context.from_dict({m: c for m, c in polynomial.terms() if c > 0})
    return _equation(presenter.polynomial(positive), presenter.polynomial(positive - polynomial))


def in_exponents(equation: sympy.Eq) -> sympy.Eq | None:
    """exp(a) = 2·exp(b) as a = b + log 2. None for an equation of any other kind."""
    logarithms = []
    for side in equation.args:
        constant, rest = side.as_coeff_Mul()
        if constant <= 0 or not (rest == 1 or rest.as_base_exp()[0] is sympy.E):
            return None
        logarithms.append(sympy.log(constant) + (rest.as_base_exp()[1] if rest != 1 else 0))
    terms = sympy.Add.make_args(logarithms[0] - logarithms[1])
    negative = [term for term in terms if term.could_extract_minus_sign()]
    return _equation(sympy.Add(*(term for term in terms if term not in negative)), -sympy.Add(*negative))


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


def refutation(
    signs: Signs, conditions: Sequence[Polynomial], rates: Sequence[Fraction]
) -> list[Step] | None:
    """The steps by which solving for one parameter at a time ends in a falsehood, or a rate of 0 or less.

    None proves nothing: the conditions may be beyond this method.
    """
    field = signs.field
    pending = list(conditions)
    steps: list[Step] = []
    try:
        while not any(condition.is_constant() for condition in pending):
            if len(pending) > _MOST_TO_ELIMINATE or not (step := _next_step(signs, pending)):
                return None
            steps.append(step)
            constant, slope = field.coefficients(step[1], step[0])
            solution = step[0], field.ratio(-constant, slope)
            rates = [
                substituted(field, rate.numerator, *solution)
                * substituted(field, rate.denominator, *solution)
                for rate in rates
            ]
            if any(not rate or signs.of(rate) < 0 for rate in rates):
                break
            pending = distinct_conditions(
                signs, [substituted(field, c, *solution).numerator for c in pending]
            )
    except TooLargeError:
        return None
    return steps


def _next_step(signs: Signs, conditions: Sequence[Polynomial]) -> Step | None:
    field = signs.field
    in_functions = {
        s for variable in field.variables if not variable.is_Symbol for s in variable.free_symbols
    }
    for condition in conditions:
        for variable in field.used(condition):
            if variable.is_Symbol and variable not in in_functions:
                parts = field.coefficients(condition, variable)
                if len(parts) == 2 and signs.never_vanishes(parts[1]):
                    return variable, condition
    return None
