"""Arithmetic on jets.

A jet is an n×n matrix followed by its derivatives: part p is differentiated along the directions whose
bits are set in p. With one part it is just the matrix.
"""

from ratesym.core.arrays import EPSILON, Vector

# A name, so that ball arithmetic can replace it.
ONE = 1.0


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
