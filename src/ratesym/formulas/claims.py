"""From a claim, in any of the forms that users give, to its entries in a result's own symbols."""

import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, SupportsFloat

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Where, needed
from ratesym.checks.claims import Claimed, Position
from ratesym.checks.equality import size_of
from ratesym.core.errors import RatesymError, TooLargeError, listed, located, notify, shortened, suggestion
from ratesym.core.names import joined, spelled
from ratesym.data.alphabets import default_states
from ratesym.data.labels import is_numbering
from ratesym.formulas.claim_form import INDICES, Form, name_key
from ratesym.formulas.claim_limits import in_order, refuse_huge_powers
from ratesym.formulas.formula import Formula
from ratesym.io.claim_notation import NAME, Macro, plain_arithmetic, plain_names, with_calls_written_out
from ratesym.io.claims import (
    Statement,
    Written,
    bracketed_rows,
    parse_claim,
    parse_plain_table,
    parse_vector,
    printed_body,
)
from ratesym.io.expressions import FORMULA_FUNCTIONS, exact, parse_expression
from ratesym.io.spreadsheets import table_text
from ratesym.io.tables import parse_table
lazy from ratesym.data.inputs import MatrixLike

type Cell = SupportsFloat | str | sympy.Expr | Formula | None
type ClaimLike = (
    Cell
    | os.PathLike[str]
    | MatrixLike
    | Sequence[Cell]
    | Sequence[Sequence[Cell]]
    | Mapping[str, Cell]
    | Mapping[tuple[str, str], Cell]
)
MAX_FILE_BYTES = 10**6
MAX_NODES = 10**6
_UNCLAIMED = ("", "?", "*", "-", ".", "...", "…", "NA")
_UNREADABLE = re.compile(r"[ΣΠ]\[|⟨|\b[ij]₁|\bmod\b|gamma_mean_below|\bif\s+\S+ [<>]")
_CALLS = {*FORMULA_FUNCTIONS, "min", "max", "piecewise", "eq", "ne"}


@dataclass(frozen=True)
class WithValues:
    """A claim about a model in which some parameters, which it may still mention, were given values."""

    claim: ClaimLike
    values: Mapping[str, sympy.Expr]


