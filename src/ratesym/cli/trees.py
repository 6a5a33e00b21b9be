"""The commands likelihood and tree."""

import argparse
from dataclasses import replace
from typing import Any

from ratesym.cli.ancestors import write_ancestors
from ratesym.cli.loading import is_own_file, named_model, settings, with_rate
from ratesym.cli.output import Result, columns, deliver
from ratesym.cli.rooting import outgroup, rooted_input, rooted_result
from ratesym.core.errors import RatesymError, notify
from ratesym.io.alignments import read_alignment
from ratesym.io.newick import read_tree
from ratesym.models.catalogue import is_named, parsed_name
from ratesym.models.model import Model
from ratesym.models.names import ModelName, Part
from ratesym.phylo import inference
from ratesym.phylo.best_tree import find_tree
from ratesym.phylo.likelihood.model_options import asks_for_estimated_frequencies, with_named_values
from ratesym.phylo.likelihood.results import TreeFit
from ratesym.phylo.time_scale import site_name
from ratesym.plots.figures import save
from ratesym.plots.phylogram import draw_tree, plot_tree

# Standard errors take two gradients for each branch.
_MOST_WORK_FOR_ERRORS = 10**8
_MOST_DRAWN = 100


def model_and_options(text: str, arguments: argparse.Namespace) -> tuple[Model, dict[str, Any]]:
    """The model, and the keywords for a function of `inference`."""
    name = ModelName(Part(text)) if is_own_file(text) else parsed_name(text)
    is_in_catalogue = is_named(name.base.name)
    # A named model is scaled by number later, and its values stay apart, which spares the algebra.
    bare = str(name.without("ASC").without_values())
    model = named_model(bare, False if is_in_catalogue else None, getattr(arguments, "code", None))
    values: dict[str, Any] = with_named_values(name, model, settings(getattr(arguments, "settings", [])))
    model = with_rate(model, getattr(arguments, "rate", None))
    options: dict[str, Any] = {
        "frequencies": "estimated" if asks_for_estimated_frequencies(name, model) else None,
        "ascertainment": "ASC" in name.suffixes or arguments.ascertainment,
    }
    if is_in_catalogue:
        model = Model.defined_by(replace(model.definition, scaled=True))
    for key in [key for key, value in values.items() if isinstance(value, list)]:
        options["frequencies"] = values.pop(key)
    if clashes := {key: values.pop(key) for key in list(values) if key in inference.OPTIONS}:
        model = model.subs(clashes)
    return model, options | values


def summary(fit: TreeFit) -> dict[str, Any]:
    return {
        "model": fit.name,
        "log_likelihood": fit.log_likelihood,
        "parameters": fit.parameters,
        "rate_categories": [{"weight": weight, "rate": rate} for weight, rate in fit.rate_categories],
        "parameter_count": fit.parameter_count,
        "aic": fit.aic,
        "bic": fit.bic,
        "sites": fit.sites,
        "time_unit": fit.time_unit,
        "mean_rate": fit.mean_rate,
        "ascertainment": fit.ascertainment,
    }


def _unit(fit: TreeFit) -> str:
    definition = fit.parameterisation.definition
    if definition.scaled and definition.speed == 1:
        return fit.time_unit
    place = " at the root" if fit.parameterisation.numeric.stationary is None else ""
    expected = f"{fit.mean_rate:.6g} substitutions per {site_name(definition)}"
    return f"{fit.time_unit}, in which {expected} are expected{place}"


def _standard_errors(fit: TreeFit, is_asked: bool) -> dict[str, float | None]:
    if fit.was_interrupted:
        return {}
    states = len(fit.parameterisation.definition.states)
    work = fit.patterns.codes.size * len(fit.patterns.names) * states**2
    if is_asked or not fit.fits_lengths or work < _MOST_WORK_FOR_ERRORS:
        return fit.standard_errors
    if fit.parameterisation.free:
        notify("Standard errors take a while on this much data. --errors asks for them.")
    return {}


def _facts(fit: TreeFit, errors: dict[str, float | None], per_site: bool) -> dict[str, Any]:
    facts = summary(fit)
    facts["newick"] = fit.newick()
    facts["standard_errors"] = errors
    facts["parameter_changes"] = fit.parameter_changes
    facts["is_rooted"] = fit.parameterisation.is_rooted
    if per_site:
        facts["site_log_likelihoods"] = fit.site_log_likelihoods
    unknown = [name for name, error in errors.items() if error is None]
    facts["notes"] = [
        f"{name} is on a bound or undetermined, so it has no standard error." for name in unknown
    ]
    return facts


