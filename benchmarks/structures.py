"""How many matrices get a short, certified P(t), beside how many Maxima and Giac can exponentiate.

Usage: python benchmarks/structures.py [FOLDER]. Needs `maxima` and `giac` (apt: maxima, xcas) on the PATH.
Every matrix gets a fresh process, whose start is not timed. All three tools get the same unscaled matrix.
"""

import argparse
import json
import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import sympy
from timing import duration

import ratesym as rs

MODELS = Path(__file__).resolve().parents[1] / "tests" / "data" / "models"
OUR_SECONDS = 2
MOST_CHARACTERS = 6000
PEER_SECONDS = 6
MOST_PEER_STATES = 32
# How long a process may take to start, on top of its limit.
START_SECONDS = 4

OURS = """
import json, sys, time, ratesym as rs
rs.read_model, rs.Model
start = time.perf_counter()
try:
    formula = rs.read_model(sys.argv[1]).transition()
    result = {"certified": formula.check(), "characters": len(str(formula))}
except rs.RatesymError:
    result = {"refused": True}
print(json.dumps(result | {"seconds": time.perf_counter() - start}))
"""


class Outcome(NamedTuple):
    passed: bool
    remark: str


def output_of(command, seconds, script=""):
    """None if time runs out. The whole process group is ended then, since `maxima` is a wrapper."""
    pipe = subprocess.PIPE
    with subprocess.Popen(
        command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, text=True, start_new_session=True
    ) as process:
        try:
            return process.communicate(script, timeout=seconds + START_SECONDS)[0]
        except subprocess.TimeoutExpired:
            return None
        finally:
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)


def ours(path):
    output = output_of([sys.executable, "-c", OURS, path], OUR_SECONDS)
    if not output:
        return Outcome(False, "out of time" if output is None else "crashed")
    result = json.loads(output)
    if not result.get("certified"):
        return Outcome(False, "refused" if "refused" in result else "not certified")
    passed = result["seconds"] <= OUR_SECONDS and result["characters"] <= MOST_CHARACTERS
    return Outcome(passed, f"{duration(result['seconds'])}, {result['characters']:,} characters")


def peer_rows(matrix):
    """With plain names, since a parameter called e, i or gamma would mean something else to a peer."""
    names = {symbol: sympy.Symbol(f"x{k}") for k, symbol in enumerate(sympy.ordered(matrix.free_symbols))}
    return str(matrix.xreplace(names).tolist())[1:-1].replace("**", "^")


def peer_outcome(output):
    """The script prints its time only once it holds a matrix with nothing left unevaluated."""
    if output is None:
        return Outcome(False, "out of time")
    if not (found := re.search(r"finished\W+(\d[\d.]*(?:e-?\d+)?)", output, re.IGNORECASE)):
        return Outcome(False, "failed")
    seconds = float(found[1])
    return Outcome(seconds <= PEER_SECONDS, duration(seconds) if seconds else "under 10 ms")


def maxima(matrix):
    # The first call loads Maxima's packages, which is its equivalent of an import.
    script = (
        f"matrixexp(matrix([-u, u], [v, -v]), t)$ Q: matrix({peer_rows(matrix)})$ "
        "start: elapsed_real_time()$ P: matrixexp(Q, t)$ "
        'if matrixp(P) then print("finished", elapsed_real_time() - start)$'
    )
    return peer_outcome(output_of(["maxima", "--very-quiet"], PEER_SECONDS, script + "\n"))


def giac(matrix):
    # Without eigenvalues, Giac may return an error or an unevaluated exp. A true result is I at t = 0.
    size = matrix.rows
    script = (
        f"Q:=[{peer_rows(matrix)}]:;\n"
        "start:=time():; P:=exp(Q*t):; spent:=time()-start:;\n"
        "at_zero:=evalf(subst(subst(P,t=0),lname(Q),[seq(1+1/(k+2)^2+k/7,k=1..size(lname(Q)))])):;\n"
        f'when(type(P)==DOM_LIST and l2norm(flatten(at_zero-idn({size})))<1e-3,["finished",spent],0);\n'
    )
    return peer_outcome(output_of(["giac"], PEER_SECONDS, script))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", nargs="?", type=Path, default=MODELS, help="a folder of .csv matrices")
    folder = parser.parse_args().folder
    if not (paths := sorted(folder.glob("*.csv"))):
        parser.error(f"{folder} has no .csv files.")
    if missing := [program for program in ("maxima", "giac") if not shutil.which(program)]:
        parser.error(f"{' and '.join(missing)} must be on the PATH. Try: apt install maxima xcas")

    peers = {"Maxima": maxima, "Giac": giac}
    passes = {name: [] for name in ("ratesym", *peers)}
    print("| Matrix | States | ratesym | Maxima | Giac |\n|---|---|---|---|---|")
    for path in paths:
        matrix = rs.read_model(path).rate_matrix
        outcomes = {"ratesym": ours(path)}
        if matrix.rows <= MOST_PEER_STATES:
            outcomes |= {name: peer(matrix) for name, peer in peers.items()}
        cells = dict.fromkeys(passes, "not tried")
        for name, outcome in outcomes.items():
            passes[name].append(outcome.passed)
            cells[name] = f"{'yes' if outcome.passed else 'no'}: {outcome.remark}"
        print(f"| {path.stem} | {matrix.rows} | {' | '.join(cells.values())} |", flush=True)
    print("| Total | | " + " | ".join(f"{sum(found)} of {len(found)}" for found in passes.values()) + " |")


if __name__ == "__main__":
    main()
