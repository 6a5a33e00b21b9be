from page import model_sections, write

import ratesym as rs

write(
    __file__,
    "HKY85",
    "HKY85 is K80 with unequal base frequencies π. Its eigenvalues are rational in the parameters, so P(t) "
    "is a sum of plain exponentials.",
    *model_sections(rs.model("HKY85")),
)
