"""The check of a diagonalisation. A root of a polynomial stays a variable, which that polynomial reduces."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations, permutations

import sympy

from ratesym.algebra.abbreviations import Definitions, needed, resolved, symbols_in
from ratesym.algebra.field import Polynomial, Rows
from ratesym.algebra.linear import Matrix, flattened, product
from ratesym.algebra.roots import Root, monic
from ratesym.algebra.samples import generic_points, is_defined
from ratesym.checks.certificate import Certificate, Process, changes
from ratesym.checks.equilibrium import Scaling
from ratesym.checks.facts import Facts

# Calls such as u_A(x), and what they stand for. Each may use those before it.
Functions = Mapping[sympy.Expr, sympy.Expr]


def without_calls(expression: sympy.Expr, functions: Functions) -> sympy.Expr:
    """The expression with each of the functions written out, wherever it is taken."""
    for call, value in reversed(list(functions.items())):
        uses = expression.atoms(call.func)
        expression = expression.xreplace({use: value.xreplace({call.args[0]: use.args[0]}) for use in uses})
    return expression


def are_equal(
    left: Sequence[sympy.Expr], right: Sequence[sympy.Expr], facts: Facts, free: Sequence[sympy.Expr]
) -> bool:
    """What holds whatever the abbreviations in `free` stand for is quicker to prove, so that comes first."""
    names = symbols_in(free) & facts.definitions.keys()
    return (bool(names) and facts.leaving_free(names).equal(left, right)) or facts.equal(left, right)


def are_roots(roots: Sequence[sympy.Expr], polynomial: sympy.Expr, x: sympy.Symbol, facts: Facts) -> bool:
    """Whether they are all the roots of the monic polynomial."""
    values = [facts.definitions.get(root, root) for root in roots]
    if isinstance(values[0], Root):
        coefficients = values[0].args[1:]
        numbered = [Root(k + 1, *coefficients) for k in range(len(coefficients))]
        return values == numbered and facts.equal([monic(coefficients, x)], [polynomial])
    return are_equal([sympy.Mul(*(x - root for root in roots))], [polynomial], facts, [polynomial])


@dataclass(frozen=True)
class Pair:
    """A right and a left eigenvector, and their product."""

    right: Sequence[sympy.Expr]
    left: Sequence[sympy.Expr]
    norm: sympy.Expr


@dataclass(frozen=True)
class Family:
    """The eigenvectors that each root x of the polynomial has."""

    polynomial: sympy.Expr
    roots: Sequence[sympy.Expr]
    pairs: Sequence[Pair]


@dataclass(frozen=True)
class Eigensystem:
    """All the eigenvectors of a model's rates, in terms of x and of `functions` of it."""

    x: sympy.Symbol
    families: Sequence[Family]
    functions: Functions

    def _written_out(self, entries: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return [without_calls(entry, self.functions) for entry in entries]

    def _family_holds(self, family: Family, rates: Rows, facts: Facts) -> bool:
        rights = [self._written_out(pair.right) for pair in family.pairs]
        lefts = [self._written_out(pair.left) for pair in family.pairs]
        ring = facts.identities([self.x, family.polynomial, *flattened([*rates, *rights, *lefts])])
        ring.assume_root(self.x, family.polynomial)
        matrix, below = ring.matrix(rates)
        x = ring.generators[self.x]
        columns = [ring.matrix([[entry] for entry in right])[0] for right in rights]
        rows = [ring.matrix([left])[0] for left in lefts]

        def is_multiple(image: Matrix, vector: Matrix, factor: Polynomial) -> bool:
            pairs = zip(flattened(image), flattened(vector), strict=True)
            return all(ring.remainder(a - factor * b).is_zero() for a, b in pairs)

        products = [
            sympy.Add(*map(sympy.Mul, *pair, strict=False)) for pair in zip(lefts, rights, strict=True)
        ]
        return (
            are_roots(family.roots, family.polynomial, self.x, facts)
            and all(is_multiple(product(ring, matrix, column), column, x * below) for column in columns)
            and all(is_multiple(product(ring, row, matrix), row, x * below) for row in rows)
            and all(
                ring.remainder(product(ring, rows[a], columns[b])[0][0]).is_zero()
                for a, b in permutations(range(len(rows)), 2)
            )
            and facts.equal(products, self._written_out([pair.norm for pair in family.pairs]))
        )

    def _is_complete(self, model: Process, facts: Facts) -> bool:
        """Eigenvectors of different eigenvalues are orthogonal, so U⁻¹·U = I once no roots coincide."""
        roots = [root for family in self.families for root in family.roots]
        norms = [
            without_calls(pair.norm, self.functions).xreplace({self.x: root})
            for family in self.families
            for root in family.roots
            for pair in family.pairs
        ]
        divisors = [*norms, *(a - b for a, b in combinations(roots, 2))]
        where = needed(divisors, facts.leaving_free(model.simplex.symbols).definitions)
        rates = changes(model)
        symbols = symbols_in([*divisors, *where.values(), *rates, *model.simplex.symbols]) - where.keys()
        points = generic_points(sorted(symbols, key=str), model.simplex, rates)
        return (
            len(norms) == len(model.rates)
            and 0 not in divisors
            and is_defined([1 / divisor for divisor in divisors], where, points)
        )

    def diagonalises(
        self,
        model: Process,
        facts: Facts,
        matrices: tuple[Rows, Sequence[sympy.Expr], Rows],
        line: sympy.Expr,
    ) -> bool:
        """Whether U, the eigenvalues and U⁻¹ are this system's, and it is right. A root x gives `line`."""
        vectors, eigenvalues, inverse = matrices
        places = [(root, pair) for family in self.families for root in family.roots for pair in family.pairs]
        found = [*flattened(list(zip(*vectors, strict=True))), *flattened(inverse), *eigenvalues]
        expected = [
            *(entry.xreplace({self.x: root}) for root, pair in places for entry in pair.right),
            *((entry / pair.norm).xreplace({self.x: root}) for root, pair in places for entry in pair.left),
            *(line.xreplace({self.x: root}) for root, _ in places),
        ]
        free = [line, *(root for family in self.families if len(family.roots) > 1 for root in family.roots)]
        return (
            are_equal(self._written_out(found), self._written_out(expected), facts, free)
            and all(self._family_holds(family, model.rates, facts) for family in self.families)
            and self._is_complete(model, facts)
        )


@dataclass(frozen=True, eq=False)
class IsDiagonalisation(Certificate):
    """The rows are those of U, the eigenvalues, and those of U⁻¹. `names` stand for vectors' entries."""

    scaling: Scaling
    system: Eigensystem
    names: frozenset[sympy.Symbol]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        if (facts := self.scaling.facts(where)) is None:
            return False
        model = self.scaling.model
        size = len(model.rates)
        values = resolved({symbol: value for symbol, value in where.items() if symbol in self.names})
        rows = [[entry.xreplace(values) for entry in row] for row in rows]
        matrices = rows[:size], rows[size], rows[size + 1 :]
        return self.system.diagonalises(model, facts, matrices, self.scaling.factor * self.system.x)
