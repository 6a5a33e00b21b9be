"""Lie-Markov, covarion and codon models, and the proofs that relate models."""

import dataclasses

import numpy as np
import pytest
import scipy.linalg
import sympy
from oracles import assert_entrywise, at, example, expm, floats, matrix_model, ordinary_values

import ratesym as rs
from ratesym.models.lie_markov import BASES


@pytest.mark.parametrize(
    "pairing", ["RY", pytest.param("WS", marks=pytest.mark.slow), pytest.param("MK", marks=pytest.mark.slow)]
)
@pytest.mark.parametrize("number", BASES)
def test_lie_markov_models_derive_certify_and_close(number, pairing):
    model = rs.model(pairing + number)
    values = {
        symbol.name: (-1) ** k * sympy.Rational(k + 2, 128) for k, symbol in enumerate(model.parameters)
    }
    assert len(model.parameters) + 1 == int(number.split(".")[0])
    assert model.transition().check()
    assert model.lie_closure().holds
    for time in (1e-9, 0.75):
        assert_entrywise(model.lambdify(compiled=False)(t=time, **values), expm(model, time, values))


@pytest.mark.parametrize(("pairing", "partner"), [("RY", "G"), ("WS", "T"), ("MK", "C")])
def test_pairings(pairing, partner):
    model = rs.model(f"{pairing}2.2b")
    assert "ACGT"[model.rates().lambdify()(a2=0.5)[0].argmax()] == partner
    with pytest.raises(rs.RatesymError, match="negative"):
        model.lambdify()(t=1, a2=-0.6)


@pytest.mark.parametrize(
    ("name", "holds"),
    [
        ("JC69", True),
        ("K81", True),
        ("F81", True),
        ("UNREST", True),
        ("WS6.7b", True),
        ("SYM", False),
        ("HKY85", False),
        ("GTR", False),
    ],
)
def test_lie_closure(name, holds):
    proof = example(name).lie_closure()
    assert (proof.holds, proof.check()) == (holds, True)
    assert not dataclasses.replace(proof, holds=not holds).check()


@pytest.mark.parametrize(
    ("name", "groups", "holds"),
    [
        ("TN93", "AG/CT", True),
        ("K81", "AT,CG", True),
        ("GTR", ["AG", "CT"], None),
        ("HKY85", "A/CGT", None),
        ("cubic with a pair", "AG/CT", False),
    ],
)
def test_lumpability(name, groups, holds):
    proof = example(name).lumpability(groups)
    assert (proof.holds, proof.check()) == (holds, True)
    assert not dataclasses.replace(proof, holds=not holds).check()
    if holds is None:
        assert example(name).subs(proof.counterexample).lumpability(groups).holds is False


def test_a_lumped_model_gives_the_summed_probabilities():
    model = example("TN93")
    values, whole = ordinary_values(model), model.lambdify()
    lumped = model.lumped({"R": "AG", "Y": "CT"})
    assert lumped.lambdify()(t=0.5, **values)[0, 1] == pytest.approx(
        whole(t=0.5, **values)[2, 1::2].sum(), rel=1e-13
    )
    with pytest.raises(rs.RatesymError, match="not lumpable"):
        example("GTR").lumped("AG/CT")
    with pytest.raises(rs.RatesymError, match="not so for T"):
        model.lumpability("AG/C")


@pytest.mark.parametrize(
    ("special", "general"),
    [
        ("JC69", "T92"),
        ("K80", "F84"),
        ("F84", "TN93"),
        ("T92", "HKY85"),
        ("HKY85", "GTR"),
        ("GTR", "UNREST"),
        ("K81", "3.3a"),
        ("LG", "LG+F"),
    ],
)
def test_the_substitution_gives_the_special_model(special, general):
    proof = example(special).special_case_of(example(general))
    assert (proof.holds, proof.check()) == (True, True)
    values = ordinary_values(example(special))
    substituted = {symbol.name: at(value, values) for symbol, value in proof.substitution.items()}
    assert at(example(general).rate_matrix, substituted) == at(example(special).rate_matrix, values)
    first = next(iter(proof.substitution))
    assert not dataclasses.replace(
        proof, substitution=proof.substitution | {first: proof.substitution[first] + 1}
    ).check()


