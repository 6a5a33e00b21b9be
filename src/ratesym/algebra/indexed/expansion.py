"""The entries of an indexed formula as plain sympy, with a name for each value that they share."""

import itertools
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence

import sympy

from ratesym.algebra.abbreviations import Where, cost, depending_on, needed, resolved, symbols_in
from ratesym.algebra.indexed import notation
from ratesym.algebra.indexed.exponentials import Exponentials, divided_difference
from ratesym.algebra.indexed.notation import Blocks, Indexed, Position, Table
from ratesym.algebra.indexed.reader import Bound, Indices, Reader, whole
from ratesym.algebra.roots import Root
from ratesym.algebra.special import exponential
from ratesym.core.errors import TooLargeError
from ratesym.core.names import Namer, joined

# About ten seconds' work.
MOST_TERMS = 120_000
# A value with more symbols and numbers than this gets a name.
_SHORT = 3
_FEW_SYMBOLS = 3
_RATIONAL_COSINES = {
    sympy.S.Zero: sympy.S.One,
    sympy.Rational(1, 3): sympy.S.Half,
    sympy.S.Half: sympy.S.Zero,
}


def _trigonometric(function: type, angle: sympy.Expr) -> sympy.Expr:
    """A multiple of π gives a cosine in the first quadrant. sympy would write some as nested roots."""
    if not (turns := angle / sympy.pi).is_Rational:
        return function(angle, evaluate=False)
    turns = abs(((turns if function is sympy.cos else sympy.S.Half - turns) + 1) % 2 - 1)
    sign = -1 if 2 * turns > 1 else 1
    turns = min(turns, 1 - turns)
    if turns in _RATIONAL_COSINES:
        return sign * _RATIONAL_COSINES[turns]
    return sign * sympy.cos(turns * sympy.pi, evaluate=False)


def _rebuilt(function: type, arguments: Sequence[sympy.Expr]) -> sympy.Expr:
    if function is sympy.exp:
        return exponential(*arguments)
    return (
        _trigonometric(function, *arguments) if function in (sympy.cos, sympy.sin) else function(*arguments)
    )


def _tidied(call: sympy.Expr, argument: sympy.Expr) -> sympy.Expr | None:
    """A cosine, a sine or the root of a square, at a new argument. None where sympy's own form will do."""
    if not call.is_Pow:
        return _trigonometric(call.func, argument)
    base, exponent = argument.as_base_exp()
    is_sum_of_rates = all(term.as_coeff_Mul()[0] > 0 for term in sympy.Add.make_args(base))
    return base if (call.exp, exponent) == (sympy.S.Half, 2) and is_sum_of_rates else None


def _real(expression: sympy.Expr, where: Where) -> sympy.Expr:
    """A sum of conjugate terms is marked as real, so that rounding leaves it no imaginary part."""
    parts = [expression, *needed([expression], where).values()]
    return sympy.re(expression, evaluate=False) if any(part.has(sympy.I) for part in parts) else expression


