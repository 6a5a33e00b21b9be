from page import derived, write

import ratesym as rs

write(
    __file__,
    "JC69",
    "In JC69 every change has the same rate. Time is in expected substitutions per site.",
    derived(rs.model("JC69").transition()),
)
