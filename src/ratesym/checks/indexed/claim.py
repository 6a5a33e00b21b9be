"""What is claimed of each rule in an indexed formula, and what its check may use."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import flint
import sympy

from ratesym.algebra.abbreviations import Definitions, needed, symbols_in
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.field import Fraction, Polynomial, Rows
from ratesym.algebra.indexed.expansion import MOST_TERMS, Expansion
from ratesym.algebra.indexed.notation import Indexed, Rule, Table
from ratesym.algebra.samples import generic_points
from ratesym.checks.certificate import Certified, Process, agree, changes
from ratesym.checks.facts import Facts
from ratesym.checks.transition import AreEigenvalues, Specialises

ZERO = sympy.S.Zero
ONE = sympy.S.One
BITS = 512
# No rule for a model of any allowed size has a smaller angle.
_HIGHEST_ORDER = 10_000
# Each eigenvalue with the number of times that it counts.
Spectrum = list[tuple[sympy.Expr, sympy.Rational]]


class Refuted(Exception):
    """A step of a check has failed."""


def require(condition: object) -> None:
    if not condition:
        raise Refuted


class Printed:
    """A formula as it is printed, and what is known of its model."""

    def __init__(self, indexed: Indexed, model: Process, facts: Facts) -> None:
        self.indexed = indexed
        self.model = model
        self.expansion = Expansion(indexed, symbols_in(changes(model)), most=10 * MOST_TERMS)
        self._facts = facts
        self.listings: dict[str, str] = {}
        # Abbreviations in the parts' own eigenvalues, which are compared as they stand.
        self.opaque: set[sympy.Symbol] = set()

    @property
    def facts(self) -> Facts:
        """With the abbreviations that reading the rules has added."""
        added = {s: value for s, value in self.expansion.where.items() if s not in self.indexed.where}
        return self._facts.given(added)

    def rule(self, name: str) -> Rule:
        if not isinstance(rule := self.indexed.items.get(name), Rule):
            raise Refuted
        return rule

    def is_free_of(self, expressions: Iterable[sympy.Expr], *symbols: sympy.Symbol) -> bool:
        where = self.expansion.where
        seen = symbols_in(expressions)
        pending = seen & where.keys()
        while pending:
            new = where[pending.pop()].free_symbols - seen
            seen |= new
            pending |= new & where.keys()
        return seen.isdisjoint(symbols)

    @cached_property
    def point(self) -> Definitions:
        """Values with no special structure, for the parameters and for any variable that a rule binds."""
        model = self.model
        rates = changes(model)
        written = [*rates, model.speed, *self.indexed.expressions, *self.indexed.where.values()]
        symbols = sorted({*symbols_in(written), *model.simplex.symbols} - self.indexed.where.keys(), key=str)
        invariant = model.site_rates.invariant
        return next(generic_points(symbols, model.simplex, [*rates, 1 - invariant]))

    def require_matrix(self, rates: Rows, terms: Iterable[tuple[int, int, sympy.Expr]]) -> None:
        """Each rate must be the sum of the terms at its place."""
        sums = defaultdict(list)
        for i, j, term in terms:
            sums[i, j].append(term)
        places = {(i, j) for i, row in enumerate(rates) for j, rate in enumerate(row) if rate is not ZERO}
        places |= sums.keys()
        require(self.facts.equal([rates[i][j] for i, j in places], [sympy.Add(*sums[at]) for at in places]))

    def listed(self, name: str, count: int) -> list[sympy.Expr]:
        return [self.expansion.value(name, (k,)) for k in range(count)]

    def require_same(self, spectrum: Spectrum, listed: list[sympy.Expr]) -> None:
        counts: defaultdict[sympy.Expr, sympy.Expr] = defaultdict(lambda: ZERO)
        for value, count in [*spectrum, *((value, -ONE) for value in listed)]:
            counts[value] += count
        # Numbers only suggest which of the unmatched ones are equal.
        groups: list[tuple[flint.acb, list[sympy.Expr]]] = []
        with precision(BITS):
            balls = Balls({**self.point, **self.expansion.where})
            for value in (value for value, count in counts.items() if count):
                ball = flint.acb(balls.value(value))
                if group := next((values for other, values in groups if other.overlaps(ball)), None):
                    group.append(value)
                else:
                    groups.append((ball, [value]))
        require(all(sum(map(counts.__getitem__, values)) == 0 for _, values in groups))
        differences = [value - values[0] for _, values in groups for value in values[1:]]
        ring = Ring(differences, self.facts.leaving_free(self.opaque))
        require(all(ring.is_zero(ring.of(difference)) for difference in differences))


def once_each(values: Iterable[sympy.Expr]) -> Spectrum:
    return [(value, ONE) for value in values]


def cyclotomic(orders: Iterable[int], variable: Polynomial) -> Polynomial:
    """The polynomial whose roots are the roots of unity with these orders."""
    distinct = set(orders)
    require(max(distinct) <= _HIGHEST_ORDER)
    whole = math.prod(map(flint.fmpz_poly.cyclotomic, distinct), start=flint.fmpz_poly(1))
    return sum(c * variable**power for power, c in enumerate(whole.coeffs()))


class Ring:
    """Exact arithmetic on some expressions, with a root of unity for the cosines of multiples of π."""

    def __init__(self, expressions: Iterable[sympy.Expr], facts: Facts) -> None:
        distinct = list(dict.fromkeys(expressions))
        definitions = needed(distinct, facts.definitions)
        calls = {f for part in (*distinct, *definitions.values()) for f in part.atoms(sympy.cos, sympy.sin)}
        turns = {f: f.args[0] / sympy.pi / 2 - sympy.S(int(f.func is sympy.sin)) / 4 for f in calls}
        turns = {call: turn for call, turn in turns.items() if turn.is_Rational}
        order = math.lcm(*(turn.q for turn in turns.values()))
        root = sympy.Dummy()
        cosines = {
            f: (root ** (turn % 1 * order) + root ** (-turn % 1 * order)) / 2 for f, turn in turns.items()
        }
        self._forms = {expression: expression.xreplace(cosines) for expression in distinct}
        definitions = {symbol: value.xreplace(cosines) for symbol, value in definitions.items()}
        self.field = replace(facts, definitions=definitions).identities([root, *self._forms.values()])
        # Degrees are high here, and nothing needs to be in lowest terms.
        self.field.sparse = True
        self._modulus = cyclotomic([order], self.field.generators[root])

    def of(self, expression: sympy.Expr) -> Fraction:
        return self.field.of(self._forms[expression])

    def remainder(self, polynomial: Polynomial) -> Polynomial:
        return self.field.remainder(polynomial) % self._modulus

    def is_zero(self, value: Fraction) -> bool:
        return self.remainder(value.numerator).is_zero() and not self.remainder(value.denominator).is_zero()


@dataclass(frozen=True, eq=False)
class Claim:
    """The rule called `name` is exp(scale·time·rates), if the claims about its `parts` hold."""

    name: str
    rates: Rows
    time: sympy.Symbol
    scale: sympy.Expr
    parts: Sequence[Claim]

    def follow(self, printed: Printed) -> None:
        """Raise Refuted unless it follows from the parts."""
        raise NotImplementedError

    def eigenvalues(self, printed: Printed) -> Spectrum:
        """Those of scale·rates, with all that they rest on checked."""
        raise NotImplementedError

    def prove(self, printed: Printed) -> None:
        self.follow(printed)
        for part in self.parts:
            part.prove(printed)

    def spectrum(self, printed: Printed) -> list[sympy.Expr]:
        """The eigenvalues as the formula lists them, once that list is checked."""
        require(self.name in printed.listings)
        listed = printed.listed(printed.listings[self.name], len(self.rates))
        printed.require_same(self.eigenvalues(printed), listed)
        return listed

    def part(self, name: str) -> Claim:
        if (found := next((part for part in self.parts if part.name == name), None)) is None:
            raise Refuted
        return found

    def terms(self) -> list[tuple[int, int, sympy.Expr]]:
        """The rates that are not written as 0, with their places."""
        return [(i, j, r) for i, row in enumerate(self.rates) for j, r in enumerate(row) if r is not ZERO]


def require_certified(certified: Certified, printed: Printed) -> None:
    """Its abbreviations must be the formula's, wherever the formula has them."""
    require(agree(printed.indexed.where, certified.where) and certified.holds)


