"""Names of parameters: as keywords, in Greek, and kept apart from abbreviations."""

import keyword
import re
import unicodedata
from collections.abc import Iterable

GREEK = {
    unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda"): letter
    for letter in "αβγδεζηθικλμνξπρστυφχψω"
}
GREEK |= {name.title(): letter.upper() for name, letter in GREEK.items() if letter in "γδθλξπσφψω"}
# For abbreviations whose usual letters the user has taken.
SPARE_LETTERS = ("y", "z", "zeta", "xi", "chi", "psi")
_SPELLED = {ord(letter): name for name, letter in GREEK.items()}
_BEFORE_GREEK = re.compile(rf"(?<!\w)\\(?=(?:{'|'.join(GREEK)})(?![A-Za-z]))")


def spelled(name: str) -> str:
    """The name with its Greek letters spelt out, and without LaTeX's marks: κ_{R} is kappa_R."""
    return unmarked(unicodedata.normalize("NFKC", name)).translate(_SPELLED)


def unmarked(text: str) -> str:
    """Without LaTeX's braces around a subscript, or its backslash before a Greek letter."""
    return _BEFORE_GREEK.sub("", re.sub(r"_\{(\w+)\}", r"_\1", text))


def keyword_for(name: str) -> str:
    """The name as a Python keyword argument."""
    word = "".join(c if f"_{c}".isidentifier() else "_" for c in unicodedata.normalize("NFKC", name))
    if not word.isidentifier():
        word = f"_{word}"
    return f"{word}_" if keyword.iskeyword(word) else word


def look(name: str) -> str:
    """The same for names that would be printed alike, such as k1 and k_1."""
    return re.sub(r"(?<=[^\W\d_])_(?=\d+'*$)", "", spelled(name))


def joined(labels: tuple[str, ...]) -> str:
    """State labels as one subscript."""
    return ("" if all(len(label) == 1 for label in labels) else ",").join(labels)


def derivative_name(name: str, variable: str) -> str:
    return f"∂{variable} {name}"


def natural_order(name: str) -> list[tuple[int, str]]:
    """A sort key that puts k2 before k10."""
    return [(len(part) if part.isdigit() else 0, part) for part in re.split(r"(\d+)", name)]


def _head(name: str) -> str:
    """The name without its subscript, however that is typed: q for q12, q_AC and qAC."""
    return re.split(r"[_\d]|(?<=[a-z])[A-Z]", spelled(name))[0]


class Namer:
    """Hands out names that look like none in use."""

    def __init__(self, taken: Iterable[str]) -> None:
        self._taken = {look(name) for name in taken}
        self._given_families = {_head(name) for name in self._taken if _head(name) != name}

    def is_free(self, name: str) -> bool:
        return look(name) not in self._taken

    def fresh(self, *choices: str) -> str:
        """The first free choice, or the first choice with primes."""
        name = next((choice for choice in choices if self.is_free(choice)), choices[0])
        while not self.is_free(name):
            name += "'"
        self._taken.add(look(name))
        return name

    def unlike_given(self, *choices: str) -> str:
        """A fresh name, if possible not one such as q_01 that would seem to belong with a given q12."""
        return self.fresh(*sorted(choices, key=lambda choice: _head(choice) in self._given_families))

    def stem(self, *choices: str) -> str:
        """A letter for a numbered family that begins no name in use, preferably one of the choices."""
        stems = set(map(_head, self._taken))
        return next((choice for choice in (*choices, *SPARE_LETTERS) if choice not in stems), choices[0])
