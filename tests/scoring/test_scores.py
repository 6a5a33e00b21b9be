import dataclasses
import io
import itertools
import json
import math

import numpy as np
import pytest
from Bio.Align import substitution_matrices
from hypothesis import given
from hypothesis import strategies as st
from oracles import CASES, EXTERNAL, ROOT, displayed, example, external

import ratesym as rs
from ratesym.data.alphabets import PROTEIN
from ratesym.phylo.parsimony.search import all_trees
from ratesym.phylo.parsimony.substitutions import mean_substitutions

pytestmark = pytest.mark.filterwarnings("ignore:.*substitutions in:ratesym.RatesymNotice")


@pytest.mark.parametrize(("distance", "units"), [(30, "bits/2"), (70, "bits/2"), (250, "bits/3")])
def test_dayhoffs_counts_give_ncbis_tables(distance, units):
    assert (
        rs.dayhoff().scores(distance, units).rounded().scores == rs.score_matrix(f"PAM{distance}").scores
    ).all()


@external
def test_pam120():
    assert (
        rs.dayhoff().scores(120, "bits/2").rounded().scores
        == rs.score_matrix(EXTERNAL / "pam/PAM120.mat").scores
    ).all()


def test_the_stages_of_pam():
    pam = rs.dayhoff()
    assert pam.frequencies @ pam.pam1.matrix.diagonal() == pytest.approx(0.99)
    np.testing.assert_allclose(pam.matrix(1.5) @ pam.matrix(1.5), pam.matrix(3), atol=1e-12)
    # Kosiol and Goldman's own table was rounded from slightly different frequencies.
    np.testing.assert_allclose(
        pam.model().rates().lambdify()(), example("DCMut").rates().lambdify()(), rtol=0.02
    )
    np.testing.assert_allclose(pam.model("DCFreq").stationary().lambdify()(), pam.observed_frequencies)


def test_rates_are_written_for_paml(cli, tmp_path):
    assert cli("pam", "--rates", "DCFreq", "-o", tmp_path / "a.dat")[0] == 0
    np.testing.assert_allclose(
        rs.read_model(tmp_path / "a.dat").lambdify()(1),
        rs.dayhoff().model("dcfreq").lambdify()(1),
        rtol=1e-12,
    )


@external
@pytest.mark.parametrize(
    ("table", "identity", "units", "published"),
    [
        ("BLOSUM45", 45, "bits/3", True),
        ("BLOSUM62", 62, "bits/2", True),
        ("BLOSUM80", 80, "bits/2", True),
        ("CorBLOSUM61_5.0", 61, "bits/2", False),
    ],
)
def test_blocks_give_the_published_tables(table, identity, units, published):
    found = rs.blosum(EXTERNAL / "blosum/blocks_5.0.dat", identity, units, published).rounded()
    assert (found.scores == rs.score_matrix(EXTERNAL / f"blosum/{table}.mat").scores).all()


def test_case_zero_counts():
    with pytest.warns(rs.RatesymNotice, match="floor score -9: A-C, C-S|leaves those out"):
        found = rs.blosum(CASES / "blosum-zero-count/block.fasta", None, floor=-9)
    assert [found[tuple(pair)] for pair in ("AA", "AS", "SS", "CC", "AC")] == pytest.approx(
        [0.71229, 1.8009, -0.33985, 3.1699, -9], rel=1e-4
    )


def test_blosum_weights(tmp_path):
    (path := tmp_path / "blocks").write_text(
        "BL   x\n a (  1) WWWY\n b ( 2) WWWF\n c (3) KKKK\n d (4) KKKK 100\n//\n"
    )
    w, k = PROTEIN.index("W"), PROTEIN.index("K")
    assert [
        rs.blosum_counts(path, *rule)[w, k] for rule in [(75, False), (76, False), (76, True), (None, False)]
    ] == [3, 6, 6, 12]


def test_an_impossible_pair_never_scores_above_zero():
    with pytest.warns(rs.RatesymNotice, match="floor"):
        assert rs.model_scores("JC69", t=0, units="bits").scores[0].tolist() == [2, -1, -1, -1]


@pytest.mark.parametrize("letters", ["ACGTW", "xyz"])
def test_other_alphabets_read_back(letters, tmp_path):
    matrix = rs.model_scores(rs.model("Mk", states=letters), t=1)
    (path := tmp_path / "m").write_text(matrix.ncbi())
    assert rs.score_matrix(path).alphabet == tuple(letters)


def test_gonnet():
    found = rs.model_scores(rs.model("Gonnet", scaled=False), t=2.5, units="10·log10")
    assert (found.scores.max().round(3), found.scores.min().round(3)) == (14.152, -5.161)
    assert (found.scores.round(1) == rs.score_matrix("GONNET1992").scores).all()
    assert round(rs.gonnet_gap_score(250), 3) == -19.814


