"""Rate categories with weights of their own. The reference values are IQ-TREE 2.0.7's."""

import json

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from oracles import CASES, ROOT

import ratesym as rs

PRIMATES = ROOT / "examples/primates.phy"
TREE = ROOT / "examples/primates.nwk"
VARIABLE = [CASES / "variable-sites-only" / name for name in ("aln.fasta", "tree.nwk")]
HKY = {"kappa": 4, "pi": [0.32, 0.27, 0.17, 0.24]}


def categories(weights, rates):
    values = {f"weight_{k}": weight for k, weight in enumerate(weights, 1)}
    return values | {f"rate_{k}": rate for k, rate in enumerate(rates, 1)}


THREE = categories([0.5, 0.3, 0.2], [0.1, 1, 4])
SIX = categories([0.3, 0.2, 0.2, 0.1, 0.1, 0.1], [0.1, 0.3, 0.6, 1, 2, 6])
# IQ-TREE takes no fixed values for +I+R, so this is its own fit, as it printed it.
FITTED_TREE = (
    "(Human:0.0417714460,Chimpanzee:0.0544558334,"
    "(Gorilla:0.0610709141,(Orangutan:0.0991886274,Gibbon:0.1397174510):0.0493780159):0.0161438959);"
)
FITTED = categories([0.3326, 0.3674], [0.7168, 2.073]) | {"p_inv": 0.3}


@pytest.mark.parametrize(
    ("data", "model", "values", "expected"),
    [
        ((PRIMATES, TREE), "HKY85+R2", HKY | categories([0.7, 0.3], [0.2, 3]), -2698.6963),
        ((PRIMATES, TREE), "JC69+R3", THREE, -2910.2329),
        ((PRIMATES, TREE), "JC69+R6", SIX, -2916.0956),
        ((PRIMATES, FITTED_TREE), "JC69+I+R2", FITTED, -2901.8470),
        (VARIABLE, "JC69+R3+ASC", THREE, -6292.2200),
    ],
)
def test_likelihoods_are_iqtrees(data, model, values, expected):
    assert rs.likelihood(*data, model, **values).log_likelihood == pytest.approx(expected, abs=2e-4)


@pytest.mark.parametrize(
    ("suffix", "optimum", "count"),
    [
        ("R2", -2620.7877, 13),
        ("R3", -2620.8351, 15),
        ("R4", -2620.8506, 17),
        ("R6", -2620.8077, 21),
        ("I+R4", -2620.9120, 18),
    ],
)
def test_fits_reach_iqtrees_optimum_with_its_count(suffix, optimum, count):
    fit = rs.fit_tree(PRIMATES, TREE, f"HKY85+{suffix}")
    assert optimum < fit.log_likelihood < optimum + 0.2
    assert fit.parameter_count == count
    weights, rates = np.transpose(fit.rate_categories)
    assert (weights.sum(), weights @ rates) == pytest.approx((1, 1))
    assert sorted(rates) == list(rates)
    assert rs.likelihood(PRIMATES, fit, fit.model).log_likelihood == pytest.approx(fit.log_likelihood)


def test_planted_categories_are_recovered_within_their_errors():
    planted = categories([0.75, 0.25], [0.2, 3.4])
    alignment = rs.simulate_alignment(
        "JC69+R2", "((a:.2,b:.3):.1,c:.2,(d:.3,e:.2):.2)", 5000, seed=1, **planted
    )
    fit = rs.find_tree(alignment, "JC69+R2", bootstrap=3)
    assert set(fit.tree.labels) - set(alignment.names) == {"", "100"}
    for name, value in planted.items():
        assert abs(fit.parameters[name] - value) < 3.5 * fit.standard_errors[name] < 0.4 * value


def test_reports_list_the_categories_and_compare_tests_only_what_it_can(cli):
    settings = [word for name, value in THREE.items() for word in ("--set", f"{name}={value}")]
    lines = cli("likelihood", PRIMATES, TREE, "-m", "JC69+R3", *settings)[1].splitlines()
    table = [line.split() for line in lines[-3:]]
    assert table == [["1", "0.5", "0.08696"], ["2", "0.3", "0.8696"], ["3", "0.2", "3.478"]]
    found = json.loads(cli("compare", PRIMATES, TREE, "K80", "K80+R2", "JC69+R2", "K80+R3", "--json")[1])
    assert [(test["simple"], test["general"]) for test in found["likelihood_ratios"]] == [
        ("JC69+R2", "K80+R2")
    ]
    assert sorted(len(model["rate_categories"]) for model in found["models"]) == [1, 2, 2, 3]


@pytest.mark.parametrize(
    ("model", "message"), [("JC69+R3", "for 3 categories, not 5"), ("JC69", "need a model with")]
)
def test_a_count_that_does_not_fit_the_model_is_refused(model, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.fit_tree(PRIMATES, TREE, model, categories=5)


@pytest.mark.parametrize(
    ("name", "values", "method"),
    [
        ("JC69+G4", {"alpha": 0.5}, "closed form"),
        ("JC69+R3", THREE, "closed form"),
        ("HKY85+G4", HKY | {"alpha": 0.5}, "maximum likelihood"),
        ("HKY85+R3", HKY | THREE, "maximum likelihood"),
    ],
)
def test_distances_maximise_the_mixtures_likelihood(name, values, method):
    alignment = rs.read_alignment(PRIMATES)
    plain = rs.model("HKY85").subs(HKY) if "kappa" in values else rs.model("JC69")
    matrix = np.array(plain.rate_matrix, float)
    mixture = rs.likelihood(alignment, TREE, name, **values).rate_categories
    first, last = (["ACGT".index(base) for base in alignment.sequences[k]] for k in (0, 4))

    def cost(time):
        transition = sum(weight * scipy.linalg.expm(matrix * rate * time) for weight, rate in mixture)
        return -np.log(transition[first, last]).sum()

    best = scipy.optimize.minimize_scalar(cost, bounds=(0.01, 5), options={"xatol": 1e-10}).x
    result = rs.distances(alignment, name, **values)
    assert method in result.method
    assert result.distances[0, 4] == pytest.approx(best, rel=1e-6)
