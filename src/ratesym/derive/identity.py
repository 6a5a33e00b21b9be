"""The expected identity of two sequences, and its inverse."""

from dataclasses import replace

import sympy

from ratesym.algebra.abbreviations import depending_on
from ratesym.algebra.inversion import solved
from ratesym.algebra.linear import in_rows
from ratesym.checks.composite import Inverts, IsExpectedIdentity
from ratesym.codegen.parameters import Requirement
from ratesym.codegen.recipe import Recipe
from ratesym.derive.numerics import transition_recipe
from ratesym.derive.transition import premises, transition_or_name
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import t


def expected_identity(analysis: Analysis) -> Formula:
    definition = analysis.definition
    size = analysis.generator.size
    transition, presenter = transition_or_name(analysis)
    distribution = analysis.distribution(presenter, "find the expected identity")
    plain = sympy.Add(
        *(frequency * transition.expr[i, i] for i, frequency in enumerate(distribution.entries))
    )

    def plan() -> Recipe:
        recipe = transition.recipe
        terms = map(sympy.Mul, analysis.stable_stationary[0], recipe.entries[:: size + 1], strict=False)
        return replace(recipe, entries=(sympy.Add(*terms),), shape=())

    statement = f"it is Σ π_i·P_ii(t), {premises(transition)}"
    return Formula.of(
        presenter.namer.fresh("I", "identity"),
        f"{definition.name}: the proportion of sites that are the same at time 0 and time t",
        [presenter.collected(plain, {t})],
        presenter.where,
        (),
        certificate=IsExpectedIdentity(statement, transition.certified(), distribution, t),
        inputs=transition.inputs,
        plan=plan,
    )


def time_to_identity(analysis: Analysis) -> Formula:
    forward = expected_identity(analysis)
    definition = analysis.definition
    size = analysis.generator.size
    target = sympy.Symbol(analysis.namer().fresh("identity"))
    pi = analysis.stable_stationary[0]
    limit = sympy.Add(*(frequency**2 for frequency in pi))
    if definition.site_rates.invariant != 0:
        limit = definition.site_rates.invariant + (1 - definition.site_rates.invariant) * limit
    inputs = analysis.parameters.preceded_by(target).requiring(
        Requirement(1 - target, "an identity cannot be above 1"),
        Requirement(target - limit, "the identity must be above that of unrelated sequences", strict=True),
    )
    solution = solved(forward.expr, target, t, depending_on(forward.where, {t}))
    statement = "the certified expected identity, at this time, is the target"
    if by_name := solution is None:
        solution = sympy.Function("inverse")(sympy.Lambda(t, forward.expr), target)
        statement = "it stands for the inverse of the certified expected identity"

    def plan() -> Recipe:
        recipe = transition_recipe(analysis)
        rows = in_rows(recipe.entries, size)
        # The mismatch keeps its digits at small times, where the identity is all but 1.
        mismatch = sympy.Add(
            *(
                frequency * sympy.Add(*row[:i], *row[i + 1 :])
                for i, (frequency, row) in enumerate(zip(pi, rows, strict=True))
            )
        )
        residual = sympy.Add(mismatch, sympy.Mul(-1, 1 - target, evaluate=False), evaluate=False)
        return Recipe((residual,), (), inputs, recipe.functions, unknown=t)

    return Formula.of(
        t.name,
        f"{definition.name}: the time at which the expected identity has fallen to a given value",
        [solution],
        forward.where,
        (),
        certificate=Inverts(statement, forward.certified(), t, target, by_name),
        inputs=inputs,
        plan=plan,
    )
