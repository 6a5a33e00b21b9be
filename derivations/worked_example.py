from page import checked, derived, matrix, write

import ratesym as rs

rates = [
    ["*", 0.2, 0.5, 0.1],
    [0.2, "*", 0.2, 0.3],
    [0.5, 0.2, "*", 0.2],
    [0.1, 0.3, 0.2, "*"],
]
model = rs.Model(rates, states="ACGT")
transition = model.lambdify()

write(
    __file__,
    "A worked rate matrix",
    "This page follows one numeric rate matrix Q from its entries to the closed form of P(t). The matrix is "
    "taken as written, without scaling, and its decimals are read as exact fractions.",
    derived(model.transition(), "From Q to P(t)"),
    "## P(1)",
    matrix(model.states, transition(t=1)),
    "## P(2)",
    matrix(model.states, transition(t=2)),
    "## Mean holding times",
    checked(model.holding_times()),
)
