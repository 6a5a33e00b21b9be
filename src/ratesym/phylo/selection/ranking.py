"""Fitting the candidates that might lead, and ruling out the others by nesting.

A special case cannot have a higher likelihood than a model that contains it. So general models are fitted
first, and each gives a least BIC for all its special cases, and a start for those that are still worth a fit.
"""

import math
from collections.abc import Callable, Collection, Sequence

from ratesym.core.progress import Progress
from ratesym.phylo.selection.candidates import Candidate, Engines, Estimate, Start
from ratesym.substitution.site_rates.incomplete_gamma import SHAPE_BOUNDS

# The table has at least this many rows, and every model within this much of the best BIC. Any other has less
# than a thousandth of the best one's weight.
LEAST_ROWS = 5
MARGIN = 14.0
TOLERANCE = 1e-3
# A fit is cut short once three steps in a row each close less than this share of its gap to the table.
_LEAST_PROGRESS = 1 / 50
# It is then credited with this many more such steps.
_STEPS_OF_SLACK = 15


class Ranking:
    """`first_fit` starts a candidate that none before it can, such as the first that has a root."""

    def __init__(
        self,
        candidates: Sequence[Candidate],
        leader: Estimate,
        engines: Engines,
        first_fit: Callable[[Candidate, Estimate], Estimate],
        required: Collection[Candidate],
    ) -> None:
        """Each candidate comes after those that contain it. The `required` ones are fitted in any case."""
        self._candidates = candidates
        self._leader = leader
        self._engines = engines
        self._first_fit = first_fit
        self._required = required
        self._containers: dict[Candidate, list[Candidate]] = {candidate: [] for candidate in candidates}
        self._bics: dict[Candidate, float] = {}
        self.estimates: dict[Candidate, Estimate] = {}

    @property
    def threshold(self) -> float:
        """The highest BIC that belongs in the table, as far as is known."""
        bics = sorted(self._bics.values())
        return max(bics[0] + MARGIN, bics[LEAST_ROWS - 1]) if len(bics) >= LEAST_ROWS else math.inf

    def least_bic(self, candidate: Candidate) -> float:
        """From its own fit, or else from those of the models that contain it."""
        if own := self.estimates.get(candidate):
            return self._bics[candidate] - 2 * own.slack
        if not (containers := [self.estimates[other] for other in self._containers[candidate]]):
            return -math.inf
        tightest = min(containers, key=lambda estimate: estimate.log_likelihood + estimate.slack)
        saved = tightest.candidate.degrees_of_freedom - candidate.degrees_of_freedom
        return self.least_bic(tightest.candidate) - candidate.penalty * saved

    def run(self) -> None:
        progress = Progress()
        count = 0
        while count < len(self.estimates) or not count:  # A fit can raise a bound that ruled others out.
            count = len(self.estimates)
            for done, candidate in enumerate(self._candidates):
                if candidate in self.estimates:
                    continue
                if candidate in self._required or self.least_bic(candidate) <= self.threshold:
                    progress.report("%d of %d models done.", done, len(self._candidates))
                    self._record(self._fitted(candidate))

    def _start(self, candidate: Candidate) -> Start | None:
        """Rates come from the closest model that contains it, and all else from one with its variation."""
        containers = [self.estimates[other] for other in self._containers[candidate]]
        if candidate is self._leader.candidate:
            return self._leader.start
        if candidate.is_rooted or self._leader.candidate.is_rooted:
            return containers[-1].start if containers else None
        relative = min(containers, key=lambda estimate: estimate.log_likelihood, default=self._leader)
        alike = [
            estimate
            for other, estimate in self.estimates.items()
            if other.variation == candidate.variation and not other.is_rooted
        ]
        if relative.candidate.variation == candidate.variation or not alike:
            return relative.start
        return max(alike, key=lambda estimate: estimate.log_likelihood).start._replace(relative=relative)

    def _fitted(self, candidate: Candidate) -> Estimate:
        start = self._start(candidate) or self._first_fit(candidate, self._leader).start
        threshold = math.inf if candidate in self._required else self.threshold
        if threshold < math.inf:
            glance = candidate.glance(self._engines, start)
            gap = (glance.bic - threshold) / 2
            if gap > glance.slack:
                return glance
            needed = glance.log_likelihood + gap
            # Half of the gap may close before the tolerance is too coarse for what is left of it.
            while TOLERANCE < (tolerance := gap / 2 * _LEAST_PROGRESS) < math.inf:
                estimate = candidate.fit(self._engines, start, tolerance)
                if needed - estimate.log_likelihood > gap / 2:
                    return estimate._replace(slack=_STEPS_OF_SLACK * tolerance)
                gap = needed - estimate.log_likelihood
                start = estimate.start
        return candidate.fit(self._engines, start, TOLERANCE)

    def _record(self, estimate: Estimate) -> None:
        """A container that its special case has beaten was at a local optimum, and starts again from here."""
        candidate = estimate.candidate
        if candidate not in self.estimates:
            for other in self._candidates:
                if other is not candidate and candidate.contains(other):
                    self._containers[other].append(candidate)
        self._keep(estimate)
        for container in self._containers[candidate]:
            before = self.estimates[container]
            if before.log_likelihood + before.slack < estimate.log_likelihood - _LEAST_PROGRESS:
                start = estimate.start
                if container.variation.has_gamma and not candidate.variation.has_gamma:
                    start = start._replace(shape=SHAPE_BOUNDS[1])
                again = container.fit(self._engines, start, TOLERANCE)
                if again.log_likelihood > before.log_likelihood:
                    self._keep(again)

    def _keep(self, estimate: Estimate) -> None:
        self.estimates[estimate.candidate] = estimate
        self._bics[estimate.candidate] = estimate.bic
