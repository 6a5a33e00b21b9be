"""Choosing a model: against IQ-TREE's figures, against `fit_tree`, and against fitting every model."""

import itertools
import json
import math
import subprocess
import sys

import numpy
import pytest
from oracles import ROOT
from scipy.linalg import expm

import ratesym as rs
from ratesym.data.alphabets import DNA, PROTEIN
from ratesym.phylo.selection.usual import PROTEIN_TABLES, usual_tables

PRIMATES = ROOT / "examples/primates.phy"
TREE = ROOT / "examples/primates.nwk"
DEAMINATION = ROOT / "examples/deamination.csv"
SIX_TIPS = "((a:0.1,b:0.3):0.1,(c:0.2,d:0.1):0.2,(e:0.3,f:0.1):0.1);"
# Every pair of amino acids, and IQ-TREE 2.0.7's log-likelihoods of that with -te and -blfix.
PAIRS = {"a": "".join(letter * 20 for letter in PROTEIN), "b": "".join(PROTEIN) * 20}
PAIRS["c"] = PAIRS["a"]
PAIRS_TREE = "(a:0.1,b:0.3,c:0.2);"
IQTREE_ON_PAIRS = {
    "rtREV": -3298.6088,
    "mtART": -3766.6694,
    "mtMAM": -3860.5383,
    "mtZOA": -3618.5681,
    "mtMet": -3563.3528,
    "mtVer": -3684.3062,
    "mtInv": -3536.1602,
    "HIVb": -3506.2037,
    "HIVw": -3621.0477,
    "FLU": -3501.7004,
    "FLAVI": -3651.5204,
    "PMB": -3142.5624,
    "Q.bird": -3422.3323,
    "Q.insect": -3340.8093,
    "Q.mammal": -3355.0462,
    "Q.plant": -3469.3176,
    "Q.yeast": -3400.7874,
    "Q.pfam": -3315.3368,
    "LG": -3336.3549,
}

pytestmark = pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")


@pytest.fixture(scope="module")
def primates():
    alignment = rs.read_alignment(PRIMATES)
    return dict(zip(alignment.names, alignment.sequences, strict=True))


@pytest.fixture(scope="module")
def choice():
    return rs.choose_model(PRIMATES)


@pytest.fixture(scope="module")
def everything():
    return {score.model: score for score in rs.choose_model(PRIMATES, tree=TREE, fit_all=True).scores}


def variable_columns(sequences):
    columns = [column for column in zip(*sequences.values(), strict=True) if len(set(column)) > 1]
    return dict(zip(sequences, map("".join, zip(*columns, strict=True)), strict=True))


def written(path, sequences):
    path.write_text("".join(f">{name}\n{text}\n" for name, text in sequences.items()))
    return path


def reported(cli, *arguments):
    status, out, err = cli(*arguments, "--json")
    assert status == 0, err
    return json.loads(out)


def assert_skipping_is_safe(choice, everything):
    assert len(choice.scores) + len(choice.ruled_out) == len(everything)
    leading = [score.bic for score in everything.values()][: len(choice.scores)]
    assert [score.bic for score in choice.scores] == pytest.approx(leading, abs=0.05)
    for score in choice.scores:
        assert score.bic == pytest.approx(everything[score.model].bic, abs=0.05)
        assert score.weight == pytest.approx(everything[score.model].weight, abs=0.005)
    for name, least in choice.ruled_out.items():
        assert choice.scores[0].bic + 14 < least < everything[name].bic + 0.05, name


def test_the_winner_is_iqtrees(choice):
    assert choice.best == "HKY85+G4"
    assert 5323.776 - 0.2 < choice.scores[0].bic < 5323.776
    assert choice.fit.name == choice.best
    assert choice.fit.bic == pytest.approx(choice.scores[0].bic, abs=0.01)


def test_skipped_models_could_not_have_reached_the_table(choice, everything):
    assert len(everything) == 88
    assert len(choice.ruled_out) > 60
    assert_skipping_is_safe(choice, everything)


