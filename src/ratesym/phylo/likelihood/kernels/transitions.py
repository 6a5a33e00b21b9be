"""P(t) by uniformisation, which adds only non-negative terms and so holds for any rate matrix.

`markov` has the same method for one Q and one time. This copy stays because a search needs one Q at millions
of times, and here the powers of R are found only once. A branch of 0.05 takes 0.1 µs at 4 states and 0.2 µs
at 20, where `markov.portable.exponential` takes 0.6 µs and 57 µs when compiled.
"""

from math import exp

from ratesym.core.arrays import Vector
from ratesym.jit.markers import not_inlined, uncompiled_as
from ratesym.jit.vectors import REAL_LANES, load, repeated, spread, store
from ratesym.phylo.likelihood.kernels import on_arrays
from ratesym.phylo.likelihood.kernels.work import MOST_JUMPS, Work


@uncompiled_as(on_arrays.add_multiples)
def add_multiples(factors: Vector, count: int, source: Vector, out: Vector) -> None:
    """Add a multiple of the source to each of the first rows."""
    size = len(source)
    for m in range(count):
        scale = spread(factors, m)
        for at in range(0, size, REAL_LANES):
            store(out, m * size + at, load(out, m * size + at) + scale * load(source, at))


@uncompiled_as(on_arrays.add_product)
@not_inlined
def add_product(left: Vector, right: Vector, n: int, out: Vector) -> None:
    for i in range(n):
        target = out[i * n : i * n + n]
        for k in range(n):
            factor = left[i * n + k]
            row = right[k * n : k * n + n]
            for j in range(n):
                target[j] += factor * row[j]


@uncompiled_as(on_arrays.clear)
def clear(out: Vector) -> None:
    for at in range(len(out)):
        out[at] = 0


@uncompiled_as(on_arrays.copy)
def copy(source: Vector, out: Vector) -> None:
    for at in range(len(source)):
        out[at] = source[at]


@uncompiled_as(on_arrays.sum_series)
@not_inlined
def sum_series(jumps: float, powers: Vector, diameter: int, weights: Vector, out: Vector) -> int:
    """Σ Poisson(m; jumps)·R^m. The Poisson weights are left in `weights`, and their number is returned."""
    weights[0] = exp(-jumps)
    count = 1
    while count < len(powers) and (
        count <= jumps or weights[count - 1] > 1e-17 * weights[min(diameter, count - 1)]
    ):
        weights[count] = weights[count - 1] * jumps / count
        count += 1
    size = len(out)
    for at in range(0, size, 2 * REAL_LANES):
        first = second = repeated(out, 0.0)
        for m in range(count):
            first = first + spread(weights, m) * load(powers, m * size + at)
            second = second + spread(weights, m) * load(powers, m * size + at + REAL_LANES)
        store(out, at, first)
        store(out, at + REAL_LANES, second)
    return count


@not_inlined
def square(n: int, original: Vector, matrix: Vector) -> None:
    """In place, by way of `original`. The sum is kept, or its rounding error would double each time."""
    copy(matrix, original)
    clear(matrix)
    add_product(original, original, n, matrix)
    before = after = 0.0
    for at in range(len(matrix)):
        before += original[at]
        after += matrix[at]
    for at in range(len(matrix)):
        matrix[at] *= before / after


def halvings(jumps: float) -> int:
    count = 0
    while jumps > MOST_JUMPS and count < 60:  # By then any P(t) has reached its limit.
        jumps /= 2
        count += 1
    return count


@uncompiled_as(on_arrays.fill_transitions)
@not_inlined
def fill_transitions(w: Work, length: float, transposed: int, out: Vector) -> None:
    """P for each category. What comes from the root's side of a branch crosses it by the transpose."""
    for k in range(len(w.category_rates)):
        squarings = halvings(w.category_rates[k] * length)
        jumps = w.category_rates[k] * length / (1 << squarings)
        sum_series(min(jumps, MOST_JUMPS), w.powers[transposed], w.diameter, w.poisson_weights, out[k])
        for _ in range(squarings):
            square(w.states, w.matrix_copy, out[k])
