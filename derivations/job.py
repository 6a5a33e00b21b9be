"""Shows a few lines of a script on its page, so that the page has the code that made it."""

from pathlib import Path


def code(script):
    """The lines between the script's two marks, with the imports that they need."""
    _, lines, _ = Path(script).read_text(encoding="utf-8").split("# ---\n")
    imports = ["import sympy"] * ("sympy." in lines) + ["import ratesym as rs"]
    return "\n".join(["```python", *imports, lines.strip(), "```"])
