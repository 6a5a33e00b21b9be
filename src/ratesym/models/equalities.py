"""Questions that come down to equalities among a model's parameters."""

import random
from collections.abc import Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.conditions import are_contradictory, as_equation, distinct_conditions
from ratesym.algebra.field import Polynomial
from ratesym.algebra.identities import are_equal
from ratesym.formulas.proof import Proof
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition

Sides = Sequence[Sequence[sympy.Expr]]


def _required(analysis: Analysis, sides: Sides) -> list[Polynomial]:
    differences = {left - right for left, right in sides}
    numerators = [
        analysis.generator.fraction(difference).numerator for difference in sorted(differences, key=str)
    ]
    return distinct_conditions(analysis.signs, numerators)


def decide(analysis: Analysis, sides: Sides) -> tuple[bool | None, list[sympy.Eq]]:
    """Whether the equalities hold for all positive rates, for none, or under these conditions."""
    if not (required := _required(analysis, sides)):
        return True, []
    if are_contradictory(analysis.signs, required, analysis.distinct_rates):
        return False, []
    return None, [as_equation(analysis.stable, condition) for condition in required]


def _differ(sides: Sides, values: dict[sympy.Symbol, sympy.Expr]) -> bool:
    return any((left - right).xreplace(values).is_nonzero for left, right in sides)


def _is_allowed(definition: Definition, values: dict[sympy.Symbol, sympy.Expr]) -> bool:
    return all(rate.xreplace(values).is_positive for rate in definition.changes)


def counterexample(
    definition: Definition, conditions: Sequence[sympy.Eq] | Sides
) -> dict[sympy.Symbol, sympy.Expr]:
    """Simple values that make every rate positive and break a condition, if a short search finds some."""
    sides = [condition.args if isinstance(condition, sympy.Eq) else condition for condition in conditions]
    chooser, simplex = random.Random(0), definition.simplex
    symbols = [
        symbol for symbol in definition.symbols if any(rate.has(symbol) for rate in definition.changes)
    ]
    for attempt in range(30):
        values = {symbol: sympy.Rational(chooser.randint(1, 4), 10 ** (attempt % 3)) for symbol in symbols}
        total = sum(values.get(symbol, 1) for symbol in simplex.symbols)
        values |= {
            symbol: values.get(symbol, sympy.S.One) * simplex.total / total for symbol in simplex.symbols
        }
        if _is_allowed(definition, values) and _differ(sides, values):
            return values
    return {}


@dataclass(frozen=True)
class Equalities:
    """Evidence that a question is the same as whether all of these hold."""

    definition: Definition
    sides: Sides

    def supports(self, proof: Proof) -> bool:
        definition, example = self.definition, proof.counterexample
        left, right = ([pair[k] for pair in self.sides] for k in (0, 1))
        if are_equal([left], [right], definition.simplex.elimination()):
            return proof.holds is True and not proof.conditions
        if example and not (_is_allowed(definition, example) and _differ(self.sides, example)):
            return False
        analysis = Analysis(definition)
        required = _required(analysis, self.sides)
        if are_contradictory(analysis.signs, required, analysis.distinct_rates):
            return proof.holds is False and not proof.conditions
        stated = _required(analysis, [condition.args for condition in proof.conditions])
        return proof.holds is None and set(map(str, required)) == set(map(str, stated))
