"""A right proof passes its own check."""

import json
import random

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES, example

import ratesym as rs


def random_model(seed, pool):
    rng = random.Random(seed)
    return rs.Model([["*" if i == j else rng.choice(pool) for j in range(4)] for i in range(4)], "ACGT")


POOLS = [
    list("abc"),
    ["a", "b", "1", "2"],
    ["a", "a*b", "b", "a+b", "0"],
    ["exp(a)", "exp(a-b)", "1", "sqrt(c)"],
]


@settings(max_examples=120)
@given(st.integers(0, 10**9), st.sampled_from(POOLS))
def test_random_models(seed, pool):
    model = random_model(seed, pool)
    assert model.reversibility().check()
    assert model.lumpability("AG/CT").check()


@settings(max_examples=30)
@given(st.integers(0, 10**9), st.sampled_from(["K80", "HKY85", "GTR", "UNREST"]))
def test_random_special_cases(seed, general):
    assert random_model(seed, POOLS[seed % 2]).special_case_of(example(general)).check()


def test_conditions_with_a_common_root(cli):
    status, out, err = cli("prove", CASES / "proof-check" / "Q.csv", "--check", "--json")
    assert (status, json.loads(out)["reversible"], "checked exactly" in err) == (0, None, True)
    a, b, c = sympy.symbols("a b c", positive=True)
    conditions = rs.read_model(CASES / "proof-check" / "Q.csv").reversibility().conditions
    positive = [e.xreplace({sympy.Symbol(s.name): s for s in (a, b, c)}) for e in conditions]
    assert sympy.solve(positive, [a, b], dict=True) == [{a: c, b: c}]


@pytest.mark.parametrize("name", ["T92", "F84", "GTR"])
def test_weights_are_positive(name):
    weights = [value for _, value in example(name).reversibility().steps[0].equations]
    assert all(weight.subs(dict.fromkeys(weight.free_symbols, 0.25)) > 0 for weight in weights)


def test_a_definition_is_not_called_checked(cli):
    status, _, err = cli("derive", "LG", "--check", "--format", "c")
    assert status == 0
    assert "a definition" in err
    assert "checked exactly" not in err
