"""The default export: the program that `lambdify` runs, without what this formula cannot need."""

import ast
import copy
import re
from collections.abc import Callable, Sequence

from ratesym.algebra.abbreviations import Definitions
from ratesym.codegen.pasting import direct
from ratesym.codegen.pasting.kronecker import as_product
from ratesym.codegen.pasting.listing import Function, Listing, Names, arguments_of, functions_in
from ratesym.codegen.pasting.naming import Namer
from ratesym.codegen.pasting.specialising import specialised
from ratesym.codegen.pasting.tidying import tidy, with_refusals
from ratesym.codegen.program import generate
from ratesym.codegen.recipe import Recipe
from ratesym.codegen.routines import called_names, routines


def with_routines(own: list[Function], variant: str = "") -> list[Function]:
    """The functions after the routines that they call, all cut down to those calls."""
    called = {name for function in own for name in called_names(function)}
    found = {routine.name: routine for routine in routines(called, variant)}
    if variant:
        # These work on whole arrays as they are, whatever further axes those have.
        found |= {r.name: r for r in routines({"accumulate", "assign", "clear"} & {*found}, "whole_arrays")}
    return specialised([*map(copy.deepcopy, found.values()), *own])


def careful_listing(
    recipe: Recipe,
    arguments: Sequence[str],
    entries: Sequence[str],
    where: Definitions,
    names: Callable[[], Names],
    variant: str,
) -> Listing:
    """`entries` name the result's entries, and `names` makes the source of one function's other names."""
    product = as_product(recipe)
    inner = product.recipe if product else recipe
    simple = direct.without_fallback(inner)
    program = generate(simple or inner)
    source = program.source
    method = direct.METHOD if simple else program.method
    if product:
        source = re.sub(r"^def evaluate\(", "def each_part(", source, flags=re.MULTILINE)
        source += "\n\n" + product.source(program.arguments, "each_part")
        method = f"the product of independent parts, each by {method}"
        entries = ()
    own = functions_in(source)
    # Special functions say what they return, and are written for people already.
    generated = [function for function in own if function.returns is None]
    for function in generated:
        with_refusals(function, [message for message, _ in program.checks])
    inputs = {function.name: arguments_of(function)[:-1] for function in generated}
    *helpers, main = functions = with_routines(own, variant)
    namer = Namer(recipe.parameters, where)
    for function in functions:
        if function.name in inputs:
            tidy(function)
            given = inputs[function.name]
            # An equation has its unknown first.
            free = names()
            new = [free.fresh("unknown"), *arguments] if len(given) > len(arguments) else arguments
            namer.name(function, dict(zip(given, new, strict=True)), entries, free)
    has_status = not simple or product is not None
    if not has_status:
        main.body = [statement for statement in main.body if not isinstance(statement, ast.Return)]
    return Listing(helpers, main, method, has_status)
