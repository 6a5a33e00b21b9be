"""Felsenstein's pruning, on eight site patterns at a time."""

from typing import Any

from ratesym.jit.markers import not_inlined
from ratesym.jit.plain_vectors import REAL_LANES
from ratesym.jit.vectors import any_below, binary_parts, larger, load, repeated, spread, store, total
from ratesym.phylo.likelihood.kernels.transitions import fill_transitions
from ratesym.phylo.likelihood.kernels.work import SCALE_BITS, Work

TINY = 2.0**-SCALE_BITS
LN_2 = 0.6931471805599453
# Below this, the chance of a variable column is lost in rounding.
LEAST_VARIABLE = 1e-14


def logarithm(x: Any) -> Any:
    """By the series of artanh, since a call to the C library would take the lanes apart."""
    mantissa, exponent = binary_parts(x)
    s = (mantissa - 1.0) / (mantissa + 1.0)
    z = s * s
    tail = z * (z * (z * (z * (z * (2 / 19) + 2 / 17) + 2 / 15) + 2 / 13) + 2 / 11) + 2 / 9
    return exponent * LN_2 + s * (z * (z * (z * (z * tail + 2 / 7) + 2 / 5) + 2 / 3) + 2.0)


def layout(w: Work, slot: int) -> tuple[int, int, int]:
    """Where a slot starts, and the distances from one block and from one category to the next."""
    row, size, categories = w.states * REAL_LANES, w.states * len(w.weights), len(w.rates)
    if slot < w.tips:
        return slot * size, row, 0
    return (w.tips + (slot - w.tips) * categories) * size, row * categories, row


def four_rows(n: int, first: Any, second: Any, row: int, partials: Any, x: int, y: int) -> Any:
    """Four rows of each of two matrices, from the entry `row` on, times the partials at x and at y."""
    a0 = a1 = a2 = a3 = b0 = b1 = b2 = b3 = repeated(partials, 0.0)
    for j in range(n):
        left, right, at = load(partials, x + j * REAL_LANES), load(partials, y + j * REAL_LANES), row + j
        a0, b0 = a0 + spread(first, at) * left, b0 + spread(second, at) * right
        a1, b1 = a1 + spread(first, at + n) * left, b1 + spread(second, at + n) * right
        a2, b2 = a2 + spread(first, at + 2 * n) * left, b2 + spread(second, at + 2 * n) * right
        a3, b3 = a3 + spread(first, at + 3 * n) * left, b3 + spread(second, at + 3 * n) * right
    return a0, a1, a2, a3, b0, b1, b2, b3


def scalings_of(w: Work, a: int, b: int, block: int, at: int) -> int:
    left = w.scalings[a, block, at] if w.is_scaled[a, block] else 0
    return left + (w.scalings[b, block, at] if w.is_scaled[b, block] else 0)


@not_inlined
def rescale(w: Work, a: int, b: int, out: int, block: int, start: int) -> None:
    """Each category has its own count, since one that is negligible here may lead at the root."""
    n, partials = w.states, w.partials
    for k in range(len(w.rates)):
        for lane in range(REAL_LANES):
            first, most = start + k * n * REAL_LANES + lane, 0.0
            count = scalings_of(w, a, b, block, k * REAL_LANES + lane)
            for i in range(n):
                most = max(most, partials[first + i * REAL_LANES])
            while 0.0 < most < TINY:
                most, count = most / TINY, count + 1
                for i in range(n):
                    partials[first + i * REAL_LANES] /= TINY
            w.scalings[out, block, k * REAL_LANES + lane] = count if most else 10**8


