"""Claims as papers and programs write them, and claims that are right only for some values."""

import time
from functools import cache

import pytest
import sympy
from oracles import matrix_model

import ratesym as rs
from ratesym.checks.angles import in_one_cosine
from ratesym.cli.main import main

m = cache(rs.model)
t, a = sympy.symbols("t a", positive=True)
SLIP = sympy.Rational(1, 10**30)
JC69 = (1 - sympy.exp(-4 * t / 3)) / 4
K80 = "\nq = (1 - exp(-4*b*t))/4; r = 1/2 - q - exp(-2*(kappa+1)*b*t)/2; s = 1-2*q-r; b = 1/(kappa+2)"
ROWS = ["sqrq", "qsqr", "rqsq", "qrqs"]


@pytest.mark.parametrize(
    "text",
    [
        "1/(2*(1 + coth(2*t/3)))",
        "0.25 - 0.25*std::pow(exp(-t), 4.0/3)",
        "¼ − ¼·e^(−4t/3)",
        r"\frac{1}{4} - \frac14 e^{-4t/3}",
        r"\tfrac{1}{4}\bigl(1 - \exp\left(-\frac{4}{3}\,t\right)\bigr)",
        "1/4 - 1/4 e^(-4βt) where β = 1/3",
    ],
)
def test_an_entry_in_other_notations(text):
    assert m("JC69").verify(transition={"AC": text}).holds is True
    assert m("JC69").verify(transition={"AA": text}).holds is False


@pytest.mark.parametrize(
    "text",
    [
        "P = [" + ";\n".join(map(" ".join, ROWS)) + "];" + K80,
        "P = {" + ",\n".join("{" + ", ".join(row) + "}" for row in ROWS) + "}" + K80,
        "P(t) = \\begin{pmatrix}\n" + " \\\\\n".join(map(" & ".join, ROWS)) + "\n\\end{pmatrix}" + K80,
        "const double b = 1.0/(kappa+2.0);\nP[A][C] = (1-exp(-4*b*t))/4; /* a transversion */",
        "$$P_{AC}(t) = \\frac{1}{4}(1 - e^{-4\\beta t}),$$\nwhere $\\beta = 1/(\\kappa+2)$.",
        "\\begin{align}\np_{AC}(t) &= (1 - e^{-4\\mu t})/4 \\\\\n\\mu &= 1/(\\kappa+2)\n\\end{align}",
        "P_AC = (1 - E(2 + 2))/4\nE(x) = exp(-x*t/(kappa+2))",
    ],
)
def test_a_file_in_other_notations(text):
    assert m("K80").verify(transition=text).holds is True
    assert m("K80").verify(transition=text.replace("kappa+2", "kappa+1e-30+2")).holds is False


def test_sides_that_look_alike_are_explained():
    proof = m("JC69").verify(transition={"AC": JC69 + SLIP})
    assert "Both sides round to" in " ".join(str(proof).split())


def test_names_that_papers_do_not_define():
    assert m("K80").verify(distance="K(P, Q) = -(1/2) log_e {(1-2P-Q) √(1-2Q)}").holds is True
    scale = "1/(2*(pi_R*pi_Y + kappa*(pi_A*pi_G + pi_C*pi_T)))"
    assert m("HKY85").verify(transition=f"P_AC = pi_C*(1 - exp(-t*{scale}))").holds is True


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ("P_AC = (1 - exp(-4*t/3))/4\nP_AX = 7", "P_AX is no entry"),
        ("P_AC = f(t + 1)\nf(x) = f(x) + f(x)", "calls itself"),
        ("P_AC = f(1, 2)\nf(x) = x", r"Write f\(x\)"),
        ("P_AC = f(1e300)\nf(x) = 7^x", "above the limit"),
        ("P_AC = 1/βt\nβ = 2", "βt is unknown"),
    ],
)
def test_doubtful_text_is_refused(claim, message):
    with pytest.raises(rs.RatesymError, match=message):
        m("JC69").verify(transition=claim)


