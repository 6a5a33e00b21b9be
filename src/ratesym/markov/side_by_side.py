"""Exponentials of small rate matrices, with one matrix in each lane of a vector.

Only non-negative terms are added, so every entry keeps its digits. No result depends on the other lanes.
All but `stacked_exponentials` are helpers for compiled kernels, where the number of states n is a constant.

Matrices come and go in one array, `work`. Entry k of matrix m is at `place + k * stride + m`, and diagonals
are not read. Meanwhile the vectors of a matrix lie next to each other, from `scratch` on.
"""

import math
from typing import Any

import numpy

from ratesym.core.arrays import Vector
from ratesym.jit.markers import not_inlined
from ratesym.jit.vectors import REAL_LANES, any_below, binary_parts, larger, load, repeated, store

MOST_STATES = 8
SCRATCH_MATRICES = 6
_TAYLOR = numpy.array([1 / math.factorial(k) for k in range(32)])
_NODES, _WEIGHTS = numpy.polynomial.legendre.leggauss(18)
_FRACTIONS = (_NODES + 1) / 2
_HALF_WEIGHTS = _WEIGHTS / 2


def _add_product(work: Vector, left: int, right: int, n: int, row: int, column: int, total: Any) -> Any:
    for inner in range(n):
        first = load(work, left + (row * n + inner) * REAL_LANES)
        total = total + first * load(work, right + (inner * n + column) * REAL_LANES)
    return total


def _add_cubic(work: Vector, entry: int, size: int, degree: int, total: Any) -> Any:
    """One entry of B, B² and B³, with the three coefficients that follow this degree."""
    for power in range(3):
        total = total + load(work, entry + power * size) * _TAYLOR[degree + power + 1]
    return total


def _row_sum(work: Vector, matrix: int, n: int, row: int) -> Any:
    total = load(work, matrix + row * n * REAL_LANES)
    for column in range(1, n):
        total = total + load(work, matrix + (row * n + column) * REAL_LANES)
    return total


def _read_rates(work: Vector, place: int, stride: int, n: int, target: int) -> Any:
    """Copy the rates, with each state's rate of leaving on the diagonal. Returns the fastest of those."""
    zero = repeated(work, 0.0)
    fastest = zero
    for row in range(n):
        leaving = zero
        for column in range(n):
            if column != row:
                rate = larger(load(work, place + (row * n + column) * stride), zero)
                store(work, target + (row * n + column) * REAL_LANES, rate)
                leaving = leaving + rate
        store(work, target + row * (n + 1) * REAL_LANES, leaving)
        fastest = larger(leaving, fastest)
    return fastest


@not_inlined
def exponentials(work: Vector, place: int, stride: int, n: int, scratch: int) -> None:
    """Replace each Y by exp(Y): a Taylor series in B = Y/2^s + θI ≥ 0 with θ ≤ 1, squared s times.

    A walk of k steps is a path of d < n steps with loops on it, and the loops weigh at most C(k, d)·θ^(k-d).
    So the terms past degree n + 16 add less than 1/18! + 1/19! + … < 2e-16 of any entry, however small it is.
    """
    size = n * n * REAL_LANES
    zero = repeated(work, 0.0)
    one = repeated(work, 1.0)
    fastest = _read_rates(work, place, stride, n, scratch)
    bound = larger(fastest * 1.4142135623730951, one)
    mantissa, squarings = binary_parts(bound)
    step = mantissa / bound
    for row in range(n):
        for column in range(n):
            at = scratch + (row * n + column) * REAL_LANES
            rate = load(work, at)
            store(work, at, (fastest - rate if row == column else rate) * step)

    # Paterson and Stockmeyer: B to B⁴, and then Horner's rule in B⁴ over cubics in B.
    # Every place is a constant, which lets the compiler keep a row in registers.
    fourth = scratch + 3 * size
    current = scratch + 4 * size
    spare = scratch + 5 * size
    for row in range(n):
        for power in range(1, 4):
            for column in range(n):
                entry = _add_product(work, scratch + (power - 1) * size, scratch, n, row, column, zero)
                store(work, scratch + power * size + (row * n + column) * REAL_LANES, entry)
    cubics = (n + 19) // 4
    for row in range(n):
        start = row * n * REAL_LANES
        for at in range(start, start + n * REAL_LANES, REAL_LANES):
            entry = load(work, fourth + at) * _TAYLOR[4 * cubics]
            store(work, current + at, _add_cubic(work, scratch + at, size, 4 * cubics - 4, entry))
        for degree in range(4 * cubics - 8, -1, -4):
            for column in range(n):
                at = column * REAL_LANES
                # The constant term of the last cubic has yet to be multiplied.
                entry = load(work, fourth + start + at) * _TAYLOR[degree + 4]
                entry = _add_cubic(work, scratch + start + at, size, degree, entry)
                store(work, spare + at, _add_product(work, current, fourth, n, row, column, entry))
            for at in range(0, n * REAL_LANES, REAL_LANES):
                store(work, current + start + at, load(work, spare + at))
        at = current + start + row * REAL_LANES
        store(work, at, load(work, at) + one)

    # Rows are scaled to sum to 1. That stands for exp(-θ), and stops squaring from doubling any drift.
    while any_below(zero, squarings):
        remaining = larger(squarings - one, zero)
        is_squared = squarings - remaining
        is_kept = one - is_squared
        squarings = remaining
        for row in range(n):
            for column in range(n):
                entry = _add_product(work, current, current, n, row, column, zero)
                store(work, spare + (row * n + column) * REAL_LANES, entry)
        for row in range(n):
            scale = is_squared / _row_sum(work, spare, n, row)
            for column in range(n):
                at = (row * n + column) * REAL_LANES
                store(work, current + at, load(work, spare + at) * scale + load(work, current + at) * is_kept)
    for row in range(n):
        total = _row_sum(work, current, n, row)
        scale = one / total
        for column in range(n):
            entry = load(work, current + (row * n + column) * REAL_LANES)
            # A state that is never left keeps a probability of exactly 1.
            store(
                work, place + (row * n + column) * stride, entry / total if row == column else entry * scale
            )


