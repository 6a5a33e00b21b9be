"""Exact checks of a formula as it is displayed. They know its defining equations, not how it was found."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import sympy

from ratesym.algebra.closed_form import Lemma
from ratesym.algebra.field import Rows
from ratesym.algebra.identities import Identities, are_equal, is_product
from ratesym.algebra.kernels import Kernel
from ratesym.algebra.linear import determinant, flattened
from ratesym.algebra.presentation import Where, depending_on, needed, resolved
from ratesym.algebra.roots import Root, monic
from ratesym.algebra.simplex import Simplex

Definitions = Mapping[sympy.Symbol, sympy.Expr]


class Certificate(Protocol):
    @property
    def statement(self) -> str:
        """What is checked, in words."""
        ...

    def verify(self, rows: Rows, where: Definitions) -> bool: ...


@dataclass(frozen=True)
class Setting:
    """The matrix that a formula speaks of: Q = scale · rates, on a simplex.

    If the scale holds an abbreviation for the reciprocal of the mean rate, that is `normaliser`, and
    `stationary` is the distribution that the mean is taken over.
    """

    rates: Rows
    simplex: Simplex
    scale: sympy.Expr = sympy.S.One
    normaliser: sympy.Expr = sympy.S.One
    stationary: Sequence[sympy.Expr] = ()

    def definitions(self, where: Definitions) -> Where | None:
        """What to expand in an identity: all but the normaliser, once checked. None if that is wrong."""
        definitions = {**self.simplex.elimination(), **where}
        if self.stationary and (self.normaliser in where or not self.normaliser.is_Symbol):
            moments = [[*row, sympy.S.One, -row[i] * self.normaliser] for i, row in enumerate(self.rates)]
            expected = [*[sympy.S.Zero] * len(self.rates), sympy.S.One, sympy.S.One]
            if not is_product([expected], [self.stationary], moments, definitions):
                return None
            definitions.pop(self.normaliser, None)
        return definitions


def _mapped(rows: Rows, function: Callable[[sympy.Expr], sympy.Expr]) -> list[list[sympy.Expr]]:
    values = {entry: function(entry) for entry in set(flattened(rows))}
    return [[values[entry] for entry in row] for row in rows]


def _split_by_dependence(where: Definitions, variable: sympy.Symbol) -> tuple[Where, Where]:
    """The abbreviations that are constant, and the others written out as far as those."""
    varying = depending_on(where, {variable})
    return {s: d for s, d in where.items() if s not in varying}, resolved(varying)


@dataclass(frozen=True)
class SolvesEquation:
    """X is I at the start and satisfies the kernel's equation, which has only one solution.

    The formula is resting·I + (1 - resting)·X, and Q here is shift·I + scale·rates.
    """

    statement: str
    setting: Setting
    kernel: Kernel
    lemmas: tuple[Lemma, ...]
    resting: sympy.Expr = sympy.S.Zero
    shift: int = 0

    def verify(self, rows: Rows, where: Definitions) -> bool:
        setting, start = self.setting, {self.kernel.variable: sympy.S.Zero}
        if (definitions := setting.definitions(where)) is None or len(rows) != len(setting.rates):
            return False
        constant, varying = _split_by_dependence(definitions, self.kernel.variable)
        if not all(self._lemma_holds(lemma, constant, varying) for lemma in self.lemmas):
            return False

        # By the lemmas, each named function's A-side is a known combination of the B-sides.
        a_sides, b_sides = dict[sympy.Symbol, sympy.Expr](), dict[sympy.Symbol, sympy.Expr]()
        for lemma in self.lemmas:
            images = sympy.Matrix([sympy.Dummy() for _ in lemma.functions])
            a_sides.update(zip(lemma.functions, lemma.matrix * images, strict=True))
            b_sides.update(zip(lemma.functions, images, strict=True))
            start.update({name: sympy.Integer(int(k == 0)) for k, name in enumerate(lemma.functions)})
        moving = [
            [entry - self.resting * int(i == j) for j, entry in enumerate(row)] for i, row in enumerate(rows)
        ]
        sides = {}
        for entry in set(flattened(moving)):
            a_side, b_side = self.kernel.equation(
                rest := entry.xreplace(dict.fromkeys(a_sides, sympy.S.Zero))
            )
            parts = [rest]
            for name in entry.free_symbols & a_sides.keys():
                parts.append(weight := entry.diff(name))
                if weight.has(self.kernel.variable):
                    return False
                a_side, b_side = a_side + weight * a_sides[name], b_side + weight * b_sides[name]
            if any(part.free_symbols & varying.keys() for part in parts):
                return False
            sides[entry] = a_side - self.shift * b_side, setting.scale * b_side
        left, right = (_mapped(moving, lambda entry, k=k: sides[entry][k]) for k in (0, 1))  # type: ignore[misc]
        at_start = _mapped(rows, lambda entry: entry.xreplace(start))
        return are_equal(at_start, sympy.eye(len(rows)).tolist(), constant) and is_product(
            left, setting.rates, right, constant
        )

    def _lemma_holds(self, lemma: Lemma, constant: Where, varying: Where) -> bool:
        """Check with the symbols of the lemma's matrix left free, which is both stronger and quicker."""
        if not set(lemma.functions) <= varying.keys():
            return False
        inner = resolved({s: d for s, d in constant.items() if s not in lemma.matrix.free_symbols})
        functions = [varying[name].xreplace(inner) for name in lemma.functions]
        if all(isinstance(function, sympy.RootSum) for function in functions):
            return self._sums_hold(lemma.matrix, functions)
        if not all(isinstance(function, sympy.Piecewise) for function in functions):
            return self._case_holds(lemma.matrix, functions)
        square = functions[0].args[0].cond.lhs
        if any([case.cond for case in f.args] != [square > 0, square < 0, sympy.true] for f in functions):
            return False
        positive, negative, zero = ([function.args[k].expr for function in functions] for k in range(3))
        return (
            self._case_holds(lemma.matrix, positive)
            and self._case_holds(lemma.matrix, negative)
            and self._case_holds(lemma.matrix.subs(square, 0), [case.subs(square, 0) for case in zero])
        )

    def _case_holds(self, matrix: sympy.Matrix, functions: list[sympy.Expr]) -> bool:
        at_start = [function.xreplace({self.kernel.variable: sympy.S.Zero}) for function in functions]
        unit = sympy.eye(len(functions)).tolist()[:1]
        return are_equal([at_start], unit, {}) and self._equation_holds(matrix, functions, {})

    def _equation_holds(self, matrix: sympy.Matrix, functions: list[sympy.Expr], definitions: Where) -> bool:
        a_sides, b_sides = zip(*map(self.kernel.equation, functions), strict=True)
        return is_product([[a] for a in a_sides], matrix.tolist(), [[b] for b in b_sides], definitions)

    def _sums_hold(self, matrix: sympy.Matrix, sums: list[sympy.RootSum]) -> bool:
        """Each root obeys the equation. At the start, Σ h(x)/f'(x) is h's coefficient of x^(d-1) (Euler)."""
        x = sympy.Dummy("x")
        polynomial, *others = (total.poly.as_expr(x) for total in sums)
        constant = polynomial.subs(x, 0)
        if any(other != polynomial for other in others) or not constant.is_Symbol:
            return False
        summands, degree = [total.fun(x) for total in sums], sums[0].poly.degree()
        for k, summand in enumerate(summands):
            numerator = sympy.cancel(summand.subs(self.kernel.variable, 0) * polynomial.diff(x))
            if not numerator.is_polynomial(x):
                return False
            if sympy.Poly(sympy.rem(numerator, polynomial, x), x).nth(degree - 1) != int(k == 0):
                return False
        return self._equation_holds(matrix, summands, {constant: constant - polynomial})


