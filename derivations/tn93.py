from page import model_sections, write

import ratesym as rs

write(
    __file__,
    "TN93",
    "TN93 is HKY85 with separate ratios for transitions between purines and between pyrimidines.",
    *model_sections(rs.model("TN93")),
)
