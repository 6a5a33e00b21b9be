"""Finding classes of states, where a rate depends only on its target and on the class of its source."""

import numpy
import sympy

from ratesym.algebra.structure.block import Arithmetic, Block
from ratesym.algebra.structure.graphs import numbered
from ratesym.algebra.structure.kinds import StateClasses, TwoLevels
from ratesym.core.names import natural_order


def _with_equal_rows(block: Block) -> list[list[int]]:
    """Groups in which any two states have the same rate to every third state, and the same loss."""
    span = range(block.size)
    keys = numbered([*(block.rate(i, j) for i in span for j in span), *block.losses])
    table = numpy.array(keys[: -block.size]).reshape(block.size, block.size)
    groups: list[list[int]] = []
    for state in span:
        differs = table != table[state]
        differs[:, state] = False
        numpy.fill_diagonal(differs, False)
        is_twin = ~differs.any(axis=1) & (numpy.array(keys[-block.size :]) == keys[state - block.size])
        if group := next((group for group in groups if is_twin[group].all()), None):
            group.append(state)
        else:
            groups.append([state])
    return groups


def _entered_alike(block: Block, arithmetic: Arithmetic, group: list[int]) -> list[dict[int, sympy.Expr]]:
    """The group's parts that every source enters in the same proportions, and their states' weights."""
    outside = set(range(block.size)) - set(group)
    inflows = [tuple(block.rate(source, target) for target in group) for source in sorted(outside)]
    inflows.append(tuple(block.rate(group[k - 1], target) for k, target in enumerate(group)))
    parts: dict[tuple[sympy.Expr, ...], dict[int, sympy.Expr]] = {}
    for state, rates in zip(group, zip(*dict.fromkeys(inflows), strict=True), strict=True):
        weight = next((rate for rate in rates if rate != 0), sympy.S.One)
        parts.setdefault(tuple(arithmetic.form(rate / weight) for rate in rates), {})[state] = weight

    def tidied(weights: list[sympy.Expr]) -> list[sympy.Expr]:
        """A state on its own may have any weight, so it keeps a name such as π_C."""
        return (
            weights
            if len(weights) == 1 and weights[0].is_Symbol
            else arithmetic.without_common_factor(weights)
        )

    return [dict(zip(part, tidied(list(part.values())), strict=True)) for part in parts.values()]


def state_classes(block: Block, arithmetic: Arithmetic) -> StateClasses | None:
    if len(groups := _with_equal_rows(block)) == block.size:
        return None
    parts = [part for group in groups for part in _entered_alike(block, arithmetic, group)]
    parts.sort(key=lambda part: min(natural_order(block.labels[state]) for state in part))
    classes = list(map(list, parts))
    weights = {state: weight for part in parts for state, weight in part.items()}
    if len(classes) == block.size:
        return None
    moves = []
    decays = []
    excesses = []
    for c, (first, *others) in enumerate(classes):
        flows = [arithmetic.total(block.rate(first, target) for target in group) for group in classes]
        moves.append({d: flow for d, flow in enumerate(flows) if d != c and flow != 0})
        entering = block.rate(classes[c - 1][0], first)
        returning = block.rate(others[0], first) if others else entering
        excesses.append(arithmetic.form((returning - entering) / weights[first]))
        decays.append(arithmetic.total([*block.moves[first].values(), block.losses[first], returning]))
    return StateClasses(
        block,
        tuple(map(tuple, classes)),
        tuple(weights[state] for state in range(block.size)),
        tuple(arithmetic.total(weights[state] for state in group) for group in classes),
        tuple(decays),
        tuple(excesses),
        Block(
            tuple(str(c + 1) for c in range(len(classes))),
            tuple(moves),
            tuple(block.losses[group[0]] for group in classes),
        ),
    )


def two_levels(block: Block, arithmetic: Arithmetic) -> TwoLevels | None:
    groups = _with_equal_rows(block)
    if block.has_losses or not 1 < len(groups) <= block.size / 2:
        return None
    common = {}
    extra = {}
    for group in groups:
        for k, state in enumerate(group):
            common[state], *others = {block.rate(other[0], state) for other in groups if other is not group}
            if others:
                return None
            # Any extra rate will do for a state on its own.
            within = block.rate(group[k - 1], state) if len(group) > 1 else 2 * common[state]
            extra[state] = arithmetic.form(within - common[state])
    if any(arithmetic.total(map(extra.get, group)) == 0 for group in groups) or not any(common.values()):
        return None
    span = range(block.size)
    return TwoLevels(
        block, tuple(map(tuple, groups)), tuple(map(common.get, span)), tuple(map(extra.get, span))
    )
