"""Users' own formulas: published ones are right, and each is wrong once a slip is planted in it."""

import json
from functools import cache

import pytest
import sympy
from oracles import TEXTBOOK, example, matrix_model

import ratesym as rs
from ratesym.cli.main import main

m = cache(rs.model)
t, a, b = sympy.symbols("t a b", positive=True)


def entry(name, *labels):
    return lambda text: m(name).verify(transition=f"P[{','.join(labels)}] = {text}")


def distance(name):
    return lambda text: m(name).verify(distance=f"d = {text}")


ASK = {
    "JC69_P": entry("JC69", "A", "C"),
    "K80_P": entry("K80", "A", "G"),
    "F81_P": entry("F81", "A", "C"),
    "HKY85_P": entry("HKY85", "A", "G"),
    "TN93_P": entry("TN93", "C", "C"),
    "Mk_P": lambda text: entry("Mk5", "i", "i")(f"{text}\nk = 5"),
    "GTR_scale": lambda text: m("GTR").scale().verify(text),
    **{f"{name}_d": distance(name) for name in ("JC69", "K80", "K81", "F81", "F84", "T92", "TN93")},
    "TN93_gamma_d": distance("TN93+G"),
    "JC69_gamma_P": entry("JC69+G", "A", "C"),
    "JC69_var": lambda text: m("JC69").distance_variance().verify(text),
    "JC69_gamma_var": lambda text: m("JC69+G").distance_variance().verify(text),
    "K80_var": lambda text: m("K80").distance_variance().verify(text),
    "LogDet": distance("K80"),
    "HKY85_R": lambda text: m("HKY85").ts_tv_ratio().verify(text),
    "JC69_count": lambda text: m("JC69").expected_counts()["A", "C"].verify(text),
    "JC69_dwell": lambda text: m("JC69").dwell_times("A")["A", "A"].verify(text),
    "JC69_star_xxx": lambda text: (
        m("JC69").pattern_probability("(A:t1,A:t2,A:t3)").verify(f"p = c/4\nc = {text}")
    ),
    "UNREST_pi": lambda text: m("UNREST").verify(stationary=f"pi_A = {text}"),
}


def test_every_textbook_formula_is_asked_about():
    assert ASK.keys() == TEXTBOOK.keys()
    assert len(ASK) == 25


@pytest.mark.parametrize("name", TEXTBOOK)
def test_a_textbook_formula_is_right_and_a_slip_in_it_is_wrong(name):
    formula = TEXTBOOK[name]
    where = "".join(f"\n{symbol} = {value}" for symbol, value in formula["where"].items())
    for text in (formula["expr"] + where, formula["expanded"]):
        proof = ASK[name](text)
        assert proof.holds is True
    assert proof.check()
    slipped = (
        formula["expr"].replace("-", "+", 1)
        if "-" in formula["expr"]
        else formula["expr"].replace("+", "-", 1)
    )
    for text in (slipped, formula["expr"] + " + 1e-30"):
        proof = ASK[name](text + where)
        assert proof.holds is False
        assert proof.counterexample
        assert proof.correction is not None
    assert proof.convention is None
    assert not proof.is_rounded
    assert proof.check()


