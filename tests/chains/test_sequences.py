import itertools
import math
import tracemalloc
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import ROOT
from scipy.stats import chisquare

import ratesym as rs
from ratesym.chains import word_counts


def plain_fit(sequences, order, pseudocount):
    runs = [run for sequence in sequences for run in sequence.upper().replace("-", "").split("N")]
    words = Counter(run[k : k + order + 1] for run in runs for k in range(len(run) - order))
    contexts = map("".join, itertools.product("ACGT", repeat=order))
    counts = np.array([[words[context + base] + pseudocount for base in "ACGT"] for context in contexts])
    return counts / counts.sum(axis=1, keepdims=True)


@given(st.lists(st.text("ACGTacgtN-", max_size=40), max_size=4), st.integers(0, 3), st.booleans())
def test_fitting_against_counting(tmp_path, sequences, order, compiled):
    sequences = ["ACGT", *sequences]
    (path := tmp_path / "a.fa").write_text(
        "\ufeffTitle\n" + "".join(f">s A>C\r\n{s[:9]}\r\n\r\n{s[9:]}\n" for s in sequences), encoding="utf-8"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_counts, "_PIECE", 17)
        patch.setattr("ratesym.jit.compiling.JitFunction.repays", lambda *_: compiled)
        model = rs.fit_sequence_model(path, order, pseudocount=0.5, alphabet="dna")
    for k, table in enumerate(model.tables):
        np.testing.assert_allclose(table, plain_fit(sequences, k, 0.5))


def test_probabilities_of_all_sequences_sum_to_one():
    model = rs.fit_sequence_model(["ACGTTGCAAGGCTA"], 2, pseudocount=0)
    for length in (0, 1, 4):
        assert sum(
            math.exp(model.log_probability("".join(s))) for s in itertools.product("ACGT", repeat=length)
        ) == pytest.approx(1)
    assert model.probabilities("TTAC") == {"A": 0, "C": 0, "G": 1, "T": 0}


def test_the_lectures_random_model():
    model = rs.background("swissprot 39")
    assert model.log_probability("aw") == pytest.approx(math.log(7.62 * 1.23 / 99.99**2), rel=1e-3)
    assert rs.background("Robinson").probabilities()["A"] == pytest.approx(0.07805, abs=1e-5)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_bic_recovers_a_planted_order_and_sampling_its_table(order):
    rng = np.random.default_rng(order)
    planted = rs.SequenceModel(tuple("ACGT"), tuple(rng.dirichlet([4] * 4, 4**k) for k in range(order + 1)))
    sequence = planted.sample(60_000, seed=1)
    fitted = rs.fit_sequence_model([sequence], max_order=4, pseudocount=0)
    assert (fitted.order, sequence) == (order, planted.sample(60_000, seed=1))
    np.testing.assert_allclose(fitted.tables[-1], planted.tables[-1], atol=0.04)
    assert fitted.bic[order] == pytest.approx(
        -2 * fitted.log_probability(sequence) + 3 * 4**order * math.log(60_000)
    )


def test_memory_does_not_grow_with_the_file(tmp_path):
    (path := tmp_path / "a.fa").write_text(">x\nMKVLAAGIWE\n" * 1_500_000)
    assert rs.fit_sequence_model(path, 1).alphabet[1] == "R"
    tracemalloc.start()
    rs.fit_sequence_model(path, 1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < path.stat().st_size / 3


def test_a_sampled_path_follows_its_chain():
    chain = rs.read_chain(ROOT / "examples" / "five_states.csv", exact=False)
    path = chain.sample(1_000_000, seed=3)
    assert (path[:2001] == chain.sample(2000, seed=3)).all()
    counts = np.bincount(path[:-1] * 5 + path[1:], minlength=25).reshape(5, 5)
    expected = counts.sum(axis=1, keepdims=True) * chain.matrix
    assert not counts[~chain.possible].any()
    assert chisquare(counts[chain.possible], expected[chain.possible], ddof=4).pvalue > 0.001
    assert chain.sample(0, "E3").tolist() == [2]


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: rs.fit_sequence_model(["MKVLW"], 9), "at most 5"),
        (lambda: rs.fit_sequence_model(["ACGT"], -1), "whole number"),
        (lambda: rs.fit_sequence_model(["ACGT"], pseudocount=-1), "pseudocount"),
        (lambda: rs.fit_sequence_model([]), "no letter"),
        (lambda: rs.fit_sequence_model(ROOT / "examples" / "primates.phy"), "not FASTA"),
        (lambda: rs.background("uniform-DNA").log_probability("ACNT"), "'N', at site 3"),
        (lambda: rs.background("pfam"), "Robinson"),
        (lambda: rs.background().sample(5, seed=-1), "seed"),
    ],
)
def test_mistakes(build, message):
    with pytest.raises(rs.RatesymError, match=message):
        build()
