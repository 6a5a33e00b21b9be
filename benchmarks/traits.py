"""Rates of a trait on a dated tree, against phytools' fitMk and fitPagel and ape's ace.

    python benchmarks/traits.py [speed] [agreement] [large] [first]

Times are of the CPU, in process, without starting Python or R. The peers need Rscript with phytools.
"""

import timing  # isort: skip

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy

import ratesym as rs

EXAMPLES = Path(__file__).parent.parent / "examples"
TABLE = EXAMPLES / "lizards.csv"
TREE = EXAMPLES / "lizards.nwk"
# ace leaves out the root's weights of 1/k.
PEERS = {
    "fitMk": "fitMk(tree, x, model = model)$logLik",
    "ace": 'ace(x, tree, type = "discrete", model = model)$loglik - log(length(unique(x)))',
    "fitPagel": "fitPagel(tree, x, y, model = model)$dependent.logL",
}


def in_r(peer, table, tree, model, columns):
    """The peer's log-likelihood and seconds."""
    script = f"""
        suppressMessages(library(phytools)); tree <- read.tree("{tree}")
        d <- read.csv("{table}", comment.char = "#")
        x <- setNames(d${columns[0]}, d[, 1]); y <- setNames(d${columns[-1]}, d[, 1]); model <- "{model}"
        invisible(expm::expm(diag(2))); invisible(Matrix::expm(diag(2)))
        seconds <- system.time(found <- tryCatch({PEERS[peer]}, error = function(e) NaN))
        cat(sprintf("%.9f", found), seconds[1] + seconds[2])"""
    output = subprocess.run(["Rscript", "-"], input=script, capture_output=True, text=True, check=True).stdout
    return tuple(map(float, output.split()[-2:]))


def ours(table, tree, model, columns, rounds=3):
    """With reading the files and the standard errors."""
    times = []
    for _ in range(rounds):
        start = time.process_time()
        fit = rs.fit_trait(table, tree, model, column=columns)
        _ = fit.standard_errors
        times.append(time.process_time() - start)
    return fit.log_likelihood, min(times)


def yule_tree(tips, rng):
    clades = [(f"t{k}", 0.0) for k in range(tips)]
    age = 0.0
    while len(clades) > 1:
        age += rng.exponential(1 / len(clades))
        pair = [clades.pop(rng.integers(len(clades))) for _ in range(2)]
        clades.append(("(" + ",".join(f"{text}:{age - own:.9f}" for text, own in pair) + ")", age))
    return clades[0][0] + ";"


def random_files(folder, tips, size, seed):
    rng = numpy.random.default_rng(seed)
    tree = yule_tree(tips, rng)
    rates = rng.lognormal(-1.7, 0.8, (size, size)).round(4).tolist()
    cells = [["*" if i == j else rate for j, rate in enumerate(row)] for i, row in enumerate(rates)]
    model = rs.Model(cells, states="abcde"[:size])
    x, y = (rs.simulate_trait(model, tree, seed=rng) for _ in range(2))
    (folder / "tree.nwk").write_text(tree)
    (folder / "traits.csv").write_text("species,x,y\n" + "".join(f"{tip},{x[tip]},{y[tip]}\n" for tip in x))
    return folder / "traits.csv", folder / "tree.nwk"


def speed(folder):
    timing.header()
    for work, peer, columns in [
        ("ARD, 3 states, 48 tips", "fitMk", ["habitat"]),
        ("ARD, 3 states, 48 tips", "ace", ["habitat"]),
        ("Pagel's test, 48 tips", "fitPagel", ["climate", "birth"]),
    ]:
        found, seconds = ours(TABLE, TREE, "ARD", columns)
        theirs, their_seconds = in_r(peer, TABLE, TREE, "ARD", columns)
        timing.report(f"{work}: ln L {found:.6f}", seconds, f"{peer}: {theirs:.6f}", their_seconds)


def agreement(folder):
    print("| Tips | States | Model | ln L | Peer | Our gain | Ratio of times |\n" + "|---" * 7 + "|")
    cases = [(30, 2, "ARD"), (40, 3, "ER"), (40, 4, "SYM"), (25, 3, "ARD"), (30, 3, "ARD"), (25, 2, "Pagel")]
    for seed, (tips, size, name) in enumerate(cases):
        files = random_files(folder, tips, size, seed)
        is_pair = name == "Pagel"
        job = *files, "ARD" if is_pair else name, ["x", "y"] if is_pair else ["x"]
        found, seconds = ours(*job)
        for peer in ["fitPagel"] if is_pair else ["fitMk", "ace"]:
            theirs, their_seconds = in_r(peer, *job)
            cells = tips, size, name, f"{found:.6f}", peer, f"{found - theirs:.6f}"
            print("|", " | ".join(map(str, cells)), f"| {their_seconds / seconds:.0f} |", flush=True)


def large(folder):
    files = random_files(folder, 10_000, 3, 0)
    for model in ("ER", "ARD"):
        run = timing.run_measured("ratesym", "trait", *files, "--column", "x", "-m", model)
        print(f"{model} on 10,000 tips: {run.cpu_seconds:.1f} s and {run.megabytes:.0f} MB, as a command")


def first(folder):
    os.environ["XDG_CACHE_HOME"] = str(folder / "cache")
    run = timing.run_measured("ratesym", "trait", TABLE, TREE, "--column", "habitat", "-m", "ARD")
    unit = min(timing.run_measured(sys.executable, "-c", "import sympy").cpu_seconds for _ in range(3))
    print(
        f"ARD with an empty cache: {run.cpu_seconds:.2f} s, or {run.cpu_seconds / unit:.1f} imports of sympy"
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", rs.RatesymNotice)
    parts = {part.__name__: part for part in (speed, agreement, large, first)}
    with tempfile.TemporaryDirectory() as name:
        for part in sys.argv[1:] or parts:
            parts[part](Path(name))
