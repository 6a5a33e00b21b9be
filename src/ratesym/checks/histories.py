"""The check of expected counts and dwell times, given the states at both ends of a branch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, depending_on, resolved, without
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.checks.certificate import Certificate, Certified, agree
from ratesym.checks.equilibrium import Scaling
from ratesym.checks.facts import Facts

# The power of t and the exponent's rate, in t^j·exp(λt).
Term = tuple[int, sympy.Expr]


@dataclass(frozen=True, eq=False)
class NamesIntegrals(Certificate):
    """Each entry is a named integral over a certified entry of P(t), or 0 where that is 0."""

    transition: Certified

    @property
    def is_definition(self) -> bool:
        return True

    def verify(self, rows: Rows, where: Definitions) -> bool:
        pairs = zip(flattened(rows), flattened(self.transition.rows), strict=True)
        is_named = all(entry == 0 or isinstance(entry * chance, AppliedUndef) for entry, chance in pairs)
        return is_named and agree(where, self.transition.where) and self.transition.holds


@dataclass(frozen=True, eq=False)
class IsConditionalMean(Certificate):
    """An entry times P's is that of ∫P(s)·W·P(t - s) ds. W has the `rewarded` rates, and 1 for such a state.

    The hints are P(t) as a sum of terms times matrices (`parts`), and the names of the terms' convolutions
    (`integrals`). Each of those must solve the differential equation of its convolution, from rest.
    """

    scaling: Scaling
    transition: Certified
    time: sympy.Symbol
    rewarded: frozenset[tuple[int, int]]
    parts: Mapping[Term, Sequence[sympy.Expr]]
    integrals: Mapping[sympy.Symbol, tuple[Term, Term]]
    where: Definitions

    def _function(self, term: Term) -> sympy.Expr:
        return self.time ** term[0] * sympy.exp(term[1] * self.time)

    def verify(self, rows: Rows, where: Definitions) -> bool:
        if not (agree(where, self.where) and agree(self.transition.where, self.where)):
            return False
        if (facts := self.scaling.facts(self.where)) is None or not self._hints_hold():
            return False
        rates = self.scaling.model.rates
        size = len(rows)
        reward = sympy.zeros(size)
        for i, j in self.rewarded:
            reward[i, j] = 1 if i == j else self.scaling.factor * rates[i][j]
        convolved = {frozenset(terms): symbol for symbol, terms in self.integrals.items()}
        matrices = {term: sympy.Matrix(in_rows(part, size)) for term, part in self.parts.items()}
        total = sympy.zeros(size)
        for first, matrix in matrices.items():
            later = (convolved[frozenset((first, second))] * other for second, other in matrices.items())
            total += (matrix * reward) * sum(later, sympy.zeros(size))
        chances = flattened(self.transition.rows)
        found = [entry * chance for entry, chance in zip(flattened(rows), chances, strict=True)]
        expected = [
            value if chance != 0 else sympy.S.Zero for value, chance in zip(total, chances, strict=True)
        ]
        free = {
            *self.integrals,
            *depending_on(self.transition.where, {self.time}),
            *self._coefficient_names(),
        }
        return facts.leaving_free(free).equal(found, expected) and self.transition.holds

    def _coefficient_names(self) -> set[sympy.Symbol]:
        entries = flattened(list(self.parts.values()))
        return {entry for entry in entries if entry in self.where and entry not in self.transition.where}

    def _hints_hold(self) -> bool:
        varying = resolved(depending_on(self.transition.where, {self.time}))
        found = [entry.xreplace(varying) for entry in flattened(self.transition.rows)]
        functions = list(map(self._function, self.parts))
        expected = [
            sympy.Add(*map(sympy.Mul, column, functions, strict=False))
            for column in zip(*self.parts.values(), strict=True)
        ]
        for symbol, ((power, rate), second) in self.integrals.items():
            value = self.where[symbol]
            for _ in range(power + 1):
                found.append(value.xreplace({self.time: sympy.S.Zero}))
                expected.append(sympy.S.Zero)
                value = value.diff(self.time) - rate * value
            found.append(value)
            expected.append(sympy.factorial(power) * self._function(second))
        names = without(self.where, self.where.keys() - self._coefficient_names())
        return Facts(names).equal(found, expected)