@pytest.mark.parametrize(
    "claim",
    ["P_AC = 1" + " " * 10**5 + "x", "P = [" + "[1,2]," * 10**4, "P_AC = " + "t +\n" * 10**4, "word" * 10**5],
    ids=["spaces", "brackets", "lines", "letters"],
)
def test_long_text_is_refused_quickly(claim):
    model = m("JC69")
    start = time.process_time()
    with pytest.raises(rs.RatesymError):
        model.verify(transition=claim)
    assert time.process_time() - start < 3


@pytest.mark.parametrize(
    "entry",
    [
        sympy.Piecewise((JC69, t < 1000), (0, True)),
        JC69 + sympy.Abs(t - 1000) + t - 1000,
        f"({JC69})*sqrt(1000000 - 2000*t + t^2)/(1000 - t)",
    ],
)
def test_a_claim_that_is_right_only_at_first_is_wrong(entry):
    proof = m("JC69").verify(transition={"AC": entry})
    assert proof.holds is False
    assert proof.check()


def test_a_claim_that_fails_between_the_values_tried_is_not_right():
    entry = sympy.Piecewise((JC69, t < 1000), (0, t < 1001), (JC69, True))
    assert m("JC69").verify(transition={"AC": entry}).holds is not True


def test_a_claim_that_fails_only_at_a_large_parameter_is_wrong():
    claim = "(1 - exp(-4*t/(kappa+2)))/4*sqrt((kappa - 100)^2)/(100 - kappa)"
    assert m("K80").verify(transition={"AC": claim}).holds is False


@pytest.mark.parametrize("size", [4, 5, 7])
def test_an_ordered_model_in_squared_sines(size):
    def entry(four):
        angles = [sympy.pi * k / (2 * size) for k in range(1, size)]
        terms = (sympy.cos(x) * sympy.cos(3 * x) * sympy.exp(-four * t * sympy.sin(x) ** 2) for x in angles)
        return {("0", "1"): (1 + 2 * sum(terms)) / size}

    model = m(f"OrderedMk{size}", scaled=False)
    proof = model.verify(transition=entry(4))
    assert proof.holds is True
    assert proof.check()
    assert model.verify(transition=entry(4 + SLIP)).holds is False


def test_constants_keep_their_values_in_one_cosine():
    constants = [sympy.sin(sympy.pi / 5), 1 / sympy.cos(sympy.pi / 5), sympy.sqrt(2 - sympy.sqrt(2))]
    found = in_one_cosine(constants)
    cosine = max(sympy.Poly(found.polynomial).nroots(40))
    for constant, side in zip(constants, found.sides, strict=True):
        assert abs((side.subs(found.cosine, cosine) - constant).evalf(40)) < 1e-25
    assert in_one_cosine([sympy.sqrt(1 + sympy.sqrt(2))]) is None


def test_real_and_imaginary_parts_as_sympy_writes_them():
    wave = sympy.exp(a * t * (-3 + sympy.sqrt(3) * sympy.I) / 2)
    real = sympy.re(wave, evaluate=False)
    imaginary = sympy.im(wave / (sympy.sqrt(3) - sympy.I), evaluate=False)
    cycle = matrix_model("* a 0; 0 * a; a 0 *")
    claim = {(0, 0): (1 + 2 * real) / 3, (0, 2): (1 - 4 * imaginary) / 3}
    assert cycle.verify(transition=claim).holds is True


@pytest.mark.parametrize("name", ["SSM", "JC69+G4", "OrderedMk5"])
def test_what_the_command_prints_is_recognised(name, capsys):
    assert main(["derive", name]) == 0
    printed = capsys.readouterr().out
    assert m(name).verify(transition=printed).holds is True
    with pytest.raises(rs.RatesymError, match="not the text that ratesym prints"):
        m(name).verify(transition=printed.replace("·t", "·t·2", 1))


def test_a_printed_stationary_rule_is_recognised():
    assert m("Mk20").verify(stationary=str(m("Mk20").stationary())).holds is True
