from page import checked, derived, write

import ratesym as rs

model = rs.model("HKY85").covarion()
write(
    __file__,
    "The covarion",
    "A site switches on and off, and follows HKY85 while it is on (Tuffley and Steel 1998). Each "
    "eigenvalue −x of HKY85 gives a 2 × 2 problem: the switch, losing probability at the rate x while it "
    "is on. Its solution M(x) takes the place of that eigenvalue's exponential.",
    derived(model.transition()),
    "## Eigenvalues",
    checked(model.eigenvalues()),
)
