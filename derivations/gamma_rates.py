from page import checked, derived, write

import ratesym as rs

sections = [derived(rs.model(name).transition()) for name in ("JC69+G", "K80+G+I")]
sections += ["## HKY85+G", checked(rs.model("HKY85+G").transition())]

write(
    __file__,
    "Rates across sites",
    "When sites evolve at different rates r, the transition probabilities are the mean of P(rt) over r. "
    r"For a gamma distribution of mean 1 and shape α, each $e^{r \lambda t}$ in P(rt) averages to "
    r"$(1 - \lambda t/\alpha)^{-\alpha}$. If a proportion `p_inv` of sites is invariant, the others run "
    "faster by 1/(1 − `p_inv`), so that t is still the mean number of substitutions per site.",
    *sections,
    "## JC69+G4",
    "With four equally likely categories, P(t) is the mean of four matrices. The rate of a category is the "
    "mean of its quarter of the gamma distribution. `gamma_mean_below(p, α)` is the part of the mean rate "
    "that comes from rates below the quantile p.",
    checked(rs.model("JC69+G4").transition()),
    "## JC69+R2",
    "FreeRate gives each category its own weight and rate, rescaled so that the mean rate is 1.",
    checked(rs.model("JC69+R2").transition()),
)
