"""The exact algebra of one model, worked out once and shared by all its formulas."""

from collections.abc import Sequence
from functools import cached_property

import sympy

from ratesym.algebra.abbreviations import Where, resolved, without
from ratesym.algebra.balls import Computed
from ratesym.algebra.field import MAX_SPARSE_DEGREE, Fraction, Polynomial
from ratesym.algebra.generator import Generator
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Factored, Presenter
from ratesym.algebra.signs import Signs
from ratesym.algebra.simplex import Simplex
from ratesym.algebra.special import CONDITIONAL, Continued, is_rational
from ratesym.algebra.spectrum import Spectrum
from ratesym.algebra.stationary import (
    commonest_monomial,
    is_reversible,
    long_run,
    normalised,
    stationary_weights,
)
from ratesym.algebra.steady import computable, normalised_weights
from ratesym.algebra.structure.block import Arithmetic, Block
from ratesym.algebra.structure.kinds import Structure
from ratesym.algebra.structure.recognition import structure_of
from ratesym.checks.equilibrium import Distribution, Scaling
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import MatrixFunction, Shortcuts
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.core.names import Namer
from ratesym.data.alphabets import BASE_PAIRS, DNA, RNA
from ratesym.substitution.conditionals import linked_rates
from ratesym.substitution.definition import Definition, t, with_diagonal
from ratesym.substitution.naming import is_short, with_named_rates, with_rates
from ratesym.substitution.shortcuts import MOST_STATES, shortcuts

Table = list[list[sympy.Expr]]
# Up to this size, any rational rates are named rather than refused.
_ALWAYS_SOLVED_STATES = 4
# Each stationary frequency then has an exponential for every state.
_MOST_STATES_TO_SHIFT = 20


