"""The innermost loops of `markov.portable` as NumPy calls, for programs that run without a compiler."""

from numpy import float64

from ratesym.core.arrays import EPSILON, Vector


def multiply(a: Vector, i: int, b: Vector, j: int, n: int, k: int, out: Vector) -> None:
    out[k : k + n * n] += (a[i : i + n * n].reshape(n, n) @ b[j : j + n * n].reshape(n, n)).ravel()


def accumulate(factor: float, a: Vector, i: int, count: int, k: int, out: Vector) -> None:
    out[k : k + count] += a[i : i + count] * factor


def assign(factor: float, a: Vector, count: int, out: Vector) -> None:
    out[:count] = a[:count] * factor


def clear(count: int, out: Vector) -> None:
    out[:count] = 0.0


def is_negligible(term: Vector, total: Vector, count: int) -> bool:
    return not (abs(term[:count]) > abs(total[:count]) * EPSILON).any()


def normalise(n: int, conserved: int, out: Vector) -> None:
    value, *others = out[: conserved * n * n].reshape(conserved, n, n)
    value /= value.sum(axis=1, keepdims=True)
    likeliest = range(n), value.argmax(axis=1)
    for part in others:
        part[likeliest] = 0.0
        part[likeliest] = -part.sum(axis=1)


def choose(condition: bool, first: float, second: float) -> float:
    return float64(first if condition else second)  # Python's own floats raise where they divide by 0.
