"""The lines around a table. Those that could change its numbers are never skipped."""

import re
from collections.abc import Collection, Iterable

from ratesym.core.errors import RatesymError, shortened
from ratesym.core.names import GREEK
from ratesym.io.numerals import NUMBER

_VALUE = rf"(?<![\w.:/-])[-+]?(?>{NUMBER})(?![\w:/-]|\.\d)"
_SETTING = re.compile(rf"([^\W\d]\w*)\s*(?:=|<-|:=)\s*[-+(\[{{c]*{NUMBER}")
# Code that goes on to change the matrix, or to name its states.
_CHANGE = re.compile(r"\b(\w+)\s*(?:=|<-).*\b\1\b|[*/+-]=|(?:[\[(][\d\s,:]+[\])]|names\(\w+\))\s*(?:=|<-)")
_COSTS = re.compile(r"(?i)(?<![a-z])(gaps?|open(ing)?|ext(end|ension)?|existence|penalt(y|ies))(?![a-z])")
_FREQUENCIES = re.compile(
    r"(?i)(?<![a-z])(pi|π|freqs?|frequenc(y|ies)|background|stationary|equilibrium)(?![a-z])"
)
_SCALE = re.compile(
    r"(?i)(?<![a-z\d])[x*/]\s*(?:10(?!\d*\s*[x*])|1\.?0*e)|\b10\s*(?:\^|\*\*|[⁻¹²³⁴-⁹])|\b1(?:\.0*)?e[-+]?\d|%|‰"
    r"|\b(?:per ?cent|per (?:10+|thousand|million)\b|out of \d|(?:multipl\w+|divided?|scaled?) by|times 10)"
    r"|\b(?:hundred|thousand|million)ths?\b|\be-\d|\b(?:scale|factor|multiplier)\b\D{0,12}\d"
)


_PROSE = re.compile(r"[^\W\d_]{3,}")
_NUMBERED_TITLE = re.compile(r"(?i)\b(?:table|figure|fig|version|section|eq|equation)\.? ?[\d.]+")


def refuse_scale(lines: Iterable[tuple[int, str]]) -> None:
    """For comments and headings, which may say anything but that the entries are scaled."""
    refuse_unread([(number, line) for number, line in lines if _SCALE.search(line)], (), has_scale=True)


def _is_mathematics(line: str) -> bool:
    """Such as "/ 3" or "Q^T =". A date, a name such as Q1, and "Q =" are not."""
    if any(word not in GREEK for word in _PROSE.findall(line)):
        return False
    undated = re.sub(r"\d+[/.]\d+[/.]\d+", "", line)
    return bool(re.search(r"[*/^]\s*[\w({]|[\w)]\s*[*/']|=\s*[^\s=]", undated)) or line.strip(" \\") in GREEK


def refuse_unread(lines: Iterable[tuple[int, str]], names: Collection[str], has_scale: bool) -> None:
    """`names` are the table's parameters. `has_scale` says whether a common factor would matter."""
    for number, line in lines:
        if repair := _repair(line, names, has_scale):
            shown = shortened(" ".join(line.split()).strip(",; "))
            raise RatesymError(
                f"Line {number}, '{shown}', is not part of the table, but could change it. {repair}"
            )


def _repair(line: str, names: Collection[str], has_scale: bool) -> str | None:
    values = re.findall(_VALUE, _NUMBERED_TITLE.sub("", line))
    words = re.findall(r"[^\W\d]\w+", line)
    settings = _SETTING.findall(line)
    if values and _COSTS.search(line):
        return "Remove it, and give gap costs as options."
    if len(values) > 1 and _FREQUENCIES.search(line):
        return "Remove it, and put the frequencies into the table or give them as an option."
    if has_scale and _SCALE.search(line):
        return "Multiply the entries by any factor, and remove the line."
    if any(name in names for name in settings) or (settings and set(words) <= {*settings, "c"}):
        return "Put the values into the table or give them as options, and remove the line."
    if (_CHANGE.search(line) and "diag" not in line) or _is_mathematics(line):
        return "Write out the matrix as it finally is, and remove the line."
    decimals = [value for value in values if not value.isdigit()]
    if len(decimals) >= max(len(words), 1) or len(values) > len(words) + 1:
        return "Remove it, or keep it in a file of its own."
    return None
