from page import derived, write

import ratesym as rs

write(
    __file__,
    "GTR",
    "GTR is the general time-reversible model, which includes every reversible model of four states. "
    "Its three non-zero eigenvalues are β times the roots of the "
    "cubic p₀ + p₁x + p₂x² + x³. Reversibility makes them real, so the trigonometric solution applies.",
    derived(rs.model("GTR").transition()),
)
