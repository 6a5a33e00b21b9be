"""A worked derivation: numbered steps of sentences and equations, which prints and checks itself."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import sympy

from ratesym.algebra.abbreviations import Definitions, symbols_in
from ratesym.algebra.indexed.notation import Sentence
from ratesym.checks.worked import Let, Line, Worksheet
from ratesym.formulas import glossary, layout, markdown, step_layout
from ratesym.formulas.formula import Formula
from ratesym.formulas.indexed import IndexedFormula
from ratesym.formulas.json import Json
from ratesym.formulas.printers import kept_apart, numbers_alike


def abbreviations(formula: Formula) -> Definitions:
    """Those that the formula prints."""
    return formula.rule.indexed.where if isinstance(formula, IndexedFormula) else formula.where


@dataclass(frozen=True)
class Result(Line):
    """A formula, with its own certificate. If it `shares` the derivation's names, it defines none itself."""

    formula: Formula
    shares: bool
    is_shown: bool = True

    @property
    def expressions(self) -> list[sympy.Expr]:
        return self.formula._shown if self.is_shown else []

    def holds(self, sheet: Worksheet) -> bool:
        is_alike = not self.shares or abbreviations(self.formula).items() <= sheet.where.items()
        return is_alike and self.formula.check()

    def drawn(self) -> layout.Lines:
        main, definitions = self.formula._equations()
        if self.shares:
            names = [[layout.Name(symbol.name)] for symbol in abbreviations(self.formula)]
            definitions = [line for line in definitions if not (isinstance(line, tuple) and line[0] in names)]
        return [*main, *definitions, *map(_Legend, self.formula._sentences())] if self.is_shown else []


@dataclass(frozen=True)
class _Legend:
    sentence: Sentence

    def text(self) -> list[str]:
        return [layout.text_sentence(self.sentence)]

    def latex(self) -> list[str]:
        return layout.latex_sentence(self.sentence)


@dataclass(frozen=True)
class Step:
    title: str
    parts: Sequence[Sentence | Line]


@dataclass(frozen=True)
class _Style:
    """How one format writes each kind of paragraph."""

    title: Callable[[str], str]
    heading: Callable[[str], str]
    prose: Callable[[Sentence], str]
    display: Callable[[layout.Lines, list[glossary.Note]], str]


def _latex_rows(lines: layout.Lines, notes: list[glossary.Note]) -> list[str]:
    is_named = all(isinstance(line, tuple) and line[0][0].left is None for line in lines)
    return [*layout.latex_lines(lines, packed=is_named), *(note.latex for note in notes)]


def _text_display(lines: layout.Lines, notes: list[glossary.Note]) -> str:
    rows = [*layout.text_lines(lines), *(layout.wrapped(f"  {note.text}", 4) for note in notes)]
    return "\n".join(rows).rstrip()


_TEXT = _Style(
    str,
    str,
    lambda sentence: layout.wrapped(step_layout.sentence_text(sentence), 0),
    _text_display,
)
_LATEX = _Style(
    lambda title: rf"{{\large\bfseries {step_layout.sentence_latex((title,))}\par}}",
    lambda heading: rf"\subsection*{{{step_layout.sentence_latex((heading,))}}}",
    step_layout.sentence_latex,
    lambda lines, notes: layout.aligned(_latex_rows(lines, notes), "align*"),
)
_MARKDOWN = _Style(
    lambda title: f"## {markdown.prose(title)}",
    lambda heading: f"### {markdown.prose(heading)}",
    lambda sentence: markdown.prose(step_layout.sentence_text(sentence)),
    lambda lines, notes: markdown.display_math(layout.aligned(_latex_rows(lines, notes))),
)


