"""Questions that come down to equalities among a model's parameters."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import chain

import sympy
from sympy.core.relational import Relational

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.conditions import as_equation, distinct_conditions, in_exponents, refutation
from ratesym.algebra.samples import generic_points, points, signs_at
from ratesym.checks.proofs import Hints, Sides
from ratesym.core.errors import RatesymError, shortened
from ratesym.formulas.printers import as_text
from ratesym.substitution.analysis import Analysis


@dataclass(frozen=True)
class Decision:
    """`holds` is True for all positive rates, False for none, and None if exactly under the `conditions`.

    `required` are the conditions even where they cannot be met.
    """

    holds: bool | None
    required: list[sympy.Eq] = field(default_factory=list)
    hints: Hints = field(default_factory=Hints)

    @property
    def conditions(self) -> list[sympy.Eq]:
        return self.required if self.holds is None else []


def decide(analysis: Analysis, sides: Sides) -> Decision:
    generator = analysis.generator
    signs = analysis.signs
    by_difference = {left - right: (left, right) for left, right in sides}
    numerators = []
    singular = []
    for difference in sorted(by_difference, key=str):
        if not (gap := generator.fraction(difference)):
            continue
        if signs.never_vanishes(gap.denominator):
            numerators.append(gap.numerator)
        else:  # Clearing the denominator would add false solutions, at the removable singularities.
            singular.append(sympy.Eq(*by_difference[difference], evaluate=False))
    if not numerators and not singular:
        return Decision(True)
    required = distinct_conditions(signs, numerators)
    equations = [as_equation(analysis.factored, condition) for condition in required]
    if (steps := refutation(signs, required, analysis.distinct_rates)) is not None:
        eliminations = [(symbol, generator.field.expanded(equation)) for symbol, equation in steps]
        return Decision(False, equations, Hints(eliminations))
    logarithmic = {
        equation: shorter for equation in equations if (shorter := in_exponents(equation)) is not None
    }
    conditions = list(dict.fromkeys([*(logarithmic.get(e, e) for e in equations), *singular]))
    if not generator.field.is_rational:
        _refuse_hidden_identities(analysis, conditions)
    return Decision(None, conditions, Hints(logarithmic=frozenset(logarithmic.values())))


def _refuse_hidden_identities(analysis: Analysis, conditions: Sequence[sympy.Eq]) -> None:
    """Terms that were taken as independent may not be, as sin x and cos x are not."""
    definition = analysis.definition
    unbroken = list(conditions)
    tries = list(generic_points(definition.symbols, definition.simplex, analysis.possible_rates, 200))
    thresholds = {
        x
        for rate in definition.changes
        for case in rate.atoms(Relational)
        for x in case.atoms(sympy.Rational)
    }
    scaled = (
        {symbol: value * threshold for symbol, value in point.items()}
        for threshold in sorted(thresholds)
        for point in tries[:: len(tries) // 20 + 1]
    )
    for point in chain(tries, () if definition.simplex.symbols else scaled):
        sides = signs_at(point, [condition.lhs - condition.rhs for condition in unbroken])
        if not (unbroken := [condition for condition, side in zip(unbroken, sides, strict=True) if not side]):
            return
    raise RatesymError(
        f"Cannot decide: {shortened(as_text(unbroken[0]), 200)} held at every value tried, but it does not "
        "follow from the laws of exp, log and roots. Write the rates in a simpler form."
    )


def counterexample(analysis: Analysis, sides: Sides) -> Where:
    """Simple values that make every rate positive and two sides differ, if a short search finds some."""
    definition = analysis.definition
    rates = analysis.possible_rates
    symbols = [symbol for symbol in definition.symbols if any(rate.has(symbol) for rate in rates)]
    differences = list(dict.fromkeys(left - right for left, right in sides))
    for point in points(symbols, definition.simplex, 4, 60):
        if set(signs_at(point, rates)) <= {1} and any(signs_at(point, differences)):
            return point
    return {}
