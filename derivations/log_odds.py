from page import checked, derived, matrix, write

import ratesym as rs

scores = rs.model_scores("K80", identity=0.75, units="bits/2", kappa=4)

write(
    __file__,
    "Log-odds scores from P(t)",
    "Related sequences show the pair a, b with probability q = π_a·P_ab(t), and unrelated ones with π_a·π_b. "
    "The score is the logarithm of their ratio, here in bits.",
    "## JC69",
    checked(rs.log_odds("JC69")),
    derived(rs.log_odds("K80")),
    "## K80 with κ = 4 at 75% identity, in half bits",
    matrix(scores.alphabet, scores.scores, ".3f"),
    f"The expected score is {scores.expected_score:.3f}, and the relative entropy "
    f"{scores.relative_entropy:.3f} bits.",
)
