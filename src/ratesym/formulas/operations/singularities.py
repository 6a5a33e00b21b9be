"""Where a formula, as it is written, is 0/0."""

from collections.abc import Iterator

import flint
import sympy

from ratesym.algebra.abbreviations import cost, needed, resolved
from ratesym.algebra.balls import Balls, precision
from ratesym.algebra.linear import flattened
from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.special import is_rational
from ratesym.formulas.formula import Formula
from ratesym.formulas.operations.sampling import sample_points

_LONGEST_TO_FACTOR = 60
_HIGHEST_DISCRIMINANT = 4
_BITS = 2048


def _divisors(part: sympy.Expr) -> Iterator[sympy.Expr]:
    if isinstance(part, sympy.RootSum):
        coefficients = part.poly.all_coeffs()
        is_low = part.poly.degree() <= _HIGHEST_DISCRIMINANT
        yield part.poly.discriminant() if is_low else sympy.Function("discriminant")(*coefficients)
    elif isinstance(part, sympy.Piecewise):
        # Its cases are there to keep it defined.
        return
    else:
        if part.is_Pow and part.exp.is_negative:
            yield part.base
        for argument in part.args:
            yield from _divisors(argument)


class _Search:
    def __init__(self, formula: Formula) -> None:
        self.formula = formula
        self.where = formula.where
        self.points = sample_points(formula.inputs, count=2)

    def factors(self, divisor: sympy.Expr) -> Iterator[sympy.Expr]:
        """Those that can vanish. An abbreviation for a product or a root vanishes with its own factors."""
        is_short = is_rational(divisor) and cost(divisor) <= _LONGEST_TO_FACTOR
        for factor in sympy.Mul.make_args(sympy.factor(divisor) if is_short else divisor):
            base, exponent = factor.as_base_exp()
            if base.is_number or exponent.is_negative:
                continue
            definition = self.where.get(base)
            if definition is not None and not (definition.is_Add and cost(definition) > _LONGEST_TO_FACTOR):
                yield from self.factors(definition)
            elif not self._stays_positive(base):
                yield base

    def _values(self, expression: sympy.Expr) -> list[flint.acb]:
        return [flint.acb(Balls(point | self.where).value(expression)) for point in self.points]

    def _stays_positive(self, factor: sympy.Expr) -> bool:
        inputs = self.formula.inputs
        written = factor.xreplace(resolved(needed([factor], self.where)))
        if is_plainly_positive(written, inputs.positive) and written.as_coeff_Add()[0] > 0:
            return True
        with precision(_BITS):
            # It may be a multiple of what is required to be positive, as the mean rate is.
            for requirement in inputs.requirements:
                ratios = self._values(factor / requirement.value) if requirement.strict else []
                if len(ratios) == 2 and ratios[0].is_finite() and ratios[0].overlaps(ratios[1]):
                    return True
        return False

    def is_pole(self, factor: sympy.Expr) -> bool:
        """Whether an entry is seen to grow without bound as the factor vanishes."""
        free = factor.free_symbols - self.formula.inputs.frequencies
        if not free.isdisjoint(self.where):
            return False
        symbol = next((s for s in sorted(free, key=str) if not factor.diff(s).has(s)), None)
        if symbol is None:
            return False
        sizes = []
        for gap in (sympy.Rational(1, 10**20), sympy.Rational(1, 10**40)):
            near = (gap - factor.xreplace({symbol: 0})) / factor.diff(symbol)
            with precision(_BITS):
                balls = Balls(self.points[0] | self.where | {symbol: near})
                entries = set(flattened(self.formula._rows)) - {sympy.oo}
                sizes.append(sum(abs(flint.acb(balls.value(entry))) for entry in entries))
        return bool(sizes[1] > 10**5 * sizes[0])


def singularities(formula: Formula) -> list[sympy.Eq]:
    search = _Search(formula)
    parts = dict.fromkeys([*flattened(formula._rows), *formula.where.values()])
    divisors = dict.fromkeys(divisor for part in parts for divisor in _divisors(part))
    factors = (factor for divisor in divisors for factor in search.factors(divisor))
    oriented = {-factor if factor.could_extract_minus_sign() else factor for factor in factors}
    equations = []
    for factor in sympy.ordered(oriented):
        if not search.is_pole(factor):
            taken = sympy.Add(
                *(-term for term in sympy.Add.make_args(factor) if term.could_extract_minus_sign())
            )
            equations.append(sympy.Eq(factor + taken, taken, evaluate=False))
    return equations
