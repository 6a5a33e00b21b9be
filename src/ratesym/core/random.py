"""Seeds and random generators."""

import numpy

from ratesym.core.arguments import whole_number

Seed = int | numpy.random.Generator | None
"""A whole number that fixes the draws, a generator to draw from, or None for fresh randomness."""


def as_rng(seed: Seed) -> numpy.random.Generator:
    if seed is None or isinstance(seed, numpy.random.Generator):
        return numpy.random.default_rng(seed)
    return numpy.random.default_rng(whole_number(seed, "The seed", 0, 2**128))