def test_weights_follow_from_the_differences(everything):
    best, second, *_ = everything.values()
    assert second.delta_bic == pytest.approx(second.bic - best.bic)
    assert second.weight / best.weight == pytest.approx(math.exp(-second.delta_bic / 2))
    assert sum(score.weight for score in everything.values()) == pytest.approx(1)


def assert_pastes_back(score):
    fit = rs.fit_tree(PRIMATES, TREE, score.model)
    assert (fit.name, fit.parameter_count) == (score.model, score.parameter_count)
    # These data have no G↔T change. `fit_tree` holds that rate at 1, so its larger models can stop short.
    shortfall = 1.0 if score.model.startswith(("GTR", "SYM", "TVM")) or "+G4+I" in score.model else 0.02
    assert fit.log_likelihood - 0.02 < score.log_likelihood < fit.log_likelihood + shortfall
    assert score.aic == pytest.approx(fit.aic, abs=2 * shortfall)


@pytest.mark.parametrize("name", ["JC69", "HKY85+I", "GTR", "TIM2e+G4+I", "TPM3u+G4"])
def test_a_name_pasted_back_gives_the_same_fit(everything, name):
    assert_pastes_back(everything[name])


@pytest.mark.slow
def test_every_name_pasted_back_gives_the_same_fit(everything):
    for score in everything.values():
        assert_pastes_back(score)


def test_rate_codes_are_the_catalogues():
    for table in usual_tables(rs.read_alignment(PRIMATES), DNA):
        model = rs.model(table.name, scaled=False)
        frequencies = {symbol: 1 for symbol in model.parameters if symbol.name.startswith("pi_")}
        rates = model.rate_matrix.xreplace(frequencies)
        six = [rates[pair] for pair in itertools.combinations(range(4), 2)]
        assert [six.index(rate) for rate in six] == [table.code.index(digit) for digit in table.code]
        assert table.is_counted == bool(frequencies)


@pytest.mark.slow
def test_nesting_by_rate_codes_agrees_with_the_proofs():
    tables = usual_tables(rs.read_alignment(PRIMATES), DNA)
    for outer, inner in itertools.permutations(tables, 2):
        if outer.is_counted == inner.is_counted:
            proof = rs.model(inner.name, scaled=False).special_case_of(rs.model(outer.name, scaled=False))
            assert outer.contains(inner) == (proof.holds is True), (outer.name, inner.name)


def test_protein_tables_give_iqtrees_likelihoods():
    tables = {
        table.name: table for table in usual_tables(rs.Alignment(*zip(*PAIRS.items(), strict=True)), PROTEIN)
    }
    for name, expected in IQTREE_ON_PAIRS.items():
        pi = tables[name].frequencies
        rates = tables[name].exchangeabilities * pi
        matrix = (rates - numpy.diag(rates.sum(axis=1))) / (pi @ rates.sum(axis=1))
        to_a, to_b, to_c = (expm(matrix * length) for length in (0.1, 0.3, 0.2))
        assert numpy.log((to_a * to_c * pi[:, None]).T @ to_b).sum() == pytest.approx(expected, abs=2e-3), (
            name
        )


@pytest.mark.parametrize(
    "name",
    [name if name == "FLU" else pytest.param(name, marks=pytest.mark.slow) for name in IQTREE_ON_PAIRS],
)
def test_the_catalogue_has_those_tables(name):
    assert rs.likelihood(PAIRS, PAIRS_TREE, name).log_likelihood == pytest.approx(
        IQTREE_ON_PAIRS[name], abs=2e-3
    )


