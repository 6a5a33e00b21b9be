"""What a claim is a formula for, and the names by which users refer to its entries."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy

from ratesym.algebra.simplex import Simplex
from ratesym.checks.claims import Position
from ratesym.core.errors import RatesymError, listed, shortened
from ratesym.core.names import look, spelled, unmarked
from ratesym.formulas.formula import Axes, Formula

INDICES = ("i", "j")


def name_key(name: str) -> str:
    """The same for pi_A, piA and π_A."""
    return look(name).replace("_", "")


@dataclass(frozen=True)
class Form:
    """What is being claimed: its letters, axes and symbols. `synonyms` are other names that it may use.

    `own` gives ratesym's result, so that its printed text is recognised.
    """

    heads: tuple[str, ...]
    axes: Axes
    symbols: Sequence[sympy.Symbol]
    synonyms: Mapping[str, sympy.Expr] = field(default_factory=dict)
    simplex: Simplex = field(default_factory=Simplex)
    own: Callable[[], Formula | None] = lambda: None

    def labels(self, text: str, indices: tuple[str, ...] = ()) -> list[str] | None:
        """The labels in a subscript such as AG, A,G or on_off."""
        axes = self.axes
        if len(axes) == 1:
            return [text] if text in (*axes[0], *indices) else None
        for cut in range(1, len(text) if len(axes) == 2 else 0):
            for second in (text[cut:], re.sub(r"^\s*(?:[,_>→]|->)\s*", "", text[cut:])):
                if text[:cut] in (*axes[0], *indices) and second in (*axes[1], *indices):
                    return [text[:cut], second]
        return None

    def target(self, name: str) -> list[str] | None:
        """The labels of the entry that a name such as P[A,G] or P_AG stands for."""
        name = re.sub(r"\((?:t|n)\)", "", name).replace("][", ",")
        if not self.axes:
            return None
        if found := re.fullmatch(r"(\w+)[\[(](.+?)(?:[;|]\s*t)?[\])]", name):
            if spelled(found[1]) not in self.heads:
                return None
            inside = re.sub("[\"']", "", found[2]).strip()
            return self.labels(inside, INDICES) or [label.strip() for label in inside.split(",")]
        for cut in range(1, len(name)):
            if spelled(name[:cut]) in self.heads:
                subscript = name[cut:].removeprefix("_")
                if spelled(name[:cut]) == self.heads[0] and subscript[:1] in "₀₁₂₃₄₅₆₇₈₉":
                    subscript = spelled(subscript)
                # pi_T is not p[i,T].
                may_be_rule = name[cut] == "_" or subscript in ("ii", "ij")
                if labels := self.labels(subscript, INDICES if may_be_rule else ()):
                    return labels
        return None

    def is_rule(self, labels: list[str]) -> bool:
        return any(x in INDICES and x not in axis for x, axis in zip(labels, self.axes, strict=False))

    def position(self, labels: Sequence[Any]) -> Position:
        axes = self.axes
        if len(labels) != len(axes):
            raise RatesymError(f"An entry of {self.heads[0]} has {len(axes)} labels, not {len(labels)}.")
        places = []
        for label, axis in zip(labels, axes, strict=True):
            if isinstance(label, int) and 0 <= label < len(axis):
                places.append(label)
            elif str(label) in axis:
                places.append(axis.index(str(label)))
            elif (bare := [unmarked(state) for state in axis]).count(str(label)) == 1:
                # A claim's text loses LaTeX's marks as it is read, so the state C_{1} arrives as C_1.
                places.append(bare.index(str(label)))
            else:
                raise RatesymError(f"There is no state {shortened(label)}. The states are {listed(axis)}.")
        return tuple(places)

    def name(self, at: Position) -> str:
        labels = ",".join(axis[k] for axis, k in zip(self.axes, at, strict=True))
        return f"{self.heads[0]}[{labels}]" if at else self.heads[0]

    def is_whole(self, name: str, value: str) -> bool:
        """Whether this names the whole result. Its other letters are often abbreviations, as p is."""
        letters = self.heads[:1] if self.axes and "," not in value else self.heads
        name = name.replace(" ", "") if self.axes else name.replace(" ", "").partition("(")[0]
        is_symbol = any(name_key(symbol.name) == name_key(name) for symbol in self.symbols)
        return name_key(name) in map(name_key, letters[:1] if is_symbol else letters)

    def totals(self) -> dict[str, sympy.Expr]:
        """The frequencies of purines and of pyrimidines, which textbooks use without defining them."""
        known = {**self.synonyms, **{symbol.name: symbol for symbol in self.symbols}}
        if {name for name in known if name.startswith("pi_")} != {"pi_A", "pi_C", "pi_G", "pi_T"}:
            return {}
        return {"pi_R": known["pi_A"] + known["pi_G"], "pi_Y": known["pi_C"] + known["pi_T"]}
