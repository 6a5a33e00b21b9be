"""Checks of formulas that are made from P(t) and π: identity, its inverse, log-odds and site patterns."""

import itertools
import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, Where, depending_on, symbols_in
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate, Certified, agree
from ratesym.checks.equilibrium import Distribution
from ratesym.checks.facts import Facts
from ratesym.core.errors import TooLargeError

_MOST_ASSIGNMENTS = 100_000


@dataclass(frozen=True, eq=False)
class FromTransition(Certificate):
    transition: Certified
    stationary: Distribution
    time: sympy.Symbol

    def facts(self, where: Definitions) -> Facts | None:
        """What is known, with functions of time left free; None if P(t) or π is wrong."""
        if not (agree(where, self.transition.where) and self.transition.holds):
            return None
        facts = self.stationary.facts({**self.transition.where, **where})
        return facts and facts.constant_in(self.time)


@dataclass(frozen=True, eq=False)
class IsMixtureOfRows(FromTransition):
    """The certified rows are those of P(t) for the states in `sources`, which have all the weight."""

    sources: Sequence[int]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        facts = self.facts(where)
        weights = [self.stationary.entries[state] for state in self.sources]
        columns = zip(*self.transition.rows, strict=True)
        expected = [sum(w * chance for w, chance in zip(weights, column, strict=True)) for column in columns]
        return facts is not None and facts.equal([*flattened(rows), sympy.S.One], [*expected, sum(weights)])


@dataclass(frozen=True, eq=False)
class IsExpectedIdentity(FromTransition):
    def verify(self, rows: Rows, where: Definitions) -> bool:
        facts = self.facts(where)
        chances = self.transition.rows
        staying = [[row[i]] for i, row in enumerate(chances)]
        expected = (sympy.Matrix([self.stationary.entries]) * sympy.Matrix(staying))[0]
        return facts is not None and facts.equal(flattened(rows), [expected])


@dataclass(frozen=True, eq=False)
class AreLogOdds(FromTransition):
    """π_b·base^(s/per) = P_ab. A base of None is e."""

    per: sympy.Expr
    base: int | None

    def verify(self, rows: Rows, where: Definitions) -> bool:
        found = []
        for row in rows:
            for score, frequency in zip(row, self.stationary.entries, strict=True):
                power = score * (sympy.log(self.base) if self.base else 1) / self.per
                found.append(
                    frequency * (power.args[0] if isinstance(power, sympy.log) else sympy.exp(power))
                )
        facts = self.facts(where)
        return facts is not None and facts.equal(found, flattened(self.transition.rows))


@dataclass(frozen=True, eq=False)
class Inverts(Certificate):
    """A certified function of time equals the `target` at the formula's value, unless that is `by_name`."""

    forward: Certified
    time: sympy.Symbol
    target: sympy.Symbol
    by_name: bool

    @property
    def is_definition(self) -> bool:
        return self.by_name

    def verify(self, rows: Rows, where: Definitions) -> bool:
        ((solution,),) = rows
        ((value,),) = self.forward.rows
        if self.by_name:
            arguments = sympy.Lambda(self.time, value), self.target
            is_inverse = isinstance(solution, AppliedUndef) and solution.args == arguments
        else:  # The bases are positive wherever the time is finite.
            reached = sympy.powdenest(value.xreplace({self.time: solution}), force=True)
            is_inverse = Facts().equal([reached], [self.target])
        return is_inverse and agree(where, self.forward.where) and self.forward.holds


@dataclass(frozen=True, eq=False)
class IsPatternProbability(FromTransition):
    """The sum, over every assignment of `allowed` states to the nodes, of the product of the chances.

    Where the formula names the `partials` of a node, the sum below that node is checked by itself.
    """

    parents: Sequence[int]
    lengths: Sequence[sympy.Expr]
    allowed: Sequence[Sequence[int]]
    partials: Mapping[tuple[int, int], sympy.Symbol]
    where: Definitions

    def verify(self, rows: Rows, where: Definitions) -> bool:
        if not agree(where, self.where) or (facts := self.facts(self.where)) is None:
            return False
        where = self.where
        names: dict[sympy.Expr, sympy.Symbol] = {}
        alike = Where()
        for symbol, definition in where.items():
            if symbol not in self.stationary.where and symbol not in self.transition.where:
                alike[symbol] = names.setdefault(definition.xreplace(alike), symbol)
        chances = {node: self._on_branch(node, names) for node in range(1, len(self.parents))}
        found = [rows[0][0]]
        expected = [sum(self.stationary.entries[i] * self._below(0, i, chances) for i in self.allowed[0])]
        for (node, state), symbol in self.partials.items():
            found.append(where[symbol])
            expected.append(self._below(node, state, chances))
        for node in self._named:  # A partial without a name must be 0.
            for state in (state for state in self.allowed[node] if (node, state) not in self.partials):
                found.append(sympy.S.Zero)
                expected.append(self._below(node, state, chances))
        found, expected = ([sympy.S(value).xreplace(alike) for value in side] for side in (found, expected))
        return facts.constant_in(*symbols_in(self.lengths[1:])).leaving_free(alike).equal(
            found, expected
        ) or (not self.partials and facts.equal(found, expected))

    @cached_property
    def _named(self) -> set[int]:
        return {node for node, _ in self.partials}

    def _on_branch(self, node: int, names: Mapping[sympy.Expr, sympy.Symbol]) -> list[list[sympy.Expr]]:
        """P at the branch's length, under the formula's own names for its parts."""
        values = {self.time: self.lengths[node]}
        for symbol, definition in depending_on(self.transition.where, {self.time}).items():
            value = definition.xreplace(values)
            values[symbol] = names.get(value, value)
        moved = {entry: entry.xreplace(values) for entry in set(flattened(self.transition.rows))}
        return [[names.get(moved[entry], moved[entry]) for entry in row] for row in self.transition.rows]

    def _unnamed_below(self, top: int) -> Iterator[int]:
        for node, parent in enumerate(self.parents):
            if parent == top and node in self.parents and node not in self._named:
                yield node
                yield from self._unnamed_below(node)

    def _below(self, top: int, state: int, chances: Mapping[int, Rows]) -> sympy.Expr:
        inner = list(self._unnamed_below(top))
        if math.prod(len(self.allowed[node]) for node in inner) > _MOST_ASSIGNMENTS:
            raise TooLargeError("There are too many assignments of states to sum over.")
        terms = []
        for assignment in itertools.product(*(self.allowed[node] for node in inner)):
            states = {top: state, **dict(zip(inner, assignment, strict=True))}
            factors = []
            for node, parent in enumerate(self.parents):
                if parent in states:
                    row = chances[node][states[parent]]
                    ends = [states[node]] if node in states else self.allowed[node]
                    unnamed = int(node not in self._named)
                    factors.append(sympy.Add(*(row[j] * self.partials.get((node, j), unnamed) for j in ends)))
            terms.append(sympy.Mul(*factors))
        return sympy.Add(*terms)
