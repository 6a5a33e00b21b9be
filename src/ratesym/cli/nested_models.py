"""compare ALIGNMENT TREE MODEL...: the listed models as they are written, with likelihood-ratio tests."""

import argparse
import itertools
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ratesym.cli.output import Result, columns
from ratesym.cli.trees import model_and_options, summary
from ratesym.core.errors import RatesymError
from ratesym.data.alignment import Alignment
from ratesym.data.tree import Tree
from ratesym.models.model import Model
from ratesym.phylo import inference
from ratesym.phylo.likelihood.ratio_test import LikelihoodRatio, likelihood_ratio
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.selection.choice import refuse_single_character
from ratesym.substitution.definition import Definition

# The report tests only so many of the best models, which makes 15 pairs at most.
_MOST_TESTED = 6


def _identity(model: Model) -> Definition:
    """The same for two spellings of a model, such as +G and +G4."""
    return replace(model.definition, name="", site_rates=model.definition.site_rates.discrete())


def _comparable_fits(
    alignment: Alignment, topology: Tree[float], models: list[tuple[Model, dict[str, Any]]]
) -> list[TreeFit]:
    """If one model gets +ASC by default, all do. One that is also listed with +ASC stays as its contrast."""
    asked = {_identity(model) for model, options in models if options["ascertainment"]}
    for model, options in models:
        if options["ascertainment"] is None and _identity(model) in asked:
            options["ascertainment"] = False
    fits = [inference.fit_tree(alignment, topology, model, **options) for model, options in models]
    unasked = [k for k, (_, options) in enumerate(models) if options["ascertainment"] is None]
    if any(fits[k].ascertainment for k in unasked):
        for k in unasked:
            model, options = models[k]
            if not fits[k].ascertainment and model.definition.site_rates.invariant == 0:
                options["ascertainment"] = True
                fits[k] = inference.fit_tree(alignment, topology, model, **options)
    return fits


def _tests(fits: list[TreeFit]) -> list[tuple[str, str, LikelihoodRatio]]:
    tests = []
    for simple, general in itertools.permutations(fits, 2):
        with suppress(RatesymError):
            tests.append((simple.name, general.name, likelihood_ratio(simple, general)))
    return tests


def tested_on_tree(
    alignment: Alignment, topology: Tree[float], texts: list[str], arguments: argparse.Namespace
) -> Result:
    models = [model_and_options(text, arguments) for text in texts]
    if len({len(model.states[0]) == 3 for model, _ in models}) > 1:
        raise RatesymError("Codon models count sites differently, so compare them only with each other.")
    refuse_single_character(len(alignment.sequences[0]) / (3 if len(models[0][0].states[0]) == 3 else 1))
    fits = sorted(_comparable_fits(alignment, topology, models), key=lambda fit: fit.aic)
    if arguments.json:
        ratios = [
            {"simple": simple, "general": general} | test._asdict() for simple, general, test in _tests(fits)
        ]
        best = min(fits, key=lambda fit: fit.bic).name
        return {"best": best, "models": list(map(summary, fits)), "likelihood_ratios": ratios}
    fit_rows = [
        [fit.name, f"{fit.log_likelihood:.3f}", str(fit.parameter_count), f"{fit.aic:.2f}", f"{fit.bic:.2f}"]
        for fit in fits
    ]
    test_rows = [
        [simple, general, f"{test.statistic:.2f}", str(test.degrees_of_freedom), f"{test.p_value:.3g}"]
        for simple, general, test in _tests(fits[:_MOST_TESTED])
    ]
    parts = [columns([["model", "log-likelihood", "parameters", "AIC", "BIC"], *fit_rows])]
    if test_rows:
        parts.append(columns([["model", "within", "2·Δ ln L", "df", "p"], *test_rows]))
    if len(fits) > _MOST_TESTED:
        parts.append(
            f"Only the first {_MOST_TESTED} models were tested against each other. --json tests all."
        )
    return "\n\n".join([*parts, f"Unit of time: {fits[0].time_unit}"])
