"""Q = U·Λ·U⁻¹, as three formulas."""

from collections.abc import Iterator
from dataclasses import dataclass

from ratesym.checks.certificate import Certificate
from ratesym.formulas import layout
from ratesym.formulas.formula import Formula
from ratesym.formulas.grids import Grid
from ratesym.formulas.json import Json
lazy from ratesym.formulas.steps import Steps

STACKED = "eigensystem"


@dataclass(frozen=True, eq=False, repr=False)
class Diagonalisation:
    """The eigenvectors and eigenvalues of a rate matrix, with Q = U·Λ·U⁻¹. It unpacks as those three.

    Attributes
    ----------
    U : Formula
        Column k is a right eigenvector for eigenvalue k.
    eigenvalues : Formula
        The diagonal of Λ, starting from 0.
    U_inverse : Formula
        Row k is a left eigenvector for eigenvalue k.
    stacked : Formula
        All three as one matrix: the rows of U, then the eigenvalues, then the rows of U⁻¹.

    Examples
    --------
    >>> import ratesym as rs
    >>> U, eigenvalues, U_inverse = rs.Model([["*", "a"], ["b", "*"]]).diagonalisation()
    >>> U.expr.tolist()
    [[1, a], [1, -b]]
    >>> eigenvalues.explicit()
    Matrix([[0, -(a + b)]])
    """

    U: Formula
    eigenvalues: Formula
    U_inverse: Formula
    stacked: Formula

    def __iter__(self) -> Iterator[Formula]:
        return iter((self.U, self.eigenvalues, self.U_inverse))

    @property
    def certificate(self) -> Certificate:
        """What `check` runs. Its `statement` says what that proves."""
        return self.stacked.certificate

    def check(self) -> bool:
        """Verify that Q·U = U·Λ and U⁻¹·U = I, in exact arithmetic.

        Returns
        -------
        bool
            Whether both hold.
        """
        return all(formula.check() for formula in self)

    def steps(self) -> Steps:
        """Work through the derivation.

        Returns
        -------
        Steps
            From Q to U, Λ and U⁻¹.
        """
        return self.stacked.steps()

    def code(self, language: str, name: str | None = None, plain: bool = False) -> str:
        """Export one function that computes `stacked`.

        Parameters
        ----------
        language : str
            The language to write, as for `Formula.code`.
        name : str, optional
            The function's name.
        plain : bool, default False
            Write only the formula, as for `Formula.code`.

        Returns
        -------
        str
            Source text. For n states the result has 2n + 1 rows: U, the eigenvalues, and U⁻¹.
        """
        return self.stacked.code(language, name, plain)

    def __str__(self) -> str:
        return str(self.stacked)

    __repr__ = __str__

    def latex(self, document: bool = False) -> str:
        """Write the three in LaTeX.

        Parameters
        ----------
        document : bool
            Whether to write a whole file for pdflatex.

        Returns
        -------
        str
            By default an `aligned` block for math mode.
        """
        return self.stacked.latex(document)

    def markdown(self) -> str:
        """Write the three in Markdown.

        Returns
        -------
        str
            A block of mathematics that GitHub and notebooks render.
        """
        return self.stacked.markdown()

    def _repr_latex_(self) -> str:
        return self.markdown()

    def as_dict(self) -> dict[str, Json]:
        """Give the three as plain data for JSON.

        Returns
        -------
        dict
            That of `stacked`, with the entries of each formula under the name of its attribute as well.
        """
        return self.stacked.as_dict()


@dataclass(frozen=True, eq=False, repr=False)
class Stacked(Formula):
    """U, the eigenvalues and U⁻¹ in one matrix, which prints as the three."""

    def _equations(self) -> tuple[layout.Lines, layout.Lines]:
        main, definitions = super()._equations()
        if self.name != STACKED:
            return main, definitions
        rows = self._rows
        numbers = self.axes[1]
        size = len(numbers)
        states = [label.removeprefix("U ") for label in self.axes[0][:size]]
        grids = [
            Grid("U", rows[:size], states, numbers, taken=self._symbols),
            Grid("lambda", rows[size : size + 1], [""], numbers, taken=self._symbols),
            Grid("U⁻¹", rows[size + 1 :], numbers, states, taken=self._symbols),
        ]
        return grids, definitions

    def as_dict(self) -> dict[str, Json]:
        whole = super().as_dict()
        rows = whole["formula"]
        assert isinstance(rows, list)
        size = len(self.axes[1])
        return whole | {"U": rows[:size], "eigenvalues": rows[size], "U_inverse": rows[size + 1 :]}