def stacked_exponentials(rates: Vector) -> Vector:
    """`exponentials` by NumPy, for matrices on the last two axes."""
    n = rates.shape[-1]
    identity = numpy.eye(n)
    rates = numpy.where((rates > 0) & (identity == 0), rates, 0.0)
    leaving = rates.sum(axis=2, keepdims=True)
    fastest = leaving.max(axis=1, keepdims=True)
    squarings = numpy.maximum(numpy.frexp(fastest)[1], 0)
    shifted = numpy.ldexp(rates + identity * (fastest - leaving), -squarings)
    result = identity * _TAYLOR[n + 16]
    for coefficient in _TAYLOR[n + 15 :: -1]:
        result = result @ shifted + identity * coefficient
    for done in range(squarings.max()):
        square = result @ result
        result = numpy.where(squarings > done, square / square.sum(axis=2, keepdims=True), result)
    return result / result.sum(axis=2, keepdims=True)


def _invert(work: Vector, matrix: int, n: int) -> None:
    """Replace rates X by the inverse of I - X. Its rows sum to 1, so a pivot is a sum, not a difference."""
    zero = repeated(work, 0.0)
    one = repeated(work, 1.0)
    for pivot in range(n):
        source = matrix + pivot * n * REAL_LANES
        store(work, source + pivot * REAL_LANES, one)
        total = zero
        for column in range(n):
            total = total + load(work, source + column * REAL_LANES)
        scale = one / total
        for column in range(n):
            store(work, source + column * REAL_LANES, load(work, source + column * REAL_LANES) * scale)
        for row in range(n):
            if row != pivot:
                target = matrix + row * n * REAL_LANES
                rate = load(work, target + pivot * REAL_LANES)
                store(work, target + pivot * REAL_LANES, zero)
                for column in range(n):
                    at = column * REAL_LANES
                    store(work, target + at, load(work, target + at) + rate * load(work, source + at))


@not_inlined
def gamma_generators(work: Vector, place: int, stride: int, n: int, scratch: int) -> None:
    """Replace each Y by -α·log(I - Y/α), whose exponential is the mean of exp(rY) over gamma rates r.

    α is in the place of the first diagonal entry. Off the diagonal, the result is α times the integral of
    (I - sY/α)⁻¹/s from 0 to 1. If ρ is the fastest rate in Y/α, every pole has Re(sρ) ≤ -1/2. So Gauss's
    rule converges as 14^-nodes on each panel over which sρ + 1/2 triples.
    """
    size = n * n * REAL_LANES
    inverse = scratch + size
    integral = scratch + 2 * size
    zero = repeated(work, 0.0)
    one = repeated(work, 1.0)
    shape = load(work, place)
    fastest = _read_rates(work, place, stride, n, scratch)
    unit = one / larger(fastest / shape, one)
    for at in range(0, size, REAL_LANES):
        store(work, integral + at, zero)
    start = zero
    edge = 1.0
    while any_below(start, one) and edge < 1e300:
        stop = zero - larger(zero - unit * edge, zero - one)
        # A lane that has finished has a panel without width.
        width = stop - start
        for node in range(len(_FRACTIONS)):
            scale = (start + width * _FRACTIONS[node]) / shape
            weight = width * _HALF_WEIGHTS[node] / scale
            for at in range(0, size, REAL_LANES):
                store(work, inverse + at, load(work, scratch + at) * scale)
            _invert(work, inverse, n)
            for at in range(0, size, REAL_LANES):
                store(work, integral + at, load(work, integral + at) + load(work, inverse + at) * weight)
        start = stop
        edge = 3 * edge + 1
    for entry in range(n * n):
        store(work, place + entry * stride, load(work, integral + entry * REAL_LANES))
