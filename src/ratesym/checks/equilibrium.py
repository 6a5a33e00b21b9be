"""Checks of the stationary distribution, the scale, and what follows from the rates alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.algebra.special import is_rational
from ratesym.checks.certificate import Certificate, Process, agree, changes, facts_about
from ratesym.checks.facts import Facts

ZERO = sympy.S.Zero
ONE = sympy.S.One


def successors(model: Process) -> list[set[int]]:
    """Where each state can change to in one step."""
    facts = facts_about(model)
    absent = {ZERO, *(rate for rate in changes(model) if rate.has(-1) and facts.equal([rate], [ZERO]))}
    return [
        {j for j, rate in enumerate(row) if j != i and rate not in absent}
        for i, row in enumerate(model.rates)
    ]


def closure(steps: Sequence[set[int]]) -> list[set[int]]:
    """Where each state can lead to, itself included, by Warshall's method."""
    reach = [{i, *onward} for i, onward in enumerate(steps)]
    for via, onward in enumerate(reach):
        for reached in reach:
            if via in reached:
                reached |= onward
    return reach


def closed_classes(model: Process) -> list[frozenset[int]]:
    """In the order of their first states."""
    reach = closure(successors(model))
    return sorted({frozenset(r) for i, r in enumerate(reach) if all(i in reach[j] for j in r)}, key=min)


def is_balanced(model: Process, weights: Sequence[sympy.Expr], facts: Facts) -> bool:
    """Whether the flows between every two states are equal."""
    pairs = list(combinations(range(len(weights)), 2))
    rates = model.rates
    return facts.equal(
        [weights[i] * rates[i][j] for i, j in pairs], [weights[j] * rates[j][i] for i, j in pairs]
    )


def are_stationary(model: Process, rows: Rows, facts: Facts) -> bool:
    """Each row is left unchanged and sums to 1, and there is one for each closed class."""
    if [frozenset(j for j, entry in enumerate(row) if entry != 0) for row in rows] != closed_classes(model):
        return False
    expected = [[*[ZERO] * len(model.rates), ONE]] * len(rows)
    written = set(changes(model))
    names = {rate: symbol for symbol, rate in facts.definitions.items() if rate in written}
    if names:  # What holds for any values of the named rates is quicker to check.
        named = sympy.Matrix(
            [[names.get(r, r) * int(i != j) for j, r in enumerate(row)] for i, row in enumerate(model.rates)]
        )
        named -= sympy.diag(*(sum(row) for row in named.tolist()))
        if facts.leaving_free(names.values()).is_product(
            expected, rows, [[*row, ONE] for row in named.tolist()]
        ):
            return True
    # Pair by pair there is no common denominator, which exponentials would make huge.
    if not all(map(is_rational, changes(model))) and all(is_balanced(model, row, facts) for row in rows):
        return facts.equal([sympy.Add(*row) for row in rows], [ONE] * len(rows))
    return facts.is_product(expected, rows, [[*row, ONE] for row in model.rates])


@dataclass(frozen=True, eq=False)
class Distribution:
    """A model's only stationary distribution, as a derivation wrote it."""

    model: Process
    entries: Sequence[sympy.Expr]
    where: Definitions

    def facts(self, where: Definitions) -> Facts | None:
        """What is known in a formula with these abbreviations; None if the distribution is wrong."""
        facts = facts_about(self.model, {**self.where, **where})
        return (
            facts if agree(where, self.where) and are_stationary(self.model, [self.entries], facts) else None
        )

    def flow(self, pairs: Sequence[tuple[int, int]]) -> sympy.Expr:
        return sympy.Add(*(self.entries[i] * self.model.rates[i][j] for i, j in pairs))

    def normalises(self, factor: sympy.Expr, facts: Facts) -> bool:
        """Whether the factor makes the mean rate 1."""
        leaving = [[-row[i]] for i, row in enumerate(self.model.rates)]
        attempts = [facts.leaving_free(named)] if (named := self.where.keys() & set(self.entries)) else []
        return any(known.is_product([[1 / factor]], [self.entries], leaving) for known in [*attempts, facts])


