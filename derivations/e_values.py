import sympy
from page import display_math, table, write

import ratesym as rs

x = sympy.Symbol("x")
lambda_ = sympy.Symbol("lambda")
scores = rs.score_matrix("+1/-1")
found = rs.karlin_altschul(scores)
total = sum(sympy.exp(lambda_ * int(score)) / 16 for score in scores.scores.flat)
factored = sympy.factor((total - 1).subs(lambda_, sympy.log(x)))
if total.subs(lambda_, found.exact_lambda) != 1:
    raise SystemExit("λ does not solve its equation.")

unrounded = rs.model_scores("LG", 1.5, units="bits/2")
blosum = rs.karlin_altschul("BLOSUM62", 11, 1)

write(
    __file__,
    "From log-odds to λ and E",
    "An E-value is the number of local alignments that would reach a given score by chance. It depends on "
    "the scoring scheme through two constants, λ and K. This page shows where they come from.",
    "## λ undoes the units",
    r"A log-odds score is $s_{ab} = \ln(q_{ab}/(p_a p_b))/\lambda$, where $q$ are the target "
    r"frequencies of aligned pairs, $p$ are the background frequencies, and $\lambda$ sets the unit. The "
    r"$q_{ab}$ sum to 1, so the unit can be recovered from the scores and the background alone:",
    display_math(r"\sum_{a,b} p_a p_b e^{\lambda s_{ab}} = 1"),
    "The sum is convex in λ and is 1 at 0. It has one positive root exactly when the expected score is "
    f"negative and some score is positive. For LG at t = 1.5 in half bits the root is "
    f"{unrounded.lambda_:.6f}, which is ln(2)/2. Rounding the scores moves it to "
    f"{unrounded.rounded().lambda_:.6f}.",
    "## +1/−1 on uniform DNA",
    display_math(rf"{sympy.latex(total)} - 1 = {sympy.latex(factored)}, \qquad x = e^\lambda"),
    f"So $\\lambda = {sympy.latex(found.exact_lambda, ln_notation=True)}$. High-scoring chance alignments "
    f"hold pairs at the target frequencies $q$. They gain H = {found.H:.6f} nats, the relative entropy, with "
    "each pair.",
    "## From λ to E",
    r"Along a diagonal, the score $S_k$ makes $e^{\lambda S_k}$ a martingale, so the chance that it "
    r"climbs to $S$ falls as $e^{-\lambda S}$. There are about $mn$ starts. Climbs that overlap count "
    "once, which gives the constant K of Karlin and Altschul (1990), for scores that are multiples of δ:",
    display_math(
        r"E = K m n e^{-\lambda S}, \qquad K = \frac{\delta\lambda e^{-2\sigma}}{H(1 - e^{-\delta\lambda})}, "
        r"\qquad \sigma = \sum_{k \ge 1} \frac{\mathrm{E}[\min(1, e^{\lambda S_k})]}{k}"
    ),
    f"Here K = {found.K:.6f}, so a score of 20 between two sequences of 1,000 bases has "
    f"E = {found.e_value(20, 1000, 1000, corrected=False):.4g}. The count of such alignments is Poisson, so "
    r"$p = 1 - e^{-E}$. In bits, $S' = (\lambda S - \ln K)/\ln 2$ and $E = mn2^{-S'}$.",
    "## Gaps and the length correction",
    "With gaps the same formula holds, but λ and K must be estimated. An alignment of score S is about λS/H "
    "residues long, so it cannot start near the end of a sequence. The length correction allows for that. "
    f"For BLOSUM62 with gaps of 11 + k (λ = {blosum.lambda_}, K = {blosum.K}) "
    "and a score of 50:",
    table(
        ["Both lengths", "E without the correction", "With it"],
        (
            [n, *(f"{blosum.e_value(50, n, n, corrected=c):.3g}" for c in (False, True))]
            for n in (100, 300, 3000)
        ),
    ),
)
