"""P(t) of large models, against NumPy's `eigh` and one product, or SciPy's `expm` where Q is not reversible.

The peers get Q and π ready made. ratesym builds Q from the parameters, and checks them.
"""

from timing import header, report, side_by_side  # isort: skip

from pathlib import Path

import numpy as np
import sympy
from scipy.linalg import expm

import ratesym as rs

MODELS = Path(__file__).resolve().parents[1] / "tests" / "data" / "models"
rng = np.random.default_rng(2027)


def by_eigh(rates, pi, times, shape, with_projectors):
    """U·exp(Λt)·U⁻¹ for all the times in one product; or, quicker for many, a sum of projectors."""
    roots = np.sqrt(pi)
    eigenvalues, vectors = np.linalg.eigh(rates * roots[:, None] / roots)
    exponents = np.multiply.outer(times, eigenvalues)
    decays = np.exp(exponents) if shape is None else (1 - exponents / shape) ** -shape
    left = vectors / roots[:, None]
    right = vectors.T * roots
    if not with_projectors:
        return (left * decays[:, None, :]).reshape(-1, len(pi)) @ right
    return decays @ (left.T[:, :, None] * right[:, None, :]).reshape(len(pi), -1)


def random_values(model):
    frequencies = model.definition.simplex.symbols
    values = {s.name: float(np.exp(rng.normal(0, 0.7))) for s in model.parameters if s not in frequencies}
    return values | ({"pi": rng.dirichlet([3] * len(frequencies))} if frequencies else {})


def compare(work, model, count, peer="`eigh`", calls=30):
    """Each call has new values for every parameter, and `count` new times."""
    function = model.lambdify(compiled=True)
    points = [random_values(model) for _ in range(calls)]
    times = rng.uniform(0, 2, (calls, count))
    rates = model.rates().lambdify(compiled=False)
    matrices = [rates(**values) for values in points]
    if peer != "`expm`":
        stationary = model.stationary().lambdify(compiled=False)
        problems = [
            (q, stationary(**v), t, v.get("alpha"), peer != "`eigh`")
            for q, v, t in zip(matrices, points, times, strict=True)
        ]
        solve = by_eigh
    else:
        problems = [(t[:, None, None] * q,) for q, t in zip(matrices, times, strict=True)]
        solve = expm
    given = [{"t": t if count > 1 else float(t[0])} | values for t, values in zip(times, points, strict=True)]
    np.testing.assert_allclose(function(**given[0]).ravel(), solve(*problems[0]).ravel(), atol=1e-11)

    def ours():
        for arguments in given:
            function(**arguments)

    def theirs():
        for problem in problems:
            solve(*problem)

    our_time, their_time = side_by_side(ours, theirs)
    report(work, our_time / calls, peer, their_time / calls)


def dense(size):
    """Every pair of states has an exchangeability: a number, or for some a parameter."""
    numbers = np.triu(rng.integers(1, 100, (size, size)), 1)
    numbers += numbers.T
    states = [f"s{k}" for k in range(size)]

    def rate(i, j):
        factor = sympy.Symbol("k") if (i + j) % 5 == 0 else 1
        return "*" if i == j else sympy.Rational(int(numbers[i, j]), 50 * size) * factor

    return rs.Model([[rate(i, j) for j in range(size)] for i in range(size)], states)


header()
compare("GY94 at new values, 1 time", rs.model("GY94"), 1)
compare("GY94 at new values, 100 times", rs.model("GY94"), 100)
for peer in ("`eigh`", "`eigh`, with projectors"):
    compare("LG at 100 times", rs.model("LG"), 100, peer)
    compare("LG+G at a new shape and 1,000 times", rs.model("LG+G"), 1000, peer)
compare("One LG matrix in a loop", rs.model("LG"), 1, "`expm`", 500)
compare("LG+F at new values, 1 time", rs.model("LG+F"), 1)
compare("A dense matrix of 12 states at new values, 1 time", dense(12), 1)
compare("A dense matrix of 64 states at new values, 1 time", dense(64), 1)
compare("The same at 100 times", dense(64), 100)
for name in ("triplet-hky", "stepwise-biased-20", "progression-with-death-12", "independent-copies-41"):
    compare(f"{name} at new values, 1 time", rs.read_model(MODELS / f"{name}.csv"), 1, "`expm`", 200)
