"""Substitution, arithmetic, series and limits, against mpmath's matrix exponential and published formulas."""

import pickle
import warnings
from functools import cache, partial

import mpmath
import numpy
import pytest
import sympy
from sympy import exp, log, oo

import ratesym as rs
from ratesym.codegen.forwarding import ForwardingFunction

t, a, p, q = sympy.symbols("t a p q")
PI = [0.125, 0.25, 0.1875, 0.4375]
HKY = {"kappa": 3.0, "pi": PI}
EQUAL = dict.fromkeys("abcdef", 1) | {"pi": [0.25] * 4}
slow = partial(pytest.param, marks=pytest.mark.slow)


@cache
def P(name):
    return rs.model(name).transition()


@pytest.fixture(autouse=True)
def many_digits():
    with mpmath.workdps(120):
        yield


def hky(time, kappa=3.0, pi=PI):
    rates = mpmath.matrix(4)
    for i, j in numpy.ndindex(4, 4):
        if i != j:
            rates[i, j] = mpmath.mpf(pi[j]) * (kappa if (i - j) % 2 == 0 else 1)
            rates[i, i] -= rates[i, j]
    return mpmath.expm(rates * time / -sum(pi[i] * rates[i, i] for i in range(4)))


def assert_close(found, expected):
    expected = numpy.array(expected.tolist() if hasattr(expected, "tolist") else expected, float)
    numpy.testing.assert_allclose(found, expected, rtol=1e-12, atol=0)


def assert_same(formula, expected):
    assert sympy.simplify(formula.explicit() - expected) == 0
    assert formula.check()


CANCELLING = {
    "complement": (lambda X: 1 - X[0, 0], lambda X: 1 - X[0, 0]),
    "logarithm": (lambda X: X[0, 0].apply(log), lambda X: mpmath.log(X[0, 0])),
    "two diagonals": (lambda X: X[0, 0] - X[1, 1], lambda X: X[0, 0] - X[1, 1]),
    "two rows": (lambda X: X[0, 2] - X[2, 2] + 1, lambda X: X[0, 2] - X[2, 2] + 1),
    "powers": (lambda X: 2 ** X[0, 1] - X[1, 1] ** 0.5, lambda X: 2 ** X[0, 1] - mpmath.sqrt(X[1, 1])),
    "distance": (lambda X: abs(X[0, 1] - X[0, 2]), lambda X: abs(X[0, 1] - X[0, 2])),
    "trace": (lambda X: -X.trace() / 4 + 1, lambda X: 1 - sum(X[i, i] for i in range(4)) / 4),
}


@pytest.mark.parametrize("name", CANCELLING)
def test_arithmetic_keeps_its_digits(name):
    ours, theirs = CANCELLING[name]
    formula = pickle.loads(pickle.dumps(ours(P("HKY85"))))
    times = [1e-30, 1e-9, 1e-3, 0.03, 0.7, 40.0]
    assert formula.check()
    assert_close(formula.lambdify(False)(t=times, **HKY), [theirs(hky(time)) for time in times])


def test_two_epochs_keep_both_sets_of_frequencies():
    names = ["p_A", "p_C", "p_G", "p_T"]
    both = P("HKY85").subs(t="t1") @ P("HKY85").subs(t="t2", kappa="k2", pi=names)
    values = {"t1": 0.25, "t2": 0.5, "k2": 7.0, **HKY, **dict(zip(names, PI[::-1], strict=True))}
    expected = hky(0.25) * hky(0.5, 7.0, PI[::-1])
    function = both.lambdify(False)
    assert both.check()
    assert_close(function(**values), expected)
    exported = {}
    exec(both.code("python", "both"), exported)
    flat = values | dict(zip(["pi_A", "pi_C", "pi_G", "pi_T"], PI, strict=True))
    assert_close(exported["both"](*(flat[s.name] for s in both.parameters)), expected)
    for wrong, message in [({"p_A": 0.9}, "sum to 1"), ({"k2": -1}, "negative"), ({"t2": -1}, "negative")]:
        with pytest.raises(rs.RatesymError, match=message):
            function(**values | wrong)


def test_chapman_kolmogorov():
    def difference(X):
        return X["A"].subs(t="t1") @ X.subs(t="t2") - X["A"].subs(t="t1 + t2")

    assert difference(P("HKY85")).expr.is_zero_matrix
    values = dict(zip("abcdef", range(1, 7), strict=True))
    assert not difference(P("GTR")).lambdify(False)(t1=0.1, t2=0.3, pi=PI, **values).any()


def test_a_chains_powers_combine():
    power = rs.Chain([["*", "p"], ["q", "*"]]).transition()
    difference = power.subs(n="m") @ power - power.subs(n="m + n")
    assert difference.expr.is_zero_matrix and difference.check()
    series = power[0, 1].series("p", 2)
    assert not series.expr.has(log)
    assert_same(series.subs(n=3), p * (3 - 3 * q + q**2))


