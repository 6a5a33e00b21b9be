"""Seeded draws from a process in continuous time: one whole path, or many sites' states after a time."""

import numpy

from ratesym.core.arrays import Vector
from ratesym.core.errors import RatesymError
from ratesym.markov.powers import Squares
from ratesym.markov.sampling import Sampler, States
from ratesym.markov.uniformisation import uniformised

MAX_JUMPS = 10**8
_FIRST_BATCH = 32
# NumPy's Poisson draws must fit in 64 bits.
_MOST_EXPECTED_STEPS = 1e18


def sample_path(
    jump_chain: Vector, exit_rates: Vector, start: int, duration: float, rng: numpy.random.Generator
) -> tuple[Vector, States]:
    """The times at which states are entered, from 0 on, and those states."""
    sampler = Sampler(jump_chain)
    paths = [numpy.array([start], numpy.int32)]
    times = [numpy.zeros(1)]
    batch = _FIRST_BATCH
    while times[-1][-1] <= duration:
        if batch > 2 * MAX_JUMPS:
            raise RatesymError(f"The history has more than {MAX_JUMPS:,} jumps. Give a shorter time.")
        path = sampler.walk(paths[-1][-1], batch, rng)
        with numpy.errstate(divide="ignore"):
            waits = rng.standard_exponential(batch) / exit_rates[path[:-1]]
        paths.append(path[1:])
        times.append(times[-1][-1] + waits.cumsum())
        batch *= 2
    entered = numpy.concatenate(times)
    kept = int(numpy.searchsorted(entered, duration, side="right"))
    return entered[:kept], numpy.concatenate(paths)[:kept]


class SiteEvolver:
    """Every site gets a Poisson number of steps of the uniformised chain, some of which change nothing.

    So short branches touch few sites, and any distribution of rates across sites costs the same.
    """

    def __init__(self, rates: Vector, site_rates: Vector, rng: numpy.random.Generator) -> None:
        fastest, steps = uniformised(rates)
        self._squares = Squares(steps)
        self._samplers: dict[int, Sampler] = {}
        self._step_rates = site_rates * fastest
        self._cumulative_rates = self._step_rates.cumsum()
        self._rng = rng

    def _sampler(self, bit: int) -> Sampler:
        """For 2^bit steps at once."""
        if bit not in self._samplers:
            self._samplers[bit] = Sampler(self._squares.square(bit))
        return self._samplers[bit]

    def evolved(self, states: States, time: float) -> States:
        rng = self._rng
        total_rate = self._cumulative_rates[-1]
        if total_rate * time < len(states) / 2:  # Few sites move, so draw the steps and then their sites.
            points = numpy.sort(rng.random(rng.poisson(total_rate * time))) * total_rate
            owners = numpy.searchsorted(self._cumulative_rates[:-1], points, side="right")
            sites, steps = numpy.unique(owners, return_counts=True)
        else:
            sites = numpy.arange(len(states))
            steps = rng.poisson(numpy.minimum(self._step_rates * time, _MOST_EXPECTED_STEPS))
        result = states.copy()
        for bit in range(int(steps.max(initial=0)).bit_length()):
            moved = sites[steps >> bit & 1 == 1]
            result[moved] = self._sampler(bit).step(result[moved], rng)
        return result
