import json
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from Bio import Align, SeqIO
from Bio.Align import substitution_matrices
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES, DATA

import ratesym as rs
from ratesym.alignment import traceback
from ratesym.alignment.batches import Batch, Scorer

COW, PIG, CLAM = (str(record.seq) for record in SeqIO.parse(DATA / "lecture_globins.fa", "fasta"))


def by_biopython(first, second, matrix, gap_open, gap_extend, mode):
    aligner = Align.PairwiseAligner(mode="global" if "global" in mode else "local")
    aligner.substitution_matrix = substitution_matrices.Array("".join(matrix.letters), data=matrix.table)
    aligner.open_gap_score = -1e9 if mode == "ungapped" else -gap_open - gap_extend
    aligner.extend_gap_score = -gap_extend
    if mode == "semiglobal":
        aligner.end_gap_score = 0
    return aligner.score(first, second)


def score_of_rows(found, matrix, gap_open, gap_extend):
    columns = list(zip(*found.rows, strict=True))
    kinds = "".join("I" if a == "-" else "D" if b == "-" else "M" for a, b in columns)
    if found.mode == "semiglobal":
        kinds = kinds.lstrip(kinds[0].strip("M"))
        kinds = kinds.rstrip(kinds[-1:].strip("M"))
    openings = sum(kind != "M" and kind != before for before, kind in zip("M" + kinds, kinds, strict=False))
    gaps = gap_open * openings + gap_extend * (len(kinds) - kinds.count("M"))
    return sum(matrix[pair] for pair in columns if "-" not in pair) - gaps


@settings(max_examples=300)
@given(
    st.integers(0, 10**6),
    st.sampled_from(list(traceback.MODES)),
    st.sampled_from([1, 0.1, 40, 5000, None]),
    st.sampled_from([4, 2**22]),
)
def test_any_scheme_matches_biopython_in_both_kernels(seed, mode, unit, traced_cells):
    rng = np.random.default_rng(seed)
    draw = rng.uniform if unit is None else lambda *bounds: rng.integers(*bounds) * unit
    matrix = replace(rs.score_matrix("+1/-1"), table=draw(-5, 4, (4, 4)) + np.diag(draw(1, 6, 4)) * 1.0)
    costs = float(draw(0, 8)), float(draw(0, 4))
    first, second = ("".join(rng.choice(list("ACGT"), rng.integers(1, 70))) for _ in "ab")
    expected = pytest.approx(by_biopython(first, second, matrix, *costs, mode), rel=1e-12, abs=1e-9)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(traceback, "_TRACED_CELLS", traced_cells)
        found = rs.align(first, second, matrix, *costs, mode, "plus")
    assert found.score == expected
    assert score_of_rows(found, matrix, *costs) == expected
    for row, sequence, span in zip(found.rows, (first, second), found.spans, strict=True):
        assert row.replace("-", "") == sequence[slice(*span)]
    batches = (Batch.of_rows(found.scheme.encoded(text.encode())) for text in (first, second))
    assert found.scheme.from_steps(Scorer(found.scheme, mode).scores(*batches)[0, 0]) == expected


def test_an_alphabet_too_large_for_one_register():
    letters = tuple("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMN")
    rng = np.random.default_rng(1)
    matrix = rs.ScoreMatrix("own", letters, rng.integers(-6, 4, (40, 40)) * 1.0, np.full(40, 1 / 40), None)
    first, second = ("".join(rng.choice(letters, 90)) for _ in "ab")
    assert rs.shuffle_test(first, second, matrix, 9, 2, 20, mask=False).score == by_biopython(
        first, second, matrix, 9, 2, "local"
    )


def test_the_lectures_globins():
    near, far = (rs.align(COW, other, "BLOSUM50", 10, 2, "global") for other in (PIG, CLAM))
    assert str(near).startswith("86.5% identity; Global alignment score: 786\n")
    lines = str(far).splitlines()
    assert lines[0] == "24.8% identity; Global alignment score: 46"
    assert lines[3:8] == [
        "          10        20        30        40         50",
        "A VLSAADKGNVKAAWGKVGGHAAEYGAEALERMFLSFPTTKTYFPHFD-LSHGSAQ--VKG",
        "   ::::.: :::..:.:.   .: .:. . : ..  : .    : .:. :  :.:.  ::.",
        "B SLSAAQKDNVKSSWAKA---SAAWGTAGPEFFMALFDAHDDVFAKFSGLFSGAAKGTVKN",
        "          10           20        30        40        50",
    ]


@pytest.mark.parametrize("repeats", [12, 13, 15, 3300])
def test_scores_past_8_and_16_bits(repeats):
    with pytest.warns(rs.RatesymNotice, match="only one null|look like DNA"):
        assert (
            rs.shuffle_test("WC" * repeats, "WC" * repeats, "BLOSUM62", null="reverse", mask=False).score
            == 20 * repeats
        )


def test_long_sequences_need_linear_memory():
    first = rs.background("uniform-DNA").sample(20_000, 1)
    rs.align(first[:3000], first[:3000])
    tracemalloc.start()
    found = rs.align(first, first[:9_990] + first[10_020:], mode="global")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (found.score, found.gaps) == (2 * 19_970 - 5 - 2 * 30, [30])
    assert peak < 12e6


@pytest.mark.parametrize(
    ("case", "mode", "score", "said"),
    [
        ("gap-convention", "global", 87, "open + k·extend"),
        ("letters-outside-matrix", "global", 54, "has no U, so it is scored as C"),
        ("score-overflow-8", "local", 300, "BLAST's table"),
        ("zscore-zero-spread", "local", 100, '"z": null, "p_value": 1.0'),
    ],
)
def test_cases(cli, case, mode, score, said):
    options = "--matrix", "BLOSUM62", "--mode", mode, "--shuffles", 200, "--json"
    status, out, _ = cli("align", CASES / case / "pair.fasta", *options)
    assert (status, json.loads(out)["score"]) == (0, score)
    assert said in out


def test_an_extension_dearer_than_the_first_residue_is_refused(cli):
    status, _, err = cli("align", CASES / "extend-above-open/pair.fasta", "--open", -5, "--extend", 6)
    assert status == 2
    assert "open + k·extend" in err


def test_sequences_as_people_type_them():
    assert rs.align("1 acgu acgu\n9 nn-a", "ACGTACGTNNA", mode="global").rows == (
        "ACGUACGUNNA",
        "ACGTACGTNNA",
    )
    assert rs.align("acguacgu", "ACGTACGT").identity == 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("", "A"), "first sequence: It is empty"),
        (("MKV", "MKé"), "second sequence: 'é', at residue 3"),
        (("MKVLE", "MKV", "+1/-1"), "first sequence looks like protein"),
        ((5, "A"), "Expected a sequence"),
        (("A", "A", None, float("nan")), "cost to open"),
        (("A", "A", None, 1, 1, "best"), "mode must be"),
        (("A" * 2 * 10**6, "A" * 10**6), "limit"),
    ],
)
def test_bad_input(arguments, message):
    with pytest.raises(rs.RatesymError, match=message):
        rs.align(*arguments)
