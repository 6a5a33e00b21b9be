"""The kernel that finds each residue's chance of being in a tandem repeat, by forward and backward passes.

The hidden Markov model is that of Frith (2011): a background state, and a state for each period, in which
a residue tends to resemble the one a period before it.
"""

from typing import Any

from numpy import zeros

from ratesym.jit.vectors import REAL_LANES, load, repeated, store, total


def posteriors(codes: Any, profile: Any, entries: Any, leaving: float, out: Any) -> None:
    """Fill `out`. The states run from the longest period to the shortest, in whole vectors.

    `entries` are the chances of entering each state from the background, and `leaving` that of going back.
    profile[a, i + s] is the odds of letter a at residue i in state s, against the background.
    """
    states = len(entries)
    staying = 1 - entries.sum()
    # Each step is scaled to make the background's forward value 1. Its backward value is then its posterior.
    values = zeros(states)
    in_repeats = 0.0
    for i in range(len(codes)):
        row = int(codes[i]) * profile.shape[1] + i
        scale = 1 / (staying + leaving * in_repeats)
        out[i] = scale
        summed = repeated(values, 0.0)
        for s in range(0, states, REAL_LANES):
            value = (load(values, s) * (1 - leaving) + load(entries, s)) * load(profile, row + s) * scale
            store(values, s, value)
            summed = summed + value
        in_repeats = total(summed)
    scale = 1 / (staying + leaving * in_repeats)
    background = staying * scale
    for s in range(states):
        values[s] = leaving * scale
    for i in range(len(codes) - 1, -1, -1):
        row = int(codes[i]) * profile.shape[1] + i
        scale = out[i]
        out[i] = 1 - background
        summed = repeated(values, 0.0)
        for s in range(0, states, REAL_LANES):
            value = load(values, s) * load(profile, row + s)
            summed = summed + value * load(entries, s)
            store(values, s, (value * (1 - leaving) + leaving * background) * scale)
        background = (staying * background + total(summed)) * scale
