"""Python's handle on the kernels: one alignment, with a tree and a model that can be changed."""

import math
from typing import Any

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.data.site_patterns import Patterns
from ratesym.jit.compiling import Kernel, module_kernel
from ratesym.jit.plain_vectors import REAL_LANES
from ratesym.phylo.likelihood.kernels import work
from ratesym.phylo.likelihood.process import Numbers, Process
from ratesym.phylo.likelihood.setting import Setting
from ratesym.phylo.likelihood.topology import Topology

MAX_BYTES = 64 * 10**9
_PARTS = ("work", "transitions", "pruning", "branches", "gradient", "regrafting", "entry")
_SECONDS_PER_PRODUCT = 1.5e-6


def _kernel() -> Kernel:
    return module_kernel(
        tuple(f"ratesym.phylo.likelihood.kernels.{part}" for part in _PARTS), "run", None, patience=0.3
    )


def _aligned(*shape: int) -> Vector:
    room = numpy.zeros(math.prod(shape) + REAL_LANES)
    return room[-room.ctypes.data // 8 % REAL_LANES :][: math.prod(shape)].reshape(shape)


class Engine:
    def __init__(self, patterns: Patterns, numbers: Numbers, is_rooted: bool) -> None:
        self.patterns, self.is_rooted, self._size = patterns, is_rooted, len(numbers.law)
        tips, count = len(patterns.names) + is_rooted, len(patterns.weights)
        any_variable = count + len(patterns.letters) if patterns.is_variable_only else -1
        n = -(-self._size // 4) * 4
        width = -(-max(count, any_variable + 1) // REAL_LANES) * REAL_LANES
        categories = len(numbers.category_rates)
        nodes, branches, terms = 2 * tips - 2, 2 * tips - 3, work.SERIES_TERMS + numbers.diameter
        slots, blocks = nodes + work.SCRATCH_SLOTS, width // REAL_LANES
        if 8 * (cells := (tips + (slots - tips) * categories) * n * width) > MAX_BYTES:
            raise RatesymError(
                f"This would need {8 * cells / 1e9:.0f} GB, and the limit is {MAX_BYTES // 10**9}."
            )

        def whole(*shape: int) -> Any:
            return numpy.zeros(shape, numpy.int64)

        self.work = w = work.Work(
            tips=tips,
            root=tips - 1 if is_rooted else -1,
            states=n,
            diameter=numbers.diameter,
            least_length=patterns.least_length,
            first_constant=count,
            any_variable=any_variable,
            links=whole(nodes, 3),
            ends=whole(branches, 2),
            lengths=_aligned(branches),
            facing=whole(nodes),
            written=whole(nodes),
            holds_root=whole(slots),
            partials=_aligned(cells),
            is_scaled=numpy.zeros((slots, blocks), numpy.uint8),
            scalings=numpy.zeros((slots, blocks, categories * REAL_LANES), numpy.int32),
            powers=_aligned(2, terms, n * n),
            terms=_aligned(terms),
            slopes=_aligned(2, n * n),
            rates=_aligned(categories),
            law=_aligned(n),
            weights=_aligned(width),
            constant=_aligned(width),
            sites=_aligned(3, width),
            factors=_aligned(categories * REAL_LANES),
            matrices=_aligned(2, categories, n * n),
            spare=_aligned(4, n * n),
            queue=whole(5, nodes),
            path=whole(2 * work.MAX_RADIUS + 4, 4),
            saved_nodes=whole(nodes, 4),
            saved_ends=whole(branches, 2),
            saved_lengths=_aligned(branches),
            pending=whole(nodes),
            pairs=_aligned(categories * n * n * REAL_LANES),
            series_gradient=_aligned(terms, n * n),
            length_gradient=_aligned(branches, categories),
            root_gradient=_aligned(n),
        )
        w.weights[:count], w.holds_root[tips - 1] = patterns.weights, is_rooted
        if patterns.is_variable_only:
            w.weights[any_variable] = -patterns.weights[patterns.has_data].sum()
        self._tips = w.partials[: tips * n * width].reshape(tips, blocks, n, REAL_LANES)
        codes, self._shared = numpy.zeros(width, int), numpy.ones((width, self._size))
        for tip, row in zip(self._tips, patterns.codes, strict=False):
            codes[:count] = row  # Code 0 allows every state, so padding has a likelihood of 1.
            allowed = patterns.allowed.take(codes, axis=0)
            if patterns.is_variable_only:
                allowed[count:any_variable] = patterns.letters
            tip[:, : self._size] = allowed.reshape(blocks, REAL_LANES, -1).transpose(0, 2, 1)
            self._shared *= allowed
        self._seconds = _SECONDS_PER_PRODUCT * nodes * blocks * categories * n * (n + 4)
        self.set_numbers(numbers)

    @classmethod
    def at(cls, patterns: Patterns, setting: Setting, topology: Topology) -> "Engine":
        engine = cls(patterns, setting.numbers, setting.is_rooted)
        engine.set_topology(topology)
        return engine

    def compile(self) -> None:
        _kernel().compiled(self.work, 0, 0.0, 0.0, 0.0, 0.0)

    def _run(self, task: int, *options: float) -> float:
        kernel = _kernel()
        if not kernel.machine_code and kernel.repays(self._seconds * (1 if task == work.EVALUATE else 6)):
            self.compile()
        run = kernel.machine_code or kernel.interpreted.run
        return float(run(self.work, task, *map(float, options), *[0.0] * (4 - len(options))))

    def set_numbers(self, numbers: Numbers) -> None:
        w, size, n = self.work, self._size, self.work.states
        self.numbers, self._speed = numbers, -numbers.matrix.diagonal().min()
        powers, change = w.powers.reshape(2, -1, n, n), numbers.matrix / self._speed
        powers[0, :2, :size, :size] = numpy.eye(size), numpy.eye(size) + change
        done = 1
        while done < len(powers[0]) - 1:
            more = min(done, len(powers[0]) - 1 - done)
            powers[0, done + 1 : done + 1 + more] = powers[0, 1 : more + 1] @ powers[0, done]
            done += more
        powers[1] = powers[0].transpose(0, 2, 1)
        w.rates[:] = numbers.category_rates * self._speed
        w.law[:size] = (1.0 if self.is_rooted else numbers.law) * (1 - numbers.invariant) / len(w.rates)
        w.slopes.reshape(2, n, n)[:, :size, :size] = change.T * w.law[:size], change * w.law[:size]
        w.constant[:] = numbers.invariant * (self._shared @ numbers.law)
        if self.is_rooted:
            self._tips[-1, :, :size] = numbers.law[:, None]
        w.facing[:] = -1

    @property
    def topology(self) -> Topology:
        return Topology(self.work.ends.copy(), self.work.lengths.copy())

    def set_topology(self, topology: Topology) -> None:
        w = self.work
        w.ends[:] = topology.ends
        by_node = numpy.argsort(w.ends.ravel(), kind="stable") // 2
        w.links[: w.tips], w.links[w.tips :] = by_node[: w.tips, None], by_node[w.tips :].reshape(-1, 3)
        self.set_lengths(topology.lengths)

    def set_lengths(self, lengths: Vector) -> None:
        self.work.lengths[:], self.work.facing[:] = lengths, -1

    def pattern_logs(self) -> Vector:
        self._run(work.EVALUATE)
        values, _, scalings = self.work.sites[:, : len(self.patterns.weights)]
        with numpy.errstate(divide="ignore"):
            logs = numpy.log(values) - scalings * (work.SCALE_BITS * math.log(2))
        if self.patterns.is_variable_only:
            logs[self.patterns.has_data] -= math.log(self.work.sites[0, self.work.any_variable])
        return logs

    def log_likelihood(self) -> float:
        return float(self.pattern_logs() @ self.patterns.weights)

    def variable_chance(self) -> float:
        """That a column is not constant. The patterns must be variable only."""
        self._run(work.EVALUATE)
        return float(self.work.sites[0, self.work.any_variable])

    def refuse_impossible_data(self) -> None:
        """With every length above 0, a site that is impossible on one tree is so on all."""
        if site := self.patterns.impossible_site(self.pattern_logs()):
            raise RatesymError(
                f"Site {site} is impossible under the model. Is a frequency or a rate set to 0?"
            )

    def gradient(self, process: Process) -> tuple[float, Vector, Vector]:
        """The log-likelihood, and its gradients in the process's inputs and in the branch lengths."""
        w, size, n, at = self.work, self._size, self.work.states, self.numbers
        w.series_gradient[:] = w.length_gradient[:] = w.root_gradient[:] = 0.0
        value = self._run(work.GRADIENT)
        back, in_powers = w.powers[1].reshape(-1, n, n), w.series_gradient.reshape(-1, n, n)
        last = int(numpy.flatnonzero(w.series_gradient.any(axis=1)).max(initial=1))
        for m in range(last - 1, 0, -1):  # R^m is R^(m - 1)·R, so each power hands its gradient down.
            in_powers[m] += in_powers[m + 1] @ back[1]
        in_matrix = (back[:last] @ in_powers[1 : last + 1]).sum(axis=0)[:size, :size] / self._speed
        in_law = w.root_gradient[:size] / numpy.maximum(at.law, 1e-300)
        in_share = -w.root_gradient.sum() / (1 - at.invariant)
        if at.invariant:
            in_constant = (w.weights / (w.sites[0] + 1e-300)) @ self._shared
            in_law, in_share = in_law + at.invariant * in_constant, in_share + in_constant @ at.law
        in_rates = self._speed * (w.lengths @ w.length_gradient)
        return (
            value,
            process.input_gradient(at, in_matrix, in_law, in_rates, in_share),
            w.length_gradient @ w.rates,
        )

    def smooth(self, tolerance: float, most: int = 20) -> float:
        """Fit each branch in turn, until a pass gains less than the tolerance."""
        value = -math.inf
        for _ in range(most):
            before, value = value, self._run(work.SMOOTH, tolerance / 10)
            if value - before < tolerance:
                break
        return value

    def climb(self, radius: int, drop: float, margin: float) -> int:
        """Try the pending subtrees until none is left, and count the moves that were kept."""
        moves, at_once = 0, max(int(20 / self._seconds * len(self.work.links)), 4)
        # Short calls let Ctrl-C through. Gains are estimates, so a cap rules out a cycle of moves.
        while self.work.pending[self.work.tips :].any() and moves < 20 * len(self.work.links):
            moves += int(self._run(work.CLIMB, radius, drop, margin, at_once))
        return moves

    def shake(self, joint: int, choice: int, steps: int) -> None:
        self._run(work.SHAKE, joint, choice, steps)
        self.work.facing[:] = -1
