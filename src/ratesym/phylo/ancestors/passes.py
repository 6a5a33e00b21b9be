"""Pruning up a `Tree` as it is written, and passing the posterior probabilities back down.

The search's engine holds a binary tree with one partial likelihood for each node, which faces one way. Here a
node may have any number of children, and is needed from both sides. All nodes of one height are done in one
step of NumPy, so nothing waits for a compiler.

Children are multiplied as logarithms. The way down carries only probabilities, so it needs no rescaling.
"""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.data.site_patterns import Patterns
from ratesym.data.tree import Tree
from ratesym.phylo.ancestors.branches import Branches
from ratesym.phylo.fitting.numeric_model import NumericModel
from ratesym.phylo.tips import tip_numbers
from ratesym.phylo.topology import Indices

_CELLS_IN_A_STEP = 2**16
# Patterns go in blocks of this many cells, or more where steps would otherwise be too small for NumPy.
_CELLS_IN_A_BLOCK = 2**21
_LEAST_CELLS_IN_A_STEP = 2**12
_MOST_CELLS_IN_A_BLOCK = 2**25
# A sum below this may have lost its main term to underflow.
_TINY = 1e-200


class _Step(NamedTuple):
    """Tips, or inner nodes of one height, sorted by parent. `rows` count among sequences or inner nodes."""

    are_tips: bool
    nodes: Indices
    rows: Indices
    parents: Indices  # Their rows.
    firsts: Indices  # Where each parent's children begin.


class _Lost(NamedTuple):
    """Where a branch was crossed in logarithms, as one of length 0 below a large clade may need to be."""

    nodes: Indices  # Places in the step.
    categories: Indices
    patterns: Indices
    logs: Vector  # [place, state]: of the partial likelihood.


@dataclass
class _Block:
    """Some patterns after the way up. The way down turns each partial likelihood into a posterior."""

    patterns: slice
    partials: Vector  # [inner node, category, state, pattern]. The root's is its posterior already.
    lost: dict[int, _Lost]  # By step.
    invariant: Vector  # [state, pattern]: the posterior of being invariant, in that state.


