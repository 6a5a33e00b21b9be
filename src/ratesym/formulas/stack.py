"""A formula whose last axis runs over other formulas, its layers. Only such a formula can have three axes."""

import operator
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import mpmath
import sympy
lazy import numpy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.field import Rows
from ratesym.algebra.indexed.notation import Sentence
from ratesym.algebra.linear import flattened, in_rows
from ratesym.checks.stacks import IsStack, Layer
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed
from ratesym.core.names import Namer
from ratesym.formulas import layout
from ratesym.formulas.formula import Formula, positions_of
from ratesym.formulas.indexed import IndexedFormula
from ratesym.formulas.json import Json
from ratesym.formulas.printers import as_sympy
lazy from ratesym.codegen.pasting.plain import Printed
lazy from ratesym.codegen.stacks import stacked_recipe
lazy from ratesym.data.inputs import ParameterValue
lazy from ratesym.formulas.claims import ClaimLike
lazy from ratesym.formulas.verification import Verification

type Key = str | int | slice


class Layers:
    """The formulas of a stack, with the abbreviations of all in one list."""

    def __init__(self, formulas: Sequence[Formula], labels: tuple[str, ...]) -> None:
        self._formulas = formulas
        self.labels = labels

    @property
    def formulas(self) -> Sequence[Formula]:
        return self._formulas

    @property
    def are_rules(self) -> bool:
        return any(
            isinstance(x, IndexedFormula) or (isinstance(x, Stack) and x.layers.are_rules)
            for x in self.formulas
        )

    @cached_property
    def merged(self) -> tuple[Where, list[Where]]:
        """All abbreviations, and for each layer new names for those that an earlier one defines otherwise."""
        where = Where()
        renamings = []
        namer = Namer(s.name for x in self.formulas for s in (*x.inputs.symbols, *x.inputs.ignored, *x.where))
        for formula in self.formulas:
            renamed = Where()
            for symbol, written in formula.where.items():
                definition = written.xreplace(renamed)
                if where.setdefault(symbol, definition) != definition:
                    renamed[symbol] = sympy.Symbol(namer.fresh(symbol.name), **symbol.assumptions0)
                    where[renamed[symbol]] = definition
            renamings.append(renamed)
        return where, renamings

    def entries(self, position: int) -> list[sympy.Expr]:
        renamed = self.merged[1][position]
        return [entry.xreplace(renamed) for entry in flattened(self.formulas[position]._rows)]

    def certified(self) -> list[Layer]:
        return [Layer(x.certified(), names) for x, names in zip(self.formulas, self.merged[1], strict=True)]

    @cached_property
    def shown(self) -> list[Formula]:
        """As they are printed: with the new names, and with their labels if their own names are alike."""
        if self.are_rules:
            return list(self.formulas)
        where, renamings = self.merged
        is_named = len({formula.name for formula in self.formulas}) == len(self.labels)
        result = []
        for k, (formula, label) in enumerate(zip(self.formulas, self.labels, strict=True)):
            if is_named and not renamings[k]:
                result.append(formula)
                continue
            index = formula.index if is_named else (*formula._full_index([None] * len(formula.axes)), label)
            result.append(
                Formula.of(
                    formula.name,
                    formula.title,
                    self.entries(k),
                    where,
                    formula.axes,
                    certificate=formula.certificate,
                    inputs=formula.inputs,
                    plan=formula.plan,
                    index=index,
                )
            )
        return result

    def layer(self, keys: tuple[Key, ...], position: int) -> Formula:
        return self.formulas[position][keys]

    def part(self, keys: tuple[Key, ...], positions: list[int], title: str) -> Formula:
        return stacked([self.layer(keys, k) for k in positions], [self.labels[k] for k in positions], title)

    def at_values(self, values: Mapping[Any, Any]) -> Formula | None:
        """The stack with values put in, if there is a quicker way to it than layer by layer."""
        return None

    def recipe(self) -> Recipe:
        return stacked_recipe([formula.recipe for formula in self.formulas], self.formulas[0].inputs, "J")


