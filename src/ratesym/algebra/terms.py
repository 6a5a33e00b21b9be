"""Exponentials, logarithms and roots as rational functions of terms that are independent of each other.

exp(a - b) is exp(a)/exp(b), log(q/p) is log q - log p, log 4 is 2·log 2, and √x makes x a square.
"""

from collections.abc import Iterable

import sympy

from ratesym.algebra.field import Field, Fraction, NotInField, Polynomial
from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.special import HYPERBOLIC, Piecewise, is_rational

_MOST_OPERATIONS_TO_FACTOR = 60
_MOST_TERMS_IN_AN_EXPONENT = 200
_LARGEST_TRIAL_DIVISOR = 2**15


class _Splitter:
    """Rewrites expressions in rational powers of bases: symbols, and dummies that have a meaning."""

    def __init__(self, positive: Iterable[sympy.Symbol]) -> None:
        self.positive = set(positive)
        self.meanings: dict[sympy.Symbol, sympy.Expr] = {}
        # For each base, the power of it that all the others met so far are whole powers of.
        self.units: dict[sympy.Symbol, sympy.Rational] = {}
        self.radicands: dict[sympy.Symbol, sympy.Expr] = {}
        self.exponents: dict[sympy.Symbol, sympy.Expr] = {}
        self._logarithms: dict[sympy.Symbol, sympy.Expr] = {}
        self._bases: dict[tuple[str, sympy.Expr], sympy.Symbol] = {}
        self._forms: dict[sympy.Expr, sympy.Expr] = {}

    def split(self, node: sympy.Expr) -> sympy.Expr:
        if node not in self._forms:
            self._forms[node] = node if is_rational(node) else self._split(node)
        return self._forms[node]

    def _split(self, node: sympy.Expr) -> sympy.Expr:
        if node.is_Add or node.is_Mul:
            return node.func(*map(self.split, node.args))
        if isinstance(node, HYPERBOLIC):
            return self.split(node.rewrite(sympy.exp, deep=False))
        if isinstance(node, sympy.log):
            return self._log(self.split(_unsigned(node.args[0])))
        if isinstance(node, sympy.exp) or node is sympy.E:
            return self._exp(self.split(node.as_base_exp()[1]))
        if isinstance(node, sympy.Piecewise):
            node = Piecewise(*node.args, evaluate=False)
        if not node.is_Pow:
            return self._base("other", node, node, is_plainly_positive(node, self.positive))
        if node.exp.is_Rational:
            return self._power(self.split(node.base), node.exp)
        return self._exp(self.split(node.exp) * self._log(self.split(_unsigned(node.base))))

    def _base(self, kind: str, key: sympy.Expr, meaning: sympy.Expr, is_positive: bool) -> sympy.Symbol:
        if (kind, key) not in self._bases:
            base = self._bases[kind, key] = sympy.Dummy()
            self.meanings[base] = meaning.xreplace(self.meanings)
            if is_positive:
                self.positive.add(base)
        return self._bases[kind, key]

    def _raised(self, base: sympy.Symbol, exponent: sympy.Rational) -> sympy.Expr:
        self.units[base] = sympy.S(self.units.get(base, 0 if base in self.exponents else 1)).gcd(exponent)
        return base**exponent

    def _exp(self, argument: sympy.Expr) -> sympy.Expr:
        factors = []
        for term in sympy.Add.make_args(_distributed(argument)):
            coefficient, monomial = term.as_coeff_Mul()
            if monomial in self._logarithms and not isinstance(self._logarithms[monomial], sympy.Abs):
                factors.append(self._power(self._logarithms[monomial], coefficient))
            elif coefficient:
                base = self._base("exp", monomial, sympy.S.One, True)
                self.exponents[base] = monomial
                self.meanings[base] = sympy.exp(monomial.xreplace(self.meanings), evaluate=False)
                factors.append(self._raised(base, coefficient))
        return sympy.Mul(*factors)

    def _log(self, argument: sympy.Expr) -> sympy.Expr:
        """The argument is positive, so it is the product of its factors' absolute values."""
        sign, factors = self._factors(argument)
        total = sympy.S.Zero
        unknown = [(factor, exponent) for factor, exponent in factors if not self._is_positive(factor)]
        for factor, exponent in factors:
            if factor in self.exponents:
                total += exponent * self.exponents[factor]
                continue
            size = factor
            if (factor, exponent) in unknown:
                size = (
                    sign * factor
                    if len(unknown) == 1 and exponent.is_odd
                    else sympy.Abs(factor, evaluate=False)
                )
            base = self._base("log", factor, sympy.log(size, evaluate=False), bool(factor.is_Integer))
            self._logarithms.setdefault(base, size)
            total += exponent * base
        return total

    def _power(self, base: sympy.Expr, exponent: sympy.Rational) -> sympy.Expr:
        if exponent.is_Integer:
            return base**exponent
        sign, factors = self._factors(base)
        unknown = [(factor, power) for factor, power in factors if not self._is_positive(factor)]
        parts = [(factor, power) for factor, power in factors if self._is_positive(factor)]
        if len(unknown) == 1 and unknown[0][1].is_odd:
            parts.append((sign * unknown[0][0], unknown[0][1]))
        elif unknown:
            parts.append((sympy.Mul(sign, *(factor**power for factor, power in unknown)), sympy.S.One))
        return sympy.Mul(*(self._root(factor, power * exponent) for factor, power in parts))

    def _root(self, radicand: sympy.Expr, exponent: sympy.Rational) -> sympy.Expr:
        if radicand.is_Symbol and radicand in self.positive:
            return self._raised(radicand, exponent)
        if exponent.is_Integer:
            return radicand**exponent
        base = self._base("root", radicand, radicand, True)
        self.radicands[base] = radicand
        return self._raised(base, exponent)

    def _is_positive(self, factor: sympy.Expr) -> bool:
        return is_plainly_positive(factor, self.positive)

    def _factors(self, product: sympy.Expr) -> tuple[int, list[tuple[sympy.Expr, sympy.Rational]]]:
        """A sign, and primes, bases and sums with their exponents."""
        above, below = product.as_numer_denom()
        is_small = is_rational(product) and sympy.count_ops(product) <= _MOST_OPERATIONS_TO_FACTOR
        if is_small and all(abs(power.exp) < 10 for power in product.atoms(sympy.Pow)):
            above = sympy.factor(above)
            below = sympy.factor(below)
        constant = sympy.S.One
        factors = []
        for side, part in ((1, above), (-1, below)):
            for base, exponent in (factor.as_base_exp() for factor in sympy.Mul.make_args(part)):
                content, rest = base.as_content_primitive()
                if rest.could_extract_minus_sign() and not self._is_positive(rest):
                    content = -content
                    rest = -rest
                constant *= content ** (side * exponent)
                if rest != 1:
                    factors.append((rest, side * exponent))
        primes = sympy.factorrat(abs(constant), limit=_LARGEST_TRIAL_DIVISOR)
        factors += [(sympy.Integer(prime), sympy.Integer(power)) for prime, power in primes.items()]
        return (1 if constant > 0 else -1), factors


