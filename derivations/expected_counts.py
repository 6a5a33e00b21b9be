from page import checked, write

import ratesym as rs

jc69 = rs.model("JC69")
k80 = rs.model("K80")

write(
    __file__,
    "Expected counts and dwell times",
    "Given the states at both ends of a branch, how many substitutions happened along it, and how long was "
    "spent in each state? Each of these means is ∫P(s)·W·P(t − s) ds divided by P(t), entry by entry. The "
    "matrix W holds the rates of the changes that are counted, or marks the states that are timed. Each J "
    "below is the convolution of two exponentials.",
    "## Substitutions under JC69",
    checked(jc69.expected_counts()),
    "## Time spent in A under JC69",
    checked(jc69.dwell_times("A")),
    "## Transitions under K80, on a branch that starts in A",
    checked(k80.expected_counts(["AG", "GA", "CT", "TC"])["A"]),
)
