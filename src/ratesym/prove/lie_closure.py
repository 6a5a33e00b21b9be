"""Whether a model's rate matrices form a Lie algebra, so that products of its P(t) stay in the model."""

import random
from itertools import combinations

import flint
import sympy

from ratesym.algebra.field import rational
from ratesym.algebra.linear import flattened, independent
from ratesym.checks.proofs import Ranks
from ratesym.core.errors import RatesymError, TooLargeError
from ratesym.formulas.proof import Proof, Step
from ratesym.substitution.analysis import Analysis

MAX_DIMENSION = 100


def _independent(matrices: list[flint.fmpq_mat]) -> list[int]:
    return independent([matrix.entries() for matrix in matrices])


def _shown(matrix: flint.fmpq_mat) -> sympy.ImmutableMatrix:
    return sympy.ImmutableMatrix([[rational(entry) for entry in row] for row in matrix.tolist()])


def lie_closure(analysis: Analysis) -> Proof:
    definition = analysis.definition
    generator = analysis.generator
    letter = analysis.namer().stem("B", "M")
    analysis.renew_budget()
    if not definition.is_rational:
        raise RatesymError("The Lie bracket test needs rates that are rational in the parameters.")
    size = generator.size
    entries = flattened(generator.matrix)
    name = definition.name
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
        return Proof(verdict, holds, [], (*steps, last), Ranks(definition, len(basis)))

    rng = random.Random(0)
    point = [rng.randrange(1, 2**40) for _ in generator.field.variables]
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
