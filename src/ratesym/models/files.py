"""Models from files."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import sympy

from ratesym.algebra.simplex import SUM_TOLERANCE
from ratesym.core.errors import RatesymError
from ratesym.data.alphabets import PROTEIN
from ratesym.io.edge_text import is_edge_list, parse_edges
from ratesym.io.paml import is_paml, parse_paml
from ratesym.io.spreadsheets import table_text
from ratesym.io.tables import parse_table
from ratesym.io.text import Source, source_name
from ratesym.models.building import edge_model
from ratesym.models.model import Model
from ratesym.substitution.validation import MAX_STATES

MAX_FILE_BYTES = 5 * 10**6


def read_model(path: Source, scaled: bool | None = None) -> Model:
    """Read a model from a table of rates, a list of edges, or PAML's exchangeabilities and frequencies.

    Parameters
    ----------
    path : str or path
        A text file or workbook, or "-" for standard input.
    scaled : bool, optional
        Whether to scale Q. By default a PAML file is scaled, as PAML does, and any other is as written.

    Returns
    -------
    Model
        It is named after the file.

    Examples
    --------
    >>> read_model("examples/methylation.csv").reversibility().holds
    True
    """
    name = Path(source_name(path)).name
    with table_text(path, MAX_FILE_BYTES) as text:
        if is_paml(text):
            model = paml_model(text, name)
            return model if scaled is False else model.scaled()
        if is_edge_list(text):
            model = edge_model(parse_edges(text, MAX_STATES), name)
        else:
            table = parse_table(text, has_scale=True)
            model = Model(table.cells, table.labels, name)
        return model.scaled() if scaled else model


def paml_model(text: str, name: str) -> Model:
    data = parse_paml(text)
    total = sympy.Add(*data.frequencies)
    if abs(total - 1) > SUM_TOLERANCE or min(data.frequencies) < 0:
        raise RatesymError(
            f"The frequencies sum to {float(total):g}. They must be non-negative and sum to 1."
        )
    return reversible_model(name, PROTEIN, data.matrix, [frequency / total for frequency in data.frequencies])


def reversible_model(
    name: str, states: Sequence[str], exchangeabilities: Sequence[Sequence[object]], weights: Sequence[object]
) -> Model:
    """q_ij = exchangeability_ij · weight_j."""
    rows = [
        [
            "*" if i == j else sympy.Mul(entry, weight)
            for j, (entry, weight) in enumerate(zip(row, weights, strict=True))
        ]
        for i, row in enumerate(exchangeabilities)
    ]
    return Model(rows, states, name)


def paml_text(model: Model) -> str:
    """Write a protein model in PAML's .dat format.

    Parameters
    ----------
    model : Model
        A reversible model of the twenty amino acids, without parameters.

    Returns
    -------
    str
        The lower triangle of exchangeabilities, and then the frequencies.

    Examples
    --------
    >>> import ratesym as rs
    >>> len(paml_text(rs.model("WAG")).split())
    230
    """
    if model.states != PROTEIN or model.parameters or not model.reversibility().holds:
        raise RatesymError(
            "A PAML file holds a reversible model of the twenty amino acids, with no parameters."
        )
    pi = model.stationary().lambdify()()
    if not pi.all():
        raise RatesymError("A PAML file needs every frequency to be positive.")
    exchangeabilities = model.rates().lambdify()() / pi
    rows: list[Iterable[float]] = [*(row[:i] for i, row in enumerate(exchangeabilities) if i), [], pi]
    return "".join(" ".join(f"{x:.15g}" for x in row) + "\n" for row in rows) + f"\n{' '.join(PROTEIN)}\n"
