"""Evaluating P(t) of small models, against the compiled code in peers/baselines.cpp. Needs g++ and Eigen.

Each side makes a new array for its result. Padé and `expm` get Q·t ready made; ratesym builds its own.
"""

from timing import header, report, side_by_side  # isort: skip

import ctypes
import re
import subprocess
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
from scipy.linalg import expm

import ratesym as rs

PEERS = Path(__file__).resolve().parent / "peers" / "baselines.cpp"
rng = np.random.default_rng(2027)


def built_peers():
    """With the flags that the file's header gives."""
    flags = re.search(r"g\+\+ (.*) baselines\.cpp", PEERS.read_text())[1].split()
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["g++", *flags, PEERS, "-o", f"{folder}/baselines.so"], check=True)
        return ctypes.CDLL(f"{folder}/baselines.so")


def problem(name, count):
    model = rs.model(name)
    frequencies = model.definition.simplex.symbols
    values = {s.name: np.exp(rng.normal(0, 1, count)) for s in model.parameters if s not in frequencies}
    if frequencies:
        values["pi"] = rng.dirichlet([3] * len(frequencies), count)
    times = rng.uniform(0, 2, count)
    return model.lambdify(), values | {"t": times}, model.rates().lambdify()(**values) * times[:, None, None]


def by_parameters(values, exponents):
    rates = np.column_stack([column for key, column in values.items() if key not in ("t", "pi")])
    return values["t"], rates, values["pi"]


def by_matrix(values, exponents):
    return (exponents,)


def batch(name, peer, routine, arguments, count=100_000):
    function, values, exponents = problem(name, count)
    arrays = arguments(values, exponents)

    def theirs():
        out = np.empty(exponents.shape)
        routine(ctypes.c_long(count), *(ctypes.c_void_p(array.ctypes.data) for array in (*arrays, out)))
        return out

    np.testing.assert_allclose(function(**values), theirs(), rtol=0, atol=1e-12)
    times = side_by_side(lambda: function(**values), theirs, rounds=25)
    tracemalloc.start()
    size = function(**values).nbytes
    memory = tracemalloc.get_traced_memory()[1] / size
    tracemalloc.stop()
    work = f"{name}, {count:,} parameter sets (peak memory {memory:.2f} times the result)"
    report(work, times[0], peer, times[1])


def loop(name, calls=5000):
    function, values, exponents = problem(name, calls)
    points = [{key: column[k].tolist() for key, column in values.items()} for k in range(calls)]
    ours, theirs = side_by_side(lambda: [function(**p) for p in points], lambda: [expm(x) for x in exponents])
    report(f"One {name} matrix in a loop", ours / calls, "`expm`", theirs / calls)


peers = built_peers()
header()
batch("HKY85", "The textbook formula in C", peers.hky, by_parameters)
batch("GTR", "Eigen's symmetric solver", peers.gtr, by_parameters)
batch("UNREST", "Eigen's Padé", peers.pade, by_matrix)
for name in ("GTR", "UNREST"):
    loop(name)
