"""Where results go, and what writing them may and may not do."""

import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
from oracles import ROOT

import ratesym as rs

COMMAND = [sys.executable, "-m", "ratesym"]


@pytest.fixture
def examples(tmp_path, monkeypatch):
    shutil.copytree(ROOT / "examples", tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)
    return tmp_path


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("distance primates.phy -m JC69 -o ./primates.phy", "replace an input"),
        ("distance primates.phy -m JC69 -o link.svg", "replace an input"),
        ("tree primates.phy -m JC69 --plot link.svg", "replace an input"),
        ("tree primates.phy -m JC69 --start primates.nwk -o primates.nwk", "replace an input"),
        ("compare primates.phy primates.nwk JC69 deamination.csv+G4 -o deamination.csv", "replace an input"),
        ("search globin_pair.fasta globins.fasta -o globins.fasta", "replace an input"),
        ("tree absent.phy -m JC69 -o kept.png", "read-only"),
        ("tree absent.phy -m JC69 --plot kept.png", "read-only"),
        ("tree absent.phy -m JC69 -o a.png --plot ./a.png", "both name"),
        ("tree absent.phy -m JC69 -o new/", "Cannot write"),
        ("tree absent.phy -m JC69 -o new/tree.nwk", "no such folder"),
        ("tree absent.phy -m JC69 -o " + "x" * 300, "Cannot write"),
    ],
    ids=lambda text: text[:70],
)
def test_a_bad_target_is_refused_before_anything_is_read(cli, examples, command, message):
    (examples / "link.svg").symlink_to("primates.phy")
    (examples / "kept.png").write_text("before")
    (examples / "kept.png").chmod(0o444)
    before = contents(examples)
    status, _, err = cli(*command.split())
    assert status == 2
    assert message in err
    assert contents(examples) == before


def test_a_file_named_as_a_model_is_no_input(cli, examples):
    for _ in range(2):
        assert cli("derive", "JC69", "-o", "JC69")[0] == 0


def test_redirected_streams_keep_their_content(examples):
    script = '{ echo first; "$@" models -o /dev/stdout; echo last; } > log; "$@" models -o /dev/fd/3 3>> log'
    subprocess.run(["sh", "-c", script, "sh", *COMMAND], check=True)
    first, rest = (examples / "log").read_text().split("\n", 1)
    once, twice = rest.split("\nlast\n")
    assert first == "first"
    assert once + "\n" == twice != "\n"
    with open("primates.phy") as source:
        done = subprocess.run([*COMMAND, "distance", "-", "-m", "JC69", "-o", "primates.phy"], stdin=source)
    assert done.returncode == 2


@pytest.mark.parametrize(
    ("command", "status"),
    [("models >&-", 2), ("models -o out >&-", 0), ("derive - <&-", 2), ("derive absent 2>&-", 2)],
)
def test_closed_streams(examples, command, status):
    done = subprocess.run(["sh", "-c", f'"$@" {command}', "sh", *COMMAND], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (status, "")
    assert "Traceback" not in done.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="Other systems refuse such names")
@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("methylation.csv", "prove {}"),
        ("methylation.csv", "derive {} --what stationary --json"),
        ("lecture_Q.txt", "eval {} -t 1 --plot a.svg"),
        ("lecture_Q.txt", "scores {} -t 0.1 --plot a.png"),
        ("five_states.csv", "chain {} --plot a.pdf"),
        ("lecture_Q.txt", "likelihood primates.phy primates.nwk -m {}"),
    ],
)
def test_a_latin_1_file_name(cli, examples, source, command):
    name = os.fsdecode(b"donn\xe9es")
    shutil.copy(source, name)
    status, _, err = cli(*command.format(name).split(), "-o", f"{name}.out")
    assert status == 0, err
    assert (examples / f"{name}.out").read_text("utf-8")


@pytest.mark.parametrize("style", ["table", "csv", "phylip", "json"])
def test_distances_are_streamed(cli, examples, monkeypatch, style):
    count = 300
    names = tuple(f"s{k}" for k in range(count))
    square = np.random.default_rng(1).random((count, count))
    square[square < 0.3] = np.inf
    result = rs.Distances(names, square, square, np.ones_like(square), "any", {})
    monkeypatch.setattr("ratesym.cli.distance.distances", lambda *_: result)
    tracemalloc.start()
    status = cli("distance", "-", "-m", "LogDet", "--format", style, "-o", "out")[0]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert status == 0
    assert peak < square.nbytes < (examples / "out").stat().st_size
    if style == "json":
        assert (
            len(json.loads((examples / "out").read_text())["saturated"]) == np.triu(np.isinf(square), 1).sum()
        )


def test_long_names_for_phylip(cli, examples):
    names = ["Homo_sapiens_1", "Homo_sapiens_2", "Homo_sap_1", "Pongo(é)", "Hylobates_lar"]
    alignment = rs.Alignment(names, rs.read_alignment("primates.phy").sequences)
    (examples / "a.fasta").write_text(alignment.fasta(), "utf-8")
    _, out, err = cli("distance", "a.fasta", "-m", "K80", "--format", "phylip")
    assert [line.split()[0] for line in out.splitlines()[1:]] == names
    assert "neighbor, cannot read" in err
    err = cli("distance", "a.fasta", "-m", "K80", "--format", "phylip-strict", "-o", "infile")[2]
    short = [line[:10].strip() for line in (examples / "infile").read_text("ascii").splitlines()[1:]]
    assert short == ["Homo_sap_2", "Homo_sap_3", "Homo_sap_1", "Pongo___", "Hylobates_"]
    assert "Homo_sap_3 is Homo_sapiens_2" in err
    if shutil.which("phylip"):
        subprocess.run(["phylip", "neighbor"], input=b"Y\n", check=True, capture_output=True)
        theirs = rs.read_tree(examples / "outtree")
        ours = rs.neighbour_joining(rs.distances(alignment, "K80"))
        assert set(theirs.tip_names) == set(short)
        assert sum(theirs.lengths[1:]) == pytest.approx(sum(ours.lengths[1:]), abs=1e-4)
