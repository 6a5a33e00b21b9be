"""A formula that prints as a rule with indices. Its entries are worked out when they are asked for."""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.expansion import expanded
from ratesym.algebra.indexed.notation import Indexed, Position
from ratesym.checks.indexed.derivative import IsRuleDerivative
from ratesym.checks.indexed.proofs import FollowsRule, Proved
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import TooLargeError
from ratesym.formulas import layout, rule_layout
from ratesym.formulas.calculus import differentiated_rules
from ratesym.formulas.formula import Axes, Chosen, Formula
from ratesym.formulas.json import Json
lazy from ratesym.codegen.pasting.plain import Printed

_MOST_TERMS_IN_JSON = 15_000


@dataclass(frozen=True, eq=False, repr=False)
class IndexedFormula(Formula):
    """`rule` is what is printed and checked. `expr` and `where` are all its entries.

    They are made on first use, if `expr` is given as None. The entries of a derivative are those of its
    `original`, differentiated in `variable`.
    """

    rule: Proved = field(kw_only=True)
    original: IndexedFormula | None = field(default=None, kw_only=True)
    variable: sympy.Symbol | None = field(default=None, kw_only=True)

    @classmethod
    def stating(
        cls,
        title: str,
        rule: Proved,
        statement: str,
        axes: Axes,
        inputs: Parameters,
        plan: Callable[[], Recipe],
    ) -> IndexedFormula:
        certificate = FollowsRule(statement, rule, _everywhere(axes), (*inputs.symbols, *inputs.ignored))
        return cls(rule.indexed.head, title, None, {}, axes, certificate, inputs, plan, rule=rule)

    def __post_init__(self) -> None:
        if self.__dict__["expr"] is None:
            del self.__dict__["expr"], self.__dict__["where"]

    def __getattr__(self, name: str) -> Any:
        if name not in ("expr", "where"):
            raise AttributeError(name)
        return getattr(self._written_out(), name)

    def _written_out(self) -> Formula:
        if "whole" not in self.__dict__:
            self.__dict__["whole"] = self._part([range(size) for size in self.shape], self.axes, ())
        return self.__dict__["whole"]

    def certified(self) -> Any:
        return self._written_out().certified()

    certified.__doc__ = Formula.certified.__doc__

    def _part(self, chosen: Chosen, axes: Axes, index: tuple[str | None, ...]) -> Formula:
        if self.original is not None:
            assert self.variable is not None
            return self.original._part(chosen, axes, index)._differentiated(self.variable)
        assert isinstance(self.certificate, FollowsRule)
        positions = list(itertools.product(*chosen))
        entries, where = expanded(self.rule.indexed, positions, self.certificate.taken)
        certificate = replace(self.certificate, rule=self.rule, positions=positions)
        plan = self._plan_for(chosen, axes)
        return Formula.of(
            self.name,
            self.title,
            entries,
            where,
            axes,
            certificate=certificate,
            inputs=self.inputs,
            plan=plan,
            index=index,
        )

    def check(self) -> bool:
        if "expr" in self.__dict__:
            whole = self._written_out()
            if (self.expr, self.where) != (whole.expr, whole.where):
                return False
        return self.rule.holds and self.is_defined()

    check.__doc__ = Formula.check.__doc__

    def is_defined(self) -> bool:
        """Only putting a function in place of exponentials can make a rule's denominator vanish."""
        if self.original is not None:
            return self.original.is_defined()
        if not any(part.has(notation.Replaced) for part in self.rule.indexed.expressions):
            return True
        try:
            return all(self[(end,) * len(self.axes)].is_defined() for end in (0, -1))
        except TooLargeError:
            return True

    def _differentiated(self, symbol: sympy.Symbol) -> Formula:
        indexed = differentiated_rules(self.rule.indexed, symbol, self.inputs.simplex.direction(symbol))
        rule = Proved(indexed, IsRuleDerivative(self.rule, symbol, self.inputs.simplex))
        assert isinstance(self.certificate, FollowsRule)
        certificate = replace(self.certificate, statement=self._derivative_statement, rule=rule)
        return replace(
            self,
            **self._as_derivative(symbol),
            expr=None,
            where={},
            certificate=certificate,
            rule=rule,
            original=self,
            variable=symbol,
        )

    @property
    def _indexed(self) -> Indexed:
        return self.rule.indexed

    @property
    def _printed(self) -> Printed:
        return Printed(self.name, self._indexed.where, self._with_abbreviations, self._indexed)

    @property
    def _symbols(self) -> list[sympy.Symbol]:
        return [*self.inputs.symbols, *self.inputs.ignored, *symbols_in(self._shown), *self._indexed.where]

    @property
    def _shown(self) -> list[sympy.Expr]:
        return [*self._indexed.expressions, *self._indexed.where.values()]

    def _equations(self) -> tuple[layout.Lines, layout.Lines]:
        return rule_layout.equations(self._indexed)

    def _sentences(self) -> list[notation.Sentence]:
        return rule_layout.sentences(self._indexed)

    def as_dict(self) -> dict[str, Json]:
        rule: dict[str, Json] = {"rule": str(self).partition("\n\n")[2]}
        source = self
        while source.original is not None:
            source = source.original
        try:
            expanded(source.rule.indexed, _everywhere(self.axes), most=_MOST_TERMS_IN_JSON)
        except TooLargeError:
            axes: Json = [list(labels) for labels in self.axes]
            notes: Json = ["formula is null because the entries are too long to write out. See rule."]
            return {"title": self.title, "axes": axes, "formula": None, "where": {}, "notes": notes} | rule
        return self._written_out().as_dict() | rule

    as_dict.__doc__ = Formula.as_dict.__doc__


def _everywhere(axes: Axes) -> list[Position]:
    return list(itertools.product(*(range(len(labels)) for labels in axes)))
