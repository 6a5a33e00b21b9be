"""What every certificate has, and what it may know about a model."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol

import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.algebra.simplex import Simplex
from ratesym.checks.facts import Facts
from ratesym.checks.rewriting import is_positive


class RateDistribution(Protocol):
    """Rates across sites: an invariant proportion, and for the rest (weight, rate) pairs or a gamma shape."""

    @property
    def shape(self) -> sympy.Expr | None: ...
    @property
    def invariant(self) -> sympy.Expr: ...
    @property
    def categories(self) -> Sequence[tuple[sympy.Expr, sympy.Expr]]: ...


class Process(Protocol):
    """A model as it was defined. Q is speed · β · rates, where β makes the mean rate 1 if it is `scaled`."""

    @property
    def states(self) -> tuple[str, ...]: ...
    @property
    def rates(self) -> tuple[tuple[sympy.Expr, ...], ...]: ...
    @property
    def simplex(self) -> Simplex: ...
    @property
    def scaled(self) -> bool: ...
    @property
    def speed(self) -> sympy.Expr: ...
    @property
    def site_rates(self) -> RateDistribution: ...
    @property
    def assumed_positive(self) -> frozenset[sympy.Symbol]: ...


def changes(model: Process) -> list[sympy.Expr]:
    """The distinct rates off the diagonal that are not written as 0."""
    rates = (rate for i, row in enumerate(model.rates) for j, rate in enumerate(row) if i != j)
    return [rate for rate in dict.fromkeys(rates) if rate != 0]


def facts_about(model: Process, where: Definitions | None = None) -> Facts:
    """The frequencies have their sum, and a rate's one factor of unknown sign is positive."""
    rates = [*changes(model), model.speed]
    positive = set(model.assumed_positive)
    before = -1
    while len(positive) > before:
        before = len(positive)
        for rate in rates:
            match [f.as_base_exp() for f in sympy.Mul.make_args(rate) if not is_positive(f, positive)]:
                case [(base, exponent)] if base.is_Symbol and exponent.is_odd:
                    positive.add(base)
    return Facts({**model.simplex.elimination(), **(where or {})}, frozenset(positive))


def agree(first: Definitions, second: Definitions) -> bool:
    """Whether the abbreviations that both have are defined alike."""
    return all(second.get(symbol, definition) == definition for symbol, definition in first.items())


@dataclass(frozen=True, eq=False)
class Certificate:
    """A check of a formula as it is displayed. `statement` says in words what it proves."""

    statement: str

    @property
    def is_definition(self) -> bool:
        """True if the formula only names something, so that there is nothing to prove about it."""
        return False

    @property
    def summary(self) -> str:
        """What to tell a user once the check has passed."""
        kind = "a definition, not a derived result" if self.is_definition else "checked exactly"
        return f"{kind}: {self.statement}"

    def verify(self, rows: Rows, where: Definitions) -> bool:
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Certified:
    """A formula as displayed, with its certificate, as the premise of another."""

    rows: Rows
    where: Definitions
    certificate: Certificate

    @cached_property
    def holds(self) -> bool:
        return self.certificate.verify(self.rows, self.where)


@dataclass(frozen=True, eq=False)
class Names(Certificate):
    """Each entry is a function of time of its own, which the statement defines."""

    time: sympy.Symbol

    @property
    def is_definition(self) -> bool:
        return True

    def verify(self, rows: Rows, where: Definitions) -> bool:
        entries = flattened(rows)
        return len(set(entries)) == len(entries) and all(entry.args == (self.time,) for entry in entries)


@dataclass(frozen=True, eq=False)
class Part(Certificate):
    """The entries are those of a certified whole, at the `chosen` labels on each of its `axes`."""

    whole: Certified
    axes: Sequence[Sequence[str]]
    chosen: Sequence[Sequence[str]]

    @property
    def is_definition(self) -> bool:
        return self.whole.certificate.is_definition

    def verify(self, rows: Rows, where: Definitions) -> bool:
        *down, across = (
            [axis.index(label) for label in labels]
            for axis, labels in zip(self.axes, self.chosen, strict=True)
        )
        expected = [self.whole.rows[i][j] for i in (down[0] if down else [0]) for j in across]
        return flattened(rows) == expected and agree(where, self.whole.where) and self.whole.holds
