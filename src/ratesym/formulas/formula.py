"""A derived result: what it says, the check that it is right, and how to compute it."""

import itertools
import numbers
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import mpmath
import sympy

from ratesym.algebra.abbreviations import Where, needed, written_out
from ratesym.algebra.linear import flattened, in_rows
from ratesym.algebra.samples import generic_points, is_defined
from ratesym.checks.certificate import Certificate, Certified, Part
from ratesym.checks.derivatives import IsDerivative
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.core.names import derivative_name
from ratesym.formulas.calculus import differentiated
from ratesym.formulas.combinable import Combinable
from ratesym.formulas.display import Displayed
from ratesym.formulas.origin import Operated, Origin, with_origin
from ratesym.formulas.printers import text_name
lazy from ratesym.codegen.export import export
lazy from ratesym.codegen.function import Function
lazy from ratesym.codegen.pasting.plain import Printed
lazy from ratesym.data.inputs import ParameterValue
lazy from ratesym.formulas.claims import ClaimLike
lazy from ratesym.formulas.digits import evaluate_to_digits
lazy from ratesym.formulas.jacobian import jacobian
lazy from ratesym.formulas.steps import Steps, leading_to
lazy from ratesym.formulas.verification import Verification, verify_formula

Axes = tuple[tuple[str, ...], ...]
# The positions that are taken along each axis.
Chosen = Sequence[Sequence[int]]
MAX_DERIVATIVES = 4


