"""A labelled table of scores: NCBI's format, a spreadsheet's, or an object in memory."""

import math
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy

from ratesym.core.errors import RatesymError, notify, shortened
from ratesym.data.alphabets import default_states
from ratesym.data.tables import unlabelled
from ratesym.io.numerals import NUMBER
from ratesym.io.tables import parse_table

_STOP = "stop_codon"
_FREQUENCY = rf"\b([A-Za-z])\b[\s=:,;]+({NUMBER})"
_BACKGROUND = re.compile(
    rf"(?i)[\s#]*(?:freqs?|(?:background )?frequencies|background)\b[\s:=,;]*((?:{_FREQUENCY}[\s,;]*)+)$"
)


def table_of(given: Any) -> tuple[list[str], Any]:
    """From Biopython's Array, a pandas table, a dict by pairs of letters, or an array in the usual order."""
    given, labels = unlabelled(given, getattr(given, "alphabet", None))
    with suppress(TypeError, ValueError, KeyError):
        if isinstance(given, Mapping):  # One half serves for a symmetric table.
            labels = list(dict.fromkeys(letter for pair in given for letter in pair))
            pairs = {tuple(pair)[::-1]: score for pair, score in given.items()} | {
                tuple(p): s for p, s in given.items()
            }
            given = [[pairs[a, b] for b in labels] for a in labels]
        table = numpy.array(given, float)
        if table.ndim == 2 and len(table) == table.shape[1]:
            table = numpy.where(numpy.isnan(table), table.T, table)
        if table.ndim == 2 and len(table) == table.shape[1] > 1 and numpy.isfinite(table).all():
            return list(map(str, labels or default_states(len(table)))), table
    raise RatesymError(
        f"Expected a name, a file or a square table of finite scores, not {shortened(repr(given))}."
    )


def stated_background(text: str) -> dict[str, str]:
    """The frequencies on lines such as `# Background: A=0.3 …` or RepeatMasker's `FREQS A 0.3 …`."""
    stated: dict[str, str] = {}
    for line in text.splitlines():
        if ours := re.match(r"# Background: (.*)", line):
            stated |= {
                letter: frequency for letter, _, frequency in (p.rpartition("=") for p in ours[1].split())
            }
        elif theirs := _BACKGROUND.match(line):
            stated |= {letter.upper(): frequency for letter, frequency in re.findall(_FREQUENCY, theirs[1])}
    return stated


def parse_scores(text: str) -> tuple[list[str], Any]:
    # Comments go, unless they are NumPy's header of letters. The stop letter must not pass for an entry.
    lines = ["" if _BACKGROUND.match(line) else line for line in text.splitlines()]
    for line in lines:
        if re.match(r"(?i)\s*#.*(gap.?(open|exist|cost|penalt)\D{0,20}\d|last -[ab] ?\d)", line):
            notify(f"The comment '{shortened(line.strip())}' is not used. Give gap costs as options.")
    bare = re.sub(r"^[ \t]*#.*(?:\w{4}|[=:]).*", "", "\n".join(lines), flags=re.MULTILINE)
    marked = re.sub(r"(?<![\w*])(?<!e[-+]\d\d )\*(?![\w*])", _STOP, bare) if "[" not in bare else bare
    table = parse_table(marked, is_symmetric=True)
    labels = ["*" if label == _STOP else label for label in table.labels]
    if "# Background: " not in text and len({label.upper() for label in labels}) == len(labels):
        labels = [label.upper() if len(label) == 1 else label for label in labels]
    for row, cells in zip(labels, table.cells, strict=True):
        for column, cell in zip(labels, cells, strict=True):
            if not re.fullmatch(rf"[-+]?{NUMBER}", cell) or not math.isfinite(float(cell)):
                raise RatesymError(
                    f"Row {row}, column {column}: {shortened(repr(cell))} is not a finite number."
                )
    return labels, numpy.array(table.cells, float)


def parse_frequencies(text: str, alphabet: tuple[str, ...]) -> dict[str, str]:
    """Lines that hold a letter and its frequency, in either order. Other lines are passed over."""
    letters = {x.upper(): x for x in alphabet} | {x: x for x in alphabet}
    frequencies = {}
    for line in text.splitlines():
        words = re.findall(r'[^\s,;:="%]+', re.sub(r"(?<=\d),(?=\d)", ".", line))
        for letter, frequency in (words, words[::-1]) if len(words) == 2 else ():
            if letter := letters.get(letter) or letters.get(letter.upper()):
                if letter in frequencies:
                    raise RatesymError(f"The background has {letter} twice.")
                frequencies[letter] = frequency
                break
    return frequencies
