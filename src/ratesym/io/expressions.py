"""Arithmetic typed by a user, as an exact sympy expression. The text is never run as code."""

import numbers
import re
from collections.abc import Callable
from decimal import Decimal
from typing import NoReturn, TypeVar

import sympy

from ratesym.core.errors import RatesymError, shortened
from ratesym.core.names import unmarked
from ratesym.io.numerals import NUMBER, plain_signs

MAX_LENGTH = 5000
MAX_NESTING = 40
MAX_EXPONENT = 100
MAX_EXP_ARGUMENT = 100_000
MAX_DIGITS = 400

Item = TypeVar("Item")
Functions = dict[str, Callable[[sympy.Expr], sympy.Expr]]

_TOKEN = re.compile(rf"{NUMBER}|[^\W\d]\w*|\*\*|[<>=!]=|\S")
_FUNCTIONS: Functions = {
    "exp": sympy.exp,
    "log": sympy.log,
    "ln": sympy.log,
    "sqrt": sympy.sqrt,
    "sinh": sympy.sinh,
    "cosh": sympy.cosh,
    "tanh": sympy.tanh,
    "abs": lambda x: sympy.Abs(-x if x.could_extract_minus_sign() else x, evaluate=x.is_number),
}
# A formula, unlike a rate, may oscillate, or solve a cubic by angles.
FORMULA_FUNCTIONS = _FUNCTIONS | {
    name: getattr(sympy, name) for name in ("sin", "cos", "tan", "acos", "atanh")
}
FORMULA_FUNCTIONS["coth"] = lambda x: 1 / sympy.tanh(x)
FORMULA_FUNCTIONS["sech"] = lambda x: 1 / sympy.cosh(x)
FORMULA_FUNCTIONS["csch"] = lambda x: 1 / sympy.sinh(x)
FORMULA_FUNCTIONS["cot"] = lambda x: 1 / sympy.tan(x)
FORMULA_FUNCTIONS["sec"] = lambda x: 1 / sympy.cos(x)
FORMULA_FUNCTIONS["arccos"] = sympy.acos
FORMULA_FUNCTIONS["arctanh"] = FORMULA_FUNCTIONS["artanh"] = sympy.atanh
FORMULA_FUNCTIONS["expm1"] = lambda x: sympy.exp(x) - 1
FORMULA_FUNCTIONS["log1p"] = lambda x: sympy.log(1 + x)
_EXTREMES = {"min": sympy.Min, "max": sympy.Max}
_RELATIONS = {"<": "<", "<=": "<=", ">": ">", ">=": ">=", "==": "==", "!=": "!=", "≤": "<=", "≥": ">="}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "0123456789-")


def parse_expression(text: str, functions: Functions = _FUNCTIONS) -> sympy.Expr:
    """Read numbers, names, + - * / ^ **, brackets and functions such as exp. Every name is a plain symbol."""
    if len(text) > MAX_LENGTH:
        raise RatesymError(f"An expression may have {MAX_LENGTH} characters; this one has {len(text)}.")
    return _Parser(text, functions).whole()


def plain_powers(text: str) -> str:
    return re.sub("[⁰¹²³⁴⁵⁶⁷⁸⁹⁻]+", lambda run: "^" + run[0].translate(_SUPERSCRIPTS), text)


def exact(value: object) -> sympy.Expr:
    """A number, text or sympy expression, exactly. A float stands for the decimal that it prints as."""
    if isinstance(value, sympy.Expr) and not isinstance(value, sympy.MatrixBase):
        decimals = {number: _decimal_of(number) for number in value.atoms(sympy.Float)}
        return value.xreplace(decimals)
    if isinstance(value, numbers.Rational):
        return sympy.Rational(int(value.numerator), int(value.denominator))
    if hasattr(value, "_mpf_") and abs(value) < float("inf"):  # type: ignore[arg-type]
        sign, mantissa, exponent, _ = value._mpf_
        return (-1) ** sign * sympy.Integer(mantissa) * sympy.Integer(2) ** exponent
    if isinstance(value, str):
        return parse_expression(value)
    if isinstance(value, numbers.Real | Decimal) and re.fullmatch(rf"-?{NUMBER}", str(value)):
        return parse_expression(str(value))
    raise RatesymError(f"{shortened(repr(value))} is not a finite number or an expression.")


def _decimal_of(number: sympy.Float) -> sympy.Expr:
    return parse_expression(repr(float(number)) if number._prec <= 53 else str(number))


