"""The lines of a worked derivation. The same values are displayed and checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from itertools import takewhile

import sympy

from ratesym.algebra.abbreviations import Where, depending_on, without
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate, Process, facts_about
from ratesym.checks.eigenvectors import Eigensystem, are_equal, are_roots
from ratesym.checks.facts import Facts
from ratesym.checks.transition import is_characteristic

IDENTITY = "I"
# A number, times a product of matrices by name. No matrices at all is the identity.
Term = tuple[sympy.Expr, tuple[str, ...]]


class Worksheet:
    """What the lines have defined. `model` is the one whose rates were given last."""

    model: Process

    def __init__(self, lines: Sequence[Line]) -> None:
        self.lines = lines
        self._definitions = [line for line in lines if isinstance(line, Let)]
        self.where: Where = {line.name: line.value for line in self._definitions if line.name.is_Symbol}
        self.functions = {line.name: line.value for line in self._definitions if not line.name.is_Symbol}
        self.tables = {line.name: line.rows for line in lines if isinstance(line, Table)}

    @property
    def facts(self) -> Facts:
        """Names in the rates are left free. What holds for any values of them holds for their own."""
        names = {symbol for rate in set(flattened(self.model.rates)) for symbol in rate.free_symbols}
        return facts_about(self.model, without(self.where, names | {*self.model.simplex.symbols}))

    def holds(self) -> bool:
        if len(self._definitions) != len(self.where) + len(self.functions):
            return False
        for first in [line for line in self.lines if isinstance(line, Rates)][:1]:
            self.model = first.general
        for k, line in enumerate(self.lines):
            if isinstance(line, Rates):
                # Each part of a larger matrix has a U and a Λ of its own.
                own = takewhile(lambda later: not isinstance(later, Rates), self.lines[k + 1 :])
                self.tables |= {table.name: table.rows for table in (line, *own) if isinstance(table, Table)}
            if not line.holds(self):
                return False
        return True


@dataclass(frozen=True)
class Line:
    @property
    def expressions(self) -> list[sympy.Expr]:
        """Those that it displays."""
        return []

    def holds(self, sheet: Worksheet) -> bool:
        raise NotImplementedError


@dataclass(frozen=True)
class Let(Line):
    """A name for a value, or for a function of one variable. The lines that use the name test it."""

    name: sympy.Expr
    value: sympy.Expr

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [self.name, self.value]

    def holds(self, sheet: Worksheet) -> bool:
        return not self.value.has(self.name)


@dataclass(frozen=True)
class Table(Line):
    """A matrix with a name. It equals its `meaning`, if it has one, and otherwise later lines test it."""

    name: str
    rows: Rows
    down: Sequence[str]
    across: Sequence[str]
    meaning: Rows | None = None
    is_shown: bool = True

    @property
    def expressions(self) -> list[sympy.Expr]:
        return flattened(self.rows) if self.is_shown else []

    def holds(self, sheet: Worksheet) -> bool:
        return self.meaning is None or sheet.facts.equal(flattened(self.rows), flattened(self.meaning))


@dataclass(frozen=True, kw_only=True)
class Rates(Table):
    """The rates of `model`. The lines that follow are about `general`, which may have names for them."""

    model: Process
    general: Process

    def holds(self, sheet: Worksheet) -> bool:
        sheet.model = self.general
        rows = flattened(self.rows)
        simplex = self.general.simplex
        found = [*rows, *rows, sympy.Add(*simplex.symbols) if simplex.symbols else simplex.total]
        expected = [*flattened(self.model.rates), *flattened(self.general.rates), simplex.total]
        return facts_about(self.model, sheet.where).equal(found, expected)


@dataclass(frozen=True)
class Multiple(Line):
    """A name for a multiple of a table. The lines that use the name test it."""

    name: str
    factor: sympy.Expr
    matrix: str

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [self.factor]

    def holds(self, sheet: Worksheet) -> bool:
        sheet.tables[self.name] = [
            [self.factor * entry for entry in row] for row in sheet.tables[self.matrix]
        ]
        return self.name != self.matrix


@dataclass(frozen=True)
class Equal(Line):
    """All the sides are equal. `entries` says which symbols are entries of which tables."""

    sides: tuple[sympy.Expr, ...]
    entries: Mapping[sympy.Symbol, tuple[str, int, int]] = field(default_factory=dict)
    free: tuple[sympy.Expr, ...] = ()
    is_shown: bool = True

    @property
    def expressions(self) -> list[sympy.Expr]:
        return list(self.sides) if self.is_shown else []

    def holds(self, sheet: Worksheet) -> bool:
        values = {symbol: sheet.tables[name][i][j] for symbol, (name, i, j) in self.entries.items()}
        sides = [side.xreplace(values) for side in self.sides]
        return are_equal(sides[:-1], sides[1:], sheet.facts, self.free)


@dataclass(frozen=True)
class Characteristic(Line):
    """det(x·I - matrix) is the polynomial."""

    matrix: str
    x: sympy.Symbol
    polynomial: sympy.Expr

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [self.polynomial]

    def holds(self, sheet: Worksheet) -> bool:
        return is_characteristic(self.polynomial, self.x, sheet.tables[self.matrix], sheet.facts)


@dataclass(frozen=True)
class Roots(Line):
    """The polynomial is the product of x - root."""

    polynomial: sympy.Expr
    x: sympy.Symbol
    roots: Sequence[sympy.Expr]

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [self.polynomial, *self.roots]

    def holds(self, sheet: Worksheet) -> bool:
        return are_roots(self.roots, self.polynomial, self.x, sheet.facts)


@dataclass(frozen=True)
class MatrixEquation(Line):
    """Two sums of products of tables are equal."""

    left: Sequence[Term]
    right: Sequence[Term]
    free: tuple[sympy.Expr, ...] = ()

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [factor for factor, _ in (*self.left, *self.right)]

    def holds(self, sheet: Worksheet) -> bool:
        size = len(sheet.tables[self.left[0][1][0]])

        def total(terms: Sequence[Term]) -> list[sympy.Expr]:
            matrix = sympy.zeros(size)
            for factor, names in terms:
                tables = (sympy.Matrix(sheet.tables[name]) for name in names)
                matrix += factor * reduce(sympy.Matrix.__matmul__, tables, sympy.eye(size))
            return list(matrix)

        # Functions of time that have names are defined by the result, and checked with it.
        named = depending_on(sheet.where, self.free[:1])
        return are_equal(total(self.left), total(self.right), sheet.facts, [*self.free, *named])


@dataclass(frozen=True)
class KroneckerEquation(Line):
    """The matrix is a sum of Kronecker products of tables, when its states are put at these coordinates."""

    matrix: str
    terms: Sequence[Term]
    coordinates: Sequence[tuple[int, ...]]
    model: Process

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [factor for factor, _ in self.terms]

    def holds(self, sheet: Worksheet) -> bool:
        def entry(term: Term, source: tuple[int, ...], target: tuple[int, ...]) -> sympy.Expr:
            places = list(zip(term[1], source, target, strict=True))
            if any(name == IDENTITY and a != b for name, a, b in places):
                return sympy.S.Zero
            return sympy.Mul(
                term[0], *(sheet.tables[name][a][b] for name, a, b in places if name != IDENTITY)
            )

        places = self.coordinates
        found = [sympy.Add(*(entry(term, a, b) for term in self.terms)) for a in places for b in places]
        expected = [rate for row in sheet.tables[self.matrix][: len(places)] for rate in row[: len(places)]]
        return len(set(places)) == len(places) and facts_about(self.model, sheet.where).equal(found, expected)


@dataclass(frozen=True)
class Diagonalises(Line):
    """factor·matrix·U = U·Λ and U⁻¹·U = I, for the tables with these `names`.

    A root x of the rates' own characteristic polynomial has the eigenvalue shift + scale·x.
    """

    factor: sympy.Expr
    matrix: str
    names: tuple[str, str, str]
    system: Eigensystem
    shift: int
    scale: sympy.Expr

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [self.factor]

    def holds(self, sheet: Worksheet) -> bool:
        vectors, diagonal, inverse = (sheet.tables[name] for name in self.names)
        eigenvalues = [row[k] for k, row in enumerate(diagonal)]
        found = [self.factor * entry for entry in flattened(sheet.tables[self.matrix])]
        expected = [
            self.shift * (i == j) + self.scale * rate
            for i, row in enumerate(sheet.model.rates)
            for j, rate in enumerate(row)
        ]
        line = self.shift + self.scale * self.system.x
        return (
            sympy.Matrix(diagonal) == sympy.diag(*eigenvalues)
            and are_equal(found, expected, sheet.facts, [self.scale])
            and self.system.functions.items() <= sheet.functions.items()
            and self.system.diagonalises(sheet.model, sheet.facts, (vectors, eigenvalues, inverse), line)
        )


@dataclass(frozen=True)
class Exponentiates(Line):
    """result = U·E·U⁻¹, where the table E has exp(λ·time), or λ to that power, for each λ of Λ.

    The result's certificate makes it that function of the matrix, so nothing needs multiplying out.
    """

    result: str
    names: tuple[str, str, str]
    functions: str
    time: sympy.Symbol

    def holds(self, sheet: Worksheet) -> bool:
        before = takewhile(lambda line: line is not self, sheet.lines)
        *_, premise = (line for line in before if isinstance(line, Diagonalises))
        eigenvalues = [row[k] for k, row in enumerate(sheet.tables[self.names[1]])]
        expected = [x**self.time if premise.shift else sympy.exp(x * self.time) for x in eigenvalues]
        found = sympy.Matrix(sheet.tables[self.functions])
        return premise.names == self.names and found == sympy.diag(*expected)


@dataclass(frozen=True)
class Certifies(Line):
    """A value that was defined has this certificate. Nothing more is displayed."""

    certificate: Certificate
    value: sympy.Expr

    def holds(self, sheet: Worksheet) -> bool:
        return self.certificate.verify([[self.value]], sheet.where)