@dataclass(frozen=True)
class IsStationary:
    """Each row is left unchanged and sums to 1, and there is one for each closed class."""

    statement: str
    setting: Setting

    def verify(self, rows: Rows, where: Definitions) -> bool:
        rates = self.setting.rates
        reach = [{i, *(j for j, rate in enumerate(row) if rate != 0)} for i, row in enumerate(rates)]
        for via, onward in enumerate(reach):
            for reached in reach:
                if via in reached:
                    reached |= onward
        closed = {
            frozenset(reached) for i, reached in enumerate(reach) if all(i in reach[j] for j in reached)
        }
        supports = [frozenset(j for j, entry in enumerate(row) if entry != 0) for row in rows]
        if len(supports) != len(closed) or set(supports) != closed:
            return False
        expected = [[*[sympy.S.Zero] * len(rates), sympy.S.One]] * len(rows)
        definitions = {**self.setting.simplex.elimination(), **where}
        return is_product(expected, rows, [[*row, sympy.S.One] for row in rates], definitions)


@dataclass(frozen=True)
class AreEigenvalues:
    """The product of x - λ over the entries is the characteristic polynomial of shift·I + Q."""

    statement: str
    setting: Setting
    shift: int = 0

    def verify(self, rows: Rows, where: Definitions) -> bool:
        setting, x = self.setting, sympy.Dummy("x")
        if (definitions := setting.definitions(where)) is None:
            return False
        factors, unsolved = [], dict[tuple[sympy.Expr, ...], list[sympy.Expr]]()
        for eigenvalue in flattened(rows):
            root = (eigenvalue - self.shift) / setting.scale
            if isinstance(root, Root):
                unsolved.setdefault(root.args[1:], []).append(root.args[0])
            else:
                factors.append(x - root)
        for coefficients, indices in unsolved.items():
            copies = len(indices) // len(coefficients)
            if sorted(indices) != sorted([*range(1, len(coefficients) + 1)] * copies):
                return False
            factors += [monic(coefficients, x)] * copies
        shifted = [
            [x * int(i == j) - rate for j, rate in enumerate(row)] for i, row in enumerate(setting.rates)
        ]
        claimed = sympy.Mul(*factors)
        identities = Identities([claimed, *flattened(shifted)], definitions)
        matrix, denominator = identities.matrix(shifted)
        found = [[determinant(identities.field, matrix)]], identities.field.power(denominator, len(matrix))
        return identities.equal(identities.matrix([[claimed]]), found)


