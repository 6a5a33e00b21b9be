"""What may be assumed in an identity, and the test of one under those assumptions."""

import itertools
import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

import sympy
from sympy.core.relational import Relational

from ratesym.algebra.abbreviations import Definitions, depending_on, needed, resolved, symbols_in, without
from ratesym.algebra.field import Polynomial, Rows
from ratesym.algebra.linear import flattened, product
from ratesym.algebra.samples import points, signs_at
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import CONDITIONAL, as_cases, is_rational
from ratesym.checks.identities import Identities
from ratesym.core.errors import RatesymError, TooLargeError

_MOST_SWITCHES = 5


@dataclass(frozen=True)
class Facts:
    """Abbreviations to write out, symbols that are positive, and symbols that are whole numbers."""

    definitions: Definitions = field(default_factory=dict)
    positive: frozenset[sympy.Symbol] = frozenset()
    integers: frozenset[sympy.Symbol] = frozenset()

    def given(self, where: Definitions) -> Facts:
        return replace(self, definitions={**self.definitions, **where})

    def leaving_free(self, symbols: Iterable[sympy.Symbol]) -> Facts:
        return replace(self, definitions=without(self.definitions, symbols))

    def constant_in(self, *variables: sympy.Symbol) -> Facts:
        """With the abbreviations that involve these variables left free."""
        return self.leaving_free(depending_on(self.definitions, variables))

    def identities(self, expressions: Iterable[sympy.Expr]) -> Identities:
        return Identities(expressions, self.definitions, self.positive, self.integers)

    def equal(self, left: Sequence[sympy.Expr], right: Sequence[sympy.Expr]) -> bool:
        """Whether each pair is proved equal."""
        if len(left) != len(right):
            return False
        pairs = [(a, b) for a, b in dict.fromkeys(zip(left, right, strict=True)) if a != b]
        if any(side.has(sympy.oo, sympy.zoo, sympy.nan) for side in flattened(pairs)):
            return False
        if pairs and (coarse := self._with_whole_reciprocals(flattened(pairs))):
            facts, sides = coarse
            unproved = facts._unproved(list(zip(sides[::2], sides[1::2], strict=True)))
            pairs = [pairs[k] for k in unproved]
        try:
            return all(self._holds_in_each_case(*pairs[k]) for k in self._unproved(pairs))
        except TooLargeError:  # Nothing cancels in a false identity, so it is the likeliest to be too large.
            if self._differ_somewhere(pairs):
                return False
            raise

    def _differ_somewhere(self, pairs: list[tuple[sympy.Expr, sympy.Expr]]) -> bool:
        differences = [left - right for left, right in pairs]
        where = needed(differences, self.definitions)
        free = sorted(symbols_in([*differences, *where.values()]) - where.keys(), key=str)
        (point,) = points(free, Simplex(), 10**6, 1)
        # Small values leave the last frequency positive.
        values = {s: sympy.Integer(3) if s in self.integers else x / 300 for s, x in point.items()}
        return bool({1, -1} & set(signs_at(values | where, differences)))

    def is_product(self, result: Rows, left: Rows, right: Rows) -> bool:
        """Whether result = left · right, as matrices."""

        def test(facts: Facts, entries: list[sympy.Expr]) -> bool:
            identities = facts.identities(entries)
            flat = iter(entries)
            whole, (first, below_first), (second, below_second) = (
                identities.matrix([[next(flat) for _ in row] for row in rows])
                for rows in (result, left, right)
            )
            return identities.equal(whole, (product(identities, first, second), below_first * below_second))

        entries = flattened([*result, *left, *right])
        coarse = self._with_whole_reciprocals(entries)
        if coarse is not None and _unless_undefined(partial(test, *coarse)):
            return True
        if _unless_undefined(lambda: test(self, entries)):
            return True
        parts = [*entries, *needed(entries, self.definitions).values()]
        return any(part.has(*CONDITIONAL) for part in parts) and self.equal(
            flattened(result), list(sympy.Matrix(left) * sympy.Matrix(right))
        )

    def _unproved(self, pairs: list[tuple[sympy.Expr, sympy.Expr]]) -> list[int]:
        identities = self.identities(flattened(pairs))

        def holds(a: sympy.Expr, b: sympy.Expr) -> bool:
            return _unless_undefined(
                lambda: identities.equal(identities.matrix([[a]]), identities.matrix([[b]]))
            )

        return [k for k, pair in enumerate(pairs) if not holds(*pair)]

    def _with_whole_reciprocals(self, sides: list[sympy.Expr]) -> tuple[Facts, list[sympy.Expr]] | None:
        """1/(1 - exp(x)) and its like as free variables. Many of them have a huge common denominator."""
        definitions = needed(sides, self.definitions)
        powers = {power for part in (*set(sides), *definitions.values()) for power in part.atoms(sympy.Pow)}
        below = [p for p in powers if p.base.is_Add and p.exp.is_Integer and p.exp < 0 and not is_rational(p)]
        names = {power.base: sympy.Dummy() for power in below}
        if len(names) < 3:
            return None
        whole = {power: names[power.base] ** -power.exp for power in below}
        facts = replace(self, definitions={symbol: d.xreplace(whole) for symbol, d in definitions.items()})
        return facts, [side.xreplace(whole) for side in sides]

    def _holds_in_each_case(self, left: sympy.Expr, right: sympy.Expr) -> bool:
        """For each sign of each factor that the conditions of a Piecewise, a minimum or the like turn on."""
        inlined = resolved(needed([left, right], without(self.definitions, self.positive)))
        if not any(part.has(*CONDITIONAL) for part in (left, right, *inlined.values())):
            return False
        written = sympy.Tuple(left, right).xreplace(inlined)
        # What holds on both sides of a minimum's boundary holds on it, by continuity.
        can_jump = written.has(sympy.Piecewise, sympy.sign, sympy.Heaviside)
        sides = sympy.Tuple(*map(as_cases, written))
        relations = [r for r in sides.atoms(Relational) if not r.has(sympy.Piecewise)]
        if not relations:
            return False
        identities = Identities([relation.lhs - relation.rhs for relation in relations], {}, self.positive)
        switches: list[Polynomial] = []
        products = {r: _as_switches(identities, r.lhs - r.rhs, switches) for r in relations}
        if len(switches) > _MOST_SWITCHES:
            raise TooLargeError("There are too many cases to check.")
        for signs in itertools.product((1, -1, 0) if can_jump else (1, -1), repeat=len(switches)):
            truths = {
                relation: relation.func(constant * math.prod(signs[k] ** abs(p) for k, p in powers), 0)
                for relation, (constant, powers) in products.items()
            }
            zeros = [switch for switch, sign in zip(switches, signs, strict=True) if not sign]
            on_boundary = _at_zeros(identities, zeros, sides.xreplace(truths))
            # A formula need not be defined where its cases meet.
            if not (zeros and on_boundary.has(sympy.nan, sympy.zoo)) and not self.equal(
                on_boundary[:1], on_boundary[1:]
            ):
                return False
        return True