def test_case_pam1_by_columns(cli):
    result = json.loads(
        cli("pam", "--pam1", CASES / "pam1-columns/pam1.csv", "--units", "10log10", "--real", "--json")[1]
    )
    expected = [
        [0.23314, -0.324376, 0.12007],
        [-0.242566, 0.305175, -0.13583],
        [-0.00599547, -0.00599547, 0.0199253],
    ]
    np.testing.assert_allclose(result["scores"], expected, rtol=1e-4)
    assert "not symmetric" in " ".join(result["notes"])


def test_log_odds_as_a_formula_and_as_numbers():
    formula = rs.log_odds("K80", "bits/2")
    matrix = rs.model_scores("K80", t=0.5, kappa=2)
    # With κ = 2, four times the chance of a transversion is 1 - exp(-t).
    assert matrix["A", "C"] == pytest.approx(2 * math.log2(1 - math.exp(-0.5)))
    np.testing.assert_allclose(formula.lambdify()(0.5, 2), matrix.scores, rtol=1e-12)
    np.testing.assert_allclose(displayed(formula, {"t": 0.5, "kappa": 2}), matrix.scores, rtol=1e-12)
    assert formula.check()
    assert not dataclasses.replace(formula, expr=2 * formula.expr).check()


def test_what_a_matrix_implies():
    matrix = rs.model_scores("LG", identity=0.4, units="bits/3")
    assert (matrix.lambda_, np.trace(matrix.target_frequencies)) == pytest.approx((math.log(2) / 3, 0.4))
    odds = matrix.pair_odds("aW-", "ALK")
    assert math.exp(odds.log_match) == pytest.approx(
        matrix.target_frequencies[0, 0] * matrix.target_frequencies[17, 10]
    )
    # BLAST's ungapped λ and H for BLOSUM62.
    standard = rs.score_matrix("blosum62")
    assert (standard.lambda_, standard.relative_entropy * math.log(2)) == pytest.approx(
        (0.3176, 0.4012), abs=1e-4
    )


@pytest.mark.parametrize("is_real", [True, False])
def test_ncbi_text_reads_back(is_real, tmp_path):
    matrix = rs.dayhoff().scores() if is_real else rs.dayhoff().scores().rounded()
    (path := tmp_path / "m").write_text(matrix.ncbi())
    read = rs.score_matrix(path)
    by_biopython = substitution_matrices.read(io.StringIO(matrix.ncbi()))
    assert (read.letters, read.units, by_biopython.alphabet[-4:]) == (matrix.letters, matrix.units, "BZX*")
    for table in (read.table, np.array(by_biopython)):
        np.testing.assert_allclose(table, matrix.table, atol=1e-6)
    np.testing.assert_allclose(read.background, matrix.background)


def brute_force(codes, branches):
    """The least cost, and the mean pairs over every assignment of states that has it."""
    tips = len(codes)
    score = 0
    counts = np.zeros((3, 3))
    for column in codes.T:
        options = [[*column, *inner] for inner in itertools.product(range(3), repeat=tips - 2)]
        costs = [sum(states[a] != states[b] for a, b in branches) for states in options]
        score += min(costs)
        for states in (s for s, cost in zip(options, costs, strict=True) if cost == min(costs)):
            for a, b in branches:
                counts[states[a], states[b]] += 1 / costs.count(min(costs))
    return score, counts + counts.T