@pytest.mark.parametrize(
    ("model", "claim"),
    [
        ("JC69", "P[A,C] = exp(-2t/3) sinh(2t/3)/2"),
        ("JC69", "P_ii(t) = 1/4 + 3/4 e^{-4t/3}\nP_ij(t) = 1/4 - 1/4 e^(-4t/3)  for i != j"),
        ("K80", "P[A,G] = 1/4 + x/4 - exp(-2*t)*sqrt(1/x)/2, where x = exp(-4*t/(κ+2))"),
        (
            "F81",
            "P[i,j] = pi_j + (delta_ij - pi_j)*exp(-t/B);"
            "B = 2*(pi_A*(1-pi_A) + pi_C*(pi_G+pi_T) + pi_G*pi_T)",
        ),
        ("complex", "P[1,1] = 1/3 + 2/3*exp(-3*a*t/2)*cos(sqrt(3)*a*t/2)"),
        ("JC69", "a b b b\nb a b b\nb b a b\nb b b a\nb = (1 - exp(-4*t/3))/4\na = 1 - 3*b"),
        ("JC69", ",T,C,A,G\nA,,1/4 - exp(-4*t/3)/4,,\nC,,,,\nG,,,,\nT,,,,"),
        ("F81", "P_AC = pi_C*(1 - exp(-t/B))\nB = 1-pi_A^2-pi_C^2-pi_G^2-pi_T^2\npi_T = 1-pi_A-pi_C-pi_G"),
        ("JC69", r"P_{AC}(t) = \frac{1}{4} - \frac{1}{4} e^{-\frac{4t}{3}}; P(A,A) = 1 - 3*P(A,C)"),
        ("defective", "P[1,2] = a*t/exp(a*t)"),
        ("meeting", "P[1,2] = 2*a*exp(-(a+b)*t/2)*sinh(r*t/2)/r\nr = sqrt((a+b)^2 - 4*a*b)"),
        (
            "real or complex",
            "P[1,1] = x + exp(-s*t/2)*((1-x)*cosh(r*t/2) + (s*(1-x) - 2*a)*sinh(r*t/2)/r)\n"
            "s = a+b+c; x = b*c/(a*b+b*c+a*c); r = sqrt(s^2 - 4*(a*b+b*c+a*c))",
        ),
        (
            "HKY85+G",
            "P[A,C] = pi_C*(1 - (alpha*B/(alpha*B + t))^alpha)\n"
            "B = 2*((pi_A+pi_G)*(1-pi_A-pi_G) + kappa*(pi_A*pi_G+pi_C*pi_T))",
        ),
    ],
)
def test_other_ways_of_writing_it_are_right(model, claim):
    proof = example(model).verify(transition=claim)
    assert proof.holds is True
    assert proof.check()


def test_sympy_s_own_exponential_is_right_whatever_the_assumptions():
    exponential = (t * sympy.Matrix([[-a, a], [b, -b]])).exp()
    model = matrix_model("* a; b *")
    assert model.verify(transition=exponential).holds is True
    assert "transposed" in model.verify(transition=exponential.T).convention
    assert "a + 2" in model.verify(transition=exponential.subs(t, t * (a + 2))).convention.replace(
        "2 + a", "a + 2"
    )


@pytest.mark.parametrize("name", ["K80", "F81", "HKY85", "TN93+G", "GTR"])
def test_ratesym_s_own_output_is_read_back(name):
    assert m(name).verify(transition=m(name).transition()).holds is True
    untitled = str(m(name).transition()).partition("\n")[2]  # So that it is parsed, and not just recognised.
    assert m(name).verify(transition=untitled).holds is True


def test_conventions_combine():
    order = [3, 1, 0, 2]
    unscaled = rs.model("HKY85", scaled=False).transition().explicit()
    proof = m("HKY85").verify(transition=unscaled.extract(order, order).T)
    assert proof.holds is False
    assert all(word in proof.convention for word in ("TCAG", "transposed", "unscaled"))
    assert proof.check()
    assert "unscaled" in m("GTR").verify(transition=m("GTR", scaled=False).transition()).convention
    assert "TCAG" in m("HKY85").verify(stationary=["pi_T", "pi_C", "pi_A", "pi_G"]).convention
    assert "normalised" in matrix_model("* a; b *").verify(stationary=["b", "a"]).convention
    assert "time scale" in m("JC69").verify(distance="-log(1 - 4*p/3)/4").convention


def test_rounding_is_named_and_is_no_convention():
    proof = m("JC69").verify(transition={("A", "C"): "0.25 - 0.25*exp(-1.333*t)"})
    assert (proof.holds, proof.is_rounded, proof.convention) == (False, True, None)
    assert matrix_model("* 1; 2 *").verify(stationary=[0.667, 0.333]).is_rounded
    assert m("JC69").verify(transition={"AC": "1/4 - exp(-(4/3 + 1e-300)*t)/4"}).holds is False


