"""Exported JAX, PyTorch and Stan, against ball arithmetic on `Formula.diff`.

PyTorch runs in the Python that TORCH_PYTHON names, or in this one. Stan needs CMDSTAN, its folder.
"""

import csv
import importlib.util
import json
import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import numpy as np
import pytest
import scipy.linalg
import sympy
from rate_families import family_model

import ratesym as rs

EQUAL = [0.25] * 4
PI = [0.1, 0.2, 0.3, 0.4]
TIMES = (0.0, 1e-12, 0.3, 300.0)
TORCH_PYTHON = os.environ.get("TORCH_PYTHON") or (importlib.util.find_spec("torch") and sys.executable)


def numeric(model):
    return (rs.model(model) if isinstance(model, str) else model).transition(closed_form=False)


def at_times(*sets, times=TIMES):
    return [[t, *values] for values in sets for t in times]


def unscaled(*rows):
    return numeric(rs.Model([row.split() for row in rows]))


def family(name, *sets):
    return numeric(family_model(name, 3)), at_times(*sets, times=(0.0, 0.4, 50.0))


def triplets():
    """Three independent sites, of which two are alike, with the states out of order."""
    states = [(a, b, c) for a in (0, 1) for b in (0, 1) for c in (0, 1, 2)]
    states = [states[k] for k in np.random.default_rng(0).permutation(12)]

    def rate(x, y):
        changed = [k for k in range(3) if x[k] != y[k]]
        if len(changed) != 1:
            return "0" if changed else "*"
        return "w" if changed == [2] else "uv"[y[changed[0]]]

    return numeric(rs.Model([[rate(x, y) for y in states] for x in states]))


def frequencies(count):
    return list(np.random.default_rng(count).dirichlet([5] * count))


CASES = {
    "hky": lambda: (numeric("HKY85"), at_times([1, *EQUAL], [1.1, *PI], [0, *PI], [4, 0, 0.5, 0, 0.5])),
    "gtr": lambda: (numeric("GTR"), at_times([1] * 6 + EQUAL, [1, 2, 0, 0, 5, 0.01, *PI])),
    "jc": lambda: (numeric("JC69"), at_times([])),
    "k81": lambda: (numeric("K81"), at_times([1, 1], [0, 3])),
    "f84": lambda: (numeric("F84"), at_times([0, *EQUAL], [2, *PI])),
    "tn93_g_i": lambda: (numeric("TN93+G+I"), at_times([1, 1, *EQUAL, 0.5, 0], [3, 0, *PI, 200, 0.3])),
    "gtr_g": lambda: (numeric("GTR+G"), at_times([1] * 6 + EQUAL + [0.05], [1, 2, 0, 3, 5, 1, *PI, 50])),
    "k80_g4_i": lambda: (numeric("K80+G4+I"), at_times([1, 0.02, 0], [2, 1, 0.2], [2, 24, 0], [2, 1000, 0])),
    "unrest": lambda: (numeric("UNREST"), at_times([1] * 12, [5, 0, 0, 0, 4, 0, 0, 0, 3, 2, 0, 0])),
    "defective": lambda: (unscaled("* a 0", "0 * b", "0 0 *"), at_times([1, 1], [0, 0], [2, 1e-6])),
    "reducible": lambda: (unscaled("* 0 0", "a * b", "0 0 *"), at_times([1, 2], [0, 0])),
    "two_states": lambda: (unscaled("* a", "b *"), at_times([0, 0], [1, 0], [1, 3])),
    "selection": lambda: family("Halpern-Bruno", [1, 1, 1, 1], [0.1, 0.34, 30, 2]),
    "logarithms": lambda: family("Halpern-Bruno in frequencies", [1, 1, 1, 1], [0.1, 0.11, 3, 2]),
    "metropolis": lambda: family("Metropolis by cases", [1, 2, 3, 4], [1, 1, 1, 1]),
    "cases": lambda: (
        numeric(rs.Model([["*", "Piecewise((sqrt(x - 1), x > 1), (1/(2 - x), True))"], ["1", "*"]])),
        at_times([0.5], [1], [2], times=(0.5,)),
    ),
    "parts": lambda: (triplets(), at_times([1, 1, 1], [0, 2, 3], times=(0.0, 0.3, 90.0))),
    "protein": lambda: (numeric("LG+F"), at_times(frequencies(20), times=(0.0, 0.5))),
    "codon": lambda: (numeric("GY94"), at_times([1, 1, *frequencies(61)], times=(0.4,))),
    "stationary": lambda: (rs.model("UNREST").stationary(), [[1] * 12, list(range(12))]),
    "entry": lambda: (rs.model("K80").transition()["A", "G"], at_times([1], [3])),
    "keywords": lambda: (
        unscaled("* real*data jnp*exp", "torch*Q * time*P", "total*where keywords *"),
        at_times([1.0 + k / 10 for k in range(11)], times=(0.5,)),
    ),
    "generator": lambda: (rs.model("HKY85").rates(), [[1, *EQUAL], [0, *PI]]),
    "pattern": lambda: (rs.model("K80").pattern_probability("(A:x,C:y)"), [[0, 0.1, 1], [0.2, 3, 0]]),
}
QUICK = ("hky", "defective")
LARGE = {"protein": "LG+F", "codon": "GY94"}


