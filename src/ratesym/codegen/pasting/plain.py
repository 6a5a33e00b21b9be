"""The plain export: the formula as it is printed, with no checks and no fallback."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import sympy

from ratesym.algebra.abbreviations import Definitions, cost, needed, symbols_in
from ratesym.algebra.balls import Computed
from ratesym.algebra.indexed.notation import Indexed
from ratesym.codegen.emitter import NoDoublePrecision
from ratesym.codegen.pasting.careful import with_routines
from ratesym.codegen.pasting.expressions import Printer, is_negative
from ratesym.codegen.pasting.listing import Listing, Names, functions_in
from ratesym.codegen.pasting.naming import spoken
from ratesym.codegen.pasting.rules import Loop, NoLoop
from ratesym.codegen.pasting.short_times import NoChangeRule, ShortTimes
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, TooLargeError

# Symbols and numbers in all the distinct entries and abbreviations.
MOST_TERMS = 20_000
_INSTEAD = "The default export, without plain=True or --plain, computes it numerically."
_STEMS = {"exp": "decay", "expm1": "change", "log": "logarithm", "log1p": "logarithm", "Pow": "power"}


@dataclass(frozen=True)
class Printed:
    """A formula as it is shown. `written_out` gives its entries, row by row, and their abbreviations.

    `where` has those that are printed, which are the `rule`'s if there is one.
    """

    letter: str
    where: Definitions
    written_out: Callable[[], tuple[list[sympy.Expr], Definitions]]
    rule: Indexed | None = None


def plain_listing(
    printed: Printed, recipe: Recipe, arguments: Sequence[str], entries: Sequence[str], names: Names
) -> Listing:
    """`entries` name the result's entries, and `names` gives the others."""
    writer = _Writer(recipe, arguments, names)
    try:
        try:
            if printed.rule is None or len(recipe.shape) != 2:
                raise NoLoop
            writer.write_loop(Loop(printed.rule))
        except NoLoop:
            writer.write_entries(*printed.written_out(), entries)
    except NoDoublePrecision:
        raise RatesymError(
            "This formula has no plain form, since it is not written out in real arithmetic: it has unsolved "
            f"roots, complex numbers, an equation to solve or entries that are only named. {_INSTEAD}"
        ) from None
    except TooLargeError:
        raise TooLargeError(
            f"This formula has no plain form, since its entries have over {MOST_TERMS:,} terms. {_INSTEAD}"
        ) from None
    body = "".join(f"\n    {line}" for line in writer.lines)
    source = "\n\n".join([*writer.printer.routines, f"def evaluate({', '.join([*arguments, 'out'])}):{body}"])
    *helpers, main = with_routines(functions_in(source))
    return Listing(helpers, main, "the formula as printed", has_status=False, notes=writer.notes())


