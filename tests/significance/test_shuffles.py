import itertools
from collections import Counter

import numpy as np
import pytest
from Bio import SeqIO
from oracles import DATA, ROOT
from scipy import stats

import ratesym as rs
from ratesym.alignment.defaults import scheme_for
from ratesym.significance.gumbel import fit_gumbel
from ratesym.significance.null_sequences import null_maker

COW, _, CLAM = (str(record.seq) for record in SeqIO.parse(DATA / "lecture_globins.fa", "fasta"))


def nulls(text, null, count):
    scheme = scheme_for("+1/-1", 1, 1)
    rows = null_maker(scheme, scheme.encoded(text.encode()), null, 3)(count, np.random.default_rng(1))
    return ["".join(scheme.letters[code] for code in row) for row in rows]


@pytest.mark.parametrize(
    ("null", "kept"),
    [
        ("shuffle", sorted),
        ("window", lambda text: [sorted(text[k : k + 3]) for k in (0, 3, 6)]),
        ("pairs", lambda text: (text[0], Counter(itertools.pairwise(text)))),
    ],
)
def test_every_allowed_order_is_equally_likely(null, kept):
    text = "ACAGCAAC"
    allowed = {order for order in map("".join, itertools.permutations(text)) if kept(order) == kept(text)}
    seen = Counter(nulls(text, null, 20_000))
    assert set(seen) == allowed
    assert stats.chisquare(list(seen.values())).pvalue > 1e-3


def test_other_nulls():
    assert nulls("AACG", "reverse", 1) == ["GCAA"]
    assert stats.chisquare(list(Counter("".join(nulls("A" * 50, "background", 100))).values())).pvalue > 1e-3
    assert all(row in "ACGT" * 31 for row in nulls("ACGT" * 30, "markov", 5))
    assert set("".join(nulls("A" * 50, rs.background("uniform-DNA"), 5))) == set("ACGT")


def test_the_distant_globins_are_far_less_surprising_than_the_normal_curve_says():
    test = rs.shuffle_test(COW, CLAM, "BLOSUM62", 11, 1, shuffles=50_000, seed=1)
    assert test.z == pytest.approx(6.1, abs=0.1)
    assert test.p_value == ((test.null_scores >= 58).sum() + 1) / 50_001
    low, high = test.gumbel_interval
    assert 1e-4 < low < test.gumbel_p_value < high < 4e-4
    assert 1e-4 < test.p_value < 4e-4


def test_threads_do_not_change_the_result_and_seeds_do():
    one, two, other = (
        rs.shuffle_test(COW, CLAM, seed=s, threads=n).null_scores for s, n in ((1, 1), (1, 3), (2, 1))
    )
    assert (one == two).all()
    assert (one != other).any()


def test_global_scores_get_no_gumbel_distribution():
    assert rs.shuffle_test(COW, CLAM, shuffles=100, mode="global").gumbel is None
    with pytest.warns(rs.RatesymNotice, match="linearly"):
        assert rs.shuffle_test(COW, CLAM, gap_open=2, shuffles=100).gumbel is None


def test_real_scores_that_differ_by_rounding_alone_have_no_spread():
    with pytest.warns(rs.RatesymNotice, match="Z is undefined"):
        test = rs.shuffle_test(
            "A" * 9, "ACDEFGHIK", rs.model_scores("LG", 1), 1e3, 1, 99, mode="global", mask=False
        )
    assert (test.z, test.p_value) == (None, 1)


@pytest.mark.parametrize("step", [None, 1.0, 5.0])
def test_a_planted_gumbel_distribution_is_recovered_with_honest_errors(step):
    misses = []
    for seed in range(60):
        sample = np.random.default_rng(seed).gumbel(30, 4, 2000)
        fit = fit_gumbel(np.floor(sample / step) * step if step else sample, step)
        misses.append([np.log(fit.lambda_ * 4), fit.location - 30] / np.sqrt(fit.covariance.diagonal()))
    assert abs(np.mean(misses, axis=0)).max() < 0.4
    assert np.std(misses, axis=0) == pytest.approx([1, 1], abs=0.25)


def test_the_plot_shows_fit_and_score(cli, tmp_path):
    (axes,) = rs.plot_null_scores(rs.shuffle_test(COW, CLAM)).axes
    fit, observed = axes.lines
    assert sum(bar.get_height() for bar in axes.patches) == 10_000
    assert (fit.get_ydata().sum(), observed.get_xdata()[0]) == (pytest.approx(10_000, rel=0.01), 58)
    assert cli("align", ROOT / "examples/globins.fasta", "--plot", tmp_path / "a.svg")[0] == 0
    assert "off the scale" in (tmp_path / "a.svg").read_text()
