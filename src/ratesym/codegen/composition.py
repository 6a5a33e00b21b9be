"""Recipes and their parameters, with values put in and joined to those of another formula."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

import sympy

from ratesym.algebra.abbreviations import Where, symbols_in
from ratesym.algebra.balls import sign_of
from ratesym.algebra.signs import is_plainly_positive
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import Continued
from ratesym.algebra.steady import computable, in_plain_functions
from ratesym.algebra.substitution import substituted, within_limits
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Flat, MatrixFunction, Recipe, Shortcuts
from ratesym.core.errors import RatesymError, listed, shortened
lazy from ratesym.codegen.forwarding import ForwardingFunction

Values = Mapping[sympy.Symbol, sympy.Expr]

# Up to this size, a recipe's own program is as quick as its model's function.
_MOST_ENTRIES_FOR_A_PROGRAM = 64


def is_undefined(expression: sympy.Expr) -> bool:
    return bool(expression.has(sympy.nan, sympy.zoo))


def value_at(expression: sympy.Expr, values: Values) -> sympy.Expr:
    """A rate that reads 0/0 at the values has its limit there."""
    if not is_undefined(value := within_limits(expression, values)):
        return value
    rates = {
        rate: computable(substituted(in_plain_functions(rate.args[0]), values))
        for rate in expression.atoms(Continued)
    }
    return expression.xreplace({**values, **rates})


def parameters_at(parameters: Parameters, values: Values, simplices: Sequence[Simplex]) -> Parameters:
    """New symbols take the places of those that they replace. Values that break a requirement are refused."""

    def replaced(symbols: Sequence[sympy.Symbol]) -> list[sympy.Symbol]:
        return [new for old in symbols for new in sorted(values.get(old, old).free_symbols, key=str)]

    requirements = []
    for requirement in parameters.requirements:
        value = value_at(requirement.value, values)
        if not (value.is_number or is_undefined(value) or is_plainly_positive(-value, parameters.positive)):
            requirements.append(replace(requirement, value=value))
        elif not value.is_number or sign_of(value) not in ((1,) if requirement.strict else (0, 1)):
            given = [f"{s} = {shortened(x)}" for s, x in values.items() if requirement.value.has(s)]
            reason = "a time or a rate is not finite there. Use limit()" if is_undefined(value) else None
            raise RatesymError(f"Cannot substitute {listed(given)}: {reason or requirement.message}.")
    symbols = tuple(dict.fromkeys(replaced(parameters.symbols)))
    # As in t = t1 + t2, the terms of what is positive are presumed to be so.
    sums = [values[s] for s in parameters.positive if s in values]
    terms = symbols_in(value for value in sums if is_plainly_positive(value, value.free_symbols))
    kept = [simplex for simplex in simplices if simplex.symbols]
    return replace(
        parameters,
        symbols=_frequencies_together(symbols, kept),
        simplex=kept[0] if kept else Simplex(),
        other_simplices=tuple(kept[1:]),
        requirements=tuple(dict.fromkeys(requirements)),
        presumed=frozenset(parameters.presumed - values.keys() | terms - {*parameters.symbols}),
        aliases={name: symbol for name, symbol in parameters.aliases.items() if symbol not in values},
        ignored=tuple(dict.fromkeys(s for s in replaced(parameters.ignored) if s not in symbols)),
    )


def _frequencies_together(
    symbols: Sequence[sympy.Symbol], simplices: Sequence[Simplex]
) -> tuple[sympy.Symbol, ...]:
    groups = {symbol: simplex.symbols for simplex in simplices for symbol in simplex.symbols}
    return tuple(dict.fromkeys(member for symbol in symbols for member in groups.get(symbol, (symbol,))))


def joined_parameters(first: Parameters, second: Parameters) -> Parameters:
    """A symbol that both have is one parameter, with the requirements of both."""
    simplices = list(first.simplices)
    for simplex in second.simplices:
        if any(({*known.symbols}, known.total) == ({*simplex.symbols}, simplex.total) for known in simplices):
            continue
        if shared := [symbol for symbol in simplex.symbols if symbol in first.frequencies]:
            raise RatesymError(
                f"Both formulas have {listed(shared)}, but in different sets of frequencies. "
                "Give one set other names first, with subs(pi=[...])."
            )
        simplices.append(simplex)
    symbols = _frequencies_together([*first.symbols, *second.symbols], simplices)
    return Parameters(
        symbols,
        simplices[0] if simplices else Simplex(),
        tuple(dict.fromkeys([*first.requirements, *second.requirements])),
        first.presumed | second.presumed,
        {**second.aliases, **first.aliases},
        tuple(dict.fromkeys(s for s in (*first.ignored, *second.ignored) if s not in symbols)),
        first.in_decimals or second.in_decimals,
        tuple(simplices[1:]),
    )


def _mapped(function: MatrixFunction, change: Callable[[sympy.Expr], sympy.Expr]) -> MatrixFunction:
    """A shortcut that the change leaves undefined is dropped, and the general method takes over."""
    change = cache(change)

    def each(expressions: Flat) -> Flat:
        return tuple(map(change, expressions))

    known = function.shortcuts
    limit = each(known.limit)
    terms = known.terms and tuple(
        (change(value), order, each(matrix)) for value, order, matrix in known.terms
    )
    factors = tuple(map(each, known.factors))
    shortcuts = Shortcuts(
        () if any(map(is_undefined, limit)) else limit,
        None if any(is_undefined(x) for value, _, matrix in terms or () for x in (value, *matrix)) else terms,
        # Newton's form would divide one constant by another, which may be 0.
        factors
        if all(symbols_in(factor) and not any(map(is_undefined, factor)) for factor in factors)
        else (),
    )
    return replace(
        function,
        rates=each(function.rates),
        time=change(function.time),
        shortcuts=shortcuts,
        shape=function.shape and change(function.shape),
        invariant=change(function.invariant),
        reward=each(function.reward),
    )


def _function_at(function: MatrixFunction, values: Values) -> MatrixFunction:
    values = {symbol: value for symbol, value in values.items() if symbol in function.free_symbols}
    if not values:
        return function
    if function.steps is not None:
        function = replace(function, steps=function.steps.xreplace(values))
    if not function.directions:
        return _mapped(function, lambda expression: value_at(expression, values))
    # The rates must be differentiated before they get their values.
    hidden = {symbol: sympy.Dummy(symbol.name) for symbol in values}
    directions = tuple(
        {hidden.get(symbol, symbol): sympy.S(speed).xreplace(hidden) for symbol, speed in direction.items()}
        for direction in function.directions
    )
    late = {symbol: value_at(value, values) for symbol, value in function.late.items()}
    late |= {hidden[symbol]: value for symbol, value in values.items()}
    return replace(_mapped(function, lambda x: x.xreplace(hidden)), directions=directions, late=late)


@dataclass(frozen=True, eq=False)
class _Forwarding:
    """Makes the quick function of `recipe`, which is the `original` at the `values`."""

    recipe: Recipe
    original: Recipe
    values: Values

    def __call__(self, compiled: bool | None) -> ForwardingFunction | None:
        time, *others = (self.values.get(s, s) for s in self.original.trimmed().parameters.symbols)
        # A rate such as 1 - x would magnify the rounding of a value, and so would a difference of times.
        is_safe = time.is_number or is_plainly_positive(time, time.free_symbols)
        if not is_safe or not all(value.is_Symbol for value in others):
            return None
        if symbols_in([time, *others]) != set(self.recipe.trimmed().parameters.symbols):
            return None
        return ForwardingFunction(self.recipe, self.original, self.values, compiled)


def recipe_at(recipe: Recipe, values: Values, parameters: Parameters) -> Recipe:
    """A large model's P(t) keeps its quick function."""
    result = _with_values(recipe, values, parameters) if values else replace(recipe, parameters=parameters)
    earlier = recipe.quick_way
    if earlier is None or len(recipe.entries) <= _MOST_ENTRIES_FOR_A_PROGRAM:
        return result
    if isinstance(earlier, _Forwarding):
        recipe = earlier.original
        values = {**values, **{symbol: value.xreplace(values) for symbol, value in earlier.values.items()}}
    return result.served_by(_Forwarding(result, recipe, values))


