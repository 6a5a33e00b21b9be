"""Whether a model is reversible: always, never, or exactly under Kolmogorov's conditions."""

from dataclasses import dataclass

import sympy
from sympy.utilities.iterables import connected_components

from ratesym.algebra.conditions import are_contradictory, as_equation, distinct_conditions
from ratesym.algebra.field import Polynomial
from ratesym.algebra.identities import are_equal
from ratesym.algebra.presentation import Factored, Presenter, written_out
from ratesym.algebra.stationary import Balance, balance
from ratesym.formulas.printers import joined
from ratesym.formulas.proof import Proof, Step
from ratesym.models.analysis import Analysis
from ratesym.models.definition import Definition
from ratesym.models.equalities import Equalities, counterexample


@dataclass(frozen=True)
class _Weights:
    """Weights that balance every pair of states but the `exceptions`, which the conditions then settle."""

    definition: Definition
    weights: tuple[sympy.Expr, ...]
    exceptions: frozenset[tuple[int, int]]

    def supports(self, proof: Proof) -> bool:
        rates, weights, size = self.definition.rates, self.weights, len(self.weights)
        pairs = [(i, j) for j in range(size) for i in range(j) if rates[i][j] != 0 or rates[j][i] != 0]
        flows = {(i, j): (weights[i] * rates[i][j], weights[j] * rates[j][i]) for i, j in pairs}
        balanced = [pair for pair in pairs if pair not in self.exceptions]
        there, back = ([flows[pair][side] for pair in balanced] for side in (0, 1))
        if 0 in weights or not are_equal([there], [back], self.definition.simplex.elimination()):
            return False
        # No other weights could do better, if the balanced pairs alone fix them.
        if len(connected_components((range(size), balanced))) != len(
            connected_components((range(size), pairs))
        ):
            return False
        return Equalities(self.definition, [flows[pair] for pair in sorted(self.exceptions)]).supports(proof)


@dataclass(frozen=True)
class _OneWay:
    definition: Definition
    source: int
    target: int

    def supports(self, proof: Proof) -> bool:
        rates, known = self.definition.rates, self.definition.simplex.elimination()
        there, back = rates[self.source][self.target], rates[self.target][self.source]
        is_zero = [are_equal([[rate]], [[sympy.S.Zero]], known) for rate in (there, back)]
        return proof.holds is False and not proof.conditions and is_zero == [False, True]


class _Writer:
    """States, rates and cycles as they appear in the steps."""

    def __init__(self, analysis: Analysis, presenter: Presenter) -> None:
        self.generator, self.states, self.presenter = (
            analysis.generator,
            analysis.definition.states,
            presenter,
        )
        self.weight_letter = presenter.namer.stem("w", "m")
        self.rate_letter = presenter.namer.stem("q", "Q")

    def shown(self, value: sympy.Expr) -> sympy.Expr:
        return written_out(value, self.presenter.where)

    def weight(self, i: int) -> sympy.Symbol:
        return sympy.Symbol(f"{self.weight_letter}_{self.states[i]}")

    def rate(self, i: int, j: int) -> sympy.Symbol:
        return sympy.Symbol(f"{self.rate_letter}_{joined((self.states[i], self.states[j]))}")

    def path(self, cycle: list[int]) -> str:
        return " → ".join(self.states[i] for i in [*cycle, cycle[0]])

    def products(self, cycle: list[int]) -> tuple[tuple[sympy.Expr, ...], ...]:
        """The product of the rates one way round, and the other."""
        chains = []
        for order in (cycle, [cycle[0], *cycle[:0:-1]]):
            edges = list(zip(order, [*order[1:], order[0]], strict=True))
            value = self.generator.field.constant(1)
            for edge in edges:
                value = value * self.generator.rate(*edge)
            names = sympy.Mul(*(self.rate(*edge) for edge in edges))
            chains.append((names, self.shown(self.presenter.fraction(value))))
        return tuple(chains)


def _verdict(definition: Definition, holds: bool) -> str:
    scope = " for all values of its parameters" if holds else " for any positive rates"
    has_parameters = any(rate.free_symbols for rate in definition.changes)
    return f"{definition.name} is {'' if holds else 'not '}reversible{scope * has_parameters}."