def combine_sized(w: Work, n: int, a: int, b: int, out: int) -> None:
    (x, x_block, x_step), (y, y_block, y_step), at = layout(w, a), layout(w, b), layout(w, out)[0]
    partials, first, second, categories = w.partials, w.matrices[0], w.matrices[1], len(w.rates)
    for block in range(len(w.weights) // REAL_LANES):
        is_small = False
        for k in range(categories):
            most = repeated(partials, 0.0)
            for i in range(0, n, 4):
                a0, a1, a2, a3, b0, b1, b2, b3 = four_rows(
                    n, first, second, (k * n + i) * n, partials, x + k * x_step, y + k * y_step
                )
                a0, a1, a2, a3 = a0 * b0, a1 * b1, a2 * b2, a3 * b3
                store(partials, at, a0)
                store(partials, at + REAL_LANES, a1)
                store(partials, at + 2 * REAL_LANES, a2)
                store(partials, at + 3 * REAL_LANES, a3)
                most, at = larger(larger(larger(a0, a1), larger(a2, a3)), most), at + 4 * REAL_LANES
            is_small |= any_below(most, repeated(partials, TINY))
        is_inherited = w.is_scaled[a, block] | w.is_scaled[b, block]
        if is_small:
            rescale(w, a, b, out, block, at - categories * n * REAL_LANES)
        elif is_inherited:
            for place in range(categories * REAL_LANES):
                w.scalings[out, block, place] = min(scalings_of(w, a, b, block, place), 10**8)
        w.is_scaled[out, block] = is_small or is_inherited != 0
        x, y = x + x_block, y + y_block


@not_inlined
def combine(w: Work, a: int, a_length: float, b: int, b_length: float, out: int) -> None:
    """The partials where the branches from two slots meet."""
    fill_transitions(w, a_length, w.holds_root[a], w.matrices[0])
    fill_transitions(w, b_length, w.holds_root[b], w.matrices[1])
    w.holds_root[out] = w.holds_root[a] | w.holds_root[b]
    if w.states == 4:  # A constant lets the compiler unroll the loops.
        combine_sized(w, 4, a, b, out)
    else:
        combine_sized(w, w.states, a, b, out)


@not_inlined
def share_scale(w: Work, a: int, b: int, block: int) -> None:
    """Choose one count of scalings for each pattern, and the factors that bring its categories to it."""
    for lane in range(REAL_LANES):
        pattern = block * REAL_LANES + lane
        least = 0 if w.constant[pattern] else 10**9
        for k in range(len(w.rates)):
            least = min(least, scalings_of(w, a, b, block, k * REAL_LANES + lane))
        for k in range(len(w.rates)):
            factor = 1.0
            for _ in range(min(scalings_of(w, a, b, block, k * REAL_LANES + lane) - least, 6)):
                factor *= TINY
            w.factors[k * REAL_LANES + lane] = factor
        w.sites[2, pattern] = least


@not_inlined
def subtract_constants(w: Work) -> None:
    """Turn the likelihood and slope of a column that allows anything into those of a variable column."""
    for pattern in range(w.first_constant, w.any_variable):
        if w.sites[2, pattern] == 0:  # One that had to be rescaled is negligible.
            w.sites[0, w.any_variable] -= w.sites[0, pattern]
            w.sites[1, w.any_variable] -= w.sites[1, pattern]
    w.sites[0, w.any_variable] = max(w.sites[0, w.any_variable], LEAST_VARIABLE)


def across_sized(w: Work, n: int, a: int, b: int) -> float:
    (x, x_block, x_step), (y, y_block, y_step) = layout(w, a), layout(w, b)
    partials, law, slopes, patterns = w.partials, w.law, w.slopes[w.holds_root[b]], len(w.weights)
    zero = repeated(partials, 0.0)
    for block in range(patterns // REAL_LANES):
        value, slope = load(w.constant, block * REAL_LANES), zero
        is_scaled = w.is_scaled[a, block] | w.is_scaled[b, block]
        if is_scaled:
            share_scale(w, a, b, block)
        else:
            store(w.sites, 2 * patterns + block * REAL_LANES, zero)
        for k in range(len(w.rates)):
            part, its_slope, near = zero, zero, x + k * x_step
            for i in range(0, n, 4):
                a0, a1, a2, a3, b0, b1, b2, b3 = four_rows(
                    n, slopes, w.matrices[0, k], i * n, partials, near, y + k * y_step
                )
                its_slope = its_slope + ((a0 * b0 + a1 * b1) + (a2 * b2 + a3 * b3))
                at = near + i * REAL_LANES
                part = part + (
                    (
                        spread(law, i) * load(partials, at) * b0
                        + spread(law, i + 1) * load(partials, at + REAL_LANES) * b1
                    )
                    + (
                        spread(law, i + 2) * load(partials, at + 2 * REAL_LANES) * b2
                        + spread(law, i + 3) * load(partials, at + 3 * REAL_LANES) * b3
                    )
                )
            if is_scaled:
                part, its_slope = (
                    part * load(w.factors, k * REAL_LANES),
                    its_slope * load(w.factors, k * REAL_LANES),
                )
            value, slope = value + part, slope + its_slope * spread(w.rates, k)
        store(w.sites, block * REAL_LANES, value)
        store(w.sites, patterns + block * REAL_LANES, slope)
        x, y = x + x_block, y + y_block
    if w.any_variable >= 0:
        subtract_constants(w)
    result = zero
    for at in range(0, patterns, REAL_LANES):
        value = larger(load(w.sites, at), repeated(partials, 1e-300))
        store(w.sites, patterns + at, load(w.sites, patterns + at) / value)
        result = result + load(w.weights, at) * (
            logarithm(value) - load(w.sites, 2 * patterns + at) * (SCALE_BITS * LN_2)
        )
    return total(result)


@not_inlined
def across(w: Work, a: int, b: int, length: float) -> float:
    """The log-likelihood of two slots joined by a branch. Each pattern's is left in `sites`."""
    fill_transitions(w, length, w.holds_root[b], w.matrices[0])
    return across_sized(w, 4, a, b) if w.states == 4 else across_sized(w, w.states, a, b)


def other_end(w: Work, branch: int, node: int) -> int:
    return w.ends[branch, 0] + w.ends[branch, 1] - node


def other_branches(w: Work, node: int, branch: int) -> tuple[int, int]:
    first, second, third = w.links[node, 0], w.links[node, 1], w.links[node, 2]
    return (second, third) if first == branch else (first, third) if second == branch else (first, second)


@not_inlined
def face(w: Work, branch: int) -> None:
    """Turn every node towards a branch. Only those between it and the last such branch need work."""
    nodes, count, at = w.queue[0], 0, 0
    for side in range(2):
        node = w.ends[branch, side]
        if node >= w.tips and w.facing[node] != branch:
            nodes[count], w.facing[node], count = node, branch, count + 1
    while at < count:
        for behind in other_branches(w, nodes[at], w.facing[nodes[at]]):
            node = other_end(w, behind, nodes[at])
            if node >= w.tips and w.facing[node] != behind:
                nodes[count], w.facing[node], count = node, behind, count + 1
        at += 1
    for at in range(count - 1, -1, -1):
        node = nodes[at]
        left, right = other_branches(w, node, w.facing[node])
        combine(
            w, other_end(w, left, node), w.lengths[left], other_end(w, right, node), w.lengths[right], node
        )
        w.written[node] = 1


@not_inlined
def tour(w: Work) -> None:
    """List the branches depth first from the last tip in queue[1], and their far ends in queue[2]."""
    branches, nodes, top = w.queue[3], w.queue[4], 0
    branches[0], nodes[0] = w.links[w.tips - 1, 0], w.tips - 1
    for at in range(len(w.lengths)):
        branch, far = branches[top], other_end(w, branches[top], nodes[top])
        w.queue[1, at], w.queue[2, at], top = branch, far, top - 1
        if far >= w.tips:
            for onward in other_branches(w, far, branch):
                top += 1
                branches[top], nodes[top] = onward, far