def _parameter_note(fit: TreeFit, name: str, errors: dict[str, float | None]) -> str:
    parameterisation = fit.parameterisation
    if name in errors:
        return f" ± {errors[name]:.2g}" if errors[name] else " (on a bound, or undetermined)"
    if name in map(str, parameterisation.free):
        return ""
    if parameterisation.observed and name in map(str, parameterisation.definition.simplex.symbols):
        return " (observed)"
    return " (fixed)"


def _category_table(fit: TreeFit) -> str:
    """Invariant sites are category 0, as in IQ-TREE."""
    first = 0 if fit.parameterisation.numeric.invariant else 1
    rows = [
        [str(number), f"{weight:.4g}", f"{rate:.4g}"]
        for number, (weight, rate) in enumerate(fit.rate_categories, first)
    ]
    return columns([["category", "weight", "relative rate"], *rows])


def _report(fit: TreeFit, arguments: argparse.Namespace) -> Result:
    errors = _standard_errors(fit, arguments.errors)
    if arguments.json:
        return _facts(fit, errors, arguments.per_site)
    rows = [
        ["Model", fit.name],
        ["Log-likelihood", f"{fit.log_likelihood:.4f}"],
        ["AIC, BIC", f"{fit.aic:.2f}, {fit.bic:.2f} ({fit.parameter_count} parameters, {fit.sites} sites)"],
        ["Unit of time", _unit(fit)],
    ]
    changes = fit.parameter_changes
    texts = {
        name: f"{value:.6g}{_parameter_note(fit, name, errors)}" for name, value in fit.parameters.items()
    }
    width = max((len(texts[name]) for name in changes), default=0)
    for name, text in texts.items():
        rows.append([name, f"{text:{width}}  {', '.join(changes[name])}" if name in changes else text])
    parts = [columns(rows)]
    if len(fit.rate_categories) > 1:
        parts.append(_category_table(fit))
    if fit.fits_lengths:
        if len(fit.patterns.names) <= _MOST_DRAWN:
            parts.append(draw_tree(fit.tree))
        parts.append(fit.newick())
    if arguments.per_site:
        lines = (f"{site}\t{value:.12g}" for site, value in enumerate(fit.site_log_likelihoods, 1))
        parts.append("\n".join(["site\tlog_likelihood", *lines]))
    return "\n\n".join(parts)


def likelihood(arguments: argparse.Namespace) -> Result:
    if arguments.fit_lengths and (arguments.rate or arguments.scaled is False or arguments.root):
        option = "--rate" if arguments.rate else "--root" if arguments.root else "--unscaled"
        raise RatesymError(
            f"{option} needs the branch lengths as given, but --fit-lengths finds new ones, in expected "
            "substitutions. Drop one of the two."
        )
    model, options = model_and_options(arguments.model, arguments)
    given = rooted_input(read_tree(arguments.tree), arguments)
    if arguments.fit_lengths:
        fit = inference.fit_tree(arguments.alignment, given, model, **options)
        if not (fit.parameterisation.is_rooted and arguments.outgroup):
            fit = rooted_result(fit, arguments)
    else:
        options |= {"scaled": arguments.scaled, "root": arguments.root}
        fit = inference.likelihood(arguments.alignment, given, model, **options)
    write_ancestors(fit, arguments)
    return _report(fit, arguments)


def tree(arguments: argparse.Namespace) -> Result:
    model: Model | None = None
    options = {"ascertainment": arguments.ascertainment}
    if arguments.model is not None:
        model, options = model_and_options(arguments.model, arguments)
    elif arguments.settings or arguments.code:
        raise RatesymError(f"{'--code' if arguments.code else '--set'} needs a model. Name one with -m.")
    options |= {
        name: getattr(arguments, name) for name in ("start", "patience", "bootstrap", "seed", "threads")
    }
    alignment = read_alignment(arguments.alignment)
    outgroup(arguments, alignment.names)  # A slip in it is found before the search.
    fit = rooted_result(find_tree(alignment, model, **options), arguments)
    arguments.was_interrupted = fit.was_interrupted
    if arguments.output and not arguments.json:  # First, so that nothing later can lose it.
        deliver(fit.newick(), [], arguments.output)
        arguments.output = None
    if arguments.plot:
        try:
            save(plot_tree(fit), arguments.plot)
        except RatesymError as error:
            notify(f"There is no figure. {error}")
    write_ancestors(fit, arguments)
    return fit.newick() if arguments.format == "newick" and not arguments.json else _report(fit, arguments)
