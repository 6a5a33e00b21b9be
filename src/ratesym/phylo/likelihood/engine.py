"""Python's handle on the kernels: one alignment, with a tree and a model that can be changed."""

import math

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.data.site_patterns import Patterns
from ratesym.jit.compiling import jit_function
from ratesym.jit.vectors import REAL_LANES
from ratesym.phylo.fitting.numeric_model import ModelGradient, NumericModel
from ratesym.phylo.likelihood.kernels import entry
from ratesym.phylo.likelihood.kernels.allocation import new_gradients, new_moves, new_work
from ratesym.phylo.likelihood.kernels.entry import Call
from ratesym.phylo.likelihood.kernels.work import SCALE_BITS
from ratesym.phylo.topology import Topology

# Uncompiled: for each node, and for each product of a block in NumPy and in the loops that rescale.
_SECONDS_PER_NODE = 4.5e-5
_SECONDS_PER_PRODUCT = 2e-9
_SECONDS_PER_LOOPED_PRODUCT = 1.5e-6
# What the kernels cost, in evaluations. A climb costs this for each tip.
_PASSES = {entry.EVALUATE: 1, entry.FILL_GRADIENTS: 8, entry.SMOOTH: 8, entry.CLIMB: 8, entry.SHAKE: 0}
# Work that goes beyond a few evaluations usually goes far beyond, so cached code is loaded early.
_KERNELS = jit_function(entry.dispatch, patience=0.01, first_patience=6.0, allocates=False)


