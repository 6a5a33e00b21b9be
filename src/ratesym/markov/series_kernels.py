"""The inner loops of uniformisation for one large Q at many times.

Matrices are flat, and have 9 states or more.

Two of them have a twin in NumPy, for work too small to repay the compiler. At 61 states and 100 times the
twins take 1.1 ms, and these 0.35 ms: they skip Q's zeros, and the terms that a short time does not need.
"""

import math

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.jit.markers import not_inlined
from ratesym.jit.vectors import REAL_LANES, any_below, load, repeated, spread, store

Integers = NDArray[numpy.intp]
_TILE = 4 * REAL_LANES
_GROUP = 6
# So many entries of every term stay in the cache while all the times use them.
_BLOCK = 512
# No promise covers an entry below 1e-300.
_NEGLIGIBLE = 1e-315
# What a series may leave out, relative to each entry. Squaring would multiply that, so it then leaves less.
TOLERANCE = 2e-14


def first_count(mean: float, depth: int) -> int:
    """The terms that are usually enough. `depth` is the most steps that any state needs to reach another."""
    return int(mean + 9 * math.sqrt(mean)) + 10 + depth


def extend_in_numpy(jump: Vector, powers: Vector, least: Vector, known: int, wanted: int) -> None:
    """Fill in the powers of `jump` after those known, and `least`: the smallest entry that is not always 0.

    That is 0 until the power has reached every state that it ever will.
    """
    for k in range(known, wanted):
        powers[k] = (jump @ powers[k - 1].reshape(jump.shape)).ravel()
        reached = powers[k] > 0
        is_complete = reached.sum() == numpy.count_nonzero(powers[k - 1])
        least[k] = powers[k][reached].min() if is_complete else 0.0


