"""Parsimony against phangorn's pratchet, and the PAM and BLOSUM pipelines.

Usage: scoring.py BLOCKS_FILE ALIGNMENT.fasta ...
"""

from timing import header, report, side_by_side  # isort: skip

import subprocess
import sys
import warnings
from pathlib import Path

import ratesym as rs

warnings.simplefilter("ignore", rs.RatesymNotice)
blocks, *paths = sys.argv[1:]


def pratchet(path, kind):
    script = (
        f"suppressMessages(library(phangorn)); set.seed(1); x <- read.phyDat('{path}', 'fasta', '{kind}');"
        "cat(system.time(tree <- pratchet(x, trace=0))[['elapsed']], parsimony(tree, x))"
    )
    return map(float, subprocess.check_output(["Rscript", "-e", script]).split())


def process(*arguments):
    return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)


header()
for path in paths:
    alignment = rs.read_alignment(path)
    scores = [rs.parsimony(alignment, seed).score for seed in range(5)]
    (ours,) = side_by_side(lambda alignment=alignment: rs.parsimony(alignment), rounds=3)
    theirs, score = pratchet(path, "AA" if "E" in "".join(alignment.sequences) else "DNA")
    work = f"Parsimony on {Path(path).stem} (worst of five seeds {max(scores)}; the peer {score:.0f})"
    report(work, ours, "`pratchet`", theirs)

ours, theirs = side_by_side(process("-m", "ratesym", "blosum", blocks), process("-c", "import sympy"))
report("The whole `blosum` command on BLOCKS 5.0", ours, "importing sympy", theirs)
one, ten = side_by_side(lambda: rs.blosum(blocks), lambda: rs.blosum([blocks] * 10), rounds=2)
report("BLOSUM from those blocks", one, "ten times as many", ten)

tree = "((a:0.02,b:0.02):0.02,(c:0.02,d:0.02):0.02,(e:0.02,f:0.02):0.02);"
families = [rs.simulate_alignment("LG", tree, 500, seed=seed) for seed in range(300)]
one, ten = side_by_side(lambda: rs.pam(families[:30]), lambda: rs.pam(families), rounds=2)
report("PAM from 30 simulated families", one, "ten times as many", ten)
