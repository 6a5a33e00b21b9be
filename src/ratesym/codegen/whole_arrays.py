"""The innermost loops of `runtime` as NumPy calls, for programs that run without a compiler."""

from ratesym.codegen.runtime import EPSILON, Vector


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
    for part in others:
        part -= part.sum(axis=1, keepdims=True) * value