@dataclass(frozen=True, eq=False, repr=False)
class Formula(Combinable, Displayed):
    """A derived scalar, vector or matrix, which prints, checks, evaluates and exports itself.

    Attributes
    ----------
    name : str
        Its letter, such as P.
    title : str
        What it is, in words.
    expr : sympy expression or matrix
        Compact sympy that uses the abbreviations. A vector is a matrix of one row.
    where : dict
        What each abbreviation stands for. A definition uses only those before it.
    axes : tuple of tuple of str
        The labels along each dimension.
    certificate : Certificate
        What `check` runs. Its `statement` says what that proves.
    inputs : Parameters
        The symbols, and their allowed values.
    plan : callable
        Makes the `recipe` when it is first needed.
    index : tuple
        The labels that indexing has fixed, with None for each axis that is left.
    worked : callable or None
        Writes the steps of this formula, or of the one that it was made from.
    origin : Origin or None
        How it was made, which lets `subs` derive a special case from its own model.

    Examples
    --------
    >>> import ratesym as rs
    >>> entry = rs.model("JC69").transition()["A", "C"]
    >>> entry.explicit()
    1/4 - exp(-4*t/3)/4
    >>> entry.check()
    True
    """

    name: str
    title: str
    expr: sympy.Expr | sympy.ImmutableMatrix
    where: Where
    axes: Axes
    certificate: Certificate
    inputs: Parameters
    plan: Callable[[], Recipe]
    index: tuple[str | None, ...] = field(default=())
    worked: Callable[[], Steps] | None = field(default=None, kw_only=True)
    origin: Origin | None = field(default=None, init=False)

    @classmethod
    def of(
        cls,
        name: str,
        title: str,
        entries: list[sympy.Expr],
        where: Where,
        axes: Axes,
        *,
        certificate: Certificate,
        inputs: Parameters,
        plan: Callable[[], Recipe],
        index: tuple[str | None, ...] = (),
    ) -> Formula:
        """Make a formula from its entries, and keep only the abbreviations that they use.

        Parameters
        ----------
        name, title, where, axes, certificate, inputs, plan, index
            The formula's attributes.
        entries : list of sympy expressions
            Row by row.

        Returns
        -------
        Formula
            The formula.
        """
        expr = sympy.ImmutableMatrix(in_rows(entries, len(axes[-1]))) if axes else entries[0]
        return cls(name, title, expr, needed(entries, where), axes, certificate, inputs, plan, index)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"recipe": self.recipe, "plan": None}

    @cached_property
    def recipe(self) -> Recipe:
        """How it is computed, in a form that keeps its digits."""
        return self.plan()

    @property
    def shape(self) -> tuple[int, ...]:
        """The length of each axis."""
        return tuple(map(len, self.axes))

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The symbols that need values, in the order of `lambdify`'s and `code`'s arguments."""
        return self.recipe.trimmed().parameters.symbols

    def explicit(self) -> sympy.Expr | sympy.ImmutableMatrix:
        """Write the formula out as plain sympy.

        Returns
        -------
        sympy expression or matrix
            It has no abbreviations, so it may be long.
        """
        return written_out(self.expr, self.where)

    def check(self) -> bool:
        """Verify the formula as displayed against its defining property, in exact arithmetic.

        Returns
        -------
        bool
            Whether `certificate.statement` holds, and the formula divides by nothing that is identically
            zero.
        """
        try:
            return self.certificate.verify(self._rows, self.where) and self.is_defined()
        except TooLargeError:
            raise TooLargeError("The formula was derived, but checking it needs too much algebra.") from None

    def verify(self, claim: ClaimLike) -> Verification:
        """Decide exactly whether a formula of your own equals this one.

        Parameters
        ----------
        claim : sympy expression or matrix, list, dict, Formula, str or path
            All of it or some entries, in the same parameters. Text may define its own abbreviations.

        Returns
        -------
        Verification
            A `Proof`. If the claim is wrong, it has a `counterexample` and the `correction`.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.model("K80").ts_tv_ratio().verify("kappa/2").holds
        True
        """
        return verify_formula(self, claim)

    def steps(self) -> Steps:
        """Work through the derivation, as a textbook would.

        Returns
        -------
        Steps
            It prints, and has `latex()`, `markdown()` and `check()`. An entry or a derivative has the steps
            of the whole, and one more. A formula without a worked derivation says so, and gives its result.
        """
        return leading_to(self)

    def _worked_by(self, worked: Callable[[], Steps] | None) -> Formula:
        """Give a formula that was just made its steps. A copy would write out all the entries of a rule."""
        object.__setattr__(self, "worked", worked)
        return self

    def is_defined(self) -> bool:
        """Test that the formula as displayed is finite at some allowed values of its parameters.

        Returns
        -------
        bool
            False if it divides by something that is identically zero.
        """
        positive = [requirement.value for requirement in self.inputs.requirements]
        tries = generic_points([*self.inputs.symbols, *self.inputs.ignored], self.inputs.simplex, positive)
        return is_defined(flattened(self._rows), self.where, tries)

    def certified(self) -> Certified:
        """Give the formula as a premise for another's certificate.

        Returns
        -------
        Certified
            Its entries, abbreviations and certificate.
        """
        return Certified(self._rows, self.where, self.certificate)

    def __len__(self) -> int:
        if not self.axes:
            raise TypeError("This formula is a scalar.")
        return len(self.axes[0])

    def __bool__(self) -> bool:
        return True

    def __iter__(self) -> Iterator[Formula]:
        if not self.axes:
            raise TypeError("This formula is a scalar.")
        return (self[label] for label in self.axes[0])

    def __getitem__(self, key: str | int | slice | tuple[str | int | slice, ...]) -> Formula:
        """Take an entry, a row or a column.

        Parameters
        ----------
        key : str, int, slice or tuple of those
            Labels, or positions from 0.

        Returns
        -------
        Formula
            That part, with only the abbreviations that it needs.
        """
        keys = key if isinstance(key, tuple) else (key,)
        if not keys:
            return self
        if len(keys) > len(self.axes):
            raise RatesymError(f"{self.name} takes at most {len(self.axes)} indices, not {len(keys)}.")
        keys += (slice(None),) * (len(self.axes) - len(keys))
        chosen = [positions_of(labels, part) for labels, part in zip(self.axes, keys, strict=True)]
        picked = self._labels(chosen)
        axes = tuple(labels for labels, part in zip(picked, keys, strict=True) if isinstance(part, slice))
        fixed = [
            None if isinstance(part, slice) else labels[0] for labels, part in zip(picked, keys, strict=True)
        ]
        part = self._part(chosen, axes, self._full_index(fixed))._worked_by(self.worked)
        return with_origin(part, Operated("__getitem__", (self,), (key,)))

    def _labels(self, chosen: Chosen) -> list[tuple[str, ...]]:
        return [tuple(labels[k] for k in part) for labels, part in zip(self.axes, chosen, strict=True)]

    def _places(self, chosen: Chosen) -> list[int]:
        return [sum(at[:-1]) * self.shape[-1] + at[-1] for at in itertools.product(*chosen)]

    def _plan_for(self, chosen: Chosen, axes: Axes) -> Callable[[], Recipe]:
        return lambda: self.recipe.selected(self._places(chosen), tuple(map(len, axes)))

    def _part(self, chosen: Chosen, axes: Axes, index: tuple[str | None, ...]) -> Formula:
        entries = flattened(self._rows)
        statement = f"part of a result for which {self.certificate.statement}"
        return Formula.of(
            self.name,
            self.title,
            [entries[k] for k in self._places(chosen)],
            self.where,
            axes,
            certificate=Part(statement, self.certified(), self.axes, self._labels(chosen)),
            inputs=self.inputs,
            plan=self._plan_for(chosen, axes),
            index=index,
        )

    def diff(self, *variables: str | sympy.Symbol | int) -> Formula:
        """Differentiate in t or in parameters, up to the fourth order.

        Parameters
        ----------
        *variables : str, sympy.Symbol or int
            As in `diff("kappa", "t")` or `diff("t", 2)`. A frequency is varied with all the frequencies
            rescaled to keep their sum.

        Returns
        -------
        Formula
            The derivative.
        """
        result = self
        for symbol in self.inputs.repeated(variables, MAX_DERIVATIVES):
            bound = frozenset(self.inputs.simplex_of(symbol).direction(symbol))
            result = with_origin(
                result._differentiated(symbol), Operated("diff", (result,), (symbol,), bound)
            )
        return result

    def jacobian(self, *variables: str | sympy.Symbol) -> Formula:
        """Take the first derivatives in several variables at once.

        Parameters
        ----------
        *variables : str or sympy.Symbol
            By default all the `parameters`. "pi" stands for all the frequencies, each varied as in `diff`.

        Returns
        -------
        Formula
            It has one more axis, last, which is labelled with the variables.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.model("K80").transition().jacobian("t", "kappa").lambdify()(t=[0.1, 0.2, 0.3], kappa=2).shape
        (3, 4, 4, 2)
        """
        return jacobian(self, variables)

    def _as_derivative(self, symbol: sympy.Symbol) -> dict[str, Any]:
        """The attributes that a derivative has, whatever its form."""
        return {
            "name": derivative_name(self.name, symbol.name),
            "title": f"{self.title}, differentiated in {text_name(symbol.name)}",
            "plan": lambda: self.recipe.differentiated(self.inputs.simplex_of(symbol).direction(symbol)),
        }

    @property
    def _derivative_statement(self) -> str:
        return f"it satisfies the differentiated equations of a result for which {self.certificate.statement}"

    def _differentiated(self, symbol: sympy.Symbol) -> Formula:
        simplex = self.inputs.simplex_of(symbol)
        rows, where = differentiated(self._rows, self.where, symbol.name, simplex.direction(symbol))
        return replace(
            self,
            expr=sympy.ImmutableMatrix(rows) if self.axes else rows[0][0],
            where=where,
            certificate=IsDerivative(self._derivative_statement, self.certified(), symbol, simplex),
            **self._as_derivative(symbol),
        )

    def lambdify(self, compiled: bool | None = None) -> Function:
        """Make the formula a NumPy function that is right to 1e-12.

        Parameters
        ----------
        compiled : bool, optional
            Whether to compile it. By default that happens once it has done enough work to repay that.

        Returns
        -------
        Function
            It takes the `parameters`, which broadcast.
        """
        return self.recipe.specialised(compiled) or Function(self.recipe, self.name, compiled)

    def evalf(self, digits: int = 15, /, **values: ParameterValue) -> mpmath.mpf | mpmath.matrix:
        """Compute the formula to any precision.

        Parameters
        ----------
        digits : int
            Significant digits, up to 10,000.
        **values
            Each parameter. A float stands for the decimal that it prints as.

        Returns
        -------
        mpmath.mpf or mpmath.matrix
            Every entry has that many right digits.
        """
        return evaluate_to_digits(self.recipe, digits, values)

    def code(self, language: str, name: str | None = None, plain: bool = False) -> str:
        """Export it as a self-contained function that checks its input, and is as accurate as `lambdify`.

        Parameters
        ----------
        language : {"python", "c", "r", "julia", "jax", "torch", "stan"}
            The language to write. The last three can differentiate the function.
        name : str, optional
            The function's name; "formula" by default.
        plain : bool, default False
            Write only the formula, under the names that it is printed with. That is shorter, but it checks
            nothing, and a comment says where it loses accuracy.

        Returns
        -------
        str
            Source text. The arguments are `parameters`, in order; in C the result goes to a last one, row by
            row.
        """
        return export(self.recipe, language, name or "formula", self.title, self.axes, self._printed, plain)

    @property
    def _printed(self) -> Printed:
        return Printed(self.name, self.where, self._with_abbreviations)

    def _with_abbreviations(self) -> tuple[list[sympy.Expr], Where]:
        return flattened(self._rows), self.where


def positions_of(labels: tuple[str, ...], key: str | int | slice) -> list[int]:
    if isinstance(key, slice) and all(isinstance(end, int | None) for end in (key.start, key.stop, key.step)):
        if positions := list(range(len(labels))[key]):
            return positions
    elif isinstance(key, numbers.Integral) and -len(labels) <= key < len(labels):
        return [int(key) % len(labels)]
    elif key in labels:
        return [labels.index(key)]
    raise RatesymError(f"There is no entry {key!r}. The labels are {listed(labels)}.")
