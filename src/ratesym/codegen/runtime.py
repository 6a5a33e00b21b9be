"""The routines that generated programs call, written once.

This text is run by Python, by numba and on flint's balls, and is translated to C, R and Julia. So it
keeps to what `translation` knows: flat arrays, ints and floats, and changes only to an argument `out`.

A jet is an n×n matrix followed by its derivatives: part p is differentiated along the directions whose
bits are set in p. With one part it is just the matrix.
"""

from numpy import exp, floor, log, sqrt, zeros

from ratesym.core.arrays import EPSILON, Vector

ONE = 1.0
# The most jumps expected in the step that a series covers.
REACH = 1.0


def multiply(a: Vector, i: int, b: Vector, j: int, n: int, k: int, out: Vector) -> None:
    """Add to the matrix at offset k the product of those at offsets i and j."""
    for row in range(n):
        for column in range(n):
            total = out[k + row * n + column]
            for inner in range(n):
                total = total + a[i + row * n + inner] * b[j + inner * n + column]
            out[k + row * n + column] = total


def accumulate(factor: float, a: Vector, i: int, count: int, k: int, out: Vector) -> None:
    """Add a multiple of the entries from offset i to those from offset k."""
    for index in range(count):
        out[k + index] = out[k + index] + factor * a[i + index]


def assign(factor: float, a: Vector, count: int, out: Vector) -> None:
    for index in range(count):
        out[index] = factor * a[index]


def clear(count: int, out: Vector) -> None:
    for index in range(count):
        out[index] = 0.0


def is_negligible(term: Vector, total: Vector, count: int) -> bool:
    for index in range(count):  # noqa: SIM110
        if abs(term[index]) > EPSILON * abs(total[index]):
            return False
    return True


def add_to_diagonal(value: float, n: int, k: int, out: Vector) -> None:
    for row in range(n):
        out[k + row * n + row] = out[k + row * n + row] + value


def product(a: Vector, b: Vector, n: int, parts: int, out: Vector) -> None:
    """The product of two jets, by Leibniz's rule."""
    clear(parts * n * n, out)
    for i in range(parts):
        for j in range(parts):
            if (i & j) == 0:
                multiply(a, i * n * n, b, j * n * n, n, (i + j) * n * n, out)


def times(scalars: Vector, which: int, a: Vector, n: int, parts: int, out: Vector) -> None:
    """Add the product of a jet and one of several scalar jets."""
    for i in range(parts):
        for j in range(parts):
            if (i & j) == 0:
                accumulate(scalars[which * parts + i], a, j * n * n, n * n, (i + j) * n * n, out)


def fastest_rate(y: Vector, n: int) -> float:
    rate = 0.0
    for row in range(n):
        rate = max(rate, -y[row * n + row])
    return rate


def normalise(n: int, conserved: int, out: Vector) -> None:
    """Make rows sum to 1, and to 0 in the other conserved parts. Squaring would double any drift.

    The derivative of a chance that is nearly 1 is mostly rounding error, so the others give it.
    """
    for row in range(n):
        total = 0.0
        likeliest = 0
        for column in range(n):
            total = total + out[row * n + column]
            if out[row * n + column] > out[row * n + likeliest]:
                likeliest = column
        for column in range(n):
            out[row * n + column] = out[row * n + column] / total
        for part in range(conserved - 1):
            start = ((part + 1) * n + row) * n
            out[start + likeliest] = 0.0
            total = 0.0
            for column in range(n):
                total = total + out[start + column]
            out[start + likeliest] = -total


def is_near(a: Vector, b: Vector, n: int) -> bool:
    for index in range(n * n):  # noqa: SIM110
        if not abs(a[index] - b[index]) * n < 0.5:
            return False
    return True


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


def deepest_decay(p: Vector, count: int) -> float:
    """-log of the least positive entry, and at least 1."""
    least = 0.36
    for index in range(count):
        if p[index] > 0.0:
            least = min(least, p[index])
    return -log(least)


