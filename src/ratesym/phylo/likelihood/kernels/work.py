"""The arrays that the kernels share."""

from typing import Any, NamedTuple

# A partial likelihood that falls below 2^-SCALE_BITS is multiplied by 2^SCALE_BITS, and that is counted.
SCALE_BITS = 200
# Uniformisation sums a series for at most this many expected jumps, and squares the result for more.
MOST_JUMPS = 8.0
SERIES_TERMS = 46
MAX_LENGTH = 50.0
MAX_RADIUS = 12
SCRATCH_SLOTS = MAX_RADIUS + 1

EVALUATE, GRADIENT, SMOOTH, CLIMB, SHAKE = range(5)


class Work(NamedTuple):
    """An unrooted binary tree, a model and site patterns. Tips are the first nodes.

    Each node has one slot of partial likelihoods, for the part of the tree behind it as seen from the branch
    that it is `facing`. A slot is laid out by block of 8 patterns, rate category, state and pattern; a tip's
    has one category. If the model is not reversible, the root is one more tip, which holds the root's law.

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
    links: Any  # [node, 3]: its branches.
    ends: Any  # [branch, 2]
    lengths: Any  # A length of exactly 0 is fixed, and stands for a multifurcation.
    facing: Any
    written: Any  # [node]: whether its slot was recomputed during a trial move.
    holds_root: Any  # [slot]
    partials: Any
    is_scaled: Any  # [slot, block]: whether `scalings` must be read.
    scalings: Any  # [slot, block, category and pattern]
    powers: Any  # [R or its transpose, exponent, entry], for R = I + Q/μ.
    terms: Any  # [exponent]: the last series' weights.
    slopes: Any  # [2, entry]: takes one end of a branch to its share of the derivative, in units of μ.
    rates: Any  # [category], times μ.
    law: Any  # [state]: the weight of a category, times π if there is no root.
    weights: Any  # [pattern]
    constant: Any  # [pattern]: the likelihood that invariant sites add.
    sites: Any  # [3, pattern]: the last branch's likelihoods, their relative slopes, and their scalings.
    factors: Any  # [category and pattern] of one block.
    matrices: Any  # [2, category, entry]
    spare: Any  # [4, entry]
    queue: Any  # [5, node or branch]
    path: Any  # [step, 4]
    saved_nodes: Any  # [node, 4]
    saved_ends: Any
    saved_lengths: Any
    pending: Any  # [node]: whether moves from it are worth trying.
    pairs: Any  # [category, entry, pattern of a block]
    series_gradient: Any  # [exponent, entry]
    length_gradient: Any  # [branch, category]: in rate times length.
    root_gradient: Any  # [state]: in the logarithm of the root's law.
