"""All first derivatives of exp(Y) for small rate matrices, with one matrix in each lane of a vector.

Rows of Y sum to 0, so its last column is left out, and its last row r is subtracted from the others. That
leaves X = [A; r], with A square, and C = X·φ(A) is exp(Y) - I in the same form, for φ(x) = (eˣ - 1)/x.
A lacks the eigenvalue 0, so R = exp(A) and its derivatives keep their digits as they decay.

The derivative of φ(A) along E is the divided difference φ[x, y], where x multiplies E by A on the left and y
on the right. Both are roots of A's characteristic polynomial, so φ[x, y] has a short remainder, which all
directions share. It is found by Horner's rule, and so it does not matter whether eigenvalues meet.

Y is first halved until ‖A‖ ≤ 2, and the result is squared as often. Errors are carried along to first order,
in units of rounding and in the largest row sum. In that norm R shrinks them by Dobrushin's coefficient.

These are helpers for kernels in which the number of states n is a constant. `work` is counted in vectors.
"""

import math
from typing import Any

import numpy

from ratesym.core.arrays import Vector
from ratesym.jit.vectors import (
    REAL_LANES,
    any_below,
    binary_parts,
    larger,
    load,
    prefetch,
    repeated,
    store,
    transposed,
)

MOST_STATES = 8
# Kinds of direction: any, one that leaves π as it is, and one that leaves the rates as they are.
GENERAL, KEEPS_STATIONARY, ONLY_TIME = range(3)
# The bound may be this many roundings of a derivative's highest entry, which is just under 1e-12 of it.
GROWTH = 8000.0
_NEGLIGIBLE = 1e-296
_MOST_SQUARINGS = 64
# At ‖A‖ = 2, later terms add less than 2e-17 to φ[x, y].
_DEGREE = 24
_PHI = numpy.array([1 / math.factorial(k + 1) for k in range(_DEGREE + 1)])

# Each of these has room for n² vectors. `_POWERS` and `_shared` have n such places, and each level three.
_RATES, _X, _PHI_OF_A, _CHANGE, _R, _FIRST, _SECOND, _THIRD, _POLYNOMIALS, _POWERS = range(10)


def _get(work: Vector, at: int) -> Any:
    return load(work, at * REAL_LANES)


def _put(work: Vector, at: int, vector: Any) -> None:
    store(work, at * REAL_LANES, vector)


def _size(work: Vector, vector: Any) -> Any:
    return larger(repeated(work, 0.0) - vector, vector)


def _shared(n: int) -> int:
    return (_POWERS + n) * n * n


def _level(n: int, level: int) -> int:
    return (_POWERS + 2 * n + 3 * level) * n * n


def place_of(number: int, n: int, directions: int) -> int:
    """Where a row of values goes, after the levels, the results and their errors. Its size comes next."""
    return _level(n, _MOST_SQUARINGS) + (n * n + 1) * directions + 2 * number


def _dot(work: Vector, row: int, column: int, m: int, total: Any) -> Any:
    for k in range(m):
        total = total + _get(work, row + k) * _get(work, column + k * m)
    return total


def _multiply(work: Vector, left: int, right: int, rows: int, m: int, target: int) -> None:
    for i in range(rows):
        for j in range(m):
            _put(work, target + i * m + j, _dot(work, left + i * m, right + j, m, repeated(work, 0.0)))


def _norm(work: Vector, matrix: int, rows: int, m: int) -> Any:
    largest = repeated(work, 0.0)
    for i in range(rows):
        total = _size(work, _get(work, matrix + i * m))
        for j in range(1, m):
            total = total + _size(work, _get(work, matrix + i * m + j))
        largest = larger(largest, total)
    return largest


def _read(work: Vector, places: Any, at: int, n: int, target: int) -> Any:
    """Put a matrix whose rows sum to 0 into the form [A; r]. Returns a bound on what rounding did to it."""
    m = n - 1
    zero = repeated(work, 0.0)
    doubt = zero
    for i in range(m, -1, -1):
        total = zero
        magnitude = zero
        for j in range(n):
            if j != i:
                entry = _get(work, places[at + 2 * (i * n + j)])
                total = total - entry
                magnitude = magnitude + _get(work, places[at + 2 * (i * n + j) + 1])
                if j < m:
                    _put(work, target + i * m + j, entry - _get(work, target + m * m + j) if i < m else entry)
        if i < m:
            _put(work, target + i * n, total - _get(work, target + m * m + i))
        doubt = larger(doubt, magnitude)
    return doubt


