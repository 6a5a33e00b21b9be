"""Values put into a rate: within limits on their size, and with the limit where that gives 0/0."""

from collections.abc import Mapping
from itertools import islice

import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.samples import points, signs_at
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import Continued, is_rational
from ratesym.algebra.steady import in_plain_functions, steady
from ratesym.core.errors import TooLargeError

Values = Mapping[sympy.Symbol, sympy.Expr]
# In binary places: of an exact fraction, and of any power's size.
_LONGEST_FRACTION = 13_000
_LARGEST_POWER = 2**21


def substituted(expression: sympy.Expr, values: Values) -> sympy.Expr:
    """NaN if it is undefined at these values, and has no limit there."""
    if _is_defined(value := within_limits(expression, values)):
        return value
    form = steady(expression)
    if _is_defined(value := in_plain_functions(within_limits(form, values))):
        return value
    return _limit(expression, form, values)


def within_limits(node: sympy.Basic, values: Values) -> sympy.Basic:
    """As xreplace, but a power too large to hold is refused before sympy tries to compute it."""
    if not node.args or (isinstance(node, sympy.Expr) and is_rational(node)):
        return node.xreplace(values)
    parts = [within_limits(part, values) for part in node.args]
    if (node.is_Pow or isinstance(node, sympy.exp)) and all(part.is_number for part in parts):
        _refuse_huge(*(parts if node.is_Pow else (sympy.E, *parts)))
    try:
        return node.func(*parts)
    except TypeError, ValueError:  # sympy does not compare what is undefined.
        return sympy.nan


def _refuse_huge(base: sympy.Expr, exponent: sympy.Expr) -> None:
    if base == 0 or not (_is_defined(base) and _is_defined(exponent)):
        return
    with precision(64):
        places = abs(Balls({}).value(sympy.Mul(exponent, sympy.log(base, evaluate=False), evaluate=False)))
    is_long = (
        base.is_Rational
        and exponent.is_Rational
        and abs(exponent) * (max(abs(base.p), base.q).bit_length() - 1) > _LONGEST_FRACTION
    )
    if is_long or not places < _LARGEST_POWER:
        raise TooLargeError("A power is too large, or too near to 0, to be held exactly.")


def _is_defined(value: sympy.Basic) -> bool:
    return not value.has(sympy.nan, sympy.zoo, sympy.oo, -sympy.oo)


def _limit(expression: sympy.Expr, form: sympy.Expr, values: Values) -> sympy.Expr:
    """sympy finds it along one line, and numbers show that it is the same from every side."""
    given = {symbol: value for symbol, value in values.items() if expression.has(symbol)}
    left = sorted(expression.free_symbols - given.keys() | symbols_in(given.values()), key=str)
    tries = [
        point | {symbol: value.xreplace(point) for symbol, value in given.items()}
        for point in islice(points(left, Simplex(), 10**6, 6), 3)
    ]
    if not (tries := [point for point in tries if signs_at(point, [Continued(form)]) != [None]]):
        return sympy.nan
    step = sympy.Dummy(positive=True)
    near = expression.xreplace(
        {s: value + k**2 * step for k, (s, value) in enumerate(given.items(), start=1)}
    )
    try:
        limit = sympy.limit(near, step, 0)
    except NotImplementedError, ValueError, sympy.PoleError:
        return sympy.nan
    is_right = not limit.has(sympy.Limit) and all(
        signs_at(point, [Continued(form) - limit]) == [0] for point in tries
    )
    return limit if is_right else sympy.nan
