"""From a symbolic model's parameters to the numbers that pruning needs, and from their gradient back."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property, lru_cache
from typing import Any

import numpy
import sympy

from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.steady import computable
from ratesym.chains.elimination import stationary_law
from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.runtime import Vector
from ratesym.core.errors import RatesymError
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition
from ratesym.phylo.gamma import gamma_categories


@dataclass(frozen=True, eq=False)
class Numbers:
    """`matrix` is Q with a mean rate of 1; `mean` is what it was divided by. `inputs` are the `Process`'s."""

    inputs: Vector
    matrix: Vector
    law: Vector
    mean: float
    diameter: int
    category_rates: Vector
    category_slopes: Vector

    @property
    def invariant(self) -> float:
        return float(self.inputs[-1])

    @property
    def is_reversible(self) -> bool:
        return _is_balanced(self.law, self.matrix)


@dataclass(frozen=True)
class Process:
    """Its inputs are the model's distinct rates, the gamma shape and the invariant share.

    sympy derives those and their derivatives. π and the scale are then found numerically, so that a model
    too large for a closed form serves as well as any.
    """

    definition: Definition
    categories: int

    @cached_property
    def _inputs(self) -> tuple[sympy.Expr, ...]:
        definition = self.definition
        scale = computable(definition.substitution_rate or sympy.S.One)
        rates = (self._rates[i][j] / scale for i, j in definition.changes.values())
        return *rates, computable(definition.shape or sympy.S.One), computable(definition.invariant)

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
        return numpy.array(
            [not is_plainly_positive(rate, positive) for rate in self._inputs[:-2]] + [False] * 2
        )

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
        rates, slopes = gamma_categories(float(inputs[-2]), self.categories) / (1 - inputs[-1])
        return Numbers(inputs, (matrix - numpy.diag(leaving)) / mean, law, mean, diameter, rates, slopes)

    def input_gradient(
        self, at: Numbers, in_matrix: Vector, in_law: Vector, in_rates: Vector, in_share: float
    ) -> Vector:
        """From the gradients in the scaled Q, π, the categories' rates and the invariant share."""
        if not self.definition.substitution_rate:
            in_mean = -(in_matrix * at.matrix).sum()
            in_law, in_matrix = (
                in_law - in_mean * at.matrix.diagonal(),
                in_matrix - numpy.diag(in_mean * at.law),
            )
        # πQ = 0 and Σπ = 1 give dπ = -π·dQ·(Q - 1π)⁻¹.
        in_matrix = in_matrix - numpy.outer(at.law, numpy.linalg.solve(at.matrix - at.law, in_law))
        in_changes = (in_matrix - in_matrix.diagonal()[:, None]) / at.mean
        gradient = numpy.bincount(self._places.ravel() + 1, in_changes.ravel(), len(at.inputs) + 1)[1:]
        gradient[-2:] = (
            in_rates @ at.category_slopes,
            in_share + in_rates @ at.category_rates / (1 - at.invariant),
        )
        return gradient.astype(float)

    def __reduce__(self) -> tuple[Any, ...]:
        return process_of, (self.definition, self.categories)


@lru_cache(maxsize=8)
def process_of(definition: Definition, categories: int) -> Process:
    """An overall rate is dropped, since branch lengths take its place."""
    return Process(replace(definition, speed=sympy.S.One), categories)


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
