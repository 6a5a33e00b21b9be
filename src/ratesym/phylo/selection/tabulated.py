"""The usual DNA and protein models, fitted as plain numbers.

Each is a table of exchangeabilities, times a free rate for each digit of any rate code, times fixed
frequencies. Deriving hundreds of them symbolically would take far longer than fitting them.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.data.site_patterns import Patterns
from ratesym.markov import reachability
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.fitting.optimiser import maximise
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH
from ratesym.phylo.selection.candidates import (
    GAMMA_CATEGORIES,
    Candidate,
    Engines,
    Estimate,
    Start,
    Variation,
)
from ratesym.substitution.site_rates.incomplete_gamma import (
    SHAPE_BOUNDS,
    gamma_partial_mean,
    gamma_partial_slope,
)

_MOST_LOG_RATE = math.log(1e3)  # So two rates differ by 10⁶ at most, as in any other fit.
_LEAST_INVARIANT = 1e-9  # At exactly 0 the engine leaves invariant sites out of the gradient.
_MOST_INVARIANT = 0.999
_MOST_LOG_STRETCH = 5.0
# On real alignments, whole fits gained up to 7 times the step that a glance foresaw, and most under 2.
_SLACK_PER_STEP = 12.0
_LEAST_SLACK = 10.0


@dataclass(frozen=True, eq=False)
class Table:
    """`code` has a digit for each pair of states, and equal digits share a free rate. It may be empty."""

    name: str
    exchangeabilities: Vector
    frequencies: Vector
    is_counted: bool
    code: str = ""

    @cached_property
    def classes(self) -> NDArray[numpy.bool_]:
        """[class, state, state] marks the changes that share a rate."""
        size = len(self.frequencies)
        digits = numpy.full((size, size), "")
        if self.code:
            digits[numpy.triu_indices(size, 1)] = list(self.code)
            digits = digits + digits.T
        masks = [digits == digit for digit in sorted(set(self.code))]
        return numpy.array(masks, bool).reshape(-1, size, size)

    @cached_property
    def diameter(self) -> int:
        return reachability.diameter(self.exchangeabilities > 0)

    def contains(self, other: Table) -> bool:
        """Counted frequencies are not fitted, so they do not contain any others."""
        if not (self.code and other.code and self.is_counted == other.is_counted):
            return self is other
        return len(set(zip(self.code, other.code, strict=True))) == len(set(self.code))


@lru_cache(maxsize=4)
def _gamma_rates(shape: float) -> tuple[Vector, Vector]:
    """The categories' rates, and their derivatives in the shape."""
    chances = [k / GAMMA_CATEGORIES for k in range(1, GAMMA_CATEGORIES)]
    means = numpy.array([0.0, *(gamma_partial_mean(chance, shape) for chance in chances), 1.0])
    slopes = numpy.array([0.0, *(gamma_partial_slope(chance, shape) for chance in chances), 0.0])
    return GAMMA_CATEGORIES * (means[1:] - means[:-1]), GAMMA_CATEGORIES * (slopes[1:] - slopes[:-1])


class TabulatedCandidate(Candidate):
    def __init__(self, table: Table, variation: Variation, patterns: Patterns) -> None:
        super().__init__(table.name, variation, patterns)
        self.table = table
        counted = len(table.frequencies) - 1 if table.is_counted else 0
        self.degrees_of_freedom = max(len(table.classes) - 1, 0) + counted + sum(variation)

    def contains(self, other: Candidate) -> bool:
        return (
            isinstance(other, TabulatedCandidate)
            and self.variation.contains(other.variation)
            and self.table.contains(other.table)
        )

    def numbers(self, log_rates: Vector, shape: float, invariant: float) -> NumericModel:
        table = self.table
        rates = table.exchangeabilities * table.frequencies
        if table.code:
            rates *= (numpy.exp(log_rates)[:, None, None] * table.classes).sum(axis=0)
        leaving = rates.sum(axis=1)
        divisor = float(table.frequencies @ leaving)
        category_rates = _gamma_rates(shape)[0] if self.variation.has_gamma else numpy.ones(1)
        return NumericModel(
            inputs=log_rates,
            matrix=(rates - numpy.diag(leaving)) / divisor,
            divisor=divisor,
            frequencies=table.frequencies,
            diameter=table.diameter,
            mean_rate=1.0,
            invariant=invariant,
            category_weights=numpy.full(len(category_rates), 1 / len(category_rates)),
            category_rates=category_rates / (1 - invariant),
        )

    @cached_property
    def invariant_bounds(self) -> tuple[float, float]:
        """No more sites can be invariant than may be constant."""
        if not self.variation.has_invariant:
            return 0.0, 0.0
        weights = self.patterns.weights
        share = float(weights @ self.patterns.is_constant / (weights @ self.patterns.has_data))
        return _LEAST_INVARIANT, min(max(share, _LEAST_INVARIANT), _MOST_INVARIANT)

    def model_at(self, start: Start) -> NumericModel:
        """Each class of changes starts with the share of all changes that it has in the related fit."""
        table = self.table
        log_rates = numpy.zeros(len(table.classes))
        if table.code and start.relative and isinstance(start.relative.candidate, TabulatedCandidate):
            related = start.relative.model
            flows = (table.classes * (related.frequencies[:, None] * related.matrix)).sum(axis=(1, 2))
            if start.relative.candidate is not self:  # A rate near 0 would have no gradient to rise by.
                flows += 1 / (1 + len(self.patterns.of_site) * start.topology.lengths.sum())
            pairs = (table.classes * numpy.outer(table.frequencies, table.frequencies)).sum(axis=(1, 2))
            log_rates = numpy.log(flows / pairs)
            log_rates -= (log_rates.max() + log_rates.min()) / 2
        least, most = self.invariant_bounds
        return self.numbers(log_rates, start.shape, min(max(start.invariant, least), most))

    def glance(self, engines: Engines, start: Start) -> Estimate:
        """One step's gain is foreseen from the gradient, and the slack is many times that."""
        engine = engines.at(self.patterns, self.model_at(start), start.topology)
        objective = _Objective(self, engine, start.shape)
        log_likelihood, gradient = objective(objective.start)
        low, high = objective.bounds
        step = numpy.clip(objective.start + objective.variances * gradient, low, high) - objective.start
        slack = _SLACK_PER_STEP * float(step @ gradient) / 2 + _LEAST_SLACK
        return Estimate(self, log_likelihood, start.topology, engine.model, start.shape, {}, slack)

    def fit(self, engines: Engines, start: Start, tolerance: float) -> Estimate:
        engine = engines.at(self.patterns, self.model_at(start), start.topology)
        engine.smooth(tolerance * 10, 1)  # Only this can lift a branch off its bound.
        objective = _Objective(self, engine, start.shape)
        point = maximise(objective, objective.start, objective.bounds, objective.variances, tolerance)
        shape = objective.move_to(point)
        return Estimate(self, engine.log_likelihood(), engine.topology, engine.model, shape, {})


