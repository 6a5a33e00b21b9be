"""The right kind of chain for a matrix or a file."""

from collections import defaultdict
from collections.abc import Hashable, Iterable
from pathlib import Path

import numpy
import sympy

from ratesym.chains.exact import Chain
from ratesym.chains.floating import FloatChain
from ratesym.chains.probabilities import MOST_ROUNDING
from ratesym.core.errors import RatesymError, shortened
from ratesym.data.inputs import MatrixLike
from ratesym.data.tables import MAX_DENSE_STATES, unlabelled
from ratesym.io.edge_text import is_edge_list, parse_edges
from ratesym.io.edges import EdgeList
from ratesym.io.spreadsheets import table_text
from ratesym.io.tables import parse_table
from ratesym.io.text import Source, source_name
from ratesym.substitution.validation import MAX_STATES

MAX_FILE_BYTES = 200 * 10**6
_MOST_EXACT_STATES = 50
_NOISE = 1e-12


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
    """Read a discrete-time Markov chain from a table or a list of edges.

    Parameters
    ----------
    path : str or path
        A text file or spreadsheet of transition probabilities. In a list of edges, a state with no edge to
        itself stays with the probability that its other edges leave.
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
    name = Path(source_name(path)).name
    with table_text(path, MAX_FILE_BYTES) as text:
        if is_edge_list(text):
            return _from_edges(parse_edges(text, MAX_DENSE_STATES), name, exact)
        table = parse_table(text)
        if _prefers_floats(len(table.labels), exact):
            try:
                numbers = numpy.array(table.cells, float)
            except ValueError:
                symbolic = Chain(table.cells, table.labels, name)
                return symbolic.numeric() if exact is False else symbolic
            return FloatChain(numbers, table.labels, name)
        return Chain(table.cells, table.labels, name)


def _prefers_floats(size: int, exact: bool | None) -> bool:
    return exact is False or (exact is None and size > _MOST_EXACT_STATES)


def _check_sums(given: EdgeList) -> None:
    """A table with wrong sums may be transposed or rescaled, but an edge says which way it leads."""
    totals: dict[str, sympy.Expr] = defaultdict(lambda: sympy.S.Zero)
    for edge in given.edges:
        totals[edge.source] += edge.rate
    complete = {edge.source for edge in given.edges if edge.source == edge.target}
    for state, total in totals.items():
        least = 1 - MOST_ROUNDING if state in complete else 0
        if total.is_number and not least <= total <= 1 + MOST_ROUNDING:
            raise RatesymError(
                f"The probabilities from {shortened(state)} sum to {float(total):g}, not 1. "
                "If they are rates, read them as a model."
            )


def _from_edges(given: EdgeList, name: str, exact: bool | None) -> Chain | FloatChain:
    _check_sums(given)
    size = len(given.states)
    if _prefers_floats(size, exact) and all(edge.rate.is_number for edge in given.edges):
        index = {state: i for i, state in enumerate(given.states)}
        table = numpy.zeros((size, size))
        for edge in given.edges:
            table[index[edge.source], index[edge.target]] = float(edge.rate)
        rests = 1 - table.sum(axis=1)
        rests[[index[edge.source] for edge in given.edges if edge.source == edge.target]] = 0
        # A rest that is only rounding must not become a possible step, which would change the period.
        table[numpy.diag_indices(size)] += numpy.where(rests > _NOISE, rests, 0)
        return FloatChain(table, given.states, name)
    if size > MAX_STATES:
        raise RatesymError(
            f"An exact chain may have {MAX_STATES} states, and this has {size:,}. "
            "Give numbers for all its probabilities, and do not ask for exact results."
        )
    symbolic = Chain(given.cells(), given.states, name)
    return symbolic.numeric() if exact is False else symbolic
