"""Ancestral states, expected changes and site rates, against brute force, IQ-TREE, ape and phytools."""

import itertools
import math
from dataclasses import replace

import numpy
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import expm, expm_frechet

import ratesym as rs
from ratesym.phylo.ancestors import passes

pytestmark = pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")

DNA = {
    "a": "ACGTACGRA-AT",
    "b": "ACGTTCGAACAT",
    "c": "ACATTCNGACGT",
    "d": "ATATGCYGA-GT",
    "e": "ATACGCCGATGC",
}
TREE = "((a:0.1,b:0.2)ab:0.15,c:0.3,(d:0.05,e:0.4)de:0.25)top;"
# A stem, a polytomy, a node with one child, branches of length 0, and one that needs many squarings.
ODD_TREE = "(((a:0,b:0.2,c:30):0,(d:0.1):0.3,e:0.2):0.4);"
PI = [0.3, 0.2, 0.2, 0.3]
CYCLE = rs.Model([["*", 1, 0, 0.1], [0, "*", 2, 0], [0.3, 0, "*", 1], [3, 0, 0, "*"]], states="ACGT")


def brute_force(fit):
    """Sums over every category and every assignment of states to the inner nodes."""
    tree = fit.tree
    model = fit.parameterisation.numeric
    size = len(model.matrix)
    inner = sorted(set(tree.parents[1:]))
    histories = numpy.array(list(itertools.product(range(size), repeat=len(inner))))
    at = dict(zip(inner, histories.T, strict=True))
    codes = dict(zip(fit.patterns.names, fit.patterns.codes[:, fit.patterns.of_site], strict=True))
    seen = {tip: fit.patterns.allowed[codes[tree.labels[tip]]].T for tip in tree.tips}
    branches = range(1, len(tree.parents))
    generators = [model.matrix * model.mean_rate * rate for _, rate in fit.rate_categories]
    matrices = [{node: expm(q * tree.lengths[node]).clip(0) for node in branches} for q in generators]

    def factor(node, matrix):
        above = at[tree.parents[node]]
        return (matrix @ seen[node])[above] if node in seen else matrix[above, at[node]][:, None]

    def joint(k, without=None):
        factors = [factor(node, matrices[k][node]) for node in branches if node != without]
        return fit.rate_categories[k][0] * math.prod(factors, start=model.frequencies[at[0], None])

    joints = numpy.array([joint(k) for k in range(len(generators))])
    likelihoods = joints.sum(axis=(0, 1))
    posterior = joints / likelihoods
    states = [(numpy.eye(size)[at[node]].T @ posterior.sum(axis=0)).T for node in inner]

    def changes(i, j):
        """The derivative of the likelihood in one rate alone, with the diagonal held."""
        counts = numpy.zeros(len(branches))
        for (k, q), node in itertools.product(enumerate(generators), branches):
            mark = numpy.zeros_like(q)
            mark[i, j] = q[i, j] * tree.lengths[node]
            integral = expm_frechet(q * tree.lengths[node], mark, compute_expm=False)
            counts[node - 1] += (joint(k, node) * factor(node, integral) / likelihoods).sum()
        return counts

    return numpy.log(likelihoods), numpy.array(states), posterior.sum(axis=1).T, changes


