"""Whether a model's rate matrices form a Lie algebra, so that products of its P(t) stay in the model."""

import random
from dataclasses import dataclass
from itertools import combinations

import flint
import sympy

from ratesym.algebra.field import rational
from ratesym.algebra.linear import flattened, independent
from ratesym.core.errors import RatesymError, TooLargeError
from ratesym.formulas.proof import Proof, Step
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition

MAX_DIMENSION = 100


def _independent(matrices: list[flint.fmpq_mat]) -> list[int]:
    return independent([matrix.entries() for matrix in matrices])


def _shown(matrix: flint.fmpq_mat) -> sympy.ImmutableMatrix:
    return sympy.ImmutableMatrix([[rational(entry) for entry in row] for row in matrix.tolist()])


@dataclass(frozen=True)
class _Samples:
    """Checks by ranks at random rational points, not through the basis that the steps show."""

    definition: Definition
    span: int

    def supports(self, proof: Proof) -> bool:
        definition, chooser = self.definition, random.Random(1)
        rates = sympy.Matrix(definition.rates).xreplace(definition.simplex.elimination())
        symbols = sorted(rates.free_symbols, key=str)
        points = [
            {s: sympy.Integer(chooser.randrange(1, 2**40)) for s in symbols} for _ in range(self.span + 2)
        ]
        members = [rates.xreplace(point) for point in points]

        def rank(matrices: list[sympy.Matrix]) -> int:
            return flint.fmpq_mat([[flint.fmpq(x.p, x.q) for x in matrix] for matrix in matrices]).rank()

        tangents = [members[0], *(rates.diff(symbol).xreplace(points[0]) for symbol in symbols)]
        bracket = members[0] * members[1] - members[1] * members[0]
        is_closed = rank(tangents) == rank([*members, bracket])
        return rank(members) == self.span and proof.holds is is_closed and not proof.conditions


def lie_closure(analysis: Analysis) -> Proof:
    definition, generator, letter = (
        analysis.definition,
        analysis.generator,
        analysis.presenter().namer.stem("B", "M"),
    )
    size, entries, name = generator.size, flattened(generator.matrix), analysis.definition.name
    if any(not variable.is_Symbol for variable in generator.field.variables):
        raise RatesymError("The Lie bracket test needs rates that are rational in the parameters.")
    monomials = sorted(
        {powers for entry in entries for powers in entry.monoms()}, key=lambda m: (sum(m), [-p for p in m])
    )
    if not 0 < len(monomials) <= 4 * MAX_DIMENSION:
        raise TooLargeError(f"The test needs from 1 to {4 * MAX_DIMENSION} distinct terms among the rates.")
    spanning = [flint.fmpq_mat(size, size, [entry[powers] for entry in entries]) for powers in monomials]
    basis = [spanning[k] for k in _independent(spanning)]
    names = [sympy.Symbol(f"{letter}_{k + 1}") for k in range(len(basis))]
    listing = tuple(zip(names, map(_shown, basis), strict=True)) if size <= 8 else ()
    steps = [
        Step(f"The multiples of the model's rate matrices span a space of dimension {len(basis)}.", listing)
    ]

    def proof(holds: bool, last: Step) -> Proof:
        verdict = f"{name} is {'' if holds else 'not '}a linear family that is closed under the Lie bracket."
        return Proof(verdict, holds, [], (*steps, last), _Samples(definition, len(basis)))

    chooser = random.Random(0)
    point = [chooser.randrange(1, 2**40) for _ in generator.field.variables]
    slopes = [entries, *([entry.derivative(k) for entry in entries] for k in range(len(point)))]
    freedom = len(
        _independent([flint.fmpq_mat(size, size, [entry(*point) for entry in row]) for row in slopes])
    )
    if freedom < len(basis):
        text = f"They fill only a curved part of it, of dimension {freedom}, so sums of them leave the model."
        return proof(False, Step(text))
    if len(basis) > MAX_DIMENSION:
        raise TooLargeError(f"The family has dimension {len(basis)}, and the limit is {MAX_DIMENSION}.")

    pairs = list(combinations(range(len(basis)), 2))
    brackets = [basis[i] * basis[j] - basis[j] * basis[i] for i, j in pairs]
    labels = [sympy.Symbol(f"[{letter}{i + 1},{letter}{j + 1}]") for i, j in pairs]
    echelon, rank = flint.fmpq_mat([matrix.entries() for matrix in basis + brackets]).transpose().rref()
    if rank > len(basis):
        outside = _independent(basis + brackets)[len(basis)] - len(basis)
        return proof(
            False,
            Step(
                "This bracket, [X,Y] = XY - YX, lies outside it.",
                ((labels[outside], _shown(brackets[outside])),),
            ),
        )
    table = tuple(
        (label, sympy.Add(*(rational(echelon[row, column]) * symbol for row, symbol in enumerate(names))))
        for column, label in enumerate(labels, start=len(basis))
    )
    return proof(True, Step("They fill it, and every bracket, [X,Y] = XY - YX, stays in it.", table))
