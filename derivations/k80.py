from page import derived, write

import ratesym as rs

write(
    __file__,
    "K80",
    "In K80, transitions (A↔G and C↔T) are κ times as fast as transversions. κ is a ratio of rates; the "
    "expected ratio of transitions to transversions is κ/2. β scales Q to one substitution per unit time.",
    derived(rs.model("K80").transition()),
)
