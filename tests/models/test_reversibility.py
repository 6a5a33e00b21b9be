import dataclasses

import numpy as np
import pytest
import scipy.linalg
import sympy
from hypothesis import given
from hypothesis import strategies as st
from oracles import DNA_MODELS, example, matrix_model

import ratesym as rs


@pytest.mark.parametrize("name", [*DNA_MODELS[:-1], "LG", "LG+F", "Mk5", "real quadratic", "still"])
def test_reversible_models(name):
    proof = example(name).reversibility()
    assert (proof.holds, proof.conditions, proof.check()) == (True, [], True)
    assert "detailed balance" in str(proof)


@pytest.mark.parametrize(
    ("matrix", "reason"),
    [
        ("* a 0; 0 * b; c 0 *", "cycle 1 → 2 → 3 → 1 runs only one way"),
        ("* 2*a a; a * a; a a *", "Around 1 → 2 → 3 → 1"),
        ("* a+b a; a * b; a b *", "always differ"),
        ("* a^2-a+2 1; 1 * 1; 1 1 *", "always differ"),
        ("* 1 1 1; 1 * a a; 1 1 * 1; 1 2 1 *", "at once"),
        ("* a 0; 0 * b; 0 0 *", "No path leads back"),
    ],
)
def test_never_reversible(matrix, reason):
    proof = matrix_model(matrix).reversibility()
    assert (proof.holds, proof.check()) == (False, True)
    assert reason in " ".join(str(proof).split())


@pytest.mark.parametrize(
    ("matrix", "condition"),
    [
        ("* a b; b * a; a b *", "a = b"),
        ("* 1+k 1; 1 * 1; 1 1 *", "k = 0"),
        ("* a 1; 1 * 1; 2 1 *", "2*a = 1"),
    ],
)
def test_conditions_are_reduced(matrix, condition):
    proof = matrix_model(matrix).reversibility()
    assert (proof.holds, proof.check()) == (None, True)
    assert proof.as_dict()["conditions"] == [condition]
    with pytest.raises(rs.RatesymError, match="depends"):
        bool(proof)


def test_unrest_is_reversible_exactly_under_its_conditions():
    model = example("UNREST")
    proof = model.reversibility()
    assert len(proof.conditions) == 3
    assert proof.check()
    (solution,) = sympy.solve(proof.conditions, sympy.symbols("q_CG q_CT q_GT"), dict=True)
    assert model.subs(solution).reversibility().holds
    for left_out in solution:
        assert (
            model.subs({s: value for s, value in solution.items() if s != left_out}).reversibility().holds
            is None
        )


@given(st.lists(st.sampled_from([1, 1, 1, 2]), min_size=9, max_size=9))
def test_the_answer_agrees_with_numeric_flows(numbers):
    rates = np.array(numbers).reshape(3, 3)
    rates -= np.diag(rates.sum(axis=1))
    flows = scipy.linalg.null_space(rates.T) * rates
    assert rs.Model(rates).reversibility().holds == np.allclose(flows, flows.T)


@pytest.mark.parametrize("name", ["GTR", "UNREST", "complex", "numeric quadratic"])
def test_a_changed_answer_fails_the_check(name):
    proof = example(name).reversibility()
    for answer in {True, False, None} - {proof.holds}:
        assert not dataclasses.replace(proof, holds=answer).check()
    if proof.conditions:
        assert not dataclasses.replace(proof, conditions=proof.conditions[1:]).check()
