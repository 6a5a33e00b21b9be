"""Log-odds scores from a substitution model."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import sympy

from ratesym.checks.composite import AreLogOdds
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, listed
from ratesym.data.inputs import ParameterValue
from ratesym.derive.transition import premises, transition_or_name
from ratesym.derive.worked import observations
from ratesym.formulas.formula import Formula
from ratesym.formulas.steps import Steps
from ratesym.io.expressions import exact
from ratesym.models.catalogue import as_model
from ratesym.models.model import Model
from ratesym.scoring.matrix import ScoreMatrix, from_odds
from ratesym.scoring.units import parse_units
from ratesym.substitution.definition import t as time_symbol


def _require_all_states_present(model: Model) -> None:
    present = model.analysis.require_one_class("find log-odds scores")
    if absent := [state for k, state in enumerate(model.states) if k not in present]:
        raise RatesymError(f"{listed(absent)} never occur at stationarity, so they have no log-odds scores.")


def log_odds(model: str | Model, units: str = "bits") -> Formula:
    """Derive a model's log-odds scores as a formula in the time and the parameters.

    The score is s(a, b) = C·log(P_ab(t)/π_b), which equals C·log(q_ab/(p_a·p_b)) for the frequency q_ab
    of aligned pairs. The units set C.

    Parameters
    ----------
    model : str or Model
        A substitution model, or its name.
    units : str
        "bits", "bits/2", "bits/3" and so on, "10log10" or "nats".

    Returns
    -------
    Formula
        The matrix of scores, with a row for each original state.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.log_odds("JC69", "nats")["A", "C"].expr
    log(1 - exp(-4*t/3))
    """
    model = as_model(model)
    scale = parse_units(units)
    _require_all_states_present(model)
    analysis = model.analysis
    size = len(model.states)
    transition, presenter = transition_or_name(analysis)
    distribution = analysis.distribution(presenter, "find log-odds scores")
    factor = exact(scale.per) / (sympy.log(scale.base) if scale.base else 1)

    def scores(probabilities: Any, frequencies: Sequence[sympy.Expr]) -> list[sympy.Expr]:
        return [
            factor * sympy.log(probability / frequencies[k % size], evaluate=False)
            for k, probability in enumerate(probabilities)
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
    )._worked_by(partial(_steps, model, units))


def _steps(model: Model, units: str) -> Steps:
    return observations.log_odds(model.analysis, log_odds(model, units))


def model_scores(
    model: str | Model,
    /,
    t: float | None = None,
    identity: float | None = None,
    units: str = "bits/2",
    floor: float | None = None,
    **values: ParameterValue,
) -> ScoreMatrix:
    """Compute a model's log-odds score matrix at one time, or at one expected identity.

    Parameters
    ----------
    model : str or Model
        A substitution model, or its name.
    t : float, optional
        The time between the two sequences. Give this or `identity`.
    identity : float, optional
        The expected fraction of identical sites, from which the time is found.
    units : str
        "bits", "bits/2", "bits/3" and so on, "10log10" or "nats".
    floor : float, optional
        The score of a pair whose probability is 0. By default 1 bit below both 0 and every other
        score.
    **values
        A value for each of the model's parameters.

    Returns
    -------
    ScoreMatrix
        With real scores. Its `rounded()` gives whole ones. Its background is the stationary
        distribution.

    Examples
    --------
    >>> import ratesym as rs
    >>> scores = rs.model_scores("K80", t=0.5, kappa=4).rounded()
    >>> scores["A", "A"], scores["A", "G"], scores["A", "C"]
    (3.0, 0.0, -4.0)
    """
    model = as_model(model).subs(values) if values else as_model(model)
    if model.parameters:
        raise RatesymError(f"No value was given for {listed(model.parameters)}.")
    if (t is None) == (identity is None):
        raise RatesymError("Give either a time or a target identity.")
    _require_all_states_present(model)
    time = t if identity is None else model.time_to_identity().lambdify(compiled=False)(identity)
    probabilities = model.lambdify()(time)
    stationary = model.stationary().lambdify()()
    if probabilities.ndim != 2:
        raise RatesymError("A score matrix is for one time.")
    return from_odds(
        f"{model.name} at t = {time:.6g}", model.states, probabilities / stationary, stationary, units, floor
    )


def gonnet_gap_score(pam: float, length: int = 1) -> float:
    """Compute the score of a gap by the empirical fit of Gonnet, Cohen & Benner (1992).

    Parameters
    ----------
    pam : float
        The PAM distance between the sequences.
    length : int
        The number of residues in the gap.

    Returns
    -------
    float
        The score, in units of 10·log10.

    Examples
    --------
    >>> import ratesym as rs
    >>> round(rs.gonnet_gap_score(250, length=3), 1)
    -22.6
    """
    if not (pam > 0 and length >= 1):
        raise RatesymError("A gap's score needs a positive PAM distance and a length of at least 1.")
    return -37.64 + 7.434 * math.log10(pam) - 1.3961 * (length - 1)