def through_scipy(name, points, chosen):
    """Balls would take minutes. So this takes complex steps through SciPy's exponential."""
    model = rs.model(name)
    rates = sympy.lambdify([model.parameters], sympy.Matrix(model.definition.rates))

    def transition(x):
        size = len(model.states)
        pi = x[-size:] / x[-size:].sum()
        q = np.array(rates([*x[1:-size], *pi]), dtype=complex)
        return scipy.linalg.expm(-x[0] * q / (pi @ q.diagonal()))

    steps = 1e-30j * np.eye(points.shape[1])[chosen]
    results = np.array([np.stack([transition(x + step) for step in steps], axis=-1) for x in points])
    return results[..., 0].real, results.imag * 1e30


@cache
def case(name):
    """The formula, the points, the parameters to test, and the exact values and derivatives."""
    formula, points = CASES[name]()
    points = np.array(points, dtype=float)
    count = points.shape[1]
    chosen = list(range(count)) if count < 6 else [0, 1, 3, count - 2, count - 1]

    if name in LARGE:
        return formula, points, chosen, *through_scipy(LARGE[name], points, chosen)

    def exact(f):
        values = [dict(zip(map(str, formula.parameters), row, strict=True)) for row in points.tolist()]
        return np.array([np.array(f.evalf(**row), dtype=float).reshape(f.recipe.shape) for row in values])

    slopes = np.stack([exact(formula.diff(formula.parameters[k])) for k in chosen], axis=-1)
    return formula, points, chosen, exact(formula), slopes


def check(name, values, jacobians):
    _, points, chosen, exact, slopes = case(name)
    np.testing.assert_allclose(values, exact, rtol=1e-11, atol=1e-22)
    for point, value, found, wanted in zip(
        points, exact, np.array(jacobians)[..., chosen], slopes, strict=True
    ):
        for k in range(len(chosen)):
            # At short times the derivatives of small entries are as small as t, and must keep their digits.
            scale = max(abs(wanted[..., k]).max(), min(1.0, point[0]) or 1.0)
            errors = abs(found[..., k] - wanted[..., k])
            assert (errors <= 1e-10 * scale + 1e-14 * value).all(), (point, chosen[k], errors.max())


@pytest.fixture
def jax():
    jax = pytest.importorskip("jax")
    with jax.enable_x64(True):
        yield jax