class Analysis:
    """`plain` expressions are exact and free of abbreviations; `stable` ones are to compute with."""

    def __init__(self, definition: Definition) -> None:
        self.definition = definition

    def __reduce__(self) -> tuple[object, ...]:
        return Analysis, (self.definition,)

    @cached_property
    def generator(self) -> Generator:
        definition = self.definition
        linked = linked_rates(definition)
        extra = () if linked is definition.rates else definition.changes
        return Generator(linked, definition.simplex, definition.positive, extra)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.generator)

    @cached_property
    def arithmetic(self) -> Arithmetic:
        return Arithmetic(self.generator)

    @cached_property
    def structure(self) -> Structure | None:
        """What lets Q be solved in parts, if anything does."""
        definition = self.definition
        self.renew_budget()
        try:
            return structure_of(
                Block.of(definition.states, definition.rates, self.arithmetic), self.arithmetic
            )
        except TooLargeError:
            return None
        finally:
            self.renew_budget()

    def part(self, block: Block, speed: sympy.Expr = sympy.S.One) -> Definition:
        """A block without losses, as a model of its own."""
        simplex = self.definition.simplex
        has_frequencies = any(rate.has(*simplex.symbols) for row in block.moves for rate in row.values())
        return Definition(
            "A part", block.labels, block.matrix, simplex if has_frequencies else Simplex(), speed=speed
        )

    def own(self, where: Where) -> Where:
        """Where the model is part of a larger one, its parameters may be that one's abbreviations."""
        return without(where, self.definition.symbols)

    @cached_property
    def distinct_rates(self) -> list[Fraction]:
        return [rate for rate in self.generator.distinct.values() if rate]

    @cached_property
    def possible_rates(self) -> list[sympy.Expr]:
        """The distinct rates as written, but for any that is identically zero."""
        return [rate for rate, (i, j) in self.definition.changes.items() if self.generator.entries[i][j]]

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.generator.field, self.definition.positive, self.distinct_rates)

    @cached_property
    def factored(self) -> Factored:
        return Factored(self.generator)

    def stable(self, fraction: Fraction) -> sympy.Expr:
        return computable(self.factored.fraction(fraction))

    @cached_property
    def is_reversible(self) -> bool:
        return is_reversible(self.generator)

    @cached_property
    def can_be_named(self) -> bool:
        """Whether names for the rates are worth trying."""
        definition = self.definition
        is_small = len(definition.states) <= _ALWAYS_SOLVED_STATES
        return not definition.is_rational or (is_small and not all(map(is_short, definition.changes)))

    @cached_property
    def prefers_names(self) -> bool:
        """Whether the rates have functions in them that would swell a common denominator, or a formula."""
        if self.definition.is_rational:
            return False
        parts = [part for rate in self.distinct_rates for part in (rate.numerator, rate.denominator)]
        sums = {str(part / part.term_content()) for part in parts if len(part) > 1}
        return (
            (len(sums) > 2 and self.generator.size > 2)
            or max(part.total_degree() for part in parts or [self.generator.field.one]) > MAX_SPARSE_DEGREE
            or any(rate.has(*CONDITIONAL) for rate in self.definition.changes)
        )

    def renew_budget(self) -> None:
        """Each result may do a fixed amount of algebra, whatever was derived before it."""
        self.generator.field.begin_task()

    def namer(self, taken: Sequence[str] = ()) -> Namer:
        """A source of names that the model does not use."""
        return Namer([t.name, *taken, *(symbol.name for symbol in self.definition.symbols)])

    def presenter(self, taken: Sequence[str] = (), within: Presenter | None = None) -> Presenter:
        """A fresh set of abbreviations, for one new result."""
        definition = self.definition
        sums = {}
        if [symbol.name[-1].upper() for symbol in definition.simplex.symbols] in ([*DNA], [*RNA]):
            frequency = dict(zip(DNA, definition.simplex.symbols, strict=True))
            sums = {
                f"pi_{code}": frequency[pair[0]] + frequency[pair[1]] for code, pair in BASE_PAIRS.items()
            }
        namer = within.namer if within else self.namer(taken)
        return Presenter(self.generator, definition.states, namer, sums, within)

    @cached_property
    def weights(self) -> list[list[Polynomial]]:
        """For each closed class, polynomials proportional to its stationary distribution."""
        return [stationary_weights(self.generator, states) for states in self.generator.closed_classes]

    @cached_property
    def stationary(self) -> list[list[Fraction]]:
        return [normalised(self.generator, weights) for weights in self.weights]

    @cached_property
    def has_long_stationary(self) -> bool:
        """Whether the stationary distribution has to be written in names for the rates."""
        if not self.can_be_named:
            return False
        if self.prefers_names and not self.is_reversible:
            return True
        try:
            weights = [weight for weight in flattened(self.weights) if not weight.is_zero()]
            if max(map(len, weights)) > 200:
                return True
            # Where a rate's 0/0 has not cancelled, the weights would all vanish together.
            return not self.definition.is_rational and not all(map(self.signs.never_vanishes, weights))
        except TooLargeError:
            self.renew_budget()
            return True

    def require_one_class(self, purpose: str) -> list[int]:
        """The states of the only closed class."""
        if len(classes := self.generator.closed_classes) > 1:
            names = ["{" + listed(self.definition.states[i] for i in states) + "}" for states in classes]
            raise RatesymError(
                f"Cannot {purpose}: the model has a stationary distribution for each of {listed(names)}."
            )
        return classes[0]

    def require_mean_rate(self) -> None:
        if len(self.require_one_class("scale the mean rate to 1")) == 1:
            raise RatesymError(
                "Cannot scale the mean rate to 1: it is zero, since the process ends in one state."
            )

    @cached_property
    def mean_rate(self) -> Fraction | None:
        """Substitutions per unit time at stationarity, before scaling. None if that is best left as a sum."""
        self.require_mean_rate()
        if self.prefers_names or self.has_long_stationary:
            return None
        generator = self.generator
        field = self.generator.field
        (weights,) = self.weights
        flow = sum(field.multiply(weight, -generator.matrix[i][i]) for i, weight in enumerate(weights))
        return generator.scale * field.ratio(flow, sum(weights))

    def presented_stationary(self, presenter: Presenter) -> Table:
        """Long weights, and a total that would be repeated, are named."""
        if self.has_long_stationary:
            named = Analysis(with_named_rates(self.definition, self.generator, presenter))
            return named.presented_stationary(named.presenter(within=presenter))
        rows = []
        field = self.generator.field
        for weights, fractions in zip(self.weights, self.stationary, strict=True):
            if len(self.generator.canonical(total := sum(weights))) <= 2:
                rows.append([presenter.fraction(fraction) for fraction in fractions])
                continue
            divisor = commonest_monomial(self.generator, weights) * (self.signs.of(field.ratio(total)) or 1)
            shown = [presenter.fraction(field.ratio(weight) / divisor) for weight in weights]
            if is_long := max(map(len, weights)) > 3:
                labelled = zip(shown, self.definition.states, strict=True)
                shown = [
                    presenter.define(w, f"w_{state}", f"m_{state}") if w != 0 else w for w, state in labelled
                ]
            is_plain_sum = is_long or not field.is_rational
            whole = sympy.Add(*shown) if is_plain_sum else presenter.fraction(field.ratio(total) / divisor)
            named_total = presenter.define(whole, "W", "Z")
            presenter.remember(field.ratio(total) / divisor, named_total)
            rows.append([weight / named_total for weight in shown])
        return rows

    def name_stationary(self, presenter: Presenter, always: bool = False) -> list[sympy.Expr]:
        """Have the presenter write a long stationary distribution as π. Returns the first class's."""
        distributions = self.presented_stationary(presenter)
        for k, pi in enumerate(distributions):
            for i, state in enumerate(self.definition.states):
                fraction = None if self.has_long_stationary else self.stationary[k][i]
                if pi[i] != 0 and (
                    always or not fraction or len(self.generator.canonical(fraction.denominator)) > 2
                ):
                    pi[i] = presenter.define(pi[i], f"pi_{state}", f"p_{state}", distinct=always)
                    if fraction:
                        presenter.remember(fraction, pi[i])
        return distributions[0]

    def distribution(self, presenter: Presenter, purpose: str) -> Distribution:
        """The only stationary distribution, as the presenter writes it."""
        self.require_one_class(purpose)
        return Distribution(self.definition, self.name_stationary(presenter), dict(presenter.where))

    @cached_property
    def plain_distribution(self) -> Distribution:
        return Distribution(self.definition, self.plain_stationary[0], {})

    def presented_normaliser(self, presenter: Presenter) -> sympy.Expr:
        """β, written out as far as is readable."""
        if self.mean_rate and len(self.generator.canonical(self.mean_rate.denominator)) < 20:
            return presenter.fraction(self.mean_rate**-1)
        pi = self.name_stationary(presenter)
        return 1 / sympy.Add(*(p * presenter.leaving_rate(i) for i, p in enumerate(pi) if p != 0))

    def scaling(self, presenter: Presenter) -> Scaling:
        """Q as the presenter's formula will speak of it, with β defined if the model is scaled."""
        if not self.definition.scaled:
            return Scaling(self.definition)
        normaliser = self.presented_normaliser(presenter)
        if not normaliser.is_Rational:
            normaliser = presenter.define(normaliser, "beta", "nu", "B")
        return Scaling(self.definition, normaliser, self.behind_normaliser(presenter))

    def behind_normaliser(self, presenter: Presenter) -> Distribution:
        """The stationary distribution, in the form that the check of β can best use."""
        return self.plain_distribution if self.mean_rate else self.distribution(presenter, "scale Q")

    def scale(self, scaling: Scaling) -> sympy.Expr:
        return self.definition.speed * scaling.normaliser

    def _through_names(self, stable: bool) -> Table:
        self.renew_budget()
        presenter = self.presenter()
        named = Analysis(with_named_rates(self.definition, self.generator, presenter))
        values = {s: computable(rate) if stable else rate for s, rate in resolved(presenter.where).items()}
        return [[entry.xreplace(values) for entry in row] for row in named.plain_stationary]

    @cached_property
    def plain_stationary(self) -> Table:
        if self.has_long_stationary:
            return self._through_names(stable=False)
        return [[self.factored.fraction(entry) for entry in row] for row in self.stationary]

    @cached_property
    def stable_stationary(self) -> Table:
        if self.has_long_stationary:
            return self._through_names(stable=True)
        if not self.definition.is_rational and self.generator.size <= _MOST_STATES_TO_SHIFT:
            weights = [list(map(self.factored.polynomial, row)) for row in self.weights]
            if any(weight.has(sympy.exp) for weight in flattened(weights)):
                return list(map(normalised_weights, weights))
        return [list(map(computable, row)) for row in self.plain_stationary]

    @cached_property
    def plain_rates(self) -> Table:
        """As written, unless other frequencies can stand in for 1 - π, or a denominator may cancel."""
        definition = self.definition
        frequencies = set(definition.simplex.symbols)

        def can_be_tidied(rate: sympy.Expr) -> bool:
            below = {power.base for power in rate.atoms(sympy.Pow) if power.exp.is_negative}
            sums = (total for total in rate.atoms(sympy.Add) if total in below or total.has(*frequencies))
            return any(term.as_coeff_Mul()[0] < 0 for total in sums for term in total.args) and is_rational(
                rate
            )

        tidied = {
            rate: self.factored.fraction(self.generator.entries[i][j])
            for rate, (i, j) in definition.changes.items()
            if can_be_tidied(rate)
        }
        return [
            list(row) for row in with_diagonal([[tidied.get(r, r) for r in row] for row in definition.rates])
        ]

    @cached_property
    def stable_rates(self) -> Table:
        if self.definition.is_rational:
            return self.plain_rates
        forms = {
            self.plain_rates[i][j]: computable(self.plain_rates[i][j])
            for i, j in self.definition.changes.values()
        }
        return [
            list(row) for row in with_diagonal([[forms.get(r, r) for r in row] for row in self.plain_rates])
        ]

    @cached_property
    def plain_mean(self) -> sympy.Expr:
        if self.mean_rate:
            return self.factored.fraction(self.mean_rate)
        return _mean(self.plain_stationary[0], self.plain_rates)

    @cached_property
    def stable_mean(self) -> sympy.Expr:
        self.require_mean_rate()
        return (
            self.plain_mean
            if self.definition.is_rational
            else _mean(self.stable_stationary[0], self.stable_rates)
        )

    @cached_property
    def plain_scale(self) -> sympy.Expr:
        return self.definition.speed / (self.plain_mean if self.definition.scaled else 1)

    @cached_property
    def stable_scale(self) -> sympy.Expr:
        return computable(self.definition.speed) / (self.stable_mean if self.definition.scaled else 1)

    @cached_property
    def parameters(self) -> Parameters:
        parameters = self.definition.parameters(self.stable_rates)
        if not self.definition.scaled or self.stable_mean.is_number:
            return parameters
        return parameters.requiring(
            Requirement(self.stable_mean, "the mean rate is zero or undefined, so Q cannot be scaled", True)
        )

    def matrix_function(self, time: sympy.Expr) -> MatrixFunction:
        """P(time) for a recipe, averaged over a continuous gamma and invariant sites, not categories."""
        site_rates = self.definition.site_rates
        return MatrixFunction(
            tuple(flattened(self.stable_rates)),
            self.stable_scale * (time if time.has(Computed) else computable(time)),
            self._shortcuts,
            None if site_rates.shape is None else computable(site_rates.shape),
            computable(site_rates.invariant),
        )

    @cached_property
    def _shortcuts(self) -> Shortcuts:
        """Functions in the rates get names, so that no closed form has their singularities."""
        if self.definition.is_rational:
            return shortcuts(self, {}, lambda: self.is_reversible)
        try:
            if self.generator.size > MOST_STATES:
                is_known = self.is_reversible and len(self.generator.classes) == 1
                return Shortcuts(tuple(self.stable_stationary[0]) * self.generator.size if is_known else ())
            parts = {part for rate in flattened(self.stable_rates) for part in rate.atoms(Continued)}
            names = {part: sympy.Dummy(f"rate{k}") for k, part in enumerate(sympy.ordered(parts))}
            named = with_rates(
                self.definition, self.generator, lambda i, j: self.stable_rates[i][j].xreplace(names)
            )
        except TooLargeError:
            return Shortcuts()
        return shortcuts(
            Analysis(named), {name: part for part, name in names.items()}, lambda: self.is_reversible
        )

    def limit(self) -> list[Fraction]:
        """P(∞), row by row."""
        return long_run(self.generator, self.stationary)


def _mean(pi: Sequence[sympy.Expr], rates: Table) -> sympy.Expr:
    return sympy.Add(*(frequency * -rates[i][i] for i, frequency in enumerate(pi)))
