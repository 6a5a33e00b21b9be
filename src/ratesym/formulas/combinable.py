"""The methods and operators that make one formula from others. `operations/` does the work."""

from collections.abc import Callable, Mapping
from typing import SupportsFloat, cast

import sympy
lazy from numpy.typing import ArrayLike

from ratesym.core.errors import RatesymError
lazy from ratesym.data.inputs import ParameterValue
lazy from ratesym.formulas.formula import Formula
lazy from ratesym.formulas.operations.arithmetic import applied, binary, summed, trace, transposed
lazy from ratesym.formulas.operations.expansion import limit, series
lazy from ratesym.formulas.operations.singularities import singularities
lazy from ratesym.formulas.operations.substitution import substituted

type Operand = Formula | SupportsFloat | str | sympy.Expr | sympy.MatrixBase | ArrayLike


class Combinable:
    """The part of `Formula` that substitutes, does arithmetic, and takes series and limits."""

    # With these, sympy and NumPy leave `x * formula` to the formula.
    _op_priority = 100.0
    __array_ufunc__ = None

    @property
    def _formula(self) -> Formula:
        return cast(Formula, self)

    def subs(
        self,
        values: Mapping[str | sympy.Symbol, ParameterValue] | str | sympy.Symbol | None = None,
        value: ParameterValue | None = None,
        /,
        **named: ParameterValue,
    ) -> Formula:
        """Replace t or parameters by numbers, names or expressions, all at once.

        Parameters
        ----------
        values : mapping, str or sympy.Symbol, optional
            Values by name or by symbol. Or one name, as in sympy's `subs(t, 1)`.
        value : number, str or sympy expression, optional
            The value for that one name.
        **named
            Values by name. `pi` gives all the frequencies.

        Returns
        -------
        Formula
            The formula at those values. Where it would read 0/0, it is the limit.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.model("K80").transition()["A", "C"].subs(t="2*s", kappa=1).explicit()
        1/4 - exp(-8*s/3)/4
        """
        try:
            given = {values: value} if value is not None else dict(values or {})  # type: ignore[arg-type]
        except TypeError, ValueError:
            raise RatesymError('Give subs its values by name, as in subs(t="t1", kappa=2).') from None
        return substituted(self._formula, [*given.items(), *named.items()])

    def singularities(self) -> list[sympy.Eq]:
        """List where the formula, as it is written, is 0/0. There `subs` gives the limit.

        Returns
        -------
        list of sympy.Eq
            Conditions on the parameters and abbreviations, any one of which makes a divisor vanish.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.Model([["*", "a", 0], [0, "*", "b"], [0, 0, 0]]).transition().singularities()
        [Eq(a, b)]
        """
        return singularities(self._formula)

    def series(self, variable: str | sympy.Symbol, order: int = 3, *, around: ParameterValue = 0) -> Formula:
        """Expand in powers of t or of a parameter.

        Parameters
        ----------
        variable : str or sympy.Symbol
            What to expand in.
        order : int
            The terms below this power are kept. It may be up to 12.
        around : number, str or sympy expression
            The point to expand around.

        Returns
        -------
        Formula
            The terms, without a remainder.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.model("JC69").transition()["A", "C"].series("t", 3).explicit()
        -2*t**2/9 + t/3
        """
        return series(self._formula, variable, order, around)

    def limit(self, variable: str | sympy.Symbol, point: ParameterValue) -> Formula:
        """Take the limit as t or a parameter tends to a point.

        Parameters
        ----------
        variable : str or sympy.Symbol
            What tends to the point.
        point : number, str or sympy expression
            It may be `sympy.oo`.

        Returns
        -------
        Formula
            The limit, where the rates are positive. An error says so if it is infinite.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.model("HKY85").transition()["A", "C"].limit("t", sympy.oo).expr
        pi_C
        """
        return limit(self._formula, variable, point)

    def apply(self, function: Callable[[sympy.Expr], sympy.Expr]) -> Formula:
        """Apply a function to each entry.

        Parameters
        ----------
        function : callable
            A function of one sympy expression, such as `sympy.log`.

        Returns
        -------
        Formula
            The function's values.

        Examples
        --------
        >>> import ratesym as rs
        >>> rs.model("JC69").transition()["A", "C"].apply(sympy.log).explicit()
        log(1/4 - exp(-4*t/3)/4)
        """
        return applied(self._formula, function)

    def transpose(self) -> Formula:
        """Exchange rows and columns.

        Returns
        -------
        Formula
            The transpose. A vector or a scalar is its own.
        """
        return transposed(self._formula)

    @property
    def T(self) -> Formula:
        """The transpose."""
        return self.transpose()

    def sum(self, axis: int | None = None) -> Formula:
        """Add up entries.

        Parameters
        ----------
        axis : int, optional
            The axis to sum over, so that 1 gives the sum of each row. By default all entries are added.

        Returns
        -------
        Formula
            The sums.
        """
        return summed(self._formula, axis)

    def trace(self) -> Formula:
        """Add up the diagonal of a square matrix.

        Returns
        -------
        Formula
            A scalar.
        """
        return trace(self._formula)

    def __add__(self, other: Operand) -> Formula:
        return _binary("+", self._formula, other)

    def __radd__(self, other: Operand) -> Formula:
        return _binary("+", other, self._formula)

    def __sub__(self, other: Operand) -> Formula:
        return _binary("-", self._formula, other)

    def __rsub__(self, other: Operand) -> Formula:
        return _binary("-", other, self._formula)

    def __mul__(self, other: Operand) -> Formula:
        return _binary("*", self._formula, other)

    def __rmul__(self, other: Operand) -> Formula:
        return _binary("*", other, self._formula)

    def __truediv__(self, other: Operand) -> Formula:
        return _binary("/", self._formula, other)

    def __rtruediv__(self, other: Operand) -> Formula:
        return _binary("/", other, self._formula)

    def __pow__(self, other: Operand) -> Formula:
        return _binary("**", self._formula, other)

    def __rpow__(self, other: Operand) -> Formula:
        return _binary("**", other, self._formula)

    def __matmul__(self, other: Operand) -> Formula:
        return _binary("@", self._formula, other)

    def __rmatmul__(self, other: Operand) -> Formula:
        return _binary("@", other, self._formula)

    def __neg__(self) -> Formula:
        return self.apply(lambda entry: -entry)

    def __abs__(self) -> Formula:
        return self.apply(sympy.Abs)

    def __pos__(self) -> Formula:
        return self._formula

    def _sympy_(self) -> sympy.Expr | sympy.ImmutableMatrix:
        return self._formula.explicit()

    def _latex(self, printer: sympy.printing.printer.Printer) -> str:
        return printer._print(self._formula.explicit())


def _binary(sign: str, left: Operand, right: Operand) -> Formula:
    # The operations make formulas, so they import this module.
    return binary(sign, left, right)
