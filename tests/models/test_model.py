import pickle

import numpy as np
import pytest
import scipy.linalg
import sympy
from oracles import (
    CASES,
    DNA_MODELS,
    ROOT,
    TEXTBOOK,
    assert_entrywise,
    at,
    example,
    floats,
    matrix_model,
    ordinary_values,
)

import ratesym as rs
from ratesym.models.catalogue import ENTRIES

R = sympy.Rational
a, b, kappa = sympy.symbols("a b kappa")
PROTEINS = [entry.name for entry in ENTRIES if entry.family == "protein"]


@pytest.mark.parametrize("name", [*DNA_MODELS, *PROTEINS, "TVMe", "Mk3", "WAG+F"])
def test_catalogue_models_make_one_substitution_per_unit_time(name):
    model = example(name)
    values = ordinary_values(model)
    rates, law = at(model.rate_matrix, values), at(model.stationary().explicit(), values)
    assert (law * rates).is_zero_matrix
    assert sum(law) == 1
    assert -sum(law[i] * rates[i, i] for i in range(rates.rows)) == 1


def test_unscaled_models_are_the_lectures():
    assert rs.model("JC69", scaled=False).rate_matrix[0, :].tolist() == [[-1, R(1, 3), R(1, 3), R(1, 3)]]
    assert rs.model("k80", scaled=False).rate_matrix[0, :].tolist() == [[-2 - kappa, 1, kappa, 1]]
    assert str(rs.model("gtr", scaled=False).rate_matrix[1, :].tolist()[0][2:]) == "[d*pi_G, e*pi_T]"
    assert str(rs.model("TrN", scaled=False).rate_matrix[3, 1]) == "kappa_Y*pi_C"


def test_rate_codes_name_the_familiar_models():
    assert rs.model("010010").subs(b=kappa).rate_matrix == rs.model("HKY").rate_matrix
    assert rs.model("012345").rate_matrix == rs.model("GTR").subs(f=1).rate_matrix
    assert rs.model("000000+FQ").rate_matrix == rs.model("JC").rate_matrix


@pytest.mark.parametrize(
    ("key", "formula"),
    [
        ("GTR_scale", lambda: example("GTR").scale()),
        ("UNREST_pi", lambda: example("UNREST").stationary()["A"]),
    ],
)
def test_against_the_textbook(key, formula):
    known = TEXTBOOK[key]["example"]
    assert float(formula().evalf(20, **known["values"])) == pytest.approx(float(known["result"]), rel=1e-15)
    assert formula().check()


def test_a_protein_model_with_the_users_frequencies():
    frequencies = np.arange(1, 21) / 210
    own, given = rs.model("LG"), rs.model("LG", frequencies=frequencies)
    assert_entrywise(given.stationary().lambdify()(), frequencies)
    assert_entrywise(rs.model("LG+F").lambdify()(t=0.5, pi=frequencies), given.lambdify()(t=0.5))
    assert_entrywise(
        rs.model("LG+F").lambdify()(t=0.5, pi=own.stationary().lambdify()()), own.lambdify()(t=0.5)
    )
    # Le & Gascuel's first two exchangeabilities.
    assert own.rate_matrix[1, 0] / own.rate_matrix[2, 0] == R("0.425093") / R("0.276818")


def test_the_lectures_worked_example():
    model = rs.read_model(ROOT / "examples" / "lecture_Q.txt")
    assert model.lambdify()(t=[1, 2])[:, 0].round(2).tolist() == [
        [0.52, 0.14, 0.24, 0.10],
        [0.36, 0.20, 0.28, 0.16],
    ]
    assert list(model.stationary().expr) == [R(1, 4)] * 4
    assert list(model.holding_times().expr) == [R(5, 4), R(10, 7), R(10, 9), R(5, 3)]
    assert list(model.jump_chain()["A"].expr) == [0, R(1, 4), R(5, 8), R(1, 8)]


def test_one_stationary_distribution_for_each_closed_class():
    model = example("reducible")
    assert model.stationary().explicit().tolist() == [[b / (a + b), a / (a + b), 0, 0], [0, 0, 0, 1]]
    assert model.holding_times().lambdify()(a=1, b=2, c=1, d=3).tolist() == [1, 0.5, 0.25, np.inf]
    assert model.holding_times().check()
    with pytest.raises(rs.RatesymError, match=r"each of \{A, C\}, \{T\}"):
        model.scaled()
    with pytest.raises(rs.RatesymError, match="zero"):
        example("meeting").scaled()


