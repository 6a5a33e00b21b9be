"""The most parsimonious trees, and the substitutions on them."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.core.random import as_rng
from ratesym.data.empty_sequences import names_with_data
from ratesym.data.encoding import Codes, state_sets
from ratesym.data.tree import quoted
from ratesym.io.alignments import as_alignment
from ratesym.jit.compiling import module_kernel

EXACT_UP_TO = 8
MAX_SEQUENCES = 2000
_FRUITLESS_ROUNDS = 200
_RADIUS = 6
_CELLS_AT_ONCE = 2**21
_IMPROVE = "int64(int64[::1], int64[:, ::1], uint32[:, ::1], int32[::1], int64[::1], int64)"

# For each tree, the two children of inner nodes n, n + 1, …, children first. Tip 0 hangs above the last node.
Joins = NDArray[numpy.intp]


@dataclass(frozen=True, eq=False)
class Parsimony:
    """Unrooted binary trees with the least number of changes: all of them, if `is_exact`."""

    names: tuple[str, ...]
    score: int
    joins: Joins
    is_exact: bool

    def newick(self) -> list[str]:
        texts = []
        for joins in self.joins:
            parts = list(map(quoted, self.names))
            for left, right in joins:
                parts.append(f"({parts[left]},{parts[right]})")
            texts.append(f"({parts[0]},{parts[-1][1:-1] if len(joins) else parts[-1]});")
        return texts


@cache
def _all_trees(tips: int) -> Joins:
    def grafted(tree: Any, tip: int) -> list[Any]:
        inside = (
            []
            if isinstance(tree, int)
            else [(a, tree[1]) for a in grafted(tree[0], tip)] + [(tree[0], b) for b in grafted(tree[1], tip)]
        )
        return [(tree, tip), *inside]

    def numbered(tree: Any, joins: list[tuple[int, int]]) -> int:
        if isinstance(tree, int):
            return tree
        joins.append((numbered(tree[0], joins), numbered(tree[1], joins)))
        return tips + len(joins) - 1

    trees: list[Any] = [1]
    for tip in range(2, tips):
        trees = [larger for tree in trees for larger in grafted(tree, tip)]
    listings: list[list[tuple[int, int]]] = [[] for _ in trees]
    for tree, joins in zip(trees, listings, strict=True):
        numbered(tree, joins)
    return numpy.array(listings, numpy.intp).reshape(len(trees), tips - 2, 2)


def _exhaustive(sets: Any, weights: Any) -> tuple[int, Joins]:
    tips, trees = len(sets), _all_trees(len(sets))
    scores = []
    for part in numpy.array_split(trees, 1 + len(trees) * sets.size // _CELLS_AT_ONCE):
        nodes, each = (
            numpy.empty((2 * tips - 2, len(part), sets.shape[1]), numpy.uint32),
            numpy.arange(len(part)),
        )
        nodes[:tips], changes = sets[:, None], numpy.zeros(nodes.shape[1:], numpy.uint8)
        for k in range(tips - 2):
            left, right = nodes[part[:, k, 0], each], nodes[part[:, k, 1], each]
            differ = (shared := left & right) == 0
            nodes[tips + k], changes = numpy.where(differ, left | right, shared), changes + differ
        scores.append((changes + (nodes[0] & nodes[-1] == 0)) @ weights)
    every = numpy.concatenate(scores)
    return int(every.min()), trees[every == every.min()]


def _as_joins(children: Any, tips: int) -> tuple[frozenset[int], list[list[int]]]:
    """A tree's splits, which identify it, and its joins."""
    pairs = children.tolist()
    for node in (order := [pairs[0][0]]):
        order += [child for child in pairs[node] if child >= tips]
    numbers, below, joins = (
        list(range(len(pairs))),
        [1 << node for node in range(len(pairs))],
        list[list[int]](),
    )
    for node in reversed(order):
        numbers[node], below[node] = tips + len(joins), below[pairs[node][0]] | below[pairs[node][1]]
        joins.append([numbers[child] for child in pairs[node]])
    return frozenset(below[tips:]), joins


def _ladder(sets: Any, order: Any) -> tuple[Any, Any, Any]:
    """The kernel's arrays for the tree that adds tips 1, 2, … in this order."""
    tips, count = len(sets), 2 * len(sets) - 2
    down, children = numpy.zeros((3 * count, sets.shape[1]), numpy.uint32), numpy.full((count, 2), -1)
    down[:tips], children[0, 0], parents = sets, count - 1, numpy.zeros(count, numpy.int64)
    children[tips:] = numpy.column_stack([[order[0], *range(tips, count - 1)][: tips - 2], order[1:]])
    parents[children[tips:]] = numpy.arange(tips, count)[:, None]
    return parents, children, down


def local_optimum(sets: Any, weights: Any, rng: numpy.random.Generator) -> Any:
    """The parent of each node, on a tree that hangs from tip 0 and that no regrafting improves."""
    parents, children, down = _ladder(sets, 1 + rng.permutation(len(sets) - 1))
    if len(sets) > 3:
        _improver()(
            parents,
            children,
            down,
            weights.astype(numpy.int32),
            rng.permutation(len(parents)),
            len(parents),
        )
    return parents


def _improver() -> Any:
    return module_kernel("ratesym.phylo.parsimony.regrafting", "improve", _IMPROVE).compiled()


