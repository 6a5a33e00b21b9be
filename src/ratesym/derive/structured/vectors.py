"""The eigenvalues and the stationary distribution of a structure, from those of its smaller blocks."""

import itertools
from collections.abc import Callable

import sympy

from ratesym.algebra.indexed.notation import (
    At,
    Binomial,
    Blocks,
    Cases,
    Orders,
    Rule,
    Table,
    Total,
    entry,
)
from ratesym.algebra.structure import kinds
from ratesym.algebra.structure.block import Block
from ratesym.derive.structured import paths
from ratesym.derive.structured.classes import level_totals
from ratesym.derive.structured.joins import Solved, count_legend, parts_legend
from ratesym.derive.structured.writer import Writer, spaced
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis

# The formula behind each table that the engine filled, and the entry behind each cell.
Sources = dict[str, tuple[Formula, list[int]]]


def _table(values: list[sympy.Expr], labels: tuple[str, ...] = ()) -> Table:
    cells = {(k,): value for k, value in enumerate(values)}
    return Table(1, labels or tuple(map(str, range(len(values)))), cells)


class Eigenvalues:
    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.sources: Sources = {}
        self.names: dict[str, str] = {}

    def _of_part(self, solved: Solved) -> Callable[[sympy.Expr | int], sympy.Expr]:
        def write() -> str:
            name = self.writer.name("mu", "nu", "eta", "zeta", "xi", "chi")
            self.names[solved.claim.name] = name
            self.write(solved, name)
            return name

        name = self.writer.once(("eigenvalues", solved), write)
        return lambda index: entry(name, index)

    def write(self, solved: Solved, name: str) -> None:
        if solved.formula is None:
            self.writer.items[name] = solved.leaf.eigenvalues if solved.leaf else self._joined(solved)
            return
        # A state that collects losses adds a first eigenvalue of 0.
        count = solved.formula.shape[0]
        kept = list(range(count - len(solved.claim.rates), count))
        self.sources[name] = solved.formula, kept
        self.writer.items[name] = _table([solved.formula.expr[k] for k in kept])

    def _over(self, places: list[tuple[int, ...]], body: Callable[..., sympy.Expr], words: str = "") -> Rule:
        k = self.writer.k
        if len(places[0]) == 1:
            return Rule(((k,),), body(k))
        indices = self.writer.subscripted(k, len(places[0]))
        legend = (
            k,
            " counts the lists (",
            *spaced(indices),
            f"){words}, in dictionary order from {places[0]} to {places[-1]}.",
        )
        return Rule((indices,), body(*indices), coordinates=tuple(places), legend=(legend,))

    def _joined(self, solved: Solved) -> Rule | Table:
        structure = solved.structure
        scale = solved.claim.scale
        parts = list(map(self._of_part, solved.parts))
        spans = [range(len(part.claim.rates)) for part in solved.parts]
        match structure:
            case kinds.Parts():
                speeds = [self.writer.brief(speed, "r", "rho") for speed in structure.speeds]

                def total(*indices: sympy.Symbol) -> sympy.Expr:
                    terms = (speed * part(k) for speed, part, k in zip(speeds, parts, indices, strict=True))
                    return sympy.Add(*terms) - scale * structure.block.losses[0]

                return self._over(list(itertools.product(*spans)), total)
            case kinds.Copies() if structure.base.size == 2:
                return Rule(((self.writer.k,),), self.writer.k * parts[0](1))
            case kinds.Copies():
                choices = list(itertools.combinations_with_replacement(spans[0], structure.count))
                return self._over(choices, lambda *ks: sympy.Add(*map(parts[0], ks)), " that never fall")
            case kinds.HiddenClasses():
                base, general, at_zero = parts
                x = self.writer.items[solved.claim.name].expressions[0].args[2]
                self.writer.show_in(general(0).name, x)
                return self._over(
                    list(itertools.product(*spans[:2])),
                    lambda a, c: Cases(at_zero(c), a, 1, At(general(c), x, -base(a))),
                )
            case kinds.StateClasses():
                values = list(map(parts[0], spans[0])) if parts else [-scale * structure.lumped.losses[0]]
                for states, decay in zip(structure.classes, structure.decays, strict=True):
                    values += [-scale * self.writer.brief(decay, "q", "r", "nu")] * (len(states) - 1)
                return _table(values)
            case kinds.TwoLevels():
                overall, _, extras = level_totals(self.writer, structure)
                values = [sympy.S.Zero, *[-scale * overall] * (len(extras) - 1)]
                for states, extra in zip(structure.classes, extras, strict=True):
                    values += [-scale * (overall + extra)] * (len(states) - 1)
                return _table(values)
        assert isinstance(structure, kinds.OneWay)
        solved_parts = iter(zip(parts, spans, strict=True))
        values = []
        for block in structure.parts:
            values += map(*next(solved_parts), strict=False) if block.size > 1 else [-scale * block.losses[0]]
        return _table(values)


