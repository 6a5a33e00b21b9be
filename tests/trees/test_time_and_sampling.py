"""The unit of time, alignments of variable sites, and which sequences a tree has."""

import json
import math
import pickle
import re
import shutil
import subprocess
from dataclasses import replace

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
import scipy.special
from oracles import CASES, ROOT, matrix_model, random_tree

import ratesym as rs
from ratesym.data.site_patterns import patterns_of
from ratesym.phylo.likelihood import engine
from ratesym.phylo.likelihood.model_options import ModelOptions, parameterise
from ratesym.phylo.likelihood.objective import TreeObjective
from ratesym.phylo.topology import topology_of

pytestmark = [
    pytest.mark.filterwarnings("ignore:The model is not reversible:ratesym.RatesymNotice"),
    pytest.mark.filterwarnings("ignore:No value was given:ratesym.RatesymNotice"),
]
PRIMATES = ROOT / "examples/primates.phy"
PRIMATE_TREE = ROOT / "examples/primates.nwk"
TRAIT = [CASES / "dated-trait" / name for name in ("coded.fasta", "dated.nwk", "equal-rates.csv")]
VARIABLE = [CASES / "variable-sites-only" / name for name in ("aln.fasta", "tree.nwk")]
ALL_GAP = CASES / "all-gap-sequence/a.fasta"


def reported(cli, *arguments):
    status, out, err = cli(*arguments, "--json")
    assert status == 0, err
    return json.loads(out)


def stretched(tree, factor):
    return replace(tree, lengths=tuple(length and length * factor for length in tree.lengths))


def total_length(tree):
    return sum(tree.lengths[1:])


def variable_sites(alignment):
    columns = [column for column in zip(*alignment.sequences, strict=True) if len(set(column)) > 1]
    return rs.Alignment(alignment.names, tuple(map("".join, zip(*columns, strict=True))))


def textbook(alignment, tree, model, shape=None, is_corrected=False):
    """Each site's log-likelihood, by pruning with SciPy's exponential."""
    q = np.array(model.rate_matrix, float)
    frequencies = scipy.linalg.null_space(q.T)[:, 0]
    rates = [1.0]
    if shape:
        cuts = scipy.special.gammaincinv(shape, np.linspace(0, 1, 5))
        rates = 4 * np.diff(scipy.special.gammainc(shape + 1, cuts))
    chances = 0
    for rate in rates:
        below = [1.0] * len(tree.parents)
        for node in reversed(range(1, len(below))):
            if node in tree.tips:
                letters = np.array(
                    [*alignment.sequences[alignment.names.index(tree.labels[node])], *model.states]
                )
                below[node] = np.array([(letters == state) | (letters == "-") for state in model.states])
            step = scipy.linalg.expm(q * rate * tree.lengths[node])
            below[tree.parents[node]] = below[tree.parents[node]] * (step @ below[node])
        chances = chances + frequencies @ below[0] / frequencies.sum() / len(rates)
    sites, constants = np.split(chances, [-len(q)])
    return np.log(sites / (1 - constants.sum()) if is_corrected else sites)


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], -40.449215),
        (["--set", "q=0.01"], -40.593166),
        (["--set", "q=0.005", "--rate", "2"], -40.593166),
        (["--scaled", "--rate", "0.02"], -40.593166),
        (["--scaled", "--rate", "mu"], -40.449215),
        (["--rate", "mu"], -40.449215),
        (["-m", "Mk3", "--rate", "mu"], -40.449215),
        (["-m", "Mk3", "--unscaled", "--rate", "0.02"], -40.593166),
    ],
)
def test_a_dated_trait_has_phytools_likelihood(cli, options, expected):
    found = reported(cli, "likelihood", *TRAIT[:2], "-m", TRAIT[2], *options)
    assert found["log_likelihood"] == pytest.approx(expected, abs=1e-6)
    assert found["mean_rate"] == pytest.approx(0.02 if expected < -40.5 else 2 * 0.0084041, rel=1e-3)
    assert "substitutions" not in found["time_unit"]


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("rate", ["q", "exp(q)", "1/q"])
def test_a_rate_is_fitted_in_any_unit(unit, rate):
    model = rs.Model([["*" if i == j else rate for j in range(3)] for i in range(3)], "012")
    fit = rs.likelihood(TRAIT[0], stretched(rs.read_tree(TRAIT[1]), unit), model)
    assert fit.log_likelihood == pytest.approx(-40.449215, abs=1e-6)
    assert fit.mean_rate * unit == pytest.approx(2 * 0.0084041, rel=1e-3)
    assert fit.parameter_count == 1
    assert fit.standard_errors["q"] > 0