class _Parser:
    def __init__(self, text: str, functions: Functions) -> None:
        self.text = text
        self.functions = functions
        text = unmarked(plain_powers(plain_signs(text)))
        self.tokens = _TOKEN.findall(text)[::-1]
        self.depth = 0

    def fail(self, reason: str) -> NoReturn:
        raise RatesymError(f"Cannot read '{shortened(self.text)}': {reason}.")

    def take(self, *wanted: str) -> str | None:
        return self.tokens.pop() if self.tokens and self.tokens[-1] in wanted else None

    def whole(self) -> sympy.Expr:
        value = self.sum()
        if self.tokens:
            self.unexpected()
        return value

    def unexpected(self) -> NoReturn:
        if not self.tokens:
            self.fail("it ends too soon")
        token = self.tokens[-1]
        hint = ". Write * between factors, as in 2*a" if re.match(r"[\w(]", token) else ""
        self.fail(f"'{shortened(token, 20)}' is out of place{hint}")

    def sum(self) -> sympy.Expr:
        terms = [self.product()]
        while operator := self.take("+", "-"):
            terms.append(self.product() if operator == "+" else -self.product())
        return self.bounded(sympy.Add(*terms))

    def product(self) -> sympy.Expr:
        factors = [self.signed()]
        while operator := self.take("*", "/"):
            factors.append(self.signed() if operator == "*" else self.power(self.signed(), -sympy.S.One))
        return self.bounded(sympy.Mul(*factors))

    def signed(self) -> sympy.Expr:
        self.depth += 1
        if self.depth > MAX_NESTING:
            self.fail(f"it is nested more than {MAX_NESTING} deep")
        if operator := self.take("+", "-"):
            value = self.signed() if operator == "+" else -self.signed()
        else:
            value = self.atom()
            if self.take("^", "**"):
                value = self.power(value, self.signed())
        self.depth -= 1
        return value

    def power(self, base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
        self.check_exponent(exponent)
        return self.bounded(base**exponent)

    def check_exponent(self, exponent: sympy.Expr, most: int = MAX_EXPONENT) -> None:
        """Limit what sympy would compute with: constant terms, and the multiples of logarithms."""
        for term in sympy.Add.make_args(exponent):
            multiple, rest = term.as_independent(sympy.log, as_Add=False)
            limit = most if rest == 1 else MAX_EXPONENT
            if multiple.is_number and abs(multiple.evalf()) > limit:
                self.fail(f"an exponent is above the limit of {limit:,}")

    def atom(self) -> sympy.Expr:
        if self.take("("):
            return self.bracketed()
        if self.tokens and re.fullmatch(NUMBER, self.tokens[-1]):
            value = self.number(self.tokens.pop())
            return value / 100 if self.take("%") else value
        if not self.tokens or not re.match(r"[^\W\d]", self.tokens[-1]):
            self.unexpected()
        name = self.tokens.pop()
        if not self.take("("):
            return sympy.Symbol(name)
        if name.lower() == "piecewise":
            return self.bounded(sympy.Piecewise(*self.listing(self.case)))
        if name.lower() in _EXTREMES:
            return _EXTREMES[name.lower()](*self.listing(self.sum), evaluate=False)
        if name.lower() not in self.functions:
            self.fail(
                f"{name} is not exp, log, sqrt or another known function. For a product, write {name}*(…)"
            )
        argument = self.bracketed()
        if name.lower() in ("exp", "sinh", "cosh", "tanh"):
            self.check_exponent(argument, MAX_EXP_ARGUMENT)
        return self.bounded(self.functions[name.lower()](argument))

    def expect(self, wanted: str) -> None:
        if not self.take(wanted):
            self.unexpected()

    def listing(self, item: Callable[[], Item]) -> list[Item]:
        items = [item()]
        while self.take(","):
            items.append(item())
        self.expect(")")
        return items

    def case(self) -> tuple[sympy.Expr, sympy.Basic]:
        """(value, condition), as sympy prints the cases of a Piecewise."""
        self.expect("(")
        value = self.sum()
        self.expect(",")
        if self.take("True"):
            condition = sympy.true
        elif relation := self.take("Eq", "Ne"):
            self.expect("(")
            left = self.sum()
            self.expect(",")
            condition = sympy.Rel(left, self.bracketed(), relation.lower())
        else:
            left = self.sum()
            relation = self.take(*_RELATIONS) or self.unexpected()
            condition = sympy.Rel(left, self.sum(), _RELATIONS[relation])
        self.expect(")")
        return value, condition

    def bracketed(self) -> sympy.Expr:
        value = self.sum()
        self.expect(")")
        return value

    def number(self, token: str) -> sympy.Expr:
        digits, _, exponent = token.lower().partition("e")
        if len(digits) > MAX_DIGITS or len(exponent) > 6 or abs(int(exponent or 0)) > MAX_DIGITS:
            self.fail(f"a number has more than {MAX_DIGITS} digits")
        return sympy.Rational(*Decimal(token).as_integer_ratio())

    def bounded(self, value: sympy.Expr) -> sympy.Expr:
        """Check each intermediate result, since small steps can compound into a huge one."""
        if value.has(sympy.zoo, sympy.nan):
            self.fail("it divides by zero or takes the logarithm of zero")
        if value.has(sympy.I):
            self.fail("it is not a real number")
        if any(max(abs(n.p), n.q).bit_length() > 7 * MAX_DIGITS for n in value.atoms(sympy.Rational)):
            self.fail(f"a number has more than {MAX_DIGITS} digits")
        for power in value.atoms(sympy.Pow):
            self.check_exponent(power.exp)
        return value
