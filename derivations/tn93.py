from page import derived, write

import ratesym as rs

write(
    __file__,
    "TN93",
    "TN93 is HKY85 with separate ratios for transitions between purines and between pyrimidines.",
    derived(rs.model("TN93").transition()),
)
