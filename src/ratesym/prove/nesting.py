"""Whether one model is a special case of another, and under which substitution."""

import sympy

from ratesym.algebra.conditions import substituted
from ratesym.algebra.field import Fraction, NotInField, Polynomial
from ratesym.algebra.generator import Generator
from ratesym.algebra.presentation import Factored
from ratesym.algebra.signs import Signs
from ratesym.checks.proofs import Sides, Substitution
from ratesym.core.errors import RatesymError, TooLargeError
from ratesym.core.names import Namer
from ratesym.formulas.proof import Proof, Step
from ratesym.prove.equalities import counterexample, decide
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition

Solution = dict[sympy.Symbol, sympy.Expr]


def _sides(special: Definition, general: Definition, substitution: Solution, factor: sympy.Expr) -> Sides:
    """Each rate of the general model after the substitution, and the same rate of the special one."""
    order = [general.states.index(state) for state in special.states]
    pairs = {
        (general.rates[order[i]][order[j]], rate)
        for i, row in enumerate(special.rates)
        for j, rate in enumerate(row)
        if i != j
    }
    sides = [(wide.xreplace(substitution), factor * narrow) for wide, narrow in sorted(pairs, key=str)]
    if frequencies := general.simplex.symbols:
        sides.append((sympy.Add(*frequencies).xreplace(substitution), general.simplex.total))
    return sides


class _Elimination:
    """Solves for the unknowns one at a time. The last is the scale, which cannot be zero.

    `is_forced` stays true while every step is the only one possible, so that what remains is necessary.
    """

    def __init__(self, generator: Generator, signs: Signs, unknowns: list[sympy.Symbol]) -> None:
        self.generator = generator
        self.field = generator.field
        self.signs = signs
        self.left = list(unknowns)
        self.scale = unknowns[-1]
        self.is_forced = True
        # Each unknown in turn, with the equation that gave its value, if any did.
        self.steps: list[tuple[sympy.Symbol, Polynomial | None]] = []
        self.solution = {unknown: self.field.fraction(unknown) for unknown in unknowns}

    def _unknowns_in(self, polynomial: Polynomial) -> list[sympy.Symbol]:
        return [variable for variable in self.field.used(polynomial) if variable in self.left]

    def _pivot(self, equations: list[Polynomial]) -> tuple[sympy.Symbol, Fraction]:
        choices = []
        for equation in equations:
            for unknown in self._unknowns_in(equation):
                if len(parts := self.field.coefficients(equation, unknown)) == 2:
                    may_vanish = not self.signs.never_vanishes(parts[1])
                    rank = may_vanish, bool(self._unknowns_in(parts[1])), unknown == self.scale, len(equation)
                    choices.append((rank, unknown, parts, equation))
        if choices:
            (may_vanish, *_), unknown, parts, equation = min(choices, key=lambda choice: choice[0])
            self.steps.append((unknown, equation))
            self.is_forced &= not may_vanish
            return unknown, self.field.ratio(-parts[0], parts[1])
        if any(map(self._unknowns_in, equations)):
            raise _undecided()
        self.steps.append((self.left[-1], None))
        return self.left[-1], self.field.constant(1)  # Any value will do.

    def _without_scale(self, equation: Polynomial) -> Polynomial:
        while not (common := self.field.gcd(equation, self.solution[self.scale].numerator)).is_constant():
            if not self._unknowns_in(common):
                break
            equation = equation / common
        return equation

    def solve(self, equations: list[Polynomial]) -> dict[sympy.Symbol, Fraction]:
        field = self.field
        while self.left:
            equations = [
                self._without_scale(self.generator.canonical(e)) for e in equations if not e.is_zero()
            ]
            equations = [equation for equation in equations if self._unknowns_in(equation)]
            unknown, value = self._pivot(equations)
            self.left.remove(unknown)
            for symbol, known in self.solution.items():
                above, below = (
                    substituted(field, p, unknown, value) for p in (known.numerator, known.denominator)
                )
                if not below or (symbol == self.scale and not above):
                    raise _undecided()
                self.solution[symbol] = above / below
            equations = [substituted(field, equation, unknown, value).numerator for equation in equations]
        return self.solution


def _undecided() -> RatesymError:
    return RatesymError(
        "Cannot decide: matching the rates takes more than solving for one parameter at a time."
    )


