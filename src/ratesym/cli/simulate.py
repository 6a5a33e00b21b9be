"""The command `simulate`."""

import argparse
import csv
import io
import secrets
import sys
from typing import Any

from ratesym.chains.exact import Chain
from ratesym.chains.sequences import background, fit_sequence_model
from ratesym.cli.chain import load_chain
from ratesym.cli.loading import load, numbers
from ratesym.cli.output import Result, spreadsheet_text
from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, notify
from ratesym.core.random import as_rng
from ratesym.data.alignment import Alignment
from ratesym.markov.sampling import MAX_DRAWS
from ratesym.models.model import Model
from ratesym.phylo.simulation import (
    can_be_sequences,
    scaling_along_tree,
    simulate_alignment,
    simulate_history,
    simulate_traits,
)
from ratesym.phylo.time_scale import time_unit, with_scaling_settled


def simulate(arguments: argparse.Namespace) -> Result:
    if arguments.seed is None:
        arguments.seed = secrets.randbelow(10**9)
        notify(f"To repeat this, give --seed {arguments.seed}.")
    if (arguments.model is None) != bool(arguments.like or arguments.background):
        raise RatesymError(
            "--tree, -t and --steps need a MODEL or file before them; --like and --background take none."
        )
    if (arguments.sites is None) != (arguments.time is not None or arguments.steps is not None):
        raise RatesymError("--sites is needed with --tree, --like and --background, and only with those.")
    if not arguments.tree and (arguments.root or arguments.table):
        raise RatesymError(
            "--root and --table are for --tree. For -t and --steps, name a state with --start."
        )
    if arguments.root and arguments.start:
        raise RatesymError("--start and --root both say how the sites begin. Give one of them.")
    result: Result
    if arguments.steps is not None:
        result = _path(arguments)
    else:
        result = _history(arguments) if arguments.time is not None else _sequences(arguments)
    return {"seed": arguments.seed} | result if isinstance(result, dict) else result


def _path(arguments: argparse.Namespace) -> Result:
    chain = load_chain(arguments.model, arguments.settings, exact=False)
    chain = chain.numeric() if isinstance(chain, Chain) else chain
    path = list(
        map(chain.states.__getitem__, chain.sample(arguments.steps, arguments.start, arguments.seed).tolist())
    )
    return {"path": path} if arguments.json else "\n".join(path)


def _announced_unit(model: Model, arguments: argparse.Namespace, scaled: bool) -> str:
    """FASTA and a table of jumps have no place for the unit of time, so it goes to standard error."""
    unit = time_unit(
        with_scaling_settled(model.definition, scaled if arguments.scaled is None else arguments.scaled)
    )
    if not arguments.json:
        print(f"ratesym: Unit of time: {unit}.", file=sys.stderr)
    return unit


def _history(arguments: argparse.Namespace) -> Result:
    time, *others = numbers("-t", arguments.time)
    if others:
        raise RatesymError("-t takes one time here.")
    model = load(arguments)
    history = simulate_history(model, float(time), arguments.start, arguments.seed)
    unit = _announced_unit(model, arguments, model.definition.scaled)
    if arguments.json:
        return {
            "times": history.times,
            "states": history.states,
            "duration": history.duration,
            "time_unit": unit,
        }
    return "\n".join(
        [
            "time\tstate",
            *(f"{t:.12g}\t{state}" for t, state in zip(history.times.tolist(), history.states, strict=True)),
        ]
    )


def _traits(model: Model, arguments: argparse.Namespace) -> Result:
    """A table that `trait` reads. As there, a file's rates are taken as written."""
    tips = simulate_traits(
        model, arguments.tree, arguments.sites, arguments.root or arguments.start, arguments.seed
    )
    unit = _announced_unit(model, arguments, model.definition.scaled)
    if arguments.json:
        return {"names": list(tips), "states": list(tips.values()), "time_unit": unit}
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(["species", *(f"trait_{k + 1}" for k in range(arguments.sites))])
    writer.writerows(map(spreadsheet_text, [name, *states]) for name, states in tips.items())
    return text.getvalue()


def _sequences(arguments: argparse.Namespace) -> Result:
    details: dict[str, Any]
    if arguments.tree:
        process = load(arguments)
        if arguments.table or not can_be_sequences(process.states):
            return _traits(process, arguments)
        alignment = simulate_alignment(
            process,
            arguments.tree,
            arguments.sites,
            arguments.seed,
            start=arguments.start,
            scaled=arguments.scaled,
            root=arguments.root,
        )
        scaled = scaling_along_tree(process, arguments.start, arguments.root, arguments.scaled)
        details = {"time_unit": _announced_unit(process, arguments, scaled)}
    else:
        if arguments.like:
            model = fit_sequence_model(arguments.like, arguments.order, pseudocount=arguments.pseudocount)
            if arguments.order is None:
                notify(f"BIC chose order {model.order}, out of 0 to {max(model.bic)}.")
        else:
            model = background(arguments.background)
        sites = whole_number(arguments.sites, "--sites", 1, MAX_DRAWS)
        rng = as_rng(arguments.seed)
        numbering = range(1, whole_number(arguments.count, "--count", 1, min(MAX_DRAWS // sites, 10**6)) + 1)
        alignment = Alignment(
            tuple(f"sample_{k}" for k in numbering), tuple(model.sample(sites, rng) for _ in numbering)
        )
        details = {"order": model.order, "bic": model.bic}
    return (
        {"names": alignment.names, "sequences": alignment.sequences} | details
        if arguments.json
        else alignment.fasta()
    )
