"""The exponential averaged over gamma rates and invariant sites, and its inverse."""

from numpy import zeros

from ratesym.core.arrays import Vector
from ratesym.markov.portable.exponential import exponential
from ratesym.markov.portable.jets import (
    ONE,
    accumulate,
    add_to_diagonal,
    assign,
    clear,
    fastest_rate,
    is_negligible,
    normalise,
    product,
    times,
)


def short_series(y: Vector, scalars: Vector, a: int, b: int, n: int, parts: int, out: Vector) -> None:
    """y + …, each term being the last times y·(a + b·k)/(k + 1). a and b pick scalars; a = -1 picks zero."""
    size = parts * n * n
    term = zeros(size)
    work = zeros(size)
    ratio = zeros(parts)
    assign(ONE, y, size, term)
    assign(ONE, y, size, out)
    order = 0
    while not is_negligible(term, out, size):
        order = order + 1
        clear(parts, ratio)
        accumulate(ONE * order / (order + 1), scalars, b * parts, parts, 0, ratio)
        if a >= 0:
            accumulate(ONE / (order + 1), scalars, a * parts, parts, 0, ratio)
        product(term, y, n, parts, work)
        clear(size, term)
        times(ratio, 0, work, n, parts, term)
        accumulate(ONE, term, 0, size, 0, out)


def gamma_generator(y: Vector, scalars: Vector, n: int, parts: int, out: Vector) -> None:
    """-α·log(I - y/α): a rate matrix whose exponential is the mean of exp(ry) over gamma rates.

    I - 2x = (I - x)(2I - R), where R, the inverse of I - x, is stochastic. The logarithm and the inverse
    of the second factor are series in R/2, so doubling x from a small start adds only non-negative terms.
    """
    size = parts * n * n
    rate = fastest_rate(y, n) * scalars[0]
    if rate * 4 * n <= 1.0:
        short_series(y, scalars, -1, 0, n, parts, out)
        return
    work = zeros(size)
    times(scalars, 0, y, n, parts, work)
    jump = zeros(size)
    assign(ONE / rate, work, size, jump)
    add_to_diagonal(ONE, n, 0, jump)
    doublings = 0
    while rate > 1.0 and doublings < 2000:
        rate = rate / 2
        doublings = doublings + 1
    ratio = rate / (1 + rate)
    logarithm = zeros(size)
    power = zeros(size)
    inverse = zeros(size)
    for level in range(doublings + 1):
        clear(size, power)
        add_to_diagonal(ONE, n, 0, power)
        assign(ONE, power, size, inverse)
        order = 0
        while not is_negligible(power, inverse, size):
            order = order + 1
            product(power, jump, n, parts, work)
            assign(ratio, work, size, power)
            accumulate(ONE, power, 0, size, 0, inverse)
            accumulate(ONE / order, power, 0, size, 0, logarithm)
        if level == 0:
            assign(ONE, inverse, size, work)
        else:
            product(jump, inverse, n, parts, work)
        assign(1 - ratio, work, size, jump)
        normalise(n, parts, jump)
        ratio = ONE / 2
    for line in range(parts * n):
        diagonal = line * n + line % n
        logarithm[diagonal] = 0.0
        total = 0.0
        for column in range(n):
            total = total + logarithm[line * n + column]
        logarithm[diagonal] = -total
    clear(size, out)
    times(scalars, 1, logarithm, n, parts, out)


def mixed_exponential(
    y: Vector, scalars: Vector, limit: Vector, n: int, parts: int, deflate: int, out: Vector
) -> None:
    """The mean of exp(ry) over rates r of mean 1 that are 0 with chance p, and otherwise gamma or equal.

    `scalars` holds the jets of 1/α (0 for equal rates), α, 1/(1 - p), 1/(α(1 - p)), 1 - p and p.
    """
    size = parts * n * n
    if fastest_rate(y, n) * max(scalars[2 * parts], scalars[3 * parts]) * 4 * n <= 1.0:
        # The first-order term depends on neither α nor p, and the series keeps that exact.
        short_series(y, scalars, 2, 3, n, parts, out)
        add_to_diagonal(ONE, n, 0, out)
        return
    generator = zeros(size)
    work = zeros(size)
    times(scalars, 2, y, n, parts, generator)
    if scalars[0] > 0.0:
        gamma_generator(generator, scalars, n, parts, work)
        assign(ONE, work, size, generator)
    exponential(generator, limit, n, parts, parts, deflate, work)
    clear(size, out)
    times(scalars, 4, work, n, parts, out)
    for part in range(parts):
        add_to_diagonal(scalars[5 * parts + part], n, part * n * n, out)


def inverse_exponential(y: Vector, scalars: Vector, n: int, parts: int, out: Vector) -> None:
    """log(I + y), or α·(I - (I + y)^(-1/α)) for gamma rates. The eigenvalues of y must be in (-1, 0].

    `scalars` holds the jets of 0, 1/2, 1 and -1/α. Multiplying I + y by I - y/2 brings it nearer to I,
    and the logarithm of that factor is a series that converges quickly.
    """
    size = parts * n * n
    rest = zeros(size)
    work = zeros(size)
    logarithm = zeros(size)
    assign(ONE, y, size, rest)
    steps = 0
    while fastest_rate(rest, n) > 0.25 and steps < 9000:
        short_series(rest, scalars, 0, 1, n, parts, work)
        accumulate(ONE / 2, work, 0, size, 0, logarithm)
        product(rest, rest, n, parts, work)
        accumulate(-ONE, work, 0, size, 0, rest)
        assign(ONE / 2, rest, size, rest)
        steps = steps + 1
    assign(-ONE, rest, size, rest)
    short_series(rest, scalars, 0, 2, n, parts, work)
    accumulate(-ONE, work, 0, size, 0, logarithm)
    short_series(logarithm, scalars, 3, 0, n, parts, out)
