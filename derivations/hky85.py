from page import derived, write

import ratesym as rs

write(
    __file__,
    "HKY85",
    "HKY85 is K80 with unequal base frequencies π. Its eigenvalues are rational in the parameters, so P(t) "
    "is a sum of plain exponentials.",
    derived(rs.model("HKY85").transition()),
)
