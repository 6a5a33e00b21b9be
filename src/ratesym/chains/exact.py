"""A chain with symbolic or rational entries. Its algebra is that of the rate matrix P - I."""

from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy
import sympy

from ratesym.algebra.abbreviations import Definitions
from ratesym.algebra.field import Fraction
from ratesym.algebra.kernels import Power
from ratesym.algebra.linear import flattened, identity, in_rows, product
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.steady import computable
from ratesym.algebra.substitution import substituted
from ratesym.chains.floating import FloatChain
from ratesym.chains.probabilities import is_by_columns
from ratesym.chains.structure import Structure
from ratesym.checks.chains import IsLimit
from ratesym.checks.equilibrium import Scaling
from ratesym.checks.facts import Facts
from ratesym.checks.transition import SolvesEquation
from ratesym.codegen.function import Function
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import MatrixFunction, Recipe, Shortcuts
from ratesym.core.arguments import whole_number
from ratesym.core.errors import RatesymError, TooLargeError, notify, shortened
from ratesym.data.inputs import MatrixLike, ParameterValue
from ratesym.derive.evolution import Evolution
from ratesym.derive.hitting import FirstSteps
from ratesym.derive.spectral import Solution, from_spectrum, solved
from ratesym.derive.structured.results import eigenvalues, evolved, stationary
from ratesym.derive.worked import results as worked
from ratesym.formulas.claims import ClaimLike
from ratesym.formulas.formula import Formula
from ratesym.formulas.origin import derived_from
from ratesym.formulas.proof import Proof
from ratesym.formulas.steps import Steps
from ratesym.formulas.verification import Verification
from ratesym.markov.powers import power_by_squaring
from ratesym.markov.reachability import Possible
from ratesym.models import verifying
from ratesym.prove import reversibility
from ratesym.substitution import validation
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition, with_diagonal

n = sympy.Symbol("n")
_MOST_DIGITS_IN_A_POWER = 3 * 10**7


def _probabilities(
    entries: list[list[Any]], states: Sequence[str], known: Definitions
) -> list[list[sympy.Expr]]:
    """Rows that sum to exactly 1."""
    filled = [
        [1 - sympy.Add(*row[:i], *row[i + 1 :]) if x is None else x for x in row]
        for i, row in enumerate(entries)
    ]
    if all(entry.is_number for entry in flattened(filled)):
        filled = validation.without_noise(filled)
        columns = [list(column) for column in zip(*filled, strict=True)]
        rows = columns if is_by_columns(numpy.array(filled, float), states) else filled
        return [[entry / sympy.Add(*row) for entry in row] for row in rows]

    columns = [list(column) for column in zip(*filled, strict=True)]

    def wrong(rows: list[list[sympy.Expr]]) -> list[int]:
        return [i for i, row in enumerate(rows) if not Facts(known).equal([sympy.Add(*row)], [sympy.S.One])]

    if (faulty := wrong(filled)) and wrong(columns):
        total = shortened(sympy.Add(*filled[faulty[0]]))
        raise RatesymError(
            f"Row {states[faulty[0]]} sums to {total}, not 1. Write * on the diagonal to have it filled in."
        )
    if faulty:
        notify("The columns sum to 1 and the rows do not, so the table was transposed: rows are 'from'.")
    if negative := [entry for entry in flattened(filled) if entry.is_negative]:
        raise RatesymError(f"{shortened(negative[0])} is not a probability.")
    return columns if faulty else filled


