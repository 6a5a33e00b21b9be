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
    "A model may be reversible for all values of its parameters, for none, or only under conditions. "
    "Here is one proof of each kind, as `model.reversibility()` writes it.",
    *sections,
)
