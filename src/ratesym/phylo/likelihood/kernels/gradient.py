"""The exact gradient of the log-likelihood, by running pruning and uniformisation backwards."""

from ratesym.jit.markers import not_inlined
from ratesym.jit.plain_vectors import REAL_LANES
from ratesym.jit.vectors import load, repeated, store, total
from ratesym.phylo.likelihood.kernels.pruning import across, face, layout, other_end, share_scale, tour
from ratesym.phylo.likelihood.kernels.transitions import (
    add_multiple,
    add_product,
    clear,
    copy,
    halvings,
    square,
    sum_series,
)
from ratesym.phylo.likelihood.kernels.work import MOST_JUMPS, Work


def sum_pairs_sized(w: Work, n: int, a: int, b: int) -> None:
    (x, x_block, x_step), (y, y_block, y_step) = layout(w, a), layout(w, b)
    for block in range(len(w.weights) // REAL_LANES):
        weight = load(w.weights, block * REAL_LANES) / (load(w.sites, block * REAL_LANES) + 1e-300)
        is_scaled, at = w.is_scaled[a, block] | w.is_scaled[b, block], 0
        if is_scaled:
            share_scale(w, a, b, block)
        for k in range(len(w.rates)):
            share = weight * load(w.factors, k * REAL_LANES) if is_scaled else weight
            for i in range(n):
                near = share * load(w.partials, x + k * x_step + i * REAL_LANES)
                for j in range(n):
                    store(
                        w.pairs,
                        at,
                        load(w.pairs, at) + near * load(w.partials, y + k * y_step + j * REAL_LANES),
                    )
                    at += REAL_LANES
        x, y = x + x_block, y + y_block


def through_series(w: Work, jumps: float) -> None:
    """Carry spare[1], the gradient in one P, back to the powers of R."""
    n, count, gradient, matrix = w.states, halvings(jumps), w.spare[1], w.spare[2]
    terms = sum_series(min(jumps / (1 << count), MOST_JUMPS), w.powers[1], w.diameter, w.terms, matrix)
    for _ in range(count):  # Powers of one matrix commute, so the order of the squarings does not matter.
        copy(gradient, w.spare[3])
        clear(gradient)
        add_product(matrix, w.spare[3], n, gradient)
        add_product(w.spare[3], matrix, n, gradient)
        square(n, w.spare[0], matrix)
    for m in range(terms):
        add_multiple(w.terms[m], gradient, w.series_gradient[m])


@not_inlined
def weigh_constants(w: Work, sites: float) -> None:
    """Give each constant pattern the count that is expected to go unseen beside that many variable sites."""
    for pattern in range(w.first_constant, w.any_variable):
        chance = w.sites[0, pattern] if w.sites[2, pattern] == 0 else 0.0
        w.weights[pattern] = sites * chance / w.sites[0, w.any_variable]


def fill_gradient(w: Work) -> float:
    """With the last tip as the root. The three gradients must start at zero."""
    tour(w)
    n, value, gradient = w.states, 0.0, w.spare[1]
    for step in range(len(w.lengths)):
        branch, far = w.queue[1, step], w.queue[2, step]
        near = other_end(w, branch, far)
        face(w, branch)
        value = across(w, near, far, w.lengths[branch])
        for at in range(0, len(w.pairs), REAL_LANES):
            store(w.pairs, at, repeated(w.pairs, 0.0))
        weigh_constants(w, -w.weights[w.any_variable])
        if n == 4:
            sum_pairs_sized(w, 4, near, far)
        else:
            sum_pairs_sized(w, n, near, far)
        weigh_constants(w, 0.0)
        for k in range(len(w.rates)):
            matrix, slope = w.matrices[0, k], w.spare[2]
            clear(slope)
            add_product(w.powers[0, 1], matrix, n, slope)
            for at in range(n * n):
                gradient[at] = w.law[at // n] * total(load(w.pairs, (k * n * n + at) * REAL_LANES))
                w.length_gradient[branch, k] += gradient[at] * (slope[at] - matrix[at])
                w.root_gradient[at // n] += gradient[at] * matrix[at] * (step == 0)
            through_series(w, w.rates[k] * w.lengths[branch])
    return value
