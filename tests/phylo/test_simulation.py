import itertools
import json
from collections import Counter

import numpy as np
import pytest
from oracles import ROOT, example, floats, ordinary_values
from scipy.stats import chisquare, kstest

import ratesym as rs

EXAMPLES = ROOT / "examples"


def assert_pairs_follow(alignment, states, joint):
    width, sites = len(states[0]), len(alignment.sequences[0]) // len(states[0])
    seen = Counter(
        zip(*([s[k : k + width] for k in range(0, len(s), width)] for s in alignment.sequences), strict=True)
    )
    observed, expected = (
        np.array([seen[pair] for pair in itertools.product(states, repeat=2)]),
        sites * joint.ravel(),
    )
    common = expected > 5
    pooled = [
        np.append(side[common], side[~common].sum()) if not common.all() else side
        for side in (observed, expected)
    ]
    assert chisquare(*pooled).pvalue > 0.001


@pytest.mark.parametrize("time", [0.05, 3])
@pytest.mark.parametrize("name", ["HKY85", "UNREST", "GTR+G+I", "K80+I", "LG", "MG94"])
def test_two_tips_follow_the_closed_form(name, time):
    model = example(name)
    values = floats(ordinary_values(model))
    alignment = rs.simulate_alignment(model, f"(a:0,(b:{time / 2}):{time / 2});", 60_000, seed=1, **values)
    assert_pairs_follow(
        alignment,
        model.states,
        model.stationary().lambdify()(**values)[:, None] * model.lambdify(compiled=False)(t=time, **values),
    )


@pytest.mark.parametrize(("name", "categories"), [("JC69+G4", None), ("JC69+G", 4), ("JC69+G8", 4)])
def test_gamma_categories(name, categories):
    rates = np.array([0.0334, 0.2519, 0.8203, 2.8944])  # Yang 1994 gives these for α = 0.5.
    alignment = rs.simulate_alignment(name, "(a:1,b:1);", 100_000, seed=2, categories=categories, alpha=0.5)
    assert_pairs_follow(alignment, "ACGT", example("JC69").lambdify()(t=2 * rates).mean(axis=0) / 4)


@pytest.mark.parametrize("name", ["JC69+G", "JC69+G4", "JC69+G4+I", "JC69+R3", "JC69+R4+I"])
def test_rates_across_sites_follow_the_models_own_transitions(name):
    model = rs.model(name)
    values = {symbol.name: 0.3 * 2**k for k, symbol in enumerate(model.parameters)}
    if "p_inv" in values:
        values["p_inv"] = 0.2
    alignment = rs.simulate_alignment(model, "(a:1,b:1);", 200_000, seed=5, **values)
    assert_pairs_follow(alignment, "ACGT", model.lambdify(compiled=False)(t=2, **values) / 4)


@pytest.mark.parametrize(
    ("name", "message"), [("JC69", "need a model with"), ("JC69+R3", "3 categories, not 4")]
)
def test_categories_that_the_model_cannot_have(name, message):
    values = {symbol.name: 1 for symbol in rs.model(name).parameters}
    with pytest.raises(rs.RatesymError, match=message):
        rs.simulate_alignment(name, "(a:1,b:1);", 5, categories=4, **values)


def test_three_tips_follow_the_pattern_probabilities():
    values = {"kappa": 4, "pi": [0.1, 0.2, 0.3, 0.4]}
    alignment = rs.simulate_alignment("HKY85", "((a:0.1,b:0.3):0.2,c:0.4);", 100_000, seed=3, **values)
    seen = Counter(zip(*alignment.sequences, strict=True))
    for a, b, c in ("AAA", "GAG", "CTA"):
        chance = example("HKY85").pattern_probability(f"(({a}:0.1,{b}:0.3):0.2,{c}:0.4)").lambdify()(**values)
        assert abs(seen[a, b, c] - 100_000 * chance) < 4 * np.sqrt(100_000 * chance)


def test_seeds_covarion_and_long_branches():
    model = example("K80").covarion().subs(kappa=2, s_on=1, s_off=1)
    first, again, other = (
        rs.simulate_alignment(model, "(a:1e30,b:0.1)", 50, seed=seed) for seed in (1, 1, 2)
    )
    assert first == again != other
    assert (len(first.sequences[0]), set(first.sequences[0])) == (50, set("ACGT"))


def test_a_covarion_tree_is_in_substitutions():
    model = example("JC69").covarion().subs(s_on=1, s_off=3)
    first, second = rs.simulate_alignment(model, "(a:0,b:0.01)", 400_000, seed=1).sequences
    assert np.mean([x != y for x, y in zip(first, second, strict=True)]) == pytest.approx(0.01, rel=0.08)


def test_a_history_waits_and_jumps_as_the_model_says():
    model = rs.read_model(EXAMPLES / "lecture_Q.txt")
    history = rs.simulate_history(model, 40_000, "G", seed=1)
    states = np.array(history.states)
    assert (history.times[0], states[0], history.times[-1] <= 40_000) == (0, "G", True)
    assert kstest(np.diff(history.times)[states[:-1] == "A"], "expon", args=(0, 1 / 0.8)).pvalue > 0.001
    after = Counter(states[1:][states[:-1] == "A"])
    assert chisquare([after[base] for base in "CGT"], after.total() * np.array([2, 5, 1]) / 8).pvalue > 0.001
    assert rs.simulate_history(example("meeting"), 1e9, "1", seed=1, a=1, b=2).states == ("1", "2", "3")


@pytest.mark.parametrize(
    ("arguments", "key", "length"),
    [
        (
            f"K80+G4+I --set kappa=2 --set alpha=0.5 --set p_inv=0.1 --tree {EXAMPLES}/primates.nwk "
            "--sites 9",
            "sequences",
            5,
        ),
        ("JC69 -t 0", "times", 1),
        (f"{EXAMPLES}/five_states.csv --steps 7 --start E1", "path", 8),
        ("--background robinson --sites 5 --count 3", "names", 3),
        (f"--like {ROOT}/tests/data/cases/fasta-letters/lower.fasta --sites 5 --order 1", "bic", 2),
    ],
)
def test_command_line(cli, arguments, key, length):
    first, again = (cli("simulate", *arguments.split(), "--seed", 4, "--json")[1] for _ in range(2))
    assert (len(json.loads(first)[key]), first) == (length, again)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("JC69 --tree (a,b) --sites 5", "has no length"),
        ("K80 --tree (a:1,b:1) --sites 5", "No value was given for kappa"),
        ("JC69 --tree (a:1,b:1)", "--sites is needed"),
        ("JC69 --tree (a:1,b:1) --sites 0", "whole number"),
        ("--tree (a:1,b:1) --sites 5", "need a MODEL"),
        ("JC69 -t 1e15", "jumps"),
        ("JC69 -t 1 --start X", "no state X"),
    ],
)
def test_mistakes(cli, arguments, message):
    status, _, err = cli("simulate", *arguments.split())
    assert (status, message in err) == (2, True)