class Passes:
    """The posterior of each pattern, under a model on a tree."""

    def __init__(self, tree: Tree[float], patterns: Patterns, model: NumericModel) -> None:
        self._patterns = patterns
        self._model = model
        self._categories: Vector | None = None
        self._size = len(model.frequencies)
        self._inner = len(tree.parents) - len(tree.tips)
        lengths = numpy.array([0.0, *tree.lengths[1:]], float).clip(0.0)
        self._branches = Branches(model.matrix, numpy.outer(lengths, model.category_rates), model.diameter)
        levels = _levels(tree, patterns.names)
        cells = len(model.category_rates) * self._size
        for_numpy = _LEAST_CELLS_IN_A_STEP * len(levels) // (cells * len(tree.parents))
        wanted = max(_CELLS_IN_A_BLOCK // (cells * self._inner), for_numpy, 4 * self._size)
        most = max(_MOST_CELLS_IN_A_BLOCK // (cells * self._inner), self._size)
        self._width = min(wanted, most, max(_CELLS_IN_A_STEP // cells, 1), len(patterns.weights))
        nodes_in_a_step = max(_CELLS_IN_A_STEP // (cells * max(self._width, self._size)), 1)
        self._steps = [step for level in levels for step in _split(level, nodes_in_a_step)]

    def category_probabilities(self) -> Vector:
        """[pattern, category], with invariant sites first if the model has any."""
        if self._categories is None:
            deque(self._blocks(self._branches.transitions()), maxlen=0)
        assert self._categories is not None
        return self._categories[0 if self._model.invariant else 1 :].T

    def state_probabilities(self, groups: Vector) -> Vector:
        """[inner node, pattern, group]. Each row of `groups` is 1 at the states that count as one."""
        transitions = self._branches.transitions()
        result = numpy.empty((self._inner, len(self._patterns.weights), len(groups)))
        for block in self._blocks(transitions):
            self._down(block, transitions)
            posterior = (block.partials.sum(axis=1) + block.invariant).mT
            if len(groups) < self._size:
                posterior = posterior @ groups.T
            result[:, block.patterns] = posterior / posterior.sum(axis=2, keepdims=True)
        return result

    def expected_changes(self, counts: Vector) -> Vector:
        """[node, from, to] on the branch above each node, over that many sites of each pattern."""
        transitions = self._branches.transitions()
        weights = numpy.zeros_like(transitions)
        for block in self._blocks(transitions):
            block.partials[0] *= counts[block.patterns]
            self._down(block, transitions, weights)
        del transitions
        return self._branches.expected_changes(weights)

    def _blocks(self, transitions: Vector) -> Iterator[_Block]:
        """Any way up finds the categories' posterior too, so that is kept."""
        categories = []
        for start in range(0, len(self._patterns.weights), self._width):
            with numpy.errstate(divide="ignore", under="ignore"):
                block = self._up(slice(start, start + self._width), transitions)
            categories.append(numpy.vstack([block.invariant.sum(axis=0), block.partials[0].sum(axis=1)]))
            yield block
        self._categories = numpy.hstack(categories)

    def _tips(self, step: _Step, patterns: slice) -> Vector:
        """With one category, which stands for all."""
        return self._patterns.allowed[self._patterns.codes[step.rows, patterns]].mT[:, None].copy()

    def _up(self, patterns: slice, transitions: Vector) -> _Block:
        model = self._model
        width = len(self._patterns.weights[patterns])
        partials = numpy.zeros((self._inner, len(model.category_rates), self._size, width))
        scales = numpy.zeros((len(model.category_rates), 1, width))
        fits_all = numpy.ones((self._size, width))
        lost = {}
        for number, step in enumerate(self._steps):
            matrices = transitions[step.nodes]
            if step.are_tips:
                below = self._tips(step, patterns)
                if model.invariant:
                    fits_all *= below[:, 0].min(axis=0)
                messages = numpy.log(matrices @ below)
            else:
                logs = partials[step.rows]
                scales += _subtract_greatest(logs, axis=2).sum(axis=0)
                partials[step.rows] = below = numpy.exp(logs)
                sums = matrices @ below
                messages = numpy.log(sums)
                if sums.min() < _TINY and (found := _lost(matrices, logs, sums)):
                    lost[number] = found
                    exact = _crossing(matrices, found)[0]
                    messages[found.nodes, found.categories, :, found.patterns] = exact
            if len(step.firsts) < len(step.nodes):
                messages = _sums_by_parent(messages, step.firsts)
            partials[step.parents[step.firsts]] += messages
        weights = (1 - model.invariant) * numpy.outer(model.category_weights, model.frequencies)
        varying = partials[0] + scales + numpy.log(weights)[..., None]
        constant = numpy.log(model.invariant * model.frequencies[:, None] * fits_all)
        joint = numpy.concatenate([constant[None], varying]).reshape(-1, width)
        if (is_impossible := numpy.isneginf(joint).all(axis=0)).any():
            pattern = patterns.start + is_impossible.argmax()
            site = (self._patterns.of_site == pattern).argmax() + 1
            raise RatesymError(f"Site {site} is all but impossible under this tree and model.")
        posterior = _normalised(joint, axis=0)[1].reshape(-1, self._size, width)
        partials[0] = posterior[1:]
        return _Block(patterns, partials, lost, posterior[0])

    def _down(self, block: _Block, transitions: Vector, weights: Vector | None = None) -> None:
        """Add to `weights` the posterior of each branch's two ends, over the chance of the second."""
        partials = block.partials
        for number, step in reversed(list(enumerate(self._steps))):
            if step.are_tips and weights is None:
                break
            matrices = transitions[step.nodes]
            below = self._tips(step, block.patterns) if step.are_tips else partials[step.rows]
            above = partials[step.parents]
            sums = matrices @ below
            sums[sums == 0] = numpy.inf  # The parent cannot be in those states.
            if lost := block.lost.get(number):
                places = lost.nodes, lost.categories, slice(None), lost.patterns
                sums[places] = numpy.inf
            ratios = above / sums
            if weights is not None:
                weights[step.nodes] += ratios @ below.mT
            if step.are_tips:
                continue
            below *= matrices.mT @ ratios
            if lost:
                ends = above[places][..., None] * _crossing(matrices, lost)[1]
                below[places] = ends.sum(axis=1)
                if weights is not None:
                    numpy.divide(ends, matrices[lost.nodes, lost.categories], out=ends, where=ends > 0)
                    numpy.add.at(weights, (step.nodes[lost.nodes], lost.categories), ends)
            partials[step.rows] = below


def _levels(tree: Tree[float], names: tuple[str, ...]) -> list[_Step]:
    """The nodes of each height, from the tips to the root's highest child."""
    heights = [0] * len(tree.parents)
    for node in range(len(heights) - 1, 0, -1):
        parent = tree.parents[node]
        heights[parent] = max(heights[parent], heights[node] + 1)
    parents = numpy.array(tree.parents)
    rows = numpy.cumsum(numpy.array(heights) > 0) - 1
    numbers = tip_numbers(tree, names)
    rows[list(tree.tips)] = [numbers[name] for name in tree.tip_names]
    by_height = numpy.split(numpy.lexsort([tree.parents, heights]), numpy.bincount(heights).cumsum()[:-1])
    return [
        _Step(height == 0, nodes, rows[nodes], rows[parents[nodes]], nodes[:0])
        for height, nodes in enumerate(by_height[:-1])
    ]


def _split(level: _Step, most: int) -> Iterator[_Step]:
    for start in range(0, len(level.nodes), most):
        part = slice(start, start + most)
        parents = level.parents[part]
        firsts = numpy.flatnonzero(numpy.append(True, parents[1:] != parents[:-1]))
        yield _Step(level.are_tips, level.nodes[part], level.rows[part], parents, firsts)


def _sums_by_parent(messages: Vector, firsts: Indices) -> Vector:
    """`numpy.add.reduceat` is slow for large items, and most parents have one or two children in a step."""
    counts = numpy.diff(firsts, append=len(messages))
    sums = messages[firsts]
    sums[counts == 2] += messages[firsts[counts == 2] + 1]
    for k in numpy.flatnonzero(counts > 2):
        sums[k] = messages[firsts[k] : firsts[k] + counts[k]].sum(axis=0)
    return sums


def _subtract_greatest(logs: Vector, axis: int) -> Vector:
    """In place. Returns what was subtracted, which is 0 where every state is impossible."""
    greatest: Vector = logs.max(axis=axis, keepdims=True)
    greatest[greatest == -numpy.inf] = 0.0
    logs -= greatest
    return greatest


def _normalised(logs: Vector, axis: int) -> tuple[Vector, Vector]:
    """The logarithm of the sum of the exponentials, and each one's share. `logs` is overwritten."""
    greatest = _subtract_greatest(logs, axis)
    terms = numpy.exp(logs)
    total = terms.sum(axis=axis, keepdims=True)
    return (numpy.log(total) + greatest).squeeze(axis), terms / numpy.maximum(total, 1.0)


def _lost(matrices: Vector, logs: Vector, sums: Vector) -> _Lost | None:
    """Where a sum is tiny though not truly 0."""
    is_possible: NDArray[numpy.bool_] = matrices @ numpy.isfinite(logs) > 0
    nodes, categories, patterns = (is_possible & (sums < _TINY)).any(axis=2).nonzero()
    return _Lost(nodes, categories, patterns, logs[nodes, categories, :, patterns]) if len(nodes) else None


def _crossing(matrices: Vector, lost: _Lost) -> tuple[Vector, Vector]:
    """The logarithm of the message to the parent, and the chance of each state given the parent's."""
    with numpy.errstate(divide="ignore", under="ignore"):
        return _normalised(numpy.log(matrices[lost.nodes, lost.categories]) + lost.logs[:, None], axis=2)
