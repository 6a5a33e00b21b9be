"""The laws of exponents and logarithms, applied until only independent terms are left."""

import math
from collections.abc import Collection, Iterable

import sympy

from ratesym.algebra.balls import sign_of
from ratesym.algebra.special import HYPERBOLIC, Piecewise, is_rational

_MOST_OPERATIONS = 80


def is_positive(node: sympy.Expr, positive: Collection[sympy.Symbol]) -> bool:
    """Whether that is evident from its form. What stands under a root in a rate is taken to be positive."""
    match node:
        case _ if node.is_number:
            return sign_of(node) == 1
        case sympy.Add() | sympy.Mul() | sympy.Min() | sympy.Max():
            return all(is_positive(part, positive) for part in node.args)
        case sympy.Piecewise():
            return all(is_positive(case.expr, positive) for case in node.args)
        case sympy.Pow() if node.exp.is_Integer:
            return is_positive(node.base, positive)
    return node in positive or isinstance(node, sympy.Pow | sympy.exp | sympy.cosh)


def coprime_basis(numbers: Iterable[int]) -> list[int]:
    """Pairwise coprime numbers of which all these are products, so that √6 is seen to be √2·√3."""
    basis: list[int] = []
    pending = list(numbers)
    while pending:
        if (number := pending.pop()) == 1:
            continue
        if other := next((known for known in basis if math.gcd(known, number) > 1), 0):
            basis.remove(other)
            pending += [shared := math.gcd(other, number), other // shared, number // shared]
        else:
            basis.append(number)
    return basis


class Rewriting:
    """Stand-ins for the terms that are not rational. Results hold rational powers of those and of symbols.

    A power whose exponent has one of the `integers` may have a negative base, so it is left whole.
    Numbers are split over the `basis`. `numbers` collects those that were met.
    """

    def __init__(
        self,
        positive: Iterable[sympy.Symbol],
        defined: Collection[sympy.Symbol],
        integers: Collection[sympy.Symbol],
        basis: Iterable[int] = (),
    ) -> None:
        self.positive = set(positive)
        self.defined = defined
        self.integers = integers
        self.basis = list(basis)
        self.numbers: set[int] = set()
        # Each stand-in's kind and argument, inner ones first.
        self.terms: dict[sympy.Symbol, tuple[str, sympy.Expr]] = {}
        self.exponents: dict[sympy.Symbol, set[sympy.Rational]] = {}
        self._stand_ins: dict[tuple[str, sympy.Expr], sympy.Symbol] = {}
        self._done: dict[sympy.Expr, sympy.Expr] = {}

    def stand_in(self, kind: str, argument: sympy.Expr) -> sympy.Symbol:
        if (kind, argument) not in self._stand_ins:
            symbol = self._stand_ins[kind, argument] = sympy.Dummy()
            self.terms[symbol] = kind, argument
            if kind in ("exp", "radicand") or (
                argument.is_Integer if kind == "log" else is_positive(argument, self.positive)
            ):
                self.positive.add(symbol)
        return self._stand_ins[kind, argument]

    def meaning(self, node: sympy.Expr) -> sympy.Expr:
        """The node without stand-ins."""
        functions = {
            "exp": sympy.exp,
            "log": lambda x: sympy.log(sympy.Abs(x, evaluate=False), evaluate=False),
        }
        values = {}
        for symbol in node.free_symbols & self.terms.keys():
            kind, argument = self.terms[symbol]
            values[symbol] = functions.get(kind, sympy.sympify)(self.meaning(argument))
        return node.xreplace(values)

    def __call__(self, node: sympy.Expr) -> sympy.Expr:
        if node not in self._done:
            self._done[node] = self._rewritten(node)
        return self._done[node]

    def _rewritten(self, node: sympy.Expr) -> sympy.Expr:
        if node.is_Rational or node.is_Symbol:
            return node
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
            parts = tuple(map(self, node.args))
            return node if parts == node.args else node.func(*parts)
        if isinstance(node, HYPERBOLIC):
            return self(node.rewrite(sympy.exp, deep=False))
        if isinstance(node, sympy.Piecewise):
            return self.stand_in("whole", Piecewise(*node.args, evaluate=False))
        if isinstance(node, sympy.log):
            return self._logarithm(node.args[0])
        is_power = node.is_Pow or isinstance(node, sympy.exp)
        base, exponent = node.as_base_exp() if is_power else (node, sympy.S.One)
        if base is sympy.E:
            return self._exponential(self(exponent))
        if not node.is_Pow or exponent.has(*self.integers):
            return self.stand_in("whole", node)
        if exponent.is_Rational:
            return self._root(self(base), exponent)
        return self._exponential(self(exponent) * self._logarithm(base))

    def _powers(self, product: sympy.Expr) -> dict[sympy.Expr, sympy.Rational]:
        """Each factor's exponent. A sum is written without a leading minus, and -1 is a factor too."""
        is_small = is_rational(product) and sympy.count_ops(product) <= _MOST_OPERATIONS
        if is_small and all(abs(power.exp) < 10 for power in product.atoms(sympy.Pow)):
            sides = [sympy.factor(side) for side in product.as_numer_denom()]
        else:
            sides = product.as_numer_denom()
        powers: dict[sympy.Expr, sympy.Rational] = {}
        for side, direction in zip(sides, (1, -1), strict=True):
            for base, exponent in (factor.as_base_exp() for factor in sympy.Mul.make_args(side)):
                number, rest = base.as_content_primitive()
                is_turned = rest.could_extract_minus_sign()
                found = [(-rest if is_turned else rest, 1), (sympy.S.NegativeOne, int(is_turned))]
                for whole, way in ((number.p, 1), (number.q, -1)):
                    self.numbers.add(whole)
                    over = [k for k in self.basis if whole % k == 0] or [whole] * (whole > 1)
                    found += [(sympy.Integer(k), way * sympy.multiplicity(k, whole)) for k in over]
                for factor, count in found:
                    powers[factor] = powers.get(factor, sympy.S.Zero) + direction * count * exponent
        return {factor: exponent for factor, exponent in powers.items() if exponent and factor != 1}

    def _logarithm(self, argument: sympy.Expr) -> sympy.Expr:
        terms = []
        for factor, exponent in self._powers(
            self(argument.args[0] if isinstance(argument, sympy.Abs) else argument)
        ).items():
            kind, inner = self.terms.get(factor, ("", factor))
            if factor != -1:
                terms.append(
                    exponent
                    * (
                        inner
                        if kind == "exp"
                        else self.stand_in("log", inner if kind == "radicand" else factor)
                    )
                )
        return sympy.Add(*terms)

    def _exponential(self, exponent: sympy.Expr) -> sympy.Expr:
        result = sympy.S.One
        has_long_powers = any(power.base.is_Add and abs(power.exp) > 4 for power in exponent.atoms(sympy.Pow))
        for monomial, count in (
            sympy.expand(exponent, multinomial=not has_long_powers).as_coefficients_dict().items()
        ):
            kind, inner = self.terms.get(monomial, ("", monomial))
            if kind == "log" and is_positive(inner, self.positive):
                result *= self._root(inner, count)
            elif count:
                result *= self._noted(self.stand_in("exp", sympy.S(monomial)), count)
        return result

    def _root(self, radicand: sympy.Expr, exponent: sympy.Rational) -> sympy.Expr:
        powers = self._powers(radicand)
        result = sympy.S.One
        sign = (-1) ** powers.pop(sympy.S.NegativeOne, sympy.S.Zero)
        doubtful = {f: power for f, power in powers.items() if not is_positive(f, self.positive)}
        bases = {f: power for f, power in powers.items() if f not in doubtful}
        if len(doubtful) == 1 and next(iter(doubtful.values())).is_odd:
            bases |= {sign * f: power for f, power in doubtful.items()}
        elif doubtful or sign != 1:
            bases[sympy.Mul(sign, *(f**power for f, power in doubtful.items()))] = sympy.S.One
        for base, power in bases.items():
            is_free = base.is_Symbol and base in self.positive and base not in self.defined
            result *= self._noted(base if is_free else self.stand_in("radicand", base), power * exponent)
        return result

    def _noted(self, base: sympy.Symbol, exponent: sympy.Rational) -> sympy.Expr:
        self.exponents.setdefault(base, set()).add(exponent)
        return base**exponent