def test_the_rate_mu_multiplies_time():
    model, values = example("HKY85"), {"kappa": 2, "pi": [0.1, 0.2, 0.3, 0.4]}
    assert model.with_rate().transition().check()
    assert_entrywise(model.with_rate().lambdify()(t=2, mu=0.25, **values), model.lambdify()(t=0.5, **values))


@pytest.mark.parametrize(
    "fixed",
    [
        {"a": 2},
        {"pi": [0.1, 0.2, 0.3, 0.4]},
        {"pi_A": 0.1},
        {"pi_A": 0.1, "pi_C": 0.2, "pi_G": 0.3},
        {"a": 0, "b": 0, "c": 0},
    ],
)
def test_subs_agrees_with_giving_the_values_later(fixed):
    values = {
        "a": 2,
        "b": 3,
        "c": 1,
        "d": 0.5,
        "e": 4,
        "f": 1,
        "pi_A": 0.1,
        "pi_C": 0.2,
        "pi_G": 0.3,
        "pi_T": 0.4,
    }
    values |= {name: value for name, value in fixed.items() if name != "pi"}
    model = example("GTR").subs(**fixed)
    rest = {symbol.name: values[symbol.name] for symbol in model.parameters}
    assert_entrywise(model.lambdify()(t=0.4, **rest), example("GTR").lambdify()(t=0.4, **values))
    assert model.transition().check()


def test_tying_frequencies_keeps_their_sum():
    model = example("HKY85").subs(pi_T="pi_A", pi_G="pi_C")
    assert sympy.simplify(sum(model.stationary().explicit())) == 1
    assert_entrywise(
        model.lambdify()(t=1, kappa=2, pi_A=0.2), example("T92").lambdify()(t=1, kappa=2, theta=0.6)
    )


def test_frequencies_that_a_user_subtracts_from_one():
    own = matrix_model(
        "-(1-pi_A) pi_C pi_G 1-pi_A-pi_C-pi_G; pi_A * pi_G pi_T; pi_A pi_C * pi_T; pi_A pi_C pi_G *"
    ).scaled()
    assert own.transition().explicit() == example("F81").transition().explicit()
    assert_entrywise(
        own.lambdify()(t=1, pi=[0.3, 0.3, 0.4, 0]), example("F81").lambdify()(t=1, pi=[0.3, 0.3, 0.4, 0])
    )


def test_sympy_numpy_and_float_input():
    positive = sympy.Symbol("k", positive=True)
    assert rs.Model(sympy.Matrix([[-positive, positive], [0.1, -0.1]])).rate_matrix[1, 0] == R(1, 10)
    rates = np.random.default_rng(1).random((5, 5))
    rates -= np.diag(rates.sum(axis=1))
    assert_entrywise(rs.Model(rates).lambdify()(t=1), scipy.linalg.expm(rates))


