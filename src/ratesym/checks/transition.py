"""Checks of P(t), Pⁿ and eigenvalues. They know the defining equations, and nothing of the spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import sympy

from ratesym.algebra.abbreviations import Definitions, Where, depending_on, resolved, symbols_in, without
from ratesym.algebra.field import Rows
from ratesym.algebra.lemma import Lemma
from ratesym.algebra.linear import determinant, flattened
from ratesym.algebra.roots import Root
from ratesym.checks.certificate import Certificate, Certified, Process, agree, facts_about
from ratesym.checks.equilibrium import Scaling
from ratesym.checks.facts import Facts


def _one_step_later(value: sympy.Expr, n: sympy.Symbol) -> sympy.Expr:
    """The value at n + 1, in terms of the functions of n that it holds."""
    later = {n: n + 1}
    for atom in value.atoms(sympy.Pow, sympy.cos, sympy.sin, sympy.KroneckerDelta):
        if atom.is_Pow and atom.exp.has(n):
            later[atom] = atom * atom.base ** atom.exp.diff(n)
        elif isinstance(atom, sympy.KroneckerDelta):
            step = sum(atom.args) - n
            later[atom] = sympy.KroneckerDelta(n, step - 1) if step else sympy.S.Zero
        elif not atom.is_Pow and atom.has(n):
            now = atom.args[0]
            turn = atom.args[0] / n
            if isinstance(atom, sympy.sin):
                later[atom] = atom * sympy.cos(turn) + sympy.cos(now) * sympy.sin(turn)
            else:
                later[atom] = atom * sympy.cos(turn) - sympy.sin(now) * sympy.sin(turn)
    return value.xreplace(later)


@dataclass(frozen=True, eq=False)
class SolvesEquation(Certificate):
    """X is I at the start and satisfies an equation A(X) = Q·B(X) that has only one solution.

    That is X′ = QX, or X′ = Q(X + tX′/α) under gamma rates. The formula is p·I + (1 - p)·X, with Q divided
    by 1 - p, for a proportion p of invariant sites. If it `is_discrete`, X(n + 1) = (I + Q)·X(n).
    """

    scaling: Scaling
    variable: sympy.Symbol
    lemmas: tuple[Lemma, ...]
    is_discrete: bool = False

    @property
    def model(self) -> Process:
        return self.scaling.model

    def _sides(self, value: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        if self.is_discrete:
            return _one_step_later(value, self.variable), value
        slope = value.diff(self.variable)
        shape = self.model.site_rates.shape
        return slope, value if shape is None else value + self.variable * slope / shape

    def verify(self, rows: Rows, where: Definitions) -> bool:
        model = self.model
        start = {self.variable: sympy.S.Zero}
        if (facts := self.scaling.facts(where)) is None or len(rows) != len(model.rates):
            return False
        varying = resolved(depending_on(facts.definitions, {self.variable}))
        facts = replace(
            facts.leaving_free(varying), integers=frozenset([self.variable] if self.is_discrete else [])
        )
        if not all(self._lemma_holds(lemma, facts, varying) for lemma in self.lemmas):
            return False

        # By the lemmas, each named function's A-side is a known combination of the B-sides.
        a_sides = Where()
        b_sides = Where()
        for lemma in self.lemmas:
            images = sympy.Matrix([sympy.Dummy() for _ in lemma.functions])
            a_sides.update(zip(lemma.functions, lemma.matrix * images, strict=True))
            b_sides.update(zip(lemma.functions, images, strict=True))
            start.update({name: sympy.Integer(int(k == 0)) for k, name in enumerate(lemma.functions)})
        moving = [
            [entry - model.site_rates.invariant * int(i == j) for j, entry in enumerate(row)]
            for i, row in enumerate(rows)
        ]
        left = {}
        right = {}
        factor = self.scaling.factor / (1 - model.site_rates.invariant)
        for entry in set(flattened(moving)):
            parts = [entry.xreplace(dict.fromkeys(a_sides, sympy.S.Zero))]
            a_side, b_side = self._sides(parts[0])
            for name in entry.free_symbols & a_sides.keys():
                parts.append(weight := entry.diff(name))
                if weight.has(self.variable):
                    return False
                a_side = a_side + weight * a_sides[name]
                b_side = b_side + weight * b_sides[name]
            if any(part.free_symbols & varying.keys() for part in parts):
                return False
            left[entry] = a_side - int(self.is_discrete) * b_side
            right[entry] = factor * b_side
        at_start = {entry: entry.xreplace(start) for entry in set(flattened(rows))}
        return facts.equal(
            [at_start[entry] for entry in flattened(rows)], list(sympy.eye(len(rows)))
        ) and facts.is_product(
            [[left[entry] for entry in row] for row in moving],
            model.rates,
            [[right[entry] for entry in row] for row in moving],
        )

    def _lemma_holds(self, lemma: Lemma, facts: Facts, varying: Where) -> bool:
        """Check with the symbols of the lemma's matrix left free, which is both stronger and quicker."""
        if not set(lemma.functions) <= varying.keys():
            return False
        inner = resolved(without(facts.definitions, lemma.matrix.free_symbols))
        functions = [varying[name].xreplace(inner) for name in lemma.functions]
        free = replace(facts, definitions={})
        if all(isinstance(function, sympy.RootSum) for function in functions):
            return self._sums_hold(lemma.matrix, functions, free)
        if not all(isinstance(function, sympy.Piecewise) for function in functions):
            return self._case_holds(lemma.matrix, functions, free)
        square = functions[0].args[0].cond.lhs
        if any([case.cond for case in f.args] != [square > 0, square < 0, sympy.true] for f in functions):
            return False
        positive, negative, zero = ([function.args[k].expr for function in functions] for k in range(3))
        return (
            self._case_holds(lemma.matrix, positive, free)
            and self._case_holds(lemma.matrix, negative, free)
            and self._case_holds(lemma.matrix.subs(square, 0), [case.subs(square, 0) for case in zero], free)
        )

    def _case_holds(self, matrix: sympy.Matrix, functions: list[sympy.Expr], facts: Facts) -> bool:
        at_start = [function.xreplace({self.variable: sympy.S.Zero}) for function in functions]
        unit = sympy.eye(len(functions)).tolist()[0]
        return facts.equal(at_start, unit) and self._equation_holds(matrix, functions, facts)

    def _equation_holds(self, matrix: sympy.Matrix, functions: list[sympy.Expr], facts: Facts) -> bool:
        a_sides, b_sides = zip(*map(self._sides, functions), strict=True)
        return facts.is_product([[a] for a in a_sides], matrix.tolist(), [[b] for b in b_sides])

    def _sums_hold(self, matrix: sympy.Matrix, sums: list[sympy.RootSum], facts: Facts) -> bool:
        """Each root obeys the equation. At the start, Σ h(x)/f'(x) is h's coefficient of x^(d-1) (Euler)."""
        x = sympy.Dummy("x")
        polynomial, *others = (total.poly.as_expr(x) for total in sums)
        constant = polynomial.subs(x, 0)
        if any(other != polynomial for other in others) or not constant.is_Symbol:
            return False
        summands = [total.fun(x) for total in sums]
        degree = sums[0].poly.degree()
        for k, summand in enumerate(summands):
            numerator = sympy.cancel(summand.subs(self.variable, 0) * polynomial.diff(x))
            if not numerator.is_polynomial(x):
                return False
            if sympy.Poly(sympy.rem(numerator, polynomial, x), x).nth(degree - 1) != int(k == 0):
                return False
        return self._equation_holds(matrix, summands, facts.given({constant: constant - polynomial}))


