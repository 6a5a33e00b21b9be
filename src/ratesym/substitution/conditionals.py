"""Opposite rates that are defined by cases, as Metropolis's are, but are in one ratio in every case."""

from itertools import combinations, product

import sympy

from ratesym.algebra.field import Rows
from ratesym.algebra.special import CONDITIONAL, as_cases
from ratesym.algebra.terms import SplitField
from ratesym.checks.certificate import facts_about
from ratesym.core.errors import RatesymError
from ratesym.substitution.definition import Definition

_MOST_CASES = 4


def linked_rates(definition: Definition) -> Rows:
    """The same rates, with the second of each such pair written as a multiple of the first."""
    if not any(rate.has(*CONDITIONAL) for rate in definition.changes):
        return definition.rates
    rates = [list(row) for row in definition.rates]
    facts = facts_about(definition)
    for i, j in combinations(range(len(rates)), 2):
        there = rates[i][j]
        back = rates[j][i]
        if there.has(*CONDITIONAL) and back.has(*CONDITIONAL):
            ratios = (_ratio(b, a, definition) for a, b in product(_cases(there), _cases(back)))
            multiples = (ratio * there for ratio in ratios if ratio is not None)
            rates[j][i] = next((multiple for multiple in multiples if facts.equal([multiple], [back])), back)
    return rates


def _cases(rate: sympy.Expr) -> list[sympy.Expr]:
    values = [as_cases(rate)]
    while len(values) <= _MOST_CASES and (split := next((v for v in values if v.has(sympy.Piecewise)), None)):
        values.remove(split)
        cases = next(node for node in sympy.preorder_traversal(split) if isinstance(node, sympy.Piecewise))
        values += [split.xreplace({cases: value}) for value, _ in cases.args]
    return [value for value in values if value != 0 and not value.has(sympy.Piecewise)]


def _ratio(above: sympy.Expr, below: sympy.Expr, definition: Definition) -> sympy.Expr | None:
    try:
        field = SplitField([], [above, below], definition.positive)
        ratio = field.fraction(above) / field.fraction(below)
        return field.expanded(ratio.numerator) / field.expanded(ratio.denominator)
    except RatesymError:
        return None
