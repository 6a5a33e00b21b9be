import csv
import json
import math
from dataclasses import replace

import mpmath
import numpy as np
import pytest
import sympy
from oracles import CASES, DATA

import ratesym as rs


def published(name):
    """Without BLOSUM80, which BLAST has in half bits and Biopython in thirds."""
    lines = [
        line for line in (DATA / name).read_text().splitlines() if not line.startswith(("#", "BLOSUM80"))
    ]
    return list(csv.DictReader(lines, delimiter="\t"))


@pytest.mark.parametrize("row", published("ungapped.tsv"), ids=lambda row: row["scheme"])
def test_ungapped_constants(row):
    found = rs.karlin_altschul(row["scheme"])
    assert (found.lambda_, found.H) == pytest.approx(
        (float(row["blast_lambda"]), float(row["blast_H"])), abs=1e-5
    )
    assert pytest.approx(float(row["series_K"]), rel=2e-5) == found.K


def test_k_of_real_scores_matches_a_simulated_series():
    matrix = rs.model_scores("LG", 0.7)
    chances = np.outer(matrix.background, matrix.background).ravel()
    walks = np.random.default_rng(1).choice(matrix.scores.ravel(), (40_000, 50), p=chances).cumsum(axis=1)
    sigma = (np.exp(np.minimum(matrix.lambda_ * walks, 0)).mean(axis=0) / np.arange(1, 51)).sum()
    found = rs.karlin_altschul(matrix)
    assert pytest.approx(math.exp(-2 * sigma) / found.H, rel=0.02) == found.K


def test_k_near_an_expected_score_of_zero():
    """For steps of ±1, K = (q - p)²/q."""
    for bias in (0.0001, 0.1):
        found = rs.karlin_altschul(
            rs.score_matrix({"AA": 1, "BB": -1, "AB": -1}, [0.5**0.5 - bias, 1 - 0.5**0.5 + bias])
        )
        p = (0.5**0.5 - bias) ** 2
        assert pytest.approx((1 - 2 * p) ** 2 / (1 - p), rel=1e-4) == found.K
    with pytest.raises(rs.RatesymError, match="too near 0"):
        rs.karlin_altschul("+1/-0.3334")


def test_closed_forms():
    assert rs.karlin_altschul("+1/-1").exact_lambda == sympy.log(3)
    assert rs.karlin_altschul("+0.5/-0.5").exact_lambda == 2 * sympy.log(3)
    x = mpmath.exp(rs.karlin_altschul("+1/-3").exact_lambda.evalf(15))
    assert (x > 1, x / 4 + 3 / (4 * x**3)) == (True, pytest.approx(1, abs=1e-14))
    assert rs.karlin_altschul("BLOSUM62").exact_lambda is None


def test_estimates_match_blasts_table():
    close = []
    for row in (row for row in published("gapped_protein.tsv") if float(row["H"]) >= 0.1):
        found = rs.karlin_altschul(
            row["matrix"], int(row["open"]), int(row["extend"]), seed=1, tabulated=False
        )
        assert found.source == "estimated"
        assert 0 < found.lambda_error < 0.012 * found.lambda_
        close.append(
            abs(found.lambda_ / float(row["lambda"]) - 1) < 0.02 and abs(found.K / float(row["K"]) - 1) < 0.3
        )
    assert np.mean(close) >= 0.9


@pytest.mark.parametrize("factor", [0.5, 100])
def test_scaling_a_scheme_scales_lambda(factor):
    matrix = rs.score_matrix("BLOSUM62")
    nudges = np.random.default_rng(0).normal(0, 1e-5, matrix.table.shape) * (factor > 1)
    found = rs.karlin_altschul(replace(matrix, table=matrix.table * factor + nudges), 11 * factor, factor)
    assert found.lambda_ * factor == pytest.approx(0.267, rel=0.025)


def test_the_table_serves_only_its_own_schemes():
    matrix = rs.score_matrix("BLOSUM62")
    found = rs.karlin_altschul(replace(matrix, name="a copy"), 11, 1)
    assert (found.lambda_, found.K, found.source) == (0.267, 0.041, "BLAST's table")
    changed = matrix.table.copy()
    changed[0, 1] -= 1
    for other in (replace(matrix, table=changed), rs.score_matrix("BLOSUM62", "Swiss-Prot39"), "BLOSUM80"):
        assert rs.karlin_altschul(other, 11, 2, precision=0.05).source == "estimated"
    dna = rs.karlin_altschul("+2/-3", 5, 2)
    assert dna.lambda_ == 0.625


