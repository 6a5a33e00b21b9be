"""From a symbolic model's parameters to the numbers that pruning needs, and from their gradient back."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy
import sympy

from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.steady import computable
from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.markov.elimination import stationary_law
from ratesym.phylo.gamma import gamma_categories
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition

# The places of the inputs that follow the rates.
SPEED, SHAPE, INVARIANT = -3, -2, -1


@dataclass(frozen=True, eq=False)
class Numbers:
    """`matrix` is Q with a mean rate of 1; `mean` is what it was divided by. `inputs` are the `Process`'s.

    `mean_rate` is the substitutions for each unit of branch length, and is a factor of `category_rates`.
    """

    inputs: Vector
    matrix: Vector
    law: Vector
    mean: float
    mean_rate: float
    diameter: int
    category_rates: Vector
    category_slopes: Vector

    @property
    def invariant(self) -> float:
        return float(self.inputs[INVARIANT])

    @property
    def is_reversible(self) -> bool:
        return _is_balanced(self.law, self.matrix)


@dataclass(frozen=True)
class Process:
    """Its inputs are the model's distinct rates, its speed, the gamma shape and the invariant share.

    sympy derives those and their derivatives. π and the scale are then found numerically, so that a model
    too large for a closed form serves as well as any.
    """

    definition: Definition
    categories: int

    @property
    def is_normalised(self) -> bool:
        """Whether the rates among the inputs count only in proportion to each other."""
        return self.definition.scaled or bool(self.definition.substitution_rate)

    @cached_property
    def _inputs(self) -> tuple[sympy.Expr, ...]:
        definition = self.definition
        scale = computable(definition.substitution_rate or sympy.S.One)
        rates = (self._rates[i][j] / scale for i, j in definition.changes.values())
        speed = computable(definition.speed) * (1 if definition.scaled else scale)
        return *rates, speed, computable(definition.shape or sympy.S.One), computable(definition.invariant)

    @cached_property
    def _rates(self) -> list[list[sympy.Expr]]:
        return Analysis(self.definition).stable_rates

    @cached_property
    def _places(self) -> Any:
        """For each entry of Q, its input; and -1 on the diagonal and where the rate is 0."""
        places = {rate: k for k, rate in enumerate(self.definition.changes)}
        table = numpy.array([[places.get(rate, -1) for rate in row] for row in self.definition.rates])
        numpy.fill_diagonal(table, -1)
        return table

    @cached_property
    def guarded(self) -> Any:
        """The inputs that some values of the parameters would make negative."""
        positive = self.definition.never_negative
        rates = self._inputs[:SHAPE]
        return numpy.array([not is_plainly_positive(rate, positive) for rate in rates] + [False, False])

    @cached_property
    def parameters(self) -> Any:
        return self.definition.parameters(self._rates)

    def function(self, entries: tuple[sympy.Expr, ...], signed: bool = False) -> Function:
        """A fit probes where a rational rate falls to 0, and there its last digits do not matter."""
        watched = not self.definition.is_rational
        recipe = Recipe(entries, (len(entries),), self.parameters, signed=signed, watches_rounding=watched)
        return Function(recipe, "rates", compiled=False)

    @cached_property
    def values(self) -> Function:
        return self.function(self._inputs)

    @cached_property
    def derivatives(self) -> Callable[[tuple[sympy.Symbol, ...]], tuple[Any, Function]]:
        return cache(self._derivatives)

    def _derivatives(self, symbols: tuple[sympy.Symbol, ...]) -> tuple[Any, Function]:
        """The places of the Jacobian's entries that are not zero, and a function for them."""
        found = [
            (i, j, entry.diff(symbol))
            for i, entry in enumerate(self._inputs)
            for j, symbol in enumerate(symbols)
            if symbol in entry.free_symbols
        ]
        rows, columns, entries = zip(*found, strict=True) if found else ((0,), (0,), (sympy.S.Zero,))
        return (list(rows), list(columns)), self.function(entries, signed=True)

    def jacobian(self, symbols: tuple[sympy.Symbol, ...], values: dict[str, Any]) -> Vector:
        """Of the inputs in these parameters."""
        jacobian = numpy.zeros((len(self._inputs), len(symbols)))
        if symbols:
            places, derivatives = self.derivatives(symbols)
            jacobian[places] = derivatives(**values)
        return jacobian

    def numbers(self, values: dict[str, Any]) -> Numbers:
        inputs = self.values(**values)
        matrix = numpy.where(self._places < 0, 0.0, inputs[self._places])
        closed, diameter = _reach(len(matrix), (matrix > 0).tobytes())
        if len(closed) < 2:
            reason = "ends in one state" if len(closed) else "has more than one stationary distribution"
            raise RatesymError(
                f"{self.definition.name} {reason}, so branch lengths have no meaning under it."
            )
        law, leaving = _stationary(matrix, closed), matrix.sum(axis=1)
        mean = 1.0 if self.definition.substitution_rate else float(law @ leaving)
        mean_rate = float(inputs[SPEED]) * (1.0 if self.is_normalised else mean)
        if not mean_rate > 0:
            raise RatesymError(f"The overall rate of {self.definition.name} is 0. Give it a positive value.")
        categories = gamma_categories(float(inputs[SHAPE]), self.categories)
        rates, slopes = categories * mean_rate / (1 - inputs[INVARIANT])
        matrix = (matrix - numpy.diag(leaving)) / mean
        return Numbers(inputs, matrix, law, mean, mean_rate, diameter, rates, slopes)

    def input_gradient(
        self, at: Numbers, in_matrix: Vector, in_law: Vector, in_rates: Vector, in_share: float
    ) -> Vector:
        """From the gradients in the scaled Q, π, the categories' rates and the invariant share."""
        if self.definition.scaled and not self.definition.substitution_rate:
            in_mean = -(in_matrix * at.matrix).sum()
            in_law, in_matrix = (
                in_law - in_mean * at.matrix.diagonal(),
                in_matrix - numpy.diag(in_mean * at.law),
            )
        # πQ = 0 and Σπ = 1 give dπ = -π·dQ·(Q - 1π)⁻¹.
        in_matrix = in_matrix - numpy.outer(at.law, numpy.linalg.solve(at.matrix - at.law, in_law))
        in_changes = (in_matrix - in_matrix.diagonal()[:, None]) / at.mean
        gradient = numpy.bincount(self._places.ravel() + 1, in_changes.ravel(), len(at.inputs) + 1)[1:]
        in_log_speed = in_rates @ at.category_rates
        gradient[SPEED] = in_log_speed / at.inputs[SPEED]
        gradient[SHAPE] = in_rates @ at.category_slopes
        gradient[INVARIANT] = in_share + in_log_speed / (1 - at.invariant)
        return gradient.astype(float)

    def __reduce__(self) -> tuple[Any, ...]:
        return process_of, (self.definition, self.categories)


@lru_cache(maxsize=8)
def process_of(definition: Definition, categories: int) -> Process:
    return Process(definition, categories)


def _stationary(rates: Vector, closed: Any) -> Vector:
    """Most models are reversible and link their first state to all others, so one row and column settle π."""
    if rates[1:, 0].all():
        law = numpy.append(1.0, rates[0, 1:] / rates[1:, 0])
        if _is_balanced(law, rates):
            return law / law.sum()
    law, inside = numpy.zeros(len(rates)), rates[closed][:, closed] / rates.max()
    law[closed] = stationary_law(inside)
    return law


def _is_balanced(law: Vector, rates: Vector) -> bool:
    flows = law[:, None] * rates
    return bool((abs(flows - flows.T) <= 1e-12 * abs(flows)).all())


@lru_cache(maxsize=8)
def _reach(size: int, links: bytes) -> tuple[Any, int]:
    """The states that all can reach, and the most jumps that any state needs to reach another."""
    steps = numpy.frombuffer(links, bool).reshape(size, size) + numpy.eye(size)
    reached, jumps = steps > 0, 1
    while ((further := reached @ steps > 0) != reached).any():
        reached, jumps = further, jumps + 1
    return numpy.flatnonzero(reached.all(axis=0)), jumps
