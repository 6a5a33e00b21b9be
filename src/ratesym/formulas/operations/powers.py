"""A recipe's matrix functions near time 0, from the powers of Q, and in the long run, from π."""

from collections.abc import Iterable, Iterator

import sympy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.field import Fraction
from ratesym.algebra.generator import Generator
from ratesym.algebra.linear import in_rows
from ratesym.algebra.presentation import Factored
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import Continued
from ratesym.algebra.stationary import long_run, normalised, stationary_weights
from ratesym.algebra.steady import in_plain_functions
from ratesym.codegen.recipe import MatrixFunction, derivative

_EFFORT = 0.2


def plain(expression: sympy.Expr) -> sympy.Expr:
    """A form to compute with, as a user would write it."""
    if not expression.has(sympy.Function):
        return expression
    return in_plain_functions(expression.replace(Continued, lambda rate: rate))


class Powers:
    """The algebra of one matrix function. The frequencies are free here, since they may be varied."""

    def __init__(self, function: MatrixFunction, positive: frozenset[sympy.Symbol]) -> None:
        self.function = function
        rates = in_rows(list(map(plain, function.rates)), function.size)
        rewards = list(map(plain, function.reward))
        self.generator = Generator(rates, Simplex(), positive, set(rewards))
        field = self.generator.field
        field.begin_task(_EFFORT)
        self._factored = Factored(self.generator)
        size = function.size
        self._rows = [dict(enumerate(map(field.fraction, row))) for row in rates]
        if rewards:
            # The integral is the upper right block of the exponential of [[Q, W], [0, Q]].
            lower = [{size + j: rate for j, rate in row.items()} for row in self._rows]
            for row, weights in zip(self._rows, in_rows(rewards, size), strict=True):
                row.update(enumerate(map(field.fraction, weights), start=size))
            self._rows += lower
        self._rows = [{j: rate for j, rate in row.items() if rate} for row in self._rows]

    def _powers(self, state: int) -> Iterator[dict[int, Fraction]]:
        """One row of I, Q, Q², …."""
        row = {state: self.generator.field.constant(1)}
        while True:
            yield row
            following: dict[int, Fraction] = {}
            for i, weight in row.items():
                for j, rate in self._rows[i].items():
                    following[j] = following[j] + weight * rate if j in following else weight * rate
            row = following

    def _moment(self, power: int) -> sympy.Expr:
        """The mean of that power of a site's rate."""
        shape = self.function.shape
        spread = [] if shape is None else [1 + k / plain(shape) for k in range(power)]
        return sympy.Mul(*spread) / (1 - plain(self.function.invariant)) ** max(power - 1, 0)

    def _finished(self, entry: sympy.Expr) -> sympy.Expr:
        for direction in self.function.directions:
            entry = derivative(entry, direction)
        return entry.xreplace(self.function.late)

    def polynomials(self, places: Iterable[int], order: int) -> Where:
        """Those entries, but for a remainder of that order in the time."""
        function = self.function
        count = order + len(function.directions)
        weights = [self._moment(k) * plain(function.time) ** k / sympy.factorial(k) for k in range(count)]
        rows: dict[int, list[dict[int, Fraction]]] = {}
        found = Where()
        for place in places:
            i, j = divmod(place, function.size)
            j += function.size if function.reward else 0
            if i not in rows:
                rows[i] = [row for _, row in zip(weights, self._powers(i), strict=False)]
            pairs = zip(weights, rows[i], strict=True)
            terms = [weight * self._factored.fraction(row[j]) for weight, row in pairs if j in row]
            found[function.symbols[place]] = self._finished(sympy.Add(*terms))
        return found

    def projector(self) -> list[sympy.Expr]:
        """The limit of exp(tQ), row by row."""
        generator = self.generator
        weights = (stationary_weights(generator, states) for states in generator.closed_classes)
        limit = long_run(generator, [normalised(generator, row) for row in weights])
        forms = {entry: self._factored.fraction(entry) for entry in set(limit)}
        return [forms[entry] for entry in limit]

    def limits(self, places: Iterable[int], projector: list[sympy.Expr]) -> Where:
        function = self.function
        resting = plain(function.invariant)
        return {
            function.symbols[k]: self._finished(
                resting * int(k % (function.size + 1) == 0) + (1 - resting) * projector[k]
            )
            for k in places
        }