def _characteristic(work: Vector, n: int) -> None:
    """The powers of A, and by Newton's identities the c for which A^m = Σ c_k·A^k."""
    m = n - 1
    size = n * n
    zero = repeated(work, 0.0)
    traces = _FIRST * size
    for k in range(m * m):
        _put(work, _POWERS * size + k, repeated(work, 1.0) if k % n == 0 else zero)
    for power in range(1, n):
        _multiply(work, (_POWERS + power - 1) * size, _X * size, m, m, (_POWERS + power) * size)
        total = zero
        for i in range(m):
            total = total + _get(work, (_POWERS + power) * size + i * n)
        _put(work, traces + power, total)
        for k in range(1, power):
            total = total - _get(work, _POLYNOMIALS * size + m - k) * _get(work, traces + power - k)
        _put(work, _POLYNOMIALS * size + m - power, total * (1.0 / power))


def _times_x(work: Vector, polynomial: int, constant: Any, n: int) -> None:
    """p becomes x·p + constant, modulo the characteristic polynomial."""
    characteristic = _POLYNOMIALS * n * n
    top = _get(work, polynomial + n - 2)
    for k in range(n - 2, 0, -1):
        _put(work, polynomial + k, _get(work, polynomial + k - 1) + top * _get(work, characteristic + k))
    _put(work, polynomial, constant + top * _get(work, characteristic))


def _at_a(work: Vector, polynomial: int, n: int, target: int) -> None:
    m = n - 1
    for at in range(m * m):
        total = repeated(work, 0.0)
        for k in range(m):
            total = total + _get(work, polynomial + k) * _get(work, (_POWERS + k) * n * n + at)
        _put(work, target + at, total)


def _series(work: Vector, n: int) -> None:
    """φ(A), C, R, and the shared H_b for which C moves by dX·φ(A) + Σ H_b·dA·A^b."""
    m = n - 1
    size = n * n
    phi = _POLYNOMIALS * size + m
    differences = phi + m
    for k in range(m + m * m):
        _put(work, phi + k, repeated(work, 0.0))
    for degree in range(_DEGREE, -1, -1):
        for b in range(m):
            _times_x(work, differences + b * m, _get(work, phi + b), n)
        _times_x(work, phi, repeated(work, _PHI[degree]), n)
    for b in range(m):
        _at_a(work, differences + b * m, n, _FIRST * size)
        _multiply(work, _X * size, _FIRST * size, n, m, _shared(n) + b * size)
    _at_a(work, phi, n, _PHI_OF_A * size)
    _multiply(work, _X * size, _PHI_OF_A * size, n, m, _CHANGE * size)
    for k in range(m * m):
        _put(work, _R * size + k, _get(work, _CHANGE * size + k) + _get(work, _POWERS * size + k))


def _contraction(work: Vector, n: int) -> Any:
    """Dobrushin's coefficient: half the largest distance between two rows of P."""
    m = n - 1
    zero = repeated(work, 0.0)
    largest = zero
    for i in range(m):
        for other in range(i + 1, n):
            last = zero
            total = zero
            for j in range(m):
                gap = _get(work, _R * n * n + i * m + j)
                if other < m:
                    gap = gap - _get(work, _R * n * n + other * m + j)
                last = last + gap
                total = total + _size(work, gap)
            largest = larger(largest, total + _size(work, last))
    return largest * 0.5


def _square(work: Vector, n: int, squarings: Any, doubt: Any) -> tuple[int, Any, Any]:
    """Square P, and keep each level for the derivatives. Returns the levels, and the errors of C and R.

    A level has [R; P's last row] to multiply by on the left, R for the right, and their errors. In a lane
    that has finished these are 0 and I, so no result depends on the other lanes.
    """
    m = n - 1
    size = n * n
    zero = repeated(work, 0.0)
    one = repeated(work, 1.0)
    change_error = doubt
    error = doubt + one
    levels = 0
    while levels < _MOST_SQUARINGS and any_below(zero, squarings):
        remaining = larger(squarings - one, zero)
        active = squarings - remaining
        kept = one - active
        squarings = remaining
        left = _level(n, levels)
        right = left + size
        for k in range(n * m):
            entry = _get(work, (_R if k < m * m else _CHANGE) * size + k) * active
            _put(work, left + k, entry)
            _put(work, right + k, entry + kept if k % n == 0 else entry)
        shrinks = _contraction(work, n) * active
        _put(work, right + size, active)
        _put(work, right + size + 1, shrinks)
        _put(work, right + size + 2, error * active + shrinks)
        _put(work, right + size + 3, (change_error + one) * active)
        change_error = change_error * (one + shrinks) + (error + one) * active
        error = error * (shrinks + shrinks + kept) + shrinks * shrinks
        _multiply(work, _CHANGE * size, left, n, m, _FIRST * size)
        _multiply(work, _R * size, right, m, m, _SECOND * size)
        for k in range(n * m):
            _put(work, _CHANGE * size + k, _get(work, _CHANGE * size + k) + _get(work, _FIRST * size + k))
        for k in range(m * m):
            _put(work, _R * size + k, _get(work, _SECOND * size + k))
        levels += 1
    return levels, change_error, error


