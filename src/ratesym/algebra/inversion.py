"""Solving for a symbol by undoing one operation at a time."""

from collections.abc import Collection

import sympy


def solved(
    value: sympy.Expr, target: sympy.Expr, unknown: sympy.Symbol, varying: Collection[sympy.Symbol] = ()
) -> sympy.Expr | None:
    """The unknown such that value = target, or None if it stands in several places.

    `varying` are abbreviations that hide the unknown. Bases of powers must be positive.
    """
    moving = {unknown, *varying}
    node = value
    wanted = target
    while node != unknown:
        if node.is_Add:  # Terms that share their function of the unknown count as one.
            node = _gathered(node, moving)
        inner = [argument for argument in node.args if argument.has(*moving)]
        rest = [argument for argument in node.args if not argument.has(*moving)]
        if len(inner) == 1 and (node.is_Add or node.is_Mul):
            wanted = wanted - sympy.Add(*rest) if node.is_Add else wanted / sympy.Mul(*rest)
        elif isinstance(node, sympy.exp):
            wanted = sympy.log(wanted)
        elif node.is_Pow and inner == [node.base]:
            wanted = wanted ** (1 / node.exp)
        else:
            return None
        node = inner[0]
    return wanted


def _gathered(total: sympy.Expr, moving: set[sympy.Symbol]) -> sympy.Expr:
    weights: dict[sympy.Expr, sympy.Expr] = {}
    for term in total.args:
        weight, function = term.as_independent(*moving, as_Add=False)
        weights[function] = weights.get(function, 0) + weight
    return sympy.Add(*(weight * function for function, weight in weights.items()))
