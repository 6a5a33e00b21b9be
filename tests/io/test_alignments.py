import json

import pandas
import pytest
from Bio import Align, AlignIO
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import CASES, EXTERNAL, external

import ratesym as rs
from ratesym.io.alignments import as_alignment

KINDS = ("clustal-", "fasta-", "nexus-", "phylip-")
EXPECTED = {
    path.parent / name: sequences
    for path in sorted(CASES.glob("*/expected.json"))
    if path.parent.name.startswith(KINDS)
    for name, sequences in json.loads(path.read_text()).items()
}


def read(text, folder):
    (path := folder / "alignment.txt").write_text(text, encoding="utf-8")
    alignment = rs.read_alignment(path)
    return dict(zip(alignment.names, alignment.sequences, strict=True))


@pytest.mark.parametrize("path", EXPECTED, ids=lambda path: path.name)
def test_cases(path):
    alignment = rs.read_alignment(path)
    assert list(zip(alignment.names, alignment.sequences, strict=True)) == list(EXPECTED[path].items())


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@external
@pytest.mark.parametrize(
    ("original", "cleaned"),
    [
        ("354.phy", "its354"),
        ("DS1.fasta", "DS1"),
        ("DS4.fasta", "DS4"),
        ("500.phy", "rbcL500"),
        ("avian_ovomucoids.nex", "ovomucoids"),
        ("brown.nuc", "brown"),
        ("example.phy", "example"),
        ("lysin.nuc", "lysin"),
        ("primates.nex", "primates"),
        ("prot_M126_27_269.phy", "M126"),
    ],
)
def test_files_as_their_authors_saved_them(original, cleaned):
    found, expected = (
        rs.read_alignment(p)
        for p in (EXTERNAL / "phylo/alignments" / original, EXTERNAL / "phylo/fasta" / f"{cleaned}.fasta")
    )
    assert [s.replace("?", "-") for s in found.sequences] == [s.replace("?", "-") for s in expected.sequences]


@pytest.mark.parametrize(
    "text",
    [
        "# STOCKHOLM 1.0\n#=GF ID x\na AC\nb AC\n\na GT\nb GA\n#=GC SS_cons ....\n//\n",
        "My alignment\n\n>a\nac gt\n; a remark\n>b\nAC\nGA",
        "2 4\na ACGT\nb ...A\n",
        "A title\n2 4\na ACGT\nb ACGA\n\nNotes on the data\n",
        "2 4\na AC\nb AC\na GT\nb GA\n",
    ],
)
def test_other_layouts(text, tmp_path):
    assert read(text, tmp_path) == {"a": "ACGT", "b": "ACGA"}


def test_dots_as_gaps_and_headers_that_begin_alike(tmp_path):
    assert read(">Homo sapiens\nACGT\n>Homo erectus\nAC.T\n", tmp_path) == {
        "Homo sapiens": "ACGT",
        "Homo erectus": "AC.T",
    }


def test_biopython_objects():
    path = CASES / "fasta-letters" / "missing.fasta"
    assert as_alignment(AlignIO.read(path, "fasta")) == rs.read_alignment(path)
    assert as_alignment(Align.read(path, "fasta")) == rs.read_alignment(path)
    assert as_alignment(pandas.Series({"a": "AC", "b": "AG"})) == rs.Alignment(("a", "b"), ("AC", "AG"))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ((CASES / "duplicate-names" / "dup.fasta").read_text(), "named 'a'"),
        (
            "#NEXUS\nbegin data; dimensions ntax=2 nchar=2; format datatype=dna; matrix\na AC\na AG\n;\nend;",
            "named 'a'",
        ),
        (">a\nACGT\n>b\nACG\n>c\nACGT\n", "b has 3 sites"),
        (">\nACGT\n", "no name"),
        ("2 4\na ACGT\nb ACGA\nc ACGG\n", "one more: c"),
        ("3 4\na ACGT\nb ACGA\n", "promises 3"),
        ("2 5\na ACGT\nb ACGA\n", "promises 2"),
        ("#NEXUS\nbegin trees; tree x = (a,b); end;", "not valid NEXUS|at least one"),
        ("CLUSTAL W\n\n", "at least one sequence"),
        ("CLUSTAL W\n\na AC\na AG\n", "Line 4"),
        ("ACGT\nACGA\n", "not FASTA"),
        ("\n", "empty"),
    ],
    ids=lambda text: text[:10],
)
def test_refusals(text, message, tmp_path):
    with pytest.raises(rs.RatesymError, match=message):
        read(text, tmp_path)


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@settings(max_examples=300)
@given(
    st.sampled_from(list(EXPECTED)),
    st.integers(0, 300),
    st.integers(0, 12),
    st.sampled_from(["", "\n", " ", ">", "1", ";"]),
)
def test_damaged_files_give_an_alignment_or_a_clear_error(tmp_path, path, at, cut, inserted):
    text = path.read_text(encoding="utf-8")
    try:
        found = read(text[: at % len(text)] + inserted + text[at % len(text) + cut :], tmp_path)
    except rs.RatesymError as error:
        assert "alignment.txt" in str(error)
    else:
        assert len(set(map(len, found.values()))) == 1
