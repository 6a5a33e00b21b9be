"""A sparse rate matrix in which equal rates are written alike, so that they can be compared at once."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.field import Fraction, Rows
from ratesym.algebra.generator import Generator
from ratesym.algebra.presentation import Factored

ZERO = sympy.S.Zero


class Arithmetic:
    """Sums and ratios of one generator's rates, with one written form for each value."""

    def __init__(self, generator: Generator) -> None:
        self._generator = generator
        self._factored = Factored(generator)
        self._by_value: dict[Fraction, sympy.Expr] = {}
        self._by_form: dict[sympy.Expr, sympy.Expr] = {}

    def form(self, expression: sympy.Expr) -> sympy.Expr:
        if expression.is_Rational:
            return expression
        if expression not in self._by_form:
            value = self._generator.fraction(expression)
            if value not in self._by_value:
                is_number = value.numerator.is_constant() and value.denominator.is_constant()
                forms = [expression]
                if is_number or (self._generator.field.is_rational and expression.has(sympy.Add)):
                    forms.append(self._factored.fraction(value))
                self._by_value[value] = forms[-1] if is_number else min(forms, key=cost)
            self._by_form[expression] = self._by_value[value]
        return self._by_form[expression]

    def total(self, rates: Iterable[sympy.Expr]) -> sympy.Expr:
        return self.form(sympy.Add(*rates))

    def without_common_factor(self, rates: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        """The rates divided by the symbolic factors that all the non-zero ones show."""
        factors = [set(sympy.Mul.make_args(rate)) for rate in rates if rate != 0]
        common = sympy.Mul(*(factor for factor in set.intersection(*factors) if not factor.is_number))
        return [self.form(rate / common) for rate in rates]

    def multiple(self, rates: Sequence[sympy.Expr], base: Sequence[sympy.Expr]) -> sympy.Expr | None:
        """The factor that takes `base`, which is not all zero, to `rates`, if there is one."""
        pairs = dict.fromkeys(zip(rates, base, strict=True))
        factor = next(self.form(rate / other) for rate, other in pairs if other != 0)
        return factor if all(self.form(factor * other) == rate for rate, other in pairs) else None


@dataclass(frozen=True, eq=False)
class Block:
    """`moves[i]` has the non-zero rates from state i, and `losses[i]` is its rate of leaving the block."""

    labels: tuple[str, ...]
    moves: tuple[dict[int, sympy.Expr], ...]
    losses: tuple[sympy.Expr, ...]

    @classmethod
    def of(cls, labels: Sequence[str], rates: Rows, arithmetic: Arithmetic) -> Block:
        """From a matrix whose rows sum to zero. The diagonal is not read."""
        moves = (
            {j: form for j, rate in enumerate(row) if j != i and (form := arithmetic.form(rate)) != 0}
            for i, row in enumerate(rates)
        )
        return cls(tuple(labels), tuple(moves), (ZERO,) * len(labels))

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def has_losses(self) -> bool:
        return any(loss != 0 for loss in self.losses)

    def rate(self, source: int, target: int) -> sympy.Expr:
        return self.moves[source].get(target, ZERO)

    @cached_property
    def edges(self) -> list[tuple[int, int]]:
        return [(i, j) for i, row in enumerate(self.moves) for j in row]

    @cached_property
    def neighbours(self) -> list[set[int]]:
        """The states that are one step away in either direction."""
        found: list[set[int]] = [set() for _ in self.labels]
        for i, j in self.edges:
            found[i].add(j)
            found[j].add(i)
        return found

    @cached_property
    def matrix(self) -> tuple[tuple[sympy.Expr, ...], ...]:
        span = range(self.size)
        return tuple(
            tuple(-sympy.Add(*row.values(), loss) if i == j else row.get(j, ZERO) for j in span)
            for i, (row, loss) in enumerate(zip(self.moves, self.losses, strict=True))
        )

    def changes(self) -> list[sympy.Expr]:
        """The rates off the diagonal, row by row."""
        return [self.rate(i, j) for i in range(self.size) for j in range(self.size) if i != j]

    def with_changes(self, changes: Sequence[sympy.Expr]) -> Block:
        pairs = [(i, j) for i in range(self.size) for j in range(self.size) if i != j]
        moves: list[dict[int, sympy.Expr]] = [{} for _ in self.labels]
        for (i, j), rate in zip(pairs, changes, strict=True):
            if rate != 0:
                moves[i][j] = rate
        return Block(self.labels, tuple(moves), self.losses)

    def among(self, states: Sequence[int], labels: Sequence[str] | None = None) -> Block:
        """The moves among these states alone, with nothing lost."""
        place = {state: k for k, state in enumerate(states)}
        moves = ({place[j]: rate for j, rate in self.moves[i].items() if j in place} for i in states)
        names = [self.labels[i] for i in states] if labels is None else labels
        return Block(tuple(names), tuple(moves), (ZERO,) * len(states))
