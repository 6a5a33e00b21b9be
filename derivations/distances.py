from page import checked, write

import ratesym as rs

sections = []
for name in ("JC69", "K80", "F81", "T92", "TN93", "JC69+G", "K80+G"):
    model = rs.model(name)
    sections += [f"## {name}", model.distance().title + ".", checked(model.distance())]
    sections += [checked(model.distance_variance())]

write(
    __file__,
    "Distances and their variances",
    "Each kind of difference is linear in the exponentials of P(t). Solving for those gives each λt, and a "
    "weighted sum of them is the distance. Variances are by the delta method, for n sites and known "
    "frequencies.",
    *sections,
    "## GTR",
    "The matrix logarithm of the observed P, written over the roots of its cubic.",
    checked(rs.model("GTR").distance()),
)
