"""A model's name, as IQ-TREE, RAxML-NG and jModelTest print it: a base, suffixes, and values in braces."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

import sympy

from ratesym.core.errors import RatesymError, located, shortened
from ratesym.io.edge_text import ARROW
from ratesym.io.expressions import parse_expression
from ratesym.substitution.site_rates.catalogue import DISTRIBUTIONS, suffix_pattern

type Numbers = tuple[sympy.Expr, ...]

# On the command line, a MODEL may be a call such as product(K80, K80).
CALL = re.compile(r"\s*([A-Za-z][\w-]*)\((.*)\)\s*", re.DOTALL)
CODON_FREQUENCIES = ("F1X4", "F3X4")

_SPELLINGS = {"FC": "F", "FE": "FQ", "F61": "F", "IO": "I", "IU": "I", "ASC_LEWIS": "ASC"}
_BRACES = r"(?:\s*\{[^{}]*\}){0,2}"
_LAST_SUFFIX = re.compile(rf"([+*])\s*(\w+)({_BRACES})\s*$")
_WITH_VALUES = re.compile(rf"([^{{}}]+?)({_BRACES})")
_LONGEST_SUFFIX = 10_000
_UNSUPPORTED = {
    r"\+G\d*A": "gamma categories at their medians",
    r"\+IC": "a counted proportion of invariant sites",
    r"\+ASC_\w+": "a correction from counts of constant sites",
    r"\+C\d0|\+CF4|\+FMIX": "a mixture of frequency profiles",
    r"[+*]H\d*": "heterotachy",
    r"\+BU?": "a partition's factor on branch lengths",
    r"\+F3X4C|\+CF3X4": "codon frequencies corrected for stop codons",
    r"\+F(RY|WS|MK|\d{4})": "constrained frequencies",
    r"\*\w+": "rates linked to the classes of a mixture",
}


@dataclass(frozen=True)
class Part:
    """A base or a suffix, with the text of any braces after it."""

    name: str
    text: str = ""

    @property
    def braces(self) -> tuple[Numbers, ...]:
        """The numbers in each pair of braces."""
        with located(f"In the braces of {self.name}"):
            return tuple(map(_numbers, re.findall(r"\{([^{}]*)\}", self.text)))


@dataclass(frozen=True)
class ModelName:
    """The base is a name of the catalogue or, on the command line, a file, a call or a list of edges."""

    base: Part
    parts: tuple[Part, ...] = ()

    @property
    def suffixes(self) -> list[str]:
        return [part.name for part in self.parts]

    def without(self, *suffixes: str) -> ModelName:
        return replace(self, parts=tuple(part for part in self.parts if part.name not in suffixes))

    def without_values(self) -> ModelName:
        parts = (Part("F" if part.name == "FU" and part.text else part.name) for part in self.parts)
        return ModelName(Part(self.base.name), tuple(parts))

    def __str__(self) -> str:
        return "+".join(part.name + part.text for part in (self.base, *self.parts))


def parse_name(text: str, is_named: Callable[[str], bool]) -> ModelName:
    """`is_named` knows the bases that take values. What follows any other base may belong to it."""
    base = text = text.strip()
    if re.search(r",\s*\w+\s*=\s*\d+-\d+$", text) and is_named(re.split(r"[{+,]", text)[0]):
        raise RatesymError(
            f"{shortened(text[text.rindex(',') :])} after the model names a partition, and partitions are "
            "not supported. If it covers the whole alignment, drop it."
        )
    parts: list[Part] = []
    while found := _LAST_SUFFIX.search(base, max(0, len(base) - _LONGEST_SUFFIX)):
        name = _spelled(found[2])
        if found[1] != "+" or not re.fullmatch(rf"{suffix_pattern()}|I|F[OQU]?|F[13]X4|ASC", name):
            if is_named(re.split(r"[{+*]", base)[0]):
                raise _unsupported(found[1] + found[2], text)
            break
        base = base[: found.start()].rstrip()
        part = Part(name, found[3])
        if not (part == Part("I") and "I" in (later.name for later in parts)):  # IQ-TREE 2.2 prints +I+I.
            parts.insert(0, part)
    if ARROW.search(text) and not CALL.fullmatch(base):
        return ModelName(Part(text))  # In an edge's rate, +g adds a parameter.
    if (found := _WITH_VALUES.fullmatch(base)) and is_named(found[1]):
        return ModelName(Part(found[1], found[2]), tuple(parts))
    if is_named(re.split(r"[{}+]", base)[0]) and re.search(r"[{}]|\+$", base):
        raise RatesymError(
            f"Cannot read the model {shortened(text)}. Values go in braces after their part, as in "
            "HKY{2.5}+F{0.3,0.2,0.2,0.3}+G4{0.5}."
        )
    return ModelName(Part(base), tuple(parts))


def _spelled(suffix: str) -> str:
    """RAxML-NG's +G4m has the categories at their means, as +G4 does."""
    suffix = re.sub(r"^[GΓ](\d*)M?$", r"G\1", suffix.upper())
    return _SPELLINGS.get(suffix, suffix)


def _numbers(text: str) -> Numbers:
    """RAxML-NG separates numbers by /, which therefore divides only beside commas or spaces."""
    has_separator = "," in text or re.search(r"\d\s+[\d.]", text)
    numbers = tuple(map(parse_expression, re.split(r"\s*,\s*|\s+" if has_separator else "/", text.strip())))
    if not all(number.is_number for number in numbers):
        raise RatesymError(f"{shortened(text)} is not a list of numbers.")
    return numbers


def _unsupported(suffix: str, text: str) -> RatesymError:
    meanings = [what for pattern, what in _UNSUPPORTED.items() if re.fullmatch(pattern, suffix.upper())]
    meaning = f" ({meanings[0]})" if meanings else ""
    known = " ".join(f"+{name}" for name in ("F", "FO", "FQ", *CODON_FREQUENCIES, "I", *DISTRIBUTIONS, "ASC"))
    return RatesymError(
        f"In {shortened(text)}, {shortened(suffix)}{meaning} is not supported. The suffixes are {known}."
    )
