"""The command `align`."""

import argparse
import itertools
import math
from typing import Any

import numpy

from ratesym.alignment.pairwise import Pair, prepared_pair
from ratesym.cli.output import Result, columns
from ratesym.cli.significance import (
    chosen_matrix,
    constant_facts,
    from_log,
    scheme_facts,
    significance_report,
)
from ratesym.core.errors import RatesymError, notify
from ratesym.data.alphabets import DNA
from ratesym.io.fasta import named_sequences
from ratesym.significance.karlin_altschul import statistics_of
from ratesym.significance.shuffles import ShuffleTest, shuffle_test_of

_USUAL_SHUFFLES = 10_000
_USUAL_CELLS = 2 * 10**11


def _pair(paths: list[str]) -> list[tuple[str, str]]:
    each = 2 // len(paths)
    records = [list(itertools.islice(named_sequences(path), each + 1)) for path in paths]
    if len(records[0]) < each:
        raise RatesymError(f"{paths[0]} holds one sequence. Give a second, in it or in another file.")
    pair = [record for some in records for record in some[:each]]
    if any(len(some) > each for some in records):
        notify(f"There are more than two sequences. {pair[0][0]} and {pair[1][0]} were aligned.")
    return pair


def _shuffle_report(test: ShuffleTest, null: str) -> tuple[dict[str, Any], list[list[str]]]:
    facts: dict[str, Any] = {
        "z": test.z,
        "p_value": test.p_value,
        "null": null,
        "shuffles": len(test.null_scores),
    }
    facts |= {"null_mean": test.mean, "null_deviation": test.deviation}
    remark = " (no null score is as high)" if test.null_scores.max() < test.score else ""
    rows = [
        ["Null scores", f"{len(test.null_scores):,} ({null}): mean {test.mean:.4g}, σ {test.deviation:.4g}"],
        ["Z", "undefined, since σ = 0" if test.z is None else f"{test.z:.3g}"],
        ["Empirical p", f"{test.p_value:.3g}{remark}"],
    ]
    if test.gumbel:
        low, middle, high = (
            from_log(test.gumbel.log_p_value(test.score, side), 2) for side in (-1.96, 0, 1.96)
        )
        facts |= {"gumbel_p_value": test.gumbel_p_value, "gumbel_interval": test.gumbel_interval}
        facts["log10_gumbel_p_value"] = test.gumbel.log_p_value(test.score) / math.log(10)
        rows.append(["Gumbel p", f"{middle} (95%: {low} to {high})"])
    return facts, rows


def _theory_report(pair: Pair, arguments: argparse.Namespace) -> tuple[dict[str, Any], list[list[str]]]:
    try:
        found = statistics_of(pair.scheme, arguments.seed)
    except RatesymError as error:
        notify(f"There is no E-value. {error}")
        return {}, []
    score = pair.alignment.score
    cost = 0.0
    if arguments.composition:
        first = pair.scheme.composition(pair.first_codes[pair.alignment.strand])
        second = pair.scheme.composition(pair.second_codes)
        (cost,) = found.composition_cost(numpy.array([score]), first, second[None])
    strands = len(pair.first_codes)
    log_e = found.log_e_value(
        score, len(pair.first), strands * len(pair.second), strands, arguments.corrected
    )
    facts, text = significance_report(found, score, log_e, cost)
    if strands > 1:
        text += ", for both strands"
    return facts | constant_facts(found), [["Karlin–Altschul", repr(found)[1:-1]], ["", text]]


def _mask_report(pair: Pair, masked: Pair) -> tuple[dict[str, Any], list[list[str]]]:
    """The statistics are of the masked pair, whose best alignment need not be the one shown."""
    best = masked.alignment
    facts = {"masked_score": best.score, "masked_residues": masked.masked_counts}
    if masked is pair:
        return facts, []
    first, second = masked.masked_counts
    text = f"{first} and {second} residues are masked. Statistics are for the masked score, {best.score:.12g}"
    if best.length and (best.spans, best.strand) != (pair.alignment.spans, pair.alignment.strand):
        text += ", at " + " and ".join(f"{start + 1}–{end}" for start, end in best.spans)
        if best.strand == "minus":
            text += " on the minus strand"
    return facts, [["Repeats", text]]


def align(arguments: argparse.Namespace) -> Result:
    names, sequences = zip(
        *_pair([path for path in (arguments.fasta, arguments.second) if path]), strict=True
    )
    mode = arguments.mode
    pair = prepared_pair(
        sequences[0],
        sequences[1],
        chosen_matrix(arguments),
        arguments.open,
        arguments.extend,
        mode,
        arguments.strand,
    )
    shuffles = arguments.shuffles
    if shuffles is None:
        shuffles = min(_USUAL_SHUFFLES, _USUAL_CELLS // pair.cells // 64 * 64)
        if shuffles < _USUAL_SHUFFLES:
            notify(f"The sequences are long, so there are {shuffles} shuffles. --shuffles asks for more.")
    if arguments.plot and not shuffles:
        raise RatesymError("--plot draws the shuffle test, so it needs --shuffles above 0.")
    alignment = pair.alignment
    facts = {"names": names, "mode": mode, **scheme_facts(pair.scheme), "score": alignment.score}
    facts |= {
        "identity": alignment.identity,
        "aligned": alignment.rows,
        "z": None,
        "p_value": None,
        "e_value": None,
    }
    facts["spans"] = [(start + 1, end) for start, end in alignment.spans]
    if pair.scheme.matrix.alphabet == DNA:
        facts["strand"] = alignment.strand
    is_local = mode in ("local", "ungapped")
    masked = pair.masked() if arguments.mask and (shuffles or is_local) else pair
    more, rows = _mask_report(pair, masked)
    facts |= more
    notes = []
    if shuffles:
        test = shuffle_test_of(
            masked, shuffles, arguments.seed, arguments.threads, arguments.null, arguments.window
        )
        more, more_rows = _shuffle_report(test, arguments.null)
        facts |= more
        rows += more_rows
    else:
        notes.append("There is no z or p_value without shuffles.")
    if is_local:
        more, more_rows = _theory_report(masked, arguments)
        facts |= more
        rows += more_rows
    else:
        notes.append("There is no e_value, since the theory is for local scores.")
    if arguments.plot:
        from ratesym.plots.figures import save
        from ratesym.plots.null_scores import plot_null_scores

        save(plot_null_scores(test), arguments.plot)
    return facts | {"notes": notes} if arguments.json else f"{alignment.text(names)}\n\n{columns(rows)}"
