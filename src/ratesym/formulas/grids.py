"""A matrix drawn with its labels, where that fits on a line."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field

import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.field import Rows
from ratesym.algebra.indexed.notation import Sentence
from ratesym.algebra.linear import flattened
from ratesym.core.names import Namer
from ratesym.formulas import layout
from ratesym.formulas.layout import Equation, Name
from ratesym.formulas.printers import as_latex, as_text, latex_word

_MOST_COLUMNS = 20
_MOST_ROWS = 24
# What the space between two columns takes of a page's width, in letters.
_COLUMN_GAP = 2.5
_DIAGONAL_NOTE = ("Each diagonal entry makes its row sum to 0.",)

# None is a diagonal entry that is left for the reader to fill in.
Cells = list[list[sympy.Expr | None]]


@dataclass(frozen=True)
class _Drawing:
    """A factor, times the cells, whose own names are defined below."""

    factor: sympy.Expr
    cells: Cells
    definitions: list[Equation] = field(default_factory=list)

    @property
    def notes(self) -> list[Sentence]:
        return [_DIAGONAL_NOTE] if None in flattened(self.cells) else []


@dataclass(frozen=True)
class Grid:
    """`down` and `across` label the rows and columns. A name for repeated entries is none of those `taken`.

    Where no drawing fits, it is a list of equations.
    """

    name: str
    rows: Rows
    down: Sequence[str]
    across: Sequence[str]
    variables: tuple[sympy.Symbol, ...] = ()
    taken: Sequence[sympy.Symbol] = ()

    def _drawings(self) -> Iterator[_Drawing]:
        """The plainest first."""
        if len(self.across) > _MOST_COLUMNS or len(self.down) > _MOST_ROWS:
            return
        entries = [entry for entry in flattened(self.rows) if entry != 0]
        shared = (
            set.intersection(*(set(sympy.Mul.make_args(entry)) for entry in entries)) if entries else set()
        )
        factor = sympy.Mul(*(part for part in shared if part.is_Symbol))
        if len({entry.as_coeff_Mul()[1] for entry in entries}) == 1:
            factor = sympy.S.One
        cells: Cells = [[entry / factor if factor != 1 else entry for entry in row] for row in self.rows]
        yield _Drawing(factor, cells)
        is_square = list(self.down) == list(self.across)
        is_plain = not any(entry.has(sympy.Function, sympy.RootSum) for entry in entries)
        if is_square and is_plain and all(sympy.expand(sympy.Add(*row)) == 0 for row in cells):
            yield _Drawing(factor, [[*row[:i], None, *row[i + 1 :]] for i, row in enumerate(cells)])
        long = [entry for entry in dict.fromkeys(entries) if not entry.is_Atom]
        if 2 * len(long) <= len(entries):
            namer = Namer(symbol.name for symbol in (*self.taken, *symbols_in(entries)))
            letter = self.name.split()[-1].partition("_")[0].rstrip("⁻¹ⁿ")
            stem = letter.lower() if namer.stem(letter.lower()) == letter.lower() else letter
            prefix = self.name.removesuffix(self.name.split()[-1])
            names = {entry: sympy.Symbol(namer.fresh(f"{prefix}{stem}_{k}")) for k, entry in enumerate(long)}
            definitions: list[Equation] = [([Name(name.name)], entry) for entry, name in names.items()]
            yield _Drawing(sympy.S.One, [[names.get(e, e) for e in row] for row in self.rows], definitions)

    def _equations(self) -> list[Equation]:
        labels = itertools.product(*([self.down] if any(self.down) else []), self.across)
        return layout.grouped(self.name, dict(zip(labels, flattened(self.rows), strict=True)), self.variables)

    def _table(self, drawing: _Drawing, show: Callable[[sympy.Expr], str], blank: str) -> list[list[str]]:
        forms = {cell: blank if cell is None else show(cell) for cell in set(flattened(drawing.cells))}
        return [[forms[cell] for cell in row] for row in drawing.cells]

    def _widths(self, table: list[list[str]]) -> list[int]:
        return [max(map(len, column)) for column in zip(self.across, *table, strict=True)]

    def _in_columns(self, table: list[list[str]]) -> list[str]:
        widths = self._widths(table)
        margin = max(len(label) + 1 if label else 0 for label in self.down)
        header, *rows = (
            "  ".join(map(str.center, row, widths, strict=False)) for row in (self.across, *table)
        )
        body = (f"{label:<{margin}}[ {row} ]" for label, row in zip(self.down, rows, strict=True))
        return [f"{'':<{margin}}  {header}".rstrip(), *body]

    def text(self) -> list[str]:
        for drawing in self._drawings():
            table = self._table(drawing, as_text, "*")
            start = f"  {Name(self.name, variables=self.variables).text()} = "
            if drawing.factor != 1:
                start += f"{as_text(drawing.factor)} · "
            drawn = self._in_columns(table)
            if len(start) + len(drawn[1]) <= layout.TEXT_WIDTH:
                # Beside the header, the name cannot be read as a factor of the first row's label.
                beside = 0 if any(self.down) else 1
                lines = [(start if k == beside else " " * len(start)) + row for k, row in enumerate(drawn)]
                below = [*layout.text_lines(drawing.definitions), *map(layout.text_sentence, drawing.notes)]
                return [*lines, *([""] if below else []), *below]
        return layout.text_lines(self._equations())

    def latex(self) -> list[str]:
        """Rows for an amsmath alignment."""
        for drawing in self._drawings():
            widths = self._widths(self._table(drawing, lambda cell: "x" * layout.width(cell), "x"))
            margin = max(map(len, self.down)) + layout.width(drawing.factor)
            if margin + sum(widths) + _COLUMN_GAP * len(widths) > layout.PAGE_WIDTH:
                continue
            rows = [["", *map(latex_word, self.across)]]
            for label, cells in zip(self.down, self._table(drawing, as_latex, r"\ast"), strict=True):
                rows.append([latex_word(label) if label else "", *cells])
            header, *body = (" & ".join(row) for row in rows)
            separator = " \\\\\n"
            array = (
                f"\\begin{{array}}{{c|{'c' * len(widths)}}}\n\\vphantom{{\\Big(}}{header}{separator}\\hline\n"
            )
            # A little height, so that fractions in neighbouring rows do not touch.
            array += separator.join(rf"\vphantom{{\Big(}}{row}" for row in body) + "\n\\end{array}"
            front = "" if drawing.factor == 1 else rf"{as_latex(drawing.factor)} \cdot "
            notes = flattened(list(map(layout.latex_sentence, drawing.notes)))
            left = Name(self.name, variables=self.variables).latex()
            return [f"{left} &= {front}{array}", *layout.latex_lines(drawing.definitions), *notes]
        return layout.latex_lines(self._equations())
