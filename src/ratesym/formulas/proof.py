"""An answer to a yes-or-no question about a model, with the steps that lead to it."""

from dataclasses import dataclass, field
from functools import cached_property

import sympy

from ratesym.algebra.abbreviations import symbols_in
from ratesym.algebra.linear import flattened
from ratesym.checks.proofs import Evidence
from ratesym.core.errors import RatesymError
from ratesym.formulas import layout, markdown
from ratesym.formulas.json import Json
from ratesym.formulas.printers import as_latex, as_sympy, as_text, kept_apart, numbers_alike

# Longer lists of like equations are cut short in print. The check still covers them all.
MOST_SHOWN = 12


@dataclass(frozen=True)
class Step:
    """A sentence, and the equations that go with it, each a chain of equal expressions."""

    text: str
    equations: tuple[tuple[sympy.Expr, ...], ...] = ()


@dataclass(frozen=True, eq=False, repr=False)
class Proof:
    """The answer to a yes-or-no question about a model, with the steps that lead to it.

    Attributes
    ----------
    verdict : str
        The answer in words.
    holds : bool or None
        True for all values of the parameters, False for none, and None if exactly under the conditions.
    conditions : list of sympy.Eq
        What must hold, where the answer depends on the parameters.
    steps : tuple of Step
        The argument, as sentences with equations.
    evidence : Evidence
        What `check` runs.
    counterexample : dict
        Values for which it fails, if a short search found some.
    substitution : dict
        The general model's parameters, where one model is a special case of another.

    Examples
    --------
    >>> import ratesym as rs
    >>> proof = rs.model("HKY85").reversibility()
    >>> proof.holds, proof.check()
    (True, True)
    """

    verdict: str
    holds: bool | None
    conditions: list[sympy.Eq]
    steps: tuple[Step, ...]
    evidence: Evidence
    counterexample: dict[sympy.Symbol, sympy.Expr] = field(default_factory=dict)
    substitution: dict[sympy.Symbol, sympy.Expr] = field(default_factory=dict)

    def check(self) -> bool:
        """Verify the answer by code that the prover does not share.

        Returns
        -------
        bool
            Whether the evidence supports the verdict and the steps.
        """
        return self.evidence.supports(self)

    @property
    def equations(self) -> list[tuple[sympy.Expr, ...]]:
        """The chains of equal expressions in all the steps."""
        return [chain for step in self.steps for chain in step.equations]

    @cached_property
    def _symbols(self) -> set[sympy.Symbol]:
        return symbols_in([*flattened(self.equations), *self.conditions, *self.counterexample])

    def __bool__(self) -> bool:
        if self.holds is None:
            raise RatesymError("The answer depends on the parameters. See the proof's `conditions`.")
        return self.holds

    def _paragraphs(self) -> list[Step]:
        head = Step(self.verdict, tuple(condition.args for condition in self.conditions))
        paragraphs = [head]
        for number, step in enumerate(self.steps, start=1):
            hidden = len(step.equations) - MOST_SHOWN
            note = f" (The first {MOST_SHOWN} of {len(step.equations)} are shown.)" if hidden > 0 else ""
            paragraphs.append(Step(f"{number}. {step.text}{note}", step.equations[:MOST_SHOWN]))
        if self.counterexample:
            paragraphs.append(
                Step(
                    "For example, it fails at these values.", tuple(self.counterexample.items())[:MOST_SHOWN]
                )
            )
        return paragraphs

    def __str__(self) -> str:
        blocks = []
        for step in self._paragraphs():
            with kept_apart(self._symbols), numbers_alike(flattened(step.equations)):
                equations = [layout.wrapped("     " + " = ".join(map(as_text, c)), 9) for c in step.equations]
            blocks.append("\n".join([layout.wrapped(step.text, 3), *equations]))
        return "\n\n".join(blocks)

    __repr__ = __str__

    def as_dict(self, question: str = "holds") -> dict[str, Json]:
        """Give the proof as plain data for JSON.

        Parameters
        ----------
        question : str
            The key under which the answer stands.

        Returns
        -------
        dict
            The answer, verdict, conditions, counterexample, substitution and steps.
        """
        return {
            question: self.holds,
            "conditions": [self._plain(condition.args) for condition in self.conditions],
            "verdict": self.verdict,
            "counterexample": {symbol.name: str(value) for symbol, value in self.counterexample.items()},
            "substitution": {symbol.name: str(value) for symbol, value in self.substitution.items()},
            "steps": [
                {"text": step.text, "equations": list(map(self._plain, step.equations))}
                for step in self.steps
            ],
            "notes": []
            if self.holds is not None
            else [f"{question} is null because the answer depends on the conditions."],
        }

    def _plain(self, chain: tuple[sympy.Expr, ...]) -> str:
        return " = ".join(as_sympy(side, self._symbols) for side in chain)

    def _rows(self, step: Step) -> list[str]:
        with kept_apart(self._symbols), numbers_alike(flattened(step.equations)):
            return [
                as_latex(first) + " &= " + " = ".join(map(as_latex, rest)) for first, *rest in step.equations
            ]

    def markdown(self) -> str:
        """Write the proof in Markdown.

        Returns
        -------
        str
            Paragraphs, with mathematics that GitHub and notebooks render.
        """
        blocks = []
        for step in self._paragraphs():
            blocks.append(markdown.prose(step.text))
            if step.equations:
                blocks.append(markdown.display_math(layout.aligned(self._rows(step))))
        return "\n\n".join(blocks)

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def latex(self, document: bool = False) -> str:
        """Write the proof in LaTeX.

        Parameters
        ----------
        document : bool
            Whether to write a whole file for pdflatex.

        Returns
        -------
        str
            By default paragraphs for text mode.
        """
        paragraphs = []
        for step in self._paragraphs():
            paragraphs.append(layout.latex_prose(step.text))
            if step.equations:
                paragraphs[-1] += "\n" + layout.aligned(self._rows(step), "align*")
        body = "\n\n".join(paragraphs)
        return layout.latex_document(body) if document else body
