"""What happens to a real process when input is too large or its surroundings fail."""

import os
import resource
import signal
import subprocess
import sys

import pytest
from oracles import ROOT

COMMAND = [sys.executable, "-m", "ratesym"]
COMPILED = [
    sys.executable,
    "-c",
    "import ratesym; print(ratesym.model('K80').stationary().lambdify(compiled=True)()[0])",
]


def limited(kind, most):
    def apply():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(kind, (most, most))

    return apply


def run(*arguments, **options):
    return subprocess.run(
        [*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=60, **options
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("*,9**9**9\n1,*", "exponent"),
        ("*," + "(" * 500 + "1" + ")" * 500 + "\n1,*", "nested"),
        (
            "\n".join(",".join("*" if i == j else f"q{i}_{j}" for j in range(20)) for i in range(20)),
            "no closed form",
        ),
    ],
    ids=["tower", "brackets", "20 symbolic states"],
)
def test_refusals_fit_in_little_memory(text, message):
    done = run("derive", "-", input=text, preexec_fn=limited(resource.RLIMIT_DATA, 2 * 10**9))
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_a_full_disk_leaves_the_old_file(tmp_path):
    (path := tmp_path / "out").write_text("before")
    done = run("derive", "GTR", "-o", path, preexec_fn=limited(resource.RLIMIT_FSIZE, 100))
    assert (done.returncode, "Cannot write" in done.stderr) == (2, True)
    assert (path.read_text(), list(tmp_path.iterdir())) == ("before", [path])


@pytest.mark.parametrize("command", ["models", "models -o /dev/stdout", "--version"])
def test_a_closed_pipe_is_quiet(command):
    with subprocess.Popen(
        [*COMMAND, *command.split()], stdout=subprocess.PIPE, stderr=subprocess.PIPE
    ) as process:
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


def test_small_jobs_compile_nothing(tmp_path):
    examples, cold = ROOT / "examples", os.environ | {"XDG_CACHE_HOME": str(tmp_path)}
    for arguments in [
        ("likelihood", examples / "primates.phy", examples / "primates.nwk", "-m", "HKY85"),
        ("align", examples / "globin_pair.fasta", "--shuffles", 0),
        ("distance", examples / "primates.phy", "-m", "GTR"),
    ]:
        assert run(*arguments, env=cold).returncode == 0
    assert not list(tmp_path.rglob("ratesym_kernel*"))


def test_a_shared_damaged_or_unwritable_cache_only_costs_time(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    together = [subprocess.Popen(COMPILED, stdout=subprocess.PIPE) for _ in range(2)]
    assert [process.communicate()[0] for process in together] == [b"0.25\n"] * 2
    (code,) = tmp_path.rglob("*.nbc")
    whole = code.read_bytes()
    start = whole.index(b"\x7fELF") + 100 if b"\x7fELF" in whole else len(whole) // 4
    code.write_bytes(damaged := whole[:start] + bytes(2000) + whole[start + 2000 :])  # It still unpickles.
    assert subprocess.check_output(COMPILED) == b"0.25\n"
    mended = code.stat().st_mtime_ns
    assert code.read_bytes() != damaged
    assert (subprocess.check_output(COMPILED), code.stat().st_mtime_ns) == (b"0.25\n", mended)
    monkeypatch.setenv("XDG_CACHE_HOME", __file__)
    assert subprocess.check_output(COMPILED) == b"0.25\n"


@pytest.mark.parametrize(
    "command",
    ["distance primates.phy -m HKY85", "likelihood primates.phy primates.nwk -m HKY85+G4"],
)
def test_five_sequences_fit_in_two_gigabytes_of_addresses(command):
    done = run(*command.split(), cwd=ROOT / "examples", preexec_fn=limited(resource.RLIMIT_AS, 2_048_000_000))
    assert done.returncode == 0, done.stderr


def test_ctrl_c_ends_a_compilation_at_once(tmp_path):
    command = [*COMMAND, "tree", ROOT / "examples/primates.phy", "-m", "JC69", "--bootstrap", "10000"]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        assert "Compiling" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert (process.stderr.read(), process.wait()) == ("", 130)
    assert not list(tmp_path.rglob("*.nbc"))


def test_kernels_run_though_numba_is_disabled(tmp_path):
    environment = os.environ | {"NUMBA_DISABLE_JIT": "1", "XDG_CACHE_HOME": str(tmp_path)}
    assert subprocess.check_output(COMPILED, env=environment) == b"0.25\n"
