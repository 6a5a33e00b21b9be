import json

import numpy as np
import pytest
from Bio.Seq import reverse_complement
from oracles import CASES

import ratesym as rs

DNA = rs.background("uniform-DNA")
PROTEIN = rs.background("Robinson").sample(80, 1)


def test_case_degenerate_primer(cli):
    case = CASES / "degenerate-primer"
    row = cli("search", case / "primer.fasta", case / "db.fasta")[1].splitlines()[0].split("\t")
    assert (row[2], row[6:10]) == ("75.000", ["1", "24", "60", "37"])
    for files, strand, span in (
        (["pair.fasta"], "plus", [21, 44]),
        (["primer.fasta", "db.fasta"], "minus", [37, 60]),
    ):
        found = json.loads(cli("align", *(case / name for name in files), "--shuffles", 0, "--json")[1])
        assert (found["score"], found["strand"], found["spans"]) == (24, strand, [[1, 24], span])


@pytest.mark.parametrize("mode", ["local", "global", "semiglobal", "ungapped"])
def test_the_better_strand_is_taken(mode):
    gene = DNA.sample(60, 1)
    first = "TTTTT" + gene
    second = reverse_complement(gene)
    found = rs.align(first, second, mode=mode)
    expected = rs.align(reverse_complement(first), second, mode=mode, strand="plus")
    assert (found.strand, found.score, found.rows) == ("minus", expected.score, expected.rows)
    assert reverse_complement(first[slice(*found.spans[0])]) == found.rows[0].replace("-", "")
    assert rs.align(first, second, mode=mode, strand="plus").score < found.score


def test_the_minus_strand_is_named_and_numbered_backwards():
    gene = DNA.sample(20, 1)
    lines = rs.align(gene.replace("T", "U"), reverse_complement(gene)).text().splitlines()
    assert lines[2].startswith("Minus strand")
    assert lines[4].split() == ["20", "10"]
    assert lines[5] == "A " + reverse_complement(gene).replace("T", "U")
    assert rs.align("GAATTC", "GAATTC").strand == "plus"


def test_two_strands_double_the_chances(cli, tmp_path):
    first, second = DNA.sample(300, 1), DNA.sample(300, 2)
    one, other, both = (
        rs.shuffle_test(first, second, shuffles=300, strand=s) for s in ("plus", "minus", "both")
    )
    assert (both.null_scores == np.maximum(one.null_scores, other.null_scores)).all()
    (tmp_path / "a").write_text(f">a\n{first}\n")
    (tmp_path / "b").write_text(f">b\n{second}{first[:20]}\n")
    files = tmp_path / "a", tmp_path / "b"
    one, both = (
        json.loads(cli("align", *files, "--shuffles", 0, "--strand", strand, "--json")[1])["e_value"]
        for strand in ("plus", "both")
    )
    assert both / one == pytest.approx(2)
    assert both / rs.search(*files)[0].e_value == pytest.approx(1)


@pytest.mark.parametrize("command", ["search", "align"])
@pytest.mark.parametrize("options", [[], ["--matrix", "BLOSUM50"], ["--matrix", "+1/-2"]])
@pytest.mark.parametrize("files", [("query.fasta", "db.fasta"), ("db.fasta", "query.fasta")])
def test_case_nucleotide_db_protein_query(cli, command, options, files):
    status, out, err = cli(
        command, *(CASES / "nucleotide-db-protein-query" / name for name in files), *options
    )
    assert (status, out) == (2, "")
    assert "DNA" in err
    assert "like protein" in err


def test_proteins_that_are_spelt_like_dna_can_still_be_compared():
    with pytest.warns(rs.RatesymNotice, match="read as protein"):
        assert rs.align("GATSKNA", PROTEIN).scheme.matrix.name == "BLOSUM62"
    assert rs.align("GAGAGS" * 20, PROTEIN, "BLOSUM62").score > 0
    with pytest.warns(rs.RatesymNotice, match="searched as protein: gene"):
        rs.search({"p": PROTEIN, "gene": DNA.sample(60, 1)}, {"t": PROTEIN}, mask=False)


def test_bad_strands():
    with pytest.raises(rs.RatesymError, match="both, plus, minus"):
        rs.align("ACGT", "ACGT", strand="top")
    with pytest.raises(rs.RatesymError, match="Only DNA"):
        rs.align(PROTEIN, PROTEIN, strand="minus")
