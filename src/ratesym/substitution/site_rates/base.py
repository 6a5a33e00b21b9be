"""What every distribution of rates across sites has. On its own, it gives all sites the same rate."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Self

import sympy

from ratesym.codegen.parameters import Requirement
from ratesym.core.errors import RatesymError


class Category(NamedTuple):
    """A proportion `weight` of the sites that vary, which evolve `rate` times as fast as their mean."""

    weight: sympy.Expr
    rate: sympy.Expr


class Range(NamedTuple):
    """Where a fit of a positive parameter starts, and the bounds that it keeps to."""

    start: float
    low: float
    high: float


class Argument(NamedTuple):
    """A positive parameter of a distribution. It takes the first of its `names` that the model lacks."""

    names: tuple[str, ...]
    meaning: str
    fitted: Range


@dataclass(frozen=True)
class SiteRates:
    """A distribution of rates with mean 1. A proportion `invariant` of the sites never change.

    A subclass overrides `letter`, `summary`, `arguments` and `categories`. `values` has an expression for
    each of its arguments, and `count` is its number of categories.
    """

    letter: ClassVar[str] = ""
    summary: ClassVar[str] = ""

    values: tuple[sympy.Expr, ...] = ()
    count: int = 1
    invariant: sympy.Expr = sympy.S.Zero

    @classmethod
    def arguments(cls, count: int) -> list[Argument]:
        """The distribution's parameters, for that many categories."""
        return []

    @property
    def categories(self) -> tuple[Category, ...]:
        """Those of the sites that vary. The weights sum to 1, and the mean rate is 1."""
        return (Category(sympy.S.One, sympy.S.One),)

    @property
    def shape(self) -> sympy.Expr | None:
        """That of the continuous gamma distribution which multiplies the rate, if there is one."""
        return None

    @property
    def suffix(self) -> str:
        """What the distribution adds to a model's name."""
        return f"+{self.letter}{self.count}" if self.letter else ""

    @property
    def is_equal(self) -> bool:
        """Whether all sites have the same rate."""
        return not self.letter and self.invariant == 0

    def require_equal(self, subject: str) -> None:
        """`subject`, in the plural, is what cannot be derived otherwise."""
        if not self.is_equal:
            suffixes = " and ".join(filter(None, [self.suffix, "+I" if self.invariant != 0 else ""]))
            raise RatesymError(f"{subject} are derived for equal rates only. Leave out {suffixes}.")

    def discrete(self, count: int | None = None) -> SiteRates:
        """The distribution in categories, as likelihoods on trees need it; with `count`, in that many."""
        if count is None or not self.letter or len(self.arguments(count)) != len(self.values):
            return self
        return replace(self, count=count)

    @property
    def expressions(self) -> tuple[sympy.Expr, ...]:
        """All that may hold a parameter, in the order of the model's parameters."""
        return (*self.values, self.invariant)

    def with_values(self, substitute: Callable[[sympy.Expr], sympy.Expr]) -> Self:
        return replace(self, values=tuple(map(substitute, self.values)), invariant=substitute(self.invariant))

    def _described(self) -> list[tuple[sympy.Expr, Argument]]:
        return list(zip(self.values, self.arguments(self.count), strict=True))

    @property
    def fitting(self) -> dict[sympy.Symbol, Range]:
        return {value: argument.fitted for value, argument in self._described() if value.is_Symbol}

    @property
    def aliases(self) -> dict[str, sympy.Symbol]:
        """A parameter's second name serves even where its first was free."""
        return {
            name: value
            for value, argument in self._described()
            if value.is_Symbol
            for name in argument.names[1:2]
        }

    @property
    def requirements(self) -> list[Requirement]:
        message = "the proportion of invariant sites must be at least 0 and below 1"
        return [
            *(
                Requirement(value, f"{argument.meaning} must be positive", strict=True)
                for value, argument in self._described()
            ),
            Requirement(self.invariant, message),
            Requirement(1 - self.invariant, message, strict=True),
        ]
