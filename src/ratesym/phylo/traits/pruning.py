"""The likelihood of one character and its gradient, under many rate matrices side by side.

The kernels of `likelihood` fill their vectors with site patterns, of which a trait has one, and are slow
until they are compiled. Here the same method runs on whole arrays: over all branches, over the nodes of one
height, and over the starts of a fit. So nothing is compiled, and the starts share NumPy's overhead.
"""

import itertools
import math
from typing import NamedTuple

import numpy

from ratesym.core.arrays import Vector
from ratesym.phylo.topology import Topology

# A series is summed for at most this many expected jumps, and the result is squared for more.
_MOST_JUMPS = 4.0
_MOST_SQUARINGS = 60
_MOST_CELLS = 4 * 10**6
_LEAST = 1e-300


class Likelihoods(NamedTuple):
    """For each rate matrix, the log-likelihood and its gradients in Q's entries and the root's."""

    log_likelihoods: Vector
    matrix_gradients: Vector
    root_gradients: Vector


class _Transitions:
    """P(t) for each matrix and length, by uniformisation: Σ Poisson(m; μt)·R^m with R = I + Q/μ."""

    def __init__(self, matrices: Vector, lengths: Vector) -> None:
        count, size, _ = matrices.shape
        self._fastest = numpy.maximum(-matrices.diagonal(axis1=1, axis2=2).min(axis=1), _LEAST)
        jumps = self._fastest[:, None] * lengths
        squarings = numpy.frexp(jumps / _MOST_JUMPS)[1].clip(0, _MOST_SQUARINGS)
        jumps = numpy.minimum(numpy.ldexp(jumps, -squarings), _MOST_JUMPS)
        terms = _series_terms(float(jumps.max())) + size - 1  # A state may be size - 1 jumps away.
        self._weights = weights = numpy.empty((terms, *jumps.shape))
        weights[0] = numpy.exp(-jumps)
        numpy.divide(jumps, numpy.arange(1.0, terms)[:, None, None], out=weights[1:])
        for before, row in itertools.pairwise(weights):
            row *= before
        self._powers = powers = numpy.empty((count, terms, size, size))
        powers[:, 0] = numpy.eye(size)
        powers[:, 1] = powers[:, 0] + matrices / self._fastest[:, None, None]
        done = 1
        while done < terms - 1:
            more = min(done, terms - 1 - done)
            stacked = powers[:, 1 : more + 1].reshape(count, -1, size) @ powers[:, done]
            powers[:, done + 1 : done + 1 + more] = stacked.reshape(count, more, size, size)
            done += more
        flat = (weights.transpose(1, 2, 0) @ powers.reshape(count, terms, -1)).reshape(-1, size, size)
        self._squared = []
        for step in range(int(squarings.max())):
            places = numpy.flatnonzero(squarings > step)
            half = flat[places]
            self._squared.append((places, half))
            whole = half @ half
            # Rows are made to sum to 1 now and then, since their rounding error doubles each time.
            flat[places] = whole / whole.sum(axis=2, keepdims=True) if step % 4 == 3 else whole
        self.matrices = flat.reshape(count, -1, size, size)

    def matrix_gradients(self, gradients: Vector) -> Vector:
        """From those in each P, which are overwritten."""
        count, terms, size, _ = self._powers.shape
        flat = gradients.reshape(-1, size, size)
        for places, half in reversed(self._squared):
            gradient = flat[places]
            transposed = half.mT.copy()
            flat[places] = transposed @ gradient + gradient @ transposed
        in_powers = self._weights[1:].transpose(1, 0, 2) @ flat.reshape(count, -1, size * size)
        # R^m is R^(m - 1)·R, so each power hands its gradient down. Doubling the stride does that for all.
        in_powers = in_powers.reshape(count, -1, size)
        stride = 1
        while stride < terms - 1:
            in_powers[:, : -stride * size] += in_powers[:, stride * size :] @ self._powers[:, stride].mT
            stride *= 2
        summed: Vector = self._powers[:, :-1].reshape(count, -1, size).mT @ in_powers
        return summed / self._fastest[:, None, None]


def _series_terms(jumps: float) -> int:
    weight = 1.0
    count = 1
    while count <= jumps or weight > 1e-17:
        weight *= jumps / count
        count += 1
    return count