class _Writer:
    def __init__(self, recipe: Recipe, arguments: Sequence[str], names: Names) -> None:
        self.recipe = recipe
        self.names = names
        self.lines: list[str] = []
        self.printer = Printer(dict(zip(recipe.parameters.symbols, arguments, strict=True)))
        self.printer.on_call = self._shared
        self._uses: Counter[sympy.Basic] = Counter()
        self._shown: list[sympy.Expr] = []
        self._where: Definitions = {}
        self._has_times = False

    def _shared(self, node: sympy.Expr, text: str) -> str:
        """A function's value that is used more than once is computed once."""
        if self._uses[node] < 2:
            return text
        stem = "special" if isinstance(node, Computed) else type(node).__name__
        self.printer.known[node] = name = self.names.numbered(_STEMS.get(stem, stem))
        self.lines.append(f"{name} = {text}")
        return name

    def _define(self, values: Iterable[sympy.Expr], times: ShortTimes) -> None:
        """Write the abbreviations that these values need."""
        values = list(dict.fromkeys(values))
        self._where = needed(values, times.where)
        self._shown = [*values, *self._where.values()]
        self._has_times = bool(times.small)
        self._uses.update(node for value in self._shown for node in sympy.preorder_traversal(value))
        # The printed names are handed out first, so that no other takes one.
        given = {symbol: self.names.fresh(spoken(symbol)) for symbol in self._where}
        for symbol, definition in self._where.items():
            self.lines.append(f"{given[symbol]} = {self.printer.text(definition)}")
            self.printer.known[symbol] = given[symbol]

    def _listed(self, values: Sequence[sympy.Expr], labels: Sequence[str]) -> str:
        """A list, in which each distinct value has the label of the first place that it is in."""
        texts: dict[sympy.Expr, str] = {}
        for value, label in zip(values, labels, strict=True):
            if value not in texts:
                texts[value] = text = self.printer.text(value)
                if not value.is_Atom and not text.isidentifier():
                    texts[value] = self.names.fresh(label)
                    self.lines.append(f"{texts[value]} = {text}")
        return f"listed({', '.join(texts[value] for value in values)})"

    def write_entries(self, entries: list[sympy.Expr], where: Definitions, labels: Sequence[str]) -> None:
        distinct = dict.fromkeys(entries)
        if sum(map(cost, [*distinct, *where.values()])) > MOST_TERMS:
            raise TooLargeError("")
        times = ShortTimes(self.recipe.parameters, where)
        steady = {entry: times.steady(entry) for entry in distinct}
        self._define(steady.values(), times)
        self.lines.append(f"out = {self._listed([steady[entry] for entry in entries], labels)}")

    def write_loop(self, loop: Loop) -> None:
        times = ShortTimes(self.recipe.parameters, loop.indexed.where)
        tables = dict.fromkeys((name, cells) for name, _, cells, _ in loop.lookups.values())
        body = loop.body
        if any(times.moves(cell) for _, cells in tables for cell in cells):
            # Its factors keep their digits. A sum of them might not.
            if not all(factor.as_base_exp()[0] in loop.lookups for factor in sympy.Mul.make_args(body)):
                raise NoLoop
        else:
            try:
                body = sympy.expand(times.start(body)) + times.change(body)
            except NoChangeRule:
                body = times.steady(body)
        steady = {table: [times.steady(cell) for cell in table[1]] for table in tables}
        self._define([body, *(cell for cells in steady.values() for cell in cells)], times)
        arrays = {}
        for (name, cells), values in steady.items():
            arrays[name, cells] = array = self.names.fresh(name)
            listing = self._listed(values, [f"{array.lower()}_{k}" for k in range(len(values))])
            self.lines.append(f"{array} = {listing}")
        counters = [self.names.fresh(letter) for letter in "ij"]
        indices = self._indices(loop, counters)
        for symbol, (name, length, cells, at) in loop.lookups.items():
            place = " + ".join(f"{indices.get(x, x)} * {length**k}" for k, x in enumerate(reversed(at)))
            self.printer.known[symbol] = f"{arrays[name, cells]}[{place}]"
        deltas = []
        for symbol, pair in loop.deltas.items():
            left, right = (indices.get(index, index) for index in pair)
            self.printer.known[symbol] = delta = self.names.fresh("delta")
            deltas.append(f"        {delta} = 1.0 if {left} == {right} else 0.0")
        # What is the same in every entry is computed before the loop, and nothing else may be.
        varying = {*loop.lookups, *loop.deltas}
        self._uses = Counter({node: 2 for node in self._uses if varying.isdisjoint(node.free_symbols)})
        entry = self.printer.text(body)
        rows, columns = self.recipe.shape
        self.lines += [
            f"for {counters[0]} in range({rows}):",
            f"    for {counters[1]} in range({columns}):",
            *deltas,
            f"        out[{counters[0]} * {columns} + {counters[1]}] = {entry}",
        ]

    def _indices(self, loop: Loop, counters: list[str]) -> dict[sympy.Expr, str]:
        """The text of each index, and the tables of coordinates that this needs."""
        tables: dict[tuple[int, ...], str] = {}
        indices = {}
        for symbol, (axis, values) in loop.indices.items():
            if values is not None and values not in tables:
                tables[values] = self.names.numbered("state")
                self.lines.append(f"{tables[values]} = positions({', '.join(map(str, values))})")
            indices[symbol] = counters[axis] if values is None else f"{tables[values]}[{counters[axis]}]"
        return indices

    def notes(self) -> tuple[str, ...]:
        """Where this formula loses accuracy, from what it divides by and how it depends on time."""
        parameters = self.recipe.parameters
        nodes = {node for value in self._shown for node in sympy.preorder_traversal(value)}
        divisors = {n.base for n in nodes if n.is_Pow and n.exp.is_negative and not n.base.is_number}
        sums = "".join(f", and {simplex.sum_message}" for simplex in parameters.simplices[:1])
        places = []
        if self.recipe.functions and any(map(self._subtracts, divisors)):
            places.append("where eigenvalues meet or another divisor nears 0, and can be NaN there")
        elif divisors:
            places.append("where a divisor nears 0, and can be NaN there")
        if self.recipe.functions and self._has_times:
            places.append(
                "in entries far below their terms: those of order t^2 at short times, or that have decayed"
            )
        else:
            places.append("where its terms nearly cancel")
        if any(type(node).__name__ in ("log", "log1p") for node in nodes) and not self.recipe.functions:
            places.append("where the argument of a logarithm nears 0")
        return (f"Input is not checked{sums}. It loses accuracy {'; and '.join(places)}.",)

    def _subtracts(self, divisor: sympy.Expr) -> bool:
        """Whether it is a difference of abbreviations or rates, as a gap between eigenvalues is."""
        parts = [divisor, *needed([divisor], self._where).values()]
        varying = {*self.recipe.parameters.frequencies, *self.recipe.parameters.symbols[:1]}
        return any(
            len(set(map(is_negative, node.args))) == 2 and varying.isdisjoint(symbols_in([node]))
            for part in parts
            for node in part.atoms(sympy.Add)
        )
