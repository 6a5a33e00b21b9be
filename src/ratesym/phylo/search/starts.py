"""Trees to start a search from."""

from collections.abc import Callable
from functools import cache

import numpy
lazy import sympy

from ratesym.core.arrays import Vector
from ratesym.data.encoding import as_masks
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.phylo.parsimony.search import local_optimum
from ratesym.phylo.topology import Topology, topology_of
lazy from ratesym.algebra.inversion import solved
lazy from ratesym.models.model import Model
lazy from ratesym.phylo.distances.joining import joined
lazy from ratesym.phylo.distances.pair_tables import pair_tables
lazy from ratesym.substitution.definition import t

MAX_SEARCHED = 10_000


@cache
def _equal_rates_distance(size: int) -> Callable[[Vector], Vector]:
    """Under equal rates, a site is in its first state or in any other. That pair is a process of its own."""
    same = Model([["*", 1], [sympy.Rational(1, size - 1), "*"]]).transition()[0, 0].explicit()
    identity = sympy.Symbol("identity")
    distance: Callable[[Vector], Vector] = sympy.lambdify(
        identity, solved(same, identity, t), [{"log": numpy.log}, "math"]
    )
    return distance


def by_joining(patterns: Patterns) -> Topology:
    """On distances under equal rates, with saturated pairs at the most that the length can show."""
    size = patterns.allowed.shape[1]
    is_one_state = patterns.allowed.sum(axis=1) == 1
    states = numpy.where(is_one_state, patterns.allowed.argmax(axis=1), -1).astype(numpy.int16)
    distance = _equal_rates_distance(size)
    table = numpy.zeros((len(patterns.names),) * 2)
    for first, second, tables in pair_tables(states[patterns.codes][:, patterns.of_site], size):
        shared = tables.sum(axis=(1, 2))
        identity = numpy.where(shared > 0, tables.trace(axis1=1, axis2=2), 0.5) / numpy.maximum(shared, 1)
        least = (1 + (size - 1) / (shared + 4)) / size
        table[first, second] = table[second, first] = distance(numpy.maximum(identity, least))
    return joined(table)


def by_parsimony(patterns: Patterns, rng: numpy.random.Generator) -> Topology:
    sets = as_masks(patterns.codes, patterns.allowed)
    is_varied = numpy.bitwise_and.reduce(sets) == 0
    return Topology.uniform(local_optimum(sets[:, is_varied], patterns.weights[is_varied], rng), 0.02)


def starting_topology(tree: Tree[float], patterns: Patterns, is_rooted: bool) -> Topology:
    """Lengths may be in other units, such as years. At saturation they would have no gradient to follow."""
    topology = topology_of(tree, patterns.names, is_rooted, patterns.least_length)
    if topology.lengths.max() < 2:
        return topology
    return topology._replace(lengths=numpy.where(topology.lengths > 0, 0.1, 0.0))
