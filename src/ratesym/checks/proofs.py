"""Checks of verdicts: that a property holds always, never, or exactly under the stated conditions."""

import random
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Protocol

import flint
import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.linear import flattened
from ratesym.algebra.samples import signs_at
from ratesym.checks.certificate import Process, facts_about
from ratesym.checks.equilibrium import are_stationary, closure, successors
from ratesym.checks.region import Elimination, Region

Sides = Sequence[tuple[sympy.Expr, sympy.Expr]]


class Claim(Protocol):
    """What a proof says."""

    @property
    def holds(self) -> bool | None: ...
    @property
    def conditions(self) -> list[sympy.Eq]: ...
    @property
    def counterexample(self) -> Definitions: ...
    @property
    def substitution(self) -> Definitions: ...
    @property
    def equations(self) -> list[tuple[sympy.Expr, ...]]: ...


@dataclass(frozen=True)
class Hints:
    """How a prover refuted some equations, and which conditions it stated as the logarithms of both sides."""

    eliminations: Sequence[Elimination] = ()
    logarithmic: frozenset[sympy.Eq] = frozenset()


@dataclass(frozen=True, eq=False)
class Evidence:
    """A check of a proof."""

    @property
    def summary(self) -> str:
        """What to tell a user once the check has passed."""
        raise NotImplementedError

    def supports(self, claim: Claim) -> bool:
        raise NotImplementedError


def answers(claim: Claim, model: Process, sides: Sides, hints: Hints) -> bool:
    """Whether the claim is the right answer to the question if all these sides are equal."""
    if claim.holds:
        return not claim.conditions and facts_about(model).equal([a for a, _ in sides], [b for _, b in sides])
    differences = list(dict.fromkeys(left - right for left, right in sides))
    if example := claim.counterexample:
        rates = [model.rates[i][j] for i, onward in enumerate(successors(model)) for j in onward]
        if set(signs_at(example, rates)) - {1} or not {1, -1} & set(signs_at(example, differences)):
            return False
    stated = [
        sympy.exp(c.lhs - c.rhs) - 1 if c in hints.logarithmic else c.lhs - c.rhs for c in claim.conditions
    ]
    region = Region(model, [*differences, *stated, *(equation for _, equation in hints.eliminations)])
    required = [region.essence(gap) for difference in differences if (gap := region.of(difference))]
    if claim.holds is False:
        return not stated and region.is_refuted(required, hints.eliminations)
    gaps = list(map(region.of, stated))
    return bool(gaps) and all(gaps) and region.are_equivalent(required, list(map(region.essence, gaps)))


def _shown_truly(
    claim: Claim,
    model: Process,
    places: Mapping[sympy.Symbol, tuple[int, ...]],
    weights: Sequence[sympy.Expr] = (),
) -> bool:
    """Whether those equations in the steps hold that start from the name of a state's weight or of a rate."""
    names = {
        name: weights[at[0]] if len(at) == 1 else model.rates[at[0]][at[1]] for name, at in places.items()
    }
    chains = [chain for chain in claim.equations if chain[0].free_symbols & names.keys()]
    pairs = [(chain[0].xreplace(names), other.xreplace(names)) for chain in chains for other in chain[1:]]
    return facts_about(model).equal([a for a, _ in pairs], [b for _, b in pairs])


