"""The exact gradient of the log-likelihood, by running pruning and uniformisation backwards."""

from ratesym.jit.markers import not_inlined, uncompiled_as
from ratesym.jit.vectors import REAL_LANES, load, repeated_span, span, store, store_span, total
from ratesym.phylo.likelihood.kernels import on_arrays
from ratesym.phylo.likelihood.kernels.pruning import across, choose_common_scale, face
from ratesym.phylo.likelihood.kernels.transitions import (
    add_multiples,
    add_product,
    clear,
    copy,
    halvings,
    square,
    sum_series,
)
from ratesym.phylo.likelihood.kernels.work import MOST_JUMPS, Gradients, Work, layout
from ratesym.phylo.traversal import other_end, tour


@uncompiled_as(on_arrays.sum_pairs)
def sum_pairs_sized(w: Work, gradients: Gradients, n: int, near: int, far: int) -> None:
    """Sum the products of the partials at a branch's two ends, each over its pattern's likelihood."""
    x, x_block, x_step = layout(w, near)
    y, y_block, y_step = layout(w, far)
    pairs = gradients.pairs
    for block in range(len(w.weights) // REAL_LANES):
        weight = load(w.weights, block * REAL_LANES) / (load(w.likelihoods, block * REAL_LANES) + 1e-300)
        is_scaled = w.is_scaled[near, block] | w.is_scaled[far, block]
        if is_scaled:
            choose_common_scale(w, near, far, block)
        at = 0
        for k in range(len(w.category_rates)):
            scaled_weight = weight * load(w.scale_factors, k * REAL_LANES) if is_scaled else weight
            for i in range(n):
                at_near = scaled_weight * load(w.partials, x + k * x_step + i * REAL_LANES)
                for j in range(n):
                    at_far = load(w.partials, y + k * y_step + j * REAL_LANES)
                    store(pairs, at, load(pairs, at) + at_near * at_far)
                    at += REAL_LANES
        x += x_block
        y += y_block


@uncompiled_as(on_arrays.weigh_pairs)
def weigh_pairs(w: Work, gradients: Gradients, branch: int, k: int, is_at_root: bool) -> None:
    """The gradients in one category's P, in its time and in the root. `gradients.matrix` holds R·P."""
    n = w.states
    transition = w.transitions[0, k]
    for at in range(n * n):
        pair = w.frequencies[at // n] * total(load(gradients.pairs, (k * n * n + at) * REAL_LANES))
        gradients.transition[at] = w.category_weights[k] * pair
        gradients.times[branch, k] += gradients.transition[at] * (gradients.matrix[at] - transition[at])
        if is_at_root:
            gradients.root[k, at // n] += pair * transition[at]


def through_series(w: Work, gradients: Gradients, jumps: float) -> None:
    """Carry the gradient in one P back to the powers of R."""
    squarings = halvings(jumps)
    jumps = min(jumps / (1 << squarings), MOST_JUMPS)
    terms = sum_series(jumps, w.powers[1], w.diameter, w.poisson_weights, gradients.matrix)
    for _ in range(squarings):  # Powers of one matrix commute, so the order of the squarings does not matter.
        copy(gradients.transition, w.matrix_copy)
        clear(gradients.transition)
        add_product(gradients.matrix, w.matrix_copy, w.states, gradients.transition)
        add_product(w.matrix_copy, gradients.matrix, w.states, gradients.transition)
        square(w.states, w.matrix_copy, gradients.matrix)
    add_multiples(w.poisson_weights, terms, gradients.transition, gradients.powers)


@not_inlined
def weigh_constants(w: Work, sites: float) -> None:
    """Give each constant pattern the count that is expected to go unseen beside that many variable sites."""
    for pattern in range(w.first_constant, w.any_variable):
        chance = w.likelihoods[pattern] if w.pattern_scalings[pattern] == 0 else 0.0
        w.weights[pattern] = sites * chance / w.likelihoods[w.any_variable]


def fill_gradients(w: Work, gradients: Gradients) -> float:
    """Add to the gradients, with the last tip as the root, and return the log-likelihood."""
    tour(w)
    n = w.states
    log_likelihood = 0.0
    for step in range(len(w.lengths)):
        branch = w.tour_branches[step]
        far = w.tour_ends[step]
        near = other_end(w, branch, far)
        face(w, branch)
        log_likelihood = across(w, near, far, w.lengths[branch])
        for at in range(0, len(gradients.pairs), span(gradients.pairs)):
            store_span(gradients.pairs, at, repeated_span(gradients.pairs, 0.0))
        weigh_constants(w, -w.weights[w.any_variable])
        if n == 4:
            sum_pairs_sized(w, gradients, 4, near, far)
        else:
            sum_pairs_sized(w, gradients, n, near, far)
        weigh_constants(w, 0.0)
        for k in range(len(w.category_rates)):
            clear(gradients.matrix)
            add_product(w.powers[0, 1], w.transitions[0, k], n, gradients.matrix)
            weigh_pairs(w, gradients, branch, k, step == 0)
            through_series(w, gradients, w.category_rates[k] * w.lengths[branch])
    return log_likelihood