def assert_like_brute_force(fit):
    logs, states, categories, changes = brute_force(fit)
    found = fit.ancestors(hidden=True)
    if not fit.ascertainment:
        assert_allclose(logs, fit.site_log_likelihoods, rtol=1e-9, atol=1e-12)
    assert_allclose(found.probabilities.reshape(states.shape), states, atol=1e-12, rtol=0)
    assert_allclose(found.category_probabilities, categories, atol=1e-12, rtol=0)
    pairs = found.possible_changes
    for i, j in pairs[:: max(len(pairs) // 4, 1)]:
        assert_allclose(found.changes[:, i, j], changes(i, j), rtol=1e-9, atol=1e-13)
    assert found.change_table()["expected"].sum() == pytest.approx(found.changes.sum(), rel=1e-12)


def hky(suffix="", tree=TREE, alignment=DNA, **values):
    return rs.likelihood(alignment, tree, f"HKY85{suffix}", kappa=3, pi=PI, **values)


VARIABLE = {name: text[1:5] + text[6:8] for name, text in DNA.items()}
PROTEIN = {"a": "WEBL-", "b": "WDNIK", "c": "YEXLR", "d": "WZDMK"}
CODONS = {"a": "ATGAARTTT", "b": "ATGAAATTC", "c": "CTG---TAC", "d": "ATAAGATNT"}
FOUR = "((a:0.1,b:0.2):0.3,c:0.2,d:1.5);"
HABITATS = {"a": "dry", "b": "dry/ice", "c": "wet", "d": "?", "e": "ice"}
DOLLO = rs.Model([["*", 0.3, 0], [0, "*", 0.7], [0, 0, "*"]], states=["dry", "ice", "wet"])
FITS = {
    "plain": hky,
    "invariant and gamma": lambda: hky("+I+G4", alpha=0.5, p_inv=0.3),
    "odd tree": lambda: hky("+I+G4", ODD_TREE, alpha=0.3, p_inv=0.2),
    "free rates": lambda: rs.likelihood(DNA, TREE, "JC+R2{0.75,0.5,0.25,2.5}"),
    "variable sites": lambda: hky("+G4+ASC", alignment=VARIABLE, alpha=1),
    "two tips": lambda: rs.fit_tree({"a": DNA["a"], "e": DNA["e"]}, "(a,e);", "JC69"),
    "not reversible": lambda: rs.likelihood(DNA, ODD_TREE, CYCLE),
    "fitted and not reversible": lambda: rs.fit_tree(DNA, "(((a,b),c),(d,e));", CYCLE),
    "given root": lambda: hky("+I", ODD_TREE, p_inv=0.2, root=[0.7, 0.1, 0, 0.2]),
    "protein": lambda: rs.likelihood(PROTEIN, FOUR, "LG+G2", alpha=0.7),
    "codons": lambda: rs.likelihood(CODONS, FOUR, "GY94+FQ", kappa=2, omega=0.4),
    "hidden classes": lambda: rs.likelihood(DNA, TREE, rs.model("JC69").covarion(0.5, 0.8)),
    "trait": lambda: rs.fit_trait(HABITATS, ODD_TREE, "ER", q=0.2),
    "irreversible trait": lambda: rs.fit_trait(HABITATS, ODD_TREE, DOLLO, root="dry"),
}


@pytest.mark.parametrize("name", FITS)
def test_brute_force(name):
    assert_like_brute_force(FITS[name]())


@pytest.mark.parametrize("name", ["odd tree", "irreversible trait"])
def test_small_blocks_and_crossing_in_logarithms_change_nothing(name, monkeypatch):
    monkeypatch.setattr(passes, "_CELLS_IN_A_STEP", 80)
    monkeypatch.setattr(passes, "_TINY", 0.2)
    assert_like_brute_force(FITS[name]())


def test_changes_between_known_ends_are_the_derived_ones():
    found = rs.likelihood({"a": "A", "b": "T"}, "(a:0,b:0.7);", "K80", kappa=3).ancestors()
    derived = rs.model("K80").expected_counts("AG").lambdify()(t=0.7, kappa=3)
    assert found.changes[1, 0, 2] == pytest.approx(derived[0, 3], rel=1e-12)


# From iqtree2 2.0.7, with -te TREE -blfix -asr -wsr. Each has sites 1, 7 and 10 of top, and sites 1 to 7.
IQTREE = {
    "HKY{3}+F{0.3,0.2,0.2,0.3}+G4{0.5}": (
        [
            [0.99745, 0.00018, 0.00209, 0.00027],
            [0.10330, 0.23754, 0.51849, 0.14068],
            [0.01265, 0.87165, 0.00843, 0.10726],
        ],
        [0.31985, 1.01052, 1.24086, 1.04884, 2.46057, 0.25236, 1.62926],
        [1, 3, 3, 3, 4, 1, 4],
    ),
    "JC+R2{0.75,0.5,0.25,2.5}": (
        [
            [0.99872, 0.00043, 0.00043, 0.00043],
            [0.03765, 0.30669, 0.58316, 0.07250],
            [0.02405, 0.89996, 0.02405, 0.05193],
        ],
        [0.55889, 0.86046, 0.92782, 0.80799, 1.86474, 0.55889, 1.13265],
        [1, 1, 1, 1, 2, 1, 1],
    ),
    "JC+I{0.3}+G4{0.5}": (
        [
            [0.99829, 0.00057, 0.00057, 0.00057],
            [0.06217, 0.28682, 0.54947, 0.10155],
            [0.05575, 0.80641, 0.05575, 0.08208],
        ],
        [0.15857, 1.25264, 1.42021, 1.11308, 3.07440, 0.15857, 1.87597],
        [0, 3, 3, 3, 4, 0, 3],
    ),
}


@pytest.mark.parametrize("model", IQTREE)
def test_iqtree(model):
    states, rates, categories = IQTREE[model]
    found = rs.likelihood(DNA, TREE, model).ancestors()
    top = found["top"][[0, 6, 9]]
    if "+I" in model:  # IQ-TREE takes a constant site to be one of those that may vary.
        invariant = found.category_probabilities[0, 0]
        top[0] = (top[0] - [invariant, 0, 0, 0]) / (1 - invariant)
    assert_allclose(top, states, atol=6e-6)
    assert_allclose(found.site_rates[:7], rates, atol=6e-6)
    assert found.rate_table()["category"][:7].tolist() == categories


DATED = "(((a:1,b:1)ab:2,(c:2,d:2)cd:1)abcd:1,(e:3,(f:0.5,g:0.5)fg:2.5)efg:1)top;"
TRAIT = dict(zip("abcdefg", ["dry", "dry", "wet", "ice", "wet", "ice", "ice"], strict=True))


def test_ape():
    """ace(x, tree, type="discrete", model="ER")$lik.anc, in ape 5.7."""
    expected = [
        [0.3049118050, 0.363035362, 0.332052833],
        [0.3692916218, 0.323814084, 0.306894295],
        [0.9142950237, 0.043282622, 0.042422354],
        [0.2251741957, 0.392752331, 0.382073474],
        [0.2332875685, 0.411016644, 0.355695788],
        [0.0091182063, 0.980662464, 0.010219330],
    ]
    fit = rs.fit_trait(TRAIT, DATED, "ER", q=0.1828411955)
    assert_allclose(fit.ancestors().probabilities, expected, atol=2e-9)
    assert_allclose(fit.ancestors()["top"], list(fit.root.values()), atol=1e-12)


def test_phytools_stochastic_maps():
    """The mean and its standard error over 1,500 of make.simmap's histories, in phytools 1.5.1."""
    model = rs.Model([["*", 0.1, 0.3], [0.05, "*", 0.2], [0.4, 0.15, "*"]], states=["dry", "ice", "wet"])
    means = [[0, 0.795, 1.637], [0.279, 0, 1.493], [1.859, 1.073, 0]]
    errors = numpy.array([[0, 0.022, 0.036], [0.014, 0, 0.032], [0.033, 0.024, 0]])
    assert (
        abs(rs.fit_trait(TRAIT, DATED, model).ancestors().changes.sum(axis=0) - means) <= 3 * errors
    ).all()


def test_hidden_classes_are_summed_unless_asked_for():
    fit = FITS["hidden classes"]()
    seen = fit.ancestors()
    full = fit.ancestors(hidden=True)
    is_a, is_g = ([state[0] == letter for state in full.states] for letter in "AG")
    assert seen.states == tuple("ACGT")
    assert_allclose(seen.probabilities[..., 0], full.probabilities[..., is_a].sum(axis=-1))
    assert_allclose(seen.changes[:, 0, 2], full.changes[:, is_a][..., is_g].sum(axis=(1, 2)))
    assert not seen.changes[:, 0, 0].any()
    model = rs.Model([["*", 1], [1, "*"]], states=["dry", "wet"]).covarion(0.5, 0.8)
    trait = rs.fit_trait({"a": "dry", "b": "wet", "c": "?"}, "((a:1,b:1):1,c:2);", model).ancestors()
    assert trait.tip_states == {"a": ("dry",), "b": ("wet",), "c": ("dry", "wet")}
    assert_allclose(trait.probabilities, 0.5)


def test_columns_that_the_correction_leaves_out_add_no_changes():
    more = {name: text + ("N" if name == "a" else "C") for name, text in VARIABLE.items()}
    with pytest.warns(rs.RatesymNotice, match="add no changes"):
        found = hky("+ASC", alignment=more).ancestors()
    assert_allclose(found.changes, hky("+ASC", alignment=VARIABLE).ancestors().changes)


def test_rooting_keeps_the_states_and_turns_the_changes_round():
    fit = hky()
    before = fit.ancestors()
    after = replace(fit, tree=rs.root_tree(fit.tree, "e")).ancestors()
    assert after.nodes == ("Node1", "de", "top", "ab")
    for node in before:
        assert_allclose(after[node], before[node], atol=1e-14)
    assert_allclose(after.changes[after.branches.index("top")].T, before.changes[before.branches.index("de")])


@pytest.mark.parametrize(
    ("labels", "names"),
    [
        (("", "95", "80"), ("Node1", "Node2", "Node3")),
        (("root", "95", "80"), ("root", "Node2", "Node3")),
        (("6", "7", "8"), ("6", "7", "8")),
        (("x", "x", "a"), ("Node1", "Node2", "Node3")),
        (("Node2", "", "deep"), ("Node2", "Node2_", "deep")),
    ],
)
def test_every_node_gets_a_name_of_its_own(labels, names):
    found = hky(tree="((a:1,b:1){1}:1,c:1,(d:1,e:1){2}:1){0};".format(*labels)).ancestors()
    assert found.nodes == names
    assert rs.read_tree(found.newick()) == found.tree


def test_names_survive_fitting_the_lengths():
    fit = rs.fit_tree(DNA, "((e,d)de,(c,(b,a)ab)abc)root;", "JC69")
    with pytest.warns(rs.RatesymNotice, match="no node for root"):
        tree = fit.ancestors().tree
    parents = {name: tree.labels[parent] for name, parent in zip(tree.labels, tree.parents, strict=True)}
    assert [parents[tip] for tip in "abcde"] == ["ab", "ab", "abc", "de", "de"]
    assert replace(fit, tree=rs.root_tree(fit.tree, ["d", "e"])).ancestors().nodes[0] == "root"


def test_bad_requests_are_explained():
    with pytest.raises(rs.RatesymError, match="Site 2 is impossible"):
        rs.likelihood({"a": "AC", "b": "AT"}, "(a:0,b:0);", "JC69").ancestors()
    with pytest.raises(rs.RatesymError, match="Did you mean top"):
        hky().ancestors()["tops"]
    with pytest.raises(rs.RatesymError, match="fit_trait"):
        rs.plot_ancestors(hky())


def on_large_tree(text, states):
    """The passes alone, since these trees are here for their size and need no fit."""
    tree = rs.read_tree(text)
    fit = rs.likelihood({"a": "A", "b": "C"}, "(a:1,b:1);", "JC69")
    codes = numpy.array([[1 + state] for state in states], numpy.int16)
    patterns = replace(fit.patterns, names=tree.tip_names, codes=codes)
    return passes.Passes(tree, patterns, fit.parameterisation.numeric)


def test_two_large_clades_that_disagree_across_branches_of_length_zero():
    """Each alone favours its state by a factor of 10^7000, and together they are even but for one tip."""
    clades = [",".join(f"{name}{k}:0.1" for k in range(count)) for name, count in [("a", 5001), ("c", 5000)]]
    found = on_large_tree("(({}):0,({}):0);".format(*clades), [0] * 5001 + [1] * 5000)
    decay = math.exp(-0.4 / 3)
    odds = (1 + 3 * decay) / (1 - decay)
    expected = numpy.array([odds, 1, 0, 0]) / (odds + 1)
    assert_allclose(found.state_probabilities(numpy.eye(4))[:, 0], [expected] * 3, atol=1e-10)
    counts = rs.model("JC69").expected_counts().lambdify()(t=0.1)
    assert found.expected_changes(numpy.ones(1))[2].sum() == pytest.approx(expected @ counts[:, 0], rel=1e-9)


def test_a_ladder_of_ten_thousand_tips():
    """Deep in the ladder, a node hardly feels tips that are far from it."""

    def middle(tips):
        text = "(" * (tips - 1) + "t0:0.3" + "".join(f",t{k}:0.3):0.2" for k in range(1, tips))
        return on_large_tree(text, [k // 2 % 4 for k in range(tips)]).state_probabilities(numpy.eye(4))

    assert_allclose(middle(10_000)[5000], middle(400)[200], atol=1e-12)
