"""What happened along a branch, on average, given the states at both its ends."""

import re
from collections.abc import Iterable
from dataclasses import replace

import sympy

from ratesym.algebra.convolution import Convolution, separated
from ratesym.algebra.linear import flattened
from ratesym.checks.certificate import Certificate
from ratesym.checks.histories import IsConditionalMean, NamesIntegrals
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed
from ratesym.data.states import state_indices
from ratesym.derive.transition import transition_or_name, unevaluated
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import t

Changes = str | Iterable[str | tuple[str, str]] | None
_MOST_STATES_IN_CLOSED_FORM = 8


def expected_counts(analysis: Analysis, changes: Changes) -> Formula:
    definition = analysis.definition
    size = len(analysis.definition.states)
    counted = {(i, j) for i in range(size) for j in range(size) if i != j}
    subject = "substitutions"
    if changes is not None:
        counted = set()
        for change in changes.replace(",", " ").split() if isinstance(changes, str) else changes:
            pair = state_indices(
                definition, re.split("-?>", change) if isinstance(change, str) and ">" in change else change
            )
            if len(pair) != 2 or pair[0] == pair[1]:
                raise RatesymError(f'{change} is not a change. Name two states, as in "AG" or "on>off".')
            counted.add((pair[0], pair[1]))
        subject = "changes " + listed(
            f"{definition.states[i]}→{definition.states[j]}" for i, j in sorted(counted)
        )
    return _conditional_mean(analysis, frozenset(counted), False, "N", f"the expected number of {subject}")


def dwell_times(analysis: Analysis, states: str | Iterable[str]) -> Formula:
    definition = analysis.definition
    chosen = state_indices(analysis.definition, states)
    return _conditional_mean(
        analysis,
        frozenset((i, i) for i in chosen),
        True,
        "T",
        f"the expected time spent in {listed(definition.states[i] for i in chosen)}",
    )


def _reward(rates: list[list[sympy.Expr]], mask: list[list[int]], is_time: bool) -> list[list[sympy.Expr]]:
    return [
        [flag * (sympy.S.One if is_time else rate) for flag, rate in zip(*pair, strict=True)]
        for pair in zip(mask, rates, strict=True)
    ]


def _conditional_mean(
    analysis: Analysis, rewarded: frozenset[tuple[int, int]], is_time: bool, letter: str, subject: str
) -> Formula:
    """∫P(s)·W·P(t - s) ds over P(t), entry by entry, where W holds the rates counted or marks the states."""
    definition = analysis.definition
    size = len(analysis.definition.states)
    mask = [[int((i, j) in rewarded) for j in range(size)] for i in range(size)]
    definition.site_rates.require_equal("Counts and dwell times")
    title = f"{definition.name}: {subject}, given the states at time 0 and time t"
    transition, presenter = transition_or_name(analysis)
    chances = list(transition.expr)
    certificate: Certificate
    if size <= _MOST_STATES_IN_CLOSED_FORM and (parts := separated(chances, transition.where, t)):
        rates = [[presenter.rate(i, j) for j in range(size)] for i in range(size)]
        convolution = Convolution(parts, _reward(rates, mask, is_time), presenter, t)
        scaling = analysis.scaling(presenter)
        integrals = [entry if is_time else analysis.scale(scaling) * entry for entry in convolution.entries]
        certificate = IsConditionalMean(
            "times the certified P(t) it is ∫P(s)·W·P(t - s) ds, with each integral checked by its equation",
            scaling,
            transition.certified(),
            t,
            rewarded,
            convolution.parts,
            convolution.integrals,
            dict(presenter.where),
        )
    else:
        integrals = unevaluated("J", definition.states)
        certificate = NamesIntegrals("it stands for the integral J(t) over P(t)", transition.certified())
        marks = "marks those states" if is_time else "holds the rates of those changes"
        title += f"; J(t) = ∫P(s)·W·P(t - s) ds from 0 to t, where W {marks}"
    reach = analysis.generator.reachable

    def ratios(above: Iterable[sympy.Expr], below: Iterable[sympy.Expr]) -> list[sympy.Expr]:
        """Where the ends cannot occur together there is nothing to count."""
        return [
            a / b if k % size in reach[k // size] else sympy.S.Zero
            for k, (a, b) in enumerate(zip(above, below, strict=True))
        ]

    inputs = analysis.parameters.preceded_by(t)

    def plan() -> Recipe:
        plain = analysis.matrix_function(t)
        reward = (
            w / (analysis.stable_scale if is_time else 1)
            for w in flattened(_reward(analysis.stable_rates, mask, is_time))
        )
        integral = replace(plain, reward=tuple(reward))
        return Recipe(tuple(ratios(integral.symbols, plain.symbols)), (size, size), inputs, (plain, integral))

    return Formula.of(
        letter,
        title,
        ratios(integrals, chances),
        presenter.where,
        (definition.states,) * 2,
        certificate=certificate,
        inputs=inputs,
        plan=plan,
    )
