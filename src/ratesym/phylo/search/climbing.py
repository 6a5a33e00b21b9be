"""Looking for the topology with the highest likelihood."""

import math
from typing import NamedTuple

import numpy

from ratesym.core.parallel import in_threads
from ratesym.core.progress import Progress
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.fitting import ROUGH, fit
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH, MAX_RADIUS
from ratesym.phylo.likelihood.process import Numbers
from ratesym.phylo.likelihood.results import TreeFit, result_of
from ratesym.phylo.likelihood.setting import Setting
from ratesym.phylo.likelihood.topology import Topology
from ratesym.phylo.search.starts import rooted

_MOST_SHAKEN, _REGION, _STEPS = 24, 30, 4
# In units of log-likelihood: how far a subtree's rough score may fall before a path is given up, how near
# it must come to be tried properly, and what counts as an improvement.
_DROP, _MARGIN, _GAIN = 20.0, 6.0, 0.03


class Candidate(NamedTuple):
    value: float
    topology: Topology
    setting: Setting
    numbers: Numbers


class Search:
    """`best` is always a whole tree with its parameters, so work can be stopped at any time."""

    def __init__(
        self, patterns: Patterns, setting: Setting, threads: int = 1, is_quiet: bool = False
    ) -> None:
        self._patterns, self._threads = patterns, threads
        self._progress = None if is_quiet else Progress()
        self._spare: list[Engine] = []
        self.best = Candidate(
            -math.inf, Topology(numpy.empty((0, 2)), numpy.empty(0)), setting, setting.numbers
        )

    def engine_at(self, topology: Topology) -> Engine:
        """It is the caller's until it is put back among the spare ones."""
        try:
            engine = self._spare.pop()
            engine.set_numbers(self.best.numbers)
        except IndexError:
            engine = Engine(self._patterns, self.best.numbers, self.best.setting.is_rooted)
            engine.compile()  # Interpreting rounds differently, and one seed must give one tree.
        if topology.tips < engine.work.tips:
            topology = rooted(topology)
        engine.set_topology(
            topology._replace(lengths=numpy.clip(topology.lengths, engine.work.least_length, MAX_LENGTH))
        )
        return engine

    def result(self) -> TreeFit:
        return result_of(self.engine_at(self.best.topology), self.best.setting, True)

    def _climbed(self, engine: Engine) -> tuple[float, Topology]:
        engine.climb(MAX_RADIUS, _DROP, _MARGIN)
        found = engine.smooth(_GAIN, 3), engine.topology
        self._spare.append(engine)
        return found

    def _report(self, stage: str) -> None:
        if self._progress:
            self._progress.report("%s; the best log-likelihood so far is %.3f.", stage, self.best.value)

    def settle(self, topology: Topology, tolerance: float = ROUGH) -> None:
        """Fit everything and try every move, in turn, until no move is kept. The result becomes `best`."""
        engine = self.engine_at(topology)
        engine.refuse_impossible_data()
        self.best = self.best._replace(value=engine.smooth(1.0, 5), topology=engine.topology)
        before = -math.inf
        while True:
            self._fit(engine, tolerance)
            self._report("Climbing")
            if self.best.value <= before + tolerance:
                break
            before = self.best.value
            engine.work.pending[:] = 1
            if not engine.climb(MAX_RADIUS, _DROP, _MARGIN):
                break
        self._spare.append(engine)

    def _fit(self, engine: Engine, tolerance: float) -> None:
        setting = fit(engine, self.best.setting, tolerance)
        self.best = Candidate(engine.smooth(tolerance, 1), engine.topology, setting, engine.numbers)

    def _takes(self, value: float, topology: Topology) -> bool:
        if value <= self.best.value + _GAIN:
            return False
        self._fit(engine := self.engine_at(topology), ROUGH)
        self._spare.append(engine)
        return True

    def restart(self, topology: Topology) -> None:
        engine = self.engine_at(topology)
        engine.smooth(1.0, 4)
        engine.work.pending[:] = 1
        self._takes(*self._climbed(engine))

    def _perturbed(self, seed: list[int]) -> tuple[float, Topology]:
        """Move some subtrees at random within one region of the best tree, and climb again from there."""
        rng, engine = numpy.random.default_rng(seed), self.engine_at(self.best.topology)
        w = engine.work
        region = [int(rng.integers(w.tips, len(w.links)))]
        for node in region:
            if len(region) < _REGION:
                region += [
                    n for n in w.ends[w.links[node]].ravel().tolist() if n >= w.tips and n not in region
                ]
        w.pending[:] = 0
        for joint in rng.choice(region, rng.integers(2, min(_MOST_SHAKEN, 2 * len(region)) + 1)):
            engine.shake(joint, int(rng.integers(3 * 2**10)), int(rng.integers(1, _STEPS + 1)))
        engine.smooth(1.0, 1)
        return self._climbed(engine)

    def perturb(self, seed: int, patience: int) -> None:
        """Until that many rounds in a row gain nothing.

        Threads try the next rounds ahead of their turn. A gain voids those, so threads change no result.
        """
        done = fruitless = 0
        while fruitless < patience and self.best.topology.tips > 3:
            seeds = [[seed, done + k] for k in range(min(self._threads, patience - fruitless))]
            for found in list(in_threads(self._perturbed, seeds, self._threads)):
                done, fruitless = done + 1, fruitless + 1
                if self._takes(*found):
                    fruitless = 0
                    break
            self._report(f"Round {done}, and {fruitless} of {patience} without a gain")
