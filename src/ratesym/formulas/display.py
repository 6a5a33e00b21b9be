"""A formula as text, LaTeX, Markdown and JSON."""

import itertools
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sympy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.field import Rows
from ratesym.algebra.indexed.notation import Sentence
from ratesym.algebra.linear import flattened
from ratesym.codegen.parameters import Parameters
from ratesym.formulas import glossary, layout, markdown
from ratesym.formulas.grids import Grid
from ratesym.formulas.json import Json
from ratesym.formulas.printers import as_sympy, in_rising_powers, kept_apart, numbers_alike


class Displayed:
    """The part of `Formula` that shows it. The attributes are described there."""

    name: str
    title: str
    expr: sympy.Expr | sympy.ImmutableMatrix
    where: Where
    axes: tuple[tuple[str, ...], ...]
    inputs: Parameters
    index: tuple[str | None, ...]

    @property
    def _rows(self) -> Rows:
        return self.expr.tolist() if isinstance(self.expr, sympy.MatrixBase) else [[self.expr]]

    def _full_index(self, labels: list[Any]) -> tuple[Any, ...]:
        """Labels on this formula's axes, merged with those already fixed."""
        remaining = iter(labels)
        return tuple(next(remaining) if label is None else label for label in self.index) or tuple(labels)

    @property
    def _symbols(self) -> list[sympy.Symbol]:
        return [*self.inputs.symbols, *self.inputs.ignored, *self.where]

    @property
    def _shown(self) -> list[sympy.Expr]:
        return [*flattened(self._rows), *self.where.values()]

    def _equations(self) -> tuple[layout.Lines, layout.Lines]:
        abbreviations: layout.Lines = [([layout.Name(s.name)], value) for s, value in self.where.items()]
        is_plain_row = len(self.axes) == 1 and all(entry.is_Symbol for entry in self._rows[0])
        if len(self.index) in (0, len(self.axes)) and (len(self.axes) == 2 or is_plain_row):
            down = self.axes[0] if len(self.axes) == 2 else [""]
            return [Grid(self.name, self._rows, down, self.axes[-1], taken=self._symbols)], abbreviations
        indices = [self._full_index(list(labels)) for labels in itertools.product(*self.axes)]
        entries = dict(zip(indices, flattened(self._rows), strict=True))
        return layout.grouped(self.name, entries), abbreviations

    def _sentences(self) -> list[Sentence]:
        return []

    @contextmanager
    def _style(self) -> Iterator[None]:
        inputs = self.inputs
        with (
            kept_apart(self._symbols),
            numbers_alike(self._shown, inputs.in_decimals),
            in_rising_powers(inputs.rising),
        ):
            yield

    def __str__(self) -> str:
        with self._style():
            main, definitions = map(layout.text_lines, self._equations())
            definitions += map(layout.text_sentence, self._sentences())
        definitions += [layout.wrapped(f"  {note.text}", 4) for note in glossary.notes(self._shown)]
        return "\n".join([self.title, "", *main, *(["", "where", *definitions] if definitions else [])])

    __repr__ = __str__

    def latex(self, document: bool = False) -> str:
        """Write the formula in LaTeX.

        Parameters
        ----------
        document : bool
            Whether to write a whole file for pdflatex.

        Returns
        -------
        str
            By default an `aligned` block for math mode.
        """
        entries, abbreviations = self._equations()
        with self._style():
            main = layout.latex_lines(entries)
            definitions = layout.latex_lines(abbreviations, packed=True)
            definitions += flattened(list(map(layout.latex_sentence, self._sentences())))
        definitions += [note.latex for note in glossary.notes(self._shown)]
        if not document:
            return layout.aligned(
                [*main, *([r"\text{where}\quad " + definitions[0], *definitions[1:]] if definitions else [])]
            )
        blocks = [layout.latex_prose(self.title), layout.aligned(main, "align*")]
        if definitions:
            blocks += ["where", layout.aligned(definitions, "align*")]
        return layout.latex_document("\n".join(blocks))

    def as_dict(self) -> dict[str, Json]:
        """Give the formula as plain data for JSON.

        Returns
        -------
        dict
            Its title, axes, entries and abbreviations, with expressions in sympy's notation.
        """
        cells = [[as_sympy(entry, self._symbols) for entry in row] for row in self._rows]
        return {
            "title": self.title,
            "axes": [list(labels) for labels in self.axes],
            "formula": cells if len(self.axes) == 2 else cells[0] if self.axes else cells[0][0],
            "where": {symbol.name: as_sympy(value, self._symbols) for symbol, value in self.where.items()},
        }

    def markdown(self) -> str:
        """Write the formula in Markdown.

        Returns
        -------
        str
            A block of mathematics that GitHub and notebooks render.
        """
        return markdown.display_math(self.latex())

    def _repr_latex_(self) -> str:
        return self.markdown()
