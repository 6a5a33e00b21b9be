"""Making the kernels' arrays."""

import math

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.data.site_patterns import Patterns
from ratesym.jit.vectors import REAL_LANES
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.likelihood.kernels.work import (
    MAX_RADIUS,
    SCRATCH_SLOTS,
    SERIES_TERMS,
    Gradients,
    Moves,
    Work,
)
from ratesym.phylo.topology import Indices

MAX_BYTES = 64 * 10**9


def _aligned(*shape: int) -> Vector:
    """Zeros that start at a multiple of a vector's size."""
    size = math.prod(shape)
    room = numpy.zeros(size + REAL_LANES)
    start = -room.ctypes.data // 8 % REAL_LANES
    return room[start : start + size].reshape(shape)


def _indices(*shape: int) -> Indices:
    return numpy.zeros(shape, numpy.int64)


def _rounded_up(number: int, unit: int) -> int:
    return -(-number // unit) * unit


def new_work(patterns: Patterns, model: NumericModel, is_rooted: bool) -> Work:
    """With the patterns' weights. The tips, the model and the tree are still to be filled in."""
    tips = len(patterns.names) + 1 if is_rooted else len(patterns.names)
    nodes = 2 * tips - 2
    branches = nodes - 1
    slots = nodes + SCRATCH_SLOTS
    count = len(patterns.weights)
    any_variable = count + len(patterns.letters) if patterns.is_variable_only else -1
    width = _rounded_up(max(count, any_variable + 1), REAL_LANES)
    blocks = width // REAL_LANES
    states = _rounded_up(len(model.frequencies), 4)
    categories = len(model.category_rates)
    terms = SERIES_TERMS + model.diameter
    cells = (tips + (slots - tips) * categories) * states * width
    if 8 * cells > MAX_BYTES:
        raise RatesymError(
            f"This would need {8 * cells / 1e9:.0f} GB, and the limit is {MAX_BYTES // 10**9}. "
            "Use fewer sequences, sites or rate categories."
        )
    work = Work(
        tips=tips,
        root=tips - 1 if is_rooted else -1,
        states=states,
        diameter=model.diameter,
        least_length=patterns.least_length,
        first_constant=count,
        any_variable=any_variable,
        links=_indices(nodes, 3),
        ends=_indices(branches, 2),
        lengths=numpy.zeros(branches),
        tour_branches=_indices(branches),
        tour_ends=_indices(branches),
        facing=_indices(nodes),
        turned=_indices(nodes),
        is_recomputed=_indices(nodes),
        holds_root=_indices(slots),
        partials=_aligned(cells),
        is_scaled=numpy.zeros((slots, blocks), numpy.uint8),
        scalings=numpy.zeros((slots, blocks, categories * REAL_LANES), numpy.int32),
        scale_factors=_aligned(categories * REAL_LANES),
        powers=_aligned(2, terms, states**2),
        poisson_weights=numpy.zeros(terms),
        transitions=_aligned(2, categories, states**2),
        matrix_copy=_aligned(states**2),
        weighted_changes=numpy.zeros((2, states**2)),
        category_rates=numpy.zeros(categories),
        category_weights=numpy.zeros(categories),
        frequencies=numpy.zeros(states),
        weights=_aligned(width),
        invariant_likelihoods=_aligned(width),
        likelihoods=_aligned(width),
        length_derivatives=_aligned(width),
        pattern_scalings=_aligned(width),
    )
    work.holds_root[tips - 1] = is_rooted
    work.weights[:count] = patterns.weights
    if patterns.is_variable_only:
        work.weights[any_variable] = -patterns.weights[patterns.has_data].sum()
    return work


def new_gradients(work: Work) -> Gradients:
    categories = len(work.category_rates)
    entries = work.states**2
    return Gradients(
        powers=_aligned(len(work.poisson_weights), entries),
        times=numpy.zeros((len(work.lengths), categories)),
        root=numpy.zeros((categories, work.states)),
        transition=_aligned(entries),
        pairs=_aligned(categories * entries * REAL_LANES),
        matrix=_aligned(entries),
    )


def new_moves(work: Work) -> Moves:
    return Moves(
        is_pending=_indices(len(work.links)),
        path=_indices(2 * MAX_RADIUS + 4, 4),
        saved_links=work.links.copy(),
        saved_facing=work.facing.copy(),
        saved_ends=work.ends.copy(),
        saved_lengths=work.lengths.copy(),
    )
