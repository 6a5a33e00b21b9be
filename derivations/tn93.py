from page import model_sections, write

import ratesym as rs

write(
    __file__,
    "TN93",
    "HKY85 with separate ratios for transitions between purines and between pyrimidines.",
    *model_sections(rs.model("TN93")),
)
