"""The exponential of a rate matrix, and the powers of a transition matrix."""

from numpy import exp, floor, zeros

from ratesym.core.arrays import Vector
from ratesym.markov.portable.jets import (
    ONE,
    accumulate,
    add_to_diagonal,
    assign,
    clear,
    fastest_rate,
    is_near,
    is_negligible,
    normalise,
    product,
)

# The most jumps expected in the step that a series covers.
REACH = 1.0


def exponential(
    y: Vector, limit: Vector, n: int, parts: int, conserved: int, deflate: int, out: Vector
) -> None:
    """exp(y) by uniformisation and squaring. Its value is a sum of non-negative terms, so no digit is lost.

    With `deflate`, the limit is taken out once it is near, so that derivatives keep theirs as they decay.
    """
    size = parts * n * n
    rate = fastest_rate(y, n)
    step = ONE
    squarings = 0
    while rate * step > REACH:
        step = step / 2
        squarings = squarings + 1
    jump = zeros(size)
    assign(step, y, size, jump)
    add_to_diagonal(rate * step, n, 0, jump)
    for index in range(n * n):
        if jump[index] < 0.0:
            jump[index] = 0.0
    term = zeros(size)
    work = zeros(size)
    add_to_diagonal(exp(-rate * step), n, 0, term)
    assign(ONE, term, size, out)
    order = 0
    while not is_negligible(term, out, size):
        order = order + 1
        product(term, jump, n, parts, work)
        assign(ONE / order, work, size, term)
        accumulate(ONE, term, 0, size, 0, out)
    normalise(n, conserved, out)
    deflated = False
    for _ in range(squarings):
        if deflate == 1 and not deflated and is_near(out, limit, n):
            assign(ONE, limit, size, term)
            normalise(n, conserved, term)
            accumulate(-ONE, term, 0, size, 0, out)
            deflated = True
        product(out, out, n, parts, work)
        assign(ONE, work, size, out)
        if not deflated:
            normalise(n, conserved, out)
    if deflated:
        accumulate(ONE, term, 0, size, 0, out)


def matrix_power(p: Vector, steps: Vector, n: int, parts: int, out: Vector) -> None:
    """A stochastic matrix to the power steps[0], by squaring."""
    size = parts * n * n
    square = zeros(size)
    work = zeros(size)
    assign(ONE, p, size, square)
    for index in range(n * n):
        if square[index] < 0.0:
            square[index] = 0.0
    clear(size, out)
    add_to_diagonal(ONE, n, 0, out)
    remaining = floor(steps[0])
    while remaining > 0.0:
        half = floor(remaining / 2)
        if remaining > 2 * half:
            product(out, square, n, parts, work)
            assign(ONE, work, size, out)
        product(square, square, n, parts, work)
        assign(ONE, work, size, square)
        normalise(n, parts, square)
        remaining = half
