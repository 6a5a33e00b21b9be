"""Fits the two constants of the length correction to BLAST's table, and prints them beside those in use.

Run: python benchmarks/fit_length_constants.py
"""

import csv
from pathlib import Path

import numpy as np

import ratesym as rs
from ratesym.alignment.scheme import Scheme
from ratesym.significance.gapped import FALL_TIMES_LENGTH, RandomPairs, global_fall
from ratesym.significance.length_correction import VARIANCE_POWER, LengthCorrection

TABLE = Path(__file__).parent.parent / "tests" / "data" / "gapped_protein.tsv"
# Pairs are long enough to hold seven chance alignments of nine nats, as in the estimate itself.
NATS = 9.0
ALIGNMENTS = 7


def schemes():
    """Each scheme, with BLAST's slopes of the mean and the variance of an alignment's length in its score."""
    # BLAST's BLOSUM80 is in half bits, and ours in thirds.
    lines = [line for line in TABLE.read_text().splitlines() if not line.startswith(("#", "BLOSUM80"))]
    for row in csv.DictReader(lines, delimiter="\t"):
        matrix = rs.karlin_altschul(row["matrix"]).scheme.matrix
        scheme = Scheme(matrix, float(row["open"]), float(row["extend"]))
        yield scheme, float(row["printed_a"]), float(row["printed_alpha"])


def variance_power():
    """The least-squares slope through the origin, of log(variance ratio) on log(mean ratio)."""
    ratios = [
        (mean / LengthCorrection.of(scheme).mean, variance / LengthCorrection.of(scheme).variance)
        for scheme, mean, variance in schemes()
    ]
    x, y = np.log(ratios).T
    return x @ y / (x @ x)


def fall_times_length():
    """For each scheme, the global fall for each residue times BLAST's residues for each point of score."""
    rng = np.random.default_rng(1)
    products = []
    for scheme, mean, _ in schemes():
        correction = LengthCorrection.of(scheme, mean / LengthCorrection.of(scheme).mean)
        needed = ALIGNMENTS * correction.mean_length(
            max(NATS / scheme.matrix.lambda_, 1.2 * correction.onset)
        )
        size = max(128, 2 ** int(np.ceil(np.log2(needed))))
        products.append(mean * global_fall(scheme, RandomPairs(scheme.matrix.background, rng), size))
    return np.array(products)


if __name__ == "__main__":
    print(f"power of the variance: {variance_power():.2f}; in use: {VARIANCE_POWER}")
    low, median, high = np.quantile(fall_times_length(), [0.25, 0.5, 0.75])
    print(f"fall times length: {median:.2f}, quartiles {low:.2f} and {high:.2f}; in use: {FALL_TIMES_LENGTH}")
