"""Checks of formulas that were made from others by substitution or arithmetic."""

import itertools
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field

import sympy
from sympy.core.function import AppliedUndef

from ratesym.algebra.abbreviations import Definitions, Where, cost, needed, resolved
from ratesym.algebra.field import Rows
from ratesym.algebra.linear import flattened
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import is_rational
from ratesym.checks.certificate import Certificate, Certified, agree
from ratesym.checks.facts import Facts
from ratesym.core.errors import TooLargeError

Index = tuple[str, ...]
Axes = Sequence[Sequence[str]]

_LONGEST_ARGUMENT = 600


@dataclass(frozen=True)
class Context:
    """Abbreviations, sets of frequencies and positive symbols, under which to compare expressions."""

    where: Definitions
    simplices: Sequence[Simplex]
    positive: frozenset[sympy.Symbol]

    @property
    def sums(self) -> Where:
        return {s: value for simplex in self.simplices for s, value in simplex.elimination().items()}

    def _attempts(self, sides: list[sympy.Expr]) -> Iterator[tuple[Where, list[sympy.Expr]]]:
        """An identity that holds with abbreviations left free is both stronger and quicker."""
        where = needed(sides, self.where)
        yield (
            self.sums | {s: x for s, x in where.items() if x.is_Add and all(y.is_Symbol for y in x.args)},
            sides,
        )
        yield self.sums | {s: x for s, x in where.items() if x.is_polynomial()}, sides
        yield self.sums | where, sides
        values = resolved(self.sums | where)
        for by_terms in (True, False):
            yield {}, [_with_plain_arguments(side.xreplace(values), by_terms) for side in sides]

    def equal(self, left: Sequence[sympy.Expr], right: Sequence[sympy.Expr]) -> bool:
        pairs = [(a, b) for a, b in dict.fromkeys(zip(left, right, strict=True)) if a != b]
        refusal = None
        for definitions, sides in self._attempts(flattened(pairs)):
            try:
                if Facts(definitions, self.positive).equal(sides[::2], sides[1::2]):
                    return True
            except TooLargeError as error:
                refusal = error
        if refusal:
            raise refusal
        return False


def _with_plain_arguments(node: sympy.Expr, by_terms: bool) -> sympy.Expr:
    """With one form for the equal arguments of functions. In an exponent, each divisor is a symbol."""
    if (
        is_rational(node)
        or not isinstance(node, sympy.Expr)
        or isinstance(node, sympy.RootSum | sympy.Piecewise)
    ):
        return node
    parts = [_with_plain_arguments(part, by_terms) for part in node.args]
    if node.is_Add or node.is_Mul or (node.is_Pow and node.exp.is_Integer) or cost(node) > _LONGEST_ARGUMENT:
        return node.func(*parts)
    if not isinstance(node, sympy.exp):
        return node.func(*(sympy.factor(part) if is_rational(part) else part for part in parts))
    terms = sympy.Add.make_args(sympy.expand_mul(parts[0], deep=False)) if by_terms else parts
    exponent = sympy.Add(*(sympy.factor(term) if is_rational(term) else term for term in terms))
    below = (p for p in exponent.atoms(sympy.Pow) if p.base.is_Add and p.exp.is_Integer and p.exp < 0)
    return sympy.exp(exponent.xreplace({p: sympy.Symbol(f"1/({p.base})") ** -p.exp for p in below}))


def is_renaming(original: Definitions, changes: Definitions, context: Context) -> bool:
    """Whether each old abbreviation is replaced by something that has its definition."""
    if not original.keys() <= changes.keys():
        return False
    stated = [context.where.get(changes[symbol], changes[symbol]) for symbol in original]
    expected = [definition.xreplace(changes) for definition in original.values()]
    pairs = [(a, b) for symbol, a, b in zip(original, stated, expected, strict=True) if changes[symbol] != b]
    return context.equal([a for a, _ in pairs], [b for _, b in pairs])


@dataclass(frozen=True, eq=False)
class Operand:
    """A certified formula, and what stands for its symbols. One that `is_given` is plain data."""

    formula: Certified
    axes: Axes
    changes: Definitions
    is_given: bool = False

    def reader(self, axes: Axes) -> Callable[[Index], sympy.Expr]:
        """Its entries by label. Plain data takes its labels from the last of these axes."""
        labels = axes[len(axes) - len(self.axes) :] if self.is_given else self.axes
        entries = (entry.xreplace(self.changes) for entry in flattened(self.formula.rows))
        table = dict(zip(itertools.product(*labels), entries, strict=True))
        return lambda index: table[index[len(index) - len(labels) :]]

    def keeps_parameters(self, values: Definitions) -> bool:
        """Whether each parameter has the value asked for, or else its own name."""
        changed = {s: x for s, x in self.changes.items() if s not in self.formula.where and s not in values}
        return all(self.changes.get(s) == x for s, x in values.items()) and all(
            isinstance(s, AppliedUndef) or x.is_Symbol for s, x in changed.items()
        )


@dataclass(frozen=True, eq=False)
class IsCombination(Certificate):
    """Each entry is what the `operation` makes of the operands' entries, once `values` are put in."""

    operation: str | sympy.Lambda
    operands: tuple[Operand, ...]
    axes: Axes
    names: Definitions
    simplices: Sequence[Simplex]
    positive: frozenset[sympy.Symbol]
    values: Mapping[sympy.Symbol, sympy.Expr] = field(default_factory=dict)

    @property
    def is_definition(self) -> bool:
        return all(x.formula.certificate.is_definition for x in self.operands if not x.is_given)

    def _product(self) -> Callable[[Index], sympy.Expr]:
        left, right = self.operands
        inner = right.axes[0] if left.is_given else left.axes[-1]
        split = len(left.axes) - 1
        first = left.reader([*self.axes[:split], inner])
        second = right.reader([inner, *self.axes[split:]])
        return lambda at: sympy.Add(*(first((*at[:split], k)) * second((k, *at[split:])) for k in inner))

    def _rule(self) -> Callable[[Index], sympy.Expr]:
        if self.operation == "@":
            return self._product()
        x, y, *_ = [operand.reader(self.axes) for operand in self.operands] * 2
        own = self.operands[0].axes
        if isinstance(function := self.operation, sympy.Lambda):
            return lambda at: function(x(at))
        rules: dict[str, Callable[[Index], sympy.Expr]] = {
            "substitution": x,
            "+": lambda at: x(at) + y(at),
            "-": lambda at: x(at) - y(at),
            "*": lambda at: x(at) * y(at),
            "/": lambda at: x(at) / y(at),
            "**": lambda at: x(at) ** y(at),
            "transpose": lambda at: x(at[::-1]),
            "trace": lambda _: sympy.Add(*(x((k, k)) for k in own[0])),
            "sum": lambda _: sympy.Add(*map(x, itertools.product(*own))),
            "sum of each row": lambda at: sympy.Add(*(x((*at, k)) for k in own[1])),
            "sum of each column": lambda at: sympy.Add(*(x((k, *at)) for k in own[0])),
        }
        return rules[self.operation]

    def verify(self, rows: Rows, where: Definitions) -> bool:
        context = Context(self.names, self.simplices, self.positive)
        expected = list(map(self._rule(), itertools.product(*self.axes)))
        return (
            agree(where, self.names)
            and all(operand.keeps_parameters(self.values) for operand in self.operands)
            and all(is_renaming(x.formula.where, x.changes, context) for x in self.operands)
            and len(expected) == len(flattened(rows))
            and context.equal(flattened(rows), expected)
            and all(operand.is_given or operand.formula.holds for operand in self.operands)
        )
