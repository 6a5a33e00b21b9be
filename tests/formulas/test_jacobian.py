"""Jacobians, against finite differences of mpmath's exponential and against the separate derivatives."""

import json
import pickle
import shutil
import subprocess
from dataclasses import replace

import mpmath
import numpy as np
import pytest
import sympy
from structures import KINDS

import ratesym as rs
from ratesym.cli.main import main

PI = [0.1, 0.2, 0.3, 0.4]
K80 = rs.model("K80").transition()


def named(model):
    return (rs.model(model) if isinstance(model, str) else model).transition(closed_form=False)


def assert_close(found, expected):
    """Each derivative to 1e-12 of its own largest entry."""
    found, expected = (np.asarray(x, float).reshape(-1, np.shape(x)[-1]) for x in (found, expected))
    assert (abs(found - expected).max(axis=0) <= 1e-12 * abs(expected).max(axis=0) + 1e-200).all()


def gtr_in_mpmath(values):
    t, *rates = values[:7]
    pi = [frequency / sum(values[7:]) for frequency in values[7:]]
    q = mpmath.zeros(4)
    for rate, i, j in zip(rates, *map(np.ndarray.tolist, np.triu_indices(4, 1)), strict=True):
        for source, target in ((i, j), (j, i)):
            q[source, target] = rate * pi[target]
            q[source, source] -= rate * pi[target]
    return mpmath.expm(q * t / -sum(pi[i] * q[i, i] for i in range(4)))


def by_differences(values):
    with mpmath.workdps(90):
        point = list(map(mpmath.mpf, values))
        step = mpmath.mpf(10) ** -40
        start = gtr_in_mpmath(point)
        moved = ([x + step * (j == k) for j, x in enumerate(point)] for k in range(len(point)))
        slopes = [((gtr_in_mpmath(other) - start) / step).tolist() for other in moved]
        return np.moveaxis(np.array(slopes, float), 0, -1)


def test_gtr_agrees_with_mpmath_where_eigenvalues_meet_and_at_the_edges():
    rates = [1, 3, 0.5, 0.7, 4, 1.2]
    rows = [
        [0.3, *rates, *PI],
        [0.7, *[1] * 6, *[0.25] * 4],
        [0, *rates, *PI],
        [1e-12, *rates, *PI],
        [30, *rates, *PI],
        [1, *rates, 0, 0.3, 0.3, 0.4],
        [1e-7, *rates, 1 - 6e-8, 1e-8, 2e-8, 3e-8],
    ]
    function = named("GTR").jacobian().lambdify(compiled=False)
    for found, row in zip(function(*np.transpose(rows)), rows, strict=True):
        assert_close(found, by_differences(row))
    assert not function._functions, "the shared kernel should have served every row"


def test_at_huge_times_only_the_frequencies_matter():
    function = named("HKY85").jacobian().lambdify(compiled=False)
    for found in function(t=[1e6, 1e18, 1e300], kappa=2, pi=PI):
        assert not found[..., :2].any()
        assert_close(found[..., 2:], np.broadcast_to(np.eye(4) - np.array(PI)[:, None], (4, 4, 4)))


def test_rows_that_fail_the_bound_are_computed_again():
    stiff = named(rs.Model([["*", "a", 0], ["2*a", "*", "b"], [0, "b", "*"]])).jacobian()
    function = stiff.lambdify(compiled=False)
    found = function(t=1, a=[1, 1e9], b=0.3)
    assert function._functions
    for row, a in zip(found, (1, 10**9), strict=True):
        assert_close(row, stiff.evalf(t=1, a=a, b=0.3))


