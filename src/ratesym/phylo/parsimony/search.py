"""The most parsimonious trees: by trying all of them, or by the ratchet."""

from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy
from numpy.typing import NDArray

from ratesym.core.errors import RatesymError
from ratesym.core.random import Seed, as_rng
from ratesym.data.empty_sequences import names_with_data
from ratesym.data.encoding import state_sets
from ratesym.data.inputs import AlignmentLike
from ratesym.data.tree import Tree
from ratesym.io.alignments import as_alignment
from ratesym.jit.compiling import jit_function
from ratesym.phylo.parsimony import regrafting
from ratesym.phylo.parsimony.regrafting import Work, fitch
from ratesym.phylo.topology import Indices, Topology

EXACT_UP_TO = 8
MAX_SEQUENCES = 2000
_FRUITLESS_ROUNDS = 200
_RADIUS = 6
_CELLS_AT_ONCE = 2**21
_KERNEL = jit_function(regrafting.improve, first_patience=2.0, allocates=False)

StateSets = NDArray[numpy.uint32]
type _Clade = int | tuple[_Clade, _Clade]


@dataclass(frozen=True, eq=False)
class Parsimony:
    """The unrooted binary trees with the fewest changes. `len` counts them.

    Attributes
    ----------
    names : tuple of str
        The sequences that have data.
    score : int
        The number of changes on each of the trees.
    ends : numpy.ndarray
        The trees in compact form: for each tree and branch, the numbers of its parent and child. Sequences
        are numbered first. Inner nodes follow in postorder, each with its two branches, and the last branch
        leads from the last sequence to the last node.
    is_exact : bool
        Whether every possible tree was tried, so that these are all the best ones.
    """

    names: tuple[str, ...]
    score: int
    ends: Indices
    is_exact: bool

    def __len__(self) -> int:
        return len(self.ends)

    @property
    def tree(self) -> Tree[float]:
        """The first of the trees, which is the one that `fit_tree` and other functions take."""
        return self._as_tree(self.ends[0])

    @cached_property
    def trees(self) -> tuple[Tree[float], ...]:
        """All the trees. They have no branch lengths."""
        return tuple(map(self._as_tree, self.ends))

    def newick(self) -> list[str]:
        """Write each tree as Newick text.

        Returns
        -------
        list of str
            One text for each tree.
        """
        return [tree.newick() for tree in self.trees]

    def _as_tree(self, ends: Indices) -> Tree[float]:
        tree = Topology.uniform(ends).tree(self.names)
        return replace(tree, lengths=(None,) * len(tree.parents))


def _grafted(clade: _Clade, tip: int) -> list[_Clade]:
    """The clade with one more tip, on each of its branches in turn."""
    if isinstance(clade, int):
        return [(clade, tip)]
    left, right = clade
    in_left = [(larger, right) for larger in _grafted(left, tip)]
    in_right = [(left, larger) for larger in _grafted(right, tip)]
    return [(clade, tip), *in_left, *in_right]