class _Objective:
    """The log-likelihood and its gradient.

    The coordinates are the logarithms of the rates, log(1 + 1/shape), the invariant proportion, the logarithm
    of a stretch of the whole tree, and the roots of the branch lengths. Equal rates and no invariant sites
    are then bounds that one step can reach or leave. The stretch is redundant, but a change of model moves
    all lengths together, which would otherwise take many steps.
    """

    def __init__(self, candidate: TabulatedCandidate, engine: Engine, shape: float) -> None:
        self._candidate = candidate
        self._engine = engine
        model = engine.model
        self._count = count = len(model.inputs)
        self._branches = engine.topology.free_branches(len(engine.patterns.names))
        lengths = engine.work.lengths[self._branches]
        roots = numpy.sqrt(abs(lengths - engine.work.least_length))
        spread = math.log1p(1 / shape)
        self.start = numpy.concatenate([model.inputs, [spread, model.invariant, 0.0], roots])
        spreads = [math.log1p(1 / bound) for bound in reversed(SHAPE_BOUNDS)]
        self.bounds = numpy.transpose(
            [
                *[(-_MOST_LOG_RATE, _MOST_LOG_RATE)] * count,
                spreads if candidate.variation.has_gamma else (spread, spread),
                candidate.invariant_bounds,
                (-_MOST_LOG_STRETCH, _MOST_LOG_STRETCH),
                *[(-math.sqrt(MAX_LENGTH), math.sqrt(MAX_LENGTH))] * len(roots),
            ]
        )
        sites = len(engine.patterns.of_site)
        changes = 1 + sites * lengths.sum()
        of_site_rates = 1 / sites + 1 / changes
        self.variances = numpy.concatenate(
            [
                2 / (2 + changes * self._flows(model)),
                [2 * of_site_rates, 0.3 * of_site_rates, of_site_rates],
                (1 + 6 * lengths) / (3 * sites),
            ]
        )

    def _class_sums(self, matrix: Vector) -> Vector:
        classes = self._candidate.table.classes
        return classes.reshape(len(classes), matrix.size) @ matrix.ravel()

    def _flows(self, model: NumericModel) -> Vector:
        """Each class's share of all changes."""
        return self._class_sums(model.frequencies[:, None] * model.matrix)

    def move_to(self, point: Vector) -> float:
        """Put the engine at the point, and return the gamma shape there."""
        count = self._count
        spread, invariant, log_stretch = point[count : count + 3].tolist()
        work = self._engine.work
        lengths = work.least_length + math.exp(log_stretch) * point[count + 3 :] ** 2
        work.lengths[self._branches] = numpy.minimum(lengths, MAX_LENGTH)
        shape = 1 / math.expm1(spread)
        self._engine.set_model(self._candidate.numbers(point[:count], shape, invariant))
        return shape

    def __call__(self, point: Vector) -> tuple[float, Vector]:
        shape = self.move_to(point)
        engine = self._engine
        model = engine.model
        log_likelihood, gradient, in_lengths = engine.gradient()
        in_changes = model.matrix * (gradient.matrix - gradient.matrix.diagonal()[:, None])
        in_rates = self._class_sums(in_changes) - in_changes.sum() * self._flows(model)
        varying = 1 - model.invariant
        in_spread = 0.0
        if self._candidate.variation.has_gamma:
            in_shape = float(gradient.category_rates @ _gamma_rates(shape)[1]) / varying
            in_spread = -shape * (1 + shape) * in_shape
        in_invariant = gradient.invariant + gradient.category_rates @ model.category_rates / varying
        roots = point[self._count + 3 :]
        in_roots = 2 * math.exp(point[self._count + 2]) * roots * in_lengths[self._branches]
        in_roots[engine.work.lengths[self._branches] == MAX_LENGTH] = 0.0
        others = [in_spread, in_invariant, in_roots @ roots / 2]
        return log_likelihood, numpy.concatenate([in_rates, others, in_roots])