def _with_values(recipe: Recipe, values: Values, parameters: Parameters) -> Recipe:
    recipe = recipe.trimmed()
    functions = tuple(_function_at(function, values) for function in recipe.functions)
    changes = dict(values)
    for old, new in zip(recipe.functions, functions, strict=True):
        changes.update(zip(old.symbols, new.symbols, strict=True))
    return replace(
        recipe,
        entries=tuple(value_at(entry, changes) for entry in recipe.entries),
        robust=tuple(value_at(entry, changes) for entry in recipe.robust),
        functions=functions,
        parameters=parameters,
    )


def _identity(function: MatrixFunction) -> Hashable:
    moves = tuple(frozenset(mapping.items()) for mapping in (*function.directions, function.late))
    kind = (function.shape, function.invariant, function.reward, function.inverse, function.steps)
    return function.rates, function.time, kind, moves


def combined_recipe(
    recipes: Sequence[Recipe],
    operation: Callable[[list[Flat]], Flat],
    shape: tuple[int, ...],
    parameters: Parameters,
) -> Recipe:
    """`operation` makes the entries from those of each recipe. A function that two share is computed once."""
    functions: dict[Hashable, MatrixFunction] = {}
    shared = Where()
    for recipe in recipes:
        assert recipe.unknown is None
        for function in recipe.trimmed().functions:
            first = functions.setdefault(_identity(function), function)
            shared.update(zip(function.symbols, first.symbols, strict=True))

    def result(operands: list[Flat]) -> Flat:
        entries = operation([tuple(entry.xreplace(shared) for entry in operand) for operand in operands])
        return _with_complements(entries, list(functions.values()))

    has_robust = any(recipe.robust for recipe in recipes)
    return Recipe(
        result([recipe.entries for recipe in recipes]),
        shape,
        parameters,
        tuple(functions.values()),
        robust=result([recipe.robust or recipe.entries for recipe in recipes]) if has_robust else (),
        is_compound=True,
    )


def _with_complements(entries: Flat, functions: list[MatrixFunction]) -> Flat:
    """1 - P_ii and log P_ii through the rest of the row, which keeps their digits at small times."""
    rests = Where()
    for function in functions:
        if not (function.directions or function.reward or function.inverse):
            for i in range(function.size):
                row = function.symbols[i * function.size : (i + 1) * function.size]
                rests[row[i]] = sympy.Add(*row[:i], *row[i + 1 :])

    def rewritten(entry: sympy.Expr) -> sympy.Expr:
        if isinstance(entry, sympy.log) and (stay := entry.args[0]) in rests:
            return -sympy.log(1 + rests[stay] / stay)
        constant, rest = entry.as_coeff_Add()
        weights = rest.as_coefficients_dict()
        if constant and weights.keys() <= rests.keys() and sum(weights.values()) == -constant:
            return sympy.Add(*(-weight * rests[stay] for stay, weight in weights.items()))
        return entry

    return tuple(map(rewritten, entries))
