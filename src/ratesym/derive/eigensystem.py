"""The roots and eigenvectors of a solved rate matrix, as a textbook would write them."""

from dataclasses import dataclass
from functools import cached_property

import sympy

from ratesym.algebra import eigenvectors
from ratesym.algebra.abbreviations import cost
from ratesym.algebra.field import Fraction, Rows
from ratesym.algebra.roots import monic
from ratesym.algebra.spectrum import Mode
from ratesym.checks.eigenvectors import Eigensystem, Family, Pair
from ratesym.core.names import Namer
from ratesym.derive.spectral import Solution

# In symbols and numbers. What is longer gets a name.
_LONG_COEFFICIENT = 9
_LONG_ENTRY = 5
_MOST_STATES_FOR_COFACTORS = 4


@dataclass(frozen=True)
class Factor:
    """An irreducible factor of the rates' characteristic polynomial. Each root gives one of `eigenvalues`."""

    mode: Mode
    polynomial: sympy.Expr
    multiplicity: int
    roots: list[sympy.Expr]
    eigenvalues: list[sympy.Expr]

    @property
    def largest_block(self) -> int:
        """The size of the largest Jordan block, which is 1 if there are enough eigenvectors."""
        return len(self.mode.matrices)


class Eigen:
    """New names are added to the solution's own."""

    def __init__(self, solution: Solution) -> None:
        self.solution = solution
        self.presenter = solution.presenter
        self.form = solution.form
        self.states = solution.analysis.definition.states
        in_use = [*solution.analysis.definition.symbols, *self.presenter.where]
        self.x = sympy.Symbol(Namer(symbol.name for symbol in in_use).fresh("x", "z", "xi", "y"))
        self.functions: dict[sympy.Expr, sympy.Expr] = {}

    def _root(self, eigenvalue: sympy.Expr) -> sympy.Expr:
        form = self.form
        if (form.scale, form.shift) != (1, 0):
            value = self.presenter.where.get(eigenvalue, eigenvalue)
            eigenvalue = min(((side - form.shift) / form.scale for side in (eigenvalue, value)), key=cost)
        return eigenvalue

    def _brief(self, value: sympy.Expr, *stems: str) -> sympy.Expr:
        return value if cost(value) <= _LONG_COEFFICIENT else self.presenter.numbered(value, *stems)

    @cached_property
    def factors(self) -> list[Factor]:
        form = self.form
        presenter = self.presenter
        factors = []
        for part in form.parts:
            eigenvalues = part.eigenvalues()
            lower = part.mode.factor.coefficients[:-1]
            if len(lower) == 1:
                coefficients = [self._brief(presenter.fraction(lower[0]), "c", "p", "m")]
                roots = [-coefficients[0]]
            else:
                coefficients = getattr(part, "coefficients", None) or [
                    self._brief(presenter.fraction(c), "c", "p", "m") for c in lower
                ]
                roots = list(map(self._root, eigenvalues))
            if len(roots) > 1 and not all(root.is_Symbol for root in roots):
                # Each is the argument of several functions, so it needs a name.
                roots = [x if x.is_Symbol else presenter.numbered(x, *form.root_stems) for x in roots]
                eigenvalues = [form.shift + form.scale * root for root in roots]
            multiplicity = form.spectrum.multiplicity(part.mode)
            factors.append(Factor(part.mode, monic(coefficients, self.x), multiplicity, roots, eigenvalues))
        return factors

    @property
    def defective(self) -> list[Factor]:
        return [factor for factor in self.factors if factor.largest_block > 1]

    def _shown(self, fraction: Fraction) -> sympy.Expr:
        return self.presenter.brief(self.solution.analysis.generator.reduced(fraction))

    def _rational_pair(self, right: eigenvectors.Vector, left: eigenvectors.Vector) -> Pair:
        column = eigenvectors.constants(right)
        row = eigenvectors.constants(left)
        norm = sum(map(Fraction.__mul__, column, row, strict=False), self.presenter.field.constant(0))
        return Pair(list(map(self._shown, column)), [self._shown(entry / norm) for entry in row], sympy.S.One)

    def _in_x(self, vector: eigenvectors.Vector) -> list[sympy.Expr]:
        return [
            sympy.Add(*(self._shown(c) * self.x**power for power, c in enumerate(entry.coefficients)))
            for entry in vector
        ]

    def _cofactors(self, mode: Mode) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
        """A column and a row of the adjugate of x·I - Q, which are short with the diagonal named."""
        size = len(self.states)
        projector = eigenvectors.projector(mode, size)
        k = next(k for k in reversed(range(size)) if projector[k][k].coefficients)
        diagonal = [sympy.Dummy() for _ in self.states]
        rates = self.solution.analysis.plain_rates
        matrix = sympy.Matrix(size, size, lambda i, j: diagonal[i] if i == j else -rates[i][j])
        sums = {
            symbol: self.x + (self.presenter.leaving_rate(i) if rates[i][i].is_Add else -rates[i][i])
            for i, symbol in enumerate(diagonal)
        }

        def cofactor(i: int, j: int) -> sympy.Expr:
            terms = sympy.expand(matrix.cofactor(i, j, method="laplace"))
            # factor_terms would multiply the sums out again.
            return sympy.factor_terms(terms).xreplace(sums)

        return [cofactor(k, i) for i in range(size)], [cofactor(j, k) for j in range(size)]

    def _function(self, name: str, value: sympy.Expr) -> sympy.Expr:
        if cost(value) <= _LONG_ENTRY or not value.has(self.x):
            return value
        call = sympy.Function(self.presenter.namer.fresh(name))(self.x)
        self.functions[call] = value
        return call

    @cached_property
    def letters(self) -> tuple[str, str]:
        """Those of a right and a left eigenvector."""
        namer = self.presenter.namer
        choices = ("u", "v"), ("r", "l"), ("phi", "psi"), ("xi", "eta")
        return next((pair for pair in choices if all(namer.stem(a) == a for a in pair)), choices[0])

    def _named(self, vector: list[sympy.Expr], letter: str) -> list[sympy.Expr]:
        return [self._function(f"{letter}_{s}", entry) for s, entry in zip(self.states, vector, strict=True)]

    @property
    def is_symmetric(self) -> bool:
        """Whether π turns each right eigenvector into a left one."""
        analysis = self.solution.analysis
        return analysis.is_reversible and len(analysis.generator.classes) == 1

    def _pair_in_x(self, right: list[sympy.Expr], left: list[sympy.Expr]) -> Pair:
        right = self._named(right, self.letters[0])
        if self.is_symmetric:
            left = list(map(sympy.Mul, self.solution.pi, right, strict=False))
        else:
            left = self._named(left, self.letters[1])
        norm = sympy.Add(*map(sympy.Mul, left, right, strict=False))
        return Pair(right, left, self._function(self.presenter.namer.stem("N", "K", "H"), norm))

    def _family(self, factor: Factor) -> Family:
        generator = self.solution.analysis.generator
        mode = factor.mode
        is_small = generator.size <= _MOST_STATES_FOR_COFACTORS
        if mode.factor.degree > 2 and is_small and self.solution.analysis.definition.symbols:
            pairs = [self._pair_in_x(*self._cofactors(mode))]
        else:
            pairs = [
                self._rational_pair(right, left)
                if mode.factor.degree == 1
                else self._pair_in_x(self._in_x(right), [] if self.is_symmetric else self._in_x(left))
                for right, left in eigenvectors.eigenvectors(generator, mode, factor.multiplicity)
            ]
        return Family(factor.polynomial, factor.roots, pairs)

    @cached_property
    def system(self) -> Eigensystem:
        """Only for a matrix that is not defective."""
        self.solution.analysis.renew_budget()
        return Eigensystem(self.x, list(map(self._family, self.factors)), self.functions)

    @cached_property
    def matrices(self) -> tuple[Rows, list[sympy.Expr], Rows]:
        """U, the eigenvalues and U⁻¹."""
        columns = []
        eigenvalues = []
        rows = []
        for factor, family in zip(self.factors, self.system.families, strict=True):
            for root, eigenvalue in zip(factor.roots, factor.eigenvalues, strict=True):
                for pair in family.pairs:
                    columns.append([entry.xreplace({self.x: root}) for entry in pair.right])
                    eigenvalues.append(eigenvalue)
                    rows.append([(entry / pair.norm).xreplace({self.x: root}) for entry in pair.left])
        return [list(row) for row in zip(*columns, strict=True)], eigenvalues, rows
