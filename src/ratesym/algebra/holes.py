"""Removable singularities that rounding has pulled apart.

With floats, sympy turns (V + 40)/(1 - exp(-0.1·(V + 40))) into (V + 40)/(1 - 0.0183…·exp(-0.1·V)). Read as
exact, that has a zero beside a pole, where the writer meant a smooth rate.
"""

import math

import sympy

_ROUNDING = 1e-13


def with_holes_closed(rate: sympy.Expr) -> sympy.Expr:
    """The rate with each such denominator made to vanish exactly where its numerator does."""
    return rate.replace(lambda node: node.is_Mul, _closed) if rate.has(sympy.exp) else rate


def _closed(product: sympy.Expr) -> sympy.Expr:
    zeros = dict(filter(None, map(_zero_of_line, product.args)))
    for factor in product.args:
        base, power = factor.as_base_exp()
        constant, term = base.as_coeff_Add()
        weight, decay = term.as_coeff_Mul()
        if (
            power != -1
            or not isinstance(decay, sympy.exp)
            or not constant * weight < 0
            or weight == -constant
        ):
            continue
        slope, symbol = decay.args[0].as_coeff_Mul()
        if symbol in zeros:
            ratio = -constant / weight
            wanted = float(slope * zeros[symbol])
            if abs(math.log(ratio.p) - math.log(ratio.q) - wanted) <= _ROUNDING * max(abs(wanted), 1):
                closed = constant * (1 - sympy.exp(slope * (symbol - zeros[symbol])))
                return product.xreplace({base: closed})
    return product


def _zero_of_line(factor: sympy.Expr) -> tuple[sympy.Symbol, sympy.Expr] | None:
    constant, term = factor.as_coeff_Add()
    slope, symbol = term.as_coeff_Mul()
    return (symbol, -constant / slope) if constant and symbol.is_Symbol else None
