"""A worked derivation while it is being written. Each name is defined where it is first used."""

import re
from collections.abc import Iterable, Sequence

import sympy

from ratesym.algebra.abbreviations import Definitions, needed
from ratesym.algebra.indexed.notation import Sentence
from ratesym.algebra.presentation import Presenter
from ratesym.checks.worked import Let, Line
from ratesym.core.names import joined
from ratesym.formulas.formula import Formula
from ratesym.formulas.steps import Result, Step, Steps, abbreviations, check_step


def in_words(items: Sequence[Sentence]) -> Sentence:
    """a, b and c."""
    words: Sentence = ()
    for k, item in enumerate(items):
        words += ("" if k == 0 else " and " if k == len(items) - 1 else ", ", *item)
    return words


def how_often(count: int) -> str:
    return {1: "once", 2: "twice"}.get(count, f"{count} times")


def entry_symbol(table: str, *labels: str) -> sympy.Symbol:
    """It prints as an entry of the table. The assumption keeps it apart from a parameter of that name."""
    separator = "," if "_" in table else "_"
    return sympy.Symbol(f"{table}{separator}{joined(labels)}", algebraic=True)


class Sheet:
    """Names come from the presenter. While there is a `subject`, each step's title starts with it.

    `scaled` is the name of the scaled rate matrix, once a step has defined it.
    """

    def __init__(self, presenter: Presenter) -> None:
        self.namer = presenter.namer
        self.where = presenter.where
        self.subject = ""
        self.scaled: str | None = None
        self._steps: list[Step] = []
        self._parts: list[Sentence | Line] = []
        self._defined: set[sympy.Symbol] = set()

    def step(self, title: str) -> None:
        self._parts = []
        full = f"{self.subject}: {title[0].lower()}{title[1:]}" if self.subject else title
        self._steps.append(Step(full, self._parts))

    def letter(self, *choices: str) -> str:
        """A name for a matrix, which a later part of the derivation may use again."""
        return next((name for name in choices if self.namer.is_free(name)), None) or self.namer.fresh(
            *choices
        )

    def name(self, value: sympy.Expr, *choices: str) -> sympy.Symbol:
        """A new abbreviation, even for a value that has one."""
        symbol = sympy.Symbol(self.namer.fresh(*choices))
        self.where[symbol] = value
        return symbol

    def say(self, *sentence: str | sympy.Expr) -> None:
        self._parts.append(sentence)

    def tell(self, template: str, **values: str | sympy.Expr) -> None:
        """Say a sentence with each {name} in it typeset. A string stands for the symbol of that name."""
        pieces = re.split(r"\{(\w+)\}", template)
        symbols = {key: sympy.Symbol(v) if isinstance(v, str) else v for key, v in values.items()}
        self.say(*(symbols[piece] if k % 2 else piece for k, piece in enumerate(pieces)))

    def define(self, expressions: Iterable[sympy.Expr], lead: str = "") -> None:
        """Display the abbreviations in the expressions that have not been displayed yet."""
        new = {s: value for s, value in needed(expressions, self.where).items() if s not in self._defined}
        if new and lead:
            self.say(lead)
        self._parts += [Let(symbol, value) for symbol, value in new.items()]
        self._defined |= new.keys()

    def show(self, *parts: Sentence | Line, lead: str = "where") -> None:
        """Display the lines, with any sentences between them, and then the new names that they use."""
        self._parts += parts
        lines = [part for part in parts if isinstance(part, Line)]
        self.define([expression for line in lines for expression in line.expressions], lead)

    def adopt(self, where: Definitions) -> bool:
        """Take over another formula's abbreviations, unless one of their names means something else here."""
        for symbol, value in where.items():
            if not (self.where[symbol] == value if symbol in self.where else self.namer.is_free(symbol.name)):
                return False
        for symbol in where:
            if symbol not in self.where:
                self.namer.fresh(symbol.name)
                self.where[symbol] = where[symbol]
        return True

    def result(self, formula: Formula, is_shown: bool = True) -> None:
        own = abbreviations(formula)
        shares = is_shown and self.adopt(own)
        if is_shown and not shares:
            self.say("The next formula defines its own names.")
        self._parts.append(Result(formula, shares, is_shown))
        if shares:
            self.define(own, "where")

    def finished(self, formula: Formula) -> Steps:
        return Steps(formula.title, (*self._steps, check_step(formula)), formula)