@dataclass(frozen=True, eq=False)
class IsMeanOverCategories(Certificate):
    """It is Σ w·P(r·t) over the model's categories. `equal` is the certified P(t) of one category.

    `shown` are the weights and rates as the formula writes them.
    """

    model: Process
    equal: Certified
    time: sympy.Symbol
    shown: Sequence[tuple[sympy.Expr, sympy.Expr]]
    names: Definitions

    def verify(self, rows: Rows, where: Definitions) -> bool:
        weights, rates = zip(*self.shown, strict=True)
        found = [
            *weights,
            *rates,
            sympy.Add(*weights),
            sympy.Add(*map(sympy.Mul, weights, rates, strict=False)),
        ]
        expected = [
            *flattened(list(zip(*self.model.site_rates.categories, strict=True))),
            sympy.S.One,
            sympy.S.One,
        ]
        if not (agree(where, self.names) and Facts(self.names).equal(found, expected)):
            return False
        varying, before = (resolved(depending_on(side, {self.time})) for side in (where, self.equal.where))
        means = [
            sympy.Add(
                *(
                    weight * entry.xreplace(before).xreplace({self.time: rate * self.time})
                    for weight, rate in self.shown
                )
            )
            for entry in flattened(self.equal.rows)
        ]
        # The weights were just shown to sum to 1.
        last = {} if weights[-1].is_number else {weights[-1]: 1 - sympy.Add(*weights[:-1])}
        return (
            agree(without(where, varying), self.equal.where)
            and Facts(last).equal([entry.xreplace(varying) for entry in flattened(rows)], means)
            and self.equal.holds
        )


