"""Rooting, against path lengths and splits that are worked out apart."""

import itertools
import json
import random

import pytest
from hypothesis import given, strategies
from oracles import ROOT

import ratesym as rs
from ratesym.io.newick import as_tree

PRIMATES = ROOT / "examples/primates.phy"


def random_tree(seed):
    rng = random.Random(seed)
    parts = [f"t{k}" for k in range(rng.randint(3, 12))]
    for support in itertools.count(1):
        rng.shuffle(parts)
        joined = [
            f"{parts.pop()}:{rng.uniform(0.1, 2)}" for _ in range(min(rng.choice([2, 2, 3]), len(parts)))
        ]
        if not parts:
            return as_tree(f"({','.join(joined)});")
        parts.append(f"({','.join(joined)}){support}")


def lineage(tree, node):
    return {node} | lineage(tree, tree.parents[node]) if node else set()


def distance(tree, first, second):
    return sum(tree.lengths[node] for node in lineage(tree, first) ^ lineage(tree, second))


def distances(tree):
    tips = sorted(tree.tips, key=tree.labels.__getitem__)
    return [distance(tree, *pair) for pair in itertools.combinations(tips, 2)]


def clade(tree, node):
    return frozenset(tree.labels[tip] for tip in tree.tips if node in lineage(tree, tip))


def supports(tree):
    names = frozenset(tree.tip_names)
    return {
        (frozenset([clade(tree, node), names - clade(tree, node)]), label)
        for node, label in enumerate(tree.labels)
        if label.isdigit() and 1 < len(clade(tree, node)) < len(names) - 1
    }


@given(strategies.integers(0, 10**6), strategies.integers(0, 100), strategies.booleans())
def test_an_outgroup_becomes_one_side_and_paths_and_supports_stay(seed, pick, is_complement):
    tree = random_tree(seed)
    names = frozenset(tree.tip_names)
    outgroup = clade(tree, 1 + pick % (len(tree.parents) - 1))
    outgroup = names - outgroup if is_complement else outgroup
    rooted = rs.root_tree(tree, outgroup)
    sides = {clade(rooted, node) for node, parent in enumerate(rooted.parents) if parent == 0}
    assert sides == {outgroup, names - outgroup}
    assert distances(rooted) == pytest.approx(distances(tree))
    assert supports(rooted) <= supports(tree)
    assert dict(supports(rooted)).keys() == dict(supports(tree)).keys()


@given(strategies.integers(0, 10**6))
def test_the_midpoint_halves_the_longest_path(seed):
    tree = random_tree(seed)
    rooted = rs.root_tree(tree)
    assert distances(rooted) == pytest.approx(distances(tree))
    assert max(distance(rooted, 0, tip) for tip in rooted.tips) == pytest.approx(max(distances(tree)) / 2)


def test_a_multifurcation_is_resolved_and_names_stay_with_their_nodes():
    rooted = rs.root_tree("(a:1,b:2,c:3,(d:4,e:5)apes:1);", ["b", "c"])
    assert rooted.newick() == "((a:1,(d:4,e:5)apes:1):0,(b:2,c:3):0);"


@pytest.mark.parametrize(
    ("tree", "outgroup", "message"),
    [
        ("((a,b),c,(d,e));", ["a", "d"], "No branch"),
        ("((a,b),c,(d,e));", "x", "not in the tree"),
        ("(a,b,c);", ["a", "b", "c"], "must leave"),
        ("(a,b,c);", None, "no midpoint"),
    ],
)
def test_what_cannot_be_rooted_is_refused(tree, outgroup, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.root_tree(tree, outgroup)


def test_the_command_line_roots_the_fitted_tree_and_keeps_one_that_it_cannot_root(cli):
    command = ("likelihood", PRIMATES, ROOT / "examples/primates.nwk", "-m", "JC69", "--fit-lengths")
    tree = as_tree(json.loads(cli(*command, "--outgroup", "Gibbon, Orangutan", "--json")[1])["newick"])
    assert [len(clade(tree, node)) for node, parent in enumerate(tree.parents) if parent == 0] == [3, 2]
    search = ("tree", PRIMATES, "-m", "JC69", "--patience", 0, "--format", "newick")
    status, newick, messages = cli(*search, "--outgroup", "Human,Gibbon")
    assert (status, len(as_tree(newick).tips)) == (0, 5)
    assert "left unrooted" in messages
    assert "Did you mean Gibbon" in cli(*search, "--outgroup", "Gibon")[2]


@given(strategies.integers(0, 10**6))
def test_no_support_is_drawn_on_the_line_of_a_tip(seed):
    tree = random_tree(seed)
    words = [line.strip(" ─│┌└├┤┬┴┼") for line in rs.draw_tree(tree, width=10).splitlines()[:-2]]
    assert sorted(filter(None, words)) == sorted(filter(None, tree.labels))
