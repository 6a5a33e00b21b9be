from page import checked, write

import ratesym as rs

jc, k80 = rs.model("JC69"), rs.model("K80")

write(
    __file__,
    "Expected counts and dwell times",
    "Given both ends of a branch, each mean is ∫P(s)·W·P(t − s) ds divided by P(t), entry by entry. W "
    "holds the "
    "rates that are counted, or marks the states that are timed. Each J is the convolution of two "
    "exponentials.",
    "## Substitutions under JC69",
    checked(jc.expected_counts()),
    "## Time spent in A under JC69",
    checked(jc.dwell_times("A")),
    "## Transitions under K80, on a branch that starts in A",
    checked(k80.expected_counts(["AG", "GA", "CT", "TC"])["A"]),
)