def _derivative(work: Vector, n: int, levels: int, error: Any) -> tuple[Any, Any]:
    """From dX in `_FIRST`, with this error, to dC in `_THIRD`. Returns the errors of dR and the last row."""
    m = n - 1
    size = n * n
    zero = repeated(work, 0.0)
    one = repeated(work, 1.0)
    given = _FIRST * size
    spare = _SECOND * size
    result = _THIRD * size
    for i in range(n):
        for j in range(m):
            entry = _dot(work, given + i * m, _PHI_OF_A * size + j, m, zero)
            _put(work, result + i * m + j, _dot(work, _shared(n) + i * m, given + j, m, entry))
    for b in range(1, m):
        _multiply(work, given, (_POWERS + b) * size, m, m, spare)
        for i in range(n):
            for j in range(m):
                at = result + i * m + j
                _put(work, at, _dot(work, _shared(n) + b * size + i * m, spare + j, m, _get(work, at)))
    last_error = error
    for level in range(levels):
        left = _level(n, level)
        right = left + size
        active = _get(work, right + size)
        shrinks = _get(work, right + size + 1)
        noise = _get(work, right + size + 2)
        top = _norm(work, result, m, m)
        last = _norm(work, result + m * m, 1, m)
        last_error = last_error * (one + shrinks) + error * active + last * (noise + active)
        last_error = last_error + top * _get(work, right + size + 3)
        error = error * (shrinks + shrinks + one - active) + top * (noise + noise)
        for i in range(n):
            for j in range(m):
                if i < m:
                    entry = _dot(work, result + i * m, right + j, m, zero)
                else:
                    entry = _dot(work, result + i * m, left + j, m, _get(work, result + i * m + j))
                _put(work, spare + i * m + j, _dot(work, left + i * m, result + j, m, entry))
        for k in range(n * m):
            _put(work, result + k, _get(work, spare + k))
    return error, last_error


def _keep_still(work: Vector, places: Any, n: int) -> None:
    """Find the last row from π·dP = 0, without the subtraction that would drown a decaying derivative."""
    m = n - 1
    for j in range(m):
        entry = repeated(work, 0.0)
        for i in range(m):
            entry = entry - _get(work, places[2 * i * (n + 1)]) * _get(work, _THIRD * n * n + i * m + j)
        _put(work, _THIRD * n * n + m * m + j, entry)


def _complete(work: Vector, n: int, target: int, step: int) -> Any:
    """Write dC out as dP, with its entries `step` apart. Returns its highest entry, or NaN if it has one."""
    m = n - 1
    zero = repeated(work, 0.0)
    highest = zero
    poison = zero
    for i in range(n):
        total = zero
        for j in range(m):
            entry = _get(work, _THIRD * n * n + m * m + j)
            if i < m:
                entry = entry + _get(work, _THIRD * n * n + i * m + j)
            _put(work, target + (i * n + j) * step, entry)
            total = total - entry
            highest = larger(highest, entry)
        _put(work, target + (i * n + m) * step, total)
        highest = larger(highest, total)
        poison = poison + total * 0.0
    return highest + poison


