"""Functions that stand for a rate while it is computed or solved for."""

import sympy

CONDITIONAL = (sympy.Piecewise, sympy.Min, sympy.Max, sympy.Abs, sympy.sign, sympy.Heaviside)
HYPERBOLIC = (sympy.sinh, sympy.cosh, sympy.tanh, sympy.coth, sympy.sech, sympy.csch)


class Bernoulli(sympy.Function):
    """Bernoulli(k, x) is the k-th derivative of x/(eˣ - 1), which is smooth at 0."""

    @classmethod
    def eval(cls, order: sympy.Integer, x: sympy.Expr) -> sympy.Expr | None:
        return sympy.S.One if order == 0 and x == 0 else None

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        order, x = self.args
        return Bernoulli(order + 1, x)


class Continued(sympy.Function):
    """Its argument, or the limit of that where it is undefined. It also keeps a rate in one piece."""

    @classmethod
    def eval(cls, value: sympy.Expr) -> sympy.Expr | None:
        return value if value.is_Atom else None

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        return Continued(self.args[0].diff(symbol))


class Piecewise(sympy.Piecewise):
    """A Piecewise that is a variable of a field. sympy's own would move a power into each case.

    It keeps sympy's name, since printers go by that.
    """

    def _eval_power(self, exponent: sympy.Expr) -> None:
        return None


def exponential(argument: sympy.Expr) -> sympy.Expr:
    # Evaluating costs a millisecond of assumption queries and changes nothing.
    return sympy.exp(argument, evaluate=False) if argument != 0 else sympy.S.One


def is_rational(expression: sympy.Expr) -> bool:
    """Whether it is a ratio of polynomials in its symbols, with rational coefficients."""
    if expression.is_Add or expression.is_Mul:
        return all(map(is_rational, expression.args))
    if expression.is_Pow:
        return bool(expression.exp.is_Integer) and is_rational(expression.base)
    return bool(expression.is_Rational or expression.is_Symbol)


def as_cases(expression: sympy.Expr) -> sympy.Expr:
    """With min, max, abs and steps as Piecewise, since sympy takes their arguments to be complex."""

    def cases(node: sympy.Expr) -> sympy.Expr:
        x = node.args[0]
        if isinstance(node, sympy.Abs):
            return sympy.Piecewise((x, x >= 0), (-x, True))
        if isinstance(node, sympy.sign):
            return sympy.Piecewise((1, x > 0), (-1, x < 0), (0, True))
        if isinstance(node, sympy.Heaviside):
            return sympy.Piecewise((1, x > 0), (0, x < 0), (node.args[1], True))
        others = node.args[1] if len(node.args) == 2 else cases(node.func(*node.args[1:], evaluate=False))
        relation = sympy.Le if isinstance(node, sympy.Min) else sympy.Ge
        return sympy.Piecewise((x, relation(x, others, evaluate=False)), (others, True), evaluate=False)

    if not expression.has(*CONDITIONAL[1:], sympy.re):
        return expression
    real = expression.replace(sympy.re, lambda x: x).replace(sympy.im, lambda _: sympy.S.Zero)
    return real.replace(lambda node: isinstance(node, CONDITIONAL[1:]), cases)