def test_a_protein_model_is_recovered():
    alignment = rs.simulate_alignment(rs.model("mtMAM"), "((a:0.1,b:0.3):0.1,c:0.2,d:0.3);", 150, seed=1)
    choice = rs.choose_model(alignment)
    assert choice.best == "mtMAM"
    assert len(choice.scores) + len(choice.ruled_out) == 8 * len(PROTEIN_TABLES)
    assert choice.fit.bic == pytest.approx(choice.scores[0].bic, abs=0.01)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize(
    "name",
    ["JC", "K80{8}+I{0.6}", "TIM2e{3,9,20}+I{0.3}+G4{0.7}", "F81+F{0.1,0.2,0.3,0.4}+G4{0.2}", "WAG+G4{0.5}"],
)
def test_skipping_is_safe_on_simulated_data(name, seed):
    sites = 30 * 3**seed
    alignment = rs.simulate_alignment(rs.model(name), SIX_TIPS, sites, seed=seed)
    everything = rs.choose_model(alignment, tree=SIX_TIPS, fit_all=True).scores
    choice = rs.choose_model(alignment, tree=SIX_TIPS)
    assert choice.scores[0].bic == pytest.approx(everything[0].bic, abs=0.05)
    if sites > 30:  # With so few, the lesser models have several optima.
        assert_skipping_is_safe(choice, {row.model: row for row in everything})


def test_a_model_file_needs_no_tree_and_is_always_listed(cli, tmp_path):
    mine = tmp_path / "mine.csv"
    mine.write_text("*,1,k,1\n1,*,1,k\nk,1,*,1\n1,k,1,*\n")
    found = reported(cli, "compare", PRIMATES, mine, "k2p+g")
    rows = {row["model"]: row for row in found["models"]}
    assert found["best"] == "HKY85+G4"
    assert len(rows) + len(found["ruled_out"]) == 88 + 4
    assert rows[f"{mine}+G4"]["bic"] == pytest.approx(rows["K80+G4"]["bic"], abs=0.01)
    pasted = reported(cli, "likelihood", PRIMATES, TREE, "-m", mine, "--fit-lengths")
    assert rows[str(mine)]["bic"] == pytest.approx(pasted["bic"], abs=0.01)


def test_a_model_that_is_not_reversible_places_its_root():
    model = rs.read_model(DEAMINATION)
    choice = rs.choose_model(PRIMATES, [model, "K80"], only=True)
    rows = {score.model: score for score in choice.scores}
    searched = rs.find_tree(PRIMATES, model, patience=0)
    assert rows[model.name].bic == pytest.approx(searched.bic, abs=0.05)
    assert rows["K80"].bic == pytest.approx(5551.20, abs=0.01)


def test_a_tree_is_told_from_a_model_by_its_content(cli, tmp_path):
    unlikely = tmp_path / "tree.csv"
    unlikely.write_text("((Human,Gibbon),Chimpanzee,(Gorilla,Orangutan));")
    found = reported(cli, "compare", PRIMATES, unlikely)
    expected = rs.fit_tree(PRIMATES, unlikely, found["best"])
    assert found["models"][0]["bic"] == pytest.approx(expected.bic, abs=0.05)
    assert expected.log_likelihood < -2630


def test_the_report_is_one_short_table(cli, choice):
    lines = cli("compare", PRIMATES)[1].splitlines()
    assert len(lines) == 13
    assert lines[1].split() == [
        "HKY85+G4",
        "-2621.046",
        "12",
        "5323.65",
        "0.00",
        f"{choice.scores[0].weight:.3f}",
    ]