def test_odd_scores_are_rounded_down_for_e_values_but_not_for_bits():
    dna = rs.karlin_altschul("+2/-3", 5, 2)
    assert round(dna.bit_score(75), 1) == 68.9  # From blastn 2.12.
    assert dna.e_value(75, 40, 640, corrected=False) == dna.e_value(74, 40, 640, corrected=False)


@pytest.mark.parametrize(
    ("name", "costs"),
    [
        ("BLOSUM45", (14, 2)),
        ("BLOSUM50", (13, 2)),
        ("BLOSUM62", (11, 1)),
        ("BLOSUM90", (10, 1)),
        ("PAM30", (9, 1)),
        ("PAM70", (10, 1)),
        ("PAM250", (14, 2)),
        ("+2/-3", (5, 2)),
        ("+1/-3", (5, 2)),
    ],
)
def test_default_gap_costs_are_those_that_blast_prints(name, costs):
    scheme = rs.align("ACGT", "ACGT", replace(rs.score_matrix(name), name="a copy")).scheme
    assert (scheme.gap_open, scheme.gap_extend) == costs


@pytest.mark.parametrize(
    "make",
    [
        lambda: "BLOSUM80",
        lambda: "+5/-4",
        lambda: "+0.5/-0.5",
        lambda: rs.dayhoff().scores(250, "bits/3").rounded(),
        lambda: rs.dayhoff().scores(400),
        lambda: rs.model_scores("LG", 1.5, units="bits/10").rounded(),
        lambda: rs.model_scores("JC69", identity=0.7, units="nats"),
    ],
)
def test_other_default_gap_costs_keep_scores_local(make):
    scheme = rs.align("ACGT", "ACGT", make()).scheme
    found = rs.karlin_altschul(scheme.matrix, scheme.gap_open, scheme.gap_extend, precision=0.02)
    assert 0.75 < found.lambda_ / scheme.matrix.lambda_ < 1.06


@pytest.mark.parametrize(
    ("scores", "costs"), [("BLOSUM62", (3, 1)), ("BLOSUM62", (30, 0)), ("PAM250", (11, 1)), ("+1/-1", (0, 1))]
)
def test_cheap_gaps_are_refused(scores, costs):
    with pytest.raises(rs.RatesymError, match="linearly"):
        rs.karlin_altschul(scores, *costs)


def test_very_dear_gaps_change_nothing():
    found = rs.karlin_altschul("BLOSUM62", 10**6, 10**6)
    plain = rs.karlin_altschul("BLOSUM62")
    assert (found.lambda_, found.K) == pytest.approx((plain.lambda_, plain.K))


@pytest.mark.parametrize("score", [1, 20, 640, 5000])
def test_tails(score):
    found = rs.karlin_altschul("+1/-1")
    expected = mpmath.mpf(10) ** 6 / 3 ** (score + 1)
    assert found.log_e_value(score, 1000, 1000, corrected=False) == pytest.approx(
        float(mpmath.log(expected)), rel=1e-8
    )
    chance = -mpmath.expm1(-expected)
    assert found.log_p_value(score, 1000, 1000, corrected=False) == pytest.approx(
        float(mpmath.log(chance)), rel=1e-8
    )
    assert found.p_value(score, 1000, 1000, corrected=False) == pytest.approx(float(chance), rel=1e-7, abs=0)


def test_lengths_whose_product_overflows_an_integer():
    found = rs.karlin_altschul("+1/-1")
    length = np.int64(10**10)
    assert found.e_value(40, length, length, corrected=False) == pytest.approx(1e20 / 3**41)


def test_p_values_of_short_random_pairs_need_the_length_correction():
    found = rs.karlin_altschul("BLOSUM62", 11, 1)
    model = rs.background("Robinson")
    tests = [
        rs.shuffle_test(model.sample(80, k), "L" * 80, shuffles=1000, seed=k, null="background", mask=False)
        for k in range(100)
    ]
    fraction = np.mean([test.null_scores >= 40 for test in tests])
    assert found.p_value(40, 80, 80) == pytest.approx(fraction, rel=0.25)
    assert found.p_value(40, 80, 80, corrected=False) > 1.8 * fraction


def test_cases(cli):
    options = "--score", 20, "--lengths", 1000, 1000, "--no-length-correction", "--json"
    found = json.loads(cli("statistics", "--matrix", CASES / "custom-matrix-lambda/scores.txt", *options)[1])
    assert (found["exact_lambda"], found["e_value"]) == ("log(3)", pytest.approx(9.5599066e-5))
    case = CASES / "no-valid-lambda"
    status, _, err = cli(
        "statistics", "--matrix", case / "scores.txt", "--background", case / "freqs.csv", *options
    )
    assert status == 2
    assert "negative expected score, which here is 0.46" in err