@not_inlined
def extend(jump: Vector, powers: Vector, least: Vector, known: int, wanted: int) -> None:
    size = len(jump)
    # The two latest powers are also kept with every row at the start of a cache line, which loads quicker.
    stride = -(-size // REAL_LANES) * REAL_LANES
    area = size * stride
    spare = numpy.zeros(2 * area + REAL_LANES)
    work = spare[-numpy.intp(spare.ctypes.data // 8) % REAL_LANES :]
    ends = numpy.empty(size, numpy.intp)
    places = numpy.empty(size * size + 1, numpy.intp)
    chances = numpy.empty(size * size + 1)
    count = 0
    for i in range(size):
        for j in range(size):
            places[count] = j * stride
            chances[count] = jump[i, j]
            count += jump[i, j] != 0.0
        ends[i] = count
        _copy_row(powers[known - 1], i * size, work, (known - 1) % 2 * area + i * stride, size)
    _, zeros = _least_and_zeros(powers[known - 1])
    for k in range(known, wanted):
        old = work[(k - 1) % 2 * area :]
        new = work[k % 2 * area :]
        first = 0
        for i in range(size):
            for start in range(0, stride, _TILE):
                _row_of_product(chances, places, first, ends[i], old, start, stride, new, i * stride)
            _copy_row(new, i * stride, powers[k], i * size, size)
            first = ends[i]
        # A bound from some of the powers is nearly as good.
        if zeros or k % 3 == 0:
            smallest, remaining = _least_and_zeros(powers[k])
            least[k] = smallest if remaining == zeros or not remaining else 0.0
            zeros = remaining


def _copy_row(source: Vector, start: int, target: Vector, at: int, size: int) -> None:
    for column in range(0, size, REAL_LANES):
        offset = min(column, size - REAL_LANES)
        store(target, at + offset, load(source, start + offset))


def _least_and_zeros(entries: Vector) -> tuple[float, int]:
    """As whole numbers, which LLVM may compare in any order. Less 1, a zero becomes the largest."""
    bits = entries.view(numpy.uint64)
    one = numpy.uint64(1)
    lowest = ~numpy.uint64(0)
    zeros = 0
    for k in range(len(bits)):
        lowest = min(lowest, bits[k] - one)
        zeros += bits[k] < one
    return numpy.uint64(lowest + one).view(numpy.float64), zeros


def _row_of_product(
    chances: Vector,
    places: Integers,
    first: int,
    last: int,
    old: Vector,
    start: int,
    size: int,
    new: Vector,
    at: int,
) -> None:
    """Four vectors of one row. At the end of the row they overlap."""
    a, b = min(start, size - REAL_LANES), min(start + REAL_LANES, size - REAL_LANES)
    c, d = min(start + 2 * REAL_LANES, size - REAL_LANES), min(start + 3 * REAL_LANES, size - REAL_LANES)
    sum_a = sum_b = sum_c = sum_d = repeated(old, 0.0)
    for k in range(first, last):
        chance = spread(chances, k)
        place = places[numpy.uintp(k)]
        sum_a = sum_a + load(old, place + a) * chance
        sum_b = sum_b + load(old, place + b) * chance
        sum_c = sum_c + load(old, place + c) * chance
        sum_d = sum_d + load(old, place + d) * chance
    store(new, at + a, sum_a)
    store(new, at + b, sum_b)
    store(new, at + c, sum_c)
    store(new, at + d, sum_d)


def weigh(
    means: Vector,
    categories: Vector,
    shape: float,
    least: Vector,
    tolerance: float,
    weights: Vector,
    counts: Integers,
) -> int:
    """For each mean number of jumps, the chance of each number, for as many as are needed.

    `categories` has a row of weights and a row of rates, and `shape` is that of gamma rates, or 0. The series
    stops when the chance of any more jumps is negligible beside a lower bound on every entry of its sum.
    A count is 0 if `least` is too short for that. Returns how many are. `weights` must start as zeros.
    """
    kinds = categories.shape[1]
    chances = numpy.empty(kinds)
    steady = numpy.empty(kinds)
    fading = numpy.empty(kinds)
    inverses = 1.0 / numpy.arange(1, len(least) + 2)
    missing = 0
    for row in range(len(means)):
        # The chance of k + 1 jumps is that of k, times steady + fading/(k + 1).
        for c in range(kinds):
            mean = means[row] * categories[1, c]
            steady[c] = mean / (shape + mean) if shape else 0.0
            fading[c] = (shape - 1) * steady[c] if shape else mean
            chances[c] = categories[0, c] * math.exp(-shape * math.log1p(mean / shape) if shape else -mean)
        # The first category, often the only one, is kept out of memory.
        chance, first_steady, first_fading = chances[0], steady[0], fading[0]
        count = 0
        bound = 0.0
        for k in range(len(least)):
            weight = chance
            chance *= first_steady + first_fading * inverses[k]
            remainder = chance
            ratio = first_steady + max(first_fading, 0.0) * inverses[k + 1]
            for c in range(1, kinds):
                weight += chances[c]
                chances[c] *= steady[c] + fading[c] * inverses[k]
                remainder += chances[c]
                ratio = max(ratio, steady[c] + max(fading[c], 0.0) * inverses[k + 1])
            weights[row, k] = weight
            bound += weight * least[k]
            if remainder < (1 - ratio) * (tolerance * bound + _NEGLIGIBLE):
                count = k + 1
                break
        if means[row] == 0:
            weights[row, 0] = 1.0
        counts[row] = count
        missing += count == 0
    return missing


def combine_in_numpy(
    weights: Vector,
    counts: Integers,
    terms: Vector,
    floor: Vector,
    heights: Vector,
    rows: Integers,
    out: Vector,
) -> None:
    """Row rows[k] of `out` gets the sum of the first counts[k] terms, with weights[k].

    If there are `heights`, a count becomes 0 where some entry is below heights[k] times its `floor`.
    """
    if (most := counts.max()) == 0:
        return
    sums = weights[:, :most] @ terms[:most]
    out[rows[counts > 0]] = sums[counts > 0]
    if len(heights):
        counts[(sums < heights[:, None] * floor).any(axis=1)] = 0


def combine(
    weights: Vector,
    counts: Integers,
    terms: Vector,
    floor: Vector,
    heights: Vector,
    rows: Integers,
    out: Vector,
) -> None:
    width = terms.shape[1]
    order = _by_count(counts, weights.shape[1])
    # Six times share each vector of a term, which just fills the registers of AVX2.
    shared = len(order) if len(order) > 2 else 0
    for block in range(0, width, _BLOCK):
        stop = min(block + _BLOCK, width)
        for k in range(0, shared, _GROUP):
            _six_sums(weights, order[k : k + _GROUP], counts, terms, block, stop, rows, out)
    for k in order[shared:]:
        one_sum(weights[k], counts[k], terms, out[rows[k]])
    for k in order[: len(order) if len(heights) else 0]:
        for start in range(0, width, REAL_LANES):
            at = min(start, width - REAL_LANES)
            if any_below(load(out, rows[k] * width + at), load(floor, at) * heights[k]):
                counts[k] = 0


def _by_count(counts: Integers, most: int) -> Integers:
    """The places of the counts that are not 0, from the least."""
    starts = numpy.zeros(most + 2, numpy.intp)
    for count in counts:
        starts[count + 1] += 1
    for count in range(1, most + 2):
        starts[count] += starts[count - 1]
    skipped = starts[1]
    order = numpy.empty(len(counts), numpy.intp)
    for k in range(len(counts)):
        order[starts[counts[k]]] = k
        starts[counts[k]] += 1
    return order[skipped:]


def _six_sums(
    weights: Vector,
    group: Integers,
    counts: Integers,
    terms: Vector,
    start: int,
    stop: int,
    rows: Integers,
    out: Vector,
) -> None:
    """A stretch of the sums for up to six times. The last of the group has the most terms."""
    width = terms.shape[1]
    length = weights.shape[1]
    last = len(group) - 1
    a, b, c = group[0], group[min(1, last)], group[min(2, last)]
    d, e, f = group[min(3, last)], group[min(4, last)], group[last]
    at_a, at_b, at_c = rows[a] * width, rows[b] * width, rows[c] * width
    at_d, at_e, at_f = rows[d] * width, rows[e] * width, rows[f] * width
    count = counts[f]
    for place in range(start, stop, REAL_LANES):
        at = min(place, width - REAL_LANES)
        sum_a = sum_b = sum_c = sum_d = sum_e = sum_f = repeated(terms, 0.0)
        # The smallest terms are added first.
        for k in range(count - 1, -1, -1):
            term = load(terms, k * width + at)
            sum_a = sum_a + term * spread(weights, a * length + k)
            sum_b = sum_b + term * spread(weights, b * length + k)
            sum_c = sum_c + term * spread(weights, c * length + k)
            sum_d = sum_d + term * spread(weights, d * length + k)
            sum_e = sum_e + term * spread(weights, e * length + k)
            sum_f = sum_f + term * spread(weights, f * length + k)
        store(out, at_a + at, sum_a)
        store(out, at_b + at, sum_b)
        store(out, at_c + at, sum_c)
        store(out, at_d + at, sum_d)
        store(out, at_e + at, sum_e)
        store(out, at_f + at, sum_f)


def one_sum(weights: Vector, count: int, terms: Vector, out: Vector) -> None:
    width = len(out)
    for place in range(0, width, _TILE):
        at = min(place, width - _TILE)
        sum_a = sum_b = sum_c = sum_d = repeated(terms, 0.0)
        for k in range(count - 1, -1, -1):
            weight = spread(weights, k)
            sum_a = sum_a + load(terms, k * width + at) * weight
            sum_b = sum_b + load(terms, k * width + at + REAL_LANES) * weight
            sum_c = sum_c + load(terms, k * width + at + 2 * REAL_LANES) * weight
            sum_d = sum_d + load(terms, k * width + at + 3 * REAL_LANES) * weight
        store(out, at, sum_a)
        store(out, at + REAL_LANES, sum_b)
        store(out, at + 2 * REAL_LANES, sum_c)
        store(out, at + 3 * REAL_LANES, sum_d)
