"""The commands `scores`, `pam` and `blosum`. Their imports are lazy, since `blosum` needs no sympy."""

import argparse
from typing import Any

from ratesym.cli.output import Result
from ratesym.core.errors import RatesymError
from ratesym.scoring.matrix import ScoreMatrix
lazy from ratesym.chains.reading import read_chain
lazy from ratesym.cli.loading import load, numbers
lazy from ratesym.models.files import paml_text
lazy from ratesym.scoring import pam as procedure
lazy from ratesym.scoring.blosum import blosum as blosum_matrix
lazy from ratesym.scoring.log_odds import log_odds, model_scores


def _delivered(real: ScoreMatrix, arguments: argparse.Namespace, **details: Any) -> Result:
    matrix = real if arguments.real else real.rounded()
    if not matrix.scores.any():
        raise RatesymError("Every score rounds to 0. Use finer units, such as bits/10, or --real.")
    if arguments.plot:
        from ratesym.plots.figures import save
        from ratesym.plots.heat_map import plot_scores

        save(plot_scores(matrix), arguments.plot)
    if not arguments.json:
        return matrix.ncbi()
    keys = ("name", "alphabet", "scores", "background", "expected_score")
    data = (
        {key: getattr(matrix, key) for key in keys} | {"units": matrix.units and matrix.units.name} | details
    )
    try:
        return data | {"lambda": matrix.lambda_, "relative_entropy": matrix.relative_entropy}
    except RatesymError as error:
        return data | {"lambda": None, "relative_entropy": None, "notes": [str(error)]}


def scores(arguments: argparse.Namespace) -> Result:
    if arguments.formula:
        formula = log_odds(load(arguments), arguments.units)
        return formula.as_dict() if arguments.json else str(formula)
    times = [float(time) for time in numbers("-t", arguments.time)] if arguments.time is not None else [None]
    if len(times) > 1 or (arguments.identity is not None and not 1 < arguments.identity <= 100):
        raise RatesymError("Give one time, or an identity as a percentage above 1 and up to 100.")
    identity = None if arguments.identity is None else arguments.identity / 100
    return _delivered(
        model_scores(load(arguments), times[0], identity, arguments.units, arguments.floor), arguments
    )


def pam(arguments: argparse.Namespace) -> Result:
    if sum(map(bool, (arguments.alignments, arguments.counts, arguments.pam1))) > 1:
        raise RatesymError("Start from one of alignments, --counts and --pam1.")
    if (arguments.mutabilities or arguments.frequencies) and not arguments.counts:
        raise RatesymError("--mutabilities and --frequencies go with --counts.")
    wanted = arguments.distance, arguments.units, arguments.floor
    if arguments.pam1:
        if arguments.rates:
            raise RatesymError("--rates needs counts. For a PAM1 table, see `ratesym chain --rates`.")
        return _delivered(procedure.chain_scores(read_chain(arguments.pam1, exact=False), *wanted), arguments)  # type: ignore[arg-type]
    if arguments.counts:
        given = (
            text and numbers(option, text)
            for option, text in (
                ("--mutabilities", arguments.mutabilities),
                ("--frequencies", arguments.frequencies),
            )
        )
        result = procedure.pam_from_counts(arguments.counts, *given)
    elif arguments.alignments:
        if not 1 <= arguments.max_difference < 100:
            raise RatesymError("--max-difference is a percentage, from 1 to below 100.")
        result = procedure.pam(arguments.alignments, arguments.max_difference / 100, arguments.seed)
    else:
        result = procedure.dayhoff()
    if arguments.rates:
        text = paml_text(result.model(arguments.rates))
        return {"paml": text} if arguments.json else text
    stages = {key: getattr(result, key) for key in ("counts", "mutabilities", "constant")} | {
        "pam1": result.pam1.matrix
    }
    families = [
        {
            "names": f.alignment.names,
            "score": f.trees.score,
            "trees": len(f.trees),
            "exact": f.trees.is_exact,
        }
        for f in result.families
    ]
    return _delivered(result.scores(*wanted), arguments, families=families, **stages)


def blosum(arguments: argparse.Namespace) -> Result:
    identity = None if arguments.no_clustering else arguments.identity
    return _delivered(
        blosum_matrix(arguments.blocks, identity, arguments.units, arguments.as_published, arguments.floor),
        arguments,
    )
