"""The best length of one branch, with the others held."""

from ratesym.jit.markers import not_inlined
from ratesym.jit.plain_vectors import REAL_LANES
from ratesym.jit.vectors import any_below, load, repeated, total
from ratesym.phylo.likelihood.kernels.pruning import across, face, logarithm, tour
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH, Work


@not_inlined
def linear_step(w: Work, length: float, tolerance: float) -> tuple[float, float]:
    """The best change of length, and its gain, if each pattern's likelihood were linear in the length.

    That is nearly so, and needs only what `across` has left. It takes the place of several Newton steps.
    """
    patterns, zero = len(w.weights), repeated(w.sites, 0.0)
    low, high = w.least_length - length, min(2 * length + 0.2, MAX_LENGTH - length)
    step, good = 0.0, 0.0
    for _ in range(12):
        slopes, bends, is_beyond = zero, zero, False
        for at in range(0, patterns, REAL_LANES):
            ratio = load(w.sites, patterns + at)
            factor = ratio * step + 1.0
            is_beyond |= any_below(factor, zero + 1e-9)
            ratio = ratio / factor
            slopes, bends = slopes + load(w.weights, at) * ratio, bends + load(w.weights, at) * ratio * ratio
        if is_beyond:
            low, high = (low, step / 2 + good / 2) if step > good else (step / 2 + good / 2, high)
            step = step / 2 + good / 2
            continue
        good, slope, bend = step, total(slopes), total(bends)
        if w.any_variable >= 0:
            # The corrected log-likelihood is concave only in step/(1 + relative·step), so take that bend.
            relative = w.sites[1, w.any_variable]
            bend = max(bend - 2 * slope * relative / (1 + relative * step), 0.0)
        low, high = (step, high) if slope > 0 else (low, step)
        # Length times slope is nearly linear in the length, where the slope itself is like 1/length.
        curve = bend - slope / (length + step)
        change = slope / (curve if curve > 1e-7 * bend else bend + 1e-300)
        step = min(max(step + change, low), high)
        if (step - good) * slope < tolerance * 0.01:
            break
    gains = zero
    for at in range(0, patterns if good else 0, REAL_LANES):
        gains = gains + load(w.weights, at) * logarithm(load(w.sites, patterns + at) * good + 1.0)
    return good, total(gains)


@not_inlined
def optimise(w: Work, branch: int, tolerance: float) -> float:
    """Returns the log-likelihood, to within about the tolerance."""
    face(w, branch)
    a, b, length = w.ends[branch, 0], w.ends[branch, 1], w.lengths[branch]
    is_fixed = length == 0 or a == w.root or b == w.root  # The root's law is the same after any time.
    best = -1e300
    for _ in range(12):
        value = across(w, a, b, length)
        if value < best:
            length = (length + w.lengths[branch]) / 2
            continue
        best, w.lengths[branch] = value, length
        step, gain = (0.0, 0.0) if is_fixed else linear_step(w, length, tolerance)
        if gain <= 0:
            break
        length = max(length + step, w.least_length)
        if gain < tolerance and abs(step) < 0.02:
            w.lengths[branch] = length
            return best + gain
    return best


def smooth(w: Work, tolerance: float) -> float:
    tour(w)
    value = 0.0
    for at in range(len(w.lengths)):
        value = optimise(w, w.queue[1, at], tolerance)
    return value
