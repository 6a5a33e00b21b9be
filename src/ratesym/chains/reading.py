"""The right kind of chain for a matrix or a file."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy

from ratesym.chains.exact import Chain
from ratesym.chains.floating import FloatChain
from ratesym.core.errors import located
from ratesym.data.tables import unlabelled
from ratesym.io.spreadsheets import read_table_text
from ratesym.io.tables import parse_table
from ratesym.io.text import Source, source_name

MAX_FILE_BYTES = 200 * 10**6
_MOST_EXACT_STATES = 50


def chain(matrix: Any, states: Iterable[object] | None = None) -> Chain | FloatChain:
    """A FloatChain for an array of floats, and an exact Chain for anything else."""
    matrix, states = unlabelled(matrix, states)
    is_floating = isinstance(matrix, numpy.ndarray) and matrix.dtype.kind == "f"
    return FloatChain(matrix, states) if is_floating else Chain(matrix, states)


def read_chain(path: Source, exact: bool | None = None) -> Chain | FloatChain:
    """A chain from a table. By default it is exact, unless it is plain numbers for more than 50 states."""
    text, name = read_table_text(path, MAX_FILE_BYTES), Path(source_name(path)).name
    with located(source_name(path)):
        table = parse_table(text)
        if exact is False or (exact is None and len(table.labels) > _MOST_EXACT_STATES):
            try:
                numbers = numpy.array(table.cells, float)
            except ValueError:
                symbolic = Chain(table.cells, table.labels, name)
                return symbolic.numeric() if exact is False else symbolic
            return FloatChain(numbers, table.labels, name)
        return Chain(table.cells, table.labels, name)
