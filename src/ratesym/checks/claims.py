"""The equations that a user's own formula must satisfy, and the check of a verdict on it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import combinations
from typing import NamedTuple

import flint
import sympy

from ratesym.algebra.abbreviations import Definitions, Where, without, written_out
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.field import Rows
from ratesym.algebra.samples import signs_at
from ratesym.algebra.simplex import Simplex
from ratesym.checks.certificate import RateDistribution
from ratesym.checks.equality import are_equal, spelled_out
from ratesym.checks.facts import Facts
from ratesym.checks.proofs import Claim, Evidence
from ratesym.checks.rewriting import is_positive
from ratesym.checks.smoothness import derivative, is_smooth
from ratesym.core.errors import RatesymError
from ratesym.core.names import look

Position = tuple[int, ...]
BITS = 256
FINEST_BITS = 4096
_MOST_STATES_FOR_ONE_EQUATION = 6
_MOST_STATES_FOR_A_PRODUCT = 25


@dataclass(frozen=True)
class Claimed:
    """Some entries of a result, and abbreviations whose symbols nothing else uses."""

    entries: Mapping[Position, sympy.Expr]
    where: Definitions = field(default_factory=dict)

    def replacing(self, values: Definitions) -> Claimed:
        return Claimed(
            {at: entry.xreplace(values) for at, entry in self.entries.items()},
            {symbol: definition.xreplace(values) for symbol, definition in self.where.items()},
        )


@dataclass(frozen=True)
class Convention:
    """The claim's k-th state is the model's `order[k]`. It is `multiple` times the result at `speed`·t."""

    order: Sequence[int] = ()
    is_transposed: bool = False
    speed: sympy.Expr = sympy.S.One
    multiple: sympy.Expr = sympy.S.One

    def undone(self, claimed: Claimed, time: sympy.Symbol | None) -> Claimed:
        if self.speed != 1:
            claimed = claimed.replacing({time: time / self.speed})
        entries = {}
        for at, entry in claimed.entries.items():
            place = tuple(self.order[k] for k in at) if self.order else at
            entries[place[::-1] if self.is_transposed else place] = entry / self.multiple
        return Claimed(entries, claimed.where)


class Equation(NamedTuple):
    """`kind` says which of a question's equations it is, and `at` which entries it is about."""

    kind: str
    at: Position
    left: sympy.Expr
    right: sympy.Expr


@dataclass(frozen=True, eq=False, kw_only=True)
class Question:
    """What a claim must satisfy, where the `bounds` are not negative. `premise` certifies what is given."""

    facts: Facts
    simplex: Simplex
    bounds: Sequence[sympy.Expr]
    premise: Callable[[], bool]
    time: sympy.Symbol | None = None

    def equations(self, claimed: Claimed) -> list[Equation]:
        """The claim is right exactly if these all hold."""
        raise NotImplementedError

    def tests(self, claimed: Claimed) -> dict[str, Callable[[], bool]]:
        """Exact tests by name, any one of which proves the claim."""
        return {"equations": lambda: self._hold(self.equations(claimed), claimed)}

    def _hold(self, equations: list[Equation], claimed: Claimed) -> bool:
        left = [equation.left for equation in equations]
        right = [equation.right for equation in equations]
        return are_equal(left, right, self.facts.given(claimed.where), self.simplex)

    def proof(self, claimed: Claimed) -> str | None:
        """The name of a test that passes."""
        for name, test in self.tests(claimed).items():
            try:
                if test():
                    return name
            except RatesymError:  # Too large, or undefined. Another test may still settle it.
                continue
        return None

    def balls(self, claimed: Claimed, point: Definitions) -> Balls:
        return Balls({**self.facts.definitions, **claimed.where, **point})

    def sides(
        self, equations: Sequence[Equation], claimed: Claimed, point: Definitions, bits: int
    ) -> Iterator[tuple[Equation, flint.acb, flint.acb, flint.acb]]:
        """Each equation, with its two sides and their difference."""
        with precision(bits):
            balls = self.balls(claimed, point)
        for equation in equations:
            with precision(bits):
                left, right = (flint.acb(balls.value(side)) for side in (equation.left, equation.right))
                gap = left - right
            yield equation, left, right, gap


