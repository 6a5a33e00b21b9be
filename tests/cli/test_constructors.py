"""Building a model where a command takes a MODEL."""

import pytest

import ratesym as rs
from ratesym.cli.loading import named_model

GATE = rs.from_edges("a <-> b: x, y")


@pytest.mark.parametrize(
    ("text", "build"),
    [
        ("a -> b: x+g; b -> a: y+f", lambda: rs.Model([["*", "x+g"], ["y+f", "*"]], "ab")),
        (
            "product(K80, HKY, rates=[1, r], shared=false)",
            lambda: rs.product("K80", "HKY", rates=[1, "r"], shared=False),
        ),
        ("copies(from_edges(a <-> b: x, y), 3, counting=b)+G", lambda: rs.copies(GATE, 3, "b").with_gamma()),
        ("product(copies('a <-> b: x, y', 2), JC)", lambda: rs.product(rs.copies(GATE, 2), "JC")),
        (
            "hidden_classes(JC, {a: 0, b: 1/2}, 'a <-> b: x, y')",
            lambda: rs.hidden_classes("JC", [0, 0.5], GATE),
        ),
        ("hidden_classes(JC, 3, switching=exp(x)/2)", lambda: rs.hidden_classes("JC", 3, "exp(x)/2")),
        ("hidden_classes(JC, switching=Mk3)", lambda: rs.hidden_classes("JC", 3, rs.model("Mk3"))),
        (
            "birth_death(5..8, i*u, [1, 0.5, min(a, b)])",
            lambda: rs.birth_death(range(5, 9), "i*u", [1, 0.5, "min(a, b)"]),
        ),
        ("from_function(ACGT, pi_j)", lambda: rs.model("F81", scaled=False)),
    ],
)
def test_a_call_builds_what_python_does(text, build):
    found = named_model(text, None)
    expected = build()
    assert (found.states, found.parameters) == (expected.states, expected.parameters)
    assert found.rate_matrix == expected.rate_matrix


def test_scaling_options():
    assert named_model("product(K80, K80)", False).rate_matrix[0, 1] == 1
    assert named_model("product(JC, JC)", None).rate_matrix[0, 0] == -2
    assert named_model("product(JC, JC)", True).rate_matrix[0, 0] == -1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("prodct(K80, K80)", "Did you mean product"),
        ("product(K80, copies(K80, 2)", "brackets"),
        ("product(K80, K80", "brackets"),
        ("copies(K80)", "count"),
        ("copies(K80, 2, size=3)", "It takes model, count"),
        ("copies(K80,, 2)", "empty argument"),
        ("copies(a <-> b: x, y, 2)", "in quotes"),
        ("copies(absent.csv, 2)", "Cannot read absent.csv"),
        ("birth_death(2.5, a, b)", "Cannot read the states"),
    ],
)
def test_faults_are_named(cli, text, message):
    status, _, err = cli("derive", text)
    assert status != 0
    assert message in err


def test_a_file_inside_a_call_is_not_overwritten(cli, tmp_path):
    (path := tmp_path / "gate.txt").write_text("a <-> b: x")
    status, _, err = cli("derive", f"product(JC, copies({path}, 2))+G", "-o", path)
    assert status != 0
    assert "would replace an input" in err