def derivative_noise(
    y: Vector, limit: Vector, p: Vector, n: int, parts: int, deflate: int, drift: float
) -> float:
    """A number m such that the last part of p = exp(y) is off by about m·2^-53.

    A derivative can rise and then decay, and the errors of its peak last until the slowest mode has gone.
    `drift` is the same measure for the last part of the limit.
    """
    slopes = zeros(parts)
    peaks = zeros(parts)
    peaks[0] = ONE
    for part in range(parts):
        for row in range(n):
            for column in range(n):
                slope = abs(y[(part * n + row) * n + column]) / max(1.0, -y[row * n + row])
                slopes[part] = max(slopes[part], slope)
        for rest in range(part):
            if (rest & part) == rest:
                peaks[part] = max(peaks[part], slopes[part - rest] * peaks[rest])
    if not (deflate == 1 and is_near(p, limit, n)):
        return peaks[parts - 1]
    remaining = 0.0
    for index in range(n * n):
        # The last digits of the difference are only rounding.
        remaining = max(remaining, abs(p[index] - limit[index]) - 64 * EPSILON * limit[index])
    return peaks[parts - 1] * remaining + drift


def largest_size(a: Vector, i: int, count: int) -> float:
    size = 0.0
    for index in range(count):
        size = max(size, abs(a[i + index]))
    return size


def choose(condition: bool, first: float, second: float) -> float:
    if condition:
        return first
    return second


def exp_minus_one(z: float) -> float:
    """expm1 to a few roundings, in half the time of the library's."""
    if abs(z) < 0.25:
        square = z * z
        even = 1 / 5040 + square * (1 / 362880 + square * (1 / 39916800))
        odd = 1 / 40320 + square * (1 / 3628800 + square * (1 / 479001600))
        even = 1 + square * (1 / 6 + square * (1 / 120 + square * even))
        odd = 1 / 2 + square * (1 / 24 + square * (1 / 720 + square * odd))
        return z * (even + z * odd)
    return exp(z) - 1


def exp_difference(
    order: int, first: float, lower: float, upper: float, a: float, b: float, c: float, d: float
) -> float:
    """The divided difference of exp at z and the first `order` of z + a, z + b, …, which ascend.

    `first` is exp(z). `lower` and `upper` are the differences that leave out the last point and the first.
    Where those would cancel, Taylor's polynomial at z is divided synthetically instead.
    """
    span = max(max(a, b), max(c, d))
    if span > 0.6 * order:
        return (upper - lower) / span
    terms = 12 + 4 * order
    coefficient = 1.0
    one = 0.0
    two = 0.0
    three = 0.0
    four = 0.0
    for k in range(terms):
        four = four * d + three
        three = three * c + two
        two = two * b + one
        one = one * a + coefficient
        coefficient = coefficient * (terms - k)
    if order == 2:
        one = two
    if order == 3:
        one = three
    if order == 4:
        one = four
    return first * one * (1 / coefficient)


def lowest_root(c0: float, c1: float, c2: float) -> float:
    """The lowest root of c0 + c1·x + c2·x² + x³, whose roots are real and not positive.

    This is the trigonometric solution. With r² = 1 + cos 3θ, cos θ = 1/2 + r·w where w²(4rw + 6) = 1.
    A fit gives w to 2e-5, and two of Newton's steps finish sooner than acos and cos would.
    """
    square = c2 * c2 - 3 * c1
    if square <= 0.0:
        return -c2 / 3
    radius = sqrt(square)
    cosine = (c2 * (c2 * c2 - 4.5 * c1) + 13.5 * c0) / (square * radius)
    r = sqrt(1 + max(-1.0, min(1.0, cosine)))
    w = 0.40823917 - 0.05534459 * r + r * r * (0.01773081 - 0.0055666 * r + 0.0009683 * r * r)
    for _ in range(2):
        w = w - (w * w * (4 * r * w + 6) - 1) / (12 * w * (r * w + 1))
    return -(c2 + radius * (1 + 2 * r * w)) * (1 / 3)