def _unsigned(node: sympy.Expr) -> sympy.Expr:
    return node.args[0] if isinstance(node, sympy.Abs) else node


def _distributed(expression: sympy.Expr) -> sympy.Expr:
    """With products multiplied out, unless that would give very many terms."""

    def count(node: sympy.Expr) -> int:
        if node.is_Pow and node.exp.is_Rational:
            return count(node.base) ** min(abs(node.exp.p), 20)
        if node.is_Add or node.is_Mul:
            return (sum if node.is_Add else sympy.prod)(map(count, node.args))
        return 1

    return sympy.expand(expression) if count(expression) <= _MOST_TERMS_IN_AN_EXPONENT else expression


class SplitField(Field):
    """The rational functions that hold some expressions. `symbols` are the first variables.

    The root of a sum is a variable too, and its power is replaced by that sum in every fraction.
    """

    def __init__(
        self,
        symbols: Iterable[sympy.Symbol],
        expressions: Iterable[sympy.Expr],
        positive: Iterable[sympy.Symbol],
        alike: Iterable[sympy.Symbol] = (),
    ) -> None:
        """Symbols that are `alike` are powers of their variables with one exponent."""
        self._splitter = splitter = _Splitter(positive)
        forms = [splitter.split(expression) for expression in expressions]
        others = {s for form in forms for s in form.free_symbols} - {*symbols, *splitter.meanings}
        bases = [*symbols, *sorted(others, key=str), *splitter.meanings]
        self._units = {base: splitter.units.get(base, sympy.S.One) for base in bases}
        if alike := list(alike):
            self._units |= dict.fromkeys(alike, sympy.gcd([self._units[symbol] for symbol in alike]))
        self.variable_of = {base: self._meaning(base) for base in bases}
        super().__init__(list(dict.fromkeys(self.variable_of.values())), sparse=bool(splitter.units))
        self.is_rational = all(variable.is_Symbol for variable in self.variables)
        self._relations: list[tuple[sympy.Expr, int, Polynomial]] = []
        for base, radicand in splitter.radicands.items():
            if (value := self.fraction(radicand)).denominator.is_one():
                self._relations.insert(0, (self.variable_of[base], self._units[base].q, value.numerator))

    @property
    def has_relations(self) -> bool:
        return bool(self._relations)

    def _meaning(self, base: sympy.Symbol) -> sympy.Expr:
        meaning = self._splitter.meanings.get(base, base)
        unit = self._units[base]
        if base not in self._splitter.exponents:
            return meaning if unit == 1 else sympy.Pow(meaning, unit, evaluate=False)
        exponent = unit * self._splitter.exponents[base].xreplace(self._splitter.meanings)
        logarithms = [factor for factor in sympy.Mul.make_args(exponent) if isinstance(factor, sympy.log)]
        return logarithms[0].args[0] ** (exponent / logarithms[0]) if logarithms else sympy.exp(exponent)

    def _convert(self, node: sympy.Expr) -> Fraction:
        if node.is_Pow and node.base in self._units and node.exp.is_Rational:
            return self._power_of(node.base, node.exp)
        return super()._convert(node)

    def term(self, node: sympy.Expr) -> Fraction:
        if node in self._units:
            return self._power_of(node, sympy.S.One)
        if node.is_Symbol or (node.is_Pow and node.base in self._splitter.meanings):
            raise NotInField(node)
        return self.fraction(self._splitter.split(node))

    def _power_of(self, base: sympy.Symbol, exponent: sympy.Rational) -> Fraction:
        if not (power := exponent / self._units[base]).is_Integer:
            raise NotInField(base**exponent)
        return self._fractions[self.variable_of[base]] ** int(power)

    def holds(self, node: sympy.Expr) -> bool:
        """Whether the expression is a rational function of this field's variables."""
        if self.is_rational:
            return is_rational(node) and node.free_symbols <= self.generators.keys()
        if not node.free_symbols <= self._units.keys():
            return False
        try:
            self.fraction(node)
        except NotInField:
            return False
        return True

    def without_powers_of_roots(self, polynomial: Polynomial) -> Polynomial:
        for root, order, radicand in self._relations:
            if polynomial.degrees()[self.variables.index(root)] >= order:
                polynomial = sum(
                    self.multiply(part, self.power(radicand, k // order))
                    * self.generators[root] ** (k % order)
                    for k, part in enumerate(self.coefficients(polynomial, root))
                )
        return polynomial

    def ratio(self, numerator: Polynomial, denominator: Polynomial | None = None) -> Fraction:
        if self.has_relations:
            numerator = self.without_powers_of_roots(numerator)
            denominator = denominator if denominator is None else self.without_powers_of_roots(denominator)
        return super().ratio(numerator, denominator)

    def product(self, numerator: Polynomial, denominator: Polynomial) -> Fraction:
        return (
            self.ratio(numerator, denominator)
            if self.has_relations
            else super().product(numerator, denominator)
        )
