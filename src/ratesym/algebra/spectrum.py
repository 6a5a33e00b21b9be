"""The minimal polynomial of a generator, its irreducible factors, and the matrices that go with each."""

import random
from dataclasses import dataclass
from functools import cached_property

import flint

from ratesym.algebra.field import MAX_SPARSE_DEGREE, Fraction, Polynomial, too_large
from ratesym.algebra.generator import Generator
from ratesym.algebra.linear import Matrix, flattened, identity, in_rows, product, solve
from ratesym.algebra.univariate import Univariate
from ratesym.core.errors import TooLargeError

MAX_EIGENVALUES = 32
MAX_FACTOR_DEGREE = 10
_PRIME = 2**61 - 1


@dataclass(frozen=True)
class Mode:
    """An irreducible factor f of the minimal polynomial, and Q on the space where a power of f is zero.

    There Q = Z + N, with f(Z) = 0 and N nilpotent. `matrices[j][r]` is N^j Z^r / j!, row by row, so that
    g(Q) = Σ u_jr · matrices[j][r] if g's j-th derivative equals Σ u_jr x^r at the roots of f.
    """

    factor: Univariate
    matrices: list[list[list[Fraction]]]


def _coprime(factors: list[tuple[Univariate, int]]) -> list[tuple[Univariate, int]]:
    """The same product, from factors without shared or repeated roots.

    flint factors as if √2 were a variable, so it can miss that two roots are equal.
    """
    done: list[tuple[Univariate, int]] = []
    pending = factors[::-1]
    while pending:
        factor, exponent = pending.pop()
        if factor.degree < 1:
            continue
        if (repeated := factor.gcd(factor.derivative())).degree > 0:
            pending += [(repeated, exponent), (divmod(factor, repeated)[0], exponent)]
            continue
        for k, (other, power) in enumerate(done):
            if (shared := factor.gcd(other)).degree > 0:
                done[k] = shared, power + exponent
                pending += [(divmod(other, shared)[0], power), (divmod(factor, shared)[0], exponent)]
                break
        else:
            done.append((factor, exponent))
    return done


