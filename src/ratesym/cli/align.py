"""The commands align, search and statistics."""

import argparse
import itertools
import math
import sys
from typing import Any

import numpy

from ratesym.alignment.pairwise import Pair, prepared_pair
from ratesym.alignment.scheme import Scheme
from ratesym.cli.output import Result, columns, spreadsheet_text
from ratesym.core.errors import RatesymError, notify
from ratesym.data.alphabets import DNA
from ratesym.io.fasta import named_sequences
from ratesym.scoring.tables import score_matrix
from ratesym.significance.extremes import log_p_of_log_e
from ratesym.significance.search import Hit, search
from ratesym.significance.shuffles import ShuffleTest, tested
from ratesym.significance.statistics import KarlinAltschul, karlin_altschul, statistics_of

_USUAL_SHUFFLES, _USUAL_CELLS = 10_000, 2 * 10**11


def _matrix(arguments: argparse.Namespace) -> Any:
    if arguments.background is None:
        return arguments.matrix
    if arguments.matrix is None:
        raise RatesymError("--background needs --matrix.")
    is_list = arguments.background.replace(",", "").replace(".", "").isdigit()
    return score_matrix(
        arguments.matrix, arguments.background.split(",") if is_list else arguments.background
    )


def _from_log(log: float, digits: int = 3) -> str:
    """A number that may be too small for a float."""
    if log > -700:
        return f"{math.exp(log):.{digits}g}"
    power, rest = divmod(log / math.log(10), 1)
    mantissa, carry = f"{10**rest:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(power) + int(carry)}"


def _scheme_facts(scheme: Scheme) -> dict[str, Any]:
    costs = {"gap_open": scheme.gap_open, "gap_extend": scheme.gap_extend} if scheme.has_gaps else {}
    convention = "a gap of k residues costs open + k·extend, as in BLAST" if costs else "no gaps"
    return {"matrix": scheme.matrix.name, **costs, "gap_convention": convention}


def _significance(
    found: KarlinAltschul, score: float, log_e: float, cost: float = 0.0
) -> tuple[dict[str, Any], str]:
    bits, log_e = float(found.bit_score(score) - cost / math.log(2)), log_e + cost
    facts = {"bit_score": bits, "e_value": math.exp(log_e), "log10_e_value": log_e / math.log(10)}
    text = f"{bits:.1f} bits, E = {_from_log(log_e)}, p = {_from_log(log_p_of_log_e(log_e))}"
    return facts, f"{text}, adjusted for composition" if cost else text


def _constants(found: KarlinAltschul) -> dict[str, Any]:
    errors = (
        {"lambda_error": found.lambda_error, "K_error": found.K_error} if found.source == "estimated" else {}
    )
    return {"lambda": found.lambda_, "K": found.K, "H": found.H, **errors, "source": found.source}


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
            _from_log(test.gumbel.log_p_value(test.score, side), 2) for side in (-1.96, 0, 1.96)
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
    facts, text = _significance(found, score, log_e, cost)
    if strands > 1:
        text += ", for both strands"
    return facts | _constants(found), [["Karlin–Altschul", repr(found)[1:-1]], ["", text]]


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
        _matrix(arguments),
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
    facts = {"names": names, "mode": mode, **_scheme_facts(pair.scheme), "score": alignment.score}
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
        test = tested(masked, shuffles, arguments.seed, arguments.threads, arguments.null, arguments.window)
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


def _row(hit: Hit) -> dict[str, Any]:
    """BLAST's twelve columns, by its names for them."""
    alignment, gaps = hit.alignment, hit.alignment.gaps
    return {
        "qseqid": hit.query,
        "sseqid": hit.target,
        "pident": 100 * alignment.identity,
        "length": alignment.length,
        "mismatch": alignment.length - alignment.identities - sum(gaps),
        "gapopen": len(gaps),
        **dict(zip(("qstart", "qend", "sstart", "send"), hit.query_span + hit.target_span, strict=True)),
        "evalue": hit.e_value,
        "bitscore": hit.bit_score,
    }


def search_database(arguments: argparse.Namespace) -> Result:
    hits = search(
        arguments.queries,
        arguments.database,
        _matrix(arguments),
        arguments.open,
        arguments.extend,
        arguments.evalue,
        arguments.threads,
        arguments.seed,
        arguments.composition,
        not arguments.ungapped,
        arguments.mask,
    )
    if not hits:
        notify(f"No hit has E ≤ {arguments.evalue:g}.")
    if arguments.json:
        return {
            "hits": [
                _row(hit)
                | {
                    "score": hit.score,
                    "masked_score": hit.masked_score,
                    "log10_evalue": hit.log_e_value / math.log(10),
                }
                for hit in hits
            ]
        }
    lines = []
    for hit in hits:
        row = _row(hit)
        row |= {
            "pident": f"{row['pident']:.3f}",
            # Programs that read the table, awk among them, take a smaller number for text.
            "evalue": _from_log(hit.log_e_value) if hit.e_value >= sys.float_info.min else "0.0",
            "bitscore": f"{hit.bit_score:.1f}",
        }
        row |= {key: spreadsheet_text(row[key]) for key in ("qseqid", "sseqid")}
        lines.append("\t".join(map(str, row.values())))
    return "\n".join(lines)


def statistics(arguments: argparse.Namespace) -> Result:
    if (arguments.score is None) != (arguments.lengths is None):
        raise RatesymError("An E-value needs both --score and --lengths.")
    found = karlin_altschul(
        _matrix(arguments), arguments.open, arguments.extend, arguments.seed, not arguments.estimate
    )
    facts, lines = _scheme_facts(found.scheme) | _constants(found), [str(found.scheme), repr(found)[1:-1]]
    if found.exact_lambda is not None:
        facts["exact_lambda"] = str(found.exact_lambda)
        lines.append(f"λ = {found.exact_lambda}")
    if arguments.lengths:
        m, n = arguments.lengths
        log_e = found.log_e_value(arguments.score, m, n, arguments.sequences, arguments.corrected)
        more, text = _significance(found, arguments.score, log_e)
        facts |= more | {"p_value": math.exp(log_p_of_log_e(log_e))}
        lines.append(f"Score {arguments.score:g}: {text}")
    return facts if arguments.json else "\n".join(lines)
