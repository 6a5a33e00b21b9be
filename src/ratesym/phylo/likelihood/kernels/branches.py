"""The best length of one branch, with the others held."""

from ratesym.jit.markers import not_inlined
from ratesym.jit.vectors import any_below, load_span, repeated_span, span, total
from ratesym.phylo.likelihood.kernels.pruning import across, face, logarithm
from ratesym.phylo.likelihood.kernels.work import MAX_LENGTH, Work
from ratesym.phylo.traversal import tour


@not_inlined
def linear_step(w: Work, length: float, tolerance: float) -> tuple[float, float]:
    """The best change of length, and its gain, if each pattern's likelihood were linear in the length.

    That is nearly so, and needs only what `across` has left. It takes the place of several Newton steps.
    """
    zero = repeated_span(w.weights, 0.0)
    low = w.least_length - length
    high = min(2 * length + 0.2, MAX_LENGTH - length)
    step = good = 0.0
    for _ in range(12):
        derivatives = curvatures = zero
        is_beyond = False
        for at in range(0, len(w.weights), span(w.weights)):
            ratio = load_span(w.length_derivatives, at)
            factor = ratio * step + 1.0
            is_beyond |= any_below(factor, zero + 1e-9)
            ratio = ratio / factor
            derivatives = derivatives + load_span(w.weights, at) * ratio
            curvatures = curvatures + load_span(w.weights, at) * ratio * ratio
        if is_beyond:  # Some likelihood would be negative.
            halfway = step / 2 + good / 2
            low, high = (low, halfway) if step > good else (halfway, high)
            step = halfway
            continue
        good = step
        derivative = total(derivatives)
        curvature = total(curvatures)
        if w.any_variable >= 0:
            # The corrected log-likelihood is concave only in step/(1 + relative·step), so curve it in that.
            relative = w.length_derivatives[w.any_variable]
            curvature = max(curvature - 2 * derivative * relative / (1 + relative * step), 0.0)
        low, high = (step, high) if derivative > 0 else (low, step)
        # Length times derivative is nearly linear in the length, where the derivative is like 1/length.
        adjusted = curvature - derivative / (length + step)
        change = derivative / (adjusted if adjusted > 1e-7 * curvature else curvature + 1e-300)
        step = min(max(step + change, low), high)
        if (step - good) * derivative < tolerance * 0.01:
            break
    gains = zero
    if good:
        for at in range(0, len(w.weights), span(w.weights)):
            factor = load_span(w.length_derivatives, at) * good + 1.0
            gains = gains + load_span(w.weights, at) * logarithm(factor)
    return good, total(gains)


@not_inlined
def optimise(w: Work, branch: int, tolerance: float) -> float:
    """Fit one branch, and return the log-likelihood to within about the tolerance."""
    face(w, branch)
    near = w.ends[branch, 0]
    far = w.ends[branch, 1]
    length = w.lengths[branch]
    # The root's distribution is the same after any time.
    is_fixed = length == 0 or near == w.root or far == w.root
    best = -1e300
    for _ in range(12):
        log_likelihood = across(w, near, far, length)
        if log_likelihood < best:
            length = (length + w.lengths[branch]) / 2
            continue
        best = log_likelihood
        w.lengths[branch] = length
        if is_fixed:
            break
        step, gain = linear_step(w, length, tolerance)
        if gain <= 0:
            break
        length = max(length + step, w.least_length)
        if gain < tolerance and abs(step) < 0.02:
            w.lengths[branch] = length
            return best + gain
    return best


def smooth(w: Work, tolerance: float) -> float:
    """Fit each branch once, and return the log-likelihood."""
    tour(w)
    log_likelihood = 0.0
    for step in range(len(w.lengths)):
        log_likelihood = optimise(w, w.tour_branches[step], tolerance)
    return log_likelihood
