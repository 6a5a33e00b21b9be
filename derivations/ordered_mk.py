from page import checked, derived, write

import ratesym as rs

ordered = rs.model("OrderedMk12")
biased = rs.birth_death(12, "u", "d")
write(
    __file__,
    "The ordered Mk",
    "An ordered character moves one step at a time, at the same rate both ways. Its eigenvectors are "
    "cosines, whatever the number of states. Here there are 12.",
    derived(ordered.transition()),
    "## Eigenvalues",
    checked(ordered.eigenvalues()),
    derived(biased.transition(), "With a bias: steps up at the rate u, and down at the rate d"),
    "## Eigenvalues with a bias",
    checked(biased.eigenvalues()),
)
