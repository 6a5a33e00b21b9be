import doctest
import re
import shlex
import subprocess
import sys

import pytest
from github_math import altered_by_github
from oracles import ROOT

SCRIPTS = sorted(set((ROOT / "derivations").glob("*.py")) - {ROOT / "derivations" / "page.py"})
MANUAL = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
DERIVATIONS = sorted((ROOT / "derivations").glob("*.md"))
OPTIONS = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


@pytest.mark.parametrize("script", SCRIPTS, ids=lambda path: path.stem)
def test_derivation_page_is_current_and_indexed(script, tmp_path):
    subprocess.run([sys.executable, script, tmp_path], check=True)
    page = script.with_suffix(".md")
    assert (tmp_path / page.name).read_text(encoding="utf-8") == page.read_text(encoding="utf-8")
    assert f"({page.name})" in (page.parent / "README.md").read_text(encoding="utf-8")


@pytest.mark.filterwarnings("ignore::ratesym.RatesymNotice")
@pytest.mark.parametrize("page", MANUAL, ids=lambda path: path.stem)
def test_examples_in_the_manual(page, cli, tmp_path, monkeypatch):
    """Python sessions must match. Commands must succeed, and print any lines shown below them."""
    text = page.read_text(encoding="utf-8")
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    monkeypatch.chdir(tmp_path)
    for block in re.findall(r"```console\n(.*?)```", text, re.DOTALL):
        for command, shown in re.findall(r"^\$ ratesym (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
            status, out, err = cli(*shlex.split(command, comments=True))
            assert status == 0, err
            assert {line.rstrip() for line in shown.splitlines()} - {"…", ""} <= set(out.splitlines())
    sessions = "\n".join(re.findall(r"```pycon\n(.*?)```", text, re.DOTALL))
    test = doctest.DocTestParser().get_doctest(sessions, {}, page.name, str(page), 0)
    assert doctest.DocTestRunner(optionflags=OPTIONS).run(test).failed == 0


@pytest.mark.parametrize("page", [*MANUAL, *DERIVATIONS], ids=lambda path: str(path.relative_to(ROOT)))
def test_github_leaves_the_mathematics_alone(page):
    assert altered_by_github(page.read_text(encoding="utf-8")) == []
