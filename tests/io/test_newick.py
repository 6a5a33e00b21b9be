import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES

import ratesym as rs

EXPECTED = {
    path.parent / name: tree
    for path in sorted(CASES.glob("newick-*/expected.json"))
    for name, tree in json.loads(path.read_text()).items()
    if "tips" in tree
}


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: path.name)
def test_cases(path):
    tree, expected = rs.read_tree(path), EXPECTED[path]
    assert {tree.labels[tip]: tree.lengths[tip] for tip in tree.tips} == expected["tips"]
    assert sum(filter(None, tree.lengths)) == pytest.approx(expected["total"])
    assert [label for k, label in enumerate(tree.labels) if label and k not in tree.tips] == expected.get(
        "support", []
    )


def test_a_deep_tree_and_quoted_names():
    tree = rs.read_tree("(" * 5000 + "'it''s (a)':1" + "".join(f",t{k}:1):1" for k in range(5000)))
    assert (len(tree.tips), tree.tip_names[0]) == (5001, "it's (a)")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("(a,b", "still open"),
        ("(a,b));", "do not match"),
        ("(a:,b)", "missing"),
        ("(a:x,b)", "not a length"),
        ("(a,a)", "repeated"),
        ("(a:1:2,b)", "out of place"),
        ("(a(b),c)", "mid-node"),
        ("(a[x,b)", "out of place"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.read_tree(text)


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@settings(max_examples=300)
@given(st.text("(),:;ab1.'[] \n", max_size=16))
def test_any_text_gives_a_tree_or_a_clear_error(text):
    try:
        tree = rs.read_tree("(" + text)
    except rs.RatesymError as error:
        assert str(error).startswith("The tree")
    else:
        assert all(parent < node for node, parent in enumerate(tree.parents))


def test_nexus_with_a_translation(tmp_path):
    (tmp_path / "t").write_text(
        "#NEXUS\n[a comment; with a stop]\nBEGIN TREES;\n Translate\n 1 'it''s; b',\n 2 c,\n 3 d;\n"
        "TREE 'one = 1' = [&U] ((1[&rate=2]:0.5,2:1)1:1,3:2);\nEND;"
    )
    assert rs.read_tree(tmp_path / "t") == rs.read_tree("(('it''s; b':0.5,c:1)1:1,d:2);")


@given(st.lists(st.text(min_size=1), min_size=2, max_size=4, unique=True))
def test_any_names_are_written_and_read_back(names):
    tree = rs.Tree((-1, *[0] * len(names)), ("", *names), (None, *[0.5] * len(names)))
    assert rs.read_tree(tree.newick()) == tree
