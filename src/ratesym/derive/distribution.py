"""The distribution over the states at time t, from any start."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import Where, cost, depending_on
from ratesym.algebra.linear import in_rows
from ratesym.algebra.structure.recognition import MOST_STATES_IN_A_TABLE
from ratesym.checks.composite import IsMixtureOfRows
from ratesym.checks.equilibrium import GivenDistribution
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import TooLargeError
from ratesym.derive.numerics import transition_recipe
from ratesym.derive.transition import transition_or_name, unevaluated_transition
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import t
from ratesym.substitution.starts import StartLike, start_from

_MOST_OPERATIONS_TO_FACTOR = 60


def _by_function_of_time(total: sympy.Expr, where: Where) -> sympy.Expr:
    """One term for each function of time."""
    moving = depending_on(where, {t})
    weights = defaultdict(list)
    for term in sympy.Add.make_args(total):
        weight, function = term.as_independent(t, *moving, as_Add=False)
        weights[function].append(weight)

    def tidied(weight: sympy.Expr) -> sympy.Expr:
        is_small = cost(weight) <= _MOST_OPERATIONS_TO_FACTOR
        return min([weight, sympy.factor(weight)], key=cost) if is_small else weight

    return sympy.Add(*(tidied(sympy.Add(*terms)) * function for function, terms in weights.items()))


def distribution(analysis: Analysis, given: StartLike, transition: Callable[[], Formula]) -> Formula:
    """`transition` gives the model's own P(t), which may be a rule."""
    definition = analysis.definition
    start = start_from(definition, given)
    size = len(definition.states)
    if size <= MOST_STATES_IN_A_TABLE or analysis.structure is None:
        whole, presenter = transition_or_name(analysis, [symbol.name for symbol in start.symbols])
        rows = list(range(size))
        totals = sympy.Matrix([start.entries]) * whole.expr
        entries = [_by_function_of_time(presenter.collected(total, {t}), presenter.where) for total in totals]
        where = presenter.where
    else:
        try:
            whole = transition()
        except TooLargeError:
            whole = unevaluated_transition(analysis)
        possible = [state for state, entry in enumerate(start.entries) if entry != 0]
        rows = list(range(possible[0], possible[-1] + 1))
        whole = whole[rows[0] : rows[-1] + 1]
        if not whole.where.keys().isdisjoint(start.symbols):
            whole = unevaluated_transition(analysis)[rows[0] : rows[-1] + 1]
        entries = list(sympy.Matrix([[start.entries[row] for row in rows]]) * whole.expr)
        where = whole.where
    inputs = start.added_to(analysis.parameters.preceded_by(t))

    def plan() -> Recipe:
        recipe = transition_recipe(analysis)
        columns = zip(*in_rows(recipe.entries, size), strict=True)
        sums = tuple(sympy.Add(*map(sympy.Mul, start.entries, column, strict=False)) for column in columns)
        return replace(recipe, entries=sums, shape=(size,), parameters=inputs)

    known = "only named" if whole.certificate.is_definition else "certified"
    statement = f"it is the start times P(t), which is {known}"
    weights = GivenDistribution(definition, start.entries, {})
    return Formula.of(
        analysis.namer([symbol.name for symbol in (*start.symbols, *where)]).fresh("p", "Pr"),
        f"{definition.name}: the distribution at time t",
        entries,
        where,
        (definition.states,),
        certificate=IsMixtureOfRows(statement, whole.certified(), weights, t, rows),
        inputs=inputs,
        plan=plan,
    )
