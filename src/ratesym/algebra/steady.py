"""A rate in a form that keeps its digits, and that has its limit where the written form is 0/0.

x/(1 - exp(-x)), log(x)/(1 - 1/x) and their relatives are all made from one smooth function, `Bernoulli`.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice

import sympy
from sympy.codegen.cfunctions import expm1

from ratesym.algebra.samples import points, signs_at
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import HYPERBOLIC, Bernoulli, Continued, as_cases, is_rational

_MOST_OPERATIONS = 80
_MOST_TERMS_TO_SHIFT = 8


def computable(expression: sympy.Expr) -> sympy.Expr:
    """A rational expression as it is. Any other as its simple factors, times one `Continued` part."""
    if is_rational(expression):
        return expression
    factors = sympy.Mul.make_args(expression)
    inside = sympy.Mul(*(factor for factor in factors if not _is_monomial(factor))).free_symbols
    simple = [f for f in factors if _is_monomial(f) and inside.isdisjoint(f.free_symbols)]
    rest = sympy.Mul(*(factor for factor in factors if factor not in simple))
    if simple and sympy.Mul(*simple).as_coeff_Mul()[0] < 0:
        simple = [-sympy.Mul(*simple)]
        rest = -rest
    return sympy.Mul(*simple, Continued(steady(rest)))


def normalised_weights(weights: Sequence[sympy.Expr]) -> list[sympy.Expr]:
    """Each weight over their sum, with only differences of exponents, so that no large one overflows."""
    exponents, factors = zip(*map(_logarithm, weights), strict=True)
    normalised = []
    for own, factor in zip(exponents, factors, strict=True):
        gaps = (_factored(sympy.expand_mul(other - own)) for other in exponents)
        total = sympy.Add(*(steady(f) * sympy.exp(gap) for f, gap in zip(factors, gaps, strict=True)))
        normalised.append(Continued(steady(factor) / total))
    return normalised


def _is_monomial(factor: sympy.Expr) -> bool:
    return is_rational(factor) and not factor.has(sympy.Add)


@lru_cache(maxsize=4096)
def steady(node: sympy.Expr) -> sympy.Expr:
    if node.is_number or is_rational(node):
        return node
    node = as_cases(node)
    if isinstance(node, sympy.Piecewise):
        return _without_patches(sympy.Piecewise(*((steady(value), when) for value, when in node.args)))
    if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer):
        return _product(node)
    return node.func(*map(steady, node.args))


def in_plain_functions(form: sympy.Expr) -> sympy.Expr:
    """A steady form as a user would write it."""
    form = form.replace(Bernoulli, lambda _, x: x / (sympy.exp(x) - 1))
    return form.replace(expm1, lambda x: sympy.exp(x) - 1)


def _without_patches(cases: sympy.Expr) -> sympy.Expr:
    """Drop a case for x = 0 that only gives the limit there: its derivative would not be the limit's."""
    if not isinstance(cases, sympy.Piecewise) or len(cases.args) != 2:
        return cases
    (first, condition), (second, _) = cases.args
    if not isinstance(condition, sympy.Eq | sympy.Ne):
        return cases
    patch, general = (first, second) if isinstance(condition, sympy.Eq) else (second, first)
    gap = condition.lhs - condition.rhs
    symbols = sorted(cases.free_symbols, key=str)
    for symbol in symbols:
        if (slope := gap.diff(symbol)) != 0 and not slope.has(symbol):
            root = {symbol: -gap.xreplace({symbol: sympy.S.Zero}) / slope}
            tries = islice(points(symbols, Simplex(), 10**6, 6), 3)
            is_limit = all(signs_at(point | root, [Continued(general) - patch]) == [0] for point in tries)
            return general if is_limit else cases
    return cases


@dataclass(frozen=True)
class _Factor:
    """A factor of a product. It is `vanishing` times `smooth`, or else best left as `plain`."""

    plain: sympy.Expr
    vanishing: sympy.Expr
    smooth: sympy.Expr = sympy.S.One

    @property
    def zeros(self) -> set[sympy.Expr]:
        bases = (factor.as_base_exp() for factor in sympy.Mul.make_args(_factored(self.vanishing)))
        return {base for base, exponent in bases if exponent.is_positive and not base.is_number}


