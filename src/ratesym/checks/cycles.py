"""The check of reversibility for a chain in floating point."""

from dataclasses import dataclass

import numpy
from numpy.typing import NDArray

from ratesym.checks.proofs import Claim, Evidence


@dataclass(frozen=True, eq=False)
class Cycles(Evidence):
    """Kolmogorov's criterion in logarithms, which does not use the stationary distribution."""

    matrix: NDArray[numpy.float64]
    tolerance: float

    @property
    def summary(self) -> str:
        return "checked in floating point: each cycle is as likely forwards as backwards, or one is not"

    def supports(self, claim: Claim) -> bool:
        possible = self.matrix > 0
        if (possible != possible.T).any():
            return claim.holds is False
        logs = numpy.log(self.matrix, out=numpy.zeros(possible.shape), where=possible)
        ratios = logs - logs.T
        levels = numpy.full(len(logs), numpy.nan)
        while numpy.isnan(levels).any():
            levels[root := int(numpy.isnan(levels).argmax())] = 0.0
            for state in (queue := [root]):
                fresh = numpy.flatnonzero(possible[state] & numpy.isnan(levels))
                levels[fresh] = levels[state] + ratios[state, fresh]
                queue += fresh.tolist()
        worst = abs(levels[:, None] + ratios - levels)[possible].max()
        return bool(worst <= len(logs) * 4 * self.tolerance if claim.holds else worst > self.tolerance)
