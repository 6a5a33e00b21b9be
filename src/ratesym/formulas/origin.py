"""How a formula was made, so that it can be made again from a model with values put in."""

import copy
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

import sympy

lazy from ratesym.formulas.formula import Formula

_GIVEN_BOTH_ENDS = ("expected_counts", "dwell_times")


class Origin:
    """Where a formula came from."""


class Source(Protocol):
    """A model or a chain."""

    def subs(self, /, **values: Any) -> Any: ...


@dataclass(frozen=True, eq=False)
class Derived(Origin):
    """The result of a method of a model, whose `parameters` those are.

    Unless it `is_continuous`, a special case may list its entries in another order, as eigenvalues do.
    """

    source: Source
    parameters: frozenset[sympy.Symbol]
    method: str
    arguments: tuple[Any, ...] = ()
    is_continuous: bool = True

    def is_limit_for(self, special: Any) -> bool:
        """Whether the special case's result is this one's limit. A mean is set to 0 once no path is left."""
        if self.method not in _GIVEN_BOTH_ENDS:
            return True
        general: Any = self.source
        return bool(special.analysis.generator.reachable == general.analysis.generator.reachable)


@dataclass(frozen=True, eq=False)
class Operated(Origin):
    """The result of a method of the first operand, called with the other operands and the `arguments`.

    Values for the `bound` symbols cannot be put in before the operation, as for the variable of a derivative.
    """

    method: str
    operands: tuple[Formula, ...]
    arguments: tuple[Any, ...] = ()
    bound: frozenset[sympy.Symbol] = frozenset()

    def repeated(self, operands: list[Formula]) -> Formula:
        return getattr(operands[0], self.method)(*operands[1:], *self.arguments)


@dataclass(frozen=True, eq=False)
class Substituted(Origin):
    original: Formula
    values: Mapping[sympy.Symbol, sympy.Expr]


def derived_from(
    source: Source,
    parameters: Sequence[sympy.Symbol],
    formula: Formula,
    method: str,
    *arguments: Any,
    is_continuous: bool = True,
) -> Formula:
    """Mark the result of a model's method, if the same call would mean the same after a substitution."""
    mentioned = set(re.findall(r"\w+", repr(arguments)))
    if any(isinstance(x, Iterator) for x in arguments) or mentioned & {symbol.name for symbol in parameters}:
        return formula
    origin = Derived(source, frozenset(parameters), method, copy.deepcopy(arguments), is_continuous)
    return with_origin(formula, origin)


def with_origin(formula: Formula, origin: Origin) -> Formula:
    """Mark a new formula. A copy by `dataclasses.replace` has no origin, since it may say something else."""
    object.__setattr__(formula, "origin", origin)
    return formula
