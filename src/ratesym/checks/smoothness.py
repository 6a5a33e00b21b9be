"""Derivatives of a claim, which may have a kink or a jump that no derived formula has."""

import sympy

from ratesym.algebra.special import CONDITIONAL
from ratesym.checks.rewriting import is_positive
from ratesym.core.errors import RatesymError

_SMOOTH = (sympy.exp, sympy.sinh, sympy.cosh, sympy.tanh, sympy.sin, sympy.cos)


def derivative(expression: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    kinks = expression.atoms(*CONDITIONAL, sympy.re, sympy.im, sympy.floor, sympy.ceiling)
    if any(kink.has(variable) and not _has_fixed_cases(kink, variable) for kink in kinks):
        raise RatesymError(f"The claim may have no derivative in {variable}.")
    slope = expression.diff(variable)
    if slope.has(sympy.Derivative):
        raise RatesymError(f"The claim's derivative in {variable} is not known.")
    return slope


def slope_at_zero(expression: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    return derivative(expression, variable).xreplace({variable: sympy.S.Zero})


def is_smooth(expression: sympy.Expr, time: sympy.Symbol, positive: frozenset[sympy.Symbol]) -> bool:
    """Whether it evidently cannot jump. A differential equation fixes its solution only up to a jump."""

    def keeps_its_branch(base: sympy.Expr) -> bool:
        """A ratio of linear functions cannot touch 0 and turn back, as the square in √(x²) does."""
        sides = base.as_numer_denom()
        is_linear = all(side.is_polynomial(time) and side.diff(time, 2) == 0 for side in sides)
        return is_linear or is_positive(base, positive | {time})

    for node in expression.atoms(sympy.Function, sympy.Pow, sympy.Min, sympy.Max):
        if not node.has(time) or isinstance(node, _SMOOTH) or _has_fixed_cases(node, time):
            continue
        if not (node.is_Pow or isinstance(node, sympy.log)):
            return False
        if not ((node.is_Pow and node.exp.is_Integer) or keeps_its_branch(node.args[0])):
            return False
    return True


def _has_fixed_cases(node: sympy.Expr, variable: sympy.Symbol) -> bool:
    return isinstance(node, sympy.Piecewise) and not any(case.cond.has(variable) for case in node.args)
