from page import write

import ratesym as rs

biased = rs.Model([["*", "2*a", "a"], ["a", "*", "a"], ["a", "a", "*"]], "XYZ", name="A biased triangle")
sections = []
for heading, model in [
    ("Always", rs.model("GTR")),
    ("Never", biased),
    ("Under conditions", rs.model("UNREST")),
]:
    proof = model.reversibility()
    if not proof.check():
        raise SystemExit(f"The proof for {model.name} failed.")
    sections += [f"## {heading}", proof.markdown()]

write(
    __file__,
    "Reversibility",
    "A model is reversible for all parameter values, for none, or for some.",
    *sections,
)
