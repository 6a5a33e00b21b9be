"""Evaluating P(t), against scipy.linalg.expm. SciPy gets its matrices ready made; ratesym builds its own."""

from timing import header, report, side_by_side  # isort: skip

import tracemalloc
from pathlib import Path

import numpy as np
from scipy.linalg import expm

import ratesym as rs

rng = np.random.default_rng(2027)


def problem(name, count):
    path = Path(__file__).resolve().parents[1] / "tests" / "data" / "models" / f"{name}.csv"
    model = rs.read_model(path) if path.exists() else rs.model(name)
    frequencies = model.definition.simplex.symbols
    values = {s.name: np.exp(rng.normal(0, 1, count)) for s in model.parameters if s not in frequencies}
    if frequencies:
        values["pi"] = rng.dirichlet([3] * len(frequencies), count)
    times = rng.uniform(0, 2, count)
    return model.lambdify(), values | {"t": times}, model.rates().lambdify()(**values) * times[:, None, None]


def batch(work, name, count):
    function, values, exponents = problem(name, count)
    np.testing.assert_allclose(function(**values), expm(exponents), rtol=0, atol=1e-12)
    tracemalloc.start()
    size = function(**values).nbytes
    memory = tracemalloc.get_traced_memory()[1] / size
    tracemalloc.stop()
    ours, theirs = side_by_side(lambda: function(**values), lambda: expm(exponents))
    report(f"{work} (peak memory {memory:.2f} times the result)", ours, "`expm`", theirs)


def loop(name, calls=5000):
    function, values, exponents = problem(name, calls)
    points = [{key: column[k].tolist() for key, column in values.items()} for k in range(calls)]
    ours, theirs = side_by_side(lambda: [function(**p) for p in points], lambda: [expm(x) for x in exponents])
    report(f"One {name} matrix in a loop", ours / calls, "`expm`", theirs / calls)


header()
for name in ("HKY85", "GTR", "UNREST"):
    batch(f"{name}, 100,000 parameter sets", name, 100_000)
batch("LG, 10,000 times", "LG", 10_000)
for name in ("GTR", "LG"):
    loop(name)