def test_models_and_formulas_pickle():
    model = example("HKY85")
    assert pickle.loads(pickle.dumps(model)) == model
    entry = pickle.loads(pickle.dumps(model.transition()["A", "G"]))
    values = floats(ordinary_values(model))
    assert entry.check()
    assert entry.lambdify()(t=1, **values) == model.lambdify()(t=1, **values)[0, 2]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rs.model("HKY58"), "Did you mean HKY85"),
        (lambda: rs.model("Mk"), "Mk5"),
        (lambda: rs.model("Mk999999"), "256 states"),
        (lambda: rs.model(3), "string"),
        (lambda: rs.model("UNREST+F"), "not reversible"),
        (lambda: rs.Model("Q.csv"), "read_model"),
        (lambda: rs.Model([[1, 2, 3], [1, 2, 3]]), "not square"),
        (lambda: rs.Model([["*", 1], [1, "*"]], states="AA"), "repeated"),
        (lambda: rs.Model([["*", 1], [1, "*"]], states="ABC"), "3 states"),
        (lambda: rs.Model([["*", float("nan")], [1, "*"]]), "not a finite number"),
        (lambda: rs.Model([["*", sympy.I], [1, "*"]]), "real"),
        (lambda: matrix_model("* t; 1 *"), "kept for the time"),
        (lambda: matrix_model("* -1; 1 *"), "from 1 to 2 is -1"),
        (lambda: matrix_model("* kappa; κ *"), "same name"),
        (lambda: matrix_model("-0.8 0.9; 0.2 -0.2"), "Row 1: the rates sum to 0.1"),
        (lambda: matrix_model("-a 2*a; b -b"), "Row 1: the rates sum to a"),
        (lambda: matrix_model("2 2; 3 3"), "diagonal of Q is negative"),
        (lambda: matrix_model("0.9 0.1; 0.3 0.7"), "probabilities"),
        (lambda: example("HKY85").subs(kappa=-1), "0 or more"),
        (lambda: example("HKY85").subs(kapa=1), "Did you mean kappa"),
        (lambda: example("HKY85").subs(pi=[1, 2, 3, 4]), "sum to 10"),
        (lambda: example("HKY85").subs(pi=[1, 0, 0, 0]), "mean rate is zero"),
        (lambda: example("HKY85").transition()["A", "X"], "labels are A, C, G, T"),
    ],
)
def test_mistakes_get_a_clear_error(build, message):
    with pytest.raises(rs.RatesymError, match=message):
        build()


def test_rounded_rows_and_columns_are_read_openly():
    with pytest.warns(rs.RatesymNotice, match="rounding"):
        assert matrix_model("-1 .333 .333 .333; 1 -1 0 0; 1 0 -1 0; 1 0 0 -1").rate_matrix[0, 0] == R(
            "-0.999"
        )
    with pytest.warns(rs.RatesymNotice, match="transposed"):
        assert matrix_model("-a b; a -b").rate_matrix == matrix_model("* a; b *").rate_matrix


def case(name):
    return rs.read_model(next((CASES / name).iterdir()))


@pytest.mark.parametrize("second", [3, 3 + 1e-13])
def test_case_equal_rates(second):
    row = case("equal-rates-nan").transition().lambdify()(t=0.7, a=3, b=second)[0]
    assert_entrywise(row, [0.122456428253, 0.257158499331, 0.620385072416], 1e-11)


def test_case_gtr_cubic():
    found = (
        case("gtr-cubic")
        .scaled()
        .transition()
        .lambdify()(0.3, 1, 2, 3, 4, 5, 6, pA=0.1, pC=0.2, pG=0.3, pT=0.4)
    )
    assert_entrywise(found[0], [0.82704093498, 0.0213062798644, 0.0536738384531, 0.0979789467026], 1e-11)


def test_case_broadcast():
    found = case("lambdify-broadcast").transition().lambdify()(k=2, t=np.array([0, 0.5, 1]))
    assert_entrywise(found[:, 0, 0], [1, 0.367879441171, 0.135335283237], 1e-11)
    assert found[:, 1].tolist() == [[0, 1]] * 3


def test_case_long_time():
    assert_entrywise(
        case("long-time-nan").lambdify()(t=[500, 1e6, 1e18]), [[[9 / 38, 7 / 38, 11 / 19]] * 3] * 3
    )


def test_case_greek_names():
    model = case("names-greek")
    assert model.parameters == sympy.symbols("beta gamma lambda zeta")
    assert model.reversibility().holds
    assert_entrywise(
        model.stationary().lambdify()(beta=1, gamma=2, lambda_=3, zeta=4), [6 / 11, 2 / 11, 3 / 11]
    )


def test_case_paml():
    model = case("paml-dat")
    found = model.lambdify()(t=0.5)
    assert float(model.stationary()["A"].expr) == pytest.approx(0.0569886022795, rel=1e-11)
    assert_entrywise(
        [found[0, 0], found[0, 1], found[19, 18]], [0.54699866618, 0.0113584903928, 0.00925238283391], 1e-11
    )


def test_case_tiny_branch():
    found = case("tiny-branch-negative").transition().lambdify()(t=[1e-8, 0])
    assert_entrywise(found[0, 0], [0.99999999, 9.9999997e-9, 1.499999955e-16, 9.999999675e-25], 1e-9)
    assert (found[1] == np.eye(4)).all()
