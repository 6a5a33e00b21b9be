import re
import shlex
import shutil
import subprocess
import sys

import pytest
from oracles import ROOT


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_readme_runs_from_an_installed_copy(source, tmp_path):
    """Under the Python that runs the tests, in a new environment outside the checkout."""

    def run(program, *arguments):
        subprocess.run([tmp_path / "env/bin" / program, *arguments], cwd=tmp_path, check=True)

    subprocess.run([sys.executable, "-m", "venv", tmp_path / "env"], check=True)
    target = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run("pip", "wheel", "--quiet", "--no-deps", ROOT)
        target = next(tmp_path.glob("*.whl")).as_uri()
    run("pip", "install", "--quiet", target, "matplotlib")
    # The stub holds the public names, and the marker lets type checkers read it.
    (package,) = tmp_path.glob("env/lib/*/site-packages/ratesym")
    assert {"py.typed"} <= {path.name for path in package.iterdir()}
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    text = (ROOT / "README.md").read_text(encoding="utf-8")
    commands = re.findall(r"^\$ ratesym (.*)", text, re.MULTILINE)
    assert len(commands) > 3
    for command in commands:
        run("ratesym", *shlex.split(command, comments=True))
    (tmp_path / "session.txt").write_text(
        "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL)), "utf-8"
    )
    run("python", "-m", "doctest", "-o", "ELLIPSIS", "session.txt")
