import json
import math
import re
import shutil
import subprocess

import mpmath
import numpy as np
import pytest
import scipy.linalg
import scipy.special
import sympy
from Bio import AlignIO, Phylo
from Bio.Data.IUPACData import ambiguous_dna_values
from hypothesis import given
from hypothesis import strategies as st
from oracles import CASES, EXTERNAL, ROOT, external, matrix_model, random_tree

import ratesym as rs
from ratesym.data.site_patterns import patterns_of
from ratesym.phylo.likelihood import engine
from ratesym.phylo.likelihood.model_options import ModelOptions, parameterise
from ratesym.phylo.likelihood.objective import TreeObjective
from ratesym.phylo.topology import topology_of

pytestmark = pytest.mark.filterwarnings("ignore:The model is not reversible:ratesym.RatesymNotice")
PRIMATES, TREE = ROOT / "examples/primates.phy", ROOT / "examples/primates.nwk"
PI = [0.32, 0.27, 0.17, 0.24]
GTR = {"a": 1.5, "b": 4, "c": 0.8, "d": 0.6, "e": 6, "f": 1, "pi": PI}


def by_scipy(shape, count=4):
    cuts = scipy.special.gammaincinv(shape, np.linspace(0, 1, count + 1))
    return count * np.diff(scipy.special.gammainc(shape + 1, cuts))


def plain_sites(alignment, tree, model, shape=None, share=0.0):
    """Pruning as the textbook has it."""
    q, law, width = np.array(model.rate_matrix, float), model.stationary().lambdify()(), len(model.states[0])
    sequences = dict(zip(alignment.names, alignment.sequences, strict=True))

    def allows(word, state):
        sets = ambiguous_dna_values if set("".join(model.states)) == set("ACGT") else {}
        return all(a == "-" or b in sets.get(a, a) for a, b in zip(word, state, strict=True))

    def at_rate(rate):
        below = [1.0] * len(tree.parents)
        for node in reversed(range(1, len(below))):
            if node in tree.tips:
                words = re.findall("." * width, sequences[tree.labels[node]])
                below[node] = np.array([[allows(word, state) for word in words] for state in model.states])
            below[tree.parents[node]] = below[tree.parents[node]] * (
                scipy.linalg.expm(q * rate * tree.lengths[node]) @ below[node]
            )
        return law @ below[0]

    rates = by_scipy(shape) if shape else [1.0]
    return np.log(
        (1 - share) * np.mean([at_rate(r / (1 - share)) for r in rates], axis=0) + share * at_rate(0)
    )


MODELS = {
    "GTR": rs.model("GTR").subs(GTR),
    "LG": rs.model("LG"),
    "Mk3": rs.model("Mk3"),
    "MG94": rs.model("MG94").subs(kappa=3, omega=0.2, pi=PI),
    "one-way cycle": matrix_model("* 1 0 0 0; 0 * 2 0 0; 0 0 * 1 0; 0 0 0 * 30; 1 0 0 0 *").scaled(),
}


@pytest.mark.parametrize("name", MODELS)
@given(seed=st.integers(0, 10**6), shape=st.sampled_from([None, 0.3]), share=st.sampled_from([0, 0.3]))
def test_sites_match_plain_pruning(name, seed, shape, share):
    rng, model = np.random.default_rng(seed), MODELS[name]
    tree = random_tree(rng, int(rng.integers(2, 7)), longest=rng.choice([0.4, 9]))
    letters = [
        *model.states,
        "-" * len(model.states[0]),
        *{"GTR": "RYB", "MG94": ["ARG", "CCN"]}.get(name, ()),
    ]
    usual = rng.choice(letters, 11)
    rows = ("".join(np.where(rng.random(11) < 0.4, rng.choice(letters, 11), usual)) for _ in tree.tips)
    alignment = rs.Alignment(tree.tip_names, tuple(rows))
    mixed = (model.with_gamma(shape) if shape else model).with_invariant(share)
    found = rs.likelihood(alignment, tree, mixed).site_log_likelihoods
    assert found == pytest.approx(plain_sites(alignment, tree, model, shape, share), rel=1e-8, abs=1e-11)


def test_the_interpreter_and_the_compiler_agree(monkeypatch):
    compiled = rs.find_tree(PRIMATES, "HKY85+G+I")
    monkeypatch.setattr(engine._KERNELS, "machine_code", engine._KERNELS.interpreted)
    found = rs.likelihood(PRIMATES, compiled, "HKY85+G+I", **compiled.parameters)
    assert found.site_log_likelihoods == pytest.approx(compiled.site_log_likelihoods, rel=1e-12)


@pytest.mark.parametrize("shape", [0.02, 0.5, 3, 17, 900])
def test_gamma_categories(shape):
    weights, rates = zip(*rs.likelihood(PRIMATES, TREE, "JC69+G", alpha=shape).rate_categories, strict=True)
    assert weights == (0.25,) * 4
    assert rates == pytest.approx(by_scipy(shape), rel=1e-10)


