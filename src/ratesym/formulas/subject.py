"""What a claim is about: the question that decides it, and the right result to show beside it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

import sympy

from ratesym.algebra.abbreviations import Definitions, Where
from ratesym.checks.claims import Comparison, Position, Question
from ratesym.checks.facts import Facts
from ratesym.codegen.parameters import Parameters
from ratesym.core.names import spelled
from ratesym.formulas.claim_form import Form
from ratesym.formulas.formula import Formula
from ratesym.formulas.proportions import synonyms_among

Entries = Mapping[Position, sympy.Expr]
# Above this, a rule's entries are worked out one at a time, as they are needed.
_MOST_ENTRIES_AT_ONCE = 400


@dataclass(frozen=True)
class Subject:
    """`right` gives the right result, if there is one. `speeds` are the time scales that have names.

    `multiple` finds the factor by which some entries may differ from it, and `multiple_means` words that.
    """

    title: str
    form: Form
    question: Question
    symbols: tuple[sympy.Symbol, ...]
    right: Callable[[], Formula | None]
    speeds: Mapping[str, sympy.Expr] = field(default_factory=dict)
    multiple: Callable[[Entries], sympy.Expr] | None = None
    multiple_means: str = ""
    remark: str = ""

    def entry(self, at: Position) -> sympy.Expr:
        assert isinstance(self.question, Comparison)
        return self.question.expected(at)

    @property
    def where(self) -> Where:
        return dict(self.question.facts.definitions)


def region(inputs: Parameters, where: Definitions, has_time_scale: bool = True) -> dict[str, Any]:
    """The attributes of a question that say what values are allowed."""
    bounds = [*(requirement.value for requirement in inputs.requirements), *inputs.simplex.symbols]
    integers = {
        symbol for bound in bounds for part in bound.atoms(sympy.floor) for symbol in part.free_symbols
    }
    integers |= {r.value for r in inputs.requirements if "number of sites" in r.message}
    positive = frozenset(bound for bound in bounds if bound.is_Symbol)
    times = [symbol for symbol in inputs.symbols if has_time_scale and symbol.name == "t"]
    return {
        "facts": Facts(where, positive, frozenset(integers)),
        "simplex": inputs.simplex,
        "bounds": [*bounds, *sorted(inputs.presumed, key=str)],
        "time": times[0] if times else None,
    }


def entries_of(formula: Formula, count: int) -> tuple[Callable[[Position], sympy.Expr], Where]:
    """A way to look up about that many entries, and the abbreviations that they use."""
    if not formula.axes:
        return lambda _: formula.expr, formula.where
    if len(formula.axes) == 2 and formula.shape[0] * formula.shape[1] > max(
        _MOST_ENTRIES_AT_ONCE, 20 * count
    ):
        return cache(lambda at: formula[at].explicit()), {}
    return lambda at: formula.expr[at if len(at) == 2 else at[0]], formula.where


def form_of(formula: Formula) -> Form:
    symbols = (*formula.inputs.symbols, *formula.inputs.ignored)
    synonyms = {**formula.inputs.aliases, **(synonyms_among(symbols) if formula.name in ("d", "Var") else {})}
    heads = [spelled(formula.name)]
    if formula.index and not formula.axes:
        heads.append(f"{heads[0]}[{','.join(map(str, formula.index))}]")
    return Form(tuple(heads), formula.axes, symbols, synonyms, formula.inputs.simplex, lambda: formula)


def formula_subject(formula: Formula, count: int) -> Subject:
    """For a claim of that many entries."""
    form = form_of(formula)
    expected, where = entries_of(formula, count)
    question = Comparison(**region(formula.inputs, where), premise=formula.check, expected=expected)
    return Subject("equal to the certified formula", form, question, tuple(form.symbols), lambda: formula)
