"""What defines a model, as an immutable value, and the parameters that follow from it."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import sympy

from ratesym.algebra.signs import is_plainly_positive, positive_symbols, radicand_symbols
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import Continued, is_rational
from ratesym.algebra.steady import computable
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.core.decimals import suggests_decimals
from ratesym.core.names import natural_order
from ratesym.substitution.site_rates.base import SiteRates

t = sympy.Symbol("t")


def with_diagonal(entries: Sequence[Sequence[Any]]) -> tuple[tuple[sympy.Expr, ...], ...]:
    """The entries with each diagonal one set so that its row sums to zero."""
    return tuple(
        (*row[:i], -sympy.Add(*row[:i], *row[i + 1 :]), *row[i + 1 :]) for i, row in enumerate(entries)
    )


@dataclass(frozen=True)
class Definition:
    """Q = speed · β · rates, where β makes the mean rate 1 if `scaled`, and is 1 otherwise.

    `site_rates` says how the rate varies across sites.
    Where some changes of state are hidden, `substitution_rate` is the mean of those `rates` that are not.
    `general_rates` are the rates as first written, before any parameter had a value. Scaling empties them.
    """

    name: str
    states: tuple[str, ...]
    rates: tuple[tuple[sympy.Expr, ...], ...]
    simplex: Simplex = field(default_factory=Simplex)
    scaled: bool = False
    speed: sympy.Expr = sympy.S.One
    site_rates: SiteRates = field(default_factory=SiteRates)
    substitution_rate: sympy.Expr | None = None
    general_rates: tuple[tuple[sympy.Expr, ...], ...] | None = field(default=None, compare=False, repr=False)

    def __post_init__(self) -> None:
        if self.scaled:
            object.__setattr__(self, "general_rates", ())
        elif self.general_rates is None:
            object.__setattr__(self, "general_rates", self.rates)

    @property
    def is_mixture(self) -> bool:
        return not self.site_rates.is_equal

    @cached_property
    def changes(self) -> dict[sympy.Expr, tuple[int, int]]:
        """Each distinct non-zero rate, with the first change of state that has it."""
        found: dict[sympy.Expr, tuple[int, int]] = {}
        for i, row in enumerate(self.rates):
            for j, rate in enumerate(row):
                if i != j and rate != 0:
                    found.setdefault(rate, (i, j))
        return found

    @cached_property
    def symbols(self) -> tuple[sympy.Symbol, ...]:
        """Rate parameters by name, then frequencies, then the speed, then those of the rates across sites."""

        def by_name(expressions: list[sympy.Expr]) -> list[sympy.Symbol]:
            found = {symbol for expression in expressions for symbol in expression.free_symbols}
            return sorted(found - {*self.simplex.symbols}, key=lambda symbol: natural_order(symbol.name))

        others = (by_name([part]) for part in (self.speed, *self.site_rates.expressions))
        groups = [by_name(list(self.changes)), self.simplex.symbols, *others]
        return tuple(dict.fromkeys(symbol for group in groups for symbol in group))

    @cached_property
    def is_rational(self) -> bool:
        """Whether the rates are free of exp, log, roots and other functions."""
        return all(map(is_rational, self.changes))

    @cached_property
    def assumed_positive(self) -> frozenset[sympy.Symbol]:
        """Frequencies, factors under a root or logarithm, and symbols that were declared so."""
        declared = (symbol for symbol in self.symbols if symbol.is_nonnegative)
        under = () if self.is_rational else radicand_symbols(self.changes)
        return frozenset({*self.simplex.symbols, *declared, *under})

    @cached_property
    def never_negative(self) -> frozenset[sympy.Symbol]:
        """`positive`, and the cofactors of terms like x/(1 - exp(-x)), whose stable form shows a sign."""
        return positive_symbols(map(computable, self.changes), self.positive)

    @cached_property
    def positive(self) -> frozenset[sympy.Symbol]:
        """The parameters that are positive wherever the rates are."""
        return positive_symbols([*self.changes, self.speed], self.assumed_positive)

    def parameters(self, rates: list[list[sympy.Expr]]) -> Parameters:
        """The symbols and their allowed values. `rates` are the same rates in the form to compute."""
        positive = self.never_negative
        required = []
        for symbol in self.symbols:
            if symbol in positive and symbol not in self.simplex.symbols:
                effect = (
                    "undefined"
                    if symbol in self.assumed_positive and not symbol.is_nonnegative
                    else "negative"
                )
                required.append(Requirement(symbol, f"a negative {symbol.name} makes a rate {effect}"))
        bases = {
            power.base for rate in self.changes for power in rate.atoms(sympy.Pow) if not power.exp.is_number
        }
        for base in sympy.ordered(base for base in bases if not is_plainly_positive(base, positive)):
            required.append(Requirement(computable(base), "the base of a power is negative"))
        subtracted: set[sympy.Symbol] = set()
        for i, j in self.changes.values():
            rate = rates[i][j]
            if not rate.is_number and not (
                is_plainly_positive(rate, positive) and is_rational(rate) and rate.is_polynomial()
            ):
                change = f"from {self.states[i]} to {self.states[j]}"
                required.append(Requirement(rate, f"the rate {change} is negative or undefined"))
            if not is_plainly_positive(rate, rate.free_symbols):
                subtracted |= rate.free_symbols
            subtracted.update(*(part.free_symbols for part in rate.atoms(Continued)))
        if not self.speed.is_Atom:
            required.append(Requirement(computable(self.speed), "the overall rate is negative or undefined"))
            subtracted |= self.speed.free_symbols - positive
        required += [
            requirement for requirement in self.site_rates.requirements if not requirement.value.is_number
        ]
        presumed = frozenset(self.symbols) - subtracted
        written = [*self.changes, self.speed, *self.site_rates.expressions]
        numbers = {number for part in written for number in part.atoms(sympy.Rational)}
        return Parameters(
            self.symbols,
            self.simplex,
            tuple(required),
            presumed,
            self.site_rates.aliases,
            in_decimals=any(suggests_decimals(number.q) for number in numbers),
        )