def loaded(formula, name="exported"):
    space = {}
    exec(formula.code("jax", name=name), space)
    return space[name]


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=() if n in QUICK else pytest.mark.slow) for n in CASES]
)
def test_jax(jax, name):
    formula, points, *_ = case(name)
    function = loaded(formula, name)
    for mode in (
        [jax.jacfwd] if name in LARGE else [jax.jacrev] if name in QUICK else [jax.jacrev, jax.jacfwd]
    ):
        jacobians, values = jax.jit(jax.vmap(mode(lambda x: (function(*x),) * 2, has_aux=True)))(points)
        check(name, values, jacobians)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["HKY85", "GTR", "K80+G4"])
def test_second_derivatives_where_eigenvalues_meet(jax, name):
    formula = numeric(name)
    symbols = formula.parameters
    point = np.array([40.0 if name == "GTR" else 0.3] + [0.25 if "pi" in s.name else 1 for s in symbols[1:]])
    function = loaded(formula)
    found = jax.jit(jax.hessian(lambda x: function(*x)[0, 2]))(point)
    row = max(k for k, symbol in enumerate(symbols) if "pi" not in symbol.name)
    for k, symbol in enumerate(symbols):
        wanted = formula.diff(symbols[row], symbol).evalf(**dict(zip(map(str, symbols), point, strict=True)))
        assert found[row, k] == pytest.approx(float(wanted[0, 2]), abs=1e-10)


def test_jax_broadcasts_rescales_and_marks_invalid_values(jax):
    formula = numeric("F81")
    times = np.array([[0.1], [-1.0]])
    found = jax.jit(loaded(formula))(times, 1, 2, np.array([3, 3, -3]), 4)
    assert found.shape == (2, 3, 4, 4)
    np.testing.assert_allclose(found[0, 0], formula.lambdify(compiled=False)(t=0.1, pi=PI), rtol=1e-13)
    assert np.isnan(found[1]).all()
    assert np.isnan(found[0, 2]).all()


def test_jax_warns_in_32_bits(jax):
    formula = numeric("JC69")
    with jax.enable_x64(False), pytest.warns(UserWarning, match="jax_enable_x64"):
        found = jax.jit(loaded(formula))(0.3)
    np.testing.assert_allclose(found, formula.lambdify(compiled=False)(t=0.3), rtol=1e-5)


TORCH_SCRIPT = """
import json, sys, torch
from torch.func import grad, jacfwd, jacrev, vmap

def run(code, points):
    exec(code, space := {})
    points = torch.tensor(points, dtype=torch.float64)
    function = lambda x: space["exported"](*x)
    values = function(points.T)
    modes = [jacfwd] if values[0].numel() > 200 else [jacfwd, jacrev]
    weights = torch.linspace(0, 1, values[0].numel(), dtype=torch.float64).reshape(values[0].shape)
    loss = lambda x: (weights * function(x)).sum()
    by_autograd = [torch.autograd.functional.jacobian(loss, x).tolist() for x in points]
    jacobians = [vmap(mode(function))(points).tolist() for mode in modes]
    return values.tolist(), jacobians, [by_autograd, vmap(grad(loss))(points).tolist()]

json.dump({name: run(*job) for name, job in json.load(sys.stdin).items()}, sys.stdout)
"""


def run_in_torch(names):
    jobs = {}
    for name in names:
        formula, points = CASES[name]()
        jobs[name] = formula.code("torch", name="exported"), points
    command = [TORCH_PYTHON, "-c", TORCH_SCRIPT]
    return json.loads(subprocess.check_output(command, input=json.dumps(jobs), text=True))


@pytest.fixture(scope="module")
def torch_results():
    if not TORCH_PYTHON:
        pytest.skip("needs PyTorch")
    return run_in_torch(CASES)


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_torch(torch_results, name):
    values, jacobians, gradients = torch_results[name]
    for jacobian in jacobians:
        check(name, values, jacobian)
    for gradient in gradients:
        check_weighted(name, np.linspace(0, 1, np.size(values[0])), gradient)


