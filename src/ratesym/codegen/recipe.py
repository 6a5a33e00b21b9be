"""How to compute a formula. The form that reads best is seldom the one that keeps its digits."""

import itertools
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import sympy

from ratesym.algebra.kernels import Exponential, GammaMixture, Kernel
from ratesym.algebra.special import as_cases
from ratesym.codegen.parameters import Parameters
from ratesym.core.errors import RatesymError

Flat = tuple[sympy.Expr, ...]
Direction = Mapping[sympy.Symbol, sympy.Expr]


def derivative(expression: sympy.Expr, direction: Direction) -> sympy.Expr:
    """The rate of change when each symbol moves at its speed in `direction`."""
    present = expression.free_symbols
    expression = as_cases(expression)
    return sympy.Add(*(expression.diff(s) * speed for s, speed in direction.items() if s in present))


def derivatives(expressions: Flat, direction: Direction) -> Flat:
    slopes = {expression: derivative(expression, direction) for expression in set(expressions)}
    return tuple(slopes[expression] for expression in expressions)


@dataclass(frozen=True)
class Shortcuts:
    """What the derivation found out about a rate matrix, in forms without needless subtraction.

    `limit` is P(∞). If every eigenvalue is rational, `terms` has each non-zero one with a derivative order
    and its matrix. If they are real roots of cubics at most, `factors` has those polynomials' coefficients.
    """

    limit: Flat = ()
    terms: tuple[tuple[sympy.Expr, int, Flat], ...] | None = None
    factors: tuple[Flat, ...] = ()


@dataclass(frozen=True, eq=False)
class MatrixFunction:
    """exp(time · rates), averaged over rates across sites, then differentiated along each direction.

    With a `reward` W it is instead the integral over s of P(s)·W·P(time - s).
    If `inverse`, it is the matrix that has I + rates as its P(1): a logarithm, where rates are equal.
    With `steps`, the rates are transition probabilities instead, and it is that power of them.
    `late` has the values of symbols that were replaced after it was differentiated.
    `symbols` stand for its entries in a recipe.
    """

    rates: Flat
    time: sympy.Expr
    shortcuts: Shortcuts
    shape: sympy.Expr | None = None
    invariant: sympy.Expr = sympy.S.Zero
    reward: Flat = ()
    inverse: bool = False
    steps: sympy.Expr | None = None
    directions: tuple[Direction, ...] = ()
    late: Mapping[sympy.Symbol, sympy.Expr] = field(default_factory=dict)

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        return tuple(sympy.Dummy() for _ in self.rates)

    @property
    def size(self) -> int:
        return round(len(self.rates) ** 0.5)

    @property
    def is_mixture(self) -> bool:
        return self.shape is not None or self.invariant != 0

    @property
    def is_plain(self) -> bool:
        return not (self.is_mixture or self.reward or self.inverse or self.steps or self.directions)

    @property
    def is_exponential(self) -> bool:
        """Whether it is P(t) or a derivative, and P(t) tends to `shortcuts.limit`."""
        return not (self.invariant != 0 or self.reward or self.inverse or self.steps)

    @cached_property
    def free_symbols(self) -> set[sympy.Symbol]:
        parts = {
            *self.rates,
            *self.reward,
            self.time,
            self.invariant,
            self.shape or sympy.S.One,
            self.steps or sympy.S.One,
        }
        # A speed may hold a symbol that the rates do not, as that of a frequency does.
        parts |= {speed for direction in self.directions if self.late for speed in direction.values()}
        return {symbol for part in self.at_late_values(tuple(parts)) for symbol in part.free_symbols}

    def at_late_values(self, values: Flat) -> Flat:
        return tuple(value.xreplace(self.late) for value in values) if self.late else values

    def differentiated(self, direction: Direction) -> MatrixFunction:
        chained = {symbol: derivative(value, direction) for symbol, value in self.late.items()}
        return replace(self, directions=(*self.directions, {**direction, **chained}))

    def jets(self, values: Flat, reward: Flat = ()) -> Flat:
        """The values, then their derivatives along every subset of the directions, in binary order."""
        if self.reward:
            values += reward or (sympy.S.Zero,) * len(values)
        for direction in self.directions:
            values += derivatives(values, direction)
        return self.at_late_values(values)

    def call(self) -> tuple[str, list[Flat], list[int]]:
        """The runtime's routine for this function, and its arguments before `out`: arrays, then integers."""
        exponent = self.jets(
            *(tuple(self.time * entry for entry in part) for part in (self.rates, self.reward))
        )
        parts = len(exponent) // len(self.rates)
        limit = self.jets(self.shortcuts.limit) if self.directions and not self.reward else ()
        spread = 1 / self.shape if self.shape is not None else sympy.S.Zero
        if self.steps is not None:
            return "matrix_power", [exponent, (self.steps,)], [self.size, parts]
        if self.inverse:
            constants = (sympy.S.Zero, sympy.S.Half, sympy.S.One, -spread)
            return "inverse_exponential", [exponent, self._scalar_jets(constants)], [self.size, parts]
        if not self.is_mixture:
            return (
                "exponential",
                [exponent, limit],
                [self.size, parts, 1 if self.reward else parts, int(bool(limit))],
            )
        speed = 1 / (1 - self.invariant)
        scalars = (
            spread,
            self.shape or sympy.S.Zero,
            speed,
            spread * speed,
            1 - self.invariant,
            self.invariant,
        )
        return (
            "mixed_exponential",
            [exponent, self._scalar_jets(scalars), limit],
            [self.size, parts, int(bool(limit))],
        )

    def _scalar_jets(self, scalars: Flat) -> Flat:
        return tuple(part for scalar in scalars for part in self.jets((scalar,)))

    def closed_form(self, index: int) -> sympy.Expr:
        """One entry as I + Σ A·(g(λ) - 1), which keeps its digits at small times."""
        assert self.shortcuts.terms is not None
        time = self.time / (1 - self.invariant)
        kernel: Kernel = Exponential(time) if self.shape is None else GammaMixture(time, self.shape)
        change = sympy.Add(
            *(
                matrix[index] * (kernel.real(order, eigenvalue) - int(order == 0))
                for eigenvalue, order, matrix in self.shortcuts.terms
            )
        )
        entry = int(index % (self.size + 1) == 0) + (1 - self.invariant) * change
        for direction in self.directions:
            entry = derivative(entry, direction)
        return entry.xreplace(self.late)


