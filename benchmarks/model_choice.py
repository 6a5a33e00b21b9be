"""`ratesym compare` against IQ-TREE's `-m TESTONLY`, whole command against whole command, in CPU time.

Usage: model_choice.py [--rounds N] ALIGNMENT ...

IQ-TREE is told to keep identical sequences, so that both programs count the same branches in BIC.
"""

from timing import header, report, run_measured  # isort: skip

import argparse
import json
import re
import sys
import tempfile
from pathlib import Path

parser = argparse.ArgumentParser()
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("paths", nargs="+", type=Path)
arguments = parser.parse_args()
folder = Path(tempfile.mkdtemp())


def ours(path):
    run = run_measured(sys.executable, "-m", "ratesym", "compare", path, "--json")
    return run.cpu_seconds, json.loads(run.output)


def iqtree(path):
    options = ["-m", "TESTONLY", "-T", 1, "-seed", 1, "-keep-ident", "-pre", folder / "run", "-redo"]
    (folder / "run.model.gz").unlink(missing_ok=True)  # It would reuse the fits.
    run = run_measured("iqtree2", "-s", path, *options)
    name = re.search(r"Best-fit model: (\S+)", run.output)[1]
    bic = re.search(rf"^ *\d+ +{re.escape(name)} .* (\S+)$", run.output, re.MULTILINE)[1]
    return run.cpu_seconds, name, float(bic)


ours(max(arguments.paths, key=lambda path: path.stat().st_size))  # This fills the cache of compiled code.
header()
for path in arguments.paths:
    runs = [(ours(path), iqtree(path)) for _ in range(arguments.rounds)]
    seconds, found = min((own for own, _ in runs), key=lambda run: run[0])
    its_seconds, its_best, its_bic = min(peer for _, peer in runs)
    size = f"{found['newick'].count(',') + 1} × {found['sites']}"
    report(
        f"{path.stem}, {size}: {found['best']}, BIC {found['models'][0]['bic']:.2f}",
        seconds,
        f"IQ-TREE: {its_best}, {its_bic:.2f}",
        its_seconds,
    )
