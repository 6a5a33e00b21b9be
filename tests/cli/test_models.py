import json
import subprocess
import sys

import pytest
from oracles import CASES, ROOT, assert_entrywise, example, expm

OWN = ROOT / "examples" / "methylation.csv"


def test_models_lists_what_can_be_built(cli):
    names = [entry["name"] for entry in json.loads(cli("models", "--json")[1])["models"]]
    assert {"HKY85", "UNREST", "LG"} <= set(names)
    assert "Tamura & Nei" in cli("models")[1]


@pytest.mark.parametrize(
    "what", ["transition", "stationary", "rates", "scale", "eigenvalues", "holding-times", "jump-chain"]
)
@pytest.mark.parametrize("model", ["hky", OWN])
def test_derive(cli, model, what):
    status, out, err = cli("derive", model, "--what", what, "--check")
    assert (status, " = " in out, "checked exactly" in err) == (0, True, True)


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("JC69 --what distance", "d = -3·log(1 - 4·p/3)/4"),
        ("JC69+G --what variance", "Var = "),
        ("LogDet", "d = -log("),
        ("JC69 --diff t --diff t", "-4·exp(-4·t/3)/9"),
        ("K80 --what ts-tv", "R = κ/2"),
        ("JC69 --what time-to-identity", "log("),
        ("K80 --what counts --of AG,GA", "A→G, G→A"),
        ("K80 --what dwell-times --of AG", "spent in A, G"),
        ("JC69 --what pattern --of (A,C)", "1/16"),
        ("JC69 --covarion --what stationary", "A_on is (A, on)"),
        ("MG94 --code 2 --what stationary", "TGA"),
        ("LG --format c", "void lg_transition(double t, double *out)"),
        ("012345 --format julia --name p", "function p("),
    ],
)
def test_derive_more(cli, arguments, shown):
    status, out, _ = cli("derive", *arguments.split(), "--check")
    assert (status, shown in out) == (0, True)


@pytest.mark.parametrize(
    ("arguments", "key"),
    [
        ("HKY --lumpable AG/CT", "lumpable"),
        ("K80 --special-case-of GTR", "special_case"),
        ("F81 --lie-closed", "lie_closed"),
    ],
)
def test_other_proofs(cli, arguments, key):
    assert json.loads(cli("prove", *arguments.split(), "--json")[1])[key] is True


def test_derive_options(cli):
    assert "exp(-4·t)" in cli("derive", "K80", "--unscaled")[1]
    assert "exp(-4·μ·t/3)" in cli("derive", "K80", "--set", "kappa=1", "--rate", "mu")[1]
    assert json.loads(cli("derive", "JC", "--json")[1])["formula"][0][1] == "1/4 - exp(-4*t/3)/4"
    assert cli("derive", "JC", "--format", "latex")[1].startswith(r"\documentclass")


@pytest.mark.parametrize(
    ("model", "answer", "conditions"),
    [("GTR", True, 0), ("UNREST", None, 3), (CASES / "long-time-nan/Q.csv", False, 0)],
)
def test_prove(cli, model, answer, conditions):
    result = json.loads(cli("prove", model, "--json")[1])
    assert (result["reversible"], len(result["conditions"]), bool(result["notes"])) == (
        answer,
        conditions,
        answer is None,
    )


def test_eval(cli):
    result = json.loads(
        cli("eval", "HKY85", "-t", "1/4", "--set", "kappa=2", "--set", "pi=0.125,0.125,0.25,0.5", "--json")[1]
    )
    values = {"kappa": 2, "pi_A": 0.125, "pi_C": 0.125, "pi_G": 0.25, "pi_T": 0.5}
    assert (result["states"], result["stationary"]) == (list("ACGT"), [0.125, 0.125, 0.25, 0.5])
    assert_entrywise(result["transition"], expm(example("HKY85"), 0.25, values))
    # 1/4 + 3/4·exp(-4)
    assert "0.263736729166550635220288515955" in cli("eval", "JC", "-t", "3", "--digits", "30")[1]
    assert (
        json.loads(cli("eval", "LG", "-t", "1", "--set", "pi=" + ",".join(["0.05"] * 20), "--json")[1])[
            "stationary"
        ]
        == [0.05] * 20
    )


@pytest.mark.parametrize(("name", "start"), [("p.png", b"\x89PNG"), ("p.svg", b"<?xml")])
def test_plot(cli, tmp_path, name, start):
    assert (
        cli(
            "eval", OWN, "--set", "gain=1", "--set", "loss=2", "--set", "repair=3", "--plot", tmp_path / name
        )[0]
        == 0
    )
    assert (tmp_path / name).read_bytes().startswith(start)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("derive nonesuch", "no model called"),
        ("derive absent.csv", "No such file"),
        ("derive LG", "no closed form"),
        ("derive K80 --set kappa", "NAME=VALUE"),
        ("eval K80 -t 1", "No value was given for kappa"),
        ("eval JC", "Give a time"),
        ("eval JC -t soon", "not a finite number"),
        ("eval JC -t -1", "negative"),
        ("eval JC -t 1 --digits 0", "digits"),
        ("eval JC -t 1 --plot x.docx", "picture format"),
        ("eval JC -t 1 -o absent/x.txt", "Cannot write"),
    ],
)
def test_bad_input_exits_with_2(cli, arguments, message):
    status, out, err = cli(*arguments.split())
    assert (status, out) == (2, "")
    assert message in err


def test_a_failure_leaves_the_output_file_whole(cli, tmp_path):
    path = tmp_path / "out.txt"
    assert cli("derive", "JC69", "-o", path)[:2] == (0, "")
    before = path.read_text(encoding="utf-8")
    assert cli("derive", "LG", "-o", path)[0] == 2
    assert (path.read_text(encoding="utf-8"), list(tmp_path.iterdir())) == (before, [path])


def test_standard_input_and_notices():
    command = [sys.executable, "-m", "ratesym", "eval", "-", "-t", "1e9", "--json"]
    run = subprocess.run(command, input="-1 3\n1 -3\n", capture_output=True, text=True, check=True)
    assert json.loads(run.stdout)["stationary"] == [0.75, 0.25]
    assert "transposed" in run.stderr
