from page import checked, write

import ratesym as rs

sections = []
for name in ("JC69+G", "HKY85+G", "K80+G+I"):
    sections += [f"## {name}", checked(rs.model(name).transition())]

write(
    __file__,
    "Gamma rates and invariant sites",
    "Averaging exp(rλt) over gamma rates r of mean 1 and shape α gives (1 − λt/α)^(−α). With invariant "
    "sites, "
    "the others run faster by 1/(1 − p_inv), so that t is still the mean number of substitutions per site.",
    *sections,
)
