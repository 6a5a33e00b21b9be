import json

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from oracles import CASES

import ratesym as rs
from ratesym.alignment import repeats
from ratesym.alignment.batches import Batch, Scorer
from ratesym.alignment.defaults import scheme_for

PROTEIN = rs.background("Robinson")
DNA = rs.background("uniform-DNA")


@pytest.mark.parametrize("compiled", [False, True])
def test_posteriors_match_a_dense_hidden_markov_model(compiled):
    text = DNA.sample(110, 1) + "CAG" * 9 + DNA.sample(20, 2)
    periods = np.arange(1, 101)
    transitions = np.diag([0.995] + [0.95] * 100)
    transitions[0, 1:] = 0.005 * 0.9**periods / (0.9**periods).sum()
    transitions[1:, 0] = 0.05
    odds = [
        [1] + [0 if p > i else 3 if a == text[i - p] else 1 / 3 for p in periods] for i, a in enumerate(text)
    ]
    forward = [np.eye(101)[0]]
    backward = [transitions[:, 0]]
    for early, late in zip(odds, odds[::-1], strict=True):
        forward.append(forward[-1] @ transitions * early)
        backward.insert(0, transitions @ (backward[0] * late))
    joint = (np.array(forward) * backward)[1:]
    scheme = scheme_for("+2/-3", 5, 2)
    masker = repeats.Masker(scheme)
    function = masker.kernel.compiled() if compiled else masker.kernel.interpreted
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(masker.kernel, "for_work", lambda _: function)
        found = masker.probabilities(scheme.encoded(text.encode()))
    assert found == pytest.approx(1 - joint[:, 0] / joint.sum(axis=1), abs=1e-10)


def test_windows_change_nothing(monkeypatch):
    scheme = scheme_for("+2/-3", 5, 2)
    codes = scheme.encoded("".join(DNA.sample(170, k) + DNA.sample(k + 1, k) * 9 for k in range(12)).encode())
    whole = repeats.Masker(scheme).masked(codes)
    monkeypatch.setattr(repeats, "_WINDOW", 97)
    assert (repeats.Masker(scheme).masked(codes, 700, 2500) == whole[700:2500]).all()


@pytest.mark.parametrize(("name", "unmasked"), [("dna", 9.7e-22), ("protein", 1.6e-12)])
def test_case_shared_repeat(cli, name, unmasked):
    path = CASES / f"shared-repeat/{name}.fasta"
    found = json.loads(cli("align", path, "--shuffles", 500, "--json")[1])
    assert min(found["e_value"], found["p_value"], found["gumbel_p_value"]) > 0.01
    assert "residues are masked" in cli("align", path, "--shuffles", 0)[1]
    plain = json.loads(cli("align", path, "--shuffles", 500, "--json", "--no-mask")[1])
    assert plain["e_value"] < 1e-10
    assert plain["aligned"] == found["aligned"]
    for options, expected in (([], []), (["--no-mask"], [unmasked])):
        table = cli("search", path, path, "--evalue", 0.01, *options)[1]
        e_values = [float(line.split("\t")[10]) for line in table.splitlines() if line.startswith("a\tb")]
        assert e_values == pytest.approx(expected, rel=0.05, abs=0)


@pytest.mark.parametrize("unit", ["GS", "YSPTSPS", "VPGVG", "PQPQLPYWNHC", "A", "TTAGGG", "GATA"])
def test_other_shared_repeats(unit):
    model = DNA if set(unit) <= set("ACGT") else PROTEIN
    repeat = unit * max(4, 48 // len(unit))
    first, second = (model.sample(150, k) + repeat + model.sample(150, k + 10) for k in (1, 2))
    assert rs.search({"a": first}, {"b": second}, evalue=0.01, mask=False)
    assert not rs.search({"a": first}, {"b": second}, evalue=0.01)
    assert rs.shuffle_test(first, second, shuffles=200).p_value > 0.01


@pytest.mark.parametrize(("model", "repeat"), [(PROTEIN, "Q" * 100), (DNA, "CA" * 50)])
def test_homologues_align_through_their_repeat_in_real_letters(model, repeat):
    left, right = model.sample(60, 1), model.sample(60, 2)
    query = left + repeat + right
    target = left + repeat[:80] + right
    (hit,) = rs.search({"q": query}, {"t": target}, evalue=1e-10)
    assert [row.replace("-", "") for row in hit.alignment.rows] == [query, target]
    assert rs.align(left, left).score < hit.masked_score < hit.score == rs.align(query, target).score


@pytest.mark.parametrize("flip", [str, reverse_complement])
def test_a_homologue_is_shown_and_not_a_stronger_repeat_beside_it(flip):
    gene = DNA.sample(40, 1)
    query = gene + DNA.sample(200, 2) + "CA" * 60
    target = "CA" * 60 + DNA.sample(200, 3) + gene
    (hit,) = rs.search({"q": flip(query)}, {"t": target}, evalue=1e-6)
    assert hit.alignment.rows == (gene, gene)
    assert sorted(hit.target_span) == [321, 360]


def test_a_query_that_is_all_repeat_is_named():
    with pytest.warns(rs.RatesymNotice, match="mostly simple repeats, which are masked: q"):
        assert not rs.search({"q": "Q" * 40}, {"t": "Q" * 40})


@pytest.mark.parametrize("matrix", ["BLOSUM62", rs.model_scores("LG", 1)], ids=["whole", "real"])
def test_masked_residues_can_only_lose(matrix):
    scheme = scheme_for(matrix, None, None, gapped=False)
    rng = np.random.default_rng(1)
    first = rng.integers(20, size=60)
    second = np.where(rng.random(60) < 0.8, first, 0)
    masks = rng.random((2, 60)) < 0.2
    scores = scheme.table[first, second]
    sums = np.cumsum([0, *np.where(masks.any(axis=0), np.minimum(scores, 0), scores)])
    codes = (np.array([first, second]) + len(scheme.letters) * masks).astype(np.uint8)
    found = Scorer(scheme.masking).scores(*map(Batch.of_rows, codes))
    assert found[0, 0] == pytest.approx((sums - np.minimum.accumulate(sums)).max())


def test_a_repeat_in_the_second_sequence_never_helps_the_shuffle_test():
    first = PROTEIN.sample(40, 1)
    second = first[:15] + "AAS" * 10
    masked, plain = (
        rs.shuffle_test(first, second + first[::-1], shuffles=100, mask=m) for m in (True, False)
    )
    assert masked.score <= plain.score
    assert (masked.null_scores == plain.null_scores).all()
