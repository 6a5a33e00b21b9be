import sympy
from page import checked, code, display_math, write

import ratesym as rs

# ---
pattern = rs.Model([["*", 1], [1, "*"]], states="01").pattern_probability
right = pattern("((0:x,0:y):y,1:x,1:y)")
wrong = pattern("((0:x,1:y):y,0:x,1:y)")
lead = (right - wrong).subs(x="-log(1 - 2*p)/2", y="-log(1 - 2*q)/2")
boundary = sympy.solve(lead.explicit(), sympy.Symbol("p") ** 2)
pattern = rs.model("JC69").pattern_probability
dna = pattern("((A:x,A:y):y,C:x,C:y)") - pattern("((A:x,C:y):y,A:x,C:y)")
dna_lead = dna.subs(x="-3*log(1 - 4*p/3)/4", y="-3*log(1 - 4*q/3)/4")
# ---

write(
    __file__,
    "The Felsenstein zone",
    "A tree of four tips has two long branches, of length x, that are not neighbours. Its other three "
    "branches have length y. With enough sites, parsimony finds the right tree only if the pattern that "
    "supports it is more probable than the one that joins the long branches.",
    "The substitutions write each length through the probability that the ends of its branch differ: p for "
    "a long branch, and q for a short one.",
    code(__file__),
    "## Two states",
    "This is `lead`, the right pattern's probability less the wrong one's.",
    checked(lead),
    "Since q is below 1/2, the lead changes sign at this boundary. Parsimony is misled wherever p is larger.",
    display_math("p^2 = " + sympy.latex(sympy.factor_terms(sympy.expand(boundary[0])))),
    "## JC69",
    "Since q is below 3/4, the boundary is where the longer factor of `dna_lead` is zero.",
    checked(dna_lead),
)
