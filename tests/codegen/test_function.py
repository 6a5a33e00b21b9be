import inspect
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import sympy
from oracles import assert_entrywise, example, matrix_model

import ratesym as rs

PI = [0.1, 0.2, 0.3, 0.4]


@pytest.fixture(scope="module")
def hky():
    return example("HKY85").transition().lambdify()


def test_signature(hky):
    assert str(inspect.signature(hky)) == "(t, kappa, pi_A=None, pi_C=None, pi_G=None, pi_T=None, *, pi=None)"
    expected = hky(t=0.5, kappa=2, pi=PI)
    assert (hky(0.5, 2, *PI) == expected).all()
    assert (hky(0.5, κ=2, pi={"T": 0.4, "G": 0.3, "C": 0.2, "A": 0.1}) == expected).all()
    assert (pickle.loads(pickle.dumps(hky))(0.5, 2, pi=np.array(PI)) == expected).all()


def test_everything_broadcasts(hky):
    times, kappas, pis = (
        np.array([0.1, 0.2, 0.3])[:, None, None],
        np.array([1, 5])[:, None],
        np.array([PI, PI[::-1]] * 2),
    )
    found = hky(t=times, kappa=kappas, pi=pis)
    assert found.shape == (3, 2, 4, 4, 4)
    assert_entrywise(found[2, 1, 3], hky(t=0.3, kappa=5, pi=PI[::-1]))
    assert hky(t=[], kappa=1, pi=PI).shape == (0, 4, 4)


def test_a_large_model_broadcasts_over_frequencies():
    transition = example("LG+F").lambdify()
    pis = np.random.default_rng(0).dirichlet([5] * 20, 3)
    assert_entrywise(transition(t=[0.1, 1, 10], pi=pis)[2], transition(t=10, pi=pis[2]))


def test_memory_stays_near_the_result():
    transition = example("HKY85").lambdify(compiled=True)
    times, kappas = np.linspace(0, 1, 500)[:, None], np.linspace(1, 5, 200)
    tracemalloc.start()
    result = transition(t=times, kappa=kappas, pi=PI)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.1 * result.nbytes


def test_unused_parameters_may_be_given_or_not():
    stationary = example("HKY85").stationary().lambdify()
    assert stationary(pi=PI).tolist() == stationary(kappa=2, pi=PI).tolist() == PI
    assert example("K80").stationary().lambdify()().tolist() == [0.25] * 4


def test_rounded_frequencies_are_rescaled(hky):
    assert_entrywise(hky(t=1e9, kappa=2, pi=[0.333, 0.333, 0.333, 0])[0], [1 / 3, 1 / 3, 1 / 3, 0])


def test_names_that_mean_something_to_python_or_numpy():
    model = matrix_model("* exp+self lambda; pi * E; out array+x0 *")
    values = {"exp": 1, "self": 1, "lambda_": 3, "pi": 4, "E": 5, "out": 6, "array": 3, "x0": 4}
    assert_entrywise(model.lambdify()(t=0.2, **values), matrix_model("* 2 3; 4 * 5; 6 7 *").lambdify()(t=0.2))
    hostile = rs.Model([["*", sympy.Symbol("x); import os #")], [1, "*"]]).lambdify()
    assert "import" not in hostile.source
    assert hostile(1e9, 3)[0].tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"t": -1}, "t = -1: t must not be negative"),
        ({"t": [1, float("nan")]}, "finite"),
        ({"t": float("inf")}, "finite"),
        ({"kappa": [1, -2]}, "kappa = -2: a negative kappa makes a rate negative"),
        ({"pi": [0.3] * 4}, "must sum to 1"),
        ({"pi": [-0.1, 0.5, 0.3, 0.3]}, "non-negative"),
        ({"pi": [1, 0, 0, 0]}, "mean rate is zero"),
        ({"pi": [0.5, 0.5]}, "needs 4 values"),
        ({"pi": None}, "No value was given for pi"),
        ({"pi_A": 0.1}, "given twice"),
        ({"kappa": None}, "No value was given for kappa"),
        ({"kapa": 1}, "Did you mean kappa"),
        ({"kappa": "two"}, "real number"),
        ({"kappa": 1j}, "real number"),
        ({"t": [1, 2], "kappa": [1, 2, 3]}, "do not broadcast"),
        ({"t": np.zeros((10**5, 1)), "kappa": np.ones(10**5)}, "in parts"),
    ],
)
def test_bad_arguments(hky, values, message):
    with pytest.raises(rs.RatesymError, match=message):
        hky(**{"t": 1, "kappa": 2, "pi": PI} | values)


@pytest.mark.parametrize("evaluate", [lambda m, **v: m.lambdify()(**v), lambda m, **v: m.evalf(20, **v)])
def test_values_that_make_a_rate_negative(evaluate):
    with pytest.raises(rs.RatesymError, match="from 1 to 2 is negative"):
        evaluate(matrix_model("* a-b; 1 *"), t=1, a=1, b=2)
    with pytest.raises(rs.RatesymError, match="negative"):
        evaluate(matrix_model("* 1+k; 1 *"), t=1, k=-2)
    with pytest.raises(rs.RatesymError, match="negative"):
        evaluate(example("LG"), t=-1)
    assert float(evaluate(matrix_model("* 1+k; 1 *"), t=1e9, k=-0.75)[0, 0]) == pytest.approx(0.8, rel=1e-14)


def run(script):
    return subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=True
    ).stdout.strip()


def test_small_jobs_load_nothing_heavy():
    assert (
        run("import sys, ratesym, ratesym.cli.main; print({'sympy', 'numpy'} & sys.modules.keys())")
        == "set()"
    )
    assert (
        run(
            "import sys, ratesym; ratesym.model('K80').lambdify()(t=[1] * 50, kappa=2); print('numba' in "
            "sys.modules)"
        )
        == "False"
    )
