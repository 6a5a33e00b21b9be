import re

import numpy as np
import pytest
import scipy.linalg
import sympy
from oracles import ROOT, at

import ratesym as rs

MODELS = ROOT / "tests" / "data" / "models"
PATH = [["*", "a", 0], ["b", "*", "c"], [0, "d", "*"]]


def shared(name):
    return rs.read_model(MODELS / f"{name}.csv")


def point(model):
    return {symbol.name: sympy.Rational(k + 2, 23) for k, symbol in enumerate(model.parameters)}


def floats(matrix, values):
    return np.array(at(matrix, values).evalf(30), dtype=float)


def repeated(formula):
    values = [value for value in formula.where.values() if not value.is_Atom]
    return len(values) - len(set(values))


@pytest.mark.parametrize("name", ["illness-death-recovery", "hidden-rates", "path", "scaled path"])
def test_a_real_pair_is_two_exponentials(name):
    model = shared(name) if "path" not in name else rs.Model(PATH)
    model = model.scaled() if "scaled" in name else model
    formula = model.transition()
    assert not any(value.has(rs.t) for value in formula.where.values())
    values = point(model)
    expected = scipy.linalg.expm(floats(model.rates().explicit(), values) * 2)
    assert floats(formula.explicit(), values | {"t": 2}) == pytest.approx(expected)
    for result in (formula, formula.diff(model.parameters[0]), model.expected_counts(), model.eigenvalues()):
        assert result.check()
        assert not repeated(result)


def test_a_discriminant_is_a_square_and_a_product():
    assert "sqrt(4·a·r + (a + m1 - m2 - r)²)" in str(shared("illness-death-recovery").transition())


def test_a_chain_has_two_powers():
    chain = rs.Chain([["1-a", "a", 0], ["b", "1-b-c", "c"], [0, "d", "1-d"]])
    formula = chain.transition()
    assert "A₁·λ₁^n + B₁·λ₂^n" in str(formula)
    assert formula.check()
    values = {"a": sympy.Rational(1, 3), "b": sympy.Rational(1, 5), "c": sympy.Rational(1, 7), "d": 1}
    step = floats(formula.explicit(), values | {"n": 1})
    assert step[1] == pytest.approx([1 / 5, 1 - 1 / 5 - 1 / 7, 1 / 7])
    assert floats(formula.explicit(), values | {"n": 5}) == pytest.approx(np.linalg.matrix_power(step, 5))


@pytest.mark.parametrize("name", ["TN93", "TN93+G", "F84", "F84+I"])
def test_distances_have_no_long_coefficient(name):
    distance = rs.model(name).distance()
    assert max(len(total.args) for value in distance.where.values() for total in value.atoms(sympy.Add)) <= 3
    assert distance.check()


@pytest.mark.parametrize("name", ["strand-symmetric", "two-traits-independent", "birth-death-general-4"])
def test_no_value_is_named_twice(name):
    model = shared(name)
    formula = model.transition()
    for result in (formula, formula.diff(model.parameters[0]), model.stationary(), model.eigenvalues()):
        assert not repeated(result)


@pytest.mark.parametrize(
    ("rates", "in_decimals"),
    [
        ([["*", 0.2], [0.8, "*"]], True),
        ([["*", 0.1], [0.2, "*"]], False),
        ([["*", 1], [19, "*"]], False),
        ([["*", 0.1, 0.25], [0.2, "*", 0.3], [0.5, 0.2, "*"]], False),
    ],
)
def test_decimals_do_not_mix_with_fractions(rates, in_decimals):
    formula = rs.Model(rates).transition()
    for text, fraction in ((str(formula), r"/\d"), (formula.latex(), r"\\frac")):
        assert bool(re.search(r"\d\.\d", text)) == in_decimals
        assert bool(re.search(fraction, text)) != in_decimals


def test_unfamiliar_functions_are_explained():
    roots = shared("birth-death-general-5").eigenvalues()
    assert "by falling real part" in str(roots)
    assert "by falling real part" in roots.latex()
    assert "by falling real part" not in str(roots[0])
    gamma = rs.model("JC69+G4").transition()
    assert "p-quantile" in str(gamma)
    assert r"\partial_{\alpha}^{k}" in gamma.diff("alpha").latex()


@pytest.mark.parametrize("letters", ["qqq", "qrq"])
def test_invented_names_are_unlike_the_users(letters):
    a, b, c = letters
    rates = [["*", f"{a}12*exp(x)", f"{b}13/(1+y)"], [f"{c}21*exp(-x)", "*", "q23"], [0, "q32*(1+y)", "*"]]
    formula = rs.Model(rates, states=["0", "1", "2"]).transition()
    assert not {symbol.name.split("_")[0] for symbol in formula.where} & set(letters)
    assert formula.check()
