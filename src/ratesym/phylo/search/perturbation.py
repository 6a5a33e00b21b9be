"""Rearranging a tree at random, to leave a local optimum."""

import numpy

from ratesym.phylo.likelihood.engine import Engine

# A perturbation moves up to this many subtrees, within a region of about so many nodes, by a few steps each.
_MOST_SHAKEN = 24
_REGION = 30
_MOST_STEPS = 4


def shake_region(engine: Engine, rng: numpy.random.Generator) -> None:
    """Move some subtrees at random within one region. Only those near them are left pending."""
    work = engine.work
    region = [int(rng.integers(work.tips, len(work.links)))]
    for node in region:
        if len(region) < _REGION:
            neighbours = work.ends[work.links[node]].ravel().tolist()
            region += [other for other in neighbours if other >= work.tips and other not in region]
    engine.set_pending(False)
    count = rng.integers(2, min(_MOST_SHAKEN, 2 * len(region)) + 1)
    for joint in rng.choice(region, count).tolist():
        choice = int(rng.integers(3 * 2**10))
        engine.shake(joint, choice, steps=int(rng.integers(1, _MOST_STEPS + 1)))
    engine.smooth(1.0, 1)
