"""The commands likelihood, compare and tree."""

import argparse
import itertools
from contextlib import suppress
from dataclasses import replace
from typing import Any

from ratesym.cli.loading import named_model, settings, with_rate
from ratesym.cli.output import Result, columns, deliver
from ratesym.core.errors import RatesymError, notify
from ratesym.data.alignment import Alignment
from ratesym.data.tree import Tree
from ratesym.io.alignments import read_alignment
from ratesym.io.newick import read_tree
from ratesym.models.catalogue import is_named, split_ascertainment, split_estimation, split_suffixes
from ratesym.models.model import Model
from ratesym.phylo import inference
from ratesym.phylo.likelihood.results import TreeFit, likelihood_ratio
from ratesym.phylo.time_scale import site_name
from ratesym.plots.figures import save
from ratesym.plots.phylogram import draw_tree, plot_tree

# Standard errors take two gradients for each branch.
_MOST_WORK_FOR_ERRORS = 10**8
_MOST_DRAWN = 100


def _model(text: str, arguments: argparse.Namespace) -> tuple[Any, dict[str, Any]]:
    """The model, and the keywords for a function of `inference`."""
    name, is_corrected = split_ascertainment(text)
    name, categories, is_estimated = split_estimation(name)
    is_in_catalogue = is_named(split_suffixes(name)[0])
    # A named model is scaled by number later, which spares the algebra.
    model = named_model(name, False if is_in_catalogue else None, getattr(arguments, "code", None))
    model = with_rate(model, getattr(arguments, "rate", None))
    values = settings(getattr(arguments, "settings", []))
    options: dict[str, Any] = {
        "categories": categories,
        "frequencies": "estimated" if is_estimated else None,
        "ascertainment": is_corrected or arguments.ascertainment,
    }
    if is_in_catalogue:
        model = Model.defined_by(replace(model.definition, scaled=True))
    for key in [key for key, value in values.items() if isinstance(value, list)]:
        options["frequencies"] = values.pop(key)
    if clashes := {key: values.pop(key) for key in list(values) if key in inference.OPTIONS}:
        model = model.subs(clashes)
    return model, options | values


def _summary(fit: TreeFit) -> dict[str, Any]:
    facts = {"model": fit.name, "log_likelihood": fit.log_likelihood, "parameters": fit.parameters}
    return facts | {
        "parameter_count": fit.parameter_count,
        "aic": fit.aic,
        "bic": fit.bic,
        "sites": fit.sites,
        "time_unit": fit.time_unit,
        "mean_rate": fit.mean_rate,
        "ascertainment": fit.ascertainment,
    }


def _unit(fit: TreeFit) -> str:
    definition = fit.setting.process.definition
    if definition.scaled and definition.speed == 1:
        return fit.time_unit
    expected = f"{fit.mean_rate:.6g} substitutions per {site_name(definition)}"
    return f"{fit.time_unit}, in which {expected} are expected"


def _report(fit: TreeFit, arguments: argparse.Namespace) -> Result:
    definition, errors = fit.setting.process.definition, {}
    work = fit.patterns.codes.size * len(fit.patterns.names) * len(definition.states) ** 2
    if not fit.was_interrupted and (arguments.errors or not fit.fits_lengths or work < _MOST_WORK_FOR_ERRORS):
        errors = fit.standard_errors
    elif fit.setting.free and not fit.was_interrupted:
        notify("Standard errors take a while on this much data. --errors asks for them.")
    if arguments.json:
        facts = _summary(fit) | {
            "newick": fit.newick(),
            "standard_errors": errors,
            "is_rooted": fit.setting.is_rooted,
        }
        facts |= {"site_log_likelihoods": fit.site_log_likelihoods} if arguments.per_site else {}
        unknown = [name for name, error in errors.items() if error is None]
        return facts | {
            "notes": [
                f"{name} is on a bound or undetermined, so it has no standard error." for name in unknown
            ]
        }
    fitted, observed = set(map(str, fit.setting.free)), set(map(str, definition.simplex.symbols))
    rows = [["Model", fit.name], ["Log-likelihood", f"{fit.log_likelihood:.4f}"]]
    rows.append(
        ["AIC, BIC", f"{fit.aic:.2f}, {fit.bic:.2f} ({fit.parameter_count} parameters, {fit.sites} sites)"]
    )
    rows.append(["Unit of time", _unit(fit)])
    for name, value in fit.parameters.items():
        if name in fitted:
            note = (
                f" ± {errors[name]:.2g}"
                if errors.get(name)
                else " (on a bound, or undetermined)" * (name in errors)
            )
        else:
            note = " (observed)" if fit.setting.observed and name in observed else " (fixed)"
        rows.append([name, f"{value:.6g}{note}"])
    parts = [columns(rows)]
    if fit.fits_lengths:
        parts += [draw_tree(fit.tree)] * (len(fit.patterns.names) <= _MOST_DRAWN) + [fit.newick()]
    if arguments.per_site:
        parts.append(
            "site\tlog_likelihood\n"
            + "\n".join(f"{k}\t{x:.12g}" for k, x in enumerate(fit.site_log_likelihoods, 1))
        )
    return "\n\n".join(parts)


