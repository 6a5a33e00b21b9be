"""A continuous-time substitution model, and everything that can be asked of it."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import Any, SupportsFloat

import mpmath
import sympy

from ratesym.algebra.linear import flattened
from ratesym.core.errors import RatesymError, shortened
from ratesym.derive import diagonalisation, histories, log_distances
from ratesym.derive.distances import Estimator
from ratesym.derive.distribution import distribution
from ratesym.derive.hitting import FirstSteps
from ratesym.derive.identity import expected_identity, time_to_identity
from ratesym.derive.numerics import transition_function, transition_recipe
from ratesym.derive.patterns import pattern_probability
from ratesym.derive.rates import holding_times, jump_chain, rates, scale
from ratesym.derive.structured.results import eigenvalues, stationary, transition
from ratesym.derive.transition import unevaluated_transition
from ratesym.derive.ts_tv_ratio import ts_tv_ratio
from ratesym.derive.worked import observations as observation_steps
from ratesym.derive.worked import results as steps
from ratesym.formulas.diagonalisation import Diagonalisation
from ratesym.formulas.digits import evaluate_to_digits
from ratesym.formulas.formula import Formula
from ratesym.formulas.origin import derived_from
from ratesym.formulas.proof import Proof
from ratesym.models import modifiers
from ratesym.prove import lie_closure, lumping, nesting, reversibility
from ratesym.substitution import validation
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, t
from ratesym.substitution.starts import StartLike
lazy from ratesym.codegen.function import Function
lazy from ratesym.data.inputs import FrequenciesLike, MatrixLike, ParameterValue
lazy from ratesym.formulas.claims import ClaimLike
lazy from ratesym.formulas.verification import Verification
lazy from ratesym.models import verifying

type Value = SupportsFloat | str | sympy.Expr
"""A number, a name, or an expression in text or sympy."""


class Model:
    """A continuous-time substitution model, given by its rate matrix Q.

    Models are immutable: each method that changes one returns another.

    Parameters
    ----------
    matrix : MatrixLike
        A square sympy, NumPy or pandas matrix, or nested lists of numbers, expressions or text. Rows are
        "from", and each sums to 0; a "*" on the diagonal is filled in. Parameters named pi_<state> are
        frequencies that sum to 1.
    states : iterable of str, optional
        The names of the states. By default they are a table's labels, ACGT for 4 states, the amino acids for
        20, and otherwise 1, 2, ….
    name : str
        What formulas and messages call the model.

    Examples
    --------
    >>> Model([["*", "a"], ["b", "*"]], states=["on", "off"]).stationary()["on"].expr
    b/(a + b)
    """

    def __init__(
        self, matrix: MatrixLike, states: Iterable[Hashable] | None = None, name: str = "The model"
    ) -> None:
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
        """Make a model from another's `definition`, without validating it again.

        Parameters
        ----------
        definition : Definition
            The rates, states, scaling and rates across sites.

        Returns
        -------
        Model
            The model that it defines.
        """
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
        """The rates, states, scaling and rates across sites, as one immutable value."""
        return self.analysis.definition

    @property
    def name(self) -> str:
        """What formulas and messages call the model."""
        return self.definition.name

    @property
    def states(self) -> tuple[str, ...]:
        """The names of the states, in the order of Q's rows."""
        return self.definition.states

    @property
    def parameters(self) -> tuple[sympy.Symbol, ...]:
        """The symbols: rates by name, then frequencies, any overall rate, and those of rates across sites."""
        return self.definition.symbols

    @cached_property
    def rate_matrix(self) -> sympy.ImmutableMatrix:
        """Q as plain sympy, with any scaling multiplied in."""
        factor = self.definition.speed * (self.scale().explicit() if self.definition.scaled else 1)
        return sympy.ImmutableMatrix([[factor * rate for rate in row] for row in self.definition.rates])

    def scaled(self) -> Model:
        """Multiply Q by β, so that one substitution is expected per unit time at stationarity.

        Returns
        -------
        Model
            The scaled model.
        """
        if visible := self.definition.substitution_rate:
            return Model.defined_by(replace(self.definition, speed=1 / visible))
        model = Model.defined_by(replace(self.definition, scaled=True, speed=sympy.S.One))
        model.analysis.require_mean_rate()  # Refuse here, rather than at first use, if there is none.
        return model

    def with_rate(self, rate: Value = "mu") -> Model:
        """Multiply Q by an overall rate, so that P(t) = exp(rate·t·Q).

        Parameters
        ----------
        rate : number, str or sympy expression
            A value, or the name of a new parameter.

        Returns
        -------
        Model
            The faster or slower model.
        """
        return Model.defined_by(modifiers.with_rate(self.definition, rate))

    def with_frequencies(self, frequencies: FrequenciesLike | None = None) -> Model:
        """Give a reversible model other frequencies, and keep its exchangeabilities.

        Parameters
        ----------
        frequencies : FrequenciesLike, optional
            One for each state. By default they become parameters.

        Returns
        -------
        Model
            The model with those frequencies.
        """
        model = Model.defined_by(modifiers.with_free_frequencies(self.analysis))
        return model if frequencies is None else model.subs(frequencies=frequencies)

    def with_gamma(self, shape: Value | None = None, categories: int | None = None) -> Model:
        """Let rates vary across sites by a gamma distribution of mean 1.

        Parameters
        ----------
        shape : number, str or sympy expression, optional
            By default a parameter called alpha.
        categories : int, optional
            That many equally likely categories, as in +G4. By default the distribution is continuous, as in
            +G.

        Returns
        -------
        Model
            The model whose P(t) is the mean over those rates.
        """
        suffix = "G" if categories is None else f"G{categories}"
        return Model.defined_by(
            modifiers.with_site_rates(self.definition, suffix, [] if shape is None else [shape])
        )

    def with_site_rates(self, distribution: str) -> Model:
        """Let rates vary across sites by a distribution from the catalogue.

        Parameters
        ----------
        distribution : str
            Its suffix: "+G", "+G4" or "+R4", with any number in place of 4.

        Returns
        -------
        Model
            The model with the distribution's parameters added.

        Examples
        --------
        >>> Model([["*", 1], [1, "*"]]).with_site_rates("+R2").parameters
        (weight_1, weight_2, rate_1, rate_2)
        """
        return Model.defined_by(modifiers.with_site_rates(self.definition, distribution))

    def with_invariant(self, share: Value = "p_inv") -> Model:
        """Let a proportion of sites never change. The others are faster, so that the mean rate is kept.

        Parameters
        ----------
        share : number, str or sympy expression
            The proportion, or the name of a new parameter.

        Returns
        -------
        Model
            The model with +I.
        """
        return Model.defined_by(modifiers.with_invariant(self.definition, share))

    def covarion(self, switch_on: Value = "s_on", switch_off: Value = "s_off") -> Model:
        """Let sites switch between following this model and being frozen (Tuffley and Steel 1998).

        Parameters
        ----------
        switch_on, switch_off : number, str or sympy expression
            The rates of switching, or names for them.

        Returns
        -------
        Model
            Its states are A_on, …, A_off, …. If this model is scaled, substitutions still average one per
            unit time.
        """
        return Model.defined_by(modifiers.covarion(self.analysis, switch_on, switch_off))

    def lumped(self, partition: lumping.Partition) -> Model:
        """Merge states into groups, where the model is lumpable over them.

        Parameters
        ----------
        partition : str, list or dict
            The groups of states, such as "AG/CT" or {"R": "AG", "Y": "CT"}.

        Returns
        -------
        Model
            The process on the groups, on this model's time scale.
        """
        return Model.defined_by(lumping.lumped(self.analysis, partition))

    def subs(
        self, values: Mapping[str | sympy.Symbol, ParameterValue] | None = None, /, **named: ParameterValue
    ) -> Model:
        """Replace parameters by numbers or expressions.

        Parameters
        ----------
        values : mapping, optional
            Values by name or by symbol.
        **named
            Values by name. `pi` gives all the frequencies.

        Returns
        -------
        Model
            The model with those values. Where a rate becomes 0/0, it has its limit.

        Examples
        --------
        >>> Model([["*", "a"], ["b", "*"]]).subs(b="2*a").rate_matrix
        Matrix([
        [ -a,    a],
        [2*a, -2*a]])
        """
        given = {str(name): value for name, value in (values or {}).items()} | named
        return Model.defined_by(modifiers.substituted(self.analysis, given))

    def _own(self, formula: Formula, method: str, *arguments: Any, is_continuous: bool = True) -> Formula:
        """A result that `Formula.subs` can derive again, from this model with the values put in."""
        return derived_from(self, self.parameters, formula, method, *arguments, is_continuous=is_continuous)

    @cached_property
    def _transition(self) -> Formula:
        return self._own(transition(self.analysis), "transition")._worked_by(
            partial(steps.transition, self.analysis)
        )

    def transition(self, closed_form: bool = True) -> Formula:
        """Derive the transition probabilities P(t) = exp(tQ), averaged over any rates across sites.

        Parameters
        ----------
        closed_form : bool
            If False, the entries are only named, which is enough to differentiate or export them.

        Returns
        -------
        Formula
            A matrix in t and the parameters. `TooLargeError` is raised where it would be too large to write.

        Examples
        --------
        >>> Model([["*", "a"], ["a", "*"]]).transition()[0, 1].explicit()
        1/2 - exp(-2*a*t)/2
        """
        if closed_form:
            return self._transition
        return self._own(unevaluated_transition(self.analysis), "transition", False)

    def lambdify(self, compiled: bool | None = None) -> Function:
        """Make P(t) a NumPy function, whether or not it has a closed form.

        Parameters
        ----------
        compiled : bool, optional
            Whether to compile it. By default that happens once it has done enough work to repay that.

        Returns
        -------
        Function
            It takes t and the parameters, which broadcast, and is right to 1e-12.
        """
        return transition_function(self.analysis, compiled)

    def evalf(self, digits: int = 15, /, **values: ParameterValue) -> mpmath.matrix:
        """Compute P(t) to any precision, whether or not it has a closed form.

        Parameters
        ----------
        digits : int
            Significant digits, up to 10,000.
        **values
            t and each parameter. A float stands for the decimal that it prints as.

        Returns
        -------
        mpmath.matrix
            Every entry has that many right digits.
        """
        return evaluate_to_digits(transition_recipe(self.analysis), digits, values)

    def rates(self) -> Formula:
        """Write out Q, with its scale named.

        Returns
        -------
        Formula
            The rate matrix.
        """
        return rates(self.analysis)

    def stationary(self) -> Formula:
        """Derive the stationary distribution π.

        Returns
        -------
        Formula
            A vector, or a row for each of several closed classes.
        """
        return stationary(self.analysis)._worked_by(partial(steps.stationary, self.analysis))

    def scale(self) -> Formula:
        """Derive β, the factor that scales the matrix as defined to one substitution per unit time.

        Returns
        -------
        Formula
            A scalar.
        """
        return scale(self.analysis)._worked_by(partial(steps.scale, self.analysis))

    def eigenvalues(self) -> Formula:
        """Derive the eigenvalues of Q.

        Returns
        -------
        Formula
            A vector with repeats, starting from 0.
        """
        return self._own(eigenvalues(self.analysis), "eigenvalues", is_continuous=False)._worked_by(
            partial(steps.eigenvalues, self.analysis)
        )

    def diagonalisation(self) -> Diagonalisation:
        """Derive the eigenvectors and eigenvalues for which Q = U·Λ·U⁻¹.

        Returns
        -------
        Diagonalisation
            Its `U`, `eigenvalues` and `U_inverse` are formulas. An error says so if Q has too few
            eigenvectors.

        Examples
        --------
        >>> Model([["*", "a"], ["b", "*"]]).diagonalisation().U_inverse[0].expr
        Matrix([[b/(a + b), a/(a + b)]])
        """
        whole = diagonalisation.stacked(self.analysis)[0]._worked_by(
            partial(steps.diagonalisation, self.analysis)
        )
        return diagonalisation.in_parts(whole, self.name, self.states)

    def holding_times(self) -> Formula:
        """Derive the mean time spent in each state before a jump.

        Returns
        -------
        Formula
            A vector, which is infinite where a state absorbs.
        """
        return holding_times(self.analysis)

    def jump_chain(self) -> Formula:
        """Derive the probability that a jump from each state goes to each other.

        Returns
        -------
        Formula
            A matrix, in which an absorbing state stays put.
        """
        return jump_chain(self.analysis)

    def ts_tv_ratio(self) -> Formula:
        """Derive R, the expected number of transitions for each transversion at stationarity.

        Returns
        -------
        Formula
            A scalar. The model must be on the four bases.
        """
        return ts_tv_ratio(self.analysis)

    def expected_identity(self) -> Formula:
        """Derive the proportion of sites that are the same at times 0 and t, at stationarity.

        Returns
        -------
        Formula
            A scalar in t.
        """
        return self._own(expected_identity(self.analysis), "expected_identity")

    def time_to_identity(self) -> Formula:
        """Derive the time at which the expected identity has fallen to a given value.

        Returns
        -------
        Formula
            A scalar in the argument `identity`. It is explicit only where P(t) has one exponential.
        """
        return time_to_identity(self.analysis)

    def pattern_probability(self, tree: str, root: StartLike | None = None) -> Formula:
        """Derive the probability of one site's states on a tree.

        Parameters
        ----------
        tree : str
            Newick such as "((A:t1,G:t2):t3,C:t4)". Tips are states, sets of states, or ? for any. A state on
            the root or an inner node is part of the pattern.
        root : str, sequence or mapping, optional
            The distribution at the root, as for `distribution`. By default it is the stationary one.

        Returns
        -------
        Formula
            A scalar in the branch lengths and the parameters.
        """
        return self._own(pattern_probability(self.analysis, tree, root), "pattern_probability", tree, root)

    def distribution(self, start: StartLike) -> Formula:
        """Derive the distribution over the states at time t.

        Parameters
        ----------
        start : str, sequence or mapping
            The distribution at time 0: a state, "equal", or a number or an expression for each state. States
            that a mapping leaves out have 0. Symbols that need not sum to 1 are divided by their sum.

        Returns
        -------
        Formula
            An entry for each state.

        Examples
        --------
        >>> Model([["*", 1], [1, "*"]], "ab").distribution(["x", "1 - x"])["a"].explicit()
        (x - 1/2)*exp(-2*t) + 1/2
        """
        return self._own(distribution(self.analysis, start, self.transition), "distribution", start)

    def hitting_times(self, targets: str | Iterable[str]) -> Formula:
        """Derive the mean time to reach any of some states.

        Parameters
        ----------
        targets : str or iterable of str
            The states to reach.

        Returns
        -------
        Formula
            An entry for each starting state: 0 for a target, and infinity if the targets may never be
            reached.
        """
        return FirstSteps(self.analysis, self.analysis.parameters).hitting_times(targets)

    def absorption(self) -> Formula:
        """Derive the probability of ending in each closed class: a set of states that is never left.

        Returns
        -------
        Formula
            A row for each starting state, and a column for each closed class.
        """
        return FirstSteps(self.analysis, self.analysis.parameters).absorption()

    def absorption_times(self) -> Formula:
        """Derive the mean time until a closed class is entered.

        Returns
        -------
        Formula
            An entry for each starting state.
        """
        return FirstSteps(self.analysis, self.analysis.parameters).absorption_times()

    def expected_counts(self, changes: histories.Changes = None) -> Formula:
        """Derive the mean number of changes on a branch of length t, given the states at its ends.

        Parameters
        ----------
        changes : str or list, optional
            Those to count, such as ["AG", "GA"] or "on>off". By default all are counted.

        Returns
        -------
        Formula
            A matrix, by the state at the start and the state at the end.
        """
        return self._own(histories.expected_counts(self.analysis, changes), "expected_counts", changes)

    def dwell_times(self, states: str | Iterable[str]) -> Formula:
        """Derive the mean time spent in some states on a branch of length t, given the states at its ends.

        Parameters
        ----------
        states : str or list of str
            The states whose time is counted.

        Returns
        -------
        Formula
            A matrix, by the state at the start and the state at the end.
        """
        return self._own(histories.dwell_times(self.analysis, states), "dwell_times", states)

    @cached_property
    def estimator(self) -> Estimator:
        """The distance, with the pairs of states that each of its proportions pools."""
        return log_distances.estimator(self.analysis)

    def distance(self) -> Formula:
        """Derive the evolutionary distance from the observed proportions of each kind of difference.

        Returns
        -------
        Formula
            Expected substitutions per site. An error says so where only maximum likelihood can find it.
        """
        return self.estimator.distance._worked_by(partial(observation_steps.distance, self.analysis))

    def distance_variance(self) -> Formula:
        """Derive the variance of `distance` over n sites, by the delta method.

        Returns
        -------
        Formula
            A scalar in the proportions and n.
        """
        return self.estimator.variance()._worked_by(partial(observation_steps.distance, self.analysis))

    def verify(
        self,
        *,
        transition: ClaimLike = None,
        stationary: ClaimLike = None,
        weights: ClaimLike = None,
        distance: ClaimLike = None,
    ) -> Verification:
        """Decide exactly whether a formula of your own is right. Give one of the four.

        Parameters
        ----------
        transition : matrix, dict, Formula, str or path
            P(t), as a matrix, some entries such as {("A", "G"): …}, or a file or its text.
        stationary : list, dict, Formula, str or path
            The stationary distribution. A list is in the order of `states`.
        weights : list, dict, Formula, str or path
            Positive weights, one for each state, that should satisfy detailed balance.
        distance : sympy expression, Formula, str or path
            A distance, in proportions such as p, or P and Q.

        Returns
        -------
        Verification
            A `Proof`. If the claim is wrong, it has a `counterexample`, and any `convention` that mends it.

        Examples
        --------
        >>> Model([["*", "a"], ["b", "*"]]).verify(weights=["b", "a"]).holds
        True
        """
        kind, claim = verifying.only_claim(
            transition=transition, stationary=stationary, weights=weights, distance=distance
        )
        if kind in ("transition", "distance"):
            return (verifying.transition if kind == "transition" else verifying.distance)(self, claim)
        decide = verifying.stationary if kind == "stationary" else verifying.weights
        return decide(self.analysis, self.analysis.parameters, self.stationary, claim)

    def reversibility(self) -> Proof:
        """Prove or refute that positive weights satisfy detailed balance.

        Returns
        -------
        Proof
            It holds always, never, or exactly under its conditions.

        Examples
        --------
        >>> Model([["*", "a"], ["b", "*"]]).reversibility().holds
        True
        """
        return reversibility.reversibility(self.analysis)

    def lumpability(self, partition: lumping.Partition) -> Proof:
        """Prove or refute that groups of states form a Markov process of their own.

        Parameters
        ----------
        partition : str, list or dict
            The groups of states, such as "AG/CT" or {"R": "AG", "Y": "CT"}.

        Returns
        -------
        Proof
            It holds always, never, or exactly under its conditions.
        """
        return lumping.lumpability(self.analysis, partition)

    def special_case_of(self, general: Model) -> Proof:
        """Prove or refute that values for another model's parameters give this Q, up to its scale.

        Parameters
        ----------
        general : Model
            A model on the same states.

        Returns
        -------
        Proof
            Its `substitution` has those values.
        """
        if not isinstance(general, Model):
            raise RatesymError(
                f"Expected a model, such as ratesym.model('GTR'), not {shortened(repr(general))}."
            )
        return nesting.special_case(self.analysis, general.analysis)

    def lie_closure(self) -> Proof:
        """Prove or refute that the multiples of Q form a linear space that is closed under XY - YX.

        Returns
        -------
        Proof
            If it holds, products of the model's P(t) stay in the model.
        """
        return lie_closure.lie_closure(self.analysis)
