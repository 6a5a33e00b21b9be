"""Whether a model is reversible: always, never, or exactly under Kolmogorov's conditions."""

import sympy

from ratesym.algebra.abbreviations import written_out
from ratesym.algebra.field import Fraction
from ratesym.algebra.presentation import Presenter
from ratesym.algebra.stationary import Balance, balance, cleared, commonest_monomial
from ratesym.checks.proofs import OneWay, Weights
from ratesym.core.names import joined
from ratesym.formulas.proof import MOST_SHOWN, Proof, Step
from ratesym.markov.reachability import shortest_path
from ratesym.prove.equalities import counterexample, decide
from ratesym.substitution.analysis import Analysis
from ratesym.substitution.definition import Definition


class _Writer:
    """States, rates and cycles as they appear in the steps. `names` says what each symbol stands for."""

    def __init__(self, analysis: Analysis, presenter: Presenter) -> None:
        self.generator = analysis.generator
        self.states = analysis.definition.states
        self.presenter = presenter
        self._letters = {1: presenter.namer.stem("w", "m"), 2: presenter.namer.stem("q", "Q")}
        self._symbols: dict[tuple[int, ...], sympy.Symbol] = {}

    @property
    def names(self) -> dict[sympy.Symbol, tuple[int, ...]]:
        return {symbol: at for at, symbol in self._symbols.items()}

    def shown(self, value: Fraction) -> sympy.Expr:
        return written_out(self.presenter.fraction(value), self.presenter.where)

    def _symbol(self, *at: int) -> sympy.Symbol:
        if at not in self._symbols:
            label = joined(tuple(self.states[state] for state in at))
            self._symbols[at] = sympy.Symbol(self.presenter.namer.fresh(f"{self._letters[len(at)]}_{label}"))
        return self._symbols[at]

    def weight(self, i: int) -> sympy.Symbol:
        return self._symbol(i)

    def rate(self, i: int, j: int) -> sympy.Symbol:
        return self._symbol(i, j)

    def path(self, cycle: list[int]) -> str:
        return " → ".join(self.states[i] for i in [*cycle, cycle[0]])

    def products(self, cycle: list[int]) -> tuple[tuple[sympy.Expr, ...], ...]:
        """The product of the rates one way round, and the other."""
        chains = []
        for order in (cycle, [cycle[0], *cycle[:0:-1]]):
            edges = list(zip(order, [*order[1:], order[0]], strict=True))
            value = self.generator.field.constant(1)
            for edge in edges:
                value = value * self.generator.entries[edge[0]][edge[1]]
            names = sympy.Mul(*(self.rate(*edge) for edge in edges))
            chains.append((names, self.shown(value)))
        return tuple(chains)


def _verdict(definition: Definition, holds: bool) -> str:
    scope = " for all values of its parameters" if holds else " for any positive rates"
    has_parameters = any(rate.free_symbols for rate in definition.changes)
    return f"{definition.name} is {'' if holds else 'not '}reversible{scope * has_parameters}."


def _positive_weights(analysis: Analysis, tree: Balance) -> dict[int, Fraction]:
    """Without denominators, if the sign of what clears them is known. Otherwise the first weight is 1."""
    generator = analysis.generator
    field = analysis.generator.field
    weights = cleared(generator, list(tree.weights.values()))
    if not (sign := analysis.signs.never_vanishes(weights[0]) and analysis.signs.of(field.ratio(weights[0]))):
        return tree.weights
    divisor = commonest_monomial(generator, weights) * sign
    return {state: field.ratio(weight) / divisor for state, weight in zip(tree.weights, weights, strict=True)}