@dataclass(frozen=True, eq=False)
class Weights(Evidence):
    """Weights that balance every pair of states but those in `ratios`, whose flows are in that proportion.

    `names` are the symbols of the steps, with the state or the change of state that each stands for.
    """

    model: Process
    weights: Sequence[sympy.Expr]
    ratios: Mapping[tuple[int, int], sympy.Expr]
    names: Mapping[sympy.Symbol, tuple[int, ...]]
    hints: Hints = field(default_factory=Hints)

    @property
    def summary(self) -> str:
        if not self.ratios:
            return "checked exactly: the weights are positive, and balance the flows between every two states"
        return (
            "checked exactly: a spanning tree fixes the weights, and the other pairs' flows give the verdict"
        )

    def supports(self, claim: Claim) -> bool:
        model = self.model
        weights = self.weights
        steps = successors(self.model)
        pairs = [(i, j) for i, j in combinations(range(len(steps)), 2) if j in steps[i] or i in steps[j]]
        there = [weights[i] * model.rates[i][j] for i, j in pairs]
        back = [weights[j] * model.rates[j][i] * self.ratios.get((i, j), 1) for i, j in pairs]
        # No other weights could do better, if the balanced pairs alone fix them.
        fixed = closure(
            [
                {j for j in onward if (min(i, j), max(i, j)) not in self.ratios}
                for i, onward in enumerate(steps)
            ]
        )
        if fixed != closure(steps) or not facts_about(model).equal(there, back):
            return False
        # Balance carries the sign of one weight through its class.
        firsts = [weights[min(group)] for group in map(frozenset, fixed)]
        if doubtful := [weight for weight in set(firsts) if not (weight.is_Rational and weight > 0)]:
            region = Region(model, doubtful)
            if not all(region.is_positive(region.of(weight)) for weight in doubtful):
                return False
        sides = [(ratio, sympy.S.One) for ratio in self.ratios.values()]
        return _shown_truly(claim, model, self.names, weights) and answers(claim, model, sides, self.hints)


@dataclass(frozen=True, eq=False)
class OneWay(Evidence):
    model: Process
    source: int
    target: int
    names: Mapping[sympy.Symbol, tuple[int, ...]]

    @property
    def summary(self) -> str:
        return "checked exactly: one change has a rate, and the opposite change has none"

    def supports(self, claim: Claim) -> bool:
        steps = successors(self.model)
        is_one_way = self.target in steps[self.source] and self.source not in steps[self.target]
        return (
            claim.holds is False
            and not claim.conditions
            and is_one_way
            and _shown_truly(claim, self.model, self.names)
        )


@dataclass(frozen=True, eq=False)
class GroupTotals(Evidence):
    """`names` are the symbols of the steps, each for the total rate from a state into a group."""

    model: Process
    groups: Sequence[Sequence[int]]
    names: Mapping[sympy.Symbol, tuple[int, int]]
    hints: Hints

    @property
    def summary(self) -> str:
        return (
            "checked exactly: the verdict is whether a group's states have equal rates into each other group"
        )

    def supports(self, claim: Claim) -> bool:
        size = len(self.model.states)
        membership = sympy.Matrix(size, len(self.groups), lambda state, k: int(state in self.groups[k]))
        totals = sympy.Matrix(self.model.rates) * membership
        sides = [
            (totals[group[0], k], totals[state, k])
            for group in self.groups
            for state in group[1:]
            for k, other in enumerate(self.groups)
            if state not in other
        ]
        shown = [(totals[self.names[name]], value) for name, value in claim.equations]
        return (
            sorted(flattened(self.groups)) == list(range(size))
            and facts_about(self.model).equal([a for a, _ in shown], [b for _, b in shown])
            and answers(claim, self.model, sides, self.hints)
        )