@given(st.lists(st.text("ACG", min_size=4, max_size=4), min_size=2, max_size=5))
def test_trees_and_counts_against_brute_force(sequences):
    found = rs.parsimony(dict(enumerate(sequences)))
    codes = np.array([["ACG".index(x) for x in sequence] for sequence in sequences], np.int16)
    every = [brute_force(codes, branches) for branches in all_trees(len(codes))]
    best = [counts for score, counts in every if score == found.score]
    assert (len(every), found.score) == ([1, 1, 3, 15][len(codes) - 2], min(score for score, _ in every))
    assert len(set(found.newick())) == len(best)
    np.testing.assert_allclose(mean_substitutions(codes, found.ends, 3), np.mean(best, axis=0), atol=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_what_enumeration_does(seed, monkeypatch):
    alignment = {f"s {k}": rs.background("uniform-DNA").sample(30, 10 * seed + k) for k in range(8)}
    exact = rs.parsimony(alignment)
    monkeypatch.setattr("ratesym.phylo.parsimony.search.EXACT_UP_TO", 3)
    searched = rs.parsimony(alignment)
    assert (searched.score, searched.is_exact) == (exact.score, False)
    assert set(rs.read_tree(searched.newick()[0]).tip_names) == set(alignment)


@external
@pytest.mark.parametrize(("name", "score"), [("DS1", 649), ("DS4", 2235), ("M126", 833)])
def test_phangorns_scores(name, score):
    assert rs.parsimony(EXTERNAL / f"phylo/fasta/{name}.fasta").score == score


def test_simulated_families_give_back_their_model():
    tree = "((a:0.02,b:0.02):0.02,(c:0.02,d:0.02):0.02,(e:0.02,f:0.02):0.02);"
    found = rs.pam([rs.simulate_alignment("LG", tree, 20_000, seed=seed) for seed in range(10)])
    truth = rs.model_scores("LG", t=2.5, units="bits/3")
    upper = np.triu_indices(20)
    assert np.corrcoef(found.scores(250).scores[upper], truth.scores[upper])[0, 1] >= 0.98


@external
def test_real_families():
    found = rs.pam(sorted((EXTERNAL / "proteins/families").glob("*.afa")))
    for family in found.families:
        pairs = itertools.combinations(family.alignment.sequences, 2)
        assert all(0 < np.mean([x != y for x, y in zip(a, b, strict=True)]) <= 0.15 + 1e-9 for a, b in pairs)
    assert (
        np.corrcoef(found.scores().scores.ravel(), rs.model_scores("JTT", t=2.5).scores.ravel())[0, 1] > 0.9
    )


def test_the_code_matters_less_as_the_distance_grows():
    near, far = (rs.score_trends(rs.model_scores("JTT", t=time)) for time in (0.1, 2.5))
    assert near["base changes"] < far["base changes"] < 0 < far["aliphatic"]


def test_command_line(cli, tmp_path):
    assert "\nW -6  2 -4 -7" in cli("pam", "--plot", tmp_path / "h.png")[1]
    assert (tmp_path / "h.png").read_bytes()[1:4] == b"PNG"
    assert json.loads(cli("scores", "JC69", "--identity", 62.5, "--units", "bits", "--json")[1])["scores"][
        0
    ] == [1, -1, -1, -1]
    assert "log(" in cli("scores", "K80", "--formula")[1]
    assert "floor" in cli("blosum", CASES / "blosum-zero-count/block.fasta", "--no-clustering")[1]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rs.pam_from_counts(rs.dayhoff().counts), "diagonal, mutabilities or frequencies"),
        (lambda: rs.pam_from_counts([[5, 1], [2, 5]]), "symmetric"),
        (lambda: rs.pam({"a": "MKLVWEEFHI", "b": "MKLVWEEFHL"}), "no substitution involves A, R"),
        (lambda: rs.pam({"a": "MKLVW", "b": "EEFHL"}), "15% or less"),
        (lambda: rs.pam(ROOT / "examples" / "primates.phy"), "look like DNA"),
        (lambda: rs.dayhoff().scores(0), "positive number"),
        (lambda: rs.dayhoff().scores(units="dB"), "no units"),
        (lambda: rs.blosum({"a": "MKLVW", "b": "MKLVW"}), "one cluster"),
        (lambda: rs.blosum({"a": "MKLVW", "b": "MKLVW"}, 0.62), "percentage"),
        (lambda: rs.model_scores("LG"), "either a time"),
        (lambda: rs.model_scores(example("meeting"), t=1, a=1, b=1), "never occur"),
        (lambda: rs.score_matrix("BLOSUM63"), "Did you mean"),
        (lambda: rs.score_matrix(ROOT / "examples" / "primates.phy"), "square table"),
        (lambda: rs.score_matrix("NUC.4.4", [0.97, 0.01, 0.01, 0.01]).lambda_, "no λ"),
    ],
)
def test_mistakes(build, message):
    with pytest.raises(rs.RatesymError, match=message):
        build()


@pytest.mark.parametrize("is_real", [False, True])
def test_dna_matrices_are_written_with_n(is_real, tmp_path):
    matrix = rs.model_scores("K80", 0.4, kappa=3)
    matrix = matrix if is_real else matrix.rounded()
    by_biopython = substitution_matrices.read(io.StringIO(matrix.ncbi()))
    mean = sum(matrix["A", base] for base in "ACGT") / 4
    assert by_biopython.alphabet == "ACGTN"
    assert by_biopython["A", "N"] == pytest.approx(mean if is_real else mean // 1, abs=1e-6)
    (tmp_path / "new").write_text(matrix.ncbi())
    lines = matrix.ncbi().splitlines()[:-1]
    (tmp_path / "old").write_text("\n".join(x if x[0] == "#" else x.rsplit(maxsplit=1)[0] for x in lines))
    for name, letters in (("new", "ACGTN"), ("old", "ACGT")):
        read = rs.score_matrix(tmp_path / name)
        assert (read.alphabet, read.letters) == (tuple("ACGT"), tuple(letters))
        assert read.scores == pytest.approx(matrix.scores, abs=1e-6)
        assert read.ncbi().splitlines()[-1].count("N") == 1
