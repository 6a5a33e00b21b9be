"""Ancestral states and site rates on a given tree, against IQ-TREE's -asr and -wsr.

Both commands read the same simulated data, fit nothing, and write both tables.
"""

from timing import header, report, run_measured  # isort: skip

import sys
import tempfile
from pathlib import Path

import numpy

import ratesym as rs

DNA = "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.5}"
CASES = [(DNA, 100, 1000), (DNA, 1000, 2000), (DNA, 10_000, 300), ("LG+G4{0.5}", 200, 1000)]
RUNS = 2


def random_tree(tips, rng):
    clades = [f"t{k}" for k in range(tips)]
    while len(clades) > 1:
        count = 3 if len(clades) == 3 else 2
        parts = (clades.pop(rng.integers(len(clades))) for _ in range(count))
        clades.append("(" + ",".join(f"{part}:{0.005 + rng.exponential(0.05):.5f}" for part in parts) + ")")
    return clades[0] + ";"


header()
with tempfile.TemporaryDirectory() as name:
    folder = Path(name)
    alignment = folder / "data.fasta"
    tree = folder / "tree.nwk"
    for model, tips, sites in CASES:
        tree.write_text(random_tree(tips, numpy.random.default_rng(0)))
        alignment.write_text(rs.simulate_alignment(rs.model(model), tree, sites, seed=0).fasta())
        ours = [sys.executable, "-m", "ratesym", "likelihood", alignment, tree, "-m", model]
        ours += ["--ancestors", folder / "states.tsv", "--site-rates", folder / "rates.tsv"]
        its = ["iqtree2", "-s", alignment, "-te", tree, "-m", model, "-blfix", "-asr", "-wsr", "-keep-ident"]
        its += ["-T", 1, "-pre", folder / "run", "-redo"]
        runs = [(run_measured(*ours), run_measured(*its)) for _ in range(RUNS)]
        own, peer = (min(side, key=lambda run: run.cpu_seconds) for side in zip(*runs, strict=True))
        report(
            f"{model.partition('{')[0]}, {tips:,} × {sites:,}: {own.megabytes:.0f} MB",
            own.cpu_seconds,
            f"IQ-TREE: {peer.megabytes:.0f} MB",
            peer.cpu_seconds,
        )
