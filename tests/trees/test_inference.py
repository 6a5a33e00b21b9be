import json

import joblib
import numpy as np
import pytest
from Bio import Phylo
from oracles import CASES, EXTERNAL, ROOT, external, random_tree
from scipy import stats

import ratesym as rs
from ratesym.phylo.parsimony.search import Parsimony, all_trees
from ratesym.phylo.search.climbing import Search

PRIMATES, TREE = ROOT / "examples/primates.phy", ROOT / "examples/primates.nwk"
PI = [0.1, 0.2, 0.3, 0.4]


def clades(tree, rooted=False):
    below = [frozenset([label] if node in tree.tips else []) for node, label in enumerate(tree.labels)]
    for node in reversed(range(1, len(below))):
        below[tree.parents[node]] |= below[node]
    return set(below) if rooted else {frozenset([side, below[0] - side]) for side in below}


@pytest.mark.parametrize(
    ("model", "planted", "sites"),
    [
        ("GTR+FO+G4", {"a": 2, "b": 5, "c": 0.5, "d": 1.2, "e": 7, "f": 1, "pi": PI, "alpha": 0.6}, 5000),
        ("K80+I", {"kappa": 4, "p_inv": 0.3}, 5000),
        ("LG+G4", {"alpha": 1.5}, 1000),
        ("MG94+FO", {"kappa": 3, "omega": 0.25, "pi": PI}, 400),
        ("RY5.6b", {"a2": 0.3, "d": 0.1, "e1": -0.2, "e2": 0.2}, 5000),
    ],
)
def test_planted_trees_and_parameters_are_recovered(model, planted, sites):
    tree = random_tree(np.random.default_rng(3), 8, 2)
    plain = model.replace("G4", "G").replace("+FO", "")
    alignment = rs.simulate_alignment(
        plain, tree, sites, seed=1, categories=4 if "G4" in model else None, **planted
    )
    fit = rs.find_tree(alignment, model, patience=1)
    assert clades(fit.tree) == clades(tree)
    truth = planted | dict(zip(("pi_A", "pi_C", "pi_G", "pi_T"), PI, strict=True))
    assert fit.standard_errors
    for name, error in fit.standard_errors.items():
        assert abs(fit.parameters[name] - truth[name]) < 3.5 * error < 0.8 * abs(truth[name])


def test_a_planted_root_is_found():
    model = rs.Model([["*", 9, 0.1, 0.1], [0.1, "*", 9, 0.1], [0.1, 0.1, "*", 9], ["x", 0.1, 0.1, "*"]])
    tree = rs.read_tree("((a:0.1,b:0.2):0.1,((c:0.1,d:0.5):0.2,e:0.2):0.15);")
    fit = rs.find_tree(rs.simulate_alignment(model.subs(x=2), tree, 5000, seed=1), model)
    assert clades(fit.tree, rooted=True) == clades(tree, rooted=True)
    assert (fit.parameters["x"], fit.parameter_count) == (pytest.approx(2, rel=0.1), 9)