def test_three_rates_and_their_test():
    symmetric = rs.Model([["*", "a", "b"], ["a", "*", "c"], ["b", "c", "*"]], "012")
    fit = rs.likelihood(*TRAIT[:2], symmetric)
    assert list(fit.parameters.values()) == pytest.approx([0.0076256, 0.0066941, 0.011723], rel=2e-3)
    assert rs.likelihood(*TRAIT[:2], fit.model).log_likelihood == pytest.approx(-40.223239, abs=1e-6)
    test = rs.likelihood_ratio(rs.likelihood(*TRAIT[:2], rs.read_model(TRAIT[2])), fit)
    assert test[:2] == pytest.approx((2 * (40.449215 - 40.223239), 2), abs=1e-5)


def test_a_rate_that_was_substituted_is_kept():
    model = rs.read_model(TRAIT[2])
    function = pickle.loads(pickle.dumps(rs.likelihood_function(*TRAIT[:2], model)))
    assert function(q=0.01) == pytest.approx(-40.593166, abs=1e-6)
    assert pickle.loads(pickle.dumps(function))(q=0.0084041) == pytest.approx(-40.449215, abs=1e-6)
    assert rs.likelihood(*TRAIT[:2], model.subs(q=0.01)).log_likelihood == pytest.approx(-40.593166, abs=1e-6)
    with pytest.warns(rs.RatesymNotice, match="only the ratios"):
        assert "substitutions per site" in rs.fit_tree(*TRAIT[:2], model, q=0.01).time_unit


@pytest.mark.parametrize(
    "rates", ["* 1 k 1; 1 * 1 k; k 1 * 1; 1 k 1 *", "* 1 4 1; 1 * 1 4; 4 1 * 1; 1 4 1 *"]
)
def test_a_matrix_with_no_overall_rate_stays_scaled(rates):
    model = matrix_model(rates)
    model = model.subs(k=4) if model.parameters else model
    data = rs.read_alignment(PRIMATES), rs.read_tree(PRIMATE_TREE)
    for scaled, used in ((None, model.scaled()), (False, model)):
        found = rs.likelihood(*data, model, scaled=scaled)
        assert found.site_log_likelihoods == pytest.approx(textbook(*data, used), rel=1e-9)


@pytest.mark.parametrize(
    ("options", "rate"),
    [([], 0.02), (["--scaled"], 1), (["--scaled", "--rate", "0.1"], 0.1), (["--rate", "3"], 0.06)],
)
def test_simulation_honours_the_rate(cli, tmp_path, options, rate):
    (tree := tmp_path / "t.nwk").write_text("(a:2,b:3);")
    command = [
        "simulate",
        TRAIT[2],
        "--set",
        "q=0.01",
        "--tree",
        tree,
        "--sites",
        20000,
        "--seed",
        1,
        *options,
    ]
    first, second = reported(cli, *command)["sequences"]
    differing = np.mean(np.array(list(first)) != np.array(list(second)))
    assert differing == pytest.approx(2 / 3 * (1 - math.exp(-1.5 * rate * 5)), abs=0.012)
    assert ("substitutions per site" in cli(*command)[2]) == (rate == 1)