def product_entries(factors: Sequence[MatrixFunction], states: Sequence[Sequence[int]]) -> Flat:
    """The Kronecker product, for states that are given by their places in the factors."""
    return tuple(
        sympy.Mul(*(f.symbols[a * f.size + b] for f, a, b in zip(factors, *places, strict=True)))
        for places in itertools.product(states, repeat=2)
    )


@dataclass(frozen=True)
class Specialist:
    """A quicker way to a NumPy function, for the one recipe with these entries, functions and parameters."""

    serves: tuple[object, ...]
    make: Callable[[bool | None], Any]


@dataclass(frozen=True)
class Recipe:
    """`entries`, row by row, in the parameters and in the symbols of `functions`.

    A `signed` result is accurate relative to its largest entry; any other, entry by entry.
    `robust` are the same values in a form without singular points, if `entries` has them.
    One that `is_compound` may subtract entries of its functions, so that rounding errors grow twice.
    With an `unknown`, the one entry rises with it, and the result is the value at which the entry is 0.
    """

    entries: Flat
    shape: tuple[int, ...]
    parameters: Parameters
    functions: tuple[MatrixFunction, ...] = ()
    signed: bool = False
    robust: Flat = ()
    unknown: sympy.Symbol | None = None
    watches_rounding: bool = True
    is_compound: bool = False
    specialist: Specialist | None = field(default=None, compare=False)
    # For a product of independent parts, each part's place in `functions`, and each state's in the parts.
    # They are only a hint, to be tested with `product_entries`, since the entries may have changed.
    parts: tuple[int, ...] = field(default=(), compare=False)
    states: Sequence[Sequence[int]] = field(default=(), compare=False)

    @property
    def _essence(self) -> tuple[object, ...]:
        return self.entries, self.shape, self.parameters, self.functions, self.unknown

    def served_by(self, make: Callable[[bool | None], Any]) -> Recipe:
        return replace(self, specialist=Specialist(self._essence, make))

    @property
    def quick_way(self) -> Callable[[bool | None], Any] | None:
        """What makes the specialist's function, or None if there is none or the recipe has changed since."""
        return self.specialist.make if self.specialist and self.specialist.serves == self._essence else None

    def specialised(self, compiled: bool | None) -> Any:
        make = self.quick_way
        return make(compiled) if make else None

    def trimmed(self) -> Recipe:
        """Without the functions and parameters that no entry uses."""
        used = {symbol for entry in set(self.entries) for symbol in entry.free_symbols}
        functions = tuple(function for function in self.functions if not used.isdisjoint(function.symbols))
        used = used.union(*(function.free_symbols for function in functions))
        return replace(self, functions=functions, parameters=self.parameters.restricted_to(used))

    def residual(self) -> Recipe:
        """The equation for the unknown, which becomes the first parameter."""
        return replace(
            self, parameters=self.parameters.preceded_by(self.unknown), unknown=None, watches_rounding=False
        )

    def selected(self, indices: list[int], shape: tuple[int, ...]) -> Recipe:
        robust = tuple(self.robust[index] for index in indices) if self.robust else ()
        return replace(
            self, entries=tuple(self.entries[index] for index in indices), shape=shape, robust=robust
        )

    def differentiated(self, direction: Direction) -> Recipe:
        if self.unknown is not None:
            raise RatesymError("A result that is found by solving an equation cannot be differentiated here.")
        if any(function.steps and function.steps.has(*direction) for function in self.functions):
            raise RatesymError(
                "The number of steps is a whole number, so nothing can be differentiated in it."
            )
        speeds = dict(direction)
        functions = list(self.functions)
        for function in self.functions:
            if not function.free_symbols.isdisjoint(direction):
                functions.append(function.differentiated(direction))
                speeds.update(zip(function.symbols, functions[-1].symbols, strict=True))

        def slopes(entries: Flat) -> Flat:
            return tuple(
                speeds.get(entry, sympy.S.Zero) if entry.is_Symbol else derivative(entry, speeds)
                for entry in entries
            )

        return replace(
            self,
            entries=slopes(self.entries),
            functions=tuple(functions),
            signed=True,
            robust=slopes(self.robust),
            watches_rounding=True,
        )
