import json
import shutil
import subprocess

import numpy as np
import pytest
import scipy.linalg
import scipy.optimize
from hypothesis import given
from hypothesis import strategies as st
from oracles import CASES, ROOT, example

import ratesym as rs
from ratesym.data.encoding import encode
from ratesym.phylo.distances import pair_tables

PRIMATES = ROOT / "examples" / "primates.phy"
pytestmark = pytest.mark.filterwarnings("ignore:Estimated:ratesym.RatesymNotice")


@pytest.mark.skipif(not shutil.which("Rscript"), reason="R is not installed")
def test_against_ape(tmp_path):
    (path := tmp_path / "a.fasta").write_text(rs.read_alignment(PRIMATES).fasta())
    cases = {
        "JC69": "JC69",
        "K80": "K80",
        "K81": "K81",
        "F81": "F81",
        "F84": "F84",
        "T92": "T92",
        "TN93": "TN93",
    }
    script = f"if (!require(ape)) quit(status=3); x <- read.dna('{path}', 'fasta');"
    script += "".join(f"cat(sprintf('%.17g', dist.dna(x, '{name}')), '\\n');" for name in cases)
    run = subprocess.run(["Rscript", "-e", script], capture_output=True, text=True)
    if run.returncode == 3:
        pytest.skip("ape is not installed")
    for name, line in zip(cases, run.stdout.splitlines(), strict=True):
        assert rs.distances(PRIMATES, name).distances[np.triu_indices(5, 1)] == pytest.approx(
            np.array(line.split(), float), rel=1e-12
        )


def table(alignment, states, i, j):
    counts = np.zeros((len(states), len(states)))
    width = len(states[0])
    first, second = (
        [s[k : k + width] for k in range(0, len(s), width)]
        for s in (alignment.sequences[i], alignment.sequences[j])
    )
    for a, b in zip(first, second, strict=True):
        if a in states and b in states:
            counts[states.index(a), states.index(b)] += 1
    return counts


def evolved(model, time, sites, **values):
    """Two sequences drawn from the joint law of their states."""
    law = model.stationary().lambdify()(**values)[:, None] * model.lambdify()(t=time, **values)
    pairs = np.divmod(np.random.default_rng(0).choice(law.size, sites, p=law.ravel()), len(law))
    return rs.Alignment(("a", "b"), ["".join(model.states[k] for k in side) for side in pairs])


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("HKY85", {"kappa": 4, "pi": [0.1, 0.2, 0.3, 0.4]}),
        ("LG", {}),
        ("MG94", {"kappa": 2, "omega": 0.3, "pi": [0.1, 0.2, 0.3, 0.4]}),
        ("HKY85+G", {"kappa": 4, "pi": [0.25] * 4, "alpha": 0.5}),
    ],
)
def test_maximum_likelihood_against_a_plain_search(name, values):
    model = example(name)
    alignment, rates = evolved(model, 0.6, 900, **values), model.rates().lambdify()(**values)
    counts = table(alignment, model.states, 0, 1)

    def cost(time):
        exponent = (
            -0.5 * scipy.linalg.logm(np.eye(4) - 2 * time * rates) if "alpha" in values else time * rates
        )
        return -(counts * np.log(scipy.linalg.expm(exponent))).sum()

    best = scipy.optimize.minimize_scalar(cost, bounds=(0.01, 5), options={"xatol": 1e-10}).x
    result = rs.distances(alignment, name, **values)
    assert "maximum likelihood" in result.method
    assert result.distances[0, 1] == pytest.approx(best, rel=1e-6)
    assert 1 / result.variances[0, 1] == pytest.approx(
        (cost(best + 1e-3) - 2 * cost(best) + cost(best - 1e-3)) / 1e-6, rel=1e-4
    )


def test_maximum_likelihood_equals_the_closed_form_where_both_apply():
    closed, searched = rs.distances(PRIMATES, "JC69"), rs.distances(PRIMATES, "HKY85", kappa=1, pi=[0.25] * 4)
    np.testing.assert_allclose(searched.distances, closed.distances, rtol=1e-11)
    np.testing.assert_allclose(searched.variances, closed.variances, rtol=1e-7)


