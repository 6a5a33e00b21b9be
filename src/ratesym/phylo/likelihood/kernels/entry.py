"""The one compiled function, through which `Engine` reaches each kernel.

Compiled one by one, the five kernels would each get a copy of the helpers, and take twice as long.
"""

from typing import NamedTuple

from ratesym.jit.markers import compiled_whole
from ratesym.phylo.likelihood.kernels.branches import smooth
from ratesym.phylo.likelihood.kernels.gradient import fill_gradients
from ratesym.phylo.likelihood.kernels.pruning import evaluate
from ratesym.phylo.likelihood.kernels.regrafting import climb, shake
from ratesym.phylo.likelihood.kernels.work import Gradients, Moves, Work

EVALUATE, FILL_GRADIENTS, SMOOTH, CLIMB, SHAKE = range(5)


class Call(NamedTuple):
    """Which kernel to run, and those of its arguments that are not arrays."""

    kernel: int
    tolerance: float = 0.0
    most_joints: int = 0
    joint: int = 0
    choice: int = 0
    steps: int = 0


@compiled_whole
def dispatch(w: Work, gradients: Gradients, moves: Moves, call: Call) -> float:
    if call.kernel == FILL_GRADIENTS:
        return fill_gradients(w, gradients)
    if call.kernel == SMOOTH:
        return smooth(w, call.tolerance)
    if call.kernel == CLIMB:
        return climb(w, moves, call.most_joints)
    if call.kernel == SHAKE:
        shake(w, moves, call.joint, call.choice, call.steps)
        return 0.0
    return evaluate(w)
