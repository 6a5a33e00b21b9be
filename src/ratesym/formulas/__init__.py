"""Formula and Proof: what users hold, print and evaluate."""