def _ratchet(sets: Any, weights: Any, rng: numpy.random.Generator) -> tuple[int, Joins]:
    """Nixon's ratchet: climb on resampled sites to leave a local optimum, then on the real ones."""
    tips, count, improve = len(sets), 2 * len(sets) - 2, _improver()
    parents, children, down = _ladder(sets, range(1, tips))
    least, fruitless, found, kept = numpy.inf, 0, dict[frozenset[int], list[list[int]]](), (parents, children)
    while fruitless < _FRUITLESS_ROUNDS:
        parents, children = kept[0].copy(), kept[1].copy()
        # Far moves seldom help a good tree, and cost the most.
        resampled, radius = rng.poisson(weights), _RADIUS if fruitless % 20 else count
        improve(parents, children, down, resampled.astype(numpy.int32), rng.permutation(count), radius)
        score = improve(parents, children, down, weights.astype(numpy.int32), rng.permutation(count), radius)
        least, fruitless, found = (score, 0, {}) if score < least else (least, fruitless + 1, found)
        if score == least:
            kept = parents, children
            found.setdefault(*_as_joins(children, tips))
    return int(least), numpy.array(list(found.values()), numpy.intp)


def best_trees(names: tuple[str, ...], sets: NDArray[numpy.uint32], seed: Any = 0) -> Parsimony:
    """`sets` has a mask of the possible states for each sequence and site."""
    if not 2 <= len(names) <= MAX_SEQUENCES:
        raise RatesymError(
            f"Parsimony needs from 2 to {MAX_SEQUENCES} sequences, and there are {len(names)}."
        )
    patterns, weights = numpy.unique(sets[:, numpy.bitwise_and.reduce(sets) == 0], axis=1, return_counts=True)
    is_exact = len(names) <= EXACT_UP_TO
    score, joins = _exhaustive(patterns, weights) if is_exact else _ratchet(patterns, weights, as_rng(seed))
    return Parsimony(names, score, joins, is_exact)


def parsimony(alignment: Any, seed: Any = 0) -> Parsimony:
    """Find the most parsimonious trees: all of them up to 8 sequences, and by search above.

    Parameters
    ----------
    alignment : path, Alignment or dict
        DNA or protein. A sequence with no data is left out, with a notice.
    seed : int or numpy.random.Generator
        For the search.

    Returns
    -------
    Parsimony
        The trees, and their number of changes.

    Examples
    --------
    >>> parsimony({"a": "AA", "b": "AA", "c": "CA", "d": "CG"}).score
    2
    """
    alignment = as_alignment(alignment)
    sets = state_sets(alignment)
    # Only an unknown letter allows as many as four states, in protein as in DNA.
    has_data = numpy.bitwise_count(sets).min(axis=1) < 4
    return best_trees(names_with_data(alignment.names, has_data), sets[has_data], seed)


def mean_substitutions(codes: Codes, trees: Joins, size: int) -> Vector:
    """Pairs of states at the two ends of every branch, in both orders, and unchanged ones too.

    The mean is over each tree's most parsimonious reconstructions, and then over the trees.
    """
    tips, counts = len(codes), numpy.zeros((size, size))
    is_constant = (codes == codes[0]).all(axis=0)
    numpy.fill_diagonal(counts, numpy.bincount(codes[0, is_constant], minlength=size) * (2 * tips - 3))
    patterns, weights = numpy.unique(codes[:, ~is_constant], axis=1, return_counts=True)
    # No best reconstruction uses a state that no tip has, so sites are grouped by how many states they have.
    present = (patterns[:, :, None] == numpy.arange(size)).any(axis=0)
    for width in numpy.unique(present.sum(axis=1)):
        group = present.sum(axis=1) == width
        states = numpy.nonzero(present[group])[1].reshape(-1, width)
        seen = patterns[:, group, None] == states
        for part in numpy.array_split(
            trees, min(1 + len(trees) * seen.size * width // _CELLS_AT_ONCE, len(trees))
        ):
            pairs = _branch_pairs(seen, part) * (weights[group] / len(trees))[:, None, None]
            numpy.add.at(counts, (states[:, :, None], states[:, None, :]), pairs)
    return counts + counts.T


def _branch_pairs(seen: NDArray[numpy.bool_], trees: Joins) -> Vector:
    """Sankoff's recursion, counting the best ways on the way up and sharing them out on the way down."""
    tips, each, width = len(seen), numpy.arange(len(trees)), seen.shape[2]
    costs, ways, laws = numpy.zeros((3, 2 * tips - 2, len(trees), *seen.shape[1:]))
    costs[:tips], ways[:tips] = numpy.where(seen, 0, numpy.inf)[:, None], seen[:, None]

    def branch(child: Any) -> tuple[Vector, Vector]:
        """By the parent's state: the least cost below, and the ways to it through each child state."""
        through = costs[child, each][:, :, None, :] + (1 - numpy.eye(width))
        least = through.min(axis=3)
        return least, (through == least[..., None]) * ways[child, each][:, :, None, :]

    for k in range(tips - 2):
        (left, left_ways), (right, right_ways) = branch(trees[:, k, 0]), branch(trees[:, k, 1])
        costs[tips + k], product = left + right, left_ways.sum(axis=3) * right_ways.sum(axis=3)
        ways[tips + k] = numpy.maximum(product / product.max(axis=2, keepdims=True), 1e-150)
    laws[0], total = ways[0], numpy.zeros((*seen.shape[1:], width))
    branches = [(tips + k, trees[:, k, side]) for k in reversed(range(tips - 2)) for side in (0, 1)]
    for parent, child in [(0, numpy.full(len(trees), 2 * tips - 3)), *branches]:
        options = branch(child)[1]
        joint = laws[parent][..., None] * options / options.sum(axis=3, keepdims=True)
        laws[child, each] = joint.sum(axis=2)
        total += joint.sum(axis=0)
    return total
