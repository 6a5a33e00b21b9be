"""The exact algebra of one model, worked out once and shared by all its formulas."""

from dataclasses import replace
from functools import cached_property

import sympy

from ratesym.algebra.certificates import Setting
from ratesym.algebra.closed_form import has_real_spectrum
from ratesym.algebra.field import Fraction, Polynomial
from ratesym.algebra.generator import Generator
from ratesym.algebra.linear import flattened
from ratesym.algebra.presentation import Factored, Presenter
from ratesym.algebra.signs import Signs
from ratesym.algebra.spectrum import Spectrum
from ratesym.algebra.stationary import absorption, normalised, stationary_weights
from ratesym.codegen.newton import MOST_ROOTS
from ratesym.codegen.parameters import Parameters, Requirement
from ratesym.codegen.recipe import Flat, MatrixFunction, Shortcuts
from ratesym.core.alphabets import BASE_PAIRS, DNA, RNA
from ratesym.core.errors import RatesymError, TooLargeError, listed
from ratesym.core.names import Namer
from ratesym.models.definition import Definition, t
from ratesym.models.validation import with_diagonal

# Beyond these sizes the general numeric method is quicker than a closed form, and far quicker to prepare.
_SHORTCUT_STATES = 8
_SHORTCUT_MONOMIALS = 1500
_SHORTCUT_BUDGET = 0.1