@pytest.mark.parametrize(
    ("special", "general", "conditions"),
    [("TN93", "HKY85", ["kappa_R = kappa_Y"]), ("3.3b", "GTR", ["c = 0"])],
)
def test_special_cases_under_conditions(special, general, conditions):
    proof = example(special).special_case_of(example(general))
    assert (proof.holds, proof.as_dict()["conditions"], proof.check()) == (None, conditions, True)
    assert example(special).subs(proof.counterexample).special_case_of(example(general)).holds is False


def test_unrest_is_gtr_only_when_reversible():
    proof = example("UNREST").special_case_of(example("GTR"))
    reversible = example("GTR").rate_matrix
    rates = at(reversible, ordinary_values(example("GTR")))
    values = {f"q_{a}{b}": rates[i, j] for i, a in enumerate("ACGT") for j, b in enumerate("ACGT")}
    assert proof.holds is None
    assert all(at(condition.lhs - condition.rhs, values) == 0 for condition in proof.conditions)


def test_never_a_special_case():
    proof = matrix_model("* a 0; 0 * a; a 0 *").special_case_of(matrix_model("* x y; x * z; y z *"))
    assert (proof.holds, proof.substitution, proof.check()) == (False, {}, True)


@pytest.mark.parametrize("name", ["K80", "GTR", "LG"])
def test_covarion(name):
    base, model = example(name), example(name).covarion()
    values, size = floats(ordinary_values(model)), len(base.states)
    rates, law = model.rates().lambdify()(**values), model.stationary().lambdify()(**values)
    assert model.reversibility().holds
    assert law[:size] @ (-rates.diagonal()[:size] - values["s_off"]) == pytest.approx(1)
    # Switching very fast only averages the rate.
    fast = model.lambdify(compiled=False)(t=0.5, **values | {"s_on": 1e9, "s_off": 3e9})
    own = {symbol.name: values[symbol.name] for symbol in base.parameters}
    assert_entrywise(fast[:size, :size] + fast[:size, size:], base.lambdify()(t=0.5, **own), 1e-6)


def test_a_covarion_closed_form():
    assert example("K80").covarion().transition().check()


@pytest.mark.parametrize(
    ("name", "code", "count"),
    [("GY94", None, 61), ("MG94", None, 61), ("GY94", 2, 60), ("MG94", "Vertebrate Mitochondrial", 60)],
)
def test_codon_models(name, code, count):
    model = rs.model(name, genetic_code=code)
    values = floats(ordinary_values(model))
    assert len(model.states) == count
    assert model.reversibility().holds
    assert model.reversibility().check()
    assert model.stationary().check()
    rates, law = model.rates().lambdify()(**values), model.stationary().lambdify()(**values)
    assert -law @ rates.diagonal() == pytest.approx(1)
    np.testing.assert_allclose(model.lambdify()(t=0.3, **values), scipy.linalg.expm(0.3 * rates), atol=1e-14)


def test_codon_rates():
    goldman, muse = (rs.model(name, scaled=False).rates() for name in ("GY94", "MG94"))
    assert [str(goldman["TTT", codon].expr) for codon in ("TTC", "TTA", "CTT", "CCT")] == [
        "kappa*pi_TTC",
        "omega*pi_TTA",
        "kappa*omega*pi_CTT",
        "0",
    ]
    assert str(muse["TTT", "CTT"].expr) == "kappa*omega*pi_C"
    with pytest.raises(rs.RatesymError, match="no genetic code 7"):
        rs.model("GY94", genetic_code=7)
