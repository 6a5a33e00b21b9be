from page import checked, write

import ratesym as rs

ordered = rs.model("OrderedMk12")
biased = rs.birth_death(12, "u", "d")
write(
    __file__,
    "The ordered Mk",
    "An ordered character moves one step at a time, at the same rate both ways. Its eigenvectors are cosines, "
    "whatever the number of states. Here there are 12.",
    "## Transition probabilities",
    checked(ordered.transition()),
    "## Eigenvalues",
    checked(ordered.eigenvalues()),
    "## With a bias",
    "Steps up have the rate u, and steps down the rate d.",
    checked(biased.transition()),
    checked(biased.eigenvalues()),
)