def test_two_sequences_give_the_distance_and_its_variance():
    alignment = rs.simulate_alignment("K80", "(a:0.2,b:0.2)", 2000, seed=1, kappa=3)
    fit, pair = rs.find_tree(alignment, "K80"), rs.distances(alignment, "K80")
    assert sum(fit.tree.lengths[1:]) == pytest.approx(pair.distances[0, 1], rel=1e-5)
    assert sum(fit.length_errors[1:]) ** 2 == pytest.approx(pair.variances[0, 1], rel=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_ofall_trees(seed):
    alignment = rs.simulate_alignment("JC69", random_tree(np.random.default_rng(seed), 6, 2), 30, seed=seed)
    every = Parsimony(alignment.names, 0, all_trees(6), True).trees
    best = max(rs.fit_tree(alignment, tree, "JC69").log_likelihood for tree in every)
    assert rs.find_tree(alignment, "JC69").log_likelihood == pytest.approx(best, abs=0.03)


def test_a_typed_model_fits_as_the_catalogues_does():
    rows = [
        ["*" if i == j else f"{'up' if abs(i - j) == 2 else 'across'}*pi_{b}" for j, b in enumerate("ACGT")]
        for i in range(4)
    ]
    own, named = (rs.fit_tree(PRIMATES, TREE, model) for model in (rs.Model(rows), "HKY85"))
    assert (own.log_likelihood, own.parameter_count) == (pytest.approx(named.log_likelihood, abs=1e-5), 11)
    assert 1 / own.parameters["across"] == pytest.approx(named.parameters["kappa"], rel=1e-3)
    assert rs.likelihood(PRIMATES, own, own.model).log_likelihood == pytest.approx(own.log_likelihood)


def test_parameters_that_cannot_be_told_apart_neither_bound_the_fit_nor_count():
    split = rs.Model(
        [["*" if i == j else 1 if abs(i - j) == 2 else "x + y" for j in range(4)] for i in range(4)]
    )
    own, named = (rs.fit_tree(PRIMATES, TREE, model) for model in (split, "K80"))
    assert (own.log_likelihood, own.parameter_count) == (pytest.approx(named.log_likelihood, abs=1e-4), 8)
    assert own.standard_errors == {"x": None, "y": None}


def test_frequencies_and_counting():
    fits = {name: rs.fit_tree(PRIMATES, TREE, name) for name in ("GTR", "GTR+FO", "GTR+FQ")}
    assert [fit.parameter_count for fit in fits.values()] == [15, 15, 12]
    assert (fits["GTR"].parameters["f"], fits["GTR"].parameters["pi_G"]) == (
        1,
        pytest.approx(0.105922, abs=1e-6),
    )
    assert fits["GTR+FO"].log_likelihood > fits["GTR"].log_likelihood > fits["GTR+FQ"].log_likelihood
    assert rs.fit_tree(PRIMATES, TREE, "GTR", a=2).parameter_count == 15
    proteins = rs.simulate_alignment("WAG", TREE, 100, seed=1)
    assert [rs.fit_tree(proteins, TREE, name).parameter_count for name in ("LG", "LG+F")] == [7, 26]


def test_a_multifurcation_stays_one():
    fit = rs.fit_tree(PRIMATES, "(Human,Chimpanzee,Gorilla,(Orangutan,Gibbon))", "JC69")
    assert (len(fit.tree.parents), fit.parameter_count) == (7, 6)


def test_likelihood_ratios(cli):
    jc, k80, gamma, f81 = (rs.fit_tree(PRIMATES, TREE, name) for name in ("JC69", "K80", "K80+G", "F81"))
    statistic = 2 * (k80.log_likelihood - jc.log_likelihood)
    assert rs.likelihood_ratio(jc, k80) == pytest.approx(
        (statistic, 1, stats.chi2.sf(statistic, 1)), rel=1e-9, abs=0
    )
    bounded = rs.likelihood_ratio(k80, gamma)
    assert bounded.p_value == pytest.approx(stats.chi2.sf(bounded.statistic, 1) / 2, rel=1e-9, abs=0)
    with pytest.raises(rs.RatesymError, match="not a special case"):
        rs.likelihood_ratio(k80, f81)
    found = json.loads(cli("compare", PRIMATES, TREE, "JC69", "K80", "--json")[1])
    assert [model["aic"] for model in found["models"]] == pytest.approx(
        [16 - 2 * k80.log_likelihood, 14 - 2 * jc.log_likelihood]
    )


@pytest.mark.parametrize("model", ["JC69", "GTR+G4+I", "UNREST", "RY3.3b"])
@pytest.mark.parametrize(
    "rows",
    [
        ["AAAA"] * 5,
        ["ACCA", "ACCA", "ACAA", "CCAA"],
        ["ACGT", "----", "ACGA", "NNNN"],
        ["ACGT", "CATG", "GTAC"],
        ["A", "C"],
    ],
    ids=["identical", "absent bases", "empty rows", "saturated", "one site"],
)
@pytest.mark.filterwarnings("ignore:Left out of the tree:ratesym.RatesymNotice")
def test_awkward_data_give_a_sensible_tree(model, rows):
    fit = rs.find_tree({f"s{k}": row for k, row in enumerate(rows)}, model, patience=1, bootstrap=2)
    assert -np.log(4) * len(rows) * len(rows[0]) - 1e-3 < fit.log_likelihood <= 0
    assert all(0 < length <= 50.001 for length in fit.tree.lengths[1:])
    assert all(error is None or error > 0 for error in fit.standard_errors.values())
    if len(set(rows)) == 1 and model == "JC69":
        assert set(fit.tree.labels) - set(fit.tree.tip_names) <= {"", "0"}


def test_neighbour_joining():
    tree = random_tree(np.random.default_rng(1), 20, 2)
    peer = Phylo.NewickIO.Parser.from_string(tree.newick()).parse().__next__()
    table = np.array([[peer.distance(a, b) for b in tree.tip_names] for a in tree.tip_names], float)
    found = rs.neighbour_joining(rs.Distances(tree.tip_names, table, table, table, "", {}))
    assert (clades(found), sum(found.lengths[1:])) == (clades(tree), pytest.approx(sum(tree.lengths[1:])))
    with pytest.warns(rs.RatesymNotice):
        saturated = rs.neighbour_joining(rs.distances(CASES / "saturated-distance/aln.fasta"))
    assert np.isfinite(saturated.lengths[1:]).all()
    assert len(rs.find_tree(CASES / "saturated-distance/aln.fasta", "JC69", start="nj").tree.tips) == 4


def test_threads_and_a_dask_cluster_give_the_same_result():
    from dask.distributed import Client

    alignment = rs.simulate_alignment("JC69", random_tree(np.random.default_rng(1), 25, 2), 40, seed=1)
    options = {"patience": 4, "bootstrap": 6, "seed": 5}
    expected = rs.find_tree(alignment, "K80", **options)
    assert len(set(expected.tree.labels) - set(alignment.names)) > 3
    assert rs.find_tree(alignment, "K80", threads=3, **options).newick() == expected.newick()
    with Client(n_workers=1, threads_per_worker=2, host="127.0.0.1", dashboard_address=None) as client:
        with joblib.parallel_config("dask"):
            assert rs.find_tree(alignment, "K80", **options).newick() == expected.newick()
        assert all(client.run(lambda: "ratesym.phylo.search.bootstrap" in __import__("sys").modules).values())


def test_names_stay_intact_and_stay_text(cli, tmp_path):
    names = ["a b", "it's (x):1;", "$\\bad{$", "_é_", "=1+1"]
    records = zip(names, rs.read_alignment(PRIMATES).sequences, strict=True)
    fit = rs.find_tree(dict(records), "JC69")
    assert sorted(rs.read_tree(fit.newick()).tip_names) == sorted(names)
    assert all(name in rs.draw_tree(fit) for name in names)
    rs.plot_tree(fit).savefig(tmp_path / "tree.svg")


def test_an_interrupted_search_writes_its_best_tree(cli, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Search, "_perturbed", interrupt)
    status, _, err = cli("tree", PRIMATES, "-m", "JC69", "-o", tmp_path / "best.nwk")
    assert (status, "best tree so far" in err) == (130, True)
    assert rs.likelihood(PRIMATES, tmp_path / "best.nwk", "JC69").log_likelihood == pytest.approx(
        -2913.739, abs=0.01
    )


@external
@pytest.mark.parametrize("name", ["example", "DS1", "DS4"])
def test_the_search_reaches_iqtrees_optimum(name):
    data = json.loads((EXTERNAL / "phylo/reference.json").read_text())["datasets"][name]
    found = rs.find_tree(EXTERNAL / "phylo" / data["alignment"], "GTR+G4")
    assert found.log_likelihood > data["search"]["iqtree2_default"]["lnL"] - 0.3


@pytest.mark.parametrize("tips", [2, 3, 6, 12])
def test_a_parsimony_result_serves_as_a_tree(tips):
    tree = random_tree(np.random.default_rng(4), tips, 2, 0.1)
    alignment = rs.simulate_alignment("JC69", tree, 3000, seed=1)
    found = rs.parsimony(alignment)
    assert clades(rs.read_tree(found.newick()[0])) == clades(found.tree) == clades(tree)
    assert rs.fit_tree(alignment, found, "JC69").log_likelihood == pytest.approx(
        rs.fit_tree(alignment, tree, "JC69").log_likelihood, abs=1e-4
    )


@pytest.mark.parametrize(("name", "best"), [("GTR+G4", -2618.199), ("TVMe+G4", -2710.586)])
def test_a_rate_that_sinks_early_in_a_fit_comes_back(name, best):
    """G↔T's best rate is 0 here. The values are from `choose_model`, which has other coordinates."""
    fit = rs.fit_tree(PRIMATES, TREE, name)
    assert fit.log_likelihood == pytest.approx(best, abs=0.01)
