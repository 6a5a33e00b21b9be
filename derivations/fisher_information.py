import sympy
from page import checked, code, write

import ratesym as rs

# ---
model = rs.model("JC69")
P = model.transition()
information = (model.stationary() @ (P.diff("t") ** 2 / P)).sum()
variance = (1 / information).subs(t=model.distance())
short = information.series("t", 1)
long = (information * sympy.exp(8 * rs.t / 3)).limit("t", sympy.oo)
# ---

write(
    __file__,
    "The Fisher information of a branch length",
    "One site shows the states a and b at the ends of a branch with probability π_a·P_ab(t). Its "
    "information about t is the sum of π_a·(∂P_ab/∂t)²/P_ab over all pairs. Any other model can take the "
    "place of JC69 in the first three lines.",
    code(__file__),
    "## The information in one site",
    checked(information),
    "## The variance of the distance",
    "At the distance that a proportion p of differences gives, the reciprocal is n times the usual "
    "variance of the JC69 distance over n sites.",
    checked(variance),
    "## Short branches",
    checked(short),
    "## Long branches",
    "The information falls as exp(−8t/3), times this constant.",
    checked(long),
)
