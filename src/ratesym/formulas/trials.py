"""Trying a claim at numbers. That can show it to be wrong, but never to be right."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

import flint
import sympy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.samples import points, signs_at
from ratesym.checks.claims import BITS, Claimed, Equation, Question, fails

_ATTEMPTS = 240
_FAR = sympy.Integer(10**6)
_MOST_SYMBOLS_MOVED = 12
# A difference far below what rounding would cause has another cause.
_LEAST_SHARE_OF_ROUNDING = 1000


class Failure(NamedTuple):
    equation: Equation
    left: flint.acb
    right: flint.acb
    gap: flint.acb
    point: Where


def allowed_points(question: Question, symbols: Sequence[sympy.Symbol], most: int) -> Iterator[Where]:
    """Values made from whole numbers up to `most`, strictly inside the allowed region."""
    integers = question.facts.integers
    for attempt, point in enumerate(points(symbols, question.simplex, most, _ATTEMPTS)):
        point |= dict.fromkeys(integers, sympy.Integer(1 + attempt % 7))
        # Large rates would hide a slip behind the decay of its term.
        if question.time and not integers and attempt % 4 != 3:
            point[question.time] = min(point[question.time], 1 / point[question.time])
        if _is_inside(question, point):
            yield point


def trial_points(
    question: Question, symbols: Sequence[sympy.Symbol], count: int
) -> tuple[list[Where], list[Where]]:
    """Short numbers, which read well, and long ones, at which nothing vanishes by chance."""
    count = count if symbols else 1
    short, long = (list(islice(allowed_points(question, symbols, most), count)) for most in (9, 10**6))
    return short, long


def far_points(question: Question, point: Where) -> Iterator[Where]:
    """The point with each value in turn made huge or tiny, where a root may take its other branch."""
    free = [s for s in point if s not in question.simplex.symbols and s not in question.facts.integers]
    for symbol in free[:_MOST_SYMBOLS_MOVED]:
        for value in (_FAR, 1 / _FAR):
            if _is_inside(question, moved := point | {symbol: value}):
                yield moved


def _is_inside(question: Question, point: Where) -> bool:
    return set(signs_at(point, [bound for bound in question.bounds if not bound.has(sympy.floor)])) <= {1}


def first_failure(
    question: Question, equations: Sequence[Equation], claimed: Claimed, at: Sequence[Where], bits: int = BITS
) -> Failure | None:
    for point in at:
        for sides in question.sides(equations, claimed, point, bits):
            if fails(*sides):
                return Failure(*sides, point)
    return None


def undefined(question: Question, claimed: Claimed, at: Sequence[Where]) -> Failure | None:
    """An equation whose claimed side has a value at none of the points."""
    pending = question.equations(claimed)
    found = []
    for point in at:
        sides = question.sides(pending, claimed, point, BITS)
        found = [
            Failure(*each, point)
            for each in sides
            if not each[1].is_finite() and each[0].left != each[0].right
        ]
        pending = [failure.equation for failure in found]
    return found[0] if found else None


def rounded_numbers(
    question: Question, claimed: Claimed, decimals: Where, at: Sequence[Where]
) -> list[sympy.Rational]:
    """The typed decimals, if a change in their last places is enough to explain every difference."""
    # Halves and quarters, and numbers of one digit, are meant exactly.
    doubtful = {x: unit for x, unit in decimals.items() if x / unit >= 10 and (x.q & (x.q - 1) or x.q > 16)}
    if not doubtful or len(doubtful) > 100:
        return []

    def gaps(claim: Claimed, point: Where) -> list[flint.acb]:
        equations = [equation for equation in question.equations(claim) if equation.kind != "positive"]
        return [gap for *_, gap in question.sides(equations, claim, point, BITS)]

    nudged = [claimed.replacing({x: x + unit, -x: -x - unit}) for x, unit in doubtful.items()]
    is_of_that_size = False
    for point in at:
        for gap, *others in zip(*(gaps(claim, point) for claim in (claimed, *nudged)), strict=False):
            room = sum(abs(other - gap) for other in others)
            if not gap.contains(0):
                if not abs(gap) < room * 0.9:
                    return []
                is_of_that_size |= abs(gap) * _LEAST_SHARE_OF_ROUNDING > room
    return list(doubtful) if is_of_that_size else []
