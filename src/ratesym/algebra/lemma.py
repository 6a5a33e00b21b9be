"""What a derivation tells a checker about the functions of time that it names."""

from dataclasses import dataclass

import sympy


@dataclass(frozen=True)
class Lemma:
    """Named functions that satisfy the same equation as the whole result, with the small `matrix` for Q.

    The first is 1 at the start, and the others 0. The checker proves this before it relies on it.
    """

    functions: tuple[sympy.Symbol, ...]
    matrix: sympy.ImmutableMatrix