def special_case(narrow: Analysis, wide: Analysis) -> Proof:
    special = narrow.definition
    general = wide.definition
    if set(special.states) != set(general.states):
        raise RatesymError(f"{special.name} and {general.name} do not have the same states.")
    if special.is_mixture or general.is_mixture:
        raise RatesymError("Compare the models without +G and +I: this proof is about their rate matrices.")
    narrow.renew_budget()
    symbols = [
        s for s in general.symbols if s in general.simplex.symbols or any(r.has(s) for r in general.changes)
    ]
    unknowns = {symbol: sympy.Dummy() for symbol in symbols}
    factor = sympy.Dummy()
    sides = list(_sides(special, general, unknowns, factor))
    distributions = _simple_distributions(narrow, wide)
    if distributions:
        by_state = dict(zip(general.states, distributions[1], strict=True))
        sides[:0] = [
            (by_state[a].xreplace(unknowns), p) for a, p in zip(special.states, distributions[0], strict=True)
        ]
    extra = [*unknowns.values(), factor, *(a - b for a, b in sides)]
    generator = Generator(special.rates, special.simplex, special.positive, extra)
    equations = [generator.fraction(left - right).numerator for left, right in sides]
    if any(not v.is_Symbol and v.has(*unknowns.values()) for v in generator.field.variables):
        raise RatesymError(f"Cannot decide: the parameters of {general.name} stand inside functions.")
    positive = special.positive | {
        factor,
        *(unknowns[symbol] for symbol in general.positive & unknowns.keys()),
    }
    signs = Signs(generator.field, positive, [rate for rate in generator.distinct.values() if rate])
    elimination = _Elimination(generator, signs, [*unknowns.values(), factor])
    writer = Factored(generator)
    solution = elimination.solve(equations)
    substitution = {
        symbol: writer.fraction(generator.reduced(solution[unknown])) for symbol, unknown in unknowns.items()
    }
    scale = writer.fraction(generator.reduced(solution[factor]))

    sides = list(_sides(special, general, substitution, scale))
    try:
        decision = decide(narrow, sides)
    except NotInField:
        raise _undecided() from None
    holds = decision.holds
    if holds is not True and not elimination.is_forced:
        raise _undecided()
    namer = Namer(symbol.name for symbol in special.symbols)
    shown = tuple((sympy.Symbol(namer.fresh(symbol.name)), value) for symbol, value in substitution.items())
    steps = [
        Step(f"Each rate of {general.name} must be one common multiple of the same rate of {special.name}.")
    ]
    if shown:
        has_primes = any(symbol.name.endswith("'") for symbol, _ in shown)
        primes = " A prime marks one whose name both models use." if has_primes else ""
        steps.append(Step(f"Solving for the parameters of {general.name} gives these values.{primes}", shown))
    unmet = tuple((a, b) for a, b in sides if narrow.generator.fraction(a - b))
    relation = f"a special case of {general.name}"
    if holds:
        verdict = f"{special.name} is {relation}."
        steps.append(
            Step("Every rate then matches, with this multiple.", ((sympy.Symbol(namer.fresh("m")), scale),))
        )
    elif holds is None:
        verdict = f"With positive rates, {special.name} is {relation} exactly when:"
        steps.append(Step("These equations remain, and they reduce to the conditions.", unmet))
    else:
        verdict = f"{special.name} is not {relation}."
        steps.append(Step("No positive rates satisfy the equations that remain.", unmet))
    solved = (
        []
        if holds
        else [(x, None if e is None else generator.field.expanded(e)) for x, e in elimination.steps]
    )
    evidence = Substitution(
        special,
        general,
        substitution,
        scale,
        decision.hints,
        [*unknowns.values(), factor],
        distributions,
        solved,
    )
    example = counterexample(narrow, unmet) if unmet else {}
    return Proof(
        verdict,
        holds,
        decision.conditions,
        tuple(steps),
        evidence,
        example,
        substitution if holds is not False else {},
    )


def _simple_distributions(
    narrow: Analysis, wide: Analysis
) -> tuple[list[sympy.Expr], list[sympy.Expr]] | None:
    """Equal models have equal stationary distributions. That fixes a simple general one's frequencies."""
    try:
        if len(wide.stationary) > 1 or any(p.numerator.total_degree() > 1 for p in wide.stationary[0]):
            return None
        distributions = narrow.plain_stationary
    except TooLargeError:
        return None
    return (distributions[0], wide.plain_stationary[0]) if len(distributions) == 1 else None
