"""∫P(s)·W·P(t - s) ds from 0 to t, for a P(t) that is a sum of terms A·t^j·exp(λt)."""

from collections.abc import Sequence
from itertools import product

import sympy

from ratesym.algebra.abbreviations import Definitions, depending_on, resolved, without
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.presentation import Presenter

# The power of t and the exponent's rate.
Term = tuple[int, sympy.Expr]
Parts = dict[Term, list[sympy.Expr]]


def _function(term: Term, time: sympy.Symbol) -> sympy.Expr:
    return time ** term[0] * sympy.exp(term[1] * time)


def separated(entries: Sequence[sympy.Expr], where: Definitions, time: sympy.Symbol) -> Parts | None:
    """Each term's matrix, row by row, or None if the entries hold any other function of time."""
    varying = resolved(depending_on(where, {time}))
    written = [entry.xreplace(varying) for entry in entries]
    # An exponential under a sum over roots has a different rate for each of them.
    if any(entry.has(sympy.RootSum) for entry in written):
        return None
    decays = sorted({atom for entry in written for atom in entry.atoms(sympy.exp) if atom.has(time)}, key=str)
    marks = {decay: sympy.Dummy() for decay in decays}
    marked = [entry.xreplace(marks) for entry in written]
    if any(atom.has(time) for entry in marked for atom in entry.atoms(sympy.Function)):
        return None
    parts: Parts = {}
    at_zero = dict.fromkeys(marks.values(), sympy.S.Zero)
    for decay in [None, *decays]:
        matrix = [entry.diff(marks[decay]) if decay else entry.xreplace(at_zero) for entry in marked]
        for power in range(len(entries)):
            if not any(matrix):
                break
            rate = decay.args[0] / time if decay else sympy.S.Zero
            parts[power, rate] = [entry.xreplace({time: sympy.S.Zero}) for entry in matrix]
            matrix = [entry.diff(time) / (power + 1) for entry in matrix]
    return parts


def _integral(first: Term, second: Term, time: sympy.Symbol) -> sympy.Expr:
    """The convolution of two terms: the residues of the product of their Laplace transforms."""
    j, a = first
    k, b = second
    x = sympy.Dummy()
    factor = sympy.factorial(j) * sympy.factorial(k)
    if a == b:
        return factor * _function((j + k + 1, a), time) / sympy.factorial(j + k + 1)
    if j == k == 0:
        return (_function(first, time) - _function(second, time)) / (a - b)
    return factor * sympy.Add(
        *(
            (sympy.exp(x * time) / (x - other) ** (n + 1)).diff(x, m).subs(x, pole) / sympy.factorial(m)
            for (m, pole), (n, other) in ((first, second), (second, first))
        )
    )


class Convolution:
    """`entries` are the integral's, row by row: Σ J_kl·A_k·W·A_l, where J_kl convolves terms k and l.

    `parts` has the A_k as the entries write them.
    """

    def __init__(self, parts: Parts, reward: Rows, presenter: Presenter, time: sympy.Symbol) -> None:
        self.parts = parts
        self.reward = reward
        self.presenter = presenter
        self.time = time
        terms = list(parts)
        letter = presenter.namer.stem("J", "K")
        self.integrals = {
            presenter.define(_integral(first, second, time), f"{letter}_{k},{m}"): (first, second)
            for (k, first), (m, second) in product(enumerate(terms), repeat=2)
            if k <= m
        }
        self._symbols = {
            pair: symbol for symbol, both in self.integrals.items() for pair in (both, both[::-1])
        }
        constants = resolved(without(presenter.where, presenter.opaque))
        is_rational = not presenter.opaque and all(
            presenter.field.holds(entry.xreplace(constants)) for entry in flattened(list(parts.values()))
        )
        total = self._sum(named=not is_rational)
        self.entries = [presenter.collected(entry, {time}) for entry in total] if is_rational else total

    def _sum(self, named: bool) -> list[sympy.Expr]:
        """Where the coefficients cannot be simplified, each stage of the product is named instead."""
        size = len(self.reward)
        labels = self.presenter.labels
        letters = {usual: self.presenter.namer.stem(usual, other) for usual, other in ("AU", "BV", "GH")}

        def staged(matrix: sympy.Matrix, letter: str, k: int) -> sympy.Matrix:
            def entry(i: int, j: int) -> sympy.Expr:
                is_short = not named or matrix[i, j].is_Atom
                return (
                    matrix[i, j]
                    if is_short
                    else self.presenter.define(matrix[i, j], f"{letters[letter]}_{k},{labels[i]},{labels[j]}")
                )

            return sympy.Matrix(size, size, entry)

        left = {
            term: staged(sympy.Matrix(in_rows(matrix, size)), "A", k)
            for k, (term, matrix) in enumerate(self.parts.items())
        }
        right = {
            term: staged(sympy.Matrix(self.reward) * matrix, "B", k)
            for k, (term, matrix) in enumerate(left.items())
        }
        self.parts = {term: list(matrix) for term, matrix in left.items()}
        total = sympy.zeros(size)
        for k, (first, matrix) in enumerate(left.items()):
            mixed = sum(
                (self._symbols[first, second] * other for second, other in right.items()), sympy.zeros(size)
            )
            total += matrix * staged(mixed, "G", k)
        return list(total)
