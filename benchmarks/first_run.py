"""Each example of the README and the tutorial with an empty compile cache, in imports of sympy.

Run `python benchmarks/first_run.py [WORD]`. A word picks the examples that contain it. It is CPU time,
with bytecode cached. A Python block runs after the blocks before it on its page, and their time is included.
"""

import doctest
import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from timing import run_measured

ROOT = Path(__file__).resolve().parent.parent
PAGES = ("README.md", "docs/tutorial.md")
LIMIT = 12
ROUNDS = 2


def examples(page):
    """The label and the command of each example, in order."""
    source = ""
    for kind, block in re.findall(r"```(console|pycon)\n(.*?)```", (ROOT / page).read_text("utf-8"), re.S):
        if kind == "pycon":
            lines = [example.source for example in doctest.DocTestParser().get_examples(block)]
            source += "".join(lines)
            yield f"Python, up to {lines[-1][:40].strip()}…", [sys.executable, "-c", source]
        else:
            for line in re.findall(r"^\$ (ratesym .*)", block, re.M):
                yield line, [Path(sys.executable).with_name("ratesym"), *shlex.split(line, comments=True)[1:]]


def with_empty_cache(command):
    """The CPU time, and how many kernels were compiled."""
    with tempfile.TemporaryDirectory() as cache:
        os.environ["XDG_CACHE_HOME"] = cache
        return run_measured(*command).cpu_seconds, len(list(Path(cache).rglob("ratesym_kernel_*.py")))


def main(word=""):
    print("| Example | Seconds | Imports of sympy | Kernels compiled |\n|---|---|---|---|")
    worst = 0
    for label, command in (example for page in PAGES for example in examples(page)):
        if word not in label:
            if "-o" in command:  # A later example may read its file.
                with_empty_cache(command)
            continue
        imports = []
        runs = []
        for _ in range(ROUNDS):  # The first round also writes the bytecode.
            imports.append(run_measured(sys.executable, "-c", "import sympy").cpu_seconds)
            runs.append(with_empty_cache(command))
        seconds, kernels = min(runs)
        worst = max(worst, seconds / min(imports))
        print(f"| `{label}` | {seconds:.2f} | {seconds / min(imports):.1f} | {kernels} |", flush=True)
    return f"An example took more than {LIMIT} imports." if worst > LIMIT else 0


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
        os.environ.setdefault("PYTHONPYCACHEPREFIX", f"{folder}/bytecode")
        shutil.copytree(ROOT / "examples", f"{folder}/examples")
        os.chdir(folder)
        sys.exit(main(*sys.argv[1:]))
