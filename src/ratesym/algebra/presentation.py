"""Rational functions written as a textbook would: factored, collected, with repeated parts named."""

import itertools
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence

import flint
import sympy

from ratesym.algebra.abbreviations import Where, cost, depending_on, resolved, without
from ratesym.algebra.field import Fraction, Polynomial, rational
from ratesym.algebra.generator import Generator
from ratesym.core.names import SPARE_LETTERS, Namer

# Longer polynomials are not searched for a shorter form.
_MAX_TERMS_TO_TIDY = 200
# A factor with more symbols and numbers than this gets a name.
_LONG = 9
# Every choice of signs is tried for a square of up to this many terms.
_MAX_TERMS_TO_SIGN = 8


def _one_exponential(product: sympy.Expr) -> sympy.Expr:
    """exp(a)/exp(b) as exp(a - b), in a product or in each term of a sum among its factors."""
    if not product.has(sympy.exp):
        return product
    factors = []
    exponent = sympy.S.Zero
    for factor in sympy.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if base is sympy.E:
            exponent += power
        else:
            factors.append(sympy.Add(*map(_one_exponential, base.args)) ** power if base.is_Add else factor)
    return sympy.Mul(*factors, sympy.exp(exponent))


class Factored:
    """Turns one generator's fractions into products of factors, each nested to need few operations.

    It adds no subtraction of its own, so its results are the ones to compute with.
    """

    def __init__(self, generator: Generator) -> None:
        self.generator = generator
        self.field = generator.field
        self._polynomials: dict[str, sympy.Expr] = {}
        self._irreducibles: dict[str, sympy.Expr] = {}
        if generator.simplex.symbols:
            self._irreducibles[str(generator.unit / generator.unit.leading_coefficient())] = (
                generator.simplex.total
            )

    def fraction(self, fraction: Fraction) -> sympy.Expr:
        if fraction.denominator.is_one():
            return self.polynomial(fraction.numerator)
        return self._product(fraction.numerator, fraction.denominator)

    def polynomial(self, polynomial: Polynomial) -> sympy.Expr:
        if polynomial.is_constant():
            return rational(polynomial.leading_coefficient())
        if (key := str(polynomial)) not in self._polynomials:
            self._polynomials[key] = self._product(polynomial, self.field.one)
        return self._polynomials[key]

    def _product(self, numerator: Polynomial, denominator: Polynomial) -> sympy.Expr:
        above, top = self.field.factor(numerator)
        below, bottom = self.field.factor(denominator)
        content = rational(above / below)
        parts = []
        for factor, exponent in [*top, *((factor, -exponent) for factor, exponent in bottom)]:
            coefficient, part = self._irreducible(factor).as_coeff_Mul()
            content *= coefficient ** int(exponent)
            negatives = sum(term.could_extract_minus_sign() for term in part.args) if part.is_Add else 0
            # Write 1 - a rather than -(a - 1).
            if negatives and (
                part.as_coeff_Add()[0] < 0 or (content < 0 < exponent and exponent % 2 and 1 not in part.args)
            ):
                part = -part
                content = content * (-1) ** int(exponent % 2)
            parts.append(part ** int(exponent))
        product = _one_exponential(sympy.Mul(*parts))
        # sympy would multiply a number into a sum.
        return (
            sympy.Mul(content, product, evaluate=False)
            if product.is_Add and content != 1
            else content * product
        )

    def _irreducible(self, polynomial: Polynomial) -> sympy.Expr:
        if (key := str(polynomial)) not in self._irreducibles:
            self._irreducibles[key] = self._shortest(polynomial)
        return self._irreducibles[key]

    def _shortest(self, polynomial: Polynomial) -> sympy.Expr:
        """Horner's scheme, on the variable that the most terms share."""
        uses = [sum(map(bool, powers)) for powers in zip(*polynomial.monoms(), strict=True)]
        if max(uses) < 2 or len(polynomial) > _MAX_TERMS_TO_TIDY:
            return self.field.expanded(polynomial)
        variable = self.field.variables[uses.index(max(uses))]
        quotient, remainder = divmod(polynomial, self.field.generators[variable])
        return variable * self.polynomial(quotient) + self.polynomial(remainder)