class Spectrum:
    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.field = generator.field
        self._powers: list[Matrix] = [identity(self.field, generator.size), generator.matrix]
        if (
            self.field.sparse
            and max(e.total_degree() for e in flattened(generator.matrix)) > MAX_SPARSE_DEGREE
        ):
            raise too_large()
        self.factors = self._factors(self._minimal_polynomial())
        if self.field.has_relations:
            self.factors = _coprime(self.factors)

    def _power(self, exponent: int) -> Matrix:
        while len(self._powers) <= exponent:
            self._powers.append(product(self.field, self._powers[-1], self.generator.matrix))
        return self._powers[exponent]

    def _sample(self, largest: int) -> list[flint.fmpq]:
        """The matrix at one arbitrary point, which is enough to plan the exact work."""
        rng = random.Random(0)
        point = [rng.randrange(1, largest) for _ in self.field.variables]
        return [entry(*point) for entry in flattened(self.generator.matrix)]

    def _minimal_polynomial(self) -> list[Polynomial]:
        size = self.generator.size
        residues = [flint.nmod(v.p, _PRIME) / (flint.nmod(v.q, _PRIME) or 1) for v in self._sample(2**48)]
        sample = flint.nmod_mat(size, size, residues, _PRIME)
        degree = sample.minpoly().degree()
        if degree > MAX_EIGENVALUES:
            raise TooLargeError(f"The matrix has {degree} eigenvalues, and the limit is {MAX_EIGENVALUES}.")
        if degree > MAX_FACTOR_DEGREE:
            # Giving values to the variables can only split a factor further.
            _, factors = flint.fmpq_mat(size, size, self._sample(100)).minpoly().factor()
            if (highest := max(factor.degree() for factor, _ in factors)) > MAX_FACTOR_DEGREE:
                raise TooLargeError(f"The eigenvalues are the roots of a polynomial of degree {highest}.")
        return self._from_traces(degree) if degree == size else self._from_entries(degree, sample)

    def _from_traces(self, degree: int) -> list[Polynomial]:
        """Newton's identities. The constant term is zero, since the rows sum to zero."""
        field = self.field
        traces = []
        descending = [self.field.one]
        for k in range(1, degree):
            power = self._power(k)
            traces.append(sum((power[i][i] for i in range(degree)), field.zero))
            descending.append(
                -sum(map(field.multiply, reversed(descending), traces, strict=False), field.zero) / k
            )
        return [field.zero, *reversed(descending)]

    def _from_entries(self, degree: int, sample: flint.nmod_mat) -> list[Polynomial]:
        """The dependence among the powers, from a few entries that the sample shows to be enough."""
        if degree == 1:
            return [self.field.zero, self.field.one]
        echelon, _ = flint.nmod_mat([(sample**k).entries() for k in range(1, degree)], _PRIME).rref()
        pivots = [next(j for j, entry in enumerate(row) if entry) for row in echelon.tolist()]
        powers = [flattened(self._power(k)) for k in range(1, degree + 1)]
        system = [[power[at] for power in powers[:-1]] for at in pivots]
        solution, denominator = solve(self.field, system, [[-powers[-1][at]] for at in pivots])
        return [self.field.zero, *(row[0] / denominator for row in solution), self.field.one]

    def _factors(self, coefficients: list[Polynomial]) -> list[tuple[Univariate, int]]:
        """The monic factors for Q itself, with their exponents. The factor x comes first."""
        field = self.field
        unknown = self.generator.unknown
        scale = self.generator.scale
        polynomial = sum(c * field.generators[unknown] ** power for power, c in enumerate(coefficients))
        factors = []
        for factor, exponent in field.factor(polynomial)[1]:
            parts = field.coefficients(factor, unknown)
            monic = [field.ratio(c, parts[-1]) * scale ** (len(parts) - 1 - k) for k, c in enumerate(parts)]
            factors.append((Univariate(field, monic), int(exponent)))

        def simplest_first(pair: tuple[Univariate, int]) -> tuple[int, int, flint.fmpq, list[int]]:
            constant = pair[0].coefficients[0].numerator
            if constant.is_zero():
                return 0, 0, flint.fmpq(), []
            leading = [-power for power in constant.monomial(0)]
            return pair[0].degree, len(field.used(constant)), sum(constant.coeffs()), leading

        return sorted(factors, key=simplest_first)

    @cached_property
    def modes(self) -> list[Mode]:
        minimal = self.factors[0][0].constant(1)
        for factor, exponent in self.factors:
            minimal = minimal * factor**exponent
        return [self._mode(factor, exponent, minimal) for factor, exponent in self.factors]

    def _mode(self, factor: Univariate, exponent: int, minimal: Univariate) -> Mode:
        block = factor**exponent
        others, _ = divmod(minimal, block)
        # Newton's iteration for a root of the factor converges to the diagonalisable part of x.
        semisimple = factor.unknown() % block
        while (residual := factor.at(semisimple, block)).degree >= 0:
            slope = factor.derivative().at(semisimple, block)
            semisimple = (semisimple - residual * slope.inverse(block)) % block
        matrices = []
        leading = others.inverse(block)
        for j in range(exponent):
            terms = [leading]
            while len(terms) < factor.degree:
                terms.append(terms[-1] * semisimple % block)
            matrices.append([self.at_matrix(term * others) for term in terms])
            leading = (
                leading * (factor.unknown() - semisimple) * factor.constant(self.field.constant(1) / (j + 1))
            )
            leading = leading % block
        return Mode(factor, matrices)

    def at_matrix(self, polynomial: Univariate) -> list[Fraction]:
        """The polynomial's value at Q, row by row."""
        field = self.field
        scale = self.generator.scale
        weights, denominator = field.common_denominator(
            [coefficient * scale**power for power, coefficient in enumerate(polynomial.coefficients)]
        )
        powers = [flattened(self._power(power)) for power in range(len(weights))]
        (numerators,) = product(field, [weights], powers)
        distinct: dict[str, Fraction] = {}
        for numerator in numerators:
            if len(numerator) > 2000:
                raise too_large()
            if (key := str(numerator)) not in distinct:
                distinct[key] = field.ratio(numerator, denominator)
        return [distinct[str(numerator)] for numerator in numerators]

    def multiplicity(self, mode: Mode) -> int:
        """How often each root of the mode's factor is an eigenvalue: its projector's trace, shared out."""
        rows = in_rows(mode.matrices[0][0], self.generator.size)
        trace = sum((row[i] for i, row in enumerate(rows)), self.field.constant(0))
        return int(trace.numerator.leading_coefficient()) // mode.factor.degree