@dataclass(frozen=True, eq=False)
class GivenDistribution(Distribution):
    """Any that a user has chosen. It need only sum to 1."""

    def facts(self, where: Definitions) -> Facts | None:
        facts = facts_about(self.model, where)
        return facts if facts.equal([sympy.Add(*self.entries)], [ONE]) else None


@dataclass(frozen=True, eq=False)
class Scaling:
    """A model, with the formula's name or number for β and the distribution behind it, if it is scaled."""

    model: Process
    normaliser: sympy.Expr = ONE
    stationary: Distribution | None = None

    @property
    def factor(self) -> sympy.Expr:
        """What the model's rates are multiplied by."""
        return self.model.speed * (self.normaliser if self.model.scaled else 1)

    def facts(self, where: Definitions) -> Facts | None:
        """What is known in a formula with these abbreviations, with β left free; None if that is wrong."""
        if not self.model.scaled:
            return facts_about(self.model, where)
        if self.stationary is None or (facts := self.stationary.facts(where)) is None:
            return None
        if not self.stationary.normalises(self.normaliser, facts):
            return None
        return facts.leaving_free(self.normaliser.free_symbols)


@dataclass(frozen=True, eq=False)
class IsStationary(Certificate):
    model: Process

    def verify(self, rows: Rows, where: Definitions) -> bool:
        return are_stationary(self.model, rows, facts_about(self.model, where))


@dataclass(frozen=True, eq=False)
class Normalises(Certificate):
    stationary: Distribution

    def verify(self, rows: Rows, where: Definitions) -> bool:
        facts = self.stationary.facts(where)
        return facts is not None and self.stationary.normalises(rows[0][0], facts)


@dataclass(frozen=True, eq=False)
class IsTransitionRatio(Certificate):
    stationary: Distribution

    def verify(self, rows: Rows, where: Definitions) -> bool:
        is_purine = [state in "AG" for state in self.stationary.model.states]
        pairs = [(i, j) for i in range(4) for j in range(4) if i != j]
        within = self.stationary.flow([(i, j) for i, j in pairs if is_purine[i] == is_purine[j]])
        between = self.stationary.flow([(i, j) for i, j in pairs if is_purine[i] != is_purine[j]])
        facts = self.stationary.facts(where)
        return facts is not None and facts.equal([rows[0][0] * between], [within])


@dataclass(frozen=True, eq=False)
class AreRates(Certificate):
    scaling: Scaling

    def verify(self, rows: Rows, where: Definitions) -> bool:
        expected = [self.scaling.factor * rate for rate in flattened(self.scaling.model.rates)]
        facts = self.scaling.facts(where)
        return facts is not None and facts.equal(flattened(rows), expected)


@dataclass(frozen=True, eq=False)
class AreHoldingTimes(Certificate):
    scaling: Scaling

    def verify(self, rows: Rows, where: Definitions) -> bool:
        model = self.scaling.model
        facts = self.scaling.facts(where)
        (times,) = rows
        if facts is None or [time != sympy.oo for time in times] != list(map(bool, successors(model))):
            return False
        jumps = [
            -time * self.scaling.factor * model.rates[i][i]
            for i, time in enumerate(times)
            if time != sympy.oo
        ]
        return facts.equal(jumps, [ONE] * len(jumps))


@dataclass(frozen=True, eq=False)
class IsJumpChain(Certificate):
    model: Process

    def verify(self, rows: Rows, where: Definitions) -> bool:
        found: list[sympy.Expr] = []
        expected: list[sympy.Expr] = []
        for i, (row, rates, onward) in enumerate(
            zip(rows, self.model.rates, successors(self.model), strict=True)
        ):
            found += [-chance * rates[i] for chance in row] if onward else row
            expected += [
                (rate if onward else ZERO) if j != i else sympy.S(int(not onward))
                for j, rate in enumerate(rates)
            ]
        return facts_about(self.model, where).equal(found, expected)
