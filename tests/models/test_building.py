"""Built models, against Kronecker products of numeric matrices and against tables written out in full."""

from functools import reduce
from itertools import product

import numpy
import pytest
import sympy
from oracles import ROOT
from scipy.linalg import expm

import ratesym as rs

PI = [0.1, 0.2, 0.3, 0.4]
HKY = rs.model("HKY85")


def numeric(model, **values):
    return numpy.array(model.subs(**values).rate_matrix, float)


def typed(name):
    """A catalogue model whose frequencies are plain parameters, as in the tables."""
    names = {sympy.Symbol(f"pi_{base}"): sympy.Symbol(f"p{base}") for base in "ACGT"}
    return rs.Model(rs.model(name, scaled=False).rate_matrix.xreplace(names))


def gate(up, down):
    return rs.birth_death(2, up, down)


@pytest.mark.parametrize(
    ("name", "build"),
    [
        ("doublet-hky", lambda: rs.product(typed("HKY85"), typed("HKY85"))),
        ("triplet-hky-three-rates", lambda: rs.product(*[typed("HKY85")] * 3, rates=["r1", "r2", "r3"])),
        ("genotypes-hky", lambda: rs.copies(typed("HKY85"), 2)),
        ("covarion-hky", lambda: rs.hidden_classes(typed("HKY85"), [1, 0], gate("s10", "s01"))),
        ("covarion-hky", lambda: typed("HKY85").covarion("s01", "s10")),
        ("hidden-rates", lambda: rs.hidden_classes(gate(1, 1), ["rs", "rf"], gate("wf", "ws"))),
        ("sodium-channel", lambda: rs.product(rs.copies(gate("am", "bm"), 3, "1"), gate("bh", "ah"))),
        ("independent-copies-41", lambda: rs.copies(gate("g", "l"), 40, counting="1")),
        ("independent-copies-11", lambda: rs.birth_death(11, "(10 - i)*g", "i*l")),
        ("four-traits-independent", lambda: rs.product(*(gate(f"{x}01", f"{x}10") for x in "wxyz"))),
        ("birth-death-general-4", lambda: rs.birth_death(4, ["b0", "b1", "b2"], lambda i: f"d{i}")),
        ("stepwise-biased-20", lambda: rs.birth_death(20, "u", "d")),
        ("ordered-mk-7", lambda: rs.model("ordered-mk-7", scaled=False).with_rate("r")),
        (
            "strand-symmetric",
            lambda: rs.model("SSM", False).subs(
                {f"q_{a}{b}": f"q{a}{b}" for a in "AC" for b in "ACGT" if a != b}
            ),
        ),
    ],
)
def test_same_entries_as_a_typed_table(name, build):
    table = rs.read_model(ROOT / "tests" / "data" / "models" / f"{name}.csv")
    assert (build().rate_matrix - table.rate_matrix).expand().is_zero_matrix


def test_a_common_scale_stays_out_of_the_entries():
    plain = rs.model("HKY85", scaled=False)
    assert rs.product(HKY, HKY).definition.rates == rs.product(plain, plain).definition.rates
    assert rs.copies(HKY.with_rate(), 2).definition.rates == rs.copies(plain, 2).definition.rates


def test_product_of_scaled_parts():
    model = rs.product(HKY, "K80", gate("a", "b"), rates=[1, "r", 3])
    parts = [numeric(HKY, kappa=3, pi=PI), 0.5 * numeric(rs.model("K80"), kappa=3), 3 * numeric(gate(1, 2))]
    values = {"kappa": 3, "pi": PI, "r": 0.5, "a": 1, "b": 2}
    expected = reduce(numpy.kron, [expm(0.3 * part) for part in parts])
    assert numpy.allclose(expm(0.3 * numeric(model, **values)), expected, rtol=1e-11, atol=0)
    assert numpy.allclose(model.lambdify()(t=0.3, **values), expected, rtol=1e-11, atol=0)
    assert model.states[:3] == ("AA0", "AA1", "AC0")


def test_separate_parameters_and_frequencies():
    values = {f"pi_{b}_{k}": p for k, pi in ((1, PI), (2, PI[::-1])) for b, p in zip("ACG", pi, strict=False)}
    found = numeric(rs.product(HKY, HKY, shared=False), kappa_1=2, kappa_2=5, **values)
    expected = numpy.kron(expm(numeric(HKY, kappa=2, pi=PI)), expm(numeric(HKY, kappa=5, pi=PI[::-1])))
    assert numpy.allclose(expm(found), expected)