def shifted(item: Rule | Table | Blocks, shift: int) -> Rule | Table | Blocks:
    def moved(value: sympy.Expr) -> sympy.Expr:
        if not isinstance(value, Cases):
            return value + shift
        is_value = (k % 3 == 0 for k in itertools.count())
        return Cases(
            *(part + shift if flag else part for part, flag in zip(value.args, is_value, strict=False))
        )

    return item.with_expressions(moved)


# The structures whose stationary distribution has a rule.
WITH_STATIONARY_RULES = (kinds.Parts, kinds.Copies, kinds.HiddenClasses, kinds.Path)


def has_stationary_rule(structure: kinds.Structure | None) -> bool:
    return isinstance(structure, WITH_STATIONARY_RULES) and not isinstance(structure, kinds.Stages)


class Stationary:
    """For a matrix with one closed class. `engine` gives that of a block without a rule."""

    def __init__(self, writer: Writer, engine: Callable[[Analysis], Formula]) -> None:
        self.writer = writer
        self.sources: Sources = {}
        self._engine = engine

    def _of_part(self, block: Block) -> Callable[[sympy.Expr | int], sympy.Expr]:
        writer = self.writer

        def write() -> str:
            name = writer.name("p", "q", "r", "s", "u", "v", "y", "z")
            if (structure := writer.structure(block)) and has_stationary_rule(structure):
                writer.items[name] = self.rule(structure)
            else:
                formula = self._engine(Analysis(writer.definition(block, sympy.S.One)))
                self.sources[name] = formula, list(range(block.size))
                writer.items[name] = _table(list(formula.expr), block.labels)
            return name

        name = writer.once(("stationary", block), write)
        return lambda index: entry(name, index)

    def rule(self, structure: kinds.Structure) -> Rule:
        writer = self.writer
        j = writer.j
        labels = structure.block.labels
        match structure:
            case kinds.Walk():
                return paths.along(writer, structure, paths.walk_stationary(writer, structure), rank=1)
            case kinds.Path():
                weight = paths.birth_death_weight(writer, structure)
                total = Rule((), Total(weight(writer.m), writer.m, 0, len(labels) - 1))
                return paths.along(writer, structure, weight(j) / entry(writer.add(total, "W", "Z")), rank=1)
            case kinds.Copies() if structure.base.size == 2:
                one = self._of_part(structure.base)
                body = Binomial(structure.count, j) * one(1) ** j * one(0) ** (structure.count - j)
                counts = tuple((sum(content),) for content in structure.coordinates)
                return Rule(((j,),), body, labels, counts, (count_legend(writer, structure, (j,)),))
            case kinds.Copies():
                blocks = [structure.base] * structure.count
            case kinds.Parts():
                blocks = list(structure.parts)
            case kinds.HiddenClasses():
                blocks = [structure.base, structure.switching]
        assert isinstance(structure, kinds.Parts | kinds.Copies | kinds.HiddenClasses)
        indices = writer.subscripted(j, len(blocks))
        body = sympy.Mul(*(self._of_part(block)(index) for block, index in zip(blocks, indices, strict=True)))
        if isinstance(structure, kinds.Copies):
            body *= Orders(*indices)
        return Rule((indices,), body, labels, structure.coordinates, (parts_legend(writer, structure, j),))
