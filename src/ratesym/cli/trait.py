"""The command `trait`."""

import argparse
import os
from typing import Any

import numpy

from ratesym.cli.ancestors import draw_pies, write_ancestors
from ratesym.cli.loading import named_model, settings, with_rate
from ratesym.cli.output import Result, columns, labelled
from ratesym.core.errors import RatesymError, listed
from ratesym.models.model import Model
from ratesym.phylo.traits.inference import OPTIONS, fit_trait
from ratesym.phylo.traits.models import NAMES, usual_name
from ratesym.phylo.traits.results import TraitFit

# A rate that would bring about fewer changes than this on the whole tree is shown as 0.
_NEGLIGIBLE = 1e-7
_MOST_CHANGES_NAMED = 3


def trait(arguments: argparse.Namespace) -> Result:
    values = settings(arguments.settings)
    model = _model(arguments)
    if isinstance(model, Model) and (clashes := {*values} & {*OPTIONS, "model"}):
        model = model.subs({name: values.pop(name) for name in clashes})
    elif clashes := {*values} & {*OPTIONS, "model"}:
        raise RatesymError(f"The model has no parameter {listed(sorted(clashes))}.")
    options = {name: getattr(arguments, name) for name in OPTIONS}
    fit = fit_trait(arguments.table, arguments.tree, model, **options, **values)
    write_ancestors(fit, arguments)
    draw_pies(fit, arguments)
    return _facts(fit) if arguments.json else _report(fit)


def _model(arguments: argparse.Namespace) -> str | Model | None:
    """SYM is a trait's here, and not the model of DNA. `fit_trait` explains a word that is no model."""
    text: str | None = arguments.model
    if text is None or usual_name(text) or (text.isalpha() and not os.path.exists(text)):
        if arguments.rate:
            raise RatesymError(f"--rate is for a matrix of your own. {listed(NAMES)} have their own rates.")
        return text
    return with_rate(named_model(text, None), arguments.rate)


def _facts(fit: TraitFit) -> dict[str, Any]:
    facts = {
        "trait": fit.trait,
        "model": fit.name,
        "states": fit.states,
        "log_likelihood": fit.log_likelihood,
        "rates": fit.rates,
        "root": fit.root,
        "root_prior": fit.root_prior,
        "parameters": fit.parameters,
        "standard_errors": fit.standard_errors,
        "parameter_count": fit.parameter_count,
        "aic": fit.aic,
        "tips": len(fit.patterns.names),
        "time_unit": fit.time_unit,
    }
    if fit.independent and fit.correlation:
        facts |= {"independent": _facts(fit.independent), "correlation": fit.correlation._asdict()}
    return facts


def _changes(fit: TraitFit, name: str) -> str:
    """The changes whose rate is the parameter itself."""
    rates = fit.parameterisation.definition.rates
    places = [(i, j) for i, row in enumerate(rates) for j, rate in enumerate(row) if _is_named(rate, name)]
    if len(places) == len(rates) * (len(rates) - 1) > 2:
        return "any"
    arrows = [
        f"{fit.states[i]} {'↔' if (j, i) in places else '→'} {fit.states[j]}"
        for i, j in places
        if i < j or (j, i) not in places
    ]
    return listed(arrows, _MOST_CHANGES_NAMED)


def _is_named(rate: Any, name: str) -> bool:
    return bool(rate.is_Symbol and rate.name == name)


def _parameter_table(fit: TraitFit, least: float) -> str:
    errors = fit.standard_errors
    rows = [["parameter", "change", "value", "standard error"]]
    for name, value in fit.parameters.items():
        changes = _changes(fit, name)
        if name not in errors:
            rows.append([name, changes, f"{value:.6g}", "fixed"])
        elif changes and value < least:
            rows.append([name, changes, "0", "on the bound"])
        else:
            rows.append(
                [name, changes, f"{value:.6g}", f"{errors[name]:.2g}" if errors[name] else "undetermined"]
            )
    return columns(rows)


def _test_table(fit: TraitFit) -> list[str]:
    if not (fit.independent and fit.correlation):
        return []
    rows = [
        [each.name, f"{each.log_likelihood:.4f}", str(each.parameter_count), f"{each.aic:.2f}"]
        for each in (fit.independent, fit)
    ]
    test = fit.correlation
    return [
        columns([["model", "log-likelihood", "parameters", "AIC"], *rows]),
        f"Pagel's test: 2·Δ ln L = {test.statistic:.2f}, df = {test.degrees_of_freedom}, "
        f"p = {test.p_value:.3g}",
    ]


def _report(fit: TraitFit) -> str:
    least = _NEGLIGIBLE / fit.topology.lengths.sum()
    known = numpy.count_nonzero(fit.patterns.codes)
    count = fit.parameter_count
    summary = [
        ["Trait", f"{fit.trait}, known for {known} of {len(fit.patterns.names)} tips"],
        ["Model", fit.name],
        ["Log-likelihood", f"{fit.log_likelihood:.4f}"],
        ["AIC", f"{fit.aic:.2f} ({count} parameter{'' if count == 1 else 's'})"],
        ["Unit of time", fit.time_unit],
    ]
    parts = [columns(summary), *_test_table(fit)]
    if fit.parameters:
        parts.append(_parameter_table(fit, least))
    at_root = [[f"{fit.root_prior[state]:.4f}", f"{fit.root[state]:.4f}"] for state in fit.states]
    parts.append(labelled(fit.states, ["root's prior", "given the tips"], at_root))
    return "\n\n".join(parts)