CASES = {
    "two states": (lambda: named(rs.Model([["*", "a"], ["b", "*"]])), {"a": 0.4, "b": 2}),
    "no way back": (lambda: named(rs.from_edges("w -> x: a; x -> y: b; x -> z: 1")), {"a": 2, "b": 1}),
    "a cycle": (
        lambda: named(rs.from_edges("v -> w: a; w -> x: 1; x -> y: a; y -> z: 2; z -> v: 3")),
        {"a": 2},
    ),
    "selection": (lambda: named(rs.Model([["*", "S/(1 - exp(-S))"], ["S/(exp(S) - 1)", "*"]])), {"S": 0}),
    "categories": (lambda: named("K80+G2+I"), {"kappa": 3, "alpha": 0.6, "p_inv": 0.2}),
    "continuous gamma": (lambda: named("JC69+G"), {"alpha": 0.6}),
    "a row": (lambda: K80["C"], {"kappa": 3}),
    "a logarithm": (lambda: K80["A", "G"].apply(sympy.log), {"kappa": 3}),
}


@pytest.mark.parametrize("case", CASES)
def test_values_are_those_of_the_separate_derivatives(case):
    make, values = CASES[case]
    formula = make()
    jacobian = formula.jacobian()
    expected = [formula.diff(name).evalf(t=1.7, **values) for name in jacobian.axes[-1]]
    table = np.stack([np.array(x.tolist() if formula.axes else x, float) for x in expected], axis=-1)
    found = jacobian.lambdify(compiled=False)(t=1.7, **values)
    assert found.shape == (*formula.shape, len(formula.parameters))
    assert_close(found, table)
    assert not found[table.reshape(found.shape) == 0].any()


def test_nothing_is_differentiated_until_it_is_shown(monkeypatch):
    monkeypatch.setattr(rs.Formula, "_differentiated", None)
    jacobian = pickle.loads(pickle.dumps(K80.jacobian()))
    function = pickle.loads(pickle.dumps(jacobian["A"].lambdify(compiled=False)))
    assert function(t=[[1], [2]], kappa=[1, 2, 3]).shape == (2, 3, 4, 2)


def test_three_axes_index_print_and_check():
    jacobian = K80.jacobian()
    slope = K80["A", "G"].diff("kappa")
    assert jacobian.explicit()[0, 2, 1] == jacobian["A", "G", "kappa"].explicit() == slope.explicit()
    assert jacobian[:2, "G", ::-1].axes == (("A", "C"), ("kappa", "t"))
    assert jacobian.as_dict()["formula"][0][2][1] == slope.as_dict()["formula"]
    assert jacobian.evalf(30, t=1, kappa=2)[0, 2, 1] == slope.evalf(30, t=1, kappa=2)
    assert "∂P/∂t =" in str(jacobian) and "∂P/∂κ =" in str(jacobian)
    assert str(jacobian).count("β = ") == 1
    assert pickle.loads(pickle.dumps(jacobian)).check()
    assert not replace(jacobian, expr=2 * jacobian.expr).check()


def test_operations_work_on_three_axes():
    jacobian = K80.jacobian()
    values = jacobian.evalf(t=0.5, kappa=3).astype(float)
    results = [
        (jacobian * jacobian - [1, 2], values**2 - [1, 2]),
        (jacobian.subs(kappa=3), values),
        (jacobian.apply(sympy.exp).sum(0), np.exp(values).sum(0)),
        (jacobian.sum(-1), values.sum(-1)),
    ]
    for result, expected in results:
        assert result.check()
        given = {symbol.name: {"t": 0.5, "kappa": 3}[symbol.name] for symbol in result.parameters}
        assert_close(result.lambdify(compiled=False)(**given), expected)


def test_a_jacobian_of_a_gradient_is_the_hessian():
    entry = K80["A", "G"]
    hessian = entry.jacobian().jacobian()
    expected = sympy.hessian(entry.explicit(), entry.parameters)
    assert hessian.check()
    point = dict(zip(entry.parameters, (sympy.S.Half, 3), strict=True))
    assert_close(hessian.lambdify(compiled=False)(0.5, 3), expected.subs(point).evalf(20))