def test_derivatives_before_and_after_a_substitution():
    formula = P("HKY85")[0, 2].diff("kappa").subs(kappa="t + 1").diff("t").subs(t="2*s")

    def slope(time):
        return (hky(time, time + 1 + step)[0, 2] - hky(time, time + 1)[0, 2]) / step

    step = mpmath.mpf(10) ** -40
    time = mpmath.mpf(0.5)
    assert formula.check()
    assert_close(formula.lambdify(False)(s=0.25, pi=PI), (slope(time + step) - slope(time)) / step)


def test_a_parameter_may_take_an_abbreviations_name():
    formula = P("HKY85")[0, 1] * "beta" + P("K80")[0, 1].subs(t="beta")
    expected = 2 * hky(0.5)[0, 1] + hky(2, pi=[0.25] * 4)[0, 1]
    assert_close(float(formula.subs(t=0.5, beta=2, **HKY).explicit().n(30)), expected)


def test_states_are_matched_by_label():
    one, other = (rs.Model([["*", "a"], ["b", "*"]], states).stationary() for states in ("xy", "yx"))
    assert_same((one + other)["x"], 1)


def test_named_entries_of_two_models_stay_apart():
    one, other = (rs.model(name).transition(closed_form=False)[0, 1] for name in ("HKY85", "K80"))
    assert (one - other).expr != 0


@pytest.mark.parametrize("name", ["HKY85", "GTR", slow("UNREST"), "F81"])
def test_series_and_limit_follow_from_the_rates(name):
    model = rs.model(name)
    values = {s: sympy.Rational(k + 2, 3) for k, s in enumerate(model.parameters)}
    values |= dict(zip(model.definition.simplex.symbols, map(sympy.Rational, PI), strict=False))
    Q = model.rate_matrix.xreplace(values)
    series = P(name)["A"].series("t", 3)
    limit = P(name)["A"].limit("t", oo)
    assert series.explicit().xreplace(values) == (sympy.eye(4) + t * Q + t**2 * Q**2 / 2)[0, :]
    (weights,) = Q.T.nullspace()
    assert limit.explicit().xreplace(values) == weights.T / sum(weights)
    assert [entry.name for entry in limit.expr] == ["pi_A", "pi_C", "pi_G", "pi_T"]
    assert series.check() and limit.check()


def test_other_series_and_limits():
    information = (P("JC69")["A"].diff("t") ** 2 / P("JC69")["A"]).sum()
    assert_same(information.series("t", 2), sympy.series(information.explicit(), t, 0, 2).removeO())
    assert "1/t - 1 + 7·t/27" in str(information.series("t", 2))
    assert_same((information * exp(8 * t / 3)).limit("t", oo), sympy.Rational(16, 3))
    assert_same((1 / information).subs(t=rs.model("JC69").distance()), p * (1 - p) / (1 - 4 * p / 3) ** 2)
    assert_same(P("JC69+G")[0, 1].limit("alpha", oo), (1 - exp(-4 * t / 3)) / 4)
    assert_same(P("JC69+I")[0, 1].limit("t", oo), (1 - sympy.Symbol("p_inv")) / 4)
    fork = rs.Model([["*", "p", "q"], [0, 0, 0], [0, 0, 0]]).transition()
    assert_same(fork[0, 1].limit("t", oo), p / (p + q))


def test_the_limit_is_taken_where_the_form_is_0_over_0():
    assert_same(P("GTR")["A", "C"].subs(EQUAL), (1 - exp(-4 * t / 3)) / 4)
    assert_same((2 * P("GTR")["A", "G"].diff("a")).subs(EQUAL), -t * exp(-4 * t / 3) / 9)
    decay = rs.Model([["*", "a", 0, 0], [0, "*", "b", 0], [0, 0, "*", "c"], [0, 0, 0, 0]]).transition()
    assert set(map(str, decay.singularities())) == {"Eq(a, b)", "Eq(a, c)", "Eq(b, c)"}
    assert_same(decay[0, 2].subs(b="a", c="a"), (a * t) ** 2 * exp(-a * t) / 2)
    assert_same((P("JC69")[0, 1] / t).subs(t=0), sympy.Rational(1, 3))
    assert (P("JC69")[0, 0] / t).singularities() == []


def test_a_large_rule_is_not_written_out():
    gate = rs.Model([["*", "a"], ["b", "*"]])
    rule = rs.product(*[gate] * 6).transition()
    special = rule.subs(t="s/2", b="a")
    assert len(str(special)) < 3000 and special.check()
    assert_same(special[0, 63], (1 - exp(-a * sympy.Symbol("s"))) ** 6 / 64)
    assert not any("whole" in vars(formula) for formula in (rule, special))


@pytest.mark.parametrize(
    "time, values", [("0.3", {}), ("x + y", {"x": 0.1, "y": 0.2}), ("x**2", {"x": -(0.3**0.5)})]
)
def test_a_large_matrix_at_another_time(time, values):
    model = rs.model("LG")
    formula = model.transition(closed_form=False).subs(t=time)
    assert_close(formula.lambdify(False)(**values), model.lambdify(False)(t=0.3))


