"""The command `statistics`."""

import argparse
import math

from ratesym.cli.output import Result
from ratesym.cli.significance import (
    chosen_matrix,
    constant_facts,
    scheme_facts,
    significance_report,
)
from ratesym.core.errors import RatesymError
from ratesym.significance.gumbel import log_p_of_log_e
from ratesym.significance.karlin_altschul import karlin_altschul


def statistics(arguments: argparse.Namespace) -> Result:
    if (arguments.score is None) != (arguments.lengths is None):
        raise RatesymError("An E-value needs both --score and --lengths.")
    found = karlin_altschul(
        chosen_matrix(arguments), arguments.open, arguments.extend, arguments.seed, not arguments.estimate
    )
    facts = scheme_facts(found.scheme) | constant_facts(found)
    lines = [str(found.scheme), repr(found)[1:-1]]
    if found.exact_lambda is not None:
        facts["exact_lambda"] = str(found.exact_lambda)
        lines.append(f"λ = {found.exact_lambda}")
    if arguments.lengths:
        m, n = arguments.lengths
        log_e = found.log_e_value(arguments.score, m, n, arguments.sequences, arguments.corrected)
        more, text = significance_report(found, arguments.score, log_e)
        facts |= more | {"p_value": math.exp(log_p_of_log_e(log_e))}
        lines.append(f"Score {arguments.score:g}: {text}")
    return facts if arguments.json else "\n".join(lines)