def _unless_undefined(test: Callable[[], bool]) -> bool:
    try:
        return test()
    except TooLargeError:
        raise
    except RatesymError:  # It divides by zero.
        return False


def _as_switches(
    identities: Identities, difference: sympy.Expr, switches: list[Polynomial]
) -> tuple[int, list[tuple[int, int]]]:
    """A sign, and the place in `switches` and exponent of each factor that can change its own."""
    fraction = identities.of(difference)
    powers = []
    if not fraction:
        return 0, []
    constant, factors = identities.factor(fraction.numerator * fraction.denominator)
    for factor, exponent in factors:
        if min(factor.coeffs()) < 0 or not {*identities.used(factor)} <= identities.rewriting.positive:
            if factor not in switches:
                switches.append(factor)
            powers.append((switches.index(factor), int(exponent)))
    return (1 if constant > 0 else -1), powers


def _at_zeros(identities: Identities, zeros: list[Polynomial], sides: sympy.Tuple) -> sympy.Tuple:
    """The sides with one symbol solved for from each polynomial, where that is plain."""
    meanings = {variable: identities.meaning(variable) for variable in identities.variables}
    equations = []
    for zero in zeros:
        terms = [term.xreplace(meanings) for term in sympy.Add.make_args(identities.expanded(zero))]
        is_exponential = len(terms) == 2 and terms[0].has(sympy.exp) | terms[1].has(sympy.exp)
        equations.append(
            sympy.expand_log(sympy.log(-terms[0] / terms[1]), force=True)
            if is_exponential
            else sympy.Add(*terms)
        )
    while equations:
        equation = sympy.expand(sympy.numer(sympy.together(equations.pop())))
        for symbol in sorted(equation.free_symbols, key=str):
            if (slope := equation.diff(symbol)).is_Rational and slope:
                solution = {symbol: sympy.expand(symbol - equation / slope)}
                sides = sides.xreplace(solution)
                equations = [e.xreplace(solution) for e in equations]
                break
    return sides