@pytest.mark.parametrize(
    "name, steps, values, original",
    [
        ("LG", [{"t": "x + y"}, {"y": "2*x"}], {"x": [0.125, 0.25]}, {"t": [0.375, 0.75]}),
        ("LG+G4", [{"alpha": 0.5, "t": "s"}], {"s": 0.25}, {"t": 0.25, "alpha": 0.5}),
        slow("LG+G4", [{"alpha": "t", "t": "alpha"}], {"t": 0.5, "alpha": 2}, {"t": 2, "alpha": 0.5}),
        slow("triplet", [{"kappa": "k", "t": 0.25}], {"k": 3}, {"t": 0.25, "kappa": 3}),
    ],
)
def test_a_large_matrix_keeps_its_quick_function(name, steps, values, original):
    model = rs.product(*[rs.model("K80")] * 3) if name == "triplet" else rs.model(name)
    formula = model.transition(closed_form=name == "triplet")
    for step in steps:
        formula = formula.subs(step)
    function = pickle.loads(pickle.dumps(formula)).lambdify(False)
    assert isinstance(function, ForwardingFunction)
    assert_close(function(**values), model.lambdify(False)(**original))
    with pytest.raises(rs.RatesymError, match=f"{next(iter(values))} = -1"):
        function(**values | {next(iter(values)): -1})


def test_time_zero_gives_the_identity_whatever_the_roots():
    cycle = rs.Model([["*", "a", 0], [0, "*", "b"], ["c", 0, "*"]]).transition()
    for formula in (cycle.subs(t=0), P("UNREST").limit("t", 0)):
        assert formula.expr == sympy.eye(len(formula)) and formula.check()


@pytest.mark.parametrize(
    "make, message",
    [
        (lambda X: X.subs(t=-1), "must not be negative"),
        (lambda X: X.subs(t=oo), "Use limit"),
        (lambda X: X.subs(t=None), "Give it a value"),
        (lambda X: X.subs(kapa=1), "Did you mean kappa"),
        (lambda X: X.subs(pi=[0.5] * 4), "sum to 2"),
        (lambda X: X.subs(t="__import__('os')"), "Cannot read"),
        (lambda X: X / (X.sum(1) - 1), "divides by zero"),
        (lambda X: X @ 2, "use \\*"),
        (lambda X: X + [1, 2], "do not match"),  # noqa: RUF005
        (lambda X: X**1000, "exponent"),
        (lambda X: X + X.subs(pi_A=0.1), "different sets of frequencies"),
        (lambda X: X.series("t", 99), "from 1 to 12"),
        (lambda X: X.series("pi_A"), "cannot vary alone"),
        (lambda X: (X[0, 1] * t).limit("t", oo), "without bound"),
        (lambda X: (X[0, 0] / t).subs(t=0), "without bound"),
        (lambda X: (X[0, 1] / X[0, 1].subs(t="s")).subs(t=0, s=0), "depends on the direction"),
        (lambda X: X[0, 1].apply(sympy.sqrt).series("t"), "fractional"),
    ],
)
def test_refusals(make, message):
    with pytest.raises(rs.RatesymError, match=message):
        make(P("HKY85"))


def test_sympy_accepts_formulas():
    entry = P("K80")["A", "G"]
    assert sympy.sympify(entry) == entry.explicit()
    assert log(entry) == log(entry.explicit())
    assert sympy.latex(entry) == sympy.latex(entry.explicit())
    assert sympy.Matrix(P("K80")) == P("K80").explicit()
    assert_same(sympy.diff(entry, t), entry.explicit().diff(t))
    assert_same(a * entry, a * entry.explicit())
    assert_same((sympy.eye(4) - P("K80"))["A", "G"], -entry.explicit())


@pytest.mark.parametrize("module", ["numpy", slow("mpmath"), slow("math")])
def test_roots_survive_sympy(module):
    model = rs.Model([["*", "a", 0, 1], [0, "*", 2, 0], [1, 0, "*", 3], [4, 1, 0, "*"]])
    Q = model.rate_matrix.subs(a, 5)
    entry = model.transition()[0, 1].explicit()
    root = model.eigenvalues()[1].explicit()
    assert entry.has(sympy.RootSum)
    with warnings.catch_warnings(), mpmath.workdps(30):
        warnings.simplefilter("error")
        assert_close(
            float(sympy.lambdify([t, a], entry, module)(0.5, 5)), mpmath.expm(mpmath.matrix(Q) / 2)[0, 1]
        )
        value = complex(sympy.lambdify(a, root, module)(5))
    assert abs(numpy.linalg.eigvals(numpy.array(Q, float)) - value).min() < 1e-12
    assert all(show(x) for x in (entry, root) for show in (str, sympy.latex, sympy.pretty, sympy.pycode))
    assert sympy.expand(sympy.series(entry, t, 0, 3).removeO().subs(a, 5)) == (t * Q + t**2 * Q**2 / 2)[0, 1]
