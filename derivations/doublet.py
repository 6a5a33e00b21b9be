from page import checked, derived, write

import ratesym as rs

site = rs.model("HKY85", scaled=False)
model = rs.product(site, site, rates=["r1", "r2"])
write(
    __file__,
    "A doublet model",
    "Two neighbouring sites follow HKY85 independently, at the rates r1 and r2. Q has 16 states, and is "
    "the Kronecker sum of two matrices of 4. So P(t) is the Kronecker product of theirs.",
    derived(model.transition()),
    "## One entry",
    checked(model.transition()["AC", "GC"]),
    "## Eigenvalues",
    checked(model.eigenvalues()),
)
