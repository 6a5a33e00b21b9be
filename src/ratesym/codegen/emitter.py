"""sympy expressions as straight-line code, each with a running bound on its rounding error."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

import sympy
from sympy.codegen.cfunctions import expm1, log1p

from ratesym.algebra.balls import Computed, number
from ratesym.algebra.linear import in_rows
from ratesym.algebra.special import Bernoulli, Continued
from ratesym.codegen.bernoulli import bernoulli_routine

# Named alike in NumPy's imports, C, R and Julia.
FUNCTIONS = (
    "exp",
    "expm1",
    "log",
    "log1p",
    "sqrt",
    "cos",
    "sin",
    "acos",
    "atan",
    "cosh",
    "sinh",
    "tanh",
    "floor",
    "abs",
)
_LONGEST_CHAIN = 16
_UNDEFINED = "(INFINITY - INFINITY)"
# Below the least normal double, rounding errors stop shrinking. No promise covers results near there.
_LEAST_NORMAL = 2.3e-308
_NEGLIGIBLE = 1e-296


class NoDoublePrecision(Exception):
    """An expression that has no translation to real double-precision code."""


@dataclass(frozen=True)
class Value:
    """`sign` is 1 if never negative and -1 if never positive. A `safe` value is right to a few units."""

    text: str
    sign: int
    safe: bool = True

    @property
    def size(self) -> str:
        return {1: self.text, -1: f"(-{self.text})"}.get(self.sign, f"abs({self.text})")


def literal(constant: sympy.Expr) -> str:
    if constant.is_Rational and max(abs(constant.p), constant.q) < 10**300:
        text = repr(constant.p / constant.q)
    elif constant == sympy.oo:
        text = "inf"
    elif not (value := number(constant)).is_finite():
        return _UNDEFINED
    elif value.imag.is_zero():
        text = repr(float(value.real))
    else:
        raise NoDoublePrecision
    return (f"({text})" if text[0] == "-" else text).replace("inf", "INFINITY")


def _gentle(node: sympy.Expr) -> sympy.Expr:
    """The node through log1p and expm1, where those would keep digits that it loses."""
    if isinstance(node, sympy.log) and node.args[0].is_Add and 1 in node.args[0].args:
        return log1p(node.args[0] - 1, evaluate=False)
    if node.is_Pow and not node.exp.is_number and node.base.is_Add and 1 in node.base.args:
        return sympy.exp(node.exp * log1p(node.base - 1, evaluate=False), evaluate=False)
    if node.is_Add and len(node.args) == 2:
        constant, rest = node.as_coeff_Add()
        coefficient, power = rest.as_coeff_Mul()
        if constant == -coefficient and isinstance(power := _gentle(power), sympy.exp):
            return coefficient * expm1(power.args[0], evaluate=False)
    return node


class Emitter:
    """Writes the body of one function. Each distinct subexpression is computed once."""

    def __init__(self, inputs: Mapping[sympy.Symbol, Value]) -> None:
        self.lines: list[str] = []
        # The source of each special function that the lines call, after those that it calls.
        self.routines: dict[str, None] = {}
        self.values: dict[sympy.Expr, Value] = dict(inputs)
        self._names: dict[str, str] = {}
        self._magnitudes: dict[sympy.Expr, str] = {}
        self._in_rates: set[sympy.Basic] = set()
        self._count = 0
        self._depth = 1

    def line(self, text: str) -> None:
        self.lines.append("    " * self._depth + text)

    @contextmanager
    def block(self, header: str) -> Iterator[None]:
        """What is computed inside a branch is forgotten after it."""
        self.line(f"{header}:")
        known = dict(self.values), dict(self._names), dict(self._magnitudes)
        self._depth += 1
        yield
        self._depth -= 1
        self.values, self._names, self._magnitudes = known

    def variable(self, stem: str = "v") -> str:
        self._count += 1
        return f"{stem}{self._count}"

    def let(self, text: str) -> str:
        if text.isidentifier():
            return text
        if text not in self._names:
            self._names[text] = self.variable()
            self.line(f"{self._names[text]} = {text}")
        return self._names[text]

    def chain(self, operator: str, operands: Sequence[str]) -> str:
        """A sum or product. Long ones are split, since compilers recurse on them."""
        if len(operands) > _LONGEST_CHAIN:
            return self.chain(
                operator, [self.chain(operator, part) for part in in_rows(operands, _LONGEST_CHAIN)]
            )
        return self.let(f" {operator} ".join(operands)) if len(operands) > 1 else self.let(operands[0])

    def largest(self, operands: Sequence[str]) -> str:
        result = operands[0]
        for operand in operands[1:]:
            result = self.let(f"max({result}, {operand})")
        return result

    def value(self, node: sympy.Expr) -> Value:
        if node not in self.values:
            gentle = _gentle(node)
            self.values[node] = self._compute(node) if gentle is node else self.value(gentle)
        return self.values[node]

    def _compute(self, node: sympy.Expr) -> Value:
        if node.is_number:
            text = literal(node)
            return Value(text, -1 if text.startswith("(") else 1)
        if node.is_Pow:
            return self._power(node)
        if isinstance(node, Continued):
            self._in_rates.update(sympy.preorder_traversal(node))
            return self.value(node.args[0])
        if isinstance(node, Bernoulli):
            order, x = node.args
            self.routines[bernoulli_routine(int(order))] = None
            call = f"bernoulli_{order}({self.value(x).text})"
            return Value(self.let(call), {0: 1, 1: -1, 2: 1}.get(int(order), 0), False)
        if isinstance(node, Computed):
            if not (routine := node.routine()):
                raise NoDoublePrecision
            self.routines |= dict.fromkeys(routine.sources)
            operands = ", ".join(self.value(operand).text for operand in routine.operands)
            return Value(self.let(f"{routine.name}({operands})"), int(routine.is_positive), False)
        if isinstance(node, sympy.Piecewise):
            cases = [self.value(value) for value, _ in node.args]
            sign = cases[0].sign if len({case.sign for case in cases}) == 1 else 0
            return Value(self._by_case(node, [case.text for case in cases]), sign, all(c.safe for c in cases))
        name = type(node).__name__.lower()
        if not (node.is_Add or node.is_Mul or name in FUNCTIONS):
            raise NoDoublePrecision
        parts = [self.value(argument) for argument in node.args]
        safe = all(part.safe for part in parts)
        signs = [part.sign for part in parts]
        if node.is_Add:
            sign = signs[0] if len(set(signs)) == 1 else 0
            # One subtraction of exact inputs, such as 1 - p, is exact or nearly so.
            plain = len(parts) == 2 and all(_is_input(argument) for argument in node.args)
            return Value(self.chain("+", [part.text for part in parts]), sign, plain or (safe and sign != 0))
        if node.is_Mul:
            sign = 0 if 0 in signs else (-1) ** signs.count(-1)
            if node.args[0] == -1:
                return Value(self.let("-" + self.value(sympy.Mul._from_args(node.args[1:])).text), sign, safe)
            return Value(self.chain("*", [part.text for part in parts]), sign, safe)
        sign = {"exp": 1, "abs": 1, "cosh": 1, "expm1": signs[0], "log1p": signs[0]}.get(name, 0)
        call = f"{'exp_minus_one' if name == 'expm1' else name}({parts[0].text})"
        return Value(self.let(call), sign, safe and (name, sign) in (("expm1", -1), ("log1p", 1)))

    def _by_case(self, cases: sympy.Piecewise, texts: Sequence[str]) -> str:
        """Every case is computed and one is chosen, since a branch would stop vectorisation."""
        result = _UNDEFINED
        for (_, condition), text in reversed(list(zip(cases.args, texts, strict=True))):
            result = self._chosen(condition, text, result)
        return result

    def _chosen(self, condition: sympy.Basic, first: str, second: str) -> str:
        if condition in (sympy.true, sympy.false):
            return first if condition else second
        if condition.is_Relational:
            left, right = (self.value(side).text for side in condition.args)
            return self.let(f"choose({left} {condition.rel_op} {right}, {first}, {second})")
        if not isinstance(condition, sympy.And | sympy.Or):
            if (plain := sympy.to_nnf(condition)) == condition:
                raise NoDoublePrecision
            return self._chosen(plain, first, second)
        for part in condition.args:
            if isinstance(condition, sympy.And):
                first = self._chosen(part, first, second)
            else:
                second = self._chosen(part, first, second)
        return first if isinstance(condition, sympy.And) else second

    def _power(self, node: sympy.Pow) -> Value:
        base = self.value(node.base)
        exponent = node.exp
        if exponent == -1:
            return Value(self.let(f"1.0 / {base.text}"), base.sign, base.safe)
        if exponent.is_Integer and abs(exponent) <= _LONGEST_CHAIN:
            factor = base if exponent > 0 else self.value(sympy.Pow(node.base, -1, evaluate=False))
            return Value(
                self.chain("*", [factor.text] * abs(exponent)), base.sign if exponent % 2 else 1, base.safe
            )
        text = (
            f"sqrt({base.text})"
            if exponent == sympy.S.Half
            else f"pow({base.text}, {self.value(exponent).text})"
        )
        return Value(self.let(text), int(base.sign == 1), base.safe and exponent.is_Rational)

    def magnitude(self, node: sympy.Expr) -> str:
        """A number m such that the rounding error of the node is a few times m·2^-53, to first order."""
        if (value := self.value(node)).safe:
            return value.size
        if node not in self._magnitudes:
            bound = self._bound(_gentle(node), value)
            can_underflow = node in self._in_rates and (
                node.is_Pow or isinstance(node, sympy.exp | Bernoulli)
            )
            self._magnitudes[node] = self.let(f"{bound} + {_LEAST_NORMAL}") if can_underflow else bound
        return self._magnitudes[node]

    def _bound(self, node: sympy.Expr, value: Value) -> str:
        if node.is_Add:
            return self.chain("+", [self.magnitude(term) for term in node.args])
        if node.is_Mul:
            factors = [factor for factor in node.args if factor != -1]
            errors = [
                self.chain("*", [self.magnitude(f) if f is shaky else self.value(f).size for f in factors])
                for shaky in factors
                if not self.value(shaky).safe
            ]
            return self.chain("+", errors)
        if isinstance(node, Continued):
            return self.magnitude(node.args[0])
        if isinstance(node, sympy.Piecewise):
            return self._by_case(node, [self.magnitude(case) for case, _ in node.args])
        if isinstance(node, Bernoulli):
            order, x = node.args
            if order > 1:
                return self.let(f"{value.size} + {self.value(node.fdiff()).size} * {self.magnitude(x)}")
            # These two are at most exponential for x > 0, and at most linear for x < 0.
            return self.let(f"{value.size} * (1.0 + {self.magnitude(x)} / max(1.0, -{self.value(x).text}))")
        if isinstance(node, Computed) and (routine := node.routine()):
            if routine.growth is not None:
                return self.let(f"{value.size} * {self.value(routine.growth).size}")
            errors = [
                f"{self.value(node.fdiff(k)).size} * {self.magnitude(argument)}"
                for k, argument in enumerate(node.args, start=1)
            ]
            return self.chain("+", [value.size, *errors])
        if not node.is_Pow:
            slope = self.value(sympy.S.One if isinstance(node, sympy.Abs | sympy.floor) else node.fdiff())
            return self.let(f"{value.size} + {slope.size} * {self.magnitude(node.args[0])}")
        base = self.value(node.base)
        exponent = self.value(node.exp)
        if node.exp.is_Integer and node.exp > 0:
            return self.let(f"{self.value(node.base ** (node.exp - 1)).size} * {self.magnitude(node.base)}")
        sensitivity = f"{exponent.size} * {self.magnitude(node.base)} / {base.size}"
        if not node.exp.is_Rational:
            sensitivity += f" + {self.magnitude(node.exp)} * abs(log({base.size}))"
        return self.let(f"{value.size} * (1.0 + {sensitivity})")

    def within(self, nodes: Sequence[sympy.Expr], growth: float, signed: bool) -> list[str]:
        """Conditions that hold if rounding errors grew at most `growth` times. NaN fails them."""
        distinct = [node for node in dict.fromkeys(nodes) if not node.is_number]
        values = [self.value(node) for node in distinct]
        if not values:
            return []
        largest = self.largest([value.size for value in values]) if signed else ""
        total = self.chain("+", [value.size for value in values])
        return [f"{total} < INFINITY"] + [
            f"{self.magnitude(node)} <= {growth} * {largest or value.size}"
            + (f" + {_NEGLIGIBLE}" if node.has(Continued) else "")
            for node, value in zip(distinct, values, strict=True)
            if not value.safe
        ]

    def probable(self, nodes: Sequence[sympy.Expr], growth: float) -> list[str]:
        """As `within`, for values that must not be negative either. One test mostly shows both."""
        values = {node: self.value(node) for node in nodes}
        terms = [value.text for node, value in values.items() if not node.is_number]
        conditions = [f"{self.chain('+', terms)} < INFINITY"] if terms else []
        for node, value in values.items():
            slack = f" + {_NEGLIGIBLE}" if node.has(Continued) else ""
            if not value.safe:
                conditions.append(f"{self.magnitude(node)} <= {growth} * {value.text}{slack}")
            if value.sign != 1 and (value.safe or slack):
                conditions.append(f"{value.text} >= 0.0")
        return conditions

    def trust(self, rates: Iterable[sympy.Expr], growth: float) -> list[str]:
        """Take these as inputs from now on. Returns the conditions under which they are accurate enough."""
        conditions = []
        for rate in rates:
            value = self.value(rate)
            conditions += [f"{value.text} >= 0.0", f"{self.magnitude(rate)} <= {growth} * {value.text}"]
            self.values[rate] = Value(value.text, 1)
        return conditions


def _is_input(node: sympy.Expr) -> bool:
    coefficient, rest = node.as_coeff_Mul()
    return bool(node.is_Integer or (abs(coefficient) == 1 and type(rest) is sympy.Symbol))