@pytest.mark.parametrize(
    ("model", "scaled"),
    [
        (rs.model("GTR+FO+G"), False),
        (rs.model("UNREST+G").with_rate(), None),
        (rs.model("UNREST", scaled=False).with_rate(), None),
        (rs.model("K80", scaled=False).covarion(), False),
        (rs.model("K80+R3"), None),
        (rs.model("HKY85").with_invariant(0.2), None),
    ],
    ids=str,
)
@pytest.mark.parametrize("tips", [5, 300])
def test_the_gradient_is_exact_with_a_rate_and_the_correction(model, scaled, tips):
    rng = np.random.default_rng(1)
    tree = random_tree(rng, tips, longest=1)
    alignment = variable_sites(rs.simulate_alignment("JC69", tree, 20, seed=1))
    options = ModelOptions(frequencies="estimated" if "F" in model.name else None, scaled=scaled)
    start = parameterise(alignment, model, {}, options)
    patterns = replace(patterns_of(alignment, model.states), is_variable_only=True)
    pruner = engine.Engine(patterns, start.numeric, topology_of(tree, alignment.names, start.is_rooted))
    objective = TreeObjective(pruner, start, fits_lengths=True)
    point = objective.start + rng.uniform(0, 0.1, len(objective.start))
    steps = np.eye(len(point))[: len(start.free) + 4] * 1e-5
    numeric = [(objective(point + step)[0] - objective(point - step)[0]) / 2e-5 for step in steps]
    assert objective(point)[1][: len(steps)] == pytest.approx(numeric, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize("shape", [None, 0.4])
@pytest.mark.parametrize(
    "model",
    [
        rs.model("HKY85").subs(kappa=3, pi=[0.1, 0.2, 0.3, 0.4]),
        rs.model("LG"),
        rs.model("Mk2"),
        matrix_model("* 1 0; 0 * 2; 5 1 *").scaled(),
    ],
    ids=str,
)
def test_the_correction_is_lewis(model, shape):
    tree = random_tree(np.random.default_rng(3), 7, longest=0.3)
    alignment = variable_sites(rs.simulate_alignment(model, tree, 60, seed=1))
    expected = textbook(alignment, tree, model, shape, is_corrected=True)
    padded = rs.Alignment(alignment.names, tuple(f"{sequence}-" for sequence in alignment.sequences))
    found = rs.likelihood(padded, tree, model.with_gamma(shape) if shape else model, ascertainment=True)
    assert found.site_log_likelihoods == pytest.approx([*expected, 0], rel=1e-9, abs=1e-12)


def test_variable_sites_are_corrected_by_default(cli):
    found = reported(cli, "likelihood", *VARIABLE, "-m", "JC69+ASC")
    assert found["log_likelihood"] == pytest.approx(-6202.9674, abs=1e-4)
    assert reported(cli, "likelihood", *VARIABLE, "-m", "JC69")["model"] == "JC69"
    # IQ-TREE 2 stops at -6198.9444 and a length of 0.2586, a little short of the maximum.
    alignment = rs.read_alignment(VARIABLE[0])
    tree = rs.read_tree(VARIABLE[1])
    model = rs.model("JC69")

    def loss(logs):
        return -textbook(alignment, replace(tree, lengths=(None, *np.exp(logs))), model, None, True).sum()

    best = scipy.optimize.minimize(loss, np.log(tree.lengths[1:]), options={"gtol": 1e-3})
    for command in (["likelihood", *VARIABLE, "--fit-lengths"], ["tree", VARIABLE[0]]):
        for name in ("JC69", "JC69+ASC", "JC69+I"):
            found = reported(cli, *command, "-m", name)
            assert -6198.9444 < found["log_likelihood"] == pytest.approx(-best.fun, abs=1e-4)
            assert total_length(rs.read_tree(found["newick"])) == pytest.approx(
                np.exp(best.x).sum(), abs=1e-3
            )
            assert ("--no-asc" in "".join(found["notes"])) == ("ASC" not in name)
        found = reported(cli, *command, "-m", "JC69", "--no-asc")
        assert total_length(rs.read_tree(found["newick"])) == pytest.approx(1.37, abs=0.01)


def test_a_few_variable_sites_are_no_evidence():
    alignment = rs.read_alignment(VARIABLE[0])
    short = rs.Alignment(alignment.names, tuple(sequence[:8] for sequence in alignment.sequences))
    assert not rs.fit_tree(short, VARIABLE[1], "JC69").ascertainment


def test_replicates_and_comparisons_are_corrected(cli):
    fit = rs.find_tree(VARIABLE[0], "JC69+ASC", bootstrap=5)
    assert max(map(total_length, fit.replicates)) < 0.6
    found = reported(cli, "compare", *VARIABLE, "JC69", "K80")
    assert [(test["simple"], test["general"]) for test in found["likelihood_ratios"]] == [
        ("JC69+ASC", "K80+ASC")
    ]
    found = reported(cli, "compare", *VARIABLE, "JC69", "JC69+ASC")
    assert [model["model"] for model in found["models"]] == ["JC69+ASC", "JC69"]


@pytest.mark.skipif(not shutil.which("iqtree2"), reason="IQ-TREE is not installed")
@pytest.mark.parametrize(("ours", "theirs"), [("JC69", "JC"), ("WAG", "WAG"), ("Mk3", "MK")])
def test_iqtree_agrees_on_the_correction(tmp_path, ours, theirs):
    tree = random_tree(np.random.default_rng(2), 12, 2, 0.15)
    alignment = variable_sites(rs.simulate_alignment(f"{ours}+G", tree, 300, seed=1, alpha=1))
    fit = rs.find_tree(alignment, f"{ours}+G4+ASC", alpha=1)
    (tmp_path / "a.fa").write_text(alignment.fasta())
    (tmp_path / "t.nwk").write_text(fit.newick())

    def iqtree(*options):
        command = ["iqtree2", "-s", "a.fa", "-m", theirs + "+ASC+G4{1}", "-keep-ident", "-redo", "-seed", "1"]
        out = subprocess.check_output([*command, *options], cwd=tmp_path, text=True)
        return float(re.search(r"BEST SCORE FOUND : (\S+)", out)[1])

    assert iqtree("-te", "t.nwk", "-blfix") == pytest.approx(fit.log_likelihood, abs=2e-3)
    assert iqtree("-fast") < fit.log_likelihood + 0.01


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["tree", PRIMATES, "-m", "JC69+ASC"], "columns are constant"),
        (["tree", VARIABLE[0], "-m", "JC69+I+ASC"], "Drop one"),
        (["derive", "JC69+ASC"], "no part of a rate matrix"),
        (["distance", VARIABLE[0], "-m", "JC69+ASC"], "no part of a rate matrix"),
        (["likelihood", *VARIABLE, "-m", "JC69", "--fit-lengths", "--rate", "2"], "lengths as given"),
        (["likelihood", *VARIABLE, "-m", "JC69", "--rate", "0"], "overall rate"),
    ],
)
def test_refusals(cli, arguments, message):
    status, _, err = cli(*arguments)
    assert status == 2
    assert message in err


