"""Distributions from a given start, roots of site patterns, hitting times and absorption."""

import itertools

import numpy as np
import pytest
import sympy
from oracles import as_array, displayed, example, expm, floats, ordinary_values, rate_matrix
from structures import structured

import ratesym as rs


def value(formula, values):
    found = formula.lambdify(compiled=False)(**{s.name: float(values[s.name]) for s in formula.parameters})
    np.testing.assert_allclose(displayed(formula, values).reshape(np.shape(found)), found, rtol=1e-11)
    assert formula.check()
    return found


@pytest.mark.parametrize("name", ["HKY85", "GTR", "reducible", "covarion"])
def test_distribution_at_time_t(name):
    model = structured(name) if name == "covarion" else example(name)
    values = ordinary_values(model) | {"t": sympy.Rational(1, 2), "share": sympy.Rational(1, 4)}
    rows = as_array(expm(model, values["t"], values))
    formula = model.distribution({model.states[0]: "share", model.states[2]: "1 - share"})
    np.testing.assert_allclose(value(formula, values), rows[0] / 4 + 3 * rows[2] / 4, rtol=1e-12)


def test_a_model_without_a_closed_form_still_has_a_distribution():
    model = rs.model("LG")
    np.testing.assert_allclose(
        model.distribution("equal").lambdify()(t=1), model.lambdify()(t=1).mean(axis=0)
    )


@pytest.mark.parametrize(
    "start", ["c", [0, 1, 0, 0], "0,1,0,0", "C=1", {"C": 0.995}, np.array([0, 1.0, 0, 0])]
)
def test_ways_to_give_a_start(start):
    model = rs.model("K80")
    np.testing.assert_allclose(model.distribution(start).lambdify()(1, 2), model.lambdify()(1, 2)[1])


def test_weights_are_divided_by_their_sum():
    formula = rs.model("JC69").distribution(["w", "x", "y", "z"])
    np.testing.assert_allclose(formula.lambdify()(t=0, w=1, x=1, y=2, z=4), [1 / 8, 1 / 8, 1 / 4, 1 / 2])
    with pytest.raises(rs.RatesymError, match="negative"):
        formula.lambdify()(t=0, w=-1, x=1, y=2, z=4)


@pytest.mark.parametrize(
    ("start", "message"),
    [
        ("Z", "no state Z"),
        ([0.5, 0.5], "Expected 4"),
        ([0.5, 0.4, 0, 0], "sum to 0.9"),
        ([2, -1, 0, 0], "not a probability"),
        ("A=0.5,A=0.5", "one probability"),
        ({"A": 0.5, "a": 0.5}, "two probabilities"),
        (3, "not a distribution"),
        (["t", "1 - t", 0, 0], "t"),
    ],
)
def test_a_bad_start_is_refused(start, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.model("JC69").distribution(start)


def test_a_pattern_with_a_given_root_needs_no_stationary_distribution():
    model = example("reducible")
    values = ordinary_values(model) | {"x": 1, "y": 2, "w": sympy.Rational(1, 4)}
    first, second = (as_array(expm(model, values[name], values)) for name in "xy")
    formula = model.pattern_probability(f"({model.states[0]}:x,{model.states[1]}:y)", ["w", 0, "1 - w", 0])
    assert value(formula, values) == pytest.approx(
        [0.25, 0, 0.75, 0] @ (first[:, 0] * second[:, 1]), rel=1e-12
    )


def test_quartet_patterns_come_out_collected_and_sum_to_one():
    model = rs.model("JC69")
    assert len(model.pattern_probability("((A:x,A:y):y,C:x,C:y)").expr.args) == 8
    tails = ("A", "C", "G", "T")
    total = sum(
        model.pattern_probability(f"((A:x,{b}:y):y,{c}:x,?:y)").explicit()
        for b, c in itertools.product(tails, tails)
    )
    assert sympy.expand(total) == sympy.Rational(1, 4)


@pytest.mark.parametrize("name", ["HKY85", "UNREST"])
def test_hitting_times_solve_the_linear_system(name):
    model = example(name).with_rate()
    values = ordinary_values(model)
    expected = np.linalg.solve(as_array(rate_matrix(model, values))[1:, 1:], -np.ones(3))
    np.testing.assert_allclose(value(model.hitting_times("A"), values), [0, *expected], rtol=1e-12)


def test_absorption_is_the_limit():
    model = example("reducible")
    values = ordinary_values(model)
    limit = as_array(expm(model, 500, values))
    expected = np.column_stack([limit[:, :2].sum(axis=1), limit[:, 3]])
    np.testing.assert_allclose(value(model.absorption(), values), expected, atol=1e-14)
    assert model.absorption_times().explicit()[2] == 1 / sum(sympy.symbols("c d"))
    assert np.isinf(model.hitting_times(model.states[3]).lambdify()(**floats(values))[:3]).all()


def test_hitting_times_need_equal_rates():
    with pytest.raises(rs.RatesymError, match=r"Leave out \+G"):
        rs.model("K80+G").hitting_times("A")
