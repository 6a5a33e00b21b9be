"""Roots of polynomials as Python source, for sympy's lambdify and pycode."""

from collections.abc import Sequence
from typing import Any

import sympy
lazy from sympy.printing.numpy import NumPyPrinter
lazy from sympy.printing.pycode import MpmathPrinter


class RootCode:
    """Writes in NumPy for a printer of arrays, and otherwise in mpmath: `math` has no complex numbers."""

    def __init__(self, printer: Any) -> None:
        self._has_arrays = isinstance(printer, NumPyPrinter)
        self._is_precise = isinstance(printer, MpmathPrinter)
        # The text imports what it needs, since the caller's namespace may hold another module's names.
        self._module = f"__import__('{'numpy' if self._has_arrays else 'mpmath'}')"
        self._printer = (NumPyPrinter if self._has_arrays else MpmathPrinter)()
        self._printer._module_format = lambda name, register=True: f"{self._module}.{name.partition('.')[2]}"

    def _nth(self, place: int, coefficients: Sequence[sympy.Expr]) -> str:
        """By falling real part. The coefficients start from the highest."""
        module = self._module
        arguments = ", ".join(map(self._printer._print, coefficients))
        roots = f"{module}.roots(c)" if self._has_arrays else f"{module}.polyroots(c, 500, extraprec=200)"
        pick = f"lambda *c: sorted({roots}, key=lambda z: (-float(z.real), -float(z.imag)))[{place}]"
        return (
            f"{module}.vectorize({pick}, [complex])({arguments})"
            if self._has_arrays
            else f"({pick})({arguments})"
        )

    def root(self, number: int, coefficients: Sequence[sympy.Expr]) -> str:
        root = self._nth(number - 1, coefficients)
        if self._has_arrays:
            return f"{self._module}.real_if_close({root})"
        return root if self._is_precise else f"(lambda z: complex(z) if z.imag else float(z.real))({root})"

    def total(self, coefficients: Sequence[sympy.Expr], summand: sympy.Lambda) -> str:
        """The sum is real, since complex roots come in pairs."""
        roots = ", ".join(self._nth(place, coefficients) for place in range(len(coefficients) - 1))
        term = self._printer._print(summand(sympy.Symbol("_root")))
        total = f"{self._module}.{'real' if self._has_arrays else 're'}({self._sum(term, roots)})"
        return total if self._has_arrays or self._is_precise else f"float({total})"

    @staticmethod
    def _sum(term: str, roots: str) -> str:
        # NumPy's namespace has a `sum` of its own.
        return f"__import__('builtins').sum({term} for _root in [{roots}])"
