"""Likelihood on trees: evaluating it, fitting it, and searching for the best tree."""
