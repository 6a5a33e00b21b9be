"""Checks of series and limits, by differentiating the difference from what was expanded."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Protocol

import flint
import sympy
from sympy.codegen.cfunctions import expm1

from ratesym.algebra.abbreviations import (
    Definitions,
    Where,
    cost,
    depending_on,
    resolved,
    symbols_in,
    without,
)
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.samples import points
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import CONDITIONAL, Bernoulli, Continued, as_cases, is_rational
from ratesym.checks.certificate import Certificate, Certified, agree
from ratesym.checks.facts import Facts
from ratesym.checks.operations import Context, is_renaming
from ratesym.checks.rewriting import is_positive
from ratesym.core.errors import TooLargeError

_MOST_DERIVATIVES = 24
_LONGEST_DERIVATIVE = 300_000
_SPARE_TERMS = (0, 2, 8)


class Exponential(Protocol):
    """exp(time·rates) as a recipe defines it: averaged over sites, or an integral, then differentiated."""

    @property
    def symbols(self) -> tuple[sympy.Symbol, ...]: ...
    @property
    def rates(self) -> tuple[sympy.Expr, ...]: ...
    @property
    def reward(self) -> tuple[sympy.Expr, ...]: ...
    @property
    def size(self) -> int: ...
    @property
    def time(self) -> sympy.Expr: ...
    @property
    def shape(self) -> sympy.Expr | None: ...
    @property
    def invariant(self) -> sympy.Expr: ...
    @property
    def directions(self) -> tuple[Definitions, ...]: ...
    @property
    def late(self) -> Definitions: ...


@dataclass(frozen=True)
class Path:
    """`values` of some symbols in terms of a small positive `step`, and of free `directions`."""

    step: sympy.Symbol
    values: Definitions
    directions: tuple[sympy.Symbol, ...]


@dataclass(frozen=True, eq=False)
class FromPowers:
    """A formula's `entries` in those of its `functions`, each of which is near time 0 or has a projector.

    `names` are claimed identities, which only shorten the algebra. `terms` is how many powers are needed.
    """

    entries: Sequence[sympy.Expr]
    functions: Sequence[Exponential]
    projectors: Sequence[Sequence[sympy.Expr] | None]
    names: Mapping[sympy.Expr, sympy.Expr]
    terms: int


class _NotShown(Exception):
    """A step that the checker cannot justify."""


class _Orders:
    """Writes expressions as step^v·A, where A is analytic at 0. `logarithm` stands for log(step).

    What is left of an expansion is a power of the step times an unknown, so nothing that it affects can pass.
    """

    def __init__(self, step: sympy.Symbol, context: Context, reach: int) -> None:
        self.step = step
        self.context = context
        self.reach = reach
        self.logarithm = sympy.Dummy("logarithm")
        self._found: dict[sympy.Expr, tuple[int, sympy.Expr]] = {step: (1, sympy.S.One)}

    def remainder(self, power: int) -> sympy.Expr:
        return sympy.Dummy("remainder") * self.step**power

    def coefficients(self, analytic: sympy.Expr, count: int) -> list[sympy.Expr]:
        found = []
        for k in range(count):
            analytic = analytic.diff(self.step) / k if k else analytic
            if cost(analytic) > _LONGEST_DERIVATIVE:
                raise TooLargeError("The series is too long to check.")
            found.append(analytic.xreplace({self.step: sympy.S.Zero}))
        return found

    def _is_nonzero(self, value: sympy.Expr) -> bool:
        where = self.context.sums | dict(self.context.where)
        free = sorted(symbols_in([value, *where.values()]) - where.keys(), key=str)
        if any(symbol.name == "remainder" and symbol.is_Dummy for symbol in value.free_symbols):
            raise _NotShown
        (point,) = points(free, Simplex(), 10**6, 1)
        with precision(512):
            # Small values leave the last frequency positive.
            ball = flint.acb(Balls({s: x / 300 for s, x in point.items()} | where).value(value))
        return bool(ball.is_finite() and not ball.contains(0))

    def exact(self, node: sympy.Expr) -> tuple[int, sympy.Expr]:
        """The same, with A not zero at 0."""
        power, analytic = self.of(node)
        for zeros in range(_MOST_DERIVATIVES):
            first = self.coefficients(analytic, zeros + 1)[-1]
            if self._is_nonzero(first):
                if not zeros:
                    return power, analytic
                rest = self.coefficients(analytic, zeros + self.reach)[zeros:]
                polynomial = sympy.Add(*(x * self.step**k for k, x in enumerate(rest)))
                return power + zeros, polynomial + self.remainder(self.reach)
            if not self.context.equal([first], [sympy.S.Zero]):
                break
        raise _NotShown

    def of(self, node: sympy.Expr) -> tuple[int, sympy.Expr]:
        if node not in self._found:
            self._found[node] = self._split(node) if node.has(self.step) else (0, node)
        return self._found[node]

    def _split(self, node: sympy.Expr) -> tuple[int, sympy.Expr]:
        if node.is_Add or node.is_Mul:
            powers, parts = zip(*map(self.of, node.args), strict=True)
            if node.is_Mul:
                return sum(powers), sympy.Mul(*parts)
            shifted = (self.step ** (k - min(powers)) * part for k, part in zip(powers, parts, strict=True))
            return min(powers), sympy.Add(*shifted)
        if node.is_Pow and node.exp.is_Rational:
            power, base = (
                self.of(node.base) if node.exp.is_Integer and node.exp > 0 else self.exact(node.base)
            )
            if not (power * node.exp).is_Integer:
                raise _NotShown
            return int(power * node.exp), base**node.exp
        if node.is_Pow:
            return self.of(sympy.exp(node.exp * sympy.log(node.base), evaluate=False))
        if isinstance(node, sympy.log):
            power, argument = self.exact(node.args[0])
            return 0, power * self.logarithm + sympy.log(self._bounded(argument))
        if isinstance(node, sympy.RootSum) and not node.poly.as_expr().has(self.step):
            return 0, node
        if len(node.args) != 1 or isinstance(node, (*CONDITIONAL, sympy.floor)):
            raise _NotShown
        power, argument = self.of(node.args[0])
        if power < 0:
            power, argument = self.exact(node.args[0])
        if power >= 0:
            return 0, node.func(self._bounded(self.step**power * argument))
        if isinstance(node, sympy.exp) and self.is_positive(-self.coefficients(argument, 1)[0]):
            return self.reach, self.remainder(0)
        raise _NotShown

    def _bounded(self, analytic: sympy.Expr) -> sympy.Expr:
        if self.coefficients(analytic, 1)[0].has(self.logarithm):
            raise _NotShown
        return analytic

    def is_positive(self, value: sympy.Expr) -> bool:
        value = value.xreplace(resolved(self.context.where))
        return is_positive(sympy.factor(value) if is_rational(value) else value, self.context.positive)

    def vanishes(self, differences: Sequence[sympy.Expr], order: int) -> bool:
        """Whether each is of that order in the step, but for logarithms."""
        found = []
        for difference in dict.fromkeys(differences):
            power, analytic = self.of(difference)
            found += self.coefficients(analytic, order - power)
        return self.context.equal(found, [sympy.S.Zero] * len(found))


def _written(expression: sympy.Expr) -> sympy.Expr:
    """Without the functions that only keep digits."""
    expression = expression.replace(Continued, lambda x: x).replace(expm1, lambda x: sympy.exp(x) - 1)
    return expression.replace(
        lambda x: isinstance(x, Bernoulli) and x.args[0] == 0,
        lambda x: x.args[1] / (sympy.exp(x.args[1]) - 1),
    )


def _taylor(function: Exponential, place: int, terms: int) -> sympy.Expr:
    """From X′ = XQ: each derivative at 0 is the last one times Q. An integral Y has Y′ = XW + YQ."""
    size = function.size
    distinct = list(dict.fromkeys([*function.rates, *function.reward]))
    ring, converted = sympy.sring([*map(_written, distinct), sympy.Dummy()], field=True)
    known = dict(zip(distinct, converted, strict=False))

    def times(row: list[object], matrix: Sequence[sympy.Expr]) -> list[object]:
        pairs = [(x, line) for x, line in zip(row, in_rows(matrix, size), strict=True) if x]
        return [
            sum((x * known[line[j]] for x, line in pairs if line[j] != 0), ring.zero) for j in range(size)
        ]

    row = [ring(int(k == place // size)) for k in range(size)]
    integral = [ring.zero] * size
    varying = 1 - _written(function.invariant)
    weight = sympy.S.One
    total = (1 - varying) * row[place % size].as_expr()
    for k in range(terms):
        if k:
            if function.reward:
                integral = list(
                    map(ring.add, times(row, function.reward), times(integral, function.rates), strict=False)
                )
            row = times(row, function.rates)
            weight *= _written(function.time) / (k * varying)
            weight *= 1 if function.shape is None else 1 + (k - 1) / _written(function.shape)
        total += varying * weight * (integral if function.reward else row)[place % size].as_expr()
    return total


def _is_projector(function: Exponential, projector: Sequence[sympy.Expr], facts: Facts) -> bool:
    """QX = 0 fixes X by its rows in the closed classes. There, XQ = 0 makes each the class's distribution."""
    size = function.size
    rates = in_rows(list(map(_written, function.rates)), size)
    rows = in_rows(projector, size)
    zeros = [[sympy.S.Zero] * size] * size
    absent = {rate for rate in set(flattened(rates)) if facts.equal([rate], [sympy.S.Zero])}
    for start in range(size):
        reached = [start]
        for i in reached:
            reached += [j for j in range(size) if j not in reached and rates[i][j] not in absent]
        if any(rows[start][j] != 0 for j in range(size) if j not in reached):
            return False
    return (
        facts.equal([sympy.Add(*row) for row in rows], [sympy.S.One] * size)
        and facts.is_product(zeros, rates, rows)
        and facts.is_product(zeros, rows, rates)
    )


