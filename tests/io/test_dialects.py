"""Dots, NEXUS, and the files of PAML, PhyML and FASTA."""

from pathlib import Path

import pytest
from oracles import CASES

import ratesym as rs
from ratesym.data.alphabets import looks_like_dna

DIALECTS = CASES / "nexus-dialects"
PAML = Path("/usr/lib/paml/data")
PHYML = Path("/usr/share/doc/phyml/examples")
EXAMPLES = [*PAML.glob("*.nuc"), *PAML.glob("*.aa"), *PAML.glob("*.trees"), *PHYML.glob("**/*.n*x*")]


def read(text, folder, reader=rs.read_alignment):
    (path := folder / "file").write_text(text)
    return reader(path)


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@pytest.mark.parametrize("style", ["stockholm", "fasta", "phylip"])
def test_fragments_padded_with_dots(style, tmp_path):
    text = (CASES / "dots-as-gaps" / "fragments.sto").read_text()
    rows = text.splitlines()[1:-1]
    fasta = "".join(">{}\n{}\n".format(*row.split()) for row in rows)
    text = {"stockholm": text, "fasta": fasta, "phylip": "\n".join(["3 40", *rows])}[style]
    found = rs.distances(read(text, tmp_path), "LG").distances
    assert found[0, 1:] == pytest.approx([1.052117, 1.489197], abs=1e-6)


def test_inferred_matches_are_reported(tmp_path):
    with pytest.warns(rs.RatesymNotice, match="Dots were read as the letters of a"):
        assert read(">a\nACGT\n>b\n..TA\n>c\nG...\n", tmp_path).sequences == ("ACGT", "ACTA", "GCGT")


@pytest.mark.parametrize(
    ("name", "sequences"),
    [
        ("spaced-symbols", ("012", "011", "12?")),
        ("no-symbols", ("00101", "00111", "11010", "1101?")),
        ("charset", ("ACGTA", "ACGTT", "ACGTC")),
        ("charpartition", ("ACGTA", "ACGTT", "ACGTC")),
        ("protein-sets", ("MKVLA", "MKJLA", "MK?LA")),
        ("protein-j", ("MKVLA", "MKXLA", "MKJLA")),
        ("transposed", ("ACG", "ACG", "CCT")),
    ],
)
def test_nexus_cases(name, sequences):
    found = rs.read_alignment(DIALECTS / f"{name}.nex")
    assert (found.names, found.sequences) == (tuple("abcd"[: len(sequences)]), sequences)
    assert found.state_sets == ((("c", 2, "AG"),) if name == "protein-sets" else ())


@pytest.mark.parametrize("name", ["traits.nex", "round.nex"])
def test_sets_of_states_keep_their_meaning(name):
    folder = CASES / "nexus-partial-ambiguity"
    found = rs.likelihood(folder / name, folder / "tree.nwk", "Mk3")
    assert found.log_likelihood == pytest.approx(-21.283128, abs=1e-6)


@pytest.mark.parametrize(
    ("options", "matrix"),
    [
        ("", "a AC\nb AC\n\nGR\nGA"),
        ("", "a AC\nb AC\n\nb GA\na GR"),
        ("interleave", "a A C G {A G}\nb [it's] ACGA"),
        ("matchchar=.", "a ACG(A,G) b ...a"),
        ('equate="Q={AG}"', "'a' ACGQ\nb ACGA"),
        ("nolabels", "ACGR\nACGA"),
        ("transpose", "1 AA\n2 CC\n3 GG\n4 {AG}A"),
    ],
)
def test_nexus_layouts(options, matrix, tmp_path):
    text = (
        "#NEXUS\nbegin paup; don't stop; end;\nbegin taxa; taxlabels a b; end;\nbegin characters;\n"
        f"dimensions nchar=4; format datatype=DNA {options};\nmatrix\n{matrix}\n;\nend;\n"
        "begin mrbayes; (; end;"
    )
    assert read(text, tmp_path) == rs.Alignment(("a", "b"), ("ACGR", "ACGA"))


@pytest.mark.filterwarnings("ignore:The division")
@pytest.mark.parametrize(
    "text",
    [
        "2 20\na\nACGTACGTAC    10\nACGTACGTAC    20\nb\nACGTACGTAC    10\nACGTACGTAA    20\n\nNotes 1 2",
        "2 20\na  ACGTACGTAC\nb  ACGTACGTAC\n\n11 ACGTACGTAC\n11 ACGTACGTAA",
        "2 20 G\nG 2 10 10\na  ACGTACGTACACGTACGTAC\nb  ...................A",
    ],
)
def test_phylip_with_positions_and_genes(text, tmp_path):
    assert read(text, tmp_path).sequences == ("ACGTACGTAC" * 2, "ACGTACGTACACGTACGTAA")


def test_paml_patterns_keep_their_counts(tmp_path):
    assert read("2 3 P\na  ACG\nb  ACT\n\n2 3\n1\n", tmp_path).sequences == ("AACCCG", "AACCCT")


def test_paml_marks():
    folder = CASES / "paml-tree-marks"
    found = rs.likelihood(folder / "a.fasta", folder / "lengths.tree", "JC69")
    assert found.log_likelihood == pytest.approx(-66.0068, abs=1e-4)
    assert rs.read_tree(folder / "marked.tree").tip_names == ("sa", "sb", "sc", "sd")


@pytest.mark.parametrize(
    ("text", "tips"),
    [
        ("3 1\n((a#1,b) $2,c #0.25 :1);  / * table (1) */\n// end\n(x,y);", ("a", "b", "c")),
        ("The best tree (ML)\n(a,b,c);\nFrom Yang (1997), p. 3", ("a", "b", "c")),
        ("(a#1,'b #1',c);", ("a#1", "b #1", "c")),
        ("(a{Foreground},b,c);", ("a", "b", "c")),
        ("#NEXUS\nbegin taxa; taxlabels c a b; end; begin trees; tree t = ((2,3),1); end;", ("a", "b", "c")),
        ("(clone #1,clone #2,c);", ("clone #1", "clone #2", "c")),
    ],
)
def test_marks_and_notes_around_a_tree(text, tips, tmp_path):
    assert read(text, tmp_path, rs.read_tree).tip_names == tips


def test_gcg(tmp_path):
    (path := tmp_path / "a.gcg").write_text(
        "A note\n one  Length: 12  Check: 93  ..\n\n   1  MKWHCYFDEG AP\n"
    )
    assert [(hit.query, hit.alignment.rows[0]) for hit in rs.search(path, path)] == [("one", "MKWHCYFDEGAP")]


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_of_other_programs(path):
    names = rs.read_tree(path).tip_names if path.suffix == ".trees" else rs.read_alignment(path).names
    assert len(names) >= 3


@pytest.mark.parametrize(
    ("text", "is_dna"),
    [
        ("GAYCCRGCYCTRACRACYGTCACC", True),
        ("acgu--nn", True),
        ("MKTAYIAKQRQISFVKSHFSRQ", False),
        ("GATTACE", False),
    ],
)
def test_what_is_dna(text, is_dna):
    assert looks_like_dna(text) is is_dna
