"""The one function through which Python calls the kernels, so that they are compiled once."""

from ratesym.phylo.likelihood.kernels.branches import smooth
from ratesym.phylo.likelihood.kernels.gradient import fill_gradient
from ratesym.phylo.likelihood.kernels.pruning import across, face
from ratesym.phylo.likelihood.kernels.regrafting import climb, shake
from ratesym.phylo.likelihood.kernels.work import CLIMB, GRADIENT, SHAKE, SMOOTH, Work


def run(w: Work, task: int, a: float, b: float, c: float, d: float) -> float:
    if task == GRADIENT:
        return fill_gradient(w)
    if task == SMOOTH:
        return smooth(w, a)
    if task == CLIMB:
        return climb(w, int(a), b, c, int(d))
    if task == SHAKE:
        shake(w, int(a), int(b), int(c))
        return 0.0
    face(w, 0)
    return across(w, w.ends[0, 0], w.ends[0, 1], w.lengths[0])
