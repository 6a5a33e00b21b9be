"""The shortest of several forms of some expressions, given their abbreviations and the frequencies' sum."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import reduce

import flint
import sympy

from ratesym.algebra.abbreviations import Definitions, Where, cost, needed, resolved
from ratesym.algebra.field import Fraction
from ratesym.algebra.generator import Generator
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import is_rational
from ratesym.core.errors import RatesymError, TooLargeError
from ratesym.core.names import Namer

# Fractions of a derivation's budget, for a form that would be welcome and for one that is needed.
_SOME_EFFORT = 0.03
_FULL_EFFORT = 0.6
_LONGEST_WELCOME = 30_000
# Each function is a variable, and every term pays for every variable.
_MOST_FUNCTIONS_WELCOME = 300


def _is_arithmetic(node: sympy.Expr) -> bool:
    return bool(node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer))


def _is_worth_trying(expressions: Sequence[sympy.Expr]) -> bool:
    if sum(map(cost, expressions)) > _LONGEST_WELCOME:
        return False
    return len({call for x in expressions for call in x.atoms(sympy.Function)}) <= _MOST_FUNCTIONS_WELCOME


def _has_sum_of_steps(node: sympy.Expr) -> bool:
    """Whether it is like λ^(m + n), which is λ^m·λ^n even at λ = 0."""
    return bool(node.is_Pow and node.exp.is_Add) and all(
        term.as_coeff_Mul()[0] > 0 and not term.is_number for term in node.exp.args
    )


class _Masks:
    """A variable for each term that is not rational. exp(2a + b) is a power of one, times another."""

    def __init__(self, expressions: Sequence[sympy.Expr], inlined: Definitions) -> None:
        self.inlined = inlined
        self.meanings = Where()
        self._forms: dict[sympy.Expr, sympy.Expr] = {}
        self._exponents: dict[sympy.Expr, dict[sympy.Expr, sympy.Rational]] = {}
        self._seen: set[sympy.Expr] = set()
        for expression in expressions:
            self._survey(expression)
        multiples = defaultdict(list)
        for terms in self._exponents.values():
            for monomial, multiple in terms.items():
                multiples[monomial].append(multiple)
        units = {m: abs(reduce(sympy.gcd, found)) * sympy.sign(found[0]) for m, found in multiples.items()}
        variables = {monomial: self._variable(sympy.exp(unit * monomial)) for monomial, unit in units.items()}
        for power, terms in self._exponents.items():
            self._forms[power] = sympy.Mul(*(variables[m] ** (k / units[m]) for m, k in terms.items()))

    def _variable(self, meaning: sympy.Expr) -> sympy.Symbol:
        variable = sympy.Dummy(f"f{len(self.meanings):04}")
        self.meanings[variable] = meaning
        return variable

    def _survey(self, node: sympy.Expr) -> None:
        if node in self._seen or node.is_Rational:
            return
        self._seen.add(node)
        if node.is_Symbol or _is_arithmetic(node):
            for part in [self.inlined[node]] if node in self.inlined else node.args:
                self._survey(part)
        elif isinstance(node, sympy.exp):
            self._exponents[node] = dict(sympy.expand_mul(node.args[0], deep=False).as_coefficients_dict())
        elif _has_sum_of_steps(node):
            powers = [node.base**term for term in node.exp.args]
            for power in powers:
                self._survey(power)
            self._forms[node] = sympy.Mul(*map(self.masked, powers))
        else:
            self._forms[node] = self._variable(node)

    def masked(self, node: sympy.Expr) -> sympy.Expr:
        if node in self.inlined:
            return self.masked(self.inlined[node])
        if node not in self._forms:
            self._forms[node] = node.func(*map(self.masked, node.args)) if node.args else node
        return self._forms[node]

    def unmasked(self, node: sympy.Expr) -> sympy.Expr:
        """With one exponential in each product."""
        if not _is_arithmetic(node):
            return self.meanings.get(node, node)
        parts = list(map(self.unmasked, node.args))
        powers = [part for part in parts if isinstance(part, sympy.exp)]
        if node.is_Mul and len(powers) > 1:
            exponent = sympy.factor_terms(sympy.Add(*(power.args[0] for power in powers)))
            parts = [*(part for part in parts if part not in powers), sympy.exp(exponent)]
        is_multiple_of_sum = node.is_Mul and len(parts) == 2 and parts[0].is_Rational and parts[1].is_Add
        return node.func(*parts, evaluate=not (is_multiple_of_sum and parts[0] != -1))


class Shortener:
    """Rational algebra on expressions in which other functions are variables."""

    def __init__(self, where: Definitions, simplex: Simplex, positive: frozenset[sympy.Symbol]) -> None:
        self.where = where
        self.simplex = simplex
        self.positive = positive
        frequencies = set(simplex.symbols)
        self._sums = {s: value for s, value in where.items() if value.is_Add and {*value.args} <= frequencies}

    def _levels(self, expressions: Sequence[sympy.Expr]) -> Iterator[Where]:
        """More and more abbreviations to write out: sums of frequencies, polynomials, and all but roots."""
        used = needed(expressions, self.where)
        polynomials = {s: value for s, value in used.items() if value.is_polynomial()}
        decays = {power: sympy.Dummy() for value in used.values() for power in value.atoms(sympy.exp)}
        fractions = {s: value for s, value in used.items() if is_rational(value.xreplace(decays))}
        last = None
        for level in ({}, polynomials, fractions):
            if (inlined := self._sums | level) != last:
                yield inlined
            last = inlined

    def _fractions(
        self, expressions: Sequence[sympy.Expr], inlined: Where, effort: float
    ) -> tuple[list[Fraction], Generator, _Masks]:
        masks = _Masks(expressions, inlined)
        masked = list(map(masks.masked, expressions))
        symbols = {node for node in masks._seen if node.is_Symbol} - inlined.keys()
        extra = [*masks.meanings, *sorted(symbols, key=str)]
        generator = Generator([[sympy.S.Zero]], self.simplex, self.positive, extra)
        generator.field.begin_task(effort)
        return list(map(generator.fraction, masked)), generator, masks

    def is_zero(self, expression: sympy.Expr) -> bool:
        """True only if that is proved."""
        for inlined in self._levels([expression]):
            with suppress(RatesymError):
                if not self._fractions([expression], inlined, _FULL_EFFORT)[0][0]:
                    return True
        return False

    def _forms(self, expressions: Sequence[sympy.Expr], inlined: Where, effort: float) -> list[sympy.Expr]:
        fractions, generator, masks = self._fractions(expressions, inlined, effort)
        presenter = Presenter(generator, (), Namer([]), {s.name: value for s, value in self._sums.items()})
        forms = []
        for fraction in fractions:
            choices = [presenter.fraction(fraction), *_collected(fraction, presenter, masks)]
            forms.append(min(map(masks.unmasked, choices), key=cost))
        return forms

    def shortest(self, expressions: Sequence[sympy.Expr], is_needed: bool = False) -> list[sympy.Expr]:
        """The expressions as they are, if nothing shorter is found and no new form `is_needed`."""
        distinct = [x for x in dict.fromkeys(expressions) if not x.has(sympy.oo, -sympy.oo)]
        choices = [] if is_needed else [distinct]
        if is_needed or _is_worth_trying(distinct):
            for inlined in self._levels(distinct):
                try:
                    effort = _SOME_EFFORT if choices else _FULL_EFFORT
                    choices.append(self._forms(distinct, inlined, effort))
                except TooLargeError:
                    if not choices:
                        raise
                    break

        def length(forms: list[sympy.Expr]) -> int:
            definitions = needed(forms, self.where).values()
            return sum(map(cost, forms)) + sum(2 + cost(value) for value in definitions)

        best = dict(zip(distinct, min(choices, key=length), strict=True))
        return [best.get(expression, expression) for expression in expressions]

    def written_out(self, expression: sympy.Expr) -> sympy.Expr:
        return expression.xreplace(resolved(needed([expression], self.where)))


def _collected(fraction: Fraction, presenter: Presenter, masks: _Masks) -> list[sympy.Expr]:
    """As a sum over the products of functions, each with its coefficient, if no sum of them divides it."""
    field = fraction.field
    is_function = [variable in masks.meanings for variable in field.variables]
    if masks.meanings.keys() & {*field.used(fraction.denominator / fraction.denominator.term_content())}:
        return []
    groups = defaultdict[tuple[int, ...], dict[tuple[int, ...], flint.fmpq]](dict)
    for powers, coefficient in fraction.numerator.terms():
        outer = tuple(int(power) * flag for power, flag in zip(powers, is_function, strict=True))
        groups[outer][tuple(p - q for p, q in zip(powers, outer, strict=True))] = coefficient
    terms = []
    for outer, inner in groups.items():
        weight = presenter.generator.reduced(
            field.ratio(field.context.from_dict(inner), fraction.denominator)
        )
        terms.append(presenter.fraction(weight) * field.expanded(field.context.from_dict({outer: 1})))
    return [sympy.Add(*terms)]
