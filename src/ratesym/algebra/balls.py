"""Expressions as numbers with rigorous error bounds, in flint's ball arithmetic."""

import math
import operator
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import reduce
from typing import NamedTuple

import flint
import sympy
from sympy.codegen.cfunctions import expm1, log1p

from ratesym.algebra.special import Bernoulli, Continued
from ratesym.core.errors import TooLargeError

# Rational numbers stay exact, so that a difference of equal values is known to be 0.
type Ball = flint.fmpq | flint.acb
type Point = Mapping[sympy.Symbol, sympy.Expr]

UNDEFINED = flint.acb(flint.arb.nan())
MAX_BITS = 2**22
_LONGEST_EXACT = 100_000
# flint has one precision for all threads.
_LOCK = threading.RLock()

_METHODS = {
    getattr(sympy, name): name
    for name in "exp log sin cos tan cot asin acos atan sinh cosh tanh coth sech csch asinh acosh atanh "  # noqa: SIM905
    "erf erfc gamma".split()
} | {expm1: "expm1", log1p: "log1p"}
_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Routine(NamedTuple):
    """A function in doubles: its name, what it is called with, and the source of all that it needs.

    Its own rounding error is `growth` units. Without that, it has one unit, and its operands' errors count.
    """

    name: str
    operands: tuple[sympy.Expr, ...]
    sources: tuple[str, ...]
    is_positive: bool = False
    growth: sympy.Expr | None = None


class Computed(sympy.Function):
    """A real function that sympy lacks, which says itself how it is computed."""

    def from_balls(self, arguments: list[Ball]) -> Ball:
        raise NotImplementedError

    def routine(self) -> Routine | None:
        """None if it can only be computed on balls."""
        return None

    def _eval_evalf(self, bits: int) -> sympy.Expr | None:
        if not self.is_number or not (value := number(self, bits)).is_finite():
            return None
        return sympy.Float(sympy.Rational(*_ratio(value.real)), precision=bits)


@contextmanager
def precision(bits: int) -> Iterator[None]:
    with _LOCK, flint.ctx.workprec(bits):
        yield


def sign(value: Ball) -> int | None:
    """0 if the ball holds zero, and None if it is not finite and real."""
    if isinstance(value, flint.fmpq):
        return (value > 0) - (value < 0)
    if not value.is_finite() or not value.imag.contains(0):
        return None
    return (value.real > 0) - (value.real < 0)


def log2(size: flint.arb) -> int:
    """The binary exponent of the midpoint, which must be finite."""
    mantissa, exponent = size.mid().man_exp()
    return int(exponent) + int(mantissa).bit_length()


def exact_midpoint(value: flint.arb) -> flint.fmpq:
    mantissa, exponent = value.mid().man_exp()
    return mantissa * flint.fmpq(2) ** int(exponent)


def roots(coefficients: Sequence[Ball]) -> list[flint.acb]:
    """Those of the monic polynomial with these real lower coefficients, by falling real part."""
    balls = [flint.acb(c) for c in coefficients]
    degree = len(coefficients)
    if not all(ball.is_finite() for ball in balls):
        return [UNDEFINED] * degree
    if any(abs(log2(ball.real)) > _LONGEST_EXACT for ball in balls):
        raise TooLargeError("A coefficient is too large or too small to find roots with.")
    centres = [c if isinstance(c, flint.fmpq) else exact_midpoint(c.real) for c in coefficients]
    found = [root for root, count in flint.fmpq_poly([*centres, 1]).complex_roots() for _ in range(count)]
    if not all(isinstance(c, flint.fmpq) for c in coefficients):
        polynomial = flint.acb_poly([*balls, 1])
        for k, root in enumerate(found):
            # Two bounds on the distance to a true root. The first still holds where roots meet.
            residual = polynomial(root).abs_upper()
            radius = residual.root(degree).upper()
            if (slope := polynomial.derivative()(root).abs_lower()) > 0:
                radius = min(radius, (degree * residual / slope).upper())
            found[k] = root + flint.acb(flint.arb(0, radius), flint.arb(0, radius))
    return sorted(found, key=lambda root: (-float(root.real.mid()), -float(root.imag.mid())))


