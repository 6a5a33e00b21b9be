"""The files of ancestors that likelihood, tree and trait write."""

import json

import numpy
import pandas
import pytest
from oracles import ROOT
from pandas.testing import assert_frame_equal

import ratesym as rs

pytestmark = pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")

PRIMATES = ROOT / "examples" / "primates.phy", ROOT / "examples" / "primates.nwk"
MODEL = "HKY{4}+I{0.2}+G4{0.5}"


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("species,coat\na,=bare\nb,=bare\nc,$fur [thick]\nd,?\n")
    (tmp_path / "t.nwk").write_text("((a:1,b:1)'@a, \"b\"':3,(c:1,d:1)90:3);")


def test_tables_are_those_of_python(cli):
    files = "--ancestors", "a.tsv", "--changes", "c.csv", "--site-rates", "r.txt"
    status, out, err = cli("likelihood", *PRIMATES, "-m", MODEL, "--outgroup", "Gibbon", *files)
    assert status == 0 and "Log-likelihood" in out and "--annotated-tree" in err
    found = rs.likelihood(PRIMATES[0], rs.root_tree(PRIMATES[1], "Gibbon"), MODEL).ancestors()
    assert_frame_equal(pandas.read_table("a.tsv"), pandas.DataFrame(found.state_table()), atol=5e-7, rtol=0)
    assert_frame_equal(pandas.read_csv("c.csv"), pandas.DataFrame(found.change_table()), rtol=1e-7)
    assert_frame_equal(pandas.read_table("r.txt"), pandas.DataFrame(found.rate_table()), rtol=1e-7)


def test_json_has_every_digit(cli, tmp_path):
    files = "--ancestors", "a.json", "--changes", "c.json", "--site-rates", "r.json"
    assert cli("likelihood", *PRIMATES, "-m", MODEL, *files)[0] == 0
    states, changes, rates = (json.loads((tmp_path / name).read_text()) for name in files[1::2])
    found = rs.likelihood(*PRIMATES, MODEL).ancestors()
    assert [node["probabilities"] for node in states["nodes"]] == found.probabilities.tolist()
    assert [node["parent"] for node in states["nodes"]] == [None, "Node1", "Node1"]
    assert [branch["changes"] for branch in changes["branches"]] == found.changes.tolist()
    assert rates["rate"] == found.site_rates.tolist()


def test_a_search_gives_ancestors_on_its_rooted_tree(cli):
    files = "--ancestors", "a.fasta", "--annotated-tree", "a.nex", "-o", "best.nwk"
    assert cli("tree", PRIMATES[0], "-m", "JC69", "--patience", 0, "--outgroup", "Gibbon", *files)[0] == 0
    tree = rs.read_tree("a.nex")
    assert (tree.parents, tree.lengths) == (
        rs.read_tree("best.nwk").parents,
        rs.read_tree("best.nwk").lengths,
    )
    sequences = rs.read_alignment("a.fasta")
    assert sequences.names == ("Node1", "Node2", "Node3", "Node4")
    assert sequences.sequences == tuple(
        rs.likelihood(PRIMATES[0], tree, "JC69").ancestors().likeliest.values()
    )


@pytest.mark.parametrize("name", ["a.nwk", "a.nex"])
def test_awkward_names_are_escaped(cli, tmp_path, name):
    files = "--ancestors", "a.csv", "--changes", "c.tsv", "--annotated-tree", name, "--plot", "a.svg"
    assert cli("trait", "t.csv", "t.nwk", *files)[0] == 0
    table = pandas.read_csv("a.csv")
    assert table.loc[1, ["node", "state"]].tolist() == ['\'@a, "b"', "'=bare"]
    assert set(pandas.read_table("c.tsv")["from"]) == {"'=bare", "$fur [thick]"}
    assert rs.read_tree(name).labels == ("Node1", '@a, "b"', "a", "b", "Node3", "c", "d")
    text = (tmp_path / name).read_text()
    assert 'c[&state="$fur (thick)",changes=' in text and 'd[&state="?",' in text and "support=90," in text
    assert text.startswith("#NEXUS") == name.endswith("nex")
    assert "<svg" in (tmp_path / "a.svg").read_text()


def test_pies_have_the_areas_of_the_probabilities():
    fit = rs.fit_trait("t.csv", "t.nwk", q=0.2)
    pies = rs.plot_ancestors(fit).axes[0].collections[-2]
    is_slice = pies.get_facecolors()[:, 3] > 0
    grid = numpy.mgrid[-1:1:201j, -1:1:201j].reshape(2, -1).T
    areas = numpy.array([path.contains_points(grid).sum() for path in pies.get_paths()], float)
    assert areas[is_slice] / areas[-1] == pytest.approx(fit.ancestors().probabilities.ravel(), abs=0.02)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--ancestors nowhere/a.csv", "no such folder"),
        ("--changes t.csv", "would replace an input"),
        ("--ancestors a.csv --changes ./a.csv", "--ancestors and --changes both name a.csv"),
        ("--ancestors a.xlsx", "cannot write a .xlsx file"),
        ("--ancestors a.fasta", "cannot write a .fasta file"),
        ("--annotated-tree a.csv", ".nex or .nwk"),
        ("--ancestors - --json", "would spoil the JSON"),
        ("--hidden-states", "needs one of"),
    ],
)
def test_bad_outputs_are_refused_before_the_work(cli, tmp_path, options, message):
    status, out, err = cli("trait", "t.csv", "missing.nwk", *options.split())
    assert (status, out) == (2, "") and message in err
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.nwk"]
