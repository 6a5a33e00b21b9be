"""From a claim, in any of the forms that users give, to its entries in a result's own symbols."""

import graphlib
import itertools
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any, SupportsFloat

import flint
import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Where, needed
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.simplex import Simplex
from ratesym.checks.claims import Claimed, Position
from ratesym.checks.equality import size_of
from ratesym.core.errors import RatesymError, TooLargeError, listed, located, notify, shortened, suggestion
from ratesym.core.names import joined, look, spelled
from ratesym.data.alphabets import default_states
from ratesym.data.labels import is_numbering
from ratesym.formulas.formula import Axes, Formula
from ratesym.io.claims import (
    Statement,
    items,
    parse_claim,
    parse_plain_table,
    parse_vector,
    plain_arithmetic,
    plain_names,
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
MAX_DEPTH = 60
MAX_NODES = 10**6
MAX_BITS = 10**6
_UNCLAIMED = ("", "?", "*", "-", ".", "...", "…", "NA")
_INDICES = ("i", "j")
_CALLS = {*FORMULA_FUNCTIONS, "min", "max", "piecewise", "eq", "ne"}


@dataclass(frozen=True)
class Form:
    """What is being claimed: its letters, axes and symbols. `synonyms` are other names that it may use."""

    heads: tuple[str, ...]
    axes: Axes
    symbols: Sequence[sympy.Symbol]
    synonyms: Mapping[str, sympy.Expr] = field(default_factory=dict)
    simplex: Simplex = field(default_factory=Simplex)


@dataclass(frozen=True)
class WithValues:
    """A claim about a model in which some parameters, which it may still mention, were given values."""

    claim: ClaimLike
    values: Mapping[str, sympy.Expr]


def _key(name: str) -> str:
    """The same for pi_A, piA and π_A."""
    return look(name).replace("_", "")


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
            self._put(self._position(whole), cell)

    def _read_mapping(self, claim: Mapping[Any, Any]) -> None:
        for key, value in claim.items():
            if isinstance(value, Mapping):
                self._read_mapping({(key, column): cell for column, cell in value.items()})
            elif isinstance(key, tuple):
                self._put(self._position(key), value)
            elif at := self._target(str(key)) or self._labels(str(key)):
                self._put(self._position(at), value)
            elif not self.form.axes and _key(str(key)) in self.form.heads:
                self._put((), value)
            elif isinstance(key, int):
                self._put(self._position([key]), value)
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
        written = parse_claim(text)
        wholes = [written.rest] if written.rest.strip() else []
        rules = []
        for statement in written.statements:
            with located(statement.place):
                for target in map(plain_names, statement.targets):
                    name = re.sub(r"\((?:t|n)\)$", "", target)
                    if self._is_whole(name, statement.value):
                        wholes.append(statement.value)
                    elif labels := self._target(name):
                        if self._is_rule(labels):
                            rules.append((labels, statement))
                        else:
                            self._put(self._position(labels), statement.value)
                    else:
                        self._define(name, self._expression(statement.value))
        for labels, statement in sorted(rules, key=lambda rule: (rule[1].scope == "rest", len(set(rule[0])))):
            with located(statement.place):
                self._apply(labels, statement)
        if not (wholes or self._entries or self.form.axes) and (last := self._only_unused()):
            self._entries[()] = self._definitions.pop(last)
        if not (wholes or self._entries) and len(self.form.axes) == 1:  # Such as A = 1/4
            for state in self.form.axes[0]:
                self._put(self._position([state]), self._definitions.pop(state, None))
        if len(wholes) > 1 or (wholes and self._entries):
            raise RatesymError(
                f"'{shortened(wholes[0].strip().splitlines()[0])}' is a second claim, or is not an equation. "
                "Give one table or one set of equations, and begin a comment with #."
            )
        for whole in wholes:
            self._read_whole(whole)

    def _is_whole(self, name: str, value: str) -> bool:
        """Whether this names the whole result. Its other letters are often abbreviations, as p is."""
        letters = self.form.heads[:1] if self.form.axes and "," not in value else self.form.heads
        name = name.replace(" ", "") if self.form.axes else name.replace(" ", "").partition("(")[0]
        is_symbol = any(_key(symbol.name) == _key(name) for symbol in self.form.symbols)
        return _key(name) in map(_key, letters[:1] if is_symbol else letters)

    def _only_unused(self) -> str | None:
        """A scalar may have any name, if it is the one definition that no other uses."""
        used = {_key(s.name) for value in self._definitions.values() for s in value.free_symbols}
        unused = [name for name in self._definitions if _key(name) not in used]
        return unused[0] if len(unused) == 1 else None

    def _read_whole(self, text: str) -> None:
        axes = self.form.axes
        if not axes:
            self._put((), text.strip())
        elif len(axes) == 1:
            self._read(parse_vector(text, axes[0]))
        elif re.fullmatch(r"(?s)\s*(?:Matrix\()?\[\s*\[.*\]\s*,\s*\[.*\]\s*,?\s*\]\)?\s*", text):
            self._read_lists([items(row) for row in items(text) if row])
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

    def _labels(self, text: str, indices: tuple[str, ...] = ()) -> list[str] | None:
        """The labels in a subscript such as AG, A,G or on_off."""
        axes = self.form.axes
        if len(axes) == 1:
            return [text] if text in (*axes[0], *indices) else None
        for cut in range(1, len(text) if len(axes) == 2 else 0):
            for second in (text[cut:], re.sub(r"^\s*(?:[,_>→]|->)\s*", "", text[cut:])):
                if text[:cut] in (*axes[0], *indices) and second in (*axes[1], *indices):
                    return [text[:cut], second]
        return None

    def _target(self, name: str) -> list[str] | None:
        """The labels of the entry that a name such as P[A,G] or P_AG stands for."""
        name = re.sub(r"\((?:t|n)\)", "", name).replace("][", ",")
        if not self.form.axes:
            return None
        if found := re.fullmatch(r"(\w+)[\[(](.+?)(?:[;|]\s*t)?[\])]", name):
            if spelled(found[1]) not in self.form.heads:
                return None
            inside = re.sub("[\"']", "", found[2]).strip()
            return self._labels(inside, _INDICES) or [label.strip() for label in inside.split(",")]
        for cut in range(1, len(name)):
            if spelled(name[:cut]) in self.form.heads:
                subscript = name[cut:].removeprefix("_")
                if spelled(name[:cut]) == self.form.heads[0] and subscript[:1] in "₀₁₂₃₄₅₆₇₈₉":
                    subscript = spelled(subscript)
                # pi_T is not p[i,T].
                may_be_rule = name[cut] == "_" or subscript in ("ii", "ij")
                if labels := self._labels(subscript, _INDICES if may_be_rule else ()):
                    return labels
        return None

    def _is_rule(self, labels: list[str]) -> bool:
        return any(x in _INDICES and x not in axis for x, axis in zip(labels, self.form.axes, strict=False))

    def _apply(self, labels: list[str], statement: Statement) -> None:
        """A rule fills the entries that are not yet claimed. Without a δ, P[i,j] is for j other than i."""
        has_delta = re.search(r"(?:δ|delta)[_\[(]", statement.value)
        is_off = statement.scope == "off" or not (statement.scope or has_delta)
        is_used = False
        for whole in itertools.product(*self.form.axes):
            indices = dict(zip(labels, whole, strict=False))
            if [indices[x] if x in _INDICES else x for x in labels] != list(whole):
                continue
            is_diagonal = len(whole) == 2 and whole[0] == whole[1]
            if (is_diagonal and is_off and len(indices) == 2) or (
                statement.scope == "diagonal" and not is_diagonal
            ):
                continue
            if (at := self._position(whole)) not in self._entries:
                self._entries[at] = self._parsed(statement.value, indices)
                is_used = True
        if not is_used:
            raise RatesymError("Every entry that this could be about is claimed on another line. Remove one.")

    def _position(self, labels: Sequence[Any]) -> Position:
        axes = self.form.axes
        if len(labels) != len(axes):
            raise RatesymError(f"An entry of {self.form.heads[0]} has {len(axes)} labels, not {len(labels)}.")
        places = []
        for label, axis in zip(labels, axes, strict=True):
            if isinstance(label, int) and 0 <= label < len(axis):
                places.append(label)
            elif str(label) in axis:
                places.append(axis.index(str(label)))
            else:
                raise RatesymError(f"There is no state {shortened(label)}. The states are {listed(axis)}.")
        return tuple(places)

    def _name(self, at: Position) -> str:
        labels = ",".join(axis[k] for axis, k in zip(self.form.axes, at, strict=True))
        return f"{self.form.heads[0]}[{labels}]" if at else self.form.heads[0]

    def _put(self, at: Position, cell: Any) -> None:
        if cell is None or (isinstance(cell, str) and cell.strip() in _UNCLAIMED):
            return
        with located(self._name(at)):
            value = self._expression(cell)
            if self._entries.setdefault(at, value) != value:
                raise RatesymError("It is claimed twice, in different ways. Keep one.")

    def _define(self, name: str, value: sympy.Expr) -> None:
        if not re.fullmatch(r"[^\W\d]\w*", name):
            example = self._name((0,) * len(self.form.axes))
            raise RatesymError(f"'{shortened(name)}' is neither a name nor an entry such as {example}.")
        if self._definitions.setdefault(name, value) != value:
            raise RatesymError(f"{name} is defined twice, in different ways. Keep one.")

    def _expression(self, cell: Any) -> sympy.Expr:
        if isinstance(cell, str):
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
                return "entry_" + "_".join(map(str, self._position(labels)))
            return f"{head}_{joined(labels).replace(',', '_')}"

        text = re.sub(r"\b(δ|delta|P)\((\w+, ?\w+)\)", r"\1[\2]", plain_names(text))
        text = re.sub(r"([^\W\d]\w*)\[([^\]()*/+]+)\]|([^\W\d_]+)_([ij](?:_?[ij])?)\b", subscripted, text)
        self._note_decimals(text)
        return parse_expression(plain_arithmetic(text, _CALLS), FORMULA_FUNCTIONS)

    def _meaning(self, name: str) -> sympy.Expr:
        """An exact spelling wins, and the user's own definitions win over the usual names."""
        own = {name: self._stand_in(name) for name in self._definitions}
        symbols = {symbol.name: symbol for symbol in self.form.symbols}
        for spell in (str, _key):
            for table in (symbols, own, self._values):
                if found := [value for known, value in table.items() if spell(known) == spell(name)]:
                    return self._in_symbols(found[0]) if table is self._values else found[0]
        if re.fullmatch(r"entry(_\d+)+", name) or (labels := self._target(name)):
            is_placed = name.startswith("entry_")
            at = tuple(map(int, name.split("_")[1:])) if is_placed else self._position(labels or [])
            if at in self._entries:
                return self._stand_in(self._name(at))
            if is_placed:
                raise RatesymError(f"{self._name(at)} is used, but no formula is given for it.")
        usual = {**self.form.synonyms, "e": sympy.E, "E": sympy.E, "pi": sympy.pi, "I": sympy.I}
        if found := [value for known, value in usual.items() if _key(known) == _key(name)]:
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
            example = self._name((0,) * len(self.form.axes))
            others = f" It only defines {listed(self._definitions)}." if self._definitions else ""
            raise RatesymError(
                f"Nothing is claimed.{others} Write at least one entry, as in '{example} = …'."
            )
        parameters = {_key(symbol.name): symbol for symbol in self.form.symbols}
        simplex = self.form.simplex
        for name, value in list(self._definitions.items()):  # Such as pi_T = 1 - pi_A - pi_C - pi_G
            if (symbol := parameters.get(_key(name))) in simplex.symbols:
                value = value.xreplace({s: parameters.get(_key(s.name), s) for s in value.free_symbols})
                if value == simplex.total - sympy.Add(*simplex.symbols) + symbol:
                    del self._definitions[name]
        if taken := [name for name in self._definitions if _key(name) in parameters]:
            raise RatesymError(
                f"{taken[0]} is a parameter, so the claim cannot define it. Rename your abbreviation, or "
                "give the model that value with subs or --set."
            )
        written = self._definitions | {self._name(at): entry for at, entry in self._entries.items()}
        converted: dict[sympy.Expr, sympy.Expr] = {}
        for name, value in written.items():
            if value not in converted:
                with located(name):
                    converted[value] = self._in_symbols(value)
        values = {
            self._stand_ins[name]: converted[written[name]] for name in written if name in self._stand_ins
        }
        entries = {at: converted[entry] for at, entry in sorted(self._entries.items())}
        where = needed(entries.values(), _in_order(values))
        if unused := [name for name in self._definitions if self._stand_ins.get(name) not in where]:
            notify(f"The claim defines {listed(unused)}, but no entry uses that, so it was not checked.")
        _refuse_huge_powers(entries.values(), where, self.form.symbols)
        copies = {symbol: value for symbol, value in where.items() if "[" in symbol.name and value.is_Atom}
        return Claimed(entries, where).replacing({s: v for s, v in copies.items() if v not in where})


def _in_order(values: Where) -> Where:
    """Each definition after those that it uses."""
    uses = {symbol: sorted(value.free_symbols & values.keys(), key=str) for symbol, value in values.items()}
    try:
        order = list(graphlib.TopologicalSorter(uses).static_order())
    except graphlib.CycleError as error:
        circle = " uses ".join(symbol.name for symbol in reversed(error.args[1]))
        raise RatesymError(f"The definitions go in a circle: {circle}.") from None
    depths: dict[sympy.Symbol, int] = {}
    for symbol in order:
        depths[symbol] = 1 + max((depths[used] for used in uses[symbol]), default=0)
        if depths[symbol] > MAX_DEPTH:
            raise RatesymError(f"The definition of {symbol.name} rests on others more than {MAX_DEPTH} deep.")
    return {symbol: values[symbol] for symbol in order}


def _refuse_huge_powers(entries: Iterable[sympy.Expr], where: Where, symbols: Sequence[sympy.Symbol]) -> None:
    """The parser limits each power, but abbreviations can pile them up, and sympy would multiply them out."""
    balls = Balls(dict.fromkeys(symbols, sympy.Rational(3, 11)) | where)

    @cache
    def measure(node: sympy.Basic) -> tuple[float, bool]:
        """About how many bits it could take, and whether it holds a logarithm."""
        if node in where:
            return measure(where[node])
        if not node.args:
            return max(abs(node.p), node.q).bit_length() if node.is_Rational else 1, False
        sizes, logarithms = zip(*map(measure, node.args), strict=True)
        bits = sum(sizes) if node.is_Mul else max(sizes)
        if bits <= MAX_BITS and (node.is_Pow or (isinstance(node, sympy.exp) and any(logarithms))):
            exponent = abs(flint.acb(balls.value(node.exp)))
            bits = max(bits, sizes[0] * float(exponent.mid())) if exponent.is_finite() else bits
        if bits > MAX_BITS:
            raise TooLargeError("Written out, the claim has a power that is too high to compute with.")
        return bits, any(logarithms) or isinstance(node, sympy.log)

    with precision(64):
        for part in (*where.values(), *entries):
            measure(part)


def _is_path(text: str) -> bool:
    looks_like_one = re.fullmatch(r"[^=\n*()]*\w\.[a-z]{2,4}", text)
    return bool(looks_like_one) or ("\0" not in text and os.path.isfile(text))
