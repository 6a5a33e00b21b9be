import gzip
import json
import sys

import numpy as np
import pytest
from Bio import SearchIO, SeqIO
from Bio.Seq import reverse_complement
from oracles import EXTERNAL, ROOT, external

import ratesym as rs
from ratesym.alignment import database

GLOBINS = ROOT / "examples/globins.fasta"
PAIR = ROOT / "examples/globin_pair.fasta"


def summary(hits):
    return [(h.query, h.target, h.score, h.query_span, h.target_span, round(h.log_e_value, 9)) for h in hits]


def test_every_score_is_that_of_the_best_alignment():
    records = SeqIO.to_dict(SeqIO.parse(GLOBINS, "fasta"))
    hits = rs.search(list(records.values())[:3], records, evalue=1e9, mask=False)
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
        {"plus": piece, "minus": ("GG" if start else "") + reverse_complement(piece)},
        {"g": genome},
        evalue=1e-6,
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


def test_e_values_below_the_range_of_floats_are_zero_in_the_table(cli, tmp_path):
    protein = rs.background().sample(2000, 1)
    (tmp_path / "a.fa").write_text(f">=a\n{protein}")
    (tmp_path / "db.fa").write_text("".join(f">{n}\n{protein[:n]}\n" for n in [*range(480, 580, 4), 2000]))
    command = "search", tmp_path / "a.fa", tmp_path / "db.fa", "--no-composition"
    rows = [line.split("\t") for line in cli(*command)[1].splitlines()]
    powers = [hit["log10_evalue"] for hit in json.loads(cli(*command, "--json")[1])["hits"]]
    assert rows[0][0] == "'=a"
    assert min(powers) < -1000 and max(powers) > -300 and any(-323 < power < -308 for power in powers)
    assert [row[10] == "0.0" for row in rows] == [power < np.log10(sys.float_info.min) for power in powers]


def test_stray_characters_are_reported_once_and_the_search_goes_on(monkeypatch):
    monkeypatch.setattr(database, "_PART_RESIDUES", 50)
    gene = rs.background("uniform-DNA").sample(200, 1)
    targets = {
        "marks": f"{gene[:50]}#é{gene[50:]}!",
        "letter": f"{gene[:50]}E{gene[51:]}",
        "more": gene + "#",
    }
    with pytest.warns(rs.RatesymNotice) as notices:
        hits = rs.search({"q": f"{gene[:9]},{gene[9:]}"}, targets, evalue=1e-9)
    assert [(hit.query_span, hit.target_span) for hit in hits] == [((1, 200), (1, 200))] * 3
    of_queries, of_database = (str(notice.message) for notice in notices)
    assert "',' (first in q)" in of_queries
    assert "3 sequences" in of_database
    assert "'é' (first in marks)" in of_database
    assert "Scored as N: 'E' (first in letter)" in of_database


@pytest.mark.parametrize(
    ("text", "message"),
    [("MKV\n", "not FASTA"), (">\nMK", "no name")],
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
