"""The substitutions that the most parsimonious reconstructions place on a tree."""

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.data.encoding import Codes
from ratesym.phylo.topology import Indices

_CELLS_AT_ONCE = 2**21


def mean_substitutions(codes: Codes, trees: Indices, size: int) -> Vector:
    """Count the pairs of states at the two ends of every branch, in both orders, and unchanged ones too.

    `trees` are a `Parsimony`'s `ends`. The mean is over each one's best reconstructions, then over them.
    """
    branches = trees.shape[1]
    is_constant = (codes == codes[0]).all(axis=0)
    counts = numpy.diag(numpy.bincount(codes[0, is_constant], minlength=size) * float(branches))
    patterns, weights = numpy.unique(codes[:, ~is_constant], axis=1, return_counts=True)
    # No best reconstruction uses a state that no tip has, so sites are grouped by how many states they have.
    present = (patterns[:, :, None] == numpy.arange(size)).any(axis=0)
    for width in numpy.unique(present.sum(axis=1)):
        group = present.sum(axis=1) == width
        states = numpy.nonzero(present[group])[1].reshape(-1, width)
        seen = patterns[:, group, None] == states
        parts = min(1 + len(trees) * seen.size * width // _CELLS_AT_ONCE, len(trees))
        for part in numpy.array_split(trees, parts):
            pairs = _branch_pairs(seen, part) * (weights[group] / len(trees))[:, None, None]
            numpy.add.at(counts, (states[:, :, None], states[:, None, :]), pairs)
    return counts + counts.T


def _branch_pairs(seen: NDArray[numpy.bool_], trees: Indices) -> Vector:
    """Sankoff's recursion, counting the best ways on the way up and sharing them out on the way down."""
    tips, sites, width = seen.shape
    each = numpy.arange(len(trees))
    parents = trees[0, :, 0]
    children = trees[:, :, 1].T
    costs, ways, distributions = numpy.zeros((3, 2 * tips - 2, len(trees), sites, width))
    costs[:tips] = numpy.where(seen, 0, numpy.inf)[:, None]
    ways[:tips] = seen[:, None]

    def below(branch: int) -> tuple[Vector, Vector]:
        """By the parent's state: the least cost below, and the ways to it through each child state."""
        through = costs[children[branch], each][:, :, None, :] + (1 - numpy.eye(width))
        least = through.min(axis=3)
        return least, (through == least[..., None]) * ways[children[branch], each][:, :, None, :]

    for branch in range(0, len(parents) - 1, 2):
        left_cost, left_ways = below(branch)
        right_cost, right_ways = below(branch + 1)
        costs[parents[branch]] = left_cost + right_cost
        product = left_ways.sum(axis=3) * right_ways.sum(axis=3)
        ways[parents[branch]] = numpy.maximum(product / product.max(axis=2, keepdims=True), 1e-150)
    distributions[parents[-1]] = ways[parents[-1]]
    total = numpy.zeros((sites, width, width))
    for branch in reversed(range(len(parents))):
        options = below(branch)[1]
        joint = distributions[parents[branch]][..., None] * options / options.sum(axis=3, keepdims=True)
        distributions[children[branch], each] = joint.sum(axis=2)
        total += joint.sum(axis=0)
    return total