def _product(node: sympy.Expr) -> sympy.Expr:
    """Split off what vanishes from each factor that shares a zero with one across the fraction bar."""
    if not any(map(_can_cancel, sympy.preorder_traversal(node))):
        return _merged(node.func(*map(steady, node.args)))
    factors = []
    for factor in sympy.Mul.make_args(node):
        base, power = factor.args if factor.is_Pow and factor.exp.is_Integer else (factor, 1)
        for part in sympy.Mul.make_args(_as_product(base)):
            inner, times = part.args if part.is_Pow and part.exp.is_Integer else (part, 1)
            factors.append((_analysed(inner), power * times))
    above, below = (set().union(*(f.zeros for f, power in factors if power * side > 0)) for side in (1, -1))
    parts = []
    for factor, power in factors:
        is_shared = bool(factor.zeros & above & below)
        pieces = (
            (*sympy.Mul.make_args(_factored(factor.vanishing)), factor.smooth)
            if is_shared
            else (factor.plain,)
        )
        parts += [piece**power for piece in pieces]
    return _merged(sympy.Mul(*parts))


def _can_cancel(node: sympy.Basic) -> bool:
    is_difference = node.is_Add and any(term.as_coeff_Mul()[0] < 0 for term in node.args)
    is_exponent = isinstance(node, sympy.exp)
    return not is_exponent and bool(is_difference or isinstance(node, (sympy.log, *HYPERBOLIC)))


def _masked(expression: sympy.Expr) -> tuple[sympy.Expr, dict[sympy.Symbol, sympy.Expr]]:
    """With a dummy for each term that is not rational, so that sympy's algebra leaves those alone."""
    dummies: dict[sympy.Expr, sympy.Symbol] = {}

    def mask(node: sympy.Expr) -> sympy.Expr:
        if node.is_Rational or node.is_Symbol:
            return node
        if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer and abs(node.exp) < 10):
            return node.func(*map(mask, node.args))
        base, exponent = node.as_base_exp()
        if exponent.could_extract_minus_sign():
            return 1 / dummies.setdefault(base**-exponent, sympy.Dummy())
        return dummies.setdefault(node, sympy.Dummy())

    return mask(expression), {dummy: node for node, dummy in dummies.items()}


@lru_cache(maxsize=4096)
def _factored(expression: sympy.Expr) -> sympy.Expr:
    """As a product of powers, with each sum in one orientation."""
    if not expression.has(sympy.Add) or sympy.count_ops(expression) > _MOST_OPERATIONS:
        return expression
    masked, terms = _masked(expression)
    constant = sympy.S.One
    parts = []
    for side, polynomial in zip((1, -1), masked.as_numer_denom(), strict=True):
        content, factors = sympy.factor_list(polynomial) if polynomial.free_symbols else (polynomial, [])
        constant *= content**side
        for factor, power in factors:
            factor = factor.xreplace(terms)
            if factor.could_extract_minus_sign():
                factor = -factor
                constant = constant * (-1) ** power
            parts.append(factor ** (side * power))
    rest = sympy.Mul(*parts)
    return sympy.Mul(constant, rest, evaluate=False) if rest.is_Add and constant != 1 else constant * rest


def _as_product(base: sympy.Expr) -> sympy.Expr:
    """A sum over one denominator, if that leaves no more than two terms in any difference."""
    if not base.is_Add and not isinstance(base, HYPERBOLIC):
        return base
    if base.is_Add and all(term.has(sympy.log) for term in base.args):
        weight, total = sympy.factor_terms(base).as_independent(sympy.log, as_Add=False)
        weights = [term.as_coeff_Mul() for term in sympy.Add.make_args(total)]
        if all(k.is_Integer and isinstance(term, sympy.log) for k, term in weights):
            return weight * sympy.log(sympy.Mul(*(term.args[0] ** k for k, term in weights)))
    if not any(map(_can_cancel, (base, *base.args))) and not base.has(*HYPERBOLIC):
        return base
    product = _factored(base.replace(lambda x: isinstance(x, HYPERBOLIC), lambda x: x.rewrite(sympy.exp)))
    sums = [factor.as_base_exp()[0] for factor in sympy.Mul.make_args(product)]
    is_simple = all(len(s.args) <= 2 or is_rational(s) or not _can_cancel(s) for s in sums if s.is_Add)
    return product if is_simple else base


