from page import checked, derived, matrix, table, write

import ratesym as rs

three = rs.Chain([[0.8, 0.1, 0.1], [0.6, 0.4, 0], [0.6, 0, 0.4]], ["E1", "E2", "E3"])
five = rs.Chain(
    [
        [0.2, 0.8, 0, 0, 0],
        [0.4, 0.2, 0.1, 0.1, 0.2],
        [0, 0.6, 0, 0, 0.4],
        [0, 0.6, 0, 0, 0.4],
        [0, 0, 0.5, 0.5, 0],
    ],
    ["E1", "E2", "E3", "E4", "E5"],
)
paths = five.paths("E2", "E5", 2)
powers = [
    block
    for n in (2, 5, 25)
    for block in (f"### After {n} steps", matrix(five.states, five.numeric().power(n)))
]

write(
    __file__,
    "Two Markov chains",
    "Two small discrete chains show paths, powers of P, the stationary distribution and the closed form of "
    "Pⁿ. The chains are those of Marcel Turcotte's lecture on substitution scores (CSI5126, Ottawa, 2018).",
    derived(three.transition(), "Three states"),
    "## Five states",
    matrix(five.states, five.numeric().matrix, ".1f"),
    f"From E2 to E5 in two steps there are {len(paths)} paths, with a total probability of "
    f"{float(sum(paths.values()))}.",
    table(["Path", "Probability"], [(" → ".join(path), float(p)) for path, p in paths.items()]),
    *powers,
    derived(five.stationary(), "The stationary distribution of the five states"),
    "## From E2 to E5 in n steps",
    checked(five.transition()["E2", "E5"]),
)