@dataclass(frozen=True)
class EqualsDefinition:
    """The formula equals the unsimplified expression that defines it."""

    statement: str
    setting: Setting
    definition: Rows

    def verify(self, rows: Rows, where: Definitions) -> bool:
        definitions = self.setting.definitions(where)
        same_shape = list(map(len, rows)) == list(map(len, self.definition))
        return definitions is not None and same_shape and are_equal(rows, self.definition, definitions)


@dataclass(frozen=True)
class Certified:
    """A formula as displayed, with its certificate."""

    rows: Rows
    where: Definitions
    certificate: Certificate

    def holds(self) -> bool:
        return self.certificate.verify(self.rows, self.where)


@dataclass(frozen=True)
class Solves:
    """X = gain + (I + Q)·X in every row but the `fixed` ones, which the chain is sure to reach.

    The formula has a row of X for each state; if X has one column, the formula is that column.
    """

    statement: str
    setting: Setting
    gain: int
    fixed: Mapping[int, Sequence[sympy.Expr]]
    premise: Certified | None = None

    def verify(self, rows: Rows, where: Definitions) -> bool:
        rates, definitions = self.setting.rates, {**self.setting.simplex.elimination(), **where}
        rows = rows if len(rows) == len(rates) else [[entry] for entry in rows[0]]
        free = [i for i in range(len(rates)) if i not in self.fixed]
        finite = [
            [sympy.S.Zero if entry == sympy.oo and i in self.fixed else entry for entry in row]
            for i, row in enumerate(rows)
        ]
        expected = [[sympy.Integer(-self.gain)] * len(rows[0])] * len(free)
        return (
            are_equal([rows[i] for i in self.fixed], list(self.fixed.values()), definitions)
            and (not free or is_product(expected, [rates[i] for i in free], finite, definitions))
            and (self.premise is None or self.premise.holds())
        )


@dataclass(frozen=True)
class Follows:
    """The premises hold, and the formula equals `entries`, which is made from them without simplifying.

    Abbreviations in `where` must be defined alike. Those that are or involve `varying` are not expanded.
    """

    statement: str
    premises: tuple[Certified, ...]
    entries: Sequence[sympy.Expr]
    where: Definitions
    simplex: Simplex = field(default_factory=Simplex)
    varying: frozenset[sympy.Symbol] = frozenset()

    def verify(self, rows: Rows, where: Definitions) -> bool:
        shared = [symbol for symbol in where if symbol in self.where]
        merged = {**self.simplex.elimination(), **self.where, **where}
        varying = {*self.varying, *depending_on(merged, self.varying)}
        constant = {symbol: definition for symbol, definition in merged.items() if symbol not in varying}
        return (
            len(flattened(rows)) == len(self.entries)
            and needed(flattened(rows), merged).keys() <= {*where, *self.simplex.symbols}
            and are_equal([[where[s] for s in shared]], [[self.where[s] for s in shared]], {})
            and are_equal([flattened(rows)], [self.entries], constant)
            and all(premise.holds() for premise in self.premises)
        )


def as_written(
    statement: str, premises: tuple[Certified, ...], entries: Sequence[sympy.Expr], where: Definitions
) -> Follows:
    """The premises hold, and the formula is what a mechanical step makes of them."""
    return Follows(statement, premises, entries, dict(where), varying=frozenset(where))