class Expansion(Reader[sympy.Expr]):
    """`where` grows as entries are worked out. No new name is `taken`. `most` limits the terms."""

    def __init__(self, indexed: Indexed, taken: Iterable[sympy.Symbol] = (), most: int = MOST_TERMS) -> None:
        super().__init__(indexed)
        self._allowance = most
        self.where = dict(indexed.where)
        symbols = {*taken, *self.where, *symbols_in([*indexed.expressions, *self.where.values()])}
        self._namer = Namer(symbol.name for symbol in symbols)
        self._names = {value: symbol for symbol, value in self.where.items()}
        self._numbers: Counter[str] = Counter()
        self._exponentials: dict[sympy.Symbol, Exponentials] = {}
        self._polynomials: dict[tuple[sympy.Expr, sympy.Symbol], list[sympy.Expr]] = {}

    def _charge(self, terms: int) -> None:
        self._allowance -= terms
        if self._allowance < 0:
            raise TooLargeError("There are too many terms to write out. Take fewer entries.")

    def constant(self, expression: sympy.Expr | int) -> sympy.Expr:
        return sympy.S(expression)

    def add(self, terms: Sequence[sympy.Expr]) -> sympy.Expr:
        self._charge(len(terms))
        return sympy.Add(*terms)

    def multiply(self, factors: Sequence[sympy.Expr]) -> sympy.Expr:
        return sympy.Mul(*factors)

    def power(self, base: sympy.Expr, exponent: int) -> sympy.Expr:
        return base**exponent

    def named(self, value: sympy.Expr, name: str, short: int = _SHORT) -> sympy.Expr:
        if value in self._names or cost(value) <= short:
            return value if value.is_Atom else self._names.get(value, value)
        symbol = self._names[value] = sympy.Symbol(self._namer.fresh(name))
        self._charge(cost(value) // _SHORT)
        self.where[symbol] = value
        return symbol

    def _numbered(self, value: sympy.Expr, like: str) -> sympy.Expr:
        """With the next free number in the family of another name."""
        if value in self._names or cost(value) <= _SHORT:
            return self.named(value, like)
        stem = re.sub(r"_\d+$", "", like) + "_" if re.fullmatch(r"[^_]+(_\d+)?", like) else f"{like},"
        while not self._namer.is_free(name := f"{stem}{self._numbers[stem] + 1}"):
            self._numbers[stem] += 1
        return self.named(value, name)

    def value(self, name: str, position: Position) -> sympy.Expr:
        """An entry at a symbolic index is always named, so that a check can tell where that index enters."""
        labels = self.indexed.items[name].labels
        shown = tuple(labels[k] if labels else str(k) for k in position) or ("0",)
        is_general = not all(isinstance(k, int) for k in position)
        return self.named(
            super().value(name, position), f"{name}_{joined(shown)}", 1 if is_general else _SHORT
        )

    def other(self, node: sympy.Expr, bound: Bound) -> Callable[[Indices], sympy.Expr]:
        if isinstance(node, notation.OverPaths):
            stays, rates, time = node.args[:3]
            ends = list(map(whole, node.args[3:]))
            return lambda indices: self._over_paths(stays.name, rates.name, time, *(e(indices) for e in ends))
        parts = [self.function(part, bound) for part in node.args]
        meanings: dict[type, Callable[..., sympy.Expr]] = {
            notation.At: self.at,
            notation.Replaced: self._replaced,
            notation.NthRoot: lambda k, x, polynomial: self.roots(x, polynomial)[k],
            notation.OverRoots: self._over_roots,
        }
        meaning = meanings.get(type(node), lambda *arguments: _rebuilt(node.func, arguments))
        return lambda indices: meaning(*[part(indices) for part in parts])

    def exponentials(self, time: sympy.Symbol) -> Exponentials:
        return self._exponentials.setdefault(time, Exponentials(time, self.where))

    def _varying(self, expression: sympy.Expr, variable: sympy.Symbol) -> Where:
        return depending_on(needed([expression], self.where), [variable])

    def at(self, expression: sympy.Expr, variable: sympy.Symbol, value: sympy.Expr) -> sympy.Expr:
        return self._copied(expression, variable, {variable: value})

    def _copied(self, expression: sympy.Expr, variable: sympy.Symbol, values: Where) -> sympy.Expr:
        """With these values, and a copy of each other abbreviation that holds the variable."""

        def substituted(node: sympy.Expr) -> sympy.Expr:
            calls = (call for call in node.atoms(sympy.cos, sympy.sin, sympy.Pow) if call.has(*values))
            tidied = {call: _tidied(call, call.args[0].xreplace(values)) for call in calls}
            return node.xreplace(values | {call: form for call, form in tidied.items() if form is not None})

        for symbol, definition in self._varying(expression, variable).items():
            if symbol not in values:
                values[symbol] = self._numbered(substituted(definition), symbol.name)
        return substituted(expression)

    def _replaced(
        self, expression: sympy.Expr, time: sympy.Symbol, x: sympy.Symbol, function: sympy.Expr
    ) -> sympy.Expr:
        terms = []
        for (rate, order), coefficient in self.exponentials(time).terms(expression).items():
            derivative = (
                function.args[0 if rate == 0 else -1] if isinstance(function, notation.AtZero) else function
            )
            if order:
                plain = derivative.xreplace(resolved(self._varying(derivative, x)))
                derivative = sympy.powsimp((-1) ** order * plain.diff(x, order), combine="exp")
            terms.append(coefficient * self.at(derivative, x, -rate))
            self._charge(cost(coefficient) // _SHORT)
        return _real(sympy.Add(*terms), self.where)

    def _coefficients(self, node: sympy.Expr, x: sympy.Symbol) -> list[sympy.Expr]:
        """Those of a polynomial in x, from the constant, each with a name."""
        if (node, x) not in self._polynomials:
            varying = self._varying(node, x)
            inner = {s: self._in_powers(varying[s], x) for s in varying if node.has(s)}
            terms = Exponentials(x, {}).terms(node.xreplace(inner))
            powers = range(max(power for _, power in terms) + 1)
            self._polynomials[node, x] = [
                self._coefficient(terms.get((sympy.S.Zero, power), sympy.S.Zero)) for power in powers
            ]
        return self._polynomials[node, x]

    def _coefficient(self, value: sympy.Expr) -> sympy.Expr:
        """In few parameters it is short when multiplied out, and far quicker to evaluate than when nested."""
        added = self.where.keys() - self.indexed.where.keys()
        plain = value.xreplace({symbol: self.where[symbol] for symbol in value.free_symbols & added})
        is_short = len(plain.free_symbols) <= _FEW_SYMBOLS and plain.free_symbols.isdisjoint(added)
        return self._numbered(sympy.expand(plain) if is_short else value, "c")

    def _in_powers(self, node: sympy.Expr, x: sympy.Symbol) -> sympy.Expr:
        return sympy.Add(*(c * x**power for power, c in enumerate(self._coefficients(node, x))))

    def roots(self, x: sympy.Symbol, polynomial: sympy.Expr) -> list[sympy.Expr]:
        *lower, leading = self._coefficients(polynomial, x)
        monic = [self._coefficient(coefficient / leading) for coefficient in lower]
        return [self._numbered(Root(k + 1, *monic), x.name) for k in range(len(monic))]

    def _over_roots(self, term: sympy.Expr, x: sympy.Symbol, polynomial: sympy.Expr) -> sympy.Expr:
        # sympy evaluates a nested recurrence in exponential time, so polynomials are written out in powers.
        varying = self._varying(term, x)
        flat: Where = {}
        for symbol, definition in varying.items():
            inner = definition.free_symbols & varying.keys()
            is_linear = not any(power.base in inner for power in definition.atoms(sympy.Pow))
            if inner <= flat.keys() and is_linear and definition.is_polynomial(x, *inner):
                flat[symbol] = self._numbered(self._in_powers(definition, x), symbol.name)
        term = self._copied(term, x, flat) if flat else term
        return sympy.Add(*(self._numbered(self.at(term, x, root), "u") for root in self.roots(x, polynomial)))

    def _paths(self, stays: str, rates: str, source: int, target: int) -> Iterator[list[sympy.Expr]]:
        """The product of a path's rates, and then the entry of each block that it stays in."""
        blocks = self.indexed.items[stays]
        table = self.indexed.items[rates]
        assert isinstance(blocks, Blocks)
        assert isinstance(table, Table)
        block_of = {state: states for states, _ in blocks.blocks for state in states}
        exits = defaultdict(list)
        for (a, b), rate in table.cells.items():
            exits[block_of[a]].append((a, b, rate))
        useful = {block_of[target]}
        while (
            more := {k for k, out in exits.items() if any(block_of[b] in useful for _, b, _ in out)} - useful
        ):
            useful |= more

        def stay(a: int, b: int) -> sympy.Expr:
            return self.worked_out(stays, (a, b))

        def onward(state: int) -> Iterator[list[sympy.Expr]]:
            if target in block_of[state]:
                yield [sympy.S.One, stay(state, target)]
            for a, b, rate in exits[block_of[state]]:
                if block_of[b] in useful:
                    yield from ([rate * product, stay(state, a), *rest] for product, *rest in onward(b))

        return onward(source)

    def _over_paths(self, stays: str, rates: str, time: sympy.Symbol, source: int, target: int) -> sympy.Expr:
        exponentials = self.exponentials(time)
        constants = resolved(self.indexed.where)
        by_value: dict[sympy.Expr, sympy.Expr] = {}
        by_form: dict[sympy.Expr, sympy.Expr] = {}

        def node(rate: sympy.Expr) -> sympy.Expr:
            """Blocks may write one eigenvalue in two ways."""
            if rate not in by_form:
                by_form[rate] = by_value.setdefault(sympy.expand(rate.xreplace(constants)), rate)
            return by_form[rate]

        weights = defaultdict(list)
        for product, *entries in self._paths(stays, rates, source, target):
            for choice in itertools.product(*(exponentials.terms(part).items() for part in entries)):
                self._charge(len(choice) ** 2 // _SHORT + 1)
                nodes = Counter(node(rate) for (rate, order), _ in choice for _ in range(order + 1))
                factors = (math.factorial(order) * coefficient for (_, order), coefficient in choice)
                weights[tuple(nodes.items())].append(sympy.Mul(product, *factors))
        terms = (
            sympy.Add(*group) * divided_difference(dict(nodes), time) for nodes, group in weights.items()
        )
        return _real(sympy.Add(*terms), self.where)


def expanded(
    indexed: Indexed,
    positions: Iterable[Position],
    taken: Iterable[sympy.Symbol] = (),
    most: int = MOST_TERMS,
) -> tuple[list[sympy.Expr], Where]:
    """The head's entries at these positions, and their abbreviations."""
    expansion = Expansion(indexed, taken, most)
    entries = [expansion.worked_out(indexed.head, position) for position in positions]
    return entries, needed(entries, expansion.where)
