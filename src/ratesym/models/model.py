"""A continuous-time substitution model, and everything that can be asked of it."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import mpmath
import sympy

from ratesym.algebra.linear import flattened
from ratesym.core.errors import RatesymError, shortened
from ratesym.derive import histories, log_distances
from ratesym.derive.distances import Estimator
from ratesym.derive.eigenvalues import eigenvalues
from ratesym.derive.identity import expected_identity, time_to_identity
from ratesym.derive.patterns import pattern_probability
from ratesym.derive.rates import holding_times, jump_chain, rates, scale
from ratesym.derive.stationary import stationary
from ratesym.derive.transition import (
    transition,
    transition_function,
    transition_recipe,
    unevaluated_transition,
)
from ratesym.derive.ts_tv_ratio import ts_tv_ratio
from ratesym.formulas.formula import Formula, evaluate_to_digits
from ratesym.formulas.proof import Proof
from ratesym.models import modifiers
from ratesym.prove import lie_closure, lumping, nesting, reversibility
from ratesym.substitution import validation
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t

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
        """Rate parameters by name, then frequencies, then any overall rate, `alpha` and `p_inv`."""
        return self.definition.symbols

    @cached_property
    def rate_matrix(self) -> sympy.ImmutableMatrix:
        """Q as plain sympy, with any scaling multiplied in."""
        factor = self.definition.speed * (self.scale().explicit() if self.definition.scaled else 1)
        return sympy.ImmutableMatrix([[factor * rate for rate in row] for row in self.definition.rates])

    def scaled(self) -> Model:
        """The model multiplied by β, so that one substitution is expected per unit time at stationarity."""
        if visible := self.definition.substitution_rate:
            return Model.defined_by(replace(self.definition, speed=1 / visible))
        model = Model.defined_by(replace(self.definition, scaled=True, speed=sympy.S.One))
        model.analysis.require_mean_rate()  # Refuse here, rather than at first use, if there is none.
        return model

    def with_rate(self, rate: object = "mu") -> Model:
        """The model with P(t) = exp(rate·t·Q). The rate is a name, a number or an expression."""
        return Model.defined_by(modifiers.with_rate(self.definition, rate))

    def with_frequencies(self, frequencies: object = None) -> Model:
        """A reversible model with the same exchangeabilities and other frequencies: symbols, by default."""
        model = Model.defined_by(modifiers.with_free_frequencies(self.analysis))
        return model if frequencies is None else model.subs(frequencies=frequencies)

    def with_gamma(self, shape: object = None, categories: int | None = None) -> Model:
        """Rates vary across sites by a gamma law of mean 1. Its shape is `alpha` by default."""
        suffix = "G" if categories is None else f"G{categories}"
        return Model.defined_by(
            modifiers.with_site_rates(self.definition, suffix, [] if shape is None else [shape])
        )

    def with_site_rates(self, law: str) -> Model:
        """Rates vary across sites by the law with this suffix, such as "+R4"."""
        return Model.defined_by(modifiers.with_site_rates(self.definition, law))

    def with_invariant(self, share: object = "p_inv") -> Model:
        """A share of sites never change, and the others are faster, so that the mean rate is kept."""
        return Model.defined_by(modifiers.with_invariant(self.definition, share))

    def covarion(self, switch_on: object = "s_on", switch_off: object = "s_off") -> Model:
        """Tuffley and Steel's model: sites switch between following this model and being frozen.

        States are A_on, …, A_off, …. If this model is scaled, substitutions still average one per unit time.
        """
        return Model.defined_by(modifiers.covarion(self.analysis, switch_on, switch_off))

    def lumped(self, partition: lumping.Partition) -> Model:
        """The process on groups of states, where the model is lumpable. Its time is this model's."""
        return Model.defined_by(lumping.lumped(self.analysis, partition))

    def subs(self, values: Mapping[Any, object] | None = None, /, **named: object) -> Model:
        """The model with parameters replaced by numbers or expressions. `pi=` gives all the frequencies."""
        given = {str(name): value for name, value in (values or {}).items()} | named
        return Model.defined_by(modifiers.substituted(self.analysis, given))

    @cached_property
    def _transition(self) -> Formula:
        return transition(self.analysis)[0]

    def transition(self, closed_form: bool = True) -> Formula:
        """P(t) in closed form. Raises TooLargeError where that would be too large.

        Without `closed_form` its entries are only named, which is enough to differentiate or export it.
        """
        return self._transition if closed_form else unevaluated_transition(self.analysis)

    def lambdify(self, compiled: bool | None = None) -> Function:
        """P(t) as a NumPy function, whether or not it has a closed form. See `Formula.lambdify`."""
        return transition_function(self.analysis, compiled)

    def evalf(self, digits: int = 15, /, **values: Any) -> mpmath.matrix:
        """P(t) to any precision, whether or not it has a closed form."""
        return evaluate_to_digits(transition_recipe(self.analysis), digits, values)

    def rates(self) -> Formula:
        """Q, with its scale named."""
        return rates(self.analysis)

    def stationary(self) -> Formula:
        """The stationary distribution: a vector, or a row for each of several closed classes."""
        return stationary(self.analysis)

    def scale(self) -> Formula:
        """β: the factor that scales the matrix, as defined, to one substitution per unit time."""
        return scale(self.analysis)

    def eigenvalues(self) -> Formula:
        """Q's eigenvalues, with repeats, starting from 0."""
        return eigenvalues(self.analysis)

    def holding_times(self) -> Formula:
        """The mean of the exponential time spent in each state; infinite where the state absorbs."""
        return holding_times(self.analysis)

    def jump_chain(self) -> Formula:
        """The chance that a jump from each state goes to each other. An absorbing state stays put."""
        return jump_chain(self.analysis)

    def ts_tv_ratio(self) -> Formula:
        """R: the expected number of transitions for each transversion, at stationarity."""
        return ts_tv_ratio(self.analysis)

    def expected_identity(self) -> Formula:
        """The share of sites that are the same at times 0 and t, at stationarity."""
        return expected_identity(self.analysis)

    def time_to_identity(self) -> Formula:
        """The inverse of `expected_identity`, in the argument `identity`."""
        return time_to_identity(self.analysis)

    def pattern_probability(self, tree: str) -> Formula:
        """The chance of one site's states at the tips of a tree, such as "((A:t1,G:t2):t3,C:t4)".

        Tips are states, sets of states, or ? for any. The root is at stationarity. States at the root or at
        inner nodes are part of the pattern: the result is the chance of those and the tips together.
        """
        return pattern_probability(self.analysis, tree)

    def expected_counts(self, changes: histories.Changes = None) -> Formula:
        """The mean number of changes on a branch of length t, by the states at its start and end.

        `changes` limits which are counted: ["AG", "GA"], or "on>off". By default all are.
        """
        return histories.expected_counts(self.analysis, changes)

    def dwell_times(self, states: str | Iterable[str]) -> Formula:
        """The mean time spent in these states on a branch of length t, by the states at its start and end."""
        return histories.dwell_times(self.analysis, states)

    @cached_property
    def estimator(self) -> Estimator:
        return log_distances.estimator(self.analysis)

    def distance(self) -> Formula:
        """Expected substitutions per site, from the observed proportions of each kind of difference."""
        return self.estimator.distance

    def distance_variance(self) -> Formula:
        """The variance of `distance` over n sites, by the delta method."""
        return self.estimator.variance()

    def reversibility(self) -> Proof:
        """Whether positive weights satisfy detailed balance: always, never, or under which conditions."""
        return reversibility.reversibility(self.analysis)

    def lumpability(self, partition: lumping.Partition) -> Proof:
        """Whether groups of states, such as "AG/CT" or {"R": "AG", "Y": "CT"}, form a Markov process."""
        return lumping.lumpability(self.analysis, partition)

    def special_case_of(self, general: Model) -> Proof:
        """Whether a `substitution` for the other's parameters gives this rate matrix, up to its scale."""
        if not isinstance(general, Model):
            raise RatesymError(
                f"Expected a model, such as ratesym.model('GTR'), not {shortened(repr(general))}."
            )
        return nesting.special_case(self.analysis, general.analysis)

    def lie_closure(self) -> Proof:
        """Whether the multiples of the rate matrices are a linear space closed under XY - YX."""
        return lie_closure.lie_closure(self.analysis)