class Presenter(Factored):
    """The forms that read best, and the abbreviations that they use. `sums` names sums of symbols.

    It adds to the abbreviations of the presenter that it works `within`, if any. Those that are `opaque`
    stand for long rates, and are never written out.
    """

    def __init__(
        self,
        generator: Generator,
        labels: Sequence[str],
        namer: Namer,
        sums: Mapping[str, sympy.Expr],
        within: Presenter | None = None,
    ) -> None:
        super().__init__(generator)
        self.labels = labels
        self.namer = namer
        self._remembered: dict[Fraction, sympy.Expr] = {}
        self._long: dict[sympy.Expr, sympy.Symbol] = {}
        self.opaque: set[sympy.Symbol] = set()
        self.where: Where = within.where if within else {}
        self._defined: dict[tuple[sympy.Expr, tuple[str, ...]], sympy.Symbol] = (
            within._defined if within else {}
        )
        self._by_value: dict[sympy.Expr, sympy.Symbol] = within._by_value if within else {}
        self._families: dict[tuple[str, ...], tuple[str, Iterator[int]]] = within._families if within else {}
        for name, total in sums.items():
            self._irreducibles[str(self.field.fraction(total).numerator)] = self.define(total, name)

    def _name_of(self, definition: sympy.Expr) -> sympy.Symbol | None:
        """The latest abbreviation with this value. A named rate is a free variable here, so it is not one."""
        symbol = self._by_value.get(definition)
        return symbol if symbol in self.where and symbol not in self.field.variables else None

    def define(self, definition: sympy.Expr, *choices: str, distinct: bool = False) -> sympy.Symbol:
        """An abbreviation. A value that has a name keeps it, unless the symbol must be `distinct`."""
        if (definition, choices) in self._defined:
            return self._defined[definition, choices]
        known = self._name_of(definition)
        if known is not None and not distinct:
            return known
        symbol = sympy.Symbol(self.namer.unlike_given(*choices))
        self._defined[definition, choices] = self._by_value[definition] = symbol
        self.where[symbol] = definition if known is None or definition.is_Atom else known
        return symbol

    def numbered(
        self, definition: sympy.Expr, *stems: str, first: int = 1, distinct: bool = False
    ) -> sympy.Symbol:
        """Define the next member of a family such as λ_1, λ_2."""
        if not distinct and (known := self._name_of(definition)) is not None:
            return known
        if stems not in self._families:
            self._families[stems] = (self.namer.stem(*stems), itertools.count(first))
        stem, numbers = self._families[stems]
        return self.define(definition, f"{stem}_{next(numbers)}", distinct=distinct)

    def remember(self, fraction: Fraction, form: sympy.Expr) -> None:
        """From now on, write this fraction, its negative and its complement through `form`."""
        self._remembered |= {fraction: form, -fraction: -form, self.field.constant(1) - fraction: 1 - form}

    def fraction(self, fraction: Fraction) -> sympy.Expr:
        if self._remembered and fraction in self._remembered:
            return self._remembered[fraction]
        return super().fraction(fraction)

    def brief(self, fraction: Fraction) -> sympy.Expr:
        """The fraction with each long factor named."""
        coefficient, rest = self.fraction(fraction).as_coeff_Mul()
        powers = [factor.as_base_exp() for factor in sympy.Mul.make_args(rest)]
        if all(cost(base) <= _LONG for base, _ in powers):
            return self.fraction(fraction)
        for base, _ in powers:
            if cost(base) > _LONG and base not in self._long and -base not in self._long:
                self._long[base] = self.numbered(base, "k", "n", "K")
        names = (
            -self._long[-base] if -base in self._long else self._long.get(base, base) for base, _ in powers
        )
        return sympy.Mul(
            coefficient, *(name**exponent for name, (_, exponent) in zip(names, powers, strict=True))
        )

    def in_parts(self, terms: Sequence[Fraction]) -> sympy.Expr:
        """The sum of the terms, with a fraction for each denominator if that is shorter than a common one."""

        def total(fractions: Iterable[Fraction]) -> Fraction:
            return self.generator.reduced(sum(fractions, self.field.constant(0)))

        groups = defaultdict(list)
        for term in terms:
            groups[sympy.denom(self.fraction(total([term])).as_coeff_Mul()[1])].append(term)
        parts = sympy.Add(*(self.fraction(total(group)) for group in groups.values()))
        if cost(self.fraction(total(terms))) <= max(cost(parts), _LONG):
            return self.brief(total(terms))
        content, rest = parts.primitive()
        if all(term.could_extract_minus_sign() for term in rest.args):
            content = -content
            rest = -rest
        return content * self.numbered(rest, "k", "n", "K")

    def with_square(self, total: Fraction, side: Fraction) -> sympy.Expr:
        """The total, as (a ± b ± …)² plus a rest if that is shorter, where the side is a + b + ….

        A discriminant then reads as that of two states does: (q₁₁ - q₂₂)² + 4·q₁₂·q₂₁.
        """
        plain = self.fraction(total)
        terms = [self.field.context.from_dict({powers: c}) for powers, c in side.numerator.terms()]
        if not 1 < len(terms) <= _MAX_TERMS_TO_SIGN or len(total.numerator) > _MAX_TERMS_TO_TIDY:
            return plain
        roots = (
            self.field.ratio(
                terms[0] + sum(map(operator.mul, signs, terms[1:], strict=False)), side.denominator
            )
            for signs in itertools.product((1, -1), repeat=len(terms) - 1)
        )
        root = min(roots, key=lambda root: len((total - root**2).numerator))
        return min([plain, self.fraction(root**2) + self.fraction(total - root**2)], key=cost)

    def collected(self, expression: sympy.Expr, varying: Iterable[sympy.Symbol]) -> sympy.Expr:
        """A sum over the distinct functions of the `varying` symbols, each with a simplified coefficient."""
        moving = {*varying, *depending_on(self.where, varying)}
        constants = resolved(without(self.where, moving | self.opaque))
        field = self.field

        def terms(node: sympy.Expr) -> dict[sympy.Expr, Fraction]:
            if node.free_symbols.isdisjoint(moving) and field.holds(value := node.xreplace(constants)):
                return {sympy.S.One: self.generator.fraction(value)}
            is_power = node.is_Pow and node.exp.is_Integer and node.exp > 0
            if not (node.is_Add or node.is_Mul or is_power):
                return {node: field.constant(1)}
            result, *others = [terms(node.base)] * node.exp if is_power else map(terms, node.args)
            for other in others:
                pairs = [*result.items(), *other.items()]
                if not node.is_Add:
                    pairs = [(f * g, a * b) for f, a in result.items() for g, b in other.items()]
                result = {}
                for function, weight in pairs:
                    result[function] = result[function] + weight if function in result else weight
            return result

        return sympy.Add(*(self.brief(self.generator.reduced(w)) * f for f, w in terms(expression).items()))

    def rate(self, source: int, target: int) -> sympy.Expr:
        """An entry of Q. Long rates stay as they were written."""
        generator = self.generator
        if self.field.is_rational and not self.opaque:
            return self.fraction(generator.rate(source, target))
        rates = {j: generator.written[source][j] for j in generator.successors[source]}
        return -sympy.Add(*rates.values()) if source == target else rates.get(target, sympy.S.Zero)

    def leaving_rate(self, state: int) -> sympy.Symbol:
        """A name for minus a diagonal entry."""
        is_factored = self.field.is_rational and not self.opaque
        label = self.labels[state]
        rate = self.fraction(-self.generator.rate(state, state)) if is_factored else -self.rate(state, state)
        return self.define(rate, *(f"{letter}_{label}" for letter in ("q", "r", *SPARE_LETTERS)))

    def _shortest(self, polynomial: Polynomial) -> sympy.Expr:
        used = self.field.used(polynomial)
        outer = [variable for variable in used if variable not in self.generator.frequencies]
        if outer and len(outer) < len(used):
            return self._collected(polynomial, outer)
        plain = self.field.expanded(polynomial)
        if not 2 < len(polynomial) <= _MAX_TERMS_TO_TIDY:
            return plain
        if not outer:
            return min([plain, *self._complement(polynomial)], key=cost)
        if polynomial.total_degree() == 1 or len(used) == 1:
            return plain
        degrees = dict(zip(self.field.variables, polynomial.degrees(), strict=True))
        return min([plain, self._collected(polynomial, [min(used, key=degrees.__getitem__)])], key=cost)

    def _collected(self, polynomial: Polynomial, outer: list[sympy.Expr]) -> sympy.Expr:
        """A sum over monomials in the outer variables, each coefficient presented by itself."""
        field = self.field
        inner = defaultdict[tuple[int, ...], dict[tuple[int, ...], flint.fmpq]](dict)
        is_outer = [variable in outer for variable in field.variables]
        for powers, coefficient in polynomial.terms():
            monomial = tuple(int(power) * flag for power, flag in zip(powers, is_outer, strict=True))
            inner[monomial][tuple(p - m for p, m in zip(powers, monomial, strict=True))] = coefficient
        shared = defaultdict(list)
        for monomial, terms in inner.items():
            factor = field.expanded(field.context.from_dict({monomial: 1}))
            shared[self.polynomial(field.context.from_dict(terms))].append(factor)
        return sympy.Add(*(coefficient * sympy.Add(*factors) for coefficient, factors in shared.items()))

    def _complement(self, polynomial: Polynomial) -> list[sympy.Expr]:
        """c - (c·1^d - p), which turns a sum over pairs of frequencies into 1 minus the squares."""
        degree = int(polynomial.total_degree())
        if degree > 3 or len(self.generator.unit) ** degree > 4 * len(polynomial) * degree**2:
            return []
        whole = self.field.power(self.generator.unit, degree)
        forms = []
        for constant in {c / whole[powers] for powers, c in polynomial.terms() if whole[powers]}:
            if len(rest := whole - polynomial / constant) < len(polynomial):
                forms.append(sympy.Mul(rational(constant), 1 - self.polynomial(rest), evaluate=constant == 1))
        return sorted(forms, key=sympy.default_sort_key)
