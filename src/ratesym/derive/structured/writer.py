"""The names, rules and tables of one indexed formula while it is being written."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.indexed.notation import Blocks, Indexed, Item, Position, Rule, Sentence, Table, entry
from ratesym.algebra.linear import flattened
from ratesym.algebra.special import is_rational
from ratesym.algebra.structure.block import ZERO, Block
from ratesym.algebra.structure.kinds import Structure
from ratesym.algebra.structure.recognition import structure_of
from ratesym.core.names import natural_order
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition

Made = TypeVar("Made")
Symbols = tuple[sympy.Symbol, ...]

MATRIX_NAMES = ("X", "Y", "Z", "U", "V", "N", "R", "S")
# An expression with more symbols and numbers than this gets a name in a rule, or as the rate of a part.
_LONG_IN_A_RULE = 3
_LONG_RATE = 12


def _labels_in(structure: Structure) -> set[str]:
    fields = flattened([value if isinstance(value, tuple) else [value] for value in vars(structure).values()])
    return {label for value in fields if isinstance(value, Block) for label in value.labels}


class Writer:
    def __init__(self, analysis: Analysis, taken: Sequence[str] = ()) -> None:
        analysis.renew_budget()
        self.analysis = analysis
        self.presenter = analysis.presenter(taken)
        self.items: dict[str, Item] = {}
        self._made: dict[Hashable, Any] = {}
        # An index must not be taken for the label of a state, or of a part of one.
        labels = _labels_in(analysis.structure) if analysis.structure else set()
        self.i, self.j, self.k, self.m = (
            self.symbol(*(letter for letter in letters if letter not in labels), letters[0] + "'")
            for letters in ("iamxr", "jbhys", "kmrhz", "mlhrv")
        )

    def name(self, *choices: str) -> str:
        return self.presenter.namer.fresh(*choices)

    def symbol(self, *choices: str) -> sympy.Symbol:
        return sympy.Symbol(self.name(*choices))

    def once(self, key: Hashable, make: Callable[[], Made]) -> Made:
        if key not in self._made:
            self._made[key] = make()
        return self._made[key]

    def subscripted(self, index: sympy.Symbol, count: int) -> Symbols:
        return tuple(
            self.once((index, k), lambda k=k: self.symbol(f"{index.name}_{k}"))  # type: ignore[misc]
            for k in range(1, count + 1)
        )

    def structure(self, block: Block) -> Structure | None:
        return self.once(("structure", block), lambda: structure_of(block, self.analysis.arithmetic))

    def brief(self, value: sympy.Expr, *stems: str) -> sympy.Expr:
        return value if cost(value) <= _LONG_IN_A_RULE else self.presenter.numbered(value, *stems)

    def add(self, item: Item, *choices: str) -> str:
        """The item's name. An equal one keeps the name that it has."""
        known = next((name for name, other in self.items.items() if other == item), None)
        name = known or self.name(*choices)
        self.items[name] = item
        return name

    def show_in(self, name: str, *variables: sympy.Symbol) -> None:
        """Have a rule or table printed as a function of the variables."""
        item = self.items[name]
        assert not isinstance(item, Blocks)
        self.items[name] = replace(item, variables=variables)

    def function(self, indices: Symbols, body: sympy.Expr, *choices: str) -> Callable[..., sympy.Expr]:
        """A rule for whole numbers, as a function that refers to it."""
        name = self.add(Rule(tuple((index,) for index in indices), body), *choices)
        return lambda *arguments: entry(name, *arguments)

    def listing(
        self, labels: Sequence[str], values: Sequence[sympy.Expr], *choices: str
    ) -> Callable[[sympy.Expr], sympy.Expr]:
        """A table of one axis, as a function that refers to it. Equal values need no table."""
        if len(set(values)) == 1:
            value = self.brief(values[0], *choices)
            return lambda _: value
        name = self.add(Table(1, tuple(labels), {(k,): value for k, value in enumerate(values)}), *choices)
        return lambda index: entry(name, index)

    def definition(self, block: Block, speed: sympy.Expr) -> Definition:
        """A part as a model of its own, with long rates named. What it loses goes to a last state."""

        def brief(rate: sympy.Expr) -> sympy.Expr:
            if not is_rational(rate):
                return rate
            sums = (
                factor
                for factor in sympy.Mul.make_args(rate)
                if factor.is_Add and len(factor.args) > _LONG_IN_A_RULE
            )
            rate = rate.xreplace({total: self.presenter.numbered(total, "S", "T") for total in sums})
            return self.presenter.numbered(rate, "q", "r") if cost(rate) > _LONG_RATE else rate

        moves = [{j: brief(rate) for j, rate in row.items()} for row in block.moves]
        labels = block.labels
        if block.has_losses:
            moves = [row | {block.size: brief(loss)} for row, loss in zip(moves, block.losses, strict=True)]
            moves.append({})
            labels += ("*" * (max(map(len, labels)) + 1),)
        return self.analysis.part(Block(labels, tuple(moves), (ZERO,) * len(labels)), speed)

    def indexed(self, head: str) -> Indexed:
        return Indexed(head, dict(self.items), dict(self.presenter.where))


def spaced(parts: Sequence[str | sympy.Expr], separator: str = ", ") -> Sentence:
    return tuple(piece for part in parts for piece in (separator, part))[1:]


def members(block: Block, states: Sequence[int]) -> str:
    return ", ".join(sorted((block.labels[state] for state in states), key=natural_order))


def legend_of_places(
    labels: Sequence[str], places: Sequence[Position], names: Sequence[Sequence[str]]
) -> Sentence:
    """How states are made of parts: an example if every label shows its parts, or else the whole list."""
    parts = [[axis[value] for axis, value in zip(names, place, strict=True)] for place in places]
    lines = [f"{label} is ({', '.join(own)})" for label, own in zip(labels, parts, strict=True)]

    def shows(label: str, own: list[str]) -> bool:
        return sorted(filter(str.isalnum, label)) == sorted(filter(str.isalnum, "".join(own)))

    if all(map(shows, labels, parts, strict=False)):
        example = max(range(len(labels)), key=lambda k: (len(set(parts[k])), -k))
        return (f"For example, {lines[example]}.",)
    return (f"State {'; '.join(sorted(lines, key=natural_order))}.",)
