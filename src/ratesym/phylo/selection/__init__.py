"""Choosing a substitution model by BIC."""