def test_a_sequence_without_data_is_named_and_left_out(cli):
    found = reported(cli, "tree", ALL_GAP, "-m", "JC69", "--bootstrap", 20, "--seed", 1)
    assert found["log_likelihood"] == pytest.approx(-61.335, abs=1e-3)
    assert "se" not in found["newick"]
    assert found["notes"][0].endswith(": se.")
    kept = {"sa", "sb", "sc", "sd"}
    with pytest.warns(rs.RatesymNotice) as notices:
        assert set(rs.neighbour_joining(rs.distances(ALL_GAP)).tip_names) == kept
        assert set(rs.parsimony(ALL_GAP).names) == kept
    assert sum("Left out" in str(notice.message) for notice in notices) == 2
    with pytest.raises(rs.RatesymError, match=r"two sequences with data.*b, c"):
        rs.find_tree({"a": "ACGT", "b": "NN??", "c": "----"}, "JC69")


@pytest.mark.parametrize(
    "text",
    [
        "((sa:1,(sb:1,se:9):1):1,sc:1,sd:1);",
        "(se:1,((sa:1,sb:2):1,sc:1,sd:1):7);",
        "((sa:1,sb:2):1,sc:1,sd:1);",
        "((1:1,(2:1,5):1):1,3:1,4:1);",
    ],
)
def test_a_given_tree_loses_such_a_tip(text):
    expected = rs.read_tree("((sa:1,sb:2):1,sc:1,sd:1);")
    with pytest.warns(rs.RatesymNotice):
        assert rs.likelihood(ALL_GAP, text, "JC69").tree == expected
        assert rs.find_tree(ALL_GAP, "JC69", start=text).log_likelihood == pytest.approx(-61.335, abs=1e-3)


