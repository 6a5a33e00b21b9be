"""The command `search`."""

import argparse
import math
import sys
from typing import Any

from ratesym.cli.output import Result, spreadsheet_text
from ratesym.cli.significance import (
    chosen_matrix,
    from_log,
)
from ratesym.core.errors import notify
from ratesym.significance.hit import Hit
from ratesym.significance.search import search


def _row(hit: Hit) -> dict[str, Any]:
    """BLAST's twelve columns, by its names for them."""
    alignment = hit.alignment
    gaps = hit.alignment.gaps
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
        chosen_matrix(arguments),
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
            "evalue": from_log(hit.log_e_value) if hit.e_value >= sys.float_info.min else "0.0",
            "bitscore": f"{hit.bit_score:.1f}",
        }
        row |= {key: spreadsheet_text(row[key]) for key in ("qseqid", "sseqid")}
        lines.append("\t".join(map(str, row.values())))
    return "\n".join(lines)