def test_numbers_alone_never_make_a_claim_right():
    one = sympy.gamma(t + 1) / (t * sympy.gamma(t))
    proof = m("JC69").verify(transition={("A", "C"): one * (1 - sympy.exp(-4 * t / 3)) / 4})
    assert proof.holds is None
    assert proof.check()


def test_weights_and_distributions():
    assert m("GTR").verify(weights={s: f"7*a*pi_{s}" for s in "ACGT"}).holds is True
    assert m("GTR").verify(weights=[0] * 4).holds is False
    assert m("GTR").verify(weights=["2*pi_A", "pi_C", "pi_G", "pi_T"]).entry == ("A",)
    assert m("UNREST").verify(weights=[1] * 4).correction is None
    assert m("F81").verify(stationary="A,pi_A\nC,pi_C\nG,pi_G\nT,1 - pi_A - pi_C - pi_G").holds is True
    assert m("K80").verify(stationary="A = 1/4\nC = 0.25").holds is True
    absorbing = matrix_model("0 0 0; a * b; 0 0 0")
    assert absorbing.verify(stationary="pi = (1/3, 0, 2/3)").holds is True
    assert absorbing.verify(stationary=[2, 0, -1]).holds is False


def test_a_distance_need_not_be_the_model_s_own():
    assert m("HKY85").verify(distance=TEXTBOOK["TN93_d"]["expanded"]).holds is True
    assert m("HKY85+G").verify(distance=TEXTBOOK["TN93_gamma_d"]["expanded"]).holds is True
    for name in ("JC69", "K80"):
        assert m(name).verify(distance="-log((1 - 2P - Q)*sqrt(1 - 2Q))/2").holds is True
    assert m("HKY85").verify(distance=TEXTBOOK["K80_d"]["expanded"]).holds is False
    assert m("K80").verify(distance=TEXTBOOK["JC69_d"]["expanded"]).holds is False


def test_a_model_without_a_closed_form_and_a_chain():
    assert m("LG").verify(transition={("A", "R"): "(1 - exp(-t))/20"}).holds is False
    chain = rs.Chain([["*", "a"], ["b", "*"]], states="xy")
    assert chain.verify(transition="P[x,y] = a/(a+b) - a*(1-a-b)^n/(b+a)").holds is True
    assert chain.verify(transition="P[x,y] = a/(a+b) - a*(1-a-b)^(n+1)/(b+a)").holds is False
    assert chain.verify(weights=["b", "a"]).holds is True


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("P[A,C] = 1/4 - exp(-mu*t)/4", "mu is unknown.*t, kappa"),
        ("P[A,X] = 1", "no state X"),
        ("P[A,C] = x\nx = y\ny = x", "circle"),
        ("P[A,C] = t\nP_AC = 2*t", "twice"),
        ("P[A,C] = t\nkappa = 2", "kappa is a parameter"),
        ("P[A,C] = 7^x\nx = 1e300", "too high"),
        ("P[A,C] = z^99\nz = y^99\ny = x^99\nx = 7^99", "too high"),
        ("x = 1", "Nothing is claimed"),
        ([[1, 0], [0, 1]], "4 rows of 4"),
        ("missing.txt", "Cannot read missing.txt"),
    ],
)
def test_bad_claims_are_refused(claim, message):
    with pytest.raises(rs.RatesymError, match=message):
        m("K80").verify(transition=claim)


def test_the_command(capsys, tmp_path):
    path = tmp_path / "mine.txt"
    path.write_text("P[A,C] = (1 - exp(-4*t/(kappa + 2)))/4")
    assert main(["verify", "K80", "--set", "kappa=2", "--transition", str(path), "--json", "--check"]) == 0
    assert json.loads(capsys.readouterr().out)["holds"] is True
    path.write_text("R = kappa")
    assert main(["verify", "K80", "--what", "ts-tv", "--formula", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["correction"]["formula"] == "kappa/2"