class Analysis:
    def __init__(self, definition: Definition) -> None:
        self.definition = definition

    @cached_property
    def generator(self) -> Generator:
        return Generator(self.definition.rates, self.definition.simplex)

    @cached_property
    def spectrum(self) -> Spectrum:
        return Spectrum(self.generator)

    @cached_property
    def distinct_rates(self) -> list[Fraction]:
        return [rate for at in self.definition.changes.values() if (rate := self.generator.rate(*at))]

    @cached_property
    def signs(self) -> Signs:
        return Signs(self.generator.field, self.definition.positive, self.distinct_rates)

    @cached_property
    def stable(self) -> Factored:
        return Factored(self.generator)

    def presenter(self, taken: tuple[str, ...] = ()) -> Presenter:
        """A fresh set of abbreviations, and a fresh budget, for one new result."""
        definition, sums = self.definition, {}
        self.generator.field.begin_task()
        if [symbol.name[-1].upper() for symbol in definition.simplex.symbols] in ([*DNA], [*RNA]):
            frequency = dict(zip(DNA, definition.simplex.symbols, strict=True))
            sums = {
                f"pi_{code}": frequency[pair[0]] + frequency[pair[1]] for code, pair in BASE_PAIRS.items()
            }
        namer = Namer([t.name, *taken, *(symbol.name for symbol in definition.symbols)])
        return Presenter(self.generator, definition.states, namer, sums)

    @cached_property
    def weights(self) -> list[list[Polynomial]]:
        """For each closed class, polynomials proportional to its stationary distribution."""
        return [stationary_weights(self.generator, states) for states in self.generator.closed_classes]

    @cached_property
    def stationary(self) -> list[list[Fraction]]:
        return [normalised(self.generator, weights) for weights in self.weights]

    def unique_stationary(self, purpose: str) -> list[Fraction]:
        if len(classes := self.generator.closed_classes) > 1:
            names = ["{" + listed(self.definition.states[i] for i in states) + "}" for states in classes]
            raise RatesymError(
                f"Cannot {purpose}: the model has a stationary distribution for each of {listed(names)}."
            )
        return self.stationary[0]

    @cached_property
    def mean_rate(self) -> Fraction:
        """Substitutions per unit time at stationarity, before scaling."""
        self.unique_stationary("scale the mean rate to 1")
        generator, field, (weights,) = self.generator, self.generator.field, self.weights
        flow = sum(field.multiply(weight, -generator.matrix[i][i]) for i, weight in enumerate(weights))
        if flow == 0:
            raise RatesymError(
                "Cannot scale the mean rate to 1: it is zero, since the process ends in one state."
            )
        return generator.scale * field.ratio(flow, sum(weights))

    def presented_stationary(self, presenter: Presenter) -> list[list[sympy.Expr]]:
        """Long weights, and a total that would be repeated, are named."""
        rows = []
        for weights, fractions in zip(self.weights, self.stationary, strict=True):
            if len(self.generator.canonical(total := sum(weights))) <= 2:
                rows.append([presenter.fraction(fraction) for fraction in fractions])
                continue
            if self.signs.of(self.generator.field.ratio(total)) < 0:
                weights, total = [-weight for weight in weights], -total
            shown = [presenter.polynomial(weight) for weight in weights]
            if is_long := max(map(len, weights)) > 3:
                labelled = zip(shown, self.definition.states, strict=True)
                shown = [presenter.define(w, f"w_{state}") if w != 0 else w for w, state in labelled]
            named = presenter.define(sympy.Add(*shown) if is_long else presenter.polynomial(total), "W", "Z")
            presenter.remember(self.generator.field.ratio(total), named)
            rows.append([weight / named for weight in shown])
        return rows

    def name_stationary(self, presenter: Presenter) -> list[sympy.Expr]:
        """Have the presenter write a long stationary distribution as π. Returns the first class's."""
        laws = self.presented_stationary(presenter)
        for law, fractions in zip(laws, self.stationary, strict=True):
            for i, (state, fraction) in enumerate(zip(self.definition.states, fractions, strict=True)):
                if fraction and len(self.generator.canonical(fraction.denominator)) > 2:
                    law[i] = presenter.define(law[i], f"pi_{state}", f"p_{state}")
                    presenter.remember(fraction, law[i])
        return laws[0]

    def presented_normaliser(self, presenter: Presenter) -> sympy.Expr:
        """β, written out as far as is readable."""
        if len(self.generator.canonical(self.mean_rate.denominator)) < 20:
            return presenter.fraction(self.mean_rate**-1)
        law = self.name_stationary(presenter)
        return 1 / sympy.Add(*(p * presenter.leaving_rate(i) for i, p in enumerate(law) if p != 0))

    def setting(self, presenter: Presenter) -> Setting:
        """Q as the presenter's formula will speak of it, with β defined if the model is scaled."""
        definition = self.definition
        plain = Setting(definition.rates, definition.simplex, definition.speed)
        if not definition.scaled:
            return plain
        normaliser = self.presented_normaliser(presenter)
        if not normaliser.is_Rational:
            normaliser = presenter.define(normaliser, "beta", "nu", "B")
        return replace(
            plain,
            scale=definition.speed * normaliser,
            normaliser=normaliser,
            stationary=self.stable_stationary[0],
        )

    @cached_property
    def stable_stationary(self) -> list[list[sympy.Expr]]:
        return [[self.stable.fraction(entry) for entry in row] for row in self.stationary]

    @cached_property
    def stable_rates(self) -> list[list[sympy.Expr]]:
        """As written, unless a frequency is subtracted from 1 and the others can stand in for that."""
        definition = self.definition
        frequencies = set(definition.simplex.symbols)
        tidied = {
            rate: self.stable.fraction(self.generator.rate(*at))
            for rate, at in definition.changes.items()
            if any(
                total.has(*frequencies) and total.has(-1) for total in rate.atoms(sympy.Add) if frequencies
            )
        }
        return [
            list(row) for row in with_diagonal([[tidied.get(r, r) for r in row] for row in definition.rates])
        ]

    @cached_property
    def stable_scale(self) -> sympy.Expr:
        speed = self.definition.speed
        return speed / self.stable.fraction(self.mean_rate) if self.definition.scaled else speed

    @cached_property
    def parameters(self) -> Parameters:
        parameters = self.definition.parameters(self.stable_rates)
        if not self.definition.scaled or (mean := self.stable.fraction(self.mean_rate)).is_number:
            return parameters
        return parameters.requiring(
            Requirement(mean, "the mean rate is zero or undefined, so Q cannot be scaled", True)
        )

    def matrix_function(self, time: sympy.Expr) -> MatrixFunction:
        """P(time), for a recipe."""
        definition, rates = self.definition, tuple(flattened(self.stable_rates))
        return MatrixFunction(
            rates, self.stable_scale * time, self._shortcuts, definition.shape, definition.invariant
        )

    @cached_property
    def _shortcuts(self) -> Shortcuts:
        shortcuts = Shortcuts()
        try:
            self.generator.field.begin_task(_SHORTCUT_BUDGET)
            shortcuts = Shortcuts(self._compact(self.limit()))
            if self.generator.size <= _SHORTCUT_STATES:
                shortcuts = self._with_spectrum(shortcuts)
        except TooLargeError:
            pass
        if "generator" in self.__dict__:
            self.generator.field.begin_task()
        return shortcuts

    def limit(self) -> list[Fraction]:
        """P(∞), row by row."""
        if len(self.stationary) == 1:
            return self.stationary[0] * self.generator.size
        zero, laws = self.generator.field.constant(0), list(zip(*self.stationary, strict=True))
        chances, _ = absorption(self.generator)
        return [sum(map(Fraction.__mul__, row, column), zero) for row in chances for column in laws]

    def _compact(self, fractions: list[Fraction]) -> Flat:
        distinct = {id(fraction): fraction for fraction in fractions}
        if sum(fraction.size() - 2 for fraction in distinct.values()) > _SHORTCUT_MONOMIALS:
            raise TooLargeError
        forms = {key: self.stable.fraction(fraction) for key, fraction in distinct.items()}
        return tuple(forms[id(fraction)] for fraction in fractions)

    def _with_spectrum(self, shortcuts: Shortcuts) -> Shortcuts:
        factors = [factor for factor, exponent in self.spectrum.factors[1:] for _ in range(exponent)]
        if all(factor.degree == 1 for factor in factors):
            terms = [
                (self.stable.fraction(-mode.factor.coefficients[0]), order, self._compact(matrix))
                for mode in self.spectrum.modes[1:]
                for order, (matrix,) in enumerate(mode.matrices)
            ]
            return replace(shortcuts, terms=tuple(terms))
        degrees = [factor.degree for factor in factors]
        if max(degrees) <= 3 and sum(degrees) <= MOST_ROOTS and has_real_spectrum(self.spectrum):
            return replace(
                shortcuts, factors=tuple(self._compact(factor.coefficients[:-1]) for factor in factors)
            )
        return shortcuts
