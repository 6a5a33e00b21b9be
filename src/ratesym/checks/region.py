"""The parameter values at which every rate is positive, and what equations imply there."""

import math
from collections.abc import Iterable, Sequence

import flint
import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.balls import sign_of
from ratesym.algebra.field import MAX_SPARSE_DEGREE, Fraction, Polynomial
from ratesym.checks.certificate import Process, changes, facts_about
from ratesym.checks.identities import Identities

# A symbol, and the equation that a prover solved for it. None stands for a symbol that nothing fixes.
Elimination = tuple[sympy.Symbol, sympy.Expr | None]


class Region:
    """Frequencies are written as positive numbers over their sum, so that no constraint is left.

    `expressions` are all that will be asked about. `positive` are further symbols that are.
    """

    def __init__(
        self, model: Process, expressions: Iterable[sympy.Expr], positive: Iterable[sympy.Symbol] = ()
    ) -> None:
        simplex = model.simplex
        total = sympy.Dummy()
        self._shares = {symbol: simplex.total * symbol / total for symbol in simplex.symbols}
        self.field = field = Identities(
            [total, *(expression.xreplace(self._shares) for expression in (*changes(model), *expressions))],
            {total: sympy.Add(*simplex.symbols) if simplex.symbols else sympy.S.One},
            {*facts_about(model).positive, *positive, total},
        )
        self.total = field.of(total).numerator
        self.meanings = {variable: field.meaning(variable) for variable in field.variables}
        self._signs: dict[str, int] = {}
        self._nonzero: set[str] = set()
        self.rates = [rate for written in changes(model) if (rate := self.of(written))]
        regular = [rate for rate in self.rates if self._note_factors(rate)]
        while sum(map(self._note_sign, regular)):
            pass

    def of(self, expression: sympy.Expr) -> Fraction:
        fraction = self.field.of(expression.xreplace(self._shares))
        if (remainder := self.field.remainder(fraction.numerator)) == fraction.numerator:
            return fraction
        return self.field.ratio(remainder, fraction.denominator)

    def factors(self, polynomial: Polynomial) -> list[Polynomial]:
        return [factor for factor, _ in self.field.factor(polynomial)[1]]

    def _symbols(self, polynomial: Polynomial) -> set[sympy.Symbol]:
        return symbols_in(self.meanings[variable] for variable in self.field.used(polynomial))

    def _note_factors(self, rate: Fraction) -> bool:
        """A positive rate has no zero factor, unless 0/0 has a limit there. Returns whether it cannot."""
        above, below = (
            [f for f in self.factors(side) if not self._plain_sign(f)]
            for side in (rate.numerator, rate.denominator)
        )
        is_regular = True
        for side, opposite in ((above, below), (below, above)):
            for factor in side:
                rivals = [other for other in opposite if self._symbols(other) & self._symbols(factor)]
                if all(
                    self.meanings[v].is_Symbol for other in rivals for v in self.field.used(other * factor)
                ):
                    self._nonzero.add(str(factor))
                else:
                    is_regular = False
        return is_regular

    def _note_sign(self, rate: Fraction) -> bool:
        """If one factor alone could change a rate's sign, it does not. Returns whether that is news."""
        sign, doubtful = self._signs_of(rate)
        if len(doubtful) == 1:
            self._signs[str(doubtful[0])] = sign
        return len(doubtful) == 1

    def _signs_of(self, fraction: Fraction) -> tuple[int, list[Polynomial]]:
        """The product of the signs that are known, and the factors that could change it."""
        sign = 1
        doubtful = []
        for constant, factors in map(self.field.factor, (fraction.numerator, fraction.denominator)):
            sign = sign if constant > 0 else -sign
            for factor in (factor for factor, exponent in factors if exponent % 2):
                if known := self._signs.get(str(factor)) or self._plain_sign(factor):
                    sign *= known
                else:
                    doubtful.append(factor)
        return sign, doubtful

    def _plain_sign(self, factor: Polynomial) -> int:
        """By its terms' signs, by its value if it is a constant, or by Sturm's count of its roots."""
        field = self.field
        used = self.field.used(factor)
        unsigned = [
            k for k, variable in enumerate(field.variables) if variable not in field.rewriting.positive
        ]
        powers = [[monomial[k] for k in unsigned] for monomial in factor.monoms()]
        is_even = all(p % 2 == 0 for row in powers for p in row) and not all(map(any, powers))
        if is_even and (min(factor.coeffs()) > 0 or max(factor.coeffs()) < 0):
            return 1 if factor.coeffs()[0] > 0 else -1
        if not self._symbols(factor):
            return sign_of(field.expanded(factor).xreplace(self.meanings)) or 0
        if len(used) == 1 and 1 < factor.total_degree() <= (MAX_SPARSE_DEGREE if field.sparse else 10**3):
            polynomial = sympy.Poly(field.expanded(factor), used[0])
            if not polynomial.count_roots(0 if used[0] in field.rewriting.positive else None):
                return 1 if polynomial.LC() > 0 else -1
        return 0

    def can_vanish(self, polynomial: Polynomial) -> list[Polynomial]:
        """The distinct factors that are not known to differ from 0."""
        return [
            f for f in self.factors(polynomial) if str(f) not in self._nonzero and not self._plain_sign(f)
        ]

    def is_positive(self, fraction: Fraction) -> bool:
        is_finite = not self.can_vanish(fraction.numerator) and not self.can_vanish(fraction.denominator)
        return bool(fraction) and is_finite and self._signs_of(fraction) == (1, [])

    def essence(self, fraction: Fraction) -> Fraction:
        """What is 0 exactly when the fraction is. It has a denominator only if that can vanish too."""
        field = self.field
        if not self.can_vanish(fraction.denominator):
            return field.ratio(math.prod(self.can_vanish(fraction.numerator), start=field.one))
        above, below = (
            math.prod((f**power for f, power in field.factor(side)[1] if self.can_vanish(f)), start=field.one)
            for side in (fraction.numerator, fraction.denominator)
        )
        return field.ratio(above / above.leading_coefficient(), below / below.leading_coefficient())

    def are_equivalent(self, first: Sequence[Fraction], second: Sequence[Fraction]) -> bool:
        """Whether each list of essences is made of linear combinations of the other."""
        quotients = [{f for f in side if not f.denominator.is_one()} for side in (first, second)]
        left, right = ([f.numerator for f in side if f.denominator.is_one()] for side in (first, second))
        if set(map(str, left)) == set(map(str, right)):
            return quotients[0] == quotients[1]
        monomials = list({monomial for polynomial in left + right for monomial in polynomial.monoms()})
        ranks = {
            flint.fmpq_mat([[p[m] for m in monomials] for p in side]).rank()
            for side in (left, right, left + right)
        }
        return quotients[0] == quotients[1] and len(ranks) == 1

    def solution(self, equation: Polynomial, symbol: sympy.Symbol) -> Fraction | None:
        """The symbol's value, if the equation is linear in it and leaves it no other."""
        if self.meanings.get(symbol) != symbol or any(
            m != symbol and m.has(symbol) for m in self.meanings.values()
        ):
            return None
        parts = self.field.coefficients(equation, symbol)
        return (
            self.field.ratio(-parts[0], parts[1])
            if len(parts) == 2 and not self.can_vanish(parts[1])
            else None
        )

    def at(self, polynomial: Polynomial, symbol: sympy.Symbol, value: Fraction) -> Fraction:
        terms = (
            self.field.ratio(c) * value**k for k, c in enumerate(self.field.coefficients(polynomial, symbol))
        )
        return sum(terms, self.field.constant(0))

    def is_refuted(self, essences: Sequence[Fraction], eliminations: Sequence[Elimination]) -> bool:
        """Whether the equations, solved in the prover's order, end in a falsehood or a rate of 0 or less."""
        equations = [essence.numerator for essence in essences if essence.denominator.is_one()]
        rates = [self._without_total(rate.numerator * rate.denominator) for rate in self.rates]
        for symbol, hint in eliminations:
            if any(equation.is_constant() for equation in equations):
                break
            chosen = self.essence(self.of(hint)).numerator
            if chosen not in equations or (value := self.solution(chosen, symbol)) is None:
                return False
            values = [self.at(rate, symbol, value) for rate in rates]
            if any(not rate or self._signs_of(rate) == (-1, []) for rate in values):
                return True
            rates = [rate.numerator * rate.denominator for rate in values]
            remaining = (self.at(equation, symbol, value) for equation in equations)
            equations = [self.essence(equation).numerator for equation in remaining if equation]
        return any(equation.is_constant() for equation in equations)

    def _without_total(self, polynomial: Polynomial) -> Polynomial:
        while not self.total.is_constant() and (divided := divmod(polynomial, self.total))[1].is_zero():
            polynomial = divided[0]
        return polynomial