@dataclass(frozen=True, eq=False, kw_only=True)
class Comparison(Question):
    """Each entry equals the `expected` one, from a certified result."""

    expected: Callable[[Position], sympy.Expr]

    def equations(self, claimed: Claimed) -> list[Equation]:
        return [Equation("entry", at, entry, self.expected(at)) for at, entry in claimed.entries.items()]

    def tests(self, claimed: Claimed) -> dict[str, Callable[[], bool]]:
        return {"alike": lambda: self._is_written_alike(claimed), **super().tests(claimed)}

    def _is_written_alike(self, claimed: Claimed) -> bool:
        """An abbreviation that both sides define equally need not be written out. That keeps GTR small."""
        entries = list(claimed.entries.values())
        expected = list(map(self.expected, claimed.entries))
        if not claimed.where:
            return entries == list(written_out(sympy.Tuple(*expected), self.facts.definitions))
        ours = {look(symbol.name): symbol for symbol in self.facts.definitions}
        shared: Where = {}

        def hold(left: list[sympy.Expr], right: list[sympy.Expr]) -> bool:
            right = [side.xreplace(shared) for side in right]
            if left == right:
                return True
            unshared = {s: d.xreplace(shared) for s, d in without(self.facts.definitions, shared).items()}
            where = unshared | without(claimed.where, shared.values())
            return are_equal(left, right, replace(self.facts, definitions=where), self.simplex)

        for symbol, definition in claimed.where.items():
            free = without(self.facts.definitions, shared)
            same = (s for s, d in free.items() if d.xreplace(shared) == definition)
            twin = next(same, ours.get(look(symbol.name)))
            if twin in free and hold([definition], [free[twin]]):
                shared[twin] = symbol
        return bool(shared) and hold(entries, expected)


@dataclass(frozen=True, eq=False, kw_only=True)
class Transition(Comparison):
    """P(t) for the matrix `rates`. Without a closed form, the expected entries are the symbols `unsolved`."""

    rates: Rows
    site_rates: RateDistribution
    unsolved: Sequence[sympy.Symbol] = ()

    def balls(self, claimed: Claimed, point: Definitions) -> Balls:
        balls = super().balls(claimed, point)
        if self.unsolved and self.site_rates.shape is None:

            def real(value: sympy.Expr) -> flint.arb:
                return flint.acb(balls.value(value)).real

            matrix = flint.arb_mat([list(map(real, row)) for row in self.rates]) * real(self.time)
            moving = 1 - self.site_rates.invariant
            mean = (matrix * 0).exp() * real(1 - moving)
            for weight, rate in self.site_rates.categories:
                mean += (matrix * real(rate / moving)).exp() * real(weight * moving)
            balls.known.update(zip(self.unsolved, map(flint.acb, mean.entries()), strict=True))
        return balls

    def tests(self, claimed: Claimed) -> dict[str, Callable[[], bool]]:
        tests = {} if self.unsolved else super().tests(claimed)
        if self.is_whole(claimed):
            tests["forward"] = lambda: (
                self._is_smooth(claimed) and self._hold(self.defining(claimed), claimed)
            )
        elif len(self.site_rates.categories) == 1 and len(self.rates) <= _MOST_STATES_FOR_ONE_EQUATION:
            tests["annihilated"] = lambda: (
                self._is_smooth(claimed) and self._hold(self._annihilating(claimed), claimed)
            )
        return tests

    def _is_smooth(self, claimed: Claimed) -> bool:
        entries = set(self._moving(claimed).values())
        return all(is_smooth(entry, self.time, self.facts.positive) for entry in entries)

    def is_whole(self, claimed: Claimed) -> bool:
        """Whether there is one differential equation for the matrix, and all that it needs is claimed."""
        size = len(self.rates)
        is_single = len(self.site_rates.categories) == 1
        return is_single and size <= _MOST_STATES_FOR_A_PRODUCT and len(claimed.entries) == size**2

    def _moving(self, claimed: Claimed) -> dict[Position, sympy.Expr]:
        """The entries for the sites that vary."""
        resting = self.site_rates.invariant
        entries = spelled_out(list(claimed.entries.values()), claimed.where)
        return {
            (i, j): (entry - resting * int(i == j)) / (1 - resting)
            for (i, j), entry in zip(claimed.entries, entries, strict=True)
        }

    def defining(self, claimed: Claimed) -> list[Equation]:
        """P(0) = I, and then P′ = QP for a whole matrix, or P′(0) = Q for some entries."""
        resting = self.site_rates.invariant
        shape = self.site_rates.shape
        entries = self._moving(claimed)
        distinct = {entry: derivative(entry, self.time) for entry in set(entries.values())}
        slopes = {at: (1 - resting) * distinct[entry] for at, entry in entries.items()}
        start = {self.time: sympy.S.Zero}
        found = [
            Equation("start", at, x.xreplace(start), sympy.S(int(at[0] == at[1])))
            for at, x in entries.items()
        ]
        if not self.is_whole(claimed):
            return found + [
                Equation("slope", (i, j), slope.xreplace(start), self.rates[i][j])
                for (i, j), slope in slopes.items()
            ]
        if shape is not None:
            entries = {at: entry + self.time * distinct[entry] / shape for at, entry in entries.items()}
        for (i, j), slope in slopes.items():
            product = sympy.Add(*(rate * entries[k, j] for k, rate in enumerate(self.rates[i])))
            found.append(Equation("forward", (i, j), slope, product))
        return found

    def _annihilating(self, claimed: Claimed) -> list[Equation]:
        """By Cayley and Hamilton, each entry solves χ(d/dt)f = 0. Its first derivatives at 0 then fix it."""
        if self.site_rates.shape is not None:
            raise RatesymError("Under gamma rates there is no such equation.")
        size = len(self.rates)
        matrix = sympy.Matrix(self.rates) / (1 - self.site_rates.invariant)
        powers = [sympy.eye(size)]
        coefficients = [sympy.S.One]
        for order in range(1, size + 1):  # Newton's identities
            powers.append(sympy.Matrix(size, size, spelled_out(list(powers[-1] * matrix), {})))
            traces = (coefficients[order - k] * powers[k].trace() for k in range(1, order + 1))
            coefficients.append(-sympy.Add(*traces) / order)
        found = []
        for at, entry in self._moving(claimed).items():
            total = sympy.S.Zero
            for order in range(size):
                found.append(
                    Equation("start", at, entry.xreplace({self.time: sympy.S.Zero}), powers[order][at])
                )
                total += coefficients[size - order] * entry
                (entry,) = spelled_out([derivative(entry, self.time)], {})
            found.append(Equation("annihilated", at, total + entry, sympy.S.Zero))
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class Stationary(Question):
    """A whole distribution. With one closed class, the equations leave no room for a negative entry."""

    rates: Rows
    is_unique: bool

    def equations(self, claimed: Claimed) -> list[Equation]:
        pi = [claimed.entries[i,] for i in range(len(self.rates))]
        found = []
        for j, row in enumerate(self.rates):
            inflow = sympy.Add(*(p * self.rates[i][j] for i, p in enumerate(pi) if i != j))
            found.append(Equation("flow", (j,), -pi[j] * row[j], inflow))
        found.append(Equation("sum", (), sympy.Add(*pi), sympy.S.One))
        if not self.is_unique:
            for i, p in enumerate(spelled_out(pi, claimed.where)):
                if p != 0 and not is_positive(p, self.facts.positive):
                    found.append(Equation("sign", (i,), p, sympy.Abs(p, evaluate=False)))
        return found