@pytest.mark.parametrize(
    ("name", "values", "wanted"),
    [("HKY85", {"kappa": 5, "pi": [0.1, 0.2, 0.3, 0.4]}, "kappa"), ("3.4", {"a2": 0.4, "d": 0.2}, "a2")],
)
def test_free_parameters_are_recovered(name, values, wanted):
    result = rs.distances(evolved(example(name), 0.4, 100_000, **values), name)
    assert result.parameters[wanted] == pytest.approx(values[wanted], rel=0.05)
    assert result.distances[0, 1] == pytest.approx(0.4, rel=0.03)


@given(st.lists(st.text("ACGT-N", min_size=70, max_size=70), min_size=2, max_size=5), st.booleans())
def test_pair_tables_against_counting(sequences, in_bits):
    alignment = rs.Alignment(range(len(sequences)), sequences)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("ratesym.jit.compiling.JitFunction.repays", lambda *_: in_bits)
        patch.setattr(pair_tables, "_CELLS_AT_ONCE", 64)
        batches = list(pair_tables.pair_tables(encode(alignment, tuple("ACGT")), 4))
    found = {(i, j): counts.tolist() for batch in batches for i, j, counts in zip(*batch, strict=True)}
    assert found == {
        (i, j): table(alignment, tuple("ACGT"), i, j).tolist()
        for j in range(len(sequences))
        for i in range(j)
    }


@pytest.mark.parametrize(("name", "values"), [("JC69", {}), ("HKY85", {"kappa": 1, "pi": [0.25] * 4})])
def test_cases_without_a_finite_distance(name, values):
    with pytest.warns(rs.RatesymNotice, match="Saturated.*a and c; a and d"):
        result = rs.distances(CASES / "saturated-distance" / "aln.fasta", name, **values)
    assert result.distances[0].tolist() == pytest.approx([0, 0.0883372767423, np.inf, np.inf], rel=1e-11)
    with pytest.warns(rs.RatesymNotice, match="No site in common.*a and b; a and d; b and d; c and d"):
        result = rs.distances(CASES / "no-overlap-distance" / "aln.fasta", name, **values)
    assert (result.distances[0, 2], result.distances[1, 2]) == (pytest.approx(0.188485821211, rel=1e-11), 0)
    assert result.undefined == [("a", "b"), ("a", "d"), ("b", "d"), ("c", "d")]


@pytest.mark.parametrize("name", ["F81", "F84", "T92", "TN93", "GTR", "HKY85"])
@pytest.mark.parametrize("letters", ["ACT", "AT", "CT"])
def test_absent_bases(name, letters):
    first = letters * 20
    found = rs.distances({"a": first, "b": first[1] + first[1:], "c": first}, name).distances
    assert found[0].tolist() == pytest.approx([0, 1 / len(first), 0], rel=0.06)


def test_case_and_rna_do_not_matter():
    found = [
        rs.distances(CASES / "fasta-letters" / f"{name}.fasta", "K80").distances.tolist()
        for name in ("lower", "rna", "missing")
    ]
    assert found[0] == found[1] == found[2]


@pytest.mark.parametrize(
    ("data", "name", "message"),
    [
        (PRIMATES, "LG", "look like DNA"),
        (PRIMATES, "GY94", "whole codons"),
        (PRIMATES, "K80+G", "alpha=0.5"),
        ({"a": "MKLE", "b": "MKLQ"}, "JC69", "a has 'L' at site 3"),
        ({"a": "ACGé", "b": "ACGT"}, "JC69", "site 4"),
        ({"a": "ACGT"}, "JC69", "from 2"),
        (3, "JC69", "Expected a path"),
    ],
)
def test_refusals(data, name, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.distances(data, name)


def test_command_line(cli, tmp_path):
    result = json.loads(cli("distance", CASES / "saturated-distance" / "aln.fasta", "-m", "jc", "--json")[1])
    assert result["distances"][0] == [0, pytest.approx(0.0883372767423), None, None]
    assert (result["variances"][0][2], "a and c" in result["notes"][0]) == (None, True)
    lines = cli("distance", PRIMATES, "-m", "LogDet", "--format", "phylip")[1].splitlines()
    assert (lines[0], lines[1].split()[0]) == ("5", "Human")
    assert float(lines[1].split()[1:][1]) == pytest.approx(
        rs.distances(PRIMATES, "logdet").distances[0, 1], abs=1e-12
    )
    (path := tmp_path / "a.fasta").write_text(">=cmd()\nACGT\n>b,c\nACGA\n")
    assert (
        cli("distance", path, "-m", "JC69", "--format", "csv")[1]
        .splitlines()[1]
        .startswith('\'=cmd(),"b,c",0.304')
    )
