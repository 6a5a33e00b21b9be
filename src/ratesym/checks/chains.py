"""Checks of where a chain or a model ends and how soon, by the equations of its first step."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate, Process, facts_about
from ratesym.checks.equilibrium import Scaling, are_stationary, closed_classes, closure, successors
from ratesym.checks.facts import Facts


def _solves(
    model: Process, rows: Rows, where: Definitions, gain: int, fixed: Mapping[int, Sequence[sympy.Expr]]
) -> bool:
    """X = gain + (I + Q)·X in every row but the fixed ones, which the chain is sure to reach."""
    facts = facts_about(model, where)
    free = [i for i in range(len(model.rates)) if i not in fixed]
    if len(rows) != len(model.rates) or sympy.oo in flattened([rows[i] for i in free]):
        return False
    finite = [[sympy.S.Zero if entry == sympy.oo else entry for entry in row] for row in rows]
    expected = [[sympy.Integer(-gain)] * len(rows[0])] * len(free)
    return facts.equal(flattened([rows[i] for i in fixed]), flattened(list(fixed.values()))) and (
        not free or facts.is_product(expected, [model.rates[i] for i in free], finite)
    )


@dataclass(frozen=True, eq=False)
class AreAbsorptionChances(Certificate):
    model: Process

    def verify(self, rows: Rows, where: Definitions) -> bool:
        classes = closed_classes(self.model)
        fixed = {i: [sympy.S(int(i in other)) for other in classes] for group in classes for i in group}
        return _solves(self.model, rows, where, 0, fixed)


@dataclass(frozen=True, eq=False)
class AreHittingTimes(Certificate):
    scaling: Scaling
    targets: frozenset[int]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        model = self.scaling.model
        reach = closure(
            [set() if i in self.targets else onward for i, onward in enumerate(successors(model))]
        )
        fixed = {
            i: [sympy.oo]
            for i, reached in enumerate(reach)
            if any(not reach[j] & self.targets for j in reached)
        }
        fixed |= {i: [sympy.S.Zero] for i in self.targets}
        unscaled = [[entry if entry == sympy.oo else entry * self.scaling.factor] for entry in rows[0]]
        is_scaled_right = set(rows[0]) <= {0, sympy.oo} or self.scaling.facts(where) is not None
        return is_scaled_right and _solves(model, unscaled, where, 1, fixed)


@dataclass(frozen=True, eq=False)
class IsLimit(Certificate):
    """Each closed class has its stationary distribution, and any other row is the next step's mean."""

    model: Process

    def verify(self, rows: Rows, where: Definitions) -> bool:
        classes = closed_classes(self.model)
        fixed = {i: rows[min(group)] for group in classes for i in group}
        facts = facts_about(self.model, where)
        return (
            all(self._is_aperiodic(group, facts) for group in classes)
            and _solves(self.model, rows, where, 0, fixed)
            and are_stationary(self.model, [rows[min(group)] for group in classes], facts)
        )

    def _is_aperiodic(self, group: frozenset[int], facts: Facts) -> bool:
        """Then the chain can be anywhere in the class after at most Wielandt's number of steps."""
        if not all(facts.equal([self.model.rates[i][i]], [sympy.S.NegativeOne]) for i in group):
            return True
        steps = successors(self.model)
        reached = {min(group)}
        for _ in range((len(group) - 1) ** 2 + 1):
            if (reached := {j for i in reached for j in steps[i]}) == group:
                return True
        return False
