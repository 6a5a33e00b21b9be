"""Short eigenvectors, from a spectrum's projectors. A root x of an irreducible factor stays a variable."""

from collections.abc import Sequence
from functools import reduce

from ratesym.algebra.field import Fraction
from ratesym.algebra.generator import Generator
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.spectrum import Mode
from ratesym.algebra.univariate import Univariate

Vector = list[Univariate]


def projector(mode: Mode, size: int) -> list[Vector]:
    """f′(x) times the projector for the root x of the mode's factor f, by Lagrange's formula."""
    field = mode.factor.field
    coefficients = mode.factor.coefficients
    quotients = [Univariate(field, coefficients[power + 1 :]) for power in range(mode.factor.degree)]
    entries = [
        reduce(Univariate.__add__, (q * q.constant(c) for q, c in zip(quotients, column, strict=True)))
        for column in zip(*mode.matrices[0], strict=True)
    ]
    return in_rows(entries, size)


def _size(vector: Vector) -> int:
    return sum(c.size() for entry in vector for c in entry.coefficients if c)


def cleared(generator: Generator, vector: Vector) -> Vector:
    """The multiple whose coefficients are polynomials without a common factor, and which starts positive."""
    field = generator.field
    fractions = flattened([entry.coefficients for entry in vector])
    numerators, denominator = field.common_denominator(fractions)
    common = reduce(field.gcd, numerators, field.zero)
    numbers = flattened([(numerator / common).coeffs() for numerator in numerators])
    content = reduce(lambda a, b: a.gcd(b), numbers)
    first = next(entry for entry in vector if entry.coefficients).coefficients[-1]
    sign = 1 if first.numerator.leading_coefficient() > 0 else -1
    factor = field.ratio(denominator, common * content * sign)
    return [Univariate(field, (c * factor for c in entry.coefficients)) for entry in vector]


def tidied(generator: Generator, vector: Vector, factor: Univariate) -> Vector:
    """The shortest of the multiples that have one entry free of x, where those are cheap to find."""
    candidates = [vector]
    is_numeric = all(c.numerator.is_constant() and c.denominator.is_constant() for c in factor.coefficients)
    if factor.degree == 2 or (factor.degree == 3 and is_numeric):
        for pivot in sorted((entry for entry in vector if entry.degree > 0), key=lambda e: _size([e]))[:4]:
            inverse = pivot.inverse(factor)
            candidates.append([entry * inverse % factor for entry in vector])
    return min(
        (cleared(generator, candidate) for candidate in candidates),
        key=lambda v: (_size(v), sum(len(str(c.numerator)) for entry in v for c in entry.coefficients)),
    )


def eigenvectors(generator: Generator, mode: Mode, count: int) -> list[tuple[Vector, Vector]]:
    """Pairs of a right and a left eigenvector, each orthogonal to the other pairs.

    A projector's column and row through a non-zero diagonal entry are such a pair. Taking their product away
    leaves the projector for the rest. For a reversible matrix the vectors are then orthogonal under π.
    """
    factor = mode.factor
    span = range(generator.size)
    rest = projector(mode, generator.size)
    pairs = []
    while True:
        k = next(k for k in span if rest[k][k].coefficients)
        column = [row[k] for row in rest]
        pairs.append((tidied(generator, column, factor), tidied(generator, rest[k], factor)))
        if len(pairs) == count:
            return pairs
        inverse = rest[k][k].inverse(factor)
        row = [entry * inverse % factor for entry in rest[k]]
        rest = [[(rest[i][j] - column[i] * row[j]) % factor for j in span] for i in span]


def constants(vector: Sequence[Univariate]) -> list[Fraction]:
    """The entries of a vector that is free of x."""
    return [entry.coefficients[0] if entry.coefficients else entry.field.constant(0) for entry in vector]
