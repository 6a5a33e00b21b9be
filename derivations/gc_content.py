import sympy
from page import checked, code, write

import ratesym as rs

# ---
start = {"A": "(1 - g)/2", "C": "g/2", "G": "g/2", "T": "(1 - g)/2"}
p = rs.model("T92").distribution(start)
gc = p["C"] + p["G"]
at_first = gc.series("t", 2)
in_the_end = gc.limit("t", sympy.oo)
# ---

write(
    __file__,
    "GC content over time",
    "A sequence starts with a GC content of g, and evolves under T92, whose GC content at equilibrium is θ.",
    code(__file__),
    "## At time t",
    "The gap between the GC content and θ decays as a single exponential.",
    checked(gc),
    "## At first",
    checked(at_first),
    "## In the end",
    checked(in_the_end),
)
