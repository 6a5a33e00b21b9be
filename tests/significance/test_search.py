import gzip

import numpy as np
import pytest
from Bio import SearchIO, SeqIO
from Bio.Seq import reverse_complement
from oracles import EXTERNAL, ROOT, external

import ratesym as rs
from ratesym.significance import database

GLOBINS, PAIR = ROOT / "examples/globins.fasta", ROOT / "examples/globin_pair.fasta"


def summary(hits):
    return [(h.query, h.target, h.score, h.query_span, h.target_span, round(h.log_e_value, 9)) for h in hits]


def test_every_score_is_that_of_the_best_alignment():
    records = SeqIO.to_dict(SeqIO.parse(GLOBINS, "fasta"))
    hits = rs.search(list(records.values())[:3], records, evalue=1e9)
    assert len(hits) == 3 * len(records)
    assert all(hit.score == rs.align(records[hit.query], records[hit.target]).score for hit in hits)


def test_parts_threads_and_compression_change_nothing(monkeypatch, tmp_path):
    expected = summary(rs.search(PAIR, GLOBINS, evalue=1e-3))
    (tmp_path / "db.gz").write_bytes(
        gzip.compress(b"\xef\xbb\xbfTitle\r\n" + GLOBINS.read_bytes().replace(b"\n", b"\r\n"))
    )
    monkeypatch.setattr(database, "_PART_RESIDUES", 500)
    assert summary(rs.search(PAIR, tmp_path / "db.gz", evalue=1e-3, threads=2)) == expected
    assert 0 < len(expected) < len(rs.search(PAIR, GLOBINS))


@pytest.mark.parametrize("start", [0, 4050, 29_900])
def test_both_strands_of_a_long_target(start):
    genome = rs.background("uniform-DNA").sample(30_000, 1)
    piece = genome[start : start + 100]
    hits = rs.search(
        {"plus": piece, "minus": "GG" * (start > 0) + reverse_complement(piece)}, {"g": genome}, evalue=1e-6
    )
    assert [hit.query for hit in hits] == ["plus", "minus"]
    assert (hits[0].query_span, hits[0].target_span, hits[0].score) == (
        (1, 100),
        (start + 1, start + 100),
        200,
    )
    assert hits[1].target_span[1] == start + 1
    assert hits[1].target_span[0] >= start + 100


def test_biopython_reads_the_table_as_blasts(cli, tmp_path):
    assert cli("search", PAIR, GLOBINS, "-o", tmp_path / "hits")[0] == 0
    read = [hit[0] for result in SearchIO.parse(tmp_path / "hits", "blast-tab") for hit in result]
    for row, hit in zip(read, rs.search(PAIR, GLOBINS), strict=True):
        assert (row.hit_id, row.query_range, row.hit_range) == (hit.target, *hit.alignment.spans)
        assert row.evalue == pytest.approx(hit.e_value, rel=0.01, abs=0)
        assert row.mismatch_num == sum(
            a != b and "-" not in a + b for a, b in zip(*hit.alignment.rows, strict=True)
        )


def test_e_values_below_the_range_of_floats_are_written_from_logs(cli, tmp_path):
    (tmp_path / "a.fa").write_text(">=a\n" + rs.background().sample(2000, 1))
    name, *_, e_value, _ = cli("search", tmp_path / "a.fa", tmp_path / "a.fa")[1].split("\t")
    assert name == "'=a"
    assert -1300 < int(e_value.split("e")[1]) < -1000


@pytest.mark.parametrize(
    ("text", "message"),
    [("MKV\n", "not FASTA"), (">a\nMKV\n>b\nMK!", "b: '!', at residue 3"), (">\nMK", "no name")],
)
def test_a_bad_database(cli, tmp_path, text, message):
    (tmp_path / "db").write_text(text)
    status, out, err = cli("search", PAIR, tmp_path / "db")
    assert (status, out) == (2, "")
    assert message in err


@external
@pytest.mark.parametrize("derived", [False, True])
def test_e_values_count_hits_from_other_folds(derived):
    path = EXTERNAL / "proteins/scop40.fa"
    queries = list(SeqIO.parse(path, "fasta"))[::28]
    scheme = (rs.model_scores("LG", 2, units="bits/3").rounded(), 14, 2) if derived else ("BLOSUM62", 11, 1)
    folds = [
        [name.split("/")[1].split(".")[:2] for name in (h.query, h.target)] + [h.e_value]
        for h in rs.search(queries, path, *scheme)
    ]
    e_values = np.array([e for first, second, e in folds if first != second])
    for most in (10, 1, 0.1):
        assert most / 2 < (e_values <= most).sum() / len(queries) < 2 * most
