"""Whether E-values count chance hits: hits from other folds for each query, which should be near E.

Usage: calibration.py SCOP40.fa, whose names are like d1dlwa_/a.1.1.1
"""

import sys
import warnings

import ratesym as rs
from ratesym.io.fasta import named_sequences


def lineage(name, depth):
    """Depth 2 is the fold, and 3 the superfamily."""
    return name.split("/")[1].split(".")[:depth]


warnings.simplefilter("ignore", rs.RatesymNotice)
database = sys.argv[1]
queries = dict(list(named_sequences(database))[::28])
print(f"{len(queries)} queries.\n")
print("| Scheme | Masked | Other folds at E ≤ 10, 1, 0.1 | Own superfamily at E ≤ 0.001 |\n|---|---|---|---|")
for name, scheme in {
    "BLOSUM62, 11 + k": ("BLOSUM62", 11, 1),
    "LG at t = 2 in third bits, 14 + 2k": (rs.model_scores("LG", 2, units="bits/3").rounded(), 14, 2),
    "PAM250, 14 + 2k": ("PAM250", 14, 2),
}.items():
    for mask in (True, False):
        hits = rs.search(queries, database, *scheme, mask=mask)
        false = [hit.e_value for hit in hits if lineage(hit.query, 2) != lineage(hit.target, 2)]
        true = sum(hit.e_value <= 1e-3 for hit in hits if lineage(hit.query, 3) == lineage(hit.target, 3))
        means = ", ".join(f"{sum(e <= most for e in false) / len(queries):.3g}" for most in (10, 1, 0.1))
        print(f"| {name} | {'yes' if mask else 'no'} | {means} | {true} |", flush=True)
