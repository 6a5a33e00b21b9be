"""Values for a model's free parameters, from the summed likelihood of pairs of sequences."""

from contextlib import suppress
from dataclasses import replace
from functools import partial

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify
from ratesym.data.encoding import Codes
from ratesym.models.model import Model
from ratesym.phylo.distances.pair_likelihood import JointDistribution, PairLikelihood
from ratesym.phylo.fitting.coordinates import Values
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.fitting.objective import Evaluation, Objective, fitted
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.fitting.parametric_model import parametric_model_of
from ratesym.phylo.fitting.starts import starting_parameterisation
from ratesym.phylo.time_scale import with_scaling_settled
from ratesym.substitution.site_rates.base import SiteRates

_MOST_PAIRS = 300
_STEP = 2e-7
_TOLERANCE_PER_SITE = 1e-12


class _PairObjective(Objective):
    """Each pair is at its own best distance. The gradient comes from finite differences."""

    def __init__(self, joint: JointDistribution, tables: Vector, sites: int, start: Parameterisation) -> None:
        super().__init__(start, changes=tables.sum() - numpy.einsum("kii->", tables))
        self._joint = joint
        self._tables = tables
        self._sites = sites

    def _log_likelihood(self, point: Vector) -> float:
        joint = self._joint.at(self.parameterisation.moved_to(point).values)
        return float(PairLikelihood(joint, self._sites).fit(self._tables).log_likelihoods.sum())

    def evaluate(self, point: Vector, model: NumericModel) -> Evaluation:
        value = self._log_likelihood(point)
        gradient = numpy.zeros(len(point))
        for k, axis in enumerate(numpy.eye(len(point))):
            for step in (_STEP, -_STEP):  # Beside a rate of 0, only one side is allowed.
                with suppress(RatesymError):
                    gradient[k] = (self._log_likelihood(point + step * axis) - value) / step
                    break
        return Evaluation(value, numpy.zeros(len(model.inputs)), gradient)


def _sample_tables(codes: Codes, size: int) -> Vector:
    """Tables for all the pairs or, where there are many, for some spread evenly over the sequences."""
    count = len(codes)
    if count * (count - 1) // 2 <= _MOST_PAIRS:
        firsts, seconds = numpy.triu_indices(count, 1)
    else:
        firsts = numpy.arange(_MOST_PAIRS) * count // _MOST_PAIRS
        seconds = (firsts + 1 + numpy.arange(_MOST_PAIRS) * 7919 % (count - 1)) % count
    tables = []
    for i, j in zip(firsts, seconds, strict=True):
        both = (codes[i] >= 0) & (codes[j] >= 0)
        cells = codes[i, both].astype(int) * size + codes[j, both]
        tables.append(numpy.bincount(cells, minlength=size * size))
    return numpy.array(tables, float).reshape(-1, size, size)


def shared_parameters(model: Model, joint: JointDistribution, codes: Codes, known: Values) -> Values:
    """The known values, and the best ones for the other parameters. Rates across sites are all known."""
    free = tuple(symbol for symbol in model.parameters if symbol.name not in known)
    definition = replace(with_scaling_settled(model.definition, True), site_rates=SiteRates())
    start = starting_parameterisation(parametric_model_of(definition), known, free)
    tables = _sample_tables(codes, len(model.states))
    objective_at = partial(_PairObjective, joint, tables, codes.shape[1])
    values = fitted(start, objective_at, _TOLERANCE_PER_SITE * max(tables.sum(), 1)).values
    found = {symbol.name: values[symbol.name] for symbol in free}
    listing = ", ".join(f"{name} = {value:.6g}" for name, value in found.items())
    notify(f"Estimated from all pairs together: {listing}.")
    return known | found
