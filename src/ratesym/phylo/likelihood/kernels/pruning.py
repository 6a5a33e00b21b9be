"""Felsenstein's pruning, on eight site patterns at a time. `left`, `right`, `near` and `far` are slots."""

from typing import Any

import numpy

from ratesym.core.arrays import Vector
from ratesym.jit.markers import not_inlined, uncompiled_as
from ratesym.jit.vectors import (
    REAL_LANES,
    any_below,
    binary_parts,
    larger,
    load,
    load_span,
    repeated,
    repeated_span,
    span,
    spread,
    store,
    store_span,
    total,
)
from ratesym.phylo.likelihood.kernels import on_arrays
from ratesym.phylo.likelihood.kernels.transitions import fill_transitions
from ratesym.phylo.likelihood.kernels.work import SCALE_BITS, TINY, Work, layout
from ratesym.phylo.traversal import other_branches, other_end

LN_2 = 0.6931471805599453
# Below this, the chance of a variable column is lost in rounding.
LEAST_VARIABLE = 1e-14
# The count of scalings for a likelihood of 0.
IMPOSSIBLE = 10**8


@uncompiled_as(numpy.log)
def logarithm(x: Any) -> Any:
    """By the series of artanh, since a call to the C library would take the lanes apart."""
    mantissa, exponent = binary_parts(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    tail = z * (z * (z * (z * (z * (2 / 19) + 2 / 17) + 2 / 15) + 2 / 13) + 2 / 11) + 2 / 9
    return exponent * LN_2 + s * (z * (z * (z * (z * tail + 2 / 7) + 2 / 5) + 2 / 3) + 2.0)


def four_rows(n: int, first: Vector, second: Vector, row: int, partials: Vector, x: int, y: int) -> Any:
    """Four rows of each of two matrices, from the entry `row` on, times the partials at x and at y."""
    x0 = x1 = x2 = x3 = y0 = y1 = y2 = y3 = repeated(partials, 0.0)
    for j in range(n):
        at_x = load(partials, x + j * REAL_LANES)
        at_y = load(partials, y + j * REAL_LANES)
        at = row + j
        x0 = x0 + spread(first, at) * at_x
        y0 = y0 + spread(second, at) * at_y
        x1 = x1 + spread(first, at + n) * at_x
        y1 = y1 + spread(second, at + n) * at_y
        x2 = x2 + spread(first, at + 2 * n) * at_x
        y2 = y2 + spread(second, at + 2 * n) * at_y
        x3 = x3 + spread(first, at + 3 * n) * at_x
        y3 = y3 + spread(second, at + 3 * n) * at_y
    return x0, x1, x2, x3, y0, y1, y2, y3


def scalings_of(w: Work, left: int, right: int, block: int, at: int) -> int:
    of_left = w.scalings[left, block, at] if w.is_scaled[left, block] else 0
    return of_left + (w.scalings[right, block, at] if w.is_scaled[right, block] else 0)


@not_inlined
def rescale(w: Work, left: int, right: int, out: int, block: int, start: int) -> None:
    """Each category has its own count, since one that is negligible here may lead at the root."""
    partials = w.partials
    for k in range(len(w.category_rates)):
        for lane in range(REAL_LANES):
            first = start + k * w.states * REAL_LANES + lane
            count = scalings_of(w, left, right, block, k * REAL_LANES + lane)
            most = 0.0
            for i in range(w.states):
                most = max(most, partials[first + i * REAL_LANES])
            while 0.0 < most < TINY:
                most /= TINY
                count += 1
                for i in range(w.states):
                    partials[first + i * REAL_LANES] /= TINY
            w.scalings[out, block, k * REAL_LANES + lane] = count if most else IMPOSSIBLE


@uncompiled_as(on_arrays.combine)
def combine_sized(w: Work, n: int, left: int, right: int, out: int) -> None:
    x, x_block, x_step = layout(w, left)
    y, y_block, y_step = layout(w, right)
    at = layout(w, out)[0]
    partials = w.partials
    first = w.transitions[0]
    second = w.transitions[1]
    categories = len(w.category_rates)
    for block in range(len(w.weights) // REAL_LANES):
        is_small = False
        for k in range(categories):
            most = repeated(partials, 0.0)
            for i in range(0, n, 4):
                x0, x1, x2, x3, y0, y1, y2, y3 = four_rows(
                    n, first, second, (k * n + i) * n, partials, x + k * x_step, y + k * y_step
                )
                z0, z1, z2, z3 = x0 * y0, x1 * y1, x2 * y2, x3 * y3
                store(partials, at, z0)
                store(partials, at + REAL_LANES, z1)
                store(partials, at + 2 * REAL_LANES, z2)
                store(partials, at + 3 * REAL_LANES, z3)
                most = larger(larger(larger(z0, z1), larger(z2, z3)), most)
                at += 4 * REAL_LANES
            is_small |= any_below(most, repeated(partials, TINY))
        is_inherited = w.is_scaled[left, block] | w.is_scaled[right, block]
        if is_small:
            rescale(w, left, right, out, block, at - categories * n * REAL_LANES)
        elif is_inherited:
            for place in range(categories * REAL_LANES):
                w.scalings[out, block, place] = min(scalings_of(w, left, right, block, place), IMPOSSIBLE)
        w.is_scaled[out, block] = is_small or is_inherited != 0
        x += x_block
        y += y_block


@not_inlined
def combine(w: Work, left: int, left_length: float, right: int, right_length: float, out: int) -> None:
    """The partials where the branches from two slots meet."""
    fill_transitions(w, left_length, w.holds_root[left], w.transitions[0])
    fill_transitions(w, right_length, w.holds_root[right], w.transitions[1])
    w.holds_root[out] = w.holds_root[left] | w.holds_root[right]
    if w.states == 4:  # A constant lets the compiler unroll the loops.
        combine_sized(w, 4, left, right, out)
    else:
        combine_sized(w, w.states, left, right, out)


@not_inlined
def choose_common_scale(w: Work, near: int, far: int, block: int) -> None:
    """Choose one count of scalings for each pattern, and the factors that bring its categories to it."""
    for lane in range(REAL_LANES):
        pattern = block * REAL_LANES + lane
        least = 0 if w.invariant_likelihoods[pattern] else 10 * IMPOSSIBLE
        for k in range(len(w.category_rates)):
            least = min(least, scalings_of(w, near, far, block, k * REAL_LANES + lane))
        for k in range(len(w.category_rates)):
            factor = 1.0
            for _ in range(min(scalings_of(w, near, far, block, k * REAL_LANES + lane) - least, 6)):
                factor *= TINY
            w.scale_factors[k * REAL_LANES + lane] = factor
        w.pattern_scalings[pattern] = least


@not_inlined
def subtract_constants(w: Work) -> None:
    """Turn the likelihood and derivative of a column that allows anything into those of a variable column."""
    for pattern in range(w.first_constant, w.any_variable):
        if w.pattern_scalings[pattern] == 0:  # One that had to be rescaled is negligible.
            w.likelihoods[w.any_variable] -= w.likelihoods[pattern]
            w.length_derivatives[w.any_variable] -= w.length_derivatives[pattern]
    w.likelihoods[w.any_variable] = max(w.likelihoods[w.any_variable], LEAST_VARIABLE)


@uncompiled_as(on_arrays.fill_likelihoods)
def fill_likelihoods_sized(w: Work, n: int, near: int, far: int) -> None:
    """Each pattern's likelihood, and the derivative of that itself in the branch's length."""
    x, x_block, x_step = layout(w, near)
    y, y_block, y_step = layout(w, far)
    partials = w.partials
    changes = w.weighted_changes[w.holds_root[far]]
    zero = repeated(partials, 0.0)
    for block in range(len(w.weights) // REAL_LANES):
        likelihood = load(w.invariant_likelihoods, block * REAL_LANES)
        derivative = zero
        is_scaled = w.is_scaled[near, block] | w.is_scaled[far, block]
        if is_scaled:
            choose_common_scale(w, near, far, block)
        else:
            store(w.pattern_scalings, block * REAL_LANES, zero)
        for k in range(len(w.category_rates)):
            part = its_derivative = zero
            start = x + k * x_step
            for i in range(0, n, 4):
                x0, x1, x2, x3, y0, y1, y2, y3 = four_rows(
                    n, changes, w.transitions[0, k], i * n, partials, start, y + k * y_step
                )
                its_derivative = its_derivative + ((x0 * y0 + x1 * y1) + (x2 * y2 + x3 * y3))
                at = start + i * REAL_LANES
                z0 = spread(w.frequencies, i) * load(partials, at)
                z1 = spread(w.frequencies, i + 1) * load(partials, at + REAL_LANES)
                z2 = spread(w.frequencies, i + 2) * load(partials, at + 2 * REAL_LANES)
                z3 = spread(w.frequencies, i + 3) * load(partials, at + 3 * REAL_LANES)
                part = part + ((z0 * y0 + z1 * y1) + (z2 * y2 + z3 * y3))
            weight = spread(w.category_weights, k)
            if is_scaled:
                weight = weight * load(w.scale_factors, k * REAL_LANES)
            likelihood = likelihood + part * weight
            derivative = derivative + its_derivative * (weight * spread(w.category_rates, k))
        store(w.likelihoods, block * REAL_LANES, likelihood)
        store(w.length_derivatives, block * REAL_LANES, derivative)
        x += x_block
        y += y_block


@not_inlined
def across(w: Work, near: int, far: int, length: float) -> float:
    """The log-likelihood of two slots joined by a branch. Each pattern's part in it is left in `w`."""
    fill_transitions(w, length, w.holds_root[far], w.transitions[0])
    if w.states == 4:
        fill_likelihoods_sized(w, 4, near, far)
    else:
        fill_likelihoods_sized(w, w.states, near, far)
    if w.any_variable >= 0:
        subtract_constants(w)
    result = repeated_span(w.partials, 0.0)
    for at in range(0, len(w.weights), span(w.weights)):
        likelihood = larger(load_span(w.likelihoods, at), repeated_span(w.partials, 1e-300))
        store_span(w.length_derivatives, at, load_span(w.length_derivatives, at) / likelihood)
        log_likelihood = logarithm(likelihood) - load_span(w.pattern_scalings, at) * (SCALE_BITS * LN_2)
        result = result + load_span(w.weights, at) * log_likelihood
    return total(result)


def turn(w: Work, node: int, branch: int, count: int) -> int:
    """If a node does not yet face a branch, add it to the `count` nodes that were turned."""
    if node < w.tips or w.facing[node] == branch:
        return count
    w.facing[node] = branch
    w.turned[count] = node
    return count + 1


@not_inlined
def face(w: Work, branch: int) -> None:
    """Turn every node towards a branch. Only those between it and the last such branch need work."""
    count = at = 0
    for side in range(2):
        count = turn(w, w.ends[branch, side], branch, count)
    while at < count:
        node = w.turned[at]
        for behind in other_branches(w, node, w.facing[node]):
            count = turn(w, other_end(w, behind, node), behind, count)
        at += 1
    for at in range(count - 1, -1, -1):
        node = w.turned[at]
        first, second = other_branches(w, node, w.facing[node])
        left = other_end(w, first, node)
        right = other_end(w, second, node)
        combine(w, left, w.lengths[first], right, w.lengths[second], node)
        w.is_recomputed[node] = 1


def evaluate(w: Work) -> float:
    """The log-likelihood of the tree."""
    branch = w.links[0, 0]
    face(w, branch)
    return across(w, w.ends[branch, 0], w.ends[branch, 1], w.lengths[branch])
