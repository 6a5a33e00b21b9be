"""Distances between all the sequences of an alignment."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy
import sympy

from ratesym.codegen.function import Function
from ratesym.codegen.recipe import Recipe
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, listed, notify
from ratesym.data.alignment import Alignment
from ratesym.data.alphabets import DNA
from ratesym.data.encoding import Codes, encode
from ratesym.data.inputs import AlignmentLike
from ratesym.derive.distances import Estimator, NoClosedDistance
from ratesym.derive.logdet import is_logdet, logdet
from ratesym.io.alignments import as_alignment
from ratesym.models import catalogue
from ratesym.models.model import Model
from ratesym.phylo.distances.estimates import shared_parameters
from ratesym.phylo.distances.pair_likelihood import JointDistribution, PairLikelihood
from ratesym.phylo.distances.pair_tables import pair_tables
from ratesym.phylo.distances.results import Distances
from ratesym.phylo.fitting.coordinates import ParameterValue, Values
from ratesym.phylo.fitting.frequencies import composition_parameters

MAX_SEQUENCES = 20_000
# Nearer to saturation than this, a margin's sign is decided by rounding.
_LEAST_MARGIN = 1e-13

Solver = Callable[[Vector], tuple[Vector, ...]]


class _Method(NamedTuple):
    """`solve` takes pairs' tables of counts, and gives their distances and then their variances."""

    name: str
    size: int
    codes: Codes
    parameters: Values
    solve: Solver


def distances(
    alignment: AlignmentLike, model: str | Model = "JC69", /, **values: ParameterValue
) -> Distances:
    """Estimate the expected substitutions per site between all pairs of sequences.

    Each pair uses the sites at which both are known. The model's closed form is used where it has one, and
    maximum likelihood elsewhere.

    Parameters
    ----------
    alignment : path, Alignment or dict
        From 2 to 20,000 sequences.
    model : str or Model
        Such as "TN93", "K80+G4" or "LogDet". A bare +G is the continuous gamma distribution.
    **values
        Parameters to fix. Those of +G, +R and +I must be given. Any others come from the whole alignment.

    Returns
    -------
    Distances
        The distances, their variances, and the numbers of sites behind them.

    Examples
    --------
    >>> result = distances("examples/primates.phy", "TN93")
    >>> result.names[4], round(float(result.distances[0, 4]), 4)
    ('Gibbon', 0.2152)
    """
    alignment = as_alignment(alignment)
    count = len(alignment.names)
    if not 2 <= count <= MAX_SEQUENCES:
        raise RatesymError(f"Distances need from 2 to {MAX_SEQUENCES} sequences, and there are {count}.")
    if is_logdet(model, bool(values)):
        method = _Method("LogDet", len(DNA), encode(alignment, DNA), {}, _closed_form(logdet(), {}))
    else:
        method = _method_for(_prepared(model, values), alignment)
    lengths, variances, sites = numpy.zeros((3, count, count))
    numpy.fill_diagonal(sites, (method.codes >= 0).sum(axis=1))
    for first, second, tables in pair_tables(method.codes, method.size):
        shared = tables.reshape(len(tables), -1) @ numpy.ones(method.size**2)
        found = numpy.full((2, len(tables)), numpy.nan)
        if shared.any():
            overlap = slice(None) if shared.all() else shared > 0
            found[:, overlap] = method.solve(tables[overlap])[:2]
        for square, column in ((lengths, found[0]), (variances, found[1]), (sites, shared)):
            square[first, second] = square[second, first] = column
    result = Distances(alignment.names, lengths, variances, sites, method.name, method.parameters)
    for note in result.notes():
        notify(note)
    return result


def _prepared(given: str | Model, values: Mapping[str, ParameterValue]) -> Model:
    model = catalogue.as_model(given)
    model = (model.subs(values) if values else model).scaled()
    unknown = sympy.Tuple(*model.definition.site_rates.expressions).free_symbols
    if names := [symbol.name for symbol in model.parameters if symbol in unknown]:
        raise RatesymError(
            f"Pairs of sequences say little about {listed(names)}. Give a value, as in {names[0]}=0.5. "
            "A fit on a tree can supply one."
        )
    return model


def _method_for(model: Model, alignment: Alignment) -> _Method:
    size = len(model.states)
    codes = encode(alignment, model.states)
    known = composition_parameters(model, alignment, codes)
    if (estimator := _usable_estimator(model, known)) is not None:
        return _Method(f"{model.name}, closed form", size, codes, known, _closed_form(estimator, known))
    joint = JointDistribution(model)
    if len(known) < len(model.parameters):
        known = shared_parameters(model, joint, codes, known)
    likelihood = PairLikelihood(joint.at(known), codes.shape[1])
    return _Method(f"{model.name}, maximum likelihood", size, codes, known, likelihood.fit)


def _usable_estimator(model: Model, known: Values) -> Estimator | None:
    try:
        estimator = model.estimator
    except NoClosedDistance:
        return None
    wanted = {symbol.name for symbol in estimator.distance.parameters if symbol not in estimator.cells}
    return estimator if wanted <= known.keys() else None


def _closed_form(estimator: Estimator, known: Values) -> Solver:
    # Counts are exact, but near saturation the distance is so uncertain that its last digits do not matter.
    distance = estimator.distance.recipe
    variance = estimator.variance().recipe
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
