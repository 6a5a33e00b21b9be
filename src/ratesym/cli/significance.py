"""What `align`, `search` and `statistics` share: the choice of matrix, and the reports of E-values."""

import argparse
import math
from typing import Any

from ratesym.alignment.scheme import Scheme
from ratesym.core.errors import RatesymError
from ratesym.scoring.reading import ScoresLike, score_matrix
from ratesym.significance.gumbel import log_p_of_log_e
from ratesym.significance.karlin_altschul import KarlinAltschul


def chosen_matrix(arguments: argparse.Namespace) -> ScoresLike | None:
    if arguments.background is None:
        return arguments.matrix
    if arguments.matrix is None:
        raise RatesymError("--background needs --matrix.")
    is_list = arguments.background.replace(",", "").replace(".", "").isdigit()
    return score_matrix(
        arguments.matrix, arguments.background.split(",") if is_list else arguments.background
    )


def from_log(log: float, digits: int = 3) -> str:
    """A number that may be too small for a float."""
    if log > -700:
        return f"{math.exp(log):.{digits}g}"
    power, rest = divmod(log / math.log(10), 1)
    mantissa, carry = f"{10**rest:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(power) + int(carry)}"


def scheme_facts(scheme: Scheme) -> dict[str, Any]:
    costs = {"gap_open": scheme.gap_open, "gap_extend": scheme.gap_extend} if scheme.has_gaps else {}
    convention = "a gap of k residues costs open + k·extend, as in BLAST" if costs else "no gaps"
    return {"matrix": scheme.matrix.name, **costs, "gap_convention": convention}


def significance_report(
    found: KarlinAltschul, score: float, log_e: float, cost: float = 0.0
) -> tuple[dict[str, Any], str]:
    bits = float(found.bit_score(score) - cost / math.log(2))
    log_e += cost
    facts = {"bit_score": bits, "e_value": math.exp(log_e), "log10_e_value": log_e / math.log(10)}
    text = f"{bits:.1f} bits, E = {from_log(log_e)}, p = {from_log(log_p_of_log_e(log_e))}"
    return facts, f"{text}, adjusted for composition" if cost else text


def constant_facts(found: KarlinAltschul) -> dict[str, Any]:
    errors = (
        {"lambda_error": found.lambda_error, "K_error": found.K_error} if found.source == "estimated" else {}
    )
    return {"lambda": found.lambda_, "K": found.K, "H": found.H, **errors, "source": found.source}
