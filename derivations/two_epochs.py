from page import checked, code, write

import ratesym as rs

# ---
P = rs.model("HKY85").transition()
first = P.subs(t="t_1", kappa="kappa_1")
second = P.subs(t="t_2", kappa="kappa_2")
across = first @ second
difference = P.subs(t="t_1") @ P.subs(t="t_2") - P.subs(t="t_1 + t_2")
# ---

write(
    __file__,
    "Two epochs",
    "A lineage follows HKY85 with κ₁ for a time t₁, and then with κ₂ for a time t₂. The transition "
    "probabilities across both epochs are the product of those of each.",
    code(__file__),
    "## Across both epochs",
    'This is `across["A"]`. It has the form of HKY85 itself, with the exponents of the two epochs added.',
    checked(across["A"]),
    "## Chapman–Kolmogorov",
    "If κ is the same in both epochs, the product is P(t₁ + t₂). So `difference` is zero.",
    checked(difference),
)
