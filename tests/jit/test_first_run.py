"""What a job compiles when the cache is empty, and that compiling changes no result."""

import os
import subprocess
import sys

import numpy as np
import pytest
from oracles import ROOT

import ratesym as rs
from ratesym.jit.compiling import JitFunction
from ratesym.jit.markers import uncompiled_as
from ratesym.phylo.likelihood import engine
from ratesym.phylo.parsimony import search as parsimony
from ratesym.significance.shuffle_kernel import permute, shuffle

PRIMATES = ROOT / "examples/primates.phy"
SMALL_JOBS = """
import sys
import ratesym as rs
from ratesym.cli.main import main
main("tree examples/primates.phy -m HKY85+G4".split())
main("compare examples/primates.phy examples/primates.nwk K80 GTR+G4".split())
rs.likelihood("examples/primates.phy", "examples/primates.nwk", "HKY85")
assert "numba" not in sys.modules
"""


def run_with_cache(folder, *arguments):
    environment = os.environ | {"XDG_CACHE_HOME": str(folder)}
    command = [sys.executable, *arguments]
    return subprocess.run(command, env=environment, cwd=ROOT, capture_output=True, text=True, check=True)


def test_small_tree_jobs_compile_nothing(tmp_path):
    run = run_with_cache(tmp_path, "-c", SMALL_JOBS)
    assert "-2621.0458" in run.stdout
    assert "Compiling" not in run.stderr


@pytest.mark.slow
def test_a_small_alignment_compiles_one_kernel(tmp_path):
    code = "from ratesym.cli.main import main; main(['align', 'examples/globin_pair.fasta'])"
    assert run_with_cache(tmp_path, "-c", code).stderr.count("Compiling") == 1
    assert len(list(tmp_path.rglob("ratesym_kernel_*.py"))) == 1


def doubled(x):
    return 2 * x


def test_the_notice_appears_once_for_several_kernels_and_threads(tmp_path, monkeypatch, caplog):
    from ratesym.core.parallel import in_threads
    from ratesym.jit import dispatchers

    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    dispatchers._announced.clear()
    kernels = [JitFunction(doubled, f"{kind}({kind})") for kind in ("int64", "float64")]
    with caplog.at_level("INFO", "ratesym"):
        assert list(in_threads(lambda kernel: kernel.compiled()(4), kernels, 2)) == [8, 8]
    assert caplog.text.count("Compiling") == 1


@pytest.mark.parametrize(("seconds", "runs_before"), [(1.35, 5), (0.25, 20)])
def test_repeated_jobs_compile_in_the_end_if_that_would_help(tmp_path, monkeypatch, seconds, runs_before):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    runs = [JitFunction(doubled, patience=0.1, first_patience=5.5).repays(seconds) for _ in range(20)]
    assert runs == [False] * runs_before + [True] * (20 - runs_before)


def test_work_ahead_decides_but_is_not_counted(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    kernel = JitFunction(doubled, first_patience=5.0)
    assert [kernel.repays(0.1, ahead) for ahead in (4.0, 4.0, 6.0)] == [False, False, True]


@uncompiled_as(lambda x: -1 if x else NotImplemented)
def successor(x):
    return x + 1


def calls_successor(x):
    return successor(x)


def test_a_stand_in_may_decline_and_is_never_compiled():
    assert [calls_successor(0), calls_successor(5)] == [1, -1]
    assert JitFunction(calls_successor, "int64(int64)").compiled()(5) == 6


@pytest.mark.parametrize("window", [2, 7, 29, 50])
def test_a_seed_shuffles_alike_on_arrays_and_in_loops(window):
    sequence = np.arange(29, dtype=np.uint8)
    found, expected = np.tile(sequence, (2, 5, 1))
    permute(sequence, window, np.random.default_rng(1), found)
    rng = np.random.default_rng(1)
    for row in expected:
        for start in range(0, len(row), window):
            shuffle(row[start : start + window], rng)
    assert (found == expected).all()


def both_ways(monkeypatch, job):
    """The job's result uncompiled, and then compiled."""
    for is_compiled in (False, True):
        with monkeypatch.context() as patch:
            for kernel in (engine._KERNELS, parsimony._KERNEL):
                patch.setattr(kernel, "repays", lambda *_, answer=is_compiled: answer)
                if not is_compiled:
                    patch.setattr(kernel, "machine_code", None)
            yield job()


@pytest.mark.parametrize("model", ["HKY85+I+G4", "UNREST"])
def test_compiling_changes_no_tree(monkeypatch, model):
    plain, compiled = both_ways(monkeypatch, lambda: rs.find_tree(PRIMATES, model, patience=2))
    assert plain.tree.labels == compiled.tree.labels
    assert plain.tree.parents == compiled.tree.parents
    assert plain.tree.lengths[1:] == pytest.approx(compiled.tree.lengths[1:], abs=1e-6)
    assert plain.log_likelihood == pytest.approx(compiled.log_likelihood, abs=1e-6)
