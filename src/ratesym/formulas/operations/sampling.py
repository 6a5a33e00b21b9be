"""Allowed values with no special structure, at which to try a formula's parts."""

from collections.abc import Iterable
from itertools import islice

import sympy

from ratesym.algebra.abbreviations import Where
from ratesym.algebra.samples import generic_points
from ratesym.codegen.parameters import Parameters
from ratesym.formulas.operations.naming import all_symbols


def sample_points(inputs: Parameters, extra: Iterable[sympy.Symbol] = (), count: int = 3) -> list[Where]:
    required = [
        requirement.value for requirement in inputs.requirements if not requirement.value.has(sympy.floor)
    ]
    points = list(islice(generic_points([*all_symbols(inputs), *extra], inputs.simplex, required), count))
    for point in points:
        for simplex in inputs.other_simplices:
            total = sum(abs(point[symbol]) for symbol in simplex.symbols)
            point.update({symbol: abs(point[symbol]) * simplex.total / total for symbol in simplex.symbols})
    return points
