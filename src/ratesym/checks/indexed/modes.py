"""Rules that are a sum of terms u[i]·v[j]·exp(λt).

With Qu = λu, vQ = λv and vu = 1, and as many distinct λ as there are states, that sum is exp(Qt).
A family of terms is checked once, for any root of the polynomial that its members satisfy.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

import flint
import sympy

from ratesym.algebra.abbreviations import Where, depending_on, needed
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.field import Polynomial
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.reader import Indices, indices_at
from ratesym.checks.indexed.claim import BITS, ONE, ZERO, Claim, Printed, Ring, Spectrum, cyclotomic, require


@dataclass(frozen=True)
class _Family:
    """Terms in a `variable`, which takes each of the `values`."""

    rate: sympy.Expr
    right: list[sympy.Expr]
    left: list[sympy.Expr]
    variable: sympy.Symbol
    values: list[sympy.Expr]

    @property
    def overlap(self) -> sympy.Expr:
        return sympy.Add(*map(sympy.Mul, self.left, self.right, strict=False))


@dataclass(frozen=True, eq=False)
class SumOfModes(Claim):
    def _family(self, printed: Printed, term: sympy.Expr, given: Indices) -> _Family:
        """Its variable and values are left for the caller to fill in."""
        rule = printed.rule(self.name)
        (i,), (j,) = rule.indices
        factors = []
        for factor in sympy.Mul.make_args(term):
            base, exponent = factor.as_base_exp()
            is_split = factor.is_Pow and exponent.is_Add
            factors += [base**part for part in exponent.args] if is_split else [factor]
        decays = [factor for factor in factors if factor.has(self.time)]
        require(all(isinstance(f, sympy.exp) and not f.has(i, j) for f in decays))
        require(not any(factor.has(i) and factor.has(j) for factor in factors))

        def along(expression: sympy.Expr) -> list[sympy.Expr]:
            function = printed.expansion.function(expression, frozenset({i, j, *given}))
            return [function(indices_at(rule, (k, k)) | given) for k in range(len(self.rates))]

        right = along(sympy.Mul(*(factor for factor in factors if factor.has(i))))
        left = along(sympy.Mul(*(f for f in factors if not f.has(i) and f not in decays)))
        rate = along(sympy.Add(*(decay.args[0] / self.time for decay in decays)))[0]
        require(printed.is_free_of([rate, *right, *left], self.time))
        return _Family(rate, right, left, sympy.Dummy(), [ZERO])

    def _residuals(self, family: _Family) -> list[sympy.Expr]:
        right = [[-family.rate * entry] for entry in family.right]
        left = [[-family.rate * entry] for entry in family.left]
        for i, j, rate in self.terms():
            right[i].append(self.scale * rate * family.right[j])
            left[j].append(self.scale * rate * family.left[i])
        return [family.overlap - 1, *(sympy.Add(*terms) for terms in (*right, *left))]

    def _single(self, printed: Printed, term: sympy.Expr) -> _Family:
        family = self._family(printed, term, {})
        residuals = self._residuals(family)
        ring = Ring(residuals, printed.facts)
        require(all(ring.is_zero(ring.of(residual)) for residual in residuals))
        return family

    def _over_angles(self, printed: Printed, front: sympy.Expr, total: sympy.Expr) -> _Family:
        """The index enters only through one angle θ. With z = exp(iθ/2), each z is a root of unity."""
        term, index, first, last = total.args
        items = replace(printed.indexed, head=self.name).trimmed().items.values()
        require(
            all(
                isinstance(i, notation.Rule) and not i.body.has(notation.Whole, notation.Cases) for i in items
            )
        )
        k = sympy.Dummy("k")
        family = self._family(printed, front * term, {index: k})
        residuals = self._residuals(family)
        where = needed(residuals, printed.facts.definitions)
        angles = [symbol for symbol, value in where.items() if value.has(k)]
        require(len(angles) == 1 and not any(residual.has(k) for residual in residuals))
        (angle,) = angles
        values = list(map(sympy.Integer, range(first, last + 1)))
        turns = [where[angle].xreplace({k: value}) / (4 * sympy.pi) for value in values]
        require(all(turn.is_Rational for turn in turns))
        z = sympy.Dummy("z")

        def in_z(expression: sympy.Expr) -> sympy.Expr:
            forms = {}
            for call in (call for call in expression.atoms(sympy.cos, sympy.sin) if call.has(angle)):
                require((power := 2 * call.args[0] / angle).is_Integer)
                is_cosine = isinstance(call, sympy.cos)
                forms[call] = (
                    (z**power + z**-power) / 2 if is_cosine else sympy.I * (z**-power - z**power) / 2
                )
            return expression.xreplace(forms)

        residuals = list(map(in_z, residuals))
        definitions = {symbol: in_z(value) for symbol, value in where.items() if symbol != angle}
        ring = Ring([z, *residuals], replace(printed.facts, definitions=definitions))
        modulus = cyclotomic((turn.q for turn in turns), ring.field.generators[z])
        require(
            all((ring.remainder(ring.of(residual).numerator) % modulus).is_zero() for residual in residuals)
        )
        return replace(family, variable=k, values=values)

    def _over_roots(self, printed: Printed, front: sympy.Expr, total: sympy.Expr) -> _Family:
        """Polynomials that a recurrence defines are written out only as far as an identity needs."""
        term, x, polynomial = total.args
        family = self._family(printed, front * term, {})
        expansion = printed.expansion
        value = expansion.function(polynomial, frozenset())({})
        residuals = self._residuals(family)
        steps = depending_on(needed([*residuals, value], expansion.where), [x])
        equation = steps.get(value, value)
        ring = Ring([*residuals, equation, *steps, *steps.values()], printed.facts.leaving_free(steps))
        require(all(map(_vanishing(ring, steps, ring.of(equation).numerator), residuals)))
        return replace(family, variable=x, values=expansion.roots(x, value))

    def _families(self, printed: Printed) -> list[_Family]:
        families = []
        for term in sympy.Add.make_args(printed.rule(self.name).body):
            sums = [
                f for f in sympy.Mul.make_args(term) if isinstance(f, notation.Total | notation.OverRoots)
            ]
            if not sums:
                families.append(self._single(printed, term))
            elif isinstance(sums[0], notation.Total):
                families.append(self._over_angles(printed, term / sums[0], sums[0]))
            else:
                families.append(self._over_roots(printed, term / sums[0], sums[0]))
        return families

    def _modes(self, printed: Printed) -> list[tuple[_Family, sympy.Expr, flint.acb]]:
        """What differs, or is finite, at one point does so in general."""
        families = self._families(printed)
        point = {**printed.point, **printed.expansion.where}
        modes = []
        with precision(4 * BITS):
            shared = Balls(point)
            for family in families:
                overlap = family.overlap
                for value, ball in [(value, shared.value(value)) for value in family.values]:
                    balls = Balls(point)
                    balls.known = shared.known | {family.variable: ball}
                    require(flint.acb(balls.value(overlap)).is_finite())
                    modes.append((family, value, flint.acb(balls.value(family.rate))))
        require(len(modes) == len(self.rates))
        require(not any(a[2].overlaps(b[2]) for a, b in itertools.combinations(modes, 2)))
        return modes

    def follow(self, printed: Printed) -> None:
        self._modes(printed)

    def eigenvalues(self, printed: Printed) -> Spectrum:
        # Where the rows sum to 0, so does one eigenvalue, and it is the only one that can.
        is_singular = printed.facts.equal([sympy.Add(*row) for row in self.rates], [ZERO] * len(self.rates))
        return [
            (
                ZERO if is_singular and ball.contains(0) else printed.expansion.at(f.rate, f.variable, value),
                ONE,
            )
            for f, value, ball in self._modes(printed)
        ]


def _vanishing(ring: Ring, steps: Where, modulus: Polynomial) -> Callable[[sympy.Expr], bool]:
    """A test that writes out the latest of the `steps` until a multiple of the modulus is left."""
    field = ring.field

    def vanishes(residual: sympy.Expr) -> bool:
        left = ring.of(residual).numerator
        for symbol in reversed(steps):
            if (left % modulus).is_zero():
                return True
            if symbol in field.used(left):
                value = ring.of(steps[symbol])
                *lower, left = field.coefficients(left, symbol)
                for power, coefficient in enumerate(reversed(lower), start=1):
                    left = field.multiply(left, value.numerator) + coefficient * value.denominator**power
                left = ring.remainder(left)
        return (left % modulus).is_zero()

    return vanishes