@dataclass(frozen=True, eq=False, kw_only=True)
class Balance(Question):
    """Weights in detailed balance. Their sign is tested at numbers, since any common factor is allowed."""

    rates: Rows

    def equations(self, claimed: Claimed) -> list[Equation]:
        weights = claimed.entries
        pairs = combinations(range(len(self.rates)), 2)
        return [
            *(
                Equation("balance", (i, j), weights[i,] * self.rates[i][j], weights[j,] * self.rates[j][i])
                for i, j in pairs
                if self.rates[i][j] != 0 or self.rates[j][i] != 0
            ),
            *(Equation("positive", at, weight, sympy.S.Zero) for at, weight in weights.items()),
        ]

    def _hold(self, equations: list[Equation], claimed: Claimed) -> bool:
        return super()._hold([equation for equation in equations if equation.kind == "balance"], claimed)


def fails(equation: Equation, left: flint.acb, right: flint.acb, gap: flint.acb) -> bool:
    """Whether the balls show for certain that the equation is false. An undefined side shows nothing."""
    if equation.kind == "positive":
        return left.is_finite() and (left.real <= 0 or not left.imag.contains(0))
    return gap.is_finite() and not gap.contains(0)


@dataclass(frozen=True, eq=False)
class JudgesClaim(Evidence):
    """A right claim passes an exact test. A wrong one fails `failure` at allowed values.

    `witness` is a point at which the claim is defined, or at which only the right result is.
    """

    question: Question
    claimed: Claimed
    witness: Definitions
    failure: tuple[str, Position] | None = None
    convention: Convention | None = None

    @property
    def summary(self) -> str:
        if self.failure is None:
            return "checked: the claim's equations were tested as exact identities"
        also = ", and the claim is exact after the change of convention" if self.convention else ""
        return f"checked: the counterexample was confirmed with rigorous error bounds{also}"

    def supports(self, claim: Claim) -> bool:
        question = self.question
        point = claim.counterexample or self.witness
        if not (self._is_allowed(point) and question.premise()):
            return False
        equations = question.equations(self.claimed)
        if claim.holds is False:
            named = [equation for equation in equations if equation[:2] == self.failure]
            tries = (question.sides(named, self.claimed, point, bits) for bits in (BITS, FINEST_BITS))
            if not any(fails(*sides) or not sides[1].is_finite() for found in tries for sides in found):
                return False
            undone = self.convention and self.convention.undone(self.claimed, question.time)
            return not undone or question.proof(undone) is not None
        if any(fails(*sides) for sides in question.sides(equations, self.claimed, point, BITS)):
            return False
        return (question.proof(self.claimed) is not None) == bool(claim.holds)

    def _is_allowed(self, point: Definitions) -> bool:
        simplex = self.question.simplex
        total = sympy.Add(*simplex.symbols).xreplace(point) if simplex.symbols else simplex.total
        return total == simplex.total and set(signs_at(point, self.question.bounds)) <= {0, 1}
