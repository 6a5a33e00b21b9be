"""How a process moves on: in time, with its rates across sites, or in the steps of a chain."""

from collections.abc import Callable
from dataclasses import dataclass

import sympy

from ratesym.algebra.presentation import Presenter
from ratesym.codegen.parameters import Parameters
from ratesym.codegen.recipe import Recipe
from ratesym.formulas.formula import Formula
from ratesym.substitution.analysis import Analysis


@dataclass(frozen=True)
class Evolution:
    """What P(t) or Pⁿ is called, must satisfy and is computed by.

    `table` derives it entry by entry for any matrix, among a presenter's abbreviations if one is given.
    `advice` says how to get its values where there is no closed form.
    """

    subject: str
    title: str
    statement: str
    advice: str
    variable: sympy.Symbol
    inputs: Parameters
    recipe: Callable[[], Recipe]
    table: Callable[[Analysis, Presenter | None], Formula]
    is_discrete: bool = False