def check_weighted(name, weights, gradients):
    _, points, chosen, _, slopes = case(name)
    wanted = weights @ slopes.reshape(len(points), len(weights), -1)
    np.testing.assert_allclose(np.array(gradients)[:, chosen], wanted, rtol=1e-10, atol=1e-10)
    assert np.isfinite(gradients).all()


@pytest.fixture(scope="module")
def stan_program(tmp_path_factory):
    """One program for all the cases, whose log density is a weighted sum of the entries."""
    if "CMDSTAN" not in os.environ:
        pytest.skip("needs CmdStan")
    functions = []
    branches = []
    for number, name in enumerate(CASES):
        formula = CASES[name]()[0]
        functions.append(formula.code("stan", name=name).split("functions {\n")[1].removesuffix("}\n"))
        call = f"{name}({', '.join(f'x[{k + 1}]' for k in range(len(formula.parameters)))})"
        entries = f"to_vector({call}')" if formula.recipe.shape else f"[{call}]'"
        branches.append(f"if (which == {number}) target += dot_product(weights, {entries});")
    program = tmp_path_factory.mktemp("stan") / "cases"
    program.with_suffix(".stan").write_text(f"""functions {{\n{"".join(functions)}}}
data {{ int which; int count; int width; vector[width] weights; }}
parameters {{ vector[count] x; }}
model {{ {" ".join(branches)} }}""")
    subprocess.run(["make", "O=0", program], cwd=os.environ["CMDSTAN"], check=True)
    return program


@pytest.mark.slow
@pytest.mark.parametrize("name", CASES)
def test_stan(stan_program, name, tmp_path, monkeypatch):
    _, points, _, exact, _ = case(name)
    weights = np.random.default_rng(1).uniform(size=exact[0].size)
    monkeypatch.chdir(tmp_path)
    sizes = {"which": list(CASES).index(name), "count": points.shape[1], "width": len(weights)}
    Path("data.json").write_text(json.dumps(sizes | {"weights": weights.tolist()}))
    Path("points.json").write_text(json.dumps({"params_r": points.tolist()}))
    options = "log_prob unconstrained_params=points.json data file=data.json output file=out.csv sig_figs=18"
    subprocess.run([stan_program, *options.split()], check=True)
    lines = [line for line in Path("out.csv").read_text().splitlines() if not line.startswith("#")]
    found = np.array(list(csv.reader(lines[1:])), dtype=float)
    np.testing.assert_allclose(found[:, 0], exact.reshape(len(points), -1) @ weights, rtol=1e-12)
    check_weighted(name, weights, found[:, 1:])


@pytest.mark.parametrize("language", ["jax", "torch", "stan"])
def test_labels_stay_in_comments(language):
    model = rs.Model([["*", "a"], ["b", "*"]], states=['x */ """ \\', "#include y"], name="z */ }")
    heading, code = numeric(model).code(language).split("functions {" if language == "stan" else "import", 1)
    assert all(line.startswith("//" if language == "stan" else "# ") for line in heading.splitlines())
    assert not any(text in heading + code for text in ("*/", '"""', "\\", "#include"))


def test_large_models_are_short():
    assert "kron(" in triplets().code("stan")
    assert numeric("LG+F").code("jax").count("\n") < 250


@pytest.mark.parametrize(
    ("make", "language", "name", "message"),
    [
        (lambda m: m.transition().diff("t"), "jax", "f", "take derivatives themselves"),
        (lambda m: m.expected_counts(), "torch", "f", "integral over histories"),
        (lambda m: m.transition(), "torch", "len", "cannot name a function"),
        (lambda m: m.transition(), "stan", "model", "cannot name a function"),
        (lambda m: m.transition(), "stan", "f_lpdf", "cannot name a function"),
    ],
)
def test_refusals(make, language, name, message):
    with pytest.raises(rs.RatesymError, match=message):
        make(rs.model("K80")).code(language, name)
