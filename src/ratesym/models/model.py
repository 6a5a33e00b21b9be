"""A continuous-time substitution model, and everything that can be asked of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mpmath
import sympy

from ratesym.algebra.linear import flattened
from ratesym.formulas.formula import Formula, evaluate_to_digits
from ratesym.formulas.proof import Proof
from ratesym.models import equilibrium, modifiers, reversibility, spectral, validation
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition, t

if TYPE_CHECKING:
    from ratesym.codegen.function import Function


class Model:
    """A rate matrix Q. Rows are "from", and each sums to 0. Models are immutable.

    `matrix` is any square sympy, NumPy or pandas matrix, or nested lists of numbers, expressions or text.
    "*" on the diagonal is filled in. Parameters named pi_<state> are frequencies that sum to 1.

    >>> Model([["*", "a"], ["b", "*"]], states=["on", "off"]).stationary()["on"].expr
    b/(a + b)
    """

    def __init__(self, matrix: Any, states: Iterable[object] | None = None, name: str = "The model") -> None:
        cells, labels = validation.square_cells(matrix, states)
        entries = validation.exact_entries(cells, labels, reserved=t.name)
        symbols = {
            symbol for entry in set(flattened(entries)) if entry is not None for symbol in entry.free_symbols
        }
        simplex = validation.frequencies_among(symbols, labels)
        self.analysis = Analysis(
            Definition(name, labels, validation.rate_matrix(entries, labels, simplex), simplex)
        )

    @classmethod
    def defined_by(cls, definition: Definition) -> Model:
        model = cls.__new__(cls)
        model.analysis = Analysis(definition)
        return model

    def __reduce__(self) -> tuple[Any, ...]:
        return Model.defined_by, (self.definition,)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Model) and self.definition == other.definition

    def __hash__(self) -> int:
        return hash(self.definition)

    def __repr__(self) -> str:
        parameters = ", ".join(symbol.name for symbol in self.parameters) or "no parameters"
        return f"<{self.name}: {len(self.states)} states; {parameters}>"

    def _repr_latex_(self) -> str:
        return self.rates().markdown()

    @property
    def definition(self) -> Definition:
        return self.analysis.definition

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def states(self) -> tuple[str, ...]:
        return self.definition.states

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """Rate parameters by name, then frequencies, then any overall rate, gamma shape and invariant share."""
        return self.definition.symbols

    @cached_property
    def rate_matrix(self) -> sympy.ImmutableMatrix:
        """Q as plain sympy, with any scaling multiplied in."""
        factor = self.definition.speed * (self.scale().explicit() if self.definition.scaled else 1)
        return sympy.ImmutableMatrix([[factor * rate for rate in row] for row in self.definition.rates])

    def scaled(self) -> Model:
        """The model multiplied by β, so that one substitution is expected per unit time at stationarity."""
        model = Model.defined_by(replace(self.definition, scaled=True, speed=sympy.S.One))
        _ = model.analysis.mean_rate  # Refuse here, rather than at first use, if there is none.
        return model

    def with_rate(self, rate: object = "mu") -> Model:
        """The model with P(t) = exp(rate·t·Q). The rate is a name, a number or an expression."""
        return Model.defined_by(modifiers.with_rate(self.definition, rate))

    def with_frequencies(self, frequencies: object = None) -> Model:
        """A reversible model with the same exchangeabilities and other frequencies: symbols, by default."""
        model = Model.defined_by(modifiers.with_free_frequencies(self.analysis))
        return model if frequencies is None else model.subs(frequencies=frequencies)

    def with_gamma(self, shape: object = None) -> Model:
        """Rates vary across sites by a continuous gamma law of mean 1. Its shape is `alpha` by default."""
        return Model.defined_by(modifiers.with_gamma(self.definition, shape))

    def with_invariant(self, share: object = "p_inv") -> Model:
        """A share of sites never change, and the others are faster, so that the mean rate is kept."""
        return Model.defined_by(modifiers.with_invariant(self.definition, share))

    def subs(self, values: Mapping[Any, object] | None = None, /, **named: object) -> Model:
        """The model with parameters replaced by numbers or expressions. `pi=` gives all the frequencies."""
        given = {str(name): value for name, value in (values or {}).items()} | named
        return Model.defined_by(modifiers.substituted(self.analysis, given))

    @cached_property
    def _transition(self) -> Formula:
        return spectral.transition(self.analysis)

    def transition(self) -> Formula:
        """P(t) in closed form. Raises TooLargeError where that would be too large."""
        return self._transition

    def lambdify(self, compiled: bool | None = None) -> Function:
        """P(t) as a NumPy function, whether or not it has a closed form. See `Formula.lambdify`."""
        from ratesym.codegen.function import Function

        return Function(spectral.transition_recipe(self.analysis), "P", compiled)

    def evalf(self, digits: int = 15, /, **values: Any) -> mpmath.matrix:
        """P(t) to any precision, whether or not it has a closed form."""
        return evaluate_to_digits(spectral.transition_recipe(self.analysis), digits, values)

    def rates(self) -> Formula:
        """Q, with its scale named."""
        return equilibrium.rates(self.analysis)

    def stationary(self) -> Formula:
        """The stationary distribution: a vector, or a matrix with a row for each of several closed classes."""
        return equilibrium.stationary(self.analysis)

    def scale(self) -> Formula:
        """β: the factor that scales the matrix, as defined, to one substitution per unit time."""
        return equilibrium.scale(self.analysis)

    def eigenvalues(self) -> Formula:
        """Q's eigenvalues, with repeats, starting from 0."""
        return spectral.eigenvalues(self.analysis)

    def holding_times(self) -> Formula:
        """The mean of the exponential time spent in each state; infinite where the state absorbs."""
        return equilibrium.holding_times(self.analysis)

    def jump_chain(self) -> Formula:
        """The chance that a jump from each state goes to each other. An absorbing state stays put."""
        return equilibrium.jump_chain(self.analysis)

    def reversibility(self) -> Proof:
        """Whether positive weights satisfy detailed balance: always, never, or under which conditions."""
        return reversibility.reversibility(self.analysis)
