"""Products, determinants and linear systems over polynomials, without fractions."""

from collections.abc import Sequence
from typing import TypeVar

import flint

from ratesym.algebra.field import Field, Polynomial

type Matrix = list[list[Polynomial]]
Item = TypeVar("Item")


def in_rows[Item](flat: Sequence[Item], width: int) -> list[list[Item]]:
    return [list(flat[start : start + width]) for start in range(0, len(flat), width)]


def flattened[Item](rows: Sequence[Sequence[Item]]) -> list[Item]:
    return [entry for row in rows for entry in row]


def identity(field: Field, size: int) -> Matrix:
    return [[field.one if i == j else field.zero for j in range(size)] for i in range(size)]


def _as_numbers(matrix: Matrix) -> flint.fmpq_mat | None:
    """flint's own matrix, which is far quicker, if every entry is a number."""
    if all(entry.is_constant() for row in matrix for entry in row):
        return flint.fmpq_mat([[entry.leading_coefficient() for entry in row] for row in matrix])
    return None


def _from_numbers(field: Field, matrix: flint.fmpq_mat) -> Matrix:
    return [[field.context.constant(entry) for entry in row] for row in matrix.tolist()]


def product(field: Field, left: Matrix, right: Matrix) -> Matrix:
    if (first := _as_numbers(left)) is not None and (second := _as_numbers(right)) is not None:
        return _from_numbers(field, first * second)
    sparse = [[(j, entry) for j, entry in enumerate(row) if not entry.is_zero()] for row in right]
    result = []
    for row in left:
        sums = [field.zero] * len(right[0])
        for factor, others in zip(row, sparse, strict=True):
            if not factor.is_zero():
                for j, other in others:
                    sums[j] = sums[j] + field.multiply(factor, other)
        result.append(sums)
    return result


def solve(field: Field, matrix: Matrix, right_sides: Matrix) -> tuple[Matrix, Polynomial]:
    """X and the determinant d with matrix·X = d·right_sides, by Bareiss's elimination.

    A singular matrix gives no rows and d = 0.
    """
    size = len(matrix)
    if (
        size
        and (numbers := _as_numbers(matrix)) is not None
        and (sides := _as_numbers(right_sides)) is not None
    ):
        value = numbers.det()
        return _from_numbers(field, numbers.solve(sides) * value) if value else [], field.context.constant(
            value
        )
    rows = [[*row, *side] for row, side in zip(matrix, right_sides, strict=True)]
    previous = field.one
    for k in range(size):
        candidates = [i for i in range(k, size) if not rows[i][k].is_zero()]
        if not candidates:
            return [], field.zero
        if (best := min(candidates, key=lambda i: len(rows[i][k]))) != k:
            rows[k], rows[best] = rows[best], [-entry for entry in rows[k]]
        pivot = rows[k]
        for row in rows[k + 1 :]:
            for j in range(k + 1, len(row)):
                row[j] = (field.multiply(pivot[k], row[j]) - field.multiply(row[k], pivot[j])) / previous
        previous = pivot[k]
    for k in reversed(range(size - 1)):
        for j in range(size, len(rows[k])):
            known = sum((field.multiply(rows[k][i], rows[i][j]) for i in range(k + 1, size)), field.zero)
            rows[k][j] = (field.multiply(previous, rows[k][j]) - known) / rows[k][k]
    return [row[size:] for row in rows], previous


def independent(vectors: Sequence[Sequence[flint.fmpq]]) -> list[int]:
    """The positions of the vectors that are not combinations of earlier ones."""
    echelon, rank = flint.fmpq_mat([list(vector) for vector in vectors]).transpose().rref()
    return [next(k for k, entry in enumerate(row) if entry) for row in echelon.tolist()[:rank]]


def determinant(field: Field, matrix: Matrix) -> Polynomial:
    return solve(field, matrix, [[] for _ in matrix])[1]