def reversibility(analysis: Analysis) -> Proof:
    definition, generator = analysis.definition, analysis.generator
    writer = _Writer(analysis, analysis.presenter())
    for i, targets in enumerate(generator.successors):
        if one_way := [j for j in targets if i not in generator.successors[j]]:
            return _one_way_proof(analysis, writer, i, one_way[0])

    trees = [balance(generator, states) for states in generator.classes]
    weights: dict[int, Polynomial] = {}
    for tree in trees:
        numerators, _ = generator.field.common_denominator(list(tree.weights.values()))
        weights.update(zip(tree.weights, numerators, strict=True))
    shown = tuple(writer.shown(writer.presenter.polynomial(weights[i])) for i in range(generator.size))
    evidence = _Weights(definition, shown, frozenset(pair for tree in trees for pair in tree.unbalanced))
    if evidence.exceptions:
        return _cycle_proof(analysis, writer, trees, weights, evidence)

    pairs = [(i, j) for i, targets in enumerate(generator.successors) for j in targets if i < j]
    flows = [
        (
            writer.weight(i) * writer.rate(i, j),
            writer.shown(writer.presenter.fraction(generator.field.ratio(weights[i]) * generator.rate(i, j))),
            writer.weight(j) * writer.rate(j, i),
        )
        for i, j in pairs
    ]
    steps = (
        Step(
            "Give each state a weight.", tuple((writer.weight(i), weight) for i, weight in enumerate(shown))
        ),
        Step("Between every two states, the flows there and back are then equal.", tuple(flows)),
        Step(
            "That is detailed balance. So the weights, divided by their sum, are a stationary distribution, "
            "and the process looks the same forwards and backwards. Scaling Q changes none of this."
        ),
    )
    return Proof(_verdict(definition, True), True, [], steps, evidence)


def _one_way_proof(analysis: Analysis, writer: _Writer, source: int, target: int) -> Proof:
    definition, generator = analysis.definition, analysis.generator
    there, back = definition.states[source], definition.states[target]
    rates = (
        (writer.rate(source, target), definition.rates[source][target]),
        (writer.rate(target, source), sympy.S.Zero),
    )
    steps = [Step(f"{there} changes to {back}, but {back} never changes directly to {there}.", rates)]
    paths = {target: [source, target]}
    for state in (queue := [target]):
        for successor in generator.successors[state]:
            if successor not in paths:
                paths[successor] = [*paths[state], successor]
                queue.append(successor)
    if source in paths:
        cycle = paths[source][:-1]
        text = f"So the cycle {writer.path(cycle)} runs only one way, which breaks Kolmogorov's criterion."
        steps.append(Step(text, writer.products(cycle)))
    else:
        steps.append(
            Step(f"No path leads back to {there} either, so no positive weights can balance that flow.")
        )
    return Proof(_verdict(definition, False), False, [], tuple(steps), _OneWay(definition, source, target))


def _cycle_proof(
    analysis: Analysis,
    writer: _Writer,
    trees: list[Balance],
    weights: dict[int, Polynomial],
    evidence: _Weights,
) -> Proof:
    generator, name, signs = analysis.generator, analysis.definition.name, analysis.signs
    chords = [(tree.cycle(i, j), i, j) for tree in trees for i, j in tree.unbalanced]
    gaps = [
        generator.canonical(weights[i] * generator.matrix[i][j] - weights[j] * generator.matrix[j][i])
        for _, i, j in chords
    ]
    steps = [
        Step(
            "By Kolmogorov's criterion, a model is reversible exactly when the product of the rates around "
            "every cycle is the same in both directions."
        )
    ]
    never = _verdict(analysis.definition, False)
    for (cycle, _, _), gap in zip(chords, gaps, strict=True):
        if signs.vanishing_part(gap).is_constant():
            steps.append(
                Step(f"Around {writer.path(cycle)} the two products always differ.", writer.products(cycle))
            )
            return Proof(never, False, [], tuple(steps), evidence)

    steps.append(
        Step("Every cycle is made up of those that a spanning tree leaves. These are the ones that can fail.")
    )
    steps += [Step(f"Around {writer.path(cycle)}:", writer.products(cycle)) for cycle, _, _ in chords[:12]]
    required = distinct_conditions(signs, gaps)
    conditions = [as_equation(Factored(generator), condition) for condition in required]
    if are_contradictory(signs, required, analysis.distinct_rates):
        steps.append(
            Step(
                "Positive rates cannot meet all these conditions at once.", tuple(c.args for c in conditions)
            )
        )
        return Proof(never, False, [], tuple(steps), evidence)
    more = f" and those of {len(chords) - 12} more cycles" if len(chords) > 12 else ""
    steps.append(
        Step(
            f"Equating each pair of products{more}, and cancelling what cannot be zero, gives the conditions."
        )
    )
    verdict, example = (
        f"With positive rates, {name} is reversible exactly when:",
        counterexample(analysis.definition, conditions),
    )
    return Proof(verdict, None, conditions, tuple(steps), evidence, example)
