"""Whether two expressions that were written independently are equal.

`Facts.equal` needs equal terms to be written alike. Here the arguments of roots and logarithms are factored
first, and exponents are reduced to a basis over the rational numbers. Each step is an identity, so a pair
that passes is equal wherever both sides are defined.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import flint
import sympy

from ratesym.algebra.abbreviations import Definitions, Where, needed, resolved
from ratesym.algebra.field import Fraction, rational, too_large
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import HYPERBOLIC, is_rational
from ratesym.checks.angles import InOneCosine, in_one_cosine
from ratesym.checks.facts import Facts
from ratesym.checks.identities import Identities
from ratesym.checks.rewriting import is_positive

_MOST_NODES = 150_000
_MOST_FREQUENCIES_TO_RESCALE = 8
_MOST_POWER = 300
_CIRCULAR = (sympy.sin, sympy.cos, sympy.tan)


class Exp(sympy.Function):
    """An exponential that sympy leaves as it is."""


class Log(sympy.Function):
    """A logarithm that sympy leaves as it is."""


def _log_without_roots(argument: sympy.Expr) -> sympy.Expr:
    """A real root is positive, so it comes out of a logarithm as a factor."""
    roots = [f for f in sympy.Mul.make_args(argument) if f.is_Pow and not f.exp.is_Integer]
    rest = sympy.Mul(*(factor for factor in sympy.Mul.make_args(argument) if factor not in roots))
    return Log(rest) + sympy.Add(*(root.exp * _log_without_roots(root.base) for root in roots))


def size_of(expressions: Sequence[sympy.Expr], where: Definitions) -> int:
    """The nodes that the distinct expressions would have without abbreviations, which can be very many."""
    sizes: dict[sympy.Basic, int] = {}

    def size(node: sympy.Basic) -> int:
        if node not in sizes:
            sizes[node] = 1 + sum(map(size, node.args))
        return sizes[node]

    for symbol, definition in where.items():
        sizes[symbol] = size(definition)
    return sum(map(size, set(expressions)))


def spelled_out(expressions: Sequence[sympy.Expr], where: Definitions) -> list[sympy.Expr]:
    """Without abbreviations, unless that is too large."""
    if size_of(expressions, where) > _MOST_NODES:
        raise too_large()
    where = needed(expressions, where)
    values = resolved(where)
    written = {expression: expression.xreplace(values) for expression in set(expressions)}
    return [written[expression] for expression in expressions]


def _factors(field: Identities, fraction: Fraction) -> dict[sympy.Expr, int]:
    """A rational number, and irreducible polynomials, with their exponents."""
    meanings = {variable: field.meaning(variable) for variable in field.variables}
    content = sympy.S.One
    found: dict[sympy.Expr, int] = {}
    for polynomial, direction in ((fraction.numerator, 1), (fraction.denominator, -1)):
        constant, factors = field.factor(polynomial)
        content *= rational(constant) ** direction
        found |= {field.expanded(f).xreplace(meanings): direction * int(count) for f, count in factors}
    return {content: 1} | found


def factored(expression: sympy.Expr, definitions: Definitions) -> sympy.Expr:
    """In lowest terms, as a product."""
    field = Identities([expression], definitions)
    return sympy.Mul(*(f**count for f, count in _factors(field, field.of(expression)).items()))


class _Terms:
    """Replaces logarithms and exponentials by variables, from the inside out."""

    def __init__(self, expressions: Iterable[sympy.Expr], facts: Facts) -> None:
        self.positive = set(facts.positive)
        self.integers = facts.integers
        self.logarithms: Where = {}
        # What the exponential of a logarithm's variable is, and the logarithm of an exponential's.
        self.bases: Where = {}
        self.exponents: Where = {}
        self._powers: Where = {}
        self._done: dict[sympy.Basic, sympy.Expr] = {}
        self.values = sympy.Tuple(*map(self._prepared, expressions))

    def _prepared(self, node: sympy.Expr) -> sympy.Expr:
        if node not in self._done:
            self._done[node] = self._in_exponentials(node)
        return self._done[node]

    def _in_exponentials(self, node: sympy.Expr) -> sympy.Expr:
        if node is sympy.E:
            return Exp(1)
        if isinstance(node, HYPERBOLIC) or (isinstance(node, _CIRCULAR) and not node.has(sympy.acos)):
            x = sympy.Dummy()
            form = node.func(x).rewrite(sympy.exp).replace(sympy.exp, Exp)
            return form.xreplace({x: self._prepared(node.args[0])})
        if isinstance(node, sympy.re | sympy.im) and self._mirrors(z := node.args[0]):
            value = self._prepared(z)
            conjugate = self._prepared(z.xreplace({sympy.I: -sympy.I}))
            is_real_part = isinstance(node, sympy.re)
            return (value + conjugate) / 2 if is_real_part else (value - conjugate) / (2 * sympy.I)
        if isinstance(node, sympy.atanh):
            x = self._prepared(node.args[0])
            return Log((1 + x) / (1 - x)) / 2
        if isinstance(node, sympy.exp | sympy.log):
            return (Exp if isinstance(node, sympy.exp) else _log_without_roots)(self._prepared(node.args[0]))
        if not (node.is_Add or node.is_Mul or node.is_Pow):
            return node
        parts = list(map(self._prepared, node.args))
        if not node.is_Pow or node.exp.is_Integer:
            return node.func(*parts)
        base, exponent = parts
        if exponent.is_Rational:
            return (factored(base, {}) if is_rational(base) else base) ** exponent
        constant, rest = exponent.as_coeff_Add()
        count, steps = rest.as_coeff_Mul()
        if steps in self.integers and count.is_Integer and constant.is_Integer:
            return base**constant * self._whole_power(base, steps) ** count
        if exponent.has(*self.integers):
            return node
        return Exp(exponent * _log_without_roots(base))

    def _mirrors(self, z: sympy.Expr) -> bool:
        """Whether writing -i for i conjugates it. A root or a logarithm could hide another i."""
        bases = [power.base for power in z.atoms(sympy.Pow) if not power.exp.is_Integer]
        functions = z.atoms(sympy.Function)
        return all(base.is_Rational and base > 0 for base in bases) and all(
            isinstance(function, (sympy.exp, sympy.re, sympy.im, *_CIRCULAR)) for function in functions
        )

    def _whole_power(self, base: sympy.Expr, steps: sympy.Symbol) -> sympy.Expr:
        """The base may be negative or complex, so it has no logarithm."""
        return self._powers.setdefault(sympy.Tuple(factored(base, {}), steps), sympy.Dummy())

    def reduced(self) -> sympy.Tuple:
        while terms := self.values.atoms(Exp, Log):
            inner = list(sympy.ordered(term for term in terms if not term.args[0].has(Exp, Log)))
            logarithms = [term for term in inner if isinstance(term, Log)]
            step: Callable[[list[sympy.Expr]], Where] = self._split if logarithms else self._over_a_basis
            self.values = self.values.xreplace(step(logarithms or inner))
        return self.values

    def _split(self, logarithms: list[sympy.Expr]) -> Where:
        """The logarithm of a positive product is the sum of the logarithms of its factors' sizes."""
        field = Identities([term.args[0] for term in logarithms], {}, self.positive)
        sums = {}
        for term in logarithms:
            (content, _), *others = _factors(field, field.of(term.args[0])).items()
            if content == 0:
                raise too_large()
            factors = dict(others)
            doubtful = [f for f in factors if not is_positive(f, self.positive)]
            signs = dict.fromkeys(factors.keys() - doubtful, 1)
            if len(doubtful) == 1 and factors[doubtful[0]] % 2:
                signs[doubtful[0]] = sympy.sign(content)
            for prime, count in sympy.factorrat(abs(content), limit=1000).items():
                factors[sympy.Integer(prime)] = count
                signs[sympy.Integer(prime)] = 1
            sums[term] = sympy.Add(*(k * self._logarithm(f, signs.get(f)) for f, k in factors.items()))
        return sums

    def _logarithm(self, factor: sympy.Expr, sign: int | None) -> sympy.Expr:
        if factor in self.exponents:
            return self.exponents[factor]
        variable = self.logarithms.setdefault(factor, sympy.Dummy())
        if sign:
            self.bases[variable] = sign * factor
        return variable

    def _over_a_basis(self, exponentials: list[sympy.Expr]) -> Where:
        """Each exponent is a rational combination of independent ones. Those known already come first."""
        known = {exponent: variable for variable, exponent in self.exponents.items()} | self.bases
        exponents = [*known, *(term.args[0] for term in exponentials)]
        field = Identities(exponents, {}, self.positive)
        numerators, _ = field.common_denominator(list(map(field.of, exponents)))
        columns = [dict(numerator.terms()) for numerator in numerators]
        monomials = set().union(*columns)
        cells = [column.get(monomial, 0) for monomial in monomials for column in columns]
        echelon, rank = flint.fmpq_mat(len(monomials), len(columns), cells).rref()
        products = [sympy.S.One] * len(exponents)
        for row in echelon.tolist()[:rank]:
            counts = list(map(rational, row))
            exponent = exponents[counts.index(1)]
            base = known.get(exponent)
            if base is None:
                step = sympy.ilcm(1, *(count.q for count in counts))
                counts = [count * step for count in counts]
                base = sympy.Dummy()
                if not exponent.has(sympy.I):
                    self.exponents[base] = exponent / step
                    self.positive.add(base)
            if max(max(abs(count.p), count.q) for count in counts) > _MOST_POWER and not base.is_Symbol:
                raise too_large()
            products = [product * base**count for product, count in zip(products, counts, strict=True)]
        return dict(zip(exponentials, products[len(known) :], strict=True))