@dataclass(frozen=True, eq=False, repr=False)
class Stack(Formula):
    """`expr` and `where` are made on first use, if `expr` is given as None.

    With three axes, `expr` is a sympy array. In `_rows` there is one column for each layer.
    """

    layers: Layers = field(kw_only=True)

    def __post_init__(self) -> None:
        if self.__dict__["expr"] is None:
            del self.__dict__["expr"], self.__dict__["where"]

    def __getattr__(self, name: str) -> Any:
        if name not in ("expr", "where"):
            raise AttributeError(name)
        rows = list(zip(*map(self.layers.entries, range(self.shape[-1])), strict=True))
        is_array = len(self.axes) == 3
        expr = (
            sympy.ImmutableDenseNDimArray(flattened(rows), self.shape)
            if is_array
            else sympy.ImmutableMatrix(rows)
        )
        self.__dict__.update(expr=expr, where=self.layers.merged[0])
        return self.__dict__[name]

    @property
    def _rows(self) -> Rows:
        return flattened(self.expr.tolist()) if len(self.axes) == 3 else self.expr.tolist()

    @property
    def _printed(self) -> Printed:
        """The layers are written out only for the plain form."""
        return Printed(self.name, {}, self._with_abbreviations)

    def check(self) -> bool:
        if self.layers.are_rules and "expr" not in self.__dict__:
            assert isinstance(self.certificate, IsStack)
            formulas = self.layers.formulas
            is_in_order = self.certificate.is_in_order([formula.certificate for formula in formulas])
            return is_in_order and all(formula.check() for formula in formulas)
        return super().check()

    def is_defined(self) -> bool:
        return all(formula.is_defined() for formula in self.layers.formulas)

    def __getitem__(self, key: Key | tuple[Key, ...]) -> Formula:
        keys: tuple[Any, ...] = key if isinstance(key, tuple) else (key,)
        if Ellipsis in keys:
            at = keys.index(Ellipsis)
            keys = (*keys[:at], *[slice(None)] * (len(self.axes) - len(keys) + 1), *keys[at + 1 :])
        if len(keys) > len(self.axes):
            raise RatesymError(f"{self.name} takes at most {len(self.axes)} indices, not {len(keys)}.")
        *leading, last = keys + (slice(None),) * (len(self.axes) - len(keys))
        # Taking all of a rule would write out its entries.
        inner = () if all(part == slice(None) for part in leading) else tuple(leading)
        positions = positions_of(self.axes[-1], last.name if isinstance(last, sympy.Symbol) else last)
        if isinstance(last, slice):
            return self.layers.part(inner, positions, self.title)
        return self.layers.layer(inner, positions[0])

    def _each(self, operation: Callable[[Formula], Formula], remark: str = "") -> Formula:
        """Without a `remark`, the title gains what that of the first layer does."""
        results = [operation(formula) for formula in self.layers.formulas]
        before = self.layers.formulas[0].title
        if not remark and results[0].title.startswith(before):
            remark = results[0].title.removeprefix(before)
        return stacked(results, self.axes[-1], self.title + remark)

    def diff(self, *variables: str | sympy.Symbol | int) -> Formula:
        return self._each(lambda formula: formula.diff(*variables))

    def subs(
        self,
        values: Mapping[str | sympy.Symbol, ParameterValue] | str | sympy.Symbol | None = None,
        value: ParameterValue | None = None,
        /,
        **named: ParameterValue,
    ) -> Formula:
        is_named = values is None and value is None
        return (self.layers.at_values(named) if is_named else None) or self._each(
            lambda formula: formula.subs(values, value, **named)
        )

    def series(self, variable: str | sympy.Symbol, order: int = 3, *, around: ParameterValue = 0) -> Formula:
        return self._each(lambda formula: formula.series(variable, order, around=around))

    def limit(self, variable: str | sympy.Symbol, point: ParameterValue) -> Formula:
        return self._each(lambda formula: formula.limit(variable, point))

    def apply(self, function: Callable[[sympy.Expr], sympy.Expr]) -> Formula:
        if len(self.axes) < 3:
            return super().apply(function)
        return self._each(lambda formula: formula.apply(function), ", with a function applied to each entry")

    def sum(self, axis: int | None = None) -> Formula:
        if len(self.axes) < 3 or axis not in (None, *range(-3, 3)):
            return super().sum(axis)
        if axis is None or axis % 3 == 2:
            total = reduce(operator.add, self.layers.formulas)
            return total.sum() if axis is None else total
        return self._each(lambda formula: formula.sum(axis % 3), f", summed over axis {axis % 3}")

    def require_matrix(self, what: str) -> None:
        if len(self.axes) == 3:
            raise RatesymError(
                f"{what} needs a formula with at most two axes. Take one of {listed(self.axes[-1])} first, "
                f'as in J[:, :, "{self.axes[-1][0]}"].'
            )

    def transpose(self) -> Formula:
        self.require_matrix("A transpose")
        return super().transpose()

    def verify(self, claim: ClaimLike) -> Verification:
        self.require_matrix("verify")
        return super().verify(claim)

    def evalf(self, digits: int = 15, /, **values: ParameterValue) -> mpmath.mpf | mpmath.matrix:
        table = super().evalf(digits, **values)
        # mpmath has no array with three axes.
        return numpy.array(table.tolist(), object).reshape(self.shape) if len(self.axes) == 3 else table

    @property
    def _symbols(self) -> list[sympy.Symbol]:
        return list(dict.fromkeys(symbol for formula in self.layers.shown for symbol in formula._symbols))

    @property
    def _shown(self) -> list[sympy.Expr]:
        return list(dict.fromkeys(part for formula in self.layers.shown for part in formula._shown))

    def _equations(self) -> tuple[layout.Lines, layout.Lines]:
        main, definitions = zip(*(formula._equations() for formula in self.layers.shown), strict=True)
        return flattened(main), list({_content(line): line for line in flattened(definitions)}.values())

    def _sentences(self) -> list[Sentence]:
        sentences = (tuple(sentence) for formula in self.layers.shown for sentence in formula._sentences())
        return list(dict.fromkeys(sentences))

    def as_dict(self) -> dict[str, Json]:
        described: dict[str, Json] = {"title": self.title, "axes": [list(labels) for labels in self.axes]}
        if self.layers.are_rules:
            described["rule"] = str(self).partition("\n\n")[2]
            if (first := self.layers.formulas[0].as_dict())["formula"] is None:
                return described | {key: first[key] for key in ("formula", "where", "notes")}
        symbols = [*self.inputs.symbols, *self.inputs.ignored, *self.where]
        cells: list[Any] = [as_sympy(entry, symbols) for entry in flattened(self._rows)]
        for size in self.shape[:0:-1]:
            cells = in_rows(cells, size)
        where: Json = {symbol.name: as_sympy(value, symbols) for symbol, value in self.where.items()}
        return described | {"formula": cells, "where": where}


def _content(line: layout.Equation | layout.Drawn) -> Hashable:
    return (tuple(line[0]), line[1]) if isinstance(line, tuple) else tuple(line.text())


def stacked(formulas: Sequence[Formula], labels: Sequence[str], title: str) -> Formula:
    """The formulas have the same axes and parameters."""
    layers = Layers(formulas, tuple(labels))
    first = formulas[0]
    statement = f"for each of {listed(labels)}, {first.certificate.statement}"
    certificate = IsStack(statement, layers.certified, first.certificate.is_definition)
    axes = (*first.axes, layers.labels)
    return Stack("J", title, None, {}, axes, certificate, first.inputs, layers.recipe, layers=layers)