@dataclass(frozen=True, eq=False, repr=False)
class Steps:
    """A worked derivation, in numbered steps. It prints, and notebooks render it.

    Attributes
    ----------
    title : str
        What is derived, in words.
    steps : tuple
        Each has a `title`, and `parts` that are sentences and equations.
    result : Formula
        What the steps lead to.

    Examples
    --------
    >>> import ratesym as rs
    >>> steps = rs.model("K80").stationary().steps()
    >>> [step.title for step in steps.steps]
    ['The rate matrix', 'The stationary distribution', 'The check']
    >>> steps.check()
    True
    """

    title: str
    steps: tuple[Step, ...]
    result: Formula

    @property
    def _lines(self) -> list[Line]:
        return [part for step in self.steps for part in step.parts if isinstance(part, Line)]

    def check(self) -> bool:
        """Verify every equation as it is displayed, and the result's certificate, in exact arithmetic.

        Returns
        -------
        bool
            Whether they all hold.
        """
        return Worksheet(self._lines).holds()

    def _written(self, style: _Style) -> Iterator[list[str]]:
        """The paragraphs of each step."""
        shown = [expression for line in self._lines for expression in line.expressions]
        symbols = [*self.result._symbols, *symbols_in(shown)]
        explained: set[glossary.Note] = set()

        def display(lines: list[Line]) -> list[str]:
            expressions = [expression for line in lines for expression in line.expressions]
            notes = [note for note in glossary.notes(expressions) if note not in explained]
            explained.update(notes)
            with numbers_alike(expressions, self.result.inputs.in_decimals):
                drawn = [
                    equation
                    for line in lines
                    for equation in (
                        line.drawn() if isinstance(line, Result) else step_layout.drawn(line, symbols)
                    )
                ]
                return [style.display(drawn, notes)] if drawn else []

        for step in self.steps:
            paragraphs: list[str] = []
            with kept_apart(symbols):
                for is_line, run in groupby(step.parts, key=lambda part: isinstance(part, Line)):
                    if is_line:
                        paragraphs += display([part for part in run if isinstance(part, Line)])
                    else:
                        paragraphs += (style.prose(part) for part in run if not isinstance(part, Line))
            yield paragraphs

    def _joined(self, style: _Style) -> str:
        paragraphs = [style.title(self.title)]
        for number, (step, body) in enumerate(zip(self.steps, self._written(style), strict=True), start=1):
            paragraphs += [style.heading(f"{number}. {step.title}"), *body]
        return "\n\n".join(paragraphs)

    def __str__(self) -> str:
        return self._joined(_TEXT)

    __repr__ = __str__

    def latex(self, document: bool = False) -> str:
        """Write the derivation in LaTeX.

        Parameters
        ----------
        document : bool
            Whether to write a whole file for pdflatex.

        Returns
        -------
        str
            By default headings, text and displays for the body of a document that loads amsmath.
        """
        # A display that starts a paragraph of its own gets an empty line above it.
        body = self._joined(_LATEX).replace("\n\n\\begin{align*}", "\n\\begin{align*}")
        body = f"\\begingroup\\raggedright\\setlength{{\\parskip}}{{0.6ex}}\n{body}\n\\par\\endgroup"
        return layout.latex_document(body) if document else body

    def markdown(self) -> str:
        """Write the derivation in Markdown.

        Returns
        -------
        str
            Headings, text and mathematics that GitHub and notebooks render.
        """
        return self._joined(_MARKDOWN)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def as_dict(self) -> dict[str, Json]:
        """Give the derivation as plain data for JSON.

        Returns
        -------
        dict
            Its title, and under "steps" the title, text and LaTeX of each step.
        """
        bodies = zip(self.steps, self._written(_TEXT), self._written(_LATEX), strict=True)
        return {
            "title": self.title,
            "steps": [
                {"title": step.title, "text": "\n\n".join(text), "latex": "\n\n".join(latex)}
                for step, text, latex in bodies
            ],
        }


def check_step(formula: Formula) -> Step:
    certificate = formula.certificate
    if certificate.is_definition:
        return Step("The check", [(f"The result is {certificate.summary}.",)])
    sentence = (
        "In exact arithmetic, check() tests each equation above, and then the result: "
        f"{certificate.statement}."
    )
    return Step("The check", [(sentence,)])


def _identity(formula: Formula) -> tuple[object, ...]:
    certificate = formula.certificate
    return formula.name, formula.title, formula.axes, formula.index, type(certificate), certificate.statement


def leading_to(formula: Formula) -> Steps:
    """The steps of the result that the formula was made from, and then the formula, if it is another."""
    if formula.worked is None:
        remark = "ratesym has no intermediate steps for this kind of formula, so this is only the result."
        only = Step("The result", [(remark,), Result(formula, False)])
        return Steps(formula.title, (only, check_step(formula)), formula)
    whole = formula.worked()
    if _identity(whole.result) == _identity(formula):
        # It is this formula that is shown and checked, and not just one that was derived like it.
        def own(part: Sentence | Line) -> Sentence | Line:
            is_result = isinstance(part, Result) and part.formula is whole.result
            return replace(part, formula=formula) if is_result else part  # type: ignore[type-var]

        return Steps(whole.title, tuple(Step(s.title, list(map(own, s.parts))) for s in whole.steps), formula)
    defined = {line.name: line.value for line in whole._lines if isinstance(line, Let)}
    is_part = formula.title == whole.result.title
    shares = is_part and abbreviations(formula).items() <= defined.items()
    remark = (
        "It is read from the whole." if is_part else f"This follows from the last result. {formula.title}."
    )
    last = Step(
        "The part that was asked for" if is_part else "What follows", [(remark,), Result(formula, shares)]
    )
    return Steps(formula.title, (*whole.steps[:-1], last, check_step(formula)), formula)