class Chain(Structure):
    """A discrete-time Markov chain with exact or symbolic probabilities, whose results are formulas.

    Entries that are not identically zero are taken to be positive.

    Parameters
    ----------
    matrix : list of lists, sympy matrix or DataFrame
        Transition probabilities, as numbers or expressions. "*" on the diagonal is filled in.
    states : iterable of str, optional
        The states' names, if the matrix has no labels.
    name : str, optional
        What results and messages call the chain.

    Attributes
    ----------
    name : str
        The chain's name.
    states : tuple of str
        The states, in the order of all results.
    matrix : sympy.ImmutableMatrix
        Entry [i, j] is the probability of a step from state i to state j.
    parameters : tuple of sympy.Symbol
        The symbols in the matrix.

    Examples
    --------
    >>> Chain([["*", "a"], ["b", "*"]], states="xy").transition()["x", "y"].explicit()
    a*(1 - (-a - b + 1)**n)/(a + b)
    """

    def __init__(
        self, matrix: MatrixLike, states: Iterable[Hashable] | None = None, name: str = "The chain"
    ) -> None:
        cells, self.states = validation.square_cells(matrix, states)
        entries = validation.exact_entries(cells, self.states, reserved=n.name)
        symbols = {
            symbol for entry in set(flattened(entries)) if entry is not None for symbol in entry.free_symbols
        }
        simplex = validation.frequencies_among(symbols, self.states)
        rows = _probabilities(entries, self.states, simplex.elimination())
        self.name = name
        self.matrix = sympy.ImmutableMatrix(rows)
        self._analysis = Analysis(Definition(name, self.states, with_diagonal(rows), simplex))
        self.parameters = self._analysis.definition.symbols

    def __reduce__(self) -> tuple[Any, ...]:
        return Chain, (self.matrix, self.states, self.name)

    @cached_property
    def _entries(self) -> list[Fraction]:
        generator = self._analysis.generator
        span = range(len(self.states))
        one = generator.field.constant(1)
        staying = [generator.reduced(one - sum(row[1:], row[0])) for row in generator.entries]
        return [staying[i] if i == j else generator.entries[i][j] for i in span for j in span]

    @cached_property
    def possible(self) -> Possible:  # type: ignore[override]
        """For each entry of the matrix, whether it is not identically zero."""
        return numpy.array(in_rows(list(map(bool, self._entries)), len(self.states)))

    @cached_property
    def _stable(self) -> tuple[sympy.Expr, ...]:
        analysis = self._analysis
        if analysis.definition.is_rational:
            return tuple(map(analysis.stable, self._entries))
        return tuple(map(computable, self.matrix))

    @cached_property
    def _inputs(self) -> Parameters:
        staying = self._stable[:: len(self.states) + 1]
        return self._analysis.parameters.requiring(
            *(
                Requirement(p, f"the chances of leaving {s} add up to more than 1")
                for p, s in zip(staying, self.states, strict=True)
                if p.free_symbols
            )
        )

    def _checked(self, formula: Formula) -> Formula:
        """A result about P - I, with the chain's own limits on the parameters."""
        return replace(
            formula, inputs=self._inputs, plan=lambda: replace(formula.recipe, parameters=self._inputs)
        )

    def numeric(self, /, **values: ParameterValue) -> FloatChain:
        """Convert the chain to floating point.

        Parameters
        ----------
        **values
            A number for each parameter.

        Returns
        -------
        FloatChain
            The chain at those values.
        """
        recipe = Recipe(self._stable, (len(self.states),) * 2, self._inputs)
        return FloatChain(
            numpy.maximum(Function(recipe, "P", compiled=False)(**values), 0.0), self.states, self.name
        )

    def subs(self, /, **values: ParameterValue) -> Chain:
        """Replace parameters by exact numbers or expressions.

        Parameters
        ----------
        **values
            The replacement for each parameter that is named.

        Returns
        -------
        Chain
            A new chain.
        """
        given = {s: validation.checked_value(v, n.name) for s, v in self._inputs.assign(values).items()}
        return Chain(
            [[substituted(entry, given) for entry in row] for row in self.matrix.tolist()],
            self.states,
            self.name,
        )

    def power(self, steps: int) -> sympy.ImmutableMatrix:
        """Compute the transition probabilities after a number of steps.

        Parameters
        ----------
        steps : int
            The number of steps.

        Returns
        -------
        sympy.ImmutableMatrix
            Entry [i, j] is the probability of being in state j, after starting in state i.
        """
        steps = whole_number(steps, "The number of steps", 0, 10**30)
        size = len(self.states)
        self._analysis.renew_budget()
        generator = self._analysis.generator
        field = generator.field
        numerators, denominator = field.common_denominator(self._entries)
        digits = max(
            len(str(coefficient.q))
            for entry in numerators
            for coefficient in [*entry.coeffs(), field.one.leading_coefficient()]
        )
        if steps * digits > 4000 or steps * digits * size**2 > _MOST_DIGITS_IN_A_POWER:
            raise TooLargeError("The exact power would be too long. Use numeric().power(), or transition().")
        below = field.power(denominator, steps) if denominator != 1 else denominator
        result = power_by_squaring(
            in_rows(numerators, size), steps, identity(field, size), lambda a, b: product(field, a, b)
        )
        fractions = (generator.reduced(field.ratio(entry, below)) for entry in flattened(result))
        return sympy.ImmutableMatrix(size, size, list(map(self._analysis.factored.fraction, fractions)))

    def transition(self) -> Formula:
        """Derive Pⁿ in closed form.

        Returns
        -------
        Formula
            A matrix in the symbol `ratesym.n`.

        Raises
        ------
        TooLargeError
            If the closed form would be too long to be of use.
        """
        steps = partial(worked.evolution_steps, self._analysis, self._evolution)
        formula = evolved(self._analysis, self._evolution([]))._worked_by(steps)
        return derived_from(self, self._inputs.symbols, formula, "transition")

    def _evolution(self, record: list[Solution]) -> Evolution:
        """The algebra behind each table that it derives is added to `record`."""
        size = len(self.states)
        inputs = self._inputs.preceded_by(n).requiring(
            Requirement(sympy.floor(n) - n, "n must be a whole number")
        )

        title = f"{self.name}: the chances after n steps"
        statement = "it is I at n = 0, and one more step multiplies it by P"

        def plan() -> Recipe:
            function = MatrixFunction(self._stable, sympy.S.One, Shortcuts(), steps=n)
            return Recipe(function.symbols, (size, size), inputs, (function,))

        def derive(analysis: Analysis, presenter: Presenter) -> Formula:
            record.append(solved(analysis, presenter, shift=1))
            form = record[-1].form
            entries = form.entries(Power(n))
            return Formula.of(
                "P",
                title,
                entries,
                presenter.where,
                (analysis.definition.states,) * 2,
                certificate=SolvesEquation(
                    statement, Scaling(analysis.definition), n, tuple(form.lemmas), True
                ),
                inputs=inputs,
                plan=plan,
            )

        def table(analysis: Analysis, within: Presenter | None) -> Formula:
            return from_spectrum(analysis, derive, [n.name], within)[0]

        advice = "power() still gives its values."
        return Evolution("Pⁿ", title, statement, advice, n, inputs, plan, table, is_discrete=True)

    def eigenvalues(self) -> Formula:
        """Derive the eigenvalues of P.

        Returns
        -------
        Formula
            A vector with repeats, starting from 1.
        """
        steps = partial(worked.eigenvalues, self._analysis, 1)
        return self._checked(eigenvalues(self._analysis, shift=1)._worked_by(steps))

    def stationary(self) -> Formula:
        """Derive the stationary distribution.

        Returns
        -------
        Formula
            A vector, or a row for each closed class if there are several.
        """
        formula = stationary(self._analysis)._worked_by(self._stationary_steps)
        statement = "πP = π and Σπ = 1, once for each closed class"
        return self._checked(replace(formula, certificate=replace(formula.certificate, statement=statement)))

    def verify(
        self, *, transition: ClaimLike = None, stationary: ClaimLike = None, weights: ClaimLike = None
    ) -> Verification:
        """Decide exactly whether a formula of your own is right. Give one of the three.

        Parameters
        ----------
        transition : matrix, dict, Formula, str or path
            Pⁿ, or some of its entries, in the symbol n.
        stationary : list, dict, Formula, str or path
            The stationary distribution. A list is in the order of `states`.
        weights : list, dict, Formula, str or path
            Positive weights, one for each state, that should satisfy detailed balance.

        Returns
        -------
        Verification
            A `Proof`, as from `Model.verify`.

        Examples
        --------
        >>> Chain([["*", "a"], ["b", "*"]]).verify(stationary=["b/(a + b)", "a/(a + b)"]).holds
        True
        """
        kind, claim = verifying.only_claim(transition=transition, stationary=stationary, weights=weights)
        if kind == "transition":
            return self.transition().verify(claim)
        decide = verifying.stationary if kind == "stationary" else verifying.weights
        return decide(self._analysis, self._inputs, self.stationary, claim)

    def _stationary_steps(self) -> Steps:
        return worked.stationary(self._analysis, True, self.stationary())

    def reversibility(self) -> Proof:
        """Prove whether the chain is reversible.

        Returns
        -------
        Proof
            Its `holds` is True, False, or None if that depends on the parameters as its `conditions` say.
        """
        return reversibility.reversibility(self._analysis)

    @property
    def _first_steps(self) -> FirstSteps:
        return FirstSteps(self._analysis, self._inputs, is_discrete=True)

    def absorption(self) -> Formula:
        """Derive the probability of ending in each closed class.

        Returns
        -------
        Formula
            A row for each starting state, and a column for each of `closed_classes`.
        """
        return self._first_steps.absorption()

    def absorption_steps(self) -> Formula:
        """Derive the mean number of steps until a closed class is entered.

        Returns
        -------
        Formula
            An entry for each starting state.
        """
        return self._first_steps.absorption_times()

    def hitting_times(self, targets: str | Iterable[str]) -> Formula:
        """Derive the mean number of steps to reach any of some states.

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
        return self._first_steps.hitting_times(targets)

    def limit(self) -> Formula | None:
        """Derive the limit of Pⁿ.

        Returns
        -------
        Formula or None
            None if a closed class is periodic, so that there is no limit.
        """
        if self.period > 1:
            return None
        self._analysis.renew_budget()
        certificate = IsLimit(
            "X = PX, with the stationary distributions on the closed classes", self._analysis.definition
        )
        return self._first_steps.formula(
            "P", "the limit of Pⁿ", list(self._analysis.limit()), (self.states,) * 2, certificate
        )
