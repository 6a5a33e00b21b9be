"""The right kind of chain for a matrix or a file."""

from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy

from ratesym.chains.exact import Chain
from ratesym.chains.floating import FloatChain
from ratesym.core.errors import located
from ratesym.data.inputs import MatrixLike
from ratesym.data.tables import unlabelled
from ratesym.io.spreadsheets import read_table_text
from ratesym.io.tables import parse_table
from ratesym.io.text import Source, source_name

MAX_FILE_BYTES = 200 * 10**6
_MOST_EXACT_STATES = 50


def chain(matrix: MatrixLike, states: Iterable[Hashable] | None = None) -> Chain | FloatChain:
    """Make a discrete-time Markov chain from a transition matrix.

    Parameters
    ----------
    matrix : list of lists, array or DataFrame
        Entry [i, j] is the probability of a step from i to j. "*" on the diagonal is filled in.
    states : iterable of str, optional
        The states' names, if the matrix has no labels.

    Returns
    -------
    Chain or FloatChain
        A `FloatChain` for an array of floats, and an exact `Chain` for anything else.

    Examples
    --------
    >>> weather = chain([["*", "1/10"], ["1/2", "*"]], ["dry", "wet"])
    >>> weather.stationary()["dry"].explicit()
    5/6
    """
    matrix, states = unlabelled(matrix, states)
    is_floating = isinstance(matrix, numpy.ndarray) and matrix.dtype.kind == "f"
    return FloatChain(matrix, states) if is_floating else Chain(matrix, states)


def read_chain(path: Source, exact: bool | None = None) -> Chain | FloatChain:
    """Read a discrete-time Markov chain from a table.

    Parameters
    ----------
    path : str or path
        A text file or spreadsheet of transition probabilities.
    exact : bool, optional
        Whether to keep entries exact. By default they are, unless they are plain numbers for more than
        50 states.

    Returns
    -------
    Chain or FloatChain
        A `Chain` if it is exact.

    Examples
    --------
    >>> len(read_chain("examples/five_states.csv").states)
    5
    """
    text = read_table_text(path, MAX_FILE_BYTES)
    name = Path(source_name(path)).name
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
