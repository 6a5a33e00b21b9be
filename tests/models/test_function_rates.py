"""Rates with exp, log, roots and cases: proofs, closed forms and numbers."""

import json
import math
import pickle
import shutil
import subprocess
from decimal import Decimal

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES, DATA, ROOT, as_array, assert_entrywise, displayed, matrix_model
from rate_families import FAMILIES, REVERSIBLE, family_model, near_singular_values, reference

import ratesym as rs

SELECTION = DATA / "mutation-selection.csv"
EQUAL_FITNESSES = ["--set", "kappa=2", *(part for base in "ACGT" for part in ("--set", f"F{base}=1.5"))]
# The file, the parameter to differentiate in, the values in order after t = 1, and entry [0, 1].
KNOWN = [
    ("fixation", None, {"S": 0, "mu": 1}, 0.432332358381694),
    ("fixation", None, {"S": 1e-17, "mu": 1}, 0.432332358381694),
    ("fixation", None, {"S": 800, "mu": 1}, 1),
    ("fixation", "S", {"S": 0, "mu": 1}, 0.216166179190847),
    ("fixation", "S", {"S": 1e-8, "mu": 1}, 0.216166179416406),
    ("fixation", "S", {"S": 40, "mu": 1}, 8.49670851058318e-18),
    ("log-ratio", None, {"p": 0.3, "q": 0.3}, 0.432332358381694),
    ("log-ratio", None, {"p": 0.3, "q": 0.1 + 0.2}, 0.432332358381694),
    ("root", None, {"s": 1e-12}, 3.16060279414134e-13),
    ("same-rate", None, {}, 0.346573590279973),
]


def case(name):
    return rs.read_model(CASES / "exp-log-rates" / f"{name}.csv")


def known_formula(name, variable):
    transition = case(name).transition()
    return transition.diff(variable) if variable else transition


@pytest.mark.filterwarnings("ignore:fewer than 12 digits")  # The bound is cautious at S = 40.
@pytest.mark.parametrize(("name", "variable", "values", "expected"), KNOWN)
def test_known_values(name, variable, values, expected, cli):
    formula, exported = known_formula(name, variable), {}
    exec(formula.code("python", "f"), exported)
    found = [
        formula.lambdify(compiled=False)(t=1, **values)[0, 1],
        formula.lambdify(compiled=True)(t=1, **values)[0, 1],
        pickle.loads(pickle.dumps(formula))[0, 1].lambdify()(t=1, **values),
        float(formula.evalf(20, t=1, **values)[0, 1]),
        exported["f"](t=1, **values)[0, 1],
    ]
    if not variable:
        options = [part for item in values.items() for part in ("--set", "{}={!r}".format(*item))]
        output = cli("eval", CASES / "exp-log-rates" / f"{name}.csv", "-t", 1, "--json", *options)[1]
        found.append(json.loads(output)["transition"][0][1])
    assert found == pytest.approx([expected] * len(found), rel=1e-12, abs=0)
    assert formula.check()


@pytest.mark.parametrize(
    ("language", "program", "command"), [("c", "cc", None), ("r", "Rscript", []), ("julia", "julia", ["-O0"])]
)
def test_known_values_in_exported_code(language, program, command, tmp_path):
    if not shutil.which(program):
        pytest.skip(f"{program} is not installed")
    metropolis = family_model("Metropolis by cases", 2).transition()
    jobs = [(known_formula(name, variable), list(values.values()), x) for name, variable, values, x in KNOWN]
    jobs += [(metropolis, [1, 2, p], metropolis.evalf(t=1, k=1, p1=2, p2=p)[0, 1]) for p in (1, 2, 3)]
    show = {
        "c": 'f{k}({arguments}, out); printf("%.17g ", out[1]);',
        "r": 'cat(sprintf("%.17g ", f{k}({arguments})[1, 2]))',
        "julia": "println(f{k}({arguments})[1, 2])",
    }[language]
    calls = [
        show.format(k=k, arguments=", ".join(repr(float(x)) for x in [1, *values]))
        for k, (_, values, _) in enumerate(jobs)
    ]
    if language == "c":
        calls = ["#include <stdio.h>", "int main(void) { double out[9];", *calls, "}"]
    path = tmp_path / f"a.{language}"
    path.write_text("\n".join([*(f.code(language, f"f{k}") for k, (f, _, _) in enumerate(jobs)), *calls]))
    if language == "c":
        subprocess.run(
            [program, "-std=c99", "-Wall", "-Werror", path, "-lm", "-o", tmp_path / "a"], check=True
        )
    run = [tmp_path / "a"] if language == "c" else [program, *command, path]
    found = subprocess.run(run, capture_output=True, text=True, check=True).stdout.split()
    assert list(map(float, found)) == pytest.approx([float(x) for *_, x in jobs], rel=1e-12, abs=0)