@cache
def all_trees(tips: int) -> Indices:
    """Every unrooted binary tree, in the form of `Parsimony.ends`."""
    children: list[int] = []

    def listed(clade: _Clade) -> int:
        if isinstance(clade, int):
            return clade
        children.extend((listed(clade[0]), listed(clade[1])))
        return tips + (len(children) // 2 - 1) % (tips - 2)

    clades: list[_Clade] = [0]
    for tip in range(1, tips - 1):
        clades = [larger for clade in clades for larger in _grafted(clade, tip)]
    tops = [listed(clade) for clade in clades]
    ends = numpy.empty((len(clades), 2 * tips - 3, 2), numpy.int64)
    ends[:, :-1, 0] = numpy.arange(tips, 2 * tips - 2).repeat(2)
    ends[:, :-1, 1] = numpy.reshape(children, (len(clades), -1))
    ends[:, -1] = tips - 1, tops[0]
    return ends


def _exhaustive(sets: StateSets, weights: Indices) -> tuple[int, Indices]:
    """Score all trees side by side in NumPy.

    This repeats the kernel's pass, with the same rule, because five sequences take 1 ms this way, and
    loading compiled code takes a third of a second.
    """
    tips = len(sets)
    trees = all_trees(tips)
    scores = []
    for part in numpy.array_split(trees, 1 + len(trees) * sets.size // _CELLS_AT_ONCE):
        each = numpy.arange(len(part))
        nodes = numpy.empty((2 * tips - 2, len(part), sets.shape[1]), numpy.uint32)
        nodes[:tips] = sets[:, None]
        changes = numpy.zeros(nodes.shape[1:], numpy.uint8)
        for k in range(tips - 2):
            left = nodes[part[:, 2 * k, 1], each]
            right = nodes[part[:, 2 * k + 1, 1], each]
            nodes[tips + k] = fitch(left, right)
            changes += left & right == 0
        last, top = part[0, -1]
        changes += nodes[last] & nodes[top] == 0
        scores.append(changes @ weights)
    every = numpy.concatenate(scores)
    return int(every.min()), trees[every == every.min()]


def _ladder(sets: StateSets, order: Indices) -> Work:
    """The kernel's work space, with the tree that adds the tips one by one in this order."""
    tips = len(sets)
    inner = numpy.arange(tips, 2 * tips - 2)
    spine = numpy.concatenate([order[:1], inner, order[-1:]])
    ends = numpy.column_stack([numpy.append(spine[:-1], inner), numpy.append(spine[1:], order[1:-1])])
    rows = numpy.zeros((2 * tips + 2 * len(ends), sets.shape[1]), numpy.uint32)
    rows[:tips] = sets
    return Work(
        tips=tips,
        ends=ends,
        links=Topology.uniform(ends).links(),
        tour_branches=numpy.zeros(len(ends), numpy.int64),
        tour_ends=numpy.zeros(len(ends), numpy.int64),
        sets=rows,
        near_ends=numpy.zeros(len(ends), numpy.int64),
        path=numpy.zeros((len(ends) + 4, 5), numpy.int64),
    )


def _improve(
    work: Work, weights: NDArray[numpy.number], radius: int, rng: numpy.random.Generator, more: int = 0
) -> int:
    """`more` such calls are sure to follow."""
    arguments = work, weights.astype(numpy.int32), rng.permutation(len(work.ends)), radius
    seconds = len(work.ends) ** 2 * (6e-5 + 2e-8 * len(weights))  # Uncompiled.
    kernel = _KERNEL.compiled(*arguments) if _KERNEL.repays(seconds, more * seconds) else _KERNEL.interpreted
    return int(kernel(*arguments))


def local_optimum(sets: StateSets, weights: NDArray[numpy.number], rng: numpy.random.Generator) -> Indices:
    """The ends of the branches of a tree that no regrafting improves."""
    work = _ladder(sets, rng.permutation(len(sets)))
    if len(sets) > 3:
        _improve(work, weights, len(work.ends), rng)
    return work.ends


def _toured(work: Work) -> Indices:
    """The parent and child of each branch, children first, as the kernel last walked them."""
    return numpy.column_stack([work.near_ends[work.tour_branches], work.tour_ends])[::-1]


def _clades(ends: Indices, tips: int) -> frozenset[int]:
    """Masks of the tips below each inner node, which identify a tree."""
    below = [1 << tip for tip in range(tips)] + [0] * (tips - 2)
    for parent, child in ends.tolist():
        below[parent] |= below[child]
    return frozenset(below[tips:])


def _in_postorder(ends: Indices, tips: int) -> Indices:
    """Renumber the inner nodes of `_toured` branches as `Parsimony.ends` has them."""
    children = ends[:, 1]
    numbers = numpy.arange(2 * tips - 2)
    numbers[children[children >= tips]] = numpy.arange(tips, 2 * tips - 2)
    ends = numbers[ends]
    return numpy.vstack([ends[numpy.argsort(ends[:-1, 0], kind="stable")], ends[-1]])


def _ratchet(sets: StateSets, weights: Indices, rng: numpy.random.Generator) -> tuple[int, Indices]:
    """Nixon's ratchet: climb on resampled sites to leave a local optimum, then on the real ones."""
    tips = len(sets)
    kept = _ladder(sets, numpy.arange(tips))
    found: dict[frozenset[int], Indices] = {}
    least = numpy.inf
    fruitless = 0
    while fruitless < _FRUITLESS_ROUNDS:
        work = kept._replace(ends=kept.ends.copy(), links=kept.links.copy())
        # Far moves seldom help a good tree, and cost the most.
        radius = _RADIUS if fruitless % 20 else len(work.ends)
        _improve(work, rng.poisson(weights), radius, rng, more=2 * (_FRUITLESS_ROUNDS - fruitless))
        score = _improve(work, weights, radius, rng)
        fruitless += 1
        if score < least:
            least = score
            fruitless = 0
            found.clear()
        if score == least:
            kept = work
            ends = _toured(work)
            found.setdefault(_clades(ends, tips), ends)
    return int(least), numpy.array([_in_postorder(ends, tips) for ends in found.values()])


def best_trees(names: tuple[str, ...], sets: StateSets, seed: Seed = 0) -> Parsimony:
    """`sets` has a mask of the possible states for each sequence and site."""
    if not 2 <= len(names) <= MAX_SEQUENCES:
        raise RatesymError(
            f"Parsimony needs from 2 to {MAX_SEQUENCES} sequences, and there are {len(names)}."
        )
    patterns, weights = numpy.unique(sets[:, numpy.bitwise_and.reduce(sets) == 0], axis=1, return_counts=True)
    is_exact = len(names) <= EXACT_UP_TO
    score, ends = _exhaustive(patterns, weights) if is_exact else _ratchet(patterns, weights, as_rng(seed))
    return Parsimony(names, score, ends, is_exact)


def parsimony(alignment: AlignmentLike, seed: Seed = 0) -> Parsimony:
    """Find the most parsimonious trees: all of them up to 8 sequences, and some by search above that.

    Parameters
    ----------
    alignment : path, Alignment or dict
        DNA or protein. A sequence with no data is left out, with a notice.
    seed : int or numpy.random.Generator
        For the search.

    Returns
    -------
    Parsimony
        The trees, and their number of changes. A function that takes a tree takes the first of them.

    Examples
    --------
    >>> found = parsimony({"a": "AA", "b": "AA", "c": "CA", "d": "CG"})
    >>> found.score, found.newick()
    (2, ['(a,b,(c,d));'])
    """
    alignment = as_alignment(alignment)
    sets = state_sets(alignment)
    # Only an unknown letter allows as many as four states, in protein as in DNA.
    has_data = numpy.bitwise_count(sets).min(axis=1) < 4
    return best_trees(names_with_data(alignment.names, has_data), sets[has_data], seed)
