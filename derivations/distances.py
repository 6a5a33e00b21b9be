from page import checked, derived, write

import ratesym as rs

sections = []
for name in ("JC69", "K80", "F81", "T92", "TN93", "JC69+G", "K80+G"):
    model = rs.model(name)
    if name in ("JC69", "K80", "TN93"):
        sections += [derived(model.distance())]
    else:
        sections += [f"## {name}", model.distance().title + ".", checked(model.distance())]
    sections += ["### The variance", checked(model.distance_variance())]

write(
    __file__,
    "Distances and their variances",
    "A distance estimates the number of substitutions per site from the differences between two sequences. "
    "The expected proportion of each kind of difference is linear in the exponentials exp(λt) of P(t). "
    "Solving for those gives λt for each eigenvalue λ, and the distance is a weighted sum of them. "
    "The variances come from the delta method, for n sites and known frequencies. JC69, K80, TN93 and "
    "GTR are derived in full, and the others follow the same steps.",
    *sections,
    derived(rs.model("GTR").distance()),
)