def is_characteristic(claimed: sympy.Expr, x: sympy.Symbol, matrix: Rows, facts: Facts) -> bool:
    """Whether the polynomial in x is det(xI - matrix)."""
    shifted = [[x * int(i == j) - entry for j, entry in enumerate(row)] for i, row in enumerate(matrix)]
    identities = facts.identities([claimed, *flattened(shifted)])
    numerators, denominator = identities.matrix(shifted)
    found = [[determinant(identities, numerators)]], identities.power(denominator, len(matrix))
    return identities.equal(identities.matrix([[claimed]]), found)


@dataclass(frozen=True, eq=False)
class AreEigenvalues(Certificate):
    """The product of x - λ over the entries is the characteristic polynomial of shift·I + Q."""

    scaling: Scaling
    shift: int = 0

    @property
    def model(self) -> Process:
        return self.scaling.model

    def verify(self, rows: Rows, where: Definitions) -> bool:
        if (facts := self.scaling.facts(where)) is None:
            return False
        x = sympy.Dummy("x")
        factors = []
        unsolved: dict[tuple[sympy.Expr, ...], list[sympy.Expr]] = {}
        for eigenvalue in flattened(rows):
            root = (eigenvalue - self.shift) / self.scaling.factor
            if isinstance(root, Root):
                unsolved.setdefault(root.args[1:], []).append(root.args[0])
            else:
                factors.append(x - root)
        for coefficients, indices in unsolved.items():
            copies = len(indices) // len(coefficients)
            if sorted(indices) != sorted([*range(1, len(coefficients) + 1)] * copies):
                return False
            factors += [sum(c * x**power for power, c in enumerate([*coefficients, 1]))] * copies
        return is_characteristic(sympy.Mul(*factors), x, self.model.rates, facts)


@dataclass(frozen=True, eq=False)
class Specialises(Certificate):
    """The formula is certified for a `general` model, which is this `model` once its `names` have values."""

    model: Process
    general: Process
    names: Definitions
    for_general: Certificate

    def verify(self, rows: Rows, where: Definitions) -> bool:
        model = self.model
        general = self.general
        if any(getattr(model, key) != getattr(general, key) for key in ("scaled", "speed", "site_rates")):
            return False
        changes = [(i, j) for i in range(len(model.rates)) for j in range(len(model.rates)) if i != j]
        found, expected = ([side.rates[i][j] for i, j in changes] for side in (general, model))
        if general.simplex.symbols:
            found.append(sympy.Add(*general.simplex.symbols))
            expected.append(general.simplex.total)
        return (
            agree(where, self.names)
            and all(sympy.Add(*row) == 0 for row in general.rates)
            and facts_about(model, self.names).equal(found, expected)
            and self.for_general.verify(rows, without(where, symbols_in(flattened(general.rates))))
        )