class Balls:
    """Values at a point, to the current precision. A symbol's value may be an expression in others.

    `span` is the most binary places that any input or power has covered. It is the scale on which a
    result can be small without being zero.
    """

    def __init__(self, point: Point) -> None:
        self.point = point
        self.known: dict[sympy.Basic, Ball] = {}
        self.span = 0

    def value(self, node: sympy.Expr) -> Ball:
        if node not in self.known:
            value = self._compute(node)
            if isinstance(value, flint.fmpq):
                self.span = max(self.span, value.height_bits())
                if value.height_bits() > _LONGEST_EXACT:
                    value = flint.acb(value)
            elif not (node.is_Add or node.is_Mul) and value.is_finite() and not value.contains(0):
                self.span = max(self.span, abs(log2(abs(value))))
            self.known[node] = value
        return self.known[node]

    def holds(self, condition: sympy.Basic) -> bool:
        """Sides that this precision cannot tell apart are equal."""
        if condition.is_Relational:
            side = sign(self.value(condition.lhs) - self.value(condition.rhs))
            return side is not None and _RELATIONS[condition.rel_op](side, 0)
        return bool(condition.func(*map(self.holds, condition.args)) if condition.args else condition)

    def _compute(self, node: sympy.Expr) -> Ball:
        if node.is_Rational:
            return flint.fmpq(node.p, node.q)
        if node.is_Float:
            return self.value(sympy.Rational(node))
        if node.is_Symbol:
            return self.value(self.point[node]) if node in self.point else UNDEFINED
        if isinstance(node, sympy.Piecewise):
            return next((self.value(value) for value, when in node.args if self.holds(when)), UNDEFINED)
        if isinstance(node, sympy.RootSum):
            return self._sum_over_roots(node)
        if isinstance(node, Continued):
            value = self.value(node.args[0])
            has_overflowed = self.span > MAX_BITS
            return value if flint.acb(value).is_finite() or has_overflowed else self._limit(node.args[0])
        arguments = [self.value(argument) for argument in node.args]
        if node.is_Add or node.is_Mul:
            return reduce(operator.add if node.is_Add else operator.mul, arguments)
        if node.is_Pow:
            return _power(*arguments)
        if type(node) in _METHODS:
            return getattr(flint.acb(arguments[0]), _METHODS[type(node)])()
        if hasattr(node, "from_balls"):
            return node.from_balls(arguments)
        return _other_function(node, arguments)

    def _sum_over_roots(self, total: sympy.RootSum) -> Ball:
        (x,) = total.fun.variables
        result = flint.acb(0)
        leading, *lower = map(self.value, total.poly.all_coeffs())
        for root in roots([coefficient / leading for coefficient in reversed(lower)]):
            at_root = Balls(self.point)
            at_root.known = {node: value for node, value in self.known.items() if node.is_Symbol} | {x: root}
            result += at_root.value(total.fun.expr)
        return result

    def _limit(self, node: sympy.Expr) -> Ball:
        """A ball around the values at very near points. It is narrow only if they all agree."""
        symbols = sorted(node.free_symbols, key=str)
        bits = flint.ctx.prec
        nearby = []
        for slant, places in ((1, bits), (-1, bits), (2, bits + 16), (-3, bits + 16)):
            with precision(12 * bits + 2 * min(self.span, MAX_BITS // 16)):
                near = Balls({})
                for k, symbol in enumerate(symbols):
                    step = flint.arb(k + 2).log() ** abs(slant) * flint.arb((1 if slant > 0 else -1, -places))
                    near.known[symbol] = self.value(symbol) + flint.acb(step.mid())
                value = flint.acb(near.value(node))
            if value.is_finite() and value.imag.is_zero():  # The other side may be outside the domain.
                nearby.append(value.real)
        if len(nearby) < 2:
            return UNDEFINED
        hull = reduce(flint.arb.union, nearby)
        limit = hull + flint.arb(0, 2 * hull.rad())
        return flint.acb(limit) if limit.rad() < 2**-8 * (1 + abs(limit.mid())) else UNDEFINED


def _power(base: Ball, exponent: Ball) -> Ball:
    if isinstance(exponent, flint.fmpq):
        if exponent.q == 1 and isinstance(base, flint.fmpq) and (base or exponent >= 0):
            if abs(exponent.p) * base.height_bits() <= _LONGEST_EXACT:
                return base ** int(exponent.p)
        elif exponent.q == 2:
            return flint.acb(base).sqrt() ** exponent.p
    return flint.acb(base) ** exponent


def _bernoulli(order: int, x: flint.acb) -> flint.acb:
    if not x.is_finite():
        return UNDEFINED
    if x.contains(0):  # No derivative that is asked for is above 1 near there.
        return flint.acb(flint.fmpq.bernoulli(order) + flint.arb(0, x.abs_upper()))
    if x.real < 0:
        return (-1) ** order * _bernoulli(order, -x) - (x if order == 0 else int(order == 1))
    # Leibniz's rule on B(x)·(1 - exp(-x)) = x·exp(-x) gives each derivative from those before it.
    decay = (-x).exp()
    lower: list[flint.acb] = []
    for k in range(order + 1):
        known = sum(math.comb(k, j) * (-1) ** (k - j) * lower[j] for j in range(k))
        lower.append(((-1) ** k * (x - k) + known) * decay / -(-x).expm1())
    return lower[-1]


def _other_function(node: sympy.Expr, arguments: list[Ball]) -> Ball:
    balls = [flint.acb(argument) for argument in arguments]
    if not all(ball.is_finite() for ball in balls) or node in (sympy.nan, sympy.zoo, sympy.oo, -sympy.oo):
        return UNDEFINED
    match node:
        case Bernoulli():
            return _bernoulli(int(node.args[0]), balls[1])
        case sympy.Min() | sympy.Max():
            pick = flint.arb.min if isinstance(node, sympy.Min) else flint.arb.max
            return flint.acb(reduce(pick, (ball.real for ball in balls)))
        case sympy.Abs():
            return flint.acb(abs(balls[0]))
        case sympy.re() | sympy.im():
            return flint.acb(balls[0].real if isinstance(node, sympy.re) else balls[0].imag)
        case sympy.floor() if isinstance(arguments[0], flint.fmpq):
            return flint.fmpq(arguments[0].floor())
        case sympy.atan2():
            return flint.acb(flint.arb.atan2(balls[0].real, balls[1].real))
        case sympy.KroneckerDelta():
            return flint.fmpq(int(sign(arguments[0] - arguments[1]) == 0))
    if node in (sympy.pi, sympy.E, sympy.I):
        return {sympy.pi: flint.acb.pi(), sympy.E: flint.acb(1).exp(), sympy.I: flint.acb(0, 1)}[node]
    return _by_sympy(node, balls)


def _by_sympy(node: sympy.Expr, arguments: list[flint.acb]) -> flint.acb:
    """A function that flint lacks, at both ends of its real arguments."""
    bits = flint.ctx.prec
    ends = []
    for end in (flint.arb.lower, flint.arb.upper):
        given = (sympy.Float(sympy.Rational(*_ratio(end(ball.real))), precision=bits) for ball in arguments)
        value = (node.func(*given) if arguments else node).evalf(bits // 3)
        if not (value.is_Number and value.is_finite):
            return UNDEFINED
        exact = sympy.Rational(value)
        ends.append(flint.arb(flint.fmpq(exact.p, exact.q)))
    return flint.acb(ends[0].union(ends[1]) * flint.arb(1, (1, 2 - bits)))


def _ratio(value: flint.arb) -> tuple[int, int]:
    exact = exact_midpoint(value)
    return int(exact.p), int(exact.q)


def settled(
    compute: Callable[[], tuple[Sequence[Ball], int]], bits: int, negligible: int | None = None
) -> list[flint.acb]:
    """Values right to that many bits, by computing at rising precision. UNDEFINED marks one that is.

    `compute` also gives the span of its numbers. A value is taken to be 0 only when cancellation leaves
    nothing far below the least that such numbers can make, or below 2^-negligible if that is given.
    """
    working = bits + 64 + 2 * math.isqrt(bits)
    while True:
        with precision(working):
            found, span = compute()
            values = [flint.acb(value) for value in found]
            pending = [k for k, value in enumerate(values) if not _is_settled(value, bits, negligible)]
            enough = 2 * bits + 8 * span + 1024
            if not pending or working >= enough:
                return [_cleaned(value, k in pending, enough) for k, value in enumerate(values)]
        # A lost value comes back with more bits, unless it is really infinite or undefined.
        is_hopeless = working > bits + 20_000 and not all(values[k].is_finite() for k in pending)
        if is_hopeless or working >= MAX_BITS:
            raise too_extreme()
        working = min(4 * working, enough, MAX_BITS)


def too_extreme() -> TooLargeError:
    return TooLargeError("At these values a number is too large, or too near to 0, to be computed.")


def _is_settled(value: flint.acb, bits: int, negligible: int | None) -> bool:
    if not value.is_finite():
        return False
    return value.rel_accuracy_bits() >= bits or bool(negligible and value.rad() < flint.arb((1, -negligible)))


def _cleaned(value: flint.acb, is_pending: bool, enough: int) -> flint.acb:
    if is_pending and not (value.is_finite() and abs(value) < flint.arb((1, -enough // 8))):
        return UNDEFINED
    return flint.acb(*(0 if part.contains(0) else part.mid() for part in (value.real, value.imag)))


def number(node: sympy.Expr, bits: int = 60, point: Point | None = None) -> flint.acb:
    """One expression's settled value."""

    def compute() -> tuple[list[Ball], int]:
        balls = Balls(point or {})
        return [balls.value(node)], balls.span

    return settled(compute, bits)[0]


def sign_of(node: sympy.Expr) -> int | None:
    """A constant's sign, or None if it is not finite and real."""
    return (node.p > 0) - (node.p < 0) if node.is_Rational else sign(number(node, 8))
