from page import matrix, table, write

import ratesym as rs

pam = rs.dayhoff()
scores = pam.scores(250, "bits/3").rounded()
agreeing = int((scores.scores == rs.score_matrix("PAM250").scores).sum())
stages = zip(pam.alphabet, pam.counts.sum(axis=1), pam.mutabilities, pam.frequencies, strict=True)
trends = {distance: rs.score_trends(pam.scores(distance)) for distance in (10, 50, 120, 250, 500)}

write(
    __file__,
    "From Dayhoff's counts to PAM250",
    "This page rebuilds the PAM250 score matrix from the substitution counts A (times ten) and the relative "
    "mutabilities m of Dayhoff, Schwartz & Orcutt 1978. "
    "A residue's frequency f is proportional to its changes over its mutability.",
    table(
        ["Residue", "Changes", "m", "f"], [(x, f"{a:.0f}", f"{m:.0f}", f"{f:.4f}") for x, a, m, f in stages]
    ),
    "## PAM1",
    f"Off the diagonal, P_ij = c·m_i·A_ij/Σ_k A_ik. With c = {pam.constant:.6g}, 1% of residues change. "
    "The table shows P times 10,000.",
    matrix(pam.alphabet, 10_000 * pam.pam1.matrix, ".0f"),
    "## PAM250",
    f"The score is log(P²⁵⁰_ij/f_j), in thirds of a bit. {agreeing} of the 400 entries equal NCBI's.",
    matrix(pam.alphabet, scores.scores, ".0f"),
    "## What the scores follow",
    "Each entry is a correlation over the 190 pairs of amino acids. It compares a pair's score with the "
    "least number of base changes between the two, or with whether both have a property.",
    table(
        ["", *(f"PAM{n}" for n in trends)],
        [(k, *(f"{t[k]:.2f}" for t in trends.values())) for k in trends[10]],
    ),
)
