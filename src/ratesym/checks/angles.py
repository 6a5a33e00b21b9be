"""Constants such as cos(π/7) and √(2 + √2), as polynomials in the one number 2·cos(2π/n).

The eigenvalues of a path or a cycle are such constants, and each can be written in many ways.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import flint
import sympy

from ratesym.algebra.balls import Balls, exact_midpoint, precision, sign_of
from ratesym.algebra.field import rational

_MOST_PARTS = 400
_MOST_DEGREE_FOR_ROOTS = 24
_BITS = 1024


class InOneCosine(NamedTuple):
    """The `sides`, in a positive `cosine` that is a root of `polynomial`."""

    sides: sympy.Tuple
    cosine: sympy.Symbol
    polynomial: sympy.Expr


class _OutsideError(Exception):
    """A constant was not found in the field."""


class _Cosines:
    """The field of 2·cos(2π/parts). It holds the sines too, since 4 divides `parts`."""

    def __init__(self, parts: int) -> None:
        self.parts = parts
        self.modulus = flint.fmpq_poly(flint.fmpz_poly.cos_minpoly(parts))
        self.symbol = sympy.Dummy()

    def written(self, value: flint.fmpq_poly) -> sympy.Expr:
        return sympy.Add(*(rational(c) * self.symbol**k for k, c in enumerate(value.coeffs())))

    def of(self, node: sympy.Expr) -> flint.fmpq_poly:
        if node.is_Rational:
            return flint.fmpq_poly([flint.fmpq(node.p, node.q)])
        if node.is_Add:
            return sum(map(self.of, node.args))
        if node.is_Mul:
            return math.prod(map(self.of, node.args)) % self.modulus
        if _is_of_an_angle(node):
            steps = node.args[0] / (2 * sympy.pi) * self.parts - self.parts // 4 * isinstance(node, sympy.sin)
            chebyshev = flint.fmpq_poly(flint.fmpz_poly.chebyshev_t(int(steps) % self.parts))
            return chebyshev(flint.fmpq_poly([0, 1], 2)) % self.modulus
        if not (node.is_Pow and (2 * node.exp).is_Integer):
            raise _OutsideError
        base = self.of(node.base) if node.exp.is_Integer else self._square_root(node.base)
        if node.exp < 0:
            divisor, base, _ = base.xgcd(self.modulus)
            if divisor != 1:
                raise _OutsideError
        return base ** abs(node.exp.p) % self.modulus

    def _square_root(self, radicand: sympy.Expr) -> flint.fmpq_poly:
        """Lattice reduction guesses it. Its square and its sign then prove the guess."""
        degree = self.modulus.degree()
        if degree > _MOST_DEGREE_FOR_ROOTS or sign_of(radicand) != 1:
            raise _OutsideError
        with precision(2 * _BITS):
            cosine = 2 * flint.arb.cos_pi_fmpq(flint.fmpq(2, self.parts))
            numbers = [cosine**k for k in range(degree)]
            numbers.append(flint.acb(Balls({}).value(radicand)).real.sqrt())
            rows = [
                [*(int(i == j) for j in range(degree + 1)), exact_midpoint(number * 2**_BITS).floor()]
                for i, number in enumerate(numbers)
            ]
            *coefficients, denominator, _ = flint.fmpz_mat(rows).lll().tolist()[0]
            root = -flint.fmpq_poly(coefficients) / (denominator or 1)
            is_positive = flint.arb_poly(root.coeffs())(cosine) > 0
        if not is_positive or root**2 % self.modulus != self.of(radicand):
            raise _OutsideError
        return root


def _is_of_an_angle(node: sympy.Expr) -> bool:
    return isinstance(node, sympy.sin | sympy.cos) and (node.args[0] / sympy.pi).is_Rational


def _without_phase(wave: sympy.Expr) -> sympy.Expr:
    """By the addition formulas, so that a constant angle stands alone."""
    argument = sympy.expand_mul(wave.args[0])
    phase = sympy.Add(*(term for term in sympy.Add.make_args(argument) if (term / sympy.pi).is_Rational))
    if phase in (0, argument):
        return wave
    rest = argument - phase
    if isinstance(wave, sympy.cos):
        return sympy.cos(rest) * sympy.cos(phase) - sympy.sin(rest) * sympy.sin(phase)
    return sympy.sin(rest) * sympy.cos(phase) + sympy.cos(rest) * sympy.sin(phase)


def in_one_cosine(sides: Sequence[sympy.Expr]) -> InOneCosine | None:
    """None if there are no constant angles or nested roots, or if no small field holds them all."""
    whole = sympy.Tuple(*sides)
    if whole.has(sympy.acos):
        return None
    whole = whole.xreplace({f: sympy.sin(*f.args) / sympy.cos(*f.args) for f in whole.atoms(sympy.tan)})
    whole = whole.xreplace({wave: _without_phase(wave) for wave in whole.atoms(sympy.sin, sympy.cos)})
    waves = list(filter(_is_of_an_angle, whole.atoms(sympy.sin, sympy.cos)))
    powers = [power for power in whole.atoms(sympy.Pow) if power.is_number and not power.has(sympy.I)]
    roots = [power for power in powers if power.exp.is_Rational and power.exp.q == 2]
    if not waves and all(root.base.is_Rational for root in roots):
        return None
    inverses = [power for power in powers if power.exp.is_Integer and power.has(*waves, *roots)]
    least = math.lcm(
        4,
        *((wave.args[0] / (2 * sympy.pi)).q for wave in waves),
        *(4 * abs(root.base.p) for root in roots if root.base.is_Rational),
    )
    # A nested root is often the cosine of half an angle.
    for parts in (least * 2**k for k in range(4) if 4 < least * 2**k <= _MOST_PARTS):
        field = _Cosines(parts)
        try:
            values = {constant: field.written(field.of(constant)) for constant in (*waves, *roots, *inverses)}
        except _OutsideError:
            continue
        return InOneCosine(whole.xreplace(values), field.symbol, field.written(field.modulus))
    return None
