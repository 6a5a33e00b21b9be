"""Saitou and Nei's neighbour joining."""

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError, notify, shortened
from ratesym.data.empty_sequences import names_with_data
from ratesym.data.tree import Tree
from ratesym.phylo.distances.results import Distances
from ratesym.phylo.topology import Topology

MAX_JOINED = 5000


def joined(distances: Vector) -> Topology:
    """The tree of a square of finite distances. Lengths that come out negative are 0."""
    tips = len(distances)
    if tips > MAX_JOINED:
        raise RatesymError(f"Neighbour joining takes at most {MAX_JOINED:,} sequences, not {tips:,}.")
    table = distances.copy()
    nodes = list(range(tips))
    ends: list[tuple[int, int]] = []
    lengths: list[float] = []
    for count in range(tips, 2, -1):
        live = table[:count, :count]
        means = live.sum(axis=1) / (count - 2)
        criterion = live - means
        numpy.fill_diagonal(criterion, numpy.inf)
        nearest = criterion.argmin(axis=1)
        first = int((criterion[numpy.arange(count), nearest] - means).argmin())
        i, j = sorted((first, int(nearest[first])))
        joint = 2 * tips - count
        ends += [(nodes[i], joint), (nodes[j], joint)]
        lengths += [(live[i, j] + means[i] - means[j]) / 2, (live[i, j] + means[j] - means[i]) / 2]
        # The joint takes the place of i, and the last row takes that of j.
        live[i] = live[:, i] = (live[i] + live[j] - live[i, j]) / 2
        live[j] = live[-1]
        live[:, j] = live[:, -1]
        nodes[i] = joint
        nodes[j] = nodes[count - 1]
    return Topology(numpy.array([*ends, nodes[:2]]), numpy.maximum([*lengths, table[0, 1]], 0.0))


def neighbour_joining(distances: Distances) -> Tree[float]:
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
    if not isinstance(distances, Distances):
        raise RatesymError(f"Expected the result of ratesym.distances, not {shortened(repr(distances))}.")
    has_data = distances.sites.max(axis=1) > 0
    names = names_with_data(distances.names, has_data)
    table = distances.distances[numpy.ix_(has_data, has_data)]
    is_finite = numpy.isfinite(table)
    if not is_finite.all():
        cap = 2 * table[is_finite].max() or 1.0
        notify(f"Pairs without a finite distance were given {cap:.6g}.")
        table[~is_finite] = cap
    return joined(table).tree(names)