def test_numbered_tips_go_by_position_unless_they_are_names():
    sequences = ["ACGTA", "ACGTT", "ACCCT"]
    tree = "(3:0.3,1:0.1,2:0.2);"
    with pytest.warns(rs.RatesymNotice, match="1 is a, and 3 is c"):
        assert rs.likelihood(rs.Alignment("abc", sequences), tree, "JC69").newick() == "(c:0.3,a:0.1,b:0.2);"
    assert rs.likelihood(rs.Alignment("321", sequences), tree, "JC69").newick() == tree
    with pytest.raises(rs.RatesymError, match="same names"):
        rs.likelihood(rs.Alignment("234", sequences), tree, "JC69")


def with_columns(alignment, columns):
    rows = ["".join(row) for row in zip(*columns, strict=True)]
    return rs.Alignment(alignment.names, [a + b for a, b in zip(alignment.sequences, rows, strict=True)])


@pytest.mark.parametrize("model", ["JC69", "JC69+ASC"])
def test_columns_that_may_be_constant_do_not_turn_the_correction_off(model):
    alignment = rs.read_alignment(VARIABLE[0])
    doubtful = with_columns(alignment, [code + "A" * (len(alignment.names) - 1) for code in "NR-"])
    with pytest.warns(rs.RatesymNotice) as notices:
        fit = rs.fit_tree(doubtful, VARIABLE[1], model)
    assert "leaves out 3 of the" in str(notices[-1].message)
    expected = rs.fit_tree(alignment, VARIABLE[1], "JC69+ASC")
    assert fit.log_likelihood == pytest.approx(expected.log_likelihood, abs=1e-4)


def test_a_whole_alignment_with_a_gap_in_every_constant_column_is_not_corrected():
    tree = "((a:0.3,b:0.3):0.1,c:0.3,d:0.3);"
    whole = rs.simulate_alignment(rs.model("JC69"), tree, 1000, seed=1)
    columns = [("-", *c[1:]) if len(set(c)) == 1 else c for c in zip(*whole.sequences, strict=True)]
    gapped = rs.Alignment(whole.names, ["".join(row) for row in zip(*columns, strict=True)])
    with pytest.warns(rs.RatesymNotice, match="taken as constant"):
        assert not rs.fit_tree(gapped, tree, "JC69").ascertainment
    with pytest.raises(rs.RatesymError, match="no column is certain to vary"):
        rs.fit_tree({"a": "AN", "b": "NC", "c": "AC"}, "(a,b,c);", "JC69+ASC")


@pytest.mark.filterwarnings("ignore:The tree's tips are numbered:ratesym.RatesymNotice")
@pytest.mark.parametrize(
    ("names", "tree"),
    [
        ("abc", "(a#1:0.1,b$2:0.2,c:0.3);"),
        ("abc", "(1#1:0.1,2:0.2,3:0.3);"),
        (["a#1", "a#2", "a"], "(a#1:0.1,a#2#1:0.2,a#3:0.3);"),
    ],
)
def test_a_mark_without_a_space_is_told_from_a_name(names, tree):
    sequences = ["ACGTA", "ACGTT", "ACCCT"]
    plain = rs.likelihood(rs.Alignment("xyz", sequences), "(x:0.1,y:0.2,z:0.3);", "JC69")
    assert rs.likelihood(rs.Alignment(names, sequences), tree, "JC69").log_likelihood == plain.log_likelihood
