"""The notation of an indexed formula. `expansion.py` says what each piece stands for."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import sympy

from ratesym.algebra.abbreviations import Where, needed

# The name of a rule or a table, as an argument.
Str = sympy.core.symbol.Str
Position = tuple[int, ...]
# Words and expressions that make a sentence.
Sentence = tuple["str | sympy.Expr", ...]


class Notation(sympy.Function):
    is_commutative = True


class Entry(Notation):
    """Entry(name, *indices): one value of a rule or a table."""

    @property
    def name(self) -> str:
        return self.args[0].name

    @property
    def indices(self) -> tuple[sympy.Expr, ...]:
        return self.args[1:]


def entry(name: str, *indices: sympy.Expr | int) -> Entry:
    return Entry(Str(name), *indices)


class Total(Notation):
    """Total(term, index, first, last): a sum, which is 0 if it has no terms."""

    # Printers then put it in brackets under a power or a fraction bar.
    precedence = 45


class Product(Notation):
    """Product(factor, index, first, last): a product, which is 1 if it has no factors."""


class Whole(Notation):
    """A function of indices whose value is a whole number."""


class Delta(Whole):
    """Delta(a, b): 1 if they are equal, and 0 otherwise."""


class Binomial(Whole):
    """Binomial(n, k): the number of ways to choose k of n."""


class Factorial(Whole):
    """Factorial(n)."""


class Remainder(Whole):
    """Remainder(a, n): a modulo n, from 0."""


class Least(Whole):
    """Least(a, b): the smaller."""


class Greatest(Whole):
    """Greatest(a, b): the larger."""


class Orders(Whole):
    """Orders(*indices): the number of distinct orders in which they can be listed."""


class Cases(Notation):
    """Cases(value, a, b, value, a, b, …, otherwise): the first value whose a is below its b."""

    @property
    def cases(self) -> list[tuple[sympy.Expr, sympy.Expr, sympy.Expr]]:
        return list(zip(self.args[:-1:3], self.args[1::3], self.args[2::3], strict=True))


class AtZero(Cases):
    """AtZero(value, x, 1, otherwise): the cases x = 0 and all others, for the function in a Replaced."""


class At(Notation):
    """At(entry, variable, value): a function of the variable, at that value."""


class Replaced(Notation):
    """Replaced(sum, time, x, g): the sum, multiplied out, with g(x) in place of each exp(-x·time).

    If the sum is exp(time·Q), that makes g(-Q). So time^m·exp(-x·time) becomes (-d/dx)^m g(x).
    """


class Slope(Notation):
    """Slope(expression, variable): a derivative that is worked out only for single entries."""


class NthRoot(Notation):
    """NthRoot(k, x, polynomial): root number k, from 0 and by falling real part."""


class OverRoots(Notation):
    """OverRoots(term, x, polynomial): the sum over the roots."""


class OverOrders(Notation):
    """OverOrders(A, i₁, …, j₁, …): the sum of A[i₁,j₁]·A[i₂,j₂]·… over the distinct orders of the j's."""

    @property
    def sides(self) -> tuple[tuple[sympy.Expr, ...], tuple[sympy.Expr, ...]]:
        count = len(self.args) // 2
        return self.args[1 : count + 1], self.args[count + 1 :]


class OverPaths(Notation):
    """OverPaths(X, q, time, i, j): the sum over paths from i to j of X ∗ q·X ∗ … ∗ q·X.

    X is block diagonal, the table q has the rates between its blocks, and ∗ is convolution in time.
    """


@dataclass(frozen=True)
class Rule:
    """A function of states or of whole numbers.

    `indices` has the symbols for each argument. With `coordinates`, an argument is a state, and these are
    its symbols' values. `legend` says so in words. `variables` are shown as further arguments.
    """

    indices: tuple[tuple[sympy.Symbol, ...], ...]
    body: sympy.Expr
    labels: tuple[str, ...] = ()
    coordinates: tuple[Position, ...] = ()
    legend: tuple[Sentence, ...] = ()
    variables: tuple[sympy.Symbol, ...] = ()

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [self.body]

    def with_expressions(self, change: Callable[[sympy.Expr], sympy.Expr]) -> Rule:
        return replace(self, body=change(self.body))


@dataclass(frozen=True)
class Table:
    """Values with `labels` on each of `rank` axes. `cells` are by position, and 0 where left out."""

    rank: int
    labels: tuple[str, ...]
    cells: Mapping[Any, sympy.Expr]
    variables: tuple[sympy.Symbol, ...] = ()

    @property
    def expressions(self) -> list[sympy.Expr]:
        return list(self.cells.values())

    def with_expressions(self, change: Callable[[sympy.Expr], sympy.Expr]) -> Table:
        return replace(self, cells={at: change(value) for at, value in self.cells.items()})


@dataclass(frozen=True)
class Blocks:
    """A block diagonal matrix. A block is a rule or table by name, or for one state an expression."""

    labels: tuple[str, ...]
    blocks: tuple[tuple[Position, str | sympy.Expr], ...]

    @property
    def is_diagonal(self) -> bool:
        return len(self.blocks) == len(self.labels)

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [entry(block) if isinstance(block, str) else block for _, block in self.blocks]

    def with_expressions(self, change: Callable[[sympy.Expr], sympy.Expr]) -> Blocks:
        changed = (
            (states, block if isinstance(block, str) else change(block)) for states, block in self.blocks
        )
        return replace(self, blocks=tuple(changed))


Item = Rule | Table | Blocks


def names_in(item: Item) -> list[str]:
    """The rules and tables that it refers to."""
    distinct = dict.fromkeys(item.expressions)
    found = (
        node.name for part in distinct for node in sympy.preorder_traversal(part) if isinstance(node, Str)
    )
    return list(dict.fromkeys(found))


@dataclass(frozen=True)
class Indexed:
    """The rule called `head`, the `items` that it refers to by name, and their abbreviations."""

    head: str
    items: Mapping[str, Item]
    where: Where = field(default_factory=dict)

    @property
    def expressions(self) -> list[sympy.Expr]:
        return [part for item in self.items.values() for part in item.expressions]

    def trimmed(self) -> Indexed:
        """With only what the head needs, each item after one that refers to it."""
        names = [self.head]
        for name in names:
            names += [other for other in names_in(self.items[name]) if other not in names]
        kept = replace(self, items={name: self.items[name] for name in names})
        return replace(kept, where=needed(kept.expressions, self.where))

    def depending_on(self, symbols: set[sympy.Symbol]) -> set[str]:
        """The items that hold one of the symbols, themselves or through others."""
        found = {
            name for name, item in self.items.items() if any(e.has(*symbols) for e in set(item.expressions))
        }
        while more := {n for n, item in self.items.items() if n not in found and found & {*names_in(item)}}:
            found |= more
        return found
