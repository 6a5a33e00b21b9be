"""Formulas with indices and sums, as a paper states them, and what each of their entries is."""