def reversibility(analysis: Analysis) -> Proof:
    definition = analysis.definition
    generator = analysis.generator
    analysis.renew_budget()
    writer = _Writer(analysis, analysis.presenter())
    for i, targets in enumerate(generator.successors):
        if one_way := [j for j in targets if i not in generator.successors[j]]:
            return _one_way_proof(analysis, writer, i, one_way[0])

    trees = [balance(generator, states) for states in generator.classes]
    weights = {state: weight for tree in trees for state, weight in _positive_weights(analysis, tree).items()}
    shown = [writer.shown(weights[i]) for i in range(generator.size)]
    if any(tree.unbalanced for tree in trees):
        return _cycle_proof(analysis, writer, trees, shown)

    pairs = [(i, j) for i, targets in enumerate(generator.successors) for j in targets if i < j]
    flows = [
        (
            writer.weight(i) * writer.rate(i, j),
            writer.shown(weights[i] * generator.entries[i][j]),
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
    return Proof(_verdict(definition, True), True, [], steps, Weights(definition, shown, {}, writer.names))


def _one_way_proof(analysis: Analysis, writer: _Writer, source: int, target: int) -> Proof:
    definition = analysis.definition
    generator = analysis.generator
    there = definition.states[source]
    back = definition.states[target]
    rates = (
        (writer.rate(source, target), definition.rates[source][target]),
        (writer.rate(target, source), sympy.S.Zero),
    )
    steps = [Step(f"{there} changes to {back}, but {back} never changes directly to {there}.", rates)]
    if way_back := shortest_path(generator.possible, target, source):
        cycle = [source, *way_back[:-1]]
        text = f"So the cycle {writer.path(cycle)} runs only one way, which breaks Kolmogorov's criterion."
        steps.append(Step(text, writer.products(cycle)))
    else:
        steps.append(
            Step(f"No path leads back to {there} either, so no positive weights can balance that flow.")
        )
    return Proof(
        _verdict(definition, False), False, [], tuple(steps), OneWay(definition, source, target, writer.names)
    )


def _cycle_proof(
    analysis: Analysis, writer: _Writer, trees: list[Balance], weights: list[sympy.Expr]
) -> Proof:
    definition = analysis.definition
    generator = analysis.generator
    rates = analysis.generator.entries
    cycles = {(i, j): tree.cycle(i, j) for tree in trees for i, j in tree.unbalanced}
    ratios = {
        (i, j): generator.reduced(tree.weights[i] / tree.weights[j] * (rates[i][j] / rates[j][i]))
        for tree in trees
        for i, j in tree.unbalanced
    }
    written = {pair: analysis.factored.fraction(ratio) for pair, ratio in ratios.items()}
    sides = [(ratio, sympy.S.One) for ratio in written.values()]
    decision = decide(analysis, sides)
    steps = [
        Step(
            "By Kolmogorov's criterion, a model is reversible exactly when the product of the rates around "
            "every cycle is the same in both directions."
        )
    ]

    def proof(last: Step) -> Proof:
        evidence = Weights(definition, weights, written, writer.names, decision.hints)
        if decision.holds is False:
            return Proof(_verdict(definition, False), False, [], (*steps, last), evidence)
        verdict = f"With positive rates, {definition.name} is reversible exactly when:"
        return Proof(
            verdict, None, decision.conditions, (*steps, last), evidence, counterexample(analysis, sides)
        )

    for pair, ratio in ratios.items():
        if decision.holds is False and analysis.signs.never_vanishes(
            generator.canonical(ratio.numerator - ratio.denominator)
        ):
            cycle = cycles[pair]
            return proof(
                Step(f"Around {writer.path(cycle)} the two products always differ.", writer.products(cycle))
            )
    steps.append(
        Step("Every cycle is made up of those that a spanning tree leaves. These are the ones that can fail.")
    )
    steps += [
        Step(f"Around {writer.path(cycle)}:", writer.products(cycle))
        for cycle in [*cycles.values()][:MOST_SHOWN]
    ]
    if decision.holds is False:
        return proof(
            Step(
                "Positive rates cannot meet all these conditions at once.",
                tuple(c.args for c in decision.required),
            )
        )
    more = f" and those of {len(cycles) - MOST_SHOWN} more cycles" if len(cycles) > MOST_SHOWN else ""
    return proof(
        Step(
            f"Equating each pair of products{more}, and cancelling what cannot be zero, gives the conditions."
        )
    )
