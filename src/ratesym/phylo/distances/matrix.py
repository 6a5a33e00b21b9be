"""Distances between all the sequences of an alignment."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any

import numpy
import sympy

from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.alphabets import DNA
from ratesym.data.encoding import encode
from ratesym.derive.distances import Estimator, NoClosedDistance
from ratesym.derive.logdet import is_logdet, logdet
from ratesym.io.alignments import as_alignment
from ratesym.models import catalogue
from ratesym.models.model import Model
from ratesym.phylo.distances.estimates import Values, joint_law, observed_frequencies, shared_parameters
from ratesym.phylo.distances.pair_likelihood import PairLikelihood
from ratesym.phylo.distances.pair_tables import pair_tables

MAX_SEQUENCES = 20_000
# Nearer to saturation than this, a margin's sign is decided by rounding.
_LEAST_MARGIN = 1e-13

Solver = Callable[[Vector], tuple[Vector, ...]]


@dataclass(frozen=True, eq=False)
class Distances:
    """Square arrays in the order of `names`. `sites` counts those at which both sequences are known.

    A saturated pair has an infinite distance. A pair with no shared site, or that the model cannot
    produce, has NaN. `parameters` are the values that came from the alignment.
    """

    names: tuple[str, ...]
    distances: Vector
    variances: Vector
    sites: Vector
    method: str
    parameters: Values

    def pairs(self, marked: Any) -> Iterator[tuple[str, str]]:
        """Name the pairs that a square array marks, once each.

        Parameters
        ----------
        marked : array of bool
            In the order of `names`. Only the part above the diagonal is read.

        Returns
        -------
        iterator of (str, str)

        Examples
        --------
        >>> result = distances({"a": "ACGT", "b": "ACGT", "c": "ACGA"})
        >>> list(result.pairs(result.distances == 0))
        [('a', 'b')]
        """
        for i, first in enumerate(self.names):
            for j in numpy.flatnonzero(marked[i, i + 1 :]).tolist():
                yield first, self.names[i + 1 + j]

    @property
    def saturated(self) -> list[tuple[str, str]]:
        return list(self.pairs(numpy.isinf(self.distances)))

    @property
    def undefined(self) -> list[tuple[str, str]]:
        return list(self.pairs(numpy.isnan(self.distances)))

    def notes(self, most: int = 20) -> list[str]:
        """Sentences that name the pairs without a finite distance."""
        is_undefined, notes = numpy.isnan(self.distances), []
        for marked, reason in [
            (numpy.isinf(self.distances), "Saturated, so the distance is infinite"),
            (is_undefined & (self.sites == 0), "No site in common, so the distance is undefined"),
            (
                is_undefined & (self.sites > 0),
                "A state is absent or cannot be reached, so the distance is undefined",
            ),
        ]:
            if count := int(marked.sum()) // 2:
                pairs = "; ".join(f"{a} and {b}" for a, b in islice(self.pairs(marked), most))
                rest = f"; and {count - most} more pairs" if count > most else ""
                notes.append(f"{reason}: {pairs}{rest}.")
        return notes


def distances(alignment: Any, model: str | Model = "JC69", /, **values: Any) -> Distances:
    """Expected substitutions per site between all pairs, each over the sites that both have.

    `model` is a Model, a name, or "LogDet". `values` fix its parameters. Frequencies that are left come from
    the whole alignment. The closed form is used where there is one, and maximum likelihood elsewhere.
    """
    alignment = as_alignment(alignment)
    count = len(alignment.names)
    if not 2 <= count <= MAX_SEQUENCES:
        raise RatesymError(f"Distances need from 2 to {MAX_SEQUENCES} sequences, and there are {count}.")
    if is_logdet(model, bool(values)):
        size, codes, known = len(DNA), encode(alignment, DNA), Values()
        solver, method = _closed_form(logdet(), known), "LogDet"
    else:
        model = _prepared(model, values)
        size, codes = len(model.states), encode(alignment, model.states)
        known = observed_frequencies(model, alignment, codes)
        if (estimator := _usable_estimator(model, known)) is not None:
            solver, method = _closed_form(estimator, known), f"{model.name}, closed form"
        else:
            if len(known) < len(model.parameters):
                known = shared_parameters(model, codes, known)
            solver, method = (
                PairLikelihood(joint_law(model)(known), codes.shape[1]).fit,
                f"{model.name}, maximum likelihood",
            )

    lengths, variances, sites = numpy.zeros((3, count, count))
    numpy.fill_diagonal(sites, (codes >= 0).sum(axis=1))
    for first, second, tables in pair_tables(codes, size):
        shared = tables.reshape(len(tables), -1) @ numpy.ones(size * size)
        found = numpy.full((2, len(tables)), numpy.nan)
        if shared.any():
            overlap = slice(None) if shared.all() else shared > 0
            found[:, overlap] = solver(tables[overlap])[:2]
        for square, column in ((lengths, found[0]), (variances, found[1]), (sites, shared)):
            square[first, second] = square[second, first] = column
    result = Distances(alignment.names, lengths, variances, sites, method, known)
    for note in result.notes():
        notify(note)
    return result


def _prepared(given: str | Model, values: dict[str, Any]) -> Model:
    model = catalogue.as_model(given)
    model = (model.subs(values) if values else model).scaled()
    mixture = sympy.Tuple(model.definition.shape or 1, model.definition.invariant).free_symbols
    if mixture:
        names = sorted(symbol.name for symbol in mixture)
        raise RatesymError(
            f"Pairs of sequences say little about {listed(names)}. Give a value, as in {names[0]}=0.5."
        )
    return model


def _usable_estimator(model: Model, known: Values) -> Estimator | None:
    try:
        estimator = model.estimator
    except NoClosedDistance:
        return None
    wanted = {symbol.name for symbol in estimator.distance.parameters if symbol not in estimator.cells}
    return estimator if wanted <= known.keys() else None


def _closed_form(estimator: Estimator, known: Values) -> Solver:
    # Counts are exact, but near saturation the distance is so uncertain that its last digits do not matter.
    distance, variance = estimator.distance.recipe, estimator.variance().recipe
    unchecked = replace(variance.parameters, requirements=())
    sites = unchecked.keywords[unchecked.symbols[len(estimator.cells)]]
    margins, both = (
        Function(Recipe(entries, (len(entries),), unchecked, functions, watches_rounding=False), "distance")
        for entries, functions in (
            (estimator.margins, ()),
            (
                distance.entries + variance.entries,
                tuple(dict.fromkeys(distance.functions + variance.functions)),
            ),
        )
    )
    size = 1 + max(max(cell) for cells in estimator.cells.values() for cell in cells)
    pooling = numpy.zeros((len(estimator.cells) + 1, size, size))
    for row, cells in zip(pooling, estimator.cells.values(), strict=False):
        row[tuple(zip(*cells, strict=True))] = 1
    pooling[-1] = 1

    def solve(tables: Vector) -> tuple[Vector, ...]:
        pooled = pooling.reshape(len(pooling), -1) @ tables.reshape(len(tables), -1).T
        pooled[:-1] /= pooled[-1]
        arguments = dict(zip([*(symbol.name for symbol in estimator.cells), sites], pooled, strict=True))
        least = margins(**arguments, **known).T.min(axis=0)
        if (is_finite := least > _LEAST_MARGIN).all():
            return tuple(abs(both(**arguments, **known).T))
        found = numpy.tile(numpy.where(numpy.isnan(least), numpy.nan, numpy.inf), (2, 1))
        found[:, is_finite] = abs(
            both(**{name: column[is_finite] for name, column in arguments.items()}, **known).T
        )
        return tuple(found)

    return solve