@pytest.mark.parametrize(
    "model",
    ["GTR+FO+G+I", "UNREST+G", "RY5.6b+I", "F84+G", "HKY85+FO+I+R3", "UNREST+R2", rs.model("K80").covarion()],
    ids=str,
)
@pytest.mark.parametrize("tips", [5, 300])
def test_the_gradient_is_exact(model, tips):
    rng = np.random.default_rng(1)
    tree = random_tree(rng, tips, longest=3)
    alignment = rs.simulate_alignment("JC69+G+I", tree, 20, seed=1, alpha=1, p_inv=0.2)
    start = parameterise(alignment, model, {}, ModelOptions())
    topology = topology_of(tree, alignment.names, start.is_rooted)
    pruner = engine.Engine(patterns_of(alignment, start.definition.states), start.numeric, topology)
    objective = TreeObjective(pruner, start, fits_lengths=True)
    point = objective.start + rng.uniform(0, 0.1, len(objective.start))
    steps = np.eye(len(point))[: len(start.free) + 4] * 1e-5
    numeric = [(objective(point + step)[0] - objective(point - step)[0]) / 2e-5 for step in steps]
    assert objective(point)[1][: len(steps)] == pytest.approx(numeric, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(("name", "expected"), [("tree", -5878.56693484), ("star", -6844.53724854)])
def test_no_underflow_on_a_thousand_tips(name, expected):
    case = CASES / "big-tree-underflow"
    assert rs.likelihood(case / "aln.fasta", case / f"{name}.nwk", "JC69").log_likelihood == pytest.approx(
        expected, abs=1e-7
    )


def test_a_category_that_is_negligible_in_one_half_can_lead_in_all():
    """One clade is constant, and the other, which is larger, is not."""
    letters = "A" * 1500 + "ACGT" * 500
    clades = (",".join(f"t{k}:0.5" for k in range(*span)) for span in ((0, 1500), (1500, 3500)))
    alignment = {f"t{k}": letter for k, letter in enumerate(letters)}
    total = 0
    for rate in by_scipy(0.1):
        other = -mpmath.expm1(-4 * 0.5 * mpmath.mpf(rate) / 3) / 4
        same = 1 - 3 * other
        total += (
            sum(same ** letters.count(root) * other ** (3500 - letters.count(root)) for root in "ACGT") / 16
        )
    found = rs.likelihood(alignment, "(({}):0,({}):0)".format(*clades), "JC69+G4", alpha=0.1)
    assert found.log_likelihood == pytest.approx(float(mpmath.log(total)), rel=1e-11)


def test_a_deep_tree_is_read_fitted_drawn_and_written():
    tree = rs.read_tree(CASES / "newick-deep/deep.nwk")
    assert (len(tree.tips), sum(filter(None, tree.lengths))) == (5001, 10_000)
    assert rs.read_tree(tree.newick()) == tree
    alignment = rs.simulate_alignment(rs.model("JC69").with_rate(0.001), tree, 4, seed=1)
    fit = rs.fit_tree(alignment, tree, "JC69")
    assert set(rs.read_tree(fit.newick()).tip_names) == set(tree.tip_names)
    assert len(rs.draw_tree(fit).splitlines()) == 2 * 5001 + 1


def test_negative_and_zero_lengths(cli):
    case = CASES / "negative-branch"
    status, out, err = cli("likelihood", case / "aln.fasta", case / "negative.nwk", "-m", "JC69", "--json")
    assert (status, json.loads(out)["log_likelihood"]) == (0, pytest.approx(-54.6517164968, abs=1e-9))
    assert "taken as 0" in err
    found = json.loads(cli("likelihood", case / "aln.fasta", case / "zero.nwk", "-m", "HKY", "--json")[1])
    assert found["log_likelihood"] is None
    assert "minus infinity" in found["notes"][0]
    best = rs.find_tree(case / "aln.fasta", "JC69").log_likelihood
    for start in ("zero.nwk", "negative.nwk"):
        out = cli("tree", case / "aln.fasta", "-m", "JC69", "--start", case / start, "--json")[1]
        assert json.loads(out)["log_likelihood"] == pytest.approx(best, abs=1e-4)


@pytest.mark.parametrize("length", [1e3, 1e15, 1e300])
def test_a_very_long_branch_gives_independent_ends(length):
    found = rs.likelihood({"a": "AC", "b": "GC"}, f"(a:{length},b:0)", "HKY85", kappa=3, pi=PI)
    assert found.log_likelihood == pytest.approx(math.log(0.32 * 0.17 * 0.27 * 0.27), rel=1e-13)


def test_data_that_no_tree_can_give_are_refused():
    with pytest.raises(rs.RatesymError, match="Site 2 is impossible"):
        rs.find_tree({"a": "AC", "b": "AG"}, "F81", pi=[0.5, 0.5, 0, 0])


def test_a_function_of_the_parameters():
    function, values = rs.likelihood_function(PRIMATES, TREE, "GTR+G"), GTR | {"alpha": 0.3}
    expected = plain_sites(rs.read_alignment(PRIMATES), rs.read_tree(TREE), MODELS["GTR"], 0.3).sum()
    assert function(**values | {"a": 9}) != function(**values) == pytest.approx(expected, rel=1e-12)


def test_case_and_uracil_change_nothing():
    values = {
        rs.likelihood(
            CASES / f"fasta-letters/{name}.fasta", "(alpha:.1,beta:.2,gamma:.3)", "F81"
        ).log_likelihood
        for name in ("lower", "rna", "missing")
    }
    assert len(values) == 1


def test_biopythons_objects_serve(tmp_path):
    (tmp_path / "a.fa").write_text(rs.read_alignment(PRIMATES).fasta())
    found = rs.likelihood(AlignIO.read(tmp_path / "a.fa", "fasta"), Phylo.read(TREE, "newick"), "JC69")
    assert found.log_likelihood == rs.likelihood(PRIMATES, TREE, "JC69").log_likelihood


@pytest.mark.parametrize(
    ("tree", "model", "values", "message"),
    [
        ("(a:1,B:1,x:1)", "JC69", {}, "Only in the tree: B, x. Only in the alignment: b, c"),
        ("(a,b,c)", "JC69", {}, "no length"),
        ("(a:1,b:1,c:1)", "K80", {"kappa": -1}, "negative"),
        ("(a:1,b:1,c:1)", "K80", {"kapa": 1}, "Did you mean kappa"),
        ("(a:1,b:1,c:1)", "F81", {"pi": [0.5] * 4}, "sum to 1"),
        ("(a:1,b:1,c:1)", "JC69+G", {"alpha": 0}, "positive"),
        ("(a:1,b:1,c:1)", "JC69+I", {"p_inv": 1}, "below 1"),
        ("(a:1,b:1,c:1)", "JC69+G0", {}, "categories"),
        ("(a:1,b:1,c:1)", "K80", {"kappa": math.nan}, "kappa"),
        ("(a:1,b:1,c:1)", "K80", {"kappa": sympy.I}, "kappa"),
        ("(a:1,b:1,c:1)", "Mk3", {}, "right model"),
        ("(a:1,b:1,c:1)", matrix_model("* 1 1 1; 0 * 1 1; 0 0 * 1; 0 0 0 *"), {}, "ends in one state"),
    ],
)
def test_bad_input(tree, model, values, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.likelihood({"a": "ACG", "b": "ACT", "c": "AAT"}, tree, model, **values)


@external
def test_every_reference_value_from_the_authors_files():
    folder = EXTERNAL / "phylo"
    values = {"JC69": {}, "HKY85": {"kappa": 4, "pi": PI}, "LG": {}, "LG+G4": {"alpha": 0.5}}
    values |= {"GTR+G4": GTR | {"alpha": 0.5}, "GTR+I+G4": GTR | {"alpha": 0.5, "p_inv": 0.2}}
    for data in json.loads((folder / "reference.json").read_text())["datasets"].values():
        original, clean = (rs.read_alignment(folder / data[key]) for key in ("original", "alignment"))
        alignment = rs.Alignment(clean.names, original.sequences)
        for model, expected in data["lnL"].items():
            found = rs.likelihood(alignment, folder / data["tree"], model, **values[model])
            assert found.log_likelihood == pytest.approx(expected["phangorn"], abs=1e-5)


@pytest.mark.skipif(not shutil.which("iqtree2"), reason="IQ-TREE is not installed")
def test_iqtree_agrees_at_our_optimum(tmp_path):
    alignment = rs.simulate_alignment(
        "GTR+G", random_tree(np.random.default_rng(2), 30, 2, 0.03), 150, seed=1, alpha=0.5, **GTR
    )
    fit = rs.find_tree(alignment, "GTR+G4", patience=0)
    (tmp_path / "a.fa").write_text(alignment.fasta())
    (tmp_path / "t.nwk").write_text(fit.newick())
    model = "GTR{{{a},{b},{c},{d},{e}}}+F{{{pi_A},{pi_C},{pi_G},{pi_T}}}+G4{{{alpha}}}".format(
        **fit.parameters
    )
    out = subprocess.check_output(
        ["iqtree2", "-s", "a.fa", "-te", "t.nwk", "-blfix", "-m", model, "-keep-ident"],
        cwd=tmp_path,
        text=True,
    )
    assert float(re.search(r"Optimal log-likelihood: (\S+)", out)[1]) == pytest.approx(
        fit.log_likelihood, abs=2e-3
    )
