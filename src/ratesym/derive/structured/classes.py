"""The rules for rates that depend only on the target and on classes of states."""

from collections.abc import Callable, Sequence

import sympy

from ratesym.algebra.abbreviations import cost
from ratesym.algebra.indexed.notation import Delta, Rule, entry
from ratesym.algebra.special import exponential
from ratesym.algebra.structure.block import Block
from ratesym.algebra.structure.kinds import StateClasses, TwoLevels
from ratesym.derive.structured.writer import Writer, members

Body = Callable[[sympy.Symbol, sympy.Symbol], sympy.Expr]


def _with_classes(writer: Writer, block: Block, classes: Sequence[Sequence[int]], body: Body) -> Rule:
    """`body` gets the symbols for the classes of i and j."""
    stem = writer.once("class", lambda: writer.name("c", "g", "h"))
    source = writer.once((stem, writer.i), lambda: writer.symbol(f"{writer.i}_{stem}"))
    target = writer.once((stem, writer.j), lambda: writer.symbol(f"{writer.j}_{stem}"))
    class_of = {state: c for c, states in enumerate(classes) for state in states}
    listed = "; ".join(f"{c + 1} has {members(block, states)}" for c, states in enumerate(classes))
    legend = (source, " is the class of state ", writer.i, f". Class {listed}.")
    coordinates = tuple((state, class_of[state]) for state in range(block.size))
    indices = (writer.i, source), (writer.j, target)
    return Rule(indices, body(source, target), block.labels, coordinates, (legend,))


def by_weight(
    writer: Writer, structure: StateClasses, lumped: str | None, time: sympy.Symbol, scale: sympy.Expr
) -> Rule:
    """A state that has been forgotten is drawn by weight, from whatever class the process is then in.

    `lumped` names the rule for the classes' own process, if there are several.
    """
    i, j = writer.i, writer.j
    block = structure.block
    classes = structure.lumped.labels
    names = ("pi", "p", "w") if structure.totals == (1,) else ("w", "g", "y")
    weight = writer.listing(block.labels, structure.weights, *names)
    total = writer.listing(classes, structure.totals, "W", "Z")
    decays = []
    for c, (rate, excess) in enumerate(zip(structure.decays, structure.excesses, strict=True)):
        rest = writer.analysis.arithmetic.form(rate - excess * structure.totals[c])
        decays.append(min([rate, rest + excess * total(c)], key=cost))
    decay = writer.listing(classes, decays, "q", "r", "nu")
    if lumped is None:
        share = weight(j) / total(0)
        staying = exponential(-scale * writer.brief(block.losses[0], "mu", "e") * time)
        forgetting = exponential(-scale * decay(0) * time)
        return Rule(((i,), (j,)), share * staying + (Delta(i, j) - share) * forgetting, block.labels)

    def body(source: sympy.Symbol, target: sympy.Symbol) -> sympy.Expr:
        share = weight(j) / total(target)
        forgetting = exponential(-scale * decay(target) * time)
        return (
            share * entry(lumped, source, target) + (Delta(i, j) - Delta(source, target) * share) * forgetting
        )

    return _with_classes(writer, block, structure.classes, body)


def level_totals(
    writer: Writer, structure: TwoLevels
) -> tuple[sympy.Expr, list[sympy.Expr], list[sympy.Expr]]:
    """The sum of all the common rates, and each class's sums of its common and of its extra rates."""
    total = writer.analysis.arithmetic.total
    common, extra = (
        [total(rates[state] for state in states) for states in structure.classes]
        for rates in (structure.common, structure.extra)
    )
    return writer.brief(total(structure.common), "R", "T"), common, extra


def by_levels(writer: Writer, structure: TwoLevels, time: sympy.Symbol, scale: sympy.Expr) -> Rule:
    """The common rates draw a state afresh, and between such draws each class is an equal-input model."""
    i, j = writer.i, writer.j
    labels = structure.block.labels
    classes = [str(c + 1) for c in range(len(structure.classes))]
    overall, common_totals, extra_totals = level_totals(writer, structure)
    common = writer.listing(labels, structure.common, "u", "f", "y")
    extra = writer.listing(labels, structure.extra, "v", "g", "z")
    common_total = writer.listing(classes, common_totals, "U", "F", "Y")
    extra_total = writer.listing(classes, extra_totals, "V", "G", "Z")

    def body(source: sympy.Symbol, target: sympy.Symbol) -> sympy.Expr:
        fast = overall + extra_total(target)
        limit = (common(j) + common_total(target) * extra(j) / overall) / fast
        slow = (Delta(source, target) - common_total(target) / overall) * extra(j) / extra_total(target)
        rest = Delta(i, j) - limit - slow
        return limit + slow * exponential(-scale * overall * time) + rest * exponential(-scale * fast * time)

    return _with_classes(writer, structure.block, structure.classes, body)