def _are_equal_in_one_cosine(angles: InOneCosine, facts: Facts) -> bool:
    cosine = angles.cosine

    def in_lowest_powers(term: sympy.Expr) -> sympy.Expr:
        above, below = term.args[0].as_numer_denom()
        if not above.is_polynomial(cosine):
            return term
        return Exp(sympy.rem(sympy.expand(above), angles.polynomial, cosine) / below)

    terms = _Terms(angles.sides, replace(facts, positive=facts.positive | {cosine}))
    exponentials = [term for term in terms.values.atoms(Exp) if term.has(cosine)]
    terms.values = terms.values.xreplace({term: in_lowest_powers(term) for term in exponentials})
    values = terms.reduced()
    field = Identities([*values, angles.polynomial], {}, terms.positive, facts.integers)
    field.assume_root(cosine, angles.polynomial)
    pairs = zip(values[::2], values[1::2], strict=True)
    return all(field.equal(field.matrix([[a]]), field.matrix([[b]])) for a, b in pairs)


def are_equal(
    left: Sequence[sympy.Expr], right: Sequence[sympy.Expr], facts: Facts, simplex: Simplex
) -> bool:
    """Whether each pair is proved equal. False does not prove that they differ."""
    pairs = [(a, b) for a, b in dict.fromkeys(zip(left, right, strict=True)) if a != b]
    sides = spelled_out([side for pair in pairs for side in pair], facts.definitions)
    sides = [side for a, b in zip(sides[::2], sides[1::2], strict=True) if a != b for side in (a, b)]
    frequencies = simplex.elimination()
    has_roots = any(not power.exp.is_Integer for side in sides for power in side.atoms(sympy.Pow))
    if has_roots and len(simplex.symbols) <= _MOST_FREQUENCIES_TO_RESCALE:
        # As shares of a total, the frequencies have their sum and are all still plainly positive.
        frequencies = {s: simplex.total * s / sympy.Add(*simplex.symbols) for s in simplex.symbols}
    sides = [side.xreplace(frequencies) for side in sides]
    if (angles := in_one_cosine(sides)) and _are_equal_in_one_cosine(angles, facts):
        return True
    terms = _Terms(sides, facts)
    values = terms.reduced()
    return Facts({}, frozenset(terms.positive), facts.integers).equal(values[::2], values[1::2])
