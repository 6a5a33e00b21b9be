"""How P(t) is computed: from its parts where Q has them, and otherwise as one matrix function."""

import itertools
import math
from dataclasses import replace
from functools import partial

import sympy

from ratesym.algebra.abbreviations import resolved
from ratesym.algebra.indexed.expansion import expanded
from ratesym.algebra.indexed.notation import Indexed, OverOrders, Rule, Str, Table
from ratesym.algebra.linear import flattened
from ratesym.algebra.steady import computable
from ratesym.algebra.structure.block import Block
from ratesym.algebra.structure.kinds import Copies, Parts
from ratesym.algebra.structure.recognition import MOST_STATES_IN_A_TABLE
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import MatrixFunction, Recipe, product_entries
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import t
lazy from ratesym.codegen.function import Function
lazy from ratesym.codegen.large import Ingredients, LargeFunction
lazy from ratesym.codegen.products import ProductFunction

# A program spells out every entry, and the rounding errors of its factors add up.
_MOST_STATES_OF_PARTS = 64
_MOST_STATES_OF_COPIES = 21
_MOST_COPIES = 8
# Above this many states, sharing the work on one Q beats the generated loops.
_MOST_STATES_FOR_LOOPS = 8


def _of_part(analysis: Analysis, part: Block, speed: sympy.Expr) -> MatrixFunction:
    function = Analysis(analysis.part(part)).matrix_function(speed * t)
    return replace(function, time=analysis.stable_scale * function.time)


def _factors(analysis: Analysis, structure: Parts) -> list[MatrixFunction]:
    """Equal parts get the same object."""
    pairs = list(zip(structure.parts, structure.speeds, strict=True))
    functions = {pair: _of_part(analysis, *pair) for pair in dict.fromkeys(pairs)}
    return [functions[pair] for pair in pairs]


def _in_parts(analysis: Analysis) -> Parts | Copies | None:
    definition = analysis.definition
    if len(definition.states) <= MOST_STATES_IN_A_TABLE or not definition.site_rates.is_equal:
        return None
    return analysis.structure if isinstance(analysis.structure, Parts | Copies) else None


def _from_parts(analysis: Analysis) -> tuple[list[sympy.Expr], list[MatrixFunction]] | None:
    structure = _in_parts(analysis)
    size = len(analysis.definition.states)
    if isinstance(structure, Parts) and size <= _MOST_STATES_OF_PARTS:
        factors = _factors(analysis, structure)
        return list(product_entries(factors, structure.coordinates)), list(dict.fromkeys(factors))
    if isinstance(structure, Copies) and size <= _MOST_STATES_OF_COPIES and structure.count <= _MOST_COPIES:
        base = _of_part(analysis, structure.base, sympy.S.One)
        cells = dict(zip(itertools.product(range(base.size), repeat=2), base.symbols, strict=True))
        i, j = (tuple(sympy.Dummy() for _ in range(structure.count)) for _ in range(2))
        rule = Rule((i, j), OverOrders(Str("X"), *i, *j), coordinates=structure.coordinates)
        indexed = Indexed("P", {"P": rule, "X": Table(2, structure.base.labels, cells)})
        entries, where = expanded(indexed, itertools.product(range(size), repeat=2))
        return [entry.xreplace(resolved(where)) for entry in entries], [base]
    return None


def transition_recipe(analysis: Analysis) -> Recipe:
    size = len(analysis.definition.states)
    if found := _from_parts(analysis):
        entries, functions = found
    else:
        weights, rates = zip(*analysis.definition.site_rates.categories, strict=True)
        functions = [analysis.matrix_function(rate * t) for rate in rates]
        entries = list(functions[0].symbols)
        if len(functions) > 1:
            by_entry = zip(*(function.symbols for function in functions), strict=True)
            entries = [sympy.Add(*map(sympy.Mul, weights, symbols, strict=False)) for symbols in by_entry]
    recipe = Recipe(tuple(entries), (size, size), analysis.parameters.preceded_by(t), tuple(functions))
    if found and isinstance(structure := _in_parts(analysis), Parts):
        pairs = list(zip(structure.parts, structure.speeds, strict=True))
        parts = tuple(map(list(dict.fromkeys(pairs)).index, pairs))
        recipe = replace(recipe, parts=parts, states=structure.coordinates)
    return recipe.served_by(partial(transition_function, analysis))


def _product_function(analysis: Analysis, structure: Parts, compiled: bool | None) -> Function:
    factors = _factors(analysis, structure)[::-1]
    distinct = tuple(dict.fromkeys(factors))
    entries = tuple(flattened([function.symbols for function in distinct]))
    layout = tuple((entries.index(function.symbols[0]), function.size) for function in factors)
    strides = [math.prod(part.size for part in structure.parts[k + 1 :]) for k in range(len(factors))]
    places = tuple(sum(map(int.__mul__, place, strides, strict=False)) for place in structure.coordinates)
    recipe = Recipe(entries, (len(entries),), analysis.parameters.preceded_by(t), distinct)
    return ProductFunction(recipe, layout, places, compiled)


def _site_rates_recipe(analysis: Analysis, parameters: Parameters) -> Recipe | None:
    site_rates = analysis.definition.site_rates
    if site_rates.is_equal:
        return None
    varying = 1 - site_rates.invariant
    pairs = [(varying * weight, rate / varying) for weight, rate in site_rates.categories]
    if site_rates.invariant != 0:
        pairs.append((site_rates.invariant, sympy.S.Zero))
    entries = (site_rates.shape or sympy.S.Zero, *flattened(list(zip(*pairs, strict=True))))
    return Recipe(entries, (len(entries),), parameters)


def _large_function(analysis: Analysis, recipe: Recipe, compiled: bool | None) -> Function:
    definition = analysis.definition
    rows = analysis.stable_rates
    changes = [sympy.S.Zero if i == j else rate for i, row in enumerate(rows) for j, rate in enumerate(row)]
    places = {rate: k for k, rate in enumerate(dict.fromkeys(changes), start=1)}
    has_gamma = definition.site_rates.shape is not None
    is_reversible = has_gamma and len(analysis.generator.classes) == 1 and analysis.is_reversible
    frequencies = analysis.stable_stationary[0] if definition.scaled or is_reversible else []
    entries = (computable(definition.speed), *places, *frequencies)
    # The mean rate is summed in numbers, which is far quicker than its formula.
    parameters = definition.parameters(rows)
    rates = Recipe(entries, (len(entries),), parameters)
    site_rates = _site_rates_recipe(analysis, parameters)
    ingredients = Ingredients(
        rates, tuple(map(places.__getitem__, changes)), definition.scaled, is_reversible, site_rates
    )
    return LargeFunction(recipe, ingredients, compiled)


def transition_function(analysis: Analysis, compiled: bool | None) -> Function:
    """P(t) as a NumPy function."""
    structure = _in_parts(analysis)
    if isinstance(structure, Parts) and max(part.size for part in structure.parts) <= _MOST_STATES_FOR_LOOPS:
        return _product_function(analysis, structure, compiled)
    recipe = transition_recipe(analysis)
    if max(function.size for function in recipe.functions) <= _MOST_STATES_FOR_LOOPS:
        return Function(recipe, "P", compiled)
    return _large_function(analysis, recipe, compiled)
