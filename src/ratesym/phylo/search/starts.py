"""Trees to start a search from."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy
import sympy

from ratesym.algebra.inversion import solved
from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify
from ratesym.data.empty_sequences import names_with_data
from ratesym.data.encoding import as_masks
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.models.model import Model
from ratesym.phylo.distances.pair_tables import pair_tables
from ratesym.phylo.likelihood.topology import Topology, topology_of
from ratesym.phylo.parsimony.search import local_optimum
from ratesym.substitution.definition import t

MAX_JOINED = 5000


def _joined(distances: Vector) -> Topology:
    """Saitou and Nei's neighbour joining. Lengths that come out negative are 0."""
    if len(distances) > MAX_JOINED:
        raise RatesymError(f"Neighbour joining takes at most {MAX_JOINED:,} sequences.")
    table, tips = distances.copy(), len(distances)
    nodes, ends, lengths = list(range(tips)), list[tuple[int, int]](), list[float]()
    for count in range(tips, 2, -1):
        live = table[:count, :count]
        means = live.sum(axis=1) / (count - 2)
        criterion = live - means
        numpy.fill_diagonal(criterion, numpy.inf)
        nearest = criterion.argmin(axis=1)
        first = int((criterion[numpy.arange(count), nearest] - means).argmin())
        i, j = sorted((first, int(nearest[first])))
        ends += [(nodes[i], 2 * tips - count), (nodes[j], 2 * tips - count)]
        lengths += [(live[i, j] + means[i] - means[j]) / 2, (live[i, j] + means[j] - means[i]) / 2]
        live[i] = live[:, i] = (live[i] + live[j] - live[i, j]) / 2
        live[j] = live[-1]
        live[:, j] = live[:, -1]
        nodes[i] = 2 * tips - count
        nodes[j] = nodes[count - 1]
    return Topology(numpy.array([*ends, nodes[:2]]), numpy.maximum([*lengths, table[0, 1]], 0.0))


def neighbour_joining(distances: Any) -> Tree[float]:
    """Build the neighbour-joining tree of some distances.

    A sequence with no data is left out, and a pair without a finite distance gets twice the largest. Both
    come with a notice.

    Parameters
    ----------
    distances : Distances
        What `ratesym.distances` returns.

    Returns
    -------
    Tree
        Unrooted. Lengths that come out negative are 0.

    Examples
    --------
    >>> import ratesym as rs
    >>> rs.neighbour_joining(rs.distances({"a": "AACC", "b": "AACG", "c": "AACT"})).tip_names
    ('a', 'b', 'c')
    """
    if not hasattr(distances, "sites"):
        raise RatesymError("Expected the result of ratesym.distances.")
    has_data = distances.sites.any(axis=1)
    names = names_with_data(distances.names, has_data)
    table = distances.distances[numpy.ix_(has_data, has_data)]
    is_finite = numpy.isfinite(table)
    if not is_finite.all():
        cap = 2 * table[is_finite].max() or 1.0
        notify(f"Pairs without a finite distance were given {cap:.6g}.")
        table[~is_finite] = cap
    return _joined(table).tree(names)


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
    states = numpy.where(patterns.allowed.sum(axis=1) == 1, patterns.allowed.argmax(axis=1), -1).astype(
        numpy.int16
    )
    table, distance = numpy.zeros((len(patterns.names),) * 2), _equal_rates_distance(size)
    for first, second, tables in pair_tables(states[patterns.codes][:, patterns.of_site], size):
        shared = tables.sum(axis=(1, 2))
        identity = (tables.trace(axis1=1, axis2=2) + 0.5 * (shared == 0)) / numpy.maximum(shared, 1)
        least = (1 + (size - 1) / (shared + 4)) / size
        table[first, second] = table[second, first] = distance(numpy.maximum(identity, least))
    return _joined(table)


def by_parsimony(patterns: Patterns, rng: numpy.random.Generator) -> Topology:
    sets = as_masks(patterns.codes, patterns.allowed)
    is_varied = numpy.bitwise_and.reduce(sets) == 0
    parents = local_optimum(sets[:, is_varied], patterns.weights[is_varied], rng)
    return Topology(
        numpy.column_stack([parents[1:], range(1, len(parents))]), numpy.full(len(parents) - 1, 0.02)
    )


def starting_topology(tree: Tree[float], patterns: Patterns, is_rooted: bool) -> Topology:
    """Lengths may be in other units, such as years. At saturation they would have no slope to follow."""
    topology = topology_of(tree, patterns.names, is_rooted, patterns.least_length)
    return topology._replace(
        lengths=topology.lengths
        if topology.lengths.max() < 2
        else numpy.where(topology.lengths > 0, 0.1, 0.0)
    )


def rooted(topology: Topology) -> Topology:
    """With the root on the longest branch."""
    tips, longest = topology.tips, topology.lengths.argmax()
    ends, lengths, joint = topology.ends + (topology.ends >= tips), topology.lengths.copy(), 2 * tips - 1
    far, ends[longest, 1], lengths[longest] = ends[longest, 1], joint, lengths[longest] / 2
    return Topology(
        numpy.vstack([ends, [joint, far], [joint, tips]]), numpy.append(lengths, [lengths[longest], 0.01])
    )
