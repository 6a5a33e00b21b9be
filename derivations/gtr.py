from page import model_sections, write

import ratesym as rs

write(
    __file__,
    "GTR",
    "GTR is the general time-reversible model, which includes every reversible model of four states. "
    "Its three non-zero eigenvalues are β times the roots of the "
    "cubic p₀ + p₁x + p₂x² + x³. Reversibility makes them real, so the trigonometric solution applies. "
    "With Π the matrix whose rows are π, and Q unscaled, P(t) = Π + u₀(I − Π) + u₁Q + u₂Q².",
    *model_sections(rs.model("GTR")),
)
