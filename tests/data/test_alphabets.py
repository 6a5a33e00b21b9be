import pytest
from Bio.Data import IUPACData
from Bio.Seq import reverse_complement, reverse_complement_rna

import ratesym as rs
from ratesym.data.alphabets import DNA, PROTEIN, RNA, Alphabet


@pytest.mark.parametrize(
    ("states", "meanings", "other_strand"),
    [
        (DNA, IUPACData.ambiguous_dna_values, reverse_complement),
        (RNA, IUPACData.ambiguous_rna_values, reverse_complement_rna),
    ],
)
def test_bases_match_biopython(states, meanings, other_strand):
    alphabet = Alphabet.of(states)
    letters = "".join(meanings).replace("X", "")
    for letter in letters:
        assert set(alphabet.states_of(letter)) == set(meanings[letter])
        assert alphabet.code_for(meanings[letter]) == (None if letter in states else letter)
    assert alphabet.reverse_complement(letters.encode()).decode() == other_strand(letters)


def test_protein_letters_match_biopython():
    alphabet = Alphabet.of(PROTEIN)
    assert {*PROTEIN, *alphabet.ambiguous} == {*IUPACData.extended_protein_letters, "*"}
    for code in "BZJ":
        assert set(alphabet.states_of(code)) == set(IUPACData.extended_protein_values[code])


def test_rna_keeps_its_spelling_on_the_other_strand():
    assert Alphabet.of(DNA).reverse_complement(b"AAUG") == b"CAUU"


def test_case_counts_only_where_it_tells_states_apart():
    table = Alphabet.of(("a", "A", "b")).code_table({"-": 7}, default=9)
    assert [table[byte] for byte in b"aAbB-c"] == [0, 1, 2, 2, 7, 9]


def test_a_matrix_for_rna_reads_t_as_u():
    matrix = rs.score_matrix({a + b: 1 if a == b else -2 for a in RNA for b in RNA})
    found = rs.align("GAUUACA", "GATTACA", matrix)
    assert (found.score, found.identity) == (7, 1)
