"""exp(Q·time) as rules: each structure's own, in terms of those of its smaller blocks."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy

from ratesym.algebra.indexed.notation import (
    At,
    AtZero,
    Binomial,
    Blocks,
    Delta,
    Greatest,
    Least,
    OverOrders,
    OverPaths,
    Replaced,
    Rule,
    Sentence,
    Str,
    Table,
    Total,
    entry,
)
from ratesym.algebra.special import exponential
from ratesym.algebra.structure import kinds
from ratesym.algebra.structure.block import Block
from ratesym.checks.indexed.claim import Claim, Tabulated
from ratesym.checks.indexed.equation import SolvesForward, SymmetricPower
from ratesym.checks.indexed.joins import KroneckerSum, Switching, Triangular
from ratesym.checks.indexed.modes import SumOfModes
from ratesym.core.errors import TooLargeError
from ratesym.derive.structured import classes, paths
from ratesym.derive.structured.writer import MATRIX_NAMES, Symbols, Writer, legend_of_places, spaced
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis

ONE = sympy.S.One
# Gives a model's formula in a time variable, among a presenter's abbreviations.
Engine = Callable[[Analysis, sympy.Symbol], Formula]
_LEAVES = {
    kinds.Walk: (paths.walk, SumOfModes),
    kinds.Path: (paths.birth_death, SumOfModes),
    kinds.Stages: (paths.stages, SolvesForward),
    kinds.Group: (paths.fourier, SolvesForward),
}


@dataclass(frozen=True, eq=False)
class Solved:
    """A block with the claim about its rule. It was solved by `formula`, as a `leaf`, or from its `parts`."""

    claim: Claim
    structure: kinds.Structure | None = None
    parts: tuple[Solved, ...] = ()
    formula: Formula | None = None
    leaf: paths.Leaf | None = None


def count_legend(writer: Writer, copies: kinds.Copies, indices: Symbols) -> Sentence:
    order = [label for _, label in sorted(zip(copies.coordinates, copies.block.labels, strict=True))]
    text = f" for how many of the {copies.count} copies are in state {copies.base.labels[1]}."
    if order != list(map(str, range(len(order)))):
        text += f" From none to all, the states are {', '.join(order)}."
    return (*spaced(indices, " and "), " stands" if len(indices) == 1 else " stand", text)


def parts_legend(
    writer: Writer, structure: kinds.Parts | kinds.Copies | kinds.HiddenClasses, index: sympy.Symbol
) -> Sentence:
    match structure:
        case kinds.Parts():
            names = [part.labels for part in structure.parts]
            words = " has the independent parts ("
        case kinds.Copies():
            names = [structure.base.labels] * structure.count
            words = " has its copies, in any order, in the states ("
        case kinds.HiddenClasses():
            names = [structure.base.labels, structure.switching.labels]
            words = " is a visible state and a hidden class, ("
    places = legend_of_places(structure.block.labels, structure.coordinates, names)
    return ("State ", index, words, *spaced(writer.subscripted(index, len(names))), "). ", *places)


class Solver:
    """`engine` solves the blocks that have no structure. With `for_eigenvalues`, it gives those instead."""

    def __init__(self, writer: Writer, engine: Engine, for_eigenvalues: bool = False) -> None:
        self.writer = writer
        self._engine = engine
        self._for_eigenvalues = for_eigenvalues

    def part(self, block: Block, time: sympy.Symbol, scale: sympy.Expr, *choices: str) -> Solved:
        def solve() -> Solved:
            name = self.writer.name(*choices, *MATRIX_NAMES)
            if structure := self.writer.structure(block):
                try:
                    return self.joined(structure, name, time, scale)
                except TooLargeError:
                    self.writer.analysis.renew_budget()
            return self._tabulated(block, name, time, scale)

        return self.writer.once((block, time, scale), solve)

    def _tabulated(self, block: Block, name: str, time: sympy.Symbol, scale: sympy.Expr) -> Solved:
        definition = self.writer.definition(block, scale)
        try:
            formula = self._engine(Analysis(definition), time)
        except TooLargeError:
            raise TooLargeError(f"A part with {block.size} states has no closed form.") from None
        span = range(block.size)
        if not self._for_eigenvalues:
            cells = {(i, j): formula.expr[i, j] for i in span for j in span}
            self.writer.items[name] = Table(2, block.labels, cells)
        rates = [row[: block.size] for row in definition.rates[: block.size]]
        return Solved(Tabulated(name, rates, time, scale, (), formula.certified()), formula=formula)

    def joined(self, structure: kinds.Structure, name: str, time: sympy.Symbol, scale: sympy.Expr) -> Solved:
        leaf = None
        parts: list[Solved] = []
        extra = []
        kind: type[Claim]
        match structure:
            case kinds.Parts():
                kind = KroneckerSum
                rule, parts = self._product(structure, time, scale)
            case kinds.Copies():
                kind = SymmetricPower
                parts = [self.part(structure.base, time, scale)]
                extra = [structure.coordinates]
                rule = self._symmetric_power(structure, parts[0].claim.name)
            case kinds.HiddenClasses():
                kind = Switching
                rule, parts = self._switching(structure, time, scale)
            case kinds.StateClasses():
                kind = SolvesForward
                if structure.lumped.size > 1:
                    parts = [self.part(structure.lumped, time, scale, "L")]
                rule = classes.by_weight(
                    self.writer, structure, parts[0].claim.name if parts else None, time, scale
                )
            case kinds.TwoLevels():
                kind = SolvesForward
                rule = classes.by_levels(self.writer, structure, time, scale)
            case kinds.OneWay():
                kind = Triangular
                rule, parts = self._over_paths(structure, time, scale)
            case _:
                theorem, kind = _LEAVES[type(structure)]
                leaf = theorem(self.writer, structure, time, scale)  # type: ignore[operator]
                rule = leaf.transition
        self.writer.items[name] = rule
        claims = list(dict.fromkeys(part.claim for part in parts))
        claim = kind(name, structure.block.matrix, time, scale, claims, *extra)
        return Solved(claim, structure, tuple(parts), leaf=leaf)

    def _in_parts(
        self,
        structure: kinds.Parts | kinds.Copies | kinds.HiddenClasses,
        body: Callable[[Symbols, Symbols], sympy.Expr],
    ) -> Rule:
        writer = self.writer
        count = len(structure.coordinates[0])
        if count == 1:
            indices = (writer.i,), (writer.j,)
            return Rule(indices, body(*indices), structure.block.labels, structure.coordinates)
        sources, targets = (writer.subscripted(index, count) for index in (writer.i, writer.j))
        legend = (parts_legend(writer, structure, writer.i),)
        return Rule(
            (sources, targets), body(sources, targets), structure.block.labels, structure.coordinates, legend
        )

    def _shown_in(self, solved: Solved, *variables: sympy.Symbol) -> None:
        if not self._for_eigenvalues:
            self.writer.show_in(solved.claim.name, *variables)

    def _product(
        self, structure: kinds.Parts, time: sympy.Symbol, scale: sympy.Expr
    ) -> tuple[Rule, list[Solved]]:
        writer = self.writer
        pairs = list(zip(structure.parts, structure.speeds, strict=True))
        with_speeds = {part for part, speed in pairs if speed != 1}
        own_time = writer.symbol("tau", "s", "z") if with_speeds else time
        parts = [self.part(part, own_time if part in with_speeds else time, scale) for part, _ in pairs]

        def body(sources: Symbols, targets: Symbols) -> sympy.Expr:
            factors = [exponential(-scale * writer.brief(structure.block.losses[0], "mu", "e") * time)]
            for solved, (part, speed), i, j in zip(parts, pairs, sources, targets, strict=True):
                factors.append(entry(solved.claim.name, i, j))
                if part in with_speeds:
                    self._shown_in(solved, own_time)
                    factors[-1] = At(factors[-1], own_time, writer.brief(speed, "r", "rho") * time)
            return sympy.Mul(*factors)

        return self._in_parts(structure, body), parts

    def _symmetric_power(self, copies: kinds.Copies, base: str) -> Rule:
        if copies.base.size == 2:
            return self._counts(copies, base)

        def body(sources: Symbols, targets: Symbols) -> sympy.Expr:
            if copies.count > 2:
                return OverOrders(Str(base), *sources, *targets)
            straight, crossed = (
                entry(base, sources[0], first) * entry(base, sources[1], second)
                for first, second in (targets, targets[::-1])
            )
            return straight + (1 - Delta(*targets)) * crossed

        return self._in_parts(copies, body)

    def _counts(self, copies: kinds.Copies, base: str) -> Rule:
        """Of the i copies in the second state k stay, and j - k of the others arrive."""
        writer = self.writer
        i, j, k, m = writer.i, writer.j, writer.k, writer.m
        arrive, stay = (
            writer.function(
                (m, k), Binomial(m, k) * entry(base, a, 1) ** k * entry(base, a, 0) ** (m - k), *names
            )
            for a, names in enumerate([("g", "f", "y"), ("s", "f", "z")])
        )
        term = stay(i, k) * arrive(copies.count - i, j - k)
        body = Total(term, k, Greatest(0, i + j - copies.count), Least(i, j))
        counts = tuple((sum(content),) for content in copies.coordinates)
        return Rule(((i,), (j,)), body, copies.block.labels, counts, (count_legend(writer, copies, (i, j)),))

    def _switching(
        self, hidden: kinds.HiddenClasses, time: sympy.Symbol, scale: sympy.Expr
    ) -> tuple[Rule, list[Solved]]:
        """A class's process loses x times its speed. That makes exp((S - x·D)·time)."""
        writer = self.writer
        x = writer.symbol("x", "y", "z")
        own_time = writer.symbol("tau", "s", "z")
        base = self.part(hidden.base, own_time, ONE)
        losing = replace(
            hidden.switching, losses=tuple(x * writer.brief(r, "r", "rho") for r in hidden.speeds)
        )
        parts = [base, self._tabulated(losing, writer.name("M", *MATRIX_NAMES), time, scale)]
        self._shown_in(parts[1], x)
        # Among three classes or more, eigenvalues may meet at x = 0, where the general form is then 0/0.
        if self._for_eigenvalues or hidden.switching.size > 2:
            parts.append(self.part(hidden.switching, time, scale))

        def body(sources: Symbols, targets: Symbols) -> sympy.Expr:
            general, *at_zero = (entry(part.claim.name, sources[1], targets[1]) for part in parts[1:])
            function = AtZero(*at_zero, x, 1, general) if at_zero else general
            return Replaced(entry(base.claim.name, sources[0], targets[0]), own_time, x, function)

        return self._in_parts(hidden, body), parts

    def _over_paths(
        self, structure: kinds.OneWay, time: sympy.Symbol, scale: sympy.Expr
    ) -> tuple[Rule, list[Solved]]:
        writer = self.writer
        block = structure.block
        parts = []
        stays: list[tuple[tuple[int, ...], str | sympy.Expr]] = []
        for states, part in zip(structure.classes[::-1], structure.parts[::-1], strict=True):
            if part.size > 1:
                parts.append(self.part(part, time, scale))
                stays.append((states, parts[-1].claim.name))
            else:
                (loss,) = part.losses
                name = (
                    writer.presenter.define(loss, *(f"{x}_{'_'.join(part.labels[0].split())}" for x in "arx"))
                    if loss.is_Add
                    else loss
                )
                stays.append((states, exponential(-scale * writer.brief(name, "a", "r") * time)))
        class_of = {state: states for states in structure.classes for state in states}
        crossings = {(a, b): scale * block.rate(a, b) for a, b in block.edges if b not in class_of[a]}
        rates = writer.add(Table(2, block.labels, crossings), "R", "C", "S")
        diagonal = writer.add(Blocks(block.labels, tuple(stays)), "E", "D", "F")
        body = OverPaths(Str(diagonal), Str(rates), time, writer.i, writer.j)
        return Rule(((writer.i,), (writer.j,)), body, block.labels), parts