class Engine:
    def __init__(self, patterns: Patterns, model: NumericModel, topology: Topology) -> None:
        """The topology has a root if it has one more tip than there are sequences."""
        self.patterns = patterns
        self.is_rooted = topology.tips > len(patterns.names)
        self._size = len(model.frequencies)
        self.work = w = new_work(patterns, model, self.is_rooted)
        self._gradients = new_gradients(w)
        self._moves = new_moves(w)
        width = len(w.weights)
        blocks = width // REAL_LANES
        self._tips = w.partials[: w.tips * w.states * width].reshape(w.tips, blocks, w.states, REAL_LANES)
        self._fits_all = numpy.ones((width, self._size))  # [pattern, state]: 1 if every tip allows it.
        codes = numpy.zeros(width, int)  # Code 0 allows every state, so padding has a likelihood of 1.
        for tip, row in zip(self._tips, patterns.codes, strict=False):
            codes[: len(row)] = row
            allowed = patterns.allowed.take(codes, axis=0)
            if patterns.is_variable_only:
                allowed[w.first_constant : w.any_variable] = patterns.letters
            tip[:, : self._size] = allowed.reshape(blocks, REAL_LANES, -1).transpose(0, 2, 1)
            self._fits_all *= allowed
        products = len(w.links) * blocks * len(w.category_rates) * w.states * (w.states + 4)
        self._looped_seconds = _SECONDS_PER_LOOPED_PRODUCT * products
        may_rescale = w.tips * math.log2(self._size) > SCALE_BITS
        arithmetic = self._looped_seconds if may_rescale else _SECONDS_PER_PRODUCT * products
        self._seconds = _SECONDS_PER_NODE * len(w.links) + arithmetic  # Of one evaluation, uncompiled.
        w.powers[0, 0].reshape(w.states, w.states)[: self._size, : self._size] = numpy.eye(self._size)
        self.set_model(model)
        self.set_topology(topology)

    def compile(self) -> None:
        _KERNELS.compiled(self.work, self._gradients, self._moves, Call(entry.EVALUATE))

    def _seconds_of(self, kernel: int) -> float:
        return self._seconds * _PASSES[kernel] * (self.work.tips if kernel == entry.CLIMB else 1)

    def expect(self, *, gradients: int = 0, climbs: int = 0) -> None:
        """Say what work is coming, so that a job which will need compiled code gets it from the start."""
        ahead = gradients * self._seconds_of(entry.FILL_GRADIENTS) + climbs * self._seconds_of(entry.CLIMB)
        if _KERNELS.repays(0.0, ahead):
            self.compile()

    def _run(self, call: Call) -> float:
        if not _KERNELS.machine_code and _KERNELS.repays(self._seconds_of(call.kernel)):
            self.compile()
        dispatch = _KERNELS.machine_code or _KERNELS.interpreted
        return float(dispatch(self.work, self._gradients, self._moves, call))

    def set_model(self, model: NumericModel) -> None:
        w = self.work
        size = self._size
        self.model = model
        self._fastest = -model.matrix.diagonal().min()
        changes = model.matrix / self._fastest
        powers, transposed_powers = w.powers.reshape(2, -1, w.states, w.states)
        powers[1, :size, :size] = powers[0, :size, :size] + changes
        done = 1
        while done < len(powers) - 1:
            more = min(done, len(powers) - 1 - done)
            powers[done + 1 : done + 1 + more] = powers[1 : more + 1] @ powers[done]
            done += more
        transposed_powers[:] = powers.transpose(0, 2, 1)
        w.category_rates[:] = model.category_rates * self._fastest
        w.category_weights[:] = model.category_weights * (1 - model.invariant)
        w.frequencies[:size] = 1.0 if self.is_rooted else model.frequencies
        weighted = w.weighted_changes.reshape(2, w.states, w.states)
        weighted[0, :size, :size] = changes.T * w.frequencies[:size]
        weighted[1, :size, :size] = changes * w.frequencies[:size]
        w.invariant_likelihoods[:] = self._fits_all @ (model.invariant * model.frequencies)
        if self.is_rooted:
            self._tips[-1, :, :size] = model.frequencies[:, None]
        w.facing[:] = -1

    @property
    def topology(self) -> Topology:
        return Topology(self.work.ends.copy(), self.work.lengths.copy())

    def set_topology(self, topology: Topology) -> None:
        self.work.ends[:] = topology.ends
        self.work.links[:] = topology.links()
        self.work.lengths[:] = topology.lengths
        self.work.facing[:] = -1

    def pattern_log_likelihoods(self) -> Vector:
        self._run(Call(entry.EVALUATE))
        w = self.work
        count = len(self.patterns.weights)
        with numpy.errstate(divide="ignore"):
            logs = numpy.log(w.likelihoods[:count]) - w.pattern_scalings[:count] * (SCALE_BITS * math.log(2))
        if self.patterns.is_variable_only:
            logs[self.patterns.has_data] -= math.log(w.likelihoods[w.any_variable])
        return logs

    def log_likelihood(self) -> float:
        log_likelihood = self._run(Call(entry.EVALUATE))
        # The kernel takes a likelihood of 0 as a very small one.
        return log_likelihood if self.work.likelihoods[: self.work.first_constant].all() else -math.inf

    def variable_chance(self) -> float:
        """That a column is not constant. The patterns must be variable only."""
        self._run(Call(entry.EVALUATE))
        return float(self.work.likelihoods[self.work.any_variable])

    def refuse_impossible_data(self) -> None:
        """With every length above 0, a site that is impossible on one tree is so on all."""
        if site := self.patterns.impossible_site(self.pattern_log_likelihoods()):
            raise RatesymError(
                f"Site {site} is impossible under the model. Is a frequency or a rate set to 0?"
            )

    def gradient(self) -> tuple[float, ModelGradient, Vector]:
        """The log-likelihood, and its gradients in the model and in the branch lengths."""
        w = self.work
        model = self.model
        gradients = self._gradients
        gradients.powers[:] = gradients.times[:] = gradients.root[:] = 0.0
        log_likelihood = self._run(Call(entry.FILL_GRADIENTS))
        root_gradient = w.category_weights @ gradients.root[:, : self._size]
        frequency_gradient = root_gradient / numpy.maximum(model.frequencies, 1e-300)
        invariant_gradient = -float(root_gradient.sum()) / (1 - model.invariant)
        if model.invariant:
            constant_gradient = (w.weights / (w.likelihoods + 1e-300)) @ self._fits_all
            frequency_gradient += model.invariant * constant_gradient
            invariant_gradient += float(constant_gradient @ model.frequencies)
        model_gradient = ModelGradient(
            matrix=self._matrix_gradient(),
            frequencies=frequency_gradient,
            invariant=invariant_gradient,
            category_weights=gradients.root.sum(axis=1) * (1 - model.invariant),
            category_rates=self._fastest * (w.lengths @ gradients.times),
        )
        return log_likelihood, model_gradient, gradients.times @ w.category_rates

    def _matrix_gradient(self) -> Vector:
        """From the gradients in the powers of R. R^m is R^(m - 1)·R, so each hands its gradient down."""
        shape = -1, self.work.states, self.work.states
        transposed_powers = self.work.powers[1].reshape(shape)
        power_gradients = self._gradients.powers.reshape(shape)
        last = int(numpy.flatnonzero(self._gradients.powers.any(axis=1)).max(initial=1))
        for m in range(last - 1, 0, -1):
            power_gradients[m] += power_gradients[m + 1] @ transposed_powers[1]
        gradient: Vector = (transposed_powers[:last] @ power_gradients[1 : last + 1]).sum(axis=0)
        return gradient[: self._size, : self._size] / self._fastest

    def smooth(self, tolerance: float, most_passes: int) -> float:
        """Fit each branch in turn, until a pass gains less than the tolerance."""
        log_likelihood = -math.inf
        for _ in range(most_passes):
            before = log_likelihood
            log_likelihood = self._run(Call(entry.SMOOTH, tolerance=tolerance / 10))
            if log_likelihood - before < tolerance:
                break
        return log_likelihood

    def set_pending(self, is_pending: bool) -> None:
        """Say for all subtrees whether `climb` should try them. A move makes those near it pending."""
        self._moves.is_pending[:] = is_pending

    def climb(self) -> int:
        """Try the pending subtrees until none is left, and count the moves that were kept."""
        nodes = len(self.work.links)
        # Short calls let Ctrl-C through. Gains are estimates, so a cap rules out a cycle of moves.
        call = Call(entry.CLIMB, most_joints=max(int(20 / self._looped_seconds * nodes), 4))
        kept = 0
        while self._moves.is_pending[self.work.tips :].any() and kept < 20 * nodes:
            kept += int(self._run(call))
        return kept

    def shake(self, joint: int, choice: int, steps: int) -> None:
        """Move a subtree at a joint some steps away, whatever it costs. `choice` picks the way."""
        self._run(Call(entry.SHAKE, joint=joint, choice=choice, steps=steps))
        self.work.facing[:] = -1