class Pruning:
    """A character on a rooted `Topology`. `allowed[tip]` is 1 at each state that the tip may have.

    Inner nodes are numbered by height. Rows 2k and 2k + 1 are the branches below node k, and the last row is
    the root's stem, so the branches below the nodes of one height are one slice.
    """

    def __init__(self, topology: Topology, allowed: Vector) -> None:
        tips = len(allowed)
        steps = list(topology.walk(tips))
        heights = [0] * (2 * tips)
        for node, parent, _ in reversed(steps):
            heights[parent] = max(heights[parent], heights[node] + 1)
        steps.sort(key=lambda step: (heights[step.parent], step.parent))
        nodes, parents, branches = numpy.array(steps).T
        row_of = numpy.zeros(2 * tips, int)
        row_of[nodes] = numpy.arange(len(nodes))
        self.lengths = topology.lengths[branches]
        self._allowed = allowed
        self._tip_rows = row_of[:tips]
        self._inner_rows = row_of[parents[:-1:2]]
        counts = numpy.bincount(numpy.array(heights)[parents[:-1:2]])[1:]
        ends = itertools.pairwise([0, *counts.cumsum().tolist()])
        self._levels = [(slice(a, b), slice(2 * a, 2 * b), self._inner_rows[a:b]) for a, b in ends]

    def __call__(self, matrices: Vector, roots: Vector) -> Likelihoods:
        """Impossible data have a log-likelihood of minus infinity, and gradients that mean nothing."""
        most = max(_MOST_CELLS // (len(self.lengths) * (matrices[0].size + 30)), 1)
        if len(matrices) > most:
            parts = (self(matrices[k : k + most], roots[k : k + most]) for k in range(0, len(roots), most))
            return Likelihoods(*map(numpy.concatenate, zip(*parts, strict=True)))
        with numpy.errstate(all="ignore"):
            transitions = _Transitions(matrices, self.lengths)
            by_branch = numpy.ascontiguousarray(transitions.matrices.transpose(1, 2, 3, 0))
            below, messages, scales = self._upward(by_branch)
            at_root = (roots.T * messages[-1]).sum(axis=0)
            logs = numpy.log(scales).sum(axis=0) + numpy.log(at_root)
            above = self._downward(by_branch, messages, scales, roots.T / at_root)
            pairs = numpy.ascontiguousarray((above[:, :, None] * below[:, None]).transpose(3, 0, 1, 2))
            return Likelihoods(
                numpy.where(numpy.isnan(logs), -math.inf, logs),
                transitions.matrix_gradients(pairs),
                (messages[-1] / at_root).T,
            )

    def _upward(self, transitions: Vector) -> tuple[Vector, Vector, Vector]:
        """The partial likelihoods at the lower and upper end of each branch, and each node's divisor."""
        rows, size, _, count = transitions.shape
        below = numpy.empty((rows, size, count))
        below[self._tip_rows] = self._allowed[:, :, None]
        messages = numpy.empty_like(below)
        scales = numpy.empty((rows // 2, 1, count))
        for nodes, children, places in self._levels:
            message = numpy.add.reduce(
                transitions[children] * below[children, None], 2, out=messages[children]
            )
            product = message[::2] * message[1::2]
            below[places] = product / numpy.add.reduce(product, 1, keepdims=True, out=scales[nodes])
        messages[-1] = (transitions[-1] * below[-1]).sum(axis=1)
        return below, messages, scales[:, 0]

    def _downward(self, transitions: Vector, messages: Vector, scales: Vector, root: Vector) -> Vector:
        """The gradient in the partial likelihoods at the upper end of each branch."""
        above = numpy.empty_like(messages)
        above[-1] = root
        pairs = above[:-1].reshape(len(scales), 2, *root.shape)
        numpy.divide(messages[:-1].reshape(pairs.shape)[:, ::-1], scales[:, None, None], out=pairs)
        for nodes, _, places in reversed(self._levels):
            pairs[nodes] *= numpy.add.reduce(transitions[places] * above[places][:, :, None], 1)[:, None]
        return above

    def conflicting_tips(self, matrix: Vector) -> list[int]:
        """Those of a smallest clade that is impossible whatever its first state, if there is one."""
        with numpy.errstate(all="ignore"):
            scales = self._upward(_Transitions(matrix[None], self.lengths).matrices[0, ..., None])[2][:, 0]
        if scales.all():
            return []
        rows = {int(self._inner_rows[(scales == 0).argmax()])}
        for node, row in reversed(list(enumerate(self._inner_rows.tolist()))):
            if row in rows:
                rows |= {2 * node, 2 * node + 1}
        return [tip for tip, row in enumerate(self._tip_rows.tolist()) if row in rows]
