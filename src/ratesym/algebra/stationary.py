"""Stationary distributions, detailed balance, and where a reducible chain ends up."""

import statistics
from dataclasses import dataclass
from functools import reduce

from ratesym.algebra.field import Fraction, Polynomial
from ratesym.algebra.generator import Generator
from ratesym.algebra.linear import solve


@dataclass(frozen=True)
class Balance:
    """Weights that balance the flow along a spanning tree of one class, and where they fail to."""

    weights: dict[int, Fraction]
    parents: dict[int, int]
    one_way: list[tuple[int, int]]
    unbalanced: list[tuple[int, int]]

    @property
    def holds(self) -> bool:
        return not self.one_way and not self.unbalanced

    def cycle(self, source: int, target: int) -> list[int]:
        """The cycle that an edge closes with the tree, starting from its first state."""
        down = self._from_root(source)
        up = self._from_root(target)
        shared = sum(a == b for a, b in zip(down, up, strict=False))
        states = down[shared - 1 :] + up[shared:][::-1]
        first = states.index(min(states))
        return states[first:] + states[:first]

    def _from_root(self, state: int) -> list[int]:
        path = [state]
        while path[-1] in self.parents:
            path.append(self.parents[path[-1]])
        return path[::-1]


def balance(generator: Generator, states: list[int]) -> Balance:
    """Try detailed balance within a communicating class."""
    field = generator.field
    rates = generator.entries
    inside = set(states)
    edges = [(i, j) for i in states for j in generator.successors[i] if j in inside]
    if one_way := [(i, j) for i, j in edges if not rates[j][i]]:
        return Balance({}, {}, one_way, [])
    weights = {states[0]: field.constant(1)}
    parents = {}
    queue = [states[0]]
    for i in queue:
        for j in generator.successors[i]:
            if j in inside and j not in weights:
                weights[j] = weights[i] * (rates[i][j] / rates[j][i])
                parents[j] = i
                queue.append(j)

    def flow(i: int, j: int) -> Polynomial:
        """From i to j, times the denominators of both flows."""
        factors = weights[i].numerator, rates[i][j].numerator, weights[j].denominator, rates[j][i].denominator
        return reduce(field.multiply, (factor for factor in factors if not factor.is_one()), field.one)

    def is_balanced(i: int, j: int) -> bool:
        gap = flow(i, j) - flow(j, i)
        return gap.is_zero() or generator.canonical(gap).is_zero()

    return Balance(weights, parents, [], [(i, j) for i, j in edges if i < j and not is_balanced(i, j)])


def is_reversible(generator: Generator) -> bool:
    """Whether every class is in detailed balance, which makes the eigenvalues real."""
    return all(balance(generator, states).holds for states in generator.classes)


def cleared(generator: Generator, weights: list[Fraction]) -> list[Polynomial]:
    """Polynomials in the same proportions."""
    return generator.homogeneous(generator.field.common_denominator(weights)[0])


def stationary_weights(generator: Generator, states: list[int]) -> list[Polynomial]:
    """Coprime polynomials, one for every state, proportional to a closed class's stationary distribution."""
    field = generator.field
    if (tree := balance(generator, states)).holds:
        weights = cleared(generator, [tree.weights[i] for i in states])
    else:
        rates = generator.matrix
        # By Cramer's rule these are the principal minors of the Markov chain tree theorem.
        *others, last = states
        transposed = [[-rates[i][j] for i in others] for j in others]
        solution, minor = solve(field, transposed, [[rates[last][j]] for j in others])
        weights = [*(row[0] for row in solution), minor]
    common = field.zero
    for weight in weights:
        common = field.gcd(common, weight)
    by_state = dict(zip(states, weights, strict=True))
    return [by_state.get(i, field.zero) / common for i in range(generator.size)]


def commonest_monomial(generator: Generator, weights: list[Polynomial]) -> Fraction:
    """The exponentials that most weights share. Dividing by them leaves exp(-E_i), as in a textbook."""
    field = generator.field
    contents = [w.term_content().degrees() for w in weights if not w.is_zero()]
    powers = [
        0 if variable.is_Symbol or variable.is_number else min(statistics.multimode(map(int, degrees)))
        for variable, degrees in zip(field.variables, zip(*contents, strict=True), strict=True)
    ]
    return field.ratio(field.context.from_dict({tuple(powers): 1}))


def normalised(generator: Generator, weights: list[Polynomial]) -> list[Fraction]:
    total = sum(weights, generator.field.zero)
    return [generator.field.ratio(weight, total) for weight in weights]


def absorption(
    generator: Generator, moving: list[int] | None = None
) -> tuple[list[list[Fraction]], list[Fraction]]:
    """From each state, the chance of ending in each closed class, and the mean time until one is entered.

    With `moving`, the times are until the first state outside it.
    """
    field = generator.field
    rates = generator.matrix
    closed = generator.closed_classes
    chances = [[field.constant(int(i in states)) for states in closed] for i in range(generator.size)]
    transient = [i for i, row in enumerate(chances) if not any(row)] if moving is None else moving
    exits = [[*(sum(rates[i][j] for j in states) for states in closed), field.one] for i in transient]
    solution, denominator = solve(field, [[-rates[i][j] for j in transient] for i in transient], exits)
    times = [field.constant(0)] * generator.size
    for i, row in zip(transient, solution, strict=True):
        *chances[i], time = (field.ratio(entry, denominator) for entry in row)
        times[i] = time / generator.scale
    return chances, times


def long_run(generator: Generator, stationary: list[list[Fraction]]) -> list[Fraction]:
    """P(∞), row by row, from the stationary distribution of each closed class."""
    if len(stationary) == 1:
        return stationary[0] * generator.size
    zero = generator.field.constant(0)
    distributions = list(zip(*stationary, strict=True))
    chances, _ = absorption(generator)
    return [
        sum(map(Fraction.__mul__, row, column, strict=False), zero)
        for row in chances
        for column in distributions
    ]