@dataclass(frozen=True, eq=False)
class Tabulated(Claim):
    """A table with a certificate of its own: of exp, or of the eigenvalues where only those are wanted.

    Where the rates lose something, the certified model has a last state that collects it.
    """

    certified: Certified

    def follow(self, printed: Printed) -> None:
        model = self.certified.certificate.model  # type: ignore[attr-defined]
        size = len(self.rates)
        require([tuple(row[:size]) for row in model.rates[:size]] == list(map(tuple, self.rates)))
        require(not any(rate != 0 for row in model.rates[size:] for rate in row))
        require(
            (model.scaled, model.speed) == (False, self.scale)
            and model.site_rates == type(model.site_rates)()
        )
        require_certified(self.certified, printed)

    def _kind(self) -> object:
        certificate = self.certified.certificate
        return certificate.for_general if isinstance(certificate, Specialises) else certificate

    def prove(self, printed: Printed) -> None:
        self.follow(printed)
        table = printed.indexed.items.get(self.name)
        span = range(len(self.rates))
        require(getattr(self._kind(), "variable", None) == self.time and isinstance(table, Table))
        assert isinstance(table, Table)
        require(all(table.cells.get((i, j), ZERO) == self.certified.rows[i][j] for i in span for j in span))
        require(needed(table.expressions, self.certified.where).keys() <= printed.indexed.where.keys())

    def eigenvalues(self, printed: Printed) -> Spectrum:
        self.follow(printed)
        printed.opaque |= self.certified.where.keys()
        kind = self._kind()
        require(isinstance(kind, AreEigenvalues) and kind.shift == 0)
        (values,) = self.certified.rows
        return [*once_each(values), (ZERO, sympy.S(len(self.rates) - len(values)))]
