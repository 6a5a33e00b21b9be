"""Shuffles against parasail and Opal, search against ssearch36, and λ and K against lastal.

Usage: significance.py SCOP40.fa
"""

from timing import header, report, side_by_side  # isort: skip

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy
import parasail
import pyopal

import ratesym as rs
from ratesym.io.fasta import named_sequences

warnings.simplefilter("ignore", rs.RatesymNotice)
database = sys.argv[1]
folder = Path(tempfile.mkdtemp())
rng = numpy.random.default_rng(1)
blosum62 = rs.score_matrix("BLOSUM62")


def run(*arguments):
    return lambda: (
        subprocess.run(list(map(str, arguments)), check=True, capture_output=True, text=True).stdout
    )


header()
first, second = (rs.background("Robinson").sample(350, seed) for seed in (1, 2))
ready = ["".join(rng.permutation(list(second))) for _ in range(10_000)]
profile = parasail.profile_create_sat(first, parasail.blosum62)
aligner = pyopal.Aligner("BLOSUM62", gap_open=12, gap_extend=1)
targets = pyopal.Database(ready)


def by_parasail():
    return [parasail.sw_striped_profile_sat(profile, target, 12, 1).score for target in ready]


def by_opal():
    return [result.score for result in aligner.align(first, targets, mode="score", algorithm="sw")]


hits = rs.search({"q": first}, dict(enumerate(ready)), evalue=1e30, mask=False)
assert [hit.score for hit in sorted(hits, key=lambda hit: int(hit.target))] == by_parasail() == by_opal()
one, two, *peers = side_by_side(
    lambda: rs.shuffle_test(first, second, blosum62, 11, 1),
    lambda: rs.shuffle_test(first, second, blosum62, 11, 1, threads=2),
    by_parasail,
    by_opal,
    rounds=15,
)
for peer, seconds in zip(("parasail", "Opal"), peers, strict=True):
    report("10,000 shuffles of a 350-residue pair", one, peer, seconds)
report("The same on two threads", two, "one thread", one)

records = list(named_sequences(database))
queries = folder / "queries.fa"
queries.write_text("".join(">{}\n{}\n".format(*records[k]) for k in rng.choice(len(records), 100, False)))
ours, theirs = side_by_side(
    run(sys.executable, "-m", "ratesym", "search", queries, database),
    run("ssearch36", "-T", 1, "-s", "BP62", "-m", 8, "-E", 10, queries, database),
    rounds=3,
)
report("100 queries against SCOP40, whole process", ours, "`ssearch36`", theirs)
one, two = side_by_side(*(lambda n=n: rs.search(queries, database, threads=n) for n in (1, 2)), rounds=5)
report("The same in process, on two threads", two, "one thread", one)

(folder / "one.fa").write_text(f">a\n{first[:30]}\n")
run("lastdb", "-p", folder / "last", folder / "one.fa")()
for name, matrix, costs in [
    ("BLOSUM62", blosum62, (10, 2)),
    ("BLOSUM45", rs.score_matrix("BLOSUM45"), (14, 3)),
    ("PAM70", rs.score_matrix("PAM70"), (9, 2)),
    ("LG at t = 1.5", rs.model_scores("LG", 1.5, units="bits/2").rounded(), (11, 1)),
    ("WAG at t = 0.8", rs.model_scores("WAG", 0.8, units="bits/3").rounded(), (13, 2)),
]:
    (folder / "matrix").write_text(matrix.ncbi())
    last = run(
        "lastal", "-p", folder / "matrix", "-a", costs[0], "-b", costs[1], folder / "last", folder / "one.fa"
    )
    assert "lambda" in last()
    ours, theirs = side_by_side(
        lambda m=matrix, c=costs: rs.karlin_altschul(m, *c, tabulated=False), last, rounds=5
    )
    report(f"Gapped λ and K for {name}, {costs[0]} + {costs[1]}k", ours, "`lastal`", theirs)