def likelihood(arguments: argparse.Namespace) -> Result:
    if arguments.fit_lengths and (arguments.rate or arguments.scaled is False):
        option = "--rate" if arguments.rate else "--unscaled"
        raise RatesymError(
            f"{option} needs the branch lengths as given, but --fit-lengths finds new ones, in expected "
            "substitutions. Drop one of the two."
        )
    model, options = _model(arguments.model, arguments)
    given = read_tree(arguments.tree)
    if arguments.fit_lengths:
        fit = inference.fit_tree(arguments.alignment, given, model, **options)
    else:
        fit = inference.likelihood(arguments.alignment, given, model, scaled=arguments.scaled, **options)
    return _report(fit, arguments)


def tree(arguments: argparse.Namespace) -> Result:
    model, options = _model(arguments.model, arguments)
    options |= {
        name: getattr(arguments, name) for name in ("start", "patience", "bootstrap", "seed", "threads")
    }
    fit = inference.find_tree(arguments.alignment, model, **options)
    arguments.was_interrupted = fit.was_interrupted
    if arguments.output and not arguments.json:  # First, so that nothing later can lose it.
        deliver(fit.newick(), [], arguments.output)
        arguments.output = None
    if arguments.plot:
        try:
            save(plot_tree(fit), arguments.plot)
        except RatesymError as error:
            notify(f"There is no figure. {error}")
    return fit.newick() if arguments.format == "newick" and not arguments.json else _report(fit, arguments)


def _comparable_fits(
    alignment: Alignment, topology: Tree[float], models: list[tuple[Model, dict[str, Any]]]
) -> list[TreeFit]:
    """If one model gets +ASC by default, all do. One that is also listed with +ASC stays as its contrast."""
    asked = {(model, options["categories"]) for model, options in models if options["ascertainment"]}
    for model, options in models:
        if options["ascertainment"] is None and (model, options["categories"]) in asked:
            options["ascertainment"] = False
    fits = [inference.fit_tree(alignment, topology, model, **options) for model, options in models]
    unasked = [k for k, (_, options) in enumerate(models) if options["ascertainment"] is None]
    if any(fits[k].ascertainment for k in unasked):
        for k in unasked:
            model, options = models[k]
            if not fits[k].ascertainment and model.definition.invariant == 0:
                fits[k] = inference.fit_tree(alignment, topology, model, **options | {"ascertainment": True})
    return fits


def compare(arguments: argparse.Namespace) -> Result:
    alignment = read_alignment(arguments.alignment)
    topology = read_tree(arguments.tree)
    models = [_model(text, arguments) for text in arguments.models]
    if len({len(model.states[0]) == 3 for model, _ in models}) > 1:
        raise RatesymError("Codon models count sites differently, so compare them only with each other.")
    fits = sorted(_comparable_fits(alignment, topology, models), key=lambda fit: fit.aic)
    tests = []
    for simple, general in itertools.permutations(fits, 2):
        with suppress(RatesymError):
            tests.append(
                {"simple": simple.name, "general": general.name} | likelihood_ratio(simple, general)._asdict()
            )
    if arguments.json:
        return {"models": list(map(_summary, fits)), "likelihood_ratios": tests}
    table = [["model", "log-likelihood", "parameters", "AIC", "BIC"]]
    table += [
        [f.name, f"{f.log_likelihood:.3f}", str(f.parameter_count), f"{f.aic:.2f}", f"{f.bic:.2f}"]
        for f in fits
    ]
    ratios = [
        [
            t["simple"],
            t["general"],
            f"{t['statistic']:.2f}",
            str(t["degrees_of_freedom"]),
            f"{t['p_value']:.3g}",
        ]
        for t in tests
    ]
    parts = [columns(table)]
    if ratios:
        parts.append(columns([["model", "within", "2·Δ ln L", "df", "p"], *ratios]))
    return "\n\n".join([*parts, f"Unit of time: {fits[0].time_unit}"])
