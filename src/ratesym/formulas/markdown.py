"""Prose and mathematics in a form that GitHub, notebooks and MyST all render.

Only `$$` is common to the three, and GitHub reads what stands inside it as Markdown before it reads it as
LaTeX. So the LaTeX must hold nothing that Markdown would change.
"""

import re

# Markdown drops a backslash before punctuation, so each such command is replaced by one made of letters.
_COMMANDS = {
    "\\\\": r"\cr ",
    r"\,": r"\thinspace ",
    r"\:": r"\ ",
    r"\;": r"\ ",
    r"\!": r"\negthinspace ",
    r"\{": r"\lbrace ",
    r"\}": r"\rbrace ",
    r"\|": r"\Vert ",
    r"\_": r"\underline{\enspace}",
    # MathJax and KaTeX share no command for these, so their full-width forms stand in.
    r"\#": r"\text{＃}",
    r"\$": r"\text{＄}",
    r"\%": r"\text{％}",
    r"\&": r"\text{＆}",
    # GitHub refuses this one.
    r"\operatorname": r"\mathrm",
}
# These would start emphasis, HTML, code or a link.
_MARKUP = {"*": r"\ast ", "<": r"\lt ", ">": r"\gt ", "`": r"\text{‘}", "](": "] ("}
_REPLACEMENTS = _COMMANDS | _MARKUP
_REPLACED = re.compile("|".join(map(re.escape, _REPLACEMENTS)))


def _protected(latex: str) -> str:
    latex = _REPLACED.sub(lambda found: _REPLACEMENTS[found[0]], latex)
    # An underscore cannot open emphasis after a letter or digit, or before a space.
    latex = re.sub(r"(?<![A-Za-z0-9])_", "_ ", latex)
    # A sign and a space at the start of a line would begin a list.
    latex = re.sub(r"(?m)^ *([-+]) +", r"\1", latex)
    # Markdown drops the spaces at both ends of a line.
    return re.sub(r"(?m)^ +|(?<!\\) +$", "", latex)


def display_math(latex: str) -> str:
    """A paragraph of displayed mathematics."""
    return f"$$\n{_protected(latex)}\n$$"


def prose(text: str) -> str:
    """Text that is shown as it is, whatever characters it has."""
    return re.sub(r"([\\`*_\[\]<>$|&#~])", r"\\\1", text)
