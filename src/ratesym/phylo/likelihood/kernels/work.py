"""The arrays that the kernels work on."""

from typing import NamedTuple

from numpy import int32, uint8
from numpy.typing import NDArray

from ratesym.core.arrays import Vector
from ratesym.jit.vectors import REAL_LANES
from ratesym.phylo.topology import Indices

# A partial likelihood that falls below 2^-SCALE_BITS is multiplied by 2^SCALE_BITS, and that is counted.
SCALE_BITS = 200
TINY = 2.0**-SCALE_BITS
# Uniformisation sums a series for at most this many expected jumps, and squares the result for more.
MOST_JUMPS = 8.0
SERIES_TERMS = 46
MAX_LENGTH = 50.0
MAX_RADIUS = 12
SCRATCH_SLOTS = MAX_RADIUS + 1


class Work(NamedTuple):
    """A `Topology`, a model and site patterns, with room for pruning.

    Each node has one slot of partial likelihoods, for the part of the tree behind it as seen from the branch
    that it is `facing`. A slot is laid out by block of 8 patterns, rate category, state and pattern; a tip's
    has one category. If the model is not reversible, the root is one more tip, which holds the root's
    distribution. Rates are in units of μ, the greatest rate of leaving a state.

    Under Lewis's correction, the constant patterns follow the observed ones, with no weight. Then comes one
    that stands for any variable column. Its weight is minus the number of sites.
    """

    tips: int
    root: int  # That tip, or -1.
    states: int  # Padded to a multiple of 4.
    diameter: int  # The most jumps that one state needs to reach another.
    least_length: float
    first_constant: int
    any_variable: int  # That pattern, or -1 if there is no correction.

    links: Indices
    ends: Indices
    lengths: Vector  # A length of exactly 0 is fixed, and stands for a multifurcation.
    tour_branches: Indices
    tour_ends: Indices
    facing: Indices  # [node]: a branch, or -1 if the slot is out of date.
    turned: Indices  # The nodes that `face` has still to recompute.
    is_recomputed: Indices  # [node]: whether its slot was written during a trial move.
    holds_root: Indices  # [slot]

    partials: Vector
    is_scaled: NDArray[uint8]  # [slot, block]: whether `scalings` must be read.
    scalings: NDArray[int32]  # [slot, block, category and pattern]
    scale_factors: Vector  # [category and pattern] of one block.

    powers: Vector  # [R or its transpose, exponent, entry], for R = I + Q/μ.
    poisson_weights: Vector  # [exponent], of the last series.
    transitions: Vector  # [first or second branch, category, entry]
    matrix_copy: Vector  # [entry]
    weighted_changes: Vector  # [transposed or not, entry]: Q/μ times the frequencies.
    category_rates: Vector
    category_weights: Vector  # They sum to the proportion of sites that vary.
    frequencies: Vector  # [state]: π, or ones if there is a root.

    weights: Vector  # [pattern]
    invariant_likelihoods: Vector  # [pattern]: what invariant sites add.
    likelihoods: Vector  # [pattern], across the last branch.
    length_derivatives: Vector  # [pattern]: of the logarithms of those, in that branch's length.
    pattern_scalings: Vector  # [pattern]: how often those were rescaled.


def layout(w: Work, slot: int) -> tuple[int, int, int]:
    """Where a slot starts, and the distances from one block and from one category to the next."""
    row = w.states * REAL_LANES
    size = w.states * len(w.weights)
    categories = len(w.category_rates)
    if slot < w.tips:
        return slot * size, row, 0
    return (w.tips + (slot - w.tips) * categories) * size, row * categories, row


class Gradients(NamedTuple):
    """Gradients of the log-likelihood, and room to find them."""

    powers: Vector  # [exponent, entry]
    times: Vector  # [branch, category]: in rate times length.
    root: Vector  # [category, state]: in the logarithm of the root's frequency, over the category's weight.
    transition: Vector  # [entry] of one P.
    pairs: Vector  # [category, entry, pattern of a block]
    matrix: Vector  # [entry]


class Moves(NamedTuple):
    """Room to try regrafting subtrees, and to undo that."""

    is_pending: Indices  # [node]: whether moves from it are worth trying.
    path: Indices  # [step]: the arguments of `push_onward`.
    saved_links: Indices
    saved_facing: Indices
    saved_ends: Indices
    saved_lengths: Vector
