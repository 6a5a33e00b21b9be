"""Tree search against IQ-TREE, and one likelihood against phangorn.

Usage: trees.py [--seeds N] ALIGNMENT.fasta ...
"""

from timing import header, report, run_measured, side_by_side  # isort: skip

import argparse
import json
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from statistics import median

import ratesym as rs
from ratesym.data.alphabets import looks_like_dna

parser = argparse.ArgumentParser()
parser.add_argument("--seeds", type=int, default=3)
parser.add_argument("paths", nargs="+", type=Path)
arguments = parser.parse_args()
folder = Path(tempfile.mkdtemp())


def ours(path, model, seed):
    run = run_measured(sys.executable, "-m", "ratesym", "tree", path, "-m", model, "--seed", seed, "--json")
    return json.loads(run.output)["log_likelihood"], run.cpu_seconds, run.megabytes


def iqtree(path, model, seed):
    run = run_measured(
        "iqtree2", "-s", path, "-m", model, "-seed", seed, "-T", 1, "-pre", folder / "run", "-redo"
    )
    return float(re.search(r"BEST SCORE FOUND : (\S+)", run.output)[1]), run.cpu_seconds, run.megabytes


header()
for path in arguments.paths:
    model = "GTR+F+G4" if looks_like_dna(path.read_text()) else "LG+G4"
    runs = [(*ours(path, model, seed), *iqtree(path, model, seed)) for seed in range(1, arguments.seeds + 1)]
    value, seconds, memory, its_value, its_seconds, its_memory = map(median, zip(*runs, strict=True))
    report(
        f"{path.stem}: ln L {value:.2f}, {memory:.0f} MB",
        seconds,
        f"IQ-TREE: {its_value:.2f}, {its_memory:.0f} MB",
        its_seconds,
    )

path = arguments.paths[0]
typed = folder / "hky.csv"
rows = [
    ["*" if i == j else f"kappa*pi_{b}" if abs(i - j) == 2 else f"pi_{b}" for j, b in enumerate("ACGT")]
    for i in range(4)
]
typed.write_text("\n".join(map(",".join, rows)))
own, named = side_by_side(lambda: ours(path, f"{typed}+G4", 1), lambda: ours(path, "HKY85+G4", 1), rounds=5)
report(f"{path.stem} under HKY85 typed into a file", own, "the catalogue's", named)

alignment = rs.read_alignment(path)
fit = rs.find_tree(alignment, "GTR+G4", patience=0)
(folder / "tree.nwk").write_text(fit.newick())
script = """suppressMessages(library(phangorn))
x <- read.phyDat('{path}', 'fasta'); tree <- read.tree('{folder}/tree.nwk')
f <- function() pml(tree, x, Q=c({a},{b},{c},{d},{e},1), bf=c({pi_A},{pi_C},{pi_G},{pi_T}),
                    k=4, shape={alpha})
cat(min(replicate(7, system.time(for (i in 1:50) f())[['elapsed']])) / 50, format(f()$logLik, digits=12))
""".format(path=path, folder=folder, **fit.parameters)
theirs, value = map(float, subprocess.check_output(["Rscript", "-e", script]).split())
assert abs(value - fit.log_likelihood) < 1e-4
function = rs.likelihood_function(alignment, fit.tree, "GTR+G4")
again, afresh = side_by_side(
    lambda: [function(**fit.parameters | {"alpha": 0.3 + k / 100}) for k in range(50)],
    lambda: [rs.likelihood(alignment, fit.tree, "GTR+G4", **fit.parameters) for _ in range(50)],
)
report(f"One likelihood on {path.stem}, at new values", again / 50, "phangorn's `pml`", theirs)
report("The same by `likelihood`, which sets the tree up each time", afresh / 50, "phangorn's `pml`", theirs)