class Reading:
    """`claimed` is the result. `decimals` has the unit in the last place of each decimal that was typed."""

    def __init__(self, claim: ClaimLike | WithValues, form: Form) -> None:
        self.form = form
        self.decimals: dict[sympy.Rational, sympy.Rational] = {}
        self.is_by_position = False
        self._entries: dict[Position, sympy.Expr] = {}
        self._definitions: dict[str, sympy.Expr] = {}
        self._values: Mapping[str, sympy.Expr] = {}
        self._stand_ins: Where = {}
        self._macros: dict[str, Macro] = {}
        self._names = {symbol.name for symbol in form.symbols}
        if isinstance(claim, WithValues):
            self._values = claim.values
            claim = claim.claim
        if isinstance(claim, os.PathLike) or (isinstance(claim, str) and _is_path(claim)):
            with table_text(os.fspath(claim), MAX_FILE_BYTES) as text:
                self._read_text(text)
                self.claimed = self._resolved()
        else:
            self._read(claim)
            self.claimed = self._resolved()

    def _read(self, claim: Any) -> None:
        axes = self.form.axes
        if isinstance(claim, Formula):
            self._read_formula(claim)
        elif isinstance(claim, str):
            self._read_text(claim)
        elif isinstance(claim, Mapping):
            self._read_mapping(claim)
        elif hasattr(claim, "to_dict") and axes:  # pandas
            is_labelled = set(map(str, claim.index)) <= set(axes[0])
            table = claim.to_dict("index") if hasattr(claim, "columns") else claim.to_dict()
            self._read(table if is_labelled else claim.to_numpy())
        elif axes:
            self._read_lists(claim.tolist() if hasattr(claim, "tolist") else claim)
        else:
            self._put((), claim)

    def _read_formula(self, formula: Formula) -> None:
        cells = list(formula.expr) if formula.axes else [formula.expr]
        for symbol, definition in formula.where.items():
            self._definitions[symbol.name] = definition
        is_part = len(formula.index) == len(self.form.axes) > len(formula.axes)
        for labels, cell in zip(itertools.product(*formula.axes), cells, strict=True):
            free = iter(labels)
            whole = [next(free) if label is None else label for label in formula.index] if is_part else labels
            self._put(self.form.position(whole), cell)

    def _read_mapping(self, claim: Mapping[Any, Any]) -> None:
        for key, value in claim.items():
            if isinstance(value, Mapping):
                self._read_mapping({(key, column): cell for column, cell in value.items()})
            elif isinstance(key, tuple):
                self._put(self.form.position(key), value)
            elif at := self.form.target(str(key)) or self.form.labels(str(key)):
                self._put(self.form.position(at), value)
            elif not self.form.axes and name_key(str(key)) in self.form.heads:
                self._put((), value)
            elif isinstance(key, int):
                self._put(self.form.position([key]), value)
            else:
                with located(str(key)):
                    self._define(str(key), self._expression(value))

    def _read_lists(self, cells: Any) -> None:
        shape = [len(labels) for labels in self.form.axes]
        wanted = f"Expected {' rows of '.join(map(str, shape))} entries, for {listed(self.form.axes[-1])}"
        if not isinstance(cells, Iterable):
            raise RatesymError(f"{wanted}, not {shortened(cells)}. To claim only some, give a dict.")
        rows = [
            list(row) if isinstance(row, Iterable) and not isinstance(row, str) else [row] for row in cells
        ]
        flat = [cell for row in rows for cell in row]
        is_line = len(rows) in (1, len(flat))
        if len(flat) != math.prod(shape) or not (
            is_line if len(shape) == 1 else all(len(row) == shape[-1] for row in rows)
        ):
            found = len(flat) if is_line else f"rows of {listed(map(len, rows))}"
            raise RatesymError(f"{wanted}, but found {found}. Write None or ? where you claim nothing.")
        self.is_by_position = True
        for at, cell in zip(itertools.product(*map(range, shape)), flat, strict=True):
            self._put(at, cell)

    def _read_text(self, text: str) -> None:
        body = printed_body(text)
        if body and (own := self.form.own()) is not None and body == printed_body(str(own)):
            self._read_formula(own)
        elif body and (found := _UNREADABLE.search(text)):
            raise RatesymError(
                f"This is not the text that ratesym prints for this model, and its notation '{found[0]}' "
                "cannot be read otherwise. Write out the entries that you claim, as explicit() does."
            )
        else:
            self._read_written(parse_claim(text))

    def _without_functions(self, statements: list[Statement]) -> list[Statement]:
        """Notes each definition such as E(x) = exp(-x*t), which may come after its use."""
        others = []
        for statement in statements:
            target = plain_names(statement.targets[0])
            self._names.add(target)
            found = re.fullmatch(rf"({NAME})\(({NAME}(?:, *{NAME})*)\)", target)
            is_call = found and found[2] not in ("t", "n") and len(statement.targets) == 1
            if not (found and is_call) or self.form.target(target) or self.form.is_whole(target, ""):
                others.append(statement)
                continue
            macro = Macro(tuple(re.split(", *", found[2])), plain_names(statement.value))
            if self._macros.setdefault(found[1], macro) != macro:
                raise RatesymError(f"{statement.place}: {found[1]} is defined twice. Keep one.")
        if len(statements) > len(others) and not self.form.axes:
            # A scalar may have any name, as in K(P, Q) = …
            texts = " ".join(plain_names(statement.value) for statement in statements)
            for name in [name for name in self._macros if f"{name}(" not in texts]:
                others.append(Statement(name, (name,), self._macros.pop(name).body))
        return others

    def _read_written(self, written: Written) -> None:
        wholes = [written.rest] if written.rest.strip() else []
        rules = []
        for statement in self._without_functions(written.statements):
            with located(statement.place):
                for target in map(plain_names, statement.targets):
                    name = re.sub(r"\((?:t|n)\)$", "", target)
                    if self.form.is_whole(name, statement.value):
                        wholes.append(statement.value)
                    elif labels := self.form.target(name):
                        if self.form.is_rule(labels):
                            rules.append((labels, statement))
                        else:
                            self._put(self.form.position(labels), statement.value)
                    else:
                        self._define(name, self._expression(statement.value))
        for labels, statement in sorted(rules, key=lambda rule: (rule[1].scope == "rest", len(set(rule[0])))):
            with located(statement.place):
                self._apply(labels, statement)
        if not (wholes or self._entries or self.form.axes) and (last := self._only_unused()):
            self._entries[()] = self._definitions.pop(last)
        if not (wholes or self._entries) and len(self.form.axes) == 1:  # Such as A = 1/4
            for state in self.form.axes[0]:
                self._put(self.form.position([state]), self._definitions.pop(state, None))
        if len(wholes) > 1 or (wholes and self._entries):
            raise RatesymError(
                f"'{shortened(wholes[0].strip().splitlines()[0])}' is a second claim, or is not an equation. "
                "Give one table or one set of equations, and begin a comment with #."
            )
        for whole in wholes:
            self._read_whole(whole)

    def _only_unused(self) -> str | None:
        """A scalar may have any name, if it is the one definition that no other uses."""
        used = {name_key(s.name) for value in self._definitions.values() for s in value.free_symbols}
        unused = [name for name in self._definitions if name_key(name) not in used]
        return unused[0] if len(unused) == 1 else None

    def _read_whole(self, text: str) -> None:
        axes = self.form.axes
        if not axes:
            self._put((), text.strip())
        elif len(axes) == 1:
            self._read(parse_vector(text, axes[0]))
        elif rows := bracketed_rows(text, len(axes[0])):
            self._read_lists(rows)
        elif plain := parse_plain_table(text, axes[0]):
            self._read(plain)
        else:
            table = parse_table(text, has_scale=True)
            words = set(re.split(r"[\s,;|\"']+", text.upper()))
            is_default = table.labels == tuple(default_states(len(table.labels)))
            has_labels = not is_default or set(table.labels) <= words
            if has_labels and (set(table.labels) <= set(axes[0]) or not is_numbering(table.labels)):
                for row, cells in zip(table.labels, table.cells, strict=True):
                    self._read_mapping({row: dict(zip(table.labels, cells, strict=True))})
            else:
                self._read_lists(table.cells)

    def _apply(self, labels: list[str], statement: Statement) -> None:
        """A rule fills the entries that are not yet claimed. Without a δ, P[i,j] is for j other than i."""
        has_delta = re.search(r"(?:δ|delta)[_\[(]", statement.value)
        is_off = statement.scope == "off" or not (statement.scope or has_delta)
        is_used = False
        for whole in itertools.product(*self.form.axes):
            indices = dict(zip(labels, whole, strict=False))
            if [indices[x] if x in INDICES else x for x in labels] != list(whole):
                continue
            is_diagonal = len(whole) == 2 and whole[0] == whole[1]
            if (is_diagonal and is_off and len(indices) == 2) or (
                statement.scope == "diagonal" and not is_diagonal
            ):
                continue
            if (at := self.form.position(whole)) not in self._entries:
                self._entries[at] = self._parsed(statement.value, indices)
                is_used = True
        if not is_used:
            raise RatesymError("Every entry that this could be about is claimed on another line. Remove one.")

    def _put(self, at: Position, cell: Any) -> None:
        if cell is None or (isinstance(cell, str) and cell.strip() in _UNCLAIMED):
            return
        with located(self.form.name(at)):
            value = self._expression(cell)
            if self._entries.setdefault(at, value) != value:
                raise RatesymError("It is claimed twice, in different ways. Keep one.")

    def _define(self, name: str, value: sympy.Expr) -> None:
        if not re.fullmatch(r"[^\W\d]\w*", name):
            example = self.form.name((0,) * len(self.form.axes))
            raise RatesymError(f"'{shortened(name)}' is neither a name nor an entry such as {example}.")
        if self._definitions.setdefault(name, value) != value:
            raise RatesymError(f"{name} is defined twice, in different ways. Keep one.")

    def _expression(self, cell: Any) -> sympy.Expr:
        if isinstance(cell, str):
            formula, *definitions = re.split(r",?\s+where\s+", cell, maxsplit=1)
            if (written := parse_claim("".join(definitions))).statements and not written.rest.strip():
                cell = formula
                for statement in written.statements:
                    for target in statement.targets:
                        self._define(plain_names(target), self._parsed(statement.value, {}))
            return self._parsed(cell, {})
        if isinstance(cell, Formula):
            cell = cell.explicit()
        if isinstance(cell, sympy.Expr) and size_of([cell], {}) > MAX_NODES:
            raise TooLargeError(f"It has more than {MAX_NODES:,} symbols and operations. Use abbreviations.")
        floats = cell.atoms(sympy.Float) if isinstance(cell, sympy.Expr) else [cell] * isinstance(cell, float)
        self._note_decimals(" ".join(repr(float(number)) for number in floats))
        return exact(cell)

    def _note_decimals(self, text: str) -> None:
        for found in re.finditer(r"(?<![\w.])\d{0,99}\.(\d{1,99})(?![\deE])", text):
            self.decimals[sympy.Rational(found[0])] = sympy.Rational(1, 10 ** len(found[1]))

    def _parsed(self, text: str, indices: Mapping[str, str]) -> sympy.Expr:
        def subscripted(found: re.Match[str]) -> str:
            head = found[1] or found[3]
            subscripts = re.findall(r"[^\s,'\"]+", found[2]) if found[1] else re.findall("[ij]", found[4])
            labels = tuple(indices.get(x, x) for x in subscripts)
            if head.lower() in _CALLS or not (found[1] or indices):
                return found[0]
            if spelled(head) == "delta" and len(labels) == 2:
                return f"({int(labels[0] == labels[1])})"
            if found[1] and spelled(head) in self.form.heads and len(labels) == len(self.form.axes):
                return "entry_" + "_".join(map(str, self.form.position(labels)))
            return f"{head}_{joined(labels).replace(',', '_')}"

        text = with_calls_written_out(plain_names(text), self._macros)
        text = re.sub(r"\b(δ|delta|P)\((\w+, ?\w+)\)", r"\1[\2]", text)
        text = re.sub(r"([^\W\d]\w*)\[([^\]()*/+]+)\]|([^\W\d_]+)_([ij](?:_?[ij])?)\b", subscripted, text)
        self._note_decimals(text)
        return parse_expression(plain_arithmetic(text, _CALLS, self._names), FORMULA_FUNCTIONS)

    def _meaning(self, name: str) -> sympy.Expr:
        """An exact spelling wins, and the user's own definitions win over the usual names."""
        own = {name: self._stand_in(name) for name in self._definitions}
        symbols = {symbol.name: symbol for symbol in self.form.symbols}
        for spell in (str, name_key):
            for table in (symbols, own, self._values):
                if found := [value for known, value in table.items() if spell(known) == spell(name)]:
                    return self._in_symbols(found[0]) if table is self._values else found[0]
        if re.fullmatch(r"entry(_\d+)+", name) or (labels := self.form.target(name)):
            is_placed = name.startswith("entry_")
            at = tuple(map(int, name.split("_")[1:])) if is_placed else self.form.position(labels or [])
            if at in self._entries:
                return self._stand_in(self.form.name(at))
            if is_placed:
                raise RatesymError(f"{self.form.name(at)} is used, but no formula is given for it.")
        usual = {
            **self.form.totals(),
            **self.form.synonyms,
            "e": sympy.E,
            "E": sympy.E,
            "pi": sympy.pi,
            "I": sympy.I,
        }
        if found := [value for known, value in usual.items() if name_key(known) == name_key(name)]:
            return found[0]
        known = f"The parameters are {listed(symbols, 20)}." if symbols else "There are no parameters."
        raise RatesymError(
            f"The name {name} is unknown.{suggestion(name, [*symbols, *own])} {known} "
            f"If it is your own abbreviation, define it, as in '{name} = …'."
        )

    def _stand_in(self, name: str) -> sympy.Symbol:
        return self._stand_ins.setdefault(name, sympy.Dummy(name))

    def _in_symbols(self, value: sympy.Expr) -> sympy.Expr:
        if calls := value.atoms(AppliedUndef):
            raise RatesymError(f"{listed(sorted(calls, key=str))} is only a name. Write out its formula.")
        if value.has(sympy.Sum, sympy.Product, sympy.Integral, sympy.Derivative, sympy.Limit):
            raise RatesymError("It holds a sum, integral, derivative or limit. Work that out with .doit().")
        meanings = {s: self._meaning(s.name) for s in sorted(value.free_symbols, key=str)}
        return value.xreplace({symbol: meaning for symbol, meaning in meanings.items() if meaning != symbol})

    def _resolved(self) -> Claimed:
        if not self._entries:
            example = self.form.name((0,) * len(self.form.axes))
            others = f" It only defines {listed(self._definitions)}." if self._definitions else ""
            raise RatesymError(
                f"Nothing is claimed.{others} Write at least one entry, as in '{example} = …'."
            )
        parameters = {name_key(symbol.name): symbol for symbol in self.form.symbols}
        simplex = self.form.simplex
        for name, value in list(self._definitions.items()):  # Such as pi_T = 1 - pi_A - pi_C - pi_G
            if (symbol := parameters.get(name_key(name))) in simplex.symbols:
                value = value.xreplace({s: parameters.get(name_key(s.name), s) for s in value.free_symbols})
                if value == simplex.total - sympy.Add(*simplex.symbols) + symbol:
                    del self._definitions[name]
        if taken := [name for name in self._definitions if name_key(name) in parameters]:
            raise RatesymError(
                f"{taken[0]} is a parameter, so the claim cannot define it. Rename your abbreviation, or "
                "give the model that value with subs or --set."
            )
        written = self._definitions | {self.form.name(at): entry for at, entry in self._entries.items()}
        converted: dict[sympy.Expr, sympy.Expr] = {}
        for name, value in written.items():
            if value not in converted:
                with located(name):
                    converted[value] = self._in_symbols(value)
        values = {
            self._stand_ins[name]: converted[written[name]] for name in written if name in self._stand_ins
        }
        entries = {at: converted[entry] for at, entry in sorted(self._entries.items())}
        where = needed(entries.values(), in_order(values))
        if unused := [name for name in self._definitions if self._stand_ins.get(name) not in where]:
            for name in unused:
                if re.match(rf"{re.escape(self.form.heads[0])}_", spelled(name)) and len(self.form.axes) == 2:
                    raise RatesymError(f"{name} is no entry. The states are {listed(self.form.axes[0])}.")
            notify(f"The claim defines {listed(unused)}, but no entry uses that, so it was not checked.")
        refuse_huge_powers(entries.values(), where, self.form.symbols)
        copies = {symbol: value for symbol, value in where.items() if "[" in symbol.name and value.is_Atom}
        return Claimed(entries, where).replacing({s: v for s, v in copies.items() if v not in where})


def _is_path(text: str) -> bool:
    looks_like_one = re.fullmatch(r"[^=\n*()]*\w\.[a-z]{2,4}", text)
    return bool(looks_like_one) or ("\0" not in text and os.path.isfile(text))
