"""Looking for the topology with the highest likelihood."""

import math
from typing import NamedTuple

import numpy

from ratesym.core.parallel import in_threads
from ratesym.core.progress import Progress
from ratesym.data.site_patterns import Patterns
from ratesym.phylo.fitting.parameterisation import Parameterisation
from ratesym.phylo.likelihood.engine import Engine
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH
from ratesym.phylo.likelihood.objective import ROUGH, fit
from ratesym.phylo.likelihood.results import TreeFit, result_of
from ratesym.phylo.search.perturbation import shake_region
from ratesym.phylo.topology import Topology

# The gain in log-likelihood that counts as an improvement.
_GAIN = 0.03


class Candidate(NamedTuple):
    log_likelihood: float
    topology: Topology
    parameterisation: Parameterisation


class Search:
    """`best` is always a whole tree with its parameters, so work can be stopped at any time."""

    def __init__(
        self,
        patterns: Patterns,
        start: Parameterisation,
        threads: int = 1,
        is_quiet: bool = False,
        climbs: int = 1,
    ) -> None:
        """`climbs` is about how many the whole job will make, which decides whether to compile."""
        self._climbs = climbs
        self._patterns = patterns
        self._threads = threads
        self._progress = None if is_quiet else Progress()
        self._idle_engines: list[Engine] = []
        self.best = Candidate(-math.inf, Topology.uniform(numpy.empty((0, 2), numpy.int64)), start)

    def _engine_at(self, topology: Topology) -> Engine:
        """It is the caller's until it is put back among the idle ones."""
        parameterisation = self.best.parameterisation
        if parameterisation.is_rooted and topology.tips == len(self._patterns.names):
            topology = topology.rooted()
        topology = topology._replace(lengths=topology.lengths.clip(self._patterns.least_length, MAX_LENGTH))
        try:
            engine = self._idle_engines.pop()
        except IndexError:
            engine = Engine(self._patterns, parameterisation.numeric, topology)
            engine.expect(climbs=self._climbs)
        else:
            engine.set_model(parameterisation.numeric)
            engine.set_topology(topology)
        return engine

    def result(self) -> TreeFit:
        return result_of(self._engine_at(self.best.topology), self.best.parameterisation)

    def _climbed(self, engine: Engine) -> Candidate:
        engine.climb()
        found = Candidate(engine.smooth(_GAIN, 3), engine.topology, self.best.parameterisation)
        self._idle_engines.append(engine)
        return found

    def _report(self, stage: str) -> None:
        if self._progress:
            message = "%s; the best log-likelihood so far is %.3f."
            self._progress.report(message, stage, self.best.log_likelihood)

    def settle(self, topology: Topology, tolerance: float = ROUGH) -> None:
        """Fit everything and try every move, in turn, until no move is kept. The result becomes `best`."""
        engine = self._engine_at(topology)
        engine.refuse_impossible_data()
        self.best = Candidate(engine.smooth(1.0, 5), engine.topology, self.best.parameterisation)
        before = -math.inf
        while True:
            self._fit(engine, tolerance)
            self._report("Climbing")
            if self.best.log_likelihood <= before + tolerance:
                break
            before = self.best.log_likelihood
            engine.set_pending(True)
            if not engine.climb():
                break
        self._idle_engines.append(engine)

    def _fit(self, engine: Engine, tolerance: float) -> None:
        parameterisation = fit(engine, self.best.parameterisation, tolerance)
        self.best = Candidate(engine.smooth(tolerance, 1), engine.topology, parameterisation)

    def _accepts(self, candidate: Candidate) -> bool:
        """If the candidate is better, refit it and make it `best`."""
        if candidate.log_likelihood <= self.best.log_likelihood + _GAIN:
            return False
        engine = self._engine_at(candidate.topology)
        self._fit(engine, ROUGH)
        self._idle_engines.append(engine)
        return True

    def restart(self, topology: Topology) -> None:
        """Climb from another tree, and keep the result if it is better."""
        engine = self._engine_at(topology)
        engine.smooth(1.0, 4)
        engine.set_pending(True)
        self._accepts(self._climbed(engine))

    def _perturbed(self, seed: list[int]) -> Candidate:
        """Move some subtrees at random within one region of the best tree, and climb again from there."""
        rng = numpy.random.default_rng(seed)
        engine = self._engine_at(self.best.topology)
        shake_region(engine, rng)
        return self._climbed(engine)

    def perturb(self, seed: int, patience: int) -> None:
        """Perturb the best tree and climb, until `patience` rounds in a row gain nothing.

        Threads try the next rounds ahead of their turn. A gain voids those, so threads change no result.
        """
        done = 0
        fruitless = 0
        while fruitless < patience and self.best.topology.tips > 3:
            seeds = [[seed, done + k] for k in range(min(self._threads, patience - fruitless))]
            for candidate in list(in_threads(self._perturbed, seeds, self._threads)):
                done += 1
                fruitless += 1
                if self._accepts(candidate):
                    fruitless = 0
                    break
            self._report(f"Round {done}, and {fruitless} of {patience} without a gain")