@pytest.mark.parametrize("size", [2, 3, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_proofs_and_closed_forms(family, size):
    model = family_model(family, size)
    proof, stationary, transition = model.reversibility(), model.stationary(), model.transition()
    assert (proof.holds is True) == (family in REVERSIBLE or size == 2)
    assert proof.check()
    assert stationary.check()
    assert transition.check()
    values = {symbol.name: (k + 3) / 8 for k, symbol in enumerate(model.parameters)}
    assert_entrywise(displayed(transition, values | {"t": 0.5}), reference(family, size, 0.5, values), 1e-14)


@pytest.mark.parametrize("family", ["Halpern-Bruno", "Glauber", "square root", "Metropolis", "driven"])
def test_results_that_build_on_the_transition_matrix(family):
    model = family_model(family, 3).scaled()
    formulas = [
        model.eigenvalues(),
        model.expected_identity(),
        model.expected_counts(),
        model.pattern_probability("(1:x,2:y)"),
        model.transition().diff(model.parameters[0]),
        model.holding_times(),
        rs.log_odds(model),
    ]
    assert [formula.title for formula in formulas if not formula.check()] == []


def test_stationary_distributions_are_the_textbooks():
    energies = sympy.symbols("E1:4")
    shares = case("energies").stationary().explicit()
    assert list(shares) == [sympy.exp(-2 * e) / sum(sympy.exp(-2 * x) for x in energies) for e in energies]
    assert rs.read_model(SELECTION).stationary().explicit()[0] == sympy.sympify(
        "exp(FA)/(exp(FA) + exp(FC) + exp(FG) + exp(FT))"
    )


@pytest.mark.parametrize("size", [2, 4])
@pytest.mark.parametrize("family", FAMILIES)
def test_numbers_near_singular_points(family, size):
    transition = family_model(family, size).transition(closed_form=False)
    function, variable = transition.lambdify(compiled=False), transition.parameters[1 + len(family) % 3].name
    slope = transition.diff(variable).lambdify(compiled=False)

    @settings(max_examples=6)
    @given(st.integers(0, 10**6))
    def holds(seed):
        rng = np.random.default_rng(seed)
        values, time = near_singular_values(family_model(family, size), rng), 10 ** rng.uniform(-3, 2)
        assert_entrywise(function(t=time, **values), reference(family, size, time, values))
        if "Metropolis" not in family or len(set(values.values())) == len(values):  # Ties are kinks there.
            expected = as_array(reference(family, size, time, values, variable))
            assert abs(slope(t=time, **values) - expected).max() <= 1e-12 * abs(expected).max() + 1e-90

    holds()


@pytest.mark.parametrize(
    "family", ["Halpern-Bruno", "Halpern-Bruno in frequencies", "Glauber", "square root"]
)
@pytest.mark.parametrize("gap", [0, 1e-9, 1])
def test_common_forms_need_no_higher_precision(family, gap, monkeypatch):
    model, rng = family_model(family, 4), np.random.default_rng(0)
    values = {symbol.name: 1 + gap * rng.random(20) for symbol in model.parameters}
    monkeypatch.setattr(type(model.lambdify()), "_recover", None)
    transition = model.transition(closed_form=False)
    for formula in (transition, transition.diff(model.parameters[1])):
        assert np.isfinite(formula.lambdify(compiled=False)(t=rng.random(20), **values)).all()


def test_a_derivative_that_has_all_but_decayed():
    """The fast pair has long settled, so its rate hardly matters."""
    transition = matrix_model("* a 0 1/1000; a * 1/500 0; 0 1/500 * 1/300; 1/1000 0 1/300 *").transition(
        False
    )
    slope = transition.diff("a")
    expected = as_array(slope.evalf(30, t=100, a=10**6))
    assert abs(slope.lambdify()(t=100, a=1e6) - expected).max() <= 1e-12 * abs(expected).max()


def test_the_command_line_on_mutation_and_selection(cli):
    for command in ("derive", "prove"):
        status, out, err = cli(command, SELECTION, "--check")
        assert (status, "checked exactly" in err) == (0, True)
    assert "is reversible for all values" in out
    found = json.loads(cli("eval", SELECTION, "-t", "0.3", "--json", *EQUAL_FITNESSES)[1])
    assert_entrywise(found["transition"], rs.model("K80", scaled=False).lambdify()(t=0.3, kappa=2))
    assert found["stationary"] == [0.25] * 4
    assert cli("derive", SELECTION, "--check", *EQUAL_FITNESSES)[0] == 0


def test_eval_where_exact_rates_would_be_too_long(cli, tmp_path):
    (tmp_path / "Q.csv").write_text(",a,b\na,*,N*(1-1/r)/(1-r^(-N))\nb,N*(1-r)/(1-r^N),*\n")
    options = "-t", 1, "--set", "N=1000000", "--set", "r=1.000001", "--json", "--digits", 25
    found = json.loads(cli("eval", tmp_path / "Q.csv", *options)[1], parse_float=Decimal)
    with mpmath.workdps(50):
        expected = 1 / (1 + mpmath.mpf("1.000001") ** 999_999)
        assert abs(mpmath.mpf(str(found["stationary"][0])) - expected) < 1e-25


def test_trees_at_and_near_equal_fitnesses():
    tree = rs.read_tree("((a:0.1,b:0.2):0.1,c:0.3,d:0.2);")
    alignment, model = rs.simulate_alignment("K80", tree, 300, seed=1, kappa=3), rs.read_model(SELECTION)
    neutral = rs.likelihood(alignment, tree, "K80", kappa=3).log_likelihood
    for gap in (0, 1e-15):
        values = {"FA": 1 + gap, "FC": 1, "FG": 1 - gap, "FT": 1, "kappa": 3}
        found = rs.likelihood(alignment, tree, model.scaled(), **values).log_likelihood
        assert found == pytest.approx(neutral, rel=1e-12)
    fitted = rs.fit_tree(alignment, tree, model.scaled()).log_likelihood
    assert fitted == pytest.approx(rs.fit_tree(alignment, tree, "HKY85").log_likelihood, abs=1)


def test_a_chain_with_such_chances():
    chain = rs.Chain([["*", "min(1, exp(a-b))/2"], ["min(1, exp(b-a))/2", "*"]])
    assert chain.transition().check()
    assert chain.stationary().check()
    assert chain.stationary().lambdify()(a=0, b=1)[0] == pytest.approx(1 / (1 + np.exp(-1)), rel=1e-14)


def with_rate(template, states="xyz"):
    return rs.Model([["*" if i == j else template.format(i=i, j=j) for j in states] for i in states], states)


def exported(formula):
    namespace = {}
    exec(formula.code("python", "f"), namespace)
    return namespace["f"]


@pytest.mark.parametrize(
    ("weight", "centre", "width"), [(0.1, -40, 10.0), (0.02, 25, 9.0), (0.32, -47.13, 10.0)]
)
def test_a_hole_that_floats_have_pulled_apart(weight, centre, width):
    voltage = sympy.Symbol("V")
    rate = weight * (voltage - centre) / (1 - sympy.exp(-(voltage - centre) / width))
    found = rs.Model(sympy.Matrix([[-rate, rate], [4, -4]])).rates().lambdify()(V=[centre, centre + 1e-9])
    assert found[:, 0, 1] == pytest.approx([weight * width, weight * (width + 0.5e-9)], rel=1e-13)


def test_the_potassium_channel_of_hodgkin_and_huxley():
    opening, closing = "0.01*(V+55)/(1-exp(-(V+55)/10))", "0.125*exp(-(V+65)/80)"
    rates = [
        [{1: f"{4 - i}*{opening}", -1: f"{i}*{closing}", 0: "*"}.get(j - i, 0) for j in range(5)]
        for i in range(5)
    ]
    stationary, share = rs.Model(rates).stationary(), 0.1 / (0.1 + 0.125 * np.exp(-1 / 8))
    binomial = [math.comb(4, k) * share**k * (1 - share) ** (4 - k) for k in range(5)]
    assert exported(stationary)(-55.0) == pytest.approx(binomial, rel=1e-13)
    assert len(str(stationary)) < 400
    assert stationary.check()


@pytest.mark.parametrize(
    "rate", ["min(1, exp(-(E{j}-E{i})/T))", "Piecewise((1, E{j}<=E{i}), (exp((E{i}-E{j})/T), True))"]
)
def test_metropolis_at_a_temperature(rate):
    model = with_rate(rate)
    assert model.reversibility().holds
    assert model.reversibility().check()
    assert model.stationary().diff("Ex").lambdify()(Ex=0, Ey=0, Ez=0, T=1) == pytest.approx(
        [-2 / 9, 1 / 9, 1 / 9]
    )


@pytest.mark.parametrize(
    ("rate", "holds"),
    [
        ("Piecewise((1, abs(f{j}-f{i}) < 1e-8), ((f{j}-f{i})/(1-exp(f{i}-f{j})), True))", None),
        ("Piecewise((1, abs(f{j}-f{i}) < 1), (2, True))", True),
        ("Piecewise((1, x{i}{j} < 100), (2, True))", None),
        ("sqrt(w{j}/w{i})*sqrt(w{i})", True),
    ],
)
def test_unusual_rates_pass_their_checks(rate, holds):
    proof = with_rate(rate).reversibility()
    assert proof.holds is holds
    assert proof.check()
    assert with_rate(rate).stationary().check()


def test_exported_code_where_an_exponential_would_overflow():
    kimura = with_rate("(1-exp(-2*(f{j}-f{i})))/(1-exp(-4*N*(f{j}-f{i})))", "xy")
    assert exported(kimura.rates())(1e4, 1.0, 1.02)[0, 1] == pytest.approx(-np.expm1(-0.04), rel=1e-12)
    shares = exported(with_rate("1/(1+exp(E{j}-E{i}))").stationary())(-1000.0, -1001.0, -1002.0)
    assert shares == pytest.approx(np.exp([0, 1, 2]) / np.exp([0, 1, 2]).sum(), rel=1e-13)


@pytest.mark.parametrize(
    ("rate", "plain", "others"),
    [
        ("4*N*(f{j}-f{i})/(1-exp(-4*N*(f{j}-f{i})))", {"N": 1}, [{}, {"N": 1e6}]),
        (
            "1/(1+exp((E{j}-E{i})/(k*T)))",
            {"k": 1, "T": 1},
            [{"k": 1.38e-23, "T": 300}, {"k": 8.314, "T": 300}],
        ),
        ("min(1, exp((E{i}-E{j})/T))", {"T": 1}, [{"T": 2500}]),
    ],
)
def test_a_fit_does_not_depend_on_the_units(rate, plain, others):
    files, model = (
        (ROOT / "examples" / "primates.phy", ROOT / "examples" / "primates.nwk"),
        with_rate(rate, "ACGT"),
    )
    best = rs.fit_tree(*files, model, **plain).log_likelihood
    assert best > rs.fit_tree(*files, "JC69").log_likelihood + 50
    for values in others:
        assert rs.fit_tree(*files, model, **values).log_likelihood == pytest.approx(best, abs=1e-3)
