"""Expressions as terminal text and as LaTeX. Names are always escaped, since users choose them."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import sympy
from sympy.core.function import AppliedUndef
from sympy.printing.latex import LatexPrinter
from sympy.printing.precedence import PRECEDENCE
from sympy.printing.str import StrPrinter

from ratesym.core.decimals import decimal_places, suggests_decimals
from ratesym.core.names import GREEK, joined, look, unmarked
from ratesym.formulas.notation import LatexNotation, TextNotation

_SUBSCRIPTS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_SUPERSCRIPTS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# What a closed form calls its functions of time.
_NAMED_FUNCTION = re.compile(r"[uvh]_\d+")
_COMMANDS = {letter: f"\\{name} " for name, letter in GREEK.items()}
_ESCAPES = {
    **{character: f"\\{character}" for character in "#$%&_{} "},
    **_COMMANDS,
    "\\": r"\backslash ",
    "^": r"\wedge ",
    "~": r"\sim ",
    "-": r"\text{-}",
    "'": r"\text{'}",
    "→": r"\to ",
    "≠": r"\ne ",
    "×": r"\times ",
    "·": r"\cdot ",
    "′": r"{}'",
    "↔": r"\leftrightarrow ",
    "∞": r"\infty ",
    "−": r"-",
    "∂": r"\partial ",
}


_VERBATIM: ContextVar[frozenset[str]] = ContextVar("verbatim", default=frozenset())


@contextmanager
def kept_apart(symbols: Iterable[sympy.Symbol]) -> Iterator[None]:
    """Among these symbols, print as it was typed a name that would look like another, or like π or i."""
    names = {symbol.name for symbol in symbols}
    uses = Counter(map(look, names))
    alike = {name for name in names if uses[look(name)] > 1 and not re.search(r"_\d+'*$", name)}
    token = _VERBATIM.set(frozenset(alike | names & {"pi", "π", "i"}))
    try:
        yield
    finally:
        _VERBATIM.reset(token)


_DIVIDED_BY_THREE = (sympy.Add, sympy.acos, type(sympy.pi))
_IN_DECIMALS: ContextVar[bool | None] = ContextVar("in_decimals", default=None)


def _denominators(node: sympy.Basic) -> set[int]:
    """Those of the numbers that are printed as such, which the 1/2 of a square root is not."""
    if node.is_Rational:
        return {node.q}
    if node.is_Mul:
        coefficient, rest = node.as_coeff_Mul()
        # The thirds in the solution of a cubic read as divisions, in either style.
        if coefficient.is_Rational and coefficient.q == 3 and isinstance(rest, _DIVIDED_BY_THREE):
            return _denominators(rest)
    parts = node.args[:1] if node.is_Pow and abs(node.exp) == sympy.S.Half else node.args
    return set().union(*map(_denominators, parts))


@contextmanager
def numbers_alike(expressions: Iterable[sympy.Basic], decimals: bool | None = None) -> Iterator[None]:
    """Print these expressions all in decimals, if that is wanted and exact, and otherwise all in fractions.

    By default the numbers themselves suggest what is wanted. An enclosing choice stands.
    """
    choice = _IN_DECIMALS.get()
    if choice is None and decimals is False:
        choice = False
    elif choice is None:
        denominators = set().union(*map(_denominators, set(expressions)))
        is_wanted = decimals or any(map(suggests_decimals, denominators))
        choice = is_wanted and None not in map(decimal_places, denominators)
    token = _IN_DECIMALS.set(choice)
    try:
        yield
    finally:
        _IN_DECIMALS.reset(token)


def _parts(name: str) -> tuple[list[str], str, str, str]:
    """The variables that a name is differentiated by, its head, its subscript and its primes."""
    variables = []
    while found := re.match(r"∂(\S+) ", name):
        variables.append(found[1])
        name = name[found.end() :]
    if name not in _VERBATIM.get():
        name = unmarked(name)
    bare = name.rstrip("'") or name
    found = re.fullmatch(r"([^_]+)_(.+)|([^\W\d_]+)(\d+)", bare)
    primes = name[len(bare) :]
    if not found:
        return variables, bare, "", primes
    if name in _VERBATIM.get():
        return variables, unicodedata.normalize("NFKC", bare), "", primes
    head = found[1] or found[3]
    subscript = found[2] or found[4]
    return variables, head, subscript, primes


def text_name(name: str) -> str:
    variables, head, subscript, primes = _parts(name)
    if subscript and "_" in name:
        subscript = subscript.translate(_SUBSCRIPTS) if subscript.isdigit() else f"_{subscript}"
    core = GREEK.get(head, head) + subscript + primes
    if not variables:
        return core
    order = str(len(variables)).translate(_SUPERSCRIPTS) if len(variables) > 1 else ""
    return f"∂{order}{core}/" + "".join(f"∂{text_name(variable)}" for variable in variables)


def latex_word(word: str) -> str:
    """Any text, upright, for math mode."""

    def escaped(character: str) -> str:
        if character in _ESCAPES:
            return _ESCAPES[character]
        if character.isascii() and character.isprintable():
            return character
        is_latin = character.isalpha() and ord(character) < 0x100 and character not in "ðÐþÞ"
        return rf"\text{{{character}}}" if is_latin else rf"[U{ord(character):04X}]"

    return r"\mathrm{" + "".join(map(escaped, unicodedata.normalize("NFKC", word))) + "}"


def latex_name(name: str, index: tuple[str, ...] = ()) -> str:
    for raised, exponent in (("⁻¹", "-1"), ("ⁿ", "n")):
        if name.endswith(raised) and name != raised:
            return f"{latex_name(name.removesuffix(raised), index)}^{{{exponent}}}"
    variables, head, subscript, primes = _parts(name)
    letter = GREEK.get(head, head)
    core = _COMMANDS.get(letter, "").strip() or (head if re.fullmatch("[A-Za-z]", head) else latex_word(head))
    if below := [part for part in (subscript, joined(index)) if part]:
        words = (part if re.fullmatch("[0-9]+", part) else latex_word(part) for part in below)
        core += "_{" + ",".join(words) + "}"
    if not variables:
        return core + primes
    partials = "".join(rf"\partial_{{{latex_name(variable)}}}" for variable in variables)
    return f"{partials} {core}{primes}"


_RISING: ContextVar[sympy.Expr | None] = ContextVar("rising", default=None)


@contextmanager
def in_rising_powers(base: sympy.Expr | None) -> Iterator[None]:
    """Print sums as a series in this base."""
    token = _RISING.set(base)
    try:
        yield
    finally:
        _RISING.reset(token)


def ordered_terms(total: sympy.Expr) -> list[sympy.Expr]:
    """Constants first, then by the functions that they multiply; never a minus sign first if avoidable."""

    def key(term: sympy.Expr) -> tuple[bool, list[str], list[tuple[bool, str]]]:
        factors = sympy.Mul.make_args(term.as_coeff_Mul()[1])
        functions = sorted(str(f.args[0]).lstrip("-") for f in factors if f.is_Function)
        functions += [f.name for f in factors if f.is_Symbol and _NAMED_FUNCTION.fullmatch(f.name)]
        return not term.is_Rational, functions, sorted((not f.is_Symbol, str(f)) for f in factors)

    terms = sorted(sympy.Add.make_args(total), key=key)
    if (base := _RISING.get()) is not None:
        powers = {term: term.as_powers_dict().get(base, 0) for term in terms}
        if (
            total != base
            and len(set(powers.values())) > 1
            and all(sympy.S(k).is_Integer for k in powers.values())
        ):
            return sorted(terms, key=powers.__getitem__)
    first = next((term for term in terms if term.as_coeff_Mul()[0] > 0), terms[0])
    return [first, *(term for term in terms if term is not first)]


def _as_decimal(number: sympy.Rational) -> str | None:
    """0.079066 reads better than 39533/500000."""
    places = decimal_places(number.q)
    if not (places and _IN_DECIMALS.get()):
        return None
    whole, fraction = divmod(abs(number.p) * 10**places // number.q, 10**places)
    sign = "-" if number.p < 0 else ""
    return f"{sign}{whole}.{fraction:0{places}d}".rstrip("0")


class _Textbook:
    """What both printers do alike."""

    def _as_ordered_terms(self, total: sympy.Expr, order: object = None) -> list[sympy.Expr]:
        return ordered_terms(total)

    def _print_Rational(self, number: sympy.Rational) -> str:
        return _as_decimal(number) or super()._print_Rational(number)  # type: ignore[misc]


class _Text(_Textbook, TextNotation, StrPrinter):
    def _print_Symbol(self, symbol: sympy.Symbol) -> str:
        name = text_name(symbol.name)
        return f"({name})" if symbol.name.startswith("∂") else name

    _print_Dummy = _print_Symbol

    def _print_Mul(self, product: sympy.Mul) -> str:
        if with_sum := self.with_sum_last(product, "·"):
            return with_sum
        coefficient, rest = product.as_coeff_Mul()
        if coefficient.is_Rational and (decimal := _as_decimal(coefficient)):
            return f"{decimal}·{self.parenthesize(rest, PRECEDENCE['Mul'], strict=True)}"
        return super()._print_Mul(product).replace("*", "·")

    def _print_Pow(self, power: sympy.Pow, rational: bool = False) -> str:
        if power.exp.is_Integer and power.exp > 0:
            return self.parenthesize(power.base, PRECEDENCE["Pow"]) + str(power.exp).translate(_SUPERSCRIPTS)
        return super()._print_Pow(power).replace("**", "^")

    def _print_Relational(self, relation: sympy.Rel) -> str:
        operator = {"==": "=", "!=": "≠"}.get(relation.rel_op, relation.rel_op)
        return f"{self._print(relation.lhs)} {operator} {self._print(relation.rhs)}"

    def _print_Piecewise(self, cases: sympy.Piecewise) -> str:
        return "; ".join(
            self._print(value)
            + (" otherwise" if condition == sympy.true else f" if {self._print(condition)}")
            for value, condition in cases.args
        )

    def _print_RootSum(self, total: sympy.RootSum) -> str:
        (x,) = total.fun.variables
        return f"Σ[{self._print(x)}: {self._print(total.poly.as_expr(x))} = 0] {self._print(total.fun.expr)}"

    def _print_Function(self, call: sympy.Function) -> str:
        if not isinstance(call, AppliedUndef):
            return super()._print_Function(call)
        return f"{text_name(call.name)}({self.stringify(call.args, ', ')})"

    def _print_Lambda(self, function: sympy.Lambda) -> str:
        return f"{self._print(function.variables[0])} ↦ {self._print(function.expr)}"

    def _print_MatrixBase(self, matrix: sympy.MatrixBase) -> str:
        return "[" + "; ".join(self.stringify(row, ", ") for row in matrix.tolist()) + "]"

    def _print_KroneckerDelta(self, delta: sympy.KroneckerDelta) -> str:
        return f"[{self._print(delta.args[1])} = {self._print(delta.args[0])}]"

    def _print_Pi(self, _: sympy.Expr) -> str:
        return "acos(-1)" if _VERBATIM.get() & {"pi", "π"} else "π"

    def _print_Exp1(self, _: sympy.Expr) -> str:
        return "exp(1)"

    def _print_ImaginaryUnit(self, _: sympy.Expr) -> str:
        return "sqrt(-1)" if "i" in _VERBATIM.get() else "i"

    def _print_Infinity(self, _: sympy.Expr) -> str:
        return "∞"


class _Latex(_Textbook, LatexNotation, LatexPrinter):
    label = staticmethod(latex_word)

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        name = latex_name(symbol.name)
        if symbol.name.startswith("∂"):
            return f"({name})"
        # The braces let a power follow a prime.
        return f"{{{name}}}" if name.endswith("'") else name

    _print_Dummy = _print_Symbol

    def _print_Mul(self, product: sympy.Mul) -> str:
        """Exponentials, sines and cosines stand after a fraction, not inside it."""
        if with_sum := self.with_sum_last(product, " "):
            return with_sum
        coefficient, rest = product.as_coeff_Mul()
        if coefficient.is_Rational and (decimal := _as_decimal(coefficient)):
            after = self.parenthesize(rest, PRECEDENCE["Mul"], strict=True)
            return decimal + (r" \cdot " if after[0].isdigit() else r"\,") + after
        weight, functions = product.as_independent(sympy.exp, sympy.cos, sympy.sin, as_Add=False)
        if (
            functions == 1
            or abs(weight) == 1
            or not all(f.is_Function for f in sympy.Mul.make_args(functions))
        ):
            return super()._print_Mul(product)
        front = self._print(weight)
        return (rf"\left({front}\right)" if weight.is_Add else front) + r"\," + self._print(functions)

    def _print_Function(self, call: sympy.Function, exp: str | None = None) -> str:
        if isinstance(call, AppliedUndef):
            name = latex_name(call.name)
        elif "_" in type(call).__name__:
            # sympy would set the later words of gamma_mean_below as a subscript of γ.
            name = latex_word(type(call).__name__)
        else:
            return super()._print_Function(call, exp)
        text = rf"{name}\left({', '.join(map(self._print, call.args))}\right)"
        return f"{text}^{{{exp}}}" if exp else text

    def _print_ExpBase(self, power: sympy.exp, exp: str | None = None) -> str:
        """e and i are upright, since a parameter may have either name."""
        return self._do_exponent(rf"\mathrm{{e}}^{{{self._print(power.args[0])}}}", exp)

    def _print(self, node: object, **options: object) -> str:
        """These constants would otherwise print themselves, without asking the printer."""
        if node is sympy.E:
            return r"\mathrm{e}"
        if node is sympy.pi and _VERBATIM.get() & {"pi", "π"}:
            return r"\arccos(-1)"
        return super()._print(node, **options)

    def _print_RootSum(self, total: sympy.RootSum) -> str:
        (x,) = total.fun.variables
        return rf"\sum_{{{self._print(total.poly.as_expr(x))} = 0}} {self._print(total.fun.expr)}"


def _entries(expression: sympy.Basic) -> list[sympy.Basic]:
    return list(expression) if isinstance(expression, sympy.MatrixBase) else [expression]


def as_text(expression: sympy.Basic) -> str:
    with numbers_alike(_entries(expression)):
        return _Text().doprint(expression)


def as_sympy(expression: sympy.Basic, symbols: Iterable[sympy.Symbol]) -> str:
    """sympy's own notation, with its constants spelt otherwise where a symbol has their name."""
    names = {symbol.name for symbol in symbols}
    spelt = {sympy.E: "exp(1)", sympy.pi: "acos(-1)", sympy.I: "sqrt(-1)"}
    clashes = {constant: sympy.Symbol(text) for constant, text in spelt.items() if str(constant) in names}
    return str(expression.xreplace(clashes))


def as_latex(expression: sympy.Basic) -> str:
    printer = _Latex({"inv_trig_style": "full", "ln_notation": True, "imaginary_unit": "ri"})
    with numbers_alike(_entries(expression)):
        return printer.doprint(expression)
