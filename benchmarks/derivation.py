"""Deriving P(t), against Maxima's matrixexp and sympy's Matrix.exp. Needs `maxima` on the PATH.

Every timing is in a fresh process, after imports. All three tools get the same unscaled matrix.
"""

import re
import subprocess
import sys

from timing import header, report

import ratesym as rs
from ratesym.models.catalogue import ENTRIES

PATIENCE = 60
CATALOGUE = [entry.name for entry in ENTRIES if entry.family not in ("protein", "codon")]

PYTHON = """
import time, sympy, ratesym as rs
rs.model, rs.Model
{setup}
start = time.perf_counter()
{work}
print(time.perf_counter() - start)
"""


def python_seconds(work, setup="", runs=5):
    command = [sys.executable, "-c", PYTHON.format(setup=setup, work=work)]
    try:
        return min(float(subprocess.check_output(command, timeout=PATIENCE + 2)) for _ in range(runs))
    except subprocess.TimeoutExpired:
        return None


def maxima_seconds(matrix, runs=3):
    rows = str(matrix.tolist())[1:-1]
    # The first call loads Maxima's packages, which is its equivalent of an import.
    script = (
        f"matrixexp(matrix([-u, u], [v, -v]), t)$ Q: matrix({rows})$ start: elapsed_real_time()$ "
        'matrixexp(Q, t)$ print("seconds", elapsed_real_time() - start)$'
    )
    command = ["maxima", "--very-quiet", f"--batch-string={script}"]
    outputs = (subprocess.check_output(command, text=True) for _ in range(runs))
    return min(float(re.findall(r"seconds ([\d.]+)", output)[-1]) for output in outputs)


header()
maxima = {}
for name in ("K81", "HKY85", "TN93"):
    matrix = rs.model(name, scaled=False).rate_matrix
    setup = f"Q = sympy.sympify({str(matrix)!r})"
    ours = python_seconds("rs.Model(Q).transition()", setup)
    maxima[name] = maxima_seconds(matrix)
    report(f"Derive {name}", ours, "Maxima", maxima[name])
    theirs = python_seconds("(Q * rs.t).exp()", setup, runs=1)
    report(f"Derive {name}", ours, "`Matrix.exp`", theirs or PATIENCE, finished=bool(theirs))
ours = python_seconds("assert rs.model('GTR').transition().check()")
report("Derive and certify scaled GTR", ours, "Maxima, unscaled TN93", maxima["TN93"])
seconds = {n: python_seconds(f"rs.model({n!r}).transition()", runs=1) for n in CATALOGUE}
slowest = max(seconds, key=seconds.get)
report(
    f"Slowest DNA or Lie-Markov model ({slowest})", seconds[slowest], "Maxima, unscaled TN93", maxima["TN93"]
)