def _add_category(
    work: Vector, places: Any, n: int, directions: int, category: int, is_last: bool, doubt: Any, address: int
) -> None:
    """Add the derivatives of weight·(exp(time·rates) - I). `doubt` is the error of the rates.

    The memory from `address` on, where the results will go, is fetched meanwhile.
    """
    m = n - 1
    size = n * n
    at = (2 * size + 4 * category) * (directions + 1)
    time = _get(work, places[at])
    weight = _get(work, places[at + 2])
    bound = larger(_norm(work, _RATES * size, m, m) * time * 0.7071067811865476, repeated(work, 1.0))
    mantissa, squarings = binary_parts(bound)
    step = mantissa / bound
    for k in range(n * m):
        _put(work, _X * size + k, _get(work, _RATES * size + k) * (time * step))
    _characteristic(work, n)
    _series(work, n)
    span = _get(work, places[at + 1]) * step
    levels, change_error, decay_error = _square(work, n, squarings, doubt * span * 2.0)
    unfinished = larger(squarings - float(_MOST_SQUARINGS), repeated(work, 0.0)) * 1e300 * 1e300
    change_error = change_error + _norm(work, _CHANGE * size, n, m)
    for direction in range(directions):
        for k in range(size):
            prefetch(address + (direction * size + k) * REAL_LANES * 8)
        own = at + 4 * (direction + 1)
        slopes = 2 * size * (direction + 1)
        speed = _get(work, places[own])
        time_error = _get(work, places[own + 1]) * doubt
        if places[slopes] == ONLY_TIME:
            _multiply(work, _RATES * size, _R * size, n, m, _THIRD * size)
            error = time_error * (decay_error + _norm(work, _R * size, m, m)) * 2.0
        else:
            error = _read(work, places, slopes, n, _FIRST * size) * span
            error = (error + time_error * step) * (doubt * span + 2.0)
            for k in range(n * m):
                moved = _get(work, _FIRST * size + k) * (time * step)
                _put(work, _FIRST * size + k, moved + _get(work, _RATES * size + k) * (speed * step))
            error, last_error = _derivative(work, n, levels, error)
            if places[slopes] == KEEPS_STATIONARY:
                _keep_still(work, places, n)
                last_error = error
            error = error + last_error
            speed = repeated(work, 1.0)
        growth = _get(work, places[own + 2])
        error = error * _get(work, places[at + 3]) + change_error * _get(work, places[own + 3]) + unfinished
        for k in range(n * m):
            entry = _get(work, _THIRD * size + k) * (weight * speed)
            _put(work, _THIRD * size + k, entry + _get(work, _CHANGE * size + k) * growth)
        # Until the last category, the places of the results hold the sums so far.
        result = _level(n, _MOST_SQUARINGS) + direction
        if category > 0:
            error = error + _get(work, result + size * directions)
            for k in range(n * m):
                _put(
                    work,
                    _THIRD * size + k,
                    _get(work, _THIRD * size + k) + _get(work, result + k * directions),
                )
        if is_last:
            error = error - (_complete(work, n, result, directions) * GROWTH + _NEGLIGIBLE)
        else:
            for k in range(n * m):
                _put(work, result + k * directions, _get(work, _THIRD * size + k))
        _put(work, result + size * directions, error)


def derivatives(
    values: Vector, places: Any, n: int, categories: int, work: Vector, excess: Vector, out: Vector
) -> None:
    """For each row of `out`, the derivatives of Σ weight·exp(time·rates), where the weights sum to 1.

    Each number has a row of `values`, padded to whole vectors. `places` has pairs from `place_of`: a number,
    and its magnitude, which bounds both its size and its error in units of rounding. First come the n² rates,
    with π on the diagonal. Then come their n² slopes along each direction, with the direction's kind in the
    very first place. Last, each category has its time and its weight, and their slopes along each direction.

    `excess` has a row for each direction. Where it is positive or NaN, the result is not to be trusted.
    """
    directions = len(excess)
    count, width = out.shape
    results = _level(n, _MOST_SQUARINGS)
    for row in range(0, count, REAL_LANES):
        for number in range(len(values)):
            value = load(values, number * values.shape[1] + row)
            _put(work, place_of(number, n, directions), value)
            _put(work, place_of(number, n, directions) + 1, _size(work, value))
        doubt = _read(work, places, 0, n, _RATES * n * n)
        address = numpy.intp(out.ctypes.data) + row * width * 8
        for category in range(categories):
            _add_category(work, places, n, directions, category, category == categories - 1, doubt, address)
        for direction in range(directions):
            store(excess, direction * excess.shape[1] + row, _get(work, results + width + direction))
        if count - row >= REAL_LANES and width >= REAL_LANES:
            for start in range(0, width, REAL_LANES):
                k = min(start, width - REAL_LANES)
                columns = transposed(work, (results + k) * REAL_LANES, REAL_LANES)
                for lane in range(REAL_LANES):
                    store(out, (row + lane) * width + k, columns[lane])
        else:
            for lane in range(min(REAL_LANES, count - row)):
                for k in range(width):
                    out[row + lane, k] = work[(results + k) * REAL_LANES + lane]