@dataclass(frozen=True, eq=False)
class Substitution(Evidence):
    """With these `values` for its parameters, the `general` model's rates are `factor` times the model's.

    If that can fail, no other values may do. The hints for this are the `unknowns` that stand for the
    parameters and, last, for the factor; both models' `stationary` distributions; and the order of solving.
    """

    model: Process
    general: Process
    values: Definitions
    factor: sympy.Expr
    hints: Hints
    unknowns: Sequence[sympy.Symbol]
    stationary: tuple[Sequence[sympy.Expr], Sequence[sympy.Expr]] | None
    eliminations: Sequence[Elimination]

    @property
    def summary(self) -> str:
        return "checked exactly: the verdict is whether the rates match under the only possible substitution"

    def _sides(self, values: Definitions, factor: sympy.Expr) -> Sides:
        general = self.general
        place = {state: k for k, state in enumerate(self.general.states)}
        sides = {
            (general.rates[place[a]][place[b]], rate)
            for a, row in zip(self.model.states, self.model.rates, strict=True)
            for b, rate in zip(self.model.states, row, strict=True)
            if a != b
        }
        matched = [(wide.xreplace(values), factor * narrow) for wide, narrow in sides]
        if general.simplex.symbols:
            matched.append((sympy.Add(*general.simplex.symbols).xreplace(values), general.simplex.total))
        return matched

    def supports(self, claim: Claim) -> bool:
        if claim.substitution != ({} if claim.holds is False else self.values):
            return False
        if facts_about(self.model).equal([self.factor], [sympy.S.Zero]):
            return False
        sides = self._sides(self.values, self.factor)
        return answers(claim, self.model, sides, self.hints) and (claim.holds or self._is_forced())

    def _is_forced(self) -> bool:
        """Solve again in the prover's order, and see that no step had a choice."""
        *others, scale = self.unknowns
        renamed = dict(zip(self.values, others, strict=True))
        sides = list(self._sides(renamed, scale))
        if self.stationary:
            if not all(
                are_stationary(m, [p], facts_about(m))
                for m, p in zip((self.model, self.general), self.stationary, strict=True)
            ):
                return False
            by_state = dict(zip(self.general.states, self.stationary[1], strict=True))
            sides += [
                (by_state[a].xreplace(renamed), p)
                for a, p in zip(self.model.states, self.stationary[0], strict=True)
            ]
        claimed = [*self.values.values(), self.factor]
        region = Region(
            self.model,
            [
                *(a - b for a, b in sides),
                *(e for _, e in self.eliminations if e is not None),
                *self.unknowns,
                *claimed,
            ],
            [scale, *(renamed[s] for s in facts_about(self.general).positive if s in renamed)],
        )
        equations = [region.of(a - b).numerator for a, b in sides]
        solution = [region.of(unknown) for unknown in self.unknowns]
        for unknown, hint in self.eliminations:
            nonzero = [*region.factors(solution[-1].numerator), *region.factors(region.total)]
            involving = (e for e in equations if unknown in region.field.used(e))
            implied = [[factor for factor in region.factors(e) if factor not in nonzero] for e in involving]
            if hint is None:
                is_free = not any(unknown in region.field.used(factor) for factor in flattened(implied))
                value = region.field.constant(1) if is_free else None
            else:
                chosen = region.of(hint).numerator
                follows = any(
                    all(factor in region.factors(chosen) for factor in factors) for factors in implied
                )
                value = region.solution(chosen, unknown) if follows else None
            if value is None:
                return False
            equations = [region.at(equation, unknown, value).numerator for equation in equations]
            solution = [
                region.at(s.numerator, unknown, value) / region.at(s.denominator, unknown, value)
                for s in solution
            ]
        return all(not (found - region.of(value)) for found, value in zip(solution, claimed, strict=True))


@dataclass(frozen=True, eq=False)
class Ranks(Evidence):
    """Ranks at random rational points, not through the basis that the steps show. `span` is its size."""

    model: Process
    span: int

    @property
    def summary(self) -> str:
        return "checked at random rational points: the ranks of the matrices, their tangents and a bracket"

    def supports(self, claim: Claim) -> bool:
        rng = random.Random(1)
        rates = sympy.Matrix(self.model.rates).xreplace(self.model.simplex.elimination())
        symbols = sorted(rates.free_symbols, key=str)
        points = [{s: sympy.Integer(rng.randrange(1, 2**40)) for s in symbols} for _ in range(self.span + 2)]
        members = [rates.xreplace(point) for point in points]

        def rank(matrices: list[sympy.Matrix]) -> int:
            return flint.fmpq_mat([[flint.fmpq(x.p, x.q) for x in matrix] for matrix in matrices]).rank()

        tangents = [members[0], *(rates.diff(symbol).xreplace(points[0]) for symbol in symbols)]
        bracket = members[0] * members[1] - members[1] * members[0]
        is_closed = rank(tangents) == rank([*members, bracket])
        return rank(members) == self.span and claim.holds is is_closed and not claim.conditions