@dataclass(frozen=True, eq=False)
class IsExpansion(Certificate):
    """Along the `path`, the formula differs from the `original` by terms of that `order` in the step.

    `renamed` says what stands for those of the original's abbreviations that do not move.
    """

    original: Certified
    path: Path
    order: int
    renamed: Definitions
    names: Definitions
    simplices: Sequence[Simplex]
    positive: frozenset[sympy.Symbol]
    from_powers: FromPowers | None

    def _as_displayed(self, context: Context) -> list[sympy.Expr]:
        moving = depending_on(self.original.where, self.path.values)
        if not is_renaming(without(self.original.where, moving), self.renamed, context):
            raise _NotShown
        inlined = resolved(moving)
        changes = {**self.renamed, **self.path.values}
        return [entry.xreplace(inlined).xreplace(changes) for entry in flattened(self.original.rows)]

    def _as_defined(self, source: FromPowers, orders: _Orders) -> list[sympy.Expr]:
        if not orders.context.equal(list(source.names), list(source.names.values())):
            raise _NotShown
        used = symbols_in(source.entries)
        changes = Where(self.path.values)
        for function, projector in zip(source.functions, source.projectors, strict=True):
            power, _ = orders.exact(
                _written(function.time).xreplace(function.late).xreplace(self.path.values)
            )
            if power == 0 or (power < 0) != (projector is not None):
                raise _NotShown
            if projector and not _is_projector(function, projector, Facts({}, self.positive)):
                raise _NotShown
            reach = 1 if projector and function.shape is not None else source.terms
            for place, symbol in enumerate(function.symbols):
                if symbol not in used:
                    continue
                if projector:
                    stays = int(place // function.size == place % function.size)
                    entry = projector[place] + _written(function.invariant) * (stays - projector[place])
                else:
                    entry = _taylor(function, place, reach + len(function.directions))
                for direction in function.directions:
                    entry = sympy.Add(*(as_cases(entry).diff(s) * speed for s, speed in direction.items()))
                entry = entry.xreplace(function.late).xreplace(source.names).xreplace(self.path.values)
                changes[symbol] = entry + orders.remainder(reach)
        return [entry.xreplace(changes) for entry in source.entries]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        context = Context(self.names, self.simplices, self.positive)
        claimed = [entry.xreplace(self.path.values) for entry in flattened(rows)]
        if not agree(where, self.names) or symbols_in(claimed) & {*self.path.directions}:
            return False
        for spare in _SPARE_TERMS:
            orders = _Orders(self.path.step, context, self.order + spare)
            try:
                source = self.from_powers
                expanded = self._as_defined(source, orders) if source else self._as_displayed(context)
                if orders.vanishes([a - b for a, b in zip(expanded, claimed, strict=True)], self.order):
                    return self.original.holds
            except _NotShown:
                continue
        return False
