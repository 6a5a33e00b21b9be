"""The innermost loops of `markov.portable` as NumPy calls, for exported Python.

An array has its entries along the first axis, and a set of parameter values at each place along the second.
"""

import numpy as np
from numpy.typing import NDArray

from ratesym.core.arrays import EPSILON, Vector


def multiply(a: Vector, i: int, b: Vector, j: int, n: int, k: int, out: Vector) -> None:
    left = a[i : i + n * n].T.reshape(-1, n, n)
    right = b[j : j + n * n].T.reshape(-1, n, n)
    out[k : k + n * n] += (left @ right).reshape(-1, n * n).T


def is_negligible(term: Vector, total: Vector, count: int) -> NDArray[np.bool]:
    return ~np.any(np.abs(term[:count]) > EPSILON * np.abs(total[:count]), axis=0)


def normalise(n: int, conserved: int, out: Vector) -> None:
    value = out[: n * n].reshape(n, n, -1)
    out[: n * n] = (value / value.sum(axis=1, keepdims=True)).reshape(n * n, -1)
    for part in range(conserved - 1):
        start = (part + 1) * n * n
        likeliest = np.arange(n)[:, None] == value.argmax(axis=1, keepdims=True)
        others = np.where(likeliest, 0.0, out[start : start + n * n].reshape(n, n, -1))
        filled = np.where(likeliest, -others.sum(axis=1, keepdims=True), others)
        out[start : start + n * n] = filled.reshape(n * n, -1)


def is_near(a: Vector, b: Vector, n: int) -> NDArray[np.bool]:
    return np.all(np.abs(a[: n * n] - b[: n * n]) * n < 0.5, axis=0)
