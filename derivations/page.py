"""Writes a Markdown page beside the script that calls it."""

import sys
from pathlib import Path


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def display_math(latex):
    return f"$$\n{latex}\n$$"


def matrix(labels, values, style=".4f"):
    rows = ([label, *(format(x, style) for x in row)] for label, row in zip(labels, values, strict=True))
    return table(["", *labels], rows)


def code(script):
    """The lines between the script's two marks, with their imports, so that a page shows what made it."""
    _, lines, _ = Path(script).read_text(encoding="utf-8").split("# ---\n")
    imports = ["import sympy"] * ("sympy." in lines) + ["import ratesym as rs"]
    return "\n".join(["```python", *imports, lines.strip(), "```"])


def checked(formula):
    """The formula, with what its certificate proves."""
    if not formula.check():
        raise SystemExit(f"The certificate failed: {formula.title}")
    summary = formula.certificate.summary
    return f"{formula.markdown()}\n\n{summary[0].upper()}{summary[1:]}."


def write(script, title, *blocks):
    """A folder on the command line receives the page instead."""
    script = Path(script)
    folder = Path(sys.argv[1]) if len(sys.argv) > 1 else script.parent
    credit = f"This page is written by [{script.name}]({script.name})."
    text = "\n\n".join([f"# {title}", *blocks, credit])
    (folder / f"{script.stem}.md").write_text(text + "\n", encoding="utf-8")


def derived(formula, heading=None):
    """The formula's worked derivation, once every step has been checked."""
    steps = formula.steps()
    if not steps.check():
        raise SystemExit(f"A step failed its check: {formula.title}")
    title, body = steps.markdown().split("\n", 1)
    return f"{title if heading is None else f'## {heading}'}\n{body}"