def test_a_rule_stays_a_rule():
    rule = KINDS["parts"][0]().transition()
    jacobian = rule.jacobian("t", "a")
    assert "(∂P/∂a)[i,j]" in str(jacobian)
    assert jacobian.check()
    assert "whole" not in vars(rule)
    values = [0.5] * len(rule.parameters)
    expected = rule.diff("a").lambdify(compiled=False)(*values)
    assert np.array_equal(jacobian.lambdify(compiled=False)(*values)[..., 1], expected)


def test_a_number_of_steps_is_not_a_default_variable():
    assert rs.Chain([["*", "p"], ["q", "*"]]).transition().jacobian().axes[-1] == ("p", "q")


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: K80.jacobian("kapa"), "no parameter called kapa"),
        (lambda: K80.jacobian("t", 2), "by its name"),
        (lambda: named("HKY85").jacobian("pi", "pi_A"), "pi_A is named twice"),
        (lambda: rs.model("JC69").stationary().jacobian(), "no parameters"),
        (lambda: K80.jacobian().jacobian(), "at most two axes"),
        (lambda: K80 @ K80.jacobian(), "at most two axes"),
        (lambda: K80.jacobian().lambdify(compiled=False)(t=[1, -1], kappa=2), "t = -1"),
        (lambda: K80.jacobian().lambdify(compiled=False)(t=1, kappa=np.nan), "finite"),
    ],
)
def test_bad_input_is_refused(action, message):
    with pytest.raises(rs.RatesymError, match=message):
        action()


def test_exported_python_has_three_axes():
    exported = {}
    exec(K80.jacobian().code("python", "slopes"), exported)
    assert_close(exported["slopes"](0.5, 3), K80.jacobian().evalf(t=0.5, kappa=3))


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("Rscript"), reason="needs R")
def test_exported_r_has_three_axes(tmp_path):
    script = tmp_path / "slopes.R"
    script.write_text(K80.jacobian().code("r", "slopes") + "cat(slopes(0.5, 3)[1, 3, ])\n")
    printed = subprocess.run(["Rscript", script], check=True, capture_output=True, text=True).stdout
    expected = K80.jacobian().evalf(t=0.5, kappa=3)[0, 2].astype(float)
    assert list(map(float, printed.split())) == pytest.approx(expected, rel=1e-6)


@pytest.mark.parametrize(("names", "axis"), [([], ["t", "kappa"]), (["kappa,t"], ["kappa", "t"])])
def test_the_command_line(capsys, names, axis):
    main(["derive", "K80", "--jacobian", *names, "--check", "--json"])
    assert json.loads(capsys.readouterr().out)["axes"][-1] == axis


def random_model(size, rng):
    def rate(i, j):
        is_present = j == (i + 1) % size or rng.random() < 0.3
        return "*" if i == j else f"{rng.integers(1, 4)}*{rng.choice(list('abc'))}" if is_present else 0

    return rs.Model([[rate(i, j) for j in range(size)] for i in range(size)])


def compare_with_balls(model, count, decades):
    rng = np.random.default_rng(17)
    jacobian = named(random_model(model, rng) if isinstance(model, int) else model).jacobian()
    values = {symbol.name: 10 ** rng.uniform(-decades, decades, count) for symbol in jacobian.parameters}
    if frequencies := [name for name in values if name.startswith("pi_")]:
        values.update(zip(frequencies, rng.dirichlet([0.5] * 4, count).T, strict=True))
    for row, found in enumerate(jacobian.lambdify(compiled=True)(**values)):
        assert_close(found, jacobian.evalf(**{name: float(column[row]) for name, column in values.items()}))


def test_the_compiled_kernel_fills_whole_vectors_and_the_rest():
    compare_with_balls(2, 19, 1)


@pytest.mark.slow
@pytest.mark.parametrize("decades", [1, 3])
@pytest.mark.parametrize("model", ["GTR", "HKY85", "UNREST", 3, 5, 8])
def test_random_values_keep_their_digits(model, decades):
    compare_with_balls(model, 43, decades)
