"""Points at which to try an expression: to find a counterexample, or to see that it is not identically 0."""

import random
from collections.abc import Iterable, Iterator, Sequence

import flint
import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, Where
from ratesym.algebra.balls import Balls, precision, sign
from ratesym.algebra.simplex import Simplex

_BITS = 512


def points(symbols: Sequence[sympy.Symbol], simplex: Simplex, most: int, count: int) -> Iterator[Where]:
    """Seeded values from whole numbers up to `most`. The first are positive; later ones have any sign."""
    rng = random.Random(0)
    scale = 1 if most < 10 else most // 4
    for attempt in range(count):
        values = {s: sympy.Rational(rng.randint(1, most), scale * 10 ** (attempt % 3)) for s in symbols}
        if 2 * attempt >= count:
            values = {
                s: v if s in simplex.symbols else v * rng.choice((1, 1, -1, 10)) for s, v in values.items()
            }
        total = sum(values.get(symbol, 1) for symbol in simplex.symbols)
        yield values | {s: values.get(s, sympy.S.One) * simplex.total / total for s in simplex.symbols}


def signs_at(point: Definitions, expressions: Iterable[sympy.Expr]) -> list[int | None]:
    """1 and -1 are certain. 0 is a value that may be zero, and None one that is not finite and real."""
    with precision(_BITS):
        balls = Balls(point)
        return [sign(balls.value(expression)) for expression in expressions]


def generic_points(
    symbols: Sequence[sympy.Symbol], simplex: Simplex, positive: Sequence[sympy.Expr], count: int = 24
) -> Iterator[Where]:
    """Points with no special structure, at which the expressions are positive if the search finds any."""
    found = False
    for point in points(symbols, simplex, 10**6, count):
        if all(side == 1 for side in signs_at(point, positive)):
            found = True
            yield point
    if not found:
        yield from points(symbols, simplex, 10**6, 6)


def is_defined(entries: Iterable[sympy.Expr], where: Definitions, at: Iterable[Definitions]) -> bool:
    """Whether the entries are finite at one of the points, so that they divide by nothing identically 0."""
    distinct = set(entries) - {sympy.oo}
    named = {call for entry in [*distinct, *where.values()] for call in entry.atoms(AppliedUndef)}
    for point in at:
        with precision(_BITS):
            balls = Balls({**point, **where})
            balls.known |= {call: flint.fmpq(1, k + 2) for k, call in enumerate(sorted(named, key=str))}
            if all(flint.acb(balls.value(entry)).is_finite() for entry in distinct):
                return True
    return False
