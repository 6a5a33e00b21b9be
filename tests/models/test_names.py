"""Models as other programs print them. The likelihoods are from IQ-TREE 2.0.7 and PAML's codeml."""

import json
import re

import pytest

import ratesym as rs

ALIGNMENT = {
    "a": "ATGGCTAAAGTTCTGACCGAATTCGGTCGTCATTGGAACGACCCGTCA",
    "b": "ATGGCCAAGGTTTTGACCGATTTCGGACGTCACTGGAATGACCCATCA",
    "c": "ATGTCTAAAATTCTGAGCGAATACGGTCGCCAGTGGAACGAGCCGTCG",
    "d": "ATAGCTAGAGTCCTAACTGAATTTGGTAGTCATTGCAACGACCTGACA",
}
TREE = "((a:0.1,b:0.4):0.2,c:0.5,d:0.6);"


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("HKY{2.5}+F{0.3,0.2,0.2,0.3}+I{0.2}+G4{0.5}", -177.1993),
        ("HKY{2/5}+FU{0.3/0.2/0.2/0.3}+IU{0.2}+G4m{0.5}", -177.1993),
        ("GTR{1, 5/2, 1, 1, 5/2} + F{0.3 0.2 0.2 0.3} + I{0.2} + Γ{0.5}", -177.1993),
        ("TN{2,5}+FQ", -178.6043),
        ("TrNef{1/2/5}", -178.6043),
        ("TN93{1/2/1/1/5/1}+FE", -178.6043),
        ("K3Pu{2,3}+F", -184.6031),
        ("TPM1uf{1/2/3}+FC", -184.6031),
        ("TPM3u{2,3}+F", -182.9354),
        ("TIM{2,3,4}+F", -182.2185),
        ("TIM2e{2,3,4}", -181.5855),
        ("TIM2ef{4/6/2/8}", -181.5855),
        ("TIM3{2,3,4}+F{0.1,0.2,0.3,0.4}", -195.6693),
        ("TVMe{2,3,4,5}+R2{0.7,0.5,0.3,2.2}", -177.4666),
        ("TVMef{2/3/4/5/1}+R2{0.5/2.2}{0.7/0.3}", -177.4666),
        ("GY{0.3,2.5}+F1X4", -157.247036),
        ("GY{0.3,2.5}+F3X4", -157.967088),
        ("MGK{0.3,2.5}+F1X4", -157.272939),
        ("MGK{0.3,2.5}+F3X4", -157.101229),
    ],
)
def test_a_pasted_model_has_the_likelihood_that_its_program_gives(name, expected):
    assert rs.likelihood(ALIGNMENT, TREE, name).log_likelihood == pytest.approx(expected, abs=6e-5)


def test_values_hold_in_a_model_and_on_the_command_line(cli, tmp_path):
    name = "HKY{2.5}+F{0.3,0.2,0.2,0.3}+I{0.2}+G4{0.5}"
    assert rs.likelihood(ALIGNMENT, TREE, rs.model(name)).log_likelihood == pytest.approx(-177.1993, abs=6e-5)
    (tmp_path / "a.fasta").write_text("".join(f">{key}\n{text}\n" for key, text in ALIGNMENT.items()))
    (tmp_path / "t.nwk").write_text(TREE)
    command = ("likelihood", tmp_path / "a.fasta", tmp_path / "t.nwk", "-m", name)
    facts = json.loads(cli(*command, "--json")[1])
    assert facts["log_likelihood"] == pytest.approx(-177.1993, abs=6e-5)
    assert facts["parameter_changes"] == {"kappa": ["A↔G", "C↔T"]}
    assert "kappa: there is a value in the model's name" in cli(*command, "--set", "kappa=3")[2]


def test_counted_codon_frequencies_have_three_degrees_of_freedom_for_each_set():
    counts = [
        rs.likelihood(ALIGNMENT, TREE, f"GY{{1,2}}+{kind}").parameter_count for kind in ("F1X4", "F3X4")
    ]
    assert counts == [3, 9]


def test_unrest_is_read_row_by_row_and_poisson_has_equal_rates():
    rates = rs.model("UNREST{1,2,3,4,5,6,7,8,9,10,11}+FO", scaled=False).definition.rates
    assert [rates[1][0], rates[2][3], rates[3][1], rates[3][2]] == [4, 9, 11, 1]
    assert len(set(rs.model("Poisson").definition.changes)) == 1


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("GTR+C20", "+C20 (a mixture of frequency profiles) is not supported"),
        ("GTR{1,2,3,4,5}+G4a", "+G4a (gamma categories at their medians)"),
        ("LG*H4+F", "*H4 (heterotachy)"),
        ("GTR+X", "+X is not supported"),
        ("GTR+F3X4", "Only GY94 and MG94 take +F3X4"),
        ("GTR+F+FQ", "frequencies twice"),
        ("GTR+FU", "needs the frequencies"),
        ("HKY{1,2,3}", "not 3"),
        ("HKY{1,2,1,1,3,1}", "have one rate"),
        ("HKY{2", "Values go in braces"),
        ("F84{2}", "takes no values"),
        ("JC+F{1,2,3,4}", "sum to 10"),
        ("JC+G{x}", "not a list of numbers"),
        ("JC+G4m{0.5}, noname = 1-100", "names a partition"),
    ],
)
def test_what_cannot_be_used_is_named(name, message):
    with pytest.raises(rs.RatesymError, match=re.escape(message)):
        rs.model(name)


@pytest.mark.parametrize("name", ["stmtREV", "GTR20", "JC2", "LG4X", "TIM4", "Blosum45", "RY5.6c", "K82"])
def test_a_hint_is_never_another_model(name):
    with pytest.raises(rs.RatesymError, match="no model called") as error:
        rs.model(name)
    assert "Did you mean" not in str(error.value)