def test_the_usual_models_need_no_sympy():
    script = (
        "import sys, ratesym; ratesym.choose_model({'a': 'ACGT' * 99, 'b': 'ACGA' * 99}); "
        "print('sympy' in sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True)
    assert run.stdout.strip() == "False"


def test_many_listed_models_get_few_tests(cli):
    names = [name + rates for name in ("JC69", "K80", "F81", "HKY85") for rates in ("", "+G4")]
    out = cli("compare", PRIMATES, TREE, *names)[1]
    found = reported(cli, "compare", PRIMATES, TREE, *names)
    assert len(found["likelihood_ratios"]) == 19
    assert 0 < len(out.split("\n\n")[1].splitlines()) - 1 <= 15
    assert "Only the first 6" in out
    assert found["best"] == "HKY85+G4"


def test_a_search_without_a_model_uses_the_winner(cli):
    found = reported(cli, "tree", PRIMATES, "--patience", 0)
    assert found["model"] == "HKY85+G4"
    assert found["log_likelihood"] == pytest.approx(-2621.0458, abs=1e-3)
    assert "HKY85+G4 was chosen" in found["notes"][0]
    with pytest.raises(rs.RatesymError, match="kappa can be given only with a model"):
        rs.find_tree(PRIMATES, kappa=2)


def test_variable_sites_are_corrected_for_in_every_model(primates):
    snps = variable_columns(primates)
    with pytest.warns(rs.RatesymNotice, match="Lewis's correction"):
        choice = rs.choose_model(snps)
    names = [*(score.model for score in choice.scores), *choice.ruled_out]
    assert len(names) == 44
    assert all(name.endswith("+ASC") and "+I" not in name for name in names)
    assert rs.fit_tree(snps, choice.tree, choice.best).bic == pytest.approx(choice.scores[0].bic, abs=0.1)
    assert not rs.choose_model(snps, "JC69", only=True, ascertainment=False).ascertainment


@pytest.mark.parametrize(("digits", "family"), [("0101", "Mk2"), ("0121", "Mk3")])
def test_characters_get_mk_models(primates, digits, family):
    coded = {name: text.translate(str.maketrans("ACGT", digits)) for name, text in primates.items()}
    choice = rs.choose_model(coded)
    assert choice.best.startswith(family)
    assert rs.fit_tree(coded, choice.tree, choice.best).bic == pytest.approx(choice.scores[0].bic, abs=0.02)


@pytest.mark.parametrize("count", [2, 3])
def test_few_sequences(primates, count):
    few = dict(itertools.islice(primates.items(), count))
    choice = rs.choose_model(few)
    assert choice.scores[0].bic == pytest.approx(rs.find_tree(few, choice.best).bic, abs=0.05)


def test_identical_sequences_get_the_simplest_model():
    with pytest.warns(rs.RatesymNotice, match="No column varies"):
        choice = rs.choose_model(dict.fromkeys("abcd", "ACGT" * 10))
    assert choice.best == "JC69"
    assert choice.scores[0].log_likelihood == pytest.approx(40 * math.log(0.25), abs=1e-3)


def test_other_alphabets_are_compared_among_the_listed_models():
    data = {"a": "xxyyxyxx", "b": "xxyxxyxx", "c": "xyyyxyxy"}
    models = [rs.Model([["*", 1], [rate, "*"]], states="xy", name="mine") for rate in (1, 50)]
    with pytest.warns(rs.RatesymNotice, match="only the models that you listed"):
        choice = rs.choose_model(data, models)
    assert choice.best == "mine"
    assert "mine (2)" in [score.model for score in choice.scores]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["compare", "one.fa"], "ratesym trait"),
        (["compare", "one.fa", "(a:1,b:1,c:1);", "JC69"], "ratesym trait"),
        (["tree", "one.fa"], "ratesym trait"),
        (["compare", "odd.fa"], "Give a model of your own"),
        (["compare", PRIMATES, "--only"], "needs some models"),
        (["compare", PRIMATES, "JC69", TREE], "right after the alignment"),
        (["compare", PRIMATES, TREE, "--tree", TREE], "both trees"),
        (["compare", PRIMATES, "absent.nwk", "JC69"], "Cannot read absent.nwk"),
        (["compare", PRIMATES, "JC69", "Mk2"], "different states"),
        (["compare", PRIMATES, "JC69+ASC"], "columns are constant"),
        (["tree", PRIMATES, "--set", "kappa=2"], "--set needs a model"),
    ],
)
def test_refusals(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    written(tmp_path / "one.fa", {"a": "A", "b": "C", "c": "A"})
    written(tmp_path / "odd.fa", {"a": "01A", "b": "01B", "c": "10A"})
    status, _, err = cli(*arguments)
    assert status == 2
    assert message in err