def _logarithm(product: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """ℓ and c, such that the product is c·exp(ℓ) and c has no exponential."""
    exponent = sympy.S.Zero
    rest = sympy.S.One
    for factor in sympy.Mul.make_args(product):
        base, power = factor.as_base_exp()
        if base is sympy.E or not power.is_Rational:
            exponent += power * sympy.log(base)
        else:
            rest *= factor
    return exponent, rest


def _analysed(node: sympy.Expr) -> _Factor:
    if isinstance(node, sympy.log) and not node.is_number:
        exponent, rest = _logarithm(node.args[0])
        if exponent == 0:
            return _Factor(steady(node), steady(rest) - 1, Bernoulli(0, steady(node)))
        node = exponent + sympy.log(rest)
    if not node.is_Add:
        return _Factor(node if node.is_Mul else steady(node), node)
    plain = sympy.Add(*map(steady, node.args))
    taken = [term for term in node.args if term.as_coeff_Mul()[0] < 0]
    if len(node.args) != 2 or len(taken) != 1 or (node.has(sympy.log) and not node.has(sympy.exp)):
        return _Factor(plain, sympy.expand_log(node, force=True))
    lower = -taken[0]
    upper = node + lower
    exponent, rest = _logarithm(upper / lower)
    if exponent != 0:
        whole = steady(exponent) + sympy.log(rest)
        plain = steady(lower) * expm1(whole, evaluate=False) if rest == 1 else plain
        inner = [_analysed(part) for part in sympy.Mul.make_args(exponent + sympy.log(rest))]
        vanishing, smooth = (
            sympy.Mul(*(getattr(part, key) for part in inner)) for key in ("vanishing", "smooth")
        )
        return _Factor(plain, vanishing, steady(lower) * smooth / Bernoulli(0, whole))
    if is_rational(node) or not is_rational(squares := sympy.expand(upper**2 - lower**2)):
        return _Factor(plain, sympy.expand_log(node, force=True))
    conjugate = 1 / (steady(upper) + steady(lower))
    signed = sympy.Mul(*(factor for factor in sympy.Mul.make_args(upper * lower) if is_rational(factor)))
    if signed.is_number:
        return _Factor(squares * conjugate, squares, conjugate)
    return _Factor(sympy.Piecewise((squares * conjugate, signed > 0), (plain, True)), node)


def _merged(product: sympy.Expr) -> sympy.Expr:
    """With one exponential at most, and none where another factor can take it in and so not overflow."""

    def gathered(form: sympy.Expr) -> sympy.Expr:
        factors = sympy.Mul.make_args(form)
        exponent = sympy.Add(*(factor.args[0] for factor in factors if isinstance(factor, sympy.exp)))
        return sympy.Mul(
            *(f for f in factors if not isinstance(f, sympy.exp)), sympy.exp(sympy.expand_mul(exponent))
        )

    def cost(form: sympy.Expr) -> tuple[int, int, int]:
        outer = [
            f
            for f in sympy.Mul.make_args(form)
            if not f.has(Bernoulli, expm1) and not f.as_base_exp()[0].is_Add
        ]
        terms = sum(len(sympy.Add.make_args(f.args[0])) for f in outer if isinstance(f, sympy.exp))
        return sum(not is_rational(factor) for factor in outer), len(outer), terms

    if not product.is_Mul:
        return product
    best = gathered(product)
    for factor in sympy.Mul.make_args(best):
        base, power = factor.as_base_exp()
        others = best / factor
        choices = []
        if isinstance(base, Bernoulli):  # B(x) = B(-x)/exp(x)
            choices = [Bernoulli(0, _negated(base.args[1])) ** power / sympy.exp(base.args[1]) ** power]
        elif isinstance(base, expm1):
            choices = [(-expm1(-base.args[0], evaluate=False) * sympy.exp(base.args[0])) ** power]
        elif base.is_Add and power.is_Integer and len(base.args) <= _MOST_TERMS_TO_SHIFT:
            for shift in sympy.ordered(
                {f for term in base.args for f in sympy.Mul.make_args(term) if isinstance(f, sympy.exp)}
            ):
                choices.append(
                    sympy.Add(*(gathered(term / shift) for term in base.args)) ** power * shift**power
                )
        best = min([best, *(gathered(others * choice) for choice in choices)], key=cost)
    return best


def _negated(x: sympy.Expr) -> sympy.Expr:
    return sympy.log(1 / x.args[0]) if isinstance(x, sympy.log) else -x
