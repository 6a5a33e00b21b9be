"""Log-odds scores from a substitution model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy

from ratesym.checks.composite import AreLogOdds
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed
from ratesym.derive.transition import premises, transition_or_name
from ratesym.formulas.formula import Formula
from ratesym.io.expressions import exact
from ratesym.models.catalogue import as_model
from ratesym.models.model import Model
from ratesym.scoring.matrix import ScoreMatrix, from_odds
from ratesym.scoring.units import parse_units
from ratesym.substitution.definition import t as time_symbol


def _check_law(model: Model) -> None:
    present = model.analysis.require_one_class("find log-odds scores")
    if absent := [state for k, state in enumerate(model.states) if k not in present]:
        raise RatesymError(f"{listed(absent)} never occur at stationarity, so they have no log-odds scores.")


def log_odds(model: str | Model, units: str = "bits") -> Formula:
    """s(a, b) = C·log(P_ab(t)/π_b), which is C·log(q_ab/(p_a·p_b)), as a formula."""
    model, scale = as_model(model), parse_units(units)
    _check_law(model)
    analysis, size = model.analysis, len(model.states)
    transition, presenter = transition_or_name(analysis)
    distribution = analysis.distribution(presenter, "find log-odds scores")
    factor = exact(scale.per) / (sympy.log(scale.base) if scale.base else 1)

    def scores(chances: Any, shares: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return [
            factor * sympy.log(chance / shares[k % size], evaluate=False) for k, chance in enumerate(chances)
        ]

    def plan() -> Recipe:
        return replace(
            transition.recipe,
            entries=tuple(scores(transition.recipe.entries, analysis.stable_stationary[0])),
            signed=True,
        )

    entries = scores(transition.expr, distribution.entries)
    statement = f"undoing the logarithm and multiplying by π_b gives P_ab, {premises(transition)}"
    certificate = AreLogOdds(
        statement, transition.certified(), distribution, time_symbol, exact(scale.per), scale.base
    )
    title = f"{model.name}: log-odds scores in {scale.name}"
    return Formula.of(
        "s",
        title,
        entries,
        presenter.where,
        transition.axes,
        certificate=certificate,
        inputs=transition.inputs,
        plan=plan,
    )


def model_scores(
    model: str | Model,
    /,
    t: float | None = None,
    identity: float | None = None,
    units: str = "bits/2",
    floor: float | None = None,
    **values: Any,
) -> ScoreMatrix:
    """Real log-odds scores at a time, or at the time with that expected identity, a fraction."""
    model = as_model(model).subs(values) if values else as_model(model)
    if model.parameters:
        raise RatesymError(f"No value was given for {listed(model.parameters)}.")
    if (t is None) == (identity is None):
        raise RatesymError("Give either a time or a target identity.")
    _check_law(model)
    time = t if identity is None else model.time_to_identity().lambdify(compiled=False)(identity)
    chances, law = model.lambdify()(time), model.stationary().lambdify()()
    if chances.ndim != 2:
        raise RatesymError("A score matrix is for one time.")
    return from_odds(f"{model.name} at t = {time:.6g}", model.states, chances / law, law, units, floor)


def gonnet_gap_score(pam: float, length: int = 1) -> float:
    """The score, in 10·log10, of a gap at a PAM distance: the fit of Gonnet, Cohen & Benner 1992."""
    if not (pam > 0 and length >= 1):
        raise RatesymError("A gap's score needs a positive PAM distance and a length of at least 1.")
    return -37.64 + 7.434 * math.log10(pam) - 1.3961 * (length - 1)