def test_copies_are_the_product_with_its_order_forgotten():
    model = rs.copies(HKY, 3)
    ordered = reduce(numpy.kron, [expm(numeric(HKY, kappa=3, pi=PI))] * 3)
    merge = numpy.array([["".join(sorted(x)) == y for y in model.states] for x in product("ACGT", repeat=3)])
    assert numpy.allclose(ordered @ merge, merge @ expm(numeric(model, kappa=3, pi=PI)))
    assert rs.copies(gate("a", "b"), 2, counting="0").rate_matrix[0, 1] == 2 * sympy.Symbol("b")


def test_hidden_classes_keep_one_substitution_per_unit_time():
    switching = rs.from_edges("slow <-> mid: 1, 2; mid <-> fast: 3, 1")
    model = rs.hidden_classes(HKY, {"fast": 5, "slow": 0, "mid": "r"}, switching)
    rates = numpy.array([0, 2, 5])
    mean = expm(100 * numeric(switching))[0] @ rates
    within = numpy.kron(numpy.diag(rates / mean), numeric(HKY, kappa=3, pi=PI))
    expected = within + numpy.kron(numeric(switching), numpy.eye(4))
    assert numpy.allclose(numeric(model, kappa=3, pi=PI, r=2), expected)
    assert numpy.allclose(numeric(model.scaled(), kappa=3, pi=PI, r=2), expected)
    assert model.states[4] == "A_mid"


def test_switches_in_a_part_are_not_substitutions():
    part = rs.model("JC69").covarion(1, 3)
    for model in (rs.product(part, "JC69"), rs.copies(part, 2)):
        assert numpy.allclose(numeric(model.scaled()), numeric(model) / 2)


def test_rules_for_rates():
    assert rs.from_function("ACGT", "pi_j").rate_matrix == rs.model("F81", scaled=False).rate_matrix
    assert rs.from_function("ACGT", "q_ij").rate_matrix == rs.model("UNREST", scaled=False).rate_matrix
    assert rs.from_function(3, "Piecewise((u, j == i + 1), (0, True))") == rs.birth_death(
        3, "u", 0, "The model"
    )
    pairs = rs.from_function(product("01", repeat=2), lambda x, y: 1 if x[0] == y[0] else None)
    assert pairs.states == ("00", "01", "10", "11")
    repeats = rs.birth_death(range(5, 8), "i*u", "d_i")
    assert repeats.rate_matrix[1, :] == sympy.Matrix(sympy.S("[[d_6, -d_6 - 6*u, 6*u]]"))


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rs.product(*["JC69"] * 5), "1,024 states"),
        (lambda: rs.copies("LG", 200), "over a billion states"),
        (lambda: rs.hidden_classes("LG", 13), "260 states"),
        (lambda: rs.birth_death(range(10**12), 1, 1), "2 to 256"),
        (lambda: rs.product("K80+G", "K80"), "add \\+G"),
        (lambda: rs.product("K80", "K80", rates=[1]), "2 models but 1 rates"),
        (lambda: rs.product("K80", "K80", rates=[1, "kappa"]), "already has a parameter"),
        (lambda: rs.product("K80", "K80", shared="kapa"), "Did you mean kappa"),
        (lambda: rs.product(HKY, HKY, shared="pi_A"), "all or none"),
        (lambda: rs.copies("K80", 2, counting="A"), "a model that has two"),
        (lambda: rs.hidden_classes("K80", [0, 0]), "mean rate"),
        (lambda: rs.hidden_classes("K80", [1, -1]), "0 or more"),
        (lambda: rs.hidden_classes("K80", 3, gate(1, 1)), "a rate for each"),
        (lambda: rs.birth_death(4, [1, 2], 1), "need 3 birth rates"),
        (lambda: rs.birth_death(4, "1/i", 1), "not finite"),
        (lambda: rs.birth_death(4, "1 - i", 1), "from 2 to 3 is -1"),
    ],
)
def test_faults_are_named(build, message):
    with pytest.raises(rs.RatesymError, match=message):
        build()
