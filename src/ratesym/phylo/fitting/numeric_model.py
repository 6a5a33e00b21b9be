"""A model as the numbers that a likelihood needs. Nothing here waits for sympy to load."""

from dataclasses import dataclass
from typing import NamedTuple

from ratesym.core.arrays import Vector
from ratesym.markov.stationary import is_balanced


@dataclass(frozen=True, eq=False)
class NumericModel:
    """A `ParametricModel` at some values of its parameters."""

    inputs: Vector
    matrix: Vector  # Q with a mean rate of 1.
    divisor: float  # What the rates were divided by to get it.
    frequencies: Vector  # At the root. They are the stationary ones unless `has_given_root`.
    diameter: int  # The most jumps that one state needs to reach another.
    mean_rate: float  # Substitutions for each unit of branch length.
    invariant: float
    category_weights: Vector  # Among the sites that vary.
    category_rates: Vector  # With `mean_rate` and 1/(1 - invariant) as factors.
    has_given_root: bool = False
    stationary: Vector | None = None  # It is left out where neither the root nor the scale needs it.

    @property
    def is_reversible(self) -> bool:
        """Whether the root could be moved. One whose distribution was given never is."""
        return not self.has_given_root and is_balanced(self.frequencies, self.matrix)


class ModelGradient(NamedTuple):
    """The gradient of a log-likelihood in these fields of a `NumericModel`, each as if it were free."""

    matrix: Vector
    frequencies: Vector
    invariant: float
    category_weights: Vector
    category_rates: Vector
